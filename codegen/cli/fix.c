/* `check --fix` and `--diff`. A fix can uncover the next mistake, so the spec is checked again in
 * memory until none is left. */
#include "cli/run.h"
#include "diagnostics/fixes.h"
#include "report/report.h"

enum { MOST_ROUNDS = 50 };

/* The source with those of its certain fixes that do not overlap, in `arena`. */
static Source *apply_fixes(Arena *arena, const Diagnostics *diagnostics, Source *source,
                           int *count) {
    Buffer text = {.arena = diagnostics->arena};
    const char *copied = source_file_bytes(source);
    int free_from = 0;
    EACH(diagnostic, diagnostics->found) {
        const Fix *fix = certain_fix(&diagnostic);
        if (!fix || diagnostic.span.text->source != source || fix->start.offset < free_from)
            continue;
        append_bytes(&text, copied, (size_t)(source->bytes + fix->start.offset - copied));
        append(&text, fix->text);
        copied = source->bytes + fix->end.offset;
        free_from = fix->end.offset + 1;
        ++*count;
    }
    if (free_from == 0)
        return source;
    append_bytes(&text, copied, (size_t)(source->bytes + source->length - copied));
    return source_from_bytes(arena, source->path, buffer_text(&text), text.length);
}

/* Returns how many fixes it made to the texts. */
static int fix_once(Arena *arena, const Session *session, Sources texts) {
    int count = 0;
    EACH(source, session->sources) {
        Source *fixed = apply_fixes(arena, &session->diagnostics, source, &count);
        for (int i = 0; fixed != source && i < texts.count; i++)
            if (same(texts.items[i]->path, source->path))
                texts.items[i] = fixed;
    }
    return count;
}

static void free_arena(void *arena) {
    arena_free(arena);
}

/* Returns how many more fixes it took. A round's memory goes before the next one starts. */
static int fix_the_rest(Run *run, Options options) {
    Arena *round = NEW(run->arena, Arena);
    arena_defer(run->arena, free_arena, round);
    if (setjmp(round->abandoned))
        abandon_run(run->arena, round->reason);
    int total = 0;
    for (int i = 0; i < MOST_ROUNDS; i++) {
        int count = fix_once(run->arena, check_spec(round, &options), options.request.unsaved);
        arena_free(round);
        if (count == 0)
            return total;
        total += count;
    }
    give_up(run->session,
            "the fixes do not end after %d rounds, so none was made; look for a "
            "formula that two entries share",
            MOST_ROUNDS);
    return 0;
}

bool fix_spec(Run *run) {
    Arena *arena = run->arena;
    Sources originals = run->session->opened;
    Options options = run->options;
    /* All that was read stays in memory, as a pipe cannot be read again. */
    EACH(source, originals)
        PUSH(arena, options.request.unsaved, source);
    Sources texts = options.request.unsaved;
    int count = fix_once(arena, run->session, texts);
    if (count == 0)
        return false;
    count += fix_the_rest(run, options);
    Sources changed = {0};
    for (int i = 0; i < texts.count && !run->session->failures.count; i++) {
        if (texts.items[i] == originals.items[i] ||
            find_unsaved(&options.request, texts.items[i]->path) != texts.items[i])
            continue;
        PUSH(arena, changed, texts.items[i]);
        if (run->options.diff)
            print_diff(&run->output, originals.items[i], texts.items[i]);
    }
    if (run->options.diff || !changed.count || !replace_sources(run->session, changed))
        return true;
    run->session = check_spec(arena, &options);
    if (run->options.format == FORMAT_TEXT)
        run->summary = format(arena, "made %d fix%s in %d file%s\n", count, count == 1 ? "" : "es",
                              changed.count, plural(changed.count));
    return true;
}
