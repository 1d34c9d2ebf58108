// What the passes that trade registers or shared memory for blocks on an SM share.
#pragma once

#include "compile/passes/pass.h"

enum {
    LEAST_REGISTERS = 24, // ptxas raises any lower cap to this
    MOST_REGISTERS = 255,
    MOST_SM_THREADS = 2048,
    MOST_SM_BLOCKS = 32,
    RESERVED_SHARED = 1024, // that the driver takes for each block
};

#define OCCUPANCY_CONDITION "it has no setmaxnreg, and blocks do not wait for each other"

// That condition.
bool occupancy_check(const PassKernel *kernel, Error *error);

// Its second half. With fewer blocks on an SM, one that is waited for might never start.
bool occupancy_check_waits(const PassKernel *kernel, Error *error);

// That, and that blocks form no clusters, so that any may run anywhere and at any time.
bool occupancy_check_apart(Arena *arena, const PassKernel *kernel, Error *error);

// Refuses a cap under which ptxas could not assemble a wgmma.
bool occupancy_check_cap(Arena *arena, const PassKernel *kernel, int64_t registers, Error *error);

// The threads of a block by .reqntid or .maxntid; 0 if the entry has neither.
int64_t occupancy_declared_threads(const PassKernel *kernel);

// The same, but by the manifest or the known launches where there are any.
int64_t occupancy_threads(const PassKernel *kernel);

// The shared memory of an SM, and the most of it that one block of the known launches takes.
int64_t occupancy_sm_shared(const PassKernel *kernel);
int64_t occupancy_block_shared(const PassKernel *kernel);

// The blocks that an SM holds without passes; 0 if that is not known.
int64_t occupancy_blocks(const PassKernel *kernel);

// Each of these is the `axis` of two passes that do one thing in different ways.
const char *occupancy_register_axis(Arena *arena, const char *setting);
const char *occupancy_shared_axis(Arena *arena, const char *setting);

// The most registers that a thread can have if so many blocks are to share an SM.
int64_t occupancy_registers(int64_t threads, int64_t blocks);

// The counts of blocks that are worth trying: the most for each cap, down to half of the registers
// that the kernel takes by itself.
PtxIndexes occupancy_steps(Arena *arena, const PassKernel *kernel, int64_t threads);
