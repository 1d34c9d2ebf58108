// JSON as people review it: written in a fixed layout, and read with errors that name the line.
#pragma once

#include "base/hash.h"
#include "base/text.h"

#include <cjson/cJSON.h>

// Starts as {.text.arena = arena}. A `key` is NULL for an array's item and for the outermost value.
typedef struct {
    Text text;
    int depth;
    int line_depth; // of the container that is being written on one line; 0 if there is none
    bool empty;     // the innermost container has no item yet
} JsonWriter;

typedef enum {
    JSON_BLOCK, // an item on each line, indented by two spaces
    JSON_LINE,  // all on one line, with everything inside it
} JsonLayout;

void json_begin_object(JsonWriter *writer, const char *key, JsonLayout layout);
void json_end_object(JsonWriter *writer);
void json_begin_array(JsonWriter *writer, const char *key, JsonLayout layout);
void json_end_array(JsonWriter *writer);

void json_put_string(JsonWriter *writer, const char *key, const char *value); // NULL is null
void json_put_bool(JsonWriter *writer, const char *key, bool value);

// From 2^53 on as a string, since most readers would round the number.
void json_put_integer(JsonWriter *writer, const char *key, int64_t value);

// With enough digits to read back the same, or with four decimals. What is not finite is null.
void json_put_real(JsonWriter *writer, const char *key, double value);
void json_put_ratio(JsonWriter *writer, const char *key, double value);

// A value on one line, and writing such text as it is.
const char *json_text(Arena *arena, const cJSON *value);
void json_put_text(JsonWriter *writer, const char *key, const char *text);

// The first fault sets the error, as STATUS_BAD_INPUT with file, line and key, and `failed`. Later
// calls then give harmless values, so a caller need only look at `failed` before it relies on one.
typedef struct {
    Arena *arena; // for the strings that are read
    const char *path;
    Bytes text;
    cJSON *root;
    Error *error;
    bool failed;
} JsonReader;

// `text` must have a zero byte after it. Refuses trailing text and duplicate keys; a byte order
// mark is fine. Needs json_close, even if it fails.
bool json_open(JsonReader *reader, Arena *arena, const char *path, Bytes text, Error *error);

// Frees the values. False if anything failed.
bool json_close(JsonReader *reader);

// Reports a fault on the line of `value`.
void json_fail(JsonReader *reader, const cJSON *value, const char *format, ...) PRINTF_LIKE(3);

// NULL if the member is absent or null.
const cJSON *json_optional(const cJSON *object, const char *key);

// These read the member `key` of `at`, which must exist; or `at` itself if `key` is NULL.
const cJSON *json_member(JsonReader *reader, const cJSON *at, const char *key);
const cJSON *json_object(JsonReader *reader, const cJSON *at, const char *key);
const cJSON *json_array(JsonReader *reader, const cJSON *at, const char *key);
const char *json_string(JsonReader *reader, const cJSON *at, const char *key);
bool json_bool(JsonReader *reader, const cJSON *at, const char *key);
int64_t json_integer(JsonReader *reader, const cJSON *at, const char *key, int64_t least);
double json_real(JsonReader *reader, const cJSON *at, const char *key); // finite, not negative
Digest json_digest(JsonReader *reader, const cJSON *at, const char *key);

// The index of the string among `names`.
size_t json_choice(JsonReader *reader, const cJSON *at, const char *key, const char *const *names,
                   size_t count);
