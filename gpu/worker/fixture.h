// The data that candidates are checked on, with the reference's results. It is made once for each
// problem, and kept while there is room.
#pragma once

#include "gpu/device/driver.h"

typedef struct {
    Buffer inputs; // all of them, each between guards
    uint64_t checksum;
    uint64_t operands[MAX_OPERANDS]; // the inputs' addresses
    Buffer reference;      // of all outputs, as f32, with poison where nothing is to be written
    Buffer bare_reference; // the same with the optional operands null, if the shape has any
} Dataset;

typedef struct {
    Problem problem;
    Dataset data[DATA_COUNT];
    int64_t reference_ns;  // roughly: it only scales time limits
    struct Oracle *oracle; // of a captured launch, in place of the data
} Fixture;

// The fixture is valid until the next call. A problem that cannot fit, with the room that checking
// and timing will need, is refused with that size.
bool fixture_get(const Problem *problem, const Runnable *reference, const Fixture **fixture,
                 Error *error);

// The one that fixture_get gave last.
const Fixture *fixture_latest(void);

// Writes the inputs and their guards again, after a candidate has damaged them.
bool fixture_repair(const Fixture *fixture, Error *error);

// Where the outputs lie in one buffer, each between guards. The first one starts it.
typedef struct {
    uint64_t offsets[MAX_OPERANDS];
    size_t size; // up to the end of the last
} OutputLayout;

// With `as_reference` they are f32.
OutputLayout fixture_outputs(const Problem *problem, bool as_reference);

// The operands of a call on one kind of data, with its outputs from `start` on. `bare` leaves the
// optional ones null.
void fixture_operands(const Fixture *fixture, DataKind kind, bool bare, CUdeviceptr start,
                      const OutputLayout *outputs, uint64_t operands[MAX_OPERANDS]);
