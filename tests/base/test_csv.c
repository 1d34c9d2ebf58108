#include "base/formats/csv.h"
#include "tests/support/mangle.h"
#include "tests/support/support.h"

#include <string.h>

static bool try_parse(Bytes content, CsvTable *table) {
    static const char *const KEYS[] = {"m", "n"};
    return csv_parse(ARENA, "t.csv", content, KEYS, COUNT_OF(KEYS), table, ERROR);
}

static CsvTable parse(const char *text) {
    CsvTable table;
    assert_ok(try_parse((Bytes){text, strlen(text)}, &table));
    return table;
}

static void assert_refused(const char *text, const char *message) {
    CsvTable table;
    assert_fails(try_parse((Bytes){text, strlen(text)}, &table), STATUS_BAD_INPUT, message);
}

// The rows as "1|2/3|4/".
static const char *show(CsvTable table) {
    Text text = {.arena = ARENA};
    for (size_t i = 0; i < table.rows.count; i++) {
        for (size_t j = 0; j < table.columns; j++)
            text_printf(&text, "%s%c", table.rows.items[i].cells[j],
                        j + 1 < table.columns ? '|' : '/');
    }
    return text_string(&text);
}

static void tables_as_people_save_them_read_like_clean_ones(void **state) {
    (void)state;
    const char *const files[] = {
        "m,n\n1,2\n3,4\n",
        "M;N\n1;2\n3;4",
        "m\tn\n1\t2\n3\t4\n",
        " m , n \n 1 , 2\n\"3\" , \" 4\"\n",
        "Shapes, \"final\n\nsep=;\nm;n;;\n;;;\n1;2;;\n\n3;4\n",
        "m,n\n1,2\nM,N\n3,4\n",
        "\"m\",\"n\"\n1,2\n# c\n3,4\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        CsvTable table = parse(files[i]);
        assert_string_equal(show(table), "1|2/3|4/");
        assert_int_equal(csv_column(&table, "n"), 1);
        assert_int_equal(csv_column(&table, "k"), -1);
    }
}

static void rows_keep_their_lines_and_comments_are_collected(void **state) {
    (void)state;
    CsvTable table = parse("# a,m\nm,n\n\"x\ny\",1\n\n#b\n2\n#N/A,3\n");
    assert_string_equal(show(table), "x\ny|1/2|/#N/A|3/");
    assert_int_equal(table.header.line, 2);
    assert_int_equal(table.rows.items[0].line, 3);
    assert_int_equal(table.rows.items[1].line, 7);
    assert_int_equal(table.comments.count, 2);
    assert_string_equal(table.comments.items[0], " a,m");
}

static void malformed_tables_name_line_and_cause(void **state) {
    (void)state;
    assert_refused("", "t.csv:1: no header");
    assert_refused("1,2\n", "one of: m, n");
    assert_refused("m,n\n1,4,096\n", "t.csv:2: 3 cells, but the header on line 1 has 2");
    assert_refused("m,n\n1,2\n\"3,4\n5,6\n", "t.csv:3: a quote is never closed");
    assert_refused("m,n\n\"1\"2,3\n", "t.csv:2: text follows a closing quote");
    assert_refused("m,n,M\n", "two columns are named 'M'");
    assert_refused("title\n1,2\nm,n\n3,4\n", "t.csv:2: a row of data stands above the header");
    assert_refused(mangle_repeat("m,", CSV_MAX_COLUMNS + 1), "limit of 1000 columns");
}

static void a_last_row_is_cut_if_it_is_the_shortest_and_has_no_line_end(void **state) {
    (void)state;
    assert_refused("m,n,k\n1,2,3\n4,5", "t.csv:3: the file is cut short in this row");
    assert_refused("m,n,k\n1,2,\n4,5", "which has 2 of 3 cells");
    assert_refused("m,n,k\n4", "t.csv:2: the file is cut short");
    assert_string_equal(show(parse("m,n,k\n1,2,3\n4,5\n")), "1|2|3/4|5|/");
    assert_string_equal(show(parse("m,n,k\n1,2,3\n4,5,")), "1|2|3/4|5|/");
    assert_string_equal(show(parse("m,n,k\n1,2\n4,5")), "1|2|/4|5|/");
    assert_string_equal(show(parse("m,n,k,,\n1,2,3,,\n4,5,6")), "1|2|3/4|5|6/");
}

