/* The input is a script. Its `f` is called by a formula, and may give `op` a body or a closure. */
#include "harness.h"

static bool defines(const Files *files, const char *name) {
    return strstr(buffer_text(&files->script), format(files->script.arena, "def %s(", name));
}

void add_input(Files *files, const char *input, size_t length) {
    append_bytes(&files->script, input, length);
    if (defines(files, "op"))
        append(&files->schemas, "- func: op(Tensor self, int[] size, int? dim=None) -> Tensor\n");
    if (defines(files, "f"))
        append(&files->derivatives, "- name: exp(Tensor self) -> Tensor\n"
                                    "  self: f(grad, self.sizes())\n");
}
