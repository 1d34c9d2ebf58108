#include "cli/frame/command.h"
#include "cli/frame/output.h"
#include "cli/frame/table.h"
#include "cli/inspect_passes.h"
#include "cli/print/passes.h"
#include "cli/print/resources.h"
#include "cli/print/staleness.h"
#include "compile/cubin/disassemble.h"
#include "compile/transcript.h"
#include "controls/router.h"
#include "kernels/shape.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const Option OPTIONS[] = {
    {"variant", "N", "Only this variant, numbered as search prints them: 0 for v0"},
    {"ptx", NULL, "Also print the PTX, before and after any passes"},
    {"sass", NULL, "Also print the SASS; needs nvdisasm"},
    {"objective", "FILE", "Take the kernels from this objective instead of the recorded one"},
    {"passes", NULL, "List the passes that apply, with their settings, and why others do not"},
    {"pass", "NAME=SETTING", "Rewrite the PTX with this pass, and assemble it", .repeats = true},
    {"entry", "N", "The entry for the passes, from 0; --pass takes the first by default"},
    {"ptxas", "VERSION", "The ptxas for the passes, in place of the variant's or the default"},
    {"output", "FILE", "Write the rewritten PTX to this file", 'o'},
};

// One launch of a variant on one of its tuned shapes, or on the largest shape of one of its rows.
typedef struct {
    const char *shape;
    size_t entry;
    int64_t workspace_bytes;
    tc_launch launch;
    const tc_map *maps;
    bool twin;       // it runs not this shape, but other sizes that are nearest to it
    const char *row; // the shapes of that row; NULL for a tuned shape
} ShapeLaunch;

typedef struct {
    size_t index;
    const Variant *variant;
    const RebuiltVariant *rebuilt;
    const char *kernel;
    Transcript transcript;
    LIST(ShapeLaunch) launches;
    PassChoices passes;
    const char *ptx;        // these three are NULL unless they were asked for
    const char *ptx_before; // and this one also if no pass has changed it
    const char *sass;
} Inspection;

// `where` says what the shape is to the variant.
static bool add_launches(Arena *arena, const Controls *controls, const Shape *shape,
                         ShapeLaunch where, Inspection *item, Error *error) {
    const Plan *plan = &item->rebuilt->plan;
    where.shape = shape_describe(arena, controls->workload.op, shape);
    tc_call call;
    const char *refusal = plan_resolve(plan, shape, &controls->device, &call);
    if (refusal)
        return FAIL(error, STATUS_BAD_INPUT, "%s: v%zu cannot run %s: %s", controls->path,
                    item->index, where.shape, refusal);
    where.workspace_bytes = call.workspace_bytes;
    where.maps = arena_copy(arena, call.maps, call.map_count * sizeof *call.maps);
    for (where.entry = 0; where.entry < call.launch_count; where.entry++) {
        where.launch = call.launches[where.entry];
        PUSH(arena, &item->launches, where);
    }
    return true;
}

static bool list_launches(Arena *arena, const Controls *controls, Inspection *item, Error *error) {
    const Workload *workload = &controls->workload;
    for (size_t i = 0; i < workload->shapes.count; i++) {
        const Dispatch *rule = &controls->dispatch[i];
        bool twin = rule->has_twin && rule->twin == item->index;
        if ((rule->variant == item->index || twin) &&
            !add_launches(arena, controls, &workload->shapes.items[i].shape,
                          (ShapeLaunch){.twin = twin}, item, error))
            return false;
        for (size_t j = 0; j < rule->table.rows.count; j++) {
            const TableRow *row = &rule->table.rows.items[j];
            if (row->variant == item->index && router_uses_row(controls, row) &&
                !add_launches(arena, controls, &row->box.to,
                              (ShapeLaunch){.row = box_describe(arena, workload->op, &row->box)},
                              item, error))
                return false;
        }
    }
    return true;
}

static void add_sides(cJSON *object, const char *key, const uint32_t sides[3]) {
    const double numbers[] = {sides[0], sides[1], sides[2]};
    cJSON_AddItemToObject(object, key, cJSON_CreateDoubleArray(numbers, 3));
}

static cJSON *launch_json(const ShapeLaunch *row) {
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "shape", row->shape);
    cJSON_AddBoolToObject(json, "twin", row->twin);
    if (row->row)
        cJSON_AddStringToObject(json, "row", row->row);
    cJSON_AddNumberToObject(json, "entry", (double)row->entry);
    add_sides(json, "grid", row->launch.grid);
    add_sides(json, "block", row->launch.block);
    add_sides(json, "cluster", row->launch.cluster);
    cJSON_AddNumberToObject(json, "dynamic_shared_bytes", row->launch.shared);
    cJSON_AddNumberToObject(json, "workspace_bytes", (double)row->workspace_bytes);
    return json;
}

