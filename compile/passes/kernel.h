// One entry of a module as the passes see it: its analyses, and what is known of its use.
#pragma once

#include "compile/ptx/calls.h"
#include "compile/ptx/flow.h"
#include "compile/ptx/origins.h"
#include "kernels/runtime/call.h"

typedef struct {
    int release;              // of the ptxas that will assemble it: 1305 for 13.5
    int64_t registers;        // that it takes without passes; 0 if that is not known
    LIST(tc_launch) launches; // some of the entry's, or none

    // What holds on every shape that the launch may get. NULL if the PTX comes without a manifest.
    const LaunchTraits *traits;

    // Like the registers and the launches, these only guide proposals.
    const tc_map *maps; // that the launches' arguments refer to; may be NULL
    int64_t static_shared;
    int64_t shared_max;       // that a block can have on the GPU; 0 if that is not known
    bool has_dependent_forms; // which must be able to keep their base's passes
} PassFacts;

typedef struct {
    PassFacts facts;
    const PtxModule *module;
    const PtxFunction *entry;
    PtxCalls calls;
    PtxFlow flow;
    PtxOrigins origins;
    const char *wait; // why its blocks may wait for each other; NULL if they cannot
} PassKernel;

// STATUS_BAD_INPUT if the module has no such entry, or it is beyond a limit of compile/ptx/.
bool pass_kernel_make(Arena *arena, const PtxModule *module, const char *symbol,
                      const PassFacts *facts, PassKernel *kernel, Error *error);

// The same for text, which is read first.
bool pass_kernel_read(Arena *arena, const char *file, const char *ptx, const char *symbol,
                      const PassFacts *facts, PassKernel *kernel, Error *error);

// The names of the module's entries.
Strings pass_kernel_symbols(Arena *arena, const PtxModule *module);
