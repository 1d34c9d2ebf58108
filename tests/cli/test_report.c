// tunectl report, and what it reads from a search's trials.
#include "cli/print/label.h"
#include "kernels/gemm/gemm.h"
#include "kernels/peak.h"
#include "search/analysis/trial_summary.h"
#include "tests/support/model_gpu.h"
#include "tests/support/project.h"
#include "tests/support/support.h"

#include <math.h>
#include <string.h>

static Outcome spare_faults(Stage stage, const Candidate *candidate, const Shape *shape) {
    (void)stage;
    bool faults = model_param(candidate, "SPARE") == 1 && shape->field[GEMM_M] == 1;
    return faults ? OUTCOME_ILLEGAL_ACCESS : OUTCOME_OK;
}

// Leaves controls.json, run.csv and the cache, with 36 trials of which 6 failed.
static void search(void) {
    project_write(".");
    edit_file("kernel/tiny.yaml", "flags:\n  maxrregcount: [default, 32]", "flags: {}");
    ModelGpu *gpu = model_gpu();
    gpu->outcome = spare_faults;
    SearchOptions options = model_recording_options(gpu, "objective.yaml");
    SearchResult result;
    assert_ok(model_search(&options, &result));
    assert_ok(recording_write(options.recording, "run.csv", ERROR));
    Controls *controls = &result.controls;
    controls->path = "controls.json";
    controls->name = "tiny";
    controls->objective = "objective.yaml";
    controls->effort.strategy = "model";
    assert_ok(controls_write(controls, NULL, ERROR));
}

// Also checks that the page needs nothing else, and that its figures are numbers.
static const char *read_page(void) {
    static const char *const FORBIDDEN[] = {
        "<script", "<img", "<link", "url(", "http:", "https:", "nan", "inf%", "inf×", "(null)"};
    const char *page = read_text("r.html");
    for (size_t i = 0; i < COUNT_OF(FORBIDDEN); i++) {
        if (strstr(page, FORBIDDEN[i]))
            fail_msg("the page holds '%.80s'", strstr(page, FORBIDDEN[i]));
    }
    return page;
}

static void the_cache_and_a_recording_tell_the_same(void **state) {
    (void)state;
    search();
    Run runs[] = {TUNECTL("report", "controls.json", "-o", "cached.html"),
                  TUNECTL("report", "controls.json", "-o", "r.html", "--recording", "run.csv")};
    const char *pages[] = {read_text("cached.html"), read_page()};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        assert_contains(assert_exit(runs[i], 0).out, "3 shapes, 36 trials");
        assert_string_equal(runs[i].err, "");
        assert_contains(pages[i], "6 of 36 trials failed");
        assert_contains(pages[i], "6 × illegal access");
        assert_contains(pages[i], "<em>slower on 2 of 3</em>");
        assert_contains(pages[i], "only the highest rates measured here");
        assert_null(strstr(pages[i], "none is of the code that ships"));
    }
    assert_contains(pages[0], "The cache has no trials that did not compile");
    const char *progress[] = {strstr(pages[0], "class=\"total\""),
                              strstr(pages[1], "class=\"total\"")};
    assert_memory_equal(progress[0], progress[1], strcspn(progress[0], ">"));

    edit_file("run.csv", "as scripted", "<script>alert('x')</script>");
    edit_file("run.csv", "TILE=32 UNROLL=4 SPARE=0", "<img>=32 <img>=4 SPARE=<link>");
    assert_exit(TUNECTL("report", "controls.json", "-o", "r.html", "--recording", "run.csv"), 0);
    assert_contains(read_page(), "&#60;script&#62;alert(&#39;x&#39;)");
    edit_file("run.csv", "NVIDIA H100", "NVIDIA H200");
    Run run = TUNECTL("report", "controls.json", "-o", "r.html", "--recording", "run.csv");
    assert_contains(assert_exit(run, 2).err, "run.csv is of gemm on NVIDIA H200");
}

static void controls_alone_give_a_page_that_says_what_is_missing(void **state) {
    (void)state;
    Controls controls = project_make(".");
    controls.vendor = "<script>";
    controls.kernels.items[0].name = "\"><img>";
    controls.dispatch[0].evidence = (Evidence){0};
    assert_ok(controls_write(&controls, NULL, ERROR));
    Run run = assert_exit(TUNECTL("report", "controls.json", "-o", "r.html", "--json"), 0);
    assert_contains(run.out, "\"trials_from\":\t\"none\"");
    assert_contains(run.err, "--recording");
    assert_contains(read_page(), "Not shown. This needs the search's trials");
    assert_contains(read_page(), "raced on 2 of 3 shapes");

    assert_exit(TUNECTL("report", "controls.json", "-o", "r.html", "--cache", "none.db"), 2);
    assert_contains(assert_exit(TUNECTL("report", "controls.json", "-o", "./controls.json"), 2).err,
                    "would replace an input");
}

