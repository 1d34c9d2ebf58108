// An objective: the workload to tune for, and what counts as better.
//
// objective_read turns the user's YAML into an Objective, and reads the manifests of its kernels
// too. The part that says what is measured is the Workload: an operation, its shapes with their
// weights, and the conditions. Controls keep a copy of it, and are judged against a later one.
//
// Shapes may be written in the objective or in a CSV (shapes_csv.h, gemm_columns.h). Either way
// they pass through shape_set.h, which expands lists, fills in defaults, validates each shape and
// adds up the weights of repeats. The result is sorted, so the order in which shapes were written
// does not matter.
//
// A range such as `m: 1..8192` (range.h) is cut into bands (bands.h). A band is a box of shapes,
// and its largest is its anchor: a shape of the workload like any other, which has the weight of
// the whole band. families.h puts bands together again, for messages and summaries.
//
// name.h checks the name that generated symbols start with, compilers.h reads the compilers to try,
// captured.h reads an objective that `tunectl capture` wrote,
// and shapes_json.h spells shapes for the commands' JSON. import/ makes a workload from what a real
// program did.
#pragma once

#include "kernels/box.h"
#include "kernels/manifest/kernel.h"

typedef enum {
    METRIC_TIME,
    METRIC_ENERGY,
    METRIC_COUNT,
} Metric;

typedef enum {
    L2_COLD,
    L2_WARM,
    L2_COUNT,
} L2State;

typedef enum {
    REGIME_BURST,
    REGIME_SUSTAINED,
    REGIME_COUNT,
} Regime;

typedef enum {
    NUMERICS_STRICT,
    NUMERICS_RELAXED,
    NUMERICS_COUNT,
} Numerics;

// As objectives and controls spell them.
extern const char *const METRIC_NAMES[METRIC_COUNT];
extern const char *const L2_NAMES[L2_COUNT];
extern const char *const REGIME_NAMES[REGIME_COUNT];
extern const char *const NUMERICS_NAMES[NUMERICS_COUNT];

typedef struct {
    Shape shape;
    double weight; // positive
    const char *file;
    int line; // where the shape was first written; 0 if it was not read from an objective
    // If the shape stands for a band, the band's smallest shape; otherwise zeros.
    Shape from;
} WeightedShape;

typedef LIST(size_t) Indexes;

// The part of an objective that the controls keep, and compare to tell whether they are stale.
typedef struct {
    const Operation *op;
    LIST(WeightedShape) shapes; // distinct, in the order of shape_compare
    Metric minimize;
    L2State cache;
    Regime regime;
    Numerics numerics;
    int64_t max_variants; // 0 for no cap
    int64_t sms;          // 0 for the whole card
} Workload;

typedef struct {
    const char *path;
    const char *name; // a C identifier
    Workload workload;
    Kernels kernels;        // not empty, unless it is a capture without snapshots
    double drift_tolerance; // a fraction; negative if there is none
    Strings files;          // the objective, and any CSV of shapes and ACFs
    const char *warning;    // about rows of the CSV that may have been meant as shapes, or NULL
} Objective;

// Reads an objective and its manifests. Any `kernels` (names, or paths from the current folder)
// replace the file's own; it may be NULL. Errors are STATUS_BAD_INPUT with file, line, key and fix.
bool objective_read(Arena *arena, const char *path, const Strings *kernels, Objective *objective,
                    Error *error);

// The same, as if the file at `path` held this text.
bool objective_parse(Arena *arena, const char *path, const char *text, Objective *objective,
                     Error *error);

// "minimize=time cache=cold regime=burst sms=0": times compare only under equal conditions.
const char *workload_conditions(Arena *arena, const Workload *workload);

// The same for people, and never a key: energy is always sustained, and a whole card is "sms=all".
const char *workload_describe_conditions(Arena *arena, const Workload *workload);

// NULL if the workload lacks the shape. Takes logarithmic time.
const WeightedShape *workload_find(const Workload *workload, const Shape *shape);

// Whether `max_variants` can stand in the way of each shape having its own winner.
bool workload_is_capped(const Workload *workload);

// Whether any shape stands for a band.
bool workload_has_bands(const Workload *workload);

bool entry_is_band(const WeightedShape *entry);

// The shapes that the entry stands for: its band, or only itself.
Box entry_box(const WeightedShape *entry);

// "m=257..304 n=6144 k=4096 dtype=bf16" for a band, and otherwise as shape_describe gives it.
const char *entry_describe(Arena *arena, const Operation *op, const WeightedShape *entry);
