// Where a search gets its verdicts and times: a GPU, or a recording of one.
//
// The search knows only the TimingSource below. source_gpu.c implements it on the worker, with
// pacer.c cutting the timing into bursts or sustained windows, and with the harness and references
// that worker_code.c compiles. source_replay.c implements it on a recording (recording.h), so that
// a whole search can run without a GPU.
//
// A trial times a few calls of one candidate, each alone, and only nominates. Every decision and
// every reported figure comes from a Race, whose entrants take turns in shuffled order. In bursts,
// a turn is a chain of calls that run back to back. race_plan.h says how large races are, stats.h
// judges their samples, and evidence.h runs the one whose figures go into controls. retime.c runs
// that race again for `tunectl bench`.
#pragma once

#include "search/measure/stats.h"

// What a measurement was for.
typedef enum {
    STAGE_TRIAL,   // screening, one candidate at a time
    STAGE_HEAT,    // a short race that picks the finalists
    STAGE_FINAL,   // the race that picks the winner
    STAGE_REPORT,  // a fresh race that gives the reported figures
    STAGE_TRIGGER, // under a cap, the race of a variant against its dependent forms
    STAGE_PRUNE,   // the winner against itself without each of its settings
    STAGE_PRUNE_2, // the same for what is left; a recording has one row for each stage and entrant
    STAGE_PRUNE_3,
    STAGE_WARM,   // a captured launch's candidates against the original, with a warm L2
    STAGE_PROBE,  // checking and racing winners on a shape inside a band
    STAGE_AUDIT,  // checking a winner again on its shape
    STAGE_RAGGED, // checking it on other shapes that it admits
    STAGE_COUNT,
} Stage;

typedef struct {
    const Candidate *candidate; // NULL for the vendor library
    Program program;
    Rival vendor;          // RIVAL_VENDOR_FIRST or RIVAL_VENDOR_BEST
    int64_t sms;           // that its launches are sized for; 0 for the source's
    const Program *parent; // whose bits it must give, if it has passes; else NULL
} Entrant;

typedef struct {
    Stage stage;
    const Entrant *entrants;
    size_t count;
    size_t rounds;
    bool alone; // in bursts, time each call alone even if the source would chain them

    // The calls in each chain, or 0 if they were not timed in chains. If it is set beforehand,
    // chains have that length, and no time goes into choosing one.
    size_t chain;

    Verdict verdict;  // bad if an entrant failed on the way, in which case there are no samples
    Samples *samples; // for each entrant. Fewer than `rounds` if the race was stopped or replayed
    bool disturbed;
    Samples *energies; // likewise, in nanojoules per call, if energy is minimized; else NULL
} Race;

// The samples of what is to be minimized, for each entrant.
static inline const Samples *race_scores(const Race *race) {
    return race->energies ? race->energies : race->samples;
}

// What the vendor library offers for a shape.
typedef struct {
    bool available;
    bool first_is_best;
    const char *detail; // its version, or why it is not available
} VendorOffer;

typedef struct TimingSource TimingSource;

// The functions return false only if the work cannot go on. Results live in the source's arena.
struct TimingSource {
    Device device;
    const char *timer;
    const struct Recording *replaying; // NULL on a GPU

    // Verifies a candidate, then times it: briefly, if it is clearly slower than `best_ns`.
    bool (*trial)(TimingSource *source, const Shape *shape, const Entrant *entrant, double best_ns,
                  Verdict *verdict, Samples *samples, Error *error);

    // Verifies a candidate again, on fresh data and several times over (STAGE_AUDIT), or on the
    // shape's ragged relatives (STAGE_RAGGED); or once, as a trial does (STAGE_PROBE).
    bool (*audit)(TimingSource *source, Stage stage, const Shape *shape, const Entrant *entrant,
                  Verdict *verdict, Error *error);

    // Must precede a race with the vendor library. Only the first call for a shape takes time.
    // STAGE_REPORT looks for its best algorithm, and STAGE_PROBE takes its first.
    bool (*vendor)(TimingSource *source, Stage stage, const Shape *shape, VendorOffer *offer,
                   Error *error);

    // Times the entrants in shuffled, interleaved order: in chains, call by call, or in windows.
    bool (*race)(TimingSource *source, const Shape *shape, Race *race, Error *error);

    bool alone; // no race is timed in chains

    // Sets a captured launch's `variation`, or its `left_out` if it cannot be measured. May be
    // NULL.
    bool (*examine)(TimingSource *source, const Shape *shape, Error *error);
};
