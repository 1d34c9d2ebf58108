// Request traces with one JSON object a line. Mooncake and Qwen's Bailian publish them with the
// same keys, but the first counts time in milliseconds and the second in seconds.
#include "base/formats/number.h"
#include "objectives/import/requests.h"

#include <cjson/cJSON.h>
#include <math.h>
#include <string.h>

typedef struct {
    const char *name;
    double per_second;
} TimeUnit;

static const TimeUnit MILLISECONDS = {"milliseconds", 1e3};
static const TimeUnit SECONDS = {"seconds", 1};

// A number, in quotes or not, as text.
static bool read_number(Arena *arena, const ImportContext *context, const cJSON *object,
                        const char *key, const char **text) {
    const cJSON *value = cJSON_GetObjectItem(object, key);
    if (cJSON_IsNumber(value))
        *text = arena_printf(arena, "%.17g", value->valuedouble);
    else if (cJSON_IsString(value))
        *text = value->valuestring;
    else
        return IMPORTER_FAIL(context, "%s: %s", key, value ? "is not a number" : "is missing");
    return true;
}

static bool read_tokens(Arena *arena, const ImportContext *context, const cJSON *object,
                        const char *key, int32_t *tokens) {
    const char *text = NULL;
    return read_number(arena, context, object, key, &text) &&
           requests_parse_tokens(context, key, text, tokens);
}

// Mooncake's times are whole and start at 0. In seconds since 1970, these span 2001 to 2096.
static bool suggests_seconds(double time) {
    return time != floor(time) || (time >= 1e9 && time < 4e9);
}

static bool read_arrival(Arena *arena, ImportContext *context, const cJSON *object,
                         const TimeUnit *unit, double *seconds) {
    const char *text = NULL;
    double time = 0;
    if (!read_number(arena, context, object, "timestamp", &text))
        return false;
    if (!number_real(text, &time, context->error))
        return IMPORTER_FAIL(context, "timestamp: %s; give %s", context->error->message,
                             unit->name);
    if (unit == &MILLISECONDS && suggests_seconds(time))
        importer_note(
            context, 0,
            "timestamp is read as milliseconds; if it is in seconds, multiply it by 1000");
    *seconds = time / unit->per_second;
    return true;
}

static bool explain_no_object(const ImportContext *context, const Stream *stream,
                              const char *line) {
    if (!stream_line_ended(stream) && line[strspn(line, " \t")] == '{')
        return IMPORTER_FAIL(context, "the file is cut short in this line, which is no whole JSON "
                                      "object; copy the file again, or remove the line");
    return IMPORTER_FAIL(context, "expected one whole JSON object on each line");
}

static bool read_line(ImportContext *context, const Stream *stream, const TimeUnit *unit,
                      Batcher *batcher, const char *line) {
    if (line[strspn(line, " \t")] == '\0')
        return true;
    Arena arena = {0};
    TracedRequest request = {0};
    cJSON *object = cJSON_ParseWithOpts(line, NULL, true);
    bool ok = (cJSON_IsObject(object) || explain_no_object(context, stream, line)) &&
              read_arrival(&arena, context, object, unit, &request.arrival) &&
              read_tokens(&arena, context, object, "input_length", &request.prompt) &&
              read_tokens(&arena, context, object, "output_length", &request.output) &&
              requests_add(context, batcher, request);
    if (cJSON_GetObjectItem(object, "hash_ids"))
        importer_note(context, 0,
                      "hash_ids are ignored: prompts count whole, with no prefix cache");
    cJSON_Delete(object);
    arena_free(&arena);
    return ok;
}

static bool read_requests(const TimeUnit *unit, Arena *scratch, Stream *stream,
                          ImportContext *context) {
    Batcher *batcher = batcher_start(scratch, &context->traffic);
    char *line = NULL;
    do {
        if (!stream_line(stream, &line, context->error))
            return false;
        context->line = stream_line_number(stream);
    } while (line && read_line(context, stream, unit, batcher, line));
    if (!line)
        requests_finish(context, batcher);
    return line == NULL;
}

static bool is_mooncake(const char *head) {
    return json_mentions(head, "input_length") && json_mentions(head, "output_length");
}

static bool read_mooncake(Arena *scratch, Stream *stream, ImportContext *context) {
    return read_requests(&MILLISECONDS, scratch, stream, context);
}

const Importer MOONCAKE_IMPORTER = {
    .format = "Mooncake request trace",
    .sign = "JSON lines with timestamp, input_length and output_length",
    .content = HOLDS_REQUESTS,
    .recognises = is_mooncake,
    .read = read_mooncake,
};

static bool is_bailian(const char *head) {
    return is_mooncake(head) && json_mentions(head, "chat_id");
}

static bool read_bailian(Arena *scratch, Stream *stream, ImportContext *context) {
    return read_requests(&SECONDS, scratch, stream, context);
}

const Importer BAILIAN_IMPORTER = {
    .format = "Qwen Bailian request trace",
    .sign = "JSON lines with chat_id, timestamp, input_length and output_length",
    .content = HOLDS_REQUESTS,
    .recognises = is_bailian,
    .read = read_bailian,
};
