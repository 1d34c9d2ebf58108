#include "objectives/import/trace_events.h"

#include <string.h>
#include <strings.h>

#define EVENTS_KEY "\"traceEvents\""

typedef struct {
    ImportContext *context;
    EventVisitor *visit;
    void *visitor;

    int line;
    bool in_string;
    bool escaped;
    char closers[EVENT_MAX_DEPTH]; // of the open brackets
    size_t depth;
    size_t list_depth; // the depth inside the list of events; 0 elsewhere

    // The event so far. Outside the list, the last string.
    char *kept;
    size_t size; // may pass EVENT_MAX_BYTES, where keeping stops
} Cutter;

TraceSpan trace_span(const cJSON *event) {
    return (TraceSpan){
        cJSON_GetNumberValue(cJSON_GetObjectItem(event, "pid")),
        cJSON_GetNumberValue(cJSON_GetObjectItem(event, "tid")),
        cJSON_GetNumberValue(cJSON_GetObjectItem(event, "ts")),
        cJSON_GetNumberValue(cJSON_GetObjectItem(event, "dur")),
    };
}

bool trace_span_holds(const TraceSpan *outer, const TraceSpan *inner) {
    return inner->process == outer->process && inner->thread == outer->thread &&
           inner->start > outer->start &&
           inner->start + inner->duration < outer->start + outer->duration;
}

static bool in_event(const Cutter *cutter) {
    return cutter->list_depth > 0 && cutter->depth > cutter->list_depth;
}

static void keep(Cutter *cutter, char c) {
    if (cutter->size < EVENT_MAX_BYTES)
        cutter->kept[cutter->size] = c;
    cutter->size++;
}

static bool broken(const Cutter *cutter, const char *problem) {
    cutter->context->line = cutter->line;
    return IMPORTER_FAIL(cutter->context, "%s", problem);
}

static bool follows_events_key(const Cutter *cutter) {
    return cutter->depth == 1 && cutter->size == strlen(EVENTS_KEY) &&
           strncasecmp(cutter->kept, EVENTS_KEY, cutter->size) == 0;
}

static bool open_bracket(Cutter *cutter, char c) {
    if (cutter->depth == EVENT_MAX_DEPTH)
        return broken(cutter, "nested deeper than the limit of 64 levels");
    if (cutter->list_depth > 0 && cutter->depth == cutter->list_depth) {
        cutter->context->line = cutter->line;
        cutter->size = 0;
        keep(cutter, c);
    } else if (c == '[' && !in_event(cutter) &&
               (cutter->depth == 0 || follows_events_key(cutter))) {
        cutter->list_depth = cutter->depth + 1;
    }
    cutter->closers[cutter->depth++] = c == '[' ? ']' : '}';
    return true;
}

static bool close_bracket(Cutter *cutter, char c) {
    if (cutter->depth == 0 || cutter->closers[cutter->depth - 1] != c)
        return broken(cutter, "not valid JSON: the brackets do not match");
    if (cutter->depth == cutter->list_depth)
        cutter->list_depth = 0;
    cutter->depth--;
    if (cutter->list_depth == 0 || in_event(cutter))
        return true;
    if (cutter->size > EVENT_MAX_BYTES) {
        importer_note(cutter->context, 0, "events of more than %d bytes are not read",
                      EVENT_MAX_BYTES);
        return true;
    }
    cutter->kept[cutter->size] = '\0';
    return cutter->visit(cutter->visitor, cutter->kept);
}

static bool take(Cutter *cutter, char c) {
    cutter->line += c == '\n';
    if (cutter->in_string) {
        keep(cutter, c);
        cutter->in_string = cutter->escaped || c != '"';
        cutter->escaped = !cutter->escaped && c == '\\';
        return true;
    }
    if (in_event(cutter))
        keep(cutter, c);
    if (c == '{' || c == '[')
        return open_bracket(cutter, c);
    if (c == '}' || c == ']')
        return close_bracket(cutter, c);
    if (cutter->depth == 0 && !strchr(" \t\n", c))
        return broken(cutter, "not valid JSON: text follows the end of the trace");
    cutter->in_string = c == '"';
    if (cutter->in_string && !in_event(cutter)) {
        cutter->size = 0;
        keep(cutter, c);
    }
    return true;
}

bool trace_events_visit(Arena *scratch, Stream *stream, ImportContext *context, EventVisitor *visit,
                        void *visitor) {
    Cutter cutter = {context, visit, visitor, .line = 1,
                     .kept = arena_alloc(scratch, EVENT_MAX_BYTES + 1, 1)};
    Bytes piece;
    do {
        if (!stream_piece(stream, &piece, context->error))
            return false;
        const char *text = piece.data;
        for (size_t i = 0; i < piece.size; i++) {
            if (!take(&cutter, text[i]))
                return false;
        }
    } while (piece.size > 0);
    return cutter.depth == 0 ||
           broken(&cutter, "the trace is cut off, or a quote is missing; export it again");
}
