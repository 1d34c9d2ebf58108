// varlen_attention's fields, its mixes of lengths, and the data that its kernels are checked on.
#include "base/random.h"
#include "kernels/shape.h"
#include "kernels/varlen_attention/mix.h"
#include "kernels/varlen_attention/varlen_attention.h"
#include "tests/support/support.h"

#include <math.h>

#define HEADS " heads=4 kv_heads=2 head_dim=16 dtype=bf16"

static Shape parse(const char *text) {
    Shape shape;
    assert_ok(shape_parse(&VARLEN_ATTENTION, text, &shape, ERROR));
    return shape;
}

static void assert_refused(const char *fields, const char *part) {
    Shape shape;
    const char *text = arena_printf(ARENA, "batch=4 q_len=8 kv_len=100 %s" HEADS, fields);
    assert_fails(shape_parse(&VARLEN_ATTENTION, text, &shape, ERROR), STATUS_BAD_INPUT, part);
}

static void fields_that_do_not_fit_are_refused_with_the_cause(void **state) {
    (void)state;
    assert_refused("tokens=3", "at least batch (4)");
    assert_refused("mean_kv_len=101", "is more than kv_len (100)");
    assert_refused("prefill_kv_len=101", "prefill_kv_len (101) is more");
    assert_refused("o_stride=48", "the rows of O overlap");
    assert_refused("page_size=16 table_width=6", "table_width must be at least 7");
    assert_refused("page_size=16 table_stride=6", "table_stride at least table_width");
    assert_refused("page_size=3", "expected one of: none, 1, 2, 4");
    assert_refused("k_stride=9999999999999", "k_stride is past the limit of 2^40");
    assert_refused("q_stride=-8", "must be 0 or more");
    assert_refused("window=0", "must be 1 or more, or none");
    assert_refused("softcap=-1", "positive and within f32");
    assert_refused("softmax_scale=1e39", "positive and within f32");
}

static void every_real_argument_reads_back_as_it_was(void **state) {
    (void)state;
    const Field *field = &VARLEN_ATTENTION.fields[VARLEN_SCALE];
    assert_string_equal(field_format(ARENA, field, field_from_real(0.05F)), "0.05");
    Random random = {1};
    for (int i = 0; i < 2000; i++) {
        int64_t bits = 0x00800000 + (int64_t)random_below(&random, 0x7e800000);
        int64_t again = 0;
        assert_ok(field_parse(field, field_format(ARENA, field, bits), &again, ERROR));
        assert_int_equal(again, bits);
    }
}

static void none_is_no_window_and_no_cap(void **state) {
    (void)state;
    Shape plain = parse("q_len=8 kv_len=100" HEADS);
    Shape spelled = parse("q_len=8 kv_len=100 window=None softcap=none" HEADS);
    assert_int_equal(shape_compare(&plain, &spelled), 0);
}

static void keys_that_a_window_hides_are_not_moved(void **state) {
    (void)state;
    Shape shape = parse("batch=2 q_len=3 kv_len=9000 window=100 kv_dtype=e4m3 k_stride=4096 "
                        "heads=4 kv_heads=1 head_dim=64 dtype=bf16 causal=true");
    assert_int_equal(shape_bytes(&VARLEN_ATTENTION, &shape), 2 * 64 * (6 * 4 * 2 + 2 * 102));
    assert_true(shape_memory(&VARLEN_ATTENTION, &shape) > 2 * 8999 * 4096);
}

static void only_sizes_count_in_the_distance(void **state) {
    (void)state;
    Shape plain = parse("q_len=8 kv_len=100" HEADS);
    Shape viewed = parse("q_len=8 kv_len=200 tokens=5 softcap=30 q_stride=128" HEADS);
    assert_true(fabs(shape_distance(&VARLEN_ATTENTION, &plain, &viewed) - log(2)) < 1e-12);
}

static void a_mix_has_the_lengths_that_its_fields_give(void **state) {
    (void)state;
    static const Sequence EXPECTED[] = {{100, 300}, {31, 300}, {1, 100}, {1, 300}, {1, 800}};
    Shape shape =
        parse("batch=5 q_len=100 kv_len=800 tokens=134 mean_kv_len=400 prefill_kv_len=300" HEADS);
    for (int64_t i = 0; i < 5; i++) {
        assert_int_equal(mix_sequence(&shape, i).queries, EXPECTED[i].queries);
        // A spread length is rounded down.
        assert_in_range(mix_sequence(&shape, i).keys, EXPECTED[i].keys - (i == 2 || i == 3),
                        EXPECTED[i].keys);
    }
}

static int64_t draw(Random *random, int64_t most) {
    return 1 + (int64_t)random_below(random, (size_t)most);
}

static int64_t perhaps(Random *random, int64_t value) {
    return random_below(random, 2) ? value : 0;
}

