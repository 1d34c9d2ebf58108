// Captured launches in the real worker, on a double of the driver that runs kernels on the host.
#include "base/file.h"
#include "base/process/library.h"
#include "gpu/device/driver.h"
#include "tests/support/capture_checks.h"
#include "tests/support/capture_project.h"
#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char ARCH[] = "sm_90a";

static const char *find_toolkit(void) {
    Strings roots = library_roots(ARENA);
    size_t i = 0;
    while (i + 1 < roots.count && !file_exists(path_join(ARENA, roots.items[i], "include/cuda.h")))
        i++;
    return roots.items[i];
}

static void install_double(void) {
#define NAME_OF(name) LIBRARY_QUOTE(name),
    static const char *const NAMES[] = {
        WORKER_DRIVER_FUNCTIONS(NAME_OF) TC_DRIVER_FUNCTIONS(NAME_OF) "cuptiGetResultString",
        "cuptiEnableDomain", "cuptiActivityEnable", "cuptiActivityDisable"};
    static const char COMPILE[] =
        "mkdir -p \"$2\" && ${CXX:-c++} -w -O1 -shared -fPIC -I\"$0\" -I\"$0/kernels\" "
        "-I\"$1/include\" -I\"$1/extras/CUPTI/include\" -x c idle.c -x c++ "
        "\"$0/tests/worker/host_gpu.cu\" -Wl,-Bsymbolic -o \"$2/libcuda.so.1\" && "
        "ln -sf libcuda.so.1 \"$2/libcupti.so.13\"";
    static bool installed;
    if (installed)
        return;
    Text idle = {.arena = ARENA};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (i == 0 || !strstr(idle.data, arena_printf(ARENA, " %s(", NAMES[i])))
            text_printf(&idle, "__attribute__((weak)) int %s(void) { return 0; }\n", NAMES[i]);
    }
    write_text("idle.c", idle.data);
    const char *toolkit = find_toolkit();
    const char *folder = build_path("tests/host_gpu/lib64");
    assert_exit(RUN("sh", "-c", COMPILE, source_path("."), toolkit, folder), 0);
    setenv("CUDA_PATH", toolkit, 1);
    setenv("CUDA_HOME", path_folder(ARENA, folder), 1);
    setenv("LD_LIBRARY_PATH", folder, 1);
    installed = true;
}

static int set_up(void **state) {
    int status = test_setup(state);
    install_double();
    return status;
}

#define HOST_TEST(function) cmocka_unit_test_setup_teardown(function, set_up, test_teardown)

static Run search(void) {
    return TUNECTL("search", CAPTURED_OBJECTIVE, "-o", "controls.json", "--trials", "14");
}

static void configurations_are_judged_against_the_original(void **state) {
    (void)state;
    check_configurations_are_judged(ARCH);
    Run run = assert_exit(TUNECTL("bench", "controls.json"), 0);
    assert_contains(run.out, "WAY=1\n");
    assert_contains(run.out, "Weighted speed: 2.000x the original's");
    assert_contains(run.out, "  within 0.01%\n");
    assert_contains(assert_exit(TUNECTL("bench", "controls.json", "--energy"), 2).err,
                    "sustained timing does not apply to captured launches");
}

static void work_in_place_is_restored(void **state) {
    (void)state;
    check_work_in_place_is_restored(ARCH);
}

static void variation_gives_a_tolerance(void **state) {
    (void)state;
    check_variation_gives_a_tolerance(ARCH);
}

static void what_cannot_be_checked_is_left_out(void **state) {
    (void)state;
    check_what_cannot_be_checked_is_left_out(ARCH);
    capture_project_write(ARCH, "chase", "");
    assert_int_equal(unlink("controls.json"), 0);
    assert_contains(assert_exit(search(), 1).err, "none of its launches can be tuned");
}

static void the_objective_sets_the_tolerance(void **state) {
    (void)state;
    capture_project_write(ARCH, "gather", "tolerance: 0\n");
    Run run = assert_exit(search(), 0);
    assert_contains(run.out, "WAY=0\n");
    assert_contains(run.out, "The winners give the original's bits on 1 of 1 launch.");
    edit_file(CAPTURED_OBJECTIVE, "tolerance: 0", "tolerance: 2%");
    run = assert_exit(search(), 0);
    assert_contains(run.out, "  within 2%\n");
    assert_contains(run.out, "2 x wrong values"); // the idle one, and the one with a NaN
}

