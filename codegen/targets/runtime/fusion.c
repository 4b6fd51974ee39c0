/* Fusions over elements. The body is a macro of the element type, which
 * <derivc/generated/element.h> compiles for each type and vector level. */
#include "targets/runtime/function.h"

static bool raises_on_settled_path(const Variant *variant, const Block *block) {
    EACH(instruction, block->instructions) {
        int side = settled_side(variant, instruction);
        if (instruction->kind == INSTRUCTION_RAISE ||
            (side >= 0 && raises_on_settled_path(variant, &instruction->blocks[side])))
            return true;
    }
    return false;
}

static void emit_variant(Emitter *emitter, const Variant *variant) {
    Writer *writer = emitter->writer;
    const Block *body = &emitter->function->body;
    if (variant->condition) {
        line(writer, "if (%s) {", bare(emitter->arena, use(emitter, variant->condition)));
        emit_variant(emitter, variant->sides[0]);
        line(writer, "} else {");
        emit_variant(emitter, variant->sides[1]);
        line(writer, "}");
        return;
    }
    emitter->variant = variant;
    line(writer, raises_on_settled_path(variant, body)
                     ? "for (int64_t element = 0; element < count; element++) {"
                     : "DV_EACH_ELEMENT(element) {");
    emit_block(emitter, body);
    for (int i = 0; i < body->results.count; i++)
        line(writer, "operand%d[element] = %s;", emitter->fusion->inputs.count + i,
             bare(emitter->arena, use_as(emitter, body->results.items[i], &float_type)));
    line(writer, "}");
}

static void emit_macro(Writer *writer, const char *name, const Fusion *fusion) {
    Arena *arena = writer->buffer.arena;
    Emitter emitter = start_emitter(writer, fusion->function, fusion);
    int outputs = fusion->function->body.results.count;
    writer->in_macro = true;
    line(writer, "#define %s(T)", name);
    writer->indent++;
    for (int i = 0; i < fusion->inputs.count + outputs; i++) {
        const char *operand = variable_name(&emitter, format(arena, "operand%d", i));
        line(writer, "%sT *%s = operands[%d];", i < fusion->inputs.count ? "const " : "", operand,
             i);
    }
    emit_parameters(&emitter, -1);
    emit_block(&emitter, &fusion->prologue);
    emit_variant(&emitter, fusion->variants);
    writer->indent--;
    writer->in_macro = false;
    blank_line(writer);
}

const char *emit_fusions(Writer *writer, const char *name, const Fusion *fusion, bool for_floats,
                         bool for_integers, const Fusion *for_complex) {
    emit_macro(writer, name, fusion);
    return emit_typed_fusions(writer, name, fusion, for_floats, for_integers, for_complex);
}

const char *emit_typed_fusions(Writer *writer, const char *name, const Fusion *fusion,
                               bool for_floats, bool for_integers, const Fusion *for_complex) {
    Arena *arena = writer->buffer.arena;
    int outputs = fusion->function->body.results.count;
    Buffer table = {.arena = arena};
    Buffer inputs = {.arena = arena};
    if (for_floats) {
        line(writer, "DV_DEFINE_FLOAT_FUSIONS(%s)", name);
        append_format(&table, "DV_FLOAT_FUSIONS(%s)", name);
    }
    if (for_integers) {
        line(writer, "DV_DEFINE_INTEGER_FUSION(%s)", name);
        append_item(&table, ", ", format(arena, "DV_INTEGER_FUSION(%s)", name));
    }
    bool has_steps = for_complex && can_be_steps(arena, for_complex);
    const char *complex_name = concatenate(arena, "complex_", name);
    if (has_steps) {
        blank_line(writer);
        emit_steps(writer, complex_name, for_complex, fusion->inputs);
        append_item(&table, ", ", format(arena, "DV_COMPLEX_STEPS(%s)", complex_name));
    } else if (for_complex) {
        blank_line(writer);
        emit_macro(writer, complex_name, for_complex);
        line(writer, "DV_DEFINE_COMPLEX_FUSION(%s)", complex_name);
        append_item(&table, ", ", format(arena, "DV_COMPLEX_FUSION(%s)", complex_name));
    }
    blank_line(writer);
    EACH(input, fusion->inputs)
        append_item(&inputs, ", ", format(arena, "%d", input));
    bool fails = fusion_can_fail(fusion) || (!has_steps && fusion_can_fail(for_complex));
    return format(arena,
                  "{.fusions = {%s}, .inputs = {%s}, .input_count = %d, .output_count = %d%s}",
                  buffer_text(&table), inputs.length ? inputs.chars : "0", fusion->inputs.count,
                  outputs, fails ? ", .can_fail = true" : "");
}
