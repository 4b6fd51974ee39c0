#define SUITE_NAME "runtime"
/* clang-format off */
#define TEST_CASES(X)                                                            \
    X(scope) X(tensor) X(call) X(elementwise) X(backward) X(in_place) X(forward) \
    X(gradcheck) X(programs) X(memory) X(resources) X(threads) X(optim) X(exchange)
/* clang-format on */
