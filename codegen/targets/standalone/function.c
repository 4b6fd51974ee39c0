/* The functions of one op. Each is first tried as straight code over scalars, in which all zeros
 * and common terms fold. If that is too long, it is traced again with loops. */
#include "targets/standalone/export.h"

#include <inttypes.h>

/* Work is counted in elements of arrays as they are traced, and cost in operations of the code. */
enum {
    FLAT_WORK = 30 * 1000,
    FLAT_MATRIX_WORK = 60 * 1000,
    PATTERN_WORK = 2000 * 1000,
    FLAT_COST = 4000,
    FLAT_MATRIX_COST = 20 * 1000,
    LARGEST_GUESSED_PATTERN = 100 * 1000,
};

static Memory *port_memory(Tracer *tracer, MemoryKind kind, const char *name, Dtype dtype,
                           Shape shape) {
    Memory *memory =
        new_memory(tracer->graph, NULL, kind, sort_of(dtype), count_elements(shape), name);
    memory->element_type =
        dtype == DTYPE_UINT8 || dtype == DTYPE_INT32 ? element_type(dtype) : NULL;
    return memory;
}

Tensor *input_tensor(Tracer *tracer, const char *name, Dtype dtype, Shape shape) {
    Array *array = input_array(tracer->graph, sort_of(dtype), shape,
                               port_memory(tracer, MEMORY_INPUT, name, dtype, shape));
    array->name = name;
    return new_tensor(tracer, dtype, shape, array);
}

Memory *output_memory(Tracer *tracer, const Port *port) {
    return port_memory(tracer, MEMORY_OUTPUT, port->name, port->dtype, port->shape);
}

void add_output_tensor(Job *job, Tensor *tensor) {
    const Port *port = job->ports.items;
    while (!is_written(port))
        port++;
    Output output = {elements_of(job->tracer, tensor),
                     output_memory(job->tracer, port + job->outputs.count)};
    PUSH(job->tracer->arena, job->outputs, output);
}

static Tensors read_ports(const Job *job, PortKind kind) {
    Tensors tensors = {0};
    EACH(port, job->ports)
        if (port.kind == kind)
            PUSH(job->tracer->arena, tensors,
                 input_tensor(job->tracer, port.name, port.dtype, port.shape));
    return tensors;
}

/* ---- Running the op ---- */

static Data make_arguments(Job *job) {
    Tracer *tracer = job->tracer;
    const Export *export = job->export;
    Data given = {NEW_ARRAY(tracer->arena, Datum, export->arguments.count), export->arguments.count,
                  0};
    for (int i = 0; i < given.count; i++) {
        Port port = job->ports.items[i];
        given.items[i] = port.kind == PORT_NUMBER
                             ? number_of(new_variable(tracer->graph, tracer->real, port.name))
                             : tensor_of(input_tensor(tracer, port.name, port.dtype, port.shape));
    }
    for (int i = 0; job->product != PRODUCT_VALUE && i < export->wrt.count; i++) {
        Datum *argument = &given.items[export->wrt.items[i]];
        argument->tensor = new_leaf(tracer, argument->tensor);
        PUSH(tracer->arena, job->trace.inputs, argument->tensor);
    }
    Data arguments = {0};
    for (int i = 0, next = 0; i < export->op->signature->parameters.count; i++) {
        Data own = {0};
        while (next < given.count && export->arguments.items[next].parameter == i)
            PUSH(tracer->arena, own, given.items[next++]);
        PUSH(tracer->arena, arguments,
             !own.count                                   ? fixed_datum(tracer, export, i)
             : is_list(parameter_of(export->op, i)->type) ? list_datum(tracer, own)
                                                          : own.items[0]);
    }
    return arguments;
}

static void add_result(Job *job, Ports *results, const char *name, Tensor *tensor) {
    Tracer *tracer = job->tracer;
    Datum dtype = {.kind = DATUM_DTYPE, .dtype = job->export->dtype};
    if (is_floating_dtype(tensor->dtype)) {
        tensor = TRACE(tracer, "_to_copy", tensor_of(tensor), dtype);
        PUSH(tracer->arena, job->trace.outputs, tensor);
    }
    if (count_elements(tensor->shape) > INT32_MAX)
        fail(tracer, "'%s' has more than %d elements", name, INT32_MAX);
    PUSH(tracer->arena, job->values, tensor);
    PUSH(tracer->arena, *results, (Port){PORT_RESULT, name, tensor->dtype, tensor->shape, -1});
}

static int64_t total_elements(Tensors tensors) {
    int64_t total = 0;
    EACH(tensor, tensors)
        total += count_elements(tensor->shape);
    return total;
}

void trace_export(Job *job) {
    Tracer *tracer = job->tracer;
    Export *export = job->export;
    job->ports = ports_of(tracer->arena, export, job->product);
    Data returned = trace_op(tracer, export->op, make_arguments(job));
    Ports results = {0};
    for (int i = 0; i < returned.count; i++) {
        const char *name = result_name(export->op, i);
        if (!holds_tensors(return_of(export->op, i)->type) || returned.items[i].kind <= DATUM_NONE)
            fail(tracer, "'%s' is no tensor, which each result of a stand-alone op must be", name);
        Tensors tensors = tensors_in(tracer, returned.items[i]);
        for (int item = 0; item < tensors.count; item++)
            add_result(job, &results,
                       returned.items[i].kind == DATUM_LIST
                           ? format(tracer->arena, "%s_%d", name, item)
                           : name,
                       tensors.items[item]);
    }
    export->results = results;
    export->rows = total_elements(job->trace.outputs);
    if (job->product != PRODUCT_VALUE && !job->trace.outputs.count)
        fail(tracer,
             "no result is floating-point, so there are no derivatives; write 'derivatives: []'");
    job->ports = ports_of(tracer->arena, export, job->product);
    job->trace.tape = steps_since(tracer, 0);
    if (is_hessian(job->product)) {
        job->trace.outputs = pull_back(tracer, &job->trace, read_ports(job, PORT_RESULT_GRADIENT));
        job->trace.tape = steps_since(tracer, 0);
    }
    for (int i = 0; !is_hessian(job->product) && i < job->values.count; i++)
        add_output_tensor(job, job->values.items[i]);
}

