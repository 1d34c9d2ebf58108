// The basic blocks and the loops of a function.
#pragma once

#include "compile/ptx/module.h"

// The instructions that end a basic block.
#define PTX_JUMPS "bra brx ret exit trap"

enum {
    PTX_MAX_LOOP_DEPTH = 256
};

typedef struct {
    size_t first, end; // statements
    PtxIndexes successors;
    PtxIndexes predecessors;
    size_t loop; // the innermost that holds it, or PTX_NOWHERE
} PtxBasicBlock;

typedef struct {
    size_t header;    // a basic block. A loop with several ways in has the first that was found
    size_t outermost; // the loop itself, if no other holds it
    bool has_inner;
} PtxLoop;

// Every basic block that can run twice in one call is in a loop.
typedef struct {
    LIST(PtxBasicBlock) blocks;
    LIST(PtxLoop) loops;
} PtxFlow;

// STATUS_BAD_INPUT if loops are nested too deep.
bool ptx_flow(Arena *arena, const PtxModule *module, const PtxFunction *function, PtxFlow *flow,
              Error *error);

// What lies between the branch that ends a basic block and the place where its ways meet again.
typedef struct {
    size_t join;        // the first basic block on every way to an end; PTX_NOWHERE if none is
    PtxIndexes between; // those that may run before it, which in a loop includes the first one
} PtxFork;

PtxFork ptx_flow_fork(Arena *arena, const PtxFlow *flow, const PtxFunction *function, size_t block);
