/* A fusion over rows, as the loop nests of one row. They come in stages: a loop that stores all
 * that can be computed so far, and then a nest for each reduction that can. A value that several
 * loops read is kept in a buffer: were it computed again, a maximum might not equal its own
 * element. */
#include "nest/schedule.h"
#include "optimise/group.h"
#include "support/limits.h"
#include "targets/runtime/function.h"

/* A reduction has a partial result in each lane, and a sum starts afresh after so many steps. */
enum { LANES = 16, STEPS = 16 };
/* More than memory holds. With 32-bit indices, -fwrapv would keep the loops scalar. */
#define LONGEST_ROW ((int64_t)1 << 56)

typedef struct {
    Scalar *scalar;
    bool is_along_row;
    bool is_kept;
    int stage; /* the most reductions on a path to it */
    int loop;  /* that reads it: 1 + the id of a reduction, or -1 - a stage; or 0 */
} Known;

typedef struct {
    Memory *memory;
    Scalar *value;
} Store;

typedef struct {
    Arena *arena;
    Graph *graph;
    Printer printer;
    const Group *group;
    Emitter emitter;
    Known *known; /* by the ids of values */
    Sequence *body;
    Scalar *position; /* along the row */
    Scalar *length;
    Scalar *padded;
    Memory *operands[MAX_OPERANDS];
    VECTOR(Store) stores; /* of the present stage */
    Values given;         /* what the loops read of the prologue */
    Strings names;
    int kept_count;
} Row;

static Sort sort_for(const Value *value) {
    return value->type == &bool_type ? SORT_BOOL : SORT_ELEMENT;
}

static Scalar *zero_index(const Row *row) {
    return integer_scalar(row->graph, 0);
}

/* ---- Which values get loops ---- */

static bool is_along_row(const Row *row, const Value *value) {
    return !is_constant(value) && row->known[value->id].is_along_row;
}

static bool is_selection(const Instruction *instruction) {
    return is_primitive(instruction, PRIMITIVE_SELECT) ||
           (is_primitive(instruction, PRIMITIVE_CONVERT) &&
            instruction->inputs.items[0]->type == &bool_type);
}

static int stage_of(const Row *row, const Value *value) {
    return is_constant(value) ? 0 : row->known[value->id].stage;
}

static void note_reader(Row *row, const Value *value, int loop) {
    if (!is_along_row(row, value) || is_primitive(value->instruction, PRIMITIVE_ELEMENT))
        return;
    Known *known = &row->known[value->id];
    /* A reduction ends with single elements, and a C compiler gives up on one that selects. */
    bool is_slow =
        loop > 0 && (is_costly(value->instruction, NULL) || is_selection(value->instruction));
    known->is_kept |= is_slow || (known->loop && known->loop != loop);
    known->loop = loop;
}

/* Returns the last stage. */
static int find_stages(Row *row, const Block *body) {
    int last = 0;
    EACH(instruction, body->instructions) {
        Known *known = &row->known[instruction->outputs.items[0]->id];
        bool reduces = is_primitive(instruction, PRIMITIVE_REDUCE);
        EACH(input, instruction->inputs) {
            known->is_along_row |= is_primitive(instruction, PRIMITIVE_ELEMENT)
                                       ? !(row->group->columns & bit(input->id))
                                       : !reduces && is_along_row(row, input);
            known->stage =
                stage_of(row, input) > known->stage ? stage_of(row, input) : known->stage;
        }
        known->stage += reduces;
        last = known->stage > last ? known->stage : last;
    }
    return last;
}

static void find_kept_values(Row *row, const Block *body) {
    EACH(result, body->results)
        note_reader(row, result, -1 - stage_of(row, result));
    for (int i = body->instructions.count - 1; i >= 0; i--) {
        const Instruction *instruction = body->instructions.items[i];
        int id = instruction->outputs.items[0]->id;
        const Known *known = &row->known[id];
        int loop = is_primitive(instruction, PRIMITIVE_REDUCE) ? 1 + id
                   : known->is_kept                            ? -1 - known->stage
                                                               : known->loop;
        EACH(input, instruction->inputs)
            note_reader(row, input, loop);
    }
}

