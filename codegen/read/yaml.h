/* A YAML file as a tree with positions. Aliases share their anchor's value. */
#ifndef DERIVC_READ_YAML_H
#define DERIVC_READ_YAML_H

#include "diagnostics/diagnostics.h"
#include "support/strings.h"

typedef enum { YAML_SCALAR, YAML_SEQUENCE, YAML_MAPPING } YamlKind;

typedef struct Yaml Yaml;
struct Yaml {
    Text text; /* a scalar's value; for a collection, an empty text at its start */
    YamlKind kind;
    int count;          /* of a sequence's items, or a mapping's pairs */
    const Yaml **items; /* in a mapping, each key and then its value; keys are scalars */
    /* The `key_mark` of each key. Most searches fail, and then need not leave this value. */
    uint64_t key_marks;
};

/* NULL, after reporting why, if the file is not YAML or is past a limit; but a file that is a list,
 * or has lists under its top-level keys, only loses the items at fault. Merge keys are applied,
 * and a repeated key is reported and dropped. An empty file is an empty sequence. */
const Yaml *read_yaml(Diagnostics *diagnostics, Source *source);

static inline Span yaml_span(const Yaml *yaml) {
    return whole_span(&yaml->text);
}

static inline const Yaml *yaml_key(const Yaml *mapping, int index) {
    return mapping->items[2 * (size_t)index];
}

static inline const Yaml *yaml_value(const Yaml *mapping, int index) {
    return mapping->items[2 * (size_t)index + 1];
}

static inline uint64_t key_mark(const char *key) {
    return (uint64_t)1 << (key[0] ? key[0] + 5U * (unsigned char)key[1] : 0) % 64;
}

/* NULL if the value is not a mapping with that key. */
static inline const Yaml *yaml_get(const Yaml *mapping, const char *key) {
    for (int i = 0; mapping->key_marks & key_mark(key) && i < mapping->count; i++)
        if (same(yaml_key(mapping, i)->text.chars, key))
            return yaml_value(mapping, i);
    return NULL;
}

/* Whether the value is one of YAML 1.1's booleans, and if so, which. */
bool yaml_boolean(const Yaml *yaml, bool *value);
bool yaml_is_null(const Yaml *yaml);
/* "a list", "a mapping", "empty" or "text", for messages. */
const char *yaml_kind_name(const Yaml *yaml);

#endif
