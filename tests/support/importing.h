// Running `tunectl import`, and checking the shapes that it gives.
#pragma once

#include "tests/support/support.h"

// A file of tests/data/import.
const char *import_sample(const char *name);

// `words` follow "import", and it must succeed. In the result, `out` has one line for each shape:
// "m=7 n=6144 k=4096 dtype=bf16 x5", with the weight last.
Run import_shapes(const char *const *words);

#define IMPORT(...) import_shapes(WORDS(__VA_ARGS__))
#define assert_import_refused(part, ...)                                                           \
    assert_contains(assert_exit(TUNECTL("import", __VA_ARGS__), 2).err, part)
