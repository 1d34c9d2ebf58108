// The launch that passes rewrite, as far as it is the same on every shape, and how their settings
// name its arguments.
//
// An argument is named by its position from 0, and a member of a struct by that and its offset in
// bytes: "3" or "3+16".
#pragma once

#include "kernels/candidate/candidate.h"

typedef struct {
    size_t parameter;
    int64_t offset;
} ArgumentPlace;

// "ARGUMENT:VALUE", as one of several between commas.
typedef struct {
    ArgumentPlace place;
    const char *value;
} ArgumentTerm;

typedef LIST(ArgumentTerm) ArgumentTerms;

// STATUS_BAD_INPUT, without a place.
bool argument_parse_terms(Arena *arena, const char *text, ArgumentTerms *terms, Error *error);

const char *argument_name(Arena *arena, ArgumentPlace place);

// The low bytes of a value, extended to 64 bits again.
int64_t argument_extend(int64_t value, int64_t bytes, bool is_signed);

typedef struct {
    ArgumentPlace place;
    int64_t kind;  // as in kernels/runtime/call.h
    size_t step;   // among the manifest's
    bool is_input; // it points to an operand that the operation only reads
} LaunchArgument;

typedef struct {
    size_t index;      // among the kernel's launches
    size_t step;       // and among its steps
    bool has_hook;     // which may change the grid, the block, the cluster and the shared memory
    bool may_cluster;  // on some shape
    bool fixed_shared; // its dynamic shared memory is the same on every shape
    int64_t threads;   // of a block; 0 unless that is the same on every shape
    LIST(LaunchArgument) arguments; // a struct's members in its place, and nothing of a hook's
} LaunchTraits;

// `index` is as a rule the kernel's `passes.launch`.
LaunchTraits launch_traits(Arena *arena, const Candidate *candidate, size_t index);

// NULL if the launch passes nothing that starts there.
const LaunchArgument *launch_traits_argument(const LaunchTraits *traits, ArgumentPlace place);

bool launch_argument_is_integer(const LaunchArgument *argument);
bool launch_argument_is_map(const LaunchArgument *argument);

// Covers what a pass may look at.
void launch_traits_hash(Hasher *hasher, const LaunchTraits *traits);