/* ---- Expressions ---- */

/* A constant stays text. As a scalar it would fold by rules that ops do not have, such as that zero
 * annuls an infinity. */
static Scalar *number(const Row *row, const char *text) {
    return new_variable(row->graph, SORT_ELEMENT, text);
}

static Scalar *scalar_of(Row *row, Value *value) {
    if (is_constant(value))
        return value->type == &bool_type ? truth_scalar(row->graph, value->literal.integer)
                                         : number(row, use_as(&row->emitter, value, &float_type));
    Known *known = &row->known[value->id];
    if (!known->scalar) {
        known->scalar =
            new_variable(row->graph, sort_for(value), variable_name(&row->emitter, "given"));
        PUSH(row->arena, row->given, value);
        PUSH(row->arena, row->names, known->scalar->name);
    }
    return known->scalar;
}

/* The functions are those of other fusions, and so give the same numbers. */
static Scalar *call_math(Row *row, const char *name, Sort sort, Scalars operands) {
    Routine *routine = NEW(row->arena, Routine);
    map_set(row->arena, &row->printer.printed_routines, routine,
            (void *)format(row->arena, "DV_MATH(T, %s)", name));
    Scalar model = {.kind = SCALAR_CALL, .sort = sort, .subject = routine, .count = operands.count};
    return rebuild_scalar(row->graph, &model, operands.items);
}

static Scalar *converted(const Row *row, Scalar *scalar, Sort sort) {
    if (scalar->sort == sort)
        return scalar;
    Scalar *zero = number(row, "(T)0");
    return sort == SORT_BOOL ? not_scalar(row->graph, COMBINE(row->graph, EQUAL, scalar, zero))
                             : select_scalar(row->graph, scalar, number(row, "(T)1"), zero);
}

static Scalar *operation(Row *row, const Instruction *instruction, Scalars operands) {
    static const ScalarKind kinds[PRIMITIVE_COUNT] = {
        [PRIMITIVE_ADD] = SCALAR_ADD,           [PRIMITIVE_SUBTRACT] = SCALAR_SUBTRACT,
        [PRIMITIVE_MULTIPLY] = SCALAR_MULTIPLY, [PRIMITIVE_DIVIDE] = SCALAR_DIVIDE,
        [PRIMITIVE_BIT_AND] = SCALAR_AND,       [PRIMITIVE_BIT_OR] = SCALAR_OR,
        [PRIMITIVE_BIT_XOR] = SCALAR_XOR,       [PRIMITIVE_EQUAL] = SCALAR_EQUAL,
        [PRIMITIVE_LESS] = SCALAR_LESS,         [PRIMITIVE_LESS_EQUAL] = SCALAR_LESS_EQUAL,
        [PRIMITIVE_MINIMUM] = SCALAR_MINIMUM,   [PRIMITIVE_MAXIMUM] = SCALAR_MAXIMUM,
    };
    Graph *graph = row->graph;
    Sort sort = sort_for(instruction->outputs.items[0]);
    Scalar **at = operands.items;
    switch (instruction->primitive) {
    case PRIMITIVE_CONVERT:
        return converted(row, at[0], sort);
    case PRIMITIVE_SELECT:
        return select_scalar(graph, at[0], converted(row, at[1], sort),
                             converted(row, at[2], sort));
    case PRIMITIVE_NOT:
        return not_scalar(graph, at[0]);
    case PRIMITIVE_NEGATE:
        return negate_scalar(graph, at[0]);
    case PRIMITIVE_NOT_EQUAL:
        return not_scalar(graph, COMBINE(graph, EQUAL, at[0], at[1]));
    case PRIMITIVE_GREATER:
        return COMBINE(graph, LESS, at[1], at[0]);
    case PRIMITIVE_GREATER_EQUAL:
        return COMBINE(graph, LESS_EQUAL, at[1], at[0]);
    case PRIMITIVE_POWER:
        return call_math(row, "pow", sort, operands);
    case PRIMITIVE_MATH:
        return call_math(row, instruction->name, sort, operands);
    default:
        return combine_scalars(graph, kinds[instruction->primitive], at[0], at[1]);
    }
}

