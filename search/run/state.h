// The state of a running search, which its steps share. See steps.h for those.
//
//   Search                  the whole run
//     ShapeSearch           one shape of the workload, with its trials and in the end its Winner
//       KernelSearch        one kernel on that shape, with its space and its strategy
//         Trial             one candidate on that shape
//           SharedBuild     its code, shared by all trials that compile alike, on any shape
//           Measurement     its result, shared by the shape's trials of equal code and launch
//
// All of it lives in the search's arena and is never freed or moved, so pointers to it are kept
// freely. There is one thread: the compilers and the GPU worker are other processes. What only one
// file needs is behind a pointer in Search, and belongs to that file.
#pragma once

#include "base/random.h"
#include "compile/build_axes.h"
#include "search/measure/race_plan.h"
#include "search/prepare/kernel_space.h"
#include "search/prepare/shortlist.h"
#include "search/prepare/unused_params.h"
#include "search/run/builds.h"
#include "search/run/options.h"

typedef struct ShapeSearch ShapeSearch;
typedef struct KernelSearch KernelSearch;
typedef struct Trial Trial;
typedef LIST(Trial *) Trials;

// The result for one code and launch on one shape. Trials that come to the same share it.
typedef struct {
    Verdict verdict;
    Samples samples;
    double ns;    // their median, or a dependent form's base's; INFINITY for a failure
    Trial *owner; // the first trial that had it; NULL while it is only a memory from the cache
    bool audited;
    bool exact;      // in its audit, a captured launch gave the original's bits
    bool raced_warm; // see warm_check.h
    bool loses_warm;
} Measurement;

struct Trial {
    KernelSearch *kernel_search;
    Candidate candidate;
    SharedBuild *shared; // NULL if its launch was refused
    Plan plan;
    PlanUse use;
    Measurement *result; // NULL until it has finished
    Trial *base;         // of a dependent form, once both have been issued
    Trial *parent;       // of one with passes. It may be NULL if the result was not measured here
    bool queued;         // for the compiler or the GPU
    bool deferred;       // it has been sent to the back once
    bool vouched;        // it is expected to do well, so it is never sent to the back
    bool required;       // runs whatever the budget, and whatever ptxas says of it
};

// The priors of a kernel's strategy.
enum {
    LIVE_NEIGHBOURS = 3,              // priors 0 to 2 are similar shapes of this search
    PRIOR_OLD_CODE = LIVE_NEIGHBOURS, // cached trials of this shape whose code has since changed
    PRIOR_CACHED,                     // and from here, the cache's nearest other shapes and GPUs
    CACHED_NEIGHBOURS = 2,
};

typedef struct {
    KernelSearch *kernel_search;
    size_t prior; // what its strategy knows the followed kernel search as
} Follower;

// One kernel on one shape.
struct KernelSearch {
    ShapeSearch *shape_search;
    const BuildAxes *axes;
    KernelSpace *kernel_space;
    size_t index; // in the search's list
    Strategy *strategy;
    Shortlist *shortlist;     // NULL if the kernel has no estimate
    LIST(Follower) followers; // on similar shapes; they are told this kernel search's results
    KernelSearch *followed[LIVE_NEIGHBOURS]; // those that it follows, or NULL
    size_t issued;
    Map builds_tried; // by key
    Trial *best;
    bool exhausted; // the strategy has nothing more to propose
    bool declined;  // it wants none of the code that has been compiled so far
    bool takes_passes;
    size_t finished;         // trials
    size_t refined_at;       // how many those were when refine_next last had nothing to try
    struct Refiner *refiner; // search/explore/refine.c
    double ragged_calls;     // fixed_sizes_ragged_calls, if it offers constants
    bool twins_allowed;      // max_variants leaves room for a winner that needs a twin
};

// What ships for one shape.
typedef struct Winner {
    const Candidate *candidate; // NULL while there is none
    const Build *build;
    const Plan *plan;
    bool tuned_only;
    Evidence evidence;
    struct Winner *twin; // general code beside a winner that has constants; may be NULL
} Winner;

