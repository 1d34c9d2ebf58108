// Which of a model's layers of routed experts the operation `experts` computes, and their shapes.
#pragma once

#include "objectives/import/family.h"
#include "objectives/import/model.h"

// Counts one layer of a routed block in the model's `experts`. `linears` are its fused products.
// Returns whether the operation computes it.
bool model_count_experts(Family *family, const Node *block, const Linear *linears, size_t count,
                         Model *model);

// Fails if the options ask for experts and the model has none, or none that can be imported.
void model_check_experts(Family *family, const Model *model);