static void another_configuration_that_keeps_the_bits_says_so(void **state) {
    (void)state;
    capture_project_write(ARCH, "gather", "");
    for (int i = 0; i <= WAY_COUNT; i++) // a scale of 0 leaves nothing to round
        edit_file(CAPTURED_LAUNCHES, ", 1073741824", ", 0");
    Run run = assert_exit(search(), 0);
    assert_contains(run.out, "WAY=1\n");
    assert_contains(run.out, "  same bits\n");
}

static void a_gain_with_a_cold_l2_must_not_be_a_loss_with_a_warm_one(void **state) {
    (void)state;
    static const char NOTE[] = "when their operands are in the L2 were passed over";
    capture_project_write(ARCH, "gather", "");
    Run run = RUN("env", "SLOW_WHEN_WARM=1", build_path("tunectl"), "search", CAPTURED_OBJECTIVE,
                  "-o", "slow.json", "--trials", "40", "--record", "recording.csv");
    Run replayed =
        TUNECTL("search", CAPTURED_OBJECTIVE, "-o", "replayed.json", "--replay", "recording.csv");
    for (int i = 0; i < 2; i++, run = replayed) {
        assert_contains(assert_exit(run, 0).out, "WAY=0\n");
        assert_contains(run.err, NOTE);
    }
    run = assert_exit(search(), 0);
    assert_contains(run.out, "WAY=1\n");
    assert_null(strstr(run.err, NOTE));
}

// The worker keeps 512 MiB spare, and this leaves room for one of these launches at a time.
static void launches_take_turns_in_a_small_memory(void **state) {
    (void)state;
    capture_project_write(ARCH, "gather tally jitter", "configurations: false\ncache: warm\n");
    Run run = RUN("env", "HOST_GPU_BYTES=545000000", build_path("tunectl"), "search",
                  CAPTURED_OBJECTIVE, "-o", "controls.json", "--trials", "9");
    assert_contains(assert_exit(run, 0).out, "bits on 2 of 3 launches");
    assert_null(strstr(run.out, "Failed trials"));
    run = RUN("env", "HOST_GPU_BYTES=500000000", build_path("tunectl"), "bench", "controls.json");
    assert_contains(assert_exit(run, 1).err, "is too large for this GPU");
}

// Seven copies fit in an eighth of the double's memory, and a full chain makes 17 calls.
static void a_chain_is_no_longer_than_there_are_copies(void **state) {
    (void)state;
    capture_project_write(ARCH, "bulky", "cache: warm\n");
    Run run = TUNECTL("search", CAPTURED_OBJECTIVE, "-o", "controls.json", "--trials", "1");
    assert_contains(assert_exit(run, 0).out, "Timing: calls back to back.");
    assert_null(strstr(run.out, "Failed trials"));
}

static void a_damaged_snapshot_stops_the_search(void **state) {
    (void)state;
    capture_project_write(ARCH, "jitter", "");
    const char *path = path_glob(ARENA, "traffic/buffers", "/*.bin").items[0];
    Bytes content = {0};
    assert_ok(file_read(ARENA, path, 1 << 20, &content, ERROR));
    ((char *)content.data)[9] ^= 1;
    assert_ok(file_write(path, content, ERROR));
    assert_contains(assert_exit(search(), 2).err, "does not hold what was captured");
    assert_int_equal(truncate(path, 100), 0);
    assert_contains(assert_exit(search(), 2).err, "has 100 bytes, but 4004 were captured");
    assert_contains(assert_exit(TUNECTL("lint", CAPTURED_OBJECTIVE), 2).err, "has 100 bytes");
    assert_int_equal(unlink(path), 0);
    assert_contains(assert_exit(search(), 2).err, "cannot read this snapshot");
    assert_false(file_exists("controls.json"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HOST_TEST(configurations_are_judged_against_the_original),
        HOST_TEST(work_in_place_is_restored),
        HOST_TEST(variation_gives_a_tolerance),
        HOST_TEST(what_cannot_be_checked_is_left_out),
        HOST_TEST(the_objective_sets_the_tolerance),
        HOST_TEST(another_configuration_that_keeps_the_bits_says_so),
        HOST_TEST(a_gain_with_a_cold_l2_must_not_be_a_loss_with_a_warm_one),
        HOST_TEST(launches_take_turns_in_a_small_memory),
        HOST_TEST(a_chain_is_no_longer_than_there_are_copies),
        HOST_TEST(a_damaged_snapshot_stops_the_search),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
