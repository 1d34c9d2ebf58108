// Stretches of straight-line code, within which arithmetic can be moved.
//
// A stretch is a sequence of units that always run together and in order. A unit is one statement
// of the function's own scope, or a whole pair of braces that is entered at the top and left at the
// bottom. So the loop with which inline assembly waits for an mbarrier is one unit.
#pragma once

#include "compile/ptx/flow.h"

typedef struct {
    size_t first, end; // statements
    bool is_pure;      // one instruction that only computes registers from registers
    bool is_shuffle;   // the same, but from those of its whole warp, and not predicated
    Strings reads;     // of any other unit, all the names that it has
    Strings writes;    // likewise
} PtxUnit;

typedef struct {
    LIST(PtxUnit) units;
    bool in_loop;
    bool is_converged; // it has an instruction that all threads of a warp must run together
} PtxStretch;

typedef LIST(PtxStretch) PtxStretches;

// `flow` is the function's.
PtxStretches ptx_stretches(Arena *arena, const PtxFunction *function, const PtxFlow *flow);

// The unit's first statement for which ptx_is holds, or NULL.
const PtxStatement *ptx_unit_find(const PtxFunction *function, const PtxUnit *unit,
                                  const char *stems);
