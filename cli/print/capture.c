#include "cli/print/capture.h"

#include "cli/frame/output.h"
#include "cli/frame/table.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MOST_ROWS = 20,
    MOST_NAMES = 3,
    MOST_REASONS = 8
};

static double share(const CaptureSummary *summary, double ns) {
    return summary->total_ns > 0 ? ns / summary->total_ns : 0;
}

static const char *names_text(Arena *arena, const Strings *names, size_t most) {
    Text text = {.arena = arena};
    for (size_t i = 0; i < names->count && i < most; i++) {
        text_separate(&text, ", ");
        text_printf(&text, "%s", names->items[i]);
    }
    if (names->count > most)
        text_printf(&text, " and %zu more", names->count - most);
    return text_string(&text);
}

static void add_row(Table *table, const CaptureSummary *summary, const KernelSummary *row) {
    if (row->total_ns > 0) {
        table_add(table, "%.1f%%", 100 * share(summary, row->total_ns));
        table_add(table, "%.2f", row->total_ns / 1e6);
    } else {
        table_add(table, "-");
        table_add(table, "-");
    }
    table_add(table, "%" PRId64, row->launches);
    table_add(table, "%zu", row->shapes);
    table_add(table, "%zu", row->snapshots);
    table_add(table, "%zu", row->configs);
    table_add(table, "%s", row->name);
}

static void print_kernels(Arena *arena, const CaptureSummary *summary) {
    static const char *const HEADINGS[] = {"share",     "ms",      "launches", "shapes",
                                           "snapshots", "configs", "kernel"};
    Table table = {.arena = arena, .align = "rrrrrrl"};
    for (size_t i = 0; i < COUNT_OF(HEADINGS); i++)
        table_add(&table, "%s", HEADINGS[i]);
    size_t count = summary->kernels.count;
    size_t shown = count > MOST_ROWS ? MOST_ROWS - 1 : count;
    KernelSummary rest = {arena_printf(arena, "(%zu more)", count - shown)};
    for (size_t i = 0; i < count; i++) {
        const KernelSummary *row = &summary->kernels.items[i];
        if (i < shown) {
            add_row(&table, summary, row);
            continue;
        }
        rest.total_ns += row->total_ns;
        rest.launches += row->launches;
        rest.shapes += row->shapes;
        rest.snapshots += row->snapshots;
        rest.configs += row->configs;
    }
    if (shown < count)
        add_row(&table, summary, &rest);
    table_write(&table, stderr);
}

static void print_omissions(Arena *arena, const CaptureSummary *summary, const Omissions *omissions,
                            const char *noun) {
    for (size_t i = 0; i < omissions->count && i < MOST_REASONS; i++) {
        const Omission *omission = &omissions->items[i];
        fprintf(stderr, "Left out: %zu %s%s of %s", omission->count, noun, plural(omission->count),
                names_text(arena, &omission->kernels, MOST_NAMES));
        if (omission->total_ns > 0)
            fprintf(stderr, " (%.1f%% of the time)", 100 * share(summary, omission->total_ns));
        fprintf(stderr, ": %s.\n", omission->reason);
    }
    if (omissions->count > MOST_REASONS)
        fprintf(stderr, "More %ss are left out for other reasons, which capture.json gives.\n",
                noun);
}

static void print_notes(Arena *arena, const CaptureSummary *summary) {
    if (summary->unselected.count > 0)
        fprintf(stderr, "Left out by --kernel: %s.\n",
                names_text(arena, &summary->unselected, MOST_ROWS));
    for (size_t i = 0; i < summary->notes.count; i++)
        fprintf(stderr, "%s\n", summary->notes.items[i]);
}

static void print_nothing(Arena *arena, const CaptureSummary *summary, bool failed) {
    fprintf(stderr, "tunectl: nothing was captured.\n");
    print_notes(arena, summary);
    if (failed)
        fprintf(stderr, "The program failed or was stopped.\n");
    else if (summary->notes.count == 0 && summary->unselected.count == 0)
        fprintf(stderr,
                "No launch of a Triton kernel was seen. A Python process is seen only if it "
                "inherits the environment and heeds PYTHONPATH, which python -I, -E and -S "
                "do not, and only if it can write to the folder.\n");
}

