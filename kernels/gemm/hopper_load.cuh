// The producer: one warp that fills the ring of stages by TMA. Neighbours in a cluster divide the
// loading of what they share.
#pragma once

#include "hopper_schedule.cuh"
#include "hopper_slabs.cuh"

struct Producer {
    static constexpr u32 Y_RECEIVERS = (1 << CLUSTER_M) - 1;
    static constexpr u32 X_RECEIVERS = ((1 << NEIGHBOURS) - 1) / Y_RECEIVERS;

    const Problem &problem;
    const Schedule &schedule;
    const Slabs<BM, X_K_INNERMOST, CLUSTER_N> x;
    const Slabs<BN, Y_K_INNERMOST, CLUSTER_M> y;
    Schedule::Cursor cursor;
    Piece piece;
    Corner corner;

    __device__ Producer(const TensorMap &a, const TensorMap &b, const Problem &problem,
                        const Schedule &schedule)
        : problem(problem), schedule(schedule),
          x(SWAP ? b : a, SWAP ? problem.n : problem.m, Schedule::rank_n(),
            X_RECEIVERS << neighbour(schedule, Schedule::rank_m(), 0), SWAP && problem.stream_b),
          y(SWAP ? a : b, SWAP ? problem.m : problem.n, Schedule::rank_m(),
            Y_RECEIVERS << neighbour(schedule, 0, Schedule::rank_n()), !SWAP && problem.stream_b),
          cursor(schedule.start()) {
        take_piece(); // every block has one
    }

    __device__ void take_piece() {
        piece = schedule.next(cursor);
        corner = schedule.locate(piece);
    }

    // Sets memory to work while the barriers are still being made, which takes 0.4 us.
    __device__ void head_start() const {
        const int first = piece.first * SLABS;
#pragma unroll 1
        for (int slab = first; slab < min(first + problem.head_start, piece.end * SLABS); slab++) {
            x.prefetch(corner.row, slab, corner.batch);
            y.prefetch(corner.column, slab, corner.batch);
        }
    }

    // Keeps memory at work between two kernels, by bringing the start of B into L2. As a rule B
    // holds weights; if the kernel before is still writing it, those writes pass through L2 as
    // well. More than memory delivers in that gap would only hold up the kernel before.
    __device__ void read_ahead() const {
        constexpr int BYTES = 32 * 1024;
        constexpr int COUNT = BYTES / (SWAP ? X_SLAB / CLUSTER_N : Y_SLAB / CLUSTER_M);
        const int first = piece.first * SLABS;
#pragma unroll 1
        for (int slab = first; slab < min(first + COUNT, piece.end * SLABS); slab++) {
            if constexpr (SWAP)
                x.prefetch(corner.row, slab, corner.batch);
            else
                y.prefetch(corner.column, slab, corner.batch);
        }
    }

    __device__ void load_x(u32 to, int slab, u32 barrier) const {
        if constexpr (GATED)
            x.load_blocks(to, corner.row, slab, corner.batch, barrier, true);
        else
            x.load(to, corner.row, slab, corner.batch, barrier);
    }

    __device__ void load_stage(const Ring &ring, int stage) const {
        mbarrier_expect(ring.full(), problem.stage_load);
#pragma unroll
        for (int i = 0; i < SLABS; i++)
            load_x(ring.x() + i * X_SLAB, stage * SLABS + i, ring.full());
#pragma unroll
        for (int i = 0; i < SLABS; i++)
            y.load(ring.y() + i * Y_SLAB, corner.column, stage * SLABS + i, corner.batch,
                   ring.full());
    }

    // The whole warp goes round, so that the operands of TMA stay in uniform registers.
    __device__ void run(Ring ring) {
        for (;; take_piece()) {
#pragma unroll 1
            for (int stage = piece.first; stage < piece.end; stage++) {
                mbarrier_wait(ring.empty(), ring.lap ^ 1);
                if (elect_one())
                    load_stage(ring, stage);
                ring.advance();
            }
            if (!schedule.has_more(cursor))
                break;
        }
        TRIGGER_IF_LATE();

        // Other blocks arrive at this one's barriers, so it must outlive their last arrival.
#pragma unroll 1
        for (int i = 0; NEIGHBOURS > 1 && i < ring.stages; i++) {
            mbarrier_wait(ring.empty(), ring.lap ^ 1);
            ring.advance();
        }
    }
};
