// What was measured of one shape's winner, and of the rivals that it is compared with.
#pragma once

#include "base/formats/json.h"

#include <stdint.h>

// A median with its 95% confidence interval.
typedef struct {
    int64_t median_ns;
    int64_t low_ns;
    int64_t high_ns;
} Timing;

// The same of a call's energy, in nanojoules. All zero if it was not measured.
typedef struct {
    int64_t median_nj;
    int64_t low_nj;
    int64_t high_nj;
} Energy;

// The other side's time over the winner's, from paired samples, with its 95% confidence interval.
typedef struct {
    double ratio;
    double low;
    double high;
} Speedup;

// What a winner is compared with.
typedef enum {
    RIVAL_DEFAULT,  // the manifest's default candidate
    RIVAL_NO_FLAGS, // the winner's parameters without flags or other compilers; only if it has any
    RIVAL_UNCAPPED, // the shape's best candidate; only if max_variants left it out
    RIVAL_VENDOR_FIRST,     // the vendor library's first heuristic
    RIVAL_VENDOR_BEST,      // the fastest of its heuristics
    RIVAL_DEFAULT_COMPILER, // the winner's parent from the default compiler, if it has another
    // These two only if the winner has passes.
    RIVAL_NO_PASSES,  // its parent
    RIVAL_BEST_PLAIN, // the shape's best candidate without passes, flags or another compiler
    RIVAL_COUNT,
} Rival;

// "default", "no_flags", "uncapped", "vendor_first", "vendor_best", "default_compiler",
// "no_passes", "best_plain"
extern const char *const RIVAL_NAMES[RIVAL_COUNT];

typedef struct {
    bool measured;
    Timing time;
    Speedup speedup;
    Energy energy;
    Speedup energy_ratio; // its energy over the winner's, if that was measured
} Comparison;

// The winner without one of its settings, and with all the others.
typedef struct {
    const char *setting; // "pass.order=reverse:y"
    Comparison comparison;
} Omission;

typedef LIST(Omission) Omissions;

typedef struct {
    int64_t rounds; // of the race; 0 if the search was interrupted and the time is a trial's
    bool disturbed; // by throttling or another user of the GPU, even after retries
    Timing time;
    Comparison rivals[RIVAL_COUNT];
    Energy energy;

    // Between two rivals, from the same race; {0} unless both were in it.
    Speedup from_parameters; // the default's time over that of RIVAL_NO_FLAGS
    Speedup from_flags;    // that over the time of RIVAL_DEFAULT_COMPILER, or else RIVAL_NO_PASSES
    Speedup from_compiler; // RIVAL_DEFAULT_COMPILER's time over that of RIVAL_NO_PASSES

    int64_t chain;     // the calls that each sample timed back to back; 0 if alone, or in windows
    Omissions without; // one for each of the winner's passes, from the same race
} Evidence;

// A copy that shares no memory with it.
Evidence evidence_copy(Arena *arena, const Evidence *evidence);

// Reads the evidence in one shape's row of a controls file. A fault is noted in the reader.
void evidence_read(JsonReader *reader, const cJSON *row, Evidence *evidence);
