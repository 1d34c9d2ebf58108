// What search, merge, diff, report, inspect and bench make of ranges.
#include "kernels/attention/attention.h"
#include "kernels/gemm/gemm.h"
#include "kernels/shape.h"
#include "tests/support/project.h"
#include "tests/support/random.h"
#include "tests/support/support.h"

#include <string.h>

#define DOUBLE build_path("tests/tunectl-double")
#define SEARCH(...)                                                                                \
    assert_exit(RUN(DOUBLE, "search", "objective.yaml", "--trials", "40", "-o", __VA_ARGS__), 0)

static void write_project(const char *sizes) {
    project_write(".");
    write_text("objective.yaml",
               arena_printf(ARENA,
                            "name: tiny\nop: gemm\nkernel: kernel/tiny.yaml\ndtype: f32\n"
                            "shapes: [{m: %s, n: 64, k: 32}]\n",
                            sizes));
}

static size_t count_of(const char *text, const char *part) {
    size_t count = 0;
    for (text = strstr(text, part); text; text = strstr(text + 1, part))
        count++;
    return count;
}

// Writes old.json, and returns controls for new.json that are the same so far. Their one band is
// m=9..16. Its anchor and its row for m=12..16 have v0. Only its row for m=9..11 has v1.
static Controls start(void) {
    write_project("[9..16, 512]");
    Controls controls = project_tune("objective.yaml", "old.json");
    controls.workload.shapes.count = 1;
    controls.vendor = "Double 1.0";
    Dispatch *rule = controls.dispatch;
    rule->evidence.rivals[RIVAL_VENDOR_FIRST] = (Comparison){true, {3, 2, 4}, {1.5, 1.4, 1.6}};
    Box band = entry_box(controls.workload.shapes.items);
    TableRow rows[] = {{band, 1, false, {100, 0.5}, {100, 1.28}},
                       {band, 0, true, {100, 1.21}, {100, 1.44}}};
    rows[0].box.to.field[GEMM_M] = 11;
    rows[1].box.from.field[GEMM_M] = 12;
    rule->table.made = true;
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        PUSH(ARENA, &rule->table.rows, rows[i]);
    write_project("9..16");
    assert_ok(controls_write(&controls, NULL, ERROR));
    controls.path = "new.json";
    return controls;
}

static const char *diff(Controls *after) {
    assert_ok(controls_write(after, NULL, ERROR));
    return assert_exit(TUNECTL("diff", "old.json", "new.json"), 0).out;
}

static const char *report(Controls *controls) {
    static const char *const FORBIDDEN[] = {"<script", "url(", "nan", "inf%", "inf×", "(null)"};
    assert_ok(controls_write(controls, NULL, ERROR));
    assert_exit(TUNECTL("report", controls->path, "-o", "r.html"), 0);
    const char *page = read_text("r.html");
    for (size_t i = 0; i < COUNT_OF(FORBIDDEN); i++)
        assert_null(strstr(page, FORBIDDEN[i]));
    return page;
}

// Without white space.
static const char *json_of(Run run) {
    cJSON *json = cJSON_Parse(assert_exit(run, 0).out);
    assert_non_null(json);
    char *printed = cJSON_PrintUnformatted(json);
    const char *text = arena_strdup(ARENA, printed);
    cJSON_free(printed);
    cJSON_Delete(json);
    return text;
}

static void search_and_merge_print_a_row_for_a_range_and_none_for_its_bands(void **state) {
    (void)state;
    write_project("[1..300, 512]");
    SEARCH("1.json", "--shard", "1/2");
    SEARCH("2.json", "--shard", "2/2");
    const char *texts[] = {
        SEARCH("c.json").out,
        assert_exit(TUNECTL("merge", "1.json", "2.json", "-o", "m.json"), 0).out};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_int_equal(count_of(texts[i], "\nm="), 3);
        assert_contains(texts[i], "\nm=1 n=64 k=32 ");
        assert_contains(texts[i], "\nm=512 n=64 k=32 ");
        assert_contains(texts[i], "\nm=1..300 n=64 k=32 ");
        assert_in_range(count_of(texts[i], " tiny_gemm TILE"), 1, 2);
        assert_contains(texts[i], "Over the ranges: ");
        assert_contains(texts[i], " of the calls run on own kernels.\n");
        assert_contains(texts[i], "The ranges have 14 bands, ");
        assert_contains(texts[i], "Against Double 1.0, on the tuned shapes: ");
    }
    write_project("[1, 512]");
    Run run = SEARCH("plain.json");
    assert_null(strstr(run.out, "range"));
    assert_null(strstr(run.out, "tuned shapes"));
    assert_null(strstr(SEARCH("plain.json", "--json").out, "range"));
}

