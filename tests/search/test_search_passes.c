// How a search finds passes, proves them and reports them, with real compilations and a double of
// the GPU.
#include "controls/cache/revisions.h"
#include "kernels/gemm/gemm.h"
#include "search/measure/pacer.h"
#include "search/measure/source_replay.h"
#include "search/run/steps.h"
#include "tests/support/model_gpu.h"
#include "tests/support/project.h"
#include "tests/support/support.h"

#include <malloc.h>
#include <math.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

#define ORDER "pass.order=reverse:y"
#define CONSTANT "pass.constant=4:64,5:32"

static const char OBJECTIVE[] = "objective.yaml";

// The tiny project with these passes, two tiles, no flags, and the rest of the objective.
static void write_project(const char *passes, const char *rest) {
    project_write(".");
    edit_file("kernel/tiny.yaml", "TILE: [8, 16, 32], UNROLL: [1, 4], SPARE: [0, 1]",
              "TILE: [8, 16], UNROLL: [1], SPARE: [0]");
    edit_file("kernel/tiny.yaml", "flags:\n  maxrregcount: [default, 32]",
              arena_printf(ARENA, "flags: {}\npasses: [%s]", passes));
    write_text(OBJECTIVE,
               arena_printf(
                   ARENA,
                   "name: tiny\nop: gemm\nkernel: kernel/tiny.yaml\ndtype: f32\nn: 64\nk: 32\n%s\n",
                   rest));
}

static const char ONE_SHAPE[] = "shapes: [{m: 512}]";

static bool has(const Candidate *candidate, const char *part) {
    return strstr(candidate_flags_text(ARENA, candidate), part) != NULL;
}

static bool has_order(const Candidate *candidate) {
    return text_same(candidate_flag(candidate, "pass.order"), "reverse:y");
}

static double tile_time(const Candidate *candidate) {
    return model_param(candidate, "TILE") == 8 ? 10000 : 10400;
}

static double order_helps(const Candidate *candidate, const Shape *shape) {
    (void)shape;
    return tile_time(candidate) / (has_order(candidate) ? 1.05 : 1);
}

static ModelGpu *gpu_with(double (*time_ns)(const Candidate *, const Shape *)) {
    ModelGpu *gpu = model_gpu();
    gpu->time_ns = time_ns;
    gpu->noise = 0.002;
    return gpu;
}

static SearchOptions options_for(ModelGpu *gpu) {
    SearchOptions options = model_recording_options(gpu, OBJECTIVE);
    options.passes = true;
    return options;
}

static SearchResult run(SearchOptions options) {
    SearchResult result;
    assert_ok(model_search(&options, &result));
    return result;
}

static const Variant *winner(const SearchResult *result, size_t shape) {
    return &result->controls.variants.items[result->controls.dispatch[shape].variant];
}

static void save(SearchResult *result) {
    Controls *controls = &result->controls;
    controls->path = "controls.json";
    controls->name = "tiny";
    controls->objective = OBJECTIVE;
    controls->effort = (Effort){.budget_ms = 60000, .strategy = "model"};
    assert_ok(controls_write(controls, NULL, ERROR));
}

static double two_help_and_a_hint_seems_to(const Candidate *candidate, const Shape *shape) {
    return order_helps(candidate, shape) /
           (has(candidate, "constant") && has(candidate, "4:64,5:32") ? 1.02 : 1) /
           (has(candidate, "1:L2::evict_first") ? 1.06 : 1);
}

static double the_hint_loses_in_chains(const Candidate *candidate) {
    return has(candidate, "1:L2::evict_first") ? 1.07 : 1;
}

static ModelGpu *flattering_gpu(void) {
    ModelGpu *gpu = gpu_with(two_help_and_a_hint_seems_to);
    gpu->in_chains = the_hint_loses_in_chains;
    return gpu;
}

static void assert_gain(const Comparison *comparison, double gain) {
    assert_true(comparison->measured);
    assert_float_equal(comparison->speedup.ratio, gain, 0.002);
}

