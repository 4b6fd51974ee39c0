/* An op: its implementation, its descriptor and its public functions. */
#include "lower/lower.h"
#include "targets/runtime/emit.h"
#include "targets/runtime/function.h"

static const char *kind_of(const Type *type) {
    static const char *const kinds[] = {
        [TYPE_TENSOR] = "TENSOR", [TYPE_BOOL] = "BOOL",     [TYPE_INT] = "INT",
        [TYPE_FLOAT] = "FLOAT",   [TYPE_SCALAR] = "SCALAR", [TYPE_STRING] = "STRING",
        [TYPE_DTYPE] = "DTYPE",   [TYPE_OPTIONS] = "DTYPE", [TYPE_PLACEMENT] = "PLACEMENT",
    };
    return kinds[innermost(type)->kind];
}

static const char *flags_of(Spec *spec, Op *op, const Parameter *parameter, int index) {
    const Type *type = parameter->type;
    const struct {
        bool applies;
        const char *name;
    } flags[] = {
        {type->kind == TYPE_OPTIONAL, "OPTIONAL"},
        {is_list(type), "LIST"},
        {is_list(type) && without_optional(type)->item->kind == TYPE_OPTIONAL, "OPTIONAL_ITEMS"},
        {parameter->keyword_only, "KEYWORD_ONLY"},
        {parameter->default_value, "HAS_DEFAULT"},
        {index >= 0 && op->contiguous & bit(index), "CONTIGUOUS"},
        {index >= 0 && op->sparse & bit(index), "SPARSE"},
        {index >= 0 && op_metadata_parameters(spec, op) & bit(index), "METADATA"},
    };
    Buffer text = {.arena = spec->arena};
    for (int i = 0; i < COUNT_OF(flags); i++)
        if (flags[i].applies)
            append_item(&text, " | ", concatenate(spec->arena, "DV_PARAMETER_", flags[i].name));
    return buffer_text(&text);
}

/* A constant initialiser for the default's member of dv_value. */
static const char *default_initialiser(Spec *spec, const Parameter *parameter) {
    static const char *const scalar_kinds[] = {
        [LITERAL_BOOL] = "BOOL", [LITERAL_INT] = "INT", [LITERAL_FLOAT] = "FLOAT"};
    Arena *arena = spec->arena;
    const Value *value = lower_default(spec, parameter);
    Literal literal = value->literal;
    if (value->instruction) {
        Buffer items = {.arena = arena};
        EACH(item, value->instruction->inputs)
            append_item(&items, ", ", c_constant(arena, item->literal, item->type));
        return !items.length ? "{NULL, 0}"
                             : format(arena, "{(const %s[]){%s}, %d}", c_type(value->type->item),
                                      items.chars, value->instruction->inputs.count);
    }
    if (is_list(parameter->type))
        return "{NULL, -1}";
    if (!is_boxed(parameter->type))
        return c_constant(arena, literal, parameter->type);
    if (literal.kind == LITERAL_NONE)
        return "{.kind = DV_SCALAR_NONE}";
    return format(arena, "{.kind = DV_SCALAR_%s, .%s = %s}", scalar_kinds[literal.kind],
                  literal.kind == LITERAL_FLOAT ? "real" : "integer",
                  c_constant(arena, literal, &float_type));
}

/* A gradient that was written with real numbers in mind lacks its conjugates. So unless the op is
 * linear, or its spec mentions complex numbers, it refuses them. */
static bool is_written_for_reals(const Op *op) {
    const Derivative *entry = op->derivative;
    if (op->complex_result || op->expression || op->is_internal)
        return false;
    for (int i = 0; op->dtypes && i < op->signature->parameters.count; i++)
        if (op->dtypes[i] & DTYPES_COMPLEX)
            return false;
    if (entry && entry->origin == ORIGIN_ENTRY)
        return entry->inputs &&
               !(entry->tangents.count && entry->tangents.items[0]->kind == FORMULA_AUTO_LINEAR);
    return op->closure_script;
}

/* 0 if the parameter takes every dtype. */
static unsigned allowed_dtypes(const Op *op, int index) {
    if (!op->dtypes && op->functional)
        op = op->functional;
    if (op->dtypes && op->dtypes[index])
        return op->dtypes[index];
    bool is_real = holds_tensors(parameter_of(op, index)->type) && is_written_for_reals(op);
    return is_real ? DTYPES_BOOL | DTYPES_INTEGER | DTYPES_FLOATING : 0;
}

