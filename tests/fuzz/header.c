/* The input is a header of helpers, which a formula calls. */
#include "harness.h"

void add_input(Files *files, const char *input, size_t length) {
    append_bytes(&files->header, input, length);
    append(&files->derivatives, "- name: exp(Tensor self) -> Tensor\n"
                                "  self: f(grad, kMode)\n");
}
