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

static bool is_range(const Yaml *yaml) {
    return yaml->kind == YAML_SEQUENCE && yaml->count == 2 && yaml->items[0]->kind == YAML_SCALAR &&
           yaml->items[1]->kind == YAML_SCALAR;
}

static void gather(Spec *spec, const Yaml *yaml, Versions *versions) {
    if (is_range(yaml)) {
        VersionRange first = read_version(spec, yaml_span(yaml->items[0]));
        VersionRange last = read_version(spec, yaml_span(yaml->items[1]));
        if (last.last >= 0 && first.first > last.last)
            report(spec->diagnostics, RULE_INVALID_VERSION, yaml_span(yaml),
                   "this range of versions ends before it starts");
        PUSH(spec->arena, *versions,
             (VersionRange){first.first, first.first < 0 ? first.last : last.last});
    } else if (yaml->kind == YAML_SEQUENCE) {
        for (int i = 0; i < yaml->count; i++)
            gather(spec, yaml->items[i], versions);
    } else {
        Spans pieces = split_commas(spec->arena, &yaml->text);
        EACH(piece, pieces)
            PUSH(spec->arena, *versions, read_version(spec, piece));
    }
}

Versions read_versions(Spec *spec, const Yaml *yaml) {
    Versions versions = {0};
    if (yaml)
        gather(spec, yaml, &versions);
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
