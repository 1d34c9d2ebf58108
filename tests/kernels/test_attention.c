// Attention's shapes, the data that it is checked on, and manifests whose default follows the
// shape.
#include "base/random.h"
#include "kernels/attention/attention.h"
#include "kernels/shape.h"
#include "tests/support/manifest.h"
#include "tests/support/model_gpu.h"
#include "tests/support/support.h"

#include <string.h>

static const char MANIFEST[] =
    "op: attention\nsource: k.cu\nentry: k\ndtype: bf16\nvarlen: [false, true]\n"
    "page_size: [0, 16, 64]\nflags: {}\n"
    "params: {HEAD_DIM: [128, 64, 256], BN: [32, 64, 128]}\n"
    "default: {HEAD_DIM: head_dim, BN: WIDTH}\n"
    "derived: {WIDTH: \"head_dim == 256 ? 64 : 128\"}\n"
    "defines: {PAGE: page_size, LENGTHS: varlen == true or page_size != none}\n"
    "requires: [head_dim == HEAD_DIM]\n"
    "launch: {grid: [heads, batch], block: 32, args: [O]}\n";

static Shape parse(const char *text) {
    Shape shape;
    assert_ok(shape_parse(&ATTENTION, arena_printf(ARENA, "dtype=bf16 %s", text), &shape, ERROR));
    return shape;
}

static Shape small(const char *text) {
    return parse(arena_printf(ARENA, "q_len=1 kv_len=100 heads=8 %s", text));
}

static bool try_edited(const char *old, const char *replacement, Kernel **kernel) {
    write_text("k.cu", "extern \"C\" __global__ void k(void *) {}\n");
    write_text("k.yaml", MANIFEST);
    edit_file("k.yaml", old, replacement);
    return kernel_read(ARENA, "k.yaml", kernel, ERROR);
}

static const Kernel *edited(const char *old, const char *replacement) {
    Kernel *kernel = NULL;
    assert_ok(try_edited(old, replacement, &kernel));
    return kernel;
}

static const char *default_on(const Kernel *kernel, const char *text) {
    Shape shape = small(text);
    Candidate candidate = candidate_default(kernel, &shape);
    return candidate_params_text(ARENA, &candidate);
}

static void a_default_follows_the_shape_within_its_list(void **state) {
    (void)state;
    const Kernel *kernel = edited("op", "op");
    assert_string_equal(default_on(kernel, "head_dim=64"), "HEAD_DIM=64 BN=128");
    assert_string_equal(default_on(kernel, "head_dim=256"), "HEAD_DIM=256 BN=64");
    assert_string_equal(default_on(kernel, "head_dim=96"), "HEAD_DIM=128 BN=128");
    assert_string_equal(default_on(edited("BN: WIDTH", "BN: 64 / (q_len - 1)"), "head_dim=64"),
                        "HEAD_DIM=64 BN=32");

    assert_false(digest_equal(&kernel->space, &edited("256 ?", "64 ?")->space));
    assert_true(digest_equal(&edited("BN: WIDTH", "BN: 64")->space,
                             &edited("BN: WIDTH", "BN: 8 * 8")->space));

    Kernel *refused = NULL;
    assert_fails(
        try_edited("BN: WIDTH", "BN: HEAD_DIM", &refused), STATUS_BAD_INPUT,
        "k.yaml:9: BN: a default may depend on the shape's fields, but not on a parameter");
    assert_fails(try_edited("BN: WIDTH", "BN: sms", &refused), STATUS_BAD_INPUT, "the device");
    assert_fails(try_edited("BN: WIDTH", "BN: 6 * 8", &refused), STATUS_BAD_INPUT,
                 "48 is not among");
}

static void page_size_is_a_number_of_keys_in_a_manifest(void **state) {
    (void)state;
    const Kernel *kernel = edited("op", "op");
    Device device = must_find_device("sm_90a");
    for (int keys = 0; keys <= 256; keys = keys == 0 ? 16 : 2 * keys) {
        Shape shape = small(arena_printf(ARENA, "head_dim=64 page_size=%d", keys));
        Candidate candidate = candidate_default(kernel, &shape);
        Instance instance;
        assert_int_equal(attention_page_size(&shape), keys);
        assert_ok(candidate_instance(ARENA, &candidate, &device, &instance, ERROR));
        assert_string_equal(instance.defines.items[2], keys ? "LENGTHS=1" : "LENGTHS=0");
        assert_string_equal(instance.defines.items[3], arena_printf(ARENA, "PAGE=%d", keys));
    }
}

