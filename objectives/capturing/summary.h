// What a finished capture holds, and what it has left out.
#pragma once

#include "objectives/capturing/seen.h"

// All kernels of one name, which are the specializations of one function.
typedef struct {
    const char *name;
    double total_ns;
    int64_t launches;
    size_t shapes;
    size_t snapshots;
    size_t configs;
} KernelSummary;

// The shapes, or the configurations, that were left out for one reason.
typedef struct {
    const char *reason;
    size_t count;
    double total_ns; // of shapes
    Strings kernels;
} Omission;

typedef LIST(Omission) Omissions;

typedef struct {
    const char *gpu;             // may be NULL
    LIST(KernelSummary) kernels; // by falling time
    double total_ns;
    double snapshot_ns; // of the shapes that have one
    size_t snapshots;
    int64_t bytes; // of their files
    Omissions shapes_left_out;
    Omissions configs_left_out;
    Strings notes;
    Strings unselected;
} CaptureSummary;

// The result outlives `seen`.
CaptureSummary capture_summary(const Seen *seen);
