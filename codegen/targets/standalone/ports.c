/* The signatures of an op's functions. */
#include "targets/standalone/export.h"

const char *element_type(Dtype dtype) {
    static const char *const types[] = {"bool", "uint8_t", "int32_t", "int64_t", "float", "double"};
    return types[dtype];
}

const char *function_name(Arena *arena, const Export *export, Product product) {
    return format(arena, "%s%s%s", export->c_name, product ? "_" : "", product_names[product]);
}

const char *macro_name(Arena *arena, const Export *export, const char *suffix) {
    return upper_case(arena, format(arena, "%s_%s", export->c_name, suffix));
}

static void add_port(Arena *arena, Ports *ports, Port port, PortKind kind, const char *name) {
    port.kind = kind;
    port.name = local_name(arena, name);
    for (int i = 0; i < ports->count; i++) {
        if (same(ports->items[i].name, port.name)) {
            port.name = concatenate(arena, port.name, "_");
            i = -1;
        }
    }
    PUSH(arena, *ports, port);
}

static void add_for_results(Arena *arena, Ports *ports, const Export *export, PortKind kind) {
    EACH(result, export->results) {
        const char *name = kind == PORT_RESULT           ? result.name
                           : kind == PORT_RESULT_TANGENT ? concatenate(arena, result.name, "_t")
                           : export->results.count == 1  ? "grad"
                                                         : concatenate(arena, "grad_", result.name);
        if (kind == PORT_RESULT || is_floating_dtype(result.dtype))
            add_port(arena, ports, result, kind, name);
    }
}

static void add_for_wrt(Arena *arena, Ports *ports, const Export *export, PortKind kind) {
    EACH(index, export->wrt) {
        Port port = export->arguments.items[index];
        add_port(arena, ports, port, kind,
                 kind == PORT_GRADIENT ? concatenate(arena, "grad_", port.name)
                                       : concatenate(arena, port.name, "_t"));
    }
}

Ports ports_of(Arena *arena, const Export *export, Product product) {
    Ports ports = {0};
    EACH(argument, export->arguments)
        add_port(arena, &ports, argument, argument.kind, argument.name);
    if (product == PRODUCT_VJP || is_hessian(product))
        add_for_results(arena, &ports, export, PORT_RESULT_GRADIENT);
    if (product == PRODUCT_JVP)
        add_for_wrt(arena, &ports, export, PORT_TANGENT);
    if (!is_hessian(product))
        add_for_results(arena, &ports, export, PORT_RESULT);
    if (product == PRODUCT_VJP)
        add_for_wrt(arena, &ports, export, PORT_GRADIENT);
    if (product == PRODUCT_JVP)
        add_for_results(arena, &ports, export, PORT_RESULT_TANGENT);
    if (product < PRODUCT_JACOBIAN)
        return ports;
    int64_t sizes[] = {is_hessian(product) ? export->columns : export->rows, export->columns};
    if (is_sparse(product))
        sizes[0] = export->patterns[product].rows.count;
    add_port(arena, &ports,
             (Port){.dtype = export->dtype,
                    .shape = copy_shape(arena, sizes, is_sparse(product) ? 1 : 2)},
             PORT_MATRIX, is_sparse(product) ? "nonzeros" : product_names[product]);
    return ports;
}

void print_prototype(Writer *writer, const Export *export, Product product, bool is_definition) {
    enum { WIDTH = 100 };
    Arena *arena = writer->buffer.arena;
    Ports ports = ports_of(arena, export, product);
    const char *pointer = is_definition ? "*DV_RESTRICT " : "*";
    const char *text = format(arena, "int %s(", function_name(arena, export, product));
    for (int i = 0; i <= ports.count; i++) {
        const Port *port = i < ports.count ? &ports.items[i] : NULL;
        const char *next =
            !port ? format(arena, "void %swork)%s", pointer, is_definition ? " {" : ";")
            : port->kind == PORT_NUMBER
                ? format(arena, "%s %s,", element_type(port->dtype), port->name)
                : format(arena, "%s%s %s%s,", is_written(port) ? "" : "const ",
                         element_type(port->dtype), pointer, port->name);
        if (i > 0 && strlen(text) + strlen(next) >= WIDTH) {
            line(writer, "%s", text);
            text = "       ";
        }
        text = format(arena, "%s%s%s", text, i > 0 ? " " : "", next);
    }
    line(writer, "%s", text);
}
