// `apply` and `check` on captures that are written here, and searched on the double of a GPU.
#include "base/file.h"
#include "compile/toolchain/catalog.h"
#include "objectives/capture_file.h"
#include "tests/support/support.h"

#include <string.h>

// A kernel with one launch.
typedef struct {
    const char *name;
    int n;     // its integer argument
    int count; // of launches
    int ns;    // of each
    bool snapshot;
    int code;           // changes its PTX
    int source;         // changes its Python function
    int real;           // the bits of its float argument
    const char *origin; // jit by default
} Seen;

static const Seen BIG = {"big", 64, 90, 1000, true};
static const Seen SMALL = {"small", 8, 10, 1000};

static const char *store(const char *folder, const char *below, const char *suffix,
                         const char *content) {
    const char *digest =
        arena_strdup(ARENA, capture_ptx_digest((Bytes){content, strlen(content)}).hex);
    write_text(arena_printf(ARENA, "%s/%s/%s.%s", folder, below, digest, suffix), content);
    return digest;
}

static const char *kernel_json(const char *folder, const char *ptxas, const Seen *seen) {
    const char *ptx = arena_printf(
        ARENA,
        ".version 8.0\n.target sm_90a\n.address_size 64\n"
        ".visible .entry %s(.param .u64 p, .param .u32 n, .param .f32 f)\n.reqntid 128\n{\n"
        ".reg .b32 %%r<3>;\n.reg .b64 %%rd<2>;\nld.param.u64 %%rd1, [p];\nld.param.u32 %%r1, [n];\n"
        "mad.lo.s32 %%r2, %%r1, %%r1, %d;\nst.global.u32 [%%rd1], %%r2;\nret;\n}\n",
        seen->name, seen->code);
    const char *snapshot = "null";
    if (seen->snapshot)
        snapshot = arena_printf(
            ARENA,
            "{\"buffers\": [{\"digest\": \"%s\", \"bytes\": 8, \"type\": \"i32\"}], \"launches\": "
            "[{\"config\": 0, \"grid\": [4, 1, 1], \"arguments\": [{\"buffer\": 0, \"offset\": 0}, "
            "%d, %d]}]}",
            store(folder, "buffers", "bin", "A SECRET"), seen->n, seen->real);
    return arena_printf(
        ARENA,
        "{\"name\": \"%s\", \"function\": \"model.%s\", \"origin\": \"%s\", \"source\": \"%032d\", "
        "\"arch\": \"sm_90a\", \"ptxas\": \"%s\", \"configs\": [{\"ptx\": \"%s\", \"settings\": "
        "{\"num_warps\": 4, \"MODE\": \"a \\\"b\\\"\"}, \"threads\": 128, \"shared\": 0, "
        "\"cluster\": 1, \"parameters\": ["
        "{\"kind\": \"pointer\"}, {\"name\": \"n\", \"kind\": \"scalar\", \"type\": \"i32\", "
        "\"argument\": 2}, {\"kind\": \"scalar\", \"type\": \"f32\"}]}], \"shapes\": [{\"grid\": "
        "[4, 1, 1], \"scalars\": [%d, %d], \"keys\": %s, \"count\": %d, \"time_ns\": %d, "
        "\"snapshot\": %s}]}",
        seen->name, seen->name, seen->origin ? seen->origin : "jit", seen->source, ptxas,
        store(folder, "ptx", "ptx", ptx), seen->n, seen->real,
        text_same(seen->origin, "autotune") ? "[\"k\", \"\"]" : "null", seen->count, seen->ns,
        snapshot);
}

// `kernels` ends with one that has no name.
static void write_capture(const char *folder, const char *keys, const Seen *kernels) {
    Compiler ptxas;
    if (!catalog_find(TOOL_PTXAS, NULL, &ptxas, ERROR))
        skip();
    Text list = {.arena = ARENA};
    for (const Seen *seen = kernels; seen->name; seen++) {
        text_separate(&list, ",\n");
        text_printf(&list, "%s", kernel_json(folder, ptxas.version, seen));
    }
    write_text(path_join(ARENA, folder, "capture.json"),
               arena_printf(ARENA,
                            "{\"format\": 1, \"unselected\": [\"other\"], \"kernels\": [%s]}",
                            text_string(&list)));
    write_text(path_join(ARENA, folder, "objective.yaml"),
               arena_printf(ARENA, "name: traffic\nop: capture\nlaunches: capture.json\n%s", keys));
}

#define KERNELS(...) ((const Seen[]){__VA_ARGS__, {0}})
#define PASSES "passes: [constant]\n"

static void search(void) {
    assert_exit(RUN("env", "FAVOURED=pass.constant", build_path("tests/tunectl-double"), "search",
                    "traffic/objective.yaml", "-o", "controls.json", "--trials", "30"),
                0);
}

