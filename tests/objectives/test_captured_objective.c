// Reading a capture as an objective, and the launches that its kernels then make.
#include "kernels/candidate/plan.h"
#include "kernels/capture.h"
#include "kernels/shape.h"
#include "objectives/captured.h"
#include "tests/support/mangle.h"
#include "tests/support/support.h"

#include <string.h>
#include <unistd.h>

static const char PTX[] = "// no test here compiles it\n";

// PTX and DATA stand for digests.
static const char LAUNCHES[] =
    "{\"format\": 1, \"kernels\": [{\n"
    "\"name\": \"mix\", \"function\": \"model.mix\", \"origin\": \"autotune\",\n"
    "\"arch\": \"sm_90a\", \"ptxas\": \"12.8.93\", \"ptxas_options\": [\"--fmad=false\"],\n"
    "\"configs\": [\n"
    "{\"ptx\": \"PTX\", \"settings\": {\"BLOCK\": 64, \"num_warps\": 4, \"MODE\": \"a\"},\n"
    " \"declared\": true, \"threads\": 128, \"shared\": 1024, \"cluster\": 2, \"parameters\": [\n"
    "  {\"kind\": \"pointer\"}, {\"kind\": \"pointer\"}, {\"kind\": \"map\"},\n"
    "  {\"kind\": \"scalar\", \"type\": \"i32\"}, {\"kind\": \"scalar\", \"type\": \"f32\"},\n"
    "  {\"kind\": \"scalar\", \"type\": \"u64\"}, {\"kind\": \"scalar\", \"type\": \"i8\"},\n"
    "  {\"kind\": \"scratch\"}, {\"kind\": \"scratch\"}]},\n"
    "{\"ptx\": \"PTX\", \"settings\": {\"BLOCK\": 128, \"num_warps\": 4, \"MODE\": \"a\"},\n"
    " \"declared\": true, \"threads\": 256, \"shared\": 0, \"cluster\": 1,\n"
    " \"parameters\": [{\"kind\": \"pointer\"}]}],\n"
    "\"shapes\": [\n"
    "{\"grid\": [8, 3, 1], \"scalars\": [-5, 1065353216, -1, -2], \"count\": 7, \"time_ns\": 900,\n"
    " \"snapshot\": {\"buffers\": [{\"digest\": \"DATA\", \"bytes\": 1000, \"type\": \"f16\"},\n"
    "  {\"digest\": \"DATA\", \"bytes\": 65536, \"type\": \"i64\"}], \"launches\": [\n"
    "  {\"config\": 0, \"grid\": [8, 3, 1], \"arguments\": [\n"
    "   {\"buffer\": 0, \"offset\": 2}, {\"buffer\": 0, \"offset\": 600},\n"
    "   {\"buffer\": 1, \"offset\": 256, \"data_type\": 5, \"dims\": [32, 100], \"strides\": "
    "[512],\n"
    "    \"box\": [16, 8], \"swizzle\": 128, \"nan_fill\": true},\n"
    "   -5, 1065353216, -1, -2, {\"bytes\": 300}, null]},\n"
    "  {\"config\": 1, \"grid\": [4, 1, 1], \"arguments\": [{\"buffer\": 1, \"offset\": 0}]}]}},\n"
    "{\"grid\": [1, 1, 1], \"scalars\": [1, 0, 0, 0], \"count\": 1, \"left_out\": \"too small\"}\n"
    "]}]}\n";

static void write_capture(const char *keys) {
    Digest ptx = digest_of(PTX, strlen(PTX));
    write_text(arena_printf(ARENA, "c/ptx/%s.ptx", ptx.hex), PTX);
    write_text("c/capture.json", LAUNCHES);
    for (int i = 0; i < 2; i++) {
        edit_file("c/capture.json", "PTX", ptx.hex);
        edit_file("c/capture.json", "DATA", digest_of("", 0).hex);
    }
    write_text("c/objective.yaml",
               arena_printf(ARENA, "op: capture\nlaunches: capture.json\n%s", keys));
}

static bool try_read(Objective *objective) {
    return objective_read(ARENA, "c/objective.yaml", NULL, objective, ERROR);
}

static Objective read_capture(void) {
    Objective objective;
    assert_ok(try_read(&objective));
    return objective;
}

