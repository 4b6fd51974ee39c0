#include "read/yaml.h"

#include <stdlib.h>
#include <yaml.h>

#include "read/yaml_errors.h"
#include "support/limits.h"
#include "support/strings.h"
#include "support/table.h"

enum { VALUE_WEIGHT = 16, FEW_KEYS = 16, LONG_SCALAR = 1 << 16 };

typedef struct {
    const Yaml *yaml;
    int64_t weight; /* bytes that an alias to it stands for */
    int height;
} Anchor;

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    Source *source;
    yaml_parser_t parser;
    yaml_event_t event;
    int first_line; /* where the parser started */
    Table anchors;
    VECTOR(const Yaml *) pending; /* the items of the collections that are open */
    int64_t weight;               /* of all that was read, with aliases expanded */
    int64_t alias_weight;
    int deepest;
    bool has_sections; /* the document is a mapping in block style */
    bool has_root;     /* a list or a mapping has been read */
    bool has_stopped;  /* at an error, with the items before it */
} Reader;

static void delete_reader(void *object) {
    Reader *reader = object;
    yaml_event_delete(&reader->event);
    yaml_parser_delete(&reader->parser);
}

static const char *file_end(const Reader *reader) {
    return reader->source->bytes + reader->source->length;
}

static void start_parser(Reader *reader, const char *start, const char *end) {
    delete_reader(reader);
    if (!yaml_parser_initialize(&reader->parser))
        arena_exhausted(reader->arena);
    yaml_parser_set_encoding(&reader->parser, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&reader->parser, (const unsigned char *)start,
                                 (size_t)(end - start));
}

static bool advance(Reader *reader) {
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(&reader->parser, &reader->event))
        return true;
    if (reader->parser.error == YAML_MEMORY_ERROR)
        arena_exhausted(reader->arena);
    report_yaml_error(reader->diagnostics, reader->source, &reader->parser, reader->first_line);
    return false;
}

static Yaml *new_yaml(Reader *reader, YamlKind kind) {
    Yaml *yaml = NEW(reader->arena, Yaml);
    yaml->kind = kind;
    yaml->text = text_at_mark(reader->source, reader->event.start_mark, reader->first_line);
    return yaml;
}

static const Yaml *refuse(Reader *reader, Rule rule, const char *message) {
    report(reader->diagnostics, rule, yaml_span(new_yaml(reader, YAML_SCALAR)), "%s", message);
    return NULL;
}

static void note_liberty(Reader *reader, const Yaml *yaml, const char *what) {
    PUSH(reader->arena, reader->diagnostics->liberties, (Liberty){yaml_span(yaml), what});
}

static const Yaml *refuse_depth(Reader *reader) {
    return refuse(reader, RULE_LIMIT_EXCEEDED,
                  format(reader->arena, "YAML is nested more than %d levels deep", MAX_NESTING));
}

static const Yaml *read_scalar(Reader *reader) {
    static const TextStyle styles[] = {
        [YAML_ANY_SCALAR_STYLE] = TEXT_PLAIN,
        [YAML_PLAIN_SCALAR_STYLE] = TEXT_PLAIN,
        [YAML_SINGLE_QUOTED_SCALAR_STYLE] = TEXT_SINGLE_QUOTED,
        [YAML_DOUBLE_QUOTED_SCALAR_STYLE] = TEXT_DOUBLE_QUOTED,
        [YAML_LITERAL_SCALAR_STYLE] = TEXT_BLOCK,
        [YAML_FOLDED_SCALAR_STYLE] = TEXT_BLOCK,
    };
    const char *value = (const char *)reader->event.data.scalar.value;
    const char *tag = (const char *)reader->event.data.scalar.tag;
    size_t length = reader->event.data.scalar.length;
    if (tag && tag[0] == '!')
        return refuse(reader, RULE_YAML_SYNTAX,
                      "YAML takes a leading '!' for a tag, and drops it; quote this formula");
    bool has_escapes = reader->event.data.scalar.style == YAML_DOUBLE_QUOTED_SCALAR_STYLE;
    bool is_quoted =
        has_escapes || reader->event.data.scalar.style == YAML_SINGLE_QUOTED_SCALAR_STYLE;
    if (is_quoted && reader->event.end_mark.line > reader->event.start_mark.line &&
        report_unclosed_in_yaml(reader->diagnostics, reader->source, reader->event.start_mark,
                                reader->event.end_mark, reader->first_line, false))
        return NULL;
    if (has_escapes && memchr(value, '\0', length))
        return refuse(reader, RULE_YAML_SYNTAX, "this text has a NUL character in it");
    Yaml *yaml = new_yaml(reader, YAML_SCALAR);
    yaml->text.chars = length < LONG_SCALAR ? arena_copy(reader->arena, value, length) : value;
    if (length >= LONG_SCALAR) {
        /* A copy could take as much memory again as the file. */
        reader->event.data.scalar.value = NULL;
        arena_defer(reader->arena, free, (void *)value);
    }
    yaml->text.length = (int)length;
    yaml->text.style = styles[reader->event.data.scalar.style];
    reader->weight += (int64_t)length;
    return yaml;
}

