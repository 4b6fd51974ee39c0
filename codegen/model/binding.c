/* What ties one op to another, once all are declared. */
#include "model/load.h"

static void bind_in_place(Spec *spec, Op *op) {
    const char *name =
        arena_copy(spec->arena, op->signature->name, strlen(op->signature->name) - 1);
    for (const Callee *callee = find_callees(spec, name); callee; callee = callee->next) {
        if (callee->op &&
            have_same_types(callee->signature->parameters, op->signature->parameters) &&
            callee->signature->returns.count == 1 && op->signature->returns.count == 1 &&
            return_of(callee->op, 0)->type->kind == TYPE_TENSOR && !returns_a_view(callee->op)) {
            op->implementation = IMPLEMENTATION_IN_PLACE;
            op->functional = callee->op;
            return;
        }
    }
}

static void bind_sparse_form(Spec *spec, Op *form, const Yaml *yaml) {
    if (!expect_text(spec, yaml, "the name of an op"))
        return;
    Op *op = find_op(spec, yaml->text.chars);
    if (!op && is_broken_op(spec, yaml->text.chars))
        return;
    const char *fault = NULL;
    if (!op)
        fault = "is not an op";
    else if (spec->library)
        fault = "cannot get a sparse form outside the base spec; use 'sparse' and 'is_sparse()'";
    else if (op->sparse || op->sparse_form)
        fault = "already takes sparse tensors";
    else if (changes_an_argument(op))
        fault = "is in place; give its functional op a sparse form";
    else if (!have_same_types(op->signature->parameters, form->signature->parameters) ||
             !have_same_types(op->signature->returns, form->signature->returns))
        fault = "has other types of arguments or returns than its sparse form";
    else
        op->sparse_form = form;
    if (fault)
        report(spec->diagnostics, RULE_INVALID_IMPLEMENTATION, yaml_span(yaml), "'%s' %s",
               excerpt(spec->arena, yaml_span(yaml)), fault);
}

static void bind_call(Spec *spec, Op *op, const Yaml *yaml) {
    if (!expect_text(spec, yaml, "the name of an op"))
        return;
    Op *callee = find_op(spec, yaml->text.chars);
    if (callee)
        PUSH(spec->arena, op->calls, callee);
    else if (!is_broken_op(spec, yaml->text.chars))
        report(spec->diagnostics, RULE_INVALID_IMPLEMENTATION, yaml_span(yaml), "'%s' is not an op",
               excerpt(spec->arena, yaml_span(yaml)));
}

static void bind_named_ops(Spec *spec, Op *op) {
    set_subject(spec, op_name(op), op->signature->span);
    const Yaml *yaml = yaml_get(op->item, "sparse_form_of");
    if (yaml)
        bind_sparse_form(spec, op, yaml);
    yaml = yaml_get(op->item, "calls");
    YamlItems callees = yaml ? one_or_many(spec->arena, yaml) : (YamlItems){0};
    EACH(callee, callees)
        bind_call(spec, op, callee);
    read_batching(spec, op);
}

bool names_other_ops(const Yaml *item) {
    return yaml_get(item, "sparse_form_of") || yaml_get(item, "calls") ||
           yaml_get(item, "batching");
}

void bind_ops(Spec *spec) {
    EACH(op, spec->ops)
        if (op->is_in_place && op->implementation == IMPLEMENTATION_NONE)
            bind_in_place(spec, op);
    EACH(op, spec->ops)
        if (op->names_other_ops)
            bind_named_ops(spec, op);
}
