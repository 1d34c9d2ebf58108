// The Hopper GEMM's tile, its place in shared memory, and the kernel's arguments.
//
// A tile is X x Y^T, with BM rows of X and BN rows of Y. X is A and Y is B; with SWAP it is the
// other way round, and the tile is transposed when it is stored. wgmma takes rows of X in blocks of
// 64, but of Y in steps of 8, so SWAP suits an m that is small or odd.
//
// The warps of a block, and the shared memory through which they work. With STORE=3, the warps of a
// consumer pool their buffers.
//
//   warpgroup 0       warp 0 is the producer. Warps 1 to 3 make the barriers; 1 loads any fine
//   scales. warpgroups 1...   are the CONSUMERS. They share each tile, or with PINGPONG take tiles
//   in turn.
//
//                   0 +----------------------------+
//                     | full, empty of each stage  |  TMA completes `full`; consumers, `empty`
//   STRIP_BARRIERS_AT +----------------------------+
//                     | a barrier for each strip   |  counts the bytes that reach the inbox
//           STORES_AT +----------------------------+
//                     | STORE_BUFFERS for each     |  <-- that warp's sums, rounded
//                     | warp of the consumers      |  --> D
//           STAGES_AT +----------------------------+
//                     | stage 0: SLABS slabs of X, |  <-- A and B, by the TMA of the producer
//                     |     then SLABS slabs of Y  |      and of its neighbours in the cluster
//                     | stage 1, and so on, up to  |  --> the consumers' wgmma, and so their sums
//                     | Problem::stages, as a ring |
//                     +----------------------------+  The rest is there only with SPLITTING.
//                     | spare rows                 |  wgmma reads whole blocks of 64 rows
//  Schedule::inbox_at +----------------------------+
//                     | inbox, unless it lies over |  <-- the sums of the cluster's other slices
//                     | the stages                 |      of k, for the strips that this block owns
//                     +----------------------------+
#pragma once

#include "form.cuh"
#include "wgmma.cuh"

#if SWAP
#define X_K_INNERMOST B_K_INNERMOST
#define Y_K_INNERMOST A_K_INNERMOST
#else
#define X_K_INNERMOST A_K_INNERMOST
#define Y_K_INNERMOST B_K_INNERMOST
#endif

constexpr int NEIGHBOURS = CLUSTER_M * CLUSTER_N;                // blocks that share loads
constexpr int SHARERS = PINGPONG ? 1 : CONSUMERS;                // warpgroups on one tile
constexpr int BLOCKS = (BM + 64 * SHARERS - 1) / (64 * SHARERS); // of each; rows past BM are junk

// A strip is 16 rows of a tile: what one warp holds of one block.
constexpr int STRIPS = BM / 16;
constexpr int STRIP_BYTES = 16 * BN * 4;
typedef float Strip[BN / 2];

// A stage holds slabs of X, then of Y. A slab is 128 bytes deep in k.
constexpr int SLAB_K = 128 / INPUT_BYTES;
constexpr int X_SLAB = BM * 128;
constexpr int Y_SLAB = BN * 128;

// With fine scales, those of each slab follow: first the rows of A's, and then B's. Those are one
// for each row, or with blocks one for each strip.
#define TOKEN_ROWS (SWAP ? BN : BM)
#define WEIGHT_ROWS (SWAP ? BM : BN)
#define SLAB_SCALE_BYTES (4 * (TOKEN_ROWS + (BLOCK_SCALED ? 16 : WEIGHT_ROWS)))
constexpr int STAGE_BYTES =
    SLABS * (X_SLAB + Y_SLAB) + (SCALED ? (SLABS * SLAB_SCALE_BYTES + 1023) / 1024 * 1024 : 0);

constexpr int MOST_STAGES =
    227 * 1024 / STAGE_BYTES < STAGE_LIMIT ? 227 * 1024 / STAGE_BYTES : STAGE_LIMIT;

