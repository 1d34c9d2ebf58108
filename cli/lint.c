#include "search/prepare/lint.h"
#include "base/map.h"
#include "cli/frame/command.h"
#include "cli/frame/output.h"
#include "cli/print/resources.h"
#include "compile/select_compiler.h"
#include "compile/toolchain/catalog.h"
#include "kernels/candidate/settings.h"
#include "kernels/capture.h"
#include "objectives/bands.h"
#include "objectives/captured.h"
#include "objectives/shapes_json.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    LIST_WIDTH = 98
};

static const Option OPTIONS[] = {
    {"kernel", "K", "Use this built-in kernel or manifest in place of the objective's",
     .repeats = true},
    {"arch", "ARCH", "Check for a typical GPU of this architecture (default: sm_90a)"},
};

static int64_t static_shared(const Build *build) {
    int64_t most = 0;
    for (size_t i = 0; i < build->entries.count; i++) {
        if (build->entries.items[i].static_shared > most)
            most = build->entries.items[i].static_shared;
    }
    return most;
}

static cJSON *default_json(Arena *arena, const LintedDefault *entry) {
    const Build *build = &entry->build;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "form", entry->form);
    cJSON_AddStringToObject(json, "params", candidate_params_text(arena, &entry->candidate));
    cJSON_AddNumberToObject(json, "shapes", (double)entry->shapes);
    cJSON_AddNumberToObject(json, "launchable_shapes", (double)entry->launchable);
    cJSON_AddStringToObject(json, "code_hash", build->code.hex);
    resources_add_json(json, build, entry->candidate.kernel->language);
    cJSON_AddNumberToObject(json, "static_shared_bytes", (double)static_shared(build));
    output_add_strings(json, "notes", &build->notes);
    return json;
}

static Strings constant_names(Arena *arena, const Kernel *kernel) {
    Strings names = {0};
    for (size_t i = 0; i < kernel->op->field_count; i++) {
        if (kernel->constants >> i & 1)
            PUSH(arena, &names, kernel->op->fields[i].name);
    }
    return names;
}

static Strings other_compilers(Arena *arena, const LintedKernel *result) {
    Strings texts = {0};
    for (size_t i = 0; i < result->options.compilers.count; i++) {
        Candidate candidate = {.flags = result->options.compilers.items[i]};
        PUSH(arena, &texts, candidate_flags_text(arena, &candidate));
    }
    return texts;
}

// Those that have a setting to try.
static Strings pass_names(Arena *arena, const PassAxes *passes) {
    Strings names = {0};
    for (size_t i = 0; i < passes->axes.count; i++) {
        const Settings *values = &passes->axes.items[i].values;
        for (size_t j = 0; j < values->count; j++) {
            const char *name = values->items[j].name + strlen(PASS_PREFIX);
            if (!strings_have(&names, name))
                PUSH(arena, &names, name);
        }
    }
    return names;
}

// NULL if there is nothing to say.
static const char *passes_note(const PassAxes *passes) {
    const char *note = passes->unavailable ? passes->unavailable : passes->newer_ptxas;
    return note && *note != '\0' ? note : NULL;
}

static const char *compiler_name(const Kernel *kernel) {
    if (kernel->language == LANGUAGE_CUDA)
        return kernel->toolchain->nvcc ? "nvcc" : "nvrtc";
    return TOOL_NAMES[catalog_assembler(kernel->language)];
}

static cJSON *kernel_json(Arena *arena, const LintedKernel *result) {
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "name", result->kernel->name);
    cJSON_AddStringToObject(json, "compiler", compiler_name(result->kernel));
    Strings others = other_compilers(arena, result);
    output_add_strings(json, "other_compilers", &others);
    output_add_strings(json, "replaced", &result->replaced);
    cJSON_AddNumberToObject(json, "candidates", result->candidates);
    cJSON_AddBoolToObject(json, "candidates_exact", result->exact);
    Strings constants = constant_names(arena, result->kernel);
    output_add_strings(json, "constants", &constants);
    output_add_strings(json, "dependent_launch", &result->triggers);
    cJSON *flags = cJSON_AddObjectToObject(json, "flags");
    for (size_t i = 0; i < result->options.flags.count; i++)
        output_add_strings(flags, result->options.flags.items[i].name,
                           &result->options.flags.items[i].values);
    Strings passes = pass_names(arena, &result->passes);
    output_add_strings(json, "passes", &passes);
    if (passes_note(&result->passes))
        cJSON_AddStringToObject(json, "passes_note", passes_note(&result->passes));
    cJSON *defaults = cJSON_AddArrayToObject(json, "defaults");
    for (size_t i = 0; i < result->defaults.count; i++)
        cJSON_AddItemToArray(defaults, default_json(arena, &result->defaults.items[i]));
    return json;
}

