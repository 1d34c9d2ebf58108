// A hash table from byte strings to pointers, living in an arena.
#pragma once

#include "base/arena.h"

// Starts as {.arena = arena}.
typedef struct {
    Arena *arena;
    struct MapEntry *entries;
    size_t count;
    size_t capacity;
} Map;

// NULL if the key is absent.
void *map_get(const Map *map, const void *key, size_t size);

// Copies the key. Replaces an earlier value.
void map_put(Map *map, const void *key, size_t size, void *value);
