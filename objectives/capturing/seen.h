// What the processes of a captured program have seen, merged.
//
// This folder is the C side of `tunectl capture`. folder.h prepares the capture's folder and
// finishes it. In between, the Python package writes a part there for each process, and this file
// merges those into the content of capture.json (seen_write.c). summary.h works out what to tell
// the user. docs/internals/capture.md has the format, and objectives/capture_file.h reads it.
#pragma once

#include "base/formats/json.h"
#include "base/map.h"

typedef struct {
    const cJSON *json;     // from the first process that launched it
    Strings keys;          // of @triton.autotune,
    const cJSON *settings; // and its choice for the first; NULL if there is none
    int64_t count;
    int64_t timed;         // launches of the processes that have a time for it,
    double timed_ns;       // and their time in all
    const cJSON *snapshot; // NULL if there is none,
    const char *left_out;  // and then why
    double total_ns;       // 0 if it was never timed
    size_t order;          // in which it was first met
} SeenShape;

typedef struct {
    const cJSON *json; // from the first process that launched it
    const char *name;
    LIST(const cJSON *) configs;
    LIST(SeenShape *) shapes;
    Map shapes_by_key;
    int64_t other_launches;
    double total_ns;
    size_t order;
} SeenKernel;

typedef struct {
    Arena *arena;
    const char *folder;
    const char *gpu; // NULL if no launch ran outside a graph
    const char *triton;
    Strings notes;
    Strings unselected;
    LIST(SeenKernel *) kernels; // these and their shapes by falling time
    Map kernels_by_ptx;
    Map files; // the path of each file that is referred to
    LIST(cJSON *) parts;
} Seen;

// A part that cannot be read becomes a note, and a snapshot whose files are missing or cut short is
// left out. The result needs seen_close.
void seen_merge(Seen *seen, Arena *arena, const char *folder, const Strings *parts);
void seen_close(Seen *seen);

// Whether a kernel or a snapshot refers to the file, whose path starts with the folder's.
bool seen_uses(const Seen *seen, const char *path);

// The text of capture.json.
Bytes seen_write(const Seen *seen);
