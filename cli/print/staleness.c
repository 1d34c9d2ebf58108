#include "cli/print/staleness.h"

#include "base/file.h"
#include "cli/frame/output.h"
#include "objectives/shapes_json.h"

static const char *describe(Arena *arena, const char *path, const Staleness *staleness) {
    Text text = {.arena = arena};
    text_printf(&text, "%s is %s", path, staleness->changes ? "stale:" : "fresh");
    for (size_t i = 0; i < staleness->reasons.count; i++)
        text_printf(&text, "\n  - %s", staleness->reasons.items[i]);
    for (size_t i = 0; i < staleness->notes.count; i++)
        text_printf(&text, "\n  note: %s", staleness->notes.items[i]);
    return text_string(&text);
}

void staleness_print(FILE *stream, const char *path, const Staleness *staleness) {
    Arena arena = {0};
    fprintf(stream, "%s\n", describe(&arena, path, staleness));
    arena_free(&arena);
}

static void add_share(cJSON *object, const char *key, const DriftShare *share) {
    cJSON *member = cJSON_AddObjectToObject(object, key);
    cJSON_AddNumberToObject(member, "shapes", (double)share->shapes);
    cJSON_AddNumberToObject(member, "fraction_of_work", share->work);
}

static cJSON *drift_json(const Drift *drift) {
    cJSON *object = cJSON_CreateObject();
    cJSON_AddNumberToObject(object, "loss_low", drift->low);
    cJSON_AddNumberToObject(object, "loss_high", drift->high);
    cJSON_AddNumberToObject(object, "tolerance", drift->tolerance);
    cJSON_AddBoolToObject(object, "tolerated", drift->tolerated);
    add_share(object, "untuned", &drift->untuned);
    add_share(object, "unsupported", &drift->unsupported);
    cJSON *shapes = workload_shapes_json(drift->workload);
    cJSON_AddItemToObject(object, "shapes", shapes);
    const ShapeDrift *shape = drift->shapes;
    for (cJSON *row = shapes->child; row; row = row->next, shape++) {
        cJSON_AddStringToObject(row, "cause", DRIFT_CAUSE_NAMES[shape->cause]);
        cJSON_AddNumberToObject(row, "fraction_of_work", shape->work);
        if (shape->cause != DRIFT_UNSUPPORTED)
            cJSON_AddNumberToObject(row, "loss_high", shape->loss);
    }
    return object;
}

static cJSON *launch_drift_json(const LaunchDrift *drift) {
    cJSON *object = cJSON_CreateObject();
    output_add_strings(object, "changed_kernels", &drift->changed);
    cJSON_AddNumberToObject(object, "moved", drift->moved);
    cJSON_AddNumberToObject(object, "untuned", drift->untuned);
    cJSON_AddItemToObject(object, "tolerance",
                          drift->tolerance < 0 ? cJSON_CreateNull()
                                               : cJSON_CreateNumber(drift->tolerance));
    cJSON_AddBoolToObject(object, "tolerated", drift->tolerated);
    return object;
}

void staleness_add_json(cJSON *object, const Staleness *staleness) {
    cJSON_AddBoolToObject(object, "fresh", staleness->changes == 0);
    output_add_strings(object, "reasons", &staleness->reasons);
    output_add_strings(object, "notes", &staleness->notes);
    cJSON_AddItemToObject(object, "drift",
                          staleness->drift ? drift_json(staleness->drift) : cJSON_CreateNull());
    if (staleness->launch_drift)
        cJSON_AddItemToObject(object, "launches", launch_drift_json(staleness->launch_drift));
}

cJSON *staleness_json(const Controls *controls, const Objective *objective,
                      const Staleness *staleness) {
    cJSON *result = cJSON_CreateObject();
    staleness_add_json(result, staleness);
    cJSON_AddStringToObject(result, "controls", controls->path);
    cJSON_AddStringToObject(result, "objective", objective->path);
    cJSON_AddStringToObject(result, "name", objective->name);
    cJSON_AddNumberToObject(result, "revision", (double)controls->revision);
    cJSON_AddStringToObject(result, "gpu", controls->device.name);
    cJSON_AddBoolToObject(result, "complete", controls->complete);
    cJSON_AddBoolToObject(result, "replayed", controls->replayed);
    return result;
}

void staleness_warn(const Controls *controls) {
    if (controls->replayed)
        output_warning("%s was replayed from a recording, not measured on a GPU", controls->path);
    if (!controls->complete)
        output_warning("%s is incomplete: its search was interrupted; run it again to finish",
                       controls->path);
}

const char *staleness_remedy(Arena *arena, const Controls *controls, const Objective *objective) {
    Text command = {.arena = arena};
    if (objective->workload.op->capture && objective->workload.shapes.count == 0) { // no snapshots
        text_printf(&command, "tunectl capture --force -o");
        output_append_word(&command, path_folder(arena, objective->path));
        text_printf(&command, " -- PROGRAM && ");
    }
    text_printf(&command, "tunectl search");
    output_append_word(&command, objective->path);
    output_append_word(&command, "-o");
    output_append_word(&command, controls->path);
    for (size_t i = 0; controls->kernels_given && i < controls->kernels.count; i++) {
        const KernelRecord *record = &controls->kernels.items[i];
        output_append_word(&command, "--kernel");
        output_append_word(&command, record->manifest ? record->manifest : record->name);
    }
    return text_string(&command);
}

bool staleness_refuse(Arena *arena, const Controls *controls, const Objective *objective,
                      const Staleness *staleness, Error *error) {
    return FAIL(error, STATUS_STALE, "%s\nTo retune on %s: %s",
                describe(arena, controls->path, staleness), controls->device.name,
                staleness_remedy(arena, controls, objective));
}
