// What tunectl and its worker say to each other. The worker greets, then answers each request.
#pragma once

#include "base/process/wire.h"
#include "kernels/candidate/plan.h"
#include "kernels/outcome.h"
#include "kernels/snapshot.h"

typedef struct {
    Device device;
    char uuid[33];
    int64_t driver_version; // 13000 for CUDA 13.0
    int64_t memory_bytes;
    int64_t card_sms; // `device` has fewer in a partition
} GpuInfo;

// A shape, and the data that it is run on.
typedef struct {
    const Operation *op;
    Shape shape;
    uint64_t seed;            // of the data that results are checked on
    bool warm;                // timing reuses one copy of the operands, instead of rotating them
    const Snapshot *snapshot; // of a captured launch. The worker has it only while it prepares
} Problem;

// Something that can be run: a candidate's program, or one of the vendor library's algorithms.
typedef struct {
    bool vendor;
    size_t algorithm; // its place in the library's list for the shape
    Program program;
    bool has_tolerance; // which replaces the operation's; for a capture, that is equal bits
    Tolerance tolerance;
    int64_t sms; // that its launches are sized for; 0 for the device's
} Runnable;

typedef enum {
    // Makes a context and loads runnables[0], the harness. If `count` is set, also starts CUPTI.
    REQUEST_EQUIP,
    // Makes the problem's data, and its reference with runnables[0]. Gives the reference's time.
    REQUEST_PREPARE,
    // Checks runnables[0] on the prepared problem, `count` times on each kind of data. If there is
    // a second runnable, that is its parent, whose bits it must give. For a captured launch, gives
    // the largest deviation from the original's results: 0 for the same bits, and otherwise 1 more
    // than it is in DEVIATION_UNITs.
    REQUEST_VERIFY,
    // Runs the runnables in `order`, each once or as a `chain`, and gives each one's time per call.
    // With `count`, watches for trouble.
    REQUEST_BURST,
    // Gives the number of algorithms, of which `count` are wanted, and the library's version as the
    // detail.
    REQUEST_VENDOR,
    // Runs a window of each runnable in `order`. Gives their times, and then any energies.
    REQUEST_WINDOWS,
    // Before equipping, keeps the worker to `count` SMs or a few more. Gives `info`.
    REQUEST_CONFINE,
    // Checks that energy can be measured.
    REQUEST_METER,
    REQUEST_COUNT,
} RequestKind;

enum {
    MAX_RUNNABLES = 64,
    MAX_BURST = 256,
    MAX_CHAIN = 16,
    MAX_WINDOWS = MAX_BURST / 2,
    MAX_SMS = 4096,
    MOST_PARENT_RUNS = 8 // on one kind of data, to see whether it repeats its own bits
};

static const double DEVIATION_UNIT = 1e-12;

// How a REQUEST_WINDOWS runs each runnable: to settle, and then for the window that is measured.
typedef struct {
    int64_t lead_in_ms; // more settling for the first window, which finds the GPU rested
    int64_t settle_ms;
    int64_t window_ms;
    bool metered; // measure energy too
} Windows;

typedef struct {
    RequestKind kind;
    Problem problem;
    size_t count;
    const Runnable *runnables;
    size_t runnable_count;
    const size_t *order; // indexes into the runnables
    size_t order_count;
    Windows windows;
    size_t chain; // calls that are timed together, after one that is not; 0 times each call alone
} Request;

typedef enum {
    TROUBLE_THROTTLED = 1, // by power or heat
    TROUBLE_SHARED = 2,    // another process has the GPU open
} Trouble;

typedef struct {
    Status status;   // not STATUS_OK if the work cannot go on at all; the detail says why
    Verdict verdict; // on the runnables
    bool broken;     // the context is lost, and the worker must be replaced
    unsigned trouble;
    int64_t values[MAX_BURST];
    size_t value_count;
    GpuInfo info; // in the greeting
} Reply;

void request_encode(Text *message, const Request *request);
void reply_encode(Text *message, const Reply *reply);

// False if the message is malformed. What is decoded points into the message and the arena.
bool request_decode(Arena *arena, WireReader *reader, Request *request);
bool reply_decode(WireReader *reader, Reply *reply);
