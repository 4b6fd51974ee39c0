/* A foreign spec's ops and helpers are C++ that we do not see. Their twins are derivc's own ops and
 * scripts of the same names, from a part of its spec that is built into the tool. */
#include "evaluate/machine.h"

#include "evaluate/twins_text.h"
#include "lower/lower.h"
#include "model/load.h"

/* Most are never called, so each is lowered on first use. */
static Spec *load_twins(Arena *arena) {
    Spec *twins = NEW(arena, Spec);
    twins->arena = arena;
    twins->library = "derivc";
    twins->diagnostics = NEW(arena, Diagnostics);
    twins->diagnostics->arena = arena;
    declare_vocabulary(twins);
    load_schemas(twins, source_from_bytes(arena, "", twin_schemas, sizeof twin_schemas - 1));
    load_script(twins, source_from_bytes(arena, "", twin_scripts, sizeof twin_scripts - 1));
    bind_scripts(twins);
    return twins;
}

const Callee *find_twins(Machine *machine, const char *name) {
    if (machine->is_foreign && !machine->twins)
        machine->twins = load_twins(machine->spec->arena);
    return machine->twins ? find_callees(machine->twins, name) : NULL;
}

static bool lower_called_op(const Instruction *instruction, void *twins);

static bool lower_calls(Spec *twins, const Function *function) {
    if (function)
        find_instruction(&function->body, lower_called_op, twins);
    return function;
}

static void lower_twin_op(Spec *twins, Op *op) {
    if (op->is_lowered || op->body)
        return;
    lower_op(twins, op);
    lower_calls(twins, op->body);
}

static bool lower_called_op(const Instruction *instruction, void *twins) {
    if (instruction->kind == INSTRUCTION_OP)
        lower_twin_op(twins, instruction->op);
    else if (instruction->kind == INSTRUCTION_CALL)
        lower_calls(twins, instruction->callee);
    return false;
}

bool lower_twin(Machine *machine, const Callee *twin) {
    Arena *arena = machine->spec->arena;
    if (!twin->op && !twin->script)
        return false;
    if (!map_get(&machine->twin_callees, twin)) {
        map_set(arena, &machine->twin_callees, twin, (void *)twin);
        if (twin->op)
            lower_twin_op(machine->twins, twin->op);
        else
            lower_calls(machine->twins, lower_script(machine->twins, twin->script));
    }
    return twin->op || twin->script->function;
}

/* The names matter: a `tanh_backward` of `input` is not that of `output`. The first is the
 * gradient, by any name. */
static bool has_same_parameters(const Signature *ours, const Signature *theirs) {
    if (!have_same_types(ours->parameters, theirs->parameters))
        return false;
    for (int i = 1; i < ours->parameters.count; i++)
        if (!same(ours->parameters.items[i].name, theirs->parameters.items[i].name))
            return false;
    return true;
}

static bool is_twin(Machine *machine, const Callee *callee, const Op *op) {
    const Signature *theirs = op->signature;
    if (callee->script)
        return ends_with(theirs->name, "_backward") &&
               has_same_parameters(callee->signature, theirs) && lower_twin(machine, callee) &&
               callee->script->function->body.results.count == theirs->returns.count;
    bool agrees = op->is_in_place ? has_same_parameters(callee->signature, theirs) &&
                                        have_same_types(callee->signature->returns, theirs->returns)
                                  : same_schema(callee->signature, theirs);
    return agrees && lower_twin(machine, callee);
}

const Callee *find_twin(Machine *machine, const Op *op) {
    static Callee none;
    Arena *arena = machine->spec->arena;
    const Callee *twin = map_get(&machine->twin_callees, op);
    if (!twin) {
        const char *name = op->signature->name;
        twin =
            find_twins(machine, op->is_in_place ? arena_copy(arena, name, strlen(name) - 1) : name);
        while (twin && !is_twin(machine, twin, op))
            twin = twin->next;
        map_set(arena, &machine->twin_callees, op, twin ? (void *)twin : &none);
    }
    return twin == &none ? NULL : twin;
}
