#include "helpers.h"

static void count_call(void *counter) {
    ++*(int *)counter;
}

static dv_buffer doubles(double *values, dv_ints shape, int *deletions) {
    return (dv_buffer){values, DV_FLOAT64, shape, .deleter = deletions ? count_call : NULL,
                       .context = deletions};
}

START_TEST(a_buffer_is_shared_in_both_directions) {
    double values[] = {1, 2, 3, 4, 5, 6};
    dv_buffer buffer = {values, DV_FLOAT64, DV_SHAPE(2, 1, 2), .strides = (int64_t[]){1, -7, 3}};
    dv_tensor *x = dv_from_buffer(s, buffer);
    values[4] = 50;
    EXPECT(x, "float64[2, 1, 2]", 1, 4, 2, 50);
    dv_neg_(s, x);
    ck_assert(values[3] == -4 && values[2] == 3);
    EXPECT_EMPTY(dv_from_buffer(s, doubles(NULL, DV_SHAPE(0, 3), NULL)), "float64[0, 3]");
}
END_TEST

START_TEST(the_deleter_waits_for_views_and_graphs) {
    double values[] = {2, 3};
    int deletions = 0;
    dv_tensor *weight = dv_set_requires_grad(s, VECTOR(1), true);
    dv_scope *inner = dv_scope_open(s);
    dv_tensor *x =
        dv_vouch_unchanged(inner, dv_from_buffer(inner, doubles(values, DV_SHAPE(2), &deletions)));
    dv_tensor *y = dv_keep(inner, dv_mul(inner, dv_select(inner, x, 0, 1), weight));
    dv_scope_close(inner);
    ck_assert_int_eq(deletions, 0);
    ck_assert_int_eq(dv_backward(s, y), DV_OK);
    ck_assert_int_eq(deletions, 1);
    EXPECT(dv_grad_of(s, weight), "float64[1]", 3);
}
END_TEST

START_TEST(a_refused_buffer_is_deleted_once) {
    double values[] = {1, 2};
    const struct {
        const char *cause;
        dv_buffer buffer;
    } cases[] = {
        {"negative one", {values + 1, DV_FLOAT64, DV_SHAPE(2), .strides = (int64_t[]){-1}}},
        {"too large", {values, DV_FLOAT64, DV_SHAPE(3), .strides = (int64_t[]){INT64_MAX}}},
        {"aligned to 8", {(char *)values + 4, DV_FLOAT64, .shape = DV_SHAPE(1)}},
        {"NULL", {NULL, DV_FLOAT64, .shape = DV_SHAPE(1)}},
        {"negative size", {values, DV_FLOAT64, .shape = DV_SHAPE(-1)}},
        {"not a dtype", {values, .shape = DV_SHAPE(1)}},
        {"other than 0 and 1", {values, DV_BOOL, .shape = DV_SHAPE(8)}},
    };
    int deletions = 0;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        dv_buffer buffer = cases[i].buffer;
        buffer.deleter = count_call;
        buffer.context = &deletions;
        EXPECT_ERROR(dv_from_buffer(s, buffer), cases[i].cause);
        ck_assert_int_eq(deletions, i + 1);
    }
    deletions = 0;
    ck_assert_ptr_null(dv_from_buffer(NULL, doubles(values, DV_SHAPE(2), &deletions)));
    ck_assert_int_eq(deletions, 1);
}
END_TEST

START_TEST(read_only_memory_is_never_written) {
    static const double values[] = {1, 2};
    dv_buffer buffer = {(void *)values, DV_FLOAT64, DV_SHAPE(2), .is_read_only = true};
    dv_tensor *x = dv_from_buffer(s, buffer);
    EXPECT_ERROR(dv_neg_(s, dv_select(s, x, 0, 0)), "read-only");
    EXPECT_ERROR(dv_to_legacy_dlpack(s, x), "read-only");
    EXPECT_ERROR(dv_neg_(s, dv_from_dlpack(s, dv_to_dlpack(s, x))), "read-only");
    dv_set_requires_grad(s, x, true);
    EXPECT_ERROR(dv_sgd_new(s, DV_TENSORS(x), (dv_sgd_options){0}), "read-only");

    /* A pass overwrites a gradient that nobody else holds, but not this one. */
    dv_tensors outputs = DV_TENSORS(dv_square(s, x)), seeds = DV_TENSORS(dv_from_buffer(s, buffer));
    ck_assert_int_eq(dv_backward_with(s, outputs, seeds, 0), DV_OK);
    EXPECT(dv_grad_of(s, x), "float64[2]", 2, 8);
}
END_TEST