static void a_hash_may_name_a_column_and_makes_a_whole_row_doubtful(void **state) {
    (void)state;
    assert_string_equal(show(parse("#;m\n1;2\n")), "1|2/");
    assert_string_equal(show(parse("#,m\nm,n\n1,2\n")), "1|2/");
    assert_null(csv_doubt(ARENA, (CsvTable[]){parse("m,n\n# 1,2\n#3\n#a,b\n\"#1\",2\n")}));
    assert_contains(csv_doubt(ARENA, (CsvTable[]){parse("m,n\n1,2\n#1,2\n#a,3\n")}),
                    "2 whole rows start with # and are left out, the first on line 3");
}

static DecimalMark mark_of(const char *text) {
    CsvTable table = parse(text);
    return csv_decimal_mark(&table, 1);
}

static void a_column_shows_its_decimal_mark(void **state) {
    (void)state;
    assert_int_equal(mark_of("m,n\n1,1.500\n"), DECIMAL_POINT);
    assert_int_equal(mark_of("m;n\n1;1.500\n"), DECIMAL_UNKNOWN);
    assert_int_equal(mark_of("m;n\n1;1.500\n2;0,5\n"), DECIMAL_COMMA);
    assert_int_equal(mark_of("m;n\n1;1.500\n2;0.5\n"), DECIMAL_POINT);
    assert_int_equal(mark_of("m,n\n1,\"0,5\"\n2,0.5\n"), DECIMAL_UNKNOWN);
}

static void long_files_and_long_cells_are_read_whole(void **state) {
    (void)state;
    const char *cell = mangle_repeat("12345 ", 400000);
    write_text("t.csv", arena_printf(ARENA, "m,n\n%s3,%s\n", mangle_repeat("1,2\n", 20000), cell));
    CsvTable table;
    assert_ok(csv_read(ARENA, "t.csv", WORDS("m"), 1, &table, ERROR));
    assert_int_equal(table.rows.count, 20001);
    assert_int_equal(strlen(table.rows.items[20000].cells[1]), strlen(cell) - 1);
}

static const char *random_cell(Random *random) {
    static const char EDGES[] = "a1,;\"#";
    static const char INSIDE[] = "a1,;\"# \t\n";
    Text cell = {.arena = ARENA};
    size_t length = 1 + random_below(random, 6);
    for (size_t i = 0; i < length; i++) {
        const char *choices = i == 0 || i + 1 == length ? EDGES : INSIDE;
        text_append(&cell, choices + random_below(random, strlen(choices)), 1);
    }
    return cell.data;
}

static void written_cells_read_back_in_every_encoding(void **state) {
    (void)state;
    Random random = {1};
    for (size_t i = 0; i < 300; i++) {
        char separator = ",;\t"[random_below(&random, 3)];
        Text file = {.arena = ARENA};
        Text expected = {.arena = ARENA};
        text_printf(&file, "m%cn\n", separator);
        for (int j = 0; j < 8; j++) {
            const char *cell = random_cell(&random);
            csv_append_cell(&file, cell);
            text_printf(&file, "%c", j % 2 ? '\n' : separator);
            text_printf(&expected, "%s%c", cell, j % 2 ? '/' : '|');
        }
        CsvTable table;
        assert_ok(try_parse(mangle_encode(file.data, i % MANGLE_ENCODINGS), &table));
        assert_string_equal(show(table), expected.data);
    }
}

static void damaged_files_parse_or_are_refused_with_a_line(void **state) {
    (void)state;
    Random random = {2};
    for (int i = 0; i < 3000; i++) {
        const char *text =
            mangle_damage(&random, "title\n# c\nm,\"n\",k\n1,\"a\"\"b\",3\n4,5,\"6\"");
        CsvTable table;
        if (try_parse((Bytes){text, strlen(text)}, &table))
            assert_non_null(show(table));
        else
            assert_in_range(ERROR->message[strlen("t.csv:")], '1', '9');
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(tables_as_people_save_them_read_like_clean_ones),
        TEST(rows_keep_their_lines_and_comments_are_collected),
        TEST(malformed_tables_name_line_and_cause),
        TEST(a_last_row_is_cut_if_it_is_the_shortest_and_has_no_line_end),
        TEST(a_hash_may_name_a_column_and_makes_a_whole_row_doubtful),
        TEST(a_column_shows_its_decimal_mark),
        TEST(long_files_and_long_cells_are_read_whole),
        TEST(written_cells_read_back_in_every_encoding),
        TEST(damaged_files_parse_or_are_refused_with_a_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
