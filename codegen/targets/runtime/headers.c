/* Declarations of ops. They depend only on the schemas. */
#include "targets/runtime/c_types.h"
#include "targets/runtime/emit.h"

/* The macro lets a caller pass a plain number where the function takes a dv_scalar. */
static void declare_function(Writer *writer, const Op *op, const char *function, bool with_defaults,
                             bool with_macro) {
    Arena *arena = writer->buffer.arena;
    Buffer parameters = {.arena = arena};
    Buffer arguments = {.arena = arena};
    bool wraps = false;
    EACH(parameter, op->signature->parameters) {
        const char *name = c_identifier(arena, parameter.name);
        if (!is_c_parameter(&parameter, with_defaults))
            continue;
        wraps |= is_boxed(parameter.type);
        append_format(&parameters, ", %s", name);
        append_format(&arguments, is_boxed(parameter.type) ? ", DV_SCALAR(%s)" : ", %s", name);
    }
    line(writer, "%s%s;", c_visibility(op), c_prototype(arena, op, function, with_defaults));
    if (wraps && with_macro)
        line(writer, "#define %s(scope%s) %s(scope%s)", function, parameters.chars, function,
             arguments.chars);
}

static void declare_functions(Writer *writer, const Op *op, bool for_users) {
    Arena *arena = writer->buffer.arena;
    if (for_users) {
        blank_line(writer);
        line(writer, "/* %s */", c_comment(arena, op->signature->span.text->chars));
    }
    if (op->signature->returns.count > 1) {
        line(writer, "typedef struct {");
        EACH(result, op->signature->returns)
            line(writer, "%s;",
                 c_declaration(arena, c_type(result.type), c_identifier(arena, result.name)));
        line(writer, "} %s;", c_result_type(arena, op));
    }
    if (has_short_form(op))
        declare_function(writer, op, c_symbol(arena, op, ""), false, for_users);
    declare_function(writer, op, full_function(arena, op), true, for_users);
}

void emit_declarations(Writer *writer, const Writer *code) {
    Table declared = {0};
    EACH(op, code->mentioned)
        if (table_count(writer->buffer.arena, &declared, c_symbol(writer->buffer.arena, op, "")) ==
            0)
            declare_functions(writer, op, false);
}

static void open_header(Writer *writer, const char *guard, const char *includes) {
    line(writer, "#ifndef %s", guard);
    line(writer, "#define %s", guard);
    blank_line(writer);
    line(writer, "%s", includes);
    blank_line(writer);
    line(writer, "DV_BEGIN_DECLARATIONS");
}

static void close_header(Writer *writer) {
    blank_line(writer);
    line(writer, "DV_END_DECLARATIONS");
    blank_line(writer);
    line(writer, "#endif");
}

/* A private op's C name starts with '_'. It is free to change, so no installed header has it. */
static void declare_ops(Writer *writer, Plans plans, bool are_private) {
    EACH(plan, plans)
        if (!plan->op->is_internal &&
            (*c_name(writer->buffer.arena, plan->op) == '_') == are_private)
            declare_functions(writer, plan->op, true);
}

static void declare_kernels(Writer *writer, Plans plans) {
    Arena *arena = writer->buffer.arena;
    EACH(plan, plans) {
        const Op *op = plan->op;
        if (!op->c_function)
            continue;
        blank_line(writer);
        line(writer, "/* The kernel of %s */", c_comment(arena, op->signature->span.text->chars));
        line(writer, "%s;", c_prototype(arena, op, op->c_function, true));
    }
}

void emit_public_header(Writer *writer, Plans plans) {
    open_header(writer, "DERIVC_OPS_H", "#include <derivc/types.h>");
    declare_ops(writer, plans, false);
    close_header(writer);
}

void emit_kernel_header(Writer *writer, Plans plans) {
    open_header(writer, "DERIVC_KERNELS_H",
                "#include <derivc/kernel.h>\n#include \"derivc_ops.h\"");
    declare_ops(writer, plans, true);
    declare_kernels(writer, plans);
    close_header(writer);
}

void emit_extension_header(Writer *writer, Plans plans, const char *library) {
    Arena *arena = writer->buffer.arena;
    open_header(writer, concatenate(arena, upper_case(arena, library), "_OPS_H"),
                "#include <derivc/derivc.h>\n#include <derivc/kernel.h>");
    declare_ops(writer, plans, false);
    declare_ops(writer, plans, true);
    declare_kernels(writer, plans);
    close_header(writer);
}
