/* Procedures as C statements. */
#include "nest/text.h"

#include <inttypes.h>

static const char *const counter_names[] = {"i", "j", "k", "l", "m", "n"};

const char *local_name(Arena *arena, const char *name) {
    static const char reserved[] = "i j k l m n work memcpy int32_t uint8_t uint32_t uint64_t";
    const char *valid = c_identifier(arena, is_identifier(name) ? name : "value");
    return is_one_of(valid, reserved) || is_math_name(valid) ? concatenate(arena, valid, "_")
                                                             : valid;
}

/* With no name, it makes one up. */
static const char *take_name(Scope *scope, const char *name) {
    const char *wanted = name ? local_name(scope->arena, name) : "t";
    for (;;) {
        int earlier = table_count(scope->arena, &scope->taken, wanted);
        if (earlier == 0 && name)
            return wanted;
        const char *numbered = format(scope->arena, "%s%s%d", wanted,
                                      !name || ends_with(wanted, "_") ? "" : "_", earlier + 1);
        if (table_count(scope->arena, &scope->taken, numbered) == 0)
            return numbered;
    }
}

static void print_table(Scope *scope, const Memory *table, const char *name) {
    enum { LINE = 80 };
    line(&scope->tables, "static const %s %s[] = {", sort_name(table->sort), name);
    Buffer items = {.arena = scope->arena};
    for (int64_t i = 0; i < table->count; i++) {
        append_item(&items, ", ", scalar_text(scope, table->constants[i]));
        if (items.length > LINE || i == table->count - 1) {
            line(&scope->tables, "%s,", items.chars);
            items = (Buffer){.arena = scope->arena};
        }
    }
    line(&scope->tables, "};");
}

const char *memory_name(Scope *scope, const Memory *memory) {
    memory = storage_of(memory);
    if (memory->kind == MEMORY_INPUT || memory->kind == MEMORY_OUTPUT) {
        *table_slot(scope->arena, &scope->used, memory->name) = scope;
        return memory->name;
    }
    const char *name = map_get(&scope->names, memory);
    if (!name) {
        name = take_name(scope, memory->name        ? memory->name
                                : memory->constants ? "table"
                                                    : "array");
        map_set(scope->arena, &scope->names, memory, (void *)name);
        if (memory->constants)
            print_table(scope, memory, name);
    }
    return name;
}

static void print_store(Scope *scope, Writer *writer, const Action *store) {
    const Memory *memory = store->memory;
    const char *place = element_text(scope, memory, store->place);
    const char *value = scalar_text(scope, store->value);
    if (memory->element_type)
        line(writer, "%s = (%s)(%s);", place, memory->element_type, value);
    else if (store->join == JOIN_REPLACE)
        line(writer, "%s = %s;", place, value);
    else if (store->join == JOIN_ADD && memory->sort == SORT_INT)
        line(writer, "%s = dv_add_int(%s, %s);", place, place, value);
    else if (memory->sort == SORT_BOOL)
        line(writer, "%s %c= %s;", place, store->join == JOIN_MINIMUM ? '&' : '|', value);
    else if (store->join == JOIN_ADD)
        line(writer, "%s += %s;", place, value);
    else
        line(writer, "%s = %s(%s, %s);", place,
             extreme_name(scope->arena, store->join == JOIN_MINIMUM, memory->sort), place, value);
}

static void print_sequence(Scope *scope, Writer *writer, const Sequence *sequence);

static void print_loop(Scope *scope, Writer *writer, const Action *loop) {
    int depth = loop->body->depth - 1;
    const char *name =
        depth < COUNT_OF(counter_names) ? counter_names[depth] : take_name(scope, "i");
    const char *count = scalar_text(scope, loop->value);
    const Scalar *counter = loop->body->counter;
    /* GCC may move an outer counter's step into a short inner loop. If that is narrower than a
     * double, it then halves the vectors. */
    const char *type = scope->procedure->is_number[counter->id] || counter->high >= INT32_MAX - 1
                           ? type_text(counter)
                           : "long";
    map_set(scope->arena, &scope->names, counter, (void *)name);
    if (loop->is_independent)
        line(writer, "DV_VECTOR_LOOP");
    if (loop->is_reversed)
        line(writer, "for (%s %s = %s - 1; %s >= 0; %s--) {", type, name, count, name, name);
    else
        line(writer, "for (%s %s = 0; %s < %s; %s++) {", type, name, name, count, name);
    print_sequence(scope, writer, loop->body);
    line(writer, "}");
}

