// Tells tunectl's kinds of file apart, to say so when one is given in the place of another.
#pragma once

#include "base/error.h"

typedef enum {
    FILE_UNKNOWN,
    FILE_OBJECTIVE,
    FILE_MANIFEST,
    FILE_CONTROLS,
    FILE_CAPTURE,
    FILE_RECORDING,
    FILE_CACHE,

    // These are expected, but never recognised.
    FILE_SHAPES,   // a CSV of shapes
    FILE_TIMES,    // a CSV of a space's times, for `simulate`
    FILE_IMPORTED, // what `import` reads
} FileKind;

// For a reader that has failed. If the file is plainly of another kind, replaces the error by one
// that says what it is and where it belongs. Returns false.
bool file_kind_explain(const char *path, FileKind expected, Error *error);
