#include "cli/options.h"

#include <getopt.h>

#include "cli/project.h"
#include "support/paths.h"
#include "support/strings.h"
#include "support/suggest.h"

const char *const target_names[TARGET_COUNT] = {"runtime", "torch", "standalone"};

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

static const char *check_name(const char *name) {
    if (!is_identifier(name) || *name == '_')
        return "--name takes a letter, followed by letters, digits and '_'";
    bool is_ours =
        is_one_of(name, "dv DV derivc") || starts_with(name, "dv_") || starts_with(name, "DV_");
    return is_ours
               ? "--name cannot be 'derivc' or 'dv', nor start with 'dv_': those are the runtime's"
               : NULL;
}

const char *apply_flag(Arena *arena, Options *options, Flag flag, const char *value) {
    static const char *const formats[] = {"text", "json", "sarif", "github"};
    const char **const values[FLAG_COUNT] = {
        [FLAG_BASELINE] = &options->baseline,    [FLAG_OUT] = &options->out,
        [FLAG_PYTHON] = &options->trial.python,  [FLAG_DEVICE] = &options->trial.device,
        [FLAG_NAME] = &options->request.name,    [FLAG_SELECT] = &options->request.select,
        [FLAG_IMPORT] = &options->request.import};
    bool *const switches[FLAG_COUNT] = {[FLAG_DENY_WARNINGS] = &options->deny_warnings,
                                        [FLAG_TORCHGEN] = &options->request.for_torchgen,
                                        [FLAG_EXTEND] = &options->request.extends,
                                        [FLAG_FIX] = &options->fix,
                                        [FLAG_DIFF] = &options->diff,
                                        [FLAG_JSON] = &options->json,
                                        [FLAG_IR] = &options->ir,
                                        [FLAG_MARKDOWN] = &options->markdown,
                                        [FLAG_MAN] = &options->man};
    Strings *const lists[FLAG_COUNT] = {[FLAG_HELPERS] = &options->helpers,
                                        [FLAG_IMPORT_MODULE] = &options->trial.modules,
                                        [FLAG_RECORD] = &options->trial.scripts,
                                        [FLAG_SOURCE] = &options->sources};
    if (values[flag]) {
        *values[flag] = value;
        return flag == FLAG_NAME ? check_name(value) : NULL;
    }
    if (switches[flag]) {
        *switches[flag] = true;
    } else if (lists[flag]) {
        PUSH(arena, *lists[flag], value);
    } else if (flag == FLAG_ALLOW) {
        if (find_rule(value) == RULE_COUNT)
            return describe_unknown_rule(arena, value);
        options->request.allowed[find_rule(value)] = true;
    } else if (flag == FLAG_TARGET) {
        int found = find_word(value, target_names, TARGET_COUNT);
        if (found < 0)
            return format(arena, "'%s' is not a target; they are runtime, torch and standalone",
                          value);
        options->target = (Target)found;
    } else if (flag == FLAG_FORMAT) {
        int found = find_word(value, formats, COUNT_OF(formats));
        if (found < 0)
            return format(arena, "'%s' is not a format; they are text, json, sarif and github",
                          value);
        options->format = (Format)found;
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
    return check_name(name);
}

static const char *check_target(const Options *options) {
    static const char headers[] =
        "assert complex ctype errno fenv float inttypes limits locale math setjmp signal stdarg "
        "stdbool stddef stdint stdio stdlib string strings threads time wchar";
    const char *name = options->request.name;
    if (options->target == TARGET_STANDALONE && !name)
        return "--target standalone needs --extend and --name NAME, the prefix of its functions";
    if (options->target == TARGET_STANDALONE && is_one_of(name, headers))
        return "a header of that name would hide the C library's; choose another --name";
    if (options->target != TARGET_TORCH)
        return options->sources.count ? "--source needs --target torch" : NULL;
    if (!options->request.extends)
        return "--target torch needs --extend and --name NAME, the name of the package";
    if (is_python_keyword(name) || is_one_of(name, "aten csrc prim prims setup tests torch"))
        return "--name is a word that Python, PyTorch or the project has another use for";
    return ends_with(name, "_") ? "pip takes no --name that ends in '_'" : NULL;
}

static const char *check_spec(const Options *options) {
    EACH(file, options->files)
        if (ends_with(file, ".py"))
            return "a script's name ends in '.dv', not '.py'; rename it, or make a link to it";
    if (is_script_path(options->files.items[0]) && !options->request.extends)
        return "the derivatives file comes first, before any script";
    if (options->diff && (options->fix || options->format != FORMAT_TEXT))
        return "--diff prints a patch, so it takes neither --fix nor --format";
    if (options->command == COMMAND_GEN && (!options->out || !*options->out))
        return "'gen' needs --out DIR";
    return options->command == COMMAND_DUMP && options->json + options->ir + options->markdown != 1
               ? "'dump' needs one of --json, --ir and --markdown"
               : NULL;
}

const char *settle_options(Options *options) {
    options->request.purpose = purpose_of(options);
    const char *problem = check_spec(options);
    problem = problem ? problem : check_extension(options);
    return problem ? problem : check_target(options);
}

static const char *describe_unknown_flag(Arena *arena, const char *word) {
    const char *name = arena_copy(arena, word, strcspn(word, "="));
    Suggestion suggestion = {.word = name};
    for (int i = 0; i < FLAG_COUNT; i++) {
        const char *flag = concatenate(arena, "--", flags[i].name);
        if (same(name, flag))
            return format(arena, "'%s' %s", flag,
                          flags[i].value ? "needs a value" : "takes no value");
        suggest(&suggestion, flag);
    }
    return format(arena, "'%s' is not an option%s", name, suggestion_text(arena, &suggestion));
}

typedef struct {
    Flag flag;
    const char *value;
} Given;

typedef struct {
    VECTOR(Given) flags;
    Strings operands;
    const char *project;
    bool wants_help;
} CommandLine;

/* The first word is the command. */
static const char *split_line(Arena *arena, Command command, int count, char **words,
                              CommandLine *line) {
    /* Values above any character, so that none is taken for what getopt itself returns. */
    enum { FIRST_FLAG = 256, OPERAND = 1 };
    struct option table[FLAG_COUNT + 1] = {{0}};
    for (int i = 0; i < FLAG_COUNT; i++)
        table[i] = (struct option){flags[i].name, flags[i].value != NULL, NULL, FIRST_FLAG + i};
    optind = 0;
    for (int found, at = 1; (found = getopt_long(count, words, "-:h", table, NULL)) != -1;
         at = optind) {
        int flag = found == 'h' ? FLAG_HELP : found - FIRST_FLAG;
        if (found == OPERAND)
            PUSH(arena, line->operands, optarg);
        else if (flag < 0)
            return describe_unknown_flag(arena, words[at]);
        else if (!has_flag(command, (Flag)flag))
            return format(arena, "'%s' has no option --%s", commands[command].name,
                          flags[flag].name);
        else if (flag == FLAG_PROJECT)
            line->project = optarg;
        else if (flag == FLAG_HELP)
            line->wants_help = true;
        else
            PUSH(arena, line->flags, (Given){(Flag)flag, optarg});
    }
    for (int i = optind; i < count; i++)
        PUSH(arena, line->operands, words[i]);
    return NULL;
}

Command find_command(const char *name) {
    Command command = 0;
    while (command < COMMAND_COUNT && !same(commands[command].name, name))
        command++;
    return command;
}

static const char *describe_unknown_command(Arena *arena, const char *name) {
    Suggestion suggestion = {.word = name};
    for (int i = 0; i < COMMAND_COUNT; i++)
        suggest(&suggestion, commands[i].name);
    return format(arena, "'%s' is not a command%s", name, suggestion_text(arena, &suggestion));
}

/* A command line that names its files means the same in any folder, so no project adds to it. */
static const char *find_spec(Arena *arena, CommandLine *line, Options *options) {
    if (options->files.count)
        return line->project ? "name the spec's files or --project, not both" : NULL;
    line->project = line->project ? line->project : find_project(arena, "", options);
    if (line->project)
        return describe_project_mistake(arena, read_project(arena, line->project, options));
    return options->files.count ? NULL
                                : "name a derivatives file, as neither a " PROJECT_FILE
                                  " nor PyTorch's sources are in this folder or above it";
}

static const char *take_operands(Arena *arena, CommandLine *line, Options *options) {
    Command command = options->command;
    bool reads_spec = has_flag(command, FLAG_PROJECT);
    bool has_subject = reads_spec ? command == COMMAND_EXPLAIN : *commands[command].operands;
    EACH(operand, line->operands) {
        if (has_subject && !options->subject)
            options->subject = operand;
        else if (reads_spec)
            PUSH(arena, options->files, operand);
        else
            return format(arena, "'%s' is a word too many", operand);
    }
    if (command == COMMAND_EXPLAIN && !options->subject)
        return "name an op, and then a derivatives file";
    if (command == COMMAND_HELP && options->subject &&
        find_command(options->subject) == COMMAND_COUNT)
        return describe_unknown_command(arena, options->subject);
    return reads_spec ? find_spec(arena, line, options) : NULL;
}

static const char *name_after_folder(Arena *arena, const char *folder) {
    const char *real = real_path(arena, folder);
    char *path = format(arena, "%s", real ? real : folder);
    for (size_t length = strlen(path); length > 0 && path[length - 1] == '/';)
        path[--length] = '\0';
    for (char *at = path; *at; at++)
        *at = (char)(strchr("-. ", *at) ? '_' : *at);
    return file_name(path);
}

static const char *settle_new_project(Arena *arena, Options *options) {
    bool is_named = options->request.name;
    options->subject = options->subject ? options->subject : ".";
    options->request.extends = true;
    if (!*options->subject)
        return "the name of the folder is empty";
    if (!is_named)
        options->request.name = name_after_folder(arena, options->subject);
    const char *problem = check_extension(options);
    problem = problem ? problem : check_target(options);
    return problem && !is_named
               ? format(arena, "the project cannot be named '%s', after its folder: %s",
                        options->request.name, problem)
               : problem;
}

const char *parse_options(Arena *arena, int count, char **words, Options *options) {
    options->command = COMMAND_COUNT;
    if (count < 2)
        return "name a command";
    const char *name = is_one_of(words[1], "--help -h") ? "help"
                       : same(words[1], "--version")    ? "version"
                                                        : words[1];
    options->command = find_command(name);
    if (options->command == COMMAND_COUNT)
        return describe_unknown_command(arena, name);
    CommandLine line = {0};
    const char *problem = split_line(arena, options->command, count - 1, words + 1, &line);
    if (!problem && line.wants_help) {
        *options = (Options){.command = COMMAND_HELP, .subject = name};
        return NULL;
    }
    problem = problem ? problem : take_operands(arena, &line, options);
    /* After the project's, so that they win. */
    EACH(given, line.flags)
        problem = problem ? problem : apply_flag(arena, options, given.flag, given.value);
    if (!problem && options->command == COMMAND_RULE && options->subject && options->markdown)
        return "'rule' takes one name, or --markdown";
    if (!problem && options->command == COMMAND_INIT)
        return settle_new_project(arena, options);
    if (problem || !options->files.count)
        return problem;
    problem = settle_options(options);
    return problem && line.project ? format(arena, "with '%s', %s", line.project, problem)
                                   : problem;
}