static tc_call *call_of(const Objective *objective, const char *params, PlanUse *use) {
    const Shape *shape = &objective->workload.shapes.items[0].shape;
    Candidate candidate;
    Plan plan;
    Device device;
    tc_call *call = NEW(ARENA, tc_call);
    assert_ok(
        device_typical("sm_90a", &device, ERROR) &&
        candidate_parse(ARENA, objective->kernels.items[0], shape, params, "", &candidate, ERROR) &&
        plan_make(ARENA, &candidate, &plan, ERROR) &&
        plan_admits(&plan, objective->workload.op, shape, &device, use, ERROR));
    assert_null(plan_resolve(&plan, shape, &device, call));
    return call;
}

static void a_launch_with_a_snapshot_is_a_shape_with_its_own_kernel(void **state) {
    (void)state;
    write_capture("");
    Objective objective = read_capture();
    const Workload *workload = &objective.workload;
    assert_int_equal(workload->op->capture->launches.count, 2);
    assert_int_equal(workload->shapes.count, 1);
    assert_true(workload->shapes.items[0].weight == 7);
    const Kernel *kernel = objective.kernels.items[0];
    assert_string_equal(shape_describe(ARENA, workload->op, &workload->shapes.items[0].shape),
                        arena_printf(ARENA, "%s grid=8x3", kernel->name));
    assert_string_equal(kernel->options.items[0], "--fmad=false");
    assert_true(kernel->tolerance.relative == 0.002);
    Candidate original = candidate_default(kernel, &workload->shapes.items[0].shape);
    assert_string_equal(candidate_params_text(ARENA, &original), "BLOCK=64");
    assert_true(captured_tolerance(&original) == 0);
    assert_fails(candidate_parse(ARENA, kernel, &original.form, "BLOCK=96", "", &original, ERROR),
                 STATUS_BAD_INPUT, "has no configuration BLOCK=96");
}

static void each_configuration_has_its_own_launch(void **state) {
    (void)state;
    write_capture("");
    Objective objective = read_capture();
    const SnapshotBuffer *buffers = objective.kernels.items[0]->captured->snapshot->buffers.items;
    assert_int_equal(buffers[1].offset % SNAPSHOT_ALIGN, 0);
    assert_true(buffers[1].offset >= buffers[0].offset + 1000 + SNAPSHOT_GUARD);

    const tc_call *call = call_of(&objective, "BLOCK=64", NULL);
    const tc_launch *launch = call->launches;
    assert_memory_equal(launch->grid, ((uint32_t[]){8, 3, 1}), sizeof launch->grid);
    assert_true(launch->block[0] == 128 && launch->cluster[0] == 2 && launch->shared == 1024);
    static const size_t SIZES[] = {8, 8, 128, 4, 4, 8, 1, 8, 8};
    assert_int_equal(launch->argument_count, COUNT_OF(SIZES));
    for (size_t i = 0; i < COUNT_OF(SIZES); i++)
        assert_int_equal(tc_argument_size(launch->arguments[i].kind), SIZES[i]);
    const tc_argument *arguments = launch->arguments;
    assert_int_equal(arguments[0].start, buffers[0].offset + 2);
    assert_int_equal(arguments[1].start, buffers[0].offset + 600);
    assert_true((int32_t)arguments[3].bits == -5 && arguments[4].bits == 0x3f800000);
    assert_true(arguments[5].bits == UINT64_MAX && (int8_t)arguments[6].bits == -2);
    assert_true(arguments[7].index == TC_FIRST_BUFFER && call->workspace_bytes == 512);
    const tc_map *map = call->maps;
    assert_int_equal(map->start, buffers[1].offset + 256);
    assert_int_equal(map->type, TC_TYPE_DRIVER + TC_TYPE_NAN_FILL + 5);
    assert_true(map->strides[0] == 8 && map->strides[1] == 512 && map->dims[1] == 100);

    launch = call_of(&objective, "BLOCK=128", NULL)->launches;
    assert_true(launch->grid[0] == 4 && launch->block[0] == 256 && launch->argument_count == 1);
}

