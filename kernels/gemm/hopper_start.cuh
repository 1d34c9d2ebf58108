// How a block of the Hopper GEMM starts: its shares of the registers, and its barriers.
#pragma once

#include "hopper_tile.cuh"

// Warpgroups start with equal shares of the registers, which is too few for the largest tiles.
constexpr bool MOVE_REGISTERS = CONSUMERS > 1 && HELD_REGISTERS > (CONSUMERS == 2 ? 112 : 72);
#define ROOM_TO_GATHER (GROUPED && HELD_REGISTERS <= 160)
constexpr int PRODUCER_REGISTERS = ROOM_TO_GATHER ? 56 : CONSUMERS == 2 ? 40 : 32;
constexpr int CONSUMER_REGISTERS = ROOM_TO_GATHER ? 224 : CONSUMERS == 2 ? 232 : 160;

// One thread makes them in a row, which is many times quicker than a lane for each.
template <int COUNT>
__device__ __forceinline__ void make_barriers(u32 first, int step, u32 arrivals) {
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        mbarrier_init(first + i * step, arrivals);
    mbarrier_publish();
}