static void print_let(Scope *scope, Writer *writer, const Scalar *scalar) {
    if (scope->procedure->is_inlined[scalar->id])
        return;
    const char *formula = formula_text(scope, scalar);
    const char *name = take_name(scope, scalar->name);
    line(writer, "const %s %s = %s;", type_text(scalar), name, formula);
    map_set(scope->arena, &scope->names, scalar, (void *)name);
}

static void print_action(Scope *scope, Writer *writer, const Action *action) {
    const Memory *memory = action->memory;
    const char *name = NULL;
    switch (action->kind) {
    case ACTION_DECLARE:
        line(writer, "%s %s%s;", sort_name(memory->sort), memory_name(scope, memory),
             memory->count > 1 ? format(scope->arena, "[%" PRId64 "]", memory->count) : "");
        break;
    case ACTION_STORE:
        print_store(scope, writer, action);
        break;
    case ACTION_COPY:
        name = memory_name(scope, memory);
        if (storage_of(memory) != storage_of(action->source))
            line(writer, "memcpy(%s, %s, %" PRId64 " * sizeof *%s);", name,
                 memory_name(scope, action->source), memory->count, name);
        break;
    case ACTION_LOOP:
        print_loop(scope, writer, action);
        break;
    case ACTION_BREAK_UNLESS:
        line(writer, "if (%s)", condition_against(scope, action->value));
        line(writer, "    break;");
        break;
    case ACTION_LET:
        print_let(scope, writer, action->value);
        break;
    }
}

static void print_sequence(Scope *scope, Writer *writer, const Sequence *sequence) {
    for (int i = 0; i < sequence->actions.count; i++)
        print_action(scope, writer, &sequence->actions.items[i]);
}

void print_procedure(Printer *printer, Writer *writer, const Procedure *procedure,
                     Strings parameters) {
    Arena *arena = printer->graph->arena;
    Writer body = {.buffer.arena = arena, .indent = writer->indent, .in_macro = writer->in_macro};
    Scope scope = {.printer = printer, .arena = arena, .procedure = procedure, .tables = body};
    EACH(parameter, parameters)
        table_count(arena, &scope.taken, parameter);
    EACH(memory, procedure->work) {
        const char *type = sort_name(memory->sort);
        line(&body, "%s *const %s = (%s *)work + %" PRId64 ";", type, memory_name(&scope, memory),
             type, *(const int64_t *)map_get(&procedure->offsets, memory));
        *table_slot(arena, &scope.used, "work") = &scope;
    }
    print_sequence(&scope, &body, procedure->body);
    if (procedure->result)
        line(&body, "return %s;", scalar_text(&scope, procedure->result));
    EACH(parameter, parameters)
        if (!table_get(&scope.used, parameter))
            line(writer, "(void)%s;", parameter);
    append(&writer->buffer, buffer_text(&scope.tables.buffer));
    append(&writer->buffer, buffer_text(&body.buffer));
}

const char *routine_name(Printer *printer, const Routine *routine) {
    Graph *graph = printer->graph;
    Arena *arena = graph->arena;
    const char *name = map_get(&printer->printed_routines, routine);
    if (name)
        return name;
    name = format(arena, "dv_%s_%d", routine->name,
                  table_count(arena, &printer->routine_names, routine->name) + 1);
    map_set(arena, &printer->printed_routines, routine, (void *)name);
    Scalar *result = routine->result;
    Sequence *body = lower_arrays(graph, (Outputs){0}, &result, true);
    Procedure procedure = finish_procedure(graph, body, result);
    Buffer declared = {.arena = arena};
    Strings names = {0};
    EACH(parameter, routine->parameters) {
        append_item(&declared, ", ",
                    format(arena, "%s %s", sort_name(parameter->sort), parameter->name));
        PUSH(arena, names, parameter->name);
    }
    line(printer->routines, "static %s %s(%s) {", sort_name(result->sort), name,
         names.count ? declared.chars : "void");
    print_procedure(printer, printer->routines, &procedure, names);
    line(printer->routines, "}");
    blank_line(printer->routines);
    return name;
}
