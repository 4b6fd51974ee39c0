#define SUITE_NAME "pool"
#define TEST_CASES(X) X(pool)
