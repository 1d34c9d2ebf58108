#include "search/explore/interiors.h"

#include "kernels/candidate/cost.h"
#include "kernels/candidate/estimate.h"
#include "kernels/runtime/predict.h"
#include "kernels/shape.h"
#include "search/run/dependent.h"

#include <math.h>
#include <string.h>

enum {
    CHOICES = 3, // on one size
    MOST_RANKED = 24
};

typedef struct {
    KernelSearch *kernel_search;
    Candidate candidate;
} Fit;

struct Interiors {
    size_t walked; // of the search's kernel searches
    LIST(Fit) fits[CHOICES];
    size_t taken[CHOICES];
};

Interiors *interiors_create(Arena *arena) {
    return NEW(arena, Interiors);
}

// The parameters that the estimate does not read are those that the manifest prefers or else the
// leader's, as far as the tile allows.
static bool complete(const Search *search, const Candidate *leader, const Shape *shape,
                     Candidate *candidate) {
    estimate_adopt(candidate, leader, search->device, shape);
    return estimate_prefer(candidate, search->device, shape);
}

static double estimate_on(const Search *search, const Candidate *candidate, const Shape *shape) {
    Arena scratch = {0};
    Expr cost = cost_make(&scratch, candidate, search->device, shape);
    tc_facts facts = {search->device->sms, search->device->shared_max};
    double estimate = tc_cost(cost.words, cost.count, &facts, shape->field);
    arena_free(&scratch);
    return estimate;
}

static size_t count_differences(const int64_t *params, const Candidate *leader) {
    size_t count = 0;
    for (size_t i = 0; i < leader->kernel->param_count; i++)
        count += params[i] != leader->params[i];
    return count;
}

// Of the settings from `*next` on that have one estimate, the one that is most like the leader.
static const EstimatedSetting *take_ties(const EstimatedSettings *ranking, const Candidate *leader,
                                         size_t *next) {
    const EstimatedSetting *pick = &ranking->items[*next];
    for (; *next < ranking->count && ranking->items[*next].estimate == pick->estimate; ++*next) {
        const EstimatedSetting *tie = &ranking->items[*next];
        if (count_differences(tie->params, leader) < count_differences(pick->params, leader))
            pick = tie;
    }
    return pick;
}

// Lists the best settings on the shape that promise to beat the leader. `best` becomes the first.
static void add_fits(Search *search, Interiors *interiors, KernelSearch *kernel_search,
                     const Shape *shape, Candidate *best) {
    static const double WORTHWHILE = 0.98;
    static const double REACH = 1.05;
    const Candidate *leader = &kernel_search->best->candidate;
    Candidate candidate = candidate_default(leader->kernel, shape);
    Arena scratch = {0};
    EstimatedSettings ranking =
        estimate_rank(&scratch, &candidate, search->device, shape, MOST_RANKED);
    double limit = WORTHWHILE * estimate_on(search, leader, shape);
    for (size_t next = 0, choice = 0; next < ranking.count && choice < CHOICES;) {
        const EstimatedSetting *setting = take_ties(&ranking, leader, &next);
        memcpy(candidate.params, setting->params, sizeof candidate.params);
        if ((double)setting->estimate >= limit || !complete(search, leader, shape, &candidate))
            continue;
        if (choice == 0)
            *best = candidate;
        limit = fmin(limit, REACH * (double)setting->estimate);
        PUSH(search->arena, &interiors->fits[choice], (Fit){kernel_search, candidate});
        choice++;
    }
    arena_free(&scratch);
}

// No setting gets faster as the sizes grow, so one that is best stays so until its estimate rises.
static void walk(Search *search, Interiors *interiors, KernelSearch *kernel_search) {
    static const double STRIDE = 0.025; // which is less than from one width of tile to the next
    static const double MOST_STEPS = 32;
    static const double RISE = 1.02;
    Box box = entry_box(kernel_search->shape_search->entry);
    double length = log(shape_cost(search->op, &box.to) / shape_cost(search->op, &box.from));
    size_t steps = (size_t)fmin(ceil(length / STRIDE), MOST_STEPS);
    Candidate best = kernel_search->best->candidate;
    double level = -1;
    for (size_t step = 0; step < steps; step++) {
        Shape shape = box_diagonal(&box, (double)step / (double)steps);
        if (estimate_on(search, &best, &shape) <= RISE * level)
            continue;
        best = kernel_search->best->candidate;
        add_fits(search, interiors, kernel_search, &shape, &best);
        level = estimate_on(search, &best, &shape);
    }
}

static bool is_worth_a_walk(const KernelSearch *kernel_search) {
    static const double CONTENDER = 1.05;
    const ShapeSearch *shape_search = kernel_search->shape_search;
    return entry_is_band(shape_search->entry) && kernel_search->best &&
           estimate_params(kernel_search->best->candidate.kernel) != 0 &&
           kernel_search->best->result->ns <= CONTENDER * shape_search->best->result->ns;
}

KernelSearch *interiors_next(Search *search, Interiors *interiors, Candidate *candidate) {
    if (search->options.objective->workload.max_variants > 0)
        return NULL; // then only winners serve
    while (interiors->taken[0] == interiors->fits[0].count &&
           interiors->walked < search->kernel_searches.count) {
        KernelSearch *kernel_search = search->kernel_searches.items[interiors->walked++];
        if (is_worth_a_walk(kernel_search))
            walk(search, interiors, kernel_search);
    }
    for (size_t i = 0; i < CHOICES; i++) {
        if (interiors->taken[i] == interiors->fits[i].count)
            continue;
        const Fit *fit = &interiors->fits[i].items[interiors->taken[i]++];
        *candidate = dependent_first_form(search, &fit->candidate);
        return fit->kernel_search;
    }
    return NULL;
}
