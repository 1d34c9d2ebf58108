// The fast built-in GEMMs, on candidates drawn from their whole spaces.
#include "kernels/gemm/gemm.h"
#include "kernels/shape.h"
#include "search/prepare/kernel_space.h"
#include "search/strategy/strategy.h"
#include "tests/support/rig.h"

#include <stdio.h>
#include <string.h>

// Every type, layout and epilogue. The first is the commonest, and gets the most candidates.
static const char *const FORMS[] = {
    "dtype=bf16",
    "dtype=f16 epilogue=bias_gelu",
    "dtype=bf16 epilogue=bias",
    "dtype=bf16 layout=nn epilogue=bias_relu",
    "dtype=f16 layout=tn",
    "dtype=bf16 layout=tt epilogue=bias",
    "dtype=e4m3",
    "dtype=e4m3 epilogue=bias_gelu",
};

// One tile and many, rings that wrap and that do not, odd tile counts, streamed tiles, unaligned
// rows of D, and batches.
static const char *const SIZES[] = {
    "m=1 n=8 k=16",        "m=17 n=4096 k=4112",   "m=8 n=1001 k=2064 batch=2",
    "m=333 n=1000 k=80",   "m=4104 n=2056 k=336",  "m=136 n=136 k=528 batch=5",
    "m=200 n=264 k=33008", "m=1096 n=2568 k=1168", "m=3 n=50257 k=208",
};

static Shape shape_of(size_t size, size_t form) {
    return rig_shape(arena_printf(ARENA, "%s %s", SIZES[size], FORMS[form]));
}

static TimingSource *source_for_all_forms(void) {
    const char *shapes[COUNT_OF(FORMS) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(FORMS); i++)
        shapes[i] = arena_printf(ARENA, "%s %s", SIZES[0], FORMS[i]);
    return rig_source("sm_90a", L2_COLD, shapes);
}

// `wide` takes only those whose warpgroups store together, which few do by chance.
static void draw(const Kernel *kernel, const Device *device, size_t form, bool wide,
                 Candidate *candidates, size_t count) {
    const StrategyKind *kind = NULL;
    Shape shape = shape_of(0, form);
    assert_ok(strategy_find("random", &kind, ERROR));
    KernelSpace *kernel_space = kernel_space_create(ARENA, kernel, device, NULL);
    kernel_space->base.form = shape_form(&GEMM, &shape);
    Strategy *strategy = strategy_create(ARENA, kind, &kernel_space->space, form);
    for (size_t i = 0; i < count;) {
        Point point;
        assert_true(strategy_propose(strategy, &point));
        candidates[i] = kernel_space_candidate(kernel_space, &point);
        i += !wide || candidates[i].params[kernel_param(kernel, "STORE")] == 3;
    }
}

// Returns whether the entrant was right on every size that it admits, of which there must be one.
static bool is_right(TimingSource *source, const Entrant *entrant, size_t form) {
    const char *params = candidate_params_text(ARENA, entrant->candidate);
    size_t checked = 0;
    for (size_t i = 0; i < COUNT_OF(SIZES); i++) {
        Shape shape = shape_of(i, form);
        Verdict verdict;
        if (!plan_admits(&entrant->program.plan, &GEMM, &shape, &source->device, NULL, NULL))
            continue;
        checked++;
        assert_ok(source->audit(source, STAGE_AUDIT, &shape, entrant, &verdict, ERROR));
        if (verdict.outcome != OUTCOME_OK) {
            printf("# %s on %s %s: %s: %s\n", params, SIZES[i], FORMS[form],
                   outcome_label(verdict.outcome), verdict.detail);
            return false;
        }
    }
    if (checked == 0)
        printf("# %s admits no size with %s\n", params, FORMS[form]);
    return checked > 0;
}

static void check_kernel(const char *name, size_t form_count, size_t each, bool wide) {
    enum {
        FIRST_FORM_SHARES = 3,
        MOST_WRONG = 6 // more tell nothing new
    };
    TimingSource *source = source_for_all_forms();
    Kernels kernels = {0};
    assert_ok(kernel_resolve(ARENA, &GEMM, name, ".", &kernels, ERROR));
    size_t extra = (FIRST_FORM_SHARES - 1) * each;
    size_t count = form_count * each + extra;
    Candidate *candidates = NEW_ARRAY(ARENA, Candidate, count);
    draw(kernels.items[0], &source->device, 0, wide, candidates, each + extra);
    for (size_t form = 1; form < form_count; form++)
        draw(kernels.items[0], &source->device, form, wide, &candidates[extra + form * each], each);

    const Entrant *entrants = rig_compile(&source->device, candidates, count);
    size_t wrong = 0;
    for (size_t i = 0; i < count && wrong < MOST_WRONG; i++)
        wrong += !is_right(source, &entrants[i], i < extra ? 0 : (i - extra) / each);
    assert_int_equal(wrong, 0);
}

static void persistent_candidates_are_right_on_ragged_shapes(void **state) {
    (void)state;
    check_kernel("gemm_sm90", COUNT_OF(FORMS), 8, false);
}

static void split_candidates_are_right_on_ragged_shapes(void **state) {
    (void)state;
    check_kernel("gemm_split_sm90", COUNT_OF(FORMS), 8, false);
}

