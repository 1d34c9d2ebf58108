// The operators of a profiler trace that cannot be imported, but whose names say that they do the
// operation's work. Each is reported as one skipped call, unless it only wraps another call.
#pragma once

#include "objectives/import/trace_events.h"

// The last such operator, which waits to see whether it wraps one. Starts as {.name.arena = ...}.
typedef struct {
    Text name; // empty if none waits
    TraceSpan span;
    int line;
    bool has_experts;
} CustomOperators;

// For each operator that has no importer, in the order of the trace, where callers come first.
void custom_operators_see(CustomOperators *custom, ImportContext *context, const char *name,
                          TraceSpan span);

// For each of the others that belongs to the operation.
void custom_operators_see_call(CustomOperators *custom, TraceSpan span);

// Reports the one that still waits.
void custom_operators_finish(CustomOperators *custom, ImportContext *context);
