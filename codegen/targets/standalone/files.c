#include "targets/standalone/export.h"
#include "targets/standalone/standalone.h"

static Writer *add_file(Arena *arena, OutputFiles *files, const char *name, const char *ending) {
    OutputFile *file = NEW(arena, OutputFile);
    *file = (OutputFile){concatenate(arena, name, ending), {.buffer.arena = arena}};
    append(&file->writer.buffer, BANNER " Edit the spec, not this file. */\n");
    PUSH(arena, *files, file);
    return &file->writer;
}

/* Macros are in upper case, so two names must differ by more than their case. */
static void claim_names(Spec *spec, Table *owners, const Export *export) {
    Arena *arena = spec->arena;
    Span span = export->op->signature->name_span;
    Strings names = names_for_casadi(arena, export);
    if (!same(c_identifier(arena, export->c_name), export->c_name))
        report(spec->diagnostics, RULE_C_NAME_CLASH, span,
               "'%s' is a name that C or its library may use; give the op a 'c_name'",
               export->c_name);
    for (Product product = 0; product < PRODUCT_COUNT; product++) {
        if (!(export->products & bit(product)))
            continue;
        PUSH(arena, names, function_name(arena, export, product));
        if (is_sparse(product)) {
            PUSH(arena, names, pattern_name(arena, export, product, "starts"));
            PUSH(arena, names, pattern_name(arena, export, product, "rows"));
        }
    }
    EACH(name, names) {
        void **owner = table_slot(arena, owners, upper_case(arena, name));
        if (*owner) {
            report(spec->diagnostics, RULE_C_NAME_CLASH, span,
                   "'%s' and '%s' would both have the C name '%s'; give one a 'c_name'",
                   op_name(*owner), op_name(export->op), name);
            return;
        }
        *owner = export->op;
    }
}

OutputFiles make_standalone_files(Spec *spec, Ops ops) {
    Arena *arena = spec->arena;
    const char *name = spec->library;
    Exports exports = {0};
    Map programs = {0};
    Table owners = {0};
    Writer routines = {.buffer.arena = arena};
    Writer functions = routines;
    Printer printer = {.routines = &routines};
    OutputFiles files = {0};
    EACH(op, ops) {
        Export *export = read_export(spec, op);
        if (!export || (export->is_for_casadi && !prepare_for_casadi(spec, export)))
            continue;
        export->tracer.programs = &programs;
        claim_names(spec, &owners, export);
        if (compile_export(export, &printer, &functions) &&
            (!export->is_for_casadi || has_results_for_casadi(spec, export)))
            PUSH(arena, exports, export);
        if (export->tracer.rounding.text)
            report(
                spec->diagnostics, RULE_ROUNDED_TO_FLOAT32, export->tracer.rounding,
                "this rounds to float32, though '%s' is float64; make tensors with 'x.new_zeros' "
                "or 'x.new_tensor', or pass 'dtype=x.dtype'",
                op_name(op));
    }
    if (exports.count == 0)
        return files;
    const char *code =
        concatenate(arena, buffer_text(&routines.buffer), buffer_text(&functions.buffer) + 1);
    Writer *source = add_file(arena, &files, name, ".c");
    line(source, "#include \"%s.h\"\n", name);
    print_helpers(source, code);
    append(&source->buffer, code);
    Writer declarations = {.buffer.arena = arena};
    print_for_casadi(&declarations, source, name, exports);
    print_standalone_header(add_file(arena, &files, name, ".h"), name, exports,
                            buffer_text(&declarations.buffer));
    print_standalone_tests(add_file(arena, &files, name, "_test.c"), name, exports);
    return files;
}
