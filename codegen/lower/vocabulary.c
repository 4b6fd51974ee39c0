/* The built-in functions and methods: ours, and those of ATen and the C++ library that formulas
 * use. */
#include "lower/lowering.h"
#include "model/load.h"

static Value *primitive(Lowering *lowering, const Builtin *builtin, const char *name,
                        const Type *result, Values inputs) {
    Value *value = add_primitive(&lowering->builder, builtin->primitive, result, inputs);
    if (builtin->primitive == PRIMITIVE_MATH)
        value->instruction->name = same(name, "fabs") ? "abs" : name;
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
     "(Tensor self) -> Any", AS_METHOD | FORMULAS_ONLY, FOREIGN},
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
static const struct {
const char *name;
int fewest_arguments;
int most_arguments;
} prototypes[] = {
    {"sum_to", 2, 3},
    {"to_args_sizes", 1, 1},
    {"to_args_sizes_symint", 1, 1},
    {"to_args_scalartypes", 1, 1},
    {"isTensorSubclassLike", 1, 1},
    {"areAnyTensorSubclassLike", 1, 1},
    {"isIntegralType", 1, 2},
    {"isReducedFloatingType", 1, 1},
    {"toOpMathType", 1, 1},
    {"DimVector", 0, 2},
    {"SymDimVector", 0, 2},
    {"wrapped_scalar_tensor", 1, 2},
    {"std::cbrt", 1, 1},
    {"std::tgamma", 1, 1},
    {"std::signbit", 1, 1},
    {"std::fmax", 2, 2},
    {"std::fmin", 2, 2},
    {"std::clamp", 3, 3},
    {"std::make_optional", 1, 1},
    {"std::accumulate", 3, 4},
    {"std::multiplies", 0, 0},
    {"std::complex", 0, 2},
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
        Strings names = split_words(arena, builtin->names);
        EACH(name, names)
            add_callee(spec, name, callee);
    }
    const ScriptFile *module = parse_script(spec->diagnostics, built_in_text(arena, prelude));
    EACH(definition, module->functions) {
        Script *script = new_script(arena, module, definition, NULL);
        add_callee(spec, script->name,
                   (Callee){.signature = &definition->signature, .script = script});
    }
}

void declare_foreign_helpers(Spec *spec) {
    for (int i = 0; i < COUNT_OF(prototypes); i++) {
        Prototype *helper = NEW(spec->arena, Prototype);
        *helper = (Prototype){.name = prototypes[i].name,
                              .fewest_arguments = prototypes[i].fewest_arguments,
                              .most_arguments = prototypes[i].most_arguments};
        add_callee(spec, helper->name, (Callee){.helper = helper});
    }
}

bool is_written_as(const Builtin *builtin, bool as_method, bool in_script) {
    unsigned forms = !as_method ? AS_FUNCTION : in_script ? AS_METHOD | AS_ATTRIBUTE : AS_METHOD;
    return builtin->uses & forms && !(builtin->uses & (in_script ? FORMULAS_ONLY : SCRIPTS_ONLY));
}

const char *python_advice(const char *name) {
    static const char *const advice[][2] = {
        {"True", "'true'"},
        {"False", "'false'"},
        {"None", "'std::nullopt', or 'Tensor()' for no gradient"},
        {"torch", "'at::f(x)'"},
        {"math", "'std::f(x)' or 'M_PI'"},
        {"np", "'at::f(x)' or 'M_PI'"},
        {"pi", "'M_PI'"},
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

Value *refuse_python(Lowering *lowering, Rule rule, const Expression *word, const char *advice) {
    Arena *arena = lowering->arena;
    refuse(lowering, rule, word->name_span, "'%s' is Python; a formula is C++, so write %s",
           excerpt(arena, word->name_span), advice);
    /* For these, the advice is the very text, in quotes. */
    if (is_one_of(word->name, word->kind == EXPRESSION_NAME     ? "True False"
                              : word->kind == EXPRESSION_MEMBER ? "shape ndim"
                                                                : "-"))
        offer_replacement(lowering->spec->diagnostics, word->name_span,
                          arena_copy(arena, advice + 1, strlen(advice) - 2), FIX_CERTAIN);
    return mistake(lowering);
}
