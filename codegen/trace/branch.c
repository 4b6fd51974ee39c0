/* Branches on what is not known at build time. Both sides are computed, with every index kept in
 * range, and the condition then selects their results, their statuses and their derivatives. */
#include "trace/tracer.h"

Branch *open_branch(Tracer *tracer, Scalar *condition) {
    Branch *branch = NEW(tracer->arena, Branch);
    Scalar *zero = integer_scalar(tracer->graph, 0);
    *branch = (Branch){.condition = condition, .statuses = {zero, zero}};
    return branch;
}

void enter_branch(Tracer *tracer, Branch *branch, int side) {
    Graph *graph = tracer->graph;
    Context *context = &tracer->context;
    branch->outside = *context;
    context->tape = &branch->sides[side];
    context->status = branch->statuses[side];
    context->path = COMBINE(graph, AND, context->path,
                            side ? not_scalar(graph, branch->condition) : branch->condition);
}

void leave_branch(Tracer *tracer, Branch *branch, int side) {
    branch->statuses[side] = tracer->context.status;
    tracer->context = branch->outside;
}

/* A tensor that stands for a number takes the dtype of what the other side gives. */
static Tensor *typed_as(Tracer *tracer, Tensor *tensor, const Tensor *other) {
    return tensor->is_number && category_of(tensor->dtype) <= category_of(other->dtype) &&
                   !tensor->identity
               ? fresh_copy(tracer, spread_tangent(tracer, tensor, other))
               : tensor;
}

Tensor *merge_tensors(Tracer *tracer, Branch *branch, Tensor *if_true, Tensor *if_false) {
    Merge merge = {{if_true, if_false}, NULL};
    if (if_true && if_false) {
        bool is_number = if_true->is_number && if_false->is_number;
        if_true = typed_as(tracer, if_true, if_false);
        if_false = typed_as(tracer, if_false, if_true);
        if (if_true->dtype != if_false->dtype || !same_shape(if_true->shape, if_false->shape))
            fail(tracer, "a branch on the data gives %s on one side and %s on the other",
                 datum_text(tracer, tensor_of(if_true)), datum_text(tracer, tensor_of(if_false)));
        Shape shape = if_true->shape;
        merge.merged = formula_tensor(tracer, if_true->dtype, shape,
                                      select_scalar(tracer->graph, branch->condition,
                                                    broadcast_element(tracer, if_true, shape),
                                                    broadcast_element(tracer, if_false, shape)));
        merge.merged->is_absent = if_true->is_absent && if_false->is_absent;
        merge.merged->is_number = is_number;
    } else {
        merge.merged = fresh_copy(tracer, if_true ? if_true : if_false);
        merge.merged->is_number =
            (if_true && if_true->is_number) || (if_false && if_false->is_number);
    }
    if ((if_true && if_true->identity) || (if_false && if_false->identity)) {
        merge.merged->identity = merge.merged;
        PUSH(tracer->arena, branch->merges, merge);
    }
    return merge.merged;
}

void close_branch(Tracer *tracer, Branch *branch) {
    add_status(tracer, select_scalar(tracer->graph, branch->condition, branch->statuses[0],
                                     branch->statuses[1]));
    if (branch->merges.count)
        tape_step(tracer, (TapeStep){.branch = branch});
}

static Datum merge_lists(Tracer *tracer, Branch *branch, Datum if_true, Datum if_false,
                         int first_cell) {
    Data sides[] = {items_of(tracer, if_true), items_of(tracer, if_false)};
    if (if_true.kind && if_false.kind && sides[0].count != sides[1].count)
        fail(tracer, "a branch on the data gives %d items on one side and %d on the other",
             sides[0].count, sides[1].count);
    Data items = {0};
    for (int i = 0; i < sides[0].count || i < sides[1].count; i++)
        PUSH(tracer->arena, items,
             merge_data(tracer, branch, i < sides[0].count ? sides[0].items[i] : if_true,
                        i < sides[1].count ? sides[1].items[i] : if_false, first_cell));
    return list_datum(tracer, items);
}

static Datum merge_tensor_data(Tracer *tracer, Branch *branch, Datum if_true, Datum if_false,
                               int first_cell) {
    Tensor *sides[] = {if_true.kind ? if_true.tensor : NULL,
                       if_false.kind ? if_false.tensor : NULL};
    Tensor *kept[2];
    for (int side = 0; side < 2; side++) {
        kept[side] = sides[side] ? copy_tensor(tracer, sides[side]) : NULL;
        if (kept[side])
            kept[side]->cell = NULL;
    }
    Tensor *merged = merge_tensors(tracer, branch, kept[0], kept[1]);
    for (int side = 0; side < 2; side++)
        if (sides[side])
            note_alias(merged, sides[side], first_cell);
    return tensor_of(merged);
}

