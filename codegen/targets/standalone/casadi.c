/* An op as one of CasADi's external functions, with those that CasADi looks for to differentiate
 * it. Each copies its inputs into the array `w`, calls the op's own functions there, and copies its
 * outputs from there.
 *
 * There is no `fwd1_`: CasADi then multiplies by the Jacobian, where it would else build that from
 * one call per column. */
#include "targets/standalone/export.h"

#include <inttypes.h>
#include <stdlib.h>

/* For the Jacobian of the Jacobian, which takes a Hessian per row. */
enum { MOST_SECOND_DERIVATIVES = 100 * 1000 };

static const char glue[] =
    "\n/* CasADi's matrices go by columns. A null input is all zeros, and a null output is "
    "unwanted. */\n"
    "static void dv_casadi_read(const double *from, double *to, long rows, long columns) {\n"
    "    for (long i = 0; i < rows; i++)\n"
    "        for (long j = 0; j < columns; j++)\n"
    "            to[i * columns + j] = from ? from[j * rows + i] : 0;\n"
    "}\n\n"
    "static void dv_casadi_write(double *to, const double *from, long rows, long columns) {\n"
    "    if (to)\n"
    "        dv_casadi_read(from, to, columns, rows);\n"
    "}\n\n"
    "static void *dv_casadi_align(double *w) {\n"
    "    return (char *)w + (0 - (uintptr_t)w) % 16;\n"
    "}\n";

/* An input or an output. */
typedef struct {
    enum { SLOT_DENSE, SLOT_SPARSE, SLOT_UNUSED } kind;
    const char *name;
    int rows, columns;
    int64_t place;   /* in `w`, if it is dense */
    Pattern pattern; /* if it is not; the starts end at its last non-zero */
    Ints places;     /* of the non-zeros, from the Jacobian's in `w` */
} Slot;

typedef VECTOR(Slot) Slots;

typedef struct {
    const char *name;
    Slots inputs, outputs;
    Mask products; /* that it calls */
    bool is_by_rows;
} External;

typedef VECTOR(External) Externals;

/* An element of a slot, counted by columns. */
typedef struct {
    int slot, index;
} Element;

typedef VECTOR(Element) Elements;

typedef struct {
    Element of, by;
    int place;
} Nonzero;

typedef VECTOR(Nonzero) Nonzeros;

/* Where things lie in `w`. */
typedef struct {
    Arena *arena;
    const Export *export;
    Slots arguments, results, seeds, gradients;
    Elements rows, columns; /* of the op's Jacobian */
    int64_t first_seed, jacobian, hessian;
} Layout;

/* ---- What CasADi needs of the op ---- */

bool prepare_for_casadi(Spec *spec, Export *export) {
    const Yaml *key = yaml_get(export->op->item, "standalone");
    if (!yaml_get(key, "derivatives") ||
        export->products & (bit(PRODUCT_HESSIAN) | bit(PRODUCT_SPARSE_HESSIAN)))
        export->products |= bit(PRODUCT_SPARSE_HESSIAN);
    if (export->products != bit(PRODUCT_VALUE))
        export->products |= bit(PRODUCT_VJP) | bit(PRODUCT_SPARSE_JACOBIAN);
    const char *problem = !export->arguments.count ? "CasADi needs an op with an argument"
                          : strstr(export->c_name, "__") || ends_with(export->c_name, "_")
                              ? "CasADi takes no name with '__' in it; give the op a 'c_name' "
                                "that has none, and does not end in '_'"
                              : NULL;
    for (int i = 0; i < export->arguments.count && !problem; i++) {
        Port port = export->arguments.items[i];
        bool is_differentiated = export->products == bit(PRODUCT_VALUE);
        EACH(index, export->wrt)
            is_differentiated |= index == i;
        if (port.dtype != DTYPE_FLOAT64)
            problem = format(spec->arena, "CasADi passes only float64, but '%s' is %s", port.name,
                             dtype_name(port.dtype));
        else if (!is_differentiated)
            problem = format(spec->arena, "CasADi would take the derivatives by '%s' for zeros; %s",
                             port.name,
                             port.kind == PORT_NUMBER
                                 ? "give it a value in 'fixed', or make it a Tensor of shape []"
                                 : "add it to 'wrt'");
    }
    if (problem)
        report(spec->diagnostics, RULE_INVALID_IMPLEMENTATION, yaml_span(yaml_get(key, "casadi")),
               "%s", problem);
    return !problem;
}

