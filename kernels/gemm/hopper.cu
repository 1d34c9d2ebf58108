// The GEMM for Hopper, in bf16, f16 and e4m3. hopper.yaml and hopper_split.yaml, with their
// base, list the parameters. hopper_tile.cuh draws the warps' roles and the shared memory.
#include "hopper_consume.cuh"
#include "hopper_load.cuh"
#include "hopper_load_scales.cuh"
#include "hopper_start.cuh"

// Waits until the block's barriers exist. Those of the other blocks take a cluster_wait as well.
__device__ __forceinline__ void meet(const Schedule &schedule, bool wait_for_cluster) {
    block_sync();
    if (!schedule.clustered())
        return;
    cluster_arrive_relaxed();
    if (wait_for_cluster)
        cluster_wait();
}

// A producer that has no neighbours need not wait for the cluster before it starts. In a dependent
// launch the barriers are made under the kernel before, so a head start would gain nothing.
__device__ __forceinline__ void produce(Producer producer, u32 base) {
#if !TUNECTL_DEPENDENT_LAUNCH
    if (elect_one())
        producer.head_start();
#elif TUNECTL_DEPENDENT_LAUNCH_LATE && BM * BN <= 128 * 128
    if (elect_one())
        producer.read_ahead();
#endif
    const Ring ring = {uniform(base), producer.problem.stages};
    meet(producer.schedule, NEIGHBOURS > 1);
    AWAIT_PREDECESSOR();
    producer.run(ring);
    if (NEIGHBOURS == 1 && producer.schedule.clustered())
        cluster_wait();
}

// What warps 1 to 3 do.
__device__ __forceinline__ void set_up(const TensorMap &d, const Schedule &schedule, u32 base,
                                       int warp, u32 scale_arrivals) {
    const Ring ring = {base};
    if (warp == 1 && elect_one())
        make_barriers<MOST_STAGES>(ring.full(), 16, 1 + scale_arrivals);
    if (warp == 2 && elect_one())
        make_barriers<MOST_STAGES>(ring.empty(), 16, RELEASES);
    if (SPLITTING && warp == 3 && elect_one())
        make_barriers<STRIPS>(base + STRIP_BARRIERS_AT, 8, 1);
    meet(schedule, true);
    if ((STORE == BY_TMA || STORE == BY_WARPGROUP) && warp == 3 && elect_one())
        tma_prefetch_map(d);
    AWAIT_PREDECESSOR();
}

extern "C" __global__ void __launch_bounds__(128 * (CONSUMERS + 1), 1)
    gemm_sm90(const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b,
              const __grid_constant__ TensorMap d, const __grid_constant__ Problem problem,
              const __grid_constant__ Schedule schedule
#if SCALED || GATED
              ,
              int k
#endif
    ) {
    extern __shared__ __align__(1024) unsigned char shared[];
    const u32 base = shared_address(shared);
    const int warp = uniform(threadIdx.x / 32);
    if (warp == 0 && elect_one()) {
        tma_prefetch_map(b);
        tma_prefetch_map(a);
    }
    // With the vote, ptxas puts this branch at the start of the code, which arrives first when the
    // instruction caches are cold. That gains up to 0.3 us.
    if (!__any_sync(0xffffffff, warp >= 4)) {
        if constexpr (MOVE_REGISTERS)
            registers_release<PRODUCER_REGISTERS>();
        if (warp == 0)
            produce({a, b, problem, schedule}, base);
        else
            set_up(d, schedule, base, warp, SCALED ? ScaleLoader{problem}.arrivals() : 0);
#if SCALED
        if (warp == 1)
            ScaleLoader{problem, (k + 127) / 128}.run(schedule, {base, problem.stages});
#endif
#if SPLITTING
        __syncwarp();
        if (schedule.inbox_at == STAGES_AT)
            cluster_sync();
#endif
    } else {
        meet(schedule, true);
        if constexpr (MOVE_REGISTERS)
            registers_acquire<CONSUMER_REGISTERS>();
        Consumer(d, problem, schedule, {uniform(base), problem.stages}, warp - 4).run();
    }
}