static cJSON *entry_json(const RebuiltVariant *rebuilt, size_t index) {
    const BuiltEntry *entry = &rebuilt->build.entries.items[index];
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "name", rebuilt->job.entries.items[index]);
    cJSON_AddStringToObject(json, "symbol", entry->symbol);
    cJSON_AddNumberToObject(json, "static_shared_bytes", (double)entry->static_shared);
    return json;
}

static cJSON *inspection_json(const Inspection *item) {
    const Build *build = &item->rebuilt->build;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "variant", (double)item->index);
    cJSON_AddStringToObject(json, "kernel", item->kernel);
    cJSON_AddStringToObject(json, "params", item->variant->params);
    cJSON_AddStringToObject(json, "flags", item->variant->flags);
    cJSON_AddBoolToObject(json, "tuned_only", item->variant->tuned_only);
    cJSON_AddStringToObject(json, "code_hash", build->code.hex);
    output_add_strings(json, "command", &item->transcript.command);
    output_add_strings(json, "settings", &item->rebuilt->job.settings);
    cJSON *passes = cJSON_AddArrayToObject(json, "passes");
    for (size_t i = 0; i < item->passes.count; i++)
        passes_add_choice(passes, &item->passes.items[i]);
    resources_add_json(json, build, item->rebuilt->job.language);
    output_add_strings(json, "notes", &build->notes);
    cJSON *entries = cJSON_AddArrayToObject(json, "entries");
    for (size_t i = 0; i < build->entries.count; i++)
        cJSON_AddItemToArray(entries, entry_json(item->rebuilt, i));
    cJSON *launches = cJSON_AddArrayToObject(json, "launches");
    for (size_t i = 0; i < item->launches.count; i++)
        cJSON_AddItemToArray(launches, launch_json(&item->launches.items[i]));
    if (item->ptx)
        cJSON_AddStringToObject(json, "ptx", item->ptx);
    if (item->ptx_before)
        cJSON_AddStringToObject(json, "ptx_before", item->ptx_before);
    if (item->sass)
        cJSON_AddStringToObject(json, "sass", item->sass);
    return json;
}

static void print_words(Arena *arena, const char *label, const Strings *words) {
    if (words->count > 0)
        printf("  %-10s%s\n", label, output_words(arena, words));
}

static void add_side_cell(Table *table, const uint32_t sides[3]) {
    table_add(table, "%" PRIu32 "x%" PRIu32 "x%" PRIu32, sides[0], sides[1], sides[2]);
}

static void print_launches(Arena *arena, const Inspection *item) {
    static const char *const HEADINGS[] = {"  shape",        "entry",    "grid",
                                           "block",          "cluster",  "static shared",
                                           "dynamic shared", "workspace"};
    Table table = {.arena = arena, .align = "lrrrrrrr"};
    for (size_t i = 0; i < COUNT_OF(HEADINGS); i++)
        table_add(&table, "%s", HEADINGS[i]);
    for (size_t i = 0; i < item->launches.count; i++) {
        const ShapeLaunch *row = &item->launches.items[i];
        if (row->row)
            table_add(&table, "  %s (a row, at its largest)", row->row);
        else
            table_add(&table, "  %s%s", row->shape, row->twin ? " (as its twin)" : "");
        table_add(&table, "%zu", row->entry);
        add_side_cell(&table, row->launch.grid);
        add_side_cell(&table, row->launch.block);
        add_side_cell(&table, row->launch.cluster);
        table_add(&table, "%" PRId64, item->rebuilt->build.entries.items[row->entry].static_shared);
        table_add(&table, "%" PRIu32, row->launch.shared);
        table_add(&table, "%" PRId64, row->workspace_bytes);
    }
    table_print(&table);
}

static void print_inspection(Arena *arena, const Inspection *item) {
    const Variant *variant = item->variant;
    const Build *build = &item->rebuilt->build;
    const CompileJob *job = &item->rebuilt->job;
    printf("v%-3zu%s%s%s%s%s%s\n", item->index, item->kernel, *variant->params ? " " : "",
           variant->params, *variant->flags ? " " : "", variant->flags,
           variant->tuned_only ? " (tuned shapes only)" : "");
    print_words(arena, "command", &item->transcript.command);
    print_words(arena, "settings", &job->settings);
    for (size_t i = 0; i < build->entries.count; i++)
        printf("  entry %zu    %s, as %s\n", i, job->entries.items[i],
               build->entries.items[i].symbol);
    for (size_t i = 0; i < item->passes.count; i++)
        printf("  pass       %s (version %d)\n", item->passes.items[i].text,
               item->passes.items[i].pass->version);
    printf("  code hash  %s\n", build->code.hex);
    printf("  uses       %s\n", resources_describe(arena, build, job->language));
    for (size_t i = 0; i < build->notes.count; i++)
        printf("  ptxas      %s\n", build->notes.items[i]);
    printf("\n");
    print_launches(arena, item);
    if (item->ptx_before)
        printf("\n// The PTX before the passes\n%s\n// The PTX after the passes", item->ptx_before);
    if (item->ptx)
        printf("\n%s", item->ptx);
    if (item->sass)
        printf("\n%s", item->sass);
}

