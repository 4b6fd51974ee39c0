/* The Python expression of each primitive. */
#include "targets/torch/function.h"

/* In a pattern, $0 is an input as an atom, @0 one as it is, @* all of them, and $T the dtype of the
 * elements. One that starts with a space binds loosely. */
static const char *const patterns[PRIMITIVE_COUNT] = {
    [PRIMITIVE_SELECT] = " $1 if $0 else $2",
    [PRIMITIVE_IS_NONE] = " $0 is None",
    [PRIMITIVE_IS_SOME] = " $0 is not None",
    [PRIMITIVE_DIVIDE] = "ir.divide(@*)",
    [PRIMITIVE_FLOOR_DIVIDE] = "ir.floor_divide(@*)",
    [PRIMITIVE_MODULO] = "ir.modulo(@*)",
    [PRIMITIVE_INT_DIVIDE] = "ir.truncated_quotient(@*)",
    [PRIMITIVE_INT_REMAINDER] = "ir.truncated_remainder(@*)",
    [PRIMITIVE_INT_FLOOR_DIVIDE] = " $0 // $1",
    [PRIMITIVE_INT_MODULO] = " $0 % $1",
    [PRIMITIVE_POWER] = "ir.power(@*)",
    [PRIMITIVE_BIT_AND] = " $0 & $1",
    [PRIMITIVE_BIT_OR] = " $0 | $1",
    [PRIMITIVE_BIT_XOR] = " $0 ^ $1",
    [PRIMITIVE_SHIFT_LEFT] = " $0 << $1",
    [PRIMITIVE_SHIFT_RIGHT] = " $0 >> $1",
    [PRIMITIVE_INVERT] = " ~$0",
    [PRIMITIVE_NOT] = " not $0",
    [PRIMITIVE_MINIMUM] = "ir.minimum(@*)",
    [PRIMITIVE_MAXIMUM] = "ir.maximum(@*)",
    [PRIMITIVE_CONJUGATE] = "ir.conjugate(@0)",
    [PRIMITIVE_LIST] = "[@*]",
    [PRIMITIVE_COPY] = "list(@0)",
    [PRIMITIVE_LENGTH] = "len(@0)",
    [PRIMITIVE_SET] = "ir.with_item(@*)",
    [PRIMITIVE_APPEND] = "[*$0, @1]",
    [PRIMITIVE_INSERT] = "ir.with_insertion(@*)",
    [PRIMITIVE_REMOVE] = "ir.without_item(@*)",
    [PRIMITIVE_CONCATENATE] = "[*$0, *$1]",
    [PRIMITIVE_REPEAT] = " $0 * $1",
    [PRIMITIVE_SLICE] = "$0[$1:$2:$3]",
    [PRIMITIVE_CONTAINS] = " $1 in $0",
    [PRIMITIVE_RANGE_LENGTH] = "ir.range_length(@*)",
    [PRIMITIVE_SORTED] = "sorted(@0)",
    [PRIMITIVE_SUM] = "sum(@0)",
    [PRIMITIVE_PRODUCT] = "ir.product(@0)",
    [PRIMITIVE_SIZES] = "list($0.shape)",
    [PRIMITIVE_STRIDES] = "list($0.stride())",
    [PRIMITIVE_STORAGE_OFFSET] = "$0.storage_offset()",
    [PRIMITIVE_RANK] = "$0.dim()",
    [PRIMITIVE_NUMEL] = "$0.numel()",
    [PRIMITIVE_DTYPE] = "$0.dtype",
    [PRIMITIVE_IS_SPARSE] = "$0.is_sparse",
    [PRIMITIVE_IS_CONTIGUOUS] = "$0.is_contiguous()",
    [PRIMITIVE_DEFINED] = "ir.defined(@0)",
    [PRIMITIVE_IS_FLOATING] = "ir.is_floating(@0)",
    [PRIMITIVE_IS_COMPLEX] = "ir.is_complex(@0)",
    [PRIMITIVE_PROMOTE_TYPES] = "torch.promote_types(@*)",
    [PRIMITIVE_WRAP_DIM] = "ir.wrap_dim(@*)",
    [PRIMITIVE_BROADCAST_SHAPES] = "list(torch.broadcast_shapes(@*))",
    [PRIMITIVE_WRAP_NUMBER] = "ir.wrap_number(@0)",
    [PRIMITIVE_GRAD_ENABLED] = "torch.is_grad_enabled()",
    [PRIMITIVE_SAMPLE] = "ir.sample(@*)",
    [PRIMITIVE_ABSENT_LIKE] = "ir.absent_like(@0)",
    [PRIMITIVE_ITEM_OF_GRADIENTS] = "ir.item_of_gradients(@*)",
    [PRIMITIVE_FIT_GRADIENT] = "ir.fit_gradient(@*)",
    [PRIMITIVE_SPREAD] = "ir.spread(@*)",
    [PRIMITIVE_ACCUMULATE] = "ir.accumulate(@*)",
    [PRIMITIVE_ACCUMULATE_RARELY] = "ir.accumulate(@*)",
};