/* Returns the table's name. `are_parameters` is false for the returns. */
static const char *emit_parameter_table(Spec *spec, Writer *writer, Op *op, bool are_parameters) {
    Arena *arena = spec->arena;
    Parameters parameters = are_parameters ? op->signature->parameters : op->signature->returns;
    if (parameters.count == 0)
        return "NULL";
    if (!are_parameters && parameters.count == 1 && parameters.items[0].type->kind == TYPE_TENSOR &&
        same(parameters.items[0].name, "result"))
        return "dv_one_result";
    const char *name =
        format(arena, "%s_of_%s", are_parameters ? "parameters" : "returns", c_name(arena, op));
    line(writer, "static const dv_parameter %s[] = {", name);
    for (int i = 0; i < parameters.count; i++) {
        const Parameter *parameter = &parameters.items[i];
        const char *flags = flags_of(spec, op, parameter, are_parameters ? i : -1);
        Buffer fields = {.arena = arena};
        append_format(&fields, ".name = DV_NAME(\"%s\"), .kind = DV_KIND_%s", parameter->name,
                      kind_of(parameter->type));
        if (*flags)
            append_format(&fields, ", .flags = %s", flags);
        if (are_parameters && allowed_dtypes(op, i))
            append_format(&fields, ", .dtypes = 0x%x", allowed_dtypes(op, i) << 1);
        if (without_optional(parameter->type)->length)
            append_format(&fields, ", .fixed_length = %d",
                          without_optional(parameter->type)->length);
        if (parameter->default_value && !is_placement(parameter->type))
            append_format(&fields, ", .default_value.%s = %s", value_member(parameter->type),
                          default_initialiser(spec, parameter));
        line(writer, "{%s},", fields.chars);
    }
    line(writer, "};");
    return name;
}

static void emit_kernel_call(Writer *writer, const Op *op, const char *name) {
    Arena *arena = writer->buffer.arena;
    Parameters returns = op->signature->returns;
    Buffer call = {.arena = arena};
    append_format(&call, "%s(scope", op->c_function);
    for (int i = 0; i < op->signature->parameters.count; i++)
        if (is_c_parameter(parameter_of(op, i), true))
            append_format(&call, ", in[%d].%s", i, value_member(parameter_of(op, i)->type));
    line(writer, "%s;", c_prototype(arena, op, op->c_function, true));
    line(writer, "static void %s(dv_scope *scope, const dv_value *in, dv_value *out) {", name);
    if (returns.count == 1)
        line(writer, "out[0].%s = %s);", value_member(returns.items[0].type), call.chars);
    else
        line(writer, "%s%s);",
             returns.count ? concatenate(arena, c_result_type(arena, op), " results = ") : "",
             call.chars);
    for (int i = 0; returns.count > 1 && i < returns.count; i++)
        line(writer, "out[%d].%s = results.%s;", i, value_member(returns.items[i].type),
             c_identifier(arena, returns.items[i].name));
    line(writer, "}");
    blank_line(writer);
}

static void emit_transform(Writer *writer, const Op *op, const char *name) {
    Arena *arena = writer->buffer.arena;
    const char *function = c_symbol(arena, op->transformed, "op_");
    line(writer, "DV_API extern const dv_op %s;", function);
    line(writer, "static void %s(dv_scope *scope, const dv_value *in, dv_value *out) {", name);
    line(writer, "out[0].tensors = dv_script_%s(scope, &%s, in);", op->signature->name, function);
    line(writer, "}");
    blank_line(writer);
}

static void emit_elementwise(Writer *writer, const Plan *plan, const char *name) {
    static const char *const promotions[] = {"FLOAT", "COMMON", "BOOL", "FIRST"};
    Arena *arena = writer->buffer.arena;
    const Op *op = plan->op;
    unsigned allowed = 0;
    for (int i = 0; i < op->signature->parameters.count; i++)
        if (holds_tensors(parameter_of(op, i)->type) && !is_condition(op, i))
            allowed |= op->dtypes && op->dtypes[i] ? op->dtypes[i] : ~0U;
    bool for_integers =
        op->promotion != PROMOTE_FLOAT && (!allowed || allowed & (DTYPES_INTEGER | DTYPES_BOOL));
    bool for_floats = !for_integers || !allowed || allowed & DTYPES_FLOATING;
    line(writer, "/* %s */", c_comment(arena, op->expression->text.chars));
    const char *kernel = emit_fusions(writer, concatenate(arena, "fusion_of_", c_name(arena, op)),
                                      plan->fusion, for_floats, for_integers, plan->complex_fusion);
    Buffer linear = {.arena = arena};
    EACH(mask, plan->linear_in)
        append_item(&linear, ", ", format(arena, "0x%llx", (unsigned long long)mask));
    line(writer, "static const dv_elementwise %s = {", name);
    line(writer, ".kernel = %s,", kernel);
    line(writer, ".promotion = DV_PROMOTE_%s,", promotions[op->promotion]);
    if (op->complex_result == COMPLEX_TO_REAL)
        line(writer, ".has_real_result = true,");
    if (linear.length)
        line(writer, ".linear_in = {%s, 0},", linear.chars);
    line(writer, "};");
    blank_line(writer);
}

