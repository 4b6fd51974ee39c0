/* Operations on reals and bools, and what folds in them. */
#include "nest/scalar.h"

#include <math.h>

static Scalar *make(Graph *graph, ScalarKind kind, Sort sort, Scalars operands) {
    return intern_scalar(graph, (Scalar){.kind = kind,
                                         .sort = sort,
                                         .operands = operands.items,
                                         .count = operands.count,
                                         .low = INT64_MIN,
                                         .high = INT64_MAX});
}

Scalar *not_scalar(Graph *graph, Scalar *scalar) {
    if (is_known(scalar))
        return truth_scalar(graph, !scalar->integer);
    return scalar->kind == SCALAR_NOT ? scalar->operands[0]
                                      : make(graph, SCALAR_NOT, SORT_BOOL, SCALARS(scalar));
}

Scalar *negate_scalar(Graph *graph, Scalar *scalar) {
    if (scalar->sort == SORT_INT)
        return add_multiple(graph, integer_scalar(graph, 0), -1, scalar);
    if (is_known(scalar))
        return constant_scalar(graph, scalar->sort, -scalar->real);
    return scalar->kind == SCALAR_NEGATE
               ? scalar->operands[0]
               : make(graph, SCALAR_NEGATE, scalar->sort, SCALARS(scalar));
}

Scalar *cast_scalar(Graph *graph, Scalar *scalar, Sort sort) {
    if (scalar->sort == sort)
        return scalar;
    if (is_known(scalar))
        return constant_scalar(graph, sort, known_real(scalar));
    if (scalar->sort == SORT_BOOL)
        return select_scalar(graph, scalar, constant_scalar(graph, sort, 1),
                             constant_scalar(graph, sort, 0));
    if (sort == SORT_BOOL)
        return not_scalar(graph,
                          COMBINE(graph, EQUAL, scalar, constant_scalar(graph, scalar->sort, 0)));
    if (scalar->kind == SCALAR_CAST && scalar->sort == SORT_FLOAT64 &&
        (scalar->operands[0]->sort == SORT_FLOAT32 ||
         (scalar->operands[0]->low > -(1LL << 53) && scalar->operands[0]->high < 1LL << 53 &&
          scalar->operands[0]->sort == SORT_INT)))
        return cast_scalar(graph, scalar->operands[0], sort);
    if (scalar->kind == SCALAR_SELECT && is_known(scalar->operands[1]) &&
        is_known(scalar->operands[2]))
        return select_scalar(graph, scalar->operands[0],
                             cast_scalar(graph, scalar->operands[1], sort),
                             cast_scalar(graph, scalar->operands[2], sort));
    return make(graph, SCALAR_CAST, sort, SCALARS(scalar));
}

Scalar *select_scalar(Graph *graph, Scalar *condition, Scalar *if_true, Scalar *if_false) {
    if (is_known(condition) || if_true == if_false ||
        (is_exactly(if_true, 0) && is_exactly(if_false, 0) && !signbit(known_real(if_true)) &&
         !signbit(known_real(if_false))))
        return is_exactly(condition, 0) ? if_false : if_true;
    if (condition->kind == SCALAR_NOT)
        return select_scalar(graph, condition->operands[0], if_false, if_true);
    if (if_true->kind == SCALAR_SELECT && if_true->operands[0] == condition)
        return select_scalar(graph, condition, if_true->operands[1], if_false);
    if (if_false->kind == SCALAR_SELECT && if_false->operands[0] == condition)
        return select_scalar(graph, condition, if_true, if_false->operands[2]);
    if (if_true->sort == SORT_BOOL)
        return is_exactly(if_true, 1) ? COMBINE(graph, OR, condition, if_false)
               : is_exactly(if_false, 1)
                   ? COMBINE(graph, OR, not_scalar(graph, condition), if_true)
                   : COMBINE(graph, OR, COMBINE(graph, AND, condition, if_true),
                             COMBINE(graph, AND, not_scalar(graph, condition), if_false));
    return intern_scalar(
        graph, (Scalar){.kind = SCALAR_SELECT,
                        .sort = if_true->sort,
                        .operands = (Scalar *[]){condition, if_true, if_false},
                        .count = 3,
                        .low = if_true->low < if_false->low ? if_true->low : if_false->low,
                        .high = if_true->high > if_false->high ? if_true->high : if_false->high});
}

