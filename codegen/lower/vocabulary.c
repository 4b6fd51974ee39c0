/* The built-in functions, methods and constants: ours, and those of ATen and the C++ library that
 * formulas use. */
#include <float.h>
#include <math.h>

#include "lower/lowering.h"
#include "model/load.h"

static Value *primitive(Lowering *lowering, const Builtin *builtin, const char *name,
                        const Type *result, Values inputs) {
    Value *value = add_primitive(&lowering->builder, builtin->primitive, result, inputs);
    if (builtin->primitive == PRIMITIVE_MATH)
        value->node->name = same(name, "fabs") ? "abs" : name;
    return value;
}

/* Can be checked, but has no meaning in our runtime. */
static Value *foreign(Lowering *lowering, const Builtin *builtin, const char *name,
                      const Type *result, Values inputs) {
    (void)builtin;
    return add_opaque(lowering, name, result, inputs);
}

/* The last argument, converted. */
static Value *converted(Lowering *lowering, const Builtin *builtin, const char *name,
                        const Type *result, Values inputs) {
    (void)builtin, (void)name;
    return convert(&lowering->builder, LAST(inputs), result);
}

/* One item of the list that the primitive gives. */
static Value *item_of(Lowering *lowering, const Builtin *builtin, const char *name,
                      const Type *result, Values inputs) {
    (void)name;
    Value *list = add_primitive(&lowering->builder, builtin->primitive, &ints_type,
                                VALUES(lowering->arena, inputs.items[0]));
    return PRIMITIVE(&lowering->builder, GET, result, list, inputs.items[1]);
}

/* Our tensors are all on the CPU, and the formulas that ask for a layout meet only strided ones. */
static Value *placement(Lowering *lowering, const Builtin *builtin, const char *name,
                        const Type *result, Values inputs) {
    (void)builtin, (void)name, (void)inputs;
    const char *symbol = result == &layout_type   ? "strided"
                         : result == &device_type ? "cpu"
                                                  : "contiguous_format";
    return new_constant(lowering->arena, result,
                        (Literal){.kind = LITERAL_SYMBOL, .string = symbol});
}

#define IS(name) PRIMITIVE_##name, primitive
#define FOREIGN 0, foreign
#define CONVERTED 0, converted
enum { EITHER = AS_FUNCTION | AS_METHOD, ATTRIBUTE = AS_METHOD | AS_ATTRIBUTE };