/* ---- One function ---- */

static void build_body(Tracer *tracer, void *context) {
    Job *job = context;
    trace_export(job);
    if (job->product >= PRODUCT_JACOBIAN && tracer->work_limit) {
        build_flat_matrix(job);
        return;
    }
    Tensors derivatives = {0};
    if (job->product == PRODUCT_VJP)
        derivatives = pull_back(tracer, &job->trace, read_ports(job, PORT_RESULT_GRADIENT));
    else if (job->product == PRODUCT_JVP)
        derivatives = push_forward(tracer, &job->trace, read_ports(job, PORT_TANGENT));
    else if (job->product != PRODUCT_VALUE)
        build_matrix_in_loops(job);
    EACH(tensor, derivatives)
        add_output_tensor(job, tensor);
    check_work(tracer);
    job->status = tracer->context.status;
    job->body = lower_arrays(tracer->graph, job->outputs, &job->status, tracer->work_limit);
}

static bool try_job(Job *job, Export *export, Product product, int64_t work_limit,
                    void (*action)(Tracer *, void *)) {
    restart_tracer(&export->tracer, export->span, work_limit);
    *job = (Job){.export = export, .product = product, .tracer = &export->tracer};
    return attempt(&export->tracer, action, job);
}

static void trace_pattern(Tracer *tracer, void *context) {
    (void)tracer;
    trace_export(context);
    find_matrix_pattern(context);
}

/* Where no pattern can be traced, as with a loop that depends on the data, a full one is right. */
static bool find_export_pattern(Export *export, Product product) {
    Tracer *tracer = &export->tracer;
    Job job;
    int checks = tracer->checks.count;
    if (!try_job(&job, export, product, PATTERN_WORK, trace_pattern)) {
        int64_t columns = export->columns;
        int64_t rows = is_hessian(product) ? columns : export->rows;
        tracer->failure.problem = concatenate(
            tracer->arena, "its pattern of zeros cannot be found: ", tracer->failure.problem);
        if ((double)rows * (double)columns > LARGEST_GUESSED_PATTERN)
            return false;
        for (int i = 0; i < rows * columns; i++)
            PUSH(tracer->arena, job.coefficients,
                 (Coefficient){i / (int)columns, i % (int)columns, NULL});
    }
    tracer->checks.count = checks;
    export->patterns[product] = compress(tracer->arena, export, product, job.coefficients);
    return true;
}

/* `may_be_flat` becomes false once the op itself proves too long for that. */
static bool compile_function(Export *export, Product product, bool *may_be_flat,
                             Procedure *procedure) {
    Tracer *tracer = &export->tracer;
    bool is_matrix = product >= PRODUCT_JACOBIAN;
    int checks = tracer->checks.count;
    Job job;
    if (is_sparse(product) && !find_export_pattern(export, product))
        return false;
    if (*may_be_flat &&
        try_job(&job, export, product, is_matrix ? FLAT_MATRIX_WORK : FLAT_WORK, build_body)) {
        *procedure = finish_procedure(tracer->graph, job.body, job.status);
        if (procedure->cost <= (is_matrix ? FLAT_MATRIX_COST : FLAT_COST))
            return true;
    } else if (product == PRODUCT_VALUE) {
        *may_be_flat = false;
    }
    tracer->checks.count = checks;
    if (!try_job(&job, export, product, 0, build_body))
        return false;
    *procedure = finish_procedure(tracer->graph, job.body, job.status);
    return true;
}

bool compile_export(Export *export, Printer *printer, Writer *writer) {
    Tracer *tracer = &export->tracer;
    bool may_be_flat = export->may_unroll;
    EACH(index, export->wrt)
        export->columns += count_elements(export->arguments.items[index].shape);
    set_subject(tracer->spec, op_name(export->op), export->op->signature->span);
    for (Product product = 0; product < PRODUCT_COUNT; product++) {
        Procedure procedure;
        if (!(export->products & bit(product)))
            continue;
        if (!compile_function(export, product, &may_be_flat, &procedure)) {
            report(tracer->spec->diagnostics, RULE_CANNOT_COMPILE, tracer->failure.place,
                   "%s%s%s%s", product ? "in the " : "", product_names[product],
                   product ? ", " : "", tracer->failure.problem);
            return false;
        }
        Ports ports = ports_of(tracer->arena, export, product);
        Strings names = {0};
        EACH(port, ports)
            PUSH(tracer->arena, names, port.name);
        PUSH(tracer->arena, names, "work");
        export->work_bytes =
            procedure.work_bytes > export->work_bytes ? procedure.work_bytes : export->work_bytes;
        printer->graph = tracer->graph;
        blank_line(writer);
        print_prototype(writer, export, product, true);
        print_procedure(printer, writer, &procedure, names);
        line(writer, "}");
    }
    print_patterns(writer, export);
    return true;
}
