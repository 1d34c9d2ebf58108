// The life of a trial.
//
//   trial_issue ---- the shape does not admit its launch ------------------------------+
//        |                                                                             |
//        v                                                                             |
//    waiting for its build, unless that is at hand                                     |
//        | trials_collect                                                              |
//        v                                                                             |
//    ready, in the order of arrival <-- issued again <-- deferred                      |
//        | trials_run_next                                  ^                          |
//        +-- it did not compile, or does not fit the GPU ---|--------------------------+
//        +-- the same code and launch have a result --------|--------------------------+
//        +-- it spills, or ptxas warns of its speed --------+                          |
//        v                                                                             v
//    verified and timed by the TimingSource, and saved in the cache -------------> finished
//
// A trial with passes brings its parent's trial with it, and waits for that code too, since it is
// verified against the parent's bits.
//
// A finished trial is told to its strategy and to those that follow it, and is recorded. An audit
// may still overturn a pass, with trial_reject.
#pragma once

#include "controls/cache/trials.h"
#include "search/run/state.h"

typedef enum {
    ISSUE_PROPOSED,   // a launch that the shape does not admit is a failed trial
    ISSUE_REQUIRED,   // such a launch gives no trial; otherwise it runs whatever the budget
    ISSUE_OPTIONAL,   // likewise, but it runs only if there is time
    ISSUE_REMEMBERED, // gives a trial only if its code is at hand and its result is known
} Issue;

TrialQueue *trial_queue_create(Arena *arena, const Workload *workload);

// Starts a trial, or finds the one that was started. `trial` is NULL if there is to be none.
bool trial_issue(Search *search, KernelSearch *kernel_search, const Candidate *candidate,
                 Issue issue, Trial **trial, Error *error);

// NULL if the candidate has not been issued on the shape.
Trial *trial_find(const ShapeSearch *shape_search, const Candidate *candidate);

// How many trials wait for the compilers or the GPU; how many of those are required; and how many
// wait only for the GPU.
size_t trials_unfinished(const Search *search);
size_t trials_required(const Search *search);
size_t trials_ready(const Search *search);

// Takes the compilations that have finished, waiting up to `wait` seconds for the first, and makes
// their trials ready.
bool trials_collect(Search *search, double wait, Error *error);

// Runs the trial that has been ready longest. `ran` is that trial, or NULL if there is none.
bool trials_run_next(Search *search, Trial **ran, Error *error);

// Takes the trial that was deferred last, which runs if it is issued again; NULL if there is none.
Trial *trials_take_deferred(Search *search);

// Runs trials until the required ones have finished, and the optional ones and their compilations
// too or `deadline` passes. The rest are given up, and their compilers stopped at the deadline.
bool trials_drain(Search *search, double deadline, Error *error);

// Runs trials until the required ones have finished. The others go on afterwards.
bool trials_await(Search *search, Error *error);

// Why it cannot be verified against its parent's bits, if it has passes and that has no code.
Verdict trial_check_parent(const Search *search, const Trial *trial);

// Overturns a good verdict, here and, unless it is for want of a parent, in the cache.
bool trial_reject(Search *search, Trial *trial, Verdict verdict, Error *error);

Entrant trial_entrant(Search *search, const Trial *trial);

// "gemm_sm90 BM=128 BN=256 maxrregcount=168"
const char *trial_describe(Arena *arena, const Trial *trial);

// Equal for the trials of one candidate, whatever their shapes.
const char *trial_key(Arena *arena, const Trial *trial);

// Files a result from the cache, for whichever trial comes to the same code and launch.
void trials_remember(Search *search, ShapeSearch *shape_search, const CachedTrial *cached);

// What the cache knows a kernel's trials by, besides the GPU and the shape.
const char *trials_conditions(Arena *arena, const Search *search, const Kernel *kernel);