bool has_results_for_casadi(Spec *spec, const Export *export) {
    EACH(result, export->results) {
        if (result.dtype != DTYPE_FLOAT64) {
            report(spec->diagnostics, RULE_CANNOT_COMPILE, export->span,
                   "CasADi takes only float64, but '%s' is %s", result.name,
                   dtype_name(result.dtype));
            return false;
        }
    }
    return true;
}

Strings names_for_casadi(Arena *arena, const Export *export) {
    static const char *const endings[] = {"",          "_n_in",        "_n_out",        "_name_in",
                                          "_name_out", "_sparsity_in", "_sparsity_out", "_work"};
    Strings names = {0};
    for (int i = 0; export->is_for_casadi && i < COUNT_OF(endings); i++)
        PUSH(arena, names, format(arena, "%s_casadi%s", export->c_name, endings[i]));
    return names;
}

/* ---- The layout ---- */

/* A tensor of two dimensions is a matrix, and any other a column. */
static Slots dense_slots(Arena *arena, Ports ports, const char *prefix, int64_t *end) {
    Slots slots = {0};
    RESERVE(arena, slots, ports.count);
    EACH(port, ports) {
        int count = (int)count_elements(port.shape);
        bool is_matrix = port.shape.rank == 2;
        PUSH(arena, slots,
             (Slot){SLOT_DENSE, concatenate(arena, prefix, port.name),
                    is_matrix ? (int)port.shape.sizes[0] : count,
                    is_matrix ? (int)port.shape.sizes[1] : 1, .place = *end});
        *end += count;
    }
    return slots;
}

static void add_elements(Arena *arena, Elements *elements, Slots slots, int slot) {
    const Slot *own = &slots.items[slot];
    for (int i = 0; i < own->rows * own->columns; i++)
        PUSH(arena, *elements, (Element){slot, i % own->columns * own->rows + i / own->columns});
}

static Layout lay_out(Arena *arena, const Export *export) {
    Layout layout = {.arena = arena, .export = export};
    int64_t end = 0;
    layout.arguments = dense_slots(arena, export->arguments, "", &end);
    layout.results = dense_slots(arena, export->results, "", &end);
    layout.first_seed = layout.jacobian = layout.hessian = end;
    if (export->products == bit(PRODUCT_VALUE))
        return layout;
    layout.seeds = dense_slots(arena, export->results, "adj_", &end);
    layout.gradients = dense_slots(arena, export->arguments, "adj_", &end);
    layout.jacobian = end;
    layout.hessian = end + export->patterns[PRODUCT_SPARSE_JACOBIAN].rows.count;
    RESERVE(arena, layout.rows, (int)export->rows);
    RESERVE(arena, layout.columns, (int)export->columns);
    for (int i = 0; i < layout.results.count; i++)
        add_elements(arena, &layout.rows, layout.results, i);
    EACH(index, export->wrt)
        add_elements(arena, &layout.columns, layout.arguments, index);
    return layout;
}

/* ---- The functions ---- */

/* Those of a derivative: the function's own, and its outputs, which none of ours reads. */
static Slots inputs_of_derivative(Arena *arena, const External *function) {
    Slots inputs = {0};
    EACH(input, function->inputs)
        PUSH(arena, inputs, input);
    EACH(output, function->outputs)
        PUSH(arena, inputs,
             (Slot){SLOT_UNUSED, concatenate(arena, "out_", output.name), output.rows,
                    output.columns, .place = 0});
    return inputs;
}

static int compare_nonzeros(const void *left, const void *right) {
    const Nonzero *first = left, *second = right;
    return first->by.index != second->by.index ? first->by.index - second->by.index
                                               : first->of.index - second->of.index;
}

/* It has a block for each output and each input. */
static External jacobian_of(Arena *arena, const External *function, Nonzeros entries,
                            Mask products) {
    External jacobian = {concatenate(arena, "jac_", function->name),
                         inputs_of_derivative(arena, function), .products = products};
    RESERVE(arena, jacobian.outputs, function->outputs.count * function->inputs.count);
    EACH(output, function->outputs)
        EACH(input, function->inputs)
            PUSH(arena, jacobian.outputs,
                 (Slot){SLOT_SPARSE, format(arena, "jac_%s_%s", output.name, input.name),
                        output.rows * output.columns, input.rows * input.columns, .place = 0});
    if (entries.count)
        qsort(entries.items, (size_t)entries.count, sizeof(Nonzero), compare_nonzeros);
    EACH(entry, entries) {
        Slot *block =
            &jacobian.outputs.items[entry.of.slot * function->inputs.count + entry.by.slot];
        while (block->pattern.starts.count <= entry.by.index)
            PUSH(arena, block->pattern.starts, block->places.count);
        PUSH(arena, block->pattern.rows, entry.of.index);
        PUSH(arena, block->places, entry.place);
    }
    return jacobian;
}

