/* Abstract interpretation that tells whether a value is a linear function of some sources. */
#include <math.h>

#include "analyse/analyse.h"

typedef struct {
    Spec *spec;
    Linearity *known; /* by the ids of values */
    const Function *function;
    int *tests;   /* by ids: the branches on each value; NULL until it is needed */
    Mask written; /* sources that were written into some tensor in place */
    bool changed;
} Analysis;

static Linearity linearity_of(const Analysis *analysis, const Value *value) {
    if (!is_constant(value))
        return analysis->known[value->id];
    /* NaN marks where there is no derivative, and is no term of one. */
    if (value->literal.kind == LITERAL_FLOAT && isnan(value->literal.real))
        return (Linearity){.degree = DEGREE_UNKNOWN};
    bool is_zero = value->literal.kind == LITERAL_FLOAT
                       ? value->literal.real == 0
                       : value->literal.kind < LITERAL_FLOAT && value->literal.integer == 0;
    return (Linearity){.degree = is_zero ? DEGREE_ZERO : DEGREE_CONSTANT};
}

static Linearity blame(const Node *node, Mask sources, Cause cause) {
    return (Linearity){DEGREE_NONLINEAR, sources, node, cause};
}

static bool is_dependent(Linearity linearity) {
    return linearity.degree >= DEGREE_LINEAR;
}

static Linearity sum_of(const Node *node, Linearity left, Linearity right) {
    Linearity sum = left.degree >= right.degree ? left : right;
    sum.sources = left.sources | right.sources;
    bool has_constant = left.degree == DEGREE_CONSTANT || right.degree == DEGREE_CONSTANT;
    return sum.degree == DEGREE_LINEAR && has_constant
               ? blame(node, sum.sources, BECAUSE_OF_CONSTANT_TERM)
               : sum;
}

/* The sets of inputs in which a primitive is linear; 0 for no further set. */
static void find_linear_sets(const Node *node, Mask sets[2]) {
    switch (node->primitive) {
    case PRIMITIVE_ADD:
    case PRIMITIVE_SUBTRACT:
    case PRIMITIVE_APPEND:
    case PRIMITIVE_CONCATENATE:
        sets[0] = bit(0) | bit(1);
        break;
    case PRIMITIVE_MULTIPLY:
        sets[0] = bit(0);
        sets[1] = bit(1);
        break;
    case PRIMITIVE_SELECT:
        sets[0] = bit(1) | bit(2);
        break;
    case PRIMITIVE_SET:
    case PRIMITIVE_INSERT:
        sets[0] = bit(0) | bit(2);
        break;
    case PRIMITIVE_LIST:
        sets[0] = ~(Mask)0;
        break;
    case PRIMITIVE_CONVERT: {
        const Type *type = node->outputs.items[0]->type;
        sets[0] = type == &bool_type || type == &int_type ? 0 : bit(0);
        break;
    }
    case PRIMITIVE_DIVIDE:
    case PRIMITIVE_NEGATE:
    case PRIMITIVE_CONJUGATE:
    case PRIMITIVE_WRAP_NUMBER:
    case PRIMITIVE_COPY:
    case PRIMITIVE_GET:
    case PRIMITIVE_SLICE:
    case PRIMITIVE_REMOVE:
    case PRIMITIVE_REPEAT:
        sets[0] = bit(0);
        break;
    default:
        break;
    }
}

/* The sum over the inputs of one set, and through `outside` what the other inputs are. */
static Linearity apply_set(const Analysis *analysis, const Node *node, Mask set, Mask ignored,
                           Linearity *outside) {
    Linearity inside = {.degree = DEGREE_ZERO};
    *outside = inside;
    for (int i = 0; i < node->inputs.count; i++) {
        Linearity input = linearity_of(analysis, node->inputs.items[i]);
        Mask position = bit(i < 63 ? i : 63);
        if (set & position)
            inside = sum_of(node, inside, input);
        else if (!(ignored & position) && is_dependent(input))
            *outside = sum_of(node, *outside, input);
    }
    return inside;
}

