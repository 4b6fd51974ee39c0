/* A script's loops. A short one is unrolled. Any other is traced once, for a step that is not
 * known: at first each variable is taken to stay as it is, and whenever a step shows otherwise it
 * is given another role and the step is traced again. If shapes change with the step, it is
 * unrolled too. */
#include "trace/tracer.h"

#include <inttypes.h>

enum { FEWEST_STEPS = 8, MOST_PEELED = 2, MOST_UNROLLED = 20000, ENDLESS = INT32_MAX - 2 };

typedef enum {
    ROLE_FIXED,
    ROLE_COUNTING,
    ROLE_CARRIED,
    ROLE_ITEMS,   /* a list of one length, with a slot for each item */
    ROLE_GROWING, /* a list that gets a tensor in each step; a slot is for its last, if it has any
                   */
} Role;

typedef struct Slot Slot;
typedef VECTOR(Slot *) Slots;

struct Slot {
    Role role;
    Datum first;
    const char *name;
    Cell *cell;    /* if it is for the contents of that, and for no variable */
    int64_t step;  /* by which it counts */
    Tensor *start; /* of what is carried, which may stand for a number */
    bool is_number;
    bool is_active;
    Slots parts;
    /* Of the present try. */
    Datum entered;
    Datum left;
    Tensor *carried;
    int position; /* among the passages or the stackings */
};

typedef struct {
    Activation activation;
    const Instruction *instruction;
    Data *variables;
    Slots slots; /* for those, and then for cells */
    int first_cell;
    bool is_needed; /* the loop cannot be unrolled */
    bool is_short;
    Scan *scan;
} Rolling;

static Slot *new_slot(Tracer *tracer, Datum first, const char *name) {
    Slot *slot = NEW(tracer->arena, Slot);
    *slot = (Slot){.first = first, .name = name};
    return slot;
}

/* ---- Into a step ---- */

static Datum enter_slot(Tracer *tracer, const Scan *scan, Slot *slot) {
    Graph *graph = tracer->graph;
    Data items = {0};
    EACH(part, slot->parts)
        PUSH(tracer->arena, items, enter_slot(tracer, scan, part));
    if (slot->role == ROLE_FIXED)
        return slot->entered = slot->first;
    if (slot->role == ROLE_COUNTING)
        return slot->entered = number_of(
                   add_multiple(graph, slot->first.number, slot->step, scan->recurrence->counter));
    if (slot->role != ROLE_CARRIED)
        return slot->entered = list_with_rows(tracer, items, NULL, slot->role == ROLE_GROWING);
    Tensor *carried = slot->carried = new_carried(tracer, scan, slot->start, slot->is_active);
    carried->storage->name = slot->name;
    carried->is_number = slot->start->is_number;
    carried->cell->is_shared = true;
    if (slot->cell)
        set_contents(tracer, slot->cell, carried);
    return slot->entered =
               slot->is_number ? number_of(element_of(tracer, carried, NULL)) : tensor_of(carried);
}

/* Opens a scan for the steps from `low` to `high`, and returns its condition. */
static Scalar *enter_step(Tracer *tracer, Rolling *rolling, int64_t low, int64_t high) {
    Graph *graph = tracer->graph;
    rolling->scan = open_scan(tracer, new_recurrence(tracer, new_counter(graph, low, high),
                                                     integer_scalar(graph, high + 1), false));
    Data variables = {0};
    EACH(slot, rolling->slots)
        PUSH(tracer->arena, variables, enter_slot(tracer, rolling->scan, slot));
    set_registers(&rolling->activation, rolling->instruction->outputs, variables.items);
    Data condition = {0};
    trace_block(tracer, &rolling->activation, &rolling->instruction->blocks[0], &condition);
    return condition.items[0].number;
}

static bool has_ended_by(Tracer *tracer, Rolling *rolling, int64_t step) {
    Bookmark mark = bookmark(tracer);
    bool has_ended = is_exactly(enter_step(tracer, rolling, step, ENDLESS + 1), 0);
    go_back(tracer, mark);
    return has_ended;
}

