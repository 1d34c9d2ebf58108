// Says how the objective's capture differs from the one that was searched.
#include "controls/staleness/changes.h"

#include "base/file.h"
#include "kernels/capture.h"

enum {
    KERNELS_NAMED = 5
};

static void name_moves(Arena *arena, const Objective *objective, const LaunchDrift *drift,
                       Staleness *staleness) {
    const char *verdict = arena_printf(arena, "%s has no drift_tolerance", objective->path);
    if (drift->tolerance >= 0)
        verdict = arena_printf(arena, "that is %s the drift_tolerance of %g%%",
                               drift->moved <= drift->tolerance ? "within" : "beyond",
                               100 * drift->tolerance);
    staleness_add(arena, staleness, CHANGE_SHAPES,
                  "%.2f%% of the time has moved to untuned launches, which now take %.2f%%; %s",
                  100 * drift->moved, 100 * drift->untuned, verdict);
    for (size_t i = 0; i < drift->kernels.count && i < KERNELS_NAMED; i++) {
        const KernelDrift *kernel = &drift->kernels.items[i];
        const char *cause = "whose untuned launches have grown";
        if (kernel->launches > 0)
            cause = arena_printf(arena, "which has %zu new shape%s", kernel->launches,
                                 kernel->launches == 1 ? "" : "s");
        staleness_add(arena, staleness, CHANGE_SHAPES, "%.2f%% has moved in %s, %s",
                      100 * kernel->share, kernel->name, cause);
    }
    if (drift->kernels.count > KERNELS_NAMED)
        staleness_add(arena, staleness, CHANGE_SHAPES, "the rest has moved in %zu more",
                      drift->kernels.count - KERNELS_NAMED);
}

// None of this is a CHANGE_CODE, since a search keeps the winners of the launches that remain.
static void judge_program(Arena *arena, const Controls *controls, const Objective *objective,
                          Staleness *staleness) {
    LaunchDrift *drift = NEW(arena, LaunchDrift);
    *drift = launch_drift_find(arena, controls, objective);
    staleness->launch_drift = drift;
    if (objective->workload.op->capture->launches.count == 0)
        staleness_add(arena, staleness, CHANGE_SHAPES, "the capture has no launches");
    for (size_t i = 0; i < drift->changed.count; i++)
        staleness_add(arena, staleness, CHANGE_SHAPES, "the code of %s has changed",
                      drift->changed.items[i]);
    if (drift->kernels.count > 0)
        name_moves(arena, objective, drift, staleness);
}

static size_t count_missing(const Workload *from, const Workload *in) {
    size_t count = 0;
    for (size_t i = 0; i < from->shapes.count; i++)
        count += workload_find(in, &from->shapes.items[i].shape) == NULL;
    return count;
}

// NULL unless the program ran on another GPU than the search did.
static const char *describe_gpus(Arena *arena, const Controls *controls,
                                 const Objective *objective) {
    const char *gpu = objective->workload.op->capture->gpu;
    if (!gpu || text_same(gpu, controls->device.name))
        return NULL;
    return arena_printf(arena, "the program was captured on %s, but the overlay serves only %s",
                        gpu, controls->device.name);
}

// To capture on one GPU and search on another may be meant.
void judge_launches(Arena *arena, const Controls *controls, const Objective *objective,
                    Staleness *staleness) {
    judge_program(arena, controls, objective, staleness);
    const char *gpus = describe_gpus(arena, controls, objective);
    if (gpus)
        staleness_note(arena, staleness, "%s", gpus);
    size_t added = count_missing(&objective->workload, &controls->workload);
    size_t gone = count_missing(&controls->workload, &objective->workload);
    if (added > 0 && staleness->launch_drift->kernels.count == 0)
        staleness_add(arena, staleness, CHANGE_SHAPES,
                      "the capture has %zu snapshot%s that the search did not have", added,
                      added == 1 ? "" : "s");
    if (gone > 0)
        staleness_add(arena, staleness, CHANGE_SHAPES | CHANGE_LAUNCH_GONE,
                      "the capture has no snapshot of %zu of the %zu searched launches, so `apply` "
                      "cannot rebuild the overlay from it",
                      gone, controls->workload.shapes.count);
}

void staleness_tolerate_launches(Arena *arena, Staleness *staleness) {
    if (staleness->launch_drift && staleness->launch_drift->tolerated &&
        !(staleness->changes & ~(unsigned)(CHANGE_SHAPES | CHANGE_LAUNCH_GONE)))
        staleness_forgive(arena, staleness);
}

bool staleness_is_new_capture(const Controls *controls, const Objective *objective) {
    const Capture *capture = objective->workload.op->capture;
    if (!capture || !controls->workload.op->capture)
        return false;
    Arena arena = {0};
    bool beside =
        !file_same(path_folder(&arena, capture->path), path_folder(&arena, controls->objective));
    arena_free(&arena);
    return beside && !file_same(objective->path, controls->objective);
}

Staleness staleness_judge_new_capture(Arena *arena, const Controls *controls,
                                      const Objective *objective) {
    Staleness staleness = {0};
    judge_seals(arena, controls, objective, &staleness);
    judge_program(arena, controls, objective, &staleness);
    const char *gpus = describe_gpus(arena, controls, objective);
    if (gpus)
        staleness_add(arena, &staleness, CHANGE_CONDITIONS, "%s", gpus);
    return staleness;
}
