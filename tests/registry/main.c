/* Calls every op through the registry with wrong arguments, and with failing allocations. Each
 * call, and each derivative of one that works, must give a result or an error: no crash, no leak
 * and no endless loop.
 *
 *     [CK_RUN_CASE=OP] test_registry [CALLS [SEED [--print]]] */
#include "arguments.h"

#include <check.h>
#include <derivc/derivc.h>
#include <stdio.h>
#include <stdlib.h>

enum { LARGEST_BLOCK = 1 << 22, MEMORY_LIMIT = 1 << 25, LARGEST_FOLLOWED = 1 << 12, SECONDS = 60 };

static long call_count = 100;
static uint64_t first_seed;
static bool prints;
static size_t live_bytes;
static long allocations_left = -1; /* before the one that fails */

static void *allocate(void *context, size_t size) {
    (void)context;
    if ((allocations_left >= 0 && allocations_left-- == 0) || size > LARGEST_BLOCK ||
        live_bytes > MEMORY_LIMIT)
        return NULL;
    live_bytes += size;
    return malloc(size);
}

static void deallocate(void *context, void *block, size_t size) {
    (void)context;
    live_bytes -= size;
    free(block);
}

static void set_up(void) {
    static const dv_allocator bounded = {allocate, deallocate, NULL};
    dv_set_allocator(&bounded);
    dv_set_thread_count(1);
}

static void draw_sample(dv_scope *scope, const dv_op_test *test, dv_value *arguments) {
    test->samples[choose(scope, test->sample_count)](
        scope, (const dv_value[]){{.real = 0.1}, {.real = 0.9}}, arguments);
}

static const dv_op_test *find_test(const dv_op *op) {
    for (int i = 0; i < dv_op_test_count; i++)
        if (dv_op_tests[i].op == op)
            return &dv_op_tests[i];
    return NULL;
}

/* Mostly a sample of the op's generated test, with a few arguments altered. */
static void draw_arguments(dv_scope *scope, const dv_op *op, dv_value *arguments) {
    const dv_schema *schema = &op->schema;
    const dv_op_test *test = find_test(op);
    if (!test || choose(scope, 8) == 0) {
        for (int i = 0; i < schema->parameter_count; i++)
            arguments[i] = arbitrary_value(scope, &schema->parameters[i]);
        return;
    }
    draw_sample(scope, test, arguments);
    for (int64_t changes = choose(scope, 3) ? 1 : 2 + choose(scope, 2); changes > 0; changes--) {
        int64_t i = choose(scope, schema->parameter_count);
        dv_tensor *old = arguments[i].tensor;
        arguments[i] = altered_value(scope, &schema->parameters[i], arguments[i]);
        /* Tensors that must agree get past that check only if they change together. */
        for (int j = 0; j < schema->parameter_count && choose(scope, 4); j++)
            if (schema->parameters[i].kind == DV_KIND_TENSOR &&
                schema->parameters[j].kind == DV_KIND_TENSOR &&
                !((schema->parameters[i].flags | schema->parameters[j].flags) &
                  DV_PARAMETER_LIST) &&
                dv_rank(arguments[j].tensor) == dv_rank(old) &&
                dv_numel(arguments[j].tensor) == dv_numel(old))
                arguments[j] = arguments[i];
    }
}

typedef enum { PLAIN, REVERSE, FORWARD, BATCHED, MODE_COUNT } mode;

static bool is_small(const dv_tensor *tensor) {
    int64_t count = 1;
    for (int64_t dim = 0; dim < dv_rank(tensor) && count <= LARGEST_FOLLOWED; dim++) {
        int64_t size = dv_shape(tensor).items[dim];
        count *= size > LARGEST_FOLLOWED ? LARGEST_FOLLOWED + 1 : size ? size : 1;
    }
    return count <= LARGEST_FOLLOWED;
}

static dv_tensor *transformed(dv_scope *scope, dv_tensor *tensor, mode how) {
    if (!tensor || tensor == DV_NONE)
        return tensor;
    if (how == BATCHED && !dv_is_sparse(tensor) && choose(scope, 3))
        return dv_batch(scope, dv_stack(scope, DV_TENSORS(tensor, tensor)), 0);
    if (dv_dtype_of(tensor) < DV_FLOAT32 || how == PLAIN || how == BATCHED)
        return tensor;
    return how == FORWARD ? dv_dual(scope, tensor, tensor)
                          : dv_clone(scope, dv_set_requires_grad(scope, tensor, true));
}

/* Reads every element, and runs a backward pass. */
static dv_status use_result(dv_scope *scope, dv_tensor *result, mode how) {
    ck_assert_ptr_nonnull(result);
    if (result == DV_NONE || !is_small(result))
        return DV_OK;
    dv_scope *child = dv_scope_open(scope);
    dv_clone(child, how == BATCHED ? dv_unbatch(child, result, 0) : result);
    dv_status status = dv_scope_status(child);
    if (how == REVERSE && dv_requires_grad(result))
        status = dv_backward_with(child, DV_TENSORS(result), DV_TENSORS(dv_detach(child, result)),
                                  choose(scope, 2) ? DV_CREATE_GRAPH : DV_RETAIN_GRAPH);
    ck_assert((status == DV_OK) == (*dv_scope_error(child) == '\0'));
    dv_scope_reset(child);
    dv_scope_close(child);
    dv_status own = dv_scope_status(scope);
    return own != DV_OK ? own : status;
}

