// A checkpoint's JSON files. They are read as YAML, of which JSON is a part, for the line numbers.
#pragma once

#include "base/formats/yaml.h"

// As node_parse.
bool config_parse(Arena *arena, const char *file, Bytes content, const Node **root, Error *error);

// A key's value unless it is absent or null, and a scalar's text or else "". Both take NULL.
const Node *config_get(const Node *map, const char *key);
const char *config_text(const Node *node);

bool config_is_null(const Node *node);
