/* An op's derivatives, and what its node saves for them. */
#include "targets/torch/package.h"

bool takes_complex(const Op *op) {
    bool takes = op->complex_result || declared_linear_inputs(op);
    for (int i = 0; op->dtypes && i < op->signature->parameters.count; i++)
        takes |= op->dtypes[i] & DTYPES_COMPLEX;
    return takes;
}

static void put_formulas(Package *package, const Op *op, Formulas formulas, const char *otherwise) {
    Arena *arena = package->module.spec->arena;
    EACH(formula, formulas) {
        const char *text = formula->text ? format(arena, "%s: %s", excerpt(arena, formula->key),
                                                  formula->text->chars)
                                         : otherwise;
        put_comment(&package->module.python,
                    format(arena, "%s: %s", place_text(arena, formula->key), text));
    }
    if (!formulas.count)
        put_comment(&package->module.python, format(arena, "%s: %s", op_name(op), otherwise));
}

/* A stand-in has a tensor's shape and dtype, but not its strides. */
static void add_saves(Arena *arena, const Program *program, const Reads *saved, Strings *fields) {
    bool is_laid_out = find_instruction(&program->vjp->body, reads_layout, NULL);
    Strings saves = {0};
    Strings measures = {0};
    for (int i = 0; i < layout_of(program->op).seeds; i++) {
        Reads reads = saved[i];
        Mask readers = reads.values | (is_laid_out ? reads.metadata : 0);
        if (!holds_tensors(program->vjp->parameters.items[i]->type))
            continue;
        if (readers)
            PUSH(arena, saves, format(arena, "%d: %s", i, python_positions(arena, readers)));
        if (reads.metadata & ~readers)
            PUSH(arena, measures, format(arena, "%d", i));
    }
    if (saves.count)
        PUSH(arena, *fields, format(arena, "saves={%s}", joined(arena, saves)));
    if (measures.count)
        PUSH(arena, *fields, concatenate(arena, "measures=", python_tuple(arena, measures)));
}

static void add_gradient_fusions(Package *package, const Op *op, Strings *fields) {
    Arena *arena = package->module.spec->arena;
    const Plan *plan = map_get(&package->plans, op);
    Strings fusions = {0};
    for (int i = 0; plan && op->element && i < plan->gradient_fusions.count; i++) {
        const Fusion *fusion = plan->gradient_fusions.items[i];
        PUSH(arena, fusions, add_fusion(package, op, fusion, fusion->computes));
        if (!LAST(fusions))
            return;
    }
    if (fusions.count)
        PUSH(arena, *fields, concatenate(arena, "fusions=", python_tuple(arena, fusions)));
}

/* A tangent that was transposed through derivc's own kernels is left to be transposed in PyTorch.
 */
static void put_functions(Package *package, Op *op, const Program *program, Strings *fields) {
    Module *module = &package->module;
    Arena *arena = module->spec->arena;
    const Derivative *entry = program->derivative;
    const char *stem = need_op(module, op);
    if (!can_print(package, program->vjp))
        return;
    const Plan *plan = map_get(&package->plans, op);
    const Function *fused = plan ? fused_form(package, op, plan->gradients) : NULL;
    put_formulas(package, op, entry->gradients,
                 entry->origin == ORIGIN_CLOSURE  ? "the closure"
                 : entry->origin == ORIGIN_REGION ? "the gradients of its ops"
                                                  : "the expression's gradients");
    put_function(module, concatenate(arena, stem, "_backward"), fused ? fused : program->vjp);
    PUSH(arena, *fields, format(arena, "backward=%s_backward", stem));
    bool is_written = program->jvp_kind == JVP_WRITTEN;
    bool is_users = is_written && is_own(module->spec, op);
    if (program->jvp && (is_users ? can_print : is_printable)(package, program->jvp)) {
        put_formulas(package, op, is_written ? entry->tangents : (Formulas){0},
                     "the transpose of its gradients");
        put_function(module, concatenate(arena, stem, "_tangent"), program->jvp);
        PUSH(arena, *fields, format(arena, "tangent=%s_tangent", stem));
    }
    if (program->jvp_kind == JVP_ITSELF)
        PUSH(arena, *fields, "is_linear=True");
    add_saves(arena, program, fused ? plan->saved : program->saved, fields);
    add_gradient_fusions(package, op, fields);
}

/* The tensors that could have a gradient, of which the spec says nothing. */
static Mask find_lacking(Spec *spec, Op *op) {
    const Derivative *entry = op->derivative;
    Mask open = tensors_among(op->signature->parameters) & ~op_metadata_parameters(spec, op);
    if (entry ? !entry->outputs : op->promotion == PROMOTE_BOOL)
        return 0;
    Mask lacking = 0;
    for (open &= entry ? ~(entry->inputs | entry->non_differentiable) : open; open;
         open &= open - 1)
        lacking |= can_be_floating(op, open & -open) ? open & -open : 0;
    return lacking;
}

const char *put_derivative(Package *package, Op *op, const Program *program) {
    Spec *spec = package->module.spec;
    Arena *arena = spec->arena;
    const Derivative *entry = op->derivative;
    Mask inputs = entry && entry->outputs ? entry->inputs : 0;
    Mask outputs = entry ? entry->outputs : tensors_among(op->signature->returns);
    Mask lacking = find_lacking(spec, op);
    Strings fields = {0};
    PUSH(arena, fields,
         python_string(arena, place_text(arena, entry ? entry->span : op->signature->span)));
    PUSH(arena, fields, concatenate(arena, "inputs=", python_positions(arena, inputs)));
    PUSH(arena, fields, concatenate(arena, "outputs=", python_positions(arena, outputs)));
    if (inputs)
        put_functions(package, op, program, &fields);
    if (lacking)
        PUSH(arena, fields, concatenate(arena, "lacks=", python_positions(arena, lacking)));
    if (takes_complex(op))
        PUSH(arena, fields, "takes_complex=True");
    const char *name = concatenate(arena, need_op(&package->module, op), "_derivative");
    put_bracketed(&package->module.python, concatenate(arena, name, " = Derivative"), fields, "");
    return name;
}
