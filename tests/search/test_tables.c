// The dispatch tables of ranges, on a double of a GPU whose times follow tiles and waves.
#include "controls/drift/dispatch_model.h"
#include "controls/staleness/staleness.h"
#include "kernels/attention/attention.h"
#include "kernels/gemm/gemm.h"
#include "search/measure/source_replay.h"
#include "search/table/contenders.h"
#include "search/table/tables.h"
#include "tests/support/agreement.h"
#include "tests/support/manifest.h"
#include "tests/support/model_gpu.h"
#include "tests/support/project.h"
#include "tests/support/support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LAST_M = 600,
    N = 1024
};

static const char OBJECTIVE[] = "objective.yaml";
static const char MANIFEST[] = "kernel/tiny.yaml";

static bool verified[3][LAST_M + 1]; // by the tile's place among 8, 16 and 32, and m

static void write_project(const char *range) {
    project_write(".");
    edit_file(MANIFEST, "flags:\n  maxrregcount: [default, 32]", "flags: {}");
    edit_file(MANIFEST, "UNROLL: [1, 4], SPARE: [0, 1]", "UNROLL: [1], SPARE: [0]");
    write_text(OBJECTIVE, arena_printf(ARENA,
                                       "name: tiny\nop: gemm\nkernel: %s\ndtype: f32\n"
                                       "shapes: [{m: %s, n: %d, k: 32}]\n",
                                       MANIFEST, range, N));
    memset(verified, 0, sizeof verified);
}

// Large tiles are faster for each element, and small ones waste less of a wave.
static double tile_time(int64_t tile, int64_t m) {
    double blocks = ceil((double)m / (double)tile) * N / (double)tile;
    return 2000 + 13.5 * ceil(blocks / 132) * (double)(tile * (tile + 8));
}

static double best_time(int64_t m) {
    return fmin(fmin(tile_time(8, m), tile_time(16, m)), tile_time(32, m));
}

static double wave_time(const Candidate *candidate, const Shape *shape) {
    return tile_time(model_param(candidate, "TILE"), shape->field[GEMM_M]);
}

static double vendor_time(int64_t m) {
    return 4000 + 150 * (double)m;
}

static Outcome note_check(Stage stage, const Candidate *candidate, const Shape *shape) {
    if (stage != STAGE_RAGGED && shape->field[GEMM_M] <= LAST_M)
        verified[model_param(candidate, "TILE") / 16][shape->field[GEMM_M]] = true;
    return OUTCOME_OK;
}

static ModelGpu *wave_gpu(void) {
    ModelGpu *gpu = model_gpu();
    gpu->time_ns = wave_time;
    gpu->outcome = note_check;
    gpu->noise = 0.002;
    return gpu;
}

typedef struct {
    SearchOptions options;
    SearchResult result;
    DispatchModel *dispatch_model;
} Tuned;

static Tuned *tune_with(SearchOptions options) {
    Tuned *tuned = NEW(ARENA, Tuned);
    tuned->options = options;
    assert_ok(model_search(&options, &tuned->result));
    assert_ok(dispatch_model_create(ARENA, &tuned->result.controls, &options.objective->kernels,
                                    &tuned->dispatch_model, ERROR));
    return tuned;
}

static Tuned *tune(ModelGpu *gpu) {
    return tune_with(model_options(gpu, OBJECTIVE));
}

static Shape shape_at(const Tuned *tuned, int64_t m) {
    Shape shape = tuned->result.controls.workload.shapes.items[0].shape;
    shape.field[GEMM_M] = m;
    return shape;
}

static int64_t tile_of(const Tuned *tuned, size_t variant) {
    return model_param(dispatch_model_candidate(tuned->dispatch_model, variant), "TILE");
}

static int64_t tile_at(const Tuned *tuned, int64_t m) {
    Shape shape = shape_at(tuned, m);
    Route route;
    assert_true(dispatch_model_route(tuned->dispatch_model, &shape, &route));
    return tile_of(tuned, route.variant);
}

