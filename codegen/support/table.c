#include "support/table.h"

/* FNV-1a. Generated files are chosen by it, so it must not vary between machines. */
uint32_t hash_string(const char *text) {
    uint32_t hash = 2166136261U;
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 16777619U;
    return hash ^ hash >> 16;
}

static TableSlot *find(const Table *table, const char *key, uint32_t hash) {
    for (uint32_t index = hash;; index++) {
        TableSlot *slot = &table->slots[index & (uint32_t)(table->capacity - 1)];
        if (!slot->key || (slot->hash == hash && strcmp(slot->key, key) == 0))
            return slot;
    }
}

static void grow(Arena *arena, Table *table) {
    Table grown = {.count = table->count, .capacity = table->capacity ? 2 * table->capacity : 16};
    grown.slots = NEW_ARRAY(arena, TableSlot, grown.capacity);
    for (int i = 0; i < table->capacity; i++)
        if (table->slots[i].key)
            *find(&grown, table->slots[i].key, table->slots[i].hash) = table->slots[i];
    *table = grown;
}

void *table_get(const Table *table, const char *key) {
    return table->count ? find(table, key, hash_string(key))->value : NULL;
}

void **table_slot(Arena *arena, Table *table, const char *key) {
    if (table->count >= table->capacity / 4 * 3)
        grow(arena, table);
    uint32_t hash = hash_string(key);
    TableSlot *slot = find(table, key, hash);
    if (!slot->key) {
        *slot = (TableSlot){.key = key, .hash = hash};
        table->count++;
    }
    return &slot->value;
}

int table_count(Arena *arena, Table *table, const char *key) {
    void **slot = table_slot(arena, table, key);
    if (!*slot)
        *slot = NEW(arena, int);
    return (*(int *)*slot)++;
}
