// The file model.json, which says what `tunectl model` imported the objectives of its folder from.
#pragma once

#include "cli/model/job.h"

typedef struct {
    Args args; // of MODEL_COMMAND, with paths that are usable from the current folder
    bool has[PART_COUNT];
} ModelRecord;

// STATUS_BAD_INPUT if the folder has no such file, or if it is damaged.
bool record_read(Arena *arena, const char *folder, ModelRecord *record, Error *error);

// Without --force, refuses to replace a file that is not a record, and warns if it has other
// options.
bool record_write(const ModelJob *job, Error *error);