static Scalar *combine_bools(Graph *graph, ScalarKind kind, Scalar *left, Scalar *right) {
    switch (kind) {
    case SCALAR_LESS:
        return COMBINE(graph, AND, not_scalar(graph, left), right);
    case SCALAR_LESS_EQUAL:
        return COMBINE(graph, OR, not_scalar(graph, left), right);
    case SCALAR_EQUAL:
        return not_scalar(graph, COMBINE(graph, XOR, left, right));
    case SCALAR_XOR:
        if (is_known(left) || left == right)
            return left == right   ? truth_scalar(graph, false)
                   : left->integer ? not_scalar(graph, right)
                                   : right;
        return make(graph, kind, SORT_BOOL, SCALARS(left, right));
    default:
        break;
    }
    bool is_or = kind == SCALAR_OR || kind == SCALAR_MAXIMUM || kind == SCALAR_ADD;
    if (is_known(left) || left == right)
        return is_exactly(left, is_or) ? left : right;
    if (right->kind == SCALAR_NOT && right->operands[0] == left)
        return truth_scalar(graph, is_or);
    return make(graph, is_or ? SCALAR_OR : SCALAR_AND, SORT_BOOL, SCALARS(left, right));
}

static Scalar *fold_reals(Graph *graph, ScalarKind kind, Sort sort, double x, double y) {
    switch (kind) {
    case SCALAR_ADD:
        return constant_scalar(graph, sort, x + y);
    case SCALAR_SUBTRACT:
        return constant_scalar(graph, sort, x - y);
    case SCALAR_MULTIPLY:
        return constant_scalar(graph, sort, x * y);
    case SCALAR_DIVIDE:
        return constant_scalar(graph, sort, x / y);
    case SCALAR_MINIMUM:
        return constant_scalar(graph, sort, x < y || isnan(x) ? x : y);
    case SCALAR_MAXIMUM:
        return constant_scalar(graph, sort, x > y || isnan(x) ? x : y);
    default:
        return truth_scalar(graph, kind == SCALAR_EQUAL  ? x == y
                                   : kind == SCALAR_LESS ? x < y
                                                         : x <= y);
    }
}

static bool is_negation(const Scalar *scalar) {
    return scalar->kind == SCALAR_NEGATE || (is_known(scalar) && scalar->real < 0);
}

static Scalar *fold_sum(Graph *graph, bool adds, Scalar *left, Scalar *right) {
    if (is_exactly(right, 0))
        return left;
    if (is_exactly(left, 0))
        return adds ? right : negate_scalar(graph, right);
    if (is_negation(right))
        return combine_scalars(graph, adds ? SCALAR_SUBTRACT : SCALAR_ADD, left,
                               negate_scalar(graph, right));
    return adds && is_negation(left) ? COMBINE(graph, SUBTRACT, right, negate_scalar(graph, left))
                                     : NULL;
}

/* Signs move outwards, so that products which differ only in theirs are computed once. */
static Scalar *fold_product(Graph *graph, ScalarKind kind, Scalar *left, Scalar *right) {
    int exponent = 0;
    if (is_exactly(left, 0) || is_exactly(right, 1))
        return is_exactly(left, 0) ? constant_scalar(graph, left->sort, 0) : left;
    if (kind == SCALAR_MULTIPLY && is_exactly(left, 1))
        return right;
    if (is_negation(left))
        return negate_scalar(graph,
                             combine_scalars(graph, kind, negate_scalar(graph, left), right));
    if (is_negation(right))
        return negate_scalar(graph,
                             combine_scalars(graph, kind, left, negate_scalar(graph, right)));
    if (kind == SCALAR_DIVIDE && is_known(right) && frexp(right->real, &exponent) == 0.5 &&
        exponent > -100 && exponent < 100)
        return COMBINE(graph, MULTIPLY, left, constant_scalar(graph, left->sort, 1 / right->real));
    return NULL;
}

static bool is_choice_of_constants(const Scalar *scalar) {
    return scalar->kind == SCALAR_SELECT && is_known(scalar->operands[1]) &&
           is_known(scalar->operands[2]);
}

static bool is_from_bool(const Scalar *integer) {
    return (is_known(integer) || is_choice_of_constants(integer)) && integer->low >= 0 &&
           integer->high <= 1;
}

