/* The `standalone:` key of an op. */
#include "lower/lower.h"
#include "model/load.h"
#include "support/suggest.h"
#include "targets/runtime/c_types.h"
#include "targets/standalone/export.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

const char *const product_names[PRODUCT_COUNT] = {
#define NAME(NAME, word) word,
    PRODUCTS(NAME)
#undef NAME
};

enum { USUAL_MAX_STEPS = 1000, MOST_STEPS = 1000 * 1000 * 1000 };

#define COMPLAIN(spec, span, ...) \
    report((spec)->diagnostics, RULE_INVALID_IMPLEMENTATION, span, __VA_ARGS__)

static bool read_integer(const Yaml *yaml, int64_t *value) {
    char *end = NULL;
    errno = 0;
    *value = strtoll(yaml->text.chars, &end, 10);
    return yaml->kind == YAML_SCALAR && end > yaml->text.chars && !*end && !errno;
}

bool read_real(const Yaml *yaml, double *value) {
    const char *text = yaml->text.chars;
    char *end = NULL;
    bool is_infinite = is_one_of(text + (*text == '-' || *text == '+'), ".inf .Inf .INF");
    *value = is_infinite ? (*text == '-' ? -INFINITY : INFINITY) : strtod(text, &end);
    return yaml->kind == YAML_SCALAR && (is_infinite || (end > text && !*end));
}

/* False if the value is no value of that type. */
static bool read_datum(Tracer *tracer, const Yaml *yaml, const Type *type, Datum *datum) {
    int64_t integer = 0;
    double real = 0;
    bool truth = false;
    *datum = (Datum){.kind = DATUM_NONE};
    if (type->kind == TYPE_OPTIONAL)
        return yaml_is_null(yaml) || read_datum(tracer, yaml, type->item, datum);
    if (type->kind == TYPE_LIST) {
        Data items = {0};
        YamlItems given = one_or_many(tracer->arena, yaml);
        bool fits = yaml->kind == YAML_SEQUENCE || type->length > 0;
        EACH(item, given) {
            fits = fits && read_datum(tracer, item, type->item, datum);
            PUSH(tracer->arena, items, *datum);
        }
        *datum = list_datum(tracer, items);
        return fits;
    }
    if (yaml_boolean(yaml, &truth) && (type == &bool_type || type == &scalar_type))
        *datum = number_of(truth_scalar(tracer->graph, truth));
    else if (read_integer(yaml, &integer) && (type->kind == TYPE_INT || type == &scalar_type))
        *datum = int_of(tracer, integer);
    else if (read_real(yaml, &real) && (type->kind == TYPE_FLOAT || type == &scalar_type))
        *datum = number_of(constant_scalar(tracer->graph, SORT_FLOAT64, real));
    else if (yaml->kind == YAML_SCALAR &&
             (type->kind == TYPE_STRING || type->kind == TYPE_PLACEMENT))
        *datum = (Datum){.kind = DATUM_STRING, .string = yaml->text.chars};
    for (Dtype dtype = 0; type->kind == TYPE_DTYPE && dtype <= DTYPE_FLOAT64; dtype++)
        if (same(yaml->text.chars, dtype_name(dtype)))
            *datum = (Datum){.kind = DATUM_DTYPE, .dtype = dtype};
    return datum->kind != DATUM_NONE;
}

Datum fixed_datum(Tracer *tracer, const Export *export, int parameter) {
    Datum datum = {.kind = DATUM_NONE};
    const Parameter *declared = parameter_of(export->op, parameter);
    if (export->fixed[parameter])
        read_datum(tracer, export->fixed[parameter], declared->type, &datum);
    else if (declared->default_value)
        datum = constant_datum_of(tracer, lower_default(tracer->spec, declared));
    return datum;
}

/* ---- Arguments ---- */

static bool read_shape(Spec *spec, const Yaml *yaml, const char *name, Shape *shape) {
    int64_t *sizes = NEW_ARRAY(spec->arena, int64_t, yaml->count);
    bool fits = yaml->kind == YAML_SEQUENCE && yaml->count <= MAX_RANK;
    for (int i = 0; fits && i < yaml->count; i++)
        fits = read_integer(yaml->items[i], &sizes[i]) && sizes[i] >= 0;
    *shape = (Shape){sizes, fits ? yaml->count : 0};
    if (!fits)
        COMPLAIN(spec, yaml_span(yaml),
                 "the shape of '%s' should be a list of at most %d sizes, such as [3, 4], or [] "
                 "for one number",
                 name, MAX_RANK);
    else if (count_elements(*shape) > INT32_MAX)
        COMPLAIN(spec, yaml_span(yaml), "'%s' has more than %d elements", name, INT32_MAX);
    return fits;
}

