/* Integers. Sums are kept in one form and every integer has a range, so that the index of a view of
 * a view comes out as simple as one written by hand. They wrap around, as the runtime's do. */
#include "nest/scalar.h"

typedef __int128 Wide;

static int64_t wrapped(Wide value) {
    return (int64_t)(uint64_t)value;
}

static Scalar *ranged(Graph *graph, Scalar model, Wide low, Wide high) {
    bool fits = low >= INT64_MIN && high <= INT64_MAX;
    model.sort = SORT_INT;
    model.low = fits ? (int64_t)low : INT64_MIN;
    model.high = fits ? (int64_t)high : INT64_MAX;
    return model.low == model.high ? integer_scalar(graph, model.low) : intern_scalar(graph, model);
}

/* Any integer, seen as a sum. */
static Scalar terms_of(Scalar *const *integer) {
    static const int64_t one = 1;
    if ((*integer)->kind == SCALAR_SUM || is_known(*integer))
        return **integer;
    return (Scalar){.count = 1, .operands = (Scalar **)integer, .factors = &one};
}

static Scalar *make_sum(Graph *graph, int64_t constant, Scalar **terms, const int64_t *factors,
                        int count) {
    const Wide huge = (Wide)1 << 64;
    if (count == 1 && factors[0] == 1 && constant == 0)
        return terms[0];
    Wide low = constant;
    Wide high = constant;
    for (int i = 0; i < count && low > -huge && high < huge; i++) {
        low += (Wide)factors[i] * (factors[i] > 0 ? terms[i]->low : terms[i]->high);
        high += (Wide)factors[i] * (factors[i] > 0 ? terms[i]->high : terms[i]->low);
    }
    Scalar sum = {.kind = SCALAR_SUM,
                  .integer = constant,
                  .operands = terms,
                  .factors = factors,
                  .count = count};
    return ranged(graph, sum, low, high);
}

Scalar *add_multiple(Graph *graph, Scalar *sum, int64_t factor, Scalar *term) {
    enum { MOST_TERMS = 32 };
    static const int64_t one = 1;
    Scalar left = terms_of(&sum);
    Scalar right = terms_of(&term);
    /* A long sum becomes one term, or adding to it again and again would take quadratic time. */
    if (left.count > MOST_TERMS)
        left = (Scalar){.count = 1, .operands = &sum, .factors = &one};
    if (right.count > MOST_TERMS)
        right = (Scalar){.count = 1, .operands = &term, .factors = &one};
    Scalar *terms[2 * MOST_TERMS];
    int64_t factors[2 * MOST_TERMS];
    int count = 0;
    for (int i = 0, j = 0; i < left.count || j < right.count;) {
        int order = i == left.count    ? 1
                    : j == right.count ? -1
                                       : left.operands[i]->id - right.operands[j]->id;
        terms[count] = order <= 0 ? left.operands[i] : right.operands[j];
        Wide total = order <= 0 ? left.factors[i++] : 0;
        total += order >= 0 ? (Wide)factor * right.factors[j++] : 0;
        factors[count] = wrapped(total);
        count += factors[count] != 0;
    }
    return make_sum(graph, wrapped(left.integer + (Wide)factor * right.integer), terms, factors,
                    count);
}

Scalar *add_constant(Graph *graph, Scalar *sum, int64_t amount) {
    return add_multiple(graph, sum, 1, integer_scalar(graph, amount));
}

static Scalar *operation(Graph *graph, ScalarKind kind, Scalar *left, Scalar *right, Wide low,
                         Wide high) {
    return ranged(graph, (Scalar){.kind = kind, .operands = (Scalar *[]){left, right}, .count = 2},
                  low, high);
}

Scalar *quotient_by(Graph *graph, Scalar *dividend, int64_t divisor) {
    if (!is_bounded(dividend))
        return operation(graph, SCALAR_DIVIDE, dividend, integer_scalar(graph, divisor),
                         dividend->low / divisor, dividend->high / divisor);
    Scalar sum = terms_of(&dividend);
    Scalar *whole = integer_scalar(graph, 0);
    Scalar *rest = integer_scalar(graph, sum.integer);
    for (int i = 0; i < sum.count; i++) {
        whole = add_multiple(graph, whole, sum.factors[i] / divisor, sum.operands[i]);
        rest = add_multiple(graph, rest, sum.factors[i] % divisor, sum.operands[i]);
    }
    int64_t least = rest->low / divisor - (rest->low % divisor < 0);
    rest = add_constant(graph, rest, -least * divisor);
    Scalar *more = operation(graph, SCALAR_DIVIDE, rest, integer_scalar(graph, divisor), 0,
                             rest->high / divisor);
    return add_multiple(graph, add_constant(graph, whole, least), 1, more);
}

