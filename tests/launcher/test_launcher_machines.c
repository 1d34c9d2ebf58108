// A generated launcher in green contexts, on old drivers and on Blackwell.
#include "base/random.h"
#include "tests/launcher/fixture.h"
#include "tests/support/support.h"

#define EIGHTS ((CUstream)&driver.greens[0])
#define PAIRS ((CUstream)&driver.greens[1])

// Variant i is tuned for m = 16 << i.
static Loaded load(const char *arch, const MadeVariant *variants, size_t count) {
    MadeModel *model = made_model("NVIDIA H100", arch);
    for (size_t i = 0; i < count; i++) {
        made_variant(model, variants[i]);
        made_shape(model, arena_printf(ARENA, "m=%d n=64 k=64 dtype=bf16", 16 << i));
    }
    return made_load("-O0", MODELS(model));
}

// Each is named by the size of its clusters, and all need the same workspace.
static Loaded load_ladder(size_t count) {
    static const MadeVariant LADDER[] = {{.id = 16, .cluster = 16, .scratch = 512},
                                         {.id = 8, .cluster = 8, .scratch = 512},
                                         {.id = 1, .scratch = 512},
                                         {.id = 2, .cluster = 2, .scratch = 512}};
    Loaded gemm = load("sm_90a", LADDER, count);
    assert_int_equal(gemm.init(), GEMM_OK);
    return gemm;
}

// The variant that runs with the workspace that the launcher asks for; 0 if none does.
static uint64_t picked(const Loaded *gemm, int64_t m, CUstream stream) {
    GemmArgs args = made_args(m);
    args.workspace = 0x100000;
    assert_int_equal(gemm->workspace_size(&args, &args.workspace_size), GEMM_OK);
    int launches = driver_thread.launches;
    unsigned status = gemm->run(&args, stream);
    assert_in_range(status, GEMM_OK, GEMM_UNSUPPORTED);
    assert_int_equal(driver_thread.launches - launches, status == GEMM_OK);
    return status == GEMM_OK ? driver_thread.arguments[ARGUMENT_ID] : 0;
}

static void clusters_that_do_not_fit_give_way_to_the_next_variant(void **state) {
    (void)state;
    Loaded gemm = load_ladder(4);
    for (int round = 0; round < 3; round++) {
        assert_int_equal(picked(&gemm, 16, NULL), 16);
        assert_int_equal(picked(&gemm, 16, EIGHTS), 8);
        assert_int_equal(picked(&gemm, 16, PAIRS), 1);
        driver_thread.green = &driver.greens[0];
        assert_int_equal(picked(&gemm, 16, NULL), 8);
        assert_int_equal(picked(&gemm, 16, PAIRS), 1);
        driver_thread.green = NULL;
    }
    for (int64_t m = 1; m < 16; m++)
        assert_int_equal(picked(&gemm, m, PAIRS), 1);
    assert_int_equal(driver.questions, 1 + 2 + 2);
}

static void the_driver_is_asked_once_about_each_of_many_variants(void **state) {
    (void)state;
    enum {
        VARIANTS = 100
    };
    MadeModel *model = made_model("NVIDIA H200", "sm_90a");
    for (int m = 1; m <= VARIANTS; m++) {
        made_variant(model,
                     (MadeVariant){.id = m, .code = arena_printf(ARENA, "%d", m), .cluster = 2});
        made_shape(model, arena_printf(ARENA, "m=%d n=64 k=64 dtype=bf16", m));
    }
    Loaded gemm = made_load("-O0", MODELS(model));
    assert_int_equal(gemm.init(), GEMM_OK);
    for (int call = 0; call < 3 * VARIANTS; call++)
        assert_int_equal(picked(&gemm, 1 + call % VARIANTS, NULL), 1 + call % VARIANTS);
    assert_int_equal(driver.questions, VARIANTS);
}

static void a_stand_in_never_raises_the_workspace(void **state) {
    (void)state;
    static const MadeVariant VARIANTS[] = {
        {.id = 16, .cluster = 16}, {.id = 1, .scratch = 512}, {.id = 8, .cluster = 8}};
    Loaded gemm = load("sm_90a", VARIANTS, COUNT_OF(VARIANTS));
    assert_int_equal(gemm.init(), GEMM_OK);
    GemmArgs args = made_args(16);
    assert_int_equal(gemm.workspace_size(&args, &args.workspace_size), GEMM_OK);
    assert_int_equal(args.workspace_size, 0);
    assert_int_equal(picked(&gemm, 16, EIGHTS), 8);
    assert_int_equal(picked(&gemm, 16, PAIRS), 0);
}

