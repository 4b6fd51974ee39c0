/* `derivc dump`: the resolved model as JSON, and the IR as text. */
#include "differentiate/program.h"
#include "report/json.h"
#include "report/report.h"

static json_t *name_list(Parameters parameters, Mask mask, const char *prefix) {
    json_t *list = json_array();
    for (int i = 0; i < parameters.count; i++)
        if (mask & bit(i))
            json_array_append_new(list, json_sprintf("%s%s", prefix, parameters.items[i].name));
    return list;
}

/* In the order of the key. */
static json_t *target_list(Parameters parameters, Ints targets) {
    json_t *list = json_array();
    EACH(target, targets)
        json_array_append_new(list, json_string(parameters.items[target].name));
    return list;
}

static json_t *value_names(Values values) {
    json_t *list = json_array();
    EACH(value, values)
        json_array_append_new(list, json_string(value->name));
    return list;
}

static json_t *describe_gradient(Spec *spec, const Derivative *derivative, const Formula *formula) {
    const Op *op = derivative->op;
    SavedTensors saved = find_saved_tensors(spec, op, formula);
    return json_pack(
        "{so so so so so?}", "inputs", target_list(op->signature->parameters, formula->targets),
        "named_gradients", name_list(op->signature->returns, formula->named_gradients, "grad_"),
        "saved_tensors", value_names(saved.whole), "saved_metadata", value_names(saved.metadata),
        "formula", formula->text ? json_text(formula->text->chars) : NULL);
}

static json_t *describe_tangents(const Derivative *derivative) {
    const Signature *signature = derivative->op->signature;
    json_t *list = json_array();
    EACH(formula, derivative->tangents) {
        /* PyTorch's model has every argument here for `auto_element_wise`, not only the tensor. */
        Mask tangents = formula->kind == FORMULA_AUTO_ELEMENT_WISE ? ~(Mask)0 : formula->tangents;
        json_array_append_new(
            list,
            json_pack("{so so sb so}", "outputs", target_list(signature->returns, formula->targets),
                      "tangents", name_list(signature->parameters, tangents, ""), "derived", false,
                      "formula", json_text(formula->text->chars)));
    }
    if (derivative->tangents.count == 0 && derivative->inputs && derivative->outputs)
        json_array_append_new(
            list,
            json_pack("{so so sb}", "outputs",
                      name_list(signature->returns, derivative->outputs, ""), "tangents",
                      name_list(signature->parameters, derivative->inputs, ""), "derived", true));
    return list;
}

static json_t *describe_entry(Spec *spec, const Derivative *derivative) {
    const Op *op = derivative->op;
    const Signature *signature = op->signature;
    json_t *gradients = json_array();
    EACH(formula, derivative->gradients)
        json_array_append_new(gradients, describe_gradient(spec, derivative, formula));
    return json_pack(
        "{ss so ss? so si so so so so so}", "op",
        op->stands_for ? op_name(op->stands_for) : op_name(op), "dispatch",
        json_text(derivative->dispatch), "node", derivative->node_name, "file",
        json_text(derivative->span.text->source->path), "line",
        span_start(spec->arena, derivative->span).line, "differentiable_inputs",
        name_list(signature->parameters, derivative->inputs, ""), "non_differentiable_inputs",
        name_list(signature->parameters, derivative->non_differentiable & ~op->captures, ""),
        "differentiable_outputs", name_list(signature->returns, derivative->outputs, ""),
        "backward", gradients, "forward", describe_tangents(derivative));
}

void dump_json(Buffer *out, Spec *spec) {
    start_json(spec->arena);
    json_t *entries = json_array();
    EACH(derivative, spec->derivatives)
        json_array_append_new(entries, describe_entry(spec, derivative));
    print_json(out, json_pack("{so}", "entries", entries));
}

static void print_titled(Buffer *out, const char *title, const Function *function) {
    if (!function)
        return;
    append_format(out, "# %s\n", title);
    print_function(out, function);
    append(out, "\n");
}

static void print_formulas(Buffer *out, const Derivative *derivative, Formulas formulas,
                           const char *kind) {
    EACH(formula, formulas)
        print_titled(out,
                     format(out->arena, "%s: %s of %s", op_name(derivative->op), kind,
                            excerpt(out->arena, formula->key)),
                     formula->function);
}

void dump_ir(Buffer *out, Spec *spec) {
    EACH(script, spec->scripts) {
        const char *name = script->definition->signature.name;
        if (script->function && script->has_closure) {
            append_format(out, "# %s: before lifting\n", name);
            print_with_closure(out, script->function, script->closure.lifted,
                               script->closure.capture_count);
            append(out, "\n");
            print_titled(out,
                         format(out->arena,
                                "%s: after lifting, it returns its results and the captured values",
                                name),
                         script->function);
            print_titled(
                out, format(out->arena, "%s: after lifting, the closure takes them first", name),
                script->closure.lifted);
        } else {
            print_titled(out, name, script->function);
        }
    }
    EACH(op, spec->ops)
        print_titled(out, format(out->arena, "%s: one element", op_name(op)), op->element);
    EACH(derivative, spec->derivatives) {
        print_formulas(out, derivative, derivative->gradients, "gradient");
        print_formulas(out, derivative, derivative->tangents, "tangent");
        const Program *program = make_program(spec, derivative->op, derivative);
        print_titled(out, format(out->arena, "%s: vjp", op_name(derivative->op)), program->vjp);
        print_titled(out, format(out->arena, "%s: jvp", op_name(derivative->op)), program->jvp);
    }
}
