// Which passes apply to a kernel, and what some of them made of it.
#pragma once

#include "compile/job/build.h"
#include "compile/passes/sequence.h"
#include "compile/toolchain/compiler.h"

#include <cjson/cJSON.h>

typedef struct {
    const char *name;
    int64_t variant; // -1 for a file
    size_t entry;
    Compiler ptxas;
} PassHeading;

typedef struct {
    PassHeading heading;
    PassKernel kernel;
    PassSpace *spaces; // one for each of PASSES
} PassListing;

void passes_print_listings(Arena *arena, const PassListing *listings, size_t count, bool json);

// Appends an object with the pass's name, version, condition and setting, and returns it.
cJSON *passes_add_choice(cJSON *array, const PassChoice *choice);

// The kernel before or after the passes.
typedef struct {
    const char *ptx;
    const char *symbol;
    Build build;
    const char *sass; // NULL unless it was asked for
} PassSide;

typedef struct {
    PassGuard guard;
    Strings broken_by; // shapes that the variant runs
} CheckedGuard;

typedef struct {
    PassHeading heading;
    PassChoices choices;
    PassResult *results; // one for each choice
    LIST(CheckedGuard) guards;
    PassSide before, after;
    bool shows_ptx; // whole, and not only the lines that changed
} PassReport;

void passes_print_report(Arena *arena, const PassReport *report, bool json);