/* The first step for which the ranges of integers show that the loop has ended; or -1. */
static int64_t find_bound(Tracer *tracer, Rolling *rolling) {
    int64_t low = 1;
    int64_t high = ENDLESS;
    if (!has_ended_by(tracer, rolling, high))
        return -1;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (has_ended_by(tracer, rolling, middle))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* ---- Out of a step. Each of these returns whether the step must be traced again. ---- */

static _Noreturn void refuse_change(Tracer *tracer, const Slot *slot, Datum from, Datum to) {
    fail(tracer, "%s changes from %s to %s in a step of the loop",
         slot->name ? format(tracer->arena, "'%s'", slot->name) : "a value",
         datum_text(tracer, from), datum_text(tracer, to));
}

static Tensor *as_tensor(Tracer *tracer, Datum datum, Sort sort) {
    return datum.kind == DATUM_TENSOR
               ? frozen(tracer, datum.tensor)
               : formula_tensor(tracer, dtype_of_sort(sort), (Shape){0}, datum.number);
}

static Sort carried_sort(Tracer *tracer, Scalar *number) {
    bool is_narrowed =
        is_known(number) && is_real_sort(number->sort) && !tracer->context.is_elementwise;
    return is_narrowed ? tracer->real : number->sort;
}

static void start_carrying(Tracer *tracer, Slot *slot, Datum next) {
    slot->role = ROLE_CARRIED;
    slot->is_number = next.kind == DATUM_NUMBER;
    Sort sort = slot->is_number ? carried_sort(tracer, next.number) : SORT_BOOL;
    slot->start = slot->first.kind ? NULL : zeros_like(tracer, as_tensor(tracer, next, sort));
    if (slot->first.kind == DATUM_NUMBER)
        slot->start = as_tensor(tracer, slot->first,
                                sort > carried_sort(tracer, slot->first.number)
                                    ? sort
                                    : carried_sort(tracer, slot->first.number));
    else if (slot->first.kind)
        slot->start = slot->first.tensor;
    slot->is_active = slot->start->identity || (!slot->is_number && next.tensor->identity);
}

static void start_list(Tracer *tracer, Slot *slot, Datum next) {
    const List *first = slot->first.list;
    Data later = next.list->items;
    if (!slot->first.kind || first->is_open || first->rows || next.list->rows)
        fail(tracer, "a list comes from another loop, and this one changes it");
    bool grows = later.count == first->items.count + 1 && LAST(later).kind == DATUM_TENSOR;
    if (!grows && later.count != first->items.count)
        refuse_change(tracer, slot, slot->first, next);
    slot->role = grows ? ROLE_GROWING : ROLE_ITEMS;
    for (int i = grows && first->items.count ? first->items.count - 1 : 0; i < first->items.count;
         i++)
        PUSH(tracer->arena, slot->parts, new_slot(tracer, first->items.items[i], slot->name));
}

static bool leave_carried(Tracer *tracer, Slot *slot, Datum next) {
    Tensor *start = slot->start;
    if (next.kind != (slot->is_number ? DATUM_NUMBER : DATUM_TENSOR))
        refuse_change(tracer, slot, slot->entered, next);
    Sort sort = slot->is_number ? carried_sort(tracer, next.number) : SORT_BOOL;
    Tensor *tensor =
        as_tensor(tracer, next, sort > sort_of(start->dtype) ? sort : sort_of(start->dtype));
    if (!same_shape(tensor->shape, start->shape))
        refuse_change(tracer, slot, slot->entered, next);
    if (tensor->identity && !slot->is_active)
        return slot->is_active = true;
    if (tensor->dtype == start->dtype && (tensor->is_number || !start->is_number))
        return false;
    if (!slot->is_number && (!start->is_number || start->identity ||
                             category_of(start->dtype) > category_of(tensor->dtype)))
        refuse_change(tracer, slot, slot->entered, next);
    slot->start =
        formula_tensor(tracer, tensor->dtype, start->shape, element_of(tracer, start, NULL));
    slot->start->is_number = tensor->is_number;
    return true;
}

static bool leave_slot(Tracer *tracer, Slot *slot, Datum next) {
    slot->left = next = next.kind ? next : slot->entered;
    if (slot->role == ROLE_COUNTING || (slot->role == ROLE_FIXED && same_datum(next, slot->first)))
        return false;
    if (slot->role == ROLE_CARRIED)
        return leave_carried(tracer, slot, next);
    if (slot->role == ROLE_FIXED) {
        bool can_carry = next.kind == DATUM_NUMBER || next.kind == DATUM_TENSOR;
        if ((slot->first.kind && slot->first.kind != next.kind) ||
            (!can_carry && next.kind != DATUM_LIST))
            refuse_change(tracer, slot, slot->first, next);
        (can_carry ? start_carrying : start_list)(tracer, slot, next);
        return true;
    }
    bool grows = slot->role == ROLE_GROWING;
    Data items = next.kind == DATUM_LIST ? next.list->items : (Data){0};
    if (next.kind != DATUM_LIST || next.list->is_open != grows ||
        items.count != slot->parts.count + grows ||
        (grows &&
         (LAST(items).kind != DATUM_TENSOR ||
          (slot->parts.count && !same_datum(items.items[0], slot->parts.items[0]->entered)))))
        refuse_change(tracer, slot, slot->entered, next);
    bool has_changed = false;
    for (int i = 0; i < slot->parts.count; i++)
        has_changed |= leave_slot(tracer, slot->parts.items[i], items.items[i + grows]);
    return has_changed;
}

static bool leave_step(Tracer *tracer, Rolling *rolling, Data next, int first_write) {
    bool has_changed = false;
    Cells cells = {0};
    for (int i = 0; i < rolling->slots.count; i++) {
        Slot *slot = rolling->slots.items[i];
        has_changed |=
            leave_slot(tracer, slot, slot->cell ? tensor_of(slot->cell->contents) : next.items[i]);
        if (slot->cell)
            PUSH(tracer->arena, cells, slot->cell);
    }
    int known = cells.count;
    find_changed_cells(tracer, first_write, rolling->first_cell, &cells);
    undo_writes(tracer, has_changed || cells.count > known ? first_write : tracer->writes.count);
    for (int i = known; i < cells.count; i++) {
        Slot *slot = new_slot(tracer, tensor_of(cells.items[i]->contents),
                              cells.items[i]->contents->storage->name);
        slot->cell = cells.items[i];
        start_carrying(tracer, slot, slot->first);
        PUSH(tracer->arena, rolling->slots, slot);
    }
    return has_changed || cells.count > known;
}

/* ---- After the last ---- */

static void refuse_changed_alias(Tracer *tracer, const Rolling *rolling, Datum datum) {
    EACH(slot, rolling->slots)
        if (slot->cell && datum.kind == DATUM_TENSOR && datum.tensor->cell == slot->cell)
            fail(tracer,
                 "a tensor that the loop changes in place is also passed from step to step");
}

static void add_passages(Tracer *tracer, Rolling *rolling, Slot *slot) {
    Scan *scan = rolling->scan;
    EACH(part, slot->parts)
        add_passages(tracer, rolling, part);
    if (slot->role == ROLE_GROWING) {
        if (scan->recurrence->condition)
            fail(tracer,
                 "the length of a list would depend on the data; store into a tensor instead");
        refuse_changed_alias(tracer, rolling, LAST(slot->left.list->items));
        slot->position = scan->stackings.count;
        PUSH(tracer->arena, scan->stackings,
             (Stacking){frozen(tracer, LAST(slot->left.list->items).tensor), NULL});
    }
    if (slot->role != ROLE_CARRIED)
        return;
    if (!slot->cell) {
        refuse_changed_alias(tracer, rolling, slot->first);
        refuse_changed_alias(tracer, rolling, slot->left);
    }
    /* Unrolled, such an integer is known, and can be a size. */
    if (slot->is_number && slot->start->dtype == DTYPE_INT64 && !scan->recurrence->condition &&
        !rolling->is_needed && scan->recurrence->counter->high < 256)
        fail(tracer, "an integer changes in each step");
    Tensor *first = copy_tensor(tracer, slot->start);
    first->cell = NULL;
    slot->position = scan->passages.count;
    PUSH(tracer->arena, scan->passages,
         (Passage){first, slot->carried, as_tensor(tracer, slot->left, sort_of(first->dtype)),
                   NULL});
}

static Datum final_datum(Tracer *tracer, const Rolling *rolling, const Slot *slot) {
    const Scan *scan = rolling->scan;
    Data items = {0};
    switch (slot->role) {
    case ROLE_FIXED:
        return slot->first;
    case ROLE_COUNTING:
        return number_of(add_multiple(tracer->graph, slot->first.number, slot->step, scan->steps));
    case ROLE_GROWING:
        scan->stackings.items[slot->position].stack->cell->is_shared = true;
        return list_with_rows(tracer, slot->first.list->items,
                              scan->stackings.items[slot->position].stack, false);
    case ROLE_ITEMS:
        EACH(part, slot->parts)
            PUSH(tracer->arena, items, final_datum(tracer, rolling, part));
        return list_datum(tracer, items);
    default:
        break;
    }
    Tensor *final = scan->passages.items[slot->position].final;
    if (slot->is_number)
        return number_of(element_of(tracer, final, NULL));
    if (slot->cell)
        set_contents(tracer, slot->cell, final);
    else
        note_alias(final, slot->left.tensor, rolling->first_cell);
    if (!slot->cell && slot->first.kind && scan->recurrence->condition)
        note_alias(final, slot->first.tensor, rolling->first_cell);
    return tensor_of(final);
}

static void start_slots(Tracer *tracer, Rolling *rolling) {
    const Instruction *instruction = rolling->instruction;
    for (int i = 0; i < instruction->outputs.count; i++) {
        const Value *variable = instruction->outputs.items[i];
        Datum first = rolling->variables->items[i];
        Slot *slot = new_slot(
            tracer, first.kind == DATUM_TENSOR ? tensor_of(refreshed(tracer, first.tensor)) : first,
            variable->name);
        const Instruction *update = instruction->blocks[1].results.items[i]->instruction;
        bool adds = is_primitive(update, PRIMITIVE_ADD);
        if ((adds || is_primitive(update, PRIMITIVE_SUBTRACT)) &&
            update->inputs.items[0] == variable &&
            is_literal(update->inputs.items[1], LITERAL_INT) && variable->type == &int_type &&
            first.kind) {
            slot->role = ROLE_COUNTING;
            slot->step = adds ? update->inputs.items[1]->literal.integer
                              : -update->inputs.items[1]->literal.integer;
        }
        PUSH(tracer->arena, rolling->slots, slot);
    }
    rolling->first_cell = tracer->cell_count;
}

/* Traces steps until one fits the roles, and leaves its scan open. Returns whether it has no bound
 * of its own. */
static bool find_roles(Tracer *tracer, Rolling *rolling) {
    Graph *graph = tracer->graph;
    for (;;) {
        Bookmark mark = bookmark(tracer);
        int64_t bound = find_bound(tracer, rolling);
        int64_t usual = tracer->context.is_in_routine ? ENDLESS : tracer->max_steps + 1;
        Scalar *condition = enter_step(tracer, rolling, 0, (bound < 0 ? usual : bound) - 1);
        if (bound < 0 || !is_exactly(condition, 1))
            rolling->scan->recurrence->condition =
                COMBINE(graph, AND, condition, tracer->context.path);
        Data next = {0};
        trace_block(tracer, &rolling->activation, &rolling->instruction->blocks[1], &next);
        tracer->context.place = mark.context.place;
        tracer->context.doing = mark.context.doing;
        if (!leave_step(tracer, rolling, next, mark.writes))
            return bound < 0;
        go_back(tracer, mark);
    }
}

static Scalar *replace_counter(Substitution *substitution, Scalar *scalar) {
    Scalar *const *pair = substitution->context;
    return scalar == pair[0] ? pair[1] : scalar->kind == SCALAR_READ ? scalar : NULL;
}

/* An index that runs out of range does so in the first step or in the last, whatever the data. */
static void check_first_and_last(Tracer *tracer, const Recurrence *recurrence) {
    for (int is_last = 0; is_last < 2 && !recurrence->condition; is_last++) {
        Scalar *pair[] = {recurrence->counter,
                          integer_scalar(tracer->graph, is_last ? recurrence->counter->high : 0)};
        Scalar *status = substitute(&(Substitution){tracer->graph, replace_counter, pair, {0}},
                                    tracer->context.status);
        if (is_known(status) && status->integer > 0 && is_exactly(tracer->context.path, 1))
            fail_again(tracer, tracer->checks.items[status->integer - 1]);
    }
}

static void roll(Tracer *tracer, void *context) {
    Rolling *rolling = context;
    Graph *graph = tracer->graph;
    start_slots(tracer, rolling);
    rolling->is_short = !rolling->is_needed && has_ended_by(tracer, rolling, FEWEST_STEPS - 1);
    if (rolling->is_short)
        fail(tracer, "it is short");
    int first_write = tracer->writes.count;
    bool is_endless = find_roles(tracer, rolling);
    if (is_endless && !rolling->is_needed && !tracer->context.is_in_routine)
        fail(tracer, "its number of steps is not plain to see");
    check_first_and_last(tracer, rolling->scan->recurrence);
    EACH(slot, rolling->slots)
        add_passages(tracer, rolling, slot);
    undo_writes(tracer, first_write);
    close_scan(tracer, rolling->scan);
    for (int i = 0; i < rolling->slots.count; i++) {
        Datum final = final_datum(tracer, rolling, rolling->slots.items[i]);
        if (i < rolling->variables->count)
            rolling->variables->items[i] = final;
    }
    if (is_endless && !tracer->context.is_in_routine)
        add_check(
            tracer,
            COMBINE(graph, LESS, integer_scalar(graph, tracer->max_steps), rolling->scan->steps),
            format(tracer->arena,
                   "the loop takes more than %" PRId64 " steps, which is the op's 'max_steps'",
                   tracer->max_steps));
}

static bool changes_a_tensor(const Instruction *instruction, void *unused) {
    (void)unused;
    return instruction->mutates;
}

/* A loop over integers alone is there to work out shapes. */
static bool is_worth_rolling(const Tracer *tracer, const Instruction *instruction) {
    bool computes = false;
    EACH(variable, instruction->outputs)
        computes |= holds_tensors(variable->type) || variable->type == &float_type;
    return tracer->context.is_in_routine ||
           (!tracer->work_limit &&
            (computes || find_instruction(&instruction->blocks[1], changes_a_tensor, NULL)));
}

bool trace_loop(Tracer *tracer, Activation *activation, const Instruction *instruction,
                Data *variables) {
    bool may_roll = is_worth_rolling(tracer, instruction);
    const Context start = tracer->context;
    Check obstacle = {start.place, "it has no tensor"};
    for (int step = 0;; step++) {
        Bookmark mark = bookmark(tracer);
        Datum room;
        Data condition = {&room, 0, 1};
        set_registers(activation, instruction->outputs, variables->items);
        if (!trace_block(tracer, activation, &instruction->blocks[0], &condition))
            return false;
        Scalar *goes_on = evaluated(tracer, condition.items[0].number);
        if (is_exactly(goes_on, 0))
            return true;
        Rolling rolling = {.activation.registers = activation->registers,
                           .instruction = instruction,
                           .variables = variables,
                           .is_needed = !is_known(goes_on)};
        if (rolling.is_needed && tracer->work_limit && !tracer->context.is_in_routine)
            fail(tracer, "the number of steps of a loop depends on the data");
        if (rolling.is_needed || (may_roll && step <= MOST_PEELED)) {
            go_back(tracer, mark);
            tracer->context.place = start.place;
            tracer->context.doing = start.doing;
            if (attempt(tracer, roll, &rolling))
                return true;
            obstacle = tracer->failure;
            if (rolling.is_needed)
                fail_again(tracer, obstacle);
            may_roll = !rolling.is_short;
            set_registers(activation, instruction->outputs, variables->items);
        }
        if (step == MOST_UNROLLED)
            fail_again(tracer,
                       (Check){obstacle.place,
                               format(tracer->arena,
                                      "a loop of more than %d steps must stay a loop, but %s",
                                      MOST_UNROLLED, obstacle.problem)});
        if (!trace_block(tracer, activation, &instruction->blocks[1], variables))
            return false;
    }
}