static void trial_summary_gives_the_progress_and_each_values_cost(void **state) {
    (void)state;
    Controls controls = project_make("."); // weights 100, 10 and 1
    PastTrial trials[] = {
        {.shape = 0, .params = "A=16 B=1 C=0", "", .ns = 20},
        {.shape = 1, .params = "A=16 B=1 C=0", "", .ns = 100},
        {.shape = 0, .params = "A=8 B=1 C=0", "", .ns = 10},
        {.shape = 0, .params = "A=8 B=2 C=0", "", .ns = 11},
        {.shape = 1, .params = "A=32 B=2 C=0", "", .ns = INFINITY},
        {.shape = 1, .params = "A=16 B=1 C=0", "maxrregcount=32", .ns = 50},
    };
    History history = {trials, COUNT_OF(trials)};
    Milestones weighted = trial_summary_best_over_time(ARENA, &controls, &history).weighted;
    const Milestone expected[] = {{2, 0.5}, {3, 0.75}, {6, 1}};
    assert_int_equal(weighted.count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_int_equal(weighted.items[i].trials, expected[i].trials);
        assert_float_equal(weighted.items[i].speed, expected[i].speed, 1e-6);
    }
    ParamSensitivities params = trial_summary_params(ARENA, &controls, &history, 0);
    assert_int_equal(params.count, 2);
    assert_string_equal(params.items[0].name, "A");
    assert_int_equal(params.items[0].values.count, 2);
    assert_string_equal(params.items[0].values.items[1].value, "16");
    assert_float_equal(params.items[0].values.items[1].loss, sqrt(2) - 1, 1e-6);
    assert_float_equal(params.items[1].values.items[1].loss, 0.1, 1e-6);
    assert_int_equal(params.items[1].values.items[1].shapes, 1);
}

static void a_data_sheet_applies_to_a_whole_card_and_its_own_types(void **state) {
    (void)state;
    Device device = {.name = "NVIDIA H200", .sms = 132};
    Peak peak;
    assert_true(peak_find(&device, DTYPE_E4M3, &peak));
    assert_true(peak.tflops == 1979 && peak.tb_per_s == 4.8);
    device.sms = 64;
    assert_false(peak_find(&device, DTYPE_BF16, &peak));
    device = (Device){.name = "NVIDIA A100-SXM4-80GB", .sms = 108};
    assert_true(peak_find(&device, DTYPE_F32, &peak));
    assert_false(peak_find(&device, DTYPE_E4M3, &peak));
}

static void trials_of_a_kernel_with_other_parameters_are_left_out(void **state) {
    (void)state;
    search();
    edit_file("kernel/tiny.yaml", "SPARE: [0, 1]", "SPARE: [0], OLD: [1]");
    edit_file("kernel/tiny.yaml", "SPARE: 0}", "SPARE: 0, OLD: 1}");
    edit_file("kernel/tiny.yaml", "[SPARE]", "[SPARE, OLD]");
    edit_file("kernel/tiny.yaml", "+ SPARE", "+ SPARE + 2 * OLD");
    ModelGpu *gpu = model_gpu();
    SearchOptions options = model_options(gpu, "objective.yaml");
    options.trials = 3;
    SearchResult result;
    assert_ok(model_search(&options, &result));
    assert_int_equal(gpu->trials, 3);
    assert_contains(TUNECTL("report", "controls.json", "-o", "r.html").out, "3 shapes, 36 trials");
}

static void a_refused_pass_is_no_failure(void **state) {
    (void)state;
    PastTrial trials[] = {{.verdict = {OUTCOME_PASS_REFUSED}}, {.verdict = {OUTCOME_CHANGED_BITS}}};
    History history = {.items = trials, .count = COUNT_OF(trials)};
    FailureCause causes[OUTCOME_COUNT];
    assert_int_equal(trial_summary_failures(&history, causes), 1);
    assert_int_equal(causes[OUTCOME_PASS_REFUSED].count, 0);
}

static void only_long_passes_are_cut(void **state) {
    (void)state;
    static const char *const WHOLE[] = {
        "", " BM=64  pass.hint=4:L2::256B,5:L2::256B,7:L2::256B,7:L1::no_allocate ",
        "constants=batch:1000,q_len:4096,kv_len:4096,heads:32,kv_heads:8,head_dim:128",
        "pass.name=a_prefix_that_is_long_but_has_no_comma_at_which_it_could_be_cut"};
    for (size_t i = 0; i < COUNT_OF(WHOLE); i++)
        assert_string_equal(label_settings(ARENA, WHOLE[i]), WHOLE[i]);
    assert_string_equal(
        label_settings(
            ARENA, "BM=64 pass.constant=3+48:256,3+52:6144,3+56:7,3+60:28672,3+64:0,3+68:4,4:128 "
                   "pass.name=x"),
        "BM=64 pass.constant=3+48:256,3+52:6144,...(5 more) pass.name=x");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_refused_pass_is_no_failure),
        TEST(only_long_passes_are_cut),
        TEST(the_cache_and_a_recording_tell_the_same),
        TEST(controls_alone_give_a_page_that_says_what_is_missing),
        TEST(trial_summary_gives_the_progress_and_each_values_cost),
        TEST(a_data_sheet_applies_to_a_whole_card_and_its_own_types),
        TEST(trials_of_a_kernel_with_other_parameters_are_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
