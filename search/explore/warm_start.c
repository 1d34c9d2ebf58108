#include "search/run/steps.h"

#include "controls/cache/trials.h"
#include "controls/drift/kd_tree.h"
#include "kernels/candidate/source_flags.h"
#include "kernels/shape.h"
#include "search/run/dependent.h"
#include "search/run/trials.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// What was learnt before the manifest gained a parameter is still worth trying.
static bool read_earlier(Arena *arena, const KernelSearch *kernel_search, const char *params,
                         const char *flags, Candidate *candidate) {
    return candidate_recall(arena, kernel_search->kernel_space->base.kernel,
                            kernel_search->shape_search->shape, params, flags, candidate) &&
           kernel_search_offers(kernel_search, candidate);
}

static void recall(const KernelSearch *kernel_search, size_t prior, const Candidate *candidate,
                   const CachedTrial *cached) {
    Point point;
    if (candidate->flags.count > 0 ||
        !kernel_space_point(kernel_search->kernel_space, candidate, &point))
        return;
    Samples samples = {(int64_t *)cached->samples_ns, cached->sample_count};
    bool timed = cached->outcome == OUTCOME_OK && samples.count > 0;
    strategy_recall(kernel_search->strategy, prior, &point,
                    timed ? stats_median(&samples) : INFINITY);
}

// Trials of the kernel search's own shape, GPU and conditions are adopted if their code is what the
// candidate compiles to now. All others only guide the strategy.
static bool learn(Search *search, Arena *scratch, KernelSearch *kernel_search,
                  const CachedShape *cached_shape, size_t prior, Error *error) {
    CachedTrials trials;
    if (!cache_trials(search->options.cache, scratch, search->op->name,
                      kernel_search->kernel_space->base.kernel->name, cached_shape, &trials, error))
        return false;
    bool own = prior == PRIOR_OLD_CODE;
    for (size_t i = 0; own && i < trials.count; i++)
        trials_remember(search, kernel_search->shape_search, &trials.items[i]);
    for (size_t i = 0; i < trials.count; i++) {
        const CachedTrial *cached = &trials.items[i];
        Candidate candidate;
        Trial *trial = NULL;
        if (!read_earlier(own ? search->arena : scratch, kernel_search, cached->params,
                          cached->flags, &candidate))
            continue;
        if (own && !trial_issue(search, kernel_search, &candidate, ISSUE_REMEMBERED, &trial, error))
            return false;
        if (!trial)
            recall(kernel_search, prior, &candidate, cached);
    }
    return true;
}

// A cached shape is of use as the very problem of a kernel search, or as a guide whose setting
// differs in 0, 1 or 2 ways: the GPU and the conditions.
enum {
    MOST_DIFFERENCES = 2,
    USE_OWN,
    USE_COUNT,
    USE_NONE = USE_COUNT,
};

// Where the cache has trials of one kernel, arranged for finding the nearest.
typedef struct {
    CachedShapes cached;
    Workload parsed;          // their shapes, in the same order
    KdTree *trees[USE_COUNT]; // of those that have each use
} CacheIndex;

static bool is_being_tuned(const Search *search, const Shape *shape) {
    const Workload *workload = &search->options.objective->workload;
    const WeightedShape *entry = workload_find(workload, shape);
    return entry && search->shapes[entry - workload->shapes.items].kernel_searches.count > 0;
}

static size_t classify(const Search *search, const char *conditions, const CachedShape *cached,
                       Shape *shape) {
    enum {
        FEWEST_TRIALS = 8
    };
    Error unreadable = {0};
    bool readable = shape_parse(search->op, cached->shape, shape, &unreadable);
    error_clear(&unreadable);
    if (!readable)
        return USE_NONE;
    size_t differences = (strcmp(cached->gpu, search->device->name) != 0) +
                         (strcmp(cached->conditions, conditions) != 0);
    // Such a shape is no guide, since it shares what it adopts with those that follow it.
    if (differences == 0 && is_being_tuned(search, shape))
        return USE_OWN;
    return cached->trials < FEWEST_TRIALS ? USE_NONE : differences;
}

static bool index_cache(Arena *arena, const Search *search, const Kernel *kernel, CacheIndex *index,
                        Error *error) {
    *index = (CacheIndex){.parsed = {search->op}};
    if (!cache_shapes(search->options.cache, arena, search->op->name, kernel->name, &index->cached,
                      error))
        return false;
    const char *conditions = trials_conditions(arena, search, kernel);
    size_t count = index->cached.count;
    bool *has_use = NEW_ARRAY(arena, bool, (USE_NONE + 1) * count);
    for (size_t i = 0; i < count; i++) {
        WeightedShape entry = {0};
        has_use[classify(search, conditions, &index->cached.items[i], &entry.shape) * count + i] =
            true;
        PUSH(arena, &index->parsed.shapes, entry);
    }
    for (size_t use = 0; use < USE_COUNT; use++)
        index->trees[use] = kd_tree_create(arena, &index->parsed, &has_use[use * count]);
    return true;
}

