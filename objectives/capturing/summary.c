#include "objectives/capturing/summary.h"

#include "objectives/capturing/part.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Arena *arena;
    CaptureSummary summary;
    Map counted; // buffers by their digests, and refused configurations by kernel and settings
} Tally;

static bool is_new(Tally *tally, const char *key) {
    bool known = map_get(&tally->counted, key, strlen(key)) != NULL;
    map_put(&tally->counted, key, strlen(key), tally);
    return !known;
}

static void omit(Arena *arena, Omissions *omissions, const char *reason, const char *kernel,
                 double total_ns) {
    size_t i = 0;
    while (i < omissions->count && strcmp(omissions->items[i].reason, reason) != 0)
        i++;
    if (i == omissions->count)
        PUSH(arena, omissions, (Omission){arena_strdup(arena, reason)});
    Omission *omission = &omissions->items[i];
    omission->count++;
    omission->total_ns += total_ns;
    if (!strings_have(&omission->kernels, kernel))
        PUSH(arena, &omission->kernels, kernel);
}

static void add_snapshot(Tally *tally, const char *kernel, const SeenShape *shape) {
    CaptureSummary *summary = &tally->summary;
    const cJSON *item = NULL;
    summary->snapshots++;
    summary->snapshot_ns += shape->total_ns;
    cJSON_ArrayForEach (item, part_member(shape->snapshot, "buffers")) {
        if (is_new(tally, part_string(item, "digest")))
            summary->bytes += part_count(item, "bytes");
    }
    cJSON_ArrayForEach (item, part_member(shape->snapshot, "refused")) {
        char *refusal = cJSON_PrintUnformatted(item);
        if (is_new(tally, arena_printf(tally->arena, "%s %s", kernel, refusal)))
            omit(tally->arena, &summary->configs_left_out, part_string(item, "reason"), kernel, 0);
        cJSON_free(refusal);
    }
}

static KernelSummary *row_of(Tally *tally, const char *name) {
    CaptureSummary *summary = &tally->summary;
    for (size_t i = 0; i < summary->kernels.count; i++) {
        if (strcmp(summary->kernels.items[i].name, name) == 0)
            return &summary->kernels.items[i];
    }
    PUSH(tally->arena, &summary->kernels, (KernelSummary){arena_strdup(tally->arena, name)});
    return &summary->kernels.items[summary->kernels.count - 1];
}

static void add_kernel(Tally *tally, const SeenKernel *kernel) {
    CaptureSummary *summary = &tally->summary;
    KernelSummary *row = row_of(tally, kernel->name);
    summary->total_ns += kernel->total_ns;
    row->total_ns += kernel->total_ns;
    row->launches += kernel->other_launches;
    row->shapes += kernel->shapes.count;
    row->configs += kernel->configs.count;
    for (size_t i = 0; i < kernel->shapes.count; i++) {
        const SeenShape *shape = kernel->shapes.items[i];
        row->launches += shape->count;
        row->snapshots += shape->snapshot != NULL;
        if (shape->snapshot)
            add_snapshot(tally, row->name, shape);
        else
            omit(tally->arena, &summary->shapes_left_out, shape->left_out, row->name,
                 shape->total_ns);
    }
    if (kernel->other_launches > 0)
        PUSH(tally->arena, &summary->notes,
             arena_printf(tally->arena,
                          "%s has too many shapes to list, so %" PRId64
                          " of its launches are only counted.",
                          row->name, kernel->other_launches));
}

static int compare_rows(const void *left, const void *right) {
    const KernelSummary *a = left;
    const KernelSummary *b = right;
    if (a->total_ns != b->total_ns)
        return a->total_ns > b->total_ns ? -1 : 1;
    return strcmp(a->name, b->name);
}

static Strings copy_of(Arena *arena, const Strings *strings) {
    Strings copy = {0};
    for (size_t i = 0; i < strings->count; i++)
        PUSH(arena, &copy, arena_strdup(arena, strings->items[i]));
    return copy;
}

CaptureSummary capture_summary(const Seen *seen) {
    Tally tally = {seen->arena, .counted.arena = seen->arena};
    tally.summary.gpu = seen->gpu ? arena_strdup(seen->arena, seen->gpu) : NULL;
    tally.summary.notes = copy_of(seen->arena, &seen->notes);
    tally.summary.unselected = copy_of(seen->arena, &seen->unselected);
    for (size_t i = 0; i < seen->kernels.count; i++)
        add_kernel(&tally, seen->kernels.items[i]);
    if (tally.summary.kernels.count > 0)
        qsort(tally.summary.kernels.items, tally.summary.kernels.count, sizeof(KernelSummary),
              compare_rows);
    return tally.summary;
}
