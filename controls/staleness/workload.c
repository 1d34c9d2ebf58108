#include "controls/staleness/changes.h"

#include <inttypes.h>
#include <string.h>

static const char *count_text(Arena *arena, int64_t count, const char *if_zero) {
    return count == 0 ? if_zero : arena_printf(arena, "%" PRId64, count);
}

void judge_workload(Arena *arena, const Workload *tuned, const Workload *wanted,
                    Staleness *staleness) {
    if (operation_same(tuned->op, wanted->op) && !tuned->op->capture)
        judge_shapes(arena, tuned, wanted, staleness);
    const struct {
        const char *key;
        Change change;
        const char *before;
        const char *after;
    } keys[] = {
        {"op", CHANGE_CONDITIONS | CHANGE_SHAPES, tuned->op->name, wanted->op->name},
        {"minimize", CHANGE_CONDITIONS, METRIC_NAMES[tuned->minimize],
         METRIC_NAMES[wanted->minimize]},
        {"cache", CHANGE_CONDITIONS, L2_NAMES[tuned->cache], L2_NAMES[wanted->cache]},
        {"regime", CHANGE_CONDITIONS, REGIME_NAMES[tuned->regime], REGIME_NAMES[wanted->regime]},
        {"numerics", CHANGE_CONDITIONS, NUMERICS_NAMES[tuned->numerics],
         NUMERICS_NAMES[wanted->numerics]},
        {"sms", CHANGE_CONDITIONS, count_text(arena, tuned->sms, "the whole card"),
         count_text(arena, wanted->sms, "the whole card")},
        {"max_variants", CHANGE_CAP, count_text(arena, tuned->max_variants, "no cap"),
         count_text(arena, wanted->max_variants, "no cap")},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (strcmp(keys[i].before, keys[i].after) != 0)
            staleness_add(arena, staleness, keys[i].change, "%s changed from %s to %s", keys[i].key,
                          keys[i].before, keys[i].after);
    }
}
