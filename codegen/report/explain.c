/* `derivc explain`: an op's formulas, what each saves, and its tangent. */
#include "optimise/group.h"
#include "report/report.h"
#include "support/suggest.h"
#include "targets/runtime/plan.h"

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

typedef struct {
    Buffer *out;
    Spec *spec;
    const char *lead; /* of each line */
    int region_count;
} Listing;

static bool explain_group(const Instruction *instruction, void *context) {
    const Listing *listing = context;
    if (instruction->kind == INSTRUCTION_GROUP)
        append_format(listing->out, "%sone fusion for %s\n", listing->lead,
                      describe_group(listing->spec->arena, instruction->group));
    return false;
}

static void explain_groups(Buffer *out, Spec *spec, const char *lead, const Function *function) {
    if (function)
        find_instruction(&function->body, explain_group, &(Listing){out, spec, lead, 0});
}

/* The ops and fusions that run when every fusion applies; of a branch, the first side that has any.
 */
static void explain_steps(Listing *listing, const Block *block) {
    EACH(instruction, block->instructions) {
        if (instruction->op && !returns_a_view(instruction->op) && !is_composite(instruction->op))
            append_format(listing->out, "%s%s\n", listing->lead, op_name(instruction->op));
        explain_group(instruction, listing);
        const Instruction *condition =
            instruction->kind == INSTRUCTION_IF ? instruction->inputs.items[0]->instruction : NULL;
        size_t before = condition && condition->group ? 0 : listing->out->length;
        for (int i = 0; i < block_count(instruction) && listing->out->length == before; i++)
            explain_steps(listing, &instruction->blocks[i]);
    }
}

static bool explain_region(const Instruction *instruction, void *context) {
    Listing *listing = context;
    Op *op = instruction->op;
    if (!op || !op->derivative || !op->derivative->region)
        return false;
    Spec *spec = listing->spec;
    const Plan *plan = plan_op(spec, op, op->derivative);
    Buffer saved = {.arena = spec->arena};
    for (int i = 0; plan->saved && i < layout_of(op).seeds; i++) {
        int result = i - layout_of(op).results;
        const Parameter *value = result < 0 ? parameter_of(op, i) : return_of(op, result);
        if (plan->saved[i].values && holds_tensors(value->type))
            append_item(&saved, ", ", value->name);
    }
    append_format(listing->out, "  %s, differentiated ahead of time\n    saves %s\n",
                  op->derivative->node_name, saved.length ? saved.chars : "no tensor");
    if (plan->body && plan->gradients) {
        explain_steps(&(Listing){listing->out, spec, "    forward: ", 0}, &plan->body->body);
        explain_steps(&(Listing){listing->out, spec, "    backward: ", 0}, &plan->gradients->body);
    }
    listing->region_count++;
    return false;
}

static void explain_composite(Buffer *out, Spec *spec, Op *op) {
    const Function *body = plan_op(spec, op, NULL)->body;
    Listing listing = {out, spec, "", 0};
    if (body)
        find_instruction(&body->body, explain_region, &listing);
    append(out, listing.region_count
                    ? "  composite: the rest is differentiated through the ops that it calls\n"
                    : "  composite: it is differentiated through the ops that it calls\n");
    explain_groups(out, spec, "  where nothing is recorded: ", body);
}

static void explain_tangent(Buffer *out, Spec *spec, const Plan *plan) {
    const Derivative *derivative = plan->derivative;
    EACH(formula, derivative->tangents)
        append_format(
            out, "  tangent of %s: %s\n",
            names_of(spec->arena, plan->op->signature->returns, mask_of(formula->targets), ""),
            formula_text(spec->arena, derivative, formula));
    const Op *missing = plan->program->missing_entry;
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
            : plan->tangents
                ? "by transposing the gradient formulas"
                : "at run time, by differentiating the gradient formulas with respect to 'grad'");
}

static void explain_derivative(Buffer *out, Spec *spec, Derivative *derivative) {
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
    if (plan->gradient_fusions.count)
        append_format(out, "  one fusion gives the gradient of %s\n",
                      names_of(arena, parameters, LAST(plan->gradient_fusions)->computes, ""));
    explain_groups(out, spec, "  forward: ", plan->body);
    explain_groups(out, spec, "  backward: ", plan->gradients);
    explain_tangent(out, spec, plan);
    explain_groups(out, spec, "  tangent: ", plan->tangents);
    if (plan->tangent_fusion)
        append(out, "  one fusion gives the tangent if every input has one\n");
}

static void explain(Buffer *out, Spec *spec, Op *op) {
    Op *meant = op->functional ? op->functional : op;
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
    if (out->length == before && is_composite(meant))
        explain_composite(out, spec, meant);
    else if (out->length == before)
        append(out, "  it has no entry\n");
}

const char *explain_op(Buffer *out, Spec *spec, const char *name) {
    Suggestion suggestion = {.word = name};
    EACH(op, spec->ops) {
        if (answers_to(op, name))
            explain(out, spec, op);
        suggest(&suggestion, op->signature->name);
        suggest(&suggestion, op_name(op));
    }
    return out->length ? NULL
                       : format(spec->arena, "no op is named '%s'%s", name,
                                suggestion_text(spec->arena, &suggestion));
}
