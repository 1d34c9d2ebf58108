// The part of capture_file.c that reads a launch's arguments. A fault is noted in the reader.
#pragma once

#include "base/formats/json.h"
#include "kernels/capture.h"

// The member `key`, which must be a list of exactly `count` integers.
void capture_read_integers(JsonReader *json, const cJSON *at, const char *key, size_t count,
                           int64_t least, int64_t *values);

// Pairs the launch's `arguments` with the config's `parameters`.
void capture_read_arguments(JsonReader *json, const cJSON *config, const cJSON *launch,
                            const Snapshot *snapshot, CapturedConfiguration *read);
