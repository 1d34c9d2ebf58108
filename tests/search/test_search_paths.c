// A search's less usual paths: failing compilers, spills, earlier knowledge, caps and stops.
#include "base/clock.h"
#include "base/random.h"
#include "compile/toolchain/catalog.h"
#include "kernels/gemm/gemm.h"
#include "tests/support/model_gpu.h"
#include "tests/support/project.h"
#include "tests/support/random.h"
#include "tests/support/support.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

static const char OBJECTIVE[] = "objective.yaml";
static const char MANIFEST[] = "kernel/tiny.yaml";

static void write_project_without_flags(void) {
    project_write(".");
    edit_file(MANIFEST, "flags:\n  maxrregcount: [default, 32]", "flags: {}");
}

static SearchResult search_for(ModelGpu *gpu, size_t trials) {
    SearchOptions options = model_options(gpu, OBJECTIVE);
    options.trials = trials;
    SearchResult result;
    assert_ok(model_search(&options, &result));
    return result;
}

static const char *winner(const SearchResult *result, size_t shape) {
    return result->controls.variants.items[result->controls.dispatch[shape].variant].params;
}

static ModelGpu *gpu_named(const char *name) {
    ModelGpu *gpu = model_gpu();
    snprintf(gpu->source.device.name, sizeof gpu->source.device.name, "%s", name);
    return gpu;
}

static int forks = -1; // counted only from 0

static void count_fork(void) {
    forks += forks >= 0;
}

static void sabotage_child(void) {
    if (forks == 2)
        raise(SIGKILL);
    for (double end = clock_now() + 60; forks == 3 && clock_now() < end;) {
    }
}

static void a_compiler_crash_or_hang_costs_only_its_candidate_and_only_once(void **state) {
    (void)state;
    write_project_without_flags();
    SearchOptions options = model_options(model_gpu(), OBJECTIVE);
    options.compile_limit = 4; // which a real compilation must meet on a busy machine
    catalog_list(TOOL_PTXAS);  // which forks too, but only once
    assert_int_equal(pthread_atfork(count_fork, NULL, sabotage_child), 0);
    SearchResult result;
    forks = 0;
    bool ok = model_search(&options, &result);
    forks = -1;
    assert_ok(ok);
    assert_true(result.controls.complete);
    assert_int_equal(result.failures[OUTCOME_COMPILER_CRASH].count, 3 * 2);
    assert_int_equal(result.failures[OUTCOME_COMPILER_HANG].count, 3 * 2);
    assert_contains(result.failures[OUTCOME_COMPILER_CRASH].example, "signal 9");

    result = search_for(model_gpu(), 0);
    assert_int_equal(result.progress.compiled, 2);
    assert_int_equal(result.progress.failed, 0);
}

// With UNROLL=4, it holds more values than it has registers.
static void make_unrolling_spill(void) {
    edit_file("kernel/tiny.cu", "void tiny_gemm", "void __launch_bounds__(1024, 2) tiny_gemm");
    edit_file("kernel/tiny.cu", "    long row",
              "#if UNROLL == 4\n"
              "    float held[96];\n"
              "    _Pragma(\"unroll\") for (int i = 0; i < 96; i++)\n"
              "        held[i] = ((volatile float *)d)[threadIdx.x + i];\n"
              "    _Pragma(\"unroll\") for (int i = 0; i < 96; i++)\n"
              "        ((volatile float *)d)[threadIdx.x + i] = held[95 - i];\n"
              "#endif\n"
              "    long row");
}

static Text unrolls; // of each trial in turn

static Outcome note_unroll(Stage stage, const Candidate *candidate, const Shape *shape) {
    (void)shape;
    if (stage == STAGE_TRIAL)
        text_printf(&unrolls, "%d", (int)model_param(candidate, "UNROLL"));
    return OUTCOME_OK;
}

