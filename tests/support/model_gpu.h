// A double of a GPU for searches of the tiny project: its times come from a formula, with noise.
// The noise depends on what is measured and on $TEST_SEED, not on the order of the trials.
#pragma once

#include "search/search.h"

// The length that it chooses for chains.
enum {
    MODEL_CHAIN = 8
};

typedef struct {
    TimingSource source;

    // The true time; model_usual_time by default.
    double (*time_ns)(const Candidate *candidate, const Shape *shape);
    // What that is multiplied by in a chain; by default 1.
    double (*in_chains)(const Candidate *candidate);
    // The vendor library's time; by default 4000 + 150 m.
    double (*vendor_ns)(const Shape *shape);
    double noise; // the width of the range of its samples, as a fraction; 0.01 by default
    // A candidate's power in watts, if races are to measure energy. The vendor library draws 600.
    double (*watts)(const Candidate *candidate);
    // The verdict at each stage; NULL passes everything.
    Outcome (*outcome)(Stage stage, const Candidate *candidate, const Shape *shape);
    const char *(*detail)(Stage stage, const Shape *shape); // of a failure; may be NULL
    double trial_seconds;                                   // of real time that each trial takes
    size_t stop_after;                                      // trials; 0 for never

    volatile sig_atomic_t stop;
    size_t trials;
    size_t races;
    size_t audits_with_parent; // ragged ones too
    size_t race_samples;       // of all entrants together
    Text warnings;
} ModelGpu;

ModelGpu *model_gpu(void);

// Least at TILE=8 for m <= 16, else TILE=32, and at UNROLL=4.
double model_usual_time(const Candidate *candidate, const Shape *shape);

// The value of one of the candidate's parameters.
int64_t model_param(const Candidate *candidate, const char *name);

// Options for a search of this objective on the double, with the test's cache. Ends by
// model_search.
SearchOptions model_options(ModelGpu *gpu, const char *objective);

// The same, with a new recording that the search fills.
SearchOptions model_recording_options(ModelGpu *gpu, const char *objective);

// Runs the search, and closes the cache.
bool model_search(const SearchOptions *options, SearchResult *result);

// Searches on the double, and writes the recording.
void model_record(const char *objective, const char *recording);