// NULL if there is none.
static const TableRow *row_at(const Tuned *tuned, int64_t m) {
    const Controls *controls = &tuned->result.controls;
    Shape shape = shape_at(tuned, m);
    for (size_t i = 0; i < controls->workload.shapes.count; i++) {
        const BandTable *table = &controls->dispatch[i].table;
        for (size_t j = 0; j < table->rows.count; j++) {
            if (box_contains(&table->rows.items[j].box, &shape))
                return &table->rows.items[j];
        }
    }
    return NULL;
}

static void every_size_gets_the_best_tile_and_a_true_forecast(void **state) {
    (void)state;
    write_project("1..600");
    const Tuned *tuned = tune(wave_gpu());
    assert_true(tuned->result.controls.complete);
    size_t wins = 0;
    for (int64_t m = 2; m <= LAST_M; m++) {
        double best = best_time(m);
        double ours = tile_time(tile_at(tuned, m), m);
        const TableRow *row = row_at(tuned, m);
        assert_non_null(row);
        if (ours > 1.02 * best)
            fail_msg("m=%d takes %.0f ns, and could take %.0f", (int)m, ours, best);
        if (row->wins ? ours > 1.025 * vendor_time(m) : ours < 0.97 * vendor_time(m))
            fail_msg("m=%d takes %.3f of the vendor's time", (int)m, ours / vendor_time(m));
        wins += row->wins;
    }
    assert_in_range(wins, 100, LAST_M - 50);
}

static void a_row_is_verified_and_timed_on_both_corners(void **state) {
    (void)state;
    write_project("1..600");
    const Tuned *tuned = tune(wave_gpu());
    for (int64_t m = 2; m <= LAST_M; m++) {
        const TableRow *row = row_at(tuned, m);
        int64_t tile = tile_of(tuned, row->variant);
        int64_t from = row->box.from.field[GEMM_M];
        int64_t to = row->box.to.field[GEMM_M];
        assert_true(verified[tile / 16][from] && verified[tile / 16][to]);
        assert_true(fabs((double)row->from.median_ns / tile_time(tile, from) - 1) < 0.002);
        assert_true(fabs(row->to.speedup * tile_time(tile, to) / vendor_time(to) - 1) < 0.004);
    }
    // The largest tile starts its second wave here.
    assert_int_equal(row_at(tuned, 384)->box.to.field[GEMM_M], 384);
    assert_int_equal(tile_at(tuned, 384), 32);
    assert_int_equal(tile_at(tuned, 385), 16);
}

static Stage failing_stage;
static bool checked_at[STAGE_COUNT];

static Outcome check_runner_up(Stage stage, const Candidate *candidate, const Shape *shape) {
    (void)shape;
    if (model_param(candidate, "TILE") != 16)
        return OUTCOME_OK;
    checked_at[stage] = true;
    return stage == failing_stage ? OUTCOME_WRONG_VALUES : OUTCOME_OK;
}

// The band's one anchor goes to the largest tile, but a tile of 16 is faster up to m=416.
static const Tuned *tune_one_band(Stage failing, const char *cap) {
    write_project("385..432");
    edit_file(OBJECTIVE, "shapes:", cap);
    failing_stage = failing;
    memset(checked_at, 0, sizeof checked_at);
    ModelGpu *gpu = wave_gpu();
    gpu->outcome = check_runner_up;
    setenv("TUNECTL_CACHE", arena_printf(ARENA, "cache-%d.db", (int)failing), true);
    return tune(gpu);
}

static void a_runner_up_serves_the_sizes_that_its_tiles_fit(void **state) {
    (void)state;
    const Tuned *tuned = tune_one_band(STAGE_COUNT, "shapes:");
    for (int64_t m = 385; m <= 432; m++)
        assert_int_equal(tile_at(tuned, m), m <= 416 ? 16 : 32);
    assert_true(checked_at[STAGE_PROBE] && checked_at[STAGE_AUDIT] && checked_at[STAGE_RAGGED]);
    assert_int_equal(tile_at(tuned, 64), 32); // it has no tuned shape to be near to
}

#define ESTIMATE "estimate: cdiv(cdiv(m, TILE) * cdiv(n, TILE), sms) * TILE * (TILE + 8)\n"

