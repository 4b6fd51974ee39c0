/* Diagnostics are values that the stages collect. Only the command line prints them. */
#ifndef DERIVC_DIAGNOSTICS_DIAGNOSTICS_H
#define DERIVC_DIAGNOSTICS_DIAGNOSTICS_H

#include "diagnostics/rules.h"
#include "support/source.h"

/* The entry, op or function that a diagnostic is about. */
typedef struct {
    const char *name;
    Span span;
} Subject;

typedef struct {
    Rule rule;
    Severity severity;
    const char *message;
    Subject subject;
    Span span;
    struct Fix *fix; /* or NULL */
    /* Set by settle_diagnostics. */
    Position start;
    Position end;
    int sequence;
    bool may_lack_helpers; /* it is about a function that no header was given for */
} Diagnostic;

/* Something that our YAML reader takes, and PyTorch's does not. */
typedef struct {
    Span span;
    const char *what;
} Liberty;

typedef struct {
    Arena *arena;
    VECTOR(Diagnostic) found;
    VECTOR(Liberty) liberties; /* findings only if torchgen will read the files */
    int error_count;
    bool has_dropped_latest; /* as one of a flood */
    bool is_strict;          /* whatever means a wrong derivative is an error */
    Subject subject;         /* of whatever is reported next */
} Diagnostics;

__attribute__((format(printf, 4, 5))) void report(Diagnostics *diagnostics, Rule rule, Span span,
                                                  const char *pattern, ...);
__attribute__((format(printf, 4, 0))) void
report_list(Diagnostics *diagnostics, Rule rule, Span span, const char *pattern, va_list arguments);

/* A search through every op for each of a flood of mistakes would take quadratic time. */
static inline bool is_worth_suggesting(const Diagnostics *diagnostics) {
    return diagnostics->error_count < 200;
}

/* The words of a span for a message: on one line, and cut short if they are long. */
const char *excerpt(Arena *arena, Span span);
/* "line 12", or "other.yaml:12" if it is in another file than `from`. */
const char *describe_place(Arena *arena, Span place, Span from);

/* Finds the positions, puts the diagnostics in the order of the files, and drops repeats. */
void settle_diagnostics(Diagnostics *diagnostics);
/* Keeps those for which `keep` holds. */
void filter_diagnostics(Diagnostics *diagnostics, bool (*keep)(const Diagnostic *, void *),
                        void *context);

#endif