/* The non-zeros of one of the op's matrices; a Hessian's in both triangles. */
static Nonzeros entries_of(const Layout *layout, Product product) {
    Pattern pattern = layout->export->patterns[product];
    Nonzeros entries = {0};
    for (int column = 0; column + 1 < pattern.starts.count; column++) {
        for (int at = pattern.starts.items[column]; at < pattern.starts.items[column + 1]; at++) {
            int row = pattern.rows.items[at];
            Nonzero entry = {
                (is_hessian(product) ? layout->columns : layout->rows).items[row],
                layout->columns.items[column],
                at + (is_hessian(product) ? (int)(layout->hessian - layout->jacobian) : 0)};
            PUSH(layout->arena, entries, entry);
            if (is_hessian(product) && row != column)
                PUSH(layout->arena, entries, (Nonzero){entry.by, entry.of, entry.place});
        }
    }
    return entries;
}

/* The gradients change with the arguments by the Hessian, and with the seeds by the Jacobian. */
static Nonzeros entries_of_adjoint(const Layout *layout) {
    Nonzeros entries = entries_of(layout, PRODUCT_SPARSE_HESSIAN);
    Nonzeros jacobian = entries_of(layout, PRODUCT_SPARSE_JACOBIAN);
    EACH(entry, jacobian) {
        entry.of.slot += layout->arguments.count + layout->results.count;
        PUSH(layout->arena, entries, (Nonzero){entry.by, entry.of, entry.place});
    }
    return entries;
}

/* Each row has a Hessian of its own in `w`, which is zero outside the arguments that it reads. */
static Nonzeros entries_by_rows(const Layout *layout) {
    Nonzeros jacobian = entries_of(layout, PRODUCT_SPARSE_JACOBIAN);
    Nonzeros hessian = entries_of(layout, PRODUCT_SPARSE_HESSIAN);
    int size = layout->export->patterns[PRODUCT_SPARSE_HESSIAN].rows.count;
    Nonzeros entries = {0};
    for (int i = 0; i < layout->rows.count; i++) {
        Element row = layout->rows.items[i];
        const Slot *result = &layout->results.items[row.slot];
        bool *is_read = NEW_ARRAY(layout->arena, bool, layout->columns.count);
#define IS_READ(element) is_read[layout->arguments.items[(element).slot].place + (element).index]
        EACH(entry, jacobian)
            IS_READ(entry.by) |= entry.of.slot == row.slot && entry.of.index == row.index;
        EACH(entry, hessian) {
            Element slope = {row.slot * layout->arguments.count + entry.of.slot,
                             entry.of.index * result->rows * result->columns + row.index};
            if (IS_READ(entry.of) && IS_READ(entry.by))
                PUSH(layout->arena, entries, (Nonzero){slope, entry.by, entry.place + i * size});
        }
#undef IS_READ
    }
    return entries;
}

static Externals externals_of(const Layout *layout) {
    Arena *arena = layout->arena;
    const Export *export = layout->export;
    Externals all = {0};
    External value = {concatenate(arena, export->c_name, "_casadi"), layout->arguments,
                      layout->results, .products = bit(PRODUCT_VALUE)};
    PUSH(arena, all, value);
    if (export->products == bit(PRODUCT_VALUE))
        return all;
    External jacobian = jacobian_of(arena, &value, entries_of(layout, PRODUCT_SPARSE_JACOBIAN),
                                    bit(PRODUCT_SPARSE_JACOBIAN));
    External adjoint = {concatenate(arena, "adj1_", value.name),
                        inputs_of_derivative(arena, &value), layout->gradients,
                        .products = bit(PRODUCT_VJP)};
    EACH(seed, layout->seeds)
        PUSH(arena, adjoint.inputs, seed);
    PUSH(arena, all, jacobian);
    PUSH(arena, all, adjoint);
    if (!(export->products & bit(PRODUCT_SPARSE_HESSIAN)))
        return all;
    PUSH(arena, all,
         jacobian_of(arena, &adjoint, entries_of_adjoint(layout),
                     bit(PRODUCT_SPARSE_JACOBIAN) | bit(PRODUCT_SPARSE_HESSIAN)));
    if (export->rows * (export->rows + export->columns +
                        export->patterns[PRODUCT_SPARSE_HESSIAN].rows.count) <=
        MOST_SECOND_DERIVATIVES) {
        PUSH(arena, all,
             jacobian_of(arena, &jacobian, entries_by_rows(layout), bit(PRODUCT_SPARSE_HESSIAN)));
        LAST(all).is_by_rows = true;
    }
    return all;
}