static void json_has_the_summaries_and_the_tables(void **state) {
    (void)state;
    start();
    const char *json = json_of(TUNECTL("report", "old.json", "-o", "r.html", "--json"));
    assert_contains(
        json,
        "\"table\":[{\"from\":{\"m\":9,\"median_ns\":100,\"speedup\":0.5},"
        "\"to\":{\"m\":11,\"median_ns\":100,\"speedup\":1.28},\"variant\":1,\"wins\":false},");
    assert_contains(json,
                    "\"from\":{\"m\":9},\"has_gaps\":false,\"geometric_mean_speedup\":1.0524,"
                    "\"with_hand_over\":1.1642,\"lowest_speedup\":0.5,\"lowest_at\":{\"m\":9,");
    assert_contains(json,
                    "\"own_share\":0.5477,\"uncovered_share\":0,\"unraced_share\":0,\"bands\":1,"
                    "\"rows\":2,\"probes\":4,\"variants\":2}");
}

static void another_table_is_a_change_and_other_probes_are_none(void **state) {
    (void)state;
    Controls after = start();
    TableRow *rows = after.dispatch[0].table.rows.items;
    rows[0].from.speedup = 0.72;
    const char *text = diff(&after);
    assert_contains(text, "1 shape: same code (1).");
    assert_contains(text, "| `m=9..16 n=64 k=32` | 1.052x → 1.143x | 1.164x | 0.500x at `m=9` → "
                          "0.720x at `m=9` | 54.8% | 0% | 2 | 2 |\n");
    assert_null(strstr(text, "Stretch"));

    rows[0] = (TableRow){rows[0].box, 1, true, {100, 1.1}, {100, 1.1}};
    rows[1] = (TableRow){rows[1].box, 1, true, {100, 1.1}, {100, 1.1}};
    text = diff(&after);
    assert_contains(text, "1 shape: other band or table (1).");
    assert_contains(text, "| `m=16 n=64 k=32` | other band or table: `m=9..16 n=64 k=32` |");
    assert_contains(text, "| `m=12..16 n=64 k=32` | 0.833x | own kernel | 1.320x → 1.100x | "
                          "`TILE=8 UNROLL=1` | `TILE=16 UNROLL=4 maxrregcount=32` |\n"
                          "| `m=9..11 n=64 k=32` | 1.100x | cuBLASLt → own kernel | 0.800x → "
                          "1.100x | | the same code |\n");
    assert_null(strstr(text, "What changed in the winners"));
    const char *json = json_of(TUNECTL("diff", "old.json", "new.json", "--json"));
    assert_contains(json, "\"same\":0,\"table\":1}");
    assert_contains(json,
                    "\"from\":{\"m\":12},\"speedup\":0.8333,\"old\":{\"kernel\":\"tiny_gemm\"");
}

static void a_range_that_moves_or_goes_is_a_change(void **state) {
    (void)state;
    Controls after = start();
    after.workload.shapes.items[0].from.field[GEMM_M] = 7;
    assert_contains(diff(&after), "other band or table (1)");
    after.workload.shapes.items[0].from.field[GEMM_M] = 10;
    after.dispatch[0].table.rows.items[0].box.from.field[GEMM_M] = 10;
    const char *text = diff(&after);
    assert_contains(text, "| `m=9..16 n=64 k=32` → `m=10..16 n=64 k=32` |");
    assert_contains(text, "| `m=9 n=64 k=32` | – | cuBLASLt → no row | 0.500x → – |");

    after.workload.shapes.items[0].from = (Shape){0};
    after.dispatch[0].table = (BandTable){0};
    after.format_1 = true;
    text = diff(&after);
    assert_contains(text, "| `m=9..16 n=64 k=32` → none |");
    assert_contains(text, "| `format` | `2` | `1` |\n| `untuned shapes get` | ");

    copy_file("old.json", "new.json");
    write_text("old.json", "");
    assert_contains(assert_exit(TUNECTL("diff", "old.json", "new.json"), 0).out,
                    "| none → `m=9..16 n=64 k=32` | 1.052x | 1.164x |");
}