/* Returns the first failure. */
static dv_status try_call(dv_scope *parent, const dv_op *op, const dv_value *given, mode how) {
    const dv_schema *schema = &op->schema;
    dv_scope *scope = how == FORWARD   ? dv_jvp_open(parent)
                      : how == BATCHED ? dv_vmap_open(parent, 2, 0)
                                       : dv_scope_open(parent);
    dv_value arguments[DV_MAX_PARAMETERS];
    for (int i = 0; i < schema->parameter_count; i++) {
        arguments[i] = given[i];
        dv_tensors tensors = tensors_in(&schema->parameters[i], &arguments[i]);
        dv_tensor **items = &arguments[i].tensor;
        if (tensors.count > 0 && (schema->parameters[i].flags & DV_PARAMETER_LIST))
            arguments[i].tensors.items = items =
                dv_scratch(scope, tensors.count, sizeof(dv_tensor *));
        for (int64_t item = 0; items && item < tensors.count; item++)
            items[item] = transformed(scope, tensors.items[item], how);
    }
    dv_value results[DV_MAX_RETURNS];
    dv_call(scope, op, arguments, results);
    dv_status status = dv_scope_status(scope);
    bool works = status == DV_OK;
    ck_assert(works == (*dv_scope_error(scope) == '\0'));
    for (int i = 0; i < schema->return_count; i++) {
        dv_tensors tensors = tensors_in(&schema->returns[i], &results[i]);
        for (int64_t item = 0; item < tensors.count && item < DV_MAX_RETURNS; item++) {
            if (!works)
                ck_assert_ptr_null(tensors.items[item]);
            else if (status == DV_OK)
                status = use_result(scope, tensors.items[item], how);
        }
    }
    dv_scope_reset(scope);
    dv_scope_close(scope);
    return status;
}

START_TEST(gives_a_result_or_an_error) {
    const dv_op *op = dv_op_at(_i);
    for (long call = 0; call < call_count; call++) {
        dv_scope *scope = dv_scope_open(NULL);
        dv_manual_seed(scope,
                       (first_seed * (uint64_t)call_count + (uint64_t)call) << 16 | (uint64_t)_i);
        dv_value arguments[DV_MAX_PARAMETERS] = {0};
        draw_arguments(scope, op, arguments);
        ck_assert_str_eq(dv_scope_error(scope), "");
        if (prints)
            print_call(&op->schema, arguments);
        if (try_call(scope, op, arguments, PLAIN) == DV_OK)
            try_call(scope, op, arguments, (mode)(REVERSE + choose(scope, MODE_COUNT - REVERSE)));
        dv_scope_close(scope);
        if (live_bytes != 0)
            ck_abort_msg("call %ld leaked %zu bytes", call, live_bytes);
    }
}
END_TEST

/* Past the first hundred, it takes longer and longer steps. */
START_TEST(each_allocation_can_fail) {
    const dv_op_test *test = find_test(dv_op_at(_i));
    for (mode how = REVERSE; how < MODE_COUNT; how++) {
        bool was_reached = true;
        for (long failing = 0; was_reached; failing += 1 + failing / 100 * 7) {
            dv_scope *scope = dv_scope_open(NULL);
            dv_manual_seed(scope, first_seed + how);
            dv_value arguments[DV_MAX_PARAMETERS] = {0};
            draw_sample(scope, test, arguments);
            allocations_left = failing;
            dv_status status = try_call(scope, test->op, arguments, how);
            was_reached = allocations_left < 0;
            allocations_left = -1;
            dv_scope_close(scope);
            if (live_bytes != 0 || was_reached != (status == DV_ERROR_MEMORY))
                ck_abort_msg("mode %d, allocation %ld: status %d, %zu bytes leaked", (int)how,
                             failing, (int)status, live_bytes);
        }
    }
}
END_TEST

int main(int argc, char **argv) {
    call_count = argc > 1 ? strtol(argv[1], NULL, 10) : call_count;
    first_seed = argc > 2 ? strtoull(argv[2], NULL, 10) : 0;
    prints = argc > 3;
    Suite *suite = suite_create("registry");
    for (int i = 0; dv_op_at(i); i++) {
        TCase *test_case = tcase_create(dv_op_at(i)->schema.name);
        tcase_add_checked_fixture(test_case, set_up, NULL);
        tcase_set_timeout(test_case, SECONDS);
        tcase_add_loop_test(test_case, gives_a_result_or_an_error, i, i + 1);
        if (find_test(dv_op_at(i)))
            tcase_add_loop_test(test_case, each_allocation_can_fail, i, i + 1);
        suite_add_tcase(suite, test_case);
    }
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passes = srunner_ntests_failed(runner) == 0 && srunner_ntests_run(runner) > 0;
    srunner_free(runner);
    return passes ? EXIT_SUCCESS : EXIT_FAILURE;
}
