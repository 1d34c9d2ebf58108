// The products of the reference kernels of attention, in f64.
//
// A row is one query of one head; the rows of a block share a head of K and V. A block of 16 x 16
// threads makes 64 rows by 128 columns of the output, from 64 keys at a time.
#pragma once

#include "element.cuh"

typedef long long i64;
constexpr int THREADS = 256;
constexpr int TILE = 64;
constexpr int WIDTH = 128;
constexpr int DEPTH = 16;
constexpr i64 NOWHERE = -1;
typedef double Slice[DEPTH][TILE + 1];

struct Shared {
    i64 query_starts[TILE], key_starts[TILE], value_starts[TILE]; // in their operands, or NOWHERE
    Slice queries, keys, weights;
    double values[DEPTH][WIDTH];
};

// Zero beyond the edges, where nothing is read.
__device__ double load(const void *data, i64 start, i64 column, i64 head_dim, Dtype dtype) {
    return start != NOWHERE && column < head_dim ? load_element(data, start + column, dtype) : 0;
}

// A thread has the scores of rows y + 16 i and keys x + 16 j.
__device__ __forceinline__ void add_scores(double (&scores)[4][4], Shared &shared, const void *q,
                                           const void *k, i64 head_dim, Dtype cached) {
    const int y = threadIdx.x / 16, x = threadIdx.x % 16;
    for (i64 column0 = 0; column0 < head_dim; column0 += DEPTH) {
        for (int row = y; row < TILE; row += 16) {
            shared.queries[x][row] =
                load(q, shared.query_starts[row], column0 + x, head_dim, INPUT);
            shared.keys[x][row] = load(k, shared.key_starts[row], column0 + x, head_dim, cached);
        }
        __syncthreads();
#pragma unroll 4
        for (int depth = 0; depth < DEPTH; depth++) {
            for (int i = 0; i < 4; i++) {
                for (int j = 0; j < 4; j++)
                    scores[i][j] +=
                        shared.queries[depth][y + 16 * i] * shared.keys[depth][x + 16 * j];
            }
        }
        __syncthreads();
    }
}

// Adds the DEPTH keys from `first` in the tile, whose weights have just been stored. A thread has
// the sums of rows y + 16 i and columns x + 16 j.
__device__ __forceinline__ void add_values(double (&sums)[4][8], double (&totals)[4],
                                           Shared &shared, const void *v, int first, i64 head_dim,
                                           Dtype cached) {
    const int y = threadIdx.x / 16, x = threadIdx.x % 16;
    for (int column = x; column < WIDTH; column += 16)
        shared.values[y][column] = load(v, shared.value_starts[first + y],
                                        (i64)blockIdx.y * WIDTH + column, head_dim, cached);
    __syncthreads();
#pragma unroll 2
    for (int key = 0; key < DEPTH; key++) {
        for (int i = 0; i < 4; i++) {
            const double weight = shared.weights[key][y + 16 * i];
            totals[i] += weight;
            for (int j = 0; j < 8; j++)
                sums[i][j] += weight * shared.values[key][x + 16 * j];
        }
    }
    __syncthreads();
}
