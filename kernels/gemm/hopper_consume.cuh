// A consumer: one warpgroup that multiplies from the ring of stages, and stores what it has summed.
#pragma once

#if !GROUPED
#include "hopper_merge.cuh"
#endif
#include "hopper_read.cuh"
#include "hopper_scales.cuh"
#include "hopper_store.cuh"

#if X_K_INNERMOST
#define X_TRANSPOSED ", 0"
#else
#define X_TRANSPOSED ", 1"
#endif
#if Y_K_INNERMOST
#define Y_TRANSPOSED ", 0"
#else
#define Y_TRANSPOSED ", 1"
#endif

#if TUNECTL_DTYPE_BF16
WGMMA_DEFINE_GENERAL(multiply, BN, "k16.f32.bf16.bf16", X_TRANSPOSED Y_TRANSPOSED)
#elif TUNECTL_DTYPE_F16
WGMMA_DEFINE_GENERAL(multiply, BN, "k16.f32.f16.f16", X_TRANSPOSED Y_TRANSPOSED)
#else
WGMMA_DEFINE_GENERAL(multiply, BN, "k32.f32.e4m3.e4m3", "")
#endif

#ifndef IN_TURN
#define IN_TURN 1
#endif

constexpr bool PROMOTING = INPUT == E4M3;

static_assert(!DEFER || (!SPLITTING && BM == 64 * BLOCKS * SHARERS), "every strip is stored");

struct Consumer {
    const Problem &problem;
    const Schedule &schedule;
    Ring ring;
    Storer storer;
    int group;       // which of the consumers
    int first_strip; // of this warp; its others follow at steps of 4
    const Descriptors<BM, X_K_INNERMOST> x;
    const Descriptors<BN, Y_K_INNERMOST> y;
    const Releaser releaser;
    Strip sums[BLOCKS] = {};
    Backlog backlog = {};

    // `warp` counts from the first consumer's first.
    __device__ Consumer(const TensorMap &d, const Problem &problem, const Schedule &schedule,
                        const Ring &ring, int warp)
        : problem(problem), schedule(schedule), ring(ring),
          storer(d, problem, ring.base + STORES_AT + warp * STORE_BUFFERS * STORE_BYTES, warp),
          group(warp / 4),
          first_strip((PINGPONG ? 0 : schedule.share_of(group)) * BLOCKS * 4 + warp % 4),
          x(ring.x() + first_strip / 4 * 64 * 128), y(ring.y()), releaser(schedule, ring, warp) {
    }

    __device__ int strip(int block) const {
        return first_strip + 4 * block;
    }

    __device__ bool has_strip(int block) const {
        return BM == 64 * BLOCKS * SHARERS || strip(block) < STRIPS;
    }

    // Starts the products of one stage.
    __device__ void multiply_stage(bool accumulate) {
        wgmma_fence();
#pragma unroll
        for (int step = 0; step < 4 * SLABS; step++) {
#pragma unroll
            for (int block = 0; block < BLOCKS; block++)
                multiply(sums[block], x.at(ring.stage, step / 4, step % 4, block),
                         y.at(ring.stage, step / 4, step % 4, 0), accumulate || step > 0);
        }
        wgmma_commit();
    }

    __device__ void await_turn() const {
        if constexpr (PROMOTING && SHARERS > 1 && IN_TURN)
            named_barrier_sync(MAY_MULTIPLY + group, 256);
    }

    __device__ void pass_turn() const {
        if constexpr (PROMOTING && SHARERS > 1 && IN_TURN)
            named_barrier_arrive(MAY_MULTIPLY + (group + 1) % SHARERS, 256);
    }