/* Returns the descriptor's fields for it. */
static const char *emit_implementation(Writer *writer, const Plan *plan) {
    Arena *arena = writer->buffer.arena;
    const Op *op = plan->op;
    const char *name = concatenate(arena, "body_of_", c_name(arena, op));
    if (op->functional) {
        line(writer, "DV_API extern const dv_op %s;", c_symbol(arena, op->functional, "op_"));
        return format(arena, ".form = DV_OP_IN_PLACE, .functional = &%s",
                      c_symbol(arena, op->functional, "op_"));
    }
    if (plan->fusion) {
        emit_elementwise(writer, plan, name);
        return format(arena, ".form = DV_OP_ELEMENTWISE, .elementwise = &%s", name);
    }
    writer->names_lines = op->library;
    if (plan->body)
        emit_body(writer, name, plan->body, ~(Mask)0, -1);
    else if (op->transformed)
        emit_transform(writer, op, name);
    else
        emit_kernel_call(writer, op, name);
    writer->names_lines = false;
    return format(arena, ".form = DV_OP_%s, .body = %s",
                  is_composite(op)     ? "COMPOSITE"
                  : returns_a_view(op) ? "VIEW"
                                       : "KERNEL",
                  name);
}

/* Returns the table's name. */
static const char *emit_batching(Writer *writer, const Op *op) {
    Arena *arena = writer->buffer.arena;
    const Batching *batching = op->batching;
    const char *name = concatenate(arena, "batching_of_", c_name(arena, op));
    const struct {
        const char *name;
        Mask value;
    } masks[] = {{"dims", batching->dims},
                 {"shape", batching->shape},
                 {"shared", batching->shared},
                 {"unless", batching->unless}};
    Buffer fields = {.arena = arena};
    append_format(&fields, ".kind = DV_BATCHING_%s", upper_case(arena, batching->kind));
    for (int i = 0; i < COUNT_OF(masks); i++)
        if (masks[i].value)
            append_format(&fields, ", .%s = 0x%llx", masks[i].name,
                          (unsigned long long)masks[i].value);
    if (batching->rank)
        append_format(&fields, ", .rank = %d", batching->rank);
    if (batching->other && op->library) {
        line(writer, "DV_API extern const dv_op %s;", c_symbol(arena, batching->other, "op_"));
        append_format(&fields, ", .other = &%s", c_symbol(arena, batching->other, "op_"));
    }
    line(writer, "static const dv_batching %s = {%s};", name, fields.chars);
    return name;
}

static void emit_public_function(Writer *writer, const Op *op, const char *function,
                                 bool with_defaults) {
    Arena *arena = writer->buffer.arena;
    const char *name = c_name(arena, op);
    Parameters returns = op->signature->returns;
    int count = op->signature->parameters.count;
    Buffer results = {.arena = arena};
    for (int i = 0; i < returns.count; i++)
        append_item(&results, ", ",
                    format(arena, "out[%d].%s", i, value_member(returns.items[i].type)));
    blank_line(writer);
    line(writer, "%s {", c_prototype(arena, op, function, with_defaults));
    line(writer, "dv_value in[%d], out[%d];", count ? count : 1, returns.count ? returns.count : 1);
    /* An initialiser would first clear the whole array, which takes as long as a small op. */
    for (int i = 0; i < count; i++) {
        const Parameter *parameter = parameter_of(op, i);
        if (is_c_parameter(parameter, with_defaults))
            line(writer, "in[%d].%s = %s;", i, value_member(parameter->type),
                 c_identifier(arena, parameter->name));
        else
            line(writer, "in[%d] = parameters_of_%s[%d].default_value;", i, name, i);
    }
    if (count == 0)
        line(writer, "in[0].integer = 0;");
    line(writer, "%s(scope, &%s, in, out);", op->library ? "dv_call_generated" : "dv_call",
         c_symbol(arena, op, "op_"));
    if (returns.count)
        line(writer, "return %s;",
             returns.count == 1
                 ? results.chars
                 : format(arena, "(%s){%s}", c_result_type(arena, op), results.chars));
    line(writer, "}");
}

void emit_op(Spec *spec, Writer *writer, const Plan *plan) {
    Arena *arena = spec->arena;
    Op *op = plan->op;
    PUSH(arena, writer->mentioned, op);
    blank_line(writer);
    line(writer, "/* ==== %s ==== */", op_name(op));
    blank_line(writer);
    const char *implementation = emit_implementation(writer, plan);
    const char *derivative = plan->derivative ? emit_derivative(writer, plan) : NULL;
    const char *parameters = emit_parameter_table(spec, writer, op, true);
    const char *returns = emit_parameter_table(spec, writer, op, false);
    const char *batching = op->batching ? emit_batching(writer, op) : NULL;
    line(writer, "%sconst dv_op %s = {", c_visibility(op), c_symbol(arena, op, "op_"));
    line(writer, ".schema = {DV_NAME(\"%s\"), %s, %s, %d, %d},",
         op->is_internal ? op->signature->name : op_name(op), parameters, returns,
         op->signature->parameters.count, op->signature->returns.count);
    line(writer, "%s,", implementation);
    if (derivative)
        line(writer, ".derivative = &%s,", derivative);
    if (batching)
        line(writer, ".batching = &%s,", batching);
    line(writer, "};");
    emit_public_function(writer, op, full_function(arena, op), true);
    if (has_short_form(op))
        emit_public_function(writer, op, c_symbol(arena, op, ""), false);
}
