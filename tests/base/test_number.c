#include "base/formats/number.h"
#include "tests/support/mangle.h"
#include "tests/support/random.h"
#include "tests/support/support.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static int64_t integer(const char *text) {
    int64_t value = 0;
    assert_ok(number_integer(text, &value, ERROR));
    return value;
}

static double real(const char *text, DecimalMark mark) {
    double value = 0;
    assert_ok(number_real_marked(text, mark, &value, ERROR));
    return value;
}

static void integers_read_as_people_type_them(void **state) {
    (void)state;
    const char *const spellings[] = {"4096",     "+4096",    " 4096 ",   "0x1000", "4_096",
                                     "4,096",    "4 096",    "4'096",    "4096.0", "4096,00",
                                     "4,096.00", "4.096,00", "4.096E+03"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        assert_int_equal(integer(spellings[i]), 4096);
    assert_int_equal(integer("0"), 0);
    assert_int_equal(integer("1.000.000"), 1000000);
    assert_int_equal(integer("9223372036854775807"), INT64_MAX);
    assert_int_equal(integer("-9223372036854775808"), INT64_MIN);
}

static void doubtful_integers_are_refused_with_the_cause(void **state) {
    (void)state;
    const char *const cases[][2] = {
        {"4.096", "ambiguous"},      {"4.000", "ambiguous"},
        {"010", "leading zero"},     {"1.5", "not a whole"},
        {"1,16", "not a whole"},     {"1,16,64", "not a number"},
        {"4096,128", "not a whole"}, {"", "empty"},
        {"4k", "not a number"},      {"0x", "not a number"},
        {"4__096", "not a number"},  {"_4", "not a number"},
        {"-", "not a number"},       {"- 4", "not a number"},
        {"16 32", "not a number"},   {"9223372036854775808", "out of range"},
        {"1e18", "out of range"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t value = 0;
        assert_fails(number_integer(cases[i][0], &value, ERROR), STATUS_BAD_INPUT, cases[i][1]);
    }
}

static void the_decimal_mark_decides_only_what_is_ambiguous(void **state) {
    (void)state;
    const DecimalMark marks[] = {DECIMAL_UNKNOWN, DECIMAL_POINT, DECIMAL_COMMA};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        assert_true(real("0,125", marks[i]) == 0.125);
        assert_true(real(".5", marks[i]) == 0.5);
        assert_true(real("1,234.5", marks[i]) == 1234.5);
        assert_true(real("1.234,5", marks[i]) == 1234.5);
        assert_true(real("1.500e3", marks[i]) == 1500);
    }
    assert_true(real("1,500", DECIMAL_POINT) == 1500);
    assert_true(real("1.500", DECIMAL_POINT) == 1.5);
    assert_true(real("1,500", DECIMAL_COMMA) == 1.5);
    assert_true(real("1.500", DECIMAL_COMMA) == 1500);
    double value = 0;
    assert_fails(number_real_marked("1,500", DECIMAL_UNKNOWN, &value, ERROR), STATUS_BAD_INPUT,
                 "write 1500 for thousands, or 1.5000 for a fraction");
}

static void reals_are_finite(void **state) {
    (void)state;
    const char *const cases[] = {
        "inf", "nan", ".inf", "1e999", "1e", ".", "0x10", "5%", mangle_repeat("1", 500)};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double value = 0;
        assert_fails(number_real(cases[i], &value, ERROR), STATUS_BAD_INPUT, "'");
    }
}

static void durations_have_units_and_are_positive(void **state) {
    (void)state;
    const char *const spellings[] = {"90", "90s", "90 S", "1.5m", "1.5min", "90000ms", "0.025h"};
    double seconds = 0;
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        assert_ok(number_duration(spellings[i], &seconds, ERROR));
        assert_true(fabs(seconds - 90) < 1e-9);
    }
    assert_ok(number_duration("30d", &seconds, ERROR));
    assert_true(seconds == 30 * 86400);
    const char *const wrong[] = {"0", "-1s", "s", "", "5x", "1m30s", "1e308d"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_fails(number_duration(wrong[i], &seconds, ERROR), STATUS_BAD_INPUT, "such as 500ms");
}

static void sizes_have_decimal_and_binary_units(void **state) {
    (void)state;
    static const struct {
        const char *text;
        int64_t bytes;
    } SIZES[] = {{"0", 0},           {"4,096", 4096},        {"500MB", 500000000},
                 {"2g", 2000000000}, {"1.5 GiB", 3LL << 29}, {"1e9", 1000000000}};
    int64_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(SIZES); i++) {
        assert_ok(number_bytes(SIZES[i].text, &bytes, ERROR));
        assert_int_equal(bytes, SIZES[i].bytes);
    }
    const char *const wrong[] = {"", "-1", "GB", "5x", "0x", "1GB2", "1e300"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_fails(number_bytes(wrong[i], &bytes, ERROR), STATUS_BAD_INPUT, "is not a size");
}

static const char *grouped(int64_t value, char separator) {
    if (value < 1000)
        return arena_printf(ARENA, "%" PRId64, value);
    return arena_printf(ARENA, "%s%c%03" PRId64, grouped(value / 1000, separator), separator,
                        value % 1000);
}

static void printed_numbers_read_back_exactly(void **state) {
    (void)state;
    Random random = {1};
    for (int i = 0; i < 2000; i++) {
        uint64_t bits = random_next(&random);
        int64_t whole = (int64_t)(bits >> (1 + random_below(&random, 63)));
        assert_int_equal(integer(arena_printf(ARENA, "%" PRId64, -whole)), -whole);
        assert_int_equal(integer(grouped(whole, ",_ '"[i % 4])), whole);
        double fraction = ldexp(random_unit(&random), i % 200 - 100);
        assert_true(real(arena_printf(ARENA, "%.17g", fraction), DECIMAL_POINT) == fraction);
    }
}

static void what_reads_as_an_integer_reads_as_the_same_real(void **state) {
    (void)state;
    Random random = {2};
    int accepted = 0;
    for (int i = 0; i < 5000; i++) {
        const char *text = mangle_damage(&random, i % 2 ? "14,336" : "4096.0");
        int64_t value = 0;
        if (strchr(text, 'x') || !number_integer(text, &value, ERROR))
            continue;
        assert_true(real(text, DECIMAL_POINT) == (double)value);
        accepted++;
    }
    assert_true(accepted > 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(integers_read_as_people_type_them),
        TEST(doubtful_integers_are_refused_with_the_cause),
        TEST(the_decimal_mark_decides_only_what_is_ambiguous),
        TEST(reals_are_finite),
        TEST(durations_have_units_and_are_positive),
        TEST(sizes_have_decimal_and_binary_units),
        TEST(printed_numbers_read_back_exactly),
        TEST(what_reads_as_an_integer_reads_as_the_same_real),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