bool same_datum(Datum left, Datum right) {
    if (left.kind != right.kind || left.kind <= DATUM_NONE)
        return left.kind == right.kind;
    return left.kind == DATUM_DTYPE    ? left.dtype == right.dtype
           : left.kind == DATUM_STRING ? same(left.string, right.string)
                                       : (const void *)left.list == (const void *)right.list;
}

Datum merge_data(Tracer *tracer, Branch *branch, Datum if_true, Datum if_false, int first_cell) {
    DatumKind kind = if_true.kind ? if_true.kind : if_false.kind;
    bool has_both = if_true.kind && if_false.kind;
    if (same_datum(if_true, if_false))
        return if_true;
    if (kind == DATUM_LIST && (!has_both || if_false.kind == kind))
        return merge_lists(tracer, branch, if_true, if_false, first_cell);
    if (kind == DATUM_TENSOR && (!has_both || if_false.kind == kind))
        return merge_tensor_data(tracer, branch, if_true, if_false, first_cell);
    if (!has_both)
        return if_true.kind ? if_true : if_false;
    if (kind != DATUM_NUMBER || if_false.kind != kind)
        fail(tracer, "a branch on the data gives %s on one side and %s on the other",
             datum_text(tracer, if_true), datum_text(tracer, if_false));
    unify_numbers(tracer, &if_true.number, &if_false.number);
    Scalar *merged =
        select_scalar(tracer->graph, branch->condition, if_true.number, if_false.number);
    if (is_known(if_true.number) && is_known(if_false.number) && merged->sort == SORT_FLOAT64 &&
        !tracer->context.is_elementwise)
        merged = cast_scalar(tracer->graph, merged, tracer->real);
    return number_of(shallow(tracer, merged));
}

/* What one side of an `if` leaves behind. */
typedef struct {
    bool returns;
    Data results;
    Data current; /* the same, after the side's changes in place */
    Map contents; /* of the older cells that it changed */
} Outcome;

static Outcome trace_side(Tracer *tracer, Activation *activation, Branch *branch,
                          const Block *block, int side, Cells *changed) {
    Outcome outcome = {0};
    int first_write = tracer->writes.count;
    int first_cell = tracer->cell_count;
    enter_branch(tracer, branch, side);
    outcome.returns = trace_block(tracer, activation, block, &outcome.results);
    EACH(result, outcome.results)
        PUSH(tracer->arena, outcome.current,
             result.kind == DATUM_LIST && result.list->is_open
                 ? result
                 : map_tensors(tracer, result, refreshed));
    leave_branch(tracer, branch, side);
    find_changed_cells(tracer, first_write, first_cell, changed);
    EACH(cell, *changed)
        map_set(tracer->arena, &outcome.contents, cell, cell->contents);
    undo_writes(tracer, first_write);
    return outcome;
}

bool trace_branch(Tracer *tracer, Activation *activation, const Instruction *instruction,
                  Scalar *condition, Data *results) {
    Branch *branch = open_branch(tracer, condition);
    Activation inside = {.registers = activation->registers, .is_conditional = true};
    int first_cell = tracer->cell_count;
    Cells changed = {0};
    Outcome sides[2];
    for (int side = 0; side < 2; side++)
        sides[side] =
            trace_side(tracer, &inside, branch, &instruction->blocks[side], side, &changed);
    if (!sides[0].returns && !sides[1].returns && !activation->is_conditional)
        fail(tracer, "it raises an error whatever the data are");
    for (int i = 0; i < instruction->outputs.count; i++) {
        Datum given[2] = {{.kind = DATUM_UNSET}, {.kind = DATUM_UNSET}};
        bool is_same = sides[0].returns && sides[1].returns &&
                       same_datum(sides[0].results.items[i], sides[1].results.items[i]);
        for (int side = 0; side < 2; side++)
            if (sides[side].returns)
                given[side] = (is_same ? sides[side].results : sides[side].current).items[i];
        PUSH(tracer->arena, *results, merge_data(tracer, branch, given[0], given[1], first_cell));
    }
    EACH(cell, changed) {
        Tensor *contents[2];
        for (int side = 0; side < 2; side++) {
            Tensor *own = map_get(&sides[side].contents, cell);
            contents[side] = copy_tensor(tracer, own ? own : cell->contents);
            contents[side]->cell = NULL;
        }
        set_contents(tracer, cell, merge_tensors(tracer, branch, contents[0], contents[1]));
    }
    close_branch(tracer, branch);
    return sides[0].returns || sides[1].returns;
}
