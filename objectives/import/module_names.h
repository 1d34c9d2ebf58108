// The lists in which a checkpoint names its modules, such as those that it leaves unquantized.
//
// An entry is a full name, its start or its end up to a dot, a pattern with * and ?, or a regular
// expression after "re:".
#pragma once

#include "base/formats/yaml.h"
#include "base/map.h"

#include <regex.h>

typedef struct {
    const char *text;
    regex_t *regex; // NULL for wildcards
    const void *value;
} ModulePattern;

// Starts as {.plain.arena = arena}, and needs module_names_free.
typedef struct {
    Map plain;
    LIST(ModulePattern) patterns;
} ModuleNames;

// `value` is not NULL. A regular expression that cannot be used is STATUS_BAD_INPUT at `place`.
bool module_names_add(ModuleNames *names, const Node *place, const char *entry, const void *value,
                      Error *error);

// The value of an entry that covers this full name, or NULL.
const void *module_names_find(const ModuleNames *names, const char *name);

void module_names_free(ModuleNames *names);
