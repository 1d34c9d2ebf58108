// cuDNN as the baseline for attention: its graphs are accepted, and compute what the reference
// does.
#include "base/clock.h"
#include "gpu/supervisor.h"
#include "kernels/attention/attention.h"
#include "kernels/shape.h"
#include "search/measure/worker_code.h"
#include "tests/support/rig.h"

#include <string.h>

static Worker *worker;

static int teardown(void **state) {
    worker_close(worker);
    worker = NULL;
    return rig_teardown(state);
}

static Problem prepare(const char *shape) {
    Device device = rig_require(NULL);
    assert_ok(worker_open(ARENA, worker_serve, 0, &worker, ERROR));
    for (bool locked = false; !locked; clock_sleep(locked ? 0 : 0.1))
        assert_ok(worker_lock(worker, &locked, ERROR));
    Problem problem = {&ATTENTION};
    assert_ok(shape_parse(&ATTENTION, shape, &problem.shape, ERROR));
    Workload workload = {&ATTENTION};
    PUSH(ARENA, &workload.shapes, (WeightedShape){problem.shape, 1});
    WorkerCode *worker_code = NEW(ARENA, WorkerCode);
    assert_ok(worker_code_build(ARENA, &workload, &device, worker_code, ERROR));
    assert_ok(worker_equip(worker, &worker_code->harness, true, ERROR));
    assert_ok(worker_prepare(worker, &problem, worker_code_reference(worker_code, &problem.shape),
                             ERROR));
    return problem;
}

static bool is_right_and_can_be_timed(const Problem *problem, size_t algorithm) {
    static const size_t ORDER[] = {0};
    Runnable runnable = {.vendor = true, .algorithm = algorithm};
    Request burst = {REQUEST_BURST, *problem, 0, &runnable, 1, ORDER, COUNT_OF(ORDER), .chain = 2};
    Reply reply = {0};
    assert_ok(worker_verify(worker, &runnable, NULL, 1, &reply.verdict, ERROR));
    if (reply.verdict.outcome == OUTCOME_OK)
        assert_ok(worker_burst(worker, &burst, &reply, ERROR));
    if (reply.verdict.outcome == OUTCOME_OK)
        print_message("algorithm %zu is right, and took %.1f us\n", algorithm,
                      (double)reply.values[0] / 1e3);
    else
        print_message("algorithm %zu failed: %s\n", algorithm, reply.verdict.detail);
    return reply.verdict.outcome == OUTCOME_OK;
}

static void expect_a_baseline(const char *shape) {
    Problem problem = prepare(shape);
    size_t offered = 0;
    const char *detail = NULL;
    double start = clock_now();
    assert_ok(worker_vendor(worker, &problem, 1, &offered, &detail, ERROR));
    assert_in_range(offered, 0, 1);
    double first = clock_now();
    assert_ok(worker_vendor(worker, &problem, MAX_RUNNABLES, &offered, &detail, ERROR));
    print_message("%s: %s; the first plan took %.2f s, and the rest %.2f s\n", shape, detail,
                  first - start, clock_now() - first);
    if (offered == 0 && (strstr(detail, "was not found") || strstr(detail, "built without")))
        skip();
    size_t right = 0;
    for (size_t i = 0; i < offered; i++)
        right += is_right_and_can_be_timed(&problem, i);
    assert_true(right > 0);
}

#define HEADS "heads=8 kv_heads=2 head_dim=128 "

static void causal_prefill_has_a_baseline(void **state) {
    (void)state;
    expect_a_baseline(HEADS "batch=2 q_len=333 kv_len=333 causal=true dtype=bf16");
}

static void a_causal_mask_aligns_bottom_right(void **state) {
    (void)state;
    expect_a_baseline(HEADS "batch=2 q_len=130 kv_len=333 causal=true dtype=f16 layout=bhsd");
}

static void unmasked_prefill_has_a_baseline(void **state) {
    (void)state;
    expect_a_baseline(HEADS "batch=2 q_len=256 kv_len=512 dtype=bf16");
}

static void decode_has_a_baseline(void **state) {
    (void)state;
    expect_a_baseline(HEADS "batch=4 q_len=1 kv_len=1024 causal=true dtype=bf16");
}

static void paged_decode_has_a_baseline(void **state) {
    (void)state;
    expect_a_baseline(HEADS "batch=4 q_len=1 kv_len=1024 page_size=16 dtype=bf16");
}

#define CUDNN_TEST(function) cmocka_unit_test_setup_teardown(function, test_setup, teardown)

int main(void) {
    const struct CMUnitTest tests[] = {
        CUDNN_TEST(causal_prefill_has_a_baseline),   CUDNN_TEST(a_causal_mask_aligns_bottom_right),
        CUDNN_TEST(unmasked_prefill_has_a_baseline), CUDNN_TEST(decode_has_a_baseline),
        CUDNN_TEST(paged_decode_has_a_baseline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
