// Arguments in settings and in launches, and the guards that passes put on them.
// kernels/candidate/launch_traits.h says how a setting names one.
#pragma once

#include "compile/ptx/origins.h"
#include "kernels/runtime/call.h"

enum {
    MAX_PROPOSED_ARGUMENTS = 32 // for which one pass proposes settings
};

// STATUS_BAD_INPUT if two of the terms name one argument.
bool argument_check_distinct(Arena *arena, const ArgumentTerms *terms, Error *error);

// A Pass's `axis` for one term: the words, and then its argument. NULL for several terms.
const char *argument_axis(Arena *arena, const char *words, const char *setting);

typedef LIST(PtxPlace) PtxPlaces;

// Sorts the places, keeps each once, and keeps no more than MAX_PROPOSED_ARGUMENTS.
void argument_choose(PtxPlaces *places);

// For qsort, on anything that starts with a PtxPlace.
int argument_compare(const void *a, const void *b);

// STATUS_BAD_INPUT if the entry has no such argument or member.
bool argument_check(const PtxFunction *entry, PtxPlace place, Error *error);

// What the launch passes there, sign-extended. False unless that is one integer of this size.
bool argument_value(const tc_launch *launch, PtxPlace place, int64_t bytes, int64_t *value);

typedef enum {
    GUARD_EQUALS,
    GUARD_MULTIPLE,
    GUARD_UNWRITTEN, // nothing writes what is read through this pointer while the kernel runs
} GuardKind;

// What must hold of a launch for the rewritten code to be right.
typedef struct {
    GuardKind kind;
    PtxPlace place;
    int64_t bytes;
    int64_t value;
} PassGuard;

typedef LIST(PassGuard) PassGuards;

// "argument 3 is a multiple of 16"
const char *guard_describe(Arena *arena, const PassGuard *guard);

// Whether an integer meets a guard of one of the first two kinds.
bool guard_admits(const PassGuard *guard, int64_t value);

// Whether the launch is known to break the guard.
bool guard_is_broken(const PassGuard *guard, const tc_launch *launch);