static void print_json(Arena *arena, const Objective *objective, const Device *device,
                       const Lint *lint) {
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "name", objective->name);
    cJSON_AddStringToObject(json, "op", objective->workload.op->name);
    cJSON_AddStringToObject(json, "arch", device->arch);
    cJSON_AddStringToObject(
        json, "compiler",
        arena_printf(arena, "%s %s", lint->compiler.name, lint->compiler.version));
    cJSON_AddItemToObject(json, "shapes", workload_shapes_json(&objective->workload));
    cJSON *kernels = cJSON_AddArrayToObject(json, "kernels");
    for (size_t i = 0; i < lint->kernels.count; i++)
        cJSON_AddItemToArray(kernels, kernel_json(arena, &lint->kernels.items[i]));
    output_add_strings(json, "warnings", &lint->warnings);
    output_json(json);
}

static void print_flags(const FlagAxes *axes) {
    if (axes->count == 0)
        printf("  flags    none\n");
    for (size_t i = 0; i < axes->count; i++) {
        const FlagAxis *axis = &axes->items[i];
        printf("  %-8s %s:", i == 0 ? "flags" : "", axis->name);
        for (size_t j = 0; j < axis->values.count; j++)
            printf(" %s", axis->values.items[j]);
        printf("\n");
    }
}

static void print_names(const char *label, const Strings *names) {
    for (size_t i = 0; i < names->count; i++)
        printf("%s %s%s", i == 0 ? label : "", names->items[i], i + 1 == names->count ? "\n" : "");
}

static void print_passes(Arena *arena, const PassAxes *passes) {
    Strings names = pass_names(arena, passes);
    if (names.count == 0 && !passes_note(passes))
        PUSH(arena, &names, "none");
    print_names("  passes  ", &names);
    if (passes_note(passes))
        printf("  note     %s\n", passes_note(passes));
}

static void print_default(Arena *arena, const LintedDefault *entry) {
    const Build *build = &entry->build;
    printf("  built    %s: %s, runs %zu of %zu shape%s\n", entry->form,
           resources_describe(arena, build, entry->candidate.kernel->language), entry->launchable,
           entry->shapes, plural(entry->shapes));
    for (size_t i = 0; i < build->notes.count; i++)
        printf("  ptxas    %s\n", build->notes.items[i]);
}

static void print_kernel(Arena *arena, const LintedKernel *result) {
    if (result->defaults.count == 0) {
        if (!result->kernel->builtin)
            printf("\n%s: takes none of the shapes on this architecture\n", result->kernel->name);
        return;
    }
    printf("\n%s: %s%.0f candidate%s before flags\n", result->kernel->name,
           result->exact ? "" : "about ", result->candidates, result->candidates == 1 ? "" : "s");
    const char *own = select_compiler_describe(arena, result->kernel);
    if (own)
        printf("  compiler %s\n", own);
    for (size_t i = 0; i < result->replaced.count; i++)
        printf("  %-8s %s\n", i == 0 ? "sets" : "", result->replaced.items[i]);
    Strings constants = constant_names(arena, result->kernel);
    print_names("  may fix ", &constants);
    print_names("  triggers", &result->triggers);
    print_flags(&result->options.flags);
    print_passes(arena, &result->passes);
    Strings others = other_compilers(arena, result);
    for (size_t i = 0; i < others.count; i++)
        printf("  %-8s %s\n", i == 0 ? "also" : "", others.items[i]);
    const char *shown = "";
    for (size_t i = 0; i < result->defaults.count; i++) {
        const char *params = candidate_params_text(arena, &result->defaults.items[i].candidate);
        if (strcmp(params, shown) != 0)
            printf("  default  %s\n", params);
        shown = params;
        print_default(arena, &result->defaults.items[i]);
    }
}