// The tile of 16 is the best up to m=416, and no search would try it on the anchor.
static void write_project_with_inner_tile(const char *keys) {
    write_project("385..432");
    edit_file(MANIFEST, "default: {TILE: 16", "default: {TILE: 32");
    edit_file(MANIFEST,
              "launch:", arena_printf(ARENA, "suits: [TILE != 16 or m < 420]\n%slaunch:", keys));
}

static void an_estimate_finds_the_tile_that_only_the_inside_of_a_band_wants(void **state) {
    (void)state;
    for (int estimated = 0; estimated <= 1; estimated++) {
        write_project_with_inner_tile(estimated ? ESTIMATE : "");
        const Tuned *tuned = tune(wave_gpu());
        assert_int_equal(tile_at(tuned, 400), estimated ? 16 : 32);
        assert_int_equal(tile_at(tuned, 417), 32);
    }
}

static void add_dependent_forms(void) {
    edit_file(MANIFEST, "launch:", "dependent_launch: [exit, early]\nlaunch:");
    project_add_wait();
}

// Its parameters and flags.
static const char *variant_at(const Tuned *tuned, int64_t m) {
    Shape shape = shape_at(tuned, m);
    Route route;
    assert_true(dispatch_model_route(tuned->dispatch_model, &shape, &route));
    const Variant *variant = &tuned->result.controls.variants.items[route.variant];
    return arena_printf(ARENA, "%s|%s", variant->params, variant->flags);
}

static void such_a_tile_comes_as_preferred_and_in_its_first_dependent_form(void **state) {
    (void)state;
    write_project_with_inner_tile(ESTIMATE "prefer: {UNROLL: \"TILE == 16 ? 4 : 1\"}\n");
    edit_file(MANIFEST, "UNROLL: [1]", "UNROLL: [1, 4]");
    add_dependent_forms();
    const Tuned *first = tune(wave_gpu());
    assert_string_equal(variant_at(first, 400), "TILE=16 UNROLL=4 SPARE=0|dependent_launch=exit");

    ModelGpu *alone = wave_gpu(); // which finds that form in the cache
    alone->source.alone = true;
    assert_string_equal(variant_at(tune(alone), 400), "TILE=16 UNROLL=4 SPARE=0|");

    setenv("TUNECTL_CACHE", "another.db", true);
    SearchOptions options = model_options(wave_gpu(), OBJECTIVE);
    options.previous = &first->result.controls;
    options.trials = 1;
    assert_string_equal(variant_at(tune_with(options), 400), variant_at(first, 400));
}

static double slower_if_dependent(const Candidate *candidate) {
    return candidate_flag(candidate, "dependent_launch") ? 1.25 : 1;
}

// On the anchor, the tile of 16 is then close enough to be given dependent forms.
static double nearly_tied_time(const Candidate *candidate, const Shape *shape) {
    bool tied = model_param(candidate, "TILE") == 16 && shape->field[GEMM_M] > 416;
    return tied ? 1.005 * tile_time(32, 432) : wave_time(candidate, shape);
}

static void a_dependent_form_that_loses_leaves_the_row_to_its_base(void **state) {
    (void)state;
    write_project("385..432");
    add_dependent_forms();
    ModelGpu *gpu = wave_gpu();
    gpu->time_ns = nearly_tied_time;
    gpu->in_chains = slower_if_dependent;
    assert_string_equal(variant_at(tune(gpu), 400), "TILE=16 UNROLL=1 SPARE=0|");
}

static double faster_with_16(const Candidate *candidate, const Shape *shape) {
    (void)shape;
    return (model_param(candidate, "TILE") == 16 ? 0.99 : 1) * tile_time(32, 432);
}

static void a_form_that_never_met_its_base_wins_no_anchor(void **state) {
    (void)state;
    write_project_with_inner_tile(ESTIMATE);
    add_dependent_forms();
    ModelGpu *gpu = wave_gpu();
    gpu->time_ns = faster_with_16;
    assert_string_equal(variant_at(tune(gpu), 432), "TILE=32 UNROLL=1 SPARE=0|");
}

