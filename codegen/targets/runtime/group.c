/* The fusion that a run of elementwise operations tries first. */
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

static const char *outputs_text(Arena *arena, const Group *group) {
    Buffer text = {.arena = arena};
    EACH(output, group->outputs)
        append_item(&text, ", ",
                    format(arena, "{.sources = 0x%llx%s}", (unsigned long long)output.sources,
                           output.summed_to
                               ? format(arena, ", .summed_to = 0x%llx, .wanted = %d",
                                        (unsigned long long)output.summed_to, output.wanted)
                           : output.is_bool ? ", .is_bool = true"
                                            : ""));
    return buffer_text(&text);
}

static bool emit_table(const Instruction *instruction, void *context) {
    if (instruction->kind != INSTRUCTION_GROUP)
        return false;
    Tables *tables = context;
    Writer *writer = tables->writer;
    Arena *arena = writer->buffer.arena;
    const Group *group = instruction->group;
    const char *name = group_name(arena, tables->function, tables->count++);
    Buffer spans = {.arena = arena};
    EACH(span, group->spans)
        append_item(&spans, ", ", format(arena, "0x%llx", (unsigned long long)span));
    Mask scalars = 0;
    Mask optional = 0;
    for (int i = 0; i < instruction->inputs.count; i++) {
        const Type *type = instruction->inputs.items[i]->type;
        scalars |= without_optional(type) == &scalar_type ? bit(i) : 0;
        optional |= holds_tensors(type) && type->kind == TYPE_OPTIONAL ? bit(i) : 0;
    }
    line(writer, "/* %s */", describe_group(arena, group));
    const char *kernel = emit_fusions(writer, concatenate(arena, "fusion_of_", name), group->fusion,
                                      true, false, NULL);
    line(writer, "static const dv_group %s = {", name);
    line(writer, ".kernel = %s,", kernel);
    line(writer, ".numbers = 0x%llx, .conditions = 0x%llx, .absent = 0x%llx,",
         (unsigned long long)group->numbers, (unsigned long long)group->conditions,
         (unsigned long long)group->absent);
    line(writer, ".optional = 0x%llx, .scalars = 0x%llx, .shaping = 0x%llx,",
         (unsigned long long)optional, (unsigned long long)scalars,
         (unsigned long long)group->shaping);
    if (group->required)
        line(writer, ".required = 0x%llx,", (unsigned long long)group->required);
    if (spans.length)
        line(writer, ".spans = (const uint32_t[]){%s}, .span_count = %d,", spans.chars,
             group->spans.count);
    line(writer, ".outputs = (const dv_group_output[]){%s},", outputs_text(arena, group));
    line(writer, "};");
    blank_line(writer);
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
    line(emitter->writer, "bool %s = dv_run_group(scope, &%s, (const dv_value[]){%s}, %s);",
         applies, group_name(arena, emitter->name, emitter->group_count++), inputs.chars, results);
    return results;
}