void capture_print(const CaptureFolder *folder, const CaptureSummary *summary, bool failed) {
    Arena *arena = folder->arena;
    size_t kernels = summary->kernels.count;
    if (kernels == 0) {
        print_nothing(arena, summary, failed);
        return;
    }
    fprintf(stderr, "\ntunectl captured %zu Triton kernel%s%s%s:\n", kernels, plural(kernels),
            summary->gpu ? " on " : "", summary->gpu ? summary->gpu : "");
    print_kernels(arena, summary);
    print_omissions(arena, summary, &summary->shapes_left_out, "shape");
    print_omissions(arena, summary, &summary->configs_left_out, "configuration");
    print_notes(arena, summary);
    if (failed)
        fprintf(stderr,
                "The program failed or was stopped, so this is only what ran until then.\n");
    if (summary->snapshots == 0) {
        fprintf(stderr, "No launch has a snapshot, so %s serves `check` but not `search`.\n",
                folder->objective);
        return;
    }
    fprintf(stderr, "%zu snapshot%s, %s in all, for %.1f%% of these kernels' time.\n",
            summary->snapshots, plural(summary->snapshots), output_size(arena, summary->bytes),
            100 * share(summary, summary->snapshot_ns));
    Text next = {.arena = arena};
    output_append_word(&next, folder->objective);
    fprintf(stderr, "To tune them: tunectl search%s -o controls.json\n", text_string(&next));
}

static cJSON *add_object(cJSON *array) {
    cJSON *object = cJSON_CreateObject();
    cJSON_AddItemToArray(array, object);
    return object;
}

static void add_omissions(cJSON *array, const CaptureSummary *summary, const Omissions *omissions,
                          const char *what) {
    for (size_t i = 0; i < omissions->count; i++) {
        const Omission *omission = &omissions->items[i];
        cJSON *object = add_object(array);
        cJSON_AddNumberToObject(object, what, (double)omission->count);
        cJSON_AddNumberToObject(object, "share", share(summary, omission->total_ns));
        cJSON_AddStringToObject(object, "reason", omission->reason);
        output_add_strings(object, "kernels", &omission->kernels);
    }
}

void capture_print_json(const CaptureFolder *folder, const CaptureSummary *summary) {
    cJSON *result = cJSON_CreateObject();
    if (summary->kernels.count > 0)
        cJSON_AddStringToObject(result, "objective", folder->objective);
    else
        cJSON_AddNullToObject(result, "objective");
    cJSON_AddNumberToObject(result, "snapshots", (double)summary->snapshots);
    cJSON_AddNumberToObject(result, "snapshot_share", share(summary, summary->snapshot_ns));
    cJSON_AddNumberToObject(result, "bytes", (double)summary->bytes);
    cJSON *kernels = cJSON_AddArrayToObject(result, "kernels");
    for (size_t i = 0; i < summary->kernels.count; i++) {
        const KernelSummary *row = &summary->kernels.items[i];
        cJSON *object = add_object(kernels);
        cJSON_AddStringToObject(object, "name", row->name);
        cJSON_AddNumberToObject(object, "share", share(summary, row->total_ns));
        cJSON_AddNumberToObject(object, "time_ns", row->total_ns);
        cJSON_AddNumberToObject(object, "launches", (double)row->launches);
        cJSON_AddNumberToObject(object, "shapes", (double)row->shapes);
        cJSON_AddNumberToObject(object, "snapshots", (double)row->snapshots);
        cJSON_AddNumberToObject(object, "configurations", (double)row->configs);
    }
    cJSON *left_out = cJSON_AddArrayToObject(result, "left_out");
    add_omissions(left_out, summary, &summary->shapes_left_out, "shapes");
    add_omissions(left_out, summary, &summary->configs_left_out, "configurations");
    output_add_strings(result, "unselected", &summary->unselected);
    output_add_strings(result, "notes", &summary->notes);
    output_json(result);
}
