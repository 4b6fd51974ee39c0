/* The input is a schema, which a schema file declares and an entry names. */
#include "harness.h"

void add_input(Files *files, const char *input, size_t length) {
    append(&files->schemas, "- dispatch: {CPU: kernel}\n  autogen: functional\n  func: ");
    append_scalar(&files->schemas, input, length);
    append(&files->derivatives, "- self: grad\n  name: ");
    append_scalar(&files->derivatives, input, length);
}
