/* The values of the neural-network ops, their derivatives at awkward inputs, and their errors. */
#define SUITE_NAME "nn"
#define TEST_CASES(X) X(convolution) X(layers) X(losses) X(normalization) X(pooling)

#define VARIABLE(...) dv_set_requires_grad(s, VECTOR(__VA_ARGS__), true)
/* A batch of one, with one channel. */
#define SIGNAL(vector) dv_view(s, vector, DV_SHAPE(1, 1, -1))
