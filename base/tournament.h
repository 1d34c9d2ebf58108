// A tournament tree: knows the highest of many values, while they change one at a time.
#pragma once

#include "base/arena.h"

typedef struct Tournament Tournament;

// Has `count` places, none of which takes part yet.
Tournament *tournament_create(Arena *arena, size_t count);

// A place takes part if its value is 0 or more. The time is logarithmic in the number of places.
void tournament_set(Tournament *tournament, size_t place, double value);

// The first of the places with the highest value. False if none takes part.
bool tournament_winner(const Tournament *tournament, size_t *place);