static void a_search_without_the_cache_keeps_a_variant_that_only_a_table_has(void **state) {
    (void)state;
    write_project("385..432");
    edit_file(MANIFEST, "default: {TILE: 16", "default: {TILE: 32");
    const Tuned *first = tune(wave_gpu());
    assert_int_equal(tile_at(first, 400), 16);
    setenv("TUNECTL_CACHE", "another.db", true);
    SearchOptions options = model_options(wave_gpu(), OBJECTIVE);
    options.previous = &first->result.controls;
    options.trials = 1;
    assert_int_equal(tile_at(tune_with(options), 400), 16);
}

static double steady_time(const Candidate *candidate, const Shape *shape) {
    (void)candidate, (void)shape;
    return 50000;
}

static double fast_between_the_corners(const Shape *shape) {
    int64_t m = shape->field[GEMM_M];
    return m > 400 && m < 416 ? 45000 : 50500;
}

static void a_loss_between_narrow_wins_is_handed_over(void **state) {
    (void)state;
    write_project("385..432");
    edit_file(MANIFEST, "launch:", "estimate: TILE\nlaunch:"); // which has no boundary to cut at
    ModelGpu *gpu = wave_gpu();
    gpu->time_ns = steady_time;
    gpu->vendor_ns = fast_between_the_corners;
    const Tuned *tuned = tune(gpu);
    for (int64_t m = 401; m < 416; m++)
        assert_false(row_at(tuned, m)->wins);
    assert_true(row_at(tuned, 390)->wins);
    assert_true(row_at(tuned, 430)->wins);
}

static void a_wasted_wave_promises_no_more_than_the_estimate(void **state) {
    (void)state;
    for (int estimated = 0; estimated <= 1; estimated++) {
        const Kernel *kernel = must_read_manifest(arena_printf(
            ARENA, "params: {T: [1, 2]}\n%s" MANIFEST_LAUNCH, estimated ? "estimate: T\n" : ""));
        Contender own = {&(Winner){&(Candidate){kernel}}};
        Contender other = {&(Winner){&(Candidate){arena_copy(ARENA, kernel, sizeof *kernel)}}};
        Showing items[] = {
            {&own, {12000, 10}}, {&own, {17000, 20}}, {&own, {30000, 20}}, {&other, {13000, 50}}};
        showings_temper(&(Showings){items, COUNT_OF(items)});
        const double expected[] = {12000, estimated ? 22000 : 17000, 30000, 13000};
        for (size_t i = 0; i < COUNT_OF(items); i++)
            assert_true(items[i].rate.ns == expected[i]);
    }
}

static void a_runner_up_that_fails_a_check_or_a_limit_does_not_ship(void **state) {
    (void)state;
    static const Stage FAILING[] = {STAGE_PROBE, STAGE_AUDIT, STAGE_RAGGED, STAGE_COUNT};
    for (size_t i = 0; i < COUNT_OF(FAILING); i++) {
        const Tuned *tuned = tune_one_band(
            FAILING[i], FAILING[i] == STAGE_COUNT ? "max_variants: 1\nshapes:" : "shapes:");
        assert_int_equal(tuned->result.controls.variants.count, 1);
        for (int64_t m = 385; m <= 432; m++)
            assert_int_equal(tile_of(tuned, row_at(tuned, m)->variant), 32);
    }
}

// A little ahead of the vendor library, but well behind on few sequences of many keys.
static double slow_beside_the_diagonal(const Candidate *candidate, const Shape *shape) {
    (void)candidate;
    bool slow = shape->field[ATTENTION_BATCH] < 19 && shape->field[ATTENTION_KV_LEN] > 290;
    return vendor_time(shape->field[ATTENTION_BATCH]) * (slow ? 1.1 : 0.98);
}

