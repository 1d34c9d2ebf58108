// A snapshot on the device. Buffers with equal content are held once, whichever snapshots have
// them, since many launches of a program share its weights or its cache.
#pragma once

#include "gpu/device/driver.h"

typedef struct {
    size_t offset; // in the image
    Element element;
    Buffer content;        // rounded up to 16 bytes with POISON, which is NaN in every format
    struct Upload *upload; // which holds that
} ImagePart;

typedef struct {
    LIST(ImagePart) parts; // one for each buffer
    size_t size;
} Image;

// Reads the snapshot's files. Needs image_free, even if it fails.
bool image_load(Arena *arena, const Snapshot *snapshot, Image *image, Error *error);
void image_free(Image *image);

// Queues the writing of the whole image, with its guards, to `size` bytes at that address.
bool image_write(const Image *image, CUdeviceptr address, Error *error);
