// Cuts timing into short bursts with rests between them, so that the GPU stays below its power
// limit and keeps its clocks.
#pragma once

#include "base/random.h"
#include "gpu/worker.h"
#include "search/source.h"

#include <signal.h>

typedef struct {
    Arena *arena;
    Worker *worker;
    Random random;
    const volatile sig_atomic_t *stop;
    double rested_at; // when the next burst may start
} Pacer;

// The GPU is busy for one part in this many.
enum {
    PACER_DUTY = 3
};

// Times one lane: a few calls, and more if it is close to `best_ns`. The subject must be prepared.
bool pacer_screen(Pacer *pacer, const Subject *subject, const Lane *lane, double best_ns,
                  Verdict *verdict, Samples *samples, Error *error);

// Runs the race's rounds on `lanes`, one for each entrant. A burst that was throttled or lost is
// repeated a few times.
bool pacer_race(Pacer *pacer, const Subject *subject, const Lane *lanes, Race *race, Error *error);
