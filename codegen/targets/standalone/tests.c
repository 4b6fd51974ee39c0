/* The program that tests the functions: tester.h, and a table that describes each op to it. */
#include "analyse/analyse.h"
#include "lower/lower.h"
#include "targets/standalone/export.h"

#include <inttypes.h>

static const unsigned char tester[] = {
#include "tester_text.h"
    0};

/* The field of a `dv_call` for each kind of port, which has an array for each port of that kind. */
static const char *const fields[] = {
    [PORT_NUMBER] = "arguments",       [PORT_TENSOR] = "arguments", [PORT_RESULT] = "results",
    [PORT_RESULT_GRADIENT] = "seeds",  [PORT_GRADIENT] = "answers", [PORT_TANGENT] = "seeds",
    [PORT_RESULT_TANGENT] = "answers", [PORT_MATRIX] = "answers",
};

static void print_caller(Writer *writer, const Export *export, Product product) {
    Arena *arena = writer->buffer.arena;
    const char *name = function_name(arena, export, product);
    Ports ports = ports_of(arena, export, product);
    Table counts = {0};
    blank_line(writer);
    line(writer, "static int dv_call_%s(const dv_call *call) {", name);
    line(writer, "return %s(", name);
    EACH(port, ports)
        line(writer, "    %s(%s *)call->%s[%d],", port.kind == PORT_NUMBER ? "*" : "",
             element_type(port.dtype), fields[port.kind],
             table_count(arena, &counts, fields[port.kind]));
    line(writer, "    call->work);");
    line(writer, "}");
}

/* The bounds under `test: {domain: ...}`, or else a number's default, or a range that suits most.
 */
static const char *range_of(Spec *spec, const Export *export, Port port) {
    const Parameter *parameter = parameter_of(export->op, port.parameter);
    const Yaml *test = yaml_get(export->op->item, "test");
    const Yaml *domain = test ? yaml_get(test, "domain") : NULL;
    domain = domain && domain->kind == YAML_MAPPING ? yaml_get(domain, parameter->name)
             : is_floating_dtype(port.dtype) && port.kind == PORT_TENSOR ? domain
                                                                         : NULL;
    const Value *usual = port.kind == PORT_NUMBER && parameter->default_value
                             ? lower_default(spec, parameter)
                             : NULL;
    double bounds[2] = {0, 0};
    if (domain && domain->kind == YAML_SEQUENCE && domain->count == 2 &&
        read_real(domain->items[0], &bounds[0]) && read_real(domain->items[1], &bounds[1]))
        return format(spec->arena, "true, %s, %s", real_text(spec->arena, bounds[0], false),
                      real_text(spec->arena, bounds[1], false));
    if (!usual)
        return "false, 0, 0";
    const char *value = real_text(
        spec->arena,
        usual->literal.kind == LITERAL_FLOAT ? usual->literal.real : (double)usual->literal.integer,
        false);
    return format(spec->arena, "true, %s, %s", value, value);
}

static void print_arrays(Writer *writer, const Export *export, Ports ports, const char *role) {
    Arena *arena = writer->buffer.arena;
    line(writer, "static const dv_array dv_%s_of_%s[] = {", role, export->c_name);
    EACH(port, ports)
        line(writer, "{%s, DV_%s, %" PRId64 ", %s},", c_string(arena, port.name),
             upper_case(arena, dtype_name(port.dtype)), count_elements(port.shape),
             port.kind == PORT_RESULT ? "false, 0, 0"
                                      : range_of(export->tracer.spec, export, port));
    line(writer, "{NULL, DV_BOOL, 0, false, 0, 0},");
    line(writer, "};");
}

static void print_description(Writer *writer, const Export *export) {
    Arena *arena = writer->buffer.arena;
    const char *name = export->c_name;
    line(writer, "{%s, dv_arguments_of_%s, dv_results_of_%s, dv_wrt_of_%s, %d, %s, %s,",
         c_string(arena, op_name(export->op)), name, name, name, export->wrt.count,
         macro_name(arena, export, "work_bytes"),
         has_surrogate_gradient(arena, export->op) ? "true" : "false");
    for (Product product = 0; product < PRODUCT_COUNT; product++)
        line(writer, " %c%s%s,", product ? ' ' : '{',
             export->products & bit(product)
                 ? concatenate(arena, "dv_call_", function_name(arena, export, product))
                 : "NULL",
             product == PRODUCT_COUNT - 1 ? "}" : "");
    for (Product product = PRODUCT_SPARSE_JACOBIAN; product < PRODUCT_COUNT; product++)
        line(writer, export->products & bit(product) ? " {%s, %s}," : " {NULL, NULL},",
             pattern_name(arena, export, product, "starts"),
             pattern_name(arena, export, product, "rows"));
    append(&writer->buffer, "    },\n");
}

void print_standalone_tests(Writer *writer, const char *name, Exports exports) {
    Arena *arena = writer->buffer.arena;
    line(writer, "#include \"%s.h\"\n", name);
    append(&writer->buffer, (const char *)tester);
    EACH(export, exports) {
        for (Product product = 0; product < PRODUCT_COUNT; product++)
            if (export->products & bit(product))
                print_caller(writer, export, product);
        blank_line(writer);
        print_arrays(writer, export, export->arguments, "arguments");
        print_arrays(writer, export, export->results, "results");
        print_integers(writer, concatenate(arena, "static const int dv_wrt_of_", export->c_name),
                       export->wrt);
    }
    blank_line(writer);
    line(writer, "static const dv_subject dv_subjects[] = {");
    EACH(export, exports)
        print_description(writer, export);
    line(writer, "};");
    blank_line(writer);
    line(writer, "int main(int count, char **names) {");
    line(writer, "return dv_test_all(dv_subjects, %d, names + 1, count - 1);", exports.count);
    line(writer, "}");
}
