// Wrappers for the PTX that the kernels use. Shared memory is addressed by 32-bit offsets.
#pragma once

typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;

// A CUtensorMap, without <cuda.h>.
struct alignas(64) TensorMap {
    u64 opaque[16];
};

__device__ __forceinline__ u32 shared_address(const void *pointer) {
    return (u32)__cvta_generic_to_shared(pointer);
}

// For a value that the whole warp has. ptxas then knows that it is uniform, and keeps it in a
// register instead of working it out again in each round of a loop.
__device__ __forceinline__ u32 uniform(u32 value) {
    return __shfl_sync(0xffffffff, value, 0);
}

// True in one thread of a converged warp.
__device__ __forceinline__ bool elect_one() {
    u32 elected;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }"
                 : "=r"(elected));
    return elected;
}

template <int COUNT> __device__ __forceinline__ void registers_release() {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(COUNT));
}

template <int COUNT> __device__ __forceinline__ void registers_acquire() {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(COUNT));
}

// Named barriers and clusters

// Like __syncthreads, for warps that come to it in different branches.
__device__ __forceinline__ void block_sync() {
    asm volatile("barrier.sync 0;" ::: "memory");
}

__device__ __forceinline__ void named_barrier_sync(int id, int threads) {
    asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

__device__ __forceinline__ void named_barrier_arrive(int id, int threads) {
    asm volatile("bar.arrive %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

// Publishes no writes, apart from barriers made before mbarrier_publish.
__device__ __forceinline__ void cluster_sync() {
    asm volatile("barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.aligned;" ::
                     : "memory");
}

// Arriving publishes this thread's writes to those who wait.
__device__ __forceinline__ void cluster_arrive() {
    asm volatile("barrier.cluster.arrive.release;" ::: "memory");
}

__device__ __forceinline__ void cluster_arrive_relaxed() {
    asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
}

__device__ __forceinline__ void cluster_wait() {
    asm volatile("barrier.cluster.wait.acquire;" ::: "memory");
}

// The same place in the shared memory of another block of the cluster.
template <typename T> __device__ __forceinline__ T *cluster_peer(T *local, u32 rank) {
    T *remote;
    asm("mapa.u64 %0, %1, %2;" : "=l"(remote) : "l"(local), "r"(rank));
    return remote;
}

// The address of the same place in another block, for the instructions that take one.
__device__ __forceinline__ u32 cluster_address(u32 local, u32 rank) {
    u32 remote;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(local), "r"(rank));
    return remote;
}

// Stores four floats in another block, and counts their bytes on a barrier of that block.
__device__ __forceinline__ void cluster_send(u32 to, const float *four, u32 barrier) {
    asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%0], "
                 "{%1, %2, %3, %4}, [%5];" ::"r"(to),
                 "f"(four[0]), "f"(four[1]), "f"(four[2]), "f"(four[3]), "r"(barrier)
                 : "memory");
}

// mbarriers

__device__ __forceinline__ void mbarrier_init(u32 barrier, u32 arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals)
                 : "memory");
}

__device__ __forceinline__ void mbarrier_publish() {
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

__device__ __forceinline__ void mbarrier_arrive(u32 barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

// Arrives at a barrier in any block of the cluster, by its cluster_address.
__device__ __forceinline__ void mbarrier_arrive_remote(u32 barrier) {
    asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(barrier) : "memory");
}

// Arrives at the same barrier in another block of the cluster.
__device__ __forceinline__ void mbarrier_arrive_at(u32 barrier, u32 rank) {
    mbarrier_arrive_remote(cluster_address(barrier, rank));
}

// Arrives once for this warp in each of the cluster's BLOCKS blocks.
template <int BLOCKS> __device__ __forceinline__ void mbarrier_release(u32 barrier) {
    u32 lane = threadIdx.x % 32;
    if (lane >= BLOCKS)
        return;
    if constexpr (BLOCKS == 1)
        mbarrier_arrive(barrier);
    else
        mbarrier_arrive_at(barrier, lane);
}

__device__ __forceinline__ void mbarrier_expect(u32 barrier, u32 bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
}

// A wait that lasts for seconds is a deadlock, and faults by a store to address 0. A `trap` would
// not do: ptxas then ignores the registers that setmaxnreg grants, and spills.
__device__ __forceinline__ void mbarrier_wait(u32 barrier, u32 parity) {
    asm volatile("{ .reg .pred p; .reg .u32 tries;\n"
                 "mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1;\n"
                 "@p bra done;\n"
                 "mov.u32 tries, 0;\n"
                 "again: .pragma \"nounroll\";\n"
                 "add.u32 tries, tries, 1;\n"
                 "setp.eq.u32 p, tries, 0x10000000;\n"
                 "@p st.volatile.global.u32 [%2], tries;\n"
                 "mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1;\n"
                 "@!p bra again;\n"
                 "done: }" ::"r"(barrier),
                 "r"(parity), "l"(0ull)
                 : "memory");
}

// Flags in global memory

// Publishes the writes that this thread has made or has synchronised with.
__device__ __forceinline__ void store_release(u64 *flag, u64 value) {
    asm volatile("st.release.gpu.global.u64 [%0], %1;" ::"l"(flag), "l"(value) : "memory");
}

// Waits, as a whole warp, until every lane has seen the value. Bounded like mbarrier_wait.
__device__ __forceinline__ void await_value(const u64 *flag, u64 value) {
    u64 seen = 0;
#pragma unroll 1
    for (u32 tries = 1; __any_sync(0xffffffff, seen != value); tries++) {
        if (tries == 0x4000000)
            asm volatile("st.volatile.global.u32 [%0], %1;" ::"l"(0ull), "r"(tries) : "memory");
        asm volatile("ld.acquire.gpu.global.u64 %0, [%1];" : "=l"(seen) : "l"(flag) : "memory");
    }
    __syncwarp();
}

// TMA

__device__ __forceinline__ u64 l2_policy(bool evict_first) {
    u64 first, normal;
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(first));
#if TUNECTL_SWITCH_EVICT_UNCHANGED
    asm("createpolicy.fractional.L2::evict_unchanged.b64 %0;" : "=l"(normal));
#else
    asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(normal));
