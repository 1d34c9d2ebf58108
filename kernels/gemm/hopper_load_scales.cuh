// A second warp follows the producer, and brings the fine scales into each stage.
#pragma once

#include "hopper_scales.cuh"
#include "hopper_schedule.cuh"

struct ScaleLoader {
    const Problem &problem;
    int depth; // slabs in k

    // A's scales come by TMA if they are column-major and aligned, and otherwise by cp.async.
    __device__ bool by_tma() const {
#if TUNECTL_DTYPE_E4M3_BLOCK_T
        return (u64)problem.scale_a % 16 == 0;
#else
        return false;
#endif
    }

    // At a stage's barrier: one for each lane that uses cp.async, and one for TMA.
    __device__ u32 arrivals() const {
        return by_tma() ? WEIGHT_ROWS / ROWS_PER_SCALE + 1 : 32;
    }

    __device__ void copy_tokens(u32 scales, int first, int step) const {
#pragma unroll
        for (int i = 0; i < TOKEN_ROWS; i += 32) {
            const int own = i + lane_id();
            if (own < TOKEN_ROWS)
                copy_float_async(scales + 4 * own,
                                 scale_of_row(problem.scale_a, min(first + own, problem.m - 1),
                                              step, problem.m, BLOCK_SCALED ? depth : 1));
        }
    }

    // A slab past the end of k holds zeros, and gets the last one's scales.
    __device__ int step_of(int stage, int slab) const {
        return min(stage * SLABS + slab, depth - 1);
    }

    // TMA takes four scales at a time. Every column but the last is padded to that.
    __device__ void load_tokens(const Ring &ring, int first, int stage) const {
        u32 bytes[SLABS], all = 0;
#pragma unroll
        for (int i = 0; i < SLABS; i++) {
            const int end = (problem.m + (step_of(stage, i) < depth - 1 ? 3 : 0)) & ~3;
            all += bytes[i] = 4 * max(min(end - first, TOKEN_ROWS), 0);
        }
        mbarrier_expect(ring.full(), all);
#pragma unroll
        for (int i = 0; i < SLABS; i++) {
            if (bytes[i] > 0)
                tma_load_bytes(
                    ring.scales(i),
                    scale_of_row(problem.scale_a, first, step_of(stage, i), problem.m, depth),
                    bytes[i], ring.full());
        }
    }

    // What TMA leaves of the last column.
    __device__ void copy_last_tokens(u32 scales, int first) const {
#pragma unroll 1
        for (int row = max(problem.m & ~3, first); row < min(problem.m, first + TOKEN_ROWS); row++)
            copy_float_async(scales + 4 * (row - first),
                             scale_of_row(problem.scale_a, row, depth - 1, problem.m, depth));
    }

    __device__ void copy_channels(u32 scales, const Corner &corner) const {
#pragma unroll 1
        for (int row = lane_id(); row < WEIGHT_ROWS; row += 32)
            copy_float_async(scales + 4 * (TOKEN_ROWS + row),
                             problem.scale_b + weight_row(problem, corner, row));
    }

    template <bool BY_TMA> __device__ void run(const Schedule &schedule, Ring ring) const {
        for (Schedule::Cursor cursor = schedule.start(); schedule.has_more(cursor);) {
            const Piece piece = schedule.next(cursor);
            const Corner corner = schedule.locate(piece);
            const int first = SWAP ? corner.column : corner.row;
            const WeightScales weights(problem, corner, depth);
#pragma unroll 1
            for (int stage = piece.first; stage < piece.end; stage++, ring.advance()) {
                mbarrier_wait(ring.empty(), ring.lap ^ 1);
                if (BY_TMA && elect_one())
                    load_tokens(ring, first, stage);
#pragma unroll
                for (int i = 0; BLOCK_SCALED && i < SLABS; i++) {
                    weights.copy(ring.scales(i), step_of(stage, i));
                    if (!BY_TMA)
                        copy_tokens(ring.scales(i), first, step_of(stage, i));
                    else if (step_of(stage, i) == depth - 1 && lane_id() == 0)
                        copy_last_tokens(ring.scales(i), first);
                }
                if (CHANNEL_SCALED && stage + 1 == piece.end) {
                    copy_tokens(ring.scales(0), first, 0);
                    copy_channels(ring.scales(0), corner);
                }
                if (!BY_TMA || lane_id() < WEIGHT_ROWS / ROWS_PER_SCALE)
                    copy_arrive(ring.full());
            }
        }
        copy_commit();
        copy_wait<0>();
    }

    __device__ void run(const Schedule &schedule, const Ring &ring) const {
        by_tma() ? run<true>(schedule, ring) : run<false>(schedule, ring);
    }
};
