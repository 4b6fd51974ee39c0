/* A graph as Graphviz DOT. */
#include "engine/backward/schedule.h"

#include <derivc/debug.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

/* With no room yet, it only counts. */
typedef struct {
    char *chars;
    size_t capacity;
    size_t length;
} text;

__attribute__((format(printf, 2, 3))) static void print(text *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    out->length +=
        (size_t)vsnprintf(out->chars ? out->chars + out->length : NULL,
                          out->chars ? out->capacity - out->length : 0, format, arguments);
    va_end(arguments);
}

/* The names of a custom function are its author's text. */
static void print_escaped(text *out, const char *name) {
    for (; *name; name++) {
        if (*name == '"' || *name == '\\')
            print(out, "\\%c", *name);
        else if (*name == '&')
            print(out, "&amp;");
        else
            print(out, "%c", (unsigned char)*name < ' ' ? ' ' : *name);
    }
}

/* An expanded tensor has more elements than it keeps alive. */
static size_t saved_bytes(const dv_tensor *tensor) {
    while (tensor->inner)
        tensor = tensor->inner;
    size_t size = (size_t)tensor->numel * dv_element_sizes[tensor->dtype];
    return size < tensor->storage->size ? size : tensor->storage->size;
}

static void print_node(text *out, const dv_node *node, int64_t number) {
    print(out, "    node%" PRId64 " [label=\"", number);
    print_escaped(out, node->op ? dv_node_name_of_op(node->op) : "leaf");
    for (int64_t i = 0; i < node->output_count; i++)
        if (node->outputs[i].dtype != DV_NO_DTYPE)
            print(out, "\\n%s%s", dv_dtype_name(node->outputs[i].dtype),
                  dv_describe_ints(node->outputs[i].shape).text);
    for (const dv_snapshot *saved = node->snapshots; saved; saved = saved->next) {
        print(out, "\\nsaves ");
        print_escaped(out, dv_saved_name(node, saved));
        print(out, ": %zu bytes", saved_bytes(&saved->tensor));
    }
    if (node->saves_elements && !node->snapshots)
        print(out, "\\nsaved tensors freed");
    print(out, "\"%s];\n", node->op ? "" : ", shape=ellipse");
}

static int64_t number_of(const dv_schedule *schedule, const dv_node *node) {
    return dv_find_step(schedule, node) - schedule->steps;
}

static void print_graph(text *out, const dv_schedule *schedule, dv_tensors outputs) {
    print(out, "digraph {\n    node [shape=box];\n");
    for (int64_t i = 0; i < schedule->step_count; i++) {
        const dv_node *node = schedule->steps[i].node;
        print_node(out, node, i);
        for (int64_t j = 0; j < node->edge_count; j++) {
            const dv_edge *edge = &node->edges[j];
            const dv_parameter *parameter = &node->op->schema.parameters[edge->parameter];
            print(out, "    node%" PRId64 " -> node%" PRId64 " [label=\"",
                  number_of(schedule, edge->target.node), i);
            print_escaped(out, parameter->name);
            if (dv_is_list(parameter))
                print(out, "[%" PRId64 "]", edge->item);
            print(out, "\"];\n");
        }
    }
    for (int64_t i = 0; i < outputs.count; i++) {
        const dv_tensor *output = outputs.items[i];
        print(out, "    output%" PRId64 " [label=\"output %" PRId64 "\\n%s\", shape=plain];\n", i,
              i, dv_describe(output).text);
        if (output->history.node)
            print(out, "    node%" PRId64 " -> output%" PRId64 ";\n",
                  number_of(schedule, output->history.node), i);
    }
    print(out, "}\n");
}

const char *dv_graph_dot(dv_scope *scope, dv_tensors outputs) {
    if (!dv_is_usable(scope))
        return NULL;
    text out = {0};
    dv_schedule schedule = {0};
    dv_check_tensors(scope, outputs, "outputs", false);
    for (int64_t i = 0; i < outputs.count && dv_is_usable(scope); i++)
        dv_refresh_view(scope, outputs.items[i]);
    if (dv_is_usable(scope) && dv_plan_schedule(scope, &schedule, outputs, NULL)) {
        print_graph(&out, &schedule, outputs);
        out = (text){dv_scratch(scope, (int64_t)out.length + 1, 1), out.length + 1, 0};
        print_graph(&out, &schedule, outputs);
    }
    dv_free_schedule(&schedule);
    return dv_explain_error(scope, "graph_dot") == DV_OK ? out.chars : NULL;
}
