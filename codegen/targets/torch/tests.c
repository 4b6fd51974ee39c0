/* The package's tests, for pytest: _testing.py has what they do. */
#include "targets/torch/package.h"
#include "targets/torch/trials.h"

/* A closure's entry may belong to an op inside its own. */
static const Derivative *entry_of(const Spec *spec, const Op *op) {
    EACH(entry, spec->derivatives)
        if (entry->op->stands_for == op && entry->origin == ORIGIN_CLOSURE)
            return entry;
    return op->derivative;
}

static Strings describe_case(Package *package, Op *op) {
    Module *module = &package->module;
    Spec *spec = module->spec;
    Arena *arena = spec->arena;
    const char *stem = need_op(module, op);
    const Derivative *entry = entry_of(spec, op);
    Mask inputs = tensors_among(op->signature->parameters) & ~op_metadata_parameters(spec, op);
    Span place = entry ? entry->span : op->signature->span;
    Strings fields = {0};
    PUSH(arena, fields, concatenate(arena, "_ops.op_", stem));
    PUSH(arena, fields, python_string(arena, place_text(arena, place)));
    PUSH(arena, fields, put_samples(module, op, stem));
    PUSH(arena, fields, python_positions(arena, inputs & (entry ? entry->inputs : inputs)));
    if (op->test.structures)
        PUSH(arena, fields, concatenate(arena, "structures=", structures_text(arena, op)));
    if (has_surrogate_gradient(arena, op))
        PUSH(arena, fields, "is_surrogate=True");
    if (op->complex_result && !op->test.is_real_only)
        PUSH(arena, fields, "tries_complex=True");
    return fields;
}

const char *print_tests(Package *package) {
    static const char *const checks[] = {"first_order", "second_order", "registration",
                                         "compiled_code"};
    Module *module = &package->module;
    Arena *arena = module->spec->arena;
    Python ops = module->python;
    module->python = (Python){.buffer.arena = arena};
    module->home = "_ops.";
    EACH(op, package->chosen) {
        set_subject(module->spec, op_name(op), op->signature->name_span);
        bool is_tested = op->test.samples.count || op->test.lacks;
        EACH(sample, op->test.samples)
            is_tested = is_tested && can_print(package, simplify(arena, sample));
        if (!is_tested)
            continue;
        const char *stem = need_op(module, op);
        put_bracketed(&module->python, concatenate(arena, stem, "_case = Case"),
                      describe_case(package, op), "");
        for (int i = 0; i < COUNT_OF(checks); i++) {
            put_gap(&module->python);
            put(&module->python, "def test_%s_%s() -> None:", stem, checks[i]);
            put(&module->python, "    %s_case.check_%s()", stem, checks[i]);
        }
        put_gap(&module->python);
    }
    const char *text = buffer_text(&module->python.buffer);
    module->python = ops;
    module->home = NULL;
    return text;
}