static const BandTable *tune_two_ranges(double (*time_ns)(const Candidate *, const Shape *)) {
    write_text("k.cu", "extern \"C\" __global__ void k(const void *q, const void *k, "
                       "const void *v, void *o) {}\n");
    write_text("k.yaml", "name: k\nop: attention\nsource: k.cu\nentry: k\ndtype: f16\n"
                         "layout: bshd\nflags: {}\n"
                         "launch: {grid: [batch], block: [32], args: [Q, K, V, O]}\n");
    write_text(OBJECTIVE,
               "name: k\nop: attention\nkernel: k.yaml\ndtype: f16\nshapes:\n"
               "  - {batch: 17..24, q_len: 1, kv_len: 257..304, heads: 1, head_dim: 64}\n");
    ModelGpu *gpu = wave_gpu();
    gpu->time_ns = time_ns;
    gpu->outcome = NULL;
    return &tune(gpu)->result.controls.dispatch[0].table;
}

static void a_loss_beside_the_diagonal_is_handed_over(void **state) {
    (void)state;
    const BandTable *table = tune_two_ranges(slow_beside_the_diagonal);
    double won = 0;
    for (const TableRow *row = table->rows.items; row < table->rows.items + table->rows.count;
         row++) {
        Shape side = row->box.to;
        side.field[ATTENTION_BATCH] = row->box.from.field[ATTENTION_BATCH];
        assert_int_equal(row->wins, slow_beside_the_diagonal(NULL, &side) <
                                        vendor_time(side.field[ATTENTION_BATCH]));
        won += row->wins ? box_count(&row->box) : 0;
    }
    assert_true(won >= 6 * 48);
}

static double slow_in_the_middle(const Candidate *candidate, const Shape *shape) {
    (void)candidate;
    int64_t batch = shape->field[ATTENTION_BATCH];
    return vendor_time(batch) * (batch == 20 ? 1.1 : 0.97);
}

static void a_loss_within_the_corners_is_handed_over(void **state) {
    (void)state;
    const BandTable *table = tune_two_ranges(slow_in_the_middle);
    assert_true(table->rows.count > 1);
    for (size_t i = 0; i < table->rows.count; i++) {
        const Box *box = &table->rows.items[i].box;
        bool loses = box->from.field[ATTENTION_BATCH] <= 20 && box->to.field[ATTENTION_BATCH] >= 20;
        assert_int_equal(table->rows.items[i].wins, !loses);
    }
}

static Outcome wrong_on_odd_sizes(Stage stage, const Candidate *candidate, const Shape *shape) {
    bool wrong = stage == STAGE_PROBE && model_param(candidate, "TILE") == 32 &&
                 shape->field[GEMM_M] % 2 == 1 && shape->field[GEMM_M] > 300;
    return wrong ? OUTCOME_WRONG_VALUES : OUTCOME_OK;
}

static void a_variant_that_is_wrong_on_a_probe_keeps_only_its_own_shapes(void **state) {
    (void)state;
    write_project("1..600");
    ModelGpu *gpu = wave_gpu();
    gpu->outcome = wrong_on_odd_sizes;
    const Tuned *tuned = tune(gpu);
    assert_contains(text_string(&gpu->warnings), "TILE=32 UNROLL=1 SPARE=0 is right on the shapes");
    assert_int_equal(tile_at(tuned, 256), 32);
    for (int64_t m = 1; m <= 2 * LAST_M; m++) {
        Shape shape = shape_at(tuned, m);
        if (!workload_find(&tuned->result.controls.workload, &shape))
            assert_int_not_equal(tile_at(tuned, m), 32);
        assert_true(m == 1 || m > LAST_M || row_at(tuned, m));
    }
}

// The manifest's SPARE has no effect here, so two variants can have one code and launch.
static void what_is_wrong_on_a_probe_is_wrong_under_every_name(void **state) {
    (void)state;
    write_project("[256, 2048]");
    edit_file(MANIFEST, " + SPARE", "");
    edit_file(MANIFEST, "SPARE: [0]", "SPARE: [0, 1]");
    edit_file(MANIFEST, "launch:", "suits: [SPARE == (m > 1000)]\nlaunch:");
    edit_file(OBJECTIVE, "2048]", "2048, 301..368]");
    ModelGpu *gpu = wave_gpu();
    gpu->outcome = wrong_on_odd_sizes;
    const Tuned *tuned = tune(gpu);
    const Controls *controls = &tuned->result.controls;
    size_t names = 0;
    for (size_t i = 0; i < controls->variants.count; i++) {
        names += tile_of(tuned, i) == 32;
        assert_int_equal(controls->variants.items[i].tuned_only, tile_of(tuned, i) == 32);
    }
    assert_int_equal(names, 2);
}