static void candidates_that_spill_go_last_but_can_win(void **state) {
    (void)state;
    write_project_without_flags();
    make_unrolling_spill();
    edit_file(MANIFEST, "SPARE: [0, 1]", "SPARE: [0]");
    search_for(gpu_named("first"), 0); // so that the order does not depend on the compilers'
    ModelGpu *gpu = gpu_named("second");
    gpu->outcome = note_unroll;
    unrolls = (Text){.arena = ARENA};
    SearchResult result = search_for(gpu, 0);
    assert_string_equal(text_string(&unrolls), "111111111444444444");
    assert_contains(winner(&result, 0), "UNROLL=4");
}

// Nothing near the best point hints at it.
static double needle(const Candidate *candidate, const Shape *shape) {
    (void)shape;
    Random random = {
        (uint64_t)(100 * model_param(candidate, "SPARE") + model_param(candidate, "SHIFT"))};
    return random.state == 1107 ? 5000 : 10000 + 10000 * random_unit(&random);
}

static bool finds_needle(const char *gpu_name, size_t trials) {
    ModelGpu *gpu = gpu_named(gpu_name);
    gpu->time_ns = needle;
    SearchResult result = search_for(gpu, trials);
    assert_int_equal(result.progress.cached, 0);
    return strstr(winner(&result, 0), "SPARE=11 SHIFT=7") != NULL;
}

static void trials_of_other_code_gpus_or_shapes_guide_but_are_not_adopted(void **state) {
    (void)state;
    write_project_without_flags();
    edit_file(MANIFEST, "{TILE: [8, 16, 32], UNROLL: [1, 4], SPARE: [0, 1]}",
              "{TILE: [16], UNROLL: [1], SPARE: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12], "
              "SHIFT: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}");
    edit_file(MANIFEST, "runtime: [SPARE]", "runtime: [SPARE, SHIFT]");
    edit_file(MANIFEST, "SPARE: 0}", "SPARE: 0, SHIFT: 0}");
    edit_file(MANIFEST, "cdiv(n, TILE)", "cdiv(n, TILE) + SHIFT");
    edit_file(OBJECTIVE, "  - {m: 1, n: 64, k: 32, weight: 100}\n", "");
    edit_file(OBJECTIVE, "  - {m: 16, n: 64, k: 32, weight: 10}\n", "");
    assert_false(finds_needle("unguided", 6));
    assert_true(finds_needle("thorough", 0));
    edit_file("kernel/tiny.cuh", "0.0f", "1e-30f"); // other code, as from a new compiler
    assert_true(finds_needle("thorough", 6));
    assert_true(finds_needle("guided", 6));
    edit_file(OBJECTIVE, "m: 512", "m: 640");
    assert_true(finds_needle("thorough", 6));
}

static void a_cached_trial_serves_only_its_own_conditions_and_layout(void **state) {
    (void)state;
    write_project_without_flags();
    edit_file(MANIFEST, "TILE: [8, 16, 32], UNROLL: [1, 4]", "TILE: [16], UNROLL: [1]");
    edit_file(MANIFEST, "layout: nt", "layout: [nt, nn]");
    search_for(model_gpu(), 0);
    assert_int_equal(search_for(model_gpu(), 0).progress.cached, 3 * 2);
    edit_file(OBJECTIVE, "shapes:", "layout: nn\nshapes:");
    assert_int_equal(search_for(model_gpu(), 0).progress.cached, 0);
    edit_file(OBJECTIVE, "shapes:", "cache: warm\nshapes:");
    assert_int_equal(search_for(model_gpu(), 0).progress.cached, 0);
    edit_file(MANIFEST, "flags: {}", "flags: {}\ntolerance: {relative: 0.5, absolute: 0.5}");
    assert_int_equal(search_for(model_gpu(), 0).progress.cached, 0);
}

static Outcome unrolling_is_unstable(Stage stage, const Candidate *candidate, const Shape *shape) {
    bool racy = model_param(candidate, "UNROLL") == 4 && shape->field[GEMM_M] == 512;
    return racy && stage == STAGE_AUDIT ? OUTCOME_UNSTABLE : OUTCOME_OK;
}