/* ---- Loops ---- */

static Memory *row_memory(Row *row, MemoryKind kind, const char *name) {
    PUSH(row->arena, row->names, name);
    return new_memory(row->graph, NULL, kind, SORT_ELEMENT, LONGEST_ROW, name);
}

static void store_row(Row *row, Memory *memory, Scalar *value) {
    PUSH(row->arena, row->stores, (Store){memory, converted(row, value, SORT_ELEMENT)});
}

static Scalar *at_position(const Row *row, Scalar *position, Scalar *value) {
    Kernel whole = {.axes = {{row->position, row->length}}, .rank = 1};
    return at_point(row->graph, &whole, &position, value);
}

/* In one loop, so that memory serves all its operands at once. */
static void add_stores(Row *row) {
    if (row->stores.count == 0)
        return;
    Sequence *loop = new_body(row->graph, row->body, LONGEST_ROW);
    EACH(store, row->stores)
        add_store(row->graph, loop, store.memory, loop->counter, JOIN_REPLACE,
                  at_position(row, loop->counter, store.value));
    add_action(
        row->graph, row->body,
        (Action){.kind = ACTION_LOOP, .value = row->padded, .body = loop, .is_independent = true});
    row->stores.count = 0;
}

/* Joins the kernel's terms, from `first` on, into the total. */
static void reduce_part(Row *row, Sequence *sequence, Kernel kernel, Scalar *first, Memory *total) {
    Graph *graph = row->graph;
    kernel.axes[0].variable = new_counter(graph, 0, kernel.axes[0].count->high - 1);
    Scalar *position = add_multiple(graph, first, 1, kernel.axes[0].variable);
    kernel.value = at_position(row, position, kernel.value);
    kernel.memory = new_memory(graph, sequence, MEMORY_LOCAL, SORT_ELEMENT, 1, "part");
    add_nest(graph, sequence, &kernel);
    add_store(graph, sequence, total, kernel.place, kernel.join,
              cast_scalar(graph, load_scalar(graph, kernel.memory, kernel.place), total->sort));
}

/* Short parts whose sums are added in double precision keep a long sum accurate. */
static void sum_in_parts(Row *row, Kernel kernel, Scalar *steps, Memory *total) {
    Graph *graph = row->graph;
    Scalar *zero = zero_index(row);
    Scalar *parts = quotient_by(graph, add_constant(graph, steps, STEPS - 1), STEPS);
    Sequence *part = new_body(graph, row->body, parts->high);
    Scalar *left = add_multiple(graph, steps, -STEPS, part->counter);
    Scalar *most = integer_scalar(graph, STEPS);
    Scalar *taken = select_scalar(graph, COMBINE(graph, LESS, left, most), left, most);
    kernel.axes[0].count = add_multiple(graph, zero, LANES, taken);
    reduce_part(row, part, kernel, add_multiple(graph, zero, (int64_t)LANES * STEPS, part->counter),
                total);
    add_action(graph, row->body, (Action){.kind = ACTION_LOOP, .value = parts, .body = part});
}