/* An op is linear if, for one of its sets, nothing outside the set depends on a source. */
static Linearity apply_sets(const Analysis *analysis, const Node *node, const Mask *sets, int count,
                            Mask ignored) {
    Linearity all;
    apply_set(analysis, node, 0, ignored, &all);
    Linearity result = is_dependent(all) ? all : (Linearity){.degree = DEGREE_CONSTANT};
    bool is_product = false;
    for (int i = 0; i < count; i++) {
        Linearity outside;
        Linearity inside = apply_set(analysis, node, sets[i], ignored, &outside);
        if (inside.degree == DEGREE_ZERO || (is_dependent(inside) && !is_dependent(outside)))
            return inside;
        is_product |= count > 1 && is_dependent(inside);
    }
    return result.degree == DEGREE_LINEAR
               ? blame(node, all.sources, is_product ? BECAUSE_OF_PRODUCT : BECAUSE_OF_FUNCTION)
               : result;
}

/* A list that grows is no sum. If only some items depend on a source, nothing is known of any one.
 */
static Linearity gather_items(const Analysis *analysis, const Node *node) {
    Mask sets[2] = {0};
    find_linear_sets(node, sets);
    Linearity items = apply_sets(analysis, node, sets, sets[0] != 0, 0);
    return items.culprit == node && items.cause == BECAUSE_OF_CONSTANT_TERM &&
                   node->primitive != PRIMITIVE_LIST
               ? (Linearity){.degree = DEGREE_UNKNOWN, .sources = items.sources}
               : items;
}

static Linearity apply_primitive(const Analysis *analysis, const Node *node) {
    if (primitive_class(node->primitive) == METADATA)
        return (Linearity){.degree = DEGREE_CONSTANT};
    if (node->outputs.count == 1 && is_list(node->outputs.items[0]->type))
        return gather_items(analysis, node);
    Mask sets[2] = {0};
    find_linear_sets(node, sets);
    return apply_sets(analysis, node, sets, (sets[0] != 0) + (sets[1] != 0), 0);
}

static Linearity apply_call(const Analysis *analysis, const Node *node) {
    const Facts *facts = node->op ? op_facts(node->op) : guessed_facts(analysis->spec, node);
    if (has_trait(facts, TRAIT_ZERO))
        return (Linearity){.degree = DEGREE_ZERO};
    if (node->kind == NODE_OPAQUE && same(node->name, "quiet_NaN"))
        return (Linearity){.degree = DEGREE_UNKNOWN};
    Mask ignored = node->op ? op_metadata_parameters(analysis->spec, node->op) : 0;
    ignored |= facts->metadata;
    if (facts->knows_linearity)
        return apply_sets(analysis, node, facts->linear_in.items, facts->linear_in.count, ignored);
    Mask declared = node->op ? declared_linear_inputs(node->op) : 0;
    Linearity result = apply_sets(analysis, node, &declared, declared != 0, ignored);
    /* Nothing is claimed about a function that we do not know, nor that it adds a list's items. */
    bool is_guess =
        result.culprit == node || (!declared && is_primitive(result.culprit, PRIMITIVE_LIST));
    return is_guess ? (Linearity){.degree = DEGREE_UNKNOWN, .sources = result.sources} : result;
}

static void visit_block(Analysis *analysis, const Block *block);

static void set(Analysis *analysis, const Value *value, Linearity linearity) {
    Linearity *known = &analysis->known[value->id];
    analysis->changed |= linearity.degree > known->degree || linearity.sources & ~known->sources;
    linearity.sources |= known->sources;
    if (linearity.degree >= known->degree)
        *known = linearity;
    known->sources = linearity.sources;
}

/* Whether the value is simply made of arguments that are not tensors. */
static bool is_made_of_options(const Value *value, int depth) {
    if (!value->node)
        return !holds_tensors(value->type) && value->type->kind != TYPE_OPAQUE;
    bool is_made = value->node->kind == NODE_PRIMITIVE && depth > 0;
    EACH(input, value->node->inputs)
        is_made = is_made && is_made_of_options(input, depth - 1);
    return is_made;
}

