// Ranks the settings of just those parameters that a manifest's `estimate` reads.
#pragma once

#include "kernels/candidate/candidate.h"

typedef struct {
    int64_t params[MAX_PARAMS]; // the rest are the base's
    int64_t estimate;
} EstimatedSetting;

typedef LIST(EstimatedSetting) EstimatedSettings;

// A bit for each parameter that the estimate reads; none if there is no estimate.
uint32_t estimate_params(const Kernel *kernel);

// The settings that no condition rules out by itself and whose estimate is positive, lowest
// estimate first. There are at most `most`.
EstimatedSettings estimate_rank(Arena *arena, const Candidate *base, const Device *device,
                                const Shape *shape, size_t most);

// Gives the parameters that the estimate does not read the model's values: all of them if the
// candidate then meets its constraints and suits the shape, and else each with which it does.
// Returns whether it does in the end.
bool estimate_adopt(Candidate *candidate, const Candidate *model, const Device *device,
                    const Shape *shape);

// Likewise for those values of the manifest's `prefer` that are listed.
bool estimate_prefer(Candidate *candidate, const Device *device, const Shape *shape);