static const struct {
    const char *sign;
    Binds binds;
} operators[PRIMITIVE_COUNT] = {
    [PRIMITIVE_ADD] = {"+", BINDS_AS_SUM},
    [PRIMITIVE_SUBTRACT] = {"-", BINDS_AS_SUM},
    [PRIMITIVE_MULTIPLY] = {"*", BINDS_AS_PRODUCT},
    [PRIMITIVE_EQUAL] = {"==", BINDS_LOOSELY},
    [PRIMITIVE_NOT_EQUAL] = {"!=", BINDS_LOOSELY},
    [PRIMITIVE_LESS] = {"<", BINDS_LOOSELY},
    [PRIMITIVE_LESS_EQUAL] = {"<=", BINDS_LOOSELY},
    [PRIMITIVE_GREATER] = {">", BINDS_LOOSELY},
    [PRIMITIVE_GREATER_EQUAL] = {">=", BINDS_LOOSELY},
};

static Term expand(const Printer *printer, const Instruction *instruction, const char *pattern) {
    Buffer text = {.arena = printer->arena};
    for (const char *at = pattern + (*pattern == ' '); *at; at++) {
        if (*at != '$' && *at != '@') {
            append_bytes(&text, at, 1);
            continue;
        }
        Binds binds = *at++ == '$' ? BINDS_AS_ATOM : BINDS_LOOSELY;
        append(&text, *at == '*'   ? joined(printer->arena, operands(printer, instruction->inputs))
                      : *at == 'T' ? (printer->dtype ? printer->dtype : "torch.float64")
                                   : operand(printer, instruction->inputs.items[*at - '0'], binds));
    }
    return (Term){buffer_text(&text), *pattern == ' ' ? BINDS_LOOSELY : BINDS_AS_ATOM};
}

static bool is_enumeration(const Type *type) {
    return without_optional(type)->kind == TYPE_DTYPE || is_placement(type);
}

/* NULL where TorchScript takes an integer for a dtype, or the other way round. */
static const char *conversion_pattern(const Printer *printer, const Instruction *instruction) {
    if (instruction->inputs.count != 1)
        return "(@*)";
    const Type *given = instruction->inputs.items[0]->type;
    const Type *from = without_optional(given);
    const Type *to = without_optional(instruction->outputs.items[0]->type);
    if ((from == &int_type && is_enumeration(to)) || (to == &int_type && is_enumeration(from)))
        return NULL;
    bool is_element = printer && printer->varies;
    if (from == to || !is_number(to) || to == &scalar_type || from->kind == TYPE_NONE)
        return given->kind == TYPE_OPTIONAL || is_list(to) ? "ir.retyped(@0)" : "$0";
    if (to == &float_type)
        return is_element ? "ir.as_element(@0, $T)" : "ir.as_float(@0)";
    return to == &int_type ? "ir.as_int(@0)" : "ir.as_bool(@0)";
}

static const char *math_pattern(const Printer *printer, const Instruction *instruction) {
    Arena *arena = printer->arena;
    if (instruction->inputs.count == 0)
        return format(arena, "ir.dtype_constant(%s, $T)", python_string(arena, instruction->name));
    if (same(instruction->name, "from_parts"))
        return "ir.from_parts(@*, $T)";
    return format(arena, "ir.math(%s, @*)", python_string(arena, instruction->name));
}

