/* After a change, run `derivc help --markdown > docs/command-line.md`. */
#include "cli/commands.h"

#include "support/strings.h"

const CommandInfo commands[COMMAND_COUNT] = {
    [COMMAND_INIT] = {"init", "[FOLDER]", "Start a project", "derivc init robot --target torch",
                      "It writes two ops, a project file and a Makefile into the folder, by "
                      "default the current one, and replaces nothing. The project is named after "
                      "the folder, and `make test` builds and tests it."},
    [COMMAND_CHECK] = {"check", "[SPEC]", "Find the mistakes in a spec",
                       "derivc check derivatives.yaml native_functions.yaml --helpers helpers.h",
                       "It types every formula, and compares those of elementwise ops with finite "
                       "differences. With `--extend` it is `gen` without the writing."},
    [COMMAND_GEN] = {"gen", "[SPEC]", "Compile a spec",
                     "derivc gen native_functions.yaml --extend --name robot --out generated",
                     "It writes nothing if the spec has an error, leaves unchanged files alone, "
                     "and replaces no file that it did not write."},
    [COMMAND_VERIFY] = {"verify", "[SPEC]", "Try the formulas in an installed PyTorch",
                        "derivc verify --python .venv/bin/python --select '^cos$'",
                        "It runs each formula with PyTorch's ops, and compares it with finite "
                        "differences of its op. It lists the entries that it could not try."},
    [COMMAND_DUMP] = {"dump", "[SPEC]", "Print all that derivc knows of a spec",
                      "derivc dump --json", "It needs one of `--json`, `--ir` and `--markdown`."},
    [COMMAND_EXPLAIN] = {"explain", "OP [SPEC]",
                         "Show an op's formulas, what they save, and its tangent",
                         "derivc explain mul.Tensor",
                         "A name without an overload stands for all of them."},
    [COMMAND_RULE] = {"rule", "[NAME]", "List the rules, or explain one",
                      "derivc rule wrong-gradient", "Each rule has a bad and a good example."},
    [COMMAND_LSP] = {"lsp", "", "Serve an editor", "derivc lsp",
                     "The editor starts this itself, and speaks the Language Server Protocol on "
                     "its standard input and output."},
    [COMMAND_HELP] = {"help", "[COMMAND]", "Describe the commands, or one of them",
                      "derivc help check", "`derivc COMMAND --help` does the same."},
    [COMMAND_VERSION] = {"version", "", "Print the release", "derivc version",
                         "`derivc --version` does the same."},
};

#define READERS "check gen verify dump explain"

const FlagInfo flags[FLAG_COUNT] = {
    [FLAG_PROJECT] = {"project", "FILE", SETTING_NONE, READERS,
                      "Read this project file, in place of the nearest `derivc.yaml`."},
    [FLAG_HELPERS] = {"helpers", "HEADER", SETTING_PATHS, "check verify dump explain",
                      "A C++ header that declares functions which the formulas call."},
    [FLAG_EXTEND] = {"extend", NULL, SETTING_SWITCH, READERS,
                     "The spec adds to derivc's own: it may call those ops, and needs no "
                     "derivatives file."},
    [FLAG_NAME] = {"name", "NAME", SETTING_TEXT, "init " READERS,
                   "The name of a project that extends derivc: the prefix of its files and "
                   "functions, or its Python package."},
    [FLAG_TARGET] = {"target", "TARGET", SETTING_TEXT, "init check gen",
                     "`runtime` (the default) for C on derivc's runtime, `torch` for a package of "
                     "PyTorch ops, or `standalone` for C that needs no library."},
    [FLAG_OUT] = {"out", "DIR", SETTING_PATH, "gen", "The folder to write to."},
    [FLAG_SOURCE] = {"source", "FILE", SETTING_PATHS, "gen",
                     "A C file with kernels, for the target `torch`."},
    [FLAG_SELECT] = {"select", "REGEX", SETTING_TEXT, "gen verify",
                     "Take only the ops in whose full name this PCRE2 pattern finds a match."},
    [FLAG_IMPORT] = {"import", "FILE", SETTING_PATH, "gen",
                     "A derivatives file whose entries take the place of the spec's own."},
    [FLAG_FIX] = {"fix", NULL, SETTING_NONE, "check",
                  "Make the fixes that are certain, and report what is left."},
    [FLAG_DIFF] =
        {"diff", NULL, SETTING_NONE, "check",
         "Print those fixes as a patch, and change no file. The status is 1 if there are any."},
    [FLAG_FORMAT] = {"format", "FORMAT", SETTING_NONE, "check gen verify",
                     "`text` (the default) on standard error, or `json`, `sarif` or `github` on "
                     "standard output."},
    [FLAG_ALLOW] = {"allow", "RULE", SETTING_TEXTS, READERS, "Switch a rule off."},
    [FLAG_DENY_WARNINGS] = {"deny-warnings", NULL, SETTING_SWITCH, "check gen verify",
                            "Fail on warnings too."},
    [FLAG_BASELINE] = {"baseline", "FILE", SETTING_PATH, "check verify",
                       "Hide the findings that this earlier `--format json` report lists."},
    [FLAG_TORCHGEN] = {"torchgen", NULL, SETTING_SWITCH, "check verify",
                       "Report what PyTorch's generator would refuse, even without PyTorch's "
                       "schemas."},
    [FLAG_PYTHON] = {"python", "PATH", SETTING_PROGRAM, "verify",
                     "The Python that has PyTorch; by default `python3`."},
    [FLAG_IMPORT_MODULE] = {"import-module", "NAME", SETTING_TEXTS, "verify",
                            "A back end to import first."},
    [FLAG_RECORD] = {"record", "SCRIPT", SETTING_PATHS, "verify",
                     "A Python script whose calls of ops become samples."},
    [FLAG_DEVICE] = {"device", "NAME", SETTING_TEXT, "verify",
                     "Where the samples go; by default `cpu`."},
    [FLAG_JSON] = {"json", NULL, SETTING_NONE, "dump", "Print the entries as JSON."},
    [FLAG_IR] = {"ir", NULL, SETTING_NONE, "dump", "Print the IR of each op."},
    [FLAG_MARKDOWN] = {"markdown", NULL, SETTING_NONE, "dump rule help",
                       "Print a reference page in Markdown."},
    [FLAG_MAN] = {"man", NULL, SETTING_NONE, "help", "Print the source of the man page."},
    [FLAG_STDIO] = {"stdio", NULL, SETTING_NONE, "lsp", "Changes nothing; some editors pass it."},
    [FLAG_HELP] = {"help", NULL, SETTING_NONE, "", "Describe the command."},
};

bool has_flag(Command command, Flag flag) {
    return flag == FLAG_HELP || is_one_of(commands[command].name, flags[flag].commands);
}
