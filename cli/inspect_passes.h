// The part of `inspect` that lists and applies passes.
#pragma once

#include "cli/frame/command.h"
#include "compile/job/build.h"
#include "compile/job/job.h"
#include "kernels/runtime/call.h"

// A launch on a tuned shape, or on the largest shape of a row.
typedef struct {
    const char *shape;
    size_t entry;
    tc_launch launch;
    const tc_map *maps; // of its call
} KnownLaunch;

// A variant without its own passes, or a PTX file.
typedef struct {
    const char *name; // for messages
    int64_t variant;  // -1 for a file
    CompileJob job;
    const char *ptx;
    Strings symbols;            // of the entries
    const Build *build;         // NULL for a file
    const Candidate *candidate; // likewise
    const Device *device;
    LIST(KnownLaunch) launches;
} PassSubject;

// Checks the options of passes, before anything is compiled, and says whether they are in use.
// They always are for a PTX file.
bool inspect_passes_check(Arena *arena, const Args *args, bool *wanted, Error *error);

bool inspect_passes_takes_file(const char *path);
bool inspect_passes_file(Arena *arena, const Args *args, Error *error);

bool inspect_passes(Arena *arena, const Args *args, const PassSubject *subjects, size_t count,
                    Error *error);
