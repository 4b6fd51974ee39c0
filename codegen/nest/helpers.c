/* The start of a file of generated C: as much of helpers.h as it uses. */
#include "nest/code.h"

static const unsigned char text[] = {
#include "helpers_text.h"
    0};

/* What a paragraph defines: the word before its first `(`, or the last of a typedef. NULL if it is
 * for the preprocessor. */
static const char *defined_name(Arena *arena, const char *paragraph) {
    if (strstr(paragraph, "#"))
        return NULL;
    const char *function = strstr(paragraph, "DV_FUNCTION ");
    const char *end = function ? strchr(function, '(') : strrchr(paragraph, ';');
    const char *start = end;
    while (is_name_part(start[-1]))
        start--;
    return arena_copy(arena, start, (size_t)(end - start));
}

void print_helpers(Writer *writer, const char *code) {
    Arena *arena = writer->buffer.arena;
    Strings paragraphs = {0};
    const char *all = concatenate(arena, (const char *)text, "\n");
    for (const char *at = strstr(all, "\n\n"), *end; at && (end = strstr(at + 2, "\n\n")); at = end)
        PUSH(arena, paragraphs, arena_copy(arena, at + 2, (size_t)(end - at)));
    const char *needed = "";
    for (int i = paragraphs.count - 1; i >= 0; i--) {
        const char *name = defined_name(arena, paragraphs.items[i]);
        if (!name || find_word_in(needed, name) || find_word_in(code, name))
            needed = concatenate(arena, paragraphs.items[i], needed);
    }
    append(&writer->buffer, needed);
}
