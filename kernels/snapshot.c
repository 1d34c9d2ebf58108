#include "kernels/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// Kernels multiply 8-bit floats exactly, and keep their sums in wider types.
const ElementFormat ELEMENT_FORMATS[ELEMENT_COUNT] = {
    [ELEMENT_EXACT] = {"u8", 1},
    [ELEMENT_E4M3] = {"e4m3", 1, 3, 0x7f, 0.015},
    [ELEMENT_E5M2] = {"e5m2", 1, 2, 0x7c, 0.015},
    [ELEMENT_BF16] = {"bf16", 2, 7, 0x7f80, 0.015},
    [ELEMENT_F16] = {"f16", 2, 10, 0x7c00, 0.002},
    [ELEMENT_F32] = {"f32", 4, 23, 0x7f800000, 1e-4},
    [ELEMENT_F64] = {"f64", 8, 52, UINT64_C(0x7ff) << 52, 1e-9},
};

Element element_named(const char *name) {
    for (Element element = 0; element < ELEMENT_COUNT; element++) {
        if (strcmp(name, ELEMENT_FORMATS[element].name) == 0)
            return element;
    }
    return ELEMENT_EXACT;
}

void snapshot_lay_out(Snapshot *snapshot) {
    snapshot->bytes = SNAPSHOT_GUARD;
    for (size_t i = 0; i < snapshot->buffers.count; i++) {
        SnapshotBuffer *buffer = &snapshot->buffers.items[i];
        buffer->offset = snapshot->bytes;
        int64_t end = buffer->offset + buffer->bytes + SNAPSHOT_GUARD;
        snapshot->bytes = (end + SNAPSHOT_ALIGN - 1) / SNAPSHOT_ALIGN * SNAPSHOT_ALIGN;
    }
}

Digest snapshot_digest(const Snapshot *snapshot) {
    Hasher *hasher = hash_begin();
    for (size_t i = 0; i < snapshot->buffers.count; i++) {
        const SnapshotBuffer *buffer = &snapshot->buffers.items[i];
        hash_string(hasher, buffer->digest.hex);
        hash_integer(hasher, buffer->offset);
        hash_integer(hasher, buffer->element);
    }
    return hash_end(hasher);
}

double snapshot_tolerance(const Snapshot *snapshot) {
    double tolerance = 0;
    for (size_t i = 0; i < snapshot->buffers.count; i++)
        tolerance = fmax(tolerance, ELEMENT_FORMATS[snapshot->buffers.items[i].element].tolerance);
    return tolerance;
}

static bool map_file(int fd, const SnapshotBuffer *buffer, Bytes *content, Error *error) {
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: cannot read this snapshot: %s. Copy the capture's whole folder, or "
                    "capture again",
                    buffer->path, strerror(errno));
    if (status.st_size != buffer->bytes)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: this snapshot has %" PRId64 " bytes, but %" PRId64
                    " were captured. Copy it again, or capture again",
                    buffer->path, (int64_t)status.st_size, buffer->bytes);
    *content = (Bytes){"", (size_t)buffer->bytes};
    if (content->size > 0)
        content->data = mmap(NULL, content->size, PROT_READ, MAP_PRIVATE, fd, 0);
    return content->data != MAP_FAILED ||
           FAIL(error, STATUS_BAD_INPUT, "%s: cannot read this snapshot: %s", buffer->path,
                strerror(errno));
}

bool snapshot_map(const SnapshotBuffer *buffer, Bytes *content, Error *error) {
    int fd = open(buffer->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool ok = map_file(fd, buffer, content, error);
    if (fd >= 0)
        close(fd);
    return ok;
}

void snapshot_unmap(Bytes content) {
    if (content.size > 0)
        munmap((void *)content.data, content.size);
}

bool snapshot_check(const SnapshotBuffer *buffer, Error *error) {
    Bytes content = {0};
    if (!snapshot_map(buffer, &content, error))
        return false;
    Digest digest = digest_of(content.data, content.size);
    snapshot_unmap(content);
    return digest_equal(&digest, &buffer->digest) ||
           FAIL(error, STATUS_BAD_INPUT,
                "%s: this snapshot does not hold what was captured. Copy it again, or capture "
                "again",
                buffer->path);
}
