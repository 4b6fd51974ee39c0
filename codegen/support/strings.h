/* Building and comparing strings. Character classes are ASCII's, whatever the locale. */
#ifndef DERIVC_SUPPORT_STRINGS_H
#define DERIVC_SUPPORT_STRINGS_H

#include "support/arena.h"

/* What text that was pasted from a web page often has in place of a space. */
#define NO_BREAK_SPACE "\xC2\xA0"

typedef struct {
    Arena *arena;
    char *chars;
    size_t length;
    size_t capacity;
} Buffer;

void append(Buffer *buffer, const char *text);
void append_bytes(Buffer *buffer, const char *bytes, size_t length);
__attribute__((format(printf, 2, 3))) void append_format(Buffer *buffer, const char *pattern, ...);
/* Appends `text`, after `separator` unless the buffer is empty. */
void append_item(Buffer *buffer, const char *separator, const char *text);
/* Appends a paragraph, in lines that start at `indent`, as the buffer's last line already does. */
void append_wrapped(Buffer *buffer, const char *text, int indent, int width);

static inline const char *buffer_text(const Buffer *buffer) {
    return buffer->chars ? buffer->chars : "";
}

static inline bool same(const char *left, const char *right) {
    return left[0] == right[0] && strcmp(left, right) == 0;
}

static inline bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *concatenate(Arena *arena, const char *left, const char *right);
const char *upper_case(Arena *arena, const char *text);
bool ends_with(const char *text, const char *suffix);
/* Whether `word` is one of `words`, which are separated by spaces. */
bool is_one_of(const char *word, const char *words);
/* The first place where `word` is not part of a longer name; or NULL. */
const char *find_word_in(const char *text, const char *word);
Strings split_words(Arena *arena, const char *words);
bool is_identifier(const char *text);
/* The text on one line, with each run of white space as one space. */
const char *collapse_spaces(Arena *arena, const char *text);

static inline const char *plural(int count) {
    return count == 1 ? "" : "s";
}

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static inline bool is_upper(char c) {
    return c >= 'A' && c <= 'Z';
}

static inline bool is_lower(char c) {
    return c >= 'a' && c <= 'z';
}

static inline bool is_name_start(char c) {
    return is_lower(c) || is_upper(c) || c == '_';
}

/* A table, as most of the time of lexing goes into this test. */
extern const bool name_parts[256];

static inline bool is_name_part(char c) {
    return name_parts[(unsigned char)c];
}

static inline bool is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline char to_lower(char c) {
    return (char)(is_upper(c) ? c - 'A' + 'a' : c);
}

static inline char to_upper(char c) {
    return (char)(is_lower(c) ? c - 'a' + 'A' : c);
}

/* Whether the byte continues a UTF-8 character. */
static inline bool is_continuation(char c) {
    return ((unsigned char)c & 0xC0) == 0x80;
}

static inline int count_characters(const char *text, int length) {
    const uint64_t ones = 0x0101010101010101;
    int count = length > 0 ? length : 0;
    int i = 0;
    /* Eight bytes at a time; the product sums their flags in its top byte. */
    for (uint64_t word; i + 8 <= length; i += 8) {
        memcpy(&word, text + i, sizeof word);
        count -= (int)((word >> 7 & ~word >> 6 & ones) * ones >> 56);
    }
    for (; i < length; i++)
        count -= is_continuation(text[i]);
    return count;
}

#endif