static const Yaml *read_alias(Reader *reader, int depth) {
    const char *name = (const char *)reader->event.data.alias.anchor;
    const Anchor *anchor = table_get(&reader->anchors, name);
    if (!anchor)
        return refuse(reader, RULE_YAML_SYNTAX,
                      format(reader->arena,
                             "no complete anchor '&%s' comes before this alias; if the '*' is "
                             "part of a formula, quote this formula",
                             name));
    reader->weight += anchor->weight;
    reader->alias_weight += anchor->weight;
    if (reader->alias_weight > MAX_ALIAS_BYTES)
        return refuse(
            reader, RULE_LIMIT_EXCEEDED,
            format(reader->arena, "aliases expand to more than %d MiB", MAX_ALIAS_BYTES >> 20));
    if (depth + anchor->height > MAX_NESTING)
        return refuse_depth(reader);
    if (depth + anchor->height > reader->deepest)
        reader->deepest = depth + anchor->height;
    return anchor->yaml;
}

/* The pairs of a mapping as they are gathered. Few are searched directly. */
typedef struct {
    Yaml *mapping;
    Table keys;
    bool indexed;
} Pairs;

/* Adds the pair, or returns the earlier key of that name. */
static const Yaml *add_pair(Reader *reader, Pairs *pairs, const Yaml *key, const Yaml *value) {
    Yaml *mapping = pairs->mapping;
    if (pairs->indexed) {
        void **slot = table_slot(reader->arena, &pairs->keys, key->text.chars);
        if (*slot)
            return *slot;
        *slot = (void *)key;
    } else if (mapping->key_marks & key_mark(key->text.chars)) {
        for (int i = 0; i < mapping->count; i++)
            if (same(yaml_key(mapping, i)->text.chars, key->text.chars))
                return yaml_key(mapping, i);
    }
    mapping->key_marks |= key_mark(key->text.chars);
    mapping->items[2 * (size_t)mapping->count] = key;
    mapping->items[2 * (size_t)mapping->count++ + 1] = value;
    return NULL;
}

static bool is_merge(const Yaml *key) {
    return key->text.style == TEXT_PLAIN && same(key->text.chars, "<<");
}

/* Adds the pairs that `<<` names, if `pairs` is given, and returns how many there are. */
static int merge(Reader *reader, Pairs *pairs, const Yaml *from) {
    int count = from->kind == YAML_MAPPING ? from->count : 0;
    for (int i = 0; i < from->count; i++) {
        if (from->kind == YAML_SEQUENCE)
            count += merge(reader, pairs, from->items[i]);
        else if (pairs)
            add_pair(reader, pairs, yaml_key(from, i), yaml_value(from, i));
    }
    if (pairs && from->kind == YAML_SCALAR)
        report(reader->diagnostics, RULE_WRONG_STRUCTURE, yaml_span(from),
               "'<<' merges a mapping, not text");
    return count;
}

static void gather_pairs(Reader *reader, Yaml *mapping, const Yaml **items, int count) {
    int room = count / 2;
    for (int i = 0; i < count; i += 2)
        room += is_merge(items[i]) ? merge(reader, NULL, items[i + 1]) : 0;
    mapping->items = NEW_ARRAY(reader->arena, const Yaml *, 2 * room);
    Pairs pairs = {.mapping = mapping, .indexed = room > FEW_KEYS};
    for (int i = 0; i < count; i += 2) {
        Span key = yaml_span(items[i]);
        const Yaml *earlier = NULL;
        if (items[i]->kind != YAML_SCALAR)
            report(reader->diagnostics, RULE_WRONG_STRUCTURE, key, "a key must be text, not %s",
                   yaml_kind_name(items[i]));
        else if (!is_merge(items[i]))
            earlier = add_pair(reader, &pairs, items[i], items[i + 1]);
        if (earlier && earlier == items[0] && is_one_of(earlier->text.chars, "name func")) {
            report(reader->diagnostics, RULE_DUPLICATE_KEY, key,
                   "the key '%s' is given again after %s; a new item starts with '- %s'",
                   earlier->text.chars, describe_place(reader->arena, yaml_span(earlier), key),
                   earlier->text.chars);
            break;
        }
        /* A formula in braces reads as keys with no values, and is reported as a whole. */
        if (earlier && !(yaml_is_null(items[1]) && yaml_is_null(items[i + 1])))
            report(reader->diagnostics, RULE_DUPLICATE_KEY, key,
                   "the key '%s' is given again after %s, and YAML keeps only one of them",
                   excerpt(reader->arena, key),
                   describe_place(reader->arena, yaml_span(earlier), key));
    }
    for (int i = 0; i < count; i += 2) {
        if (!is_merge(items[i]))
            continue;
        note_liberty(reader, items[i], "the merge key '<<'; write the keys out");
        merge(reader, &pairs, items[i + 1]);
    }
}

