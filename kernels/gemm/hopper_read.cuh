// A consumer's side of the ring of stages. What can be is worked out once, because with a small
// tile the tensor cores wait for each instruction between two stages.
#pragma once

#include "hopper_schedule.cuh"

// wgmma's descriptors for one operand's slabs, of ROWS rows.
template <int ROWS, bool K_INNERMOST> struct Descriptors {
    u32 low; // of the first stage's. The high half is the same for all

    __device__ static u64 describe(u32 address) {
        return K_INNERMOST ? wgmma_descriptor(address)
                           : wgmma_descriptor_transposed(address, 64 * 128);
    }

    __device__ explicit Descriptors(u32 address) : low(uniform(describe(address))) {
    }

    // A slab has four steps along k.
    __device__ u64 at(int stage, int slab, int step, int block) const {
        const u32 offset = (slab * ROWS + block * 64) * 128 + step * (K_INNERMOST ? 32 : 2048);
        u64 descriptor;
        u32 start; // in PTX, or the compiler regroups the sums into twice as many
        asm("mad.lo.u32 %0, %1, %2, %3;"
            : "=r"(start)
            : "r"(stage), "n"(STAGE_BYTES / 16), "r"(low));
        asm("mov.b64 %0, {%1, %2};"
            : "=l"(descriptor)
            : "r"(start + offset / 16), "r"((u32)(describe(0) >> 32)));
        return descriptor;
    }
};

// A wgmma ends for its whole warpgroup at once. So one thread of it tells each neighbour that a
// stage is empty. Telling only those in the same row or column would not do with TURNS: a block
// could get a lap ahead of the diagonal, and its arrival would count in place of the slower one's.
// Fine scales are read by each warp at its own time, so then each warp tells.
#define RELEASES (SHARERS * NEIGHBOURS * (SCALED ? 4 : 1))
struct Releaser {
    u32 target; // the neighbour that this thread tells, if there are so many
    u32 first;  // that block's barrier for the first stage

    __device__ Releaser(const Schedule &schedule, const Ring &ring, int warp)
        : target(SCALED ? lane_id() : lane_id() * 4 + warp % 4), first(ring.empty()) {
        if constexpr (NEIGHBOURS > 1)
            first = cluster_address(first, neighbour(schedule, 0, 0) + target % NEIGHBOURS);
        first = __shfl_sync(0xffffffff, first, lane_id()); // keeps it in a register
    }

    __device__ u32 barrier(const Ring &ring) const {
        return first + 16 * ring.stage;
    }

    __device__ void release(u32 barrier) const {
        if (target >= NEIGHBOURS)
            return;
        if constexpr (NEIGHBOURS > 1)
            mbarrier_arrive_remote(barrier);
        else
            mbarrier_arrive(barrier);
    }
};