/* The op's dtype if the tensor may have it, and else the widest that it may. */
static Dtype dtype_for(const Export *export, int parameter) {
    unsigned allowed = export->op->dtypes ? export->op->dtypes[parameter] : 0;
    Dtype dtype = export->dtype;
    while (allowed && !(allowed & DTYPES_FLOATING) && !(allowed & bit(dtype)) && dtype > DTYPE_BOOL)
        dtype--;
    return dtype;
}

static void add_tensor_ports(Spec *spec, Export *export, int index, const Yaml *yaml) {
    const Parameter *parameter = parameter_of(export->op, index);
    bool is_many = is_list(parameter->type);
    if (is_many && yaml->kind != YAML_SEQUENCE)
        COMPLAIN(spec, yaml_span(yaml), "'%s' should have a list of shapes, such as [[3], [2]]",
                 parameter->name);
    for (int i = 0; i < (!is_many ? 1 : yaml->kind == YAML_SEQUENCE ? yaml->count : 0); i++) {
        Port port = {PORT_TENSOR,
                     is_many ? format(spec->arena, "%s%d", parameter->name, i) : parameter->name,
                     dtype_for(export, index), .parameter = index};
        if (read_shape(spec, is_many ? yaml->items[i] : yaml, parameter->name, &port.shape))
            PUSH(spec->arena, export->arguments, port);
    }
}

static void read_argument(Spec *spec, Export *export, int index, const Yaml *yaml) {
    const Parameter *parameter = parameter_of(export->op, index);
    const Type *type = parameter->type;
    bool is_none = type->kind == TYPE_OPTIONAL &&
                   (yaml ? yaml_is_null(yaml) : parameter->default_value != NULL);
    Datum unused;
    if (holds_tensors(type) && yaml && !is_none) {
        add_tensor_ports(spec, export, index, yaml);
    } else if (!yaml && (type == &float_type || type == &scalar_type)) {
        PUSH(spec->arena, export->arguments,
             (Port){PORT_NUMBER, parameter->name, export->dtype, .parameter = index});
    } else if (!yaml && !parameter->default_value) {
        COMPLAIN(spec, export->span, "'fixed' needs the %s of '%s'",
                 holds_tensors(type) ? "shape" : "value", parameter->name);
    } else if (yaml && !read_datum(&export->tracer, yaml, type, &unused)) {
        COMPLAIN(spec, yaml_span(yaml), "'%s' should be %s", parameter->name,
                 type_name(spec->arena, type));
    }
    export->fixed[index] = yaml;
}

static void read_fixed(Spec *spec, Export *export, const Yaml *fixed) {
    Parameters parameters = export->op->signature->parameters;
    int errors = spec->diagnostics->error_count;
    if (fixed && fixed->kind != YAML_MAPPING)
        COMPLAIN(spec, yaml_span(fixed),
                 "'fixed' should give each argument's shape or value, as in {x: [4], steps: 10}");
    for (int i = 0; fixed && fixed->kind == YAML_MAPPING && i < fixed->count; i++) {
        Suggestion suggestion = {.word = yaml_key(fixed, i)->text.chars};
        EACH(parameter, parameters)
            suggest(&suggestion, parameter.name);
        if (i > 0 && yaml_value(fixed, i - 1)->text.chars[0] == '(')
            COMPLAIN(spec, yaml_span(yaml_value(fixed, i - 1)),
                     "YAML has no tuples; write a list, such as [3, 4]");
        else if (find_parameter(parameters, suggestion.word) < 0)
            COMPLAIN(spec, yaml_span(yaml_key(fixed, i)), "'%s' is not an argument of '%s'%s",
                     excerpt(spec->arena, yaml_span(yaml_key(fixed, i))), op_name(export->op),
                     suggestion_text(spec->arena, &suggestion));
    }
    bool is_readable = errors == spec->diagnostics->error_count;
    for (int i = 0; is_readable && i < parameters.count; i++)
        read_argument(spec, export, i, fixed ? yaml_get(fixed, parameters.items[i].name) : NULL);
}

/* The ports to differentiate are in the order of `wrt`, which need not be that of the schema. */
static void read_wrt(Spec *spec, Export *export, const Yaml *wrt) {
    YamlItems names = wrt ? one_or_many(spec->arena, wrt) : (YamlItems){0};
    Mask seen = 0;
    EACH(name, names) {
        Mask tensor = read_tensor_name(spec, export->op, name);
        int before = export->wrt.count;
        for (int i = 0; i < export->arguments.count; i++)
            if (tensor & ~seen & bit(export->arguments.items[i].parameter) &&
                is_floating_dtype(export->arguments.items[i].dtype))
                PUSH(spec->arena, export->wrt, i);
        if (tensor && export->wrt.count == before)
            COMPLAIN(spec, yaml_span(name), "'%s' is %s", name->text.chars,
                     seen & tensor ? "named twice" : "no floating-point tensor");
        seen |= tensor;
    }
    for (int i = 0; !wrt && i < export->arguments.count; i++)
        if (export->arguments.items[i].kind == PORT_TENSOR &&
            is_floating_dtype(export->arguments.items[i].dtype))
            PUSH(spec->arena, export->wrt, i);
}

