#include "cli/apply/job.h"

#include "base/file.h"
#include "cli/frame/output.h"
#include "cli/print/staleness.h"
#include "compile/job/sources.h"
#include "controls/launcher/depfile.h"

#include <stdlib.h>
#include <string.h>

static bool judge(Arena *arena, const Args *args, ApplyInput *input, SavedBuilds *saved,
                  Error *error) {
    const Controls *controls = &input->controls;
    Staleness *staleness = &input->staleness;
    if (!staleness_judge_saved(arena, controls, &input->objective, saved, staleness, error))
        return false;
    if (staleness_is_sound(staleness))
        staleness_tolerate_launches(arena, staleness);
    bool allow_stale = args_given(args, "allow-stale");
    if (staleness->changes && (!allow_stale || !staleness_is_sound(staleness))) {
        staleness_refuse(arena, controls, &input->objective, staleness, error);
        if (allow_stale)
            error_set(error, STATUS_STALE,
                      "%s\n--allow-stale never forgives other code or launches than were verified",
                      error->message);
        return false;
    }
    for (size_t i = 0; i < staleness->reasons.count; i++)
        output_warning("%s is stale: %s", controls->path, staleness->reasons.items[i]);
    staleness_warn(controls);
    return true;
}

static bool read_input(Arena *arena, const Args *args, const char *path, ApplyInput *input,
                       Error *error) {
    if (!controls_read(arena, path, &input->controls, error) ||
        !controls_objective(arena, &input->controls, args_string(args, "objective"),
                            &input->objective, error))
        return false;
    if (input->controls.replayed && !args_given(args, "allow-replay"))
        return FAIL(error, STATUS_STALE,
                    "%s was replayed from a recording, not measured on a GPU; pass --allow-replay "
                    "to use it all the same\nTo tune on %s: %s",
                    path, input->controls.device.name,
                    staleness_remedy(arena, &input->controls, &input->objective));
    return true;
}

static const char *saved_builds_name(Arena *arena, const char *launcher) {
    return arena_printf(arena, ".%s.builds", launcher);
}

static ApplyOutput *output_named(Arena *arena, ApplyOutputs *outputs, const char *folder,
                                 const char *name) {
    for (size_t i = 0; i < outputs->count; i++) {
        if (strcmp(outputs->items[i].launcher.name, name) == 0)
            return &outputs->items[i];
    }
    SavedBuilds *saved =
        saved_builds_read(arena, path_join(arena, folder, saved_builds_name(arena, name)));
    PUSH(arena, outputs, (ApplyOutput){.launcher.name = name, .saved = saved});
    return &outputs->items[outputs->count - 1];
}

static bool add_input(Arena *arena, const Args *args, ApplyOutputs *outputs, ApplyInput *input,
                      Error *error) {
    ApplyOutput *output =
        output_named(arena, outputs, args_string(args, "output"), input->objective.name);
    if (!judge(arena, args, input, output->saved, error))
        return false;
    output->changed |= input->staleness.compiled > 0;
    const Controls *controls = &input->controls;
    const LauncherVariant *variants = launcher_variants(arena, controls, input->staleness.variants);

    PUSH(arena, &output->inputs, input);
    return launcher_add(arena, &output->launcher, (LauncherModel){controls, variants}, error);
}

static bool add_capture(Arena *arena, const Args *args, Overlay *overlay, ApplyInput *input,
                        Error *error) {
    const Controls *controls = &input->controls;
    if (args_given(args, "python"))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s is of a capture, and its overlay needs no module; leave out --python",
                    controls->path);
    if (!judge(arena, args, input, NULL, error))
        return false;
    PUSH(arena, overlay, overlay_part(arena, controls, &input->objective, &input->staleness));
    return true;
}

static void list_manifests(Arena *arena, const Kernel *kernel, Strings *files) {
    for (size_t i = 0; !kernel->builtin && i < kernel->files.count; i++)
        PUSH(arena, files, kernel->files.items[i]);
}