// As a race in the kernel would be, which the trial and the audit missed.
static Outcome wrong_late_on_an_anchor(Stage stage, const Candidate *candidate,
                                       const Shape *shape) {
    bool wrong =
        stage == STAGE_PROBE && model_param(candidate, "TILE") == 32 && shape->field[GEMM_M] == 256;
    return wrong ? OUTCOME_WRONG_VALUES : OUTCOME_OK;
}

static void a_winner_that_is_wrong_on_its_own_shape_is_replaced(void **state) {
    (void)state;
    static const char *const CAPS[] = {"shapes:", "max_variants: 2\nshapes:"};
    for (size_t i = 0; i < COUNT_OF(CAPS); i++) {
        write_project("1..600");
        edit_file(OBJECTIVE, "shapes:", CAPS[i]);
        edit_file(OBJECTIVE, "k: 32", i == 0 ? "k: 32" : "k: 64"); // which the cache lacks
        ModelGpu *gpu = wave_gpu();
        gpu->outcome = wrong_late_on_an_anchor;
        const Tuned *tuned = tune(gpu);
        assert_true(tuned->result.controls.complete);
        for (int64_t m = 217; m <= 256; m++) {
            assert_int_not_equal(tile_at(tuned, m), 32);
            assert_non_null(row_at(tuned, m));
        }
        assert_int_not_equal(tile_at(tuned, 300), 32);
        assert_int_not_equal(tile_at(tune(wave_gpu()), 256), 32); // the cache remembers
    }
}

static void a_kept_winner_that_is_wrong_on_its_own_shape_ends_the_search(void **state) {
    (void)state;
    write_project("256");
    assert_exit(agreement_search(".", NULL), 0);
    Controls previous;
    assert_ok(controls_read(ARENA, "controls.json", &previous, ERROR));
    write_project("[256, 256..300]");
    ModelGpu *gpu = wave_gpu();
    gpu->outcome = wrong_late_on_an_anchor;
    SearchOptions options = model_options(gpu, OBJECTIVE);
    Staleness rebuilt = {0};
    options.previous = &previous;
    assert_ok(staleness_judge(ARENA, options.previous, options.objective, REBUILD_ALWAYS, &rebuilt,
                              ERROR));
    options.settled = rebuilt.variants;
    SearchResult result;
    assert_false(model_search(&options, &result));
    assert_contains(ERROR->message, "m=256 n=1024 k=32 dtype=f32, but is now wrong there");
    error_clear(ERROR);
}

static Outcome short_of_memory(Stage stage, const Candidate *candidate, const Shape *shape) {
    bool lacking =
        stage == STAGE_PROBE && model_param(candidate, "TILE") == 32 && shape->field[GEMM_M] == 513;
    return lacking ? OUTCOME_OUT_OF_MEMORY : OUTCOME_OK;
}

static void a_lack_of_memory_on_a_probe_is_no_fault_of_the_variant(void **state) {
    (void)state;
    write_project("1..600");
    ModelGpu *gpu = wave_gpu();
    gpu->outcome = short_of_memory;
    const Tuned *tuned = tune(gpu);
    assert_string_equal(text_string(&gpu->warnings), "");
    assert_int_equal(tile_at(tuned, 250), 32);
    assert_int_not_equal(tile_at(tuned, 513), 32);
}

static double faster_with_constants(const Candidate *candidate, const Shape *shape) {
    return wave_time(candidate, shape) * (candidate->flags.count > 0 ? 0.9 : 1);
}

