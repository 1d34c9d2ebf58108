// What a search can take over from the controls that it is to replace.
#pragma once

#include "controls/staleness.h"

typedef struct {
    const Objective *objective;
    Effort effort; // as asked for
    bool kernels_given;
    bool replay;
    bool force;
} Wish;

typedef struct {
    bool current;    // they are fresh and complete, and no replay that a real search should replace
    bool sufficient; // and they are all that was asked for, so there is nothing to do
    Strings reasons; // why they are stale
    size_t unsettled;              // how many shapes must be measured
    const RebuiltVariant *settled; // as SearchOptions has it
} Reuse;

// `previous` may be NULL.
bool reuse_judge(Arena *arena, const Controls *previous, const Wish *wish, Reuse *reuse,
                 Error *error);
