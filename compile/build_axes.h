// The ways to build one setting of a kernel's parameters: its flags, and its compilers.
#pragma once

#include "compile/toolchain/flags.h"
#include "kernels/candidate/candidate.h"

typedef struct {
    FlagAxes flags; // the manifest's switches, and then the compiler's flags
    // Each pairing of NVRTC, assembler and ACF that works, as sorted flags.
    LIST(Settings) compilers;
    Strings warnings; // of listed compilers that are in none
} BuildAxes;

// Comes after select_compiler. `compiler` is the default one. Fails as flags_for_kernel does, or as
// STATUS_MISSING if a compiler of the kernel's compiler list is not installed or too old.
bool build_axes_for_kernel(Arena *arena, const Kernel *kernel, const Compiler *compiler,
                           bool relaxed, BuildAxes *options, Error *error);

// Whether the candidate's flags are among them. A dependent form counts as its base, and a pass is
// among them if the manifest allows it.
bool build_axes_include(const BuildAxes *options, const Candidate *candidate);

// These append the candidates that have another value of one flag, and those that have other
// compilers, the defaults included. The candidate itself may be among them.
void build_axes_vary_flags(Arena *arena, const BuildAxes *options, const Candidate *candidate,
                           Candidates *found);
void build_axes_vary_compilers(Arena *arena, const BuildAxes *options, const Candidate *candidate,
                               Candidates *found);