// One shape of the workload.
struct ShapeSearch {
    const WeightedShape *entry; // in the workload
    const Shape *shape;         // its shape
    double weight;              // and its weight
    double claim;               // to trials: the weight, evened out among the bands of a family
    LIST(KernelSearch *) kernel_searches; // none if the shape is settled
    Trials trials;
    Map by_candidate;
    Map measurements;  // by code and launch
    Trial *best;       // no dependent form, unless nothing else has passed
    Trials dependents; // those of its trials that are dependent forms; see dependent.h
    Trials defaults;   // of the kernels that admit the shape
    Trial *previous;   // the earlier controls' winner, if it is still in the space
    Trials allowed;    // under max_variants, the chosen variants that run on this shape
    bool vendor_asked;
    Winner winner;
    Verdict overturned;     // why a probe found the winner wrong on this very shape, if one did
    BandTable table;        // of its band, with indexes into `serving` for variants
    LIST(Winner *) serving; // its own winner, and those of other shapes
};

// How winners are raced, and what the races have learnt of the vendor library.
typedef struct {
    const RacePlan *race_plan;
    const char *vendor; // its version, once it has been raced
    size_t vendor_absences;
    size_t forms_issued; // the shapes before this one have been given their dependent forms
    double pruning;      // the seconds that it has taken so far
} Finals;

// Two builds that will tell whether a parameter has an effect.
typedef struct {
    const Candidate *base;
    ParamProbe probe;
    SharedBuild *own;
    SharedBuild *other;
} PendingProbe;

typedef struct TrialQueue TrialQueue;
typedef struct Audits Audits;

typedef struct {
    Arena *arena;
    SearchOptions options;
    SearchResult *result;
    const Operation *op;
    const Device *device;
    const Recording *replaying; // NULL on a GPU
    Random random;
    ShapeSearch *shapes;
    size_t shape_count;
    LIST(KernelSearch *) kernel_searches; // of all shapes
    double reported_at;
    size_t reported_trials;
    double advanced_at; // when a report last had a new trial
    bool advised_newer; // a note says what a newer ptxas would open

    Builds *builds;            // builds.c
    TrialQueue *queue;         // trials.c
    Audits *audits;            // audit.c
    Finals finals;             // finals.c
    LIST(PendingProbe) probes; // probes.c
} Search;

bool search_stopped(const Search *search);
void search_progress(Search *search);
void search_warn(Search *search, const char *format, ...) PRINTF_LIKE(2);

// Adds the text to the result's notes, unless it is there already, or NULL or empty.
void search_note(Search *search, const char *text);

// Seconds between two sums over all shapes. It grows with the shapes, so that the sums take the
// same small share of any search.
double search_review_interval(const Search *search);

// NULL if the kernel does not take the shape.
KernelSearch *shape_search_kernel(const ShapeSearch *shape_search, const char *kernel);

enum {
    MOST_SAMPLED = 3
};

// Gives how many `shapes` a guard must hold on. A size that varies within a band differs among
// them, and is odd in one, so it gets no guard.
size_t shape_search_sample(const ShapeSearch *shape_search, Shape shapes[MOST_SAMPLED]);

// The first default that passed, or NULL.
Trial *shape_search_default(const ShapeSearch *shape_search);

// The fastest sound trial without flags, or NULL.
Trial *shape_search_best_plain(const ShapeSearch *shape_search);

// False if max_variants has left the trial out.
bool shape_search_may_ship(const ShapeSearch *shape_search, const Trial *trial);

// Whether they have one code and launch, whatever their parameters are.
bool winner_same_code(const Winner *a, const Winner *b);

// The sound ones, fastest first.
Trials trials_ranked(Arena *arena, const Trials *trials);

// Likewise of all the shape's trials, with only one of those that share a measurement. Dependent
// forms are left out, unless nothing else has passed.
Trials shape_search_ranking(Arena *arena, const ShapeSearch *shape_search);

// Whether the candidate is one that this search may ship: its values are in the manifest's lists,
// it meets the constraints, and any guards hold throughout the band and have room for their twin.
bool kernel_search_offers(const KernelSearch *kernel_search, const Candidate *candidate);

// Reads a candidate that was written down earlier. False unless the kernel search offers it.
bool kernel_search_parse(Arena *arena, const KernelSearch *kernel_search, const char *params,
                         const char *flags, Candidate *candidate);

// Whether there is a trial, it has finished, and it passed.
static inline bool trial_is_sound(const Trial *trial) {
    return trial && trial->result && trial->result->verdict.outcome == OUTCOME_OK;
}

static inline const Shape *trial_shape(const Trial *trial) {
    return trial->kernel_search->shape_search->shape;
}