static void only_integers_can_be_compiled_in(void **state) {
    (void)state;
    write_capture("");
    Objective objective = read_capture();
    Candidate original = candidate_default(objective.kernels.items[0], &(Shape){{0}});
    Plan plan;
    Candidate integer = candidate_with_flag(ARENA, &original, "pass.constant", "3:-5");
    assert_ok(plan_make(ARENA, &integer, &plan, ERROR));
    Candidate real = candidate_with_flag(ARENA, &original, "pass.constant", "4:1065353216");
    assert_fails(plan_make(ARENA, &real, &plan, ERROR), STATUS_BAD_INPUT, "passes no integer");
    Candidate null = candidate_with_flag(ARENA, &original, "pass.constant", "8:0");
    assert_fails(plan_make(ARENA, &null, &plan, ERROR), STATUS_BAD_INPUT, "passes no integer");
}

static void a_launch_may_have_more_arguments_than_a_manifest(void **state) {
    (void)state;
    write_capture("");
    edit_file("c/capture.json", "[{\"kind\": \"pointer\"}]",
              arena_printf(ARENA, "[%s{\"kind\": \"pointer\"}]",
                           mangle_repeat("{\"kind\": \"scalar\", \"type\": \"i64\"}, ", 127)));
    edit_file("c/capture.json", "[{\"buffer\": 1, \"offset\": 0}]",
              arena_printf(ARENA, "[%s{\"buffer\": 1, \"offset\": 0}]", mangle_repeat("3, ", 127)));
    Objective objective = read_capture();
    assert_int_equal(call_of(&objective, "BLOCK=128", NULL)->launches->argument_count, 128);
}

static void configurations_that_differ_only_in_text_get_numbers(void **state) {
    (void)state;
    write_capture("");
    edit_file("c/capture.json", "128, \"num_warps\": 4, \"MODE\": \"a\"",
              "64, \"num_warps\": 4, \"MODE\": \"b\"");
    Objective objective = read_capture();
    assert_int_equal(call_of(&objective, "config=1", NULL)->launches->block[0], 256);
    write_capture("configurations: false\n");
    objective = read_capture();
    assert_int_equal(objective.kernels.items[0]->param_count, 0);
    assert_false(objective.kernels.items[0]->has_tolerance);
}

static void other_data_is_the_same_shape_but_another_trial(void **state) {
    (void)state;
    write_capture("");
    Objective before = read_capture();
    edit_file("c/capture.json", digest_of("", 0).hex, digest_of("1", 1).hex);
    Objective after = read_capture();
    assert_non_null(workload_find(&before.workload, &after.workload.shapes.items[0].shape));
    PlanUse uses[2];
    call_of(&before, "BLOCK=64", &uses[0]);
    call_of(&after, "BLOCK=64", &uses[1]);
    assert_false(digest_equal(&uses[0].digest, &uses[1].digest));
    edit_file("c/capture.json", "\"scalars\": [-5", "\"scalars\": [-6");
    after = read_capture();
    assert_null(workload_find(&before.workload, &after.workload.shapes.items[0].shape));
}

static Digest launch_hash(const Objective *objective) {
    Candidate original = candidate_default(objective->kernels.items[0], &(Shape){{0}});
    Plan plan;
    assert_ok(plan_make(ARENA, &original, &plan, ERROR));
    return plan_digest(&plan);
}

static void other_places_of_buffers_are_the_same_launch(void **state) {
    (void)state;
    write_capture("");
    Objective before = read_capture();
    edit_file("c/capture.json", "\"bytes\": 1000", "\"bytes\": 9000");
    edit_file("c/capture.json", "\"offset\": 2}", "\"offset\": 0}");
    Objective after = read_capture();
    assert_string_equal(launch_hash(&before).hex, launch_hash(&after).hex);
    assert_string_equal(before.kernels.items[0]->recipe.hex, after.kernels.items[0]->recipe.hex);
}

