// What `apply` says of an overlay that it has written, and `run` of how a program met it.
#pragma once

#include "controls/overlay/counts.h"
#include "controls/overlay/overlay.h"

#include <cjson/cJSON.h>

void overlay_print(Arena *arena, const Overlay *overlay, const char *folder, bool changed);
cJSON *overlay_json(Arena *arena, const Overlay *overlay, const char *folder);

// On stderr, since stdout is the program's.
void overlay_print_counts(Arena *arena, const char *folder, const OverlayCounts *counts);
cJSON *overlay_counts_json(const OverlayCounts *counts);
