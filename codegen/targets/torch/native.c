/* The C that `pip install` compiles: the fusions of the runtime's target, and a table of kernels.
 */
#include "optimise/group.h"
#include "targets/runtime/function.h"
#include "targets/torch/package.h"

/* As `_pack` in _native.py takes them. */
static char kind_of(const Type *type) {
    static const char letters[TYPE_TUPLE + 1] = {
        [TYPE_TENSOR] = 't', [TYPE_BOOL] = 'b',   [TYPE_INT] = 'q',  [TYPE_FLOAT] = 'd',
        [TYPE_SCALAR] = 's', [TYPE_STRING] = 'c', [TYPE_DTYPE] = 'y'};
    if (is_list(type))
        return to_upper(letters[innermost(type)->kind]);
    return letters[is_boxed(type) ? TYPE_SCALAR : without_optional(type)->kind];
}

static bool needs_runtime(const Instruction *instruction, void *unused) {
    (void)unused;
    bool needs =
        instruction->kind == INSTRUCTION_RAISE ||
        (instruction->kind == INSTRUCTION_PRIMITIVE &&
         primitive_class(instruction->primitive) == FALLIBLE && !has_safe_divisor(instruction));
    bool is_arithmetic =
        is_primitive(instruction, PRIMITIVE_NEGATE) ||
        (instruction->kind == INSTRUCTION_PRIMITIVE && instruction->primitive >= PRIMITIVE_ADD &&
         instruction->primitive <= PRIMITIVE_DIVIDE);
    EACH(input, instruction->inputs)
        needs |= is_list(input->type) || (is_arithmetic && is_boxed(input->type));
    return needs || is_primitive(instruction, PRIMITIVE_DEFINED);
}

/* Up to the last value that is more than its elements. */
static const char *fusion_kinds(Arena *arena, const Op *op) {
    char *kinds = NEW_ARRAY(arena, char, op->signature->parameters.count + 1);
    int length = 0;
    for (int i = 0; i < op->signature->parameters.count; i++) {
        const Type *type = parameter_of(op, i)->type;
        kinds[i] = (char)(type == &tensor_type || is_list(type) ? '-'
                          : holds_tensors(type)                 ? 'o'
                                                                : kind_of(type));
        length = kinds[i] == '-' ? length : i + 1;
    }
    return arena_copy(arena, kinds, (size_t)length);
}

static bool stands_alone(const Fusion *fusion) {
    return fusion && !find_instruction(&fusion->prologue, needs_runtime, NULL) &&
           !find_instruction(&fusion->function->body, needs_runtime, NULL);
}

/* `table` is the address of its dv_fused. */
static const char *list_fusion(Package *package, const char *table, const Fusion *fusion,
                               const char *kinds, Mask conditions, Mask computes) {
    Arena *arena = package->module.spec->arena;
    PUSH(arena, package->fusion_tables, table);
    Strings inputs = {0};
    EACH(input, fusion->inputs)
        PUSH(arena, inputs, format(arena, "%d", input));
    return format(arena, "Fusion(%d, \"%s\", %s, %s, %s)", package->fusion_tables.count - 1, kinds,
                  python_tuple(arena, inputs), python_positions(arena, conditions),
                  python_positions(arena, computes));
}

const char *add_group_fusion(Package *package, const Instruction *instruction) {
    Arena *arena = package->module.spec->arena;
    const Group *group = instruction->group;
    Buffer kinds = {.arena = arena};
    EACH(input, instruction->inputs) {
        if (!kind_of(input->type) || is_primitive(input->instruction, PRIMITIVE_WRAP_NUMBER))
            return NULL;
        append_format(&kinds, "%c",
                      group->absent & bit((int)kinds.length) ? '-' : kind_of(input->type));
    }
    if (!stands_alone(group->fusion))
        return NULL;
    const char *name = format(arena, "group_%d", package->fusion_tables.count);
    emit_group_table(&package->fusions, name, instruction);
    return list_fusion(package, format(arena, "&%s%s.kernel", name, group->reduces ? ".group" : ""),
                       group->fusion, kinds.chars, group->conditions, 0);
}

const char *add_fusion(Package *package, const Op *op, const Fusion *fusion, Mask computes) {
    Arena *arena = package->module.spec->arena;
    if (!stands_alone(fusion))
        return NULL;
    line(&package->fusions, "/* %s */", c_comment(arena, op_name(op)));
    const char *table =
        emit_fusions(&package->fusions, format(arena, "fusion_%d", package->fusion_tables.count),
                     fusion, true, false, NULL);
    Mask conditions = 0;
    EACH(input, fusion->inputs)
        if (input < op->signature->parameters.count && is_condition(op, input))
            conditions |= bit(input);
    return list_fusion(package, concatenate(arena, "&(const dv_fused)", table), fusion,
                       fusion_kinds(arena, op), conditions, computes);
}

static const char *kinds_of(Arena *arena, Parameters parameters) {
    Buffer kinds = {.arena = arena};
    EACH(parameter, parameters)
        append_format(&kinds, "%c", kind_of(parameter.type));
    return buffer_text(&kinds);
}

const char *add_kernel(Package *package, Op *op) {
    Spec *spec = package->module.spec;
    if (!package->has_sources || op->implementation != IMPLEMENTATION_KERNEL)
        return NULL;
    const char *results = kinds_of(spec->arena, op->signature->returns);
    if (results[strspn(results, "tT")])
        report(spec->diagnostics, RULE_CANNOT_COMPILE, op->signature->name_span,
               "the kernel of '%s' cannot run in PyTorch, as a result is no tensor", op_name(op));
    PUSH(spec->arena, package->kernels, op);
    return format(spec->arena, "Kernel(%d, \"%s\", \"%s\")", package->kernels.count - 1,
                  kinds_of(spec->arena, op->signature->parameters), results);
}

const char *print_tables(Package *package) {
    Arena *arena = package->module.spec->arena;
    Writer writer = {.buffer.arena = arena};
    line(&writer, "#include <derivc/generated/script.h>");
    line(&writer, "#include \"package.h\"");
    blank_line(&writer);
    line(&writer, "/* A fusion asks only whether a tensor is given. */");
    line(&writer, "#undef DV_NONE");
    line(&writer, "#define DV_NONE NULL");
    blank_line(&writer);
    append(&writer.buffer, buffer_text(&package->fusions.buffer));
    line(&writer, "const dv_fused *const package_fusions[] = {");
    EACH(table, package->fusion_tables)
        line(&writer, "%s,", table);
    line(&writer, "NULL,");
    line(&writer, "};");
    EACH(op, package->kernels)
        line(&writer, "DV_API extern const dv_op %s;", c_symbol(arena, op, "op_"));
    line(&writer, "const dv_op *const package_kernels[] = {");
    EACH(op, package->kernels)
        line(&writer, "&%s,", c_symbol(arena, op, "op_"));
    line(&writer, "NULL,");
    line(&writer, "};");
    return buffer_text(&writer.buffer);
}