static void a_plan_refuses_what_its_kernel_cannot_know(void **state) {
    (void)state;
    Device device = must_find_device("sm_90a");
    Shape plain = small("head_dim=64");
    Shape grouped = small("head_dim=64 kv_heads=2");
    Shape paged = small("head_dim=64 page_size=16");
    Plan plan = must_plan_default(edited("op", "op"), &plain);
    assert_true(plan_admits(&plan, &ATTENTION, &plain, &device, NULL, NULL));
    assert_false(plan_admits(&plan, &ATTENTION, &grouped, &device, NULL, NULL));

    const Kernel *mapped = edited("[O]", "[O, {tma: K, dims: [64, 800], box: [64, 8]}]");
    plan = must_plan_default(mapped, &plain);
    assert_true(plan_admits(&plan, &ATTENTION, &plain, &device, NULL, NULL));
    Candidate candidate = candidate_default(mapped, &paged);
    assert_fails(plan_make(ARENA, &candidate, &plan, ERROR), STATUS_BAD_INPUT,
                 "K, whose size a launch is not told, needs `strides`");

    mapped = edited("[O]", "[O, {tma: K, dims: [64, 1073741824], strides: [64], box: [64, 8]}]");
    plan = must_plan_default(mapped, &paged);
    assert_true(plan_admits(&plan, &ATTENTION, &paged, &device, NULL, NULL));
    plan = must_plan_default(mapped, &plain);
    assert_false(plan_admits(&plan, &ATTENTION, &plain, &device, NULL, NULL));
}

static Run lint(const char *shapes) {
    edited("op", "op");
    write_text("o.yaml", arena_printf(ARENA,
                                      "op: attention\nkernel: k.yaml\ndtype: bf16\nq_len: 1\n"
                                      "kv_len: 100\nheads: 8\nshapes: [{%s}]\n",
                                      shapes));
    return TUNECTL("lint", "o.yaml", "--arch", "sm_90a", "--json");
}

static void lint_builds_each_default_and_names_what_no_kernel_takes(void **state) {
    (void)state;
    Run run = assert_exit(lint("head_dim: [64, 256], page_size: 16"), 0);
    assert_contains(run.out, "HEAD_DIM=64 BN=128");
    assert_contains(run.out, "HEAD_DIM=256 BN=64");
    assert_contains(run.out, "\"page_size\":\t16,");
    assert_contains(assert_exit(lint("head_dim: 96"), 2).err,
                    "HEAD_DIM may be 64, 128 or 256, not 96");
    assert_contains(assert_exit(lint("head_dim: 64, kv_heads: 3"), 2).err,
                    "kv_heads (3) must divide heads (8)");
    assert_contains(assert_exit(lint("head_dim: 64, page_size: 24"), 2).err, "none, 16, 32");
}

static double best_at_64_keys(const Candidate *candidate, const Shape *shape) {
    (void)shape;
    return model_param(candidate, "BN") == 64 ? 5000 : 10000;
}

static void each_shape_is_tuned_against_its_own_default_and_applied(void **state) {
    (void)state;
    assert_exit(lint("head_dim: [64, 256], page_size: [none, 16]"), 0);
    edit_file("k.yaml", "block: 32", "block: BN");
    Run text = assert_exit(TUNECTL("lint", "o.yaml", "--arch", "sm_90a"), 0);
    assert_contains(text.out, "default  HEAD_DIM=64 BN=128\n");
    assert_contains(text.out, "default  HEAD_DIM=256 BN=64\n");

    ModelGpu *gpu = model_gpu();
    gpu->time_ns = best_at_64_keys;
    SearchOptions options = model_recording_options(gpu, "o.yaml");
    SearchResult result;
    assert_ok(model_search(&options, &result));
    const Controls *controls = &result.controls;
    assert_int_equal(controls->workload.shapes.count, 4);
    for (size_t i = 0; i < 4; i++) {
        bool wide = controls->workload.shapes.items[i].shape.field[ATTENTION_HEAD_DIM] == 256;
        const Dispatch *rule = &controls->dispatch[i];
        assert_string_equal(controls->variants.items[rule->variant].params,
                            wide ? "HEAD_DIM=256 BN=64" : "HEAD_DIM=64 BN=64");
        assert_int_equal(rule->evidence.rivals[RIVAL_DEFAULT].speedup.low > 1.9, !wide);
    }
    assert_ok(recording_write(options.recording, "r.csv", ERROR));
    assert_exit(TUNECTL("search", "o.yaml", "-o", "c.json", "--replay", "r.csv"), 0);
    assert_contains(read_text("c.json"), "\"page_size\": 16");
    assert_exit(TUNECTL("apply", "c.json", "-o", "gen", "--allow-replay"), 0);
}

