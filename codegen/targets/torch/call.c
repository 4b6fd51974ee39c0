/* Calls of ops, and of helpers that only `verify` can find. */
#include "lower/lower.h"
#include "targets/torch/function.h"

/* An op of our spec has PyTorch's schema and meaning, unless its name starts with '_'. These have
 * them all the same. tests/checks/torch_target.py holds the spec to both. */
static const char private_in_both[] =
    "_conj _ctc_loss _euclidean_dist _fft_c2c _fft_c2r _fft_r2c _indices _log_softmax "
    "_log_softmax_backward_data _nnz _prelu_kernel _softmax _softmax_backward_data _sparse_addmm "
    "_sparse_mm _sparse_sparse_matmul _to_copy _trilinear _values";

bool is_in_pytorch(const Module *module, const Op *op) {
    const char *name = op->signature->name;
    if (op->is_internal)
        return false;
    if (op->library)
        return module->has_own;
    return module->is_foreign || *name != '_' || is_one_of(name, private_in_both);
}

const char *need_op(Module *module, Op *op) {
    Arena *arena = module->spec->arena;
    const char *stem = map_get(&module->stems, op);
    if (stem)
        return stem;
    char *plain = format(arena, "%s", op_name(op) + strspn(op_name(op), "_"));
    for (char *at = plain; *at; at++)
        *at = (char)(is_name_part(*at) ? *at : '_');
    stem = is_identifier(plain) ? plain : concatenate(arena, "v", plain);
    for (int i = 2; table_count(arena, &module->names, stem); i++)
        stem = format(arena, "v%d_%s", i, plain);
    map_set(arena, &module->stems, op, (void *)stem);
    PUSH(arena, module->needed, op);
    return stem;
}

static bool has_default(const Printer *printer, const Instruction *instruction, int index) {
    const Parameter *parameter = parameter_of(instruction->op, index);
    const Value *given = instruction->inputs.items[index];
    const Value *usual = parameter->default_value && is_constant(given)
                             ? lower_default(printer->module->spec, parameter)
                             : NULL;
    return usual && is_constant(usual) && same_value(usual, given);
}

/* The IR knows no devices. What is made from nothing goes where the function's tensors are. */
static const char *device_text(const Printer *printer) {
    Strings tensors = {0};
    EACH(parameter, printer->function->parameters)
        if (holds_tensors(parameter->type))
            PUSH(printer->arena, tensors, operand(printer, parameter, BINDS_LOOSELY));
    return format(printer->arena, "ir.device_of(%s)", joined(printer->arena, tensors));
}

/* The positions of numbers that stand for tensors, if there is a real tensor to promote them with.
 */
static Mask find_numbers(const Instruction *instruction) {
    Mask numbers = 0;
    bool has_tensor = false;
    for (int i = 0; i < instruction->inputs.count; i++) {
        const Value *input = instruction->inputs.items[i];
        if (is_primitive(input->instruction, PRIMITIVE_WRAP_NUMBER))
            numbers |= bit(i);
        else
            has_tensor |= input->type == &tensor_type;
    }
    return has_tensor ? numbers : 0;
}

static Instruction with_plain_numbers(Arena *arena, const Instruction *instruction) {
    Instruction plain = *instruction;
    plain.inputs = copy_values(arena, instruction->inputs.items, instruction->inputs.count);
    for (Mask numbers = find_numbers(instruction); numbers; numbers &= numbers - 1) {
        Value **input = &plain.inputs.items[first_bit(numbers)];
        *input = (*input)->instruction->inputs.items[0];
    }
    return plain;
}

/* `callee(arguments)`, where some of those may be such numbers. */
static Term invocation(Arena *arena, const char *callee, Mask numbers, Strings arguments) {
    if (numbers)
        callee = format(arena, "ir.with_numbers(%s, %s)", callee, python_positions(arena, numbers));
    return atom(format(arena, "%s(%s)", callee, joined(arena, arguments)));
}

