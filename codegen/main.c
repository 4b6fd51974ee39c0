#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/run.h"
#include "lsp/server.h"

static bool wants_colour(void) {
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(refusal && *refusal) && !(terminal && same(terminal, "dumb"));
}

static int run_and_print(Arena *arena, int count, char **words) {
    Run run = {.arena = arena, .has_colour = wants_colour()};
    int status = run_command(&run, count, words);
    if (status == EXIT_CLEAN && run.options.command == COMMAND_LSP)
        return serve();
    fputs(buffer_text(&run.errors), stderr);
    if (fputs(buffer_text(&run.output), stdout) != EOF && fflush(stdout) == 0)
        return status;
    fprintf(stderr, "derivc: cannot write the output: %s\n", strerror(errno));
    return EXIT_USAGE;
}

int main(int count, char **words) {
    /* Static, so that it keeps its value across the longjmp. */
    static Arena arena;
    if (setjmp(arena.abandoned)) {
        fprintf(stderr, "derivc: %s\n", arena.reason);
        arena_free(&arena);
        return EXIT_USAGE;
    }
    int status = run_and_print(&arena, count, words);
    arena_free(&arena);
    return status;
}