/* ---- After a syntax error, reading goes on at the next item, to report the other mistakes ---- */

/* Lines count from 0 here. Past the last, this is the end of the file. */
static const char *line_text(const Reader *reader, int line) {
    return source_line(reader->arena, reader->source, line + 1, &(int){0});
}

/* Starts the parser anew on the lines from `line` up to `end`, inside the collection there. */
static bool restart(Reader *reader, int line, const char *end, yaml_event_type_t opening) {
    const char *start = line_text(reader, line);
    reader->first_line = line;
    start_parser(reader, start, end);
    while (start < end && advance(reader) && reader->event.type != YAML_STREAM_END_EVENT)
        if (reader->event.type == opening)
            return true;
    return false;
}

/* The list of the whole file, or of one of its sections. */
typedef struct {
    int indent;
    bool is_section;
    int end_line; /* where the next section or the file's end is; 0 until there is an error */
} ItemList;

/* A word that is still being typed starts no section. */
static bool is_section_key(const char *line) {
    return is_name_start(*line) && line[strcspn(line, ":\r\n")] == ':';
}

/* Goes on after the item that starts on that line, however far the parser had run. False if the
 * list has no further item. */
static bool resume(Reader *reader, ItemList *list, int line) {
    for (int at = line + 1; !list->end_line; at++) {
        const char *text = line_text(reader, at);
        if (text == file_end(reader) || (list->is_section && is_section_key(text)))
            list->end_line = at;
    }
    while (++line < list->end_line) {
        const char *text = line_text(reader, line);
        if ((int)strspn(text, " ") == list->indent && starts_with(text + list->indent, "- "))
            return restart(reader, line, line_text(reader, list->end_line),
                           YAML_SEQUENCE_START_EVENT);
    }
    return false;
}

static bool can_resume(const Reader *reader) {
    return LAST(reader->diagnostics->found).rule == RULE_YAML_SYNTAX &&
           reader->parser.error != YAML_READER_ERROR;
}

static const Yaml *read_value(Reader *reader, int depth);

/* Adds a collection's items to those that are pending. False if it is lost. */
static bool read_members(Reader *reader, YamlKind kind, int depth) {
    yaml_event_type_t end = kind == YAML_MAPPING ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT;
    ItemList list = {.is_section = depth > 0};
    bool follows_key = reader->has_sections && depth == 1 && reader->pending.count % 2 == 1;
    bool is_item_list = kind == YAML_SEQUENCE && (depth == 0 || follows_key);
    int line = reader->first_line + (int)reader->event.start_mark.line;
    if (is_item_list)
        list.indent = (int)reader->event.start_mark.column;
    while (!reader->has_stopped) {
        int complete = reader->pending.count;
        bool has_event = advance(reader);
        if (has_event && reader->event.type == end)
            break;
        if (has_event)
            line = reader->first_line + (int)reader->event.start_mark.line;
        else if (line < reader->first_line)
            line = reader->first_line;
        const Yaml *item = has_event ? read_value(reader, depth + 1) : NULL;
        reader->pending.count = complete;
        if (item)
            PUSH(reader->arena, reader->pending, item);
        else if (!is_item_list)
            return false;
        else if (!can_resume(reader))
            reader->has_stopped = true;
        else if (!resume(reader, &list, line))
            break;
    }
    if (list.end_line && !reader->has_stopped)
        reader->has_stopped =
            !restart(reader, list.end_line, file_end(reader), YAML_MAPPING_START_EVENT);
    return true;
}

static const Yaml *read_collection(Reader *reader, YamlKind kind, int depth) {
    if (depth >= MAX_NESTING)
        return refuse_depth(reader);
    if (depth == 0)
        reader->has_sections = kind == YAML_MAPPING &&
                               reader->event.data.mapping_start.style == YAML_BLOCK_MAPPING_STYLE;
    Yaml *yaml = new_yaml(reader, kind);
    int first = reader->pending.count;
    if (!read_members(reader, kind, depth))
        return NULL;
    int count = reader->pending.count - first;
    if (count && kind == YAML_MAPPING) {
        gather_pairs(reader, yaml, reader->pending.items + first, count);
    } else if (count) {
        yaml->count = count;
        yaml->items = NEW_ARRAY(reader->arena, const Yaml *, count);
        memcpy(yaml->items, reader->pending.items + first, (size_t)count * sizeof(const Yaml *));
    }
    reader->pending.count = first;
    return yaml;
}

