/* A file that is read item by item gives what libyaml gives for the whole, which a leading `---`
 * leaves to it. The files are the arguments, and random ones made of awkward pieces. */
#include <stdio.h>
#include <stdlib.h>

#include "read/plain_items.h"

enum { RANDOM_FILES = 40000, MOST_LINES = 8, FILES_PER_ARENA = 2000 };

/* Each is a choice among pieces that are separated by `|`; the first is the usual one. */
static const char starts[] = "  |- |- |- |    |    |   | |      ||-|-  |\t|  - |---|...|#";
static const char keys[] =
    "name|a, b|a |1|a#b|a #b|a:b|<<|? a|'a'|&x a|*x |[a]|\xC3\xA9|a\tb||null";
static const char colons[] = ": |:|:   | : |:\t||:#|: #";
static const char values[] =
    "f(x) * 2|||a::b|a:|a: b|a #b|a#b|a ? b : c|[a, b]|[a,|b]|{a: b}|'a|b'|\"a\\|&x a|*x|!a|>|>+|"
    "-a|- a|a  |a\t|a\xC2\x85|a \xE2\x80\xA8- b|\xC3\xA9|\xFF|a\x7F|a, 'b' \"c\" [d] {e} &f *g %h";
static const char ends[] =
    "\n|\r\n|\r|\n\n| \n|  # a: b\n|\n      # c\n|\n#\xC3\xA9\n|\n#\x01\n|\n \t\n|#\n|";

static uint32_t draw(uint32_t count) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 33) % count;
}

static void append_piece(Buffer *text, const char *choices, uint32_t rarity) {
    uint32_t count = 1;
    for (const char *at = choices; *at; at++)
        count += *at == '|';
    for (uint32_t skipped = draw(rarity) ? 0 : draw(count); skipped > 0; skipped--)
        choices = strchr(choices, '|') + 1;
    append_bytes(text, choices, strcspn(choices, "|"));
}

static const char *random_file(Arena *arena) {
    Buffer text = {.arena = arena};
    append(&text, draw(2) ? "- first: item\n" : "- first:\n    inner: item\n");
    for (uint32_t lines = 1 + draw(MOST_LINES); lines > 0; lines--) {
        append_piece(&text, starts, 2);
        if (draw(8))
            append_format(&text, "k%u", draw(12));
        else
            append_piece(&text, keys, 1);
        append_piece(&text, colons, 8);
        append_piece(&text, values, 3);
        append_piece(&text, ends, 5);
    }
    return buffer_text(&text);
}

static bool are_equal(const Yaml *a, const Yaml *b) {
    if (!a || !b)
        return a == b;
    bool holds = a->kind == b->kind && a->count == b->count && a->key_marks == b->key_marks &&
                 a->text.line == b->text.line && a->text.column == b->text.column &&
                 a->text.style == b->text.style && a->text.length == b->text.length &&
                 same(a->text.chars, b->text.chars);
    for (int i = 0; holds && i < a->count * (1 + (a->kind == YAML_MAPPING)); i++)
        holds = are_equal(a->items[i], b->items[i]);
    return holds;
}

static Source *after_line(Arena *arena, const char *line, const char *text) {
    text = concatenate(arena, line, text);
    return source_from_bytes(arena, "", text, strlen(text));
}

static int plain_count;

static bool is_read_alike(Arena *arena, const char *text) {
    Diagnostics by_items = {.arena = arena}, whole = by_items;
    Source *source = after_line(arena, "#\n", text);
    bool holds = are_equal(read_yaml(&by_items, source),
                           read_yaml(&whole, after_line(arena, "---\n", text))) &&
                 by_items.found.count == whole.found.count &&
                 by_items.liberties.count == whole.liberties.count;
    if (!holds)
        printf("this is read in two ways:\n%.2000s\n", text);
    LineCursor cursor = {arena, source, source->bytes, 0};
    skip_comment_lines(&cursor);
    plain_count += is_at_item(&cursor) && read_plain_item(&cursor);
    return holds;
}

int main(int count, char **paths) {
    static Arena arena;
    if (setjmp(arena.abandoned))
        return EXIT_FAILURE;
    for (int i = 1; i < count + RANDOM_FILES; i++) {
        const Source *given = i < count ? source_read(&arena, paths[i]) : NULL;
        if ((i < count && !given) ||
            !is_read_alike(&arena, given ? given->bytes : random_file(&arena)))
            return EXIT_FAILURE;
        if (i % FILES_PER_ARENA == 0)
            arena_free(&arena);
    }
    arena_free(&arena);
    printf("%d files start with a plain item\n", plain_count);
    return plain_count > RANDOM_FILES / 10 ? EXIT_SUCCESS : EXIT_FAILURE;
}
