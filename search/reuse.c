#include "search/reuse.h"

#include "base/file.h"
#include "search/effort.h"
#include "search/search.h"

#include <string.h>

// Whether the file would also say the same of where it came from.
static bool same_origin(Arena *arena, const Controls *previous, const Wish *wish) {
    return strcmp(previous->name, wish->objective->name) == 0 &&
           previous->kernels_given == wish->kernels_given &&
           strcmp(path_absolute(arena, previous->objective),
                  path_absolute(arena, wish->objective->path)) == 0;
}

bool reuse_judge(Arena *arena, const Controls *previous, const Wish *wish, Reuse *reuse,
                 Error *error) {
    const Objective *objective = wish->objective;
    const Workload *workload = &objective->workload;
    *reuse = (Reuse){.unsettled = workload->shapes.count};
    if (!previous)
        return true;
    Staleness staleness = {0};
    if (!staleness_judge(arena, previous, objective, REBUILD_IF_NEEDED, &staleness, error))
        return false;
    reuse->reasons = staleness.reasons;
    bool trusted = previous->complete && (wish->replay || !previous->replayed);
    reuse->current = trusted && staleness.changes == 0;
    if (!trusted || wish->force || effort_raised(&wish->effort, previous))
        return true;
    reuse->sufficient = reuse->current && same_origin(arena, previous, wish);

    // Each shape's winner stands by itself, unless a cap ties them together.
    bool capped = search_is_capped(workload) || search_is_capped(&previous->workload);
    unsigned harmless = capped ? 0 : CHANGE_SHAPES | CHANGE_CAP;
    if (reuse->sufficient || (staleness.changes & ~harmless))
        return true;
    if (!staleness.variants &&
        !staleness_judge(arena, previous, objective, REBUILD_ALWAYS, &staleness, error))
        return false;
    if (staleness.changes & ~harmless)
        return true;
    reuse->settled = staleness.variants;
    for (size_t i = 0; reuse->settled && i < workload->shapes.count; i++)
        reuse->unsettled -=
            workload_find(&previous->workload, &workload->shapes.items[i].shape) != 0;
    return true;
}
