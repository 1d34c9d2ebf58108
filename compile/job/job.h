// What goes into one compilation, and the key that it is cached under.
//
// A CompileJob is all that a child needs to compile one candidate for one architecture: the source,
// the entries, the options and the compilers. The result is a Build (build.h), which holds either a
// cubin with its code hash and resources, or a failure with its log.
//
// Two things decide whether a cached build still holds. The first is the job's key, which is known
// before compiling. It leaves out the job's folder, so that a project may be moved. The second is
// the content of the files that the compiler read, which are known only afterwards. A build lists
// them with their digests, and sources.h checks them against the disk. include_path.h gives the
// order in which headers are looked for, so that a new file which hides an old one is noticed too.
//
// Caches store the key. Hashing anything else into it makes their builds unreachable.
#pragma once

#include "compile/passes/sequence.h"
#include "compile/toolchain/compiler.h"
#include "kernels/candidate/candidate.h"

// What stands in for host headers in a user's source. Its text is part of such a job's key.
#define STAND_INS_PATH "compile/cxx/stand_ins.cuh"

typedef struct {
    bool embedded;      // the sources are in base/embedded.h
    const char *folder; // the compiler runs here
    const char *source; // relative to the folder, like the includes
    Strings includes;
    Strings entries;
    Strings options; // flags and a built-in kernel's macros, as NVRTC spells them
    const char *arch;
    Strings settings;    // "NAME=value", for a user's source: see compile/cxx/override.h
    const char *prelude; // may be NULL
    bool nvcc;           // else NVRTC
    Language language;

    // Each is {0} if the job does not use it, and has no id if it is not installed.
    Compiler nvrtc;     // in place of the default one
    Compiler assembler; // ptxas or tileiras, in place of the assembler within NVRTC or nvcc
    const Acf *acf;     // may be NULL

    const char *hook;       // its source, relative to the folder; may be NULL
    const char *assertions; // C++ that follows the source; may be NULL

    PassChoices passes;  // in the order in which they are applied; a job with any has an assembler
    LaunchTraits launch; // that they rewrite

    // A translation (translation.h) to start from. It may be NULL, and is no part of the key.
    const struct Build *translation;
} CompileJob;

// STATUS_BAD_INPUT if a flag or a pass is unknown: a controls file or a recording may hold
// anything.
bool job_for_candidate(Arena *arena, const Candidate *candidate, const Device *device,
                       CompileJob *job, Error *error);

// Gives the candidate's job the `launch` and the assembler that passes need.
void job_prepare_passes(Arena *arena, const Candidate *candidate, CompileJob *job);

// Whether the job runs the toolkit's own NVRTC.
bool job_uses_default_nvrtc(const CompileJob *job);

// STATUS_MISSING, with how to install it, if the job needs an nvcc, an assembler, another NVRTC
// or a g++ that is not installed.
bool job_check_compilers(const CompileJob *job, Error *error);

// Whether it is NVRTC's -default-device, by which code without marks is for the device.
bool option_makes_all_device(const char *option);

// Covers all of the job but its folder, and its compilers; `compiler` is the default NVRTC.
// With the sources, it decides the build.
Digest job_key(const CompileJob *job, const Compiler *compiler);
