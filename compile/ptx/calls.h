// Which functions may run when an entry does.
#pragma once

#include "compile/ptx/module.h"

typedef struct {
    LIST(const PtxFunction *) functions; // the callers first; a call through a pointer adds all
    const PtxStatement *unseen; // a call to code outside the module, other than printf, assert,
                                // malloc and free; else NULL
} PtxCalls;

PtxCalls ptx_calls(Arena *arena, const PtxModule *module, const PtxFunction *entry);

// The same for all other entries together.
PtxCalls ptx_calls_of_others(Arena *arena, const PtxModule *module, const PtxFunction *entry);

// The first statement of the functions for which ptx_is holds, or NULL.
const PtxStatement *ptx_calls_find(const PtxCalls *calls, const char *stems);

// The first that names a special register with this part in its name, or NULL.
const PtxStatement *ptx_calls_find_register(const PtxCalls *calls, const char *part);
