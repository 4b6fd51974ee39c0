/* The header, which is also the manual of its functions, and the tables that it declares. */
#include "targets/standalone/export.h"

#include <inttypes.h>

static const char *const purposes[PRODUCT_COUNT] = {
    [PRODUCT_VALUE] = "The value.",
    [PRODUCT_VJP] = "The value, and the gradients of the sum of `grad * result`.",
    [PRODUCT_JVP] = "The value, and its derivative along the tangents.",
    [PRODUCT_JACOBIAN] = "The value, and its Jacobian.",
    [PRODUCT_HESSIAN] = "The Hessian of the sum of `grad * result`.",
    [PRODUCT_SPARSE_JACOBIAN] = "The value, and the non-zeros of its Jacobian.",
    [PRODUCT_SPARSE_HESSIAN] =
        "The non-zeros in the upper triangle of the Hessian of the sum of `grad * result`.",
};

static void print_shapes(Writer *writer, Ports ports) {
    Arena *arena = writer->buffer.arena;
    int width = 0;
    EACH(port, ports)
        width = (int)strlen(port.name) > width ? (int)strlen(port.name) : width;
    EACH(port, ports)
        if (port.kind != PORT_NUMBER)
            line(writer, " *   %-3s  %-*s  %s", is_written(&port) ? "out" : "in", width, port.name,
                 shape_text(arena, port.shape));
}

/* "x at 0 to 3, u at 4" */
static const char *ranges_of(Arena *arena, Ports ports) {
    Buffer text = {.arena = arena};
    int64_t first = 0;
    EACH(port, ports) {
        int64_t count = is_floating_dtype(port.dtype) ? count_elements(port.shape) : 0;
        if (count > 0)
            append_item(&text, ", ", format(arena, "%s at %" PRId64, port.name, first));
        if (count > 1)
            append_format(&text, " to %" PRId64, first + count - 1);
        first += count;
    }
    return buffer_text(&text);
}

const char *pattern_name(Arena *arena, const Export *export, Product product, const char *part) {
    return format(arena, "%s_%s_%s", export->c_name, is_hessian(product) ? "hessian" : "jacobian",
                  part);
}

static void print_function_comment(Writer *writer, const Export *export, Product product) {
    Arena *arena = writer->buffer.arena;
    Ports differentiated = {0};
    EACH(index, export->wrt)
        PUSH(arena, differentiated, export->arguments.items[index]);
    blank_line(writer);
    line(writer, "/* %s", purposes[product]);
    print_shapes(writer, ports_of(arena, export, product));
    if (product >= PRODUCT_JACOBIAN && !is_hessian(product))
        line(writer, " * Rows: %s.", ranges_of(arena, export->results));
    if (product >= PRODUCT_JACOBIAN)
        line(writer, " * %s: %s.", is_hessian(product) ? "Rows and columns" : "Columns",
             ranges_of(arena, differentiated));
    if (is_sparse(product))
        line(writer, " * By the tables below, nonzeros[k] lies in row rows[k] of column j, for\n"
                     " * starts[j] <= k < starts[j + 1].");
    line(writer, " */");
}

static void print_statuses(Writer *writer, const Export *export) {
    Arena *arena = writer->buffer.arena;
    if (export->tracer.checks.count)
        line(writer, " * Its functions return 0, or the first check that the data fail:");
    for (int i = 0; i < export->tracer.checks.count; i++) {
        Check check = export->tracer.checks.items[i];
        const char *path = check.place.text->source->path;
        line(writer, " *   %d  %s:%d: %s", i + 1,
             c_comment(arena, strrchr(path, '/') ? strrchr(path, '/') + 1 : path),
             span_start(arena, check.place).line, c_comment(arena, check.problem));
    }
    if (!export->tracer.checks.count)
        line(writer, " * Its functions always return 0.");
}

