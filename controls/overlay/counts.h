// The hits and misses that a program's processes leave in a folder while they run with an overlay.
// python/tunectl/overlay/counting.py writes them.
#pragma once

#include "base/arena.h"

#include <stdint.h>

typedef enum {
    RESULT_MISS,
    RESULT_HIT,
    RESULT_UNTUNED, // captured, but not searched
    RESULT_COUNT,
} LaunchResult;

// "miss", "hit", "untuned"
extern const char *const LAUNCH_RESULT_NAMES[RESULT_COUNT];

typedef struct {
    const char *kernel;
    LaunchResult result;
    const char *reason;
    int64_t launches;
} CountRow;

typedef struct {
    LIST(CountRow) rows; // summed over the processes; by result, and then by falling count
    int64_t totals[RESULT_COUNT];
} OverlayCounts;

bool overlay_counts_read(Arena *arena, const char *folder, OverlayCounts *counts, Error *error);
