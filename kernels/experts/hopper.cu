// A layer of experts on Hopper.
#include "kernels/grouped_gemm/hopper.cu"

#include "layer.cuh"
