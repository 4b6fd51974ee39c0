/* The rules, for `derivc rule` and for docs/rules.md. */
#include "report/report.h"

enum { WIDTH = 100 };

static void print_example(Buffer *out, const char *title, const char *example) {
    append_format(out, "\n%s:\n\n", title);
    while (*example) {
        size_t length = strcspn(example, "\n");
        append_format(out, "%s%.*s\n", length ? "    " : "", (int)length, example);
        example += length + (example[length] == '\n');
    }
}

static void print_details(Buffer *out, const RuleInfo *rule) {
    append_wrapped(
        out,
        format(out->arena, "%s %s%s%s", rule->summary, rule->explanation,
               rule->only_when_compiling ? " Only `derivc gen` and `check --extend` report this."
                                         : "",
               rule->means_wrong_derivative
                   ? " For `gen` and `check --extend` it is an error, unless it is allowed."
                   : ""),
        0, WIDTH);
    print_example(out, "Bad", rule->bad);
    print_example(out, "Good", rule->good);
}

void print_rule(Buffer *out, Rule rule) {
    append_format(out, "%s (%s)\n\n", rules[rule].name, severity_name(rules[rule].severity));
    print_details(out, &rules[rule]);
}

void print_rule_list(Buffer *out) {
    for (const RuleInfo *rule = rules; rule < rules + RULE_COUNT; rule++)
        append_format(out, "%-26s %-8s %s\n", rule->name, severity_name(rule->severity),
                      rule->summary);
}

void print_rules_page(Buffer *out) {
    append(out, "# Rules\n\n`derivc rule --markdown` writes this page. Each example is a "
                "derivatives file, with any other file\n"
                "after a line `# in NAME:`.\n\n| Rule | Severity | Finds |\n|---|---|---|\n");
    for (const RuleInfo *rule = rules; rule < rules + RULE_COUNT; rule++)
        append_format(out, "| [%s](#%s) | %s | %s |\n", rule->name, rule->name,
                      severity_name(rule->severity), rule->summary);
    for (const RuleInfo *rule = rules; rule < rules + RULE_COUNT; rule++) {
        append_format(out, "\n## %s\n\n", rule->name);
        print_details(out, rule);
    }
}