static void tune(const Seen *kernels) {
    write_capture("traffic", PASSES, kernels);
    search();
}

static const char *check_new(int status, const char *keys, const Seen *kernels) {
    write_capture("new", keys, kernels);
    return assert_exit(TUNECTL("check", "controls.json", "--objective", "new/objective.yaml"),
                       status)
        .out;
}

static Run apply(void) {
    return TUNECTL("apply", "controls.json", "-o", "overlay");
}

static Strings cubins(void) {
    return path_glob(ARENA, "overlay", "/*.cubin");
}

static void test_an_overlay_needs_no_snapshots_and_holds_none(void **state) {
    (void)state;
    Seen pinned = SMALL;
    pinned.origin = "autotune";
    tune(KERNELS(BIG, pinned));
    assert_exit(RUN("rm", "-r", "traffic/buffers"), 0);
    assert_contains(assert_exit(apply(), 0).out, "tuned code for 1 of 1 searched launch,");
    assert_contains(assert_exit(apply(), 0).out, "overlay/overlay.json is up to date");
    assert_exit(RUN("grep", "-r", "-e", "SECRET", "-e", path_absolute(ARENA, "."), "overlay"), 1);

    Bytes cubin;
    assert_int_equal(cubins().count, 1);
    assert_ok(file_read(ARENA, cubins().items[0], 1 << 20, &cubin, ERROR));
    const char *index = read_text("overlay/overlay.json");
    assert_contains(
        index,
        arena_printf(ARENA,
                     "\"grid\": [4, 1, 1], \"scalars\": [64, 0], \"searched\": true, \"variant\": "
                     "{\"cubin\": \"%s.cubin\", \"entry\": \"big\", \"warps\": 4, \"shared\": 0, "
                     "\"dependent\": false}}",
                     digest_of(cubin.data, cubin.size).hex));
    assert_contains(index, "\"scalars\": [8, 0], \"searched\": false}");
    assert_contains(
        index,
        "{\"function\": \"small\", \"settings\": {\"num_warps\":4,\"MODE\":\"a \\\"b\\\"\"}");
    assert_contains(index, "\"key\": \"k\", \"arguments\": {\"2\": 8}}");
    assert_contains(index, "\"key\": \"\", \"arguments\": {\"2\": 8}}");
    assert_contains(index, "\"unselected\": [\"other\"]");
}

static void test_apply_mends_its_own_files_and_keeps_the_users(void **state) {
    (void)state;
    tune(KERNELS(BIG));
    write_text("overlay/overlay.json", "{\"mine\": 1}");
    assert_contains(assert_exit(apply(), 2).err, "tunectl did not generate this file");
    assert_int_equal(cubins().count, 0);
    write_text("overlay/overlay.json", "{\n  \"ov");
    assert_exit(apply(), 0);
    const char *first = cubins().items[0];
    write_text(first, "cut");
    assert_contains(assert_exit(apply(), 0).out, "Wrote");
    assert_string_not_equal(read_text(first), "cut");

    write_text("overlay/mine.cubin", "mine");
    tune(KERNELS({"big", 65, 90, 1000, true}));
    assert_exit(apply(), 0);
    assert_false(file_exists(first));
    assert_int_equal(cubins().count, 2);
    assert_contains(assert_exit(TUNECTL("apply", "controls.json", "-o", "o", "--python"), 2).err,
                    "leave out --python");
}

static void test_other_times_counts_and_floats_are_no_change(void **state) {
    (void)state;
    tune(KERNELS(BIG, SMALL));
    const char *said =
        check_new(0, "", KERNELS({"big", 64, 900, 700, .real = 5}, {"small", 8, 100, 9000, true}));
    assert_string_equal(said, "controls.json is fresh\n");
}

static void test_moved_time_is_held_to_the_tolerance(void **state) {
    (void)state;
    tune(KERNELS(BIG, SMALL));
    const Seen *moved = KERNELS({"big", 64, 70, 1000}, SMALL, {"big", 65, 10, 2000});
    const char *said = check_new(3, "", moved);
    assert_contains(said, "- 20.00% of the time has moved to untuned launches, which now take "
                          "30.00%; new/objective.yaml has no drift_tolerance");
    assert_contains(said, "20.00% has moved in big, which has 1 new shape\n");
    assert_contains(said, ": tunectl capture --force -o new -- PROGRAM && tunectl search "
                          "new/objective.yaml -o controls.json");
    assert_contains(check_new(3, "drift_tolerance: 19%\n", moved), "beyond the drift_tolerance");
    assert_contains(check_new(0, "drift_tolerance: 21%\n", moved), "note: 20.00% of the time");
    Run run = TUNECTL("check", "controls.json", "--objective", "new/objective.yaml", "--json");
    assert_contains(assert_exit(run, 0).out, "\"moved\":\t0.2,");

    said = check_new(3, "", KERNELS({"big", 64, 50, 1000}, {"small", 8, 50, 1000, true}));
    assert_contains(said, "40.00% has moved in small, whose untuned launches have grown");
    assert_contains(check_new(3, "drift_tolerance: 50%\n", KERNELS({0})), "has no launches");
}

