// What the original code does to a captured launch's snapshot, and checking other code against
// that.
//
// Nobody says which buffers a launch writes. The oracle runs it and looks. A program's output often
// holds the right result already, from the iteration before, so the snapshot alone would pass a
// kernel that wrote nothing. There is therefore a second kind of data: the snapshot with its floats
// perturbed. Integers are never changed, since they may be indices.
#pragma once

#include "gpu/device/harness.h"
#include "gpu/worker/image.h"

// A buffer that the original code changes.
typedef struct {
    const ImagePart *part;
    size_t kept;    // its offset among the expected results
    double typical; // the size of what is written to it
} Written;

typedef struct Oracle {
    Arena arena; // which holds the oracle itself
    Image image;
    LIST(Written) written;
    Buffer expected[DATA_COUNT];
    uint64_t rest[DATA_COUNT]; // the checksum of all that is not written
    bool repeatable;           // a second call, on what the first left, changes nothing
    int64_t run_ns;            // of one check, roughly
} Oracle;

// Loads the problem's snapshot, and runs the original on it.
bool oracle_make(const Problem *problem, const Runnable *original, Oracle **oracle, Error *error);
void oracle_free(Oracle *oracle); // NULL is fine

// The device memory that making it, checking and timing will usually need.
size_t oracle_room(const Problem *problem);

// Runs a REQUEST_VERIFY. Without a tolerance, the runnable must give the original's bits. With one,
// it must come within `relative` of them, and give its parent's bits if that repeats its own.
// Nothing passes if the original changes no buffer, since code that did no work would pass too.
bool oracle_verify(Arena *arena, const Oracle *oracle, const Request *request, Reply *reply,
                   Error *error);

// Frees the scratch memory.
void oracle_release(void);
