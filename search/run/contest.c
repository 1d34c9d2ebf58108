#include "search/run/contest.h"

#include "search/measure/evidence.h"
#include "search/run/audit.h"
#include "search/run/trials.h"

bool contest_find_culprit(Contest *contest, const Trials *entrants, Verdict verdict, Error *error) {
    contest->voided = true;
    contest->trouble = verdict.detail;
    for (size_t i = 0; i < entrants->count; i++) {
        entrants->items[i]->result->audited = false;
        if (!audit_trial(contest->search, entrants->items[i], error))
            return false;
        if (!trial_is_sound(entrants->items[i]))
            contest->trouble = NULL;
    }
    return true;
}

bool contest_race(Contest *contest, const Trials *entrants, Race *race, Error *error) {
    Search *search = contest->search;
    Entrant *raced = NEW_ARRAY(search->arena, Entrant, entrants->count);
    for (size_t i = 0; i < entrants->count; i++)
        raced[i] = trial_entrant(search, entrants->items[i]);
    race->entrants = raced;
    race->count = entrants->count;
    if (!race_recorded(search->options.source, search->options.recording,
                       contest->shape_search->shape, race, error) ||
        !trials_collect(search, 0, error)) // which keeps the compilers at the dependent forms
        return false;
    search_progress(search);
    return race->verdict.outcome == OUTCOME_OK ||
           contest_find_culprit(contest, entrants, race->verdict, error);
}
