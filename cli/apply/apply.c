#include "base/file.h"
#include "cli/apply/job.h"
#include "cli/frame/output.h"
#include "cli/frame/precompiled_option.h"
#include "cli/print/overlay.h"
#include "cli/print/staleness.h"

static const Option OPTIONS[] = {
    {"output", "DIR", "Write NAME.h, NAME.c, NAME.d and the cubins here, or a capture's overlay",
     'o', .required = true},
    {"objective", "FILE", "Judge against this objective instead of the recorded one"},
    {"allow-stale", NULL, "Forgive a changed objective or space; never changed code or launches"},
    {"allow-replay", NULL, "Accept controls whose times came from a recording"},
    {"python", NULL, "Also write NAME.py and libNAME.so, for PyTorch and CuPy; runs $CC"},
    PRECOMPILED_OPTIONS,
};

static cJSON *input_json(const ApplyInput *input) {
    const Controls *controls = &input->controls;
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "path", controls->path);
    cJSON_AddStringToObject(object, "gpu", controls->device.name);
    cJSON_AddNumberToObject(object, "revision", (double)controls->revision);
    cJSON_AddNumberToObject(object, "shapes", (double)controls->workload.shapes.count);
    cJSON_AddNumberToObject(object, "variants", (double)controls->variants.count);
    cJSON_AddBoolToObject(object, "complete", controls->complete);
    cJSON_AddBoolToObject(object, "replayed", controls->replayed);
    staleness_add_json(object, &input->staleness);
    return object;
}

cJSON *apply_launcher_json(Arena *arena, const ApplyOutput *output, const char *folder) {
    const Generated *generated = &output->generated;
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "name", generated->name);
    cJSON_AddStringToObject(object, "header", path_join(arena, folder, generated->header.name));
    cJSON_AddStringToObject(object, "source", path_join(arena, folder, generated->source.name));
    cJSON_AddStringToObject(object, "depfile", path_join(arena, folder, output->depfile.name));
    if (generated->module.name) {
        cJSON_AddStringToObject(object, "module", path_join(arena, folder, generated->module.name));
        cJSON_AddStringToObject(object, "library",
                                path_join(arena, folder, generated->library.name));
    }
    cJSON *cubins = cJSON_AddArrayToObject(object, "cubins");
    for (size_t i = 0; i < generated->cubins.count; i++) {
        const char *path = path_join(arena, folder, generated->cubins.items[i].name);
        cJSON_AddItemToArray(cubins, cJSON_CreateString(path));
    }
    cJSON *inputs = cJSON_AddArrayToObject(object, "controls");
    for (size_t i = 0; i < output->inputs.count; i++)
        cJSON_AddItemToArray(inputs, input_json(output->inputs.items[i]));
    return object;
}

static void print_json(Arena *arena, const ApplyOutputs *outputs, const Overlay *overlay,
                       const char *folder) {
    cJSON *result = cJSON_CreateObject();
    cJSON *launchers = cJSON_AddArrayToObject(result, "launchers");
    for (size_t i = 0; i < outputs->count; i++)
        cJSON_AddItemToArray(launchers, apply_launcher_json(arena, &outputs->items[i], folder));
    if (overlay->count > 0)
        cJSON_AddItemToObject(result, "overlay", overlay_json(arena, overlay, folder));
    output_json(result);
}

static void print_output(Arena *arena, const ApplyOutput *output, const char *folder) {
    const Generated *generated = &output->generated;
    if (!output->changed) {
        printf("%s is up to date\n", path_join(arena, folder, generated->source.name));
        return;
    }
    printf("Wrote %s, %s, %s and %zu cubin%s\n", path_join(arena, folder, generated->header.name),
           path_join(arena, folder, generated->source.name),
           path_join(arena, folder, output->depfile.name), generated->cubins.count,
           plural(generated->cubins.count));
    if (generated->module.name)
        printf("Wrote %s and %s\n", path_join(arena, folder, generated->module.name),
               path_join(arena, folder, generated->library.name));
    for (size_t i = 0; i < output->inputs.count; i++) {
        const ApplyInput *input = output->inputs.items[i];
        size_t variants = input->controls.variants.count;
        size_t shapes = input->controls.workload.shapes.count;
        printf("  %s: %zu variant%s for %zu shape%s, rebuilt to the code that %s records\n",
               input->controls.device.name, variants, plural(variants), shapes, plural(shapes),
               input->controls.path);
        for (size_t j = 0; j < input->staleness.notes.count; j++)
            printf("  note: %s\n", input->staleness.notes.items[j]);
    }
}

static bool run(Arena *arena, const Args *args, Error *error) {
    Applied applied;
    if (!apply_controls(arena, args, &applied, error))
        return false;
    if (args->json) {
        print_json(arena, &applied.outputs, &applied.overlay, applied.folder);
        return true;
    }
    for (size_t i = 0; i < applied.outputs.count; i++)
        print_output(arena, &applied.outputs.items[i], applied.folder);
    if (applied.overlay.count > 0)
        overlay_print(arena, &applied.overlay, applied.folder, applied.overlay_changed);
    return true;
}

const Command APPLY_COMMAND = {
    .name = "apply",
    .summary = "Check and rebuild controls, and generate their C launcher or overlay",
    .operands = "CONTROLS...",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options = OPTIONS,
    .option_count = COUNT_OF(OPTIONS),
    .example = "tunectl apply controls.json -o gen/",
    .run = run,
};