static const Yaml *read_value(Reader *reader, int depth) {
    const yaml_event_t *event = &reader->event;
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(reader, depth);
    bool scalar = event->type == YAML_SCALAR_EVENT;
    bool mapping = event->type == YAML_MAPPING_START_EVENT;
    const char *name = (const char *)(scalar    ? event->data.scalar.anchor
                                      : mapping ? event->data.mapping_start.anchor
                                                : event->data.sequence_start.anchor);
    name = name ? arena_copy(reader->arena, name, strlen(name)) : NULL;
    if (name && table_get(&reader->anchors, name))
        note_liberty(reader, new_yaml(reader, YAML_SCALAR),
                     "an anchor that is defined twice; give this one another name");
    int64_t weight_before = reader->weight;
    int deepest_before = reader->deepest;
    reader->weight += VALUE_WEIGHT;
    reader->deepest = depth + !scalar;
    const Yaml *yaml = scalar
                           ? read_scalar(reader)
                           : read_collection(reader, mapping ? YAML_MAPPING : YAML_SEQUENCE, depth);
    if (name && yaml) {
        Anchor *anchor = NEW(reader->arena, Anchor);
        *anchor = (Anchor){yaml, reader->weight - weight_before, reader->deepest - depth};
        *table_slot(reader->arena, &reader->anchors, name) = anchor;
    }
    if (deepest_before > reader->deepest)
        reader->deepest = deepest_before;
    return yaml;
}

static const Yaml *read_stream(Reader *reader) {
    const Yaml *root = NULL;
    int documents = 0;
    while (advance(reader)) {
        if (reader->event.type == YAML_STREAM_END_EVENT && !root) {
            root = new_yaml(reader, YAML_SEQUENCE);
            note_liberty(reader, root, "an empty file; write '[]'");
        }
        if (reader->event.type == YAML_STREAM_END_EVENT)
            return root;
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        const Yaml *start = new_yaml(reader, YAML_SCALAR);
        const Yaml *document = advance(reader) ? read_value(reader, 0) : NULL;
        if (!document || reader->has_stopped)
            return document;
        if (documents++ > 0 && (!root || yaml_is_null(document)))
            note_liberty(reader, start,
                         "a second YAML document, even an empty one; remove this '---'");
        if (yaml_is_null(document))
            continue;
        if (root) {
            report(reader->diagnostics, RULE_WRONG_STRUCTURE, yaml_span(document),
                   "a second YAML document starts here; remove the '---' before it");
            return NULL;
        }
        root = document;
        reader->has_root = root->kind != YAML_SCALAR;
    }
    return NULL;
}

/* After an error before the list of a file had begun. */
static const Yaml *read_from_first_item(Reader *reader) {
    int line = 1;
    while (line_text(reader, line) < file_end(reader) &&
           !starts_with(line_text(reader, line), "- "))
        line++;
    if (line_text(reader, line) == file_end(reader))
        return NULL;
    reader->first_line = line;
    reader->pending.count = 0;
    start_parser(reader, line_text(reader, line), file_end(reader));
    return read_stream(reader);
}

const Yaml *read_yaml(Diagnostics *diagnostics, Source *source) {
    Reader *reader = NEW(diagnostics->arena, Reader);
    *reader = (Reader){.arena = diagnostics->arena, .diagnostics = diagnostics, .source = source};
    arena_defer(reader->arena, delete_reader, reader);
    start_parser(reader, source->bytes, file_end(reader));
    const Yaml *root = read_stream(reader);
    return root || reader->has_root || !can_resume(reader) ? root : read_from_first_item(reader);
}

static bool is_plain(const Yaml *yaml) {
    return yaml->kind == YAML_SCALAR && yaml->text.style == TEXT_PLAIN;
}

bool yaml_boolean(const Yaml *yaml, bool *value) {
    *value = is_one_of(yaml->text.chars, "true True TRUE yes Yes YES on On ON");
    return is_plain(yaml) &&
           (*value || is_one_of(yaml->text.chars, "false False FALSE no No NO off Off OFF"));
}

bool yaml_is_null(const Yaml *yaml) {
    return is_plain(yaml) && yaml->text.length <= (int)strlen("null") &&
           (yaml->text.length == 0 || is_one_of(yaml->text.chars, "~ null Null NULL"));
}

const char *yaml_kind_name(const Yaml *yaml) {
    if (yaml->kind == YAML_SCALAR)
        return yaml_is_null(yaml) ? "empty" : "text";
    return yaml->kind == YAML_SEQUENCE ? "a list" : "a mapping";
}