static void only_what_gains_in_chains_ships_and_each_gain_is_reported(void **state) {
    (void)state;
    write_project("order, constant, hint", ONE_SHAPE);
    ModelGpu *gpu = flattering_gpu();
    SearchResult result = run(options_for(gpu));
    assert_string_equal(winner(&result, 0)->flags, CONSTANT " " ORDER);
    assert_true(gpu->audits_with_parent >= 2);
    const Dispatch *rule = &result.controls.dispatch[0];
    assert_true(rule->has_twin);
    assert_string_equal(result.controls.variants.items[rule->twin].flags, ORDER);

    save(&result);
    Controls read;
    assert_ok(controls_read(ARENA, "controls.json", &read, ERROR));
    const Evidence *evidence = &read.dispatch[0].evidence;
    assert_false(read.dispatch[0].unverified);
    assert_int_equal(evidence->without.count, 2);
    assert_string_equal(evidence->without.items[0].setting, CONSTANT);
    assert_gain(&evidence->without.items[0].comparison, 1.02);
    assert_string_equal(evidence->without.items[1].setting, ORDER);
    assert_gain(&evidence->without.items[1].comparison, 1.05);
    assert_gain(&evidence->rivals[RIVAL_NO_PASSES], 1.02 * 1.05);
    assert_gain(&evidence->rivals[RIVAL_BEST_PLAIN], 1.02 * 1.05);

    write_text("none.json", "");
    assert_contains(assert_exit(TUNECTL("diff", "none.json", "controls.json"), 0).out,
                    "| `order=reverse:y` | 1.050x [");
    assert_contains(assert_exit(TUNECTL("diff", "none.json", "controls.json", "--json"), 0).out,
                    "\"" ORDER "\"");
    assert_exit(TUNECTL("report", "controls.json", "-o", "report.html"), 0);
    assert_contains(read_text("report.html"), "]</td><td><code>order=reverse:y</code>");
    assert_contains(read_text("report.html"), "1.071× from passes");

    edit_file("controls.json", "\"setting\": \"" ORDER, "\"setting\": \"pass.order=reverse:x");
    assert_ok(controls_read(ARENA, "controls.json", &read, ERROR));
    assert_true(read.dispatch[0].unverified);
}