/* Python's own `/` raises at a zero, and makes floats of integers. */
static bool divides_as_python(const Printer *printer, const Instruction *instruction) {
    const Value *divisor = instruction->inputs.items[1];
    return !printer->may_be_integral && divisor->type == &float_type &&
           (varies(printer, instruction->outputs.items[0]) ||
            (is_literal(divisor, LITERAL_FLOAT) && divisor->literal.real != 0));
}

/* A size needs no list made of the shape. */
static Term item_term(const Printer *printer, const Instruction *instruction) {
    const char *list = operand(printer, instruction->inputs.items[0], BINDS_AS_ATOM);
    if (is_primitive(instruction->inputs.items[0]->instruction, PRIMITIVE_SIZES) &&
        starts_with(list, "list("))
        list = arena_copy(printer->arena, list + strlen("list("), strlen(list) - strlen("list()"));
    return atom(format(printer->arena, "%s[%s]", list,
                       operand(printer, instruction->inputs.items[1], BINDS_LOOSELY)));
}

const char *describe_unprintable(Arena *arena, const Instruction *instruction) {
    if (instruction->kind == INSTRUCTION_OPAQUE)
        return format(arena, "'%s' has no implementation here", instruction->name);
    if (instruction->kind != INSTRUCTION_PRIMITIVE)
        return NULL;
    Primitive primitive = instruction->primitive;
    if (primitive == PRIMITIVE_CONVERT)
        return conversion_pattern(NULL, instruction) ? NULL
                                                     : "PyTorch takes no integer for a dtype";
    if (patterns[primitive] || operators[primitive].sign || primitive == PRIMITIVE_MATH ||
        primitive == PRIMITIVE_NEGATE || primitive == PRIMITIVE_GET ||
        primitive == PRIMITIVE_ARE_PLAIN)
        return NULL;
    return format(arena, "the primitive '%s' has no form in PyTorch", primitive_name(primitive));
}

Term primitive_term(const Printer *printer, const Instruction *instruction) {
    Arena *arena = printer->arena;
    const char *problem = describe_unprintable(arena, instruction);
    Primitive primitive = instruction->primitive;
    if (problem)
        return atom(format(arena, "ir.unsupported(%s)", python_string(arena, problem)));
    if (operators[primitive].sign)
        return infix(printer, instruction, operators[primitive].sign, operators[primitive].binds);
    if (primitive == PRIMITIVE_DIVIDE && divides_as_python(printer, instruction))
        return infix(printer, instruction, "/", BINDS_AS_PRODUCT);
    if (primitive == PRIMITIVE_NEGATE)
        return (Term){expand(printer, instruction, "-$0").text, BINDS_AS_SIGN};
    if (primitive == PRIMITIVE_GET)
        return item_term(printer, instruction);
    const char *pattern = patterns[primitive];
    if (primitive == PRIMITIVE_CONVERT)
        pattern = conversion_pattern(printer, instruction);
    else if (primitive == PRIMITIVE_WRAP_NUMBER && instruction->name)
        pattern = "ir.retyped(@0)";
    else if (primitive == PRIMITIVE_MATH)
        pattern = math_pattern(printer, instruction);
    else if (primitive == PRIMITIVE_DIVIDE && printer->may_be_integral)
        pattern = "ir.divide_elements(@*, $T)";
    else if (primitive == PRIMITIVE_LIST && instruction->inputs.count == 0)
        pattern = "ir.retyped([])";
    else if (primitive == PRIMITIVE_NOT && varies(printer, instruction->inputs.items[0]))
        pattern = "ir.negation(@0)";
    else if (primitive == PRIMITIVE_SELECT && varies(printer, instruction->inputs.items[0]))
        pattern = instruction->outputs.items[0]->type == &float_type ? "ir.choose(@*, $T)"
                                                                     : "ir.choose(@*, None)";
    return expand(printer, instruction, pattern);
}