/* clang-format off */
static const Builtin builtins[] = {
    /* Tensors */
    {"sizes", "(Tensor self) -> int[]", AS_METHOD, IS(SIZES)},
    {"size shape", "(Tensor self) -> int[]", ATTRIBUTE | SCRIPTS_ONLY, IS(SIZES)},
    {"size", "(Tensor self, int dim) -> int", EITHER, PRIMITIVE_SIZES, item_of},
    {"strides", "(Tensor self) -> int[]", AS_METHOD, IS(STRIDES)},
    {"stride", "(Tensor self, int dim) -> int", EITHER, PRIMITIVE_STRIDES, item_of},
    {"storage_offset", "(Tensor self) -> int", AS_METHOD, IS(STORAGE_OFFSET)},
    {"dim ndimension", "(Tensor self) -> int", AS_METHOD, IS(RANK)},
    {"ndim", "(Tensor self) -> int", AS_ATTRIBUTE | SCRIPTS_ONLY, IS(RANK)},
    {"numel", "(Tensor self) -> int", EITHER, IS(NUMEL)},
    {"dtype scalar_type", "(Tensor self) -> ScalarType", ATTRIBUTE, IS(DTYPE)},
    {"options", "(Tensor self) -> TensorOptions", AS_METHOD, IS(DTYPE)},
    {"layout", "(Tensor self) -> Layout", ATTRIBUTE, 0, placement},
    {"device", "(Tensor self) -> Device", ATTRIBUTE, 0, placement},
    {"suggest_memory_format", "(Tensor self) -> MemoryFormat", AS_METHOD, 0, placement},
    {"defined", "(Tensor? self) -> bool", AS_METHOD, IS(DEFINED)},
    {"is_contiguous", "(Tensor self) -> bool", AS_METHOD, IS(IS_CONTIGUOUS)},
    {"is_sparse", "(Tensor self) -> bool", ATTRIBUTE, IS(IS_SPARSE)},
    {"is_floating_point", "(Tensor self) -> bool", EITHER, IS(IS_FLOATING)},
    {"is_complex", "(Tensor self) -> bool", EITHER, IS(IS_COMPLEX)},
    {"wrap_number", "(Scalar value) -> Tensor", AS_FUNCTION, IS(WRAP_NUMBER)},
    {"is_contiguous", "(Tensor self, MemoryFormat memory_format) -> bool", AS_METHOD, FOREIGN},
    {"requires_grad is_sparse_csr is_mkldnn is_nested is_quantized is_cpu is_cuda is_meta "
     "is_mps is_xla is_xpu is_hpu is_mtia is_lazy is_leaf is_view is_inference "
     "has_storage is_privateuseone has_names _is_zerotensor is_non_overlapping_and_dense",
     "(Tensor self) -> bool", ATTRIBUTE, FOREIGN},
    {"element_size itemsize nbytes get_device", "(Tensor self) -> int", AS_METHOD, FOREIGN},
    {"cpu cuda", "(Tensor self) -> Tensor", AS_METHOD, FOREIGN},
    {"toType", "(Tensor self, ScalarType dtype) -> Tensor", AS_METHOD, FOREIGN},
    {"index", "(Tensor self, Any indices) -> Tensor", AS_METHOD, FOREIGN},
    {"blocksize item type names opt_names storage unsafeGetTensorImpl key_set data_ptr",
     "(Tensor self) -> Any", AS_METHOD, FOREIGN},
    {"TensorGeometry", "(Tensor self) -> Any", AS_FUNCTION, FOREIGN},

    /* Numbers */
    {"abs", "(int x) -> int", AS_FUNCTION, IS(MATH)},
    {"abs fabs acos acosh asin asinh atan atanh ceil cos cosh erf erfc exp exp2 expm1 floor lgamma "
     "log log10 log1p log2 round sin sinh sqrt tan tanh trunc", "(float x) -> float", AS_FUNCTION, IS(MATH)},
    {"atan2 copysign fmod hypot pow", "(float x, float y) -> float", AS_FUNCTION, IS(MATH)},
    {"isfinite isinf isnan", "(float x) -> bool", AS_FUNCTION, IS(MATH)},
    {"epsilon smallest_normal largest", "() -> float", AS_FUNCTION, IS(MATH)},
    {"is_integral is_complex", "() -> bool", AS_FUNCTION, IS(MATH)},
    {"min", "(int x, int y) -> int", AS_FUNCTION, IS(MINIMUM)},
    {"max", "(int x, int y) -> int", AS_FUNCTION, IS(MAXIMUM)},
    {"min", "(float x, float y) -> float", AS_FUNCTION, IS(MINIMUM)},
    {"max", "(float x, float y) -> float", AS_FUNCTION, IS(MAXIMUM)},
    {"real imag", "(float x) -> float", AS_FUNCTION, IS(MATH)},
    {"from_parts", "(float real, float imag) -> float", AS_FUNCTION, IS(MATH)},
    {"conj", "(float x) -> float", EITHER, IS(CONJUGATE)},
    {"conj", "(Scalar self) -> Scalar", EITHER, IS(CONJUGATE)},
    {"toDouble toFloat", "(Scalar self) -> float", AS_METHOD, CONVERTED},
    {"toLong toInt toSymInt expect_int", "(Scalar self) -> int", AS_METHOD, CONVERTED},
    {"toBool", "(Scalar self) -> bool", AS_METHOD, CONVERTED},
    {"isComplex", "(Scalar self) -> bool", AS_METHOD, IS(IS_COMPLEX)},
    {"isFloatingPoint", "(Scalar self) -> bool", AS_METHOD, IS(IS_FLOATING)},
    {"equal", "(Scalar self, Scalar other) -> bool", AS_METHOD, IS(EQUAL)},
    {"isBoolean isSymbolic", "(Scalar self) -> bool", AS_METHOD, FOREIGN},
    {"isIntegral", "(Scalar self, bool includeBool) -> bool", AS_METHOD, FOREIGN},
    {"log", "(Scalar self) -> Scalar", AS_METHOD, FOREIGN},
    {"toComplexDouble toComplexFloat to type", "(Scalar self) -> Any", AS_METHOD, FOREIGN},
    {"maybe_as_int", "(int self) -> int?", AS_METHOD, FOREIGN},
    {"as_int_unchecked", "(int self) -> int", AS_METHOD, FOREIGN},
    {"guard_int", "(int self, Any file, Any line) -> int", AS_METHOD, FOREIGN},

    /* Shapes and dtypes */
    {"sorted", "(int[] items) -> int[]", AS_FUNCTION | SCRIPTS_ONLY, IS(SORTED)},
    {"sum", "(int[] items) -> int", AS_FUNCTION | SCRIPTS_ONLY, IS(SUM)},
    {"prod", "(int[] items) -> int", AS_FUNCTION | SCRIPTS_ONLY, IS(PRODUCT)},
    {"multiply_integers", "(int[] items) -> int", AS_FUNCTION, IS(PRODUCT)},
    {"wrap_dim maybe_wrap_dim", "(int dim, int rank) -> int", AS_FUNCTION, IS(WRAP_DIM)},
    {"broadcast_shapes infer_size", "(int[] left, int[] right) -> int[]", AS_FUNCTION, IS(BROADCAST_SHAPES)},
    {"promote_types promoteTypes", "(ScalarType left, ScalarType right) -> ScalarType", AS_FUNCTION, IS(PROMOTE_TYPES)},
    {"is_floating_point isFloatingType", "(ScalarType dtype) -> bool", AS_FUNCTION, IS(IS_FLOATING)},
    {"is_complex isComplexType", "(ScalarType dtype) -> bool", AS_FUNCTION, IS(IS_COMPLEX)},
    {"dtype", "(TensorOptions self, ScalarType dtype) -> TensorOptions", AS_METHOD, CONVERTED},
    {"isDifferentiableType", "(ScalarType dtype) -> bool", AS_FUNCTION, FOREIGN},
    {"toRealValueType toComplexType typeMetaToScalarType", "(ScalarType dtype) -> ScalarType", AS_FUNCTION, FOREIGN},
    {"is_enabled", "() -> bool", AS_FUNCTION, IS(GRAD_ENABLED)},
    {"fmap", "(Any items, Any function) -> Any", AS_FUNCTION, FOREIGN},
    {"move", "(Any value) -> Any", AS_FUNCTION, FOREIGN},
};