static void report(Arena *arena, const Args *args, const Controls *controls,
                   const Inspection *items, size_t count) {
    if (!args->json) {
        for (size_t i = 0; i < count; i++) {
            printf("%s", i > 0 ? "\n" : "");
            print_inspection(arena, &items[i]);
        }
        return;
    }
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "controls", controls->path);
    cJSON_AddStringToObject(json, "gpu", controls->device.name);
    cJSON *variants = cJSON_AddArrayToObject(json, "variants");
    for (size_t i = 0; i < count; i++)
        cJSON_AddItemToArray(variants, inspection_json(&items[i]));
    output_json(json);
}

// Only code with the recorded hashes is shown, since any other was never verified or timed.
static bool rebuild(Arena *arena, const Args *args, const Controls *controls,
                    const RebuiltVariant **variants, Error *error) {
    Objective objective = {0};
    Staleness staleness = {0};
    if (!controls_objective(arena, controls, args_string(args, "objective"), &objective, error) ||
        !staleness_judge(arena, controls, &objective, REBUILD_ALWAYS, &staleness, error))
        return false;
    if (!staleness_is_sound(&staleness)) {
        staleness_refuse(arena, controls, &objective, &staleness, error);
        return false;
    }
    staleness_warn(controls);
    if (staleness.changes)
        staleness_print(stderr, controls->path, &staleness);
    *variants = staleness.variants;
    return true;
}

static PassSubject as_subject(Arena *arena, const Controls *controls, const Inspection *item) {
    const Translation *before = &item->transcript.before;
    PassSubject subject = {arena_printf(arena, "v%zu %s", item->index, item->kernel),
                           (int64_t)item->index,
                           item->rebuilt->job,
                           before->ptx,
                           before->symbols,
                           &item->rebuilt->build,
                           &item->rebuilt->candidate,
                           &controls->device};
    subject.job.passes = (PassChoices){0};
    for (size_t i = 0; i < item->launches.count; i++) {
        const ShapeLaunch *row = &item->launches.items[i];
        PUSH(arena, &subject.launches,
             (KnownLaunch){row->shape, row->entry, row->launch, row->maps});
    }
    return subject;
}

static bool run(Arena *arena, const Args *args, Error *error) {
    bool with_passes = false;
    if (!inspect_passes_check(arena, args, &with_passes, error))
        return false;
    if (inspect_passes_takes_file(args->operands.items[0]))
        return inspect_passes_file(arena, args, error);
    Controls controls = {0};
    int64_t first = 0;
    const char *disassembler = NULL;
    const RebuiltVariant *rebuilt = NULL;
    if (!controls_read(arena, args->operands.items[0], &controls, error) ||
        !args_integer(args, "variant", 0, (int64_t)controls.variants.count - 1, &first, error) ||
        (args_given(args, "sass") && !disassembler_find(arena, &disassembler, error)) ||
        !rebuild(arena, args, &controls, &rebuilt, error))
        return false;
    size_t count = args_given(args, "variant") ? 1 : controls.variants.count;
    Inspection *items = NEW_ARRAY(arena, Inspection, count);
    for (size_t i = 0; i < count; i++) {
        size_t index = (size_t)first + i;
        const Variant *variant = &controls.variants.items[index];
        const Build *build = &rebuilt[index].build;
        Inspection *item = &items[i];
        *item = (Inspection){index, variant, &rebuilt[index],
                             controls.kernels.items[variant->kernel].name};
        if (!list_launches(arena, &controls, item, error) ||
            !passes_of_flags(arena, &rebuilt[index].candidate.flags, &item->passes, error) ||
            !transcript_make(arena, &rebuilt[index].job, &build->code, &item->transcript, error) ||
            (disassembler && !disassemble(arena, disassembler, build->cubin, &item->sass, error)))
            return false;
        item->ptx = args_given(args, "ptx") ? item->transcript.ptx : NULL;
        if (item->ptx && item->passes.count > 0 &&
            strcmp(item->ptx, item->transcript.before.ptx) != 0)
            item->ptx_before = item->transcript.before.ptx;
    }
    if (!with_passes) {
        report(arena, args, &controls, items, count);
        return true;
    }
    PassSubject *subjects = NEW_ARRAY(arena, PassSubject, count);
    for (size_t i = 0; i < count; i++)
        subjects[i] = as_subject(arena, &controls, &items[i]);
    return inspect_passes(arena, args, subjects, count, error);
}

const Command INSPECT_COMMAND = {
    .name = "inspect",
    .summary = "Show each variant's command line, resources, launches, PTX and SASS, or try passes",
    .operands = "CONTROLS|FILE.ptx",
    .least_operands = 1,
    .most_operands = 1,
    .options = OPTIONS,
    .option_count = COUNT_OF(OPTIONS),
    .example = "tunectl inspect controls.json --variant 0 --sass",
    .run = run,
};
