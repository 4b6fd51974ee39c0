#include "targets/torch/trials.h"

#include "lower/lower.h"

typedef struct {
    Arena *arena;
    Table seen;
    Strings *names;
} Helpers;

static bool note_helper(const Instruction *instruction, void *context) {
    Helpers *helpers = context;
    if (instruction->kind == INSTRUCTION_OPAQUE &&
        !table_count(helpers->arena, &helpers->seen, instruction->name))
        PUSH(helpers->arena, *helpers->names, instruction->name);
    return false;
}

static bool is_script_call(const Instruction *instruction, void *unused) {
    (void)unused;
    return instruction->kind == INSTRUCTION_CALL;
}

static const char *put_formula(Module *module, const Formula *formula, Helpers *helpers) {
    static const char *const kinds[] = {"expression", "auto_linear", "auto_element_wise"};
    Arena *arena = module->spec->arena;
    const Function *function = formula->function ? simplify(arena, formula->function) : NULL;
    const char *name = "None";
    const Instruction *script = NULL;
    if (function) {
        name = format(arena, "formula_%d", table_count(arena, &module->names, "."));
        put_function(module, name, function);
        find_instruction(&function->body, note_helper, helpers);
        script = find_instruction(&formula->function->body, is_script_call, NULL);
    }
    Strings targets = {0};
    EACH(target, formula->targets)
        PUSH(arena, targets, format(arena, "%d", target));
    return format(arena, "Formula(%s, \"%s\", %s, %s)", python_tuple(arena, targets),
                  kinds[formula->kind], name,
                  python_string(arena, script ? script->callee->name : ""));
}

static const char *put_formulas(Module *module, Formulas formulas, Helpers *helpers) {
    Strings texts = {0};
    EACH(formula, formulas)
        PUSH(helpers->arena, texts, put_formula(module, formula, helpers));
    return joined(helpers->arena, texts);
}

const char *put_samples(Module *module, const Op *op, const char *stem) {
    Arena *arena = module->spec->arena;
    Strings names = {0};
    EACH(sample, op->test.samples) {
        const Function *function = simplify(arena, sample);
        if (function) {
            PUSH(arena, names, format(arena, "%s_sample_%d", stem, names.count));
            put_function(module, LAST(names), function);
        }
    }
    return format(arena, "[%s]", joined(arena, names));
}

static const char *parameter_names(Arena *arena, Parameters parameters) {
    Strings names = {0};
    EACH(parameter, parameters)
        PUSH(arena, names, python_string(arena, parameter.name));
    return joined(arena, names);
}

const char *structures_text(Arena *arena, const Op *op) {
    Strings structures = {0};
    for (int i = 0; op->test.structures && i < op->signature->parameters.count; i++)
        PUSH(arena, structures, python_string(arena, op->test.structures[i]));
    return python_tuple(arena, structures);
}

static const char *put_entry(Module *module, Trial trial, int index, Helpers *helpers) {
    Arena *arena = module->spec->arena;
    const Derivative *entry = trial.entry;
    const Op *op = entry->op;
    const char *gradients = put_formulas(module, entry->gradients, helpers);
    const char *tangents = put_formulas(module, entry->tangents, helpers);
    const char *samples = put_samples(module, op, format(arena, "entry_%d", index));
    return format(arena, "Entry(%s, %s, [%s], [%s], %s, %s, [%s], [%s], %s, %s, %s)",
                  python_string(arena, op_name(op)), python_string(arena, entry->dispatch),
                  parameter_names(arena, op->signature->parameters),
                  parameter_names(arena, op->signature->returns),
                  python_positions(arena, entry->outputs),
                  python_positions(arena, trial.surrogates), gradients, tangents, samples,
                  structures_text(arena, op), python_bool(op->test.is_real_only));
}

/* Only their values are asked for, so they need no derivatives. */
static void put_needed_ops(Module *module) {
    for (int i = 0; i < module->needed.count; i++) {
        Op *op = module->needed.items[i];
        const char *forward = put_forward(module, op);
        put(&module->python, "op_%s = plain_op(%s, %s)", need_op(module, op),
            python_string(module->spec->arena, op_name(op)), forward ? forward : "None");
    }
}

const char *print_trials(Spec *spec, Trials trials, Strings *helpers) {
    Arena *arena = spec->arena;
    Module module = {
        .spec = spec, .python.buffer.arena = arena, .is_foreign = !spec->library, .has_own = true};
    Helpers found = {.arena = arena, .names = helpers};
    Strings entries = {0};
    put(&module.python, "from __future__ import annotations");
    EACH(trial, trials)
        PUSH(arena, entries, put_entry(&module, trial, entries.count, &found));
    put_needed_ops(&module);
    put(&module.python, "ENTRIES = [%s]", joined(arena, entries));
    return buffer_text(&module.python.buffer);
}

static const char *put_twin(Module *module, const char *helper, Script *script) {
    Arena *arena = module->spec->arena;
    const Function *lowered = lower_script(module->spec, script);
    const Function *function = lowered ? simplify(arena, lowered) : NULL;
    if (!function)
        return NULL;
    const char *name = format(arena, "twin_%d", table_count(arena, &module->names, "."));
    put_function(module, name, function);
    Strings types = {0};
    Strings defaults = {0};
    EACH(parameter, script->definition->signature.parameters) {
        PUSH(arena, types, python_string(arena, type_name(arena, parameter.type)));
        if (parameter.default_value)
            PUSH(arena, defaults, python_default(module->spec, &parameter));
    }
    return format(arena, "Twin(%s, %s, [%s], [%s])", python_string(arena, helper), name,
                  joined(arena, types), joined(arena, defaults));
}

const char *print_twins(Spec *ours, Strings helpers) {
    Arena *arena = ours->arena;
    Module module = {.spec = ours, .python.buffer.arena = arena};
    Strings twins = {0};
    put(&module.python, "from __future__ import annotations");
    EACH(helper, helpers) {
        size_t length = strlen(helper) - (ends_with(helper, "_symint") ? strlen("_symint") : 0);
        const Callee *callee = find_callees(ours, arena_copy(arena, helper, length));
        for (; callee; callee = callee->next) {
            const char *twin = callee->script ? put_twin(&module, helper, callee->script) : NULL;
            if (twin)
                PUSH(arena, twins, twin);
        }
    }
    put_needed_ops(&module);
    put(&module.python, "TWINS = [%s]", joined(arena, twins));
    return buffer_text(&module.python.buffer);
}
