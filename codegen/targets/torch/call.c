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

static bool has_default(const Printer *printer, const Node *node, int index) {
    const Parameter *parameter = parameter_of(node->op, index);
    const Value *given = node->inputs.items[index];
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
static Mask find_numbers(const Node *node) {
    Mask numbers = 0;
    bool has_tensor = false;
    for (int i = 0; i < node->inputs.count; i++) {
        const Value *input = node->inputs.items[i];
        if (is_primitive(input->node, PRIMITIVE_WRAP_NUMBER))
            numbers |= bit(i);
        else
            has_tensor |= input->type == &tensor_type;
    }
    return has_tensor ? numbers : 0;
}

static Node with_plain_numbers(Arena *arena, const Node *node) {
    Node plain = *node;
    plain.inputs = copy_values(arena, node->inputs.items, node->inputs.count);
    for (Mask numbers = find_numbers(node); numbers; numbers &= numbers - 1) {
        Value **input = &plain.inputs.items[first_bit(numbers)];
        *input = (*input)->node->inputs.items[0];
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
static const char *argument_text(const Printer *printer, const Node *node, int index) {
    const Parameter *parameter = parameter_of(node->op, index);
    const Value *value = node->inputs.items[index];
    if (without_optional(parameter->type) == &device_type && is_constant(value))
        return parameter->default_value && tensors_among(node->op->signature->parameters)
                   ? NULL
                   : device_text(printer);
    bool is_omitted = has_default(printer, node, index);
    for (int i = index; !parameter->keyword_only && i < node->inputs.count; i++)
        is_omitted &= parameter_of(node->op, i)->keyword_only || has_default(printer, node, i);
    const char *text = is_omitted ? NULL : operand(printer, value, BINDS_LOOSELY);
    /* One number stands for all those of an `int[N]`, but not in a list. */
    int length = parameter->type->length;
    bool may_be_short = length > 1 && !(is_primitive(value->node, PRIMITIVE_LIST) &&
                                        value->node->inputs.count != 1);
    return text && may_be_short ? format(printer->arena, "ir.repeated(%s, %d)", text, length)
                                : text;
}

static Strings arguments_of(const Printer *printer, const Node *node) {
    Arena *arena = printer->arena;
    Strings arguments = {0};
    for (int i = 0; i < node->inputs.count; i++) {
        const Parameter *parameter = parameter_of(node->op, i);
        const char *text = argument_text(printer, node, i);
        if (text && parameter->keyword_only)
            text = format(arena, is_python_keyword(parameter->name) ? "**{\"%s\": %s}" : "%s=%s",
                          parameter->name, text);
        if (text)
            PUSH(arena, arguments, text);
    }
    return arguments;
}

static Term pytorch_term(const Printer *printer, const Node *node, Mask numbers) {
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
    const char *name = op_name(node->op);
    Strings arguments = arguments_of(printer, node);
    for (int i = 0; i < COUNT_OF(operators) && arguments.count == 2; i++)
        if (is_one_of(name, operators[i].ops))
            return infix(printer, node, operators[i].sign, operators[i].binds);
    if (same(name, "neg"))
        return (Term){
            concatenate(arena, "-", operand(printer, node->inputs.items[0], BINDS_AS_ATOM)),
            BINDS_AS_SIGN};
    /* vmap has no rule for this op; the method decomposes it first. */
    if (same(name, "conj") && !numbers)
        return atom(
            concatenate(arena, operand(printer, node->inputs.items[0], BINDS_AS_ATOM), ".conj()"));
    const char *overload = strchr(name, '.');
    const char *callee = python_attribute(arena, "aten", node->op->signature->name);
    if (overload || node->inputs.count != 1 || node->inputs.items[0]->type != &tensor_type)
        callee = python_attribute(arena, callee, overload ? overload + 1 : "default");
    return invocation(arena, callee, numbers, arguments);
}

Term call_term(const Printer *printer, const Node *node) {
    Arena *arena = printer->arena;
    Module *module = printer->module;
    if (!node->op) {
        const char *inputs = joined(arena, operands(printer, node->inputs));
        return atom(format(arena, "call(%s%s%s)", python_string(arena, node->name),
                           *inputs ? ", " : "", inputs));
    }
    Node plain = with_plain_numbers(arena, node);
    if (is_in_pytorch(module, node->op))
        return pytorch_term(printer, &plain, find_numbers(node));
    Op *transformed = node->op->transformed;
    const char *callee = format(arena, "%sop_%s", module->home ? module->home : "",
                                need_op(module, transformed ? transformed : node->op));
    if (transformed)
        callee = format(arena, "_transforms.of(\"%s\", %s)", node->op->signature->name, callee);
    return invocation(arena, callee, find_numbers(node), operands(printer, plain.inputs));
}
