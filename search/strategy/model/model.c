// The default strategy: after a few random starts, the point of the greatest expected improvement.
//
// This is Bayesian optimisation. features.h turns a point into numbers. gaussian.h is a Gaussian
// process over those, and fit.h fits its scales. surrogate.h keeps one such process for a problem,
// at a bounded cost. Each prior has a surrogate of its own, whose prediction is a further input, a
// "guide", to the problem's. acquisition.h gives a point's expected improvement, and maximize.h
// looks for the point that has most. A centred space starts and ends as centred.h says.
#include "search/strategy/model/centred.h"
#include "search/strategy/model/maximize.h"

#include <math.h>

static const size_t RANDOM_STARTS = 8;

// With guides, only every so many of the starts is random. Those show when the guides mislead.
static const size_t GUIDED_STARTS_PERIOD = 4;

// The model has something to say once this many times are in.
static const size_t LEAST_OBSERVED = 4;

// Most proposals seek a clear gain, so that a better region is found before this one is polished.
// Every so many take any gain, as do all while guides have already shown the region.
static const float BOLD_MARGIN = 0.6F;
static const size_t POLISH_PERIOD = 4;
static const size_t GUIDED_POLISH_TRIALS = 24;

// In a centred space, every so many proposals show which of the best point's values matter.
static const size_t PLAINER_PERIOD = 6;

static const size_t SEARCH_ROUNDS = 4;

// A trial that needs no compiling is worth making for this share of a proposal's worth.
static const double PICK_SHARE = 0.05;

typedef struct {
    Acquisition acquisition;
    Maximizer maximizer;
} Model;

static Model *get_model(Strategy *strategy) {
    if (!strategy->state) {
        Model *model = NEW(strategy->arena, Model);
        model->acquisition =
            acquisition_create(strategy->arena, strategy->space, &strategy->observed);
        model->maximizer = (Maximizer){.strategy = strategy, .acquisition = &model->acquisition};
        strategy->state = model;
    }
    return strategy->state;
}

static Model *updated_model(Strategy *strategy, float margin) {
    Model *model = get_model(strategy);
    acquisition_update(&model->acquisition, strategy->pending.items, strategy->pending.count,
                       margin);
    return model;
}

static bool is_informed(const Strategy *strategy, const Surrogate *own) {
    if (own->guide_count > 0)
        return true;
    return strategy->taken.count >= RANDOM_STARTS && own->leader_count > 0 &&
           strategy->observed.list.count >= LEAST_OBSERVED;
}

static bool wants_random_start(const Strategy *strategy, const Surrogate *own) {
    size_t trial = strategy->taken.count + 1;
    return !is_informed(strategy, own) ||
           (trial <= RANDOM_STARTS && trial % GUIDED_STARTS_PERIOD == 0);
}

static float choose_margin(Strategy *strategy) {
    size_t trial = strategy->taken.count + 1;
    bool guided = get_model(strategy)->acquisition.prior_count > 0;
    if (trial % POLISH_PERIOD == 0 || (guided && trial <= GUIDED_POLISH_TRIALS))
        return 0;
    return BOLD_MARGIN;
}

// Untried values take two turns in three, and the model combines them in the third. With guides it
// has something to say sooner, and takes every other turn.
static bool propose_near_centre(Strategy *strategy, Point *point) {
    bool guided = get_model(strategy)->acquisition.prior_count > 0 &&
                  updated_model(strategy, 0)->acquisition.own.guide_count > 0;
    bool informed = guided || strategy->observed.list.count >= RANDOM_STARTS;
    bool models_turn = informed && strategy->taken.count % (guided ? 2 : 3) == 0;
    if (strategy->taken.count % PLAINER_PERIOD == 1 && centred_plainer(strategy, point))
        return true;
    if (!models_turn && centred_untried(strategy, point))
        return true;
    if (informed && !centred_has_stalled(strategy)) {
        Model *model = updated_model(strategy, 0);
        maximize_acquisition(&model->maximizer, SEARCH_ROUNDS);
        *point = model->maximizer.shortlist[0].point;
        if (model->maximizer.shortlist_count > 0)
            return true;
    }
    return centred_untried(strategy, point) || centred_neighbour(strategy, point);
}

static bool propose(Strategy *strategy, Point *point) {
    if (strategy->space->centred)
        return propose_near_centre(strategy, point);
    Model *model = updated_model(strategy, choose_margin(strategy));
    if (wants_random_start(strategy, &model->acquisition.own) &&
        strategy_enumerate(strategy, point))
        return true;
    maximize_acquisition(&model->maximizer, SEARCH_ROUNDS);
    if (model->maximizer.shortlist_count == 0)
        return strategy_enumerate(strategy, point);
    *point = model->maximizer.shortlist[0].point;
    return true;
}

static bool pick(Strategy *strategy, const Point *offers, size_t count, size_t *picked) {
    size_t first = 0;
    while (first < count && strategy_has_taken(strategy, &offers[first]))
        first++;
    if (first == count)
        return false;
    Model *model = updated_model(strategy, 0);
    double best = -INFINITY;
    for (size_t i = first; i < count; i++) {
        if (strategy_has_taken(strategy, &offers[i]))
            continue;
        double value = acquisition_value(&model->acquisition, &offers[i], best);
        if (value > best) {
            best = value;
            *picked = i;
        }
    }
    if (best == -INFINITY)
        return false;
    if (!is_informed(strategy, &model->acquisition.own))
        return true;
    maximize_acquisition(&model->maximizer, 1);
    return model->maximizer.shortlist_count == 0 ||
           best >= model->maximizer.shortlist[0].value + log(PICK_SHARE);
}

static void recall(Strategy *strategy, size_t prior, const Point *point, double time) {
    acquisition_recall(&get_model(strategy)->acquisition, prior, point, time);
}

const StrategyKind MODEL_STRATEGY = {"model", .propose = propose, .pick = pick, .recall = recall};
