#include "cli/manual.h"

enum { TERMINAL_WIDTH = 80, PAGE_WIDTH = 100, MEANING_COLUMN = 24 };

static const struct {
    const char *title;
    const char *text;
} topics[] = {
    {"Naming the spec",
     "SPEC is a derivatives file, then any number of schema files and `.dv` scripts. Without it, "
     "derivc looks in the current folder and those above for a project file, `derivc.yaml`, or for "
     "a checkout of PyTorch. A project file has the key `spec` for the files, and a key for each "
     "option that describes the project, such as `helpers`."},
    {"Exit status",
     "0 if the spec is clean or has only warnings, 1 if it has errors, and 2 for wrong usage or a "
     "file that cannot be read or written."},
    {"Environment",
     "`NO_COLOR` switches colours off. `verify` keeps its samples under `XDG_CACHE_HOME`, and "
     "gives each entry `DERIVC_VERIFY_SECONDS` seconds, by default 60."},
};

static const char *synopsis(Arena *arena, const CommandInfo *command) {
    return format(arena, "%s%s%s", command->name, *command->operands ? " " : "", command->operands);
}

static const char *flag_synopsis(Arena *arena, const FlagInfo *flag) {
    bool repeats = flag->setting == SETTING_TEXTS || flag->setting == SETTING_PATHS;
    return format(arena, "--%s%s%s%s", flag->name, flag->value ? " " : "",
                  flag->value ? flag->value : "", repeats ? "..." : "");
}

/* All commands have --help, which is not worth a line. */
static Ints listed_flags(Arena *arena, Command command) {
    Ints listed = {0};
    for (int flag = 0; flag < FLAG_HELP; flag++)
        if (has_flag(command, (Flag)flag))
            PUSH(arena, listed, flag);
    return listed;
}

/* ---- For a terminal ---- */

static void print_plain(Buffer *out, const char *text, int indent) {
    char *plain = arena_copy(out->arena, text, strlen(text));
    for (char *at = plain; (at = strchr(at, '`'));)
        *at = '\'';
    append_wrapped(out, plain, indent, TERMINAL_WIDTH);
}

static void print_row(Buffer *out, const char *term, const char *meaning) {
    append_format(out, "  %-*s", MEANING_COLUMN - 2, concatenate(out->arena, term, " "));
    print_plain(out, meaning, MEANING_COLUMN);
}

void print_overview(Buffer *out) {
    append(out, "usage: derivc COMMAND [OPTION]...\n\n");
    for (int i = 0; i < COMMAND_COUNT; i++)
        print_row(out, synopsis(out->arena, &commands[i]), commands[i].summary);
    for (int i = 0; i < COUNT_OF(topics); i++) {
        append_format(out, "\n%s:\n  ", topics[i].title);
        print_plain(out, topics[i].text, 2);
    }
    append(out, "\n'derivc help COMMAND' lists a command's options.\n");
}

void print_command_help(Buffer *out, Command command) {
    const CommandInfo *info = &commands[command];
    Ints listed = listed_flags(out->arena, command);
    append_format(out, "usage: derivc %s%s\n\n", synopsis(out->arena, info),
                  listed.count ? " [OPTION]..." : "");
    print_plain(out, format(out->arena, "%s. %s", info->summary, info->details), 0);
    append_format(out, "\n  %s\n%s", info->example, listed.count ? "\nOptions:\n" : "");
    EACH(flag, listed)
        print_row(out, flag_synopsis(out->arena, &flags[flag]), flags[flag].meaning);
}

/* ---- For man ---- */

/* A line of text. Where it is typed, a hyphen and a quote must stay ASCII's. */
static void print_roff(Buffer *out, const char *text) {
    Buffer line = {.arena = out->arena};
    bool is_typed = false;
    for (; *text; text++) {
        if (*text == '`') {
            is_typed = !is_typed;
            append(&line, is_typed ? "\\fB" : "\\fR");
        } else if (is_typed && strchr("-'^\\", *text)) {
            append(&line, *text == '-'    ? "\\-"
                          : *text == '\'' ? "\\(aq"
                          : *text == '^'  ? "\\(ha"
                                          : "\\e");
        } else {
            append_bytes(&line, text, 1);
        }
    }
    append_format(out, "%s\n", buffer_text(&line));
}

static void print_typed_roff(Buffer *out, const char *request, const char *text) {
    append(out, request);
    print_roff(out, format(out->arena, "`%s`", text));
}

void print_man_page(Buffer *out) {
    Arena *arena = out->arena;
    append(out, ".TH DERIVC 1 \"\" \"derivc " DERIVC_VERSION "\"\n.nh\n.ad l\n"
                ".SH NAME\nderivc \\- check derivatives, and compile them\n"
                ".SH SYNOPSIS\n\\fBderivc\\fR \\fICOMMAND\\fR [\\fIOPTION\\fR]...\n"
                ".SH COMMANDS\n");
    for (int i = 0; i < COMMAND_COUNT; i++) {
        append_format(out, ".SS derivc %s\n", synopsis(arena, &commands[i]));
        print_roff(out, format(arena, "%s. %s", commands[i].summary, commands[i].details));
        print_typed_roff(out, ".IP\n", commands[i].example);
        Ints listed = listed_flags(arena, (Command)i);
        EACH(flag, listed) {
            print_typed_roff(out, ".TP\n", flag_synopsis(arena, &flags[flag]));
            print_roff(out, flags[flag].meaning);
        }
    }
    for (int i = 0; i < COUNT_OF(topics); i++) {
        append_format(out, ".SH %s\n", upper_case(arena, topics[i].title));
        print_roff(out, topics[i].text);
    }
}

/* ---- For the docs ---- */

static void print_options_table(Buffer *out) {
    append(out, "\n## Options\n\nOne that ends in `...` may be repeated. Those marked as a key can "
                "stand in a [project file](projects.md).\n\n"
                "| Option | Commands | Key | Meaning |\n|---|---|---|---|\n");
    for (const FlagInfo *flag = flags; flag < flags + FLAG_HELP; flag++) {
        Buffer names = {.arena = out->arena};
        Strings users = split_words(out->arena, flag->commands);
        EACH(user, users)
            append_item(&names, ", ", user);
        append_format(out, "| `%s` | %s | %s | %s |\n", flag_synopsis(out->arena, flag),
                      buffer_text(&names), flag->setting == SETTING_NONE ? "" : "yes",
                      flag->meaning);
    }
}

void print_commands_page(Buffer *out) {
    append(out,
           "# The command line\n\n`derivc help --markdown` writes this page. `derivc help` and "
           "`man derivc` say the same.\n\n## Commands\n");
    for (const CommandInfo *command = commands; command < commands + COMMAND_COUNT; command++) {
        append_format(out, "\n### derivc %s\n\n```sh\n%s\n```\n\n", synopsis(out->arena, command),
                      command->example);
        append_wrapped(out, format(out->arena, "%s. %s", command->summary, command->details), 0,
                       PAGE_WIDTH);
    }
    print_options_table(out);
    for (int i = 0; i < COUNT_OF(topics); i++) {
        append_format(out, "\n## %s\n\n", topics[i].title);
        append_wrapped(out, topics[i].text, 0, PAGE_WIDTH);
    }
}
