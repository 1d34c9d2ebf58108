// What the linear layers of one step take, with the vendor library and with the tuned module. It is
// a sum of calls that were measured one by one, and no step was timed.
#pragma once

#include "controls/controls.h"
#include "objectives/import/import.h"

typedef enum {
    RUNS_TUNED,
    RUNS_VENDOR,    // the module hands the call over
    RUNS_UNCOVERED, // the controls do not compare the two on this shape
    RUNS_COUNT,
} Runs;

// "tuned", "vendor", "uncovered"
extern const char *const RUNS_NAMES[RUNS_COUNT];

// Times are in nanoseconds, for all of a layer's calls, and are 0 where it is not covered.
typedef struct {
    LayerCall call;
    Runs runs;
    double before;
    double after;
} LayerTime;

typedef struct {
    int64_t tokens;
    LIST(LayerTime) layers;
    double before;
    double after;
    double uncovered; // those layers' share of the step's roofline time
} StepTime;

typedef LIST(StepTime) StepTimes;

// For the tuned counts of tokens that are nearest to those of one sequence, a small batch and a
// long prompt. The controls are those of the import's GEMMs.
StepTimes step_times(Arena *arena, const Import *import, const Controls *controls);
