// The layout of the terminal's tables.
#include "base/random.h"
#include "cli/frame/table.h"
#include "tests/support/support.h"

#include <string.h>

static const char *written(const Table *table) {
    FILE *stream = fopen("table.txt", "w");
    assert_non_null(stream);
    table_write(table, stream);
    assert_int_equal(fclose(stream), 0);
    return read_text("table.txt");
}

static const char *repeated(char letter, size_t length) {
    return memset(NEW_ARRAY(ARENA, char, length + 1), letter, length);
}

static Table labelled(const char *label) {
    const char *cells[] = {"shape", "winner", "us", label, "v0", "9.79", "", "v10", "115.07"};
    Table table = {ARENA, "llr"};
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        table_add(&table, "%s", cells[i]);
    return table;
}

static void a_table_that_fits_has_a_line_for_each_row(void **state) {
    (void)state;
    Table table = labelled("m=16");
    assert_string_equal(written(&table), "shape  winner      us\n"
                                         "m=16   v0        9.79\n"
                                         "       v10     115.07\n");
    table = labelled(repeated('m', TABLE_WIDTH - strlen("  winner  115.07")));
    assert_contains(written(&table), "m  v0        9.79\n");
}

static void a_long_label_stands_above_its_figures(void **state) {
    (void)state;
    const char *label = repeated('m', TABLE_WIDTH - strlen("  winner  115.07") + 1);
    Table table = labelled(label);
    assert_string_equal(written(&table), arena_printf(ARENA,
                                                      "shape\n"
                                                      "    winner      us\n"
                                                      "%s\n"
                                                      "    v0        9.79\n"
                                                      "    v10     115.07\n",
                                                      label));
}

static void text_stays_beside_its_figure_under_a_long_label(void **state) {
    (void)state;
    const char *label = repeated('m', TABLE_WIDTH - strlen("  1.065x  wide"));
    const char *cells[] = {"shape",      "gain", "pass",   label, "1.065x",
                           "sink=waits", "",     "1.010x", "wide"};
    Table table = {ARENA, "lrl"};
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        table_add(&table, "%s", cells[i]);
    assert_contains(written(&table), "m\n    1.065x  sink=waits\n    1.010x  wide\n");
}

static void a_long_name_at_the_end_moves_alone(void **state) {
    (void)state;
    const char *name = repeated('k', TABLE_WIDTH - strlen("launches "));
    const char *cells[] = {"launches", "kernel", "12", name, "3", "scale"};
    Table table = {ARENA, "rl"};
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        table_add(&table, "%s", cells[i]);
    assert_string_equal(written(&table), arena_printf(ARENA,
                                                      "launches  kernel\n"
                                                      "      12\n"
                                                      "    %s\n"
                                                      "       3  scale\n",
                                                      name));
}

static void every_cell_is_kept_in_order_and_within_the_width(void **state) {
    (void)state;
    Random random = {1};
    for (int round = 0; round < 300; round++) {
        size_t columns = 1 + random_below(&random, 10);
        size_t longest = 1 + random_below(&random, TABLE_WIDTH + 20);
        char *align = NEW_ARRAY(ARENA, char, columns + 1);
        for (size_t i = 0; i < columns; i++)
            align[i] = random_below(&random, 2) && longest < TABLE_WIDTH / 2 ? 'r' : 'l';
        Table table = {ARENA, align};
        for (size_t i = 0; i < 3 * columns; i++)
            table_add(&table, "%s", repeated((char)('A' + i), random_below(&random, longest + 1)));

        Text found = {.arena = ARENA};
        Strings lines = text_split(ARENA, written(&table), '\n');
        for (size_t i = 0; i < lines.count; i++) {
            Strings words = text_split(ARENA, lines.items[i], ' ');
            size_t cells = 0;
            for (size_t j = 0; j < words.count; j++) {
                text_printf(&found, "%s", words.items[j]);
                cells += *words.items[j] != '\0';
            }
            assert_true(strlen(lines.items[i]) <= TABLE_WIDTH || cells == 1);
        }
        Text expected = {.arena = ARENA};
        for (size_t i = 0; i < table.cells.count; i++)
            text_printf(&expected, "%s", table.cells.items[i]);
        assert_string_equal(text_string(&found), text_string(&expected));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_table_that_fits_has_a_line_for_each_row),
        TEST(a_long_label_stands_above_its_figures),
        TEST(text_stays_beside_its_figure_under_a_long_label),
        TEST(a_long_name_at_the_end_moves_alone),
        TEST(every_cell_is_kept_in_order_and_within_the_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
