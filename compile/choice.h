// Which compiler a kernel gets: NVRTC where that is enough, else nvcc.
#pragma once

#include "kernels/candidate.h"

// Sets the kernel's `toolchain` by compiling this candidate, unless the kernel is built in or its
// manifest names a compiler. A candidate that neither compiler takes is not a failure here.
// STATUS_MISSING if the manifest names nvcc and there is none.
bool choose_compiler(Arena *arena, const Candidate *candidate, const Device *device, Error *error);

// One line for the user on why the kernel is compiled with nvcc; NULL if it is not.
const char *choice_describe(Arena *arena, const Kernel *kernel);
