// What the references of grouped_gemm and experts share. They sum in f64, and sort nothing.
#pragma once

#include "element.cuh"

typedef long long i64;

// The weights of all experts, each of `rows` x `k`.
struct Weights {
    const void *data;
    const float *scales;
    i64 rows, k;

    // The product of one row with a vector, whose elements from `first` to `end` the function
    // gives. A whole warp works it out.
    template <typename Vector>
    __device__ double times(i64 expert, i64 row, i64 first, i64 end, Vector vector) const {
        const i64 block = (expert * ((rows + 127) / 128) + row / 128) * ((k + 127) / 128);
        double sum = 0;
#pragma unroll 4
        for (i64 i = first + threadIdx.x % 32; i < end; i += 32) {
            const double weight = load_element(data, (expert * rows + row) * k + i, INPUT);
            sum += weight * (BLOCK_SCALED ? scales[block + i / 128] : 1) * vector(i);
        }
        for (int distance = 1; distance < 32; distance *= 2)
            sum += __shfl_xor_sync(0xffffffff, sum, distance);
        return sum;
    }

    template <typename Vector> __device__ double swiglu(i64 expert, i64 row, Vector vector) const {
        const double gate = times(expert, row, 0, k, vector);
        return gate / (1 + exp(-gate)) * times(expert, rows / 2 + row, 0, k, vector);
    }
};