static Scalar *reduce_row(Row *row, const char *name, Scalar *terms) {
    Graph *graph = row->graph;
    Scalar *zero = zero_index(row);
    Join join = same(name, "max") ? JOIN_MAXIMUM : same(name, "min") ? JOIN_MINIMUM : JOIN_ADD;
    Memory *total = new_memory(graph, row->body, MEMORY_LOCAL,
                               join == JOIN_ADD ? SORT_FLOAT64 : SORT_ELEMENT, 1, "total");
    add_store(graph, row->body, total, zero, JOIN_REPLACE,
              number(row, join == JOIN_ADD       ? "0"
                          : join == JOIN_MINIMUM ? "INFINITY"
                                                 : "-INFINITY"));
    Kernel kernel = {.rank = 1, .value = terms, .join = join, .place = zero, .lanes = LANES};
    Scalar *steps = quotient_by(graph, row->length, LANES);
    Scalar *whole = kernel.axes[0].count = add_multiple(graph, zero, LANES, steps);
    if (join == JOIN_ADD)
        sum_in_parts(row, kernel, steps, total);
    else
        reduce_part(row, row->body, kernel, zero, total);
    kernel.axes[0].count = remainder_by(graph, row->length, LANES);
    kernel.lanes = 1;
    reduce_part(row, row->body, kernel, whole, total);
    Scalar *result = cast_scalar(graph, load_scalar(graph, total, zero), SORT_ELEMENT);
    return same(name, "mean") ? COMBINE(graph, DIVIDE, result, number(row, "(T)length")) : result;
}

/* The first output that is just this value, or else a buffer. */
static Memory *place_to_keep(Row *row, const Value *value) {
    const Fusion *fusion = row->group->fusion;
    for (int i = 0; i < row->group->outputs.count; i++)
        if (fusion->function->body.results.items[i] == value &&
            !row->group->outputs.items[i].summed_to)
            return row->operands[fusion->inputs.count + i];
    return row_memory(row, MEMORY_OUTPUT, format(row->arena, "kept%d", row->kept_count++));
}

static void add_value(Row *row, const Instruction *instruction) {
    const Value *output = instruction->outputs.items[0];
    Known *known = &row->known[output->id];
    if (is_primitive(instruction, PRIMITIVE_ELEMENT)) {
        int operand = operand_of(row->group->fusion, instruction);
        known->scalar = load_scalar(row->graph, row->operands[operand],
                                    known->is_along_row ? row->position : zero_index(row));
        return;
    }
    Scalars operands = {NEW_ARRAY(row->arena, Scalar *, instruction->inputs.count), 0, 0};
    EACH(input, instruction->inputs)
        operands.items[operands.count++] = scalar_of(row, input);
    known->scalar = is_primitive(instruction, PRIMITIVE_REDUCE)
                        ? reduce_row(row, instruction->name, operands.items[0])
                        : operation(row, instruction, operands);
    if (!known->is_kept)
        return;
    Memory *memory = place_to_keep(row, output);
    store_row(row, memory, known->scalar);
    known->scalar =
        converted(row, load_scalar(row->graph, memory, row->position), sort_for(output));
}

/* A gradient is added to what the rows before have left, or to zeros. */
static void add_output_row(Row *row, int index) {
    Graph *graph = row->graph;
    const Fusion *fusion = row->group->fusion;
    const GroupOutput *output = &row->group->outputs.items[index];
    Memory *memory = row->operands[fusion->inputs.count + index];
    Scalar *value =
        converted(row, scalar_of(row, fusion->function->body.results.items[index]), SORT_ELEMENT);
    if (output->summed_to) {
        Memory *earlier = row_memory(row, MEMORY_INPUT, format(row->arena, "earlier%d", index));
        value = COMBINE(graph, ADD, load_scalar(graph, earlier, row->position), value);
    }
    if (output->is_column)
        add_store(graph, row->body, memory, zero_index(row), JOIN_REPLACE, value);
    else if (value->kind != SCALAR_LOAD || value->subject != memory)
        store_row(row, memory, value);
}

