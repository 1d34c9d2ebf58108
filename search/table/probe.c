#include "search/table/probe.h"

#include "kernels/shape.h"
#include "search/measure/evidence.h"
#include "search/run/audit.h"

#include <math.h>

// The contenders that are still in a probe, and then perhaps the vendor library.
typedef struct {
    Search *search;
    const Contenders *contenders;
    const Shape *shape;
    Entrant entrants[MOST_CONTENDERS + 1];
    Contender *entered[MOST_CONTENDERS];
    size_t count;
} Lineup;

static void disqualify(Search *search, Winner *winner, const Shape *shape, const Verdict *verdict) {
    const Candidate *candidate = winner->candidate;
    const Workload *workload = &search->options.objective->workload;
    const WeightedShape *entry = workload_find(workload, shape);
    ShapeSearch *tuned = entry ? &search->shapes[entry - workload->shapes.items] : NULL;
    audit_narrow(search, winner, *verdict);
    winner->tuned_only = true; // also if it is a runner-up
    if (tuned && winner_same_code(&tuned->winner, winner)) {
        tuned->overturned = *verdict;
        return;
    }
    search_warn(
        search,
        "%s %s is right on the shapes that it was tuned for, but not on %s (%s: %s). The launcher "
        "will send it no others. To lift that, add the missing condition to 'requires' in "
        "%s",
        candidate->kernel->name, candidate_params_text(search->arena, candidate),
        shape_describe(search->arena, search->op, shape), outcome_label(verdict->outcome),
        verdict->detail, candidate->kernel->path);
}

// Enters each contender that passes the check of that stage. A replay has only those that the
// recorded search checked here.
static bool line_up(Lineup *lineup, Stage stage, Error *error) {
    Search *search = lineup->search;
    TimingSource *source = search->options.source;
    lineup->count = 0;
    for (size_t i = 0; i < lineup->contenders->count; i++) {
        Winner *winner = lineup->contenders->items[i]->winner;
        Entrant entrant = {winner->candidate,
                           build_program(search->arena, winner->build, winner->plan)};
        if (winner->tuned_only ||
            !contender_admits(search, lineup->contenders->items[i], lineup->shape) ||
            (search->replaying &&
             !recording_find(search->replaying, STAGE_PROBE, lineup->shape, &entrant)))
            continue;
        Verdict verdict;
        if (!source->audit(source, stage, lineup->shape, &entrant, &verdict, error))
            return false;
        if (verdict.outcome == OUTCOME_OK) {
            lineup->entered[lineup->count] = lineup->contenders->items[i];
            lineup->entrants[lineup->count++] = entrant;
            continue;
        }
        if (search->options.recording)
            recording_add(search->options.recording, STAGE_PROBE, lineup->shape, &entrant, verdict,
                          NULL);
        if (verdict.outcome != OUTCOME_LAUNCH_REFUSED && verdict.outcome != OUTCOME_OUT_OF_MEMORY)
            disqualify(search, winner, lineup->shape, &verdict);
    }
    return true;
}

// Long calls vary little, and windows are dear.
static size_t count_rounds(const Search *search, const ShapeSearch *anchor) {
    static const int64_t LONG_NS = 60000;
    if (race_plan_is_sustained(search->finals.race_plan))
        return PROBE_WINDOWS;
    return anchor->winner.evidence.time.median_ns > LONG_NS ? 4 : 6;
}

// From the anchor's time, which spares the race a round that would find it out.
static size_t chain_at(const Search *search, const ShapeSearch *anchor, const Shape *shape) {
    static const double LONG_CALL = 250e-6;
    double share = shape_roofline(search->op, shape) / shape_roofline(search->op, anchor->shape);
    double seconds = 1e-9 * (double)anchor->winner.evidence.time.median_ns * share;
    return seconds >= LONG_CALL ? 1 : race_plan_chain(seconds, seconds);
}

// The median of the first half of the samples, or of the rest.
static double half_median(const Samples *samples, bool second) {
    size_t half = samples->count / 2;
    Samples part = {samples->items + (second ? half : 0), second ? samples->count - half : half};
    return stats_median(&part);
}

static void read_race(const Lineup *lineup, const Race *race, Probed *probed) {
    Search *search = lineup->search;
    const Samples *scores = race_scores(race);
    double vendor = race->count > lineup->count ? stats_median(&scores[lineup->count]) : 0;
    for (size_t i = 0; i < lineup->count; i++) {
        contenders_add(&probed->contenders, lineup->entered[i]);
        probed->scores[i] = half_median(&scores[i], false);
        probed->reports[i] = (Probe){llround(half_median(&race->samples[i], true)),
                                     vendor / half_median(&scores[i], true)};
        tc_rate rate = {stats_median(&race->samples[i]),
                        contender_cost(search, lineup->entered[i], lineup->shape)};
        PUSH(search->arena, &probed->showings, (Showing){lineup->entered[i], rate});
    }
    showings_temper(&probed->showings);
}

const Probe *probed_report(const Probed *probed, const Contender *contender) {
    for (size_t i = 0; i < probed->contenders.count; i++) {
        if (probed->contenders.items[i] == contender)
            return &probed->reports[i];
    }
    return NULL;
}

double probed_score(const Probed *probed, const Contender *contender) {
    const Probe *report = probed_report(probed, contender);
    return report ? probed->scores[report - probed->reports] : 0;
}

static bool is_whole(const Race *race) {
    for (size_t i = 0; i < race->count; i++) {
        if (race->samples[i].count < 2)
            return false;
    }
    return true;
}

bool probe_shape(Search *search, const ShapeSearch *anchor, const Contenders *contenders,
                 const Shape *shape, const Probed **probed, Error *error) {
    enum {
        MOST_BREAKDOWNS = 3
    };
    TimingSource *source = search->options.source;
    Probed *result = NEW(search->arena, Probed);
    result->shape = *shape;
    *probed = result;
    Lineup lineup = {search, contenders, &result->shape};
    VendorOffer offer = {0};
    if (anchor->winner.evidence.rivals[RIVAL_VENDOR_FIRST].measured &&
        !source->vendor(source, STAGE_PROBE, shape, &offer, error))
        return false;
    // After a race has broken down, an audit finds the entrant that fails only now and then. The
    // last try is without the vendor library, which may be that entrant.
    Race race = {0};
    for (int tries = 0; tries < MOST_BREAKDOWNS; tries++) {
        if (!line_up(&lineup, tries == 0 ? STAGE_PROBE : STAGE_AUDIT, error))
            return false;
        if (lineup.count == 0)
            return true;
        lineup.entrants[lineup.count] = (Entrant){.vendor = RIVAL_VENDOR_FIRST};
        bool rivalled = offer.available && tries + 1 < MOST_BREAKDOWNS;
        race = (Race){STAGE_PROBE, lineup.entrants, lineup.count + rivalled,
                      count_rounds(search, anchor), .chain = chain_at(search, anchor, shape)};
        if (!race_recorded(source, search->options.recording, shape, &race, error))
            return false;
        search_progress(search);
        if (race.verdict.outcome != OUTCOME_OK)
            continue;
        if (is_whole(&race))
            read_race(&lineup, &race, result);
        return true;
    }
    return FAIL(
        error, STATUS_FAILED, "the race on %s broke down %d times, and no entrant fails alone: %s",
        shape_describe(search->arena, search->op, shape), MOST_BREAKDOWNS, race.verdict.detail);
}