    // With e4m3, tensor cores keep only about 14 bits of a sum. So each slab is summed apart, and
    // added in f32. With IN_TURN the warpgroups take strict turns, so that one multiplies while
    // another adds.
    __device__ void multiply_and_promote_stage(bool last) {
#pragma unroll
        for (int i = 0; i < SLABS * BLOCKS; i++) {
            Strip part;
            StripScales scales;
            if constexpr (BLOCK_SCALED && StripScales::EARLY)
                scales.read(ring.scales(i / BLOCKS), strip(i % BLOCKS));
            await_turn();
            wgmma_fence();
#pragma unroll
            for (int step = 0; step < 4; step++)
                multiply(part, x.at(ring.stage, i / BLOCKS, step, i % BLOCKS),
                         y.at(ring.stage, i / BLOCKS, step, 0), step > 0);
            wgmma_commit();
            pass_turn();
            wgmma_wait<0>();
            wgmma_pin(part);
            if constexpr (BLOCK_SCALED && !StripScales::EARLY) {
                scales.read(ring.scales(i / BLOCKS), strip(i % BLOCKS));
                scales.add(sums[i % BLOCKS], part);
                wgmma_pin(sums[i % BLOCKS]);
            }
            if (i == SLABS * BLOCKS - 1 && !(CHANNEL_SCALED && last))
                releaser.release(releaser.barrier(ring));
            if constexpr (BLOCK_SCALED && StripScales::EARLY)
                scales.add(sums[i % BLOCKS], part);
#pragma unroll
            for (int j = 0; !BLOCK_SCALED && j < BN / 2; j++)
                sums[i % BLOCKS][j] += part[j];
        }
    }

    // The last stage of a piece holds the scales of tokens and channels, and was kept for them.
    __device__ void scale_by_channel() {
#pragma unroll
        for (int block = 0; block < BLOCKS; block++)
            scale_strip(sums[block], ring.scales(0), strip(block));
        __syncwarp();
        releaser.release(releaser.barrier(ring));
    }

    // Leaves the last stage's products running. Returns that stage's barrier, for `settle`.
    // At the very end each consumer has the tensor cores to itself for some stages, so that its
    // stores overlap the next one's products.
    __device__ u32 multiply_piece(const Piece &piece, bool final) {
        constexpr bool LEADING = SHARERS > 1 && !PROMOTING;
        const int count = uniform(piece.end - piece.first); // never 0
        const int lead = final ? min(problem.lead, count) : 0;
        const int pause = uniform(group > 0 ? count - lead : count);
#pragma unroll
        for (int i = 0; PROMOTING && i < BLOCKS * BN / 2; i++)
            sums[i / (BN / 2)][i % (BN / 2)] = 0;
        u32 previous = 0;
        int done = 0;
#if SCALED // so that the wait for a stage runs under the additions of the one before
        constexpr int UNROLLED = 4 / SLABS;
#pragma unroll UNROLLED
#else
#pragma unroll 1
#endif
        do {
            if (LEADING && done == pause)
                named_barrier_sync(MAY_GO_ON + group, 256);
            mbarrier_wait(ring.full(), ring.lap);
            if constexpr (PROMOTING) {
                multiply_and_promote_stage(done + 1 == count);
                if (CHANNEL_SCALED && done + 1 == count)
                    scale_by_channel();
            } else {
                multiply_stage(done != 0);
                wgmma_wait<1>();
                if (done != 0)
                    releaser.release(previous);
                previous = releaser.barrier(ring);
            }
            ring.advance();
            if (DEFER && !backlog.is_empty())
                backlog.store_next(storer);
        } while (++done < count);
        if (LEADING && group < SHARERS - 1 && lead > 0)
            named_barrier_arrive(MAY_GO_ON + group + 1, 256);
        return previous;
    }

    __device__ void settle(u32 barrier) {
        if constexpr (!PROMOTING) {
            wgmma_wait<0>();
#pragma unroll
            for (int block = 0; block < BLOCKS; block++)
                wgmma_pin(sums[block]);
            releaser.release(barrier);
        }
    }

    // Joins a strip with other clusters' parts of k. False if it was left to a later one.
    __device__ bool join(const Piece &piece, int block) {
#if !STREAM_K
        return true;
#else
        if (schedule.is_last(piece))
            take_over(problem, schedule, sums[block], strip(block), schedule.helpers(piece));
        else
            hand_over(problem, schedule, sums[block], strip(block));
        return schedule.is_last(piece);
#endif
    }