START_TEST(memory_that_is_wrapped_twice_is_read_before_it_is_written) {
    enum { COUNT = 1000 };
    static double values[COUNT + 1];
    for (int i = 0; i <= COUNT; i++)
        values[i] = 1;
    dv_add_(s, dv_from_buffer(s, doubles(values + 1, DV_SHAPE(COUNT), NULL)),
            dv_from_buffer(s, doubles(values, DV_SHAPE(COUNT), NULL)));
    for (int i = 1; i <= COUNT; i++)
        ck_assert_double_eq(values[i], 2);
}
END_TEST

START_TEST(a_round_trip_keeps_the_count_of_changes) {
    dv_tensor *x = VECTOR(1, 2), *weight = dv_set_requires_grad(s, VECTOR(3, 4), true);
    dv_tensor *same = dv_from_legacy_dlpack(s, dv_to_legacy_dlpack(s, x));
    dv_tensor *loss = dv_dot(s, x, weight);
    dv_neg_(s, same);
    EXPECT(x, "float64[2]", -1, -2);
    EXPECT_ERROR(dv_backward(s, loss) == DV_OK, "changed");
    EXPECT_ERROR(dv_to_dlpack(s, weight), "detach it");
    EXPECT_ERROR(dv_to_dlpack(s, dv_to_sparse(s, x)), "must be dense");
    EXPECT_ERROR(dv_from_dlpack(s, NULL), "NULL");
}
END_TEST

START_TEST(a_checkpoint_survives_encoding) {
    dv_named_tensor tensors[] = {{"w", dv_t(s, counting(DV_SHAPE(2, 2)))}, {"", INDICES(7)}};
    dv_metadata_item metadata[] = {{"say", "\"hi\"\n"}};
    dv_bytes bytes = dv_encode_safetensors(s, (dv_checkpoint){tensors, 2, metadata, 1});
    dv_checkpoint loaded = dv_decode_safetensors(s, bytes);
    EXPECT(dv_checkpoint_tensor(s, loaded, "w"), "float64[2, 2]", 0, 2, 1, 3);
    EXPECT(dv_checkpoint_tensor(s, loaded, ""), "int64[1]", 7);
    ck_assert_str_eq(loaded.metadata[0].value, metadata[0].value);
    EXPECT_ERROR(dv_checkpoint_tensor(s, loaded, "b"), "no tensor is named 'b'");

    dv_scope *trial = dv_scope_open(NULL);
    bytes.size--;
    ck_assert_int_eq(dv_decode_safetensors(trial, bytes).tensor_count, 0);
    ck_assert_int_eq(dv_scope_status(trial), DV_ERROR_FILE);
    dv_scope_close(trial);
}
END_TEST

