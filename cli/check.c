#include "base/file.h"
#include "cli/frame/command.h"
#include "cli/frame/output.h"
#include "cli/frame/precompiled_option.h"
#include "cli/model/job.h"
#include "cli/print/staleness.h"

static const Option OPTIONS[] = {
    {"objective", "FILE", "Judge against this objective instead of the recorded one"},
    PRECOMPILED_OPTIONS,
};

static bool check_controls(Arena *arena, const Args *args, Error *error) {
    Controls controls = {0};
    Objective objective = {0};
    Staleness staleness = {0};
    if (!controls_read(arena, args->operands.items[0], &controls, error) ||
        !controls_objective(arena, &controls, args_string(args, "objective"), &objective, error))
        return false;
    if (staleness_is_new_capture(&controls, &objective))
        staleness = staleness_judge_new_capture(arena, &controls, &objective);
    else if (!staleness_judge(arena, &controls, &objective, REBUILD_IF_NEEDED, &staleness, error))
        return false;
    staleness_tolerate_launches(arena, &staleness);
    staleness_warn(&controls);
    if (args->json)
        output_json(staleness_json(&controls, &objective, &staleness));
    else
        staleness_print(stdout, controls.path, &staleness);
    if (!staleness.changes)
        return true;
    if (!args->json)
        printf("To retune on %s: %s\n", controls.device.name,
               staleness_remedy(arena, &controls, &objective));
    error->status = STATUS_STALE;
    return false;
}

static bool run(Arena *arena, const Args *args, Error *error) {
    const char *path = args->operands.items[0];
    if (!file_is_folder(path))
        return check_controls(arena, args, error);
    if (args_given(args, "objective"))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: is a folder, and --objective is for one controls file", path);
    return model_check_folder(arena, path, args->json, error);
}

const Command CHECK_COMMAND = {
    .name = "check",
    .summary =
        "Say whether controls, or the folder of a model, are fresh and, if not, what changed",
    .operands = "CONTROLS",
    .least_operands = 1,
    .most_operands = 1,
    .options = OPTIONS,
    .option_count = COUNT_OF(OPTIONS),
    .example = "tunectl check controls.json",
    .run = run,
};
