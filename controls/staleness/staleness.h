// Whether controls still fit their objective, their kernels and the compiler.
//
// staleness_judge compares controls with the present objective in five steps, whose parts are
// declared in changes.h. seals.c asks whether the file still pairs what was verified together.
// workload.c compares the conditions, and through shapes.c the shapes and weights. staleness.c
// compares the list of kernels and their search spaces. If only shapes or weights have changed,
// drift.c asks whether the objective tolerates the loss. Last, code.c looks at the sources, the
// recipes and the compilers. For a capture, launches.c takes the place of shapes.c and drift.c.
//
// A changed source or compiler is not yet a reason. The variants are rebuilt, and the controls are
// stale only if the code or the launch that comes out has another digest than was recorded. So
// editing a comment costs no retune.
//
// Each step adds reasons, which make the controls stale, or notes, which do not. The rebuilt
// variants are handed back, so that `apply` ships exactly the code that was judged.
#pragma once

#include "compile/job/job.h"
#include "controls/drift/drift.h"
#include "controls/drift/launch_drift.h"
#include "controls/staleness/saved_builds.h"

typedef enum {
    CHANGE_SHAPES = 1 << 0,      // shapes or relative weights, beyond any drift_tolerance
    CHANGE_CONDITIONS = 1 << 1,  // operation, metric, measuring conditions or numerics
    CHANGE_CAP = 1 << 2,         // max_variants
    CHANGE_SPACE = 1 << 3,       // the kernel list, or a kernel's space
    CHANGE_CODE = 1 << 4,        // a variant rebuilds to other code or launches; never forgiven
    CHANGE_UNVERIFIED = 1 << 5,  // a seal does not hold; never forgiven either
    CHANGE_LAUNCH_GONE = 1 << 6, // the capture lacks a tuned launch, whose variant is not rebuilt
} Change;

typedef struct {
    Candidate candidate;
    CompileJob job;
    Build build;
    Plan plan;
    Digest expected; // the recorded code hash; a saved build with another is not believed
} RebuiltVariant;

typedef struct {
    unsigned changes;         // of Change; 0 means fresh
    Strings reasons;          // one line for each thing that changed
    Strings notes;            // what changed without harm: "the compiler is now 13.1.2; same code"
    RebuiltVariant *variants; // one for each variant if they were rebuilt, and sound; else NULL
    const Drift *drift;       // if shapes or weights changed and it was estimated; else NULL
    const LaunchDrift *launch_drift; // instead of that, for a capture
    size_t compiled;                 // how many compilations the judgement took
} Staleness;

// Whether the variants were rebuilt, and are what was verified for their shapes.
static inline bool staleness_is_sound(const Staleness *staleness) {
    return staleness->variants && !(staleness->changes & (CHANGE_UNVERIFIED | CHANGE_LAUNCH_GONE));
}

// Whether the objective is a capture in another folder than the one that was searched.
bool staleness_is_new_capture(const Controls *controls, const Objective *objective);

// Judges only whether the controls' overlay still serves the program that was captured anew. The
// new objective's keys and snapshots played no part in that overlay, so only its drift_tolerance
// counts. Needs no compiler.
Staleness staleness_judge_new_capture(Arena *arena, const Controls *controls,
                                      const Objective *objective);

// If the drift between two captures is tolerated, and nothing else has changed, the reasons become
// notes. A caller that needs every variant rebuilt must also ask staleness_is_sound beforehand.
void staleness_tolerate_launches(Arena *arena, Staleness *staleness);

// Reads the objective that the controls are judged against: `path`, or if that is NULL the
// recorded one. Honours a recorded --kernel.
bool controls_objective(Arena *arena, const Controls *controls, const char *path,
                        Objective *objective, Error *error);

typedef enum {
    REBUILD_IF_NEEDED, // only if a source, a lookup, a recipe or the compiler changed
    REBUILD_ALWAYS,
} Rebuild;

// Staleness is a result, not a failure. This fails if a compiler is needed and there is none.
// Kernels get the compiler that the controls record, unless their manifests name one. The recorded
// NVRTC, if it is installed, stays the default until toolkit_use_library is called again. A variant
// whose kernel has left the objective is rebuilt from the recorded manifest.
bool staleness_judge(Arena *arena, const Controls *controls, const Objective *objective,
                     Rebuild rebuild, Staleness *staleness, Error *error);

// Like that with REBUILD_ALWAYS, but takes the saved builds that are current, and adds all builds
// to them.
bool staleness_judge_saved(Arena *arena, const Controls *controls, const Objective *objective,
                           SavedBuilds *saved, Staleness *staleness, Error *error);

// Sets each variant's build from its job. `saved` may be NULL. Gives the number of compilations. A
// failure of the code is a build's outcome.
bool rebuild_variants(Arena *arena, RebuiltVariant *const *variants, size_t count,
                      SavedBuilds *saved, size_t *compiled, Error *error);