static void a_replay_comes_to_the_same_passes_and_prints_them(void **state) {
    (void)state;
    write_project("order, constant, hint", ONE_SHAPE);
    SearchOptions options = options_for(flattering_gpu());
    Progress progress = run(options).progress;
    size_t with_passes = progress.with_passes;
    assert_in_range(with_passes, 3, progress.trials - 2);
    assert_ok(recording_write(options.recording, "recording.csv", ERROR));
    const char *out =
        assert_exit(TUNECTL("search", OBJECTIVE, "-o", "a.json", "--replay", "recording.csv"), 0)
            .out;
    assert_contains(out, "SPARE=0 " CONSTANT " " ORDER "\n");
    assert_contains(out, "]  order=reverse:y\n");
    assert_contains(out, "]  the winner, over the best without passes or flags\n");
    assert_contains(out, "1.040x from parameters, 1.071x from passes.");
    assert_contains(out, arena_printf(ARENA, "Passes were in %zu trials.\n", with_passes));

    const char *const files[] = {"b.json", "c.json"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_exit(TUNECTL("search", OBJECTIVE, "-o", files[i], "--replay", "recording.csv",
                            "--trials", "25"),
                    0);
    assert_string_equal(read_text(files[0]), read_text(files[1]));

    assert_exit(
        TUNECTL("search", OBJECTIVE, "-o", "a.json", "--replay", "recording.csv", "--no-passes"),
        0);
    assert_null(strstr(read_text("a.json"), "pass."));
}

static double either_helps(const Candidate *candidate, const Shape *shape) {
    (void)shape;
    return tile_time(candidate) /
           (has_order(candidate) || has(candidate, "pass.constant") ? 1.05 : 1);
}

// Trials and all races before the pruning favour having both.
static double both_seem_to_help(const Candidate *candidate, const Shape *shape) {
    return either_helps(candidate, shape) /
           (has_order(candidate) && has(candidate, "pass.constant") ? 1.02 : 1);
}

static ModelGpu *pruned_gpu;

static Outcome change_at_pruning(Stage stage, const Candidate *candidate, const Shape *shape) {
    (void)candidate, (void)shape;
    if (stage == STAGE_PRUNE)
        pruned_gpu->time_ns = either_helps;
    return OUTCOME_OK;
}

static void of_two_passes_that_do_the_same_work_one_stays(void **state) {
    (void)state;
    write_project("order, constant", ONE_SHAPE);
    pruned_gpu = gpu_with(both_seem_to_help);
    pruned_gpu->outcome = change_at_pruning;
    SearchResult result = run(options_for(pruned_gpu));
    const Evidence *evidence = &result.controls.dispatch[0].evidence;
    assert_int_equal(evidence->without.count, 1);
    assert_gain(&evidence->without.items[0].comparison, 1.05);
}

static double both_help(const Candidate *candidate, const Shape *shape) {
    return order_helps(candidate, shape) / (has(candidate, "pass.name") ? 1.02 : 1);
}

static Outcome hide_the_name_once(Stage stage, const Candidate *candidate, const Shape *shape) {
    (void)candidate, (void)shape;
    pruned_gpu->time_ns = stage == STAGE_PRUNE ? order_helps : both_help;
    return OUTCOME_OK;
}

static void a_pass_that_looked_idle_in_only_one_race_stays(void **state) {
    (void)state;
    write_project("order, name", ONE_SHAPE);
    pruned_gpu = gpu_with(both_help);
    pruned_gpu->outcome = hide_the_name_once;
    SearchResult result = run(options_for(pruned_gpu));
    assert_string_equal(winner(&result, 0)->flags, "pass.name=cutlass " ORDER);
}

static void a_late_search_does_not_prune_and_replays_alike(void **state) {
    (void)state;
    write_project("order, name", ONE_SHAPE);
    run(options_for(gpu_with(both_help)));
    SearchOptions options = options_for(gpu_with(both_help));
    options.deadline = 0;
    SearchResult late = run(options);
    assert_true(late.controls.complete);
    assert_int_equal(late.controls.dispatch[0].evidence.without.count, 2);
    assert_ok(recording_write(options.recording, "recording.csv", ERROR));
    assert_null(strstr(read_text("recording.csv"), "\nprune"));

    SearchOptions again = options_for(model_gpu());
    assert_ok(source_replay(ARENA, options.recording, again.objective, &again.source, ERROR));
    SearchResult replayed = run(again);
    assert_string_equal(winner(&replayed, 0)->flags, winner(&late, 0)->flags);
}

static double many_help_a_long_call(const Candidate *candidate, const Shape *shape) {
    static const char *const GOOD[] = {"4:64,5:32", "2:L2::256B", "1:L2::256B", "2:L2::evict_first",
                                       "1:L2::evict_first"};
    double ns = 30 * both_help(candidate, shape);
    for (size_t i = 0; i < COUNT_OF(GOOD); i++)
        ns /= has(candidate, GOOD[i]) ? 1.01 : 1;
    return ns;
}

static void the_time_kept_for_the_races_covers_the_pruning(void **state) {
    (void)state;
    static const double CALLS = 3; // in a sample of this length, with the lead-in
    write_project("order, name, constant, hint", ONE_SHAPE);
    ModelGpu *gpu = gpu_with(many_help_a_long_call);
    SearchResult result = run(options_for(gpu));
    double call = 1e-9 * (double)result.controls.dispatch[0].evidence.time.median_ns;

    SearchOptions options = options_for(model_gpu());
    Search search;
    assert_ok(search_create(ARENA, &options, &result, &search, ERROR));
    assert_ok(warm_start(&search, ERROR));
    assert_true(finals_reserve(&search, INFINITY) >
                (double)gpu->race_samples * CALLS * call * PACER_DUTY);
    builds_cancel(search.builds);
    cache_close(options.cache);
}

static double two_hints_seem_to_help(const Candidate *candidate, const Shape *shape) {
    (void)shape;
    return tile_time(candidate) / (has(candidate, "1:L2::evict_first") ? 1.06 : 1) /
           (has(candidate, "2:L2::256B") ? 1.03 : 1);
}

static void of_a_pass_with_a_good_and_a_bad_term_the_good_one_stays(void **state) {
    (void)state;
    write_project("hint", ONE_SHAPE);
    ModelGpu *gpu = gpu_with(two_hints_seem_to_help);
    gpu->in_chains = the_hint_loses_in_chains;
    SearchResult result = run(options_for(gpu));
    assert_string_equal(winner(&result, 0)->flags, "pass.hint=2:L2::256B");
}

static void without_a_gain_no_pass_ships_and_the_search_ends(void **state) {
    (void)state;
    write_project("order, constant, hint, maxnreg", ONE_SHAPE);
    ModelGpu *gpu = model_gpu();
    SearchOptions options = options_for(gpu);
    SearchResult result = run(options);
    assert_string_equal(winner(&result, 0)->flags, "");
    assert_in_range(gpu->trials, 20, 400);
    assert_int_equal(result.progress.failed, 0);
    assert_ok(recording_write(options.recording, "recording.csv", ERROR));
    Run replay = TUNECTL("search", OBJECTIVE, "-o", "a.json", "--replay", "recording.csv");
    assert_contains(assert_exit(replay, 0).out, " trials, and are in no winner.\n");
}

static Outcome some_passes_fail(Stage stage, const Candidate *candidate, const Shape *shape) {
    (void)shape;
    if (has(candidate, "reverse:x"))
        return OUTCOME_ILLEGAL_ACCESS;
    return has_order(candidate) && stage == STAGE_AUDIT ? OUTCOME_CHANGED_BITS : OUTCOME_OK;
}

static void a_pass_that_faults_or_changes_bits_is_named_and_does_not_ship(void **state) {
    (void)state;
    write_project("order", ONE_SHAPE);
    ModelGpu *gpu = gpu_with(order_helps);
    gpu->outcome = some_passes_fail;
    SearchResult result = run(options_for(gpu));
    assert_string_equal(winner(&result, 0)->flags, "");
    assert_contains(result.failures[OUTCOME_CHANGED_BITS].example, ORDER);
    assert_contains(result.failures[OUTCOME_ILLEGAL_ACCESS].example, "reverse:x");
}

static void a_cached_winner_is_audited_against_its_parent_again(void **state) {
    (void)state;
    write_project("order", ONE_SHAPE);
    run(options_for(gpu_with(order_helps)));
    ModelGpu *gpu = gpu_with(order_helps);
    SearchResult result = run(options_for(gpu));
    assert_string_equal(winner(&result, 0)->flags, ORDER);
    assert_int_equal(result.progress.compiled, 0);
    assert_int_equal(gpu->trials, 0);
    assert_int_equal(gpu->audits_with_parent, 2);

    SearchOptions options = options_for(gpu_with(order_helps));
    options.passes = false;
    options.previous = &result.controls;
    SearchResult without = run(options);
    assert_string_equal(winner(&without, 0)->flags, "");
}

static Controls read_any(const char *path) {
    Controls controls = {0};
    assert_ok(controls_read_any(ARENA, path, &controls, ERROR));
    return controls;
}

static void shards_merge_with_their_passes_guards_and_twins(void **state) {
    (void)state;
    write_project("order, constant", "shapes: [{m: [256, 512]}]");
    SearchOptions options = options_for(flattering_gpu());
    run(options);
    assert_ok(recording_write(options.recording, "r.csv", ERROR));
    assert_exit(TUNECTL("search", OBJECTIVE, "--replay", "r.csv", "-o", "whole.json"), 0);
    assert_exit(TUNECTL("search", OBJECTIVE, "--replay", "r.csv", "--shard", "1/2", "-o", "1.json"),
                0);
    assert_exit(TUNECTL("search", OBJECTIVE, "--replay", "r.csv", "--shard", "2/2", "-o", "2.json"),
                0);
    assert_exit(TUNECTL("merge", "-o", "controls.json", "1.json", "2.json"), 0);
    Controls merged = read_any("controls.json");
    for (size_t i = 0; i < 2; i++) {
        const Dispatch *rule = &merged.dispatch[i];
        const Variant *variant = &merged.variants.items[rule->variant];
        assert_string_equal(variant->flags, CONSTANT " " ORDER);
        assert_string_equal(variant->passes.versions, "order=1 constant=1");
        assert_true(rule->has_twin && !rule->unverified);
        assert_string_equal(merged.variants.items[rule->twin].flags, ORDER);
        assert_int_equal(rule->evidence.without.count, 2);
    }
    merged.effort = read_any("whole.json").effort;
    assert_string_equal(controls_format(ARENA, &merged), read_text("whole.json"));
    assert_exit(TUNECTL("apply", "controls.json", "-o", "gen", "--allow-replay"), 0);

    Controls odd = read_any("2.json");
    odd.variants.items[0].passes.ptxas = "13.99.1";
    assert_ok(controls_write(&odd, NULL, ERROR));
    assert_contains(assert_exit(TUNECTL("merge", "-o", "controls.json", "1.json", "2.json"), 2).err,
                    "the ptxas for the passes of tiny_gemm");
}

static Outcome stop_in_the_heat(Stage stage, const Candidate *candidate, const Shape *shape) {
    (void)candidate, (void)shape;
    pruned_gpu->stop |= stage == STAGE_HEAT;
    return OUTCOME_OK;
}

static void a_cached_pass_does_not_ship_if_its_parent_cannot_be_had(void **state) {
    (void)state;
    write_project("order", ONE_SHAPE);
    run(options_for(gpu_with(order_helps)));
    sqlite3 *database = NULL;
    assert_int_equal(sqlite3_open(getenv("TUNECTL_CACHE"), &database), SQLITE_OK);
    assert_int_equal(sqlite3_exec(database,
                                  "DELETE FROM builds WHERE code IN (SELECT code FROM trials"
                                  " WHERE flags = '' AND params LIKE 'TILE=8 %')",
                                  NULL, NULL, NULL),
                     SQLITE_OK);
    sqlite3_close(database);

    pruned_gpu = gpu_with(order_helps);
    pruned_gpu->outcome = stop_in_the_heat;
    SearchOptions options = options_for(pruned_gpu);
    options.deadline = 0;
    SearchResult stopped = run(options);
    assert_contains(winner(&stopped, 0)->params, "TILE=16");
    assert_contains(stopped.failures[OUTCOME_PASS_REFUSED].example, "no bits to compare");

    SearchResult whole = run(options_for(gpu_with(order_helps)));
    assert_contains(winner(&whole, 0)->params, "TILE=8");
    assert_string_equal(winner(&whole, 0)->flags, ORDER);
}

static double the_slower_tile_gains_more(const Candidate *candidate, const Shape *shape) {
    return order_helps(candidate, shape) /
           (has_order(candidate) && model_param(candidate, "TILE") == 16 ? 1.1 : 1);
}

static void what_gains_on_the_leader_is_tried_on_the_runner_up(void **state) {
    (void)state;
    write_project("order", ONE_SHAPE);
    SearchResult result = run(options_for(gpu_with(the_slower_tile_gains_more)));
    assert_contains(winner(&result, 0)->params, "TILE=16");
    const Comparison *rivals = result.controls.dispatch[0].evidence.rivals;
    assert_gain(&rivals[RIVAL_NO_PASSES], 1.05 * 1.1);
    assert_gain(&rivals[RIVAL_BEST_PLAIN], 1.05 * 1.1 / 1.04);
}

static void under_a_cap_a_hint_that_only_wins_alone_is_dropped_everywhere(void **state) {
    (void)state;
    write_project("order, constant, hint", "shapes: [{m: [256, 512]}]\nmax_variants: 1");
    SearchResult result = run(options_for(flattering_gpu()));
    assert_int_equal(result.controls.variants.count, 1);
    assert_string_equal(winner(&result, 0)->flags, ORDER);
}

static void a_remembered_guard_needs_room_for_its_twin_too(void **state) {
    (void)state;
    write_project("constant", ONE_SHAPE);
    SearchResult first = run(options_for(flattering_gpu()));
    assert_int_equal(first.controls.variants.count, 2);
    edit_file(OBJECTIVE, "shapes:", "max_variants: 1\nshapes:");
    SearchOptions options = options_for(flattering_gpu());
    options.previous = &first.controls;
    SearchResult capped = run(options);
    assert_int_equal(capped.controls.variants.count, 1);
    assert_string_equal(winner(&capped, 0)->flags, "");
}

static void passes_that_no_longer_apply_are_passed_over(void **state) {
    (void)state;
    write_project("order, constant", ONE_SHAPE);
    SearchResult first = run(options_for(flattering_gpu()));
    for (const char *const *flags = WORDS("pass.constant=0:1", "pass.order=future"); *flags;
         flags++) {
        first.controls.variants.items[0].flags = *flags;
        SearchOptions options = options_for(flattering_gpu());
        options.previous = &first.controls;
        SearchResult again = run(options);
        assert_string_equal(winner(&again, 0)->flags, CONSTANT " " ORDER);
    }
}

static double constants_help(const Candidate *candidate, const Shape *shape) {
    (void)shape;
    return tile_time(candidate) / (has(candidate, "pass.constant") ? 1.03 : 1) /
           (has(candidate, "3:32") ? 1.03 : 1);
}

static void a_cached_guard_is_not_adopted_for_a_band_that_breaks_it(void **state) {
    (void)state;
    write_project("constant", "shapes: [{m: 32}]");
    SearchResult alone = run(options_for(gpu_with(constants_help)));
    assert_contains(winner(&alone, 0)->flags, "3:32");

    write_project("constant", "shapes: [{m: 31..32}]");
    SearchResult band = run(options_for(gpu_with(constants_help)));
    assert_contains(winner(&band, 0)->flags, "pass.constant");
    assert_null(strstr(winner(&band, 0)->flags, "3:32"));
}

// Each SPARE has a shape of its own, and only the first gains from a pass.
static double each_spare_has_a_shape(const Candidate *candidate, const Shape *shape) {
    int64_t spare = model_param(candidate, "SPARE");
    return tile_time(candidate) * (spare == (shape->field[GEMM_M] / 64 - 1) % 5 ? 1 : 1.05) /
           (spare == 0 && has_order(candidate) ? 1.02 : 1);
}

static void under_a_cap_the_best_plain_rival_need_not_be_of_the_set(void **state) {
    (void)state;
    write_project("order", "shapes: [{m: [64, 128, 192, 256, 320, 384]}]\nmax_variants: 5");
    edit_file("kernel/tiny.yaml", "SPARE: [0]", "SPARE: [0, 1, 2, 3, 4]");
    edit_file("kernel/tiny.yaml", "TILE: [8, 16]", "TILE: [16]");
    SearchResult result = run(options_for(gpu_with(each_spare_has_a_shape)));
    assert_int_equal(result.controls.variants.count, 5);
    assert_gain(&result.controls.dispatch[0].evidence.rivals[RIVAL_BEST_PLAIN], 1.02);
}

static double each_tile_has_a_shape(const Candidate *candidate, const Shape *shape) {
    bool fits = (model_param(candidate, "TILE") == 8) == (shape->field[GEMM_M] == 256);
    return (fits ? 10000 : 15000) / (has_order(candidate) ? 1.05 : 1);
}

static SearchResult reweigh(const char *weight, const Controls *previous) {
    write_project(
        "order",
        arena_printf(ARENA, "shapes: [{m: 256}, {m: 512, weight: %s}]\nmax_variants: 1", weight));
    ModelGpu *gpu = gpu_with(each_tile_has_a_shape);
    SearchOptions options = options_for(gpu);
    options.previous = previous;
    options.reweigh = previous != NULL;
    SearchResult result;
    assert_ok(search_run(ARENA, &options, &result, ERROR));
    save(&result);
    assert_ok(cache_put_controls(options.cache, &result.controls, ERROR));
    cache_close(options.cache);
    assert_int_equal(gpu->races == 0, strcmp(weight, "0.2") == 0);
    return result;
}

static void evidence_from_a_cached_revision_keeps_its_passes(void **state) {
    (void)state;
    SearchResult light = reweigh("0.1", NULL);
    SearchResult heavy = reweigh("10", &light.controls);
    mallopt(M_PERTURB, 0x55); // so that freed memory shows
    SearchResult back = reweigh("0.2", &heavy.controls);
    mallopt(M_PERTURB, 0);
    assert_string_equal(back.controls.dispatch[0].evidence.without.items[0].setting, ORDER);
}

static void a_size_that_varies_within_a_band_gets_no_guard(void **state) {
    (void)state;
    write_project("constant, multiple", "shapes: [{m: 17..32}]");
    SearchResult result = run(options_for(flattering_gpu()));
    for (size_t i = 0; i < result.controls.workload.shapes.count; i++)
        assert_string_equal(winner(&result, i)->flags, "pass.constant=4:64,5:32");
}

static bool tries_passes(const char *shapes) {
    write_project("order", shapes);
    edit_file("kernel/tiny.yaml", "SPARE: [0]",
              "SPARE: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]");
    SearchOptions options = options_for(gpu_with(order_helps));
    options.trials = 24;
    run(options);
    assert_ok(recording_write(options.recording, "recording.csv", ERROR));
    return strstr(read_text("recording.csv"), "pass.") != NULL;
}

static void anchors_with_parameters_left_and_little_time_get_no_passes(void **state) {
    (void)state;
    tries_passes(ONE_SHAPE); // or all trials would be issued while the first code compiles
    assert_true(tries_passes("shapes: [{m: 64}]"));
    assert_false(tries_passes("shapes: [{m: 31..32}]"));
}

static void a_newer_ptxas_is_advised_once(void **state) {
    (void)state;
    setenv("TUNECTL_COMPILERS", "none", 1);
    write_project("hint", "shapes: [{m: [256, 512]}]");
    edit_file("kernel/tiny.cu", "    if (row < m",
              "    __shared__ float staged;\n"
              "    asm volatile(\"cp.async.ca.shared.global [%0], [%1], 4;\" ::\n"
              "                 \"r\"((unsigned)__cvta_generic_to_shared(&staged)), \"l\"(a));\n"
              "    if (row < m");
    SearchOptions options = options_for(model_gpu());
    options.trials = 12;
    if (compiler_release(options.compiler) >= 1305)
        skip();
    SearchResult result = run(options);
    assert_int_equal(result.notes.count, 1);
    assert_contains(result.notes.items[0], "pip install --target");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(only_what_gains_in_chains_ships_and_each_gain_is_reported),
        TEST(a_replay_comes_to_the_same_passes_and_prints_them),
        TEST(of_two_passes_that_do_the_same_work_one_stays),
        TEST(a_pass_that_looked_idle_in_only_one_race_stays),
        TEST(a_late_search_does_not_prune_and_replays_alike),
        TEST(the_time_kept_for_the_races_covers_the_pruning),
        TEST(of_a_pass_with_a_good_and_a_bad_term_the_good_one_stays),
        TEST(without_a_gain_no_pass_ships_and_the_search_ends),
        TEST(a_pass_that_faults_or_changes_bits_is_named_and_does_not_ship),
        TEST(a_cached_winner_is_audited_against_its_parent_again),
        TEST(shards_merge_with_their_passes_guards_and_twins),
        TEST(what_gains_on_the_leader_is_tried_on_the_runner_up),
        TEST(under_a_cap_a_hint_that_only_wins_alone_is_dropped_everywhere),
        TEST(a_remembered_guard_needs_room_for_its_twin_too),
        TEST(passes_that_no_longer_apply_are_passed_over),
        TEST(a_cached_pass_does_not_ship_if_its_parent_cannot_be_had),
        TEST(a_cached_guard_is_not_adopted_for_a_band_that_breaks_it),
        TEST(under_a_cap_the_best_plain_rival_need_not_be_of_the_set),
        TEST(evidence_from_a_cached_revision_keeps_its_passes),
        TEST(a_size_that_varies_within_a_band_gets_no_guard),
        TEST(anchors_with_parameters_left_and_little_time_get_no_passes),
        TEST(a_newer_ptxas_is_advised_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