static const Value *tested_by(const Node *branch) {
    const Value *condition = branch->inputs.items[0];
    return is_primitive(condition->node, PRIMITIVE_NOT) ? condition->node->inputs.items[0]
                                                        : condition;
}

static bool count_test(const Node *node, void *tests) {
    if (node->kind == NODE_IF && !is_constant(tested_by(node)))
        ((int *)tests)[tested_by(node)->id]++;
    return false;
}

/* Whether a caller can have either side, whatever the other branches do. Two on one option may
 * merely swap the factors of a product. */
static bool is_free_choice(Analysis *analysis, const Node *node) {
    if (node->kind != NODE_IF || !is_made_of_options(node->inputs.items[0], 3))
        return false;
    if (!analysis->tests) {
        analysis->tests =
            NEW_ARRAY(entry_arena(analysis->spec), int, analysis->function->value_count);
        find_node(&analysis->function->body, count_test, analysis->tests);
    }
    return is_constant(tested_by(node)) || analysis->tests[tested_by(node)->id] == 1;
}

static void visit_control(Analysis *analysis, const Node *node) {
    bool is_loop = node->kind == NODE_LOOP;
    for (int i = 0; is_loop && i < node->outputs.count; i++)
        set(analysis, node->outputs.items[i], linearity_of(analysis, node->inputs.items[i]));
    visit_block(analysis, &node->blocks[0]);
    visit_block(analysis, &node->blocks[1]);
    Linearity condition =
        linearity_of(analysis, (is_loop ? node->blocks[0].results : node->inputs).items[0]);
    for (int i = 0; i < node->outputs.count; i++) {
        Linearity joined = sum_of(
            node,
            linearity_of(analysis, (is_loop ? node->inputs : node->blocks[0].results).items[i]),
            linearity_of(analysis, node->blocks[1].results.items[i]));
        /* A side that ignores the sources may be one that is taken only when they are zero. */
        if ((joined.culprit == node && !is_free_choice(analysis, node)) ||
            (is_dependent(condition) && joined.degree != DEGREE_NONLINEAR))
            joined = (Linearity){.degree = DEGREE_UNKNOWN,
                                 .sources = joined.sources | condition.sources};
        set(analysis, node->outputs.items[i], joined);
    }
}

static void visit_block(Analysis *analysis, const Block *block) {
    EACH(node, block->nodes) {
        if (node->blocks) {
            visit_control(analysis, node);
        } else if (node->outputs.count) {
            Linearity linearity = node->kind == NODE_PRIMITIVE ? apply_primitive(analysis, node)
                                                               : apply_call(analysis, node);
            if (node->mutates)
                analysis->written |= linearity.sources;
            EACH(output, node->outputs)
                set(analysis, output, linearity);
        }
    }
}

static bool is_loop(const Node *node, void *context) {
    (void)context;
    return node->kind == NODE_LOOP;
}

const Linearity *find_linearity(Spec *spec, const Function *function, int first, Mask sources) {
    Analysis analysis = {.spec = spec,
                         .function = function,
                         .known = NEW_ARRAY(entry_arena(spec), Linearity, function->value_count)};
    for (int i = 0; i < function->parameters.count; i++) {
        Mask source = i >= first && i - first < 64 ? sources & bit(i - first) : 0;
        analysis.known[function->parameters.items[i]->id] =
            (Linearity){.degree = source ? DEGREE_LINEAR : DEGREE_CONSTANT, .sources = source};
    }
    bool repeats = find_node(&function->body, is_loop, NULL);
    do {
        analysis.changed = false;
        visit_block(&analysis, &function->body);
    } while (repeats && analysis.changed);

    Linearity *results = NEW_ARRAY(entry_arena(spec), Linearity, function->body.results.count);
    for (int i = 0; i < function->body.results.count; i++) {
        results[i] = linearity_of(&analysis, function->body.results.items[i]);
        /* What was written in place may have reached the result through a view. */
        if (analysis.written & ~results[i].sources)
            results[i] = (Linearity){.degree = DEGREE_UNKNOWN,
                                     .sources = results[i].sources | analysis.written};
    }
    return results;
}
