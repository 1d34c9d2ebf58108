// What a candidate's passes mean for its launch. compile/passes/ has what they mean for its code.
//
// A pass is a flag such as "pass.order=reverse:x". All of a candidate's passes act on one launch of
// its kernel (launch_traits.h). These reach the plan:
//
//   pass.constant=3:4096   the requirement that argument 3 is 4096
//   pass.multiple=3:16     the requirement that it is a multiple of 16
//   pass.promotion=1:256   the L2 promotion of the tensor map that argument 1 is
//   pass.shared=80000      at least so many bytes of dynamic shared memory
//   pass.carveout=50       the percentage of an SM's shared memory that the launch prefers
//   pass.cluster=x:2       clusters of 2 blocks along x, or fewer where 2 does not divide it
//
// Such a requirement is a guard. A winner with one that some shape breaks ships with a twin, as one
// with fixed sizes does.
#pragma once

#include "kernels/candidate/launch_traits.h"
#include "kernels/candidate/settings.h"
#include "kernels/manifest/expr.h"

#define PASS_CONSTANT "constant"
#define PASS_MULTIPLE "multiple"
#define PASS_PROMOTION "promotion"
#define PASS_SHARED "shared"
#define PASS_CARVEOUT "carveout"
#define PASS_CLUSTER "cluster"
#define PROMOTIONS "0 64 128 256"

enum {
    MOST_SHARED_BYTES = 1 << 20,
    MOST_CARVEOUT = 100
};

typedef struct {
    size_t step; // of a tensor map, among the manifest's
    int64_t bytes;
} Promotion;

typedef struct {
    size_t axis;
    int64_t blocks;
} ClusterSide;

typedef struct {
    size_t step;  // of the launch, among the manifest's
    Exprs guards; // folded, and without those that every shape meets
    LIST(Promotion) promotions;
    int64_t shared;      // 0 without that pass
    int64_t carveout;    // -1 without that pass
    ClusterSide cluster; // no blocks without that pass
} LaunchChanges;

// STATUS_BAD_INPUT if one of these settings is malformed, or names an argument that is not of the
// kind that it needs.
bool pass_flags_changes(Arena *arena, const Candidate *candidate, LaunchChanges *changes,
                        Error *error);

// Whether the candidate has a guard that some shape may break.
bool pass_flags_guarded(const Candidate *candidate);

// Whether the shape meets the candidate's guards.
bool pass_flags_admit(const Candidate *candidate, const Device *device, const Shape *shape);

// A bit for each size that the guards read.
uint32_t pass_flags_guarded_sizes(const Candidate *candidate);

// A copy without the passes that have guards.
Candidate pass_flags_unguarded(Arena *arena, const Candidate *candidate);

// One value of `promotion`. STATUS_BAD_INPUT unless a tensor map can have it.
bool promotion_parse(const char *text, int64_t *bytes, Error *error);

// Likewise for a factor of `multiple`, which must be a power of two.
bool multiple_check(int64_t factor, Error *error);

// Likewise for the setting of `cluster`.
bool cluster_parse(const char *text, ClusterSide *side, Error *error);
