#include "search/run/rivals.h"

#include "kernels/candidate/settings.h"
#include "kernels/shape.h"
#include "search/measure/evidence.h"
#include "search/run/entrants.h"
#include "search/run/fixed_sizes.h"
#include "search/run/trials.h"

static Trial *without_flags(const Trial *trial) {
    Candidate plain = trial->candidate;
    plain.flags = (Settings){0};
    return trial->candidate.flags.count > 0 ? trial_find(trial->kernel_search->shape_search, &plain)
                                            : NULL;
}

// Without the passes too, since the default compiler may lack some. False if it has no other.
static bool with_default_compiler(Arena *arena, const Trial *trial, Candidate *usual) {
    Candidate parent = candidate_parent(arena, &trial->candidate);
    *usual = candidate_with_default_compiler(arena, &parent);
    return usual->flags.count < parent.flags.count;
}

// The shape's best trial, if the cap keeps it from shipping in any form.
static Trial *uncapped(const ShapeSearch *shape_search, const Trial *winner) {
    Trial *best = shape_search->best;
    return shape_search_may_ship(shape_search, best) || winner->base == best ? NULL : best;
}

Trial *rivals_find(const Contest *contest, const Trial *trial, Rival rival) {
    const ShapeSearch *shape_search = contest->shape_search;
    Candidate usual;
    switch (rival) {
    case RIVAL_DEFAULT:
        return shape_search_default(shape_search);
    case RIVAL_NO_FLAGS:
        return without_flags(trial);
    case RIVAL_UNCAPPED:
        return uncapped(shape_search, trial);
    case RIVAL_DEFAULT_COMPILER:
        return with_default_compiler(contest->search->arena, trial, &usual)
                   ? trial_find(shape_search, &usual)
                   : NULL;
    case RIVAL_NO_PASSES:
        return trial->parent;
    case RIVAL_BEST_PLAIN:
        return candidate_has_passes(&trial->candidate) ? contest->best_plain : NULL;
    default:
        return NULL;
    }
}

Trials rivals_plainer(const Contest *contest, const Trial *trial) {
    Trial *all[] = {rivals_find(contest, trial, RIVAL_BEST_PLAIN),
                    without_flags(trial),
                    rivals_find(contest, trial, RIVAL_DEFAULT_COMPILER),
                    trial->parent,
                    fixed_sizes_sibling(trial),
                    trial->base};
    Trials tried = {0};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        if (all[i])
            PUSH(contest->search->arena, &tried, all[i]);
    }
    return tried;
}

static bool require(Search *search, const Trial *beside, const Candidate *candidate, Trial **trial,
                    Error *error) {
    return trial_issue(search, beside->kernel_search, candidate, ISSUE_REQUIRED, trial, error);
}

// Requiring the trial itself brings its parent.
bool rivals_try_default_compiler(Search *search, const Trials *trials, Error *error) {
    for (size_t i = 0; i < trials->count; i++) {
        const Trial *trial = trials->items[i];
        Candidate usual;
        Trial *tried = NULL;
        if (!require(search, trial, &trial->candidate, &tried, error) ||
            (with_default_compiler(search->arena, trial, &usual) &&
             !require(search, trial, &usual, &tried, error)))
            return false;
    }
    return trials_await(search, error);
}

// The trials of a report's race, with one entrant for each code and launch.
typedef struct {
    Search *search;
    Trials trials;
    Entrant entrants[1 + RIVAL_COUNT + MOST_OMISSIONS];
} Lineup;

// NULL if the trial cannot be raced.
static const Entrant *line_up(Lineup *lineup, Trial *trial) {
    if (!entrants_can_race(lineup->search, trial))
        return NULL;
    size_t place = 0;
    while (place < lineup->trials.count && lineup->trials.items[place]->result != trial->result)
        place++;
    if (place == lineup->trials.count) {
        PUSH(lineup->search->arena, &lineup->trials, trial);
        lineup->entrants[place] = trial_entrant(lineup->search, trial);
    }
    return &lineup->entrants[place];
}

