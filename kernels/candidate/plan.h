// Launch plans: how to call a candidate on any shape, as data for kernels/runtime/.
#pragma once

#include "kernels/candidate/candidate.h"
#include "kernels/runtime/call.h"

// Parameters are folded in. Shape fields and device facts are left to the runtime.
typedef struct {
    const int64_t *words;
    size_t count;
} Plan;

// Everything that is needed to run a candidate.
typedef struct {
    Bytes cubin;
    Strings entries; // symbols in the cubin; one for each launch
    Digest code;
    Plan plan;
} Program;

// Fails, as STATUS_BAD_INPUT, if an expression of the parameters overflows or divides by zero, or
// a pass does not fit the launch.
bool plan_make(Arena *arena, const Candidate *candidate, Plan *plan, Error *error);

// Equal for plans that mean the same, however their manifests spell them.
Digest plan_digest(const Plan *plan);

// Works the plan out for a shape. NULL if it admits the shape, and otherwise the reason.
const char *plan_resolve(const Plan *plan, const Shape *shape, const Device *device, tc_call *call);

// What a plan comes to on one shape.
typedef struct {
    int64_t workspace_bytes;
    size_t launch_count;
    struct {
        int64_t threads; // of one block
        int64_t shared;  // dynamic bytes
    } launches[MAX_LAUNCHES];
    bool dependent; // each launch may start before the kernel ahead of it has ended
    Digest digest;  // of the launches with every value worked out: equal digests behave alike
} PlanUse;

// Whether the launcher would run the plan on this shape: `requires`, integer ranges, the limits
// of grid, block, cluster and shared memory, and TMA's rules. If not, `why` (or NULL) says which.
// `use` may be NULL, which is faster.
bool plan_admits(const Plan *plan, const Operation *op, const Shape *shape, const Device *device,
                 PlanUse *use, Error *why);

typedef LIST(size_t) Sizes;

// Stands for the size of the argument that a hook builds, which only its code knows.
#define SIZE_FROM_HOOK SIZE_MAX

// The size in bytes of each argument that one launch passes.
Sizes plan_argument_sizes(Arena *arena, const Plan *plan, size_t launch);

// The size in bytes of the struct that the hook is given; 0 if there is no hook.
size_t plan_hook_inputs(const Plan *plan);

// A bit for each operand that some launch gets a pointer to.
uint32_t plan_pointers(const Plan *plan);

// The alignment that each operand needs, or 0 if it is not used. That is the same for all shapes;
// this one must have a valid launch, but need not meet `requires`.
void plan_alignments(const Plan *plan, const Shape *shape, const Device *device,
                     uint32_t align[MAX_OPERANDS]);

// Whether some launch gets a tensor map `by: pointer`.
bool plan_passes_map_pointer(const Plan *plan);
