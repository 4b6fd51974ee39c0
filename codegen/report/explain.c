/* `derivc explain`: an op's formulas, what each saves, and its tangent. */
#include "optimise/plan.h"
#include "report/report.h"
#include "support/suggest.h"

static const char *formula_text(Arena *arena, const Derivative *derivative,
                                const Formula *formula) {
    if (formula->text)
        return collapse_spaces(arena, formula->text->chars);
    return derivative->origin == ORIGIN_CLOSURE
               ? "(the closure)"
               : "(differentiated from the elementwise expression)";
}

/* The spec does not give the dtypes of most tensors, so an index is known by its name. */
static int bytes_per_element(const Op *op, const Value *saved) {
    unsigned dtypes =
        op->dtypes && saved->id < op->signature->parameters.count ? op->dtypes[saved->id] : 0;
    if (dtypes == DTYPES_BOOL || (!dtypes && is_one_of(saved->name, "mask condition")))
        return 1;
    return (dtypes && !(dtypes & DTYPES_FLOATING)) || is_one_of(saved->name, "index indices") ? 8
                                                                                              : 4;
}

static void explain_saved(Buffer *out, Spec *spec, const Derivative *derivative,
                          const Formula *formula) {
    SavedTensors saved = find_saved_tensors(spec, derivative->op, formula);
    Buffer tensors = {.arena = spec->arena};
    Buffer metadata = {.arena = spec->arena};
    int bytes = 0;
    EACH(tensor, saved.whole) {
        append_item(&tensors, ", ", tensor->name);
        bytes += bytes_per_element(derivative->op, tensor);
    }
    EACH(tensor, saved.metadata)
        append_item(&metadata, ", ", tensor->name);
    append_format(out, "    saves %s: %d bytes per element in float32\n",
                  tensors.length ? tensors.chars : "no tensor", bytes);
    if (metadata.length)
        append_format(out, "    and only the shape and dtype of %s\n", metadata.chars);
}

static void explain_tangent(Buffer *out, Spec *spec, const Plan *plan) {
    const Derivative *derivative = plan->derivative;
    EACH(formula, derivative->tangents)
        append_format(
            out, "  tangent of %s: %s\n",
            names_of(spec->arena, plan->op->signature->returns, mask_of(formula->targets), ""),
            formula_text(spec->arena, derivative, formula));
    const Op *missing = plan->missing_entry;
    if (missing)
        append_format(out, "  first-order: its %s an entry for '%s'\n",
                      derivative->tangents.count ? "second derivative needs"
                                                 : "tangent and second derivative need",
                      op_name(missing));
    else if (derivative->tangents.count == 0 && derivative->inputs)
        append_format(
            out, "  tangent: derived, %s\n",
            plan->tangent_rule == TANGENT_DIAGONAL
                ? "as the sum of the gradient formulas with each input's tangent for 'grad'"
                : "by differentiating the gradient formulas with respect to 'grad'");
}

static void explain_derivative(Buffer *out, Spec *spec, const Derivative *derivative) {
    Arena *arena = spec->arena;
    Parameters parameters = derivative->op->signature->parameters;
    const Plan *plan = plan_op(spec, derivative->op, derivative);
    append_format(out, "  %s, %s, at %s:%d\n",
                  derivative->node_name ? derivative->node_name : "no backward node",
                  derivative->dispatch, derivative->span.text->source->path,
                  span_start(arena, derivative->span).line);
    EACH(formula, derivative->gradients) {
        append_format(out, "  gradient of %s: %s\n",
                      names_of(arena, parameters, mask_of(formula->targets), ""),
                      formula_text(arena, derivative, formula));
        explain_saved(out, spec, derivative, formula);
    }
    if (derivative->non_differentiable & ~derivative->op->captures)
        append_format(out, "  not differentiable: %s\n",
                      names_of(arena, parameters,
                               derivative->non_differentiable & ~derivative->op->captures, ""));
    if (plan->gradient_loops.count)
        append_format(out, "  one fused loop gives the gradient of %s\n",
                      names_of(arena, parameters, LAST(plan->gradient_loops)->computes, ""));
    explain_tangent(out, spec, plan);
}

static void explain(Buffer *out, Spec *spec, const Op *op) {
    const Op *meant = op->functional ? op->functional : op;
    append_format(out, "%s%s\n", out->length ? "\n" : "",
                  collapse_spaces(spec->arena, op->signature->span.text->chars));
    if (op->expression)
        append_format(out, "  elementwise: %s\n",
                      collapse_spaces(spec->arena, op->expression->text.chars));
    if (op->functional)
        append_format(out, "  in place: it uses the entry of '%s'\n", op_name(meant));
    size_t before = out->length;
    EACH(derivative, spec->derivatives)
        if (derivative->op == meant || derivative->op->stands_for == meant)
            explain_derivative(out, spec, derivative);
    if (out->length == before)
        append(out, is_composite(meant)
                        ? "  composite: it is differentiated through the ops that it calls\n"
                        : "  it has no entry\n");
}

const char *explain_op(Buffer *out, Spec *spec, const char *name) {
    Suggestion suggestion = {.word = name};
    if (ends_with(name, ".default"))
        name = arena_copy(spec->arena, name, strlen(name) - strlen(".default"));
    EACH(op, spec->ops) {
        if (!op->is_internal &&
            (same(op_name(op), name) || same(op->signature->name, suggestion.word)))
            explain(out, spec, op);
        suggest(&suggestion, op->signature->name);
        suggest(&suggestion, op_name(op));
    }
    return out->length ? NULL
                       : format(spec->arena, "no op is named '%s'%s", name,
                                suggestion_text(spec->arena, &suggestion));
}
