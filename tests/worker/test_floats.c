// The harness's arithmetic on floats of any format.
#include "base/random.h"
#include "kernels/snapshot.h"
#include "tests/support/support.h"

#include <math.h>
#include <string.h>

#define __device__ static // NOLINT(bugprone-reserved-identifier)
#include "gpu/floats.cuh"

static FloatFormat format_of(Element element) {
    const ElementFormat *format = &ELEMENT_FORMATS[element];
    return (FloatFormat){format->bytes, format->fraction_bits, format->not_finite};
}

static void values_are_those_of_each_format(void **state) {
    (void)state;
    static const struct {
        Element element;
        uint64_t bits;
        double value;
    } KNOWN[] = {
        {ELEMENT_E4M3, 0x7e, 448},      {ELEMENT_E4M3, 0x81, -0x1p-9},
        {ELEMENT_E5M2, 0x7b, 57344},    {ELEMENT_E5M2, 0x01, 0x1p-16},
        {ELEMENT_BF16, 0xbfc0, -1.5},   {ELEMENT_F16, 0x7bff, 65504},
        {ELEMENT_F16, 0x0001, 0x1p-24}, {ELEMENT_F32, 0x00800000, 0x1p-126},
    };
    for (size_t i = 0; i < COUNT_OF(KNOWN); i++)
        assert_true(float_value(KNOWN[i].bits, format_of(KNOWN[i].element)) == KNOWN[i].value);
    Random random = {1};
    for (int i = 0; i < 10000; i++) {
        uint64_t bits = random_next(&random);
        double wide = 0;
        float narrow = 0;
        memcpy(&wide, &bits, sizeof wide);
        memcpy(&narrow, &bits, sizeof narrow);
        assert_true(!isfinite(wide) || float_value(bits, format_of(ELEMENT_F64)) == wide);
        assert_true(!isfinite(narrow) ||
                    float_value((uint32_t)bits, format_of(ELEMENT_F32)) == narrow);
    }
}

static void perturbing_shrinks_finite_floats_by_less_than_half(void **state) {
    (void)state;
    Random random = {2};
    for (Element element = ELEMENT_EXACT + 1; element < ELEMENT_COUNT; element++) {
        FloatFormat format = format_of(element);
        int changed = 0;
        int elements = 0;
        for (int i = 0; i < 4000; i++) {
            uint64_t word = random_next(&random);
            uint64_t other = float_perturb(word, random_next(&random), format);
            for (int shift = 0; shift < 64; shift += 8 * format.bytes, elements++) {
                uint64_t before = float_in_word(word, shift, format);
                uint64_t after = float_in_word(other, shift, format);
                if (before == after)
                    continue;
                changed++;
                assert_true((before & float_magnitude_mask(format)) < format.not_finite);
                double ratio = float_value(after, format) / float_value(before, format);
                assert_true(ratio > 0.5 && ratio < 1);
            }
        }
        assert_true(changed > elements / 2);
        assert_true(float_perturb(0, UINT64_MAX, format) == 0);
        assert_true(float_perturb(UINT64_MAX, 12345, format) == UINT64_MAX); // a guard
    }
}

static void deviation_forgives_one_last_place_and_no_lost_number(void **state) {
    (void)state;
    FloatFormat bf16 = format_of(ELEMENT_BF16);
    FloatFormat e4m3 = format_of(ELEMENT_E4M3);
    assert_true(float_deviation(0x3f81, 0x3f80, 1, bf16) == 0);
    assert_true(float_deviation(0x3f83, 0x3f80, 1, bf16) == 0x1p-7);
    assert_true(float_deviation(0x8000, 0x0000, 0, bf16) == 0);
    assert_true(isinf(float_deviation(0x3f80, 0x0000, 0, bf16)));
    assert_true(float_deviation(0x7fff, 0xffc0, 1, bf16) == 0); // two NaNs
    assert_true(float_deviation(0x7f80, 0x7fc0, 1, bf16) < 0);
    assert_true(float_deviation(0x7f80, 0xff80, 1, bf16) < 0);
    assert_true(float_deviation(0x7f80, 0x7f7f, 1, bf16) < 0);
    assert_true(float_deviation(0x7d, 0x7e, 1, e4m3) == 0); // which has no infinity
    assert_true(float_deviation(0xff, 0x7f, 1, e4m3) == 0);
    assert_true(float_deviation(0x7f, 0x7e, 1, e4m3) < 0);
    assert_true(float_deviation(4, 5, 1, format_of(ELEMENT_EXACT)) < 0);
}

static void masks_say_nothing_of_the_size_of_results(void **state) {
    (void)state;
    FloatFormat bf16 = format_of(ELEMENT_BF16);
    assert_int_equal(float_binade(0xbfc0, bf16), BINADE_OF_ONE);
    assert_int_equal(float_binade(0x3f00, bf16), BINADE_OF_ONE - 1);
    assert_int_equal(float_binade(0xff7f, bf16), -1); // the most negative
    assert_int_equal(float_binade(0xff80, bf16), -1);
    assert_int_equal(float_binade(0x8000, bf16), -1);
    assert_int_equal(float_binade(1, format_of(ELEMENT_F64)), -1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(values_are_those_of_each_format),
        TEST(perturbing_shrinks_finite_floats_by_less_than_half),
        TEST(deviation_forgives_one_last_place_and_no_lost_number),
        TEST(masks_say_nothing_of_the_size_of_results),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
