/* A hash table from addresses to pointers. All zero is an empty one. It cannot be walked, as its
 * order would differ from run to run. */
#ifndef DERIVC_SUPPORT_MAP_H
#define DERIVC_SUPPORT_MAP_H

#include "support/arena.h"

typedef struct {
    const void *key; /* NULL in an unused slot */
    void *value;
} MapSlot;

typedef struct {
    MapSlot *slots;
    int count;
    int capacity;
} Map;

/* NULL if the key is absent. */
void *map_get(const Map *map, const void *key);
void map_set(Arena *arena, Map *map, const void *key, void *value);

#endif
