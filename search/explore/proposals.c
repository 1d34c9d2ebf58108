#include "search/explore/proposals.h"

#include "search/run/trials.h"

#include <string.h>

// One in this many of a kernel search's trials is of code that it has not tried, if any is
// compiled. Another is of its shortlist, while that lasts, and so are its first few.
enum {
    SURVEY_EVERY = 3,
    FIRST_ESTIMATED = 8
};

static bool issue_point(Search *search, KernelSearch *kernel_search, const Point *point,
                        Error *error) {
    Candidate candidate = kernel_space_candidate(kernel_search->kernel_space, point);
    Trial *trial = NULL;
    return trial_issue(search, kernel_search, &candidate, ISSUE_PROPOSED, &trial, error);
}

// A point that needs no compiling: some compiled code, mostly with the best run-time values so far.
static bool draw_offer(Search *search, const KernelSearch *kernel_search, bool untried_code,
                       Point *point) {
    const Candidate *best =
        kernel_search->best ? &kernel_search->best->candidate : &kernel_search->kernel_space->base;
    const SharedBuilds *usable = builds_usable(search->builds);
    const SharedBuild *shared = usable->items[random_below(&search->random, usable->count)];
    Candidate candidate = shared->candidate;
    if ((untried_code && map_get(&kernel_search->builds_tried, &shared->key, sizeof shared->key)) ||
        candidate.kernel != best->kernel ||
        memcmp(&candidate.form, &best->form, sizeof(Shape)) != 0)
        return false;
    for (size_t i = 0; i < best->kernel->param_count; i++) {
        const Param *param = &best->kernel->params[i];
        if (!param->runtime)
            continue;
        bool vary = random_below(&search->random, 3) == 0;
        candidate.params[i] =
            vary ? param->values[random_below(&search->random, param->count)] : best->params[i];
    }
    const Space *space = &kernel_search->kernel_space->space;
    return kernel_space_point(kernel_search->kernel_space, &candidate, point) &&
           space->allows(space->context, point);
}

bool proposals_offer(Search *search, KernelSearch *kernel_search, bool untried_code, bool *issued,
                     Error *error) {
    enum {
        DRAWS = 512,
        MOST_OFFERS = 128
    };
    Point offers[MOST_OFFERS];
    size_t count = 0;
    for (size_t i = 0; i < DRAWS && count < MOST_OFFERS && builds_usable(search->builds)->count > 0;
         i++)
        count += draw_offer(search, kernel_search, untried_code, &offers[count]);
    size_t picked = count;
    bool worthy = count > 0 && strategy_pick(kernel_search->strategy, offers, count, &picked);
    *issued = worthy || (untried_code && picked < count);
    return !*issued || issue_point(search, kernel_search, &offers[picked], error);
}

bool proposals_shortlisted(KernelSearch *kernel_search, Point *point) {
    const Candidate *leader =
        kernel_search->best ? &kernel_search->best->candidate : &kernel_search->kernel_space->base;
    bool due =
        kernel_search->issued <= FIRST_ESTIMATED || kernel_search->issued % SURVEY_EVERY == 1;
    while (due && kernel_search->shortlist &&
           shortlist_next(kernel_search->shortlist, leader, point)) {
        Candidate candidate = kernel_space_candidate(kernel_search->kernel_space, point);
        if (!trial_find(kernel_search->shape_search, &candidate))
            return true;
    }
    return false;
}

bool proposals_next(Search *search, KernelSearch *kernel_search, Error *error) {
    Point point;
    if (proposals_shortlisted(kernel_search, &point))
        return issue_point(search, kernel_search, &point, error);
    // Similar shapes can talk each other into one local optimum, and then spend their trials on its
    // run-time values. Code that was compiled for the others is a cheap way out.
    bool issued = false;
    if (kernel_search->issued % SURVEY_EVERY == 0 &&
        !proposals_offer(search, kernel_search, true, &issued, error))
        return false;
    if (issued)
        return true;
    kernel_search->exhausted = !strategy_propose(kernel_search->strategy, &point);
    return kernel_search->exhausted || issue_point(search, kernel_search, &point, error);
}
