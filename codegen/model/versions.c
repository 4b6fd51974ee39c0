/* The `version` of a back end's entry: `all_version`, `v2.1`, `v2.1, v2.3`, a range `[v2.1,
 * newest]`, or a list of these. */
#include "model/load.h"

enum { PART_LIMIT = 10000, PARTS = 3 };

static const VersionRange every_version = {0, INT64_MAX};

/* "v2.1" covers each of its patch releases. */
static VersionRange read_version(Spec *spec, Span span) {
    const char *text = span_text(spec->arena, span);
    if (same(text, "all_version"))
        return every_version;
    if (same(text, "newest"))
        return (VersionRange){INT64_MAX, INT64_MAX};
    VersionRange range = {0, 0};
    const char *at = text + (to_lower(*text) == 'v');
    bool valid = is_digit(*at);
    for (int part = 0; part < PARTS; part++) {
        bool given = is_digit(*at);
        int number = 0;
        for (; is_digit(*at) && number < PART_LIMIT / 10; at++)
            number = 10 * number + (*at - '0');
        at += *at == '.' && is_digit(at[1]);
        range.first = range.first * PART_LIMIT + number;
        range.last = range.last * PART_LIMIT + (given ? number : PART_LIMIT - 1);
    }
    if (valid && *at == '\0')
        return range;
    report(spec->diagnostics, RULE_INVALID_VERSION, span,
           "'%s' is not a version; write 'v2.1', '[v2.1, newest]' or 'all_version'",
           excerpt(spec->arena, span));
    return (VersionRange){-1, -2};
}

static bool is_range(const Yaml *node) {
    return node->kind == YAML_SEQUENCE && node->count == 2 && node->items[0]->kind == YAML_SCALAR &&
           node->items[1]->kind == YAML_SCALAR;
}

static void gather(Spec *spec, const Yaml *node, Versions *versions) {
    if (is_range(node)) {
        VersionRange first = read_version(spec, yaml_span(node->items[0]));
        VersionRange last = read_version(spec, yaml_span(node->items[1]));
        if (last.last >= 0 && first.first > last.last)
            report(spec->diagnostics, RULE_INVALID_VERSION, yaml_span(node),
                   "this range of versions ends before it starts");
        PUSH(spec->arena, *versions,
             (VersionRange){first.first, first.first < 0 ? first.last : last.last});
    } else if (node->kind == YAML_SEQUENCE) {
        for (int i = 0; i < node->count; i++)
            gather(spec, node->items[i], versions);
    } else {
        Spans pieces = split_commas(spec->arena, &node->text);
        EACH(piece, pieces)
            PUSH(spec->arena, *versions, read_version(spec, piece));
    }
}

Versions read_versions(Spec *spec, const Yaml *node) {
    Versions versions = {0};
    if (node)
        gather(spec, node, &versions);
    else
        PUSH(spec->arena, versions, every_version);
    return versions;
}

bool versions_overlap(Versions left, Versions right) {
    EACH(a, left)
        EACH(b, right)
            if (a.first <= b.last && b.first <= a.last)
                return true;
    return false;
}
