#include "nest/weight.h"

#include <math.h>
#include <stdlib.h>

static Scalar *term_scalar(Graph *graph, Sort sort, Term term) {
    Scalar *factor = constant_scalar(graph, sort, term.factor);
    return term.value ? COMBINE(graph, MULTIPLY, factor, term.value) : factor;
}

static void add_term(Graph *graph, Weight *weight, Term term) {
    /* Far from 1, a constant could leave the range where the whole product does not. */
    double limit = weight->sort == SORT_FLOAT32 ? 1e8 : 1e30;
    if (term.factor == 0)
        return;
    if (!(fabs(term.factor) < limit && fabs(term.factor) > 1 / limit))
        term = (Term){1, term_scalar(graph, weight->sort, term)};
    PUSH(graph->arena, weight->terms, term);
}

Weight constant_weight(Graph *graph, Sort sort, double factor) {
    Weight weight = {.sort = sort};
    add_term(graph, &weight, (Term){factor, NULL});
    return weight;
}

static bool is_scaled(const Scalar *value) {
    return value->kind == SCALAR_MULTIPLY && is_known(value->operands[0]);
}

static bool is_product(const Scalar *value) {
    return value && value->kind == SCALAR_MULTIPLY && !is_scaled(value);
}

Weight weight_of(Graph *graph, Scalar *value) {
    Weight weight = {.sort = value->sort};
    double factor = 1;
    for (; value->kind == SCALAR_NEGATE || is_scaled(value);
         value = value->operands[value->count - 1])
        factor *= is_scaled(value) ? value->operands[0]->real : -1;
    add_term(graph, &weight,
             is_known(value) ? (Term){factor * value->real, NULL} : (Term){factor, value});
    return weight;
}

/* ---- Sums ---- */

void add_weight(Graph *graph, Weight *sum, Weight weight) {
    sum->is_strong |= weight.is_strong;
    EACH(term, weight.terms)
        PUSH(graph->arena, sum->terms, term);
}

/* Products come last, as each then takes one multiply-add. */
static int compare_terms(const void *left, const void *right) {
    const Term *pair[] = {left, right};
    if (is_product(pair[0]->value) != is_product(pair[1]->value))
        return is_product(pair[0]->value) - is_product(pair[1]->value);
    if (pair[0]->value != pair[1]->value)
        return (pair[0]->value ? pair[0]->value->id : -1) -
               (pair[1]->value ? pair[1]->value->id : -1);
    return (pair[0]->factor > pair[1]->factor) - (pair[0]->factor < pair[1]->factor);
}

static Weight gather_terms(Graph *graph, Weight weight) {
    Weight gathered = {.sort = weight.sort, .is_strong = weight.is_strong};
    Term *terms = weight.terms.items;
    if (weight.terms.count)
        qsort(terms, (size_t)weight.terms.count, sizeof *terms, compare_terms);
    for (int i = 0; i < weight.terms.count;) {
        Term sum = {0, terms[i].value};
        for (; i < weight.terms.count && terms[i].value == sum.value; i++)
            sum.factor += terms[i].factor;
        add_term(graph, &gathered, sum);
    }
    return gathered;
}

static Scalar *sum_terms(Graph *graph, Weight weight, double divisor) {
    Scalar *sum = constant_scalar(graph, weight.sort, 0);
    EACH(term, weight.terms)
        sum = COMBINE(graph, ADD, sum,
                      term_scalar(graph, weight.sort, (Term){term.factor / divisor, term.value}));
    return sum;
}

void close_weight(Graph *graph, Weight *weight) {
    if (weight->terms.count < 2)
        return;
    Weight open = *weight = gather_terms(graph, *weight);
    if (open.terms.count < 2)
        return;
    double factor = open.terms.items[0].factor;
    *weight = (Weight){.sort = open.sort, .is_strong = open.is_strong};
    add_term(graph, weight, (Term){factor, sum_terms(graph, open, factor)});
}

/* Sums that differ only in their sign are computed once. */
Scalar *weight_scalar(Graph *graph, Weight weight) {
    weight = gather_terms(graph, weight);
    return weight.terms.count > 1 && weight.terms.items[0].factor < 0
               ? negate_scalar(graph, sum_terms(graph, weight, -1))
               : sum_terms(graph, weight, 1);
}

/* ---- Products ---- */

static bool is_mask(const Scalar *value) {
    return value->kind == SCALAR_SELECT && is_known(value->operands[1]) &&
           is_known(value->operands[2]);
}

