// Cuts a trace in Chrome's JSON format into its events, in constant memory.
#pragma once

#include "objectives/import/importer.h"

#include <cjson/cJSON.h>

enum {
    EVENT_MAX_BYTES = 1 << 20,
    EVENT_MAX_DEPTH = 64,
};

// Where and when an event ran. What the event does not give is NaN.
typedef struct {
    double process;
    double thread;
    double start;
    double duration;
} TraceSpan;

TraceSpan trace_span(const cJSON *event);

// Whether `inner` ran within `outer`, on the same thread.
bool trace_span_holds(const TraceSpan *outer, const TraceSpan *inner);

// `event` is the text of one object, whose brackets match; the rest of its syntax is unchecked.
typedef bool EventVisitor(void *visitor, const char *event);

// Visits the items of "traceEvents", or of a list that is the whole file, with the context's line
// at their start. Larger events than the limit are passed over with a note.
bool trace_events_visit(Arena *scratch, Stream *stream, ImportContext *context, EventVisitor *visit,
                        void *visitor);
