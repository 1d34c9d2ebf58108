#include "cli/print/overlay.h"

#include "base/file.h"
#include "cli/frame/output.h"
#include "cli/frame/table.h"

#include <inttypes.h>

void overlay_print(Arena *arena, const Overlay *overlay, const char *folder, bool changed) {
    const char *index = path_join(arena, folder, OVERLAY_INDEX);
    if (!changed) {
        printf("%s is up to date\n", index);
        return;
    }
    printf("Wrote %s and its cubins\n", index);
    for (size_t i = 0; i < overlay->count; i++) {
        const OverlayPart *part = &overlay->items[i];
        const Controls *controls = part->controls;
        size_t searched = controls->workload.shapes.count;
        printf("  %s: tuned code for %zu of %zu searched launch%s, rebuilt to what %s records\n",
               controls->device.name, part->tuned, searched, searched == 1 ? "" : "es",
               controls->path);
        for (size_t j = 0; j < part->notes.count; j++)
            printf("  note: %s\n", part->notes.items[j]);
    }
    Text command = {.arena = arena};
    output_append_word(&command, folder);
    printf("To use it: tunectl run%s -- PROGRAM\n", text_string(&command));
}

cJSON *overlay_json(Arena *arena, const Overlay *overlay, const char *folder) {
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "index", path_join(arena, folder, OVERLAY_INDEX));
    cJSON *parts = cJSON_AddArrayToObject(object, "controls");
    for (size_t i = 0; i < overlay->count; i++) {
        const OverlayPart *part = &overlay->items[i];
        cJSON *row = cJSON_CreateObject();
        cJSON_AddStringToObject(row, "path", part->controls->path);
        cJSON_AddStringToObject(row, "gpu", part->controls->device.name);
        cJSON_AddNumberToObject(row, "revision", (double)part->controls->revision);
        cJSON_AddNumberToObject(row, "captured", (double)part->rules.count);
        cJSON_AddNumberToObject(row, "searched", (double)part->controls->workload.shapes.count);
        cJSON_AddNumberToObject(row, "tuned", (double)part->tuned);
        output_add_strings(row, "notes", &part->notes);
        cJSON_AddItemToArray(parts, row);
    }
    return object;
}

cJSON *overlay_counts_json(const OverlayCounts *counts) {
    cJSON *result = cJSON_CreateObject();
    cJSON_AddNumberToObject(result, "hits", (double)counts->totals[RESULT_HIT]);
    cJSON_AddNumberToObject(result, "misses", (double)counts->totals[RESULT_MISS]);
    cJSON_AddNumberToObject(result, "untuned", (double)counts->totals[RESULT_UNTUNED]);
    cJSON *rows = cJSON_AddArrayToObject(result, "kernels");
    for (size_t i = 0; i < counts->rows.count; i++) {
        const CountRow *row = &counts->rows.items[i];
        cJSON *object = cJSON_CreateObject();
        cJSON_AddStringToObject(object, "kernel", row->kernel);
        cJSON_AddStringToObject(object, "result", LAUNCH_RESULT_NAMES[row->result]);
        cJSON_AddStringToObject(object, "reason", row->reason);
        cJSON_AddNumberToObject(object, "launches", (double)row->launches);
        cJSON_AddItemToArray(rows, object);
    }
    return result;
}

void overlay_print_counts(Arena *arena, const char *folder, const OverlayCounts *counts) {
    int64_t hits = counts->totals[RESULT_HIT];
    int64_t misses = counts->totals[RESULT_MISS];
    fprintf(stderr, "%s: %" PRId64 " hit%s, %" PRId64 " miss%s, %" PRId64 " untuned\n", folder,
            hits, plural((size_t)hits), misses, misses == 1 ? "" : "es",
            counts->totals[RESULT_UNTUNED]);
    if (counts->rows.count == 0)
        return;
    Table table = {.arena = arena, .align = "rlll"};
    static const char *const HEADINGS[] = {"launches", "result", "reason", "kernel"};
    for (size_t i = 0; i < COUNT_OF(HEADINGS); i++)
        table_add(&table, "%s", HEADINGS[i]);
    for (size_t i = 0; i < counts->rows.count; i++) {
        const CountRow *row = &counts->rows.items[i];
        table_add(&table, "%" PRId64, row->launches);
        table_add(&table, "%s", LAUNCH_RESULT_NAMES[row->result]);
        table_add(&table, "%s", row->reason);
        table_add(&table, "%s", row->kernel);
    }
    table_write(&table, stderr);
}
