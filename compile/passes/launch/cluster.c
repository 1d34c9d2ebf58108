// Launches neighbouring blocks as clusters, which the GPU starts together in one GPC. What they
// read in common is then asked of L2 at about the same time, from the same place.
#include "compile/passes/occupancy.h"
#include "kernels/candidate/pass_flags.h"

enum {
    CAPABILITY_OF_CLUSTERS = 90
};

static bool parse(Arena *arena, const char *text, const void **setting, Error *error) {
    ClusterSide *side = NEW(arena, ClusterSide);
    *setting = side;
    return cluster_parse(text, side, error);
}

static bool check(Arena *arena, const PassKernel *kernel, Error *error) {
    if (!pass_need_launch(kernel, error))
        return false;
    if (kernel->module->capability < CAPABILITY_OF_CLUSTERS)
        return REFUSE(error, "clusters need sm_%d, and the target is %s", CAPABILITY_OF_CLUSTERS,
                      kernel->module->target);
    if (ptx_find(&kernel->entry->directives, ".maxclusterrank"))
        return REFUSE(error, "the entry limits its clusters");
    return occupancy_check_apart(arena, kernel, error);
}

static bool propose(Arena *arena, const PassKernel *kernel, Strings *settings, Error *error) {
    static const uint32_t SIZES[] = {2, 4};
    if (!check(arena, kernel, error))
        return false;
    size_t before = settings->count;
    for (size_t i = 0; i < 2 && kernel->facts.launches.count > 0; i++) {
        for (size_t j = 0; j < COUNT_OF(SIZES); j++) {
            if (kernel->facts.launches.items[0].grid[i] % SIZES[j] == 0)
                PUSH(arena, settings, arena_printf(arena, "%c:%u", "xy"[i], SIZES[j]));
        }
    }
    return settings->count > before || REFUSE(error, "no grid is known to have an even side");
}

static bool rewrite(Arena *arena, const PassKernel *kernel, const void *setting, PassEdits *edits,
                    Error *error) {
    (void)setting;
    (void)edits;
    return check(arena, kernel, error);
}

const Pass CLUSTER_PASS = {
    .name = PASS_CLUSTER,
    .version = 1,
    .form = "x|y|z:2|4|8",
    .condition = "blocks neither wait for each other nor form clusters already",
    .reach = REACH_CHECKED_LAUNCH,
    .parse = parse,
    .propose = propose,
    .rewrite = rewrite,
};