/* NULL for one that is left out. */
static const char *argument_text(const Printer *printer, const Instruction *instruction,
                                 int index) {
    const Parameter *parameter = parameter_of(instruction->op, index);
    const Value *value = instruction->inputs.items[index];
    if (without_optional(parameter->type) == &device_type && is_constant(value))
        return parameter->default_value && tensors_among(instruction->op->signature->parameters)
                   ? NULL
                   : device_text(printer);
    bool is_omitted = has_default(printer, instruction, index);
    for (int i = index; !parameter->keyword_only && i < instruction->inputs.count; i++)
        is_omitted &=
            parameter_of(instruction->op, i)->keyword_only || has_default(printer, instruction, i);
    const char *text = is_omitted ? NULL : operand(printer, value, BINDS_LOOSELY);
    /* One number stands for all those of an `int[N]`, but not in a list. */
    int length = parameter->type->length;
    bool may_be_short = length > 1 && !(is_primitive(value->instruction, PRIMITIVE_LIST) &&
                                        value->instruction->inputs.count != 1);
    return text && may_be_short ? format(printer->arena, "ir.repeated(%s, %d)", text, length)
                                : text;
}

static Strings arguments_of(const Printer *printer, const Instruction *instruction) {
    Arena *arena = printer->arena;
    Strings arguments = {0};
    for (int i = 0; i < instruction->inputs.count; i++) {
        const Parameter *parameter = parameter_of(instruction->op, i);
        const char *text = argument_text(printer, instruction, i);
        if (text && parameter->keyword_only)
            text = format(arena, is_python_keyword(parameter->name) ? "**{\"%s\": %s}" : "%s=%s",
                          parameter->name, text);
        if (text)
            PUSH(arena, arguments, text);
    }
    return arguments;
}

static Term pytorch_term(const Printer *printer, const Instruction *instruction, Mask numbers) {
    static const struct {
        const char *ops;
        const char *sign;
        Binds binds;
    } operators[] = {
        {"add.Tensor add.Scalar", "+", BINDS_AS_SUM},
        {"sub.Tensor sub.Scalar", "-", BINDS_AS_SUM},
        {"mul.Tensor mul.Scalar", "*", BINDS_AS_PRODUCT},
        {"div.Tensor div.Scalar", "/", BINDS_AS_PRODUCT},
    };
    Arena *arena = printer->arena;
    const char *name = op_name(instruction->op);
    Strings arguments = arguments_of(printer, instruction);
    for (int i = 0; i < COUNT_OF(operators) && arguments.count == 2; i++)
        if (is_one_of(name, operators[i].ops))
            return infix(printer, instruction, operators[i].sign, operators[i].binds);
    if (same(name, "neg"))
        return (Term){
            concatenate(arena, "-", operand(printer, instruction->inputs.items[0], BINDS_AS_ATOM)),
            BINDS_AS_SIGN};
    /* vmap has no rule for this op; the method decomposes it first. */
    if (same(name, "conj") && !numbers)
        return atom(concatenate(
            arena, operand(printer, instruction->inputs.items[0], BINDS_AS_ATOM), ".conj()"));
    const char *overload = strchr(name, '.');
    const char *callee = python_attribute(arena, "aten", instruction->op->signature->name);
    if (overload || instruction->inputs.count != 1 ||
        instruction->inputs.items[0]->type != &tensor_type)
        callee = python_attribute(arena, callee, overload ? overload + 1 : "default");
    return invocation(arena, callee, numbers, arguments);
}

Term call_term(const Printer *printer, const Instruction *instruction) {
    Arena *arena = printer->arena;
    Module *module = printer->module;
    if (!instruction->op) {
        const char *inputs = joined(arena, operands(printer, instruction->inputs));
        return atom(format(arena, "call(%s%s%s)", python_string(arena, instruction->name),
                           *inputs ? ", " : "", inputs));
    }
    Instruction plain = with_plain_numbers(arena, instruction);
    if (is_in_pytorch(module, instruction->op))
        return pytorch_term(printer, &plain, find_numbers(instruction));
    Op *transformed = instruction->op->transformed;
    const char *callee = format(arena, "%sop_%s", module->home ? module->home : "",
                                need_op(module, transformed ? transformed : instruction->op));
    if (transformed)
        callee =
            format(arena, "_transforms.of(\"%s\", %s)", instruction->op->signature->name, callee);
    return invocation(arena, callee, find_numbers(instruction), operands(printer, plain.inputs));
}
