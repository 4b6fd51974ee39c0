/* What the fuzz targets share. Each puts its input in one file of a small spec. */
#ifndef DERIVC_TESTS_FUZZ_HARNESS_H
#define DERIVC_TESTS_FUZZ_HARNESS_H

#include "support/strings.h"

typedef struct {
    Buffer derivatives;
    Buffer schemas;
    Buffer script;
    Buffer header;
} Files;

/* Defined by each target: adds the input to files that already hold a valid spec. */
void add_input(Files *files, const char *input, size_t length);

/* Appends the input as a block scalar, in which YAML gives no character a meaning. */
void append_scalar(Buffer *yaml, const char *input, size_t length);

/* Checks the spec, and generates its C in memory if it has no errors. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
