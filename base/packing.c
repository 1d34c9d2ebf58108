#include "base/packing.h"

#include <stdint.h>
#include <string.h>
#include <zlib.h>

// Comes before what zlib has compressed.
typedef struct {
    char mark[4];
    uint32_t size;
} Packing;

static const Packing PACKING = {{'z', 'l', 'i', 'b'}};

Bytes packing_pack(Arena *arena, Bytes content, PackEffort effort) {
    Packing head = PACKING;
    head.size = (uint32_t)content.size;
    uLongf size = compressBound(content.size);
    Bytef *data = arena_alloc(arena, sizeof head + size, 1);
    memcpy(data, &head, sizeof head);
    bool packed =
        compress2(data + sizeof head, &size, content.data, content.size, (int)effort) == Z_OK;
    return packed ? (Bytes){data, sizeof head + size} : content;
}

Bytes packing_unpack(Arena *arena, Bytes stored) {
    enum {
        GREATEST_RATIO = 1032 // of deflate
    };
    Packing head;
    if (stored.size <= sizeof head || memcmp(stored.data, PACKING.mark, sizeof head.mark) != 0)
        return stored;
    memcpy(&head, stored.data, sizeof head);
    uLongf size = head.size;
    if (size > GREATEST_RATIO * stored.size)
        return stored;
    Bytef *data = arena_alloc(arena, size + 1, 1);
    const Bytef *stream = (const Bytef *)stored.data + sizeof head;
    bool whole = uncompress(data, &size, stream, stored.size - sizeof head) == Z_OK;
    return whole ? (Bytes){data, size} : stored;
}
