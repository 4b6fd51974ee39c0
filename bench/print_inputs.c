/* Usage: print_inputs WORKLOAD
 *
 * For a side that is not in C. Each input is a line with its dtype, whether it wants a gradient,
 * and its sizes, and then its elements as raw doubles. */
#include "inputs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    static const char *const dtypes[] = {"float32", "float64", "int32"};
    const workload *work = argc == 2 ? find_workload(argv[1]) : NULL;
    bool worked = work != NULL;
    for (int index = 0; worked && work->inputs[index].shape[0] > 0; index++) {
        int64_t shape[MAX_INPUT_RANK];
        worker_input input = draw_input(work, index, 1, shape);
        printf("%s %d", dtypes[input.type], input.wants_gradient);
        for (int dim = 0; dim < input.rank; dim++)
            printf(" %" PRId64, shape[dim]);
        putchar('\n');
        worked =
            input.values && fwrite(input.values, (size_t)input.count * sizeof(double), 1, stdout);
        free((void *)input.values);
    }
    return worked ? EXIT_SUCCESS : EXIT_FAILURE;
}