/* ---- Printing ---- */

typedef struct {
    Writer *header, *source;
    const char *integer; /* the type */
    Table tables;
    int table_count;
} Files;

/* The name of a constant array. Equal ones are written once. */
static const char *table_of(Files *files, const char *type, Ints integers) {
    Arena *arena = files->source->buffer.arena;
    Buffer key = {.arena = arena};
    append(&key, type);
    EACH(integer, integers)
        append_format(&key, " %d", integer);
    void **name = table_slot(arena, &files->tables, key.chars);
    if (!*name) {
        *name = format(arena, "dv_casadi_table%d", files->table_count++);
        print_integers(files->source, format(arena, "static const %s %s", type, (char *)*name),
                       integers);
    }
    return *name;
}

/* The two sizes; then 1 for a dense matrix, or else the columns' starts and the rows. */
static const char *sparsity_of(Files *files, const Slot *slot) {
    Arena *arena = files->source->buffer.arena;
    Ints starts = slot->pattern.starts, code = {0};
    PUSH(arena, code, slot->rows);
    PUSH(arena, code, slot->columns);
    if (slot->kind == SLOT_DENSE)
        PUSH(arena, code, 1);
    for (int i = 0; slot->kind != SLOT_DENSE && i <= slot->columns; i++)
        PUSH(arena, code, i < starts.count ? starts.items[i] : slot->places.count);
    EACH(row, slot->pattern.rows)
        PUSH(arena, code, row);
    return table_of(files, files->integer, code);
}

static void open_function(Files *files, const char *head) {
    line(files->header, "%s;", head);
    blank_line(files->source);
    line(files->source, "%s {", head);
}

static void print_lookup(Files *files, const char *type, const char *name, Strings answers) {
    Writer *writer = files->source;
    open_function(files,
                  format(writer->buffer.arena, "const %s *%s(%s i)", type, name, files->integer));
    line(writer, "switch (i) {");
    for (int i = 0; i < answers.count; i++)
        line(writer, "case %d: return %s;", i, answers.items[i]);
    line(writer, "default: return 0;");
    line(writer, "}");
    line(writer, "}");
}

static void print_side(Files *files, const char *name, const char *side, Slots slots) {
    Arena *arena = files->source->buffer.arena;
    Strings names = {0}, sparsities = {0};
    blank_line(files->source);
    EACH(slot, slots) {
        PUSH(arena, names, c_string(arena, slot.name));
        PUSH(arena, sparsities, sparsity_of(files, &slot));
    }
    open_function(files, format(arena, "%s %s_n_%s(void)", files->integer, name, side));
    line(files->source, "return %d;", slots.count);
    line(files->source, "}");
    print_lookup(files, "char", format(arena, "%s_name_%s", name, side), names);
    print_lookup(files, files->integer, format(arena, "%s_sparsity_%s", name, side), sparsities);
}

static void print_call(Writer *writer, const Layout *layout, Product product, int64_t work,
                       const char *shift) {
    Arena *arena = layout->arena;
    Ports ports = ports_of(arena, layout->export, product);
    Buffer arguments = {.arena = arena};
    int counts[PORT_MATRIX + 1] = {0};
    EACH(port, ports) {
        int i = counts[port.kind == PORT_NUMBER ? PORT_TENSOR : port.kind]++;
        int64_t place = port.kind == PORT_MATRIX
                            ? (is_hessian(product) ? layout->hessian : layout->jacobian)
                        : port.kind == PORT_RESULT          ? layout->results.items[i].place
                        : port.kind == PORT_RESULT_GRADIENT ? layout->seeds.items[i].place
                        : port.kind == PORT_GRADIENT
                            ? layout->gradients.items[layout->export->wrt.items[i]].place
                            : layout->arguments.items[i].place;
        if (port.kind == PORT_NUMBER)
            append_format(&arguments, "w[%" PRId64 "], ", place);
        else if (count_elements(port.shape) == 0) /* else it would seem to overlap the next */
            append(&arguments, "NULL, ");
        else
            append_format(&arguments, "w + %" PRId64 "%s, ", place,
                          port.kind == PORT_MATRIX ? shift : "");
    }
    line(writer, "if ((status = %s(%sdv_casadi_align(w + %" PRId64 "))))",
         function_name(arena, layout->export, product), buffer_text(&arguments), work);
    line(writer, "    return status;");
}

