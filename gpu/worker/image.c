#include "gpu/worker/image.h"

#include "base/map.h"
#include "gpu/device/harness.h"

typedef struct Upload {
    Buffer content;
    size_t users;
} Upload;

static Arena upload_arena;
static Map uploads = {.arena = &upload_arena}; // by digest

static bool upload_file(const SnapshotBuffer *buffer, Buffer *content, Error *error) {
    enum {
        WORD = 16
    };
    Bytes file = {0};
    if (buffer->bytes == 0)
        return true;
    if (!snapshot_map(buffer, &file, error))
        return false;
    size_t size = (file.size + WORD - 1) / WORD * WORD;
    bool ok = buffer_reserve(content, size, error) &&
              DRIVER(cuMemsetD8Async, content->address + size - WORD, POISON, WORD, gpu.stream) &&
              DRIVER(cuMemcpyHtoDAsync, content->address, file.data, file.size, gpu.stream) &&
              driver_finish(error);
    snapshot_unmap(file);
    if (!ok)
        buffer_free(content);
    return ok;
}

bool image_load(Arena *arena, const Snapshot *snapshot, Image *image, Error *error) {
    *image = (Image){.size = (size_t)snapshot->bytes};
    for (size_t i = 0; i < snapshot->buffers.count; i++) {
        const SnapshotBuffer *buffer = &snapshot->buffers.items[i];
        Upload *upload = map_get(&uploads, &buffer->digest, sizeof buffer->digest);
        if (!upload) {
            upload = NEW(&upload_arena, Upload);
            map_put(&uploads, &buffer->digest, sizeof buffer->digest, upload);
        }
        if (upload->users == 0 && !upload_file(buffer, &upload->content, error))
            return false;
        upload->users++;
        PUSH(arena, &image->parts,
             (ImagePart){(size_t)buffer->offset, buffer->element, upload->content, upload});
    }
    return true;
}

void image_free(Image *image) {
    for (size_t i = 0; i < image->parts.count; i++) {
        Upload *upload = image->parts.items[i].upload;
        if (--upload->users == 0)
            buffer_free(&upload->content);
    }
    *image = (Image){0};
}

bool image_write(const Image *image, CUdeviceptr address, Error *error) {
    size_t done = 0;
    for (size_t i = 0; i < image->parts.count; i++) {
        const ImagePart *part = &image->parts.items[i];
        if (!DRIVER(cuMemsetD8Async, address + done, POISON, part->offset - done, gpu.stream) ||
            (part->content.size > 0 &&
             !DRIVER(cuMemcpyDtoDAsync, address + part->offset, part->content.address,
                     part->content.size, gpu.stream)))
            return false;
        done = part->offset + part->content.size;
    }
    return DRIVER(cuMemsetD8Async, address + done, POISON, image->size - done, gpu.stream);
}