static void test_another_gpu_is_named(void **state) {
    (void)state;
    const char *said = "captured on NVIDIA H200, but the overlay serves only NVIDIA H100";
    tune(KERNELS(BIG));
    write_capture("new", "drift_tolerance: 99%\n", KERNELS(BIG));
    edit_file("new/capture.json", "{", "{\"gpu\": \"NVIDIA H200\", ");
    Run run = TUNECTL("check", "controls.json", "--objective", "new/objective.yaml");
    assert_contains(assert_exit(run, 3).out, said);
    copy_file("new/capture.json", "traffic/capture.json");
    assert_contains(assert_exit(apply(), 0).out, said);
}

static void test_changed_code_is_never_tolerated(void **state) {
    (void)state;
    const char *keys = "drift_tolerance: 99%\n";
    tune(KERNELS(BIG, SMALL));
    const char *said =
        check_new(3, keys, KERNELS(BIG, {"small", 8, 10, 1000, .code = 1, .source = 1}));
    assert_contains(said, "- the code of small has changed\n");
    assert_null(strstr(said, "big"));
    // As after an edit of num_warps where it is called.
    assert_contains(check_new(3, keys, KERNELS(BIG, {"small", 8, 10, 1000, .code = 1})),
                    "code of small");
    const Seen tuned_alike = {"small", 8, 10, 1000, .code = 1, .origin = "autotune"};
    assert_contains(check_new(3, keys, KERNELS(BIG, tuned_alike)), "code of small");
    // As when another size gives it another specialization, or a comment moves it down.
    assert_contains(check_new(0, keys, KERNELS(BIG, {"small", 9, 10, 1000, .code = 1})),
                    "1 new shape");
    check_new(0, "", KERNELS(BIG, {"small", 8, 10, 1000, .source = 1}));
}

static void test_inductors_kernel_has_changed_only_if_another_takes_its_call(void **state) {
    (void)state;
    const char *keys = "drift_tolerance: 50%\n";
    Seen fused = {"triton_poi_fused_add", 8, 10, 1000, .origin = "inductor"};
    Seen users = {"users", 8, 10, 1000, .code = 2, .origin = "inductor"};
    tune(KERNELS(BIG, fused, users));
    fused.code = fused.source = 1;
    assert_contains(check_new(3, keys, KERNELS(BIG, fused, users)), "code of triton_poi_fused_add");
    fused.n = 9;
    assert_contains(check_new(0, keys, KERNELS(BIG, fused, users)), "1 new shape");
    users.code = users.source = users.n = 3;
    assert_contains(check_new(3, keys, KERNELS(BIG, users)), "code of users");
}

static void
test_a_capture_in_place_of_the_old_one_is_shipped_only_if_it_has_the_code(void **state) {
    (void)state;
    tune(KERNELS(BIG, SMALL));
    const char *keys = PASSES "drift_tolerance: 50%\n";
    write_capture("traffic", keys, KERNELS(BIG, {"small", 9, 10, 1000, true}));
    assert_exit(TUNECTL("check", "controls.json"), 0);
    assert_exit(apply(), 0);

    write_capture("traffic", keys, KERNELS({"big", 64, 90, 1000}, {"small", 8, 10, 1000, true}));
    assert_contains(assert_exit(TUNECTL("check", "controls.json"), 0).out,
                    "`apply` cannot rebuild");
    assert_contains(assert_exit(apply(), 3).err, "has no snapshot of 1 of the 1 searched launches");
    assert_exit(TUNECTL("apply", "controls.json", "-o", "overlay", "--allow-stale"), 3);
    search();
    assert_exit(apply(), 0);
    assert_contains(read_text("overlay/overlay.json"), "\"entry\": \"small\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(test_an_overlay_needs_no_snapshots_and_holds_none),
        TEST(test_apply_mends_its_own_files_and_keeps_the_users),
        TEST(test_other_times_counts_and_floats_are_no_change),
        TEST(test_moved_time_is_held_to_the_tolerance),
        TEST(test_another_gpu_is_named),
        TEST(test_changed_code_is_never_tolerated),
        TEST(test_inductors_kernel_has_changed_only_if_another_takes_its_call),
        TEST(test_a_capture_in_place_of_the_old_one_is_shipped_only_if_it_has_the_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
