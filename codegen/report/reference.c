/* `derivc dump --markdown`: the reference of the ops. */
#include <stdlib.h>

#include "differentiate/program.h"
#include "model/load.h"
#include "report/report.h"
#include "targets/runtime/c_types.h"
#include "trace/trace.h"

static int compare_ops(const void *left, const void *right) {
    return strcmp(op_name(*(Op *const *)left), op_name(*(Op *const *)right));
}

/* A code span in a table's cell. */
static const char *code(Arena *arena, const char *text) {
    Buffer cell = {.arena = arena};
    const char *fence = strchr(text, '`') ? "`` " : "`";
    append(&cell, fence);
    for (const char *at = collapse_spaces(arena, text); *at; at++) {
        append(&cell, *at == '|' ? "\\" : "");
        append_bytes(&cell, at, 1);
    }
    append(&cell, fence[1] ? " ``" : "`");
    return buffer_text(&cell);
}

/* Without the placements, which neither C nor scripts have. */
static const char *short_schema(Arena *arena, const Op *op) {
    Buffer parameters = {.arena = arena};
    Buffer returns = {.arena = arena};
    EACH(parameter, op->signature->parameters) {
        if (is_placement(parameter.type))
            continue;
        append_item(&parameters, ", ",
                    format(arena, "%s %s", type_name(arena, parameter.type), parameter.name));
        if (parameter.default_value)
            append_item(&parameters, "=", span_text(arena, parameter.default_value->span));
    }
    EACH(result, op->signature->returns) {
        append_item(&returns, ", ", type_name(arena, result.type));
        if (result.has_name)
            append_item(&returns, " ", result.name);
    }
    return format(arena, op->signature->returns.count == 1 ? "%s(%s) -> %s" : "%s(%s) -> (%s)",
                  op_name(op), buffer_text(&parameters), buffer_text(&returns));
}

static const char *gradient_summary(Spec *spec, Op *op) {
    if (op->functional || (op->is_in_place && !op->derivative))
        return "in place";
    if (!is_differentiable(spec, op))
        return "";
    return op->derivative
               ? names_of(spec->arena, op->signature->parameters, op->derivative->inputs, "`")
               : "composite";
}

void dump_reference(Buffer *out, Spec *spec) {
    Arena *arena = spec->arena;
    static const char *const marks[] = {"no", "partly", "yes"};
    Tracer tracer = {.spec = spec, .arena = arena, .programs = NEW(arena, Map)};
    Map coverages = {0};
    Ops ops = {0};
    if (spec->is_meant_for_us && !spec->library) /* only an extension has had them read */
        read_kernels(spec);
    EACH(op, spec->ops)
        if (!op->is_internal && *op_name(op) != '_')
            PUSH(arena, ops, op);
    if (ops.count)
        qsort((void *)ops.items, (size_t)ops.count, sizeof(Op *), compare_ops);
    append(
        out,
        "# Ops\n\n"
        "`derivc dump --markdown` writes this page from the spec. An op means what PyTorch's op of "
        "that name\n"
        "does. In C, `dv_NAME` takes the arguments that have no default, and `dv_NAME_with` takes "
        "all. *Gradients*\n"
        "has the inputs with a gradient; a composite is differentiated through the ops that "
        "it calls,\n"
        "and an in-place op as the op without the `_`. Ops that start with `_` are not listed.\n\n"
        "*Stand-alone* says whether the op compiles to C with no runtime. That C has no random "
        "numbers, complex or sparse\n"
        "tensors, eigenvalues, singular values, or sizes that depend on the data. An op marked "
        "\"partly\" needs\n"
        "one of those for some arguments, as `dropout` does in training. No op there updates "
        "running statistics.\n\n"
        "| Op | C | Gradients | Stand-alone |\n|---|---|---|---|\n");
    EACH(op, ops)
        append_format(out, "| %s | %s | %s | %s |\n", code(arena, short_schema(arena, op)),
                      code(arena, c_symbol(arena, op, "")), gradient_summary(spec, op),
                      marks[coverage_of(&tracer, &coverages, op)]);
}
