/* The files that list all ops: the registry, the places of formulas, and the tests. */
#include "targets/runtime/emit.h"
#include "targets/runtime/function.h"

static void declare_descriptor(Writer *writer, const Op *op) {
    line(writer, "extern const dv_op %s;", c_symbol(writer->buffer.arena, op, "op_"));
}

static bool is_planned(Plans plans, const Op *op) {
    EACH(plan, plans)
        if (plan->op == op)
            return true;
    return false;
}

static const Op *sparse_form(const Op *op) {
    return op->sparse_form;
}

static const Op *batched_form(const Op *op) {
    return op->batching ? op->batching->other : NULL;
}

static void emit_pairs(Writer *writer, Plans plans, const char *name,
                       const Op *(*partner)(const Op *)) {
    Arena *arena = writer->buffer.arena;
    blank_line(writer);
    line(writer, "const dv_op_pair %s[] = {", name);
    EACH(plan, plans)
        if (partner(plan->op) && is_planned(plans, partner(plan->op)))
            line(writer, "{&%s, &%s},", c_symbol(arena, plan->op, "op_"),
                 c_symbol(arena, partner(plan->op), "op_"));
    line(writer, "{NULL, NULL},");
    line(writer, "};");
}

void emit_registry(Writer *writer, Plans plans) {
    Plans callable = {0};
    EACH(plan, plans)
        if (!plan->op->is_internal)
            PUSH(writer->buffer.arena, callable, plan);
    EACH(plan, plans)
        declare_descriptor(writer, plan->op);
    blank_line(writer);
    line(writer, "const dv_op *const dv_registered_ops[] = {");
    EACH(plan, callable)
        line(writer, "&dv_op_%s,", c_name(writer->buffer.arena, plan->op));
    line(writer, "NULL,");
    line(writer, "};");
    line(writer, "const int64_t dv_registered_op_count = %d;", callable.count);
    emit_pairs(writer, plans, "dv_sparse_forms", sparse_form);
    emit_pairs(writer, plans, "dv_batched_forms", batched_form);
}

static const char *place(Arena *arena, Span span) {
    return format(arena, "{%s}", c_place(arena, span));
}

static const char *formula_lines(Arena *arena, const Derivative *derivative, Formulas formulas,
                                 int count) {
    Buffer list = {.arena = arena};
    for (int i = 0; i < count; i++) {
        Span span = derivative->span;
        EACH(formula, formulas)
            span = mask_of(formula->targets) & bit(i) ? formula->key : span;
        append_item(&list, ", ", format(arena, "%d", span_start(arena, span).line));
    }
    return count ? format(arena, "(const int[]){%s}", list.chars) : "NULL";
}

void emit_origins(Writer *writer, Plans plans) {
    Arena *arena = writer->buffer.arena;
    EACH(plan, plans) {
        const Derivative *derivative = plan->derivative;
        if (!derivative && !plan->is_tested)
            continue;
        line(writer, "const dv_origin %s = {", c_symbol(arena, plan->op, "origin_of_"));
        line(writer, ".entry = %s,",
             place(arena, derivative ? derivative->span : plan->op->signature->span));
        if (derivative) {
            line(writer, ".gradients = %s,",
                 formula_lines(arena, derivative, derivative->gradients,
                               plan->op->signature->parameters.count));
            line(writer, ".tangents = %s,",
                 formula_lines(arena, derivative, derivative->tangents,
                               plan->op->signature->returns.count));
        }
        if (plan->program->missing_entry)
            line(writer, ".first_order_because_of = \"%s\",",
                 op_name(plan->program->missing_entry));
        line(writer, "};");
    }
}

/* Returns the initialiser of its dv_op_test. */
static const char *emit_test(Writer *writer, const Plan *plan) {
    Arena *arena = writer->buffer.arena;
    const Op *op = plan->op;
    const char *name = c_name(arena, op);
    Buffer samples = {.arena = arena};
    Buffer structures = {.arena = arena};
    declare_descriptor(writer, op);
    line(writer, "extern const dv_origin %s;", c_symbol(arena, op, "origin_of_"));
    if (op->test.lacks)
        return format(arena, "{.op = &%s, .origin = &%s, .lacks = \"%s\"},",
                      c_symbol(arena, op, "op_"), c_symbol(arena, op, "origin_of_"),
                      op->test.lacks);
    for (int i = 0; i < plan->samples.count; i++) {
        const char *sample = format(arena, "sample%d_of_%s", i, name);
        emit_body(writer, sample, plan->samples.items[i], ~(Mask)0, -1);
        append_item(&samples, ", ", sample);
    }
    for (int i = 0; op->test.structures && i < op->signature->parameters.count; i++)
        append_item(&structures, ", ",
                    concatenate(arena, "DV_", upper_case(arena, op->test.structures[i])));
    return format(arena, "{&%s, (dv_body *const[]){%s}, %d, %s, &%s, %s, NULL, %s},",
                  c_symbol(arena, op, "op_"), samples.chars, plan->samples.count,
                  structures.length ? format(arena, "(const dv_structure[]){%s}", structures.chars)
                                    : "NULL",
                  c_symbol(arena, op, "origin_of_"), op->test.is_real_only ? "true" : "false",
                  has_surrogate_gradient(arena, op) ? "true" : "false");
}

/* Returns their number. */
static int emit_test_table(Writer *writer, Plans plans, const char *declaration) {
    Strings tests = {0};
    EACH(plan, plans)
        if (plan->is_tested)
            PUSH(writer->buffer.arena, tests, emit_test(writer, plan));
    line(writer, "%s[] = {", declaration);
    EACH(test, tests)
        line(writer, "%s", test);
    line(writer, "{.op = NULL},");
    line(writer, "};");
    return tests.count;
}

void emit_tests(Writer *writer, Plans plans) {
    int count = emit_test_table(writer, plans, "const dv_op_test dv_op_tests");
    line(writer, "const int dv_op_test_count = %d;", count);
}

void emit_test_program(Writer *writer, Plans plans) {
    emit_test_table(writer, plans, "static const dv_op_test tests");
    blank_line(writer);
    line(writer, "#include <derivc/generated/test_program.h>");
    blank_line(writer);
    line(writer, "int main(int argc, char **argv) {");
    line(writer, "return dv_run_op_tests(tests, argc, argv);");
    line(writer, "}");
}
