// The kinds of a candidate's flags. A flag's name tells its kind.
#pragma once

#include "kernels/candidate/candidate.h"

#define CONSTANTS_FLAG "constants"
#define DEPENDENT_FLAG "dependent_launch"
#define SWITCH_PREFIX "switch."
#define PASS_PREFIX "pass."

typedef enum {
    SETTING_OPTION,      // of a compiler; see compile/toolchain/flags.h
    SETTING_COMPILER,    // chooses a compiler or an ACF; see kernels/manifest/compiler_list.h
    SETTING_FIXED_SIZES, // see fixed_sizes.h
    SETTING_DEPENDENT,   // see source_flags.h
    SETTING_SWITCH,      // likewise
    SETTING_PASS,        // see pass_flags.h
} SettingKind;

SettingKind setting_kind(const char *name);

// How many of the candidate's flags are of this kind.
size_t candidate_count(const Candidate *candidate, SettingKind kind);

static inline bool candidate_has_passes(const Candidate *candidate) {
    return candidate_count(candidate, SETTING_PASS) > 0;
}

// A copy without the flags of this kind.
Candidate candidate_without(Arena *arena, const Candidate *candidate, SettingKind kind);

// A copy without its passes.
Candidate candidate_parent(Arena *arena, const Candidate *candidate);
