#include "cli/model/job.h"

#include "base/file.h"
#include "cli/model/record.h"
#include "cli/print/staleness.h"
#include "controls/digest.h"

#include <string.h>

typedef struct {
    Controls controls;
    Objective objective;
    Staleness staleness;
} Judged;

typedef struct {
    Arena *arena;
    const char *folder;
    ModelRecord record;
    const ModelJob *imported; // anew; NULL if the checkpoint or the trace is gone
    const char *inputs;       // their names
    Strings reasons;
    Strings notes;
    LIST(const Judged *) judged;
} FolderCheck;

static bool import_again(FolderCheck *check, Error *error) {
    const Strings *inputs = &check->record.args.operands;
    Text names = {.arena = check->arena};
    for (size_t i = 0; i < inputs->count; i++) {
        if (!file_exists(inputs->items[i])) {
            PUSH(check->arena, &check->notes,
                 arena_printf(check->arena, "%s is not there, so the model was not imported again",
                              inputs->items[i]));
            return true;
        }
        text_separate(&names, " with ");
        text_printf(&names, "%s", inputs->items[i]);
    }
    ModelJob *job = NEW(check->arena, ModelJob);
    *job = (ModelJob){check->arena, &check->record.args, .read_only = true};
    check->imported = job;
    check->inputs = text_string(&names);
    return model_import(job, error);
}

// Judges fresh controls against the objective that `model` would write now, so that any
// drift_tolerance in it applies.
static bool judge_import(FolderCheck *check, Part part, Judged *judged, Error *error) {
    Arena *arena = check->arena;
    const char *path = judged->objective.path;
    Objective now;
    if (!objective_parse(arena, path, import_objective(&check->imported->parts[part].import), &now,
                         error))
        return false;
    Digest written = digest_workload(&judged->objective.workload);
    if (strcmp(digest_workload(&now.workload).hex, written.hex) == 0)
        return true;
    if (!judged->staleness.changes &&
        !staleness_judge(arena, &judged->controls, &now, REBUILD_IF_NEEDED, &judged->staleness,
                         error))
        return false;
    Strings *list = judged->staleness.changes ? &check->reasons : &check->notes;
    PUSH(arena, list,
         arena_printf(arena, "%s now imports differently from %s", check->inputs, path));
    return true;
}

static bool check_part(FolderCheck *check, Part part, Error *error) {
    Arena *arena = check->arena;
    bool had = check->record.has[part];
    const char *left_out = check->imported ? check->imported->parts[part].left_out : NULL;
    bool importable = check->imported && !left_out;
    if (had && left_out)
        PUSH(arena, &check->reasons,
             arena_printf(arena, "%s would now be left out: %s", PART_NAMES[part], left_out));
    if (!had && importable)
        PUSH(arena, &check->reasons,
             arena_printf(arena, "%s was left out, and can now be tuned", PART_NAMES[part]));
    if (!had)
        return true;
    const char *objective = model_path(arena, check->folder, part, "yaml");
    const char *controls = model_path(arena, check->folder, part, "json");
    if (!file_exists(objective) || !file_has_content(controls)) {
        PUSH(arena, &check->reasons,
             arena_printf(arena, "%s is missing", file_exists(objective) ? controls : objective));
        return true;
    }
    Judged *judged = NEW(arena, Judged);
    PUSH(arena, &check->judged, judged);
    return controls_read(arena, controls, &judged->controls, error) &&
           controls_objective(arena, &judged->controls, objective, &judged->objective, error) &&
           staleness_judge(arena, &judged->controls, &judged->objective, REBUILD_IF_NEEDED,
                           &judged->staleness, error) &&
           (!importable || judge_import(check, part, judged, error));
}

static void print_json(const FolderCheck *check) {
    cJSON *result = cJSON_CreateObject();
    cJSON_AddBoolToObject(result, "fresh", check->reasons.count == 0);
    output_add_strings(result, "reasons", &check->reasons);
    output_add_strings(result, "notes", &check->notes);
    cJSON_AddStringToObject(result, "folder", check->folder);
    cJSON *parts = cJSON_AddArrayToObject(result, "parts");
    for (size_t i = 0; i < check->judged.count; i++) {
        const Judged *judged = check->judged.items[i];
        cJSON_AddItemToArray(
            parts, staleness_json(&judged->controls, &judged->objective, &judged->staleness));
    }
    output_json(result);
}

static void print_text(const FolderCheck *check) {
    for (size_t i = 0; i < check->judged.count; i++)
        staleness_print(stdout, check->judged.items[i]->controls.path,
                        &check->judged.items[i]->staleness);
    Staleness whole = {.changes = check->reasons.count > 0, check->reasons, check->notes};
    staleness_print(stdout, check->folder, &whole);
    if (whole.changes)
        printf("To retune: %s\n", model_command(check->arena, &check->record.args));
}

bool model_check_folder(Arena *arena, const char *folder, bool json, Error *error) {
    FolderCheck check = {arena, folder};
    if (!record_read(arena, folder, &check.record, error) || !import_again(&check, error))
        return false;
    for (Part part = 0; part < PART_COUNT; part++) {
        if (!check_part(&check, part, error))
            return false;
    }
    for (size_t i = 0; i < check.judged.count; i++) {
        const Judged *judged = check.judged.items[i];
        staleness_warn(&judged->controls);
        if (judged->staleness.changes)
            PUSH(arena, &check.reasons, arena_printf(arena, "%s is stale", judged->controls.path));
    }
    (json ? print_json : print_text)(&check);
    error->status = check.reasons.count > 0 ? STATUS_STALE : STATUS_OK;
    return check.reasons.count == 0;
}
