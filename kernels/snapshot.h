// The memory of a captured launch as it was before the launch, and where the worker puts it.
//
// All of a launch's buffers lie in one image, each aligned and between guards. The image is the one
// operand of the operation, so a pointer is an offset into it, and arguments that overlapped in the
// program overlap here too.
#pragma once

#include "base/hash.h"
#include "base/text.h"

enum {
    MAX_SNAPSHOT_BUFFERS = 128,
    SNAPSHOT_GUARD = 64 << 10,
    SNAPSHOT_ALIGN = 1024
};

#define MOST_BUFFER_BYTES (INT64_C(1) << 40)

// What a buffer holds, as far as comparing results needs to know.
typedef enum {
    ELEMENT_EXACT, // integers, or several types at once
    ELEMENT_E4M3,
    ELEMENT_E5M2,
    ELEMENT_BF16,
    ELEMENT_F16,
    ELEMENT_F32,
    ELEMENT_F64,
    ELEMENT_COUNT,
} Element;

typedef struct {
    const char *name;
    int bytes;
    int fraction_bits;   // 0 unless it is a float
    uint64_t not_finite; // the least bits of a magnitude that is infinite or NaN
    double tolerance;    // for sums in another order, if this is a launch's coarsest type
} ElementFormat;

extern const ElementFormat ELEMENT_FORMATS[ELEMENT_COUNT];

// ELEMENT_EXACT for any name that is not a known float's.
Element element_named(const char *name);

typedef struct {
    const char *path;
    Digest digest; // of its content
    int64_t bytes;
    Element element;
    int64_t offset; // in the image
} SnapshotBuffer;

typedef struct {
    LIST(SnapshotBuffer) buffers;
    int64_t bytes; // of the image; a multiple of SNAPSHOT_ALIGN
} Snapshot;

// Sets the offsets and the size.
void snapshot_lay_out(Snapshot *snapshot);

// Covers the content, types and places of the buffers.
Digest snapshot_digest(const Snapshot *snapshot);

// What another configuration's results may differ by, unless the objective says.
double snapshot_tolerance(const Snapshot *snapshot);

// Maps a buffer's file into memory. STATUS_BAD_INPUT if it is missing or has another size.
bool snapshot_map(const SnapshotBuffer *buffer, Bytes *content, Error *error);
void snapshot_unmap(Bytes content);

// Likewise fails unless the file holds what was captured.
bool snapshot_check(const SnapshotBuffer *buffer, Error *error);
