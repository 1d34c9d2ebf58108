// How compiling, running or checking a candidate ended.
#pragma once

#include <stdbool.h>

typedef enum {
    OUTCOME_OK,
    OUTCOME_COMPILE_ERROR,
    OUTCOME_COMPILER_CRASH,
    OUTCOME_COMPILER_HANG,
    OUTCOME_BAD_ARGUMENTS,
    OUTCOME_LAUNCH_REFUSED,
    OUTCOME_ILLEGAL_ACCESS,
    OUTCOME_FAULT,
    OUTCOME_HANG,
    OUTCOME_WRONG_VALUES,
    OUTCOME_NAN,
    OUTCOME_UNWRITTEN,
    OUTCOME_OUT_OF_BOUNDS,
    OUTCOME_INPUT_CHANGED,
    OUTCOME_UNSTABLE,
    OUTCOME_MISSING_WAIT,
    OUTCOME_EARLY_ACCESS,
    OUTCOME_CHANGED_BITS,
    OUTCOME_OUT_OF_MEMORY,
    OUTCOME_WORKER_CRASH,
    OUTCOME_PASS_REFUSED,
    OUTCOME_COUNT,
} Outcome;

typedef struct {
    Outcome outcome;
    const char *detail; // of a failure: one line
    bool exact;         // of a captured launch that passed: it gave the original's bits
} Verdict;

// "illegal_access": the name in the cache, in recordings and in JSON.
const char *outcome_name(Outcome outcome);
bool outcome_parse(const char *name, Outcome *outcome);

// "illegal access": the name for people.
const char *outcome_label(Outcome outcome);

// Whether another try would end alike. Time-outs, crashes and lack of memory are never cached.
// Nor are changed bits, which are a fault of the code only beside one parent.
bool outcome_lasts(Outcome outcome);
