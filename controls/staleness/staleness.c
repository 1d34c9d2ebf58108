#include "controls/staleness/staleness.h"

#include "base/file.h"
#include "controls/staleness/changes.h"
#include "kernels/candidate/eligible.h"
#include "objectives/captured.h"

#include <string.h>

void staleness_add(Arena *arena, Staleness *staleness, Change change, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *reason = arena_vprintf(arena, format, args);
    va_end(args);
    staleness->changes |= change;
    PUSH(arena, &staleness->reasons, reason);
}

void staleness_note(Arena *arena, Staleness *staleness, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *note = arena_vprintf(arena, format, args);
    va_end(args);
    PUSH(arena, &staleness->notes, note);
}

void staleness_forgive(Arena *arena, Staleness *staleness) {
    for (size_t i = 0; i < staleness->reasons.count; i++)
        PUSH(arena, &staleness->notes, staleness->reasons.items[i]);
    staleness->reasons = (Strings){0};
    staleness->changes = 0;
}

const Kernel *staleness_kernel(const Controls *controls, const KernelRecord *record,
                               const Objective *objective) {
    for (size_t i = 0; i < objective->kernels.count; i++) {
        const Kernel *kernel = objective->kernels.items[i];
        if (operation_same(kernel->op, controls->workload.op) &&
            strcmp(kernel->name, record->name) == 0)
            return kernel;
    }
    return NULL;
}

bool controls_objective(Arena *arena, const Controls *controls, const char *path,
                        Objective *objective, Error *error) {
    if (!path && !file_exists(controls->objective))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: its objective, %s, does not exist; name the objective with --objective",
                    controls->path, controls->objective);
    Strings kernels = {0};
    for (size_t i = 0; controls->kernels_given && i < controls->kernels.count; i++) {
        const KernelRecord *record = &controls->kernels.items[i];
        if (record->manifest && !file_exists(record->manifest))
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s: was searched with --kernel %s, which does not exist; restore it, or "
                        "search again",
                        controls->path, record->manifest);
        PUSH(arena, &kernels, record->manifest ? record->manifest : record->name);
    }
    return objective_read(arena, path ? path : controls->objective, &kernels, objective, error);
}

// A new release may bring or change built-ins for other GPUs and types, which could never win here.
static bool is_idle_builtin(const Controls *controls, const Kernels *kernels,
                            const Kernel *kernel) {
    const Workload *workload = &controls->workload;
    if (!kernel->builtin || kernel->op != workload->op)
        return false;
    for (size_t i = 0; i < workload->shapes.count; i++) {
        if (kernel_is_eligible(kernels, kernel, &controls->device,
                               &workload->shapes.items[i].shape))
            return false;
    }
    return true;
}

static bool is_recorded(const Controls *controls, const Kernel *kernel) {
    for (size_t i = 0; i < controls->kernels.count; i++) {
        if (strcmp(controls->kernels.items[i].name, kernel->name) == 0)
            return true;
    }
    return false;
}

static bool has_compiler_list(const Kernel *kernel) {
    return kernel->compiler_list.compilers.count + kernel->compiler_list.acfs.count > 0;
}

static void judge_kernels(Arena *arena, const Controls *controls, const Objective *objective,
                          Staleness *staleness) {
    bool captured = controls->workload.op->capture != NULL;
    for (size_t i = 0; i < controls->kernels.count; i++) {
        const KernelRecord *record = &controls->kernels.items[i];
        const Kernel *kernel = staleness_kernel(controls, record, objective);
        if (!kernel && captured) // which shows among the shapes
            staleness->changes |= CHANGE_LAUNCH_GONE;
        else if (!kernel)
            staleness_add(arena, staleness, CHANGE_SPACE, "kernel removed: %s", record->name);
        else if (captured && !digest_equal(&kernel->space, &record->space))
            staleness_add(arena, staleness, CHANGE_SPACE,
                          "the search space of %s changed (the keys of %s, or the captured "
                          "configurations)",
                          kernel->name, objective->path);
        else if (!digest_equal(&kernel->space, &record->space) &&
                 !is_idle_builtin(controls, &objective->kernels, kernel))
            staleness_add(
                arena, staleness, CHANGE_SPACE, "the search space of %s changed (%s%s)",
                kernel->name, kernel->builtin ? "built in" : kernel_files_text(arena, kernel),
                has_compiler_list(kernel) ? ", or the objective's compilers or ACFs" : "");
    }
    for (size_t i = 0; i < objective->kernels.count && !captured; i++) {
        const Kernel *kernel = objective->kernels.items[i];
        if (!is_recorded(controls, kernel) &&
            !is_idle_builtin(controls, &objective->kernels, kernel))
            staleness_add(arena, staleness, CHANGE_SPACE, "kernel added: %s", kernel->name);
    }
}

static bool judge(Arena *arena, const Controls *controls, const Objective *objective,
                  Rebuild rebuild, SavedBuilds *saved, Staleness *staleness, Error *error) {
    *staleness = (Staleness){0};
    Objective *tunable = NEW(arena, Objective);
    *tunable = objective_without_left_out(arena, objective, controls->workload.op);
    objective = objective->workload.op->capture ? tunable : objective;
    if (strcmp(controls->name, objective->name) != 0)
        staleness_note(arena, staleness, "the name changed from %s to %s; apply uses the new one",
                       controls->name, objective->name);
    judge_seals(arena, controls, objective, staleness);
    judge_workload(arena, &controls->workload, &objective->workload, staleness);
    if (controls->workload.op->capture && objective->workload.op->capture)
        judge_launches(arena, controls, objective, staleness);
    judge_kernels(arena, controls, objective, staleness);
    judge_drift(arena, controls, objective, staleness);
    return judge_code(arena, controls, objective, rebuild, saved, staleness, error);
}

bool staleness_judge(Arena *arena, const Controls *controls, const Objective *objective,
                     Rebuild rebuild, Staleness *staleness, Error *error) {
    return judge(arena, controls, objective, rebuild, NULL, staleness, error);
}

bool staleness_judge_saved(Arena *arena, const Controls *controls, const Objective *objective,
                           SavedBuilds *saved, Staleness *staleness, Error *error) {
    return judge(arena, controls, objective, REBUILD_ALWAYS, saved, staleness, error);
}
