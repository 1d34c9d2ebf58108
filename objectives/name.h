// An objective's name, which starts the generated symbols and names the generated files.
#pragma once

#include "base/arena.h"

// Why the name cannot be used, to follow it in a sentence; NULL if it can.
const char *name_problem(const char *name);

// A usable name that resembles any text: "llama-3.1" gives "llama_3_1".
const char *name_from_text(Arena *arena, const char *text);

// The same, from a file's name without its folder and extension.
const char *name_from_path(Arena *arena, const char *path);
