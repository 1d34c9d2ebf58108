// The flags that no compiler is given as options. They reach the source as macros.
//
//   constants=n:64,k:32        TUNECTL_N=64 and TUNECTL_K=32; see fixed_sizes.h
//   dependent_launch=early     TUNECTL_DEPENDENT_LAUNCH=1 and TUNECTL_DEPENDENT_LAUNCH_EARLY=1
//   switch.prefetch=on         TUNECTL_SWITCH_PREFETCH=1
//
// Unlike a parameter, such a flag leaves no trace when it is absent. So a kernel can gain one, and
// its other candidates keep their code and their launches.
//
// A candidate with `dependent_launch` is a dependent form of its base, the same candidate without
// that flag. It may start while the kernel before it in the stream still runs, and its code waits
// for that kernel. The value names the place of its trigger, which lets the next kernel start.
#pragma once

#include "kernels/candidate/settings.h"

#define SWITCH_VALUE "on"

// Fails, as STATUS_BAD_INPUT without a place, if the flag is one of these and its value is
// malformed or is not one that the kernel's manifest lists.
bool source_flag_check(const Kernel *kernel, const Setting *flag, Error *error);

// Appends the macros of the candidate's switches and dependent launch. STATUS_BAD_INPUT if the
// device is too old for the latter.
bool source_flags_define(Arena *arena, const Candidate *candidate, const Device *device,
                         Strings *defines, Error *error);

// How many dependent forms each of the kernel's candidates has on the device.
size_t kernel_trigger_count(const Kernel *kernel, const Device *device);

bool candidate_is_dependent(const Candidate *candidate);
Candidate candidate_base(Arena *arena, const Candidate *candidate);

// The dependent forms of the candidate's base that the device can run, in the manifest's order.
Candidates candidate_dependent_forms(Arena *arena, const Candidate *candidate,
                                     const Device *device);
