/* Files, and positions in them. */
#ifndef DERIVC_SUPPORT_SOURCE_H
#define DERIVC_SUPPORT_SOURCE_H

#include "support/arena.h"

typedef struct {
    const char *path;
    const char *bytes; /* ends in a NUL, and has no byte-order mark */
    int length;
    int order;        /* among the files of this run */
    bool too_large;   /* it is past MAX_FILE_BYTES, and was not read */
    bool is_utf16;    /* it then has no bytes either */
    bool has_mark;    /* the file starts with a byte-order mark */
    bool is_built_in; /* it is part of derivc, and not of the spec that is being compiled */
    /* Built on first use. */
    Ints line_starts;
    Ints milestones; /* the number of characters before each stretch of the bytes */
} Source;

typedef VECTOR(Source *) Sources;

typedef enum {
    TEXT_FILE,
    TEXT_PLAIN,
    TEXT_SINGLE_QUOTED,
    TEXT_DOUBLE_QUOTED,
    TEXT_BLOCK,
} TextStyle;

/* What a parser reads: a whole file, or the decoded value of a YAML scalar. */
typedef struct {
    Source *source;
    const char *chars; /* ends in a NUL */
    int length;
    int line; /* where the scalar starts; both count from 0, the column in characters */
    int column;
    TextStyle style;
} Text;

/* Bytes of a text. Spans are mapped to the file only when something is reported. */
typedef struct {
    const Text *text;
    int start;
    int end;
} Span;

/* Lines and columns count from 1, columns in characters. */
typedef struct {
    int line;
    int column;
    int offset;
} Position;

/* NULL, with errno set, if the file cannot be read. */
Source *source_read(Arena *arena, const char *path);
Source *source_from_bytes(Arena *arena, const char *path, const char *bytes, size_t length);
/* The bytes as the file has them, with any byte-order mark. */
const char *source_file_bytes(const Source *source);
/* The line break that the file uses. */
const char *source_line_break(const Source *source);
const Text *source_text(Arena *arena, Source *source);
/* The bytes of a line, without its line break; empty past the end. */
const char *source_line(Arena *arena, Source *source, int line, int *length);

static inline Span whole_span(const Text *text) {
    return (Span){text, 0, text->length};
}

static inline Span join_spans(Span first, Span last) {
    return (Span){first.text, first.start, last.end};
}

/* The index of the last of the ascending numbers that is at most `value`. */
int find_last_at_most(const Ints *numbers, int value);

const char *span_text(Arena *arena, Span span);
Position span_start(Arena *arena, Span span);
/* Just past the last character. */
Position span_end(Arena *arena, Span span);

static inline bool is_users(Span span) {
    return span.text && !span.text->source->is_built_in;
}

#endif
