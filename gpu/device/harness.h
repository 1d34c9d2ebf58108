// Queues the kernels of harness.cu on the worker's stream.
#pragma once

#include "gpu/device/driver.h"

// What the checks have counted since harness_begin.
typedef struct {
    uint64_t unwritten, nan, wrong;
    uint64_t last_bad; // one more than the highest index that failed
    uint64_t broken_guards;
    uint64_t checksum;
    double deviation; // the largest that harness_contrast has seen; may be infinite
} Findings;

enum {
    GUARD_BYTES = 64 << 10,
    POISON = 0xff
};

bool harness_open(Bytes cubin, Error *error);

bool harness_fill(CUdeviceptr data, Extent extent, Filling filling, uint64_t seed, Error *error);

// Uploads the indices, or poisons the unused rows; waits for the stream if there are either.
bool harness_arrange(CUdeviceptr data, Extent extent, const Arrangement *arrangement, Error *error);

bool harness_begin(Error *error);
bool harness_compare(CUdeviceptr result, CUdeviceptr reference, Extent extent, Tolerance tolerance,
                     Error *error);
bool harness_check_guards(CUdeviceptr data, size_t size, Error *error); // those on both sides of it
bool harness_checksum(CUdeviceptr data, size_t size, Error *error);     // a multiple of 16 bytes
bool harness_end(Findings *findings, Error *error);                     // waits for the stream

// Fills L2 with clean lines of a buffer that holds only POISON.
bool harness_evict(CUdeviceptr poison, size_t size, Error *error);

// Queues an empty kernel, so that the launches before and after it cannot overlap.
bool harness_separate(Error *error);

// Between these two the GPU waits, so that what is queued then runs back to back.
bool harness_close_gate(Error *error);
void harness_open_gate(void);

// What a call touches. Each is aligned to 16 bytes and followed by a guard, or else empty.
typedef struct {
    Buffer inputs[MAX_OPERANDS];
    Buffer output;
    Buffer workspace;
} CallMemory;

// Queues the worst kernel that a dependent launch can follow. It triggers at once, while the inputs
// are still wrong. Only later does it make them right, and poison the output and the workspace.
// Queue it and the call behind a closed gate. Large buffers are sampled, which keeps it brief.
bool harness_write_late(const CallMemory *memory, Error *error);

// The rest is for captured launches. Addresses and sizes are multiples of 16 bytes.

// Equal parts of device memory, of which the last is followed by the first.
typedef struct {
    CUdeviceptr address;
    size_t window; // bytes
    size_t count;
} WindowRing;

// Copies `source` to the start of `copies` windows, from the window `first` on.
bool harness_replicate(WindowRing ring, size_t first, size_t copies, Buffer source, Error *error);

// Makes each float smaller by a factor below 2, which depends on the seed and its place.
bool harness_perturb(Buffer data, Element element, uint64_t seed, Error *error);

// Counts the elements with other bits as `wrong`, and finds their `deviation` (floats.cuh).
bool harness_contrast(Buffer result, CUdeviceptr expected, Element element, double typical,
                      Error *error);

// The least power of two that exceeds nine in ten of the floats that differ from those `before`; 0
// if none does. Waits for the stream.
bool harness_survey(Buffer after, CUdeviceptr before, Element element, double *typical,
                    Error *error);

// The room that `size` bytes take with their guards. The data begins GUARD_BYTES into it.
size_t guarded_size(size_t size);
