// What a search does and leaves out when time is short or the shapes are many.
#include "base/clock.h"
#include "base/random.h"
#include "base/tournament.h"
#include "compile/toolchain/catalog.h"
#include "compile/toolchain/nvcc.h"
#include "tests/support/model_gpu.h"
#include "tests/support/project.h"
#include "tests/support/support.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char OBJECTIVE[] = "objective.yaml";
static const char MANIFEST[] = "kernel/tiny.yaml";

static void require_nvcc(void) {
    Compiler nvcc;
    if (!nvcc_identify(&nvcc, ERROR))
        skip();
}

static Run search_for_an_instant(void) {
    return assert_exit(RUN(build_path("tests/tunectl-double"), "search", OBJECTIVE, "-o",
                           "controls.json", "--budget", "0.001s"),
                       0);
}

static void an_overrun_compiles_only_the_default_and_says_what_it_waited_for(void **state) {
    (void)state;
    require_nvcc();
    project_write(".");
    edit_file(MANIFEST, "layout: nt", "layout: nt\ncompiler: nvcc");
    // The overrun must be long enough to be worth a warning, so each trial takes a while.
    Text shapes = {.arena = ARENA};
    text_printf(&shapes, "shapes:\n");
    for (int m = 600; m < 1000; m++)
        text_printf(&shapes, "  - {m: %d, n: 64, k: 32}\n", m);
    edit_file(OBJECTIVE, "shapes:\n", text_string(&shapes));
    setenv("TRIAL_LOG", "trials.log", 1);
    Run run = search_for_an_instant();
    unsetenv("TRIAL_LOG");
    assert_contains(run.err, "waiting for nvcc to compile tiny_gemm (1 required)");
    assert_contains(run.err, "compiling the winners again");
    assert_contains(run.err, "overran its budget of 0.001 s");
    assert_contains(run.err, "for 1 required compilation with nvcc");
    assert_contains(run.out, "403 trials (0 from the cache) and 1 compilation in");
}

static void the_build_that_chose_the_compiler_is_not_repeated(void **state) {
    (void)state;
    project_write(".");
    assert_contains(search_for_an_instant().out, "3 trials (0 from the cache) and 0 compilations");
}

static int forks = -1; // counted only from 0
static const ModelGpu *watched;

static void count_fork(void) {
    forks += forks >= 0;
}

// The default is compiled first, and the winners again after the races.
static void hang_if_optional(void) {
    while (forks > 1 && watched->races == 0)
        pause();
}

static void optional_compilations_end_at_the_deadline(void **state) {
    (void)state;
    project_write(".");
    ModelGpu *gpu = model_gpu();
    SearchOptions options = model_options(gpu, OBJECTIVE);
    catalog_list(TOOL_PTXAS); // which forks too, but only once
    options.deadline = clock_now() + 1.5;
    assert_int_equal(pthread_atfork(count_fork, NULL, hang_if_optional), 0);
    SearchResult result;
    watched = gpu;
    forks = 0;
    bool ok = model_search(&options, &result);
    forks = -1;
    assert_ok(ok);
    assert_true(result.controls.complete);
    assert_int_equal(result.progress.compiled, 1);
    assert_int_equal(result.progress.failed, 0);
}

static void a_search_warns_of_a_parameter_without_effect(void **state) {
    (void)state;
    project_write(".");
    edit_file(MANIFEST, "UNROLL: [1, 4]", "UNROLL: [1], IDLE: [1, 2]");
    ModelGpu *gpu = model_gpu();
    SearchOptions options = model_options(gpu, OBJECTIVE);
    options.trials = 1;
    SearchResult result;
    assert_ok(model_search(&options, &result));
    assert_contains(text_string(&gpu->warnings), "IDLE may have no effect");
    assert_int_equal(gpu->trials, 3);
}

static Outcome default_is_wrong(Stage stage, const Candidate *candidate, const Shape *shape) {
    (void)stage, (void)shape;
    return model_param(candidate, "TILE") == 16 ? OUTCOME_UNSTABLE : OUTCOME_OK;
}

static void a_late_search_runs_the_head_of_every_shape(void **state) {
    (void)state;
    project_write(".");
    edit_file(MANIFEST, "runtime:", "estimate: TILE\nruntime:");
    for (size_t failing = 0; failing < 2; failing++) {
        ModelGpu *gpu = model_gpu();
        gpu->outcome = failing ? default_is_wrong : NULL;
        gpu->source.device.name[0] = failing ? 'A' : 'B'; // so that no trial comes from the cache
        SearchOptions options = model_options(gpu, OBJECTIVE);
        options.deadline = clock_now();
        SearchResult result;
        assert_ok(model_search(&options, &result));
        assert_int_equal(gpu->trials, 6);
        assert_contains(result.controls.variants.items[0].params, "TILE=8");
    }
}

// The new shape's other trial is its neighbour's winner, which the deadline first gives up.
static void a_late_search_takes_up_other_trials_if_the_default_fails(void **state) {
    (void)state;
    project_write(".");
    ModelGpu *gpu = model_gpu();
    gpu->outcome = default_is_wrong;
    SearchOptions options = model_options(gpu, OBJECTIVE);
    options.trials = 20;
    SearchResult first;
    assert_ok(model_search(&options, &first));
    write_text(OBJECTIVE, "name: tiny\nop: gemm\nkernel: kernel/tiny.yaml\ndtype: f32\n"
                          "shapes: [{m: 2, n: 64, k: 32}]\n");
    options = model_options(gpu, OBJECTIVE);
    options.previous = &first.controls;
    options.deadline = 0;
    SearchResult late;
    assert_ok(model_search(&options, &late));
    assert_null(strstr(late.controls.variants.items[0].params, "TILE=16"));
}