constexpr int STRIP_BARRIERS_AT = 512;
constexpr int STORES_AT = 1024;
constexpr int STORE_BYTES = 16 * STORE_N * 2;
constexpr int STAGES_AT = STORES_AT + 4 * CONSUMERS * STORE_BUFFERS * STORE_BYTES;

// hopper_base.yaml works these out too, to count the stages and to size the launch.
static_assert(STAGES_AT == MANIFEST_STAGES_AT, "the manifest has the stages elsewhere");
static_assert(STAGE_BYTES == MANIFEST_STAGE_BYTES, "the manifest has stages of another size");
static_assert(STRIP_BYTES == MANIFEST_STRIP_BYTES, "the manifest has strips of another size");

static_assert(16 * STAGE_LIMIT <= STRIP_BARRIERS_AT && STRIP_BARRIERS_AT + 8 * STRIPS <= STORES_AT,
              "the barriers fit");
static_assert(BM % 16 == 0 && BN % 8 == 0, "whole strips and swizzle patterns");
static_assert((X_K_INNERMOST || BM % 64 == 0) && (Y_K_INNERMOST || BN % 64 == 0), "whole boxes");
static_assert(INPUT != E4M3 || (X_K_INNERMOST && Y_K_INNERMOST), "wgmma transposes 16 bits only");
static_assert(!PINGPONG || CONSUMERS == 2, "two take turns");

struct Problem {
    void *d;
    const void *bias;
    const float *scale_a, *scale_b;
    float4 *partials; // for each block and strip, the sums that it hands to a later block
    u64 *flags;       // and whether they are there
    int m, n;
    int stages;
    u32 stage_load; // bytes; fewer than a stage holds when an operand has fewer rows than a tile
    int stream_b;   // whether L2 evicts B first
    int lead;       // stages by which each consumer finishes before the next
    int head_start; // slabs that are fetched into L2 first of all
#if GROUPED
    const int *slots;     // the row of D for each sorted row; negative for padding
    const float *weights; // of the slots
    bool gated;
#endif
};

#if GROUPED
// Negative for padding. UNSORTED gives each slot a tile of its own, and so needs no list.
template <typename Row> __device__ __forceinline__ int slot_of(const int *slots, Row sorted_row) {
#if UNSORTED
    return sorted_row % BN == 0 ? (int)(sorted_row / BN) : -1;
#else
    return slots[sorted_row];
#endif
}
#endif

// With a gate, each consumer has two blocks of X: 64 rows of the gate's half of B, and then the
// same rows of the other half. So a tile has BM / 2 columns of D.
__device__ __forceinline__ bool is_gated(const Problem &problem) {
#if GROUPED
    return problem.gated;
#else
    return GATED;
#endif
}

static_assert(!GATED || (SWAP && BLOCKS == 2 && BM == 128 * SHARERS), "blocks come in pairs");

struct Ring {
    u32 base;
    int stages;
    int stage = 0;
    u32 lap = 0; // its parity is what counts

    __device__ u32 full() const {
        return base + 16 * stage;
    }
    __device__ u32 empty() const {
        return full() + 8;
    }
    __device__ u32 x() const {
        return base + STAGES_AT + stage * STAGE_BYTES;
    }
    __device__ u32 y() const {
        return x() + SLABS * X_SLAB;
    }
    __device__ u32 scales(int slab) const {
        return y() + SLABS * Y_SLAB + slab * SLAB_SCALE_BYTES;
    }
    __device__ void advance() {
        if (++stage == stages) {
            stage = 0;
            lap ^= 1;
        }
    }
    __device__ void skip(int count) {
        u32 total = stage + count;
        stage = total % stages;
        lap ^= total / stages & 1;
    }
};

// A block's share of one tile.
struct Piece {
    u32 tile;
    int first, end; // its stages along k
};

// Where a tile begins, in X and Y.
struct Corner {
    int row, column, batch;
};

__device__ __forceinline__ u32 lane_id() {
    return threadIdx.x % 32;
}