static void a_winner_for_one_size_leaves_the_band_to_its_twin(void **state) {
    (void)state;
    write_project("33..64");
    edit_file(MANIFEST, "launch:", "constants: [m]\nlaunch:");
    edit_file("kernel/tiny.cu", "    long row",
              "#ifdef TUNECTL_M\nm = TUNECTL_M;\n#endif\nlong row");
    ModelGpu *gpu = wave_gpu();
    gpu->time_ns = faster_with_constants;
    const Tuned *tuned = tune(gpu);
    assert_true(tuned->result.controls.dispatch[0].has_twin);
    for (int64_t m = 33; m <= 64; m++)
        assert_non_null(row_at(tuned, m));
}

static void probes_in_windows_are_given_the_time_that_they_take(void **state) {
    (void)state;
    write_project("33..48");
    SearchOptions options = model_options(wave_gpu(), OBJECTIVE);
    cache_close(options.cache);
    Workload workload = options.objective->workload;
    Search search = {.shapes = &(ShapeSearch){workload.shapes.items}, .shape_count = 1};
    for (int metered = 0; metered <= 1; metered++) {
        workload.regime = REGIME_SUSTAINED;
        workload.minimize = metered ? METRIC_ENERGY : METRIC_TIME;
        search.finals.race_plan = race_plan_of(&workload);
        const Windows *windows = &search.finals.race_plan->windows;
        // Two probes of two rounds, with two contenders and the vendor library.
        double least = 2 * 2 * 3 * 1e-3 * (double)(windows->settle_ms + windows->window_ms);
        assert_true(tables_reserve(&search, 1000) >= least);
        assert_true(tables_reserve(&search, 4) <= 2);
    }
}

static void a_kernel_that_needs_multiples_is_probed_on_those(void **state) {
    (void)state;
    write_project("64..600");
    edit_file(MANIFEST, "batch == 1", "batch == 1, m % 8 == 0");
    ModelGpu *gpu = wave_gpu();
    const Tuned *tuned = tune(gpu);
    assert_string_equal(text_string(&gpu->warnings), "");
    for (int64_t m = 72; m <= LAST_M; m += 8) {
        const TableRow *row = row_at(tuned, m);
        assert_non_null(row);
        assert_int_equal(row->box.from.field[GEMM_M] % 8 + row->box.to.field[GEMM_M] % 8, 0);
    }
}

static void without_time_each_band_still_gets_one_verified_row(void **state) {
    (void)state;
    write_project("1..600");
    SearchOptions options = model_options(wave_gpu(), OBJECTIVE);
    options.deadline = 0;
    const Controls *controls = &tune_with(options)->result.controls;
    assert_true(controls->complete);
    for (size_t i = 0; i < controls->workload.shapes.count; i++)
        assert_int_equal(controls->dispatch[i].table.rows.count,
                         entry_is_band(&controls->workload.shapes.items[i]));
}

static ModelGpu *stopping;

static Outcome stop_at_a_probe(Stage stage, const Candidate *candidate, const Shape *shape) {
    (void)candidate;
    stopping->stop |= stage == STAGE_PROBE && shape->field[GEMM_M] > 100;
    return OUTCOME_OK;
}

static void a_search_that_is_stopped_among_the_probes_is_incomplete(void **state) {
    (void)state;
    write_project("1..600");
    stopping = wave_gpu();
    stopping->outcome = stop_at_a_probe;
    const Tuned *tuned = tune(stopping);
    const Controls *controls = &tuned->result.controls;
    assert_false(controls->complete);
    assert_non_null(controls_decided(controls, &controls->workload.shapes.items[3]));
    assert_null(controls_decided(
        controls, &controls->workload.shapes.items[controls->workload.shapes.count - 1]));
    assert_non_null(row_at(tuned, 50));
    assert_null(row_at(tuned, 500));
}

static void a_cap_on_variants_holds_for_the_tables_too(void **state) {
    (void)state;
    write_project("1..600");
    edit_file(OBJECTIVE, "shapes:", "max_variants: 2\nshapes:");
    const Tuned *tuned = tune(wave_gpu());
    assert_int_equal(tuned->result.controls.variants.count, 2);
    assert_non_null(row_at(tuned, 385));
}

