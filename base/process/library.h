// NVIDIA's libraries, loaded on first use so that one binary runs with or without them.
#pragma once

#include "base/arena.h"

// Where a toolkit may be, best first: $TUNECTL_CUDA alone if it is set; otherwise $CUDA_HOME,
// $CUDA_PATH, the wheels that `make` put beside the program, /usr/local/cuda, and the wheels of a
// Python environment that the program is installed in.
Strings library_roots(Arena *arena);

// Opens the first of `names` (NULL-terminated) in the first root that has one, else through the
// system's search path unless $TUNECTL_CUDA is set. NULL if there is none. Never closed.
void *library_open(const char *const *names);

typedef struct {
    const char *name;
    size_t offset; // of the function pointer within the table
} Symbol;

// Fills a table of function pointers. Returns the first missing name, or NULL if all were found.
const char *library_bind(void *library, const Symbol *symbols, size_t count, void *table);

// For X-macro lists of functions. A name that its header maps to a versioned one (cuMemAlloc to
// cuMemAlloc_v2) is mapped here too.
#define LIBRARY_MEMBER(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
#define LIBRARY_QUOTE(name) #name
#define LIBRARY_SYMBOL(Table, name) {LIBRARY_QUOTE(name), offsetof(Table, name)},
