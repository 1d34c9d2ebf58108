// The launches that `tunectl capture` saw in a program, as an operation.
//
// GEMM and attention are constants of this program. A capture is an operation that is data: each
// objective or controls file with `op: capture` has an Operation of its own, whose `capture` lists
// the launches. A shape is one launch, and its one field is that launch's number. It has one
// operand, the image of its snapshot (snapshot.h), and its reference is the code that was captured.
//
// manifest/captured.h makes a Kernel of each launch that has a snapshot. From there on the search,
// the races and the controls treat it as they treat any PTX.
#pragma once

#include "kernels/operation.h"
#include "kernels/snapshot.h"

enum {
    MAX_CAPTURED_ARGUMENTS = 128,
    MAX_CAPTURED_MAPS = 16,
    MAX_CAPTURED_RANK = 5
};

typedef enum {
    CAPTURED_SIGNED,
    CAPTURED_UNSIGNED,
    CAPTURED_BITS, // a float or a null pointer, which no pass may compile in
    CAPTURED_POINTER,
    CAPTURED_MAP,
    CAPTURED_SCRATCH,
} CapturedKind;

// A tensor map, with its innermost dimension first.
typedef struct {
    int64_t type; // a CUtensorMapDataType
    bool nan_fill;
    int64_t swizzle; // bytes
    size_t rank;
    int64_t dims[MAX_CAPTURED_RANK];
    int64_t strides[MAX_CAPTURED_RANK]; // bytes; the first is the size of an element
    int64_t box[MAX_CAPTURED_RANK];
} CapturedMap;

// One parameter of the PTX entry.
typedef struct {
    CapturedKind kind;
    int64_t bytes; // of a scalar or of scratch memory
    int64_t value; // of a scalar; for a pointer or a map, its offset into the buffer
    size_t buffer; // among the snapshot's
    const CapturedMap *map;
} CapturedArgument;

typedef struct {
    const char *name;
    int64_t value;
} CapturedSetting;

typedef LIST(int64_t) CapturedScalars;

// One way to compile and launch a kernel for the same work.
typedef struct CapturedConfiguration {
    size_t index;                   // among its kernel's `configs` in the capture's file
    Digest code;                    // of the PTX
    const char *ptx;                // its path from the capture's folder
    LIST(CapturedSetting) settings; // those that are integers, such as num_warps
    int64_t grid[3];
    int64_t cluster; // blocks along x
    int64_t threads;
    int64_t shared;
    LIST(CapturedArgument) arguments;
    CapturedScalars scalars;   // the values of those that are scalars
    bool declared;             // by @triton.autotune
    const char *settings_json; // all of its settings
} CapturedConfiguration;

// What chose a kernel's configuration.
typedef enum {
    ORIGIN_JIT, // the program itself
    ORIGIN_AUTOTUNE,
    ORIGIN_INDUCTOR,
} CapturedOrigin;

// A parameter that is an integer.
typedef struct {
    size_t scalar;    // its place among a launch's scalars
    int64_t argument; // the position of the Python argument; negative if it is only a part of one
} CapturedInteger;

// One piece of PTX that the program launched.
typedef struct {
    size_t index;     // among the `kernels` of the capture's file
    const char *name; // of its entry
    Digest code;
    Digest source;   // of its Python function, Triton's release and the architecture
    Digest settings; // of its configuration

    // How Triton assembled it. Controls keep none of this.
    const char *arch;
    const char *ptxas;      // its version
    const char *ptxas_path; // may be NULL
    Strings options;

    // How the program came by it. Controls keep none of this either.
    CapturedOrigin origin;
    const char *function; // with its module
    const char *settings_json;
    Digest specialization;
    int64_t cluster;
    LIST(CapturedInteger) integers;
} CapturedCode;

typedef struct CapturedLaunch {
    int64_t number; // from captured_launch_number
    const CapturedCode *code;
    int64_t grid[3];
    int64_t count;
    int64_t ns;  // that one took in the program; 0 if none was timed
    Digest call; // of its specialization and integers, whichever configuration was chosen

    // What a search finds out.
    const char *left_out; // why it cannot be tuned; NULL if it can
    double variation;     // the tolerance that it needs to match itself; 0 if it repeats its bits
    double tolerance;     // that its winner was checked to; 0 if that gave the original's bits

    // Controls keep none of the rest.
    size_t index; // among its kernel's `shapes` in the capture's file
    CapturedScalars scalars;
    Strings keys;             // by which an autotuner remembers its choice, if it had one
    const Snapshot *snapshot; // NULL if none was taken, and then so are these two
    LIST(CapturedConfiguration) configurations; // the captured one first
    const struct Kernel *kernel;
} CapturedLaunch;

typedef struct Capture {
    const char *path;              // of the file that lists the launches; NULL in controls
    LIST(CapturedLaunch) launches; // by number
    const char *gpu;    // that the program ran on; NULL in controls, or if it is not known
    Strings unselected; // the names that `capture --kernel` passed over; none in controls
} Capture;

// With no launches. It serves where only numbers matter: in recordings and in the worker.
extern const Operation CAPTURE;

const Operation *capture_operation(Arena *arena, const Capture *capture);

// Sorts the launches. Gives one whose number occurs twice, or NULL.
const CapturedLaunch *capture_sort(Capture *capture);

// NULL if the operation is no capture, or lacks the launch. Takes logarithmic time.
CapturedLaunch *capture_find(const Operation *op, const Shape *shape);

// Copies what a search found out about a launch, which both operations must have.
void capture_adopt(const Operation *op, const Operation *searched, const Shape *shape);

// From the code, the grid and the scalars, and so the same in every capture of that launch.
int64_t captured_launch_number(const CapturedLaunch *launch);

Shape captured_launch_shape(const CapturedLaunch *launch);

// "matmul.3fa2c1d0e5b7", which is the name of its Kernel.
const char *captured_launch_name(Arena *arena, const CapturedLaunch *launch);

// That name with the grid, as in "matmul.3fa2c1d0e5b7 grid=64x2".
const char *capture_describe(Arena *arena, const Operation *op, const Shape *shape);
