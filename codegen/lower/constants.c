/* The named constants of formulas, scripts and schemas. */
#include <float.h>
#include <math.h>

#include "lower/lowering.h"

#define INTEGER(type, kind_, value)                 \
    &(type), {                                      \
        .kind = LITERAL_##kind_, .integer = (value) \
    }
#define REAL(value)                            \
    &float_type, {                             \
        .kind = LITERAL_FLOAT, .real = (value) \
    }
#define SYMBOL(type, name)                       \
    &(type), {                                   \
        .kind = LITERAL_SYMBOL, .string = (name) \
    }
#define PI 3.14159265358979323846

/* A name is looked up with its last namespace, if `at`, `c10` or `std` is not that. */
static const struct {
    const char *names;
    const Type *type;
    Literal literal;
} constants[] = {
    {"true True", INTEGER(bool_type, BOOL, 1)},
    {"false False", INTEGER(bool_type, BOOL, 0)},
    {"nullopt None", INTEGER(none_type, NONE, 0)},
    {"Reduction::None Reduction::NONE", INTEGER(int_type, INT, 0)},
    {"Reduction::Mean Reduction::MEAN Mean", INTEGER(int_type, INT, 1)},
    {"Reduction::Sum Reduction::SUM", INTEGER(int_type, INT, 2)},
    {"INT64_MAX", INTEGER(int_type, INT, INT64_MAX)},
    {"M_PI math::pi torch::pi", REAL(PI)},
    {"math::tau", REAL(2 * PI)},
    {"M_PI_2", REAL(PI / 2)},
    {"M_PI_4", REAL(PI / 4)},
    {"M_1_PI", REAL(1 / PI)},
    {"M_2_PI", REAL(2 / PI)},
    {"M_2_SQRTPI", REAL(1.12837916709551257390)},
    {"M_E math::e torch::e", REAL(2.71828182845904523536)},
    {"M_LN2", REAL(0.69314718055994530942)},
    {"M_LN10", REAL(2.30258509299404568402)},
    {"M_LOG2E", REAL(1.44269504088896340736)},
    {"M_LOG10E", REAL(0.43429448190325182765)},
    {"M_SQRT2", REAL(1.41421356237309504880)},
    {"M_SQRT1_2", REAL(0.70710678118654752440)},
    {"INFINITY math::inf torch::inf", REAL(INFINITY)},
    {"NAN math::nan torch::nan", REAL(NAN)},
    {"HUGE_VAL", REAL(INFINITY)},
    {"DBL_MIN", REAL(DBL_MIN)},
    {"DBL_MAX", REAL(DBL_MAX)},
    {"FLT_MIN", REAL(FLT_MIN)},
    {"FLT_MAX", REAL(FLT_MAX)},
    {"DBL_EPSILON", REAL(DBL_EPSILON)},
    {"FLT_EPSILON", REAL(FLT_EPSILON)},
    {"kBool torch::bool", SYMBOL(dtype_type, "bool")},
    {"kByte kUInt8 torch::uint8", SYMBOL(dtype_type, "uint8")},
    {"kInt kInt32 torch::int32 torch::int", SYMBOL(dtype_type, "int32")},
    {"kLong kInt64 torch::int64 torch::long long", SYMBOL(dtype_type, "int64")},
    {"kFloat kFloat32 torch::float32 torch::float", SYMBOL(dtype_type, "float32")},
    {"kDouble kFloat64 torch::float64 torch::double", SYMBOL(dtype_type, "float64")},
    {"kComplexFloat torch::complex64 torch::cfloat", SYMBOL(dtype_type, "complex64")},
    {"kComplexDouble torch::complex128 torch::cdouble", SYMBOL(dtype_type, "complex128")},
    {"kStrided torch::strided", SYMBOL(layout_type, "strided")},
    {"kSparse", SYMBOL(layout_type, "sparse")},
    {"kJagged", SYMBOL(layout_type, "jagged")},
    {"kCPU", SYMBOL(device_type, "cpu")},
    {"contiguous_format torch::contiguous_format MemoryFormat::Contiguous "
     "LEGACY_CONTIGUOUS_MEMORY_FORMAT",
     SYMBOL(memory_format_type, "contiguous_format")},
    {"preserve_format torch::preserve_format MemoryFormat::Preserve",
     SYMBOL(memory_format_type, "preserve_format")},
    {"kHalf kFloat16 kBFloat16 kChar kInt8 kShort kInt16 kUInt16 kUInt32 kUInt64 kQInt8 kQUInt8 "
     "kQInt32 kComplexHalf kCUDA kMeta kMPS kXPU kHPU kIPU kXLA kMkldnn kSparseCsr kSparseCsc "
     "kSparseBsr kSparseBsc nullptr __FILE__ __LINE__",
     INTEGER(opaque_type, SYMBOL, 0)},
};

Value *find_constant(Arena *arena, const char *name, Dialect dialect) {
    if (dialect == DIALECT_FORMULA && is_one_of(name, "True False None Mean long"))
        return NULL;
    if (dialect == DIALECT_SCRIPT && is_one_of(name, "true false nullopt Mean long"))
        return NULL;
    const char *const namespaces[] = {
        "at::", "c10::", "std::", dialect == DIALECT_FORMULA ? "torch::" : "at::"};
    for (int i = 0; i < COUNT_OF(namespaces); i++)
        name += starts_with(name, namespaces[i]) ? strlen(namespaces[i]) : 0;
    /* Each of these enumerators is also a constant: `Layout::Sparse` is `kSparse`. */
    if (starts_with(name, "ScalarType::") || starts_with(name, "Layout::") ||
        starts_with(name, "DeviceType::"))
        name = concatenate(arena, "k", unqualified(name));
    for (int i = 0; i < COUNT_OF(constants); i++) {
        if (!is_one_of(name, constants[i].names))
            continue;
        Value *constant = new_constant(arena, constants[i].type, constants[i].literal);
        if (is_opaque(constant))
            constant->literal.string = name;
        return constant;
    }
    return NULL;
}

void offer_constants(Arena *arena, Suggestion *suggestion) {
    for (int i = 0; i < COUNT_OF(constants); i++) {
        Strings names = split_words(arena, constants[i].names);
        EACH(name, names)
            suggest(suggestion, unqualified(name));
    }
}