static Shape random_shape(Random *random) {
    Shape shape = parse("q_len=1 kv_len=1" HEADS);
    int64_t *size = shape.field;
    size[ATTENTION_BATCH] = draw(random, 12);
    size[ATTENTION_Q_LEN] = 1 + perhaps(random, draw(random, 40));
    size[ATTENTION_KV_LEN] = draw(random, 300);
    size[ATTENTION_CAUSAL] = perhaps(random, 1);
    size[VARLEN_PAGE_SIZE] = draw(random, 10) - 1;
    size[VARLEN_KV_DTYPE] = perhaps(random, 1);
    size[VARLEN_WINDOW] = random_below(random, 2) ? draw(random, 60) : VARLEN_NO_WINDOW;
    size[VARLEN_TOKENS] = perhaps(random, size[ATTENTION_BATCH] - 1 + draw(random, 99));
    size[VARLEN_MEAN_KV_LEN] = perhaps(random, draw(random, size[ATTENTION_KV_LEN]));
    size[VARLEN_PREFILL_KV_LEN] = perhaps(random, draw(random, size[ATTENTION_KV_LEN]));
    assert_ok(VARLEN_ATTENTION.validate(&shape, ERROR));
    return shape;
}

// Every key that a query sees lies within the pool, in a slot of its own that holds numbers.
static void check_keys(const Shape *shape, const Arrangement *operands) {
    const int32_t *starts = operands[VARLEN_CU_SEQLENS_Q].indices;
    const int32_t *packed = operands[VARLEN_CU_SEQLENS_K].indices;
    const Arrangement *k = &operands[VARLEN_K];
    int64_t page_size = varlen_page_size(shape);
    int64_t slots = varlen_pool_size(shape) * (page_size > 0 ? page_size : 1);
    bool *taken = NEW_ARRAY(ARENA, bool, (size_t)slots);
    for (int64_t i = 0; i < shape->field[ATTENTION_BATCH]; i++) {
        int64_t queries = starts[i + 1] - starts[i];
        int64_t keys =
            page_size == 0 ? packed[i + 1] - packed[i] : operands[VARLEN_SEQUSED_K].indices[i];
        assert_in_range(queries, 0, shape->field[ATTENTION_Q_LEN]);
        assert_in_range(keys, 0, shape->field[ATTENTION_KV_LEN]);
        int64_t first = keys - queries - shape->field[VARLEN_WINDOW] + 1;
        for (int64_t key = first > 0 ? first : 0; key < keys; key++) {
            const int32_t *table = operands[VARLEN_PAGE_TABLE].indices;
            int64_t slot =
                page_size == 0
                    ? packed[i] + key
                    : table[i * varlen_table_stride(shape) + key / page_size] * page_size +
                          key % page_size;
            assert_in_range(slot, 0, slots - 1);
            assert_false(taken[slot]);
            taken[slot] = true;
        }
    }
    assert_true(starts[shape->field[ATTENTION_BATCH]] <= varlen_tokens(shape));
    for (int64_t slot = 0; k->unused && slot < slots; slot++)
        assert_int_equal(k->unused[slot * varlen_strides(shape, VARLEN_K).row / k->row_elements],
                         !taken[slot]);
}

static void any_mix_fits_its_pool_and_the_rest_is_poisoned(void **state) {
    (void)state;
    Random random = {2};
    for (uint64_t round = 0; round < 600; round++) {
        Shape shape = random_shape(&random);
        Arrangement operands[MAX_OPERANDS] = {0};
        DataKind data = (DataKind)(round % (DATA_TIMED + 1));
        VARLEN_ATTENTION.arrange(ARENA, &shape, data, round, operands);
        assert_int_equal(operands[VARLEN_K].unused != NULL, data != DATA_TIMED);
        check_keys(&shape, operands);
        assert_true(VARLEN_ATTENTION.flops(&shape) > 0);
    }
}

// The launcher sends a variant any arguments, so none may go unchecked.
static void the_ragged_shapes_are_valid_and_give_every_argument(void **state) {
    (void)state;
    Shape shape = parse("q_len=1 kv_len=9 page_size=16 kv_dtype=e4m3" HEADS);
    Shape relatives[MAX_RAGGED];
    size_t count = VARLEN_ATTENTION.ragged(&shape, relatives);
    for (size_t field = VARLEN_WINDOW; field <= VARLEN_DESCALE_STRIDE; field++) {
        bool given = false;
        for (size_t i = 0; i < count; i++) {
            assert_ok(VARLEN_ATTENTION.validate(&relatives[i], ERROR));
            given |= relatives[i].field[field] != VARLEN_ATTENTION.fields[field].fallback;
        }
        if (!given)
            fail_msg("no ragged shape gives %s", VARLEN_ATTENTION.fields[field].name);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(fields_that_do_not_fit_are_refused_with_the_cause),
        TEST(every_real_argument_reads_back_as_it_was),
        TEST(none_is_no_window_and_no_cap),
        TEST(keys_that_a_window_hides_are_not_moved),
        TEST(only_sizes_count_in_the_distance),
        TEST(a_mix_has_the_lengths_that_its_fields_give),
        TEST(any_mix_fits_its_pool_and_the_rest_is_poisoned),
        TEST(the_ragged_shapes_are_valid_and_give_every_argument),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