static Shape random_shape(Random *random) {
    size_t batch = 1 + random_below(random, 6);
    size_t kv_len = 1 + random_below(random, 300);
    size_t kv_heads = 1 + random_below(random, 3);
    size_t heads = kv_heads * (1 + random_below(random, 12));
    Shape shape = parse(arena_printf(
        ARENA, "batch=%zu q_len=1 kv_len=%zu heads=%zu kv_heads=%zu head_dim=64 varlen=1", batch,
        kv_len, heads, kv_heads));
    shape.field[ATTENTION_Q_LEN] = (int64_t)1 << random_below(random, 8);
    shape.field[ATTENTION_LAYOUT] = (int64_t)random_below(random, 2);
    shape.field[ATTENTION_PAGE_SIZE] = (int64_t)random_below(random, 6);
    return shape;
}

static void check_lengths(const Shape *shape, DataKind data, const int32_t *lengths) {
    int64_t batch = shape->field[ATTENTION_BATCH];
    int64_t full = shape->field[ATTENTION_KV_LEN];
    int64_t least = data == DATA_TIMED ? full : data == DATA_NORMAL ? full / 2 : 0;
    bool has_empty = false;
    bool has_one = false;
    bool has_full = false;
    for (int64_t i = 0; i < batch; i++) {
        assert_in_range(lengths[i], least, full);
        has_empty |= lengths[i] == 0;
        has_one |= lengths[i] == 1;
        has_full |= lengths[i] == full;
    }
    assert_int_equal(has_empty, data == DATA_SHARP && batch > 1);
    assert_true(data == DATA_SHARP ? batch < 3 || (has_one && has_full) : has_full);
}

// Follows each key to its rows, which must all differ and be just those that are in use.
static void check_rows(const Shape *shape, const Arrangement *operands) {
    const int64_t *size = shape->field;
    const int32_t *table = operands[ATTENTION_PAGES].indices;
    int64_t heads = size[ATTENTION_KV_HEADS];
    int64_t slots = table ? attention_page_size(shape) : size[ATTENTION_KV_LEN];
    int64_t width = (size[ATTENTION_KV_LEN] + slots - 1) / slots;
    size_t rows =
        (size_t)(ATTENTION.extent(shape, ATTENTION_K).elements / size[ATTENTION_HEAD_DIM]);
    bool *unused = memset(NEW_ARRAY(ARENA, bool, rows), true, rows);
    for (int64_t sequence = 0; sequence < size[ATTENTION_BATCH]; sequence++) {
        for (int64_t i = 0; i < operands[ATTENTION_LENGTHS].indices[sequence] * heads; i++) {
            int64_t key = i / heads;
            int64_t page = table ? table[sequence * width + key / slots] : sequence;
            int64_t row = size[ATTENTION_LAYOUT] == LAYOUT_BSHD
                              ? (page * slots + key % slots) * heads + i % heads
                              : (page * heads + i % heads) * slots + key % slots;
            assert_in_range(row, 0, rows - 1);
            assert_true(unused[row]);
            unused[row] = false;
        }
    }
    for (size_t operand = ATTENTION_K; operand <= ATTENTION_V; operand++) {
        if (operands[operand].unused)
            assert_memory_equal(operands[operand].unused, unused, rows);
    }
}

static void lengths_pages_and_unused_rows_agree(void **state) {
    (void)state;
    Random random = {1};
    for (uint64_t seed = 0; seed < 300; seed++) {
        Shape shape = random_shape(&random);
        DataKind data = (DataKind)(seed % 3);
        Arrangement operands[MAX_OPERANDS] = {0};
        ATTENTION.arrange(ARENA, &shape, data, seed, operands);
        assert_int_equal(operands[ATTENTION_V].unused != NULL, data != DATA_TIMED);
        check_lengths(&shape, data, operands[ATTENTION_LENGTHS].indices);
        check_rows(&shape, operands);
    }
}

static void ragged_relatives_are_valid_small_and_of_the_same_form(void **state) {
    (void)state;
    Random random = {2};
    for (int round = 0; round < 100; round++) {
        Shape shape = random_shape(&random);
        Shape relatives[MAX_RAGGED];
        size_t count = ATTENTION.ragged(&shape, relatives);
        Shape form = shape_form(&ATTENTION, &shape);
        assert_in_range(count, 8, MAX_RAGGED);
        for (size_t i = 0; i < count; i++) {
            Shape own = shape_form(&ATTENTION, &relatives[i]);
            assert_ok(ATTENTION.validate(&relatives[i], ERROR));
            assert_int_equal(shape_compare(&own, &form), 0);
            assert_true(shape_bytes(&ATTENTION, &relatives[i]) < 32e6);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_default_follows_the_shape_within_its_list),
        TEST(page_size_is_a_number_of_keys_in_a_manifest),
        TEST(a_plan_refuses_what_its_kernel_cannot_know),
        TEST(lint_builds_each_default_and_names_what_no_kernel_takes),
        TEST(each_shape_is_tuned_against_its_own_default_and_applied),
        TEST(lengths_pages_and_unused_rows_agree),
        TEST(ragged_relatives_are_valid_small_and_of_the_same_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
