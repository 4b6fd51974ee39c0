/* Preloaded into the tool, this fails one allocation, or kills it at one rename:
 *
 *     FAILING_ALLOCATION=N or FATAL_RENAME=N, counted from 1
 *
 * On exit it writes the allocations that were asked for, and the blocks still held, to `counts`. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)
 */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);

static long allocations;
static long live_blocks;

static int is_chosen(const char *variable, long number) {
    const char *chosen = getenv(variable);
    return chosen && strtol(chosen, NULL, 10) == number;
}

static int may_allocate(int adds_block) {
    if (is_chosen("FAILING_ALLOCATION", ++allocations)) {
        errno = ENOMEM;
        return 0;
    }
    live_blocks += adds_block;
    return 1;
}

void *malloc(size_t size) {
    return may_allocate(1) ? __libc_malloc(size) : NULL;
}

void *calloc(size_t count, size_t size) {
    return may_allocate(1) ? __libc_calloc(count, size) : NULL;
}

void *realloc(void *block, size_t size) {
    return may_allocate(block == NULL) ? __libc_realloc(block, size) : NULL;
}

void free(void *block) {
    live_blocks -= block != NULL;
    __libc_free(block);
}

int rename(const char *from, const char *to) {
    static long renames;
    if (is_chosen("FATAL_RENAME", ++renames))
        (void)raise(SIGKILL);
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)
 */

/* With no buffer, which the C library would never free. */
__attribute__((constructor)) static void start(void) {
    (void)setvbuf(stdout, NULL, _IONBF, 0);
}

__attribute__((destructor)) static void report(void) {
    char text[64];
    int length = snprintf(text, sizeof text, "%ld %ld", allocations, live_blocks);
    int file = open("counts", O_WRONLY | O_CREAT | O_TRUNC, 0666);
    if (write(file, text, (size_t)length) != length)
        _exit(EXIT_FAILURE);
    close(file);
}