static void print_export(Writer *writer, const Export *export) {
    enum { LEAST_WORK = 16 };
    Arena *arena = writer->buffer.arena;
    blank_line(writer);
    line(writer, "/* ---- %s", c_comment(arena, span_text(arena, export->op->signature->span)));
    for (int i = 0; i < export->op->signature->parameters.count; i++) {
        const Yaml *fixed = export->fixed[i];
        if (fixed && fixed->kind == YAML_SCALAR)
            line(writer, " * `%s` is compiled in as %s.", parameter_of(export->op, i)->name,
                 c_comment(arena, fixed->text.chars));
    }
    print_statuses(writer, export);
    line(writer, " */");
    line(writer, "#define %s %" PRId64, macro_name(arena, export, "work_bytes"),
         export->work_bytes ? export->work_bytes : LEAST_WORK);
    if (export->products >= bit(PRODUCT_JACOBIAN)) {
        line(writer, "#define %s %" PRId64, macro_name(arena, export, "rows"), export->rows);
        line(writer, "#define %s %" PRId64, macro_name(arena, export, "columns"), export->columns);
    }
    for (Product product = 0; product < PRODUCT_COUNT; product++) {
        if (!(export->products & bit(product)))
            continue;
        print_function_comment(writer, export, product);
        print_prototype(writer, export, product, false);
        if (!is_sparse(product))
            continue;
        int count = export->patterns[product].rows.count;
        line(writer, "#define %s %d",
             upper_case(arena, pattern_name(arena, export, product, "nonzeros")), count);
        line(writer, "extern const int32_t %s[%" PRId64 "];",
             pattern_name(arena, export, product, "starts"), export->columns + 1);
        line(writer, "extern const int32_t %s[%d];", pattern_name(arena, export, product, "rows"),
             count ? count : 1);
    }
}

void print_standalone_header(Writer *writer, const char *name, Exports exports, const char *more) {
    const char *guard = upper_case(writer->buffer.arena, name);
    append_format(&writer->buffer,
                  "/* Arrays are in row-major order, and one that is written must overlap no "
                  "other. `work` has\n"
                  " * the op's WORK_BYTES, and is aligned as by malloc; it keeps nothing between "
                  "calls. If the\n"
                  " * status is not 0, the outputs mean nothing. Link with libm. */\n"
                  "#ifndef %s_STANDALONE_H\n#define %s_STANDALONE_H\n\n"
                  "#include <stdbool.h>\n#include <stdint.h>\n\n"
                  "#ifdef __cplusplus\nextern \"C\" {\n#endif\n",
                  guard, guard);
    EACH(export, exports)
        print_export(writer, export);
    append(&writer->buffer, more);
    append(&writer->buffer, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
}

void print_integers(Writer *writer, const char *declaration, Ints integers) {
    enum { LINE = 88 };
    Arena *arena = writer->buffer.arena;
    Buffer items = {.arena = arena};
    line(writer, "%s[] = {", declaration);
    /* C has no empty array. */
    for (int i = 0; i < integers.count || i == 0; i++) {
        append_item(&items, ", ", format(arena, "%d", integers.count ? integers.items[i] : 0));
        if (items.length > LINE || i + 1 >= integers.count) {
            line(writer, "%s,", items.chars);
            items = (Buffer){.arena = arena};
        }
    }
    line(writer, "};");
}

void print_patterns(Writer *writer, const Export *export) {
    Arena *arena = writer->buffer.arena;
    for (Product product = PRODUCT_SPARSE_JACOBIAN; product < PRODUCT_COUNT; product++) {
        if (!(export->products & bit(product)))
            continue;
        blank_line(writer);
        print_integers(
            writer,
            concatenate(arena, "const int32_t ", pattern_name(arena, export, product, "starts")),
            export->patterns[product].starts);
        print_integers(
            writer,
            concatenate(arena, "const int32_t ", pattern_name(arena, export, product, "rows")),
            export->patterns[product].rows);
    }
}
