/* The command line. */
#ifndef DERIVC_CLI_OPTIONS_H
#define DERIVC_CLI_OPTIONS_H

#include "driver/pytorch.h"

enum { EXIT_CLEAN = 0, EXIT_SPEC_ERRORS = 1, EXIT_USAGE = 2 };

typedef enum {
    COMMAND_CHECK,
    COMMAND_GEN,
    COMMAND_VERIFY,
    COMMAND_DUMP,
    COMMAND_EXPLAIN,
    COMMAND_RULE,
    COMMAND_HELP,
    COMMAND_VERSION
} Command;
typedef enum { FORMAT_TEXT, FORMAT_JSON, FORMAT_SARIF, FORMAT_GITHUB } Format;

typedef struct {
    Command command;
    const char *subject; /* the op to explain, or the rule */
    Strings files;       /* a derivatives file, then schema and script files */
    Strings helpers;
    Format format;
    Request request;
    TrialOptions trial;
    bool deny_warnings;
    const char *baseline;
    const char *out;
    bool is_for_torch;
    Strings sources; /* of C kernels */
    bool json;
    bool ir;
    bool markdown;
} Options;

extern const char usage_text[];

/* NULL, or what is wrong with the command line. */
const char *parse_options(Arena *arena, int count, char **words, Options *options);
/* "no rule is named 'x'; did you mean ...?" */
const char *describe_unknown_rule(Arena *arena, const char *name);

#endif
