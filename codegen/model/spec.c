#include "model/spec.h"

bool is_broken_op(const Spec *spec, const char *name) {
    return spec->broken_ops.count &&
           table_get(&spec->broken_ops, arena_copy(spec->arena, name, strcspn(name, ".")));
}

void keep_occurrence(Spec *spec, Occurrence occurrence) {
    if (occurrence.name.text && same(occurrence.name.text->source->path, spec->watched_path))
        PUSH(spec->arena, spec->occurrences, occurrence);
}

Op *find_base_op(const Spec *spec, const char *full_name) {
    Op *op = find_op(spec, full_name);
    for (const Callee *callee = op && op->library ? find_callees(spec, op->signature->name) : NULL;
         callee; callee = callee->next)
        if (callee->op && !callee->op->library && same(op_name(callee->op), full_name))
            return callee->op;
    return op && !op->library ? op : NULL;
}

void start_extension(Spec *spec, const char *library) {
    spec->library = library;
    spec->ops.count = spec->scripts.count = spec->derivatives.count = 0;
}

/* A project need not know which names the base's helpers have, now or in a later release. */
static Callee *without_base_helpers(Callee *head) {
    Callee *last = NULL;
    for (Callee **link = &head; *link;) {
        if ((*link)->script && !(*link)->library) {
            *link = (*link)->next;
        } else {
            last = *link;
            link = &last->next;
        }
    }
    if (head)
        head->last = last;
    return head;
}

void append_callee(Arena *arena, Table *callees, const char *name, Callee callee) {
    void **first = table_slot(arena, callees, name);
    Callee *added = NEW(arena, Callee);
    *added = callee;
    Callee *head = *first;
    if (head && head->last->library != callee.library)
        *first = head = without_base_helpers(head);
    if (head)
        head->last->next = added;
    else
        *first = head = added;
    head->last = added;
}

void add_callee(Spec *spec, const char *name, Callee callee) {
    callee.library = spec->library;
    append_callee(spec->arena, &spec->callees, name, callee);
}

static bool has_out_argument(const Signature *signature) {
    EACH(parameter, signature->parameters)
        if (parameter.is_mutable && parameter.keyword_only)
            return true;
    return false;
}

Op *declare_op(Spec *spec, const Signature *signature, const Yaml *item) {
    Op *op = NEW(spec->arena, Op);
    op->signature = signature;
    op->item = item;
    op->library = spec->library;
    op->fuses_reductions = spec->library;
    op->is_in_place = signature->parameters.count > 0 && parameter_of(op, 0)->is_mutable &&
                      ends_with(signature->name, "_");
    PUSH(spec->arena, spec->ops, op);
    void **slot = table_slot(spec->arena, &spec->ops_by_name, signature->full_name);
    /* A project's op hides the base's, so that a new op there breaks no project. */
    Op *first = *slot && is_own(spec, *slot) ? *slot : NULL;
    if (first) {
        op->redeclared = first->redeclared;
        first->redeclared = op;
    } else {
        *slot = op;
    }
    /* C++ calls an `out=` overload by another name. */
    if (!has_out_argument(signature) && !(first && same_schema(first->signature, signature)))
        add_callee(spec, signature->name, (Callee){.signature = signature, .op = op});
    return op;
}

Mask tensors_among(Parameters parameters) {
    Mask mask = 0;
    for (int i = 0; i < parameters.count; i++)
        mask |= holds_tensors(parameters.items[i].type) ? bit(i) : 0;
    return mask;
}

Mask mask_of(Ints indices) {
    Mask mask = 0;
    EACH(index, indices)
        mask |= bit(index);
    return mask;
}

const char *names_of(Arena *arena, Parameters parameters, Mask mask, const char *quote) {
    Buffer names = {.arena = arena};
    for (int i = 0; i < parameters.count; i++)
        if (mask & bit(i))
            append_item(&names, ", ",
                        format(arena, "%s%s%s", quote, parameters.items[i].name, quote));
    return buffer_text(&names);
}

const char *result_name(const Op *op, int index) {
    const char *name = return_of(op, index)->name;
    return same(name, "self") ? "result" : name;
}

bool changes_an_argument(const Op *op) {
    EACH(parameter, op->signature->parameters)
        if (parameter.is_mutable)
            return true;
    return false;
}

bool returns_a_view(const Op *op) {
    return op->signature->returns.count > 0 && return_of(op, 0)->aliases &&
           !return_of(op, 0)->is_mutable;
}

void declare_formula_parameters(Builder *builder, const Op *op, bool for_tangent) {
    Arena *arena = builder->arena;
    const Signature *signature = op->signature;
    RESERVE(arena, builder->function->parameters,
            2 * (signature->parameters.count + signature->returns.count));
    EACH(parameter, signature->parameters)
        add_function_parameter(builder, parameter.name, parameter.type);
    for (int i = 0; i < signature->returns.count; i++)
        add_function_parameter(builder, result_name(op, i), return_of(op, i)->type);
    for (int i = 0; i < signature->returns.count && !for_tangent; i++) {
        const char *name = signature->returns.count > 1
                               ? concatenate(arena, "grad_", result_name(op, i))
                           : is_list(return_of(op, i)->type) ? "grads"
                                                             : "grad";
        add_function_parameter(builder, name, return_of(op, i)->type);
    }
    EACH(parameter, signature->parameters)
        add_function_parameter(builder,
                               concatenate(arena, parameter.name, for_tangent ? "_t" : "_wanted"),
                               for_tangent ? parameter.type : &bool_type);
}

bool can_be_floating(const Op *op, Mask tensors) {
    for (; tensors; tensors &= tensors - 1)
        if (!op->dtypes || !op->dtypes[first_bit(tensors)] ||
            op->dtypes[first_bit(tensors)] & (DTYPES_FLOATING | DTYPES_COMPLEX))
            return true;
    return false;
}

const Facts *op_facts(const Op *op) {
    static const Facts none;
    op = op->functional && !op->facts ? op->functional : op;
    return op->facts ? op->facts : &none;
}

Instruction *add_op_call(Builder *builder, Op *op, Values inputs) {
    Instruction *instruction = add_instruction(builder, INSTRUCTION_OP, inputs);
    instruction->op = op;
    instruction->name = op_name(op);
    instruction->mutates = changes_an_argument(op);
    builder->function->mutates |= instruction->mutates;
    return instruction;
}

static int rank_for_cpu(const Derivative *derivative) {
    return !derivative                                 ? 0
           : same(derivative->dispatch, "AutogradCPU") ? 2
                                                       : same(derivative->dispatch, "Default");
}

bool is_preferred(const Derivative *derivative, const Derivative *other) {
    return rank_for_cpu(derivative) > rank_for_cpu(other);
}
