// A layer of experts on sm_80 and later.
#include "../grouped_gemm/sm80.cu"

#include "layer.cuh"
