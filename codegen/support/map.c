#include "support/map.h"

static MapSlot *find(const Map *map, const void *key) {
    for (uint64_t index = (uintptr_t)key * 0x9E3779B97F4A7C15U >> 32;; index++) {
        MapSlot *slot = &map->slots[index & (uint64_t)(map->capacity - 1)];
        if (!slot->key || slot->key == key)
            return slot;
    }
}

void *map_get(const Map *map, const void *key) {
    return map->count ? find(map, key)->value : NULL;
}

void map_set(Arena *arena, Map *map, const void *key, void *value) {
    if (map->count >= map->capacity / 4 * 3) {
        Map grown = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 8};
        grown.slots = NEW_ARRAY(arena, MapSlot, grown.capacity);
        for (int i = 0; i < map->capacity; i++)
            if (map->slots[i].key)
                *find(&grown, map->slots[i].key) = map->slots[i];
        *map = grown;
    }
    MapSlot *slot = find(map, key);
    map->count += !slot->key;
    *slot = (MapSlot){key, value};
}
