/* The commands and their options, declared once for the parser, the project file and the manual. */
#ifndef DERIVC_CLI_COMMANDS_H
#define DERIVC_CLI_COMMANDS_H

#include <stdbool.h>

typedef enum {
    COMMAND_INIT,
    COMMAND_CHECK,
    COMMAND_GEN,
    COMMAND_VERIFY,
    COMMAND_DUMP,
    COMMAND_EXPLAIN,
    COMMAND_RULE,
    COMMAND_LSP,
    COMMAND_HELP,
    COMMAND_VERSION,
    COMMAND_COUNT
} Command;

/* In these texts, backquotes mark what is typed. */
typedef struct {
    const char *name;
    const char *operands;
    const char *summary;
    const char *example;
    const char *details;
} CommandInfo;

typedef enum {
    FLAG_PROJECT,
    FLAG_HELPERS,
    FLAG_EXTEND,
    FLAG_NAME,
    FLAG_TARGET,
    FLAG_OUT,
    FLAG_SOURCE,
    FLAG_SELECT,
    FLAG_IMPORT,
    FLAG_FIX,
    FLAG_DIFF,
    FLAG_FORMAT,
    FLAG_ALLOW,
    FLAG_DENY_WARNINGS,
    FLAG_BASELINE,
    FLAG_TORCHGEN,
    FLAG_PYTHON,
    FLAG_IMPORT_MODULE,
    FLAG_RECORD,
    FLAG_DEVICE,
    FLAG_JSON,
    FLAG_IR,
    FLAG_MARKDOWN,
    FLAG_MAN,
    FLAG_STDIO,
    FLAG_HELP,
    FLAG_COUNT
} Flag;

/* What a flag's value is as a key of the project file. */
typedef enum {
    SETTING_NONE, /* it is no key */
    SETTING_SWITCH,
    SETTING_TEXT,
    SETTING_TEXTS,
    SETTING_PATH,
    SETTING_PATHS,   /* each may be a pattern */
    SETTING_PROGRAM, /* a path if it has a slash */
} Setting;

typedef struct {
    const char *name;
    const char *value; /* what the manual calls it; NULL if the flag takes none */
    Setting setting;
    const char *commands;
    const char *meaning;
} FlagInfo;

extern const CommandInfo commands[COMMAND_COUNT];
extern const FlagInfo flags[FLAG_COUNT];

bool has_flag(Command command, Flag flag);

#endif