static void a_replay_makes_the_same_tables(void **state) {
    (void)state;
    write_project("1..600");
    const Tuned *first = tune_with(model_recording_options(wave_gpu(), OBJECTIVE));
    assert_ok(recording_write(first->options.recording, "recording.csv", ERROR));
    Recording *recording = NULL;
    assert_ok(recording_read(ARENA, "recording.csv", &recording, ERROR));
    SearchOptions options = model_options(wave_gpu(), OBJECTIVE);
    cache_close(options.cache);
    options.cache = NULL;
    assert_ok(source_replay(ARENA, recording, options.objective, &options.source, ERROR));
    const Tuned *second = tune_with(options);
    for (int64_t m = 2; m <= LAST_M; m++) {
        assert_int_equal(tile_at(second, m), tile_at(first, m));
        assert_int_equal(row_at(second, m)->wins, row_at(first, m)->wins);
        assert_int_equal(row_at(second, m)->from.median_ns, row_at(first, m)->from.median_ns);
    }
}

static double worst_loss(const Tuned *tuned) {
    double worst = 1;
    for (int64_t m = 1; m <= LAST_M; m++)
        worst = fmax(worst, tile_time(tile_at(tuned, m), m) / best_time(m));
    return worst;
}

// The nearest shape would give m=129 the tile of m=128, of which it needs a second wave.
static void between_points_a_call_goes_by_its_tiles_and_waves(void **state) {
    (void)state;
    write_project("[8, 32, 128, 1024]");
    Tuned *tuned = tune(wave_gpu());
    assert_null(row_at(tuned, 129));
    assert_int_equal(tile_at(tuned, 128), 32);
    assert_int_equal(tile_at(tuned, 129), 16);
    assert_int_equal(tile_at(tuned, 250), 32);
    assert_true(worst_loss(tuned) < 1.3);

    tuned->result.controls.format_1 = true;
    assert_ok(dispatch_model_create(ARENA, &tuned->result.controls,
                                    &tuned->options.objective->kernels, &tuned->dispatch_model,
                                    ERROR));
    assert_int_equal(tile_at(tuned, 129), 32);
    assert_true(worst_loss(tuned) > 1.3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(every_size_gets_the_best_tile_and_a_true_forecast),
        TEST(a_row_is_verified_and_timed_on_both_corners),
        TEST(a_runner_up_serves_the_sizes_that_its_tiles_fit),
        TEST(an_estimate_finds_the_tile_that_only_the_inside_of_a_band_wants),
        TEST(such_a_tile_comes_as_preferred_and_in_its_first_dependent_form),
        TEST(a_dependent_form_that_loses_leaves_the_row_to_its_base),
        TEST(a_form_that_never_met_its_base_wins_no_anchor),
        TEST(a_search_without_the_cache_keeps_a_variant_that_only_a_table_has),
        TEST(a_loss_beside_the_diagonal_is_handed_over),
        TEST(a_loss_within_the_corners_is_handed_over),
        TEST(a_loss_between_narrow_wins_is_handed_over),
        TEST(a_wasted_wave_promises_no_more_than_the_estimate),
        TEST(a_runner_up_that_fails_a_check_or_a_limit_does_not_ship),
        TEST(a_variant_that_is_wrong_on_a_probe_keeps_only_its_own_shapes),
        TEST(what_is_wrong_on_a_probe_is_wrong_under_every_name),
        TEST(a_winner_that_is_wrong_on_its_own_shape_is_replaced),
        TEST(a_kept_winner_that_is_wrong_on_its_own_shape_ends_the_search),
        TEST(a_lack_of_memory_on_a_probe_is_no_fault_of_the_variant),
        TEST(a_winner_for_one_size_leaves_the_band_to_its_twin),
        TEST(probes_in_windows_are_given_the_time_that_they_take),
        TEST(a_kernel_that_needs_multiples_is_probed_on_those),
        TEST(without_time_each_band_still_gets_one_verified_row),
        TEST(a_search_that_is_stopped_among_the_probes_is_incomplete),
        TEST(a_cap_on_variants_holds_for_the_tables_too),
        TEST(a_replay_makes_the_same_tables),
        TEST(between_points_a_call_goes_by_its_tiles_and_waves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
