/* A hash table from strings, which it borrows, to pointers. All zero is an empty one. */
#ifndef DERIVC_SUPPORT_TABLE_H
#define DERIVC_SUPPORT_TABLE_H

#include "support/arena.h"

typedef struct {
    const char *key; /* NULL in an unused slot */
    void *value;
    uint32_t hash;
} TableSlot;

typedef struct {
    TableSlot *slots;
    int count;
    int capacity;
} Table;

uint32_t hash_string(const char *text);
/* NULL if the key is absent. */
void *table_get(const Table *table, const char *key);
/* Where the key's value is kept, NULL at first. Valid until the next key is added. */
void **table_slot(Arena *arena, Table *table, const char *key);
/* How often this was called with the key before. */
int table_count(Arena *arena, Table *table, const char *key);

#endif
