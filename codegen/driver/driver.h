/* The stages in order, for whatever runs them: the command line, or a fuzzer. */
#ifndef DERIVC_DRIVER_DRIVER_H
#define DERIVC_DRIVER_DRIVER_H

#include "support/map.h"
#include "targets/runtime/emit.h"

typedef enum {
    PURPOSE_LINT,     /* only the findings are wanted, so the IR of the entries is not kept */
    PURPOSE_DESCRIBE, /* the model and the IR are looked at */
    PURPOSE_COMPILE,
} Purpose;

typedef struct {
    Purpose purpose;
    bool extends;       /* the files add to the runtime's own spec */
    const char *name;   /* of that extension, or NULL */
    const char *select; /* a pattern for the ops to compile; NULL for all */
    const char *import; /* the path of entries that take the place of the spec's own, or NULL */
    bool for_torchgen;  /* PyTorch's generator will read the spec, whatever its schemas are */
    bool allowed[RULE_COUNT];
    Sources unsaved; /* texts that stand in for the files at their paths */
} Request;

typedef struct {
    Arena *arena;
    Request request;
    Diagnostics diagnostics;
    Spec spec;
    Sources sources;  /* those of the request's spec */
    Map allowances;   /* the names in `allow` comments that hid a finding, as keys */
    Sources opened;   /* the files that were read */
    const char *tool; /* its own file, in an extension */
    Buffer notes;     /* on what was imported */
    Strings failures; /* why it could not go on, for reasons outside the spec */
} Session;

Session *start_session(Arena *arena, Request request);
/* Adds a failure, and returns false. */
__attribute__((format(printf, 2, 3))) bool give_up(Session *session, const char *pattern, ...);
/* NULL if the request has no text for that path. */
const Source *find_unsaved(const Request *request, const char *path);
/* As `source_read`, but an unsaved text comes first. */
Source *read_file(Arena *arena, const Request *request, const char *path);
/* Reads one of the session's inputs. NULL after a failure. */
Source *open_source(Session *session, const char *path);
bool is_script_path(const char *path);
bool is_yaml_path(const char *path);

#define IS_UTF16 "is in UTF-16; save the file as UTF-8"

/* Reads, lowers and lints a spec: a derivatives file, then schemas and scripts. The findings are
 * then in order, without those that are allowed. False after a failure. */
bool load_files(Session *session, Strings files, Strings headers);
/* The same for files that are already in memory. */
bool load_sources(Session *session, Sources files, Sources headers);

/* For PURPOSE_DESCRIBE, if there are errors. The first leaves out the entries that they spoil, and
 * the second the errors that have no bearing on the ops of that name. Each returns whether what is
 * left can be shown. */
bool drop_broken_entries(Session *session);
bool focus_on_op(Session *session, const char *name);
/* Whether the op, its entry and what they call are free of errors, whatever else is not. */
bool can_explain(Session *session, const Op *op);

/* For PURPOSE_COMPILE: all that is left to do before any text is written. It may add findings.
 * False after a failure, or if there is any error in the spec. */
bool plan_spec(Session *session, Plans *plans);
/* In place of that, for the target `standalone`. After a failure or an error the files are of no
 * use. */
OutputFiles compile_standalone(Session *session);

/* ---- Shared by the files of the driver ---- */

/* Any other spec is foreign: its kernels and helpers are C++ that we do not see. */
static inline bool is_ours(const Session *session) {
    return session->request.purpose == PURPOSE_COMPILE || session->request.extends;
}

/* Whether the rule `torchgen-refuses` is on. */
bool is_for_torchgen(const Session *session);
/* The files of the runtime's spec, the derivatives first; none after a failure. */
Strings find_base_spec(Session *session);
/* A file that is installed with the tool, by its path in the sources. NULL after a failure. */
const char *find_own_file(Session *session, const char *path);
/* Puts the findings in order, without those that are allowed. Returns whether there is no error. */
bool settle(Session *session);
/* Once all rules have run: reports the `allow` comments that do nothing, and settles again. */
bool settle_for_good(Session *session);
/* Marks the inputs whose gradients a comment allows to be wrong. */
void mark_surrogates(Session *session);
/* The ops that the request selects; none after a failure. */
Ops select_ops(Session *session);
/* Puts the imported entries in place of the spec's own, and notes those that it leaves out. */
bool import_entries(Session *session);

#endif
