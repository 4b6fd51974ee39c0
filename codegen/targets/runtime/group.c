/* The fusion that a run of operations tries first. */
#include "optimise/group.h"

#include "targets/runtime/function.h"

typedef struct {
    Writer *writer;
    const char *function;
    int count;
} Tables;

static const char *group_name(Arena *arena, const char *function, int number) {
    return format(arena, "group%d_in_%s", number, function);
}

static const char *mask_text(Arena *arena, Mask mask) {
    return format(arena, "0x%llx", (unsigned long long)mask);
}

static const char *output_text(Arena *arena, const GroupOutput *output) {
    Buffer text = {.arena = arena};
    append_format(&text, "{.sources = %s", mask_text(arena, output->sources));
    if (output->summed_to)
        append_format(&text, ", .summed_to = %s, .wanted = %d", mask_text(arena, output->summed_to),
                      output->wanted);
    if (output->reader)
        append_format(&text, ", .is_reduced = true, .dims = %d%s", output->dims,
                      has_trait(op_facts(output->reader->op), TRAIT_MEAN) ? ", .is_mean = true"
                                                                          : "");
    append(&text, output->is_bool ? ", .is_bool = true" : "");
    append(&text, output->is_column ? ", .is_column = true" : "");
    append(&text, output->drops_row ? ", .drops_row = true}" : "}");
    return buffer_text(&text);
}

static void emit_spans(Writer *writer, Masks spans) {
    Buffer text = {.arena = writer->buffer.arena};
    EACH(span, spans)
        append_item(&text, ", ", mask_text(text.arena, span));
    if (text.length)
        line(writer, ".spans = (const uint32_t[]){%s}, .span_count = %d,", text.chars, spans.count);
}

static void emit_fields(Writer *writer, const Instruction *instruction, const char *kernel) {
    Arena *arena = writer->buffer.arena;
    const Group *group = instruction->group;
    Mask scalars = 0;
    Mask optional = 0;
    for (int i = 0; i < instruction->inputs.count; i++) {
        const Type *type = instruction->inputs.items[i]->type;
        scalars |= without_optional(type) == &scalar_type ? bit(i) : 0;
        optional |= holds_tensors(type) && type->kind == TYPE_OPTIONAL ? bit(i) : 0;
    }
    line(writer, ".kernel = %s,", kernel);
    line(writer, ".numbers = %s, .conditions = %s, .absent = %s,", mask_text(arena, group->numbers),
         mask_text(arena, group->conditions), mask_text(arena, group->absent));
    line(writer, ".optional = %s, .scalars = %s, .shaping = %s,", mask_text(arena, optional),
         mask_text(arena, scalars), mask_text(arena, group->shaping));
    if (group->required)
        line(writer, ".required = %s,", mask_text(arena, group->required));
    emit_spans(writer, group->spans);
    Buffer outputs = {.arena = arena};
    EACH(output, group->outputs)
        append_item(&outputs, ", ", output_text(arena, &output));
    line(writer, ".outputs = (const dv_group_output[]){%s},", outputs.chars);
}

void emit_group_table(Writer *writer, const char *name, const Instruction *instruction) {
    Arena *arena = writer->buffer.arena;
    const Group *group = instruction->group;
    const char *macro = concatenate(arena, "fusion_of_", name);
    line(writer, "/* %s */", describe_group(arena, group));
    int kept = group->reduces ? emit_row_macro(writer, macro, group) : 0;
    const char *kernel = (group->reduces ? emit_typed_fusions : emit_fusions)(
        writer, macro, group->fusion, true, false, NULL);
    line(writer, "static const %s %s = {", group->reduces ? "dv_row_group" : "dv_group", name);
    if (group->reduces) {
        line(writer, ".columns = %s, .dims = %s, .shapes = %s, .kept = %d,",
             mask_text(arena, group->columns), mask_text(arena, group->dims),
             mask_text(arena, group->shapes), kept);
        emit_spans(writer, group->column_spans);
        line(writer, ".group = {");
    }
    emit_fields(writer, instruction, kernel);
    if (group->reduces)
        line(writer, "},");
    line(writer, "};");
    blank_line(writer);
}

static bool emit_table(const Instruction *instruction, void *context) {
    Tables *tables = context;
    if (instruction->kind == INSTRUCTION_GROUP)
        emit_group_table(
            tables->writer,
            group_name(tables->writer->buffer.arena, tables->function, tables->count++),
            instruction);
    return false;
}

void emit_group_tables(Writer *writer, const char *name, const Function *function) {
    find_instruction(&function->body, emit_table, &(Tables){writer, name, 0});
}

const char *emit_group_call(Emitter *emitter, const Instruction *instruction, const char *applies) {
    Arena *arena = emitter->arena;
    const char *results = variable_name(emitter, "fused");
    Buffer inputs = {.arena = arena};
    EACH(input, instruction->inputs)
        append_item(&inputs, ", ",
                    format(arena, "{.%s = %s}", value_member(input->type),
                           bare(arena, use(emitter, input))));
    line(emitter->writer, "dv_tensor *%s[%d];", results, instruction->outputs.count - 1);
    line(emitter->writer, "bool %s = %s(scope, &%s, (const dv_value[]){%s}, %s);", applies,
         instruction->group->reduces ? "dv_run_row_group"
         : instruction->group->sums  ? "dv_run_summing_group"
                                     : "dv_run_group",
         group_name(arena, emitter->name, emitter->group_count++), inputs.chars, results);
    return results;
}
