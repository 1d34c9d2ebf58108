// The folder of a capture, from before the program starts until after it has ended.
#pragma once

#include "objectives/capturing/summary.h"

typedef struct {
    Arena *arena;
    const char *path;      // without a last slash
    const char *objective; // the path of its objective.yaml
    int lock;
} CaptureFolder;

// Makes it ready for a program. STATUS_BAD_INPUT if it holds another objective, is in use, or holds
// a capture and `replace` is false. An objective.yaml of an earlier capture is kept.
bool capture_folder_begin(CaptureFolder *folder, Arena *arena, const char *path, bool replace,
                          Error *error);

// For a capture that was begun and not finished; STATUS_BAD_INPUT if there is none.
bool capture_folder_resume(CaptureFolder *folder, Arena *arena, const char *path, Error *error);

// Must follow either of those. Writes capture.json and removes all that it does not refer to. If
// there is no kernel, the folder is as it was before. After a failure the capture can be resumed.
bool capture_folder_finish(CaptureFolder *folder, CaptureSummary *summary, Error *error);
