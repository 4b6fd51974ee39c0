/* An op's backward node: what it saves, its gradients, their fusions, and its tangent. */
#include "targets/runtime/emit.h"
#include "targets/runtime/function.h"

static void quote_formulas(Writer *writer, Formulas formulas, Mask targets) {
    Arena *arena = writer->buffer.arena;
    EACH(formula, formulas)
        if (mask_of(formula->targets) & targets && formula->text)
            line(writer, "/* %s: %s */", c_comment(arena, span_text(arena, formula->key)),
                 c_comment(arena, formula->text->chars));
}

static bool always_raises(const Function *function) {
    return function->unimplemented && block_raises(&function->body);
}

static void emit_saved(Writer *writer, const Plan *plan, const char *name) {
    const Op *op = plan->op;
    line(writer, "static const dv_saved saved_by_%s[] = {", name);
    for (int i = 0; i < layout_of(op).seeds; i++) {
        Reads reads = plan->saved ? plan->saved[i] : (Reads){0};
        int output = i - layout_of(op).results;
        line(writer, "{.values_for = 0x%llx, .metadata_for = 0x%llx}, /* %s */",
             (unsigned long long)reads.values, (unsigned long long)reads.metadata,
             output < 0 ? parameter_of(op, i)->name : result_name(op, output));
    }
    line(writer, "};");
}

static void emit_fused(Writer *writer, const Plan *plan, const char *name) {
    Arena *arena = writer->buffer.arena;
    Strings kernels = {0};
    EACH(fusion, plan->gradient_fusions) {
        quote_formulas(writer, plan->derivative->gradients, fusion->computes);
        const char *macro = format(arena, "gradient_fusion%d_of_%s", kernels.count, name);
        const Fusion *for_complex = plan->complex_gradient_fusions.items[kernels.count];
        PUSH(arena, kernels, emit_fusions(writer, macro, fusion, true, false, for_complex));
    }
    line(writer, "static const dv_fused_backward gradient_fusions_of_%s[] = {", name);
    for (int i = 0; i < kernels.count; i++)
        line(writer, "{.computes = 0x%llx, .kernel = %s},",
             (unsigned long long)plan->gradient_fusions.items[i]->computes, kernels.items[i]);
    line(writer, "};");
}

static const char *mask_list(Arena *arena, const Mask *masks, int count) {
    Buffer list = {.arena = arena};
    for (int i = 0; i < count; i++)
        append_item(&list, ", ", format(arena, "0x%llx", (unsigned long long)masks[i]));
    return format(arena, "(const uint32_t[]){%s}", list.chars);
}

static void emit_region(Writer *writer, const Plan *plan, const char *name) {
    Arena *arena = writer->buffer.arena;
    const Region *region = plan->derivative->region;
    int returns = plan->op->signature->returns.count;
    if (plan->stages) {
        line(writer,
             "/* For a pass that asks for the gradient of a result which feeds another. */");
        emit_body(writer, concatenate(arena, "stages_of_", name), plan->stages,
                  region->stages->targets, layout_of(plan->op).wanted);
    }
    line(writer, "static const dv_region_info region_of_%s = {", name);
    line(writer, ".sources = %s,", mask_list(arena, region->sources, returns));
    if (region->uses.count) {
        line(writer, ".uses = (const dv_use[]){");
        EACH(use, region->uses)
            line(writer,
                 "{.outputs = 0x%llx, .inputs = 0x%llx, .reads_for = 0x%llx, .positions = 0x%llx},",
                 (unsigned long long)use.outputs, (unsigned long long)use.inputs,
                 (unsigned long long)use.reads_for, (unsigned long long)use.positions);
        line(writer, "},");
        line(writer, ".use_count = %d,", region->uses.count);
    }
    if (plan->stages)
        line(writer, ".dependents = %s, .stages = stages_of_%s,",
             mask_list(arena, region->stages->dependents, returns), name);
    line(writer, "};");
}

const char *emit_derivative(Writer *writer, const Plan *plan) {
    static const char *const tangent_rules[] = {"WRITTEN", "LINEAR", "DIAGONAL", "TRANSPOSED"};
    Arena *arena = writer->buffer.arena;
    const Derivative *derivative = plan->derivative;
    const char *name = c_name(arena, plan->op);
    Mask summed = 0;
    if (plan->gradients) {
        quote_formulas(writer, derivative->gradients, derivative->inputs);
        summed = emit_body(writer, concatenate(arena, "gradients_of_", name), plan->gradients,
                           derivative->inputs, layout_of(plan->op).wanted);
    }
    if (derivative->region)
        emit_region(writer, plan, name);
    if (plan->tangents) {
        if (plan->program->jvp_kind == JVP_TRANSPOSED)
            line(writer, "/* The transpose of the gradients. */");
        quote_formulas(writer, derivative->tangents, derivative->outputs);
        emit_body(writer, concatenate(arena, "tangents_of_", name), plan->tangents,
                  derivative->outputs, -1);
    }
    if (plan->gradient_fusions.count)
        emit_fused(writer, plan, name);
    if (plan->tangent_fusion) {
        const char *kernel = emit_fusions(writer, concatenate(arena, "tangent_fusion_of_", name),
                                          plan->tangent_fusion, true, false, NULL);
        line(writer, "static const dv_fused fused_tangent_of_%s = %s;", name, kernel);
    }
    if (layout_of(plan->op).seeds)
        emit_saved(writer, plan, name);
    line(writer, "extern const dv_origin %s;", c_symbol(arena, plan->op, "origin_of_"));
    line(writer, "static const dv_derivative derivative_of_%s = {", name);
    line(writer, ".node_name = DV_NAME(\"%s\"),",
         derivative->node_name ? derivative->node_name : "NotImplemented");
    line(writer, ".origin = &%s,", c_symbol(arena, plan->op, "origin_of_"));
    line(writer, ".inputs = 0x%llx, .ignored_inputs = 0x%llx, .outputs = 0x%llx,",
         (unsigned long long)derivative->inputs, (unsigned long long)derivative->non_differentiable,
         (unsigned long long)derivative->outputs);
    Mask unimplemented = 0;
    EACH(formula, derivative->gradients)
        unimplemented |= always_raises(formula->function) ? mask_of(formula->targets) : 0;
    if (unimplemented)
        line(writer, ".unimplemented_inputs = 0x%llx,", (unsigned long long)unimplemented);
    if (layout_of(plan->op).seeds)
        line(writer, ".saved = saved_by_%s,", name);
    if (plan->gradients)
        line(writer, ".backward = gradients_of_%s,", name);
    if (summed)
        line(writer, ".summed_inputs = 0x%llx,", (unsigned long long)summed);
    if (derivative->region)
        line(writer, ".region = &region_of_%s,", name);
    if (plan->gradient_fusions.count)
        line(writer, ".fused = gradient_fusions_of_%s, .fused_count = %d, .passed_inputs = 0x%llx,",
             name, plan->gradient_fusions.count, (unsigned long long)plan->passed_inputs);
    line(writer, ".tangent_rule = DV_TANGENT_%s,", tangent_rules[plan->tangent_rule]);
    if (plan->tangents)
        line(writer, ".tangent = tangents_of_%s,", name);
    if (plan->tangent_fusion)
        line(writer, ".fused_tangent = &fused_tangent_of_%s,", name);
    line(writer, "};");
    blank_line(writer);
    return concatenate(arena, "derivative_of_", name);
}