static void print_calls(Writer *writer, const Layout *layout, const External *function,
                        int64_t work) {
    const char *shift = "";
    if (function->is_by_rows) {
        line(writer, "for (long row = 0; row < %d; row++) {", layout->rows.count);
        line(writer, "for (long i = 0; i < %d; i++)", layout->rows.count);
        line(writer, "    w[%" PRId64 " + i] = i == row;", layout->first_seed);
        shift = format(layout->arena, " + row * %d",
                       layout->export->patterns[PRODUCT_SPARSE_HESSIAN].rows.count);
    }
    for (Product product = 0; product < PRODUCT_COUNT; product++)
        if (function->products & bit(product))
            print_call(writer, layout, product, work, shift);
    if (function->is_by_rows)
        line(writer, "}");
}

static void print_evaluation(Files *files, const Layout *layout, const External *function,
                             int64_t work) {
    Writer *writer = files->source;
    Strings places = {0};
    EACH(output, function->outputs)
        PUSH(layout->arena, places,
             output.places.count ? table_of(files, "int32_t", output.places) : NULL);
    open_function(files,
                  format(layout->arena,
                         "int %s(const double **arg, double **res, %s *iw, double *w, int mem)",
                         function->name, files->integer));
    line(writer, "int status;");
    line(writer, "(void)res, (void)iw, (void)mem;");
    for (int i = 0; i < function->inputs.count; i++) {
        Slot slot = function->inputs.items[i];
        if (slot.kind == SLOT_DENSE)
            line(writer, "dv_casadi_read(arg[%d], w + %" PRId64 ", %d, %d);", i, slot.place,
                 slot.rows, slot.columns);
    }
    print_calls(writer, layout, function, work);
    for (int i = 0; i < function->outputs.count; i++) {
        Slot slot = function->outputs.items[i];
        if (slot.kind == SLOT_DENSE)
            line(writer, "dv_casadi_write(res[%d], w + %" PRId64 ", %d, %d);", i, slot.place,
                 slot.rows, slot.columns);
        if (!places.items[i])
            continue;
        line(writer, "for (long i = 0; res[%d] && i < %d; i++)", i, slot.places.count);
        line(writer, "    res[%d][i] = w[%" PRId64 " + %s[i]];", i, layout->jacobian,
             places.items[i]);
    }
    line(writer, "return 0;");
    line(writer, "}");
}

static const char *list_slots(Arena *arena, Slots slots) {
    Buffer text = {.arena = arena};
    EACH(slot, slots)
        append_item(&text, ", ", slot.name);
    return buffer_text(&text);
}

static void print_external(Files *files, const Layout *layout, const External *function) {
    Arena *arena = layout->arena;
    const Export *export = layout->export;
    const char *integer = files->integer;
    int64_t hessians = function->is_by_rows                               ? export->rows
                       : function->products & bit(PRODUCT_SPARSE_HESSIAN) ? 1
                                                                          : 0;
    int64_t work = layout->hessian + hessians * export->patterns[PRODUCT_SPARSE_HESSIAN].rows.count;
    blank_line(files->header);
    line(files->header, "/* From (%s)\n * to (%s). */", list_slots(arena, function->inputs),
         list_slots(arena, function->outputs));
    print_side(files, function->name, "in", function->inputs);
    print_side(files, function->name, "out", function->outputs);
    open_function(files, format(arena, "int %s_work(%s *arg, %s *res, %s *iw, %s *w)",
                                function->name, integer, integer, integer, integer));
    line(files->source, "if (arg) *arg = %d;", function->inputs.count);
    line(files->source, "if (res) *res = %d;", function->outputs.count);
    line(files->source, "if (iw) *iw = 0;");
    line(files->source, "if (w) *w = %" PRId64 " + (%s + 7) / 8 + 1; /* one to align by */", work,
         macro_name(arena, export, "work_bytes"));
    line(files->source, "return 0;");
    line(files->source, "}");
    print_evaluation(files, layout, function, work);
}

void print_for_casadi(Writer *header, Writer *source, const char *name, Exports exports) {
    Arena *arena = source->buffer.arena;
    Files files = {header, source, .integer = concatenate(arena, name, "_casadi_int")};
    EACH(export, exports) {
        if (!export->is_for_casadi)
            continue;
        if (!files.table_count) {
            append(&source->buffer, glue);
            line(header,
                 "\n/* ---- External functions of CasADi. For acados, compile with "
                 "-Dcasadi_int=int. */\n#ifdef casadi_int\ntypedef casadi_int %s;\n#else\n"
                 "typedef long long %s;\n#endif",
                 files.integer, files.integer);
        }
        Layout layout = lay_out(arena, export);
        Externals functions = externals_of(&layout);
        EACH(function, functions)
            print_external(&files, &layout, &function);
    }
}
