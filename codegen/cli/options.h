/* The command line. */
#ifndef DERIVC_CLI_OPTIONS_H
#define DERIVC_CLI_OPTIONS_H

#include "cli/commands.h"
#include "driver/pytorch.h"

enum { EXIT_CLEAN = 0, EXIT_SPEC_ERRORS = 1, EXIT_USAGE = 2 };

typedef enum { FORMAT_TEXT, FORMAT_JSON, FORMAT_SARIF, FORMAT_GITHUB } Format;
typedef enum { TARGET_RUNTIME, TARGET_TORCH, TARGET_STANDALONE, TARGET_COUNT } Target;

extern const char *const target_names[TARGET_COUNT];

typedef struct {
    Command command;
    const char *subject; /* the op to explain, the rule, the command, or the new project's folder */
    Strings files;       /* a derivatives file, then schema and script files */
    Strings helpers;
    Format format;
    Request request;
    TrialOptions trial;
    bool deny_warnings;
    const char *baseline;
    const char *out;
    Target target;
    Strings sources; /* of C kernels */
    bool fix;
    bool diff;
    bool json;
    bool ir;
    bool markdown;
    bool man;
} Options;

/* Reads the command line, and the project if that names no files. NULL, or what is wrong. */
const char *parse_options(Arena *arena, int count, char **words, Options *options);
/* NULL, or what is wrong with the value. */
const char *apply_flag(Arena *arena, Options *options, Flag flag, const char *value);
/* Once all are set: finds the request's purpose, and returns NULL, or why they do not go together.
 */
const char *settle_options(Options *options);
/* COMMAND_COUNT if there is none of that name. */
Command find_command(const char *name);
/* "no rule is named 'x'; did you mean ...?" */
const char *describe_unknown_rule(Arena *arena, const char *name);

#endif