static void add_stage(Row *row, const Block *body, int stage) {
    EACH(instruction, body->instructions)
        if (is_primitive(instruction, PRIMITIVE_REDUCE) &&
            stage_of(row, instruction->outputs.items[0]) == stage)
            add_value(row, instruction);
    EACH(instruction, body->instructions)
        if (!is_primitive(instruction, PRIMITIVE_REDUCE) &&
            stage_of(row, instruction->outputs.items[0]) == stage)
            add_value(row, instruction);
    for (int i = 0; i < body->results.count; i++)
        if (stage_of(row, body->results.items[i]) == stage)
            add_output_row(row, i);
    add_stores(row);
}

static Scalar *bounded_count(Row *row, const char *name) {
    Scalar *count = new_variable(row->graph, SORT_INT, name);
    count->low = 0;
    count->high = LONGEST_ROW;
    PUSH(row->arena, row->names, name);
    return count;
}

/* ---- The macro ---- */

static void emit_prologue(Row *row, Writer *writer) {
    EACH(value, row->given)
        line(writer, "%s %s;", sort_name(sort_for(value)), row->known[value->id].scalar->name);
    if (row->given.count == 0)
        return;
    line(writer, "{");
    emit_parameters(&row->emitter, -1);
    emit_block(&row->emitter, &row->group->fusion->prologue);
    EACH(value, row->given)
        line(writer, "%s = %s;", row->known[value->id].scalar->name,
             bare(row->arena, use(&row->emitter, value)));
    line(writer, "}");
}

static void emit_pointers(const Row *row, Writer *writer) {
    int inputs = row->group->fusion->inputs.count;
    for (int i = 0; i < inputs + row->group->outputs.count; i++) {
        line(writer, "%sT *operand%d = DV_ROW_OF(T, %d);", i < inputs ? "const " : "", i, i);
        if (i >= inputs && row->group->outputs.items[i - inputs].summed_to)
            line(writer, "const T *earlier%d = DV_EARLIER_ROW(T, %d);", i - inputs, i);
    }
    for (int i = 0; i < row->kept_count; i++)
        line(writer, "T *kept%d = DV_KEPT_ROW(T, %d);", i, i);
}

int emit_row_macro(Writer *writer, const char *name, const Group *group) {
    Arena *arena = writer->buffer.arena;
    const Fusion *fusion = group->fusion;
    const Block *body = &fusion->function->body;
    Graph graph = {.arena = arena};
    Row row = {.arena = arena,
               .graph = &graph,
               .printer = {.graph = &graph},
               .group = group,
               .emitter = start_emitter(writer, fusion->function, fusion),
               .known = NEW_ARRAY(arena, Known, fusion->function->value_count),
               .body = NEW(arena, Sequence),
               .position = new_counter(&graph, 0, LONGEST_ROW - 1)};
    row.length = bounded_count(&row, "length");
    row.padded = bounded_count(&row, "padded");
    /* As an input, a column would be read inside the loops, perhaps under a condition. */
    for (int i = 0; i < fusion->inputs.count + body->results.count; i++) {
        bool is_row = i < fusion->inputs.count && !(group->columns & bit(fusion->inputs.items[i]));
        row.operands[i] =
            row_memory(&row, is_row ? MEMORY_INPUT : MEMORY_OUTPUT, format(arena, "operand%d", i));
    }
    int last = find_stages(&row, body);
    find_kept_values(&row, body);
    for (int stage = 0; stage <= last; stage++)
        add_stage(&row, body, stage);
    Procedure procedure = finish_procedure(&graph, row.body, NULL);

    writer->in_macro = true;
    line(writer, "#define %s(T)", name);
    writer->indent++;
    emit_prologue(&row, writer);
    line(writer, "DV_EACH_ROW(length, padded) {");
    emit_pointers(&row, writer);
    print_procedure(&row.printer, writer, &procedure, row.names);
    line(writer, "}");
    writer->indent--;
    writer->in_macro = false;
    blank_line(writer);
    return row.kept_count;
}
