// A candidate: a kernel with its parameters and compiler flags, for one form of shapes.
//
// A form is the fields of a shape that are choices, such as dtype and layout. They are known when
// compiling; the sizes, as a rule, only at each call. This folder applies a manifest's Rules to one
// setting of its parameters. It neither compiles nor launches anything.
//
//   Kernel + form + parameters + flags = Candidate
//       candidate_allowed, candidate_suits   whether it may exist, and is worth a trial on a shape
//       candidate_instance                   the entries and macros that the compiler is given
//       plan_make (plan.h)                   how to launch it on any shape, for kernels/runtime/
//
// A trial is known by the hash of the compiled code and the digest of the plan, and not by the
// parameters. Run-time parameters reach only the plan, so their values share one cubin.
//
// eligible.h says which kernels compete for a shape. estimate.h ranks a kernel's settings without
// running them, which incremental_expr.h makes quick. fixed_sizes.h is for candidates that have
// sizes compiled in, source_flags.h for those with switches or a dependent launch, pass_flags.h for
// those with passes, and hook_trailer.h for those that bring host code. settings.h tells these
// kinds of flag apart.
#pragma once

#include "kernels/manifest/kernel.h"

typedef struct {
    const char *name;
    const char *value;
} Setting;

typedef LIST(Setting) Settings;

typedef struct {
    const Kernel *kernel;
    Shape form;
    int64_t params[MAX_PARAMS]; // in the order of the kernel's; the rest are zero
    Settings flags;             // sorted by name, without those that are "default"
} Candidate;

typedef LIST(Candidate) Candidates;

// The manifest's default for `shape`, with no flags. Shapes of one form may have different ones.
Candidate candidate_default(const Kernel *kernel, const Shape *shape);

// The defaults that come to a value outside their list on this shape, as "HEAD_DIM may be 64 or
// 128, not 96"; NULL if none does.
const char *candidate_default_misfit(Arena *arena, const Kernel *kernel, const Shape *shape);

// A copy with one flag set; the value "default" removes it.
Candidate candidate_with_flag(Arena *arena, const Candidate *candidate, const char *name,
                              const char *value);

// The value of one of its flags; NULL if that is at its default.
const char *candidate_flag(const Candidate *candidate, const char *name);

// A copy without the flags that choose a compiler or an ACF.
Candidate candidate_with_default_compiler(Arena *arena, const Candidate *candidate);

// Which of a captured kernel's configurations it is; NULL for a manifest's candidate.
const struct CapturedConfiguration *captured_configuration(const Candidate *candidate);

// What a captured kernel's candidate may differ from the original by; 0 if it must give its bits.
double captured_tolerance(const Candidate *candidate);

// Whether the manifest's `constraints` hold. Overflow or division by zero is a no. Fast.
bool candidate_allowed(const Candidate *candidate, const Device *device);

// Whether the candidate is worth a trial on the shape: `requires` and `suits` hold. Fast.
bool candidate_suits(const Candidate *candidate, const Device *device, const Shape *shape);

// Fails, as STATUS_BAD_INPUT with the manifest's line, at the first of `constraints`, `requires`
// and `suits` that does not hold. Without a shape, only `constraints` count.
bool candidate_explain(const Candidate *candidate, const Device *device, const Shape *shape,
                       Error *why);

// The same for `requires` alone: NULL if the candidate can run the shape, however badly.
const char *candidate_unmet_requirement(const Candidate *candidate, const Device *device,
                                        const Shape *shape);

// Every parameter, in the manifest's order: "BM=128 BN=256". And the flags: "maxrregcount=168".
const char *candidate_params_text(Arena *arena, const Candidate *candidate);
const char *candidate_flags_text(Arena *arena, const Candidate *candidate);

// Reads the two texts back. Each parameter must be named once, but its value need not be in the
// manifest's list. STATUS_BAD_INPUT, without a place.
bool candidate_parse(Arena *arena, const Kernel *kernel, const Shape *shape, const char *params,
                     const char *flags, Candidate *candidate, Error *error);

// Likewise for texts from an earlier manifest: a parameter that has been added since gets its
// default.
bool candidate_recall(Arena *arena, const Kernel *kernel, const Shape *shape, const char *params,
                      const char *flags, Candidate *candidate);

// What the compiler is told. Run-time parameters appear in none of it.
typedef struct {
    Strings entries; // C++ names with the parameters filled in; one for each launch
    Strings defines; // "NAME=value", sorted. Includes TUNECTL_DTYPE_BF16=1, TUNECTL_N=64 and so on
    const char *assertions; // C++ to follow the source, which checks its structs; may be NULL
} Instance;

bool candidate_instance(Arena *arena, const Candidate *candidate, const Device *device,
                        Instance *instance, Error *error);
