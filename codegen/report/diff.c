/* Two versions of a file as a unified diff. */
#include "report/report.h"

enum { CONTEXT = 3, LOOKAHEAD = 64 };

/* Each has its line break, if it has one. */
static Strings split_lines(Arena *arena, const Source *source) {
    Strings lines = {0};
    for (const char *at = source_file_bytes(source); *at;) {
        size_t length = strcspn(at, "\n");
        length += at[length] == '\n';
        PUSH(arena, lines, arena_copy(arena, at, length));
        at += length;
    }
    return lines;
}

typedef struct {
    char mark; /* ' ', '-' or '+' */
    const char *text;
} Row;

typedef VECTOR(Row) Rows;

static bool agree(Strings old, int i, Strings new, int j) {
    return i < old.count && j < new.count ? same(old.items[i], new.items[j])
                                          : i == old.count &&j == new.count;
}

/* Fixes are small, so the nearest pair of equal lines is where the two fall in step again. */
static void measure_change(Strings old, int i, Strings new, int j, int *removed, int *added) {
    for (int sum = 1; sum <= LOOKAHEAD; sum++) {
        for (int step = 0; step <= sum; step++) {
            /* From the middle outwards, as most lines are replaced one for one. */
            *removed = sum / 2 + (step % 2 ? step / 2 + 1 : -step / 2);
            *added = sum - *removed;
            if (agree(old, i + *removed, new, j + *added))
                return;
        }
    }
    *removed = i < old.count;
    *added = j < new.count;
}

static Rows align(Arena *arena, Strings old, Strings new) {
    Rows rows = {0};
    for (int i = 0, j = 0; i < old.count || j < new.count;) {
        int removed = 0;
        int added = 0;
        if (agree(old, i, new, j)) {
            PUSH(arena, rows, (Row){' ', old.items[i++]});
            j++;
            continue;
        }
        measure_change(old, i, new, j, &removed, &added);
        while (removed--)
            PUSH(arena, rows, (Row){'-', old.items[i++]});
        while (added--)
            PUSH(arena, rows, (Row){'+', new.items[j++]});
    }
    return rows;
}

/* The row after the hunk whose first change is at `first`. */
static int hunk_end(Rows rows, int first) {
    int last = first;
    for (int i = first; i < rows.count && i <= last + 2 * CONTEXT + 1; i++)
        last = rows.items[i].mark == ' ' ? last : i;
    return last + CONTEXT < rows.count ? last + CONTEXT + 1 : rows.count;
}

void print_diff(Buffer *out, const Source *old, const Source *new) {
    Arena *arena = out->arena;
    Rows rows = align(arena, split_lines(arena, old), split_lines(arena, new));
    /* A tab tells `patch` where a name with spaces ends. */
    const char *name = concatenate(arena, old->path, strchr(old->path, ' ') ? "\t" : "");
    append_format(out, "--- %s\n+++ %s\n", name, name);
    int old_lines = 0;
    int new_lines = 0;
    for (int i = 0, done = 0; i < rows.count; i++) {
        if (i < done || rows.items[i].mark == ' ')
            continue;
        int start = i > CONTEXT ? i - CONTEXT : 0;
        old_lines += start - done;
        new_lines += start - done;
        done = hunk_end(rows, i);
        Buffer body = {.arena = arena};
        int old_count = 0;
        int new_count = 0;
        for (const Row *row = rows.items + start; row < rows.items + done; row++) {
            append_format(&body, "%c%s%s", row->mark, row->text,
                          ends_with(row->text, "\n") ? "" : "\n\\ No newline at end of file\n");
            old_count += row->mark != '+';
            new_count += row->mark != '-';
        }
        append_format(out, "@@ -%d,%d +%d,%d @@\n%s", old_lines + (old_count > 0), old_count,
                      new_lines + (new_count > 0), new_count, buffer_text(&body));
        old_lines += old_count;
        new_lines += new_count;
    }
}
