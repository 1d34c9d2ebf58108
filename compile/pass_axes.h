// The passes that are worth trying on one compiled candidate, as choices that a search can make
// independently of each other.
#pragma once

#include "compile/job/translation.h"

// One thing to decide, such as the order of blocks or the L2 policy of one operand.
typedef struct {
    const char *name;
    Settings values; // each is a flag, and one term of that flag's setting
    bool integer;    // it is about an integer argument, and any constant is its first value
    bool schedules;  // it moves instructions, and such passes gain most together
} PassAxis;

typedef struct {
    LIST(PassAxis) axes;
    LIST(PassRefusal) refusals;
    const char *unavailable; // why no pass can be tried, or "" if that needs no word; else NULL
    const char *newer_ptxas; // a sentence on what a newer ptxas would add; may be NULL
} PassAxes;

typedef struct {
    const Candidate *parent;
    const Build *build;
    const Device *device;
    const Shape *shapes; // that the result must run
    size_t shape_count;
    bool twins; // whether it may be one that needs a twin
} PassRequest;

// Gives a C++ kernel's toolchain the ptxas of its own compiler's release, if it has none yet and
// one is installed. `nvrtc` is the default one. STATUS_BAD_INPUT, with the manifest's line, if its
// `passes` names one that does not exist.
bool pass_axes_prepare(Arena *arena, const Kernel *kernel, const Compiler *nvrtc, Error *error);

// Whether the kernel's manifest lets a search try the pass that this flag names.
bool pass_axes_allow(const Kernel *kernel, const char *flag);

// Why no pass can be tried on the candidate, as PassAxes has it, without compiling anything.
const char *pass_axes_unavailable(Arena *arena, const Candidate *parent, const Device *device);

// `translation` is the parent's.
PassAxes pass_axes_make(Arena *arena, const PassRequest *request, const Translation *translation);

// The candidate with these passes in place of its own. For each axis, 0 chooses nothing and 1 its
// first value.
Candidate pass_axes_candidate(Arena *arena, const PassAxes *axes, const Candidate *parent,
                              const size_t *choices);

// The inverse. False if the axes cannot give all of the candidate's passes; `choices` then has
// those that they can.
bool pass_axes_choices(const PassAxes *axes, const Candidate *candidate, size_t *choices);
