// A model's linear layers, from the `blocks` of its family.
//
// A block is a module of every layer for which its `when` holds, or with `once` of the whole model.
// It has a `name`, its `rows`, the sizes that --tp must `split`, and `linears`. Those have `n`, `k`
// and perhaps a `bias` and a `when`. A server fuses the ones with the same `into`, and in an expert
// so does transformers. It stores the weights of a `transposed` block as [k, n]. Experts that are
// not plain SwiGLU say how under `differs`.
#pragma once

#include "objectives/import/family.h"
#include "objectives/import/model.h"
#include "objectives/import/quantization.h"

// Sets the model's `linears` and `experts`. `dtype` is that of the layers that are not quantized.
// Failures are left in the family.
void model_read_linears(Family *family, const Quantization *quantization, Dtype dtype,
                        Model *model);

// Fails if --tp does not divide the sizes of a block that is present.
void model_check_split(Family *family);