START_TEST(a_checkpoint_that_cannot_be_written_is_refused) {
    dv_tensor *x = VECTOR(1);
    const struct {
        const char *cause;
        dv_named_tensor second;
    } cases[] = {
        {"'a' is given twice", {"a", x}},
        {"tensor 1 is not valid UTF-8", {"\xff", x}},
        {"tensor 1 is NULL", {NULL, x}},
        {"reserves", {"__metadata__", x}},
        {"tensor 1, 'b': 'tensor' is NULL", {"b", NULL}},
        {"no complex128", {"b", dv_to(s, x, DV_COMPLEX128)}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        dv_named_tensor tensors[] = {{"a", x}, cases[i].second};
        EXPECT_ERROR(dv_encode_safetensors(s, (dv_checkpoint){tensors, .tensor_count = 2}),
                     cases[i].cause);
    }
    EXPECT_ERROR(dv_encode_safetensors(s, (dv_checkpoint){.metadata_count = 1}), "are NULL");
    EXPECT_ERROR(dv_load_safetensors(s, NULL), "NULL");
}
END_TEST

START_TEST(a_write_from_outside_does_not_reach_the_gradient) {
    double values[] = {2, 0, 3};
    dv_tensor *x = dv_from_buffer(s, (dv_buffer){values, DV_FLOAT64, DV_SHAPE(2),
                                                 .strides = (int64_t[]){2}, .is_read_only = _i});
    dv_tensor *loss = dv_pow(s, leaf(x), 3);
    values[0] = values[2] = 100;
    dv_tensor *slope = gradient_of(loss, x);
    EXPECT(slope, "float64[2]", 12, 27);
    EXPECT(gradient_of(slope, x), "float64[2]", 12, 18);
}
END_TEST

START_TEST(nor_does_it_under_vmap) {
    double values[] = {2, 3};
    dv_scope *tier = dv_vmap_open(s, 2, 0);
    dv_tensor *x = dv_batch(tier, dv_from_buffer(s, doubles(values, DV_SHAPE(2), NULL)), 0);
    dv_tensor *square = dv_square(tier, dv_set_requires_grad(tier, x, true)), *slope = NULL;
    values[0] = 100;
    ck_assert_int_eq(dv_grad(tier, DV_TENSORS(square), DV_TENSORS(x), NO_SEEDS, 0, &slope), DV_OK);
    EXPECT(dv_unbatch(tier, slope, 0), "float64[2]", 4, 6);
    dv_scope_close(tier);
}
END_TEST

static size_t bytes_that_a_graph_adds(dv_tensor *x, dv_tensor *weight) {
    size_t before = dv_measure_memory().tensor_bytes;
    dv_dot(s, x, weight);
    return dv_measure_memory().tensor_bytes - before - sizeof(double);
}

START_TEST(only_memory_that_others_can_change_is_copied) {
    double values[] = {2, 3};
    dv_tensor *x = dv_from_buffer(s, doubles(values, DV_SHAPE(2), NULL)), *weight = LEAF(1, 1);
    ck_assert_uint_eq(bytes_that_a_graph_adds(x, weight), sizeof values);
    ck_assert_uint_eq(bytes_that_a_graph_adds(dv_vouch_unchanged(s, x), weight), 0);

    dv_tensor *own = VECTOR(2, 3);
    struct DLManagedTensorVersioned *exported = dv_to_dlpack(s, own);
    ck_assert_uint_eq(bytes_that_a_graph_adds(own, weight), sizeof values);
    dv_from_dlpack(s, exported);
    ck_assert_uint_eq(bytes_that_a_graph_adds(own, weight), 0);
    EXPECT_ERROR(dv_vouch_unchanged(s, NULL), "vouch_unchanged: 'tensor' is NULL");
}
END_TEST

START_TEST(an_export_after_the_forward_pass_leaves_the_graph_its_values) {
    dv_tensor *x = VECTOR(0, 2, 3), *weight = LEAF(1, 1);
    dv_tensor *early = dv_dot(s, dv_narrow(s, x, 0, 1, 2), weight);
    struct DLManagedTensorVersioned *exported = dv_to_dlpack(s, x);
    ((double *)dv_data(x))[1] = 20;
    dv_tensor *middle = dv_dot(s, dv_narrow(s, x, 0, 1, 2), weight);
    ((double *)dv_data(x))[1] = 200;
    dv_from_dlpack(s, exported);
    dv_tensor *late = dv_dot(s, dv_narrow(s, dv_vouch_unchanged(s, x), 0, 1, 2), weight);
    EXPECT_OK(dv_backward(s, dv_add(s, early, dv_add(s, middle, late))));
    EXPECT(dv_grad_of(s, weight), "float64[2]", 222, 9);
}
END_TEST

void add_exchange_tests(TCase *tests) {
    tcase_add_test(tests, a_buffer_is_shared_in_both_directions);
    tcase_add_test(tests, the_deleter_waits_for_views_and_graphs);
    tcase_add_test(tests, a_refused_buffer_is_deleted_once);
    tcase_add_test(tests, read_only_memory_is_never_written);
    tcase_add_test(tests, memory_that_is_wrapped_twice_is_read_before_it_is_written);
    tcase_add_test(tests, a_round_trip_keeps_the_count_of_changes);
    tcase_add_test(tests, a_checkpoint_survives_encoding);
    tcase_add_test(tests, a_checkpoint_that_cannot_be_written_is_refused);
    tcase_add_loop_test(tests, a_write_from_outside_does_not_reach_the_gradient, 0, 2);
    tcase_add_test(tests, nor_does_it_under_vmap);
    tcase_add_test(tests, only_memory_that_others_can_change_is_copied);
    tcase_add_test(tests, an_export_after_the_forward_pass_leaves_the_graph_its_values);
}
