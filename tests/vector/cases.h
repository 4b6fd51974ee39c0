/* The kernels with vector code and threads, against plain loops, at sizes around every boundary. */
#define SUITE_NAME "vector"
#define TEST_CASES(X) X(products) X(fourier) X(lines)