static void with_no_other_variant_the_call_is_unsupported_there(void **state) {
    (void)state;
    Loaded gemm = load_ladder(1);
    assert_int_equal(picked(&gemm, 16, EIGHTS), 0);
    assert_int_equal(picked(&gemm, 16, EIGHTS), 0);
    assert_int_equal(picked(&gemm, 16, NULL), 16);

    // A new context has the old one's handle.
    driver.greens[0] = (DriverGreen){.id = 13, .largest_cluster = 16};
    assert_int_equal(picked(&gemm, 16, EIGHTS), 16);
}

static void either_of_the_drivers_answers_is_enough(void **state) {
    (void)state;
    Loaded gemm = load_ladder(2);
    driver.failing = "cuOccupancyMaxActiveClusters";
    assert_int_equal(picked(&gemm, 16, EIGHTS), 8);
    driver.failing = "cuOccupancyMaxPotentialClusterSize";
    assert_int_equal(picked(&gemm, 16, PAIRS), 0);
    assert_int_equal(picked(&gemm, 16, NULL), 16);
}

static void only_kernels_with_clusters_are_asked_about(void **state) {
    (void)state;
    for (unsigned own = 0; own <= 4; own += 4) {
        Loaded gemm = load("sm_90a", &(MadeVariant){.id = 1}, 1);
        driver.own_cluster = own;
        assert_int_equal(gemm.init(), GEMM_OK);
        assert_int_equal(picked(&gemm, 16, EIGHTS), 1);
        assert_int_equal(picked(&gemm, 16, PAIRS), own ? 0 : 1);
        assert_int_equal(driver.questions, own ? 2 : 0);
    }
}

// Drivers before CUDA 13 do not tell a green stream's context.
static void the_pick_follows_the_context_whatever_came_before(void **state) {
    (void)state;
    static const uint64_t SIZES[] = {16, 8, 1, 2};
    Loaded gemm = load_ladder(4);
    Random random = {1};
    for (int call = 0; call < 20000; call++) {
        driver.version = call < 10000 ? 13000 : 12080;
        DriverGreen *green = &driver.greens[random_below(&random, DRIVER_GREENS)];
        if (call % 50 == 0)
            *green = (DriverGreen){100 + (unsigned)call, 1U << random_below(&random, 5)};
        size_t way = random_below(&random, 3);
        driver_thread.green = way == 1 ? green : NULL;
        int64_t m = 1 + 13 * (int64_t)random_below(&random, 12);
        uint64_t expected = 0;
        double nearest = 1e9;
        for (size_t i = 0; i < COUNT_OF(SIZES); i++) {
            double ratio = (double)m / (16 << i);
            ratio = ratio < 1 ? 1 / ratio : ratio;
            if (ratio < nearest && (way == 0 || SIZES[i] <= green->largest_cluster)) {
                nearest = ratio;
                expected = SIZES[i];
            }
        }
        assert_int_equal(picked(&gemm, m, way == 2 ? (CUstream)green : NULL), expected);
    }
}

static void a_driver_before_cuda_12_is_named_and_not_called(void **state) {
    (void)state;
    Loaded gemm = load("sm_90a", &(MadeVariant){.id = 1}, 1);
    driver.version = 11080;
    assert_int_equal(gemm.init(), GEMM_CUDA_ERROR);
    assert_int_equal(driver.loads, 0);
    assert_contains(gemm.status_string(GEMM_CUDA_ERROR), "driver is too old");
    driver.version = 12000;
    assert_int_equal(gemm.init(), GEMM_OK);
}

static void tensor_maps_below_128_kib_lose_bit_85_on_blackwell_alone(void **state) {
    (void)state;
    for (const char *const *arch = WORDS("sm_90a", "sm_100a", "sm_121a"); *arch; arch++) {
        Loaded gemm = load(*arch, &(MadeVariant){.id = 1, .map = true}, 1);
        driver.devices[0].capability = arch_number(*arch);
        driver_thread.wide = 1U << ARGUMENT_B;
        assert_int_equal(gemm.init(), GEMM_OK);
        for (int64_t m = 1023; m <= 1024; m++) {
            assert_int_equal(picked(&gemm, m, NULL), 1);
            bool mended = m == 1023 && arch_number(*arch) != 90;
            assert_int_equal(~driver_thread.second_words[ARGUMENT_B], mended ? 1 << 21 : 0);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(clusters_that_do_not_fit_give_way_to_the_next_variant),
        TEST(the_driver_is_asked_once_about_each_of_many_variants),
        TEST(a_stand_in_never_raises_the_workspace),
        TEST(with_no_other_variant_the_call_is_unsupported_there),
        TEST(either_of_the_drivers_answers_is_enough),
        TEST(only_kernels_with_clusters_are_asked_about),
        TEST(the_pick_follows_the_context_whatever_came_before),
        TEST(a_driver_before_cuda_12_is_named_and_not_called),
        TEST(tensor_maps_below_128_kib_lose_bit_85_on_blackwell_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
