#include "search/run/members.h"

#include "search/run/trials.h"

#include <string.h>

static double work_of(const Trial *trial) {
    return trial ? trial->kernel_search->shape_search->weight * trial->result->ns : -1;
}

Members members_list(Search *search, bool (*may_judge)(const Trial *trial)) {
    Arena *arena = search->arena;
    Members members = {0};
    Map by_key = {.arena = arena};
    for (size_t i = 0; i < search->shape_count; i++) {
        ShapeSearch *shape_search = &search->shapes[i];
        Trials ranking = trials_ranked(arena, &shape_search->allowed);
        for (size_t j = 0; j < shape_search->allowed.count; j++) {
            Trial *trial = shape_search->allowed.items[j];
            const char *key = trial_key(arena, trial);
            Member *member = map_get(&by_key, key, strlen(key));
            if (!member) {
                member = NEW(arena, Member);
                map_put(&by_key, key, strlen(key), member);
                PUSH(arena, &members, member);
            }
            PUSH(arena, &member->places, &shape_search->allowed.items[j]);
            member->settled |= shape_search->winner.candidate == &trial->candidate;
            bool leads = ranking.count > 0 && ranking.items[0] == trial;
            if (leads && may_judge(trial) && work_of(trial) > work_of(member->judge))
                member->judge = trial;
        }
    }
    return members;
}

bool member_replace(Search *search, const Member *member, Error *error) {
    size_t count = member->successor ? member->places.count : 0;
    Trial **trials = NEW_ARRAY(search->arena, Trial *, count);
    for (size_t i = 0; i < count; i++) {
        KernelSearch *kernel_search = (*member->places.items[i])->kernel_search;
        if (!trial_issue(search, kernel_search, &member->successor->candidate, ISSUE_OPTIONAL,
                         &trials[i], error))
            return false;
        if (trials[i])
            trials[i]->vouched = true;
    }
    if (count > 0 && !trials_drain(search, search->options.deadline, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!trial_is_sound(trials[i]))
            return true;
    }
    for (size_t i = 0; i < count; i++)
        *member->places.items[i] = trials[i];
    return true;
}
