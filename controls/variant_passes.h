// What controls record of a variant's passes beyond its flags: the version of each, and the ptxas.
#pragma once

#include "base/formats/json.h"
#include "compile/job/job.h"

// Both are NULL for a variant without passes.
typedef struct {
    const char *versions; // "order=1 sink=2", in the order in which the passes are applied
    const char *ptxas;    // its version, if neither the flags nor the kernel's record tell it
} VariantPasses;

// As this tunectl builds the candidate, whose job that is.
VariantPasses variant_passes_make(Arena *arena, const Candidate *candidate, const CompileJob *job);

// Fails the reader unless each pass among `flags` has a version and, if it is known, a setting of
// its form. An unknown pass may be another release's, and only makes the controls stale.
void variant_passes_check(JsonReader *reader, const cJSON *flags, const cJSON *versions);

// "the pass sink was version 1 and is now 2"; NULL if no version has changed.
const char *variant_passes_changed(Arena *arena, const VariantPasses *recorded);
