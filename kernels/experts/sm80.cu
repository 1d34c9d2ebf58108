// A layer of experts on sm_80 and later.
#include "kernels/grouped_gemm/sm80.cu"

#include "layer.cuh"
