/* The values of the ops, and their errors. */
#define SUITE_NAME "kernels"
#define TEST_CASES(X) \
    X(creation) X(index) X(loss) X(matmul) X(pointwise) X(reduction) X(reorder) X(views)