static void faults_are_named_with_their_line(void **state) {
    (void)state;
    static const char *const EDITS[][3] = {
        {"\"format\": 1", "\"format\": 2", "capture.json:1: format: format 2 is newer"},
        {"\"mix\"", "\"mix()\"", "capture.json:2: name: may have only letters"},
        {"\"offset\": 600", "\"offset\": 1001", "points past the end of buffer 0"},
        {"{\"buffer\": 1, \"offset\": 0}", "{\"buffer\": 2, \"offset\": 0}", "has no buffer 2"},
        {"-2, {\"bytes\"", "200, {\"bytes\"", "200 does not fit the parameter's type"},
        {", null]", "]", "needs one for each of the config's 9 parameters"},
        {"\"data_type\": 5", "\"data_type\": 14", "knows no tensor map of data_type 14"},
        {"[512]", "[512, 4]", "strides: needs 1 integer"},
        {"\"config\": 1", "\"config\": 2", "the kernel has no config 2"},
        {"[1, 1, 1], \"scalars\": [1, 0, 0, 0]", "[8, 3, 1], \"scalars\": [-5, 1065353216, -1, -2]",
         "twice"},
    };
    Objective objective;
    for (size_t i = 0; i < COUNT_OF(EDITS); i++) {
        write_capture("");
        edit_file("c/capture.json", EDITS[i][0], EDITS[i][1]);
        assert_fails(try_read(&objective), STATUS_BAD_INPUT, EDITS[i][2]);
    }
    write_capture("tolerance: 5\n");
    assert_fails(try_read(&objective), STATUS_BAD_INPUT, "objective.yaml:3: tolerance:");
    edit_file("c/objective.yaml", "op: capture", "op: captur");
    assert_fails(try_read(&objective), STATUS_BAD_INPUT, "did you mean 'capture'?");
    write_capture("max_variants: 2\n");
    assert_fails(try_read(&objective), STATUS_BAD_INPUT, "objective.yaml:3: ");
    write_capture("");
    write_text(arena_printf(ARENA, "c/ptx/%s.ptx", digest_of(PTX, strlen(PTX)).hex), "// no te");
    assert_fails(try_read(&objective), STATUS_BAD_INPUT, "is not the PTX that was captured");
    assert_int_equal(unlink("c/capture.json"), 0);
    assert_fails(try_read(&objective), STATUS_BAD_INPUT,
                 "`tunectl capture -o c` without a program");
}

static void the_folder_or_its_list_is_not_the_objective(void **state) {
    (void)state;
    write_capture("");
    Objective objective;
    for (const char *const *path = WORDS("c", "c/", "c/capture.json"); *path; path++)
        assert_fails(
            objective_read(ARENA, *path, NULL, &objective, ERROR), STATUS_BAD_INPUT,
            "this is a capture, not an objective; give `tunectl search` the objective.yaml");
    assert_contains(assert_exit(TUNECTL("check", "c/objective.yaml"), 2).err,
                    "this is an objective");
}

static void a_capture_without_snapshots_reads_but_has_nothing_to_tune(void **state) {
    (void)state;
    write_capture("");
    edit_file("c/capture.json", "\"snapshot\"", "\"unknown\"");
    Objective objective = read_capture();
    assert_fails(objective_check_launches(&objective, ERROR), STATUS_BAD_INPUT,
                 "no launch has a snapshot");
}

static void damaged_captures_are_refused_or_give_plans(void **state) {
    (void)state;
    write_capture("");
    const char *whole = read_text("c/capture.json");
    Random random = {3};
    Device device;
    assert_ok(device_typical("sm_90a", &device, ERROR));
    size_t refused = 0;
    for (int i = 0; i < 400; i++) {
        write_text("c/capture.json", mangle_damage(&random, whole));
        Objective objective;
        if (!try_read(&objective)) {
            assert_fails(false, STATUS_BAD_INPUT, "capture.json");
            refused++;
            continue;
        }
        for (size_t j = 0; j < objective.kernels.count; j++) {
            const Shape *shape = &objective.workload.shapes.items[j].shape;
            Candidate original = candidate_default(objective.kernels.items[j], shape);
            Plan plan;
            assert_ok(plan_make(ARENA, &original, &plan, ERROR));
            plan_admits(&plan, objective.workload.op, shape, &device, &(PlanUse){0}, NULL);
        }
    }
    assert_in_range(refused, 100, 399);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_launch_with_a_snapshot_is_a_shape_with_its_own_kernel),
        TEST(each_configuration_has_its_own_launch),
        TEST(only_integers_can_be_compiled_in),
        TEST(a_launch_may_have_more_arguments_than_a_manifest),
        TEST(configurations_that_differ_only_in_text_get_numbers),
        TEST(other_data_is_the_same_shape_but_another_trial),
        TEST(other_places_of_buffers_are_the_same_launch),
        TEST(faults_are_named_with_their_line),
        TEST(the_folder_or_its_list_is_not_the_objective),
        TEST(a_capture_without_snapshots_reads_but_has_nothing_to_tune),
        TEST(damaged_captures_are_refused_or_give_plans),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