static void the_report_draws_each_row_and_names_its_variant(void **state) {
    (void)state;
    Controls controls = start();
    controls.kernels.items[0].name = "<script>";
    const char *page = report(&controls);
    assert_contains(page, "<b>1.052×</b><span>geometric mean over the ranges");
    assert_contains(page, "<line class=\"handed\" x1=\"0.00%\"");
    assert_contains(page, "m=9..11: 0.500× to 1.280×, handed over · v1 &#60;script&#62; TILE=16");
    assert_int_equal(count_of(page, "<line class=\"own\""), 1);
    assert_int_equal(count_of(page, "<circle class=\"anchor\""), 1);
    assert_contains(page, " of the time, for m=9..16 · v0");
    assert_contains(page, "</code> (in a range)");

    controls.variants.items[1].tuned_only = true;
    page = report(&controls);
    assert_null(strstr(page, "<line class=\"handed\""));
    assert_contains(page, "no row for 45.2% of the calls");

    controls.dispatch[0].evidence = (Evidence){0};
    controls.dispatch[0].table = (BandTable){0};
    assert_contains(report(&controls), "Where it is grey, cuBLASLt was not raced.");
}

// Puts the objective's shapes into the controls. Each band gets two rows with made-up probes.
static void adopt(Controls *controls, const char *text, uint64_t seed) {
    Objective objective = {0};
    Random random = {seed};
    write_text("other.yaml", text);
    assert_ok(objective_read(ARENA, "other.yaml", NULL, &objective, ERROR));
    const Workload *workload = &objective.workload;
    size_t field = workload->op == &GEMM ? (size_t)GEMM_M : (size_t)ATTENTION_KV_LEN;
    Evidence evidence = controls->dispatch[0].evidence;
    controls->workload = *workload;
    controls->dispatch = NEW_ARRAY(ARENA, Dispatch, workload->shapes.count);
    for (size_t i = 0; i < controls->variants.count; i++)
        controls->variants.items[i].form =
            shape_form(workload->op, &workload->shapes.items[0].shape);
    for (size_t i = 0; i < workload->shapes.count; i++) {
        Dispatch *rule = &controls->dispatch[i];
        *rule = (Dispatch){random_below(&random, 2), evidence,
                           .table.made = entry_is_band(&workload->shapes.items[i])};
        Box band = entry_box(&workload->shapes.items[i]);
        Box halves[] = {band, band};
        halves[0].to.field[field] = (band.from.field[field] + band.to.field[field]) / 2;
        halves[1].from.field[field] = halves[0].to.field[field] + 1;
        for (size_t j = 0; rule->table.made && j < COUNT_OF(halves); j++) {
            double speedup = 0.9 + 0.4 * random_unit(&random);
            PUSH(ARENA, &rule->table.rows,
                 (TableRow){halves[j],
                            random_below(&random, 2),
                            speedup > 1,
                            {100, speedup},
                            {100, 1.05 * speedup}});
        }
    }
}

static void several_sizes_give_a_heat_map_over_the_two_widest(void **state) {
    (void)state;
    Controls controls = start();
    adopt(&controls,
          "name: a\nop: attention\ndtype: bf16\nheads: 32\nhead_dim: 128\nshapes:\n"
          "  - {batch: 1..128, q_len: 1, kv_len: 128..32768}\n"
          "  - {batch: 1..4, q_len: 16..2048, kv_len: 2048..32768}\n",
          1);
    const char *page = report(&controls);
    size_t rows = 2 * controls.workload.shapes.count;
    assert_int_equal(count_of(page, "<rect class=\"cell own\"") +
                         count_of(page, "<rect class=\"cell handed\""),
                     rows);
    assert_contains(page, "<div class=\"axis\">batch</div>");
    assert_contains(page, "<div class=\"axis x\">kv_len</div>");
    assert_contains(
        page, "<div class=\"axis\">kv_len, with the slowest row over all of batch on top</div>");
    assert_contains(page, "<div class=\"axis x\">q_len</div>");
}

static void the_most_bands_fit_in_a_page_and_in_a_comment(void **state) {
    (void)state;
    Text objective = {.arena = ARENA};
    text_printf(&objective, "name: g\nop: gemm\ndtype: bf16\nshapes:\n");
    for (int i = 1; i <= 333; i++)
        text_printf(&objective, "  - {m: 1..8192, n: %d, k: 4096}\n", 128 * i);
    Controls controls = start();
    controls.variants.items[0].params = arena_printf(ARENA, "A%0150d=1", 1);
    controls.variants.items[1].params = arena_printf(ARENA, "A%0150d=1", 2);
    adopt(&controls, objective.data, 1);
    const char *page = report(&controls);
    assert_contains(page, "These are the 16 of 333 ranges that take the most time.");
    assert_in_range(strlen(page), 1, 1 << 20);
    copy_file("new.json", "old.json");
    adopt(&controls, objective.data, 2);
    const char *text = diff(&controls);
    assert_int_equal(count_of(text, "more, which `--json` lists"), 5);
    assert_in_range(strlen(text), 1, 65536);
}