static void print_idle_builtins(Arena *arena, const Lint *lint) {
    Strings names = {0};
    for (size_t i = 0; i < lint->kernels.count; i++) {
        const LintedKernel *result = &lint->kernels.items[i];
        if (result->kernel->builtin && result->defaults.count == 0)
            PUSH(arena, &names, result->kernel->name);
    }
    if (names.count > 0)
        printf("\nBuilt-ins that take none of the shapes on this architecture, or leave them to "
               "other built-ins:\n");
    Strings lines = output_wrap(arena, &names, "  ", LIST_WIDTH);
    for (size_t i = 0; i < lines.count; i++)
        printf("  %s\n", lines.items[i]);
}

// The entries that share a grid, and the box around them.
typedef struct {
    Box box;
    size_t bands;
    size_t singles;
} BandGroup;

static void print_bands(Arena *arena, const Workload *workload) {
    Map by_key = {.arena = arena};
    LIST(BandGroup *) groups = {0};
    for (size_t i = 0; i < workload->shapes.count; i++) {
        const WeightedShape *entry = &workload->shapes.items[i];
        Shape key = bands_group(workload->op, &entry->shape);
        BandGroup *group = map_get(&by_key, &key, sizeof key);
        if (!group) {
            group = NEW(arena, BandGroup);
            group->box = entry_box(entry);
            map_put(&by_key, &key, sizeof key, group);
            PUSH(arena, &groups, group);
        }
        Box box = entry_box(entry);
        group->box = box_around(&group->box, &box);
        group->bands += entry_is_band(entry);
        group->singles += !entry_is_band(entry);
    }
    for (size_t i = 0; i < groups.count; i++) {
        const BandGroup *group = groups.items[i];
        if (group->bands == 0)
            continue;
        printf("  %s: %zu band%s", box_describe(arena, workload->op, &group->box), group->bands,
               plural(group->bands));
        if (group->singles > 0)
            printf(" and %zu single shape%s", group->singles, plural(group->singles));
        printf("\n");
    }
}

static void print_text(Arena *arena, const Objective *objective, const Device *device,
                       const Lint *lint) {
    size_t shapes = objective->workload.shapes.count;
    printf("%s: ok; %zu %s shape%s, checked for %s (%s) with %s %s\n", objective->path, shapes,
           objective->workload.op->name, plural(shapes), device->arch, device->name,
           lint->compiler.name, lint->compiler.version);
    print_bands(arena, &objective->workload);
    for (size_t i = 0; i < lint->kernels.count; i++)
        print_kernel(arena, &lint->kernels.items[i]);
    print_idle_builtins(arena, lint);
}

static bool run(Arena *arena, const Args *args, Error *error) {
    const char *arch = args_string(args, "arch");
    Device device;
    Objective objective;
    if (!objective_read(arena, args->operands.items[0], args_all(args, "kernel"), &objective,
                        error) ||
        !objective_check_launches(&objective, error))
        return false;
    if (objective.warning)
        output_warning("%s", objective.warning);
    const CapturedLaunch *captured = objective.kernels.items[0]->captured;
    if (!device_typical(arch ? arch : captured ? captured->code->arch : "sm_90a", &device, error))
        return false;
    if (objective.workload.sms > device.sms)
        output_warning("%s: sms: %" PRId64 " is more than the %" PRId64
                       " of an %s, where a search would refuse it",
                       objective.path, objective.workload.sms, device.sms, device.name);
    if (objective.workload.sms > 0)
        device.sms = device_usual_grant(&device, objective.workload.sms);
    Lint lint;
    if (!lint_objective(arena, &objective, &device, &lint, error))
        return false;
    for (size_t i = 0; i < lint.warnings.count; i++)
        output_warning("%s", lint.warnings.items[i]);
    if (args->json)
        print_json(arena, &objective, &device, &lint);
    else
        print_text(arena, &objective, &device, &lint);
    return true;
}

const Command LINT_COMMAND = {
    .name = "lint",
    .summary = "Validate an objective, count its space and compile the default",
    .operands = "OBJECTIVE",
    .least_operands = 1,
    .most_operands = 1,
    .options = OPTIONS,
    .option_count = COUNT_OF(OPTIONS),
    .example = "tunectl lint examples/quickstart/objective.yaml",
    .run = run,
};
