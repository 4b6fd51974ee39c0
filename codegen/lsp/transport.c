#include "lsp/transport.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "support/limits.h"

#define LENGTH_FIELD "Content-Length:"

/* A file grows when it is written as JSON. */
enum { LONGEST_HEADER_LINE = 4096, READ_SIZE = 1 << 16, LONGEST_MESSAGE = 2 * MAX_FILE_BYTES };

/* False at the end of the input, and when memory has run out. */
static bool read_more(Input *input) {
    size_t kept = input->end - input->start;
    if (input->start > 0)
        memmove(input->bytes, input->bytes + input->start, kept);
    input->start = 0;
    input->end = kept;
    if (input->capacity - kept < READ_SIZE) {
        char *grown = realloc(input->bytes, 2 * (kept + READ_SIZE));
        if (!grown)
            return false;
        input->bytes = grown;
        input->capacity = 2 * (kept + READ_SIZE);
    }
    ssize_t count = 0;
    do
        count = read(STDIN_FILENO, input->bytes + kept, input->capacity - kept);
    while (count < 0 && errno == EINTR);
    input->end += count > 0 ? (size_t)count : 0;
    return count > 0;
}

/* Copies a line without its break; of a long one, the end. False at the end of the input. */
static bool read_line(Input *input, char line[LONGEST_HEADER_LINE]) {
    for (;;) {
        size_t waiting = input->end - input->start;
        const char *end = waiting ? memchr(input->bytes + input->start, '\n', waiting) : NULL;
        size_t length = end ? (size_t)(end - input->bytes) - input->start : waiting;
        if (length >= LONGEST_HEADER_LINE) {
            input->start += length - (LONGEST_HEADER_LINE - 1);
            length = LONGEST_HEADER_LINE - 1;
        }
        if (end) {
            for (size_t i = 0; i < length; i++)
                line[i] =
                    (char)(input->bytes[input->start + i] ? input->bytes[input->start + i] : '?');
            line[length - (length && line[length - 1] == '\r')] = '\0';
            input->start += length + 1;
            return true;
        }
        if (!read_more(input))
            return false;
    }
}

/* The field may follow the rest of a message whose length was wrong. NULL if it is absent. */
static const char *find_length(const char *line) {
    for (; *line; line++)
        if (strncasecmp(line, LENGTH_FIELD, strlen(LENGTH_FIELD)) == 0)
            return line + strlen(LENGTH_FIELD);
    return NULL;
}

/* -1 if it is no number. */
static long long parse_length(const char *text) {
    text += strspn(text, " \t");
    char *end = NULL;
    long long length = strtoll(text, &end, 10);
    return is_digit(*text) && !end[strspn(end, " \t")] ? length : -1;
}

static Received lose_track(Input *input, const char *fault) {
    input->is_lost = true;
    return (Received){.fault = fault};
}

Received read_message(Input *input) {
    char line[LONGEST_HEADER_LINE];
    long long length = -1;
    for (bool has_header = false; !has_header || *line;) {
        if (!read_line(input, line))
            return (Received){0};
        const char *value = find_length(line);
        length = value ? parse_length(value) : length;
        input->is_lost &= !value;
        has_header |= *line && !input->is_lost;
    }
    if (length < 0)
        return lose_track(input, "a message needs a " LENGTH_FIELD " with its number of bytes");
    if (length > LONGEST_MESSAGE)
        return lose_track(input, "this message is longer than the largest file could make it");
    while (input->end - input->start < (size_t)length)
        if (!read_more(input))
            return (Received){0};
    input->start += (size_t)length;
    return (Received){input->bytes + input->start - length, (size_t)length, NULL};
}

bool has_input(const Input *input) {
    for (size_t i = input->start; i < input->end; i++)
        if (!is_space(input->bytes[i]))
            return true;
    struct pollfd waiting = {.fd = STDIN_FILENO, .events = POLLIN};
    return poll(&waiting, 1, 0) > 0 && waiting.revents & POLLIN;
}

void send_message(Arena *arena, json_t *message) {
    json_object_set_new(message, "jsonrpc", json_string("2.0"));
    Buffer body = {.arena = arena};
    append_json(&body, message, JSON_COMPACT);
    printf(LENGTH_FIELD " %zu\r\n\r\n%s", body.length, buffer_text(&body));
    fflush(stdout);
}
