// The file in which one process of a captured program lists what it has seen.
#pragma once

#include "base/formats/json.h"

// Checks all that merging relies on, so that it can then read without checking. The caller frees
// the result with cJSON_Delete.
bool part_read(Arena *arena, const char *path, cJSON **part, Error *error);

// These read a member of a checked part.
cJSON *part_member(const cJSON *object, const char *key);      // NULL if it is null
const char *part_string(const cJSON *object, const char *key); // the same
int64_t part_count(const cJSON *object, const char *key);      // 0 if it is null
