// A layer of experts on Hopper.
#include "../grouped_gemm/hopper.cu"

#include "layer.cuh"
