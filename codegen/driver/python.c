/* Finding our Python, and running the user's. */
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver/pytorch.h"

extern char **environ;

const char *find_python_file(Session *session, const char *name) {
    return find_own_file(session, concatenate(session->arena, "python/derivc_torch/", name));
}

static bool hand_out(Session *session, const char *path, const char *text) {
    FILE *file = fopen(path, "wb");
    bool is_whole = file && fputs(text, file) != EOF;
    return (file && fclose(file) == 0 && is_whole) ||
           give_up(session, "cannot write '%s': %s", path, strerror(errno));
}

static bool run_to_the_end(Session *session, Strings command) {
    const char *program = command.items[0];
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions) != 0)
        arena_exhausted(session->arena);
    pid_t child = 0;
    int error = posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    if (!error)
        error =
            posix_spawnp(&child, program, &actions, NULL, (char *const *)command.items, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        return give_up(session, "cannot run '%s': %s; name PyTorch's Python with --python", program,
                       strerror(error));
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (WIFSIGNALED(status))
        return give_up(session, "'%s' was ended by signal %d", program, WTERMSIG(status));
    return WEXITSTATUS(status) == 0 ||
           give_up(session, "'%s' ended with status %d", program, WEXITSTATUS(status));
}

const Source *run_python(Session *session, Strings command, const Handout *handouts, int count) {
    Arena *arena = session->arena;
    const char *parent = getenv("TMPDIR");
    char *folder = format(arena, "%s/derivc-XXXXXX", parent && *parent ? parent : "/tmp");
    const char *wanted = format(arena, "%s", folder);
    PUSH(arena, command, folder);
    PUSH(arena, command, NULL);
    if (!mkdtemp(folder)) {
        give_up(session, "cannot create '%s': %s", wanted, strerror(errno));
        return NULL;
    }
    bool is_ready = true;
    for (int i = 0; i < count && is_ready; i++)
        is_ready =
            hand_out(session, format(arena, "%s/%s", folder, handouts[i].name), handouts[i].text);
    const char *path = concatenate(arena, folder, "/answer");
    const Source *answer = NULL;
    if (is_ready && run_to_the_end(session, command) && !(answer = source_read(arena, path)))
        give_up(session, "'%s' gave no answer; is it Python?", command.items[0]);
    for (int i = 0; i < count; i++)
        remove(format(arena, "%s/%s", folder, handouts[i].name));
    remove(path);
    remove(folder);
    return answer;
}