/* What PyTorch and C++ declare outside FunctionsManual.h. A script of the same name takes its place. */
static const Prototype prototypes[] = {
    {"sum_to", 2, 3, false},
    {"to_args_sizes", 1, 1, false},
    {"to_args_sizes_symint", 1, 1, false},
    {"to_args_scalartypes", 1, 1, false},
    {"isTensorSubclassLike", 1, 1, false},
    {"areAnyTensorSubclassLike", 1, 1, false},
    {"isIntegralType", 1, 2, false},
    {"isReducedFloatingType", 1, 1, false},
    {"toOpMathType", 1, 1, false},
    {"DimVector", 0, 2, false},
    {"SymDimVector", 0, 2, false},
    {"wrapped_scalar_tensor", 1, 2, false},
    {"std::cbrt", 1, 1, false},
    {"std::tgamma", 1, 1, false},
    {"std::signbit", 1, 1, false},
    {"std::fmax", 2, 2, false},
    {"std::fmin", 2, 2, false},
    {"std::clamp", 3, 3, false},
    {"std::make_optional", 1, 1, false},
    {"std::accumulate", 3, 4, false},
    {"std::multiplies", 0, 0, false},
    {"std::complex", 0, 2, false},
};
/* clang-format on */

static const char prelude[] = "def _grad_sum_to_size(self, size: Optional[List[int]]):\n"
                              "    return self if size is None else self.sum_to_size(size)\n"
                              "def _size_if_not_equal(size: List[int], other: List[int]):\n"
                              "    return None if size == other else size\n";