static void a_search_says_when_the_budget_left_no_time_to_explore(void **state) {
    (void)state;
    static const char NOTE[] = "Note: the budget left time for little more than";
    project_write(".");
    assert_contains(search_for_an_instant().err, NOTE);
    const char *const LIMITS[] = {"--trials=1", "--trials=40"};
    for (size_t i = 0; i < COUNT_OF(LIMITS); i++) {
        Run run = RUN(build_path("tests/tunectl-double"), "search", OBJECTIVE, "-o",
                      "controls.json", "--force", "--budget=1h", LIMITS[i]);
        assert_null(strstr(assert_exit(run, 0).err, NOTE));
    }
    assert_int_equal(unlink("controls.json"), 0);
    assert_null(strstr(search_for_an_instant().err, NOTE)); // the cache has enough
}

static void a_late_search_runs_the_head_of_every_band(void **state) {
    (void)state;
    project_write(".");
    edit_file(MANIFEST, "runtime:", "estimate: TILE\nruntime:");
    write_text(OBJECTIVE, "name: tiny\nop: gemm\nkernel: kernel/tiny.yaml\ndtype: f32\n"
                          "shapes: [{m: 1..16, n: [64, 128], k: 32}]\n");
    SearchOptions options = model_options(model_gpu(), OBJECTIVE);
    options.deadline = clock_now();
    SearchResult result;
    assert_ok(model_search(&options, &result));
    const Controls *controls = &result.controls;
    assert_true(controls->workload.shapes.count > 2);
    for (size_t i = 0; i < controls->workload.shapes.count; i++)
        assert_contains(controls->variants.items[controls->dispatch[i].variant].params, "TILE=8");
}

// Each shape has a default of its own, and the lightest runs nothing else.
static void a_cap_tries_only_the_heaviest_leaders_everywhere_but_covers_all(void **state) {
    (void)state;
    enum {
        SHAPES = 140,
        MOST_LEADERS = 128
    };
    project_write(".");
    Text sizes = {.arena = ARENA};
    for (int m = 1; m <= SHAPES; m++)
        text_printf(&sizes, "%d%s", m, m < SHAPES ? ", " : "");
    const char *list = text_string(&sizes);
    edit_file(MANIFEST, "TILE: [8, 16, 32], UNROLL: [1, 4], SPARE: [0, 1]",
              arena_printf(ARENA, "TILE: [16], UNROLL: [1], SPARE: [%s]", list));
    edit_file(MANIFEST, "SPARE: 0", "SPARE: m");
    edit_file(MANIFEST, "batch == 1",
              "(m == 1) == (SPARE == 1), m == SPARE or m > 130 or SPARE > 130");
    write_text(OBJECTIVE, arena_printf(ARENA,
                                       "op: gemm\nkernel: %s\ndtype: f32\nmax_variants: 2\n"
                                       "shapes: [{m: [%s], n: 64, k: 32}]\n",
                                       MANIFEST, list));
    ModelGpu *gpu = model_gpu();
    gpu->noise = 0;
    SearchOptions options = model_options(gpu, OBJECTIVE);
    options.trials = SHAPES;
    SearchResult result;
    assert_ok(model_search(&options, &result));
    assert_int_equal(result.controls.variants.count, 2);
    // Ten leaders run on the 138 other shapes but the first, and the rest on those ten shapes.
    assert_int_equal(gpu->trials, SHAPES + 10 * (SHAPES - 2) + (MOST_LEADERS - 10) * 10);
}

static void a_tournament_gives_the_first_of_the_highest(void **state) {
    (void)state;
    Random random = {1};
    for (size_t count = 1; count < 40; count++) {
        Tournament *tournament = tournament_create(ARENA, count);
        double *values = NEW_ARRAY(ARENA, double, count);
        for (size_t i = 0; i < count; i++)
            values[i] = -1;
        for (size_t step = 0; step < 200; step++) {
            size_t place = random_below(&random, count);
            values[place] = (double)random_below(&random, 8) - 3;
            tournament_set(tournament, place, values[place]);
            size_t first = 0;
            for (size_t i = 1; i < count; i++)
                first = values[i] > values[first] ? i : first;
            assert_int_equal(tournament_winner(tournament, &place), values[first] >= 0);
            assert_true(values[first] < 0 || place == first);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(an_overrun_compiles_only_the_default_and_says_what_it_waited_for),
        TEST(the_build_that_chose_the_compiler_is_not_repeated),
        TEST(optional_compilations_end_at_the_deadline),
        TEST(a_search_warns_of_a_parameter_without_effect),
        TEST(a_late_search_runs_the_head_of_every_shape),
        TEST(a_late_search_takes_up_other_trials_if_the_default_fails),
        TEST(a_search_says_when_the_budget_left_no_time_to_explore),
        TEST(a_late_search_runs_the_head_of_every_band),
        TEST(a_cap_tries_only_the_heaviest_leaders_everywhere_but_covers_all),
        TEST(a_tournament_gives_the_first_of_the_highest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
