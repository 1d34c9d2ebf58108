#include "search/resume.h"

#include "base/file.h"
#include "kernels/candidate/settings.h"
#include "search/effort.h"
#include "search/search.h"

#include <string.h>

// Whether the file would also say the same of where it came from.
static bool same_origin(Arena *arena, const Controls *previous, const SearchRequest *request) {
    return strcmp(previous->name, request->objective->name) == 0 &&
           previous->kernels_given == request->kernels_given &&
           strcmp(path_absolute(arena, previous->objective),
                  path_absolute(arena, request->objective->path)) == 0;
}

static size_t count_decided(const Controls *previous, const Workload *workload) {
    size_t count = 0;
    for (size_t i = 0; i < workload->shapes.count; i++)
        count += controls_decided(previous, &workload->shapes.items[i]) != NULL;
    return count;
}

static bool has_twins(const Controls *controls) {
    for (size_t i = 0; i < controls->workload.shapes.count; i++) {
        if (controls->dispatch[i].has_twin)
            return true;
    }
    return false;
}

static bool has_passes(const Controls *controls) {
    for (size_t i = 0; i < controls->variants.count; i++) {
        if (strstr(controls->variants.items[i].flags, PASS_PREFIX))
            return true;
    }
    return false;
}

// Each shape's winner stands by itself, unless a cap ties them together.
static bool settle(Arena *arena, const Controls *previous, const Objective *objective,
                   Staleness *staleness, Resume *resume, Error *error) {
    const Workload *workload = &objective->workload;
    bool capped =
        workload_is_capped(workload) || workload_is_capped(&previous->workload) ||
        (workload->max_variants > 0 && (has_twins(previous) || workload_has_bands(workload)));
    unsigned harmless =
        capped ? 0 : CHANGE_SHAPES | CHANGE_CAP | CHANGE_UNVERIFIED | CHANGE_LAUNCH_GONE;
    bool resumable =
        !capped && count_decided(previous, &previous->workload) < previous->workload.shapes.count;
    if ((staleness->changes & ~harmless) || !(previous->complete || resumable))
        return true;
    size_t decided = count_decided(previous, workload);
    if (decided == 0)
        return true;
    if (!staleness->variants &&
        !staleness_judge(arena, previous, objective, REBUILD_ALWAYS, staleness, error))
        return false;
    if (staleness->variants && !(staleness->changes & ~harmless)) {
        resume->settled = staleness->variants;
        resume->unsettled -= decided;
    }
    return true;
}

static bool only_reweighted(const Controls *previous, const Workload *workload,
                            const Staleness *staleness) {
    // Another set of variants would need other tables, which the cache does not hold.
    return staleness->changes == CHANGE_SHAPES && previous->complete &&
           !workload_has_bands(workload) &&
           count_decided(previous, workload) == workload->shapes.count;
}

static size_t count_starved(const Controls *previous, const Drift *drift) {
    size_t count = 0;
    for (size_t i = 0; i < drift->workload->shapes.count; i++)
        count += drift->shapes[i].starved &&
                 controls_decided(previous, &drift->workload->shapes.items[i]);
    return count;
}

void resume_reopen_starved(const Controls *previous, Resume *resume) {
    if (!resume->starved)
        return;
    size_t all = resume->starved->workload->shapes.count;
    resume->unsettled =
        resume->settled ? resume->unsettled + count_starved(previous, resume->starved) : all;
    resume->reweigh = false;
}

static bool keep_as_tuned(Arena *arena, const Controls *previous, const Objective *objective,
                          Resume *resume, Error *error) {
    Staleness rebuilt = {0};
    if (!staleness_judge(arena, previous, objective, REBUILD_ALWAYS, &rebuilt, error))
        return false;
    resume->settled = rebuilt.variants;
    resume->as_tuned = rebuilt.variants != NULL;
    if (resume->as_tuned)
        resume->unsettled = 0;
    return true;
}

// Of controls that are to be replaced with no more effort than they had.
static bool salvage(Arena *arena, const Controls *previous, const SearchRequest *request,
                    Staleness *staleness, Resume *resume, Error *error) {
    const Objective *objective = request->objective;
    const Drift *drift = staleness->drift;
    if (drift && resume->current)
        return keep_as_tuned(arena, previous, objective, resume, error);
    if (drift && !drift->tolerated && count_starved(previous, drift) > 0)
        resume->starved = drift;
    resume->reweigh = !request->replay && workload_is_capped(&objective->workload) &&
                      only_reweighted(previous, &objective->workload, staleness);
    if (resume->reweigh)
        resume->unsettled = 0;
    return resume->reweigh || settle(arena, previous, objective, staleness, resume, error);
}

bool resume_judge(Arena *arena, const Controls *previous, const SearchRequest *request,
                  Resume *resume, Error *error) {
    const Objective *objective = request->objective;
    *resume = (Resume){.unsettled = objective->workload.shapes.count};
    if (!previous)
        return true;
    Staleness staleness = {0};
    if (!staleness_judge(arena, previous, objective, REBUILD_IF_NEEDED, &staleness, error)) {
        if (error->status == STATUS_BAD_INPUT || !request->force)
            return false;
        error_clear(error); // the old winners' compilers are gone or fail, and others may not
        return true;
    }
    resume->reasons = staleness.reasons;
    resume->notes = staleness.notes;
    if (request->no_passes && has_passes(previous))
        return true;
    bool trusted = request->replay || !previous->replayed;
    resume->current = trusted && previous->complete && staleness.changes == 0;
    if (!trusted || request->force || effort_raised(&request->effort, previous))
        return true;
    resume->sufficient =
        resume->current && !request->rewrite && same_origin(arena, previous, request);
    return resume->sufficient || salvage(arena, previous, request, &staleness, resume, error);
}