typedef struct {
    size_t place;      // in the index
    double remoteness; // OWN, or at least 0: another mix of the same sizes is only a guide
} Relative;

static const double OWN = -1; // the kernel search's own shape, GPU and conditions

typedef LIST(Relative) Relatives;

static int compare_relatives(const void *a, const void *b) {
    const Relative *left = a;
    const Relative *right = b;
    if (left->remoteness != right->remoteness)
        return left->remoteness < right->remoteness ? -1 : 1;
    return (left->place > right->place) - (left->place < right->place);
}

// The shape's own entry and the nearest guides, least remote first.
static Relatives find_relatives(Arena *arena, const CacheIndex *index, const Shape *shape) {
    static const double OTHER_SETTING = 0.5; // counts like a shape 1.6 times as large
    Relatives relatives = {0};
    for (size_t use = 0; use < USE_COUNT; use++) {
        Nearest near = kd_tree_nearest(index->trees[use], shape);
        for (size_t i = 0; i < near.count; i++) {
            const Shape *other = &index->parsed.shapes.items[near.items[i]].shape;
            double distance = shape_distance(index->parsed.op, shape, other);
            if (use != USE_OWN)
                PUSH(arena, &relatives,
                     (Relative){near.items[i], distance + OTHER_SETTING * (double)use});
            else if (shape_compare(shape, other) == 0)
                PUSH(arena, &relatives, (Relative){near.items[i], OWN});
        }
    }
    if (relatives.count > 0)
        qsort(relatives.items, relatives.count, sizeof(Relative), compare_relatives);
    return relatives;
}

static bool learn_from_cache(Search *search, KernelSearch *kernel_search, const CacheIndex *index,
                             Error *error) {
    Arena scratch = {0};
    Relatives relatives = find_relatives(&scratch, index, kernel_search->shape_search->shape);
    bool ok = true;
    for (size_t i = 0, others = 0; ok && i < relatives.count && others < CACHED_NEIGHBOURS; i++) {
        const Relative *relative = &relatives.items[i];
        size_t prior = relative->remoteness == OWN ? PRIOR_OLD_CODE : PRIOR_CACHED + others++;
        ok = learn(search, &scratch, kernel_search, &index->cached.items[relative->place], prior,
                   error);
    }
    arena_free(&scratch);
    return ok;
}

static bool remember_kernel(Search *search, const Kernel *kernel, Error *error) {
    Arena scratch = {0};
    CacheIndex index;
    bool ok = index_cache(&scratch, search, kernel, &index, error);
    for (size_t i = 0; ok && i < search->shape_count && !search_stopped(search); i++) {
        KernelSearch *kernel_search = shape_search_kernel(&search->shapes[i], kernel->name);
        ok = !kernel_search || learn_from_cache(search, kernel_search, &index, error);
    }
    arena_free(&scratch);
    return ok;
}

// A replay with no limit on trials would come to every recorded one anyway.
static bool issue_all_recorded(Search *search, KernelSearch *kernel_search, Error *error) {
    const KernelSpace *kernel_space = kernel_search->kernel_space;
    Records records =
        recording_trials(search->replaying, kernel_space->shape, kernel_space->base.kernel);
    for (size_t i = 0; i < records.count; i++) {
        const Record *record = records.items[i];
        Candidate candidate;
        Trial *trial = NULL;
        if (kernel_search_parse(search->arena, kernel_search, record->params, record->flags,
                                &candidate) &&
            !trial_issue(search, kernel_search, &candidate, ISSUE_PROPOSED, &trial, error))
            return false;
    }
    return true;
}

// A kernel with a shortlist has a better start than its default, unless that is to be the rival.
static bool issue_defaults(Search *search, ShapeSearch *shape_search, Error *error) {
    for (size_t i = 0; i < shape_search->kernel_searches.count; i++) {
        KernelSearch *kernel_search = shape_search->kernel_searches.items[i];
        Trial *trial = NULL;
        bool wanted = !kernel_search->shortlist || shape_search->defaults.count == 0;
        if (wanted && kernel_search_offers(kernel_search, &kernel_search->kernel_space->base) &&
            !trial_issue(search, kernel_search, &kernel_search->kernel_space->base, ISSUE_REQUIRED,
                         &trial, error))
            return false;
        if (trial)
            PUSH(search->arena, &shape_search->defaults, trial);
    }
    return true;
}

