/* Stands in for libFuzzer, so that any compiler can run a target on the files of its corpus. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "harness.h"
#include "support/source.h"

int main(int count, char **words) {
    static Arena arena;
    static glob_t paths;
    if (count != 2 || setjmp(arena.abandoned) ||
        glob(format(&arena, "%s/*", words[1]), 0, NULL, &paths) != 0) {
        fputs("usage: replay FOLDER, with the inputs in it\n", stderr);
        return EXIT_FAILURE;
    }
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        fprintf(stderr, "%s\n", paths.gl_pathv[i]);
        const Source *input = source_read(&arena, paths.gl_pathv[i]);
        if (!input)
            return EXIT_FAILURE;
        LLVMFuzzerTestOneInput((const uint8_t *)input->bytes, (size_t)input->length);
    }
    globfree(&paths);
    arena_free(&arena);
    return EXIT_SUCCESS;
}
