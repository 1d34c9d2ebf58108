// Whether an entry reads past the first bytes behind one of its pointers, in a given launch.
#pragma once

#include "compile/ptx/origins.h"

// An argument, or a member of one, whose value is known.
typedef struct {
    PtxPlace place;
    int64_t bytes;
    uint64_t bits;
} PtxArgument;

typedef struct {
    uint32_t grid[3]; // zeros if the sizes are not known
    uint32_t block[3];
    LIST(PtxArgument) arguments; // with the pointer itself, at any address but 0
} PtxLaunch;

typedef enum {
    PTX_WITHIN,
    PTX_MAYBE_BEYOND, // an address depends on data, or on something else that is not known
    PTX_BEYOND,       // some thread reads other bytes, whatever the data
} PtxVerdict;

typedef struct {
    PtxVerdict verdict;
    size_t line;  // of the read that goes beyond
    int64_t byte; // if it is beyond: the first that it reads and may not, counted from the pointer
} PtxOverread;

typedef struct PtxOverreads PtxOverreads;

// Takes the reads that origins.h traces to the pointer, which has `bytes` behind it. NULL if all of
// them plainly stay within those, in any launch. If the entry loads the pointer and no read is
// traced to it, every launch may go beyond.
PtxOverreads *ptx_overreads(Arena *arena, const PtxModule *module, const PtxFunction *entry,
                            PtxPlace pointer, int64_t bytes);

// Looks at the threads of the first and the last block.
PtxOverread ptx_overreads_find(PtxOverreads *reads, const PtxLaunch *launch);