// Tries the earlier winner of this shape or, for a new shape, of the nearest.
static bool issue_previous(Search *search, const KdTree *tuned, ShapeSearch *shape_search,
                           Error *error) {
    const Controls *previous = search->options.previous;
    const Variant *variant = NULL;
    double least = INFINITY;
    Nearest near = kd_tree_nearest_in_order(tuned, shape_search->shape);
    for (size_t j = 0; j < near.count; j++) {
        size_t i = near.items[j];
        const Shape *other = &previous->workload.shapes.items[i].shape;
        double distance = shape_compare(shape_search->shape, other) == 0
                              ? OWN
                              : shape_distance(search->op, shape_search->shape, other);
        if (distance < least) {
            least = distance;
            variant = &previous->variants.items[previous->dispatch[i].variant];
        }
    }
    KernelSearch *kernel_search =
        variant ? shape_search_kernel(shape_search, previous->kernels.items[variant->kernel].name)
                : NULL;
    Candidate candidate;
    // Its flags may not be on offer here: constants never are, on a shape with other sizes.
    bool whole = kernel_search && read_earlier(search->arena, kernel_search, variant->params,
                                               variant->flags, &candidate);
    if (!whole && !(kernel_search &&
                    read_earlier(search->arena, kernel_search, variant->params, "", &candidate)))
        return true;
    Issue issue = least == OWN ? ISSUE_REQUIRED : ISSUE_OPTIONAL;
    Trial *trial = NULL;
    if (!trial_issue(search, kernel_search, &candidate, issue, &trial, error))
        return false;
    shape_search->previous = least == OWN && whole ? trial : NULL;
    // To tell what its dependent launch and its other flags are worth.
    Candidate plainer[] = {candidate_base(search->arena, &candidate), candidate};
    plainer[1].flags = (Settings){0};
    for (size_t i = candidate_is_dependent(&candidate) ? 0 : 1; i < COUNT_OF(plainer); i++) {
        if (!trial_issue(search, kernel_search, &plainer[i], ISSUE_OPTIONAL, &trial, error))
            return false;
        if (trial && least == OWN)
            trial->vouched = true;
    }
    return true;
}

// A variant that only a table has would be lost with the cache. On the anchor, it becomes a
// runner-up again.
static bool issue_previous_rows(Search *search, ShapeSearch *shape_search, Error *error) {
    const Controls *previous = search->options.previous;
    const WeightedShape *entry = workload_find(&previous->workload, shape_search->shape);
    if (!entry || !entry_is_band(shape_search->entry) ||
        search->options.objective->workload.max_variants > 0)
        return true;
    const BandTable *table = &previous->dispatch[entry - previous->workload.shapes.items].table;
    for (size_t i = 0; i < table->rows.count; i++) {
        const Variant *variant = &previous->variants.items[table->rows.items[i].variant];
        KernelSearch *kernel_search =
            shape_search_kernel(shape_search, previous->kernels.items[variant->kernel].name);
        Candidate candidate;
        Trial *trial = NULL;
        if (kernel_search &&
            read_earlier(search->arena, kernel_search, variant->params, variant->flags,
                         &candidate) &&
            dependent_is_plain_or_first(search, &candidate) &&
            !trial_issue(search, kernel_search, &candidate, ISSUE_OPTIONAL, &trial, error))
            return false;
        if (trial)
            trial->vouched = true;
    }
    return true;
}

bool warm_start(Search *search, Error *error) {
    const SearchOptions *options = &search->options;
    const Kernels *kernels = &options->objective->kernels;
    for (size_t i = 0; options->cache && i < kernels->count; i++) {
        if (!remember_kernel(search, kernels->items[i], error))
            return false;
    }
    bool has_previous =
        options->previous && operation_same(options->previous->workload.op, search->op);
    const KdTree *tuned =
        has_previous ? kd_tree_create(search->arena, &options->previous->workload, NULL) : NULL;
    for (size_t i = 0; i < search->shape_count; i++) {
        ShapeSearch *shape_search = &search->shapes[i];
        if (!issue_defaults(search, shape_search, error) ||
            (has_previous && shape_search->kernel_searches.count > 0 &&
             !issue_previous(search, tuned, shape_search, error)))
            return false;
    }
    for (size_t i = 0; has_previous && i < search->shape_count; i++) {
        if (!issue_previous_rows(search, &search->shapes[i], error))
            return false;
    }
    for (size_t i = 0;
         search->replaying && options->trials == 0 && i < search->kernel_searches.count; i++) {
        if (!issue_all_recorded(search, search->kernel_searches.items[i], error))
            return false;
    }
    return true;
}