#endif
    return evict_first ? first : normal;
}

// Leaves L2 to itself. Reads that miss are faster with this than with evict_normal.
__device__ __forceinline__ u64 l2_no_policy() {
    u64 policy;
    asm("createpolicy.fractional.L2::evict_unchanged.b64 %0;" : "=l"(policy));
    return policy;
}

__device__ __forceinline__ void tma_prefetch_map(const TensorMap &map) {
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

// Loads one box. With several RECEIVERS, `mask` has a bit for each block that gets it.
template <int RECEIVERS>
__device__ __forceinline__ void tma_load(u32 to, const TensorMap &map, int x, int y, int z,
                                         u32 barrier, u16 mask, u64 policy) {
    if constexpr (RECEIVERS == 1) {
        asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                     ".L2::cache_hint [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(to),
                     "l"(&map), "r"(x), "r"(y), "r"(z), "r"(barrier), "l"(policy)
                     : "memory");
    } else {
        asm volatile(
            "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
            ".multicast::cluster.L2::cache_hint [%0], [%1, {%2, %3, %4}], [%5], %6, %7;" ::"r"(to),
            "l"(&map), "r"(x), "r"(y), "r"(z), "r"(barrier), "h"(mask), "l"(policy)
            : "memory");
    }
}

// Loads a multiple of 16 bytes, which are aligned so, without a map.
__device__ __forceinline__ void tma_load_bytes(u32 to, const void *from, u32 bytes, u32 barrier) {
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, "
        "[%3];" ::"r"(to),
        "l"(from), "r"(bytes), "r"(barrier)
        : "memory");
}

// Brings one box into L2.
__device__ __forceinline__ void tma_prefetch(const TensorMap &map, int x, int y, int z,
                                             u64 policy) {
    asm volatile(
        "cp.async.bulk.prefetch.tensor.3d.L2.global.L2::cache_hint [%0, {%1, %2, %3}], %4;" ::"l"(
            &map),
        "r"(x), "r"(y), "r"(z), "l"(policy)
        : "memory");
}

// Likewise from a tensor of rank 4, to every block of a cluster of RECEIVERS.
template <int RECEIVERS>
__device__ __forceinline__ void tma_load(u32 to, const TensorMap &map, int4 at, u32 barrier,
                                         u64 policy) {
    if constexpr (RECEIVERS == 1) {
        asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
                     ".L2::cache_hint [%0], [%1, {%2, %3, %4, %5}], [%6], %7;" ::"r"(to),
                     "l"(&map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w), "r"(barrier),
                     "l"(policy)
                     : "memory");
    } else {
        asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
                     ".multicast::cluster.L2::cache_hint [%0], [%1, {%2, %3, %4, %5}], [%6], %7, "
                     "%8;" ::"r"(to),
                     "l"(&map), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w), "r"(barrier),
                     "h"((u16)((1 << RECEIVERS) - 1)), "l"(policy)
                     : "memory");
    }
}

// Stores one box, as a group of its own.
__device__ __forceinline__ void tma_store(const TensorMap &map, u32 from, int x, int y, int z) {
    asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%2, %3, %4}], [%1];\n"
                 "cp.async.bulk.commit_group;" ::"l"(&map),
                 "r"(from), "r"(x), "r"(y), "r"(z)
                 : "memory");
}

// The same in two steps, so that several boxes can count as one store.
__device__ __forceinline__ void tma_store_uncommitted(const TensorMap &map, u32 from, int x, int y,
                                                      int z) {
    asm volatile(
        "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%2, %3, %4}], [%1];" ::"l"(
            &map),
        "r"(from), "r"(x), "r"(y), "r"(z)
        : "memory");
}

