// Clean text, saved differently or damaged. Results live in ARENA.
#pragma once

#include "base/random.h"
#include "base/text.h"

enum {
    MANGLE_ENCODINGS = 3 * 3 * 2
};

// ASCII text in one of the combinations of encoding, line end and byte order mark.
Bytes mangle_encode(const char *text, size_t which);

// The text after a few random edits, which favour the characters that parsers care about.
const char *mangle_damage(Random *random, const char *text);

// `piece`, `count` times over.
const char *mangle_repeat(const char *piece, size_t count);
