// tunectl diff.
#include "kernels/gemm/gemm.h"
#include "tests/support/project.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <string.h>

// Writes old.json, and returns controls for new.json that are the same so far.
static Controls start(void) {
    Controls controls = project_make(".");
    copy_file("controls.json", "old.json");
    controls.path = "new.json";
    return controls;
}

static const char *diff(Controls *after) {
    assert_ok(controls_write(after, NULL, ERROR));
    return assert_exit(TUNECTL("diff", "old.json", "new.json"), 0).out;
}

static void set_speedup(Controls *controls, size_t shape, size_t variant, double ratio) {
    Dispatch *rule = &controls->dispatch[shape];
    rule->variant = variant;
    rule->evidence.rivals[RIVAL_DEFAULT].speedup = (Speedup){ratio, ratio - 0.02, ratio + 0.02};
}

static void times_of_the_same_code_are_no_change(void **state) {
    (void)state;
    Controls after = start();
    after.dispatch[0].evidence.time = (Timing){9000, 8990, 9010};
    set_speedup(&after, 0, 0, 1.5);
    const char *text = diff(&after);
    assert_contains(text, "3 shapes: same code (3).\n");
    assert_contains(text, "| same code | – | – | 2.000x → 1.500x | 2.01 → 9.00 |");
    assert_contains(text, "different runs");
}

static void other_code_is_judged_by_an_unchanged_rival(void **state) {
    (void)state;
    Controls after = start();
    set_speedup(&after, 0, 1, 2.2);
    set_speedup(&after, 1, 1, 2.03);
    set_speedup(&after, 2, 0, 1.8);
    const char *text = diff(&after);
    assert_contains(text, "3 shapes: **slower (1)**, **faster (1)**, no clear change (1).");
    assert_contains(text, "| `m=1 n=64 k=32` | **faster**: 1.100x [1.079, 1.121] by the default |");
    assert_contains(text,
                    "| `m=1 n=64 k=32` | `TILE=8 UNROLL=1` | `TILE=16 UNROLL=4 maxrregcount=32` |");
    assert_contains(TUNECTL("diff", "old.json", "new.json", "--json").out, "\"worse\":\t1");

    Digest source = after.kernels.items[0].sources.items[0].digest;
    after.kernels.items[0].sources.items[0].digest = after.variants.items[0].code;
    text = diff(&after);
    assert_contains(text, "3 shapes: not comparable (3).");
    assert_contains(text, "| `tiny_gemm: sources` |");
    after.kernels.items[0].sources.items[0].digest = source;
    size_t sources = after.kernels.items[0].sources.count;
    after.kernels.items[0].sources.count = 0;
    assert_null(strstr(diff(&after), "tiny_gemm: sources"));
    after.kernels.items[0].sources.count = sources;
    snprintf(after.device.name, sizeof after.device.name, "NVIDIA H200");
    assert_contains(diff(&after), "3 shapes: not comparable (3).");
}

static void controls_for_energy_are_judged_by_energy(void **state) {
    (void)state;
    Controls controls = start();
    controls.workload.minimize = METRIC_ENERGY;
    Evidence *evidence = &controls.dispatch[0].evidence;
    Comparison *fallback = &evidence->rivals[RIVAL_DEFAULT];
    evidence->energy = (Energy){1000, 990, 1010};
    fallback->energy = evidence->energy;
    fallback->energy_ratio = (Speedup){1, 0.99, 1.01};
    assert_ok(controls_write(&controls, NULL, ERROR));
    copy_file("new.json", "old.json");
    set_speedup(&controls, 0, 1, 1.5);
    fallback->energy_ratio = (Speedup){1.2, 1.19, 1.21};
    assert_contains(
        diff(&controls),
        "| **less energy**: 1.200x [1.178, 1.222] by the default | – | – | 1.000x → 1.200x |");
    assert_exit(TUNECTL("report", "new.json", "-o", "r.html"), 0);
    assert_contains(read_text("r.html"), "Calls per joule vs default</span><b>1.200×");
}

static void shapes_come_and_go_and_change_weight(void **state) {
    (void)state;
    Controls after = start();
    after.workload.shapes.items[2].shape.field[GEMM_M] = 1024;
    after.workload.shapes.items[2].weight = 77;
    assert_contains(diff(&after), "4 shapes: added (1), removed (1), same code (2).\n");
    after.workload.shapes.items[1].weight = 50;
    after.complete = false;
    const char *text = diff(&after);
    assert_contains(text, "The relative weights have changed.");
    assert_contains(text, "> **New file:** The search was interrupted");

    write_text("old.json", "");
    assert_contains(diff(&after), "3 shapes: added (3).");
    write_text("old.json", "{");
    assert_contains(assert_exit(TUNECTL("diff", "old.json", "new.json"), 2).err, "old.json:1");
    assert_exit(TUNECTL("diff", "none.json", "new.json"), 2);
}

static void users_text_stays_in_its_cell(void **state) {
    (void)state;
    Controls after = start();
    after.vendor = "`a|b`` <img src=x> \\| @all";
    assert_contains(diff(&after),
                    "| `vendor` | `none` | ``` `a\\|b`` <img src=x> \\ \\| @all ``` |\n");
}

static void a_large_change_fits_in_a_comment(void **state) {
    (void)state;
    enum {
        SHAPES = 2000
    };
    Controls after = start();
    WeightedShape entry = after.workload.shapes.items[2];
    Dispatch rule = after.dispatch[2];
    after.workload.shapes.count = 0;
    after.dispatch = NEW_ARRAY(ARENA, Dispatch, SHAPES);
    for (size_t i = 0; i < SHAPES; i++) {
        entry.shape.field[GEMM_M]++;
        PUSH(ARENA, &after.workload.shapes, entry);
        after.dispatch[i] = rule;
    }
    const char *text = diff(&after);
    assert_contains(text, "And 1943 more");
    assert_true(strlen(text) < 65536);
}

static void energy_is_shown_as_sustained_and_the_whole_card_as_all_sms(void **state) {
    (void)state;
    Controls after = start();
    after.workload.minimize = METRIC_ENERGY;
    assert_contains(diff(&after), "minimize=energy cache=cold regime=sustained sms=all");
    assert_string_equal(workload_conditions(ARENA, &after.workload),
                        "minimize=energy cache=cold regime=burst sms=0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(times_of_the_same_code_are_no_change),
        TEST(other_code_is_judged_by_an_unchanged_rival),
        TEST(controls_for_energy_are_judged_by_energy),
        TEST(shapes_come_and_go_and_change_weight),
        TEST(users_text_stays_in_its_cell),
        TEST(a_large_change_fits_in_a_comment),
        TEST(energy_is_shown_as_sustained_and_the_whole_card_as_all_sms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
