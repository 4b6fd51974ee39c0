/* The input's first byte picks a place where a formula can stand, and the rest is the formula. */
#include "harness.h"

#define PARAMETERS                                                                            \
    "(Tensor self, Tensor other, Tensor? bias, Tensor[] tensors, int[] size, int? dim=None, " \
    "Scalar alpha=1, float eps=0.1, bool flag=False, str mode=\"a\")"
#define SINGLE "op" PARAMETERS " -> Tensor"
#define PAIR "op" PARAMETERS " -> (Tensor left, Tensor right)"
#define ELEMENTWISE "op(Tensor self, Tensor other, Scalar alpha=1) -> Tensor"

void add_input(Files *files, const char *input, size_t length) {
    static const struct {
        const char *schema;
        const char *keys; /* NULL for the op's own expression */
    } places[] = {
        {SINGLE, "self"},      {SINGLE, "self, other"},
        {SINGLE, "tensors"},   {SINGLE, "self: grad\n  other: grad\n  result"},
        {PAIR, "self"},        {PAIR, "self: grads[1]\n  left, right"},
        {ELEMENTWISE, "self"}, {ELEMENTWISE, NULL},
    };
    if (length == 0)
        return;
    int place = (unsigned char)*input % COUNT_OF(places);
    append_format(&files->schemas, "- func: %s\n  ", places[place].schema);
    if (!places[place].keys) {
        append(&files->schemas, "elementwise: ");
        append_scalar(&files->schemas, input + 1, length - 1);
        return;
    }
    append(&files->schemas, same(places[place].schema, ELEMENTWISE) ? "elementwise: self * other\n"
                                                                    : "dispatch: {CPU: kernel}\n");
    append_format(&files->derivatives, "- name: %s\n  %s: ", places[place].schema,
                  places[place].keys);
    append_scalar(&files->derivatives, input + 1, length - 1);
}