static Scalar *multiply_values(Graph *graph, Scalar *left, Scalar *right, bool is_strong) {
    if (is_mask(right) && !is_mask(left))
        return multiply_values(graph, right, left, is_strong);
    Scalar *zero = constant_scalar(graph, left->sort, 0);
    if (is_mask(left)) {
        Scalar *sides[2];
        for (int side = 0; side < 2; side++)
            sides[side] = is_exactly(left->operands[1 + side], 0)
                              ? zero
                              : COMBINE(graph, MULTIPLY, left->operands[1 + side], right);
        return select_scalar(graph, left->operands[0], sides[0], sides[1]);
    }
    Scalar *product = COMBINE(graph, MULTIPLY, left, right);
    if (!is_strong)
        return product;
    Scalar *has_zero =
        COMBINE(graph, OR, COMBINE(graph, EQUAL, left, zero), COMBINE(graph, EQUAL, right, zero));
    return select_scalar(graph, has_zero, zero, product);
}

static bool is_constant(Weight weight) {
    return weight.terms.count == 1 && !weight.terms.items[0].value;
}

Weight multiply_weights(Graph *graph, Weight left, Weight right) {
    Weight product = {.sort = left.sort, .is_strong = left.is_strong || right.is_strong};
    if (!is_constant(right))
        close_weight(graph, &left);
    if (!is_constant(left))
        close_weight(graph, &right);
    EACH(first, left.terms) {
        EACH(second, right.terms) {
            Scalar *value =
                first.value && second.value
                    ? multiply_values(graph, first.value, second.value, product.is_strong)
                : first.value ? first.value
                              : second.value;
            add_term(graph, &product, (Term){first.factor * second.factor, value});
        }
    }
    return product;
}

/* ---- Finished values ---- */

/* `c * a` or `c * b`, if the scalar is `c * (a * b)`. */
static Scalar *scaled_operand(Graph *graph, const Scalar *scalar, int side) {
    return is_scaled(scalar) && is_product(scalar->operands[1])
               ? COMBINE(graph, MULTIPLY, scalar->operands[0], scalar->operands[1]->operands[side])
               : NULL;
}

/* How many would share each such product, by its id. One that is there already counts as many. */
static int *count_sharers(Graph *graph, Scalars parts, int first) {
    Scalars wanted = {0};
    EACH(part, parts)
        for (int side = 0; part->id >= first && side < 2 && scaled_operand(graph, part, side);
             side++)
            PUSH(graph->arena, wanted, scaled_operand(graph, part, side));
    int *sharers = NEW_ARRAY(graph->arena, int, graph->scalar_count);
    EACH(product, wanted)
        sharers[product->id]++;
    EACH(part, parts)
        sharers[part->id] = parts.count;
    return sharers;
}

static Scalar *with_shared_constant(Graph *graph, const Scalar *scalar, int *sharers, int many,
                                    Scalar *const *images) {
    Scalar *choices[] = {scaled_operand(graph, scalar, 0), scaled_operand(graph, scalar, 1)};
    if (!choices[0] || !choices[1])
        return NULL;
    int side = sharers[choices[1]->id] > sharers[choices[0]->id];
    if (sharers[choices[side]->id] < 2)
        return NULL;
    sharers[choices[!side]->id]--;
    sharers[choices[side]->id] = many;
    Scalar *const *pair = scalar->operands[1]->operands;
    return COMBINE(graph, MULTIPLY,
                   COMBINE(graph, MULTIPLY, scalar->operands[0], images[pair[side]->id]),
                   images[pair[!side]->id]);
}

void share_constants(Graph *graph, Scalars values, int first) {
    Scalars parts = scalars_under(graph, values);
    int *sharers = count_sharers(graph, parts, first);
    Scalar **images = NEW_ARRAY(graph->arena, Scalar *, graph->scalar_count);
    EACH(part, parts) {
        Scalar *image = part->id < first || part->count == 0
                            ? part
                            : with_shared_constant(graph, part, sharers, parts.count, images);
        Scalar *operands[3];
        for (int i = 0; !image && i < part->count; i++)
            operands[i] = images[part->operands[i]->id];
        images[part->id] = image ? image : rebuild_scalar(graph, part, operands);
    }
    for (int i = 0; i < values.count; i++)
        values.items[i] = images[values.items[i]->id];
}

int64_t estimate_instructions(Graph *graph, Scalars values) {
    Scalars parts = scalars_under(graph, values);
    int *uses = NEW_ARRAY(graph->arena, int, graph->scalar_count);
    EACH(value, values)
        uses[value->id]++;
    EACH(part, parts)
        for (int i = 0; i < part->count; i++)
            uses[part->operands[i]->id]++;
    int64_t count = 0;
    EACH(part, parts) {
        count += scalar_cost(part);
        bool is_sum = part->kind == SCALAR_ADD || part->kind == SCALAR_SUBTRACT;
        for (int i = 1; is_sum && i >= 0; i--) {
            if (part->operands[i]->kind == SCALAR_MULTIPLY) {
                count -= --uses[part->operands[i]->id] == 0;
                break;
            }
        }
    }
    return count;
}
