// Which compiler is at hand. Without one these fail as STATUS_MISSING and say how to install it.
#pragma once

#include "base/arena.h"

typedef struct {
    const char *name;    // "nvrtc" or "nvcc"
    const char *version; // in full: "13.0.88"
    const char *id;      // of the library's binary: equal ids compile alike
} Compiler;

// Takes milliseconds, and compiles nothing.
bool compiler_id(Arena *arena, const char **id, Error *error);

// Compiles an empty program in a child, since only PTX holds the full version.
bool compiler_identify(Arena *arena, Compiler *compiler, Error *error);

// The major and minor version as one number: 1208 for 12.8.93.
int compiler_release(const Compiler *compiler);
