// Gets the code for candidates: from the cache, the compilers or, in a replay, the recording.
// Candidates that come to the same compilation share one build.
#pragma once

#include "compile/pass_axes.h"
#include "controls/cache/cache.h"
#include "search/measure/recording.h"

typedef struct {
    Candidate candidate; // one that compiles to it
    Digest key;
    CompileJob job;
    bool compiling;
    bool held;     // it is optional, and has yet to be given to the compilers
    bool required; // it is being compiled for a caller that cannot do without it
    bool ready;
    double started;       // when it was given to the compilers
    Build build;          // in a replay, only its code hash
    LIST(void *) waiting; // the caller's note of what needs it; giving it up empties that
} SharedBuild;

typedef LIST(SharedBuild *) SharedBuilds;

typedef struct {
    Cache *cache;
    const Compiler *compiler; // the default NVRTC
    const Device *device;
    const Recording *replaying; // if not NULL, nothing is compiled and the cache is not used
    size_t cores;
    bool needs_lookups; // a cached build that recorded none is compiled again
    double time_limit;  // as pool_open takes it
    bool packs;         // cubins are stored compressed, for a cache that is to travel
} BuildsOptions;

typedef struct Builds Builds;

// builds_cancel must follow, to stop the compilers.
Builds *builds_create(Arena *arena, const BuildsOptions *options);

// The key of the candidate's compilation. Fails as job_for_candidate does.
bool builds_key(const Builds *builds, const Candidate *candidate, Digest *key, Error *error);

typedef enum {
    BUILD_IF_AT_HAND, // gives NULL rather than compile
    BUILD_COMPILE,    // the build may then not be ready yet
    BUILD_REQUIRED,   // likewise, but it goes first, and the others leave it a spare core
} BuildPolicy;

// In a replay, gives NULL for a candidate that was not recorded on the shape, and with precompiled
// code for one that is not among it and cannot be made from its PTX by passes.
bool builds_find(Builds *builds, const Candidate *candidate, const Shape *shape, BuildPolicy policy,
                 SharedBuild **shared, Error *error);

// A build that has just become ready, or NULL if none did within `wait` seconds. The caller
// gives it to builds_store.
SharedBuild *builds_take(Builds *builds, double wait);

// Puts it in the cache, and its PTX with it.
bool builds_store(Builds *builds, const SharedBuild *shared, Error *error);

// The passes worth trying on a build that is ready and sound, for code that must run these shapes.
// Without `twins`, none is offered that would need one. This reads the PTX, so keep the result.
bool builds_pass_axes(Builds *builds, const SharedBuild *parent, const Shape *shapes, size_t count,
                      bool twins, PassAxes *axes, Error *error);

// How many compilations can run at once, and how many were started and not yet taken.
size_t builds_cores(const Builds *builds);
size_t builds_pending(const Builds *builds);

// The sound builds without flags, which are worth trying on other shapes. The list only grows.
const SharedBuilds *builds_usable(const Builds *builds);

// The compilations that were asked for with BUILD_REQUIRED.
typedef struct {
    size_t count;
    size_t pending;
    double seconds;            // in which at least one was pending
    const SharedBuild *latest; // NULL if there has been none
} RequiredBuilds;

RequiredBuilds builds_required(const Builds *builds);

// The mean wall time of the compilations of users' kernels so far; 0 if there has been none.
double builds_usual_seconds(const Builds *builds);

// What one more compilation of any kernel is expected to take; 0 if nothing is ever compiled here.
double builds_expected_seconds(const Builds *builds);

// What so many that run only ptxas, as a pass does, will take together; 0 if there has been none.
double builds_assembly_seconds(const Builds *builds, size_t count);

// The one that has been pending longest, a required one if there is any; NULL if none is.
const SharedBuild *builds_awaited(const Builds *builds);

// "NVRTC", "nvcc" or an assembler.
const char *shared_build_compiler(const SharedBuild *shared);

// Gives up the optional compilations, also those that are running.
void builds_drop_optional(Builds *builds);

// Stops the compilers. A build that is asked for again is compiled again.
void builds_cancel(Builds *builds);
