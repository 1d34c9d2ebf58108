#include "search/table/contenders.h"

#include "kernels/candidate/cost.h"
#include "kernels/runtime/predict.h"
#include "search/run/audit.h"

#include "kernels/candidate/estimate.h"
#include "kernels/candidate/source_flags.h"
#include "search/run/dependent.h"

#include <math.h>

bool contender_admits(const Search *search, const Contender *contender, const Shape *shape) {
    return plan_admits(contender->winner->plan, search->op, shape, search->device, NULL, NULL);
}

double contender_cost(const Search *search, const Contender *contender, const Shape *shape) {
    tc_facts facts = {search->device->sms, search->device->shared_max};
    return tc_cost(contender->cost.words, contender->cost.count, &facts, shape->field);
}

static const Kernel *kernel_of(const Showing *showing) {
    return showing->contender->winner->candidate->kernel;
}

void showings_temper(Showings *showings) {
    for (Showing *own = showings->items; own < showings->items + showings->count; own++) {
        const Showing *fastest = own;
        for (size_t i = 0; i < showings->count; i++) {
            const Showing *other = &showings->items[i];
            if (kernel_of(other) == kernel_of(own) && other->rate.ns < fastest->rate.ns)
                fastest = other;
        }
        double ns = tc_predict(fastest->rate, own->rate.cost, own->rate.ns, 1);
        if (estimate_params(kernel_of(own)) != 0 && ns < DBL_MAX)
            own->rate.ns = ns;
    }
}

typedef struct {
    Search *search;
    Map by_code;
} Gatherer;

// The contender with the winner's code and launch. A new one is like `fresh`.
static Contender *find_or_add(Gatherer *gatherer, Contender fresh) {
    Arena *arena = gatherer->search->arena;
    const Digest key[] = {fresh.winner->build->code, plan_digest(fresh.winner->plan)};
    Contender *contender = map_get(&gatherer->by_code, key, sizeof key);
    if (!contender) {
        contender = arena_copy(arena, &fresh, sizeof fresh);
        contender->cost.words =
            arena_copy(arena, fresh.cost.words, fresh.cost.count * sizeof *fresh.cost.words);
        map_put(&gatherer->by_code, key, sizeof key, contender);
    }
    return contender;
}

static void add_winner(Gatherer *gatherer, const ShapeSearch *shape_search, Winner *winner,
                       Showings *showings) {
    Search *search = gatherer->search;
    Arena scratch = {0};
    Expr cost = cost_make(&scratch, winner->candidate, search->device, shape_search->shape);
    Contender *contender = find_or_add(gatherer, (Contender){winner, cost});
    arena_free(&scratch);
    contender->winner->tuned_only |= winner->tuned_only;
    tc_rate rate = {(double)shape_search->winner.evidence.time.median_ns,
                    contender_cost(search, contender, shape_search->shape)};
    PUSH(search->arena, showings, (Showing){contender, rate, true});
}

// A trial does not show what a dependent form gains between two calls.
static double chained_ns(const Trial *trial, bool dependent) {
    static const double OVERLAP_NS = 1000;
    static const double MOST_OF_CALL = 0.1;
    double ns = trial->result->ns;
    return dependent ? ns - fmin(OVERLAP_NS, MOST_OF_CALL * ns) : ns;
}

// Trials are timed alone and winners in chains, so the trials' times are scaled to the winner's.
static void add_runners_up(Gatherer *gatherer, const ShapeSearch *shape_search,
                           Showings *showings) {
    Search *search = gatherer->search;
    Arena scratch = {0};
    Map costs[] = {{.arena = &scratch}, {.arena = &scratch}}; // of ordinary and dependent launches
    const Expr *own = &showings->items[0].contender->cost;
    for (size_t i = 0; i < COUNT_OF(costs); i++)
        map_put(&costs[i], own->words, own->count * sizeof *own->words, showings);
    Trials ranking = trials_ranked(&scratch, &shape_search->trials);
    for (size_t i = 0; i < ranking.count; i++) {
        Trial *trial = ranking.items[i];
        double slowness =
            chained_ns(trial, candidate_is_dependent(&trial->candidate)) /
            chained_ns(ranking.items[0], candidate_is_dependent(shape_search->winner.candidate));
        if (!dependent_is_plain_or_first(search, &trial->candidate))
            continue;
        Expr cost = cost_make(&scratch, &trial->candidate, search->device, shape_search->shape);
        Map *known = &costs[candidate_is_dependent(&trial->candidate)];
        if (map_get(known, cost.words, cost.count * sizeof *cost.words))
            continue;
        map_put(known, cost.words, cost.count * sizeof *cost.words, showings);
        Winner *winner = NEW(search->arena, Winner);
        *winner = (Winner){&trial->candidate, &trial->shared->build, &trial->plan};
        Contender *contender = find_or_add(gatherer, (Contender){winner, cost, trial});
        tc_rate rate = {slowness * showings->items[0].rate.ns,
                        contender_cost(search, contender, shape_search->shape)};
        PUSH(search->arena, showings, (Showing){contender, rate});
    }
    showings_temper(showings);
    arena_free(&scratch);
}

const Showings *contenders_gather(Search *search) {
    Gatherer gatherer = {search, {.arena = search->arena}};
    Showings *all = NEW_ARRAY(search->arena, Showings, search->shape_count);
    for (size_t i = 0; i < search->shape_count; i++) {
        ShapeSearch *shape_search = &search->shapes[i];
        add_winner(&gatherer, shape_search, &shape_search->winner, &all[i]);
        if (shape_search->winner.twin)
            add_winner(&gatherer, shape_search, shape_search->winner.twin, &all[i]);
    }
    bool limited = search->options.objective->workload.max_variants > 0;
    for (size_t i = 0; i < search->shape_count && !limited; i++)
        add_runners_up(&gatherer, &search->shapes[i], &all[i]);
    return all;
}

// A kernel may need a size to be a multiple of something. `step` is 1 or -1.
static bool move_corner(const Search *search, const Contender *contender, const Box *box,
                        int64_t step, Shape *corner) {
    enum {
        LARGEST_TILE = 256
    };
    for (int64_t offset = 0; offset < LARGEST_TILE; offset++) {
        for (size_t i = 0; i < search->op->field_count; i++) {
            Shape moved = *corner;
            moved.field[i] += step * offset;
            if (search->op->fields[i].varies && box_contains(box, &moved) &&
                contender_admits(search, contender, &moved)) {
                *corner = moved;
                return true;
            }
        }
    }
    return false;
}

bool contender_fit(const Search *search, const Contender *contender, Box *box) {
    return move_corner(search, contender, box, -1, &box->to) &&
           move_corner(search, contender, box, 1, &box->from);
}

bool contender_audit(Search *search, Contender *contender, Error *error) {
    Trial *trial = contender->unaudited;
    contender->unaudited = NULL;
    bool general = false;
    if (!trial)
        return true;
    if ((trial_is_sound(trial) && !audit_trial(search, trial, error)) ||
        (trial_is_sound(trial) && !audit_ragged(search, trial, &general, error)))
        return false;
    contender->winner->tuned_only |= !general;
    return true;
}
