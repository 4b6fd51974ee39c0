#include "targets/torch/package.h"

#include "support/limits.h"

/* Tracing has no elements to look at. */
static bool depends_on_elements(const Instruction *instruction, void *unused) {
    (void)unused;
    return instruction->kind == INSTRUCTION_LOOP || instruction->kind == INSTRUCTION_RAISE;
}

static const char *put_reference(Package *package, Op *op) {
    Module *module = &package->module;
    Arena *arena = module->spec->arena;
    const Function *reference = reference_for_torch(module->spec, op);
    if (!can_print(package, reference))
        return NULL;
    const char *name = concatenate(arena, need_op(module, op), "_forward");
    put_comment(&module->python, format(arena, "%s: the reference of %s",
                                        place_text(arena, op->signature->span), op->c_function));
    put_function(module, name, reference);
    return name;
}

static void add_compiled_code(Package *package, Op *op, Strings *options) {
    Arena *arena = package->module.spec->arena;
    const Plan *plan = map_get(&package->plans, op);
    bool has_fusion = plan && op->element && op->promotion <= PROMOTE_COMMON;
    const char *fusion =
        has_fusion ? add_fusion(package, op, plan->fusion, tensors_among(op->signature->returns))
                   : NULL;
    const char *kernel = add_kernel(package, op);
    if (fusion)
        PUSH(arena, *options, concatenate(arena, "fusion=", fusion));
    if (kernel)
        PUSH(arena, *options, concatenate(arena, "kernel=", kernel));
}

static void put_op(Package *package, Op *op) {
    Module *module = &package->module;
    Spec *spec = module->spec;
    Arena *arena = spec->arena;
    const Plan *plan = map_get(&package->plans, op);
    const Program *program = plan ? plan->program : make_program(spec, op, op->derivative);
    set_subject(spec, op_name(op->stands_for ? op->stands_for : op), op->signature->name_span);
    if (!can_register(package, op) ||
        !(op->c_function || can_print(package, op->element ? program->element : program->body)))
        return;
    const Function *fused = plan ? fused_form(package, op, plan->body) : NULL;
    const char *forward = op->c_function               ? put_reference(package, op)
                          : fused && !is_composite(op) ? put_script(module, op, "_forward", fused)
                                                       : put_forward(module, op);
    if (!forward)
        return;
    Strings options = {0};
    PUSH(arena, options, python_string(arena, schema_text(package, op)));
    PUSH(arena, options, forward);
    add_schema_options(package, op, &options);
    if (fused && is_composite(op))
        PUSH(arena, options, concatenate(arena, "fused=", put_script(module, op, "_fused", fused)));
    if (!is_composite(op))
        PUSH(arena, options,
             concatenate(arena, "derivative=", put_derivative(package, op, program)));
    add_compiled_code(package, op, &options);
    if (has_trait(op_facts(op), TRAIT_RANDOM) ||
        (program->body && find_instruction(&program->body->body, is_random_call, spec)))
        PUSH(arena, options, "is_random=True");
    if (op->element && find_instruction(&program->element->body, depends_on_elements, NULL))
        PUSH(arena, options, "is_traceable=False");
    put_bracketed(&module->python, format(arena, "op_%s = Op", need_op(module, op)), options, "");
    put_gap(&module->python);
}

static bool is_comment_or_string(const char *text, const char *at) {
    bool is_quoted = false;
    const char *start = at;
    while (start > text && start[-1] != '\n')
        start--;
    for (; start < at && (is_quoted || *start != '#'); start += 1 + (*start == '\\'))
        is_quoted ^= *start == '"';
    return is_quoted || start < at;
}

static bool mentions(const char *text, const char *name) {
    for (const char *at = text; (at = strstr(at, name)); at++)
        if ((at == text || !(is_name_part(at[-1]) || at[-1] == '.')) &&
            !is_name_part(at[strlen(name)]) && !is_comment_or_string(text, at))
            return true;
    return false;
}

/* The text, after the imports that it needs. `home` is the package as the text's file names it. */
static const char *with_imports(Arena *arena, const char *text, const char *home) {
    static const char *const imports[][3] = {
        {"_groups", "_groups", ""},
        {"_ir as ir", "ir", ""},
        {"_native", "_native", ""},
        {"_ops", "_ops", ""},
        {"_transforms", "_transforms", ""},
        {"Kernel", "Kernel", "_native"},
        {"Fusion", "Fusion", "_native"},
        {"Derivative", "Derivative", "_node"},
        {"Op", "Op", "_op"},
        {"Case", "Case", "_testing"},
    };
    Buffer file = {.arena = arena};
    append(&file, "from __future__ import annotations\n\n");
    append(&file, mentions(text, "Sequence") ? "from collections.abc import Sequence\n" : "");
    append(&file, mentions(text, "Any") ? "from typing import Any\n" : "");
    append(&file, ends_with(file.chars, "\n\n") ? "" : "\n");
    append(&file, mentions(text, "torch") || mentions(text, "aten") ? "import torch\n" : "");
    append(&file, mentions(text, "Tensor") ? "from torch import Tensor\n\n" : "\n");
    for (int i = 0; i < COUNT_OF(imports); i++)
        if (mentions(text, imports[i][1]))
            append_format(&file, "from %s%s%s import %s\n", home,
                          *imports[i][2] && *home != '.' ? "." : "", imports[i][2], imports[i][0]);
    append(&file, mentions(text, "aten") ? "\naten = torch.ops.aten\n" : "");
    append(&file, *text == '_' ? "\n" : "\n\n");
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == '\n')
        length--;
    append_bytes(&file, text, length);
    append(&file, "\n");
    return buffer_text(&file);
}

static int count_tensors(const Op *op) {
    return count_bits(tensors_among(op->signature->parameters));
}

/* PyTorch calls the first overload that fits, and a tensor with one element fits a number. */
static void need_tensors_first(Package *package) {
    Arena *arena = package->module.spec->arena;
    Map is_chosen = {0};
    EACH(op, package->chosen)
        map_set(arena, &is_chosen, op, op);
    EACH(op, package->chosen) {
        const Callee *first = find_callees(package->module.spec, op->signature->name);
        for (int count = MAX_PARAMETERS; count >= 0; count--)
            for (const Callee *callee = first; callee; callee = callee->next)
                if (callee->op && map_get(&is_chosen, callee->op) &&
                    count_tensors(callee->op) == count)
                    need_op(&package->module, callee->op);
    }
}

PackageTexts print_package(Package *package) {
    Module *module = &package->module;
    Arena *arena = module->spec->arena;
    need_tensors_first(package);
    const char *tests = print_tests(package);
    for (int i = 0; i < module->needed.count; i++)
        put_op(package, module->needed.items[i]);
    const char *tables = print_tables(package);
    uint32_t fingerprint =
        hash_string(concatenate(arena, tables, buffer_text(&module->python.buffer)));
    put(&module->python, "_native.load(0x%08X)", fingerprint);
    return (PackageTexts){
        .init = with_imports(arena, print_public_functions(package), "."),
        .ops = with_imports(arena, buffer_text(&module->python.buffer), "."),
        .tests = with_imports(arena, tests, module->spec->library),
        .tables =
            format(arena, "%sconst uint32_t package_fingerprint = 0x%08X;\n", tables, fingerprint),
    };
}