Scalar *combine_scalars(Graph *graph, ScalarKind kind, Scalar *left, Scalar *right) {
    if (kind >= SCALAR_ADD &&
        (is_known(left) != is_known(right) ? is_known(right) : left->id > right->id))
        return combine_scalars(graph, kind, right, left);
    if (left->sort == SORT_BOOL)
        return combine_bools(graph, kind, left, right);
    bool compares = kind == SCALAR_EQUAL || kind == SCALAR_LESS || kind == SCALAR_LESS_EQUAL;
    if (compares && is_known(left) && is_choice_of_constants(right))
        return select_scalar(graph, right->operands[0],
                             combine_scalars(graph, kind, left, right->operands[1]),
                             combine_scalars(graph, kind, left, right->operands[2]));
    if (kind >= SCALAR_AND && kind <= SCALAR_XOR && !is_known(right) && is_from_bool(left) &&
        is_from_bool(right))
        return cast_scalar(graph,
                           combine_scalars(graph, kind, cast_scalar(graph, left, SORT_BOOL),
                                           cast_scalar(graph, right, SORT_BOOL)),
                           SORT_INT);
    if (left->sort == SORT_INT)
        return combine_integers(graph, kind, left, right);
    if (is_known(left) && is_known(right))
        return fold_reals(graph, kind, left->sort, left->real, right->real);
    Scalar *folded = NULL;
    if (kind == SCALAR_ADD || kind == SCALAR_SUBTRACT)
        folded = fold_sum(graph, kind == SCALAR_ADD, left, right);
    else if (kind == SCALAR_MULTIPLY || kind == SCALAR_DIVIDE)
        folded = fold_product(graph, kind, left, right);
    else if (!compares && left == right)
        folded = left;
    return folded ? folded
                  : make(graph, kind, compares ? SORT_BOOL : left->sort, SCALARS(left, right));
}

/* A sine and a cosine are parts of one `sincos`, which reduces their argument once. */
static const MathFunction functions[] = {
    {"abs", 1, fabs, NULL, "fabs", false},
    {"acos", 40, acos, NULL, NULL, false},
    {"acosh", 40, acosh, NULL, NULL, false},
    {"asin", 40, asin, NULL, NULL, false},
    {"asinh", 40, asinh, NULL, NULL, false},
    {"atan", 40, atan, NULL, NULL, false},
    {"atan2", 40, NULL, atan2, NULL, false},
    {"atanh", 40, atanh, NULL, NULL, false},
    {"ceil", 1, ceil, NULL, NULL, false},
    {"copysign", 1, NULL, copysign, NULL, false},
    {"cos", 0, cos, NULL, ".cosine", false},
    {"cosh", 40, cosh, NULL, NULL, false},
    {"erf", 40, erf, NULL, NULL, false},
    {"erfc", 40, erfc, NULL, NULL, false},
    {"exp", 20, exp, NULL, "dv_exp", true},
    {"exp2", 40, exp2, NULL, NULL, false},
    {"expm1", 40, expm1, NULL, NULL, false},
    {"floor", 1, floor, NULL, NULL, false},
    {"fmod", 40, NULL, fmod, NULL, false},
    {"hypot", 40, NULL, hypot, NULL, false},
    {"lgamma", 80, lgamma, NULL, NULL, false},
    {"log", 30, log, NULL, "dv_log", true},
    {"log10", 40, log10, NULL, NULL, false},
    {"log1p", 40, log1p, NULL, NULL, false},
    {"log2", 40, log2, NULL, NULL, false},
    {"pow", 80, NULL, pow, NULL, false},
    {"round", 1, nearbyint, NULL, "nearbyint", false},
    {"sin", 0, sin, NULL, ".sine", false},
    {"sincos", 30, NULL, NULL, "dv_sincos", false},
    {"sinh", 40, sinh, NULL, NULL, false},
    {"sqrt", 6, sqrt, NULL, NULL, false},
    {"tan", 40, tan, NULL, NULL, false},
    {"tanh", 30, tanh, NULL, "dv_tanh", true},
    {"trunc", 1, trunc, NULL, NULL, false},
};

static const MathFunction *find_function(const char *name) {
    const MathFunction *function = functions;
    while (!same(function->name, name))
        function++;
    return function;
}

