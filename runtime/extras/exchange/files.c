#include "extras/exchange/files.h"

#include "heap/scope.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void fail_by_errno(dv_scope *scope, const char *action) {
    char cause[128] = "";
    dv_status status = errno == ENOMEM ? DV_ERROR_MEMORY : DV_ERROR_FILE;
    (void)strerror_r(errno, cause, sizeof cause);
    dv_fail(scope, status, "cannot %s: %s", action, cause);
}

static FILE *stream_of(dv_scope *scope, int descriptor, const char *mode, const char *action) {
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, mode);
    if (!file)
        fail_by_errno(scope, action);
    if (!file && descriptor >= 0)
        close(descriptor);
    return file;
}

static bool require_regular(dv_scope *scope, const struct stat *status) {
    if (!S_ISREG(status->st_mode))
        dv_fail(scope, DV_ERROR_FILE, "it is not a regular file");
    return S_ISREG(status->st_mode);
}

dv_stream dv_open_to_read(dv_scope *scope, const char *path) {
    /* Opening a pipe would otherwise wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    dv_stream stream = {.file = stream_of(scope, descriptor, "r", "open it")};
    struct stat status;
    if (!stream.file)
        return stream;
    if (fstat(descriptor, &status) != 0)
        fail_by_errno(scope, "find its size");
    else if (require_regular(scope, &status))
        stream.left = (uint64_t)status.st_size;
    return stream;
}

bool dv_read_bytes(dv_scope *scope, dv_stream *stream, void *bytes, size_t size) {
    if (!dv_is_usable(scope) || size == 0)
        return dv_is_usable(scope);
    stream->left -= size;
    if (!stream->file) {
        memcpy(bytes, stream->next, size);
        stream->next += size;
    } else if (fread(bytes, 1, size, stream->file) != size) {
        if (ferror(stream->file))
            fail_by_errno(scope, "read it");
        dv_fail(scope, DV_ERROR_FILE, "it was truncated while it was read");
    }
    return dv_is_usable(scope);
}

void dv_write_bytes(dv_scope *scope, dv_stream *stream, const void *bytes, size_t size) {
    if (!dv_is_usable(scope) || size == 0)
        return;
    if (!stream->file) {
        memcpy(stream->next, bytes, size);
        stream->next += size;
    } else if (fwrite(bytes, 1, size, stream->file) != size) {
        fail_by_errno(scope, "write it");
    }
}

/* Of the path's folder, with its last slash. */
static size_t folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash - path) + 1 : 0;
}

/* mkstemp would leave a new file private, whatever the umask says. */
static int create_beside(const char *path, char *name, size_t capacity, mode_t mode) {
    static atomic_uint counter;
    int descriptor;
    do {
        (void)snprintf(name, capacity, "%.*s.derivc-%ld-%u.tmp", (int)folder_length(path), path,
                       (long)getpid(), atomic_fetch_add(&counter, 1));
        descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    } while (descriptor < 0 && errno == EEXIST);
    return descriptor;
}

dv_replacement dv_start_replacement(dv_scope *scope, const char *path) {
    /* A link is itself replaced, as others may share its target. The permissions are the target's.
     */
    struct stat old;
    bool exists = stat(path, &old) == 0 && require_regular(scope, &old);
    const size_t capacity = strlen(path) + sizeof ".derivc-9223372036854775807-4294967295.tmp";
    dv_replacement replacement = {.path = path};
    char *name = dv_scratch(scope, (int64_t)capacity, 1);
    if (!name)
        return replacement;
    mode_t mode = exists ? old.st_mode & 0777 : 0666;
    int descriptor = create_beside(path, name, capacity, mode);
    replacement.temporary = descriptor < 0 ? NULL : name;
    replacement.stream.file = stream_of(scope, descriptor, "w", "create a file in its folder");
    if (replacement.stream.file && exists)
        (void)fchmod(descriptor, mode);
    return replacement;
}

/* So that the new name survives a power cut. The file is in place even if this fails. */
static void flush_folder(char *temporary) {
    temporary[folder_length(temporary) + 1] = '\0'; /* leaves the "." that starts the name */
    int descriptor = open(temporary, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        (void)fsync(descriptor);
        close(descriptor);
    }
}

void dv_finish_replacement(dv_scope *scope, dv_replacement replacement) {
    FILE *file = replacement.stream.file;
    if (file && dv_is_usable(scope) && (fflush(file) != 0 || fsync(fileno(file)) != 0))
        fail_by_errno(scope, "write it");
    if (file && fclose(file) != 0)
        fail_by_errno(scope, "write it");
    if (!replacement.temporary)
        return;
    if (dv_is_usable(scope) && rename(replacement.temporary, replacement.path) != 0)
        fail_by_errno(scope, "put it in place");
    if (dv_is_usable(scope))
        flush_folder(replacement.temporary);
    else
        (void)unlink(replacement.temporary);
}
