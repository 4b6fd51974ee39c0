#define SUITE_NAME "transforms"
#define TEST_CASES(X) X(vmap) X(jacobians) X(custom) X(custom_mistakes) X(debug)