static const Text *built_in_text(Arena *arena, const char *chars) {
    return source_text(arena, source_from_bytes(arena, "<built-in>", chars, strlen(chars)));
}

void declare_vocabulary(Spec *spec) {
    Arena *arena = spec->arena;
    for (const Builtin *builtin = builtins; builtin < builtins + COUNT_OF(builtins); builtin++) {
        const Text *text = built_in_text(arena, format(arena, "builtin%s", builtin->signature));
        Callee callee = {.signature = parse_schema(spec->diagnostics, text), .builtin = builtin};
        for (const char *name = builtin->names; *name; name += *name == ' ') {
            size_t length = strcspn(name, " ");
            add_callee(spec, arena_copy(arena, name, length), callee);
            name += length;
        }
    }
    for (int i = 0; i < COUNT_OF(prototypes) && !spec->generating; i++)
        add_callee(spec, prototypes[i].name, (Callee){.helper = &prototypes[i]});
    Definitions definitions = parse_script(spec->diagnostics, built_in_text(arena, prelude));
    EACH(definition, definitions) {
        Script *script = NEW(arena, Script);
        *script = (Script){.definition = definition, .name = definition->signature.name};
        add_callee(spec, script->name,
                   (Callee){.signature = &definition->signature, .script = script});
    }
}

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
    {"M_PI math::pi", REAL(PI)},
    {"M_PI_2", REAL(PI / 2)},
    {"M_PI_4", REAL(PI / 4)},
    {"M_1_PI", REAL(1 / PI)},
    {"M_2_PI", REAL(2 / PI)},
    {"M_2_SQRTPI", REAL(1.12837916709551257390)},
    {"M_E math::e", REAL(2.71828182845904523536)},
    {"M_LN2", REAL(0.69314718055994530942)},
    {"M_LN10", REAL(2.30258509299404568402)},
    {"M_LOG2E", REAL(1.44269504088896340736)},
    {"M_LOG10E", REAL(0.43429448190325182765)},
    {"M_SQRT2", REAL(1.41421356237309504880)},
    {"M_SQRT1_2", REAL(0.70710678118654752440)},
    {"INFINITY math::inf", REAL(INFINITY)},
    {"NAN math::nan", REAL(NAN)},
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
    {"kComplexFloat torch::complex64", SYMBOL(dtype_type, "complex64")},
    {"kComplexDouble torch::complex128", SYMBOL(dtype_type, "complex128")},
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
        for (const char *name = constants[i].names; *name; name += *name == ' ') {
            size_t length = strcspn(name, " ");
            suggest(suggestion, unqualified(arena_copy(arena, name, length)));
            name += length;
        }
    }
}

const char *python_advice(const char *name) {
    static const char *const advice[][2] = {
        {"True", "'true'"},
        {"False", "'false'"},
        {"None", "'std::nullopt', or 'Tensor()' for no gradient"},
        {"torch", "'at::f(x)'"},
        {"math", "'std::f(x)' or 'M_PI'"},
        {"len", "'x.size()'"},
        {"shape", "'sizes()'"},
        {"ndim", "'dim()'"},
        {"T", "'t()'"},
        {"float", "'to(at::kFloat)'"},
        {"double", "'to(at::kDouble)'"},
    };
    for (int i = 0; i < COUNT_OF(advice); i++)
        if (same(advice[i][0], name))
            return advice[i][1];
    return NULL;
}
