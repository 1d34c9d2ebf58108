// Compressing bytes with zlib.
#pragma once

#include "base/text.h"

typedef enum {
    PACK_QUICKLY = 1,
    PACK_TIGHTLY = 6,
} PackEffort;

Bytes packing_pack(Arena *arena, Bytes content, PackEffort effort);

// What is not packed, or is damaged, is returned as it is.
Bytes packing_unpack(Arena *arena, Bytes stored);
