// The producer: one warp that fills the ring of stages by TMA. Neighbours in a cluster divide the
// loading of what they share. TMA reads zeros beyond the edges, so ragged shapes need no code.
#pragma once

#include "hopper_schedule.cuh"

// One operand's slabs, of ROWS rows, which SHARING blocks load together. Each loads a part of every
// slab, or with TURNS the whole of some.
template <int ROWS, bool K_INNERMOST, int SHARING> struct Slabs {
    static constexpr int PARTS = TURNS ? 1 : SHARING;

    const TensorMap &map;
    u32 rank;
    u32 skipped; // rows of 128 bytes before this block's part
    u16 receivers;
    u64 policy;

    // The last part overlaps the one before, if they do not come out even. A part may begin in any
    // row, because the swizzle follows the address.
    __device__ Slabs(const TensorMap &map, int all_rows, u32 rank, u16 receivers, bool streaming)
        : map(map), rank(rank), receivers(receivers),
          policy(streaming ? l2_policy(true) : l2_no_policy()) {
        const u32 rows = K_INNERMOST ? min(ROWS, all_rows) : 64;
        const u32 part = (rows + PARTS - 1) / PARTS;
        skipped = PARTS == 1 ? 0 : uniform(min(rank * part, rows - part));
    }

    __device__ bool has_part(u32 slab) const {
        return !TURNS || slab % SHARING == rank;
    }

    __device__ void load(u32 to, int row, u32 slab, int batch, u32 barrier) const {
        const int k = slab * SLAB_K;
        if (!has_part(slab))
            return;
        if constexpr (K_INNERMOST) {
            tma_load<SHARING>(to + skipped * 128, map, k, row + skipped, batch, barrier, receivers,
                              policy);
        } else {
#pragma unroll
            for (int box = 0; box < ROWS; box += 64)
                tma_load<SHARING>(to + (box + skipped) * 128, map, row + box, k + skipped, batch,
                                  barrier, receivers, policy);
        }
    }

    // Brings the same part only as far as L2.
    __device__ void prefetch(int row, u32 slab, int batch) const {
        const int k = slab * SLAB_K;
        if (!has_part(slab))
            return;
        if constexpr (K_INNERMOST) {
            tma_prefetch(map, k, row + skipped, batch, policy);
        } else {
#pragma unroll
            for (int box = 0; box < ROWS; box += 64)
                tma_prefetch(map, row + box, k + skipped, batch, policy);
        }
    }
};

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

    __device__ void load_stage(const Ring &ring, int stage) const {
        mbarrier_expect(ring.full(), problem.stage_load);
#pragma unroll
        for (int i = 0; i < SLABS; i++)
            x.load(ring.x() + i * X_SLAB, corner.row, stage * SLABS + i, corner.batch, ring.full());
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
