#include "search/table/tables.h"

#include "base/clock.h"
#include "base/tournament.h"
#include "kernels/shape.h"
#include "search/run/trials.h"
#include "search/table/rows.h"

#include <math.h>

// A band that has no table yet.
typedef struct {
    const ShapeSearch *anchor;
    BandRows *rows;
} OpenBand;

static bool is_open(const ShapeSearch *shape_search) {
    return entry_is_band(shape_search->entry) && !shape_search->table.made;
}

// In windows, that pays for the two probes of its first row.
static double seconds_for_a_band(const RacePlan *race_plan) {
    static const double IN_BURSTS = 0.8;
    if (!race_plan_is_sustained(race_plan))
        return IN_BURSTS;
    return 2 * PROBE_WINDOWS * (MOST_CONTENDERS + 1) * race_plan_window_seconds(race_plan);
}

double tables_reserve(const Search *search, double budget) {
    static const double MOST_OF_BUDGET = 0.5;
    double bands = 0;
    for (size_t i = 0; i < search->shape_count; i++)
        bands += is_open(&search->shapes[i]);
    return fmin(seconds_for_a_band(search->finals.race_plan) * bands,
                MOST_OF_BUDGET * fmax(budget, 0));
}

static bool refine(Search *search, const OpenBand *bands, size_t count, Error *error) {
    Tournament *queue = tournament_create(search->arena, count);
    for (size_t i = 0; i < count; i++)
        tournament_set(queue, i, rows_worth(bands[i].rows));
    size_t next = 0;
    while (clock_now() < search->options.deadline && !search_stopped(search) &&
           tournament_winner(queue, &next)) {
        if (!rows_cut(search, bands[next].rows, error))
            return false;
        tournament_set(queue, next, rows_worth(bands[next].rows));
    }
    for (size_t i = 0; i < count; i++) {
        if (!rows_settle(search, bands[i].rows, error))
            return false;
    }
    return true;
}

static void write_tables(Search *search, const OpenBand *bands, size_t count) {
    const WeightedShape *first = NULL;
    size_t gaps = 0;
    for (size_t i = 0; i < count; i++) {
        if (!rows_write(search, bands[i].rows) && gaps++ == 0)
            first = bands[i].anchor->entry;
    }
    if (first)
        search_warn(search,
                    "no variant passed throughout %zu of the ranges' bands, such as %s; the "
                    "launcher treats those shapes as untuned",
                    gaps, entry_describe(search->arena, search->op, first));
}

// A winner that was kept from earlier controls has no trials from which another could be chosen.
static bool unseat(Search *search, ShapeSearch *shape_search, Error *error) {
    const Candidate *candidate = shape_search->winner.candidate;
    Verdict verdict = shape_search->overturned;
    const char *finding =
        arena_printf(search->arena, "%s %s won %s, but is now wrong there (%s: %s)",
                     candidate->kernel->name, candidate_params_text(search->arena, candidate),
                     shape_describe(search->arena, search->op, shape_search->shape),
                     outcome_label(verdict.outcome), verdict.detail);
    Trial *trial = trial_find(shape_search, candidate);
    if (!trial)
        return FAIL(error, STATUS_FAILED,
                    "%s. No controls were written; look for a race in the kernel, or search again "
                    "with --force",
                    finding);
    search_warn(search, "%s. It is rejected, and keeps only the other shapes that it won", finding);
    shape_search->winner = (Winner){0};
    shape_search->overturned = (Verdict){OUTCOME_OK};
    return trial_reject(search, trial, verdict, error);
}

static bool unseat_overturned(Search *search, bool *any, Error *error) {
    for (size_t i = 0; i < search->shape_count; i++) {
        if (search->shapes[i].overturned.outcome == OUTCOME_OK)
            continue;
        *any = true;
        if (!unseat(search, &search->shapes[i], error))
            return false;
    }
    return true;
}

bool tables_make(Search *search, bool *reopened, Error *error) {
    *reopened = false;
    size_t open = 0;
    for (size_t i = 0; i < search->shape_count; i++) {
        if (!search->shapes[i].winner.candidate)
            return true;
        open += is_open(&search->shapes[i]);
    }
    if (open == 0)
        return true;
    search->result->progress.activity = "probing the ranges";
    const Showings *showings = contenders_gather(search);
    OpenBand *bands = NEW_ARRAY(search->arena, OpenBand, open);
    size_t count = 0;
    for (size_t i = 0; i < search->shape_count && !search_stopped(search); i++) {
        if (!is_open(&search->shapes[i]))
            continue;
        bands[count] = (OpenBand){&search->shapes[i]};
        if (!rows_open(search, showings, &search->shapes[i], &bands[count].rows, error))
            return false;
        count += rows_count(bands[count].rows) > 0 || !search_stopped(search);
    }
    if (!refine(search, bands, count, error) || !unseat_overturned(search, reopened, error))
        return false;
    if (!*reopened)
        write_tables(search, bands, count);
    return true;
}