static void a_capped_set_that_fails_its_audit_gives_way_to_another(void **state) {
    (void)state;
    write_project_without_flags();
    edit_file(OBJECTIVE, "shapes:", "max_variants: 1\nshapes:");
    ModelGpu *gpu = model_gpu();
    gpu->outcome = unrolling_is_unstable;
    SearchResult result = search_for(gpu, 0);
    assert_true(result.controls.complete);
    assert_int_equal(result.controls.variants.count, 1);
    assert_contains(winner(&result, 0), "TILE=8 UNROLL=1");
}

static void a_cap_tries_a_leader_on_every_shape_even_if_it_spills(void **state) {
    (void)state;
    write_project_without_flags();
    make_unrolling_spill();
    edit_file(MANIFEST, "TILE: [8, 16, 32]", "TILE: [16]");
    edit_file(OBJECTIVE, "  - {m: 16, n: 64, k: 32, weight: 10}\n", "");
    search_for(model_gpu(), 0);
    edit_file(OBJECTIVE, "shapes:", "max_variants: 1\nshapes:\n  - {m: 64, n: 64, k: 32}");
    SearchResult result = search_for(model_gpu(), 1);
    assert_contains(winner(&result, 1), "UNROLL=4");
}

static bool (*whole_race)(TimingSource *source, const Shape *shape, Race *race, Error *error);

static bool stop_in_last_race(TimingSource *source, const Shape *shape, Race *race, Error *error) {
    if (race->stage == STAGE_REPORT && shape->field[GEMM_M] == 512) {
        ((ModelGpu *)source)->stop = true;
        race->rounds = 1;
    }
    return whole_race(source, shape, race, error);
}

static void a_race_that_is_cut_short_is_no_evidence(void **state) {
    (void)state;
    write_project_without_flags();
    ModelGpu *gpu = model_gpu();
    whole_race = gpu->source.race;
    gpu->source.race = stop_in_last_race;
    SearchResult result = search_for(gpu, 3);
    assert_false(result.controls.complete);
    assert_int_equal(result.controls.dispatch[1].evidence.rounds, 40);
    assert_int_equal(result.controls.dispatch[2].evidence.rounds, 0);
    assert_false(result.controls.dispatch[2].evidence.rivals[RIVAL_DEFAULT].measured);
}

static const ModelGpu *drifting;

// The default has the worst trial, and the best time in any race.
static double misleading_trials(const Candidate *candidate, const Shape *shape) {
    (void)shape;
    if (model_param(candidate, "TILE") != 16)
        return 10000;
    return drifting->races == 0 ? 20000 : 9000;
}

static void the_default_is_raced_however_bad_its_trial_was(void **state) {
    (void)state;
    write_project_without_flags();
    edit_file(MANIFEST, "UNROLL: [1, 4], SPARE: [0, 1]", "UNROLL: [1], SPARE: [0]");
    ModelGpu *gpu = model_gpu();
    gpu->time_ns = misleading_trials;
    drifting = gpu;
    SearchResult result = search_for(gpu, 0);
    assert_int_equal(result.controls.variants.count, 1);
    assert_contains(winner(&result, 0), "TILE=16");
}

static void trials_end_in_time_for_the_races(void **state) {
    (void)state;
    write_project_without_flags();
    ModelGpu *gpu = model_gpu();
    gpu->trial_seconds = 0.1;
    SearchOptions options = model_options(gpu, OBJECTIVE);
    options.deadline = clock_now() + 1;
    SearchResult result;
    assert_ok(model_search(&options, &result));
    assert_in_range(gpu->trials, 3, 9);
    assert_true(result.controls.complete);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_compiler_crash_or_hang_costs_only_its_candidate_and_only_once),
        TEST(candidates_that_spill_go_last_but_can_win),
        TEST(trials_of_other_code_gpus_or_shapes_guide_but_are_not_adopted),
        TEST(a_cached_trial_serves_only_its_own_conditions_and_layout),
        TEST(a_capped_set_that_fails_its_audit_gives_way_to_another),
        TEST(a_cap_tries_a_leader_on_every_shape_even_if_it_spills),
        TEST(a_race_that_is_cut_short_is_no_evidence),
        TEST(the_default_is_raced_however_bad_its_trial_was),
        TEST(trials_end_in_time_for_the_races),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