static void list_files_read(Arena *arena, const ApplyInput *input, Strings *files) {
    const Objective *objective = &input->objective;
    PUSH(arena, files, input->controls.path);
    for (size_t i = 0; i < objective->files.count; i++)
        PUSH(arena, files, objective->files.items[i]);
    for (size_t i = 0; i < objective->kernels.count; i++)
        list_manifests(arena, objective->kernels.items[i], files);
    for (size_t i = 0; i < input->controls.variants.count; i++) {
        const RebuiltVariant *variant = &input->staleness.variants[i];
        list_manifests(arena, variant->candidate.kernel, files);
        for (size_t j = 0; j < variant->build.sources.count; j++) {
            const char *path = variant->build.sources.items[j].path;
            const char *location = source_location(arena, &variant->job, path);
            if (location)
                PUSH(arena, files, location);
        }
    }
}

static GeneratedFile make_depfile(Arena *arena, const ApplyOutput *output, const char *folder) {
    Strings targets = {0};
    PUSH(arena, &targets, path_join(arena, folder, output->generated.source.name));
    PUSH(arena, &targets, path_join(arena, folder, output->generated.header.name));
    if (output->generated.module.name) {
        PUSH(arena, &targets, path_join(arena, folder, output->generated.module.name));
        PUSH(arena, &targets, path_join(arena, folder, output->generated.library.name));
    }
    Strings files = {0};
    for (size_t i = 0; i < output->inputs.count; i++)
        list_files_read(arena, output->inputs.items[i], &files);
    // The program itself holds the built-in kernels and the runtime.
    char *program = realpath("/proc/self/exe", NULL);
    if (program)
        PUSH(arena, &files, arena_strdup(arena, program));
    free(program);
    // No list of files can show another compiler, a link that was repointed or a header that is
    // new. Since this one never exists, the rule runs in every build.
    PUSH(arena, &files, "tunectl-always");

    const char *name = arena_printf(arena, "%s.d", output->launcher.name);
    Strings unspellable = {0};
    const char *text = depfile_format(arena, &targets, &files, &unspellable);
    if (unspellable.count > 0 && unspellable.items[0] == targets.items[0])
        output_warning("%s: make cannot spell the path %s; run apply in every build", name,
                       targets.items[0]);
    return (GeneratedFile){name, {text, strlen(text)}};
}

// Writes nothing unless every launcher can be written.
static bool write_outputs(Arena *arena, ApplyOutputs *outputs, const char *folder, bool python,
                          Error *error) {
    for (size_t i = 0; i < outputs->count; i++) {
        ApplyOutput *output = &outputs->items[i];
        output->generated = launcher_generate(arena, &output->launcher);
        if (python && !launcher_add_python(arena, &output->launcher, &output->generated, error))
            return false;
        output->depfile = make_depfile(arena, output, folder);
        if (!generated_check(&output->generated, folder, &output->depfile, error))
            return false;
    }
    for (size_t i = 0; i < outputs->count; i++) {
        ApplyOutput *output = &outputs->items[i];
        const char *name = output->launcher.name;
        GeneratedFile builds = {saved_builds_name(arena, name), saved_builds_format(output->saved)};
        if (!generated_write(&output->generated, folder, &output->depfile, &output->changed,
                             error) ||
            !generated_write_file(folder, &builds, &output->changed, error))
            return false;
        if (!python && generated_has_module(name, folder))
            output_warning("%s.py still runs the code of an earlier apply; pass --python, or "
                           "remove it",
                           path_join(arena, folder, name));
    }
    return true;
}

bool apply_controls(Arena *arena, const Args *args, Applied *applied, Error *error) {
    const char *folder = args_string(args, "output");
    if (*folder == '\0')
        return FAIL(error, STATUS_BAD_INPUT, "--output is empty; name a folder");
    *applied = (Applied){folder};
    ApplyOutputs *outputs = &applied->outputs;
    Overlay *overlay = &applied->overlay;
    for (size_t i = 0; i < args->operands.count; i++) {
        ApplyInput *input = NEW(arena, ApplyInput);
        if (!read_input(arena, args, args->operands.items[i], input, error))
            return false;
        if (input->controls.workload.op->capture ? !add_capture(arena, args, overlay, input, error)
                                                 : !add_input(arena, args, outputs, input, error))
            return false;
    }
    return (overlay->count == 0 || overlay_check(arena, folder, error)) &&
           write_outputs(arena, outputs, folder, args_given(args, "python"), error) &&
           (overlay->count == 0 ||
            overlay_write(arena, overlay, folder, &applied->overlay_changed, error));
}