/* ---- The key ---- */

static void read_products(Spec *spec, Export *export, const Yaml *yaml) {
    YamlItems words = yaml ? one_or_many(spec->arena, yaml) : (YamlItems){0};
    export->products = bit(PRODUCT_VALUE) | (!yaml && export->wrt.count ? bit(PRODUCT_VJP) : 0);
    EACH(word, words)
        export->products |=
            bit(1 + read_word(spec, word, "derivatives", product_names + 1, PRODUCT_COUNT - 1));
    if (words.count && !export->wrt.count)
        COMPLAIN(spec, yaml_span(yaml),
                 "there is no floating-point tensor to differentiate with respect to");
}

static void read_options(Spec *spec, Export *export, const Yaml *key) {
    static const char keys[] = "casadi derivatives dtype fixed max_steps unroll wrt";
    static const char *const dtypes[] = {"float32", "float64"};
    for (int i = 0; i < key->count; i++) {
        Suggestion suggestion = {.word = yaml_key(key, i)->text.chars};
        suggest_words(spec->arena, &suggestion, keys);
        if (!is_one_of(suggestion.word, keys))
            COMPLAIN(spec, yaml_span(yaml_key(key, i)), "'standalone' has no key '%s'%s",
                     excerpt(spec->arena, yaml_span(yaml_key(key, i))),
                     suggestion_text(spec->arena, &suggestion));
    }
    const Yaml *yaml = yaml_get(key, "dtype");
    export->dtype = yaml && read_word(spec, yaml, "dtype", dtypes, COUNT_OF(dtypes)) == 0
                        ? DTYPE_FLOAT32
                        : DTYPE_FLOAT64;
    int64_t *steps = &export->tracer.max_steps;
    if ((yaml = yaml_get(key, "max_steps")) &&
        (!read_integer(yaml, steps) || *steps < 1 || *steps > MOST_STEPS))
        COMPLAIN(spec, yaml_span(yaml), "'max_steps' should be an integer from 1 to %d",
                 MOST_STEPS);
    if ((yaml = yaml_get(key, "casadi")) && !yaml_boolean(yaml, &export->is_for_casadi))
        COMPLAIN(spec, yaml_span(yaml), "'casadi' should be true or false");
    export->may_unroll = true;
    if ((yaml = yaml_get(key, "unroll")) && !yaml_boolean(yaml, &export->may_unroll))
        COMPLAIN(spec, yaml_span(yaml), "'unroll' should be true or false");
    export->tracer.real = sort_of(export->dtype);
}

Export *read_export(Spec *spec, Op *op) {
    const Yaml *key = op->item && !op->is_internal ? yaml_get(op->item, "standalone") : NULL;
    if (!key)
        return NULL;
    int errors = spec->diagnostics->error_count;
    Export *export = NEW(spec->arena, Export);
    *export =
        (Export){.op = op,
                 .span = yaml_span(key),
                 .c_name = format(spec->arena, "%s_%s", spec->library, c_name(spec->arena, op)),
                 .fixed = NEW_ARRAY(spec->arena, const Yaml *, op->signature->parameters.count),
                 .tracer = {.spec = spec, .arena = spec->arena, .max_steps = USUAL_MAX_STEPS}};
    restart_tracer(&export->tracer, export->span, 0);
    set_subject(spec, op_name(op), op->signature->span);
    if (key->kind != YAML_MAPPING || changes_an_argument(op)) {
        COMPLAIN(spec, export->span,
                 key->kind != YAML_MAPPING
                     ? "'standalone' should be a mapping, such as {fixed: {x: [4]}}"
                     : "a stand-alone op cannot change an argument; return a new tensor");
        return NULL;
    }
    if (!is_identifier(export->c_name))
        COMPLAIN(spec, op->signature->name_span, "'c_name' may have only letters, digits and '_'");
    read_options(spec, export, key);
    read_fixed(spec, export, yaml_get(key, "fixed"));
    if (spec->diagnostics->error_count == errors)
        read_wrt(spec, export, yaml_get(key, "wrt"));
    if (spec->diagnostics->error_count == errors)
        read_products(spec, export, yaml_get(key, "derivatives"));
    return spec->diagnostics->error_count == errors ? export : NULL;
}
