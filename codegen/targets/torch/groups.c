/* Fusions across reductions. PyTorch's own ops serve well enough for the rest, so only a function
 * that has one takes the form of its plan. */
#include "optimise/group.h"
#include "targets/torch/package.h"

static bool spans_reduction(const Instruction *instruction, void *unused) {
    (void)unused;
    return instruction->group && (instruction->group->reduces || instruction->group->sums);
}

/* A node of PyTorch's has no way to treat one result apart from another. */
static bool is_worth_a_node(Package *package, const Instruction *branch) {
    const Op *op = branch->blocks[0].instructions.items[0]->op;
    const Plan *plan = map_get(&package->plans, op);
    const Derivative *entry = op->derivative;
    return plan && plan->body && branch->outputs.count == 1 &&
           entry->region->sources[0] == entry->inputs &&
           find_instruction(&plan->body->body, spans_reduction, NULL) &&
           is_printable(package, plan->program->body) && is_printable(package, plan->program->vjp);
}

static const char *roles_of(Arena *arena, const Instruction *instruction) {
    const Group *group = instruction->group;
    Mask read = 0;
    EACH(input, group->fusion->inputs)
        read |= bit(input);
    char *roles = NEW_ARRAY(arena, char, instruction->inputs.count + 1);
    for (int i = 0; i < instruction->inputs.count; i++)
        roles[i] = (char)(group->numbers & bit(i)      ? (read & bit(i) ? 'n' : 's')
                          : group->conditions & bit(i) ? 'c'
                          : group->absent & bit(i)     ? 'a'
                          : group->required & bit(i)   ? 'r'
                                                       : '-');
    return roles;
}

typedef struct {
    Package *package;
    bool is_watched; /* by autograd */
} Form;

static const char *put_group(const Form *form, const Instruction *instruction) {
    Package *package = form->package;
    Arena *arena = package->module.spec->arena;
    const Group *group = instruction->group;
    const char *fusion = add_group_fusion(package, instruction);
    if (!fusion)
        return NULL;
    Buffer outputs = {.arena = arena};
    EACH(output, group->outputs)
        append(&outputs, output.is_bool ? "c"
                         : output.reader && has_trait(op_facts(output.reader->op), TRAIT_MEAN)
                             ? "m"
                             : "n");
    Strings fields = {0};
    PUSH(arena, fields, fusion);
    PUSH(arena, fields, python_string(arena, roles_of(arena, instruction)));
    PUSH(arena, fields, python_string(arena, outputs.chars));
    PUSH(arena, fields, group->reduces ? "is_over_rows=True" : "is_over_rows=False");
    PUSH(arena, fields, form->is_watched ? "is_watched=True" : "is_watched=False");
    const char *name = format(arena, "op__group_%d", package->fusion_tables.count - 1);
    put_comment(&package->module.python, describe_group(arena, group));
    put_bracketed(&package->module.python, concatenate(arena, name, " = _groups.Group"), fields,
                  "");
    put_gap(&package->module.python);
    return concatenate(arena, name, ".run");
}

static bool is_before_region(const Instruction *instruction) {
    return instruction->kind == INSTRUCTION_IF &&
           is_primitive(instruction->inputs.items[0]->instruction, PRIMITIVE_ARE_PLAIN);
}

static bool gains(const Instruction *instruction, void *package) {
    return is_before_region(instruction) ? is_worth_a_node(package, instruction)
                                         : spans_reduction(instruction, NULL);
}

static bool add_shortcuts(const Instruction *instruction, void *context) {
    const Form *form = context;
    Module *module = &form->package->module;
    if (instruction->group)
        map_set(module->spec->arena, &module->shortcuts, instruction,
                (void *)put_group(form, instruction));
    else if (is_before_region(instruction) && is_worth_a_node(form->package, instruction))
        map_set(module->spec->arena, &module->shortcuts, instruction->inputs.items[0]->instruction,
                "_groups.are_plain");
    return false;
}

const Function *fused_form(Package *package, const Op *op, const Function *function) {
    bool is_region = op->derivative && op->derivative->region;
    if (!function || op->element ||
        !(is_region || find_instruction(&function->body, gains, package)))
        return NULL;
    if (!is_printable(package, function))
        return NULL;
    const Plan *plan = map_get(&package->plans, op);
    find_instruction(&function->body, add_shortcuts,
                     &(Form){package, is_composite(op) || function != plan->body});
    return function;
}