Scalar *remainder_by(Graph *graph, Scalar *dividend, int64_t divisor) {
    Scalar *rest = add_multiple(graph, dividend, -divisor, quotient_by(graph, dividend, divisor));
    if (rest->kind == SCALAR_SUM) {
        rest->low = rest->low > 0 ? rest->low : 0;
        rest->high = rest->high < divisor ? rest->high : divisor - 1;
    }
    return rest;
}

Scalar *clamp_integer(Graph *graph, Scalar *integer, int64_t low, int64_t high) {
    return COMBINE(graph, MINIMUM, COMBINE(graph, MAXIMUM, integer, integer_scalar(graph, low)),
                   integer_scalar(graph, high));
}

/* The range of `left - right`. */
static void find_gap(Graph *graph, Scalar *left, Scalar *right, Wide *low, Wide *high) {
    *low = left == right ? 0 : (Wide)left->low - right->high;
    *high = left == right ? 0 : (Wide)left->high - right->low;
    if (is_bounded(left) && is_bounded(right) && !is_known(left) && !is_known(right)) {
        const Scalar *gap = add_multiple(graph, left, -1, right);
        *low = gap->low > *low ? gap->low : *low;
        *high = gap->high < *high ? gap->high : *high;
    }
}

static Scalar *compare(Graph *graph, ScalarKind kind, Scalar *left, Scalar *right) {
    Wide low = 0;
    Wide high = 0;
    find_gap(graph, left, right, &low, &high);
    if (kind == SCALAR_MINIMUM || kind == SCALAR_MAXIMUM) {
        bool is_least = kind == SCALAR_MINIMUM;
        if (high <= 0 || low >= 0)
            return (high <= 0) == is_least ? left : right;
        return operation(graph, kind, left, right,
                         (left->low < right->low) == is_least ? left->low : right->low,
                         (left->high < right->high) == is_least ? left->high : right->high);
    }
    Wide least = kind == SCALAR_EQUAL ? 0 : low;
    Wide most = kind == SCALAR_LESS ? -1 : 0;
    if (low > most || high < least || (low >= least && high <= most))
        return truth_scalar(graph, low >= least && high <= most);
    return intern_scalar(graph, (Scalar){.kind = kind,
                                         .sort = SORT_BOOL,
                                         .operands = (Scalar *[]){left, right},
                                         .count = 2});
}

static int64_t fold_bits(ScalarKind kind, int64_t x, int64_t y) {
    bool is_far = y < 0 || y > 63;
    switch (kind) {
    case SCALAR_AND:
        return x & y;
    case SCALAR_OR:
        return x | y;
    case SCALAR_XOR:
        return x ^ y;
    case SCALAR_SHIFT_LEFT:
        return is_far ? 0 : (int64_t)((uint64_t)x << y);
    case SCALAR_SHIFT_RIGHT:
        return x >> (is_far ? 63 : y);
    default:
        return y == 0 ? 0 : wrapped((Wide)x / y);
    }
}

static Wide magnitude(const Scalar *integer) {
    return -(Wide)integer->low > integer->high ? -(Wide)integer->low : integer->high;
}

Scalar *combine_integers(Graph *graph, ScalarKind kind, Scalar *left, Scalar *right) {
    bool are_natural = left->low >= 0 && right->low >= 0;
    Wide most = 0;
    switch (kind) {
    case SCALAR_ADD:
    case SCALAR_SUBTRACT:
        return add_multiple(graph, left, kind == SCALAR_ADD ? 1 : -1, right);
    case SCALAR_MULTIPLY:
        if (is_known(left))
            return add_multiple(graph, integer_scalar(graph, 0), left->integer, right);
        most = magnitude(left) * magnitude(right);
        return operation(graph, kind, left, right,
                         are_natural ? (Wide)left->low * right->low : -most, most);
    case SCALAR_EQUAL:
    case SCALAR_LESS:
    case SCALAR_LESS_EQUAL:
    case SCALAR_MINIMUM:
    case SCALAR_MAXIMUM:
        return compare(graph, kind, left, right);
    default:
        break;
    }
    if (is_known(left) && is_known(right))
        return integer_scalar(graph, fold_bits(kind, left->integer, right->integer));
    if (kind == SCALAR_DIVIDE && are_natural && is_known(right) && right->integer > 0)
        return quotient_by(graph, left, right->integer);
    most = kind == SCALAR_DIVIDE ? magnitude(left) : (Wide)1 << 63;
    return operation(graph, kind, left, right, are_natural && kind == SCALAR_DIVIDE ? 0 : -most,
                     most);
}

bool find_stride(const Scalar *index, const Scalar *counter, int64_t *stride) {
    Scalar sum = terms_of((Scalar *const *)&index);
    *stride = 0;
    for (int i = 0; i < sum.count; i++) {
        if (sum.operands[i] == counter)
            *stride = sum.factors[i];
        else if (depends_on(sum.operands[i], counter))
            return false;
    }
    return true;
}
