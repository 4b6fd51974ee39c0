#include "support/strings.h"

const bool name_parts[256] = {
    ['0' ... '9'] = true, ['A' ... 'Z'] = true, ['a' ... 'z'] = true, ['_'] = true};

void append_bytes(Buffer *buffer, const char *bytes, size_t length) {
    if (buffer->length + length >= buffer->capacity) {
        buffer->capacity = 2 * (buffer->length + length) + 16;
        char *grown = arena_allocate(buffer->arena, buffer->capacity);
        buffer->chars = memcpy(grown, buffer_text(buffer), buffer->length);
    }
    memcpy(buffer->chars + buffer->length, bytes, length);
    buffer->length += length;
    buffer->chars[buffer->length] = '\0';
}

void append(Buffer *buffer, const char *text) {
    append_bytes(buffer, text, strlen(text));
}

void append_format(Buffer *buffer, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    append(buffer, format_list(buffer->arena, pattern, arguments));
    va_end(arguments);
}

void append_item(Buffer *buffer, const char *separator, const char *text) {
    if (buffer->length)
        append(buffer, separator);
    append(buffer, text);
}

void append_wrapped(Buffer *buffer, const char *text, int indent, int width) {
    for (int column = indent; *text;) {
        int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > width) {
            append_format(buffer, "\n%*s", indent, "");
            column = indent;
        }
        append_format(buffer, "%s%.*s", column > indent ? " " : "", length, text);
        column += (column > indent) + length;
        text += length + (text[length] == ' ');
    }
    append(buffer, "\n");
}

const char *concatenate(Arena *arena, const char *left, const char *right) {
    char *text = arena_allocate(arena, strlen(left) + strlen(right) + 1);
    stpcpy(stpcpy(text, left), right);
    return text;
}

const char *upper_case(Arena *arena, const char *text) {
    char *upper = arena_copy(arena, text, strlen(text));
    for (char *at = upper; *at; at++)
        *at = to_upper(*at);
    return upper;
}

bool ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool is_one_of(const char *word, const char *words) {
    for (const char *at = words; *word && (at = strchr(at, *word)); at++) {
        if (at > words && at[-1] != ' ')
            continue;
        size_t length = 0;
        while (word[length] && word[length] != ' ' && word[length] == at[length])
            length++;
        if (!word[length] && (at[length] == ' ' || at[length] == '\0'))
            return true;
    }
    return false;
}

Strings split_words(Arena *arena, const char *words) {
    Strings split = {0};
    for (const char *at = words; *at; at += *at == ' ') {
        size_t length = strcspn(at, " ");
        PUSH(arena, split, arena_copy(arena, at, length));
        at += length;
    }
    return split;
}

bool is_identifier(const char *text) {
    if (!is_name_start(*text))
        return false;
    while (is_name_part(*text))
        text++;
    return *text == '\0';
}

const char *collapse_spaces(Arena *arena, const char *text) {
    char *line = arena_allocate(arena, strlen(text) + 1);
    char *end = line;
    for (const char *at = text; *at; at++) {
        if (is_space(*at))
            continue;
        if (end > line && is_space(at[-1]))
            *end++ = ' ';
        *end++ = *at;
    }
    return line;
}

const char *find_word_in(const char *text, const char *word) {
    size_t length = strlen(word);
    for (const char *at = text; *at && (at = strstr(at, word)); at++)
        if ((at == text || !is_name_part(at[-1])) && !is_name_part(at[length]))
            return at;
    return NULL;
}