bool is_math_name(const char *name) {
    for (int i = 0; i < COUNT_OF(functions); i++) {
        const char *stem = functions[i].helper ? functions[i].helper : functions[i].name;
        if (starts_with(name, stem) && (!name[strlen(stem)] || same(name + strlen(stem), "f")))
            return true;
    }
    return false;
}

static Scalar *whole_power(Graph *graph, Scalar *base, int exponent) {
    Scalar *one = constant_scalar(graph, base->sort, 1);
    if (exponent <= 0)
        return exponent ? whole_power(graph, COMBINE(graph, DIVIDE, one, base), -exponent) : one;
    Scalar *root = whole_power(graph, base, exponent / 2);
    return COMBINE(graph, MULTIPLY, COMBINE(graph, MULTIPLY, root, root),
                   exponent % 2 ? base : one);
}

static Scalar *apply_function(Graph *graph, const MathFunction *function, Scalars operands) {
    return intern_scalar(graph, (Scalar){.kind = SCALAR_MATH,
                                         .sort = operands.items[0]->sort,
                                         .subject = function,
                                         .operands = operands.items,
                                         .count = operands.count});
}

Scalar *math_scalar(Graph *graph, const char *name, Scalar *first, Scalar *second) {
    const MathFunction *function = find_function(name);
    if (same(name, "sincos") && is_known(first))
        return first;
    if (is_known(first) && (!second || is_known(second)))
        return constant_scalar(graph, first->sort,
                               second ? function->of_two(first->real, second->real)
                                      : function->of_one(first->real));
    if (second && same(name, "pow") && is_known(second) && fabs(second->real) <= 16 &&
        second->real == floor(second->real))
        return whole_power(graph, first, (int)second->real);
    if (same(name, "abs") && first->kind == SCALAR_NEGATE)
        return math_scalar(graph, name, first->operands[0], NULL);
    if (is_one_of(name, "sin cos") && first->subject != find_function("sincos"))
        first = math_scalar(graph, "sincos", first, NULL);
    return apply_function(graph, function, second ? SCALARS(first, second) : SCALARS(first));
}

Scalar *rebuild_scalar(Graph *graph, const Scalar *model, Scalar **operands) {
    Scalar *sum = NULL;
    switch (model->kind) {
    case SCALAR_MATH:
        return math_scalar(graph, ((const MathFunction *)model->subject)->name, operands[0],
                           model->count > 1 ? operands[1] : NULL);
    case SCALAR_SUM:
        sum = integer_scalar(graph, model->integer);
        for (int i = 0; i < model->count; i++)
            sum = add_multiple(graph, sum, model->factors[i], operands[i]);
        return sum;
    case SCALAR_CAST:
        return cast_scalar(graph, operands[0], model->sort);
    case SCALAR_SELECT:
        return select_scalar(graph, operands[0], operands[1], operands[2]);
    case SCALAR_NOT:
        return not_scalar(graph, operands[0]);
    case SCALAR_NEGATE:
        return negate_scalar(graph, operands[0]);
    case SCALAR_CALL:
        return intern_scalar(graph, (Scalar){.kind = SCALAR_CALL,
                                             .sort = model->sort,
                                             .subject = model->subject,
                                             .operands = operands,
                                             .count = model->count,
                                             .low = model->low,
                                             .high = model->high,
                                             .is_data = true});
    default:
        return combine_scalars(graph, model->kind, operands[0], operands[1]);
    }
}

Scalar *substitute(Substitution *substitution, Scalar *scalar) {
    enum { WORTH_REMEMBERING = 12, FEW = 8 };
    Graph *graph = substitution->graph;
    Scalar *image = is_known(scalar) ? scalar : map_get(&substitution->done, scalar);
    if (image)
        return image;
    image = substitution->replace(substitution, scalar);
    if (!image && scalar->count > 0) {
        /* The analyser cannot see that each operand which is read has been set. */
        Scalar *few[FEW] = {scalar, scalar, scalar};
        Scalar **operands =
            scalar->count <= FEW ? few : NEW_ARRAY(graph->arena, Scalar *, scalar->count);
        for (int i = 0; i < scalar->count; i++)
            operands[i] = substitute(substitution, scalar->operands[i]);
        image = rebuild_scalar(graph, scalar, operands);
    }
    image = image ? image : scalar;
    if (scalar->size > WORTH_REMEMBERING)
        map_set(graph->arena, &substitution->done, scalar, image);
    return image;
}
