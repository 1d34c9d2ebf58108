// What a search is given, and what it gives back.
#pragma once

#include "controls/cache/cache.h"
#include "controls/staleness/staleness.h"
#include "search/measure/recording.h"
#include "search/strategy/strategy.h"

#include <signal.h>

// Parameters have this part of a search's effort to themselves. Then passes and flags join in.
#define EXPLORE_FLAGS_FROM 0.7

typedef struct {
    const char *activity; // "searching", "racing"
    size_t trials;        // failures and cached ones included
    size_t cached;
    size_t failed;
    size_t with_passes;
    size_t compiled;
    size_t duplicates;   // candidates that needed no trial: same code and launch as another
    double best_ns;      // the sum of weight x best time so far; 0 until every shape has one
    double gain;         // of that over the defaults; 0 if it is not known
    const char *awaited; // what holds the search up, or NULL; valid only during a report
} Progress;

// Where the wall time of a search went, in seconds. The rest went into trials.
typedef struct {
    double began;         // a clock_now time, once the search was set up
    double compiling;     // what was required
    size_t compilations;  // how many those were
    const char *compiler; // of the last of them
    double racing;        // with the audits
    double rebuilding;    // the winners of users' kernels
} TimeSpent;

typedef struct {
    void (*progress)(void *context, const Progress *progress); // called often
    void (*warn)(void *context, const char *message);
    void *context;
} Observer;

typedef struct {
    const Objective *objective;
    const Compiler *compiler;
    const StrategyKind *strategy;
    uint64_t seed;
    double deadline;      // a clock_now time, or INFINITY
    size_t trials;        // 0 for no limit
    double compile_limit; // processor seconds for one compilation; 0 for the usual
    bool passes;          // are searched, and may ship

    // Earlier controls for this GPU, or NULL. Their winners are tried first, and win ties.
    const Controls *previous;
    // Their variants, if the shapes that they decided are to keep winner and evidence unmeasured.
    const RebuiltVariant *settled;
    const Drift *drift; // if not NULL, the shapes that it calls starved are not settled
    bool reweigh;       // only weights changed under a cap, so the cached trials may be enough

    TimingSource *source; // may be NULL if every shape is settled, or with `reweigh`
    Cache *cache;         // of builds and trials; NULL in a replay
    Recording *recording; // to add to, or NULL
    const volatile sig_atomic_t *stop;
    Observer observer;
} SearchOptions;

typedef struct {
    size_t count;
    const char *example; // the first: its candidate, shape and detail
} FailureTally;

typedef struct {
    // What the search decides: device, workload, kernels, variants, dispatch, timer, vendor,
    // compiler, `complete` and `replayed`. After a stop, `dispatch` is NULL if a shape has no
    // winner.
    Controls controls;
    const char *needs_gpu; // why a search with `reweigh` and no source gave no controls; or NULL
    bool builds_forgotten; // it failed as cached builds were out of date; they are now gone
    Progress progress;
    TimeSpent spent;
    FailureTally failures[OUTCOME_COUNT];
    Strings notes; // on what could not be searched, and how to change that
} SearchResult;
