// Tables and JSON of what was measured, for search and bench.
#pragma once

#include "cli/output.h"
#include "search/search.h"

// A row for each shape, then the variants and the weighted totals. With `recorded`, the evidence is
// a new measurement, and each row also says how far it is from that one.
void results_print(Arena *arena, const Controls *controls, const Dispatch *recorded);

// Adds "gpu", "shapes", "variants" and "total".
void results_add_json(cJSON *object, const Controls *controls, const Dispatch *recorded);

// Warns if throttling or another process touched any of the figures.
void results_warn(const Controls *controls);

void failures_print(const FailureTally failures[OUTCOME_COUNT]);
cJSON *failures_json(const FailureTally failures[OUTCOME_COUNT]);
