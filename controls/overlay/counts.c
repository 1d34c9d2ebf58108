#include "controls/overlay/counts.h"

#include "base/file.h"
#include "base/map.h"

#include <stdlib.h>
#include <string.h>

const char *const LAUNCH_RESULT_NAMES[RESULT_COUNT] = {"miss", "hit", "untuned"};

typedef struct {
    int64_t launches;
    char label[504]; // "RESULT\tREASON\tKERNEL"
} Record;

enum {
    FILE_LIMIT = 1 << 20
};

static void add_record(Arena *arena, const Record *record, Map *places, OverlayCounts *counts) {
    char *rest = arena_printf(arena, "%.*s", (int)sizeof record->label, record->label);
    size_t *place = map_get(places, rest, strlen(rest));
    if (!place) {
        place = NEW(arena, size_t);
        *place = counts->rows.count;
        map_put(places, arena_strdup(arena, rest), strlen(rest), place);
        const char *result = strsep(&rest, "\t");
        const char *reason = strsep(&rest, "\t");
        CountRow row = {rest ? rest : "", RESULT_MISS, reason ? reason : ""};
        for (size_t i = 0; i < RESULT_COUNT; i++) {
            if (strcmp(result, LAUNCH_RESULT_NAMES[i]) == 0)
                row.result = (LaunchResult)i;
        }
        PUSH(arena, &counts->rows, row);
    }
    CountRow *row = &counts->rows.items[*place];
    row->launches += record->launches;
    counts->totals[row->result] += record->launches;
}

static int compare_rows(const void *a, const void *b) {
    const CountRow *left = a;
    const CountRow *right = b;
    if (left->result != right->result)
        return left->result < right->result ? -1 : 1;
    if (left->launches != right->launches)
        return left->launches > right->launches ? -1 : 1;
    int order = strcmp(left->kernel, right->kernel);
    return order != 0 ? order : strcmp(left->reason, right->reason);
}

bool overlay_counts_read(Arena *arena, const char *folder, OverlayCounts *counts, Error *error) {
    *counts = (OverlayCounts){0};
    Map places = {.arena = arena};
    Strings files = path_glob(arena, folder, "/*.counts");
    for (size_t i = 0; i < files.count; i++) {
        Bytes content;
        if (!file_read(arena, files.items[i], FILE_LIMIT, &content, error))
            return false;
        for (size_t at = 0; at + sizeof(Record) <= content.size; at += sizeof(Record)) {
            Record record;
            memcpy(&record, (const char *)content.data + at, sizeof record);
            if (record.launches > 0)
                add_record(arena, &record, &places, counts);
        }
    }
    if (counts->rows.count > 0)
        qsort(counts->rows.items, counts->rows.count, sizeof(CountRow), compare_rows);
    return true;
}
