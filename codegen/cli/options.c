#include "cli/options.h"

#include <getopt.h>

#include "support/strings.h"
#include "support/suggest.h"

const char usage_text[] =
    "usage: derivc check SPEC [--helpers HEADER]... [--baseline FILE] [--torchgen] [REPORTING]\n"
    "       derivc gen SPEC --out DIR [--select REGEX] [--import FILE] [REPORTING]\n"
    "       derivc gen SPEC --out DIR --extend --name NAME [--select REGEX] [REPORTING]\n"
    "                  [--target runtime|torch] [--source FILE]...\n"
    "       derivc verify SPEC [--helpers HEADER]... [--python PATH] [--import-module NAME]...\n"
    "                     [--record SCRIPT]... [--select REGEX] [--device NAME] [--baseline FILE]\n"
    "                     [REPORTING]\n"
    "       derivc dump --json|--ir|--markdown SPEC [--helpers HEADER]... [--allow RULE]...\n"
    "       derivc explain OP SPEC [--helpers HEADER]... [--allow RULE]...\n"
    "       derivc rule [NAME | --markdown]\n"
    "       derivc --help | --version\n"
    "\n"
    "SPEC is a derivatives file, then any number of schema files and .dv scripts.\n"
    "REPORTING is [--format text|json|sarif|github] [--allow RULE]... [--deny-warnings].\n"
    "With --extend, which all that read SPEC take, it adds to the installed spec, and needs no\n"
    "derivatives file.\n"
    "Exit status: 0 clean or warnings only, 1 errors in the spec, 2 wrong usage or unreadable "
    "file.\n";

enum {
    HELPERS,
    FORMAT,
    ALLOW,
    DENY_WARNINGS,
    BASELINE,
    TORCHGEN,
    OUT,
    SELECT,
    IMPORT,
    EXTEND,
    NAME,
    JSON,
    IR,
    MARKDOWN,
    TARGET,
    SOURCE,
    PYTHON,
    IMPORT_MODULE,
    RECORD,
    DEVICE,
    HELP,
    FLAG_COUNT
};

static const struct {
    const char *name;
    bool takes_value;
    const char *commands;
} flags[FLAG_COUNT] = {
    [HELPERS] = {"helpers", true, "check dump explain verify"},
    [FORMAT] = {"format", true, "check gen verify"},
    [ALLOW] = {"allow", true, "check gen dump explain verify"},
    [DENY_WARNINGS] = {"deny-warnings", false, "check gen verify"},
    [BASELINE] = {"baseline", true, "check verify"},
    [TORCHGEN] = {"torchgen", false, "check verify"},
    [OUT] = {"out", true, "gen"},
    [SELECT] = {"select", true, "gen verify"},
    [IMPORT] = {"import", true, "gen"},
    [EXTEND] = {"extend", false, "check gen dump explain verify"},
    [NAME] = {"name", true, "check gen dump explain verify"},
    [JSON] = {"json", false, "dump"},
    [IR] = {"ir", false, "dump"},
    [MARKDOWN] = {"markdown", false, "rule dump"},
    [TARGET] = {"target", true, "gen"},
    [SOURCE] = {"source", true, "gen"},
    [PYTHON] = {"python", true, "verify"},
    [IMPORT_MODULE] = {"import-module", true, "verify"},
    [RECORD] = {"record", true, "verify"},
    [DEVICE] = {"device", true, "verify"},
    [HELP] = {"help", false, "check gen dump explain rule verify"},
};

static int find_word(const char *word, const char *const *words, int count) {
    while (count-- > 0 && !same(word, words[count]))
        continue;
    return count;
}

const char *describe_unknown_rule(Arena *arena, const char *name) {
    Suggestion suggestion = {.word = name};
    for (int i = 0; i < RULE_COUNT; i++)
        suggest(&suggestion, rules[i].name);
    return format(arena, "no rule is named '%s'%s", name,
                  suggestion.best ? suggestion_text(arena, &suggestion)
                                  : "; 'derivc rule' lists them");
}

static const char *apply_flag(Arena *arena, Options *options, int flag, const char *value) {
    static const char *const formats[] = {"text", "json", "sarif", "github"};
    const char **const values[FLAG_COUNT] = {
        [BASELINE] = &options->baseline,    [OUT] = &options->out,
        [PYTHON] = &options->trial.python,  [DEVICE] = &options->trial.device,
        [NAME] = &options->request.name,    [SELECT] = &options->request.select,
        [IMPORT] = &options->request.import};
    bool *const switches[FLAG_COUNT] = {[DENY_WARNINGS] = &options->deny_warnings,
                                        [TORCHGEN] = &options->request.for_torchgen,
                                        [EXTEND] = &options->request.extends,
                                        [JSON] = &options->json,
                                        [IR] = &options->ir,
                                        [MARKDOWN] = &options->markdown};
    Strings *const lists[FLAG_COUNT] = {[HELPERS] = &options->helpers,
                                        [IMPORT_MODULE] = &options->trial.modules,
                                        [RECORD] = &options->trial.scripts,
                                        [SOURCE] = &options->sources};
    if (values[flag]) {
        *values[flag] = value;
    } else if (switches[flag]) {
        *switches[flag] = true;
    } else if (lists[flag]) {
        PUSH(arena, *lists[flag], value);
    } else if (flag == ALLOW) {
        if (find_rule(value) == RULE_COUNT)
            return describe_unknown_rule(arena, value);
        options->request.allowed[find_rule(value)] = true;
    } else if (flag == TARGET) {
        if (!is_one_of(value, "runtime torch"))
            return format(arena, "'%s' is not a target; they are runtime and torch", value);
        options->is_for_torch = same(value, "torch");
    } else if (flag == FORMAT) {
        int found = find_word(value, formats, COUNT_OF(formats));
        if (found < 0)
            return format(arena, "'%s' is not a format; they are text, json, sarif and github",
                          value);
        options->format = (Format)found;
    } else {
        options->command = COMMAND_HELP;
    }
    return NULL;
}

