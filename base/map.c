#include "base/map.h"

#include <stdint.h>
#include <string.h>

typedef struct MapEntry {
    const void *key; // NULL in a free slot
    size_t size;
    uint64_t hash;
    void *value;
} MapEntry;

// FNV-1a, folded so that the low bits depend on every byte's high bits too.
static uint64_t hash_key(const unsigned char *key, size_t size) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ key[i]) * 0x100000001b3;
    return hash ^ (hash >> 32);
}

static MapEntry *find_slot(const Map *map, const void *key, size_t size, uint64_t hash) {
    for (size_t i = hash;; i++) {
        MapEntry *entry = &map->entries[i & (map->capacity - 1)];
        if (!entry->key)
            return entry;
        if (entry->hash == hash && entry->size == size && memcmp(entry->key, key, size) == 0)
            return entry;
    }
}

static void grow(Map *map) {
    Map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 16;
    map->entries = NEW_ARRAY(map->arena, MapEntry, map->capacity);
    for (size_t i = 0; i < old.capacity; i++) {
        const MapEntry *entry = &old.entries[i];
        if (entry->key)
            *find_slot(map, entry->key, entry->size, entry->hash) = *entry;
    }
}

void *map_get(const Map *map, const void *key, size_t size) {
    return map->count ? find_slot(map, key, size, hash_key(key, size))->value : NULL;
}

void map_put(Map *map, const void *key, size_t size, void *value) {
    if (2 * map->count >= map->capacity)
        grow(map);
    uint64_t hash = hash_key(key, size);
    MapEntry *entry = find_slot(map, key, size, hash);
    if (!entry->key) {
        *entry = (MapEntry){arena_copy(map->arena, key, size), size, hash, NULL};
        map->count++;
    }
    entry->value = value;
}