    __device__ void store_strip(const Corner &corner, const Finisher &finisher, int block) {
#pragma unroll
        for (int chunk = 0; chunk < CHUNKS; chunk++) {
            Chunk packed;
            finisher.pack(packed, sums[block], block, chunk);
            const u32 buffer = storer.take_buffer();
            storer.fill(buffer, packed);
            storer.send(buffer, corner.row + 16 * strip(block), corner.column + chunk_column(chunk),
                        corner.batch, chunk);
        }
    }

#if GATED
    // The finisher scales the second factor.
    __device__ void store_gated(const Piece &piece, Corner corner, const Finisher &finisher) {
        join(piece, 0);
        if (!join(piece, 1))
            return;
#pragma unroll
        for (int i = 0; i < BN / 2; i++)
            sums[0][i] = silu(sums[0][i] * finisher.scale) * sums[1][i];
        corner.row -= first_strip / 8 * 64;
        store_strip(corner, finisher, 0);
    }
#endif

    __device__ void store(const Piece &piece, const Corner &corner, const Finisher &finisher) {
#if GATED
        if (is_gated(problem))
            return store_gated(piece, corner, finisher);
#endif
#pragma unroll
        for (int block = 0; block < BLOCKS; block++) {
            if (has_strip(block) && join(piece, block))
                store_strip(corner, finisher, block);
        }
    }

    __device__ void defer(const Piece &piece, const Corner &corner, const Finisher &finisher) {
        backlog.flush(storer);
        bool whole = true;
#pragma unroll
        for (int block = 0; block < BLOCKS; block++)
            whole = join(piece, block);
#pragma unroll
        for (int i = 0; i < Backlog::SIZE; i++)
            finisher.pack(backlog.chunks[i], sums[i / CHUNKS], i / CHUNKS, i % CHUNKS);
        backlog.corner = {corner.row + 16 * first_strip, corner.column, corner.batch};
        backlog.next = whole;
    }

#if SPLITTING
    __device__ void work() {
        Schedule::Cursor cursor = schedule.start();
        const Piece piece = schedule.next(cursor);
        const Corner corner = schedule.locate(piece);
        const Finisher finisher(problem, corner, first_strip);
        Exchange exchanges[BLOCKS];
#pragma unroll
        for (int block = 0; block < BLOCKS; block++)
            exchanges[block] = Exchange(schedule, ring.base, strip(block));
        settle(multiply_piece(piece, true));
        if constexpr (GATED) // k is not split within the cluster
            return store(piece, corner, finisher);
        if (schedule.inbox_at == STAGES_AT)
            cluster_sync(); // nobody reads the stages any more
#pragma unroll
        for (int block = 0; block < BLOCKS; block++) {
            if (has_strip(block) && !exchanges[block].mine)
                exchanges[block].send(sums[block]);
        }
#pragma unroll
        for (int block = 0; block < BLOCKS; block++) {
            if (!has_strip(block) || !exchanges[block].mine)
                continue;
            exchanges[block].receive(sums[block], schedule.split.value - 1);
            if (join(piece, block))
                store_strip(corner, finisher, block);
        }
    }
#else
    // With PINGPONG the two take pieces in turn, which hides one's stores behind the other's
    // products. It also keeps one from waiting for a stage two laps ahead, which parity cannot
    // tell.
    __device__ void work() {
        Schedule::Cursor cursor = schedule.start();
        for (int number = 0; schedule.has_more(cursor); number++) {
            const Piece piece = schedule.next(cursor);
            if (PINGPONG && number % 2 != group) {
                ring.skip(piece.end - piece.first);
                continue;
            }
            if (PINGPONG && number > 0)
                named_barrier_sync(MAY_GO_ON + group, 256);
            const u32 running = multiply_piece(piece, !schedule.has_more(cursor));
            if (PINGPONG && schedule.has_more(cursor))
                named_barrier_arrive(MAY_GO_ON + 1 - group, 256);
            const Corner corner = schedule.locate(piece); // under the last products
            const Finisher finisher(problem, corner, first_strip);
            settle(running);
#if TUNECTL_EPILOGUE_WEIGHTED
            weigh_columns(sums, problem, corner);
#endif
            if constexpr (DEFER)
                defer(piece, corner, finisher);
            else
                store(piece, corner, finisher);
        }
        if constexpr (DEFER)
            backlog.flush(storer);
    }
#endif

    __device__ void run() {
        AWAIT_PREDECESSOR();
        if (group == SHARERS - 1)
            pass_turn();
        work();
        if (group == 0)
            await_turn(); // leaves the barriers as they were
        Storer::drain();
    }
};
