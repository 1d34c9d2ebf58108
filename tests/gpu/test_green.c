// Decode attention with 16 splits, and so with clusters of 16, in green contexts of 32 SMs.
#include "base/file.h"
#include "controls/launcher/generate.h"
#include "kernels/attention/attention.h"
#include "tests/support/caller.h"
#include "tests/support/rig.h"

#include <stdio.h>
#include <string.h>

#define DECODE "q_len=1 heads=8 kv_heads=1 head_dim=128 dtype=bf16 kv_len="

// Each block takes most of an SM's shared memory.
static Entrant decode(const Device *device, const Shape *shape, int splits) {
    const char *params = arena_printf(
        ARENA, "HEAD_DIM=128 ROW_WARPS=1 KEY_WARPS=4 BN=16 STAGES=6 SPLITS=%d STREAM=0", splits);
    return rig_entrant(device, "kernels/attention/hopper_decode.yaml", shape, params);
}

// From controls in which the caller's shape has 16 splits and, unless `fallback` is 0, a shorter
// one has that many.
static void write_launcher(const Device *device, int fallback) {
    Dispatch dispatch[] = {{.variant = 0}, {.variant = 1}};
    LauncherVariant variants[2];
    Controls controls = {.path = "controls.json", .revision = 1, .complete = true};
    controls.device = *device;
    controls.dispatch = dispatch;
    controls.workload.op = &ATTENTION;
    PUSH(ARENA, &controls.kernels, (KernelRecord){.name = "attention_decode_sm90"});
    for (size_t i = 0; i < (fallback ? 2 : 1); i++) {
        Shape shape = rig_shape(i == 0 ? DECODE "2048" : DECODE "512");
        Entrant entrant = decode(device, &shape, i == 0 ? 16 : fallback);
        variants[i] = (LauncherVariant){entrant.program, device->sms, device->sms};
        PUSH(ARENA, &controls.variants, (Variant){.params = "", .flags = ""});
        PUSH(ARENA, &controls.workload.shapes, (WeightedShape){shape, 1});
    }
    Launcher launcher = {.name = "green_attention"};
    assert_ok(launcher_add(ARENA, &launcher, (LauncherModel){&controls, variants}, ERROR));
    Generated generated = launcher_generate(ARENA, &launcher);
    assert_ok(file_make_folders("gen", ERROR));
    assert_ok(file_write("gen/green_attention.h", generated.header.content, ERROR));
    assert_ok(file_write("gen/quickstart.c", generated.source.content, ERROR)); // for caller_build
}

static void run_caller(int fallback) {
    Device device = rig_require("sm_90a");
    write_launcher(&device, fallback);
    caller_build("${CC:-cc} -Wl,--wrap=cuLaunchKernelEx,--wrap=cuOccupancyMaxActiveClusters,"
                 "--wrap=cuOccupancyMaxPotentialClusterSize",
                 "tests/gpu/callers/green.c");
    Run run = RUN("./caller", arena_printf(ARENA, "%d", fallback));
    char *rest = arena_printf(ARENA, "%s%s", run.out, run.err);
    for (const char *line = strsep(&rest, "\n"); rest; line = strsep(&rest, "\n"))
        printf("# %s\n", line);
    assert_int_equal(run.status, 0);
}

static void sixteen_splits_run_or_give_way_to_four(void **state) {
    (void)state;
    run_caller(4);
}

static void sixteen_splits_alone_run_or_are_unsupported(void **state) {
    (void)state;
    run_caller(0);
}

// A search splits the card for large clusters, but 8 SMs cannot hold 16 of these blocks.
static void a_search_takes_clusters_that_do_not_fit_for_a_refused_launch(void **state) {
    (void)state;
    TimingSource *source = rig_source_under("sm_90a", (Workload){.sms = 8}, WORDS(DECODE "2048"));
    Shape shape = rig_shape(DECODE "2048");
    for (int splits = 16; splits >= 4; splits /= 4) {
        Entrant entrant = decode(&source->device, &shape, splits);
        Verdict verdict;
        Samples samples;
        assert_ok(source->trial(source, &shape, &entrant, 1e6, &verdict, &samples, ERROR));
        printf("# %d splits on %d SMs: %s %s\n", splits, (int)source->device.sms,
               outcome_label(verdict.outcome), verdict.detail ? verdict.detail : "");
        assert_true(verdict.outcome == OUTCOME_OK || verdict.outcome == OUTCOME_LAUNCH_REFUSED);
        if (source->device.sms < 16 || splits == 4)
            assert_int_equal(verdict.outcome, splits == 16 ? OUTCOME_LAUNCH_REFUSED : OUTCOME_OK);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GPU_TEST(sixteen_splits_run_or_give_way_to_four),
        GPU_TEST(sixteen_splits_alone_run_or_are_unsupported),
        GPU_TEST(a_search_takes_clusters_that_do_not_fit_for_a_refused_launch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