// Requires the winner without each pass. `trials` has a place for each flag.
static bool try_omissions(Search *search, const Trial *winner, Trial **trials, Error *error) {
    const Settings *flags = &winner->candidate.flags;
    for (size_t i = 0; i < flags->count; i++) {
        if (setting_kind(flags->items[i].name) != SETTING_PASS)
            continue;
        Candidate without =
            candidate_with_flag(search->arena, &winner->candidate, flags->items[i].name, "default");
        if (!require(search, winner, &without, &trials[i], error))
            return false;
    }
    return true;
}

static void line_up_omissions(Lineup *lineup, const Trial *winner, Trial **trials,
                              ReportRace *report) {
    Arena *arena = lineup->search->arena;
    const Settings *flags = &winner->candidate.flags;
    for (size_t i = 0; i < flags->count && report->without.count < MOST_OMISSIONS; i++) {
        const Entrant *entrant = line_up(lineup, trials[i]);
        if (!entrant)
            continue;
        report->omitted[report->without.count] = entrant;
        PUSH(arena, &report->without,
             (Omission){arena_printf(arena, "%s=%s", flags->items[i].name, flags->items[i].value)});
    }
}

// Its parent and the best plain one join. With one pass, that parent is also its only omission.
double rivals_passes_cost(const Search *search, const Trial *winner, size_t rounds) {
    size_t passes = candidate_count(&winner->candidate, SETTING_PASS);
    size_t omissions = passes > 1 ? passes : 0;
    size_t entrants = passes > 0 ? omissions + 2 : 0;
    return builds_assembly_seconds(search->builds, omissions) +
           race_plan_samples_cost(search->finals.race_plan, entrants * rounds,
                                  winner->result->ns * 1e-9);
}

double rivals_race_cost(const Search *search, const Trial *winner, size_t rounds) {
    enum {
        ALIKE = 3 // entrants about as fast as the winner, as a rule: itself and the vendor's two
    };
    const RacePlan *race_plan = search->finals.race_plan;
    const Trial *fallback = shape_search_default(winner->kernel_search->shape_search);
    return race_plan_samples_cost(race_plan, ALIKE * rounds, winner->result->ns * 1e-9) +
           (fallback ? race_plan_samples_cost(race_plan, rounds, fallback->result->ns * 1e-9) : 0) +
           rivals_passes_cost(search, winner, rounds);
}

bool rivals_race(Contest *contest, Trial *winner, Evidence *evidence, Error *error) {
    Search *search = contest->search;
    ShapeSearch *shape_search = contest->shape_search;
    Trial **omissions = NEW_ARRAY(search->arena, Trial *, winner->candidate.flags.count);
    if (!try_omissions(search, winner, omissions, error) ||
        !rivals_try_default_compiler(search, &(Trials){&winner, 1, 1}, error))
        return false;
    Lineup lineup = {search, .entrants = {trial_entrant(search, winner)}};
    PUSH(search->arena, &lineup.trials, winner);
    ReportRace report = {&lineup.entrants[0], .rounds = contest->rounds,
                         .recording = search->options.recording};
    for (Rival i = 0; i < RIVAL_COUNT; i++)
        report.rivals[i] = line_up(&lineup, rivals_find(contest, winner, i));
    line_up_omissions(&lineup, winner, omissions, &report);
    if (!evidence_race(search->options.source, shape_search->shape, &report, error))
        return false;
    if (report.verdict.outcome != OUTCOME_OK)
        return contest_find_culprit(contest, &lineup.trials, report.verdict, error);
    // A race that was cut short is no evidence: its rounds were to be fixed beforehand.
    if (!search_stopped(search) || report.evidence.rounds == (int64_t)contest->rounds)
        *evidence = report.evidence;
    if (report.vendor.available)
        search->finals.vendor = report.vendor.detail;
    else if (search->op->vendor && search->finals.vendor_absences++ == 0)
        search_warn(search, "no %s baseline for %s: %s", search->op->vendor,
                    shape_describe(search->arena, search->op, shape_search->shape),
                    report.vendor.detail);
    return true;
}
