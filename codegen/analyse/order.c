/* Which ops can be differentiated only once. */
#include "analyse/analyse.h"
#include "analyse/findings.h"
#include "support/map.h"

typedef struct {
    Spec *spec;
    Map visited;
    const Op *found;
} Search;

static bool lacks_entry(const Instruction *instruction, void *context) {
    Search *search = context;
    Op *op = working_op(instruction);
    if (!op || op->derivative || map_get(&search->visited, op))
        return false;
    map_set(search->spec->arena, &search->visited, op, op);
    if (is_composite(op)) {
        const Function *body = op_body(search->spec, op);
        return body && find_instruction(&body->body, lacks_entry, search);
    }
    Mask read =
        tensors_among(op->signature->parameters) & ~op_metadata_parameters(search->spec, op);
    if (op->promotion != PROMOTE_BOOL && tensors_among(op->signature->returns) &&
        can_be_floating(op, read))
        search->found = op;
    return search->found;
}

/* Through composites, down to the ops whose gradients may call one with no entry. */
static bool is_first_order(const Instruction *instruction, void *context) {
    Search *search = context;
    search->found =
        instruction->op ? find_first_order_cause(search->spec, working_op(instruction)) : NULL;
    return search->found;
}

const Op *find_first_order_cause(Spec *spec, Op *op) {
    op = op->functional ? op->functional : op;
    if (was_asked(spec, op, FOUND_ORDER))
        return op->findings->first_order_cause;
    Search search = {.spec = spec};
    const Function *body = is_composite(op) ? op_body(spec, op) : NULL;
    if (body)
        find_instruction(&body->body, is_first_order, &search);
    Formulas formulas = op->derivative ? op->derivative->gradients : (Formulas){0};
    EACH(formula, formulas) {
        body = formula->function && !search.found ? simplify(spec->arena, formula->function) : NULL;
        if (body)
            find_instruction(&body->body, lacks_entry, &search);
    }
    return op->findings->first_order_cause = search.found;
}
