/* What computes an op that PyTorch does not have. */
#include "targets/torch/function.h"

const char *place_text(Arena *arena, Span span) {
    const char *path = span.text->source->path;
    /* Generated files are committed, so they must not depend on where the spec lay. */
    bool is_outside = *path == '/' || starts_with(path, "../");
    return format(arena, "%s:%d", is_outside ? strrchr(path, '/') + 1 : path,
                  span_start(arena, span).line);
}

static const char *describe_elementwise(Arena *arena, const Op *op, const char *function) {
    static const char *const promotions[] = {"float", "common", "bool", "first"};
    Mask conditions = 0;
    Mask scalars = 0;
    for (int i = 0; i < op->signature->parameters.count; i++) {
        conditions |= is_condition(op, i) ? bit(i) : 0;
        scalars |= without_optional(parameter_of(op, i)->type) == &scalar_type ? bit(i) : 0;
    }
    Buffer text = {.arena = arena};
    append_format(&text, "ir.Elementwise(%s, \"%s\", %d", function, promotions[op->promotion],
                  op->signature->returns.count);
    if (conditions)
        append_format(&text, ", conditions=%s", python_positions(arena, conditions));
    if (scalars)
        append_format(&text, ", scalars=%s", python_positions(arena, scalars));
    if (op->complex_result)
        append_format(&text, ", of_complex=\"%s\"",
                      op->complex_result == COMPLEX_TO_REAL ? "real" : "complex");
    append(&text, ")");
    return buffer_text(&text);
}

static const char *put_expression(Module *module, Op *op, const char *name) {
    Arena *arena = module->spec->arena;
    const Function *element = simplify(arena, op->element);
    if (!element)
        return NULL;
    put_comment(&module->python,
                format(arena, "%s: %s", place_text(arena, yaml_span(op->expression)),
                       op->expression->text.chars));
    put_element_function(module, name, op, element);
    return describe_elementwise(arena, op, name);
}

const char *put_forward(Module *module, Op *op) {
    if (op->element)
        return put_expression(module, op,
                              concatenate(module->spec->arena, need_op(module, op), "_forward"));
    const Function *body = op_body(module->spec, op);
    return body ? put_script(module, op, "_forward", body) : NULL;
}

const char *put_script(Module *module, Op *op, const char *suffix, const Function *body) {
    Arena *arena = module->spec->arena;
    const char *name = concatenate(arena, need_op(module, op), suffix);
    Span span = op->script ? op->script->definition->signature.name_span : op->signature->span;
    put_comment(&module->python, format(arena, "%s: %s", place_text(arena, span), op_name(op)));
    put_function(module, name, body);
    return name;
}
