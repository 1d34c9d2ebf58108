#include "base/formats/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void append(JsonWriter *writer, const char *piece) {
    text_append(&writer->text, piece, strlen(piece));
}

static void append_quoted(JsonWriter *writer, const char *value) {
    append(writer, "\"");
    for (const char *c = value; *c != '\0'; c++) {
        if (*c == '"' || *c == '\\')
            text_printf(&writer->text, "\\%c", *c);
        else if ((unsigned char)*c < ' ')
            text_printf(&writer->text, "\\u%04x", (unsigned)*c);
        else
            text_append(&writer->text, c, 1);
    }
    append(writer, "\"");
}

static void new_line(JsonWriter *writer) {
    append(writer, "\n");
    for (int i = 0; i < writer->depth; i++)
        append(writer, "  ");
}

static void begin_item(JsonWriter *writer, const char *key) {
    if (writer->depth > 0 && !writer->empty)
        append(writer, writer->line_depth ? ", " : ",");
    if (writer->depth > 0 && !writer->line_depth)
        new_line(writer);
    writer->empty = false;
    if (key) {
        append_quoted(writer, key);
        append(writer, ": ");
    }
}

static void begin(JsonWriter *writer, const char *key, JsonLayout layout, const char *bracket) {
    begin_item(writer, key);
    append(writer, bracket);
    writer->depth++;
    writer->empty = true;
    if (layout == JSON_LINE && !writer->line_depth)
        writer->line_depth = writer->depth;
}

static void end(JsonWriter *writer, const char *bracket) {
    writer->depth--;
    if (!writer->line_depth && !writer->empty)
        new_line(writer);
    if (writer->line_depth > writer->depth)
        writer->line_depth = 0;
    writer->empty = false;
    append(writer, bracket);
}

void json_begin_object(JsonWriter *writer, const char *key, JsonLayout layout) {
    begin(writer, key, layout, "{");
}

void json_end_object(JsonWriter *writer) {
    end(writer, "}");
}

void json_begin_array(JsonWriter *writer, const char *key, JsonLayout layout) {
    begin(writer, key, layout, "[");
}

void json_end_array(JsonWriter *writer) {
    end(writer, "]");
}

void json_put_string(JsonWriter *writer, const char *key, const char *value) {
    begin_item(writer, key);
    if (value)
        append_quoted(writer, value);
    else
        append(writer, "null");
}

void json_put_bool(JsonWriter *writer, const char *key, bool value) {
    begin_item(writer, key);
    append(writer, value ? "true" : "false");
}

void json_put_integer(JsonWriter *writer, const char *key, int64_t value) {
    const char *quote = fabs((double)value) < 0x1p53 ? "" : "\"";
    begin_item(writer, key);
    text_printf(&writer->text, "%s%" PRId64 "%s", quote, value, quote);
}

void json_put_real(JsonWriter *writer, const char *key, double value) {
    const char *digits = arena_printf(writer->text.arena, "%.15g", value);
    if (strtod(digits, NULL) != value)
        digits = arena_printf(writer->text.arena, "%.17g", value);
    begin_item(writer, key);
    append(writer, isfinite(value) ? digits : "null");
}

void json_put_ratio(JsonWriter *writer, const char *key, double value) {
    begin_item(writer, key);
    if (isfinite(value))
        text_printf(&writer->text, "%.4f", value);
    else
        append(writer, "null");
}

const char *json_text(Arena *arena, const cJSON *value) {
    char *printed = cJSON_PrintUnformatted(value);
    const char *text = arena_strdup(arena, printed ? printed : "null");
    cJSON_free(printed);
    return text;
}

void json_put_text(JsonWriter *writer, const char *key, const char *text) {
    begin_item(writer, key);
    append(writer, text);
}