/* `check --extend` is `gen` without the writing. */
static Purpose purpose_of(const Options *options) {
    if (options->command == COMMAND_CHECK)
        return options->request.extends ? PURPOSE_COMPILE : PURPOSE_LINT;
    return options->command == COMMAND_GEN ? PURPOSE_COMPILE : PURPOSE_DESCRIBE;
}

static const char *check_extension(const Options *options) {
    const char *name = options->request.name;
    if (!options->request.extends)
        return name ? "--name needs --extend" : NULL;
    if (options->request.import)
        return "--extend and --import exclude each other";
    if (!name)
        return options->command == COMMAND_GEN
                   ? "--extend needs --name NAME, the prefix of its files and functions"
                   : NULL;
    if (!is_identifier(name) || *name == '_')
        return "--name takes a letter, followed by letters, digits and '_'";
    bool is_ours =
        is_one_of(name, "dv DV derivc") || starts_with(name, "dv_") || starts_with(name, "DV_");
    return is_ours
               ? "--name cannot be 'derivc' or 'dv', nor start with 'dv_': those are the runtime's"
               : NULL;
}

static const char *check_target(const Options *options) {
    const char *name = options->request.name;
    if (!options->is_for_torch)
        return options->sources.count ? "--source needs --target torch" : NULL;
    if (!options->request.extends)
        return "--target torch needs --extend and --name NAME, the name of the package";
    if (is_python_keyword(name) || is_one_of(name, "aten csrc prim prims setup tests torch"))
        return "--name is a word that Python, PyTorch or the project has another use for";
    return ends_with(name, "_") ? "pip takes no --name that ends in '_'" : NULL;
}

static const char *check_operands(Options *options) {
    if (options->command >= COMMAND_EXPLAIN && options->files.count > 0) {
        options->subject = *options->files.items++;
        options->files.count--;
    }
    if (options->command == COMMAND_RULE)
        return options->files.count || (options->subject && options->markdown)
                   ? "'rule' takes one name, or --markdown"
                   : NULL;
    if (options->files.count == 0)
        return options->command == COMMAND_EXPLAIN ? "name an op, and then a derivatives file"
                                                   : "name a derivatives file";
    if (is_script_path(options->files.items[0]) && !options->request.extends)
        return "the derivatives file comes first, before any script";
    if (options->command == COMMAND_GEN && (!options->out || !*options->out))
        return "'gen' needs --out DIR";
    return options->command == COMMAND_DUMP && options->json + options->ir + options->markdown != 1
               ? "'dump' needs one of --json, --ir and --markdown"
               : NULL;
}

static const char *describe_unknown_flag(Arena *arena, const char *word) {
    const char *name = arena_copy(arena, word, strcspn(word, "="));
    Suggestion suggestion = {.word = name};
    for (int i = 0; i < FLAG_COUNT; i++) {
        const char *flag = concatenate(arena, "--", flags[i].name);
        if (same(name, flag))
            return format(arena, "'%s' %s", flag,
                          flags[i].takes_value ? "needs a value" : "takes no value");
        suggest(&suggestion, flag);
    }
    return format(arena, "'%s' is not an option%s", name, suggestion_text(arena, &suggestion));
}

/* The first word is the command. */
static const char *parse_flags(Arena *arena, int count, char **words, Options *options) {
    /* Values above any character, so that none is taken for what getopt itself returns. */
    enum { FIRST_FLAG = 256, OPERAND = 1 };
    struct option table[FLAG_COUNT + 1] = {{0}};
    for (int i = 0; i < FLAG_COUNT; i++)
        table[i] = (struct option){flags[i].name, flags[i].takes_value, NULL, FIRST_FLAG + i};
    optind = 0;
    for (int found, at = 1; (found = getopt_long(count, words, "-:h", table, NULL)) != -1;
         at = optind) {
        int flag = found == 'h' ? HELP : found - FIRST_FLAG;
        const char *problem = NULL;
        if (found == OPERAND)
            PUSH(arena, options->files, optarg);
        else if (flag < 0)
            problem = describe_unknown_flag(arena, words[at]);
        else if (!is_one_of(words[0], flags[flag].commands))
            problem = format(arena, "'%s' has no option --%s", words[0], flags[flag].name);
        else
            problem = apply_flag(arena, options, flag, optarg);
        if (problem)
            return problem;
    }
    for (int i = optind; i < count; i++)
        PUSH(arena, options->files, words[i]);
    return NULL;
}

const char *parse_options(Arena *arena, int count, char **words, Options *options) {
    static const char *const commands[] = {"check",   "gen",  "verify", "dump",
                                           "explain", "rule", "--help", "--version"};
    if (count < 2)
        return "name a command";
    const char *name = is_one_of(words[1], "help -h") ? "--help" : words[1];
    int command = find_word(name, commands, COUNT_OF(commands));
    if (command < 0)
        return format(arena, "'%s' is not a command", name);
    options->command = (Command)command;
    const char *problem =
        command < COMMAND_HELP ? parse_flags(arena, count - 1, words + 1, options) : NULL;
    if (problem || options->command >= COMMAND_HELP)
        return problem;
    options->request.purpose = purpose_of(options);
    problem = check_operands(options);
    problem = problem ? problem : check_extension(options);
    return problem ? problem : check_target(options);
}