static void wide_stores_are_right_on_ragged_shapes(void **state) {
    (void)state;
    check_kernel("gemm_sm90", COUNT_OF(FORMS), 3, true);
    check_kernel("gemm_split_sm90", COUNT_OF(FORMS), 2, true);
}

static void skinny_candidates_are_right_on_ragged_shapes(void **state) {
    (void)state;
    check_kernel("gemm_skinny", 3, 6, false);
}

// A number that no cluster gets leaves a tile unwritten.
static void numbering_by_gpc_reaches_every_tile_with_any_number_of_clusters(void **state) {
    (void)state;
    static const char PARAMS[] =
        "SWAP=0 BM=64 BN=16 SLABS=1 CONSUMERS=1 PINGPONG=0 CLUSTER_M=1 CLUSTER_N=2 TURNS=0 STORE=0 "
        "DEFER=0 STREAM_K=0 EXTRA_WAVE=0 LEAD=0 HEAD_START=1 GROUP=2 ALONG_N=1 BY_GPC=1 STREAM_B=0 "
        "PROMOTE=0";
    Shape shape = shape_of(0, 0);
    TimingSource *source = source_for_all_forms();
    Entrant entrant = rig_entrant(&source->device, "kernels/gemm/hopper.yaml", &shape, PARAMS);
    for (int rows = 2; rows <= 3; rows++) {
        for (int columns = 2; rows * columns <= 70; columns++) {
            Verdict verdict;
            shape = rig_shape(
                arena_printf(ARENA, "m=%d n=%d k=64 dtype=bf16", 64 * rows, 32 * columns));
            assert_ok(source->audit(source, STAGE_AUDIT, &shape, &entrant, &verdict, ERROR));
            if (verdict.outcome != OUTCOME_OK)
                fail_msg("%d x %d clusters: %s", rows, columns, verdict.detail);
        }
    }
}

static void an_output_of_over_2_to_the_31_elements_is_right(void **state) {
    (void)state;
    static const char TEXT[] = "m=65544 n=32776 k=16 dtype=bf16";
    static const char *const NAMES[] = {"gemm_sm90", "gemm_split_sm90"};
    enum {
        STORES = 4
    };
    TimingSource *source = rig_source("sm_90a", L2_COLD, WORDS(TEXT));
    Shape shape = rig_shape(TEXT);
    Candidate candidates[COUNT_OF(NAMES) * STORES];
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        Kernels kernels = {0};
        assert_ok(kernel_resolve(ARENA, &GEMM, NAMES[i / STORES], ".", &kernels, ERROR));
        candidates[i] = candidate_default(kernels.items[0], &shape);
        candidates[i].params[kernel_param(kernels.items[0], "STORE")] = (int64_t)(i % STORES);
        candidates[i].params[kernel_param(kernels.items[0], "SWAP")] |= i % STORES == 3;
    }
    const Entrant *entrants = rig_compile(&source->device, candidates, COUNT_OF(candidates));
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        Verdict verdict;
        assert_ok(source->audit(source, STAGE_AUDIT, &shape, &entrants[i], &verdict, ERROR));
        if (verdict.outcome != OUTCOME_OK)
            fail_msg("%s: %s", candidate_params_text(ARENA, &candidates[i]), verdict.detail);
    }
}

static void a_search_finds_right_variants_for_the_awkward_sizes(void **state) {
    (void)state;
    rig_require(NULL);
    write_text("awkward.yaml", "name: awkward\nop: gemm\ndtype: bf16\nshapes:\n"
                               "  - {m: 1, n: 512, k: 512}\n  - {m: 512, n: 1, k: 512}\n"
                               "  - {m: 512, n: 512, k: 1}\n  - {m: 64, n: 50257, k: 768}\n");
    Run run = assert_exit(TUNECTL("search", "awkward.yaml", "-o", "awkward.json", "--cache",
                                  "cache.db", "--trials", "24", "--budget", "4s"),
                          0);
    assert_contains(run.out, "n=50257");
    assert_null(strstr(run.out, "failed"));
}

static void a_shape_too_large_for_the_card_is_refused_with_its_size(void **state) {
    (void)state;
    rig_require(NULL);
    write_text("huge.yaml",
               "name: huge\nop: gemm\ndtype: bf16\nshapes: [{m: 524288, n: 524288, k: 64}]\n");
    Run run =
        assert_exit(TUNECTL("search", "huge.yaml", "-o", "huge.json", "--cache", "cache.db"), 2);
    assert_contains(run.err, "too large for this GPU");
    assert_contains(run.err, "GiB");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GPU_TEST(persistent_candidates_are_right_on_ragged_shapes),
        GPU_TEST(split_candidates_are_right_on_ragged_shapes),
        GPU_TEST(wide_stores_are_right_on_ragged_shapes),
        GPU_TEST(skinny_candidates_are_right_on_ragged_shapes),
        GPU_TEST(numbering_by_gpc_reaches_every_tile_with_any_number_of_clusters),
        GPU_TEST(an_output_of_over_2_to_the_31_elements_is_right),
        GPU_TEST(a_search_finds_right_variants_for_the_awkward_sizes),
        GPU_TEST(a_shape_too_large_for_the_card_is_refused_with_its_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
