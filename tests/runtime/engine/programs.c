/* Random programs of views, changes in place and shared values, against finite differences, and
 * under vmap against a loop. */
#include "helpers.h"

enum { PROGRAMS = 150, STATEMENTS = 14, FIRST_VALUES = 3 };

static int64_t choose(dv_scope *scope, int64_t count) {
    return (int64_t)(dv_random_bits(scope) % (uint64_t)count);
}

static dv_tensor *random_view(dv_scope *scope, dv_tensor *tensor) {
    if (dv_rank(tensor) == 0)
        return dv_unsqueeze(scope, tensor, 0);
    int64_t dim = choose(scope, dv_rank(tensor));
    int64_t index = choose(scope, dv_shape(tensor).items[dim]);
    switch (choose(scope, 7)) {
    case 0:
        return dv_select(scope, tensor, dim, index);
    case 1:
        return dv_slice_with(scope, tensor, dim, index, DV_NO_VALUE, 1 + choose(scope, 2));
    case 2:
        return dv_transpose(scope, tensor, 0, -1);
    case 3:
        return dv_unbind_with(scope, tensor, dim).items[index];
    case 4:
        return dv_rank(tensor) > 1 ? dv_diagonal(scope, tensor) : dv_unsqueeze(scope, tensor, -1);
    case 5:
        return dv_select(scope, dv_unfold(scope, tensor, dim, 1, 1 + index), -1, 0);
    default:
        return dv_reshape(scope, tensor, DV_SHAPE(-1));
    }
}

/* Part of a value, perhaps on the target's own storage, that broadcasts to the target. */
static dv_tensor *operand_for(dv_scope *scope, const dv_tensor *target, dv_tensor *value) {
    dv_ints shape = dv_shape(target);
    for (;;) {
        int64_t rank = dv_rank(value);
        bool fits = rank <= shape.count;
        for (int64_t back = 1; fits && back <= rank; back++)
            fits = dv_shape(value).items[rank - back] == shape.items[shape.count - back];
        if (fits)
            return value;
        value = dv_select(scope, value, 0, choose(scope, dv_shape(value).items[0]));
    }
}

/* An op that saves an operand gets a clone of it, which later writes cannot reach, unless it is
 * part of the target: that one the op must clone itself. */
static void random_write(dv_scope *scope, dv_tensor *target, dv_tensor *operand) {
    switch (choose(scope, 8)) {
    case 0:
        dv_add_(scope, target, operand);
        break;
    case 1:
        dv_sin_(scope, dv_mul_(scope, target, dv_clone(scope, operand)));
        break;
    case 2:
        dv_copy_(scope, target, operand);
        break;
    case 3:
        dv_sigmoid_(scope, target);
        break;
    case 4:
        dv_fill_(scope, target, 0.5);
        break;
    case 5:
        dv_tanh_(scope,
                 dv_mul_(scope, target, operand_for(scope, target, random_view(scope, target))));
        break;
    case 6:
        dv_cumsum_(scope, target, -1);
        break;
    default:
        dv_sub_(scope, target, dv_tanh(scope, dv_pow(scope, dv_clone(scope, operand), 2)));
    }
}

static dv_tensors run_program(dv_scope *scope, dv_tensors inputs, void *seed) {
    dv_manual_seed(scope, *(const uint64_t *)seed);
    dv_tensor *values[FIRST_VALUES + STATEMENTS] = {dv_clone(scope, inputs.items[0]),
                                                    dv_neg(scope, inputs.items[1]),
                                                    dv_ones_like(scope, inputs.items[0])};
    int64_t count = FIRST_VALUES;
    for (int i = 0; i < STATEMENTS && !dv_failed(scope); i++) {
        dv_tensor *target = values[choose(scope, count)];
        dv_tensor *operand = operand_for(scope, target, values[choose(scope, count)]);
        int64_t statement = choose(scope, 7);
        if (statement < 3)
            values[count++] = random_view(scope, target);
        else if (statement < 6)
            random_write(scope, target, operand);
        else
            values[count++] = dv_sub(scope, target, operand);
    }
    return dv_own_tensors(scope, (dv_tensors){values, count});
}

START_TEST(program_matches_finite_differences) {
    uint64_t seed = (uint64_t)_i;
    dv_manual_seed(s, seed);
    dv_tensor *matrix = dv_sample_tensor(s, DV_SHAPE(2, 3), -1, 1);
    dv_tensor *vector = dv_sample_tensor(s, DV_SHAPE(3), -1, 1);
    EXPECT_OK(dv_gradcheck(s, run_program, &seed, DV_TENSORS(matrix, vector),
                           DV_CHECK_FORWARD_MODE | DV_CHECK_SECOND_ORDER | DV_CHECK_VMAP));
}
END_TEST

void add_programs_tests(TCase *tests) {
    tcase_add_loop_test(tests, program_matches_finite_differences, 0, PROGRAMS);
}