static void inspect_shows_a_variant_that_only_a_table_has(void **state) {
    (void)state;
    start();
    assert_contains(assert_exit(TUNECTL("inspect", "old.json", "--variant", "1"), 0).out,
                    "m=9..11 n=64 k=32 dtype=f32 (a row, at its largest)\n        0  1x4x1");
    assert_contains(json_of(TUNECTL("inspect", "old.json", "--json")),
                    "\"shape\":\"m=11 n=64 k=32 dtype=f32\",\"twin\":false,\"row\":\"m=9..11 ");
}

static Run bench_wrong_on(int m, const char *option) {
    return RUN("env", arena_printf(ARENA, "WRONG_ON=m=%d n=64 k=32 dtype=f32", m), DOUBLE, "bench",
               "new.json", option);
}

static void bench_verifies_both_corners_of_each_row_and_repeats_no_probe(void **state) {
    (void)state;
    Controls controls = start();
    assert_ok(controls_write(&controls, NULL, ERROR));
    const char *text = assert_exit(RUN(DOUBLE, "bench", "new.json"), 0).out;
    assert_contains(text, "\nm=16 n=64 k=32\n    v0 ");
    assert_contains(text, "Verified 2 rows of the ranges' tables");
    assert_null(strstr(text, "hand-over"));
    const char *json = json_of(RUN(DOUBLE, "bench", "new.json", "--json"));
    assert_contains(json, "\"verified_rows\":2");
    assert_null(strstr(json, "\"ranges\""));
    assert_null(strstr(json, "\"table\""));

    assert_contains(
        assert_exit(bench_wrong_on(9, "--once"), 1).err,
        "v1 on m=9 n=64 k=32 dtype=f32, in its row for m=9..11 n=64 k=32 dtype=f32: wrong values");
    assert_contains(assert_exit(bench_wrong_on(11, "--rounds=6"), 1).err, "v1 on m=11 ");
    assert_contains(assert_exit(bench_wrong_on(12, "--once"), 1).err, "v0 on m=12 ");
    controls.variants.items[1].tuned_only = true;
    assert_ok(controls_write(&controls, NULL, ERROR));
    assert_contains(assert_exit(bench_wrong_on(9, "--once"), 0).out, "Verified 1 row ");
}

static void required_trials_are_counted_on_top_of_the_limit(void **state) {
    (void)state;
    write_project("1..64");
    Run run =
        assert_exit(RUN(DOUBLE, "search", "objective.yaml", "--trials", "2", "-o", "c.json"), 0);
    assert_contains(run.err, " on top of --trials), ");
    assert_null(strstr(run.err, "8/2 trials"));
}

static void a_replay_names_an_anchor_that_was_only_probed(void **state) {
    (void)state;
    write_project("9..24");
    SEARCH("c.json", "--record", "r.csv");
    assert_contains(read_text("r.csv"), "\nprobe,m=17 ");
    write_project("9..17");
    Run run = TUNECTL("search", "objective.yaml", "-o", "d.json", "--replay", "r.csv");
    assert_contains(assert_exit(run, 2).err,
                    "r.csv has no trial of the objective's kernels on m=17 ");
    write_project("9..20");
    run = TUNECTL("search", "objective.yaml", "-o", "d.json", "--replay", "r.csv");
    assert_contains(assert_exit(run, 2).err,
                    "m=20 n=64 k=32 dtype=f32, where a band of the range ends");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(search_and_merge_print_a_row_for_a_range_and_none_for_its_bands),
        TEST(json_has_the_summaries_and_the_tables),
        TEST(another_table_is_a_change_and_other_probes_are_none),
        TEST(a_range_that_moves_or_goes_is_a_change),
        TEST(the_report_draws_each_row_and_names_its_variant),
        TEST(several_sizes_give_a_heat_map_over_the_two_widest),
        TEST(the_most_bands_fit_in_a_page_and_in_a_comment),
        TEST(inspect_shows_a_variant_that_only_a_table_has),
        TEST(bench_verifies_both_corners_of_each_row_and_repeats_no_probe),
        TEST(required_trials_are_counted_on_top_of_the_limit),
        TEST(a_replay_names_an_anchor_that_was_only_probed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