__device__ __forceinline__ void tma_store_commit() {
    asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

__device__ __forceinline__ void tma_store(const TensorMap &map, u32 from, int4 at) {
    asm volatile("cp.async.bulk.tensor.4d.global.shared::cta.bulk_group [%0, {%2, %3, %4, %5}], "
                 "[%1];\n"
                 "cp.async.bulk.commit_group;" ::"l"(&map),
                 "r"(from), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w)
                 : "memory");
}

// Waits until at most READING of this thread's stores still read shared memory.
template <int READING> __device__ __forceinline__ void tma_store_wait() {
    asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(READING) : "memory");
}

// Makes this thread's writes to shared memory visible to TMA.
__device__ __forceinline__ void fence_async_proxy() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// cp.async

// Copies 16 bytes; or, unless `valid`, writes zeros and reads nothing.
__device__ __forceinline__ void copy_async(u32 to, const void *from, bool valid, u64 policy) {
    asm volatile("cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2, %3;" ::"r"(to),
                 "l"(from), "r"(valid ? 16 : 0), "l"(policy)
                 : "memory");
}

// The same without a policy. With one, ptxas 13.0 makes an illegal instruction of a copy whose
// address in shared memory it has split into a uniform part and a lane's.
__device__ __forceinline__ void copy_chunk_async(u32 to, const void *from, bool valid) {
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
                 "r"(valid ? 16 : 0)
                 : "memory");
}

__device__ __forceinline__ void copy_float_async(u32 to, const float *from) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(from) : "memory");
}

__device__ __forceinline__ void copy_commit() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

template <int RUNNING> __device__ __forceinline__ void copy_wait() {
    asm volatile("cp.async.wait_group %0;" ::"n"(RUNNING) : "memory");
}

// Arrives at the barrier once this thread's copies so far are done.
__device__ __forceinline__ void copy_arrive(u32 barrier) {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(barrier) : "memory");
}

// Plain accesses of 16 bytes

__device__ __forceinline__ uint4 load_shared(u32 address) {
    uint4 words;
    asm volatile("ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "r"(address)
                 : "memory");
    return words;
}

__device__ __forceinline__ void store_shared(u32 address, uint4 words) {
    asm volatile("st.shared.v4.u32 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(words.x),
                 "r"(words.y), "r"(words.z), "r"(words.w)
                 : "memory");
}

// For a pointer that the compiler cannot tell to be global, as after a shuffle.
__device__ __forceinline__ void store_global(void *to, uint4 words) {
    asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(words.x), "r"(words.y),
                 "r"(words.z), "r"(words.w)
                 : "memory");
}

// Fragments

__device__ __forceinline__ float exp2_fast(float x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

__device__ __forceinline__ float reciprocal_fast(float x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

// Loads four 8 x 8 blocks. Lanes 8i to 8i + 7 give the addresses of the rows of block i.
__device__ __forceinline__ void load_matrix(u32 *to, u32 address) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(address)
                 : "memory");
}

__device__ __forceinline__ void load_matrix_transposed(u32 *to, u32 address) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(address)
                 : "memory");
}

// Defines `name(d, a, b)`: d += a x b, of shape m16n8k16. TYPE is "bf16" or "f16".
#define MMA_DEFINE(name, TYPE)                                                                     \
    __device__ __forceinline__ void name(float *d, const u32 *a, const u32 *b) {                   \
        asm("mma.sync.aligned.m16n8k16.row.col.f32." TYPE "." TYPE ".f32 {%0, %1, %2, %3}, "       \
            "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                        \
            : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                                       \
            : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));                   \
    }

__device__ __forceinline__ u32 pack_bf16(float low, float high) {
    u32 pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

__device__ __forceinline__ u32 pack_f16(float low, float high) {
    u32 pair;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

__device__ __forceinline__ float unpack_f16(u16 bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

// Of pairs, with subnormal numbers. Before sm_90, bf16 has only fma.
__device__ __forceinline__ u32 multiply_bf16(u32 a, u32 b) {
    asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(0x80008000));
    return a;
}

__device__ __forceinline__ u32 multiply_f16(u32 a, u32 b) {
    asm("mul.rn.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}

// Stores a 16 x 16 block. Lane l gives the address of row l % 16, column 8 * (l / 16).
__device__ __forceinline__ void store_matrix(u32 address, u32 a, u32 b, u32 c, u32 d) {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address),
                 "r"(a), "r"(b), "r"(c), "r"(d)
                 : "memory");
}

// Likewise, of the block's transpose. Lane l gives row l % 8 + 8 * (l / 16), column 8 * (l / 8 %
// 2).
__device__ __forceinline__ void store_matrix_transposed(u32 address, u32 a, u32 b, u32 c, u32 d) {
    asm volatile(
        "stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address),
        "r"(a), "r"(b), "r"(c), "r"(d)
        : "memory");
}
