// Importing recorded calls and tables, and what becomes of the shapes.

#include "kernels/gemm/gemm.h"
#include "objectives/import/grid.h"
#include "objectives/import/import.h"
#include "tests/support/importing.h"
#include "tests/support/mangle.h"

#include <stdio.h>
#include <string.h>

#define KNOWN(linear, batched, biased)                                                             \
    "m=7 n=6144 k=4096 dtype=bf16 x" #linear "\n"                                                  \
    "m=96 n=80 k=64 batch=12 dtype=f16 layout=nn x" #batched "\n"                                  \
    "m=300 n=1024 k=4096 dtype=bf16 epilogue=bias x" #biased "\n"

#define LOG "[2025-01-01 00:00:00][cublasLt][1]"
#define MATMUL(type, order, compute)                                                               \
    "Adesc=[type=" type " rows=8 cols=32" order "] Bdesc=[type=" type " rows=32 cols=16" order     \
    "] Ddesc=[type=" type " rows=8 cols=16" order "] computeDesc=[" compute "]"

static const char *const TEXT_SAMPLES[] = {
    "known.cublaslt.log", "known.tunableop.csv", "small.trace.json",   "shapes.csv",
    "dense.config.json",  "experts.config.json", "routed.config.json", "requests.csv",
    "requests.jsonl",     "ranges.csv",          "seconds.jsonl",      "burstgpt.csv",
    "table-bias.csv",     "fbgemm.trace.json"};

static void known_files_give_the_known_calls(void **state) {
    (void)state;
    const char *trace = import_sample("known.trace.json.gz");
    assert_string_equal(IMPORT(import_sample("known.cublaslt.log")).out, KNOWN(5, 3, 2));
    assert_string_equal(IMPORT(import_sample("known.tunableop.csv")).out, KNOWN(1, 1, 1));
    assert_string_equal(IMPORT(trace).out, KNOWN(5, 3, 2));
    assert_string_equal(IMPORT(trace, import_sample("known.cublaslt.log")).out, KNOWN(10, 6, 4));
    assert_string_equal(IMPORT(trace, "--op", "attention").out,
                        "batch=2 q_len=333 kv_len=333 heads=32 kv_heads=8 head_dim=128 causal=true "
                        "dtype=bf16 layout=bhsd x4\n");
}

static void shapes_without_a_builtin_are_named(void **state) {
    (void)state;
    write_text("a.csv", "q_len,kv_len,heads,head_dim,dtype\n8,8,2,64,bf16\n8,8,2,64,f32\n");
    Run run = assert_exit(TUNECTL("import", "a.csv", "--op", "attention"), 0);
    assert_contains(run.err, "no built-in kernel takes 1 of the shapes");
    assert_contains(run.err, "dtype=f32: ");
}

static void the_objective_reads_back(void **state) {
    (void)state;
    copy_file(import_sample("known.cublaslt.log"), "odd\nname\xff");
    Run run = assert_exit(TUNECTL("import", "odd\nname\xff", "-o", "out/o.yaml"), 0);
    assert_contains(run.out, "3 of 3 gemm shapes, with 100%");
    assert_null(strstr(run.err, "no built-in"));
    Objective objective;
    assert_ok(objective_read(ARENA, "out/o.yaml", NULL, &objective, ERROR));
    assert_int_equal(objective.workload.shapes.count, 3);
    Shape biased = {{300, 1024, 4096, 1, DTYPE_BF16, LAYOUT_NT, EPILOGUE_BIAS}};
    assert_true(workload_find(&objective.workload, &biased)->weight == 2);
    assert_string_equal(TUNECTL("import", "odd\nname\xff").out, read_text("out/o.yaml"));
}

static void an_attention_objective_reads_back(void **state) {
    (void)state;
    Run run = IMPORT(import_sample("attention.csv"), "--op", "attention", "-o", "o.yaml");
    assert_string_equal(run.out,
                        "q_len=1 kv_len=500 heads=8 head_dim=64 causal=true dtype=f16 x1\n");
    Objective objective;
    assert_ok(objective_read(ARENA, "o.yaml", NULL, &objective, ERROR));
    assert_string_equal(objective.workload.op->name, "attention");
    assert_import_refused("--op attention", import_sample("attention.csv"));
}

static void a_log_counts_only_calls_and_says_what_it_skips(void **state) {
    (void)state;
    write_text(
        "log",
        "{\"model_type\": \"printed by the program\"}\n" LOG "[Api][cublasLtMatmul] " MATMUL(
            "R_16F", "",
            "") "\n" LOG
                "[Trace][cublasLtMatmulAlgoGetHeuristic] " MATMUL(
                    "R_16F", "",
                    "") "\n" LOG
                        "[Trace][cublasLtMatmul] " MATMUL(
                            "R_16F", "",
                            "epilogue=EPILOGUE_GELU_BIAS") " " LOG
                                                           "[Trace][cublasLtSSSMatmul] " MATMUL(
                                                               "R_32F", " order=ORDER_ROW",
                                                               "") " beta=1\n" LOG
                                                                   "[Trace][cublasLtMatmul]"
                                                                   " " MATMUL(
                                                                       "R_8I", "",
                                                                       "") "\n" LOG
                                                                           "[Trace][cublasLtMatmul]"
                                                                           " " MATMUL(
                                                                               "R_16F", "",
                                                                               "epilogue=EPILOGUE_"
                                                                               "DGELU") "\n" LOG
                                                                                        "[Trace]["
                                                                                        "cublasLtMa"
                                                                                        "tmul] "
                                                                                        "Adesc=["
                                                                                        "type=R_"
                                                                                        "16F "
                                                                                        "rows=8 "
                                                                                        "co");
    Run run = IMPORT("log");
    assert_string_equal(run.out, "m=8 n=16 k=32 dtype=f32 layout=nn x1\n"
                                 "m=16 n=8 k=32 dtype=f16 layout=nn epilogue=bias_gelu x1\n");
    assert_contains(run.err, "log:4: 1 call: beta is not 0");
    assert_contains(run.err, "log:5: skipped 1 call: the types R_8I");
    assert_contains(run.err, "log:6: skipped 1 call: EPILOGUE_DGELU");
    assert_contains(run.err, "log:7: skipped 1 call: the line is cut off");
    write_text("log", LOG "[Error][cublasLtMatmul] no\n");
    assert_import_refused("CUBLASLT_LOG_LEVEL=2", "log");
}

static void tunableop_rows_read_in_every_form(void **state) {
    (void)state;
    write_text("t", "Validator,PT_VERSION,2.4.0\n"
                    "GemmTunableOp_Half_NT,nt_8_1_32,Default,inf\n"
                    "\"tt_8_2_32_ld_1_2_3\";\"gemmtunableop_FLOAT_tt\"\n"
                    "ScaledGemmTunableOp_Float8_e4m3fn_Float8_e4m3fn_BFloat16_TN,"
                    "tn_8_3_32_ld_32_32_8_rw_1_bias_BFloat16\n"
                    "GemmTunableOp_double_TN,tn_8_4_32\n");
    Run run = IMPORT("t");
    assert_string_equal(run.out, "m=1 n=8 k=32 dtype=f16 layout=tn x1\n"
                                 "m=2 n=8 k=32 dtype=f32 layout=tt x1\n"
                                 "m=3 n=8 k=32 dtype=e4m3 epilogue=bias x1\n");
    assert_contains(run.err, "t:5: skipped 1 call: the type double");
    edit_file("t", "nt_8_1_32", "nt_8_1");
    assert_import_refused("t:2: expected sizes", "t");
    edit_file("t", "GemmTunableOp_Half_NT", "GemmTun?bleOp_Half_NT");
    edit_file("t", "GemmTunableOp_double_TN", "");
    run = IMPORT("t");
    assert_contains(run.err, "t:2: skipped 2 calls: the operator is missing or damaged");
    assert_contains(run.out, "m=2 n=8 k=32");
}

static void a_trace_counts_each_call_once_and_says_what_it_skips(void **state) {
    (void)state;
    const char *trace = import_sample("small.trace.json");
    Run run = IMPORT(trace);
    assert_string_equal(run.out, "m=8 n=16 k=32 dtype=f32 layout=tn x1\n"
                                 "m=9 n=16 k=32 dtype=f16 epilogue=bias_gelu x1\n"
                                 "m=10 n=16 k=32 dtype=e4m3 x1\n");
    assert_contains(run.err, ":6: skipped 1 call: the types double");
    assert_contains(run.err, "record_shapes=True");
    assert_contains(run.err, "_C::cutlass_scaled_mm");
    assert_contains(run.err, "skipped 2 calls: they are attention");
    assert_contains(run.err, "CUDA graphs");
    run = IMPORT(trace, "--op", "attention");
    assert_string_equal(run.out, "q_len=5 kv_len=5 heads=8 head_dim=64 dtype=f16 x1\n");
    assert_contains(run.err, "top-left");
}

static void bad_input_is_refused_and_leaves_the_output_alone(void **state) {
    (void)state;
    const char *cases[][2] = {
        {"", "in: is empty"},
        {"a,b\n1,2\n", "not a format that can be imported"},
        {"```json\n{\"model_type\": \"llama\"}\n```\n", "text stands before the JSON"},
        {"{\"traceEvents\": [\n{\"ph\": \"X\"", "in:2: the trace is cut off"},
        {"{\"traceEvents\": [}", "brackets do not match"},
        {"[{\"ph\": \"X\", \"name\": \"hipGraphLaunch\"}]", "config.json"},
        {arena_printf(ARENA, "{\"traceEvents\": %s", mangle_repeat("[", 100)), "64 levels"},
        {arena_printf(ARENA, LOG "%s", mangle_repeat("x", 3 << 20)),
         "in:1: a line passes the limit"},
        {"m,n,k\n1,2,4.096\n", "in:2: k: '4.096' is ambiguous"},
        {"m,n,k,weight\n4096,4096,4096,1e305\n", "overflows"},
    };
    const char *old = "# Made by tunectl import from:\nop: gemm\nshapes: old.csv\n";
    write_text("o.yaml", old);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_text("in", cases[i][0]);
        assert_import_refused(cases[i][1], "in", "-o", "o.yaml");
    }
    assert_import_refused("is also an input", "o.yaml", "-o", "./o.yaml");
    assert_import_refused("cannot read", ".", "-o", "o.yaml");
    assert_string_equal(read_text("o.yaml"), old);
    const char *log = import_sample("known.cublaslt.log");
    assert_import_refused("--tokens and --tp apply to", log, "--tp", "2");
    assert_import_refused("--dtype applies to", log, "--dtype", "f16");
    assert_import_refused("apply to a request trace", log, "--max-batch", "8");
}

static void the_grid_rounds_up_and_keeps_its_own_sizes(void **state) {
    (void)state;
    int64_t cases[][2] = {{1, 1}, {3, 4}, {129, 256}, {257, 384}, {385, 512}, {4097, 6144}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(grid_size(cases[i][0]), cases[i][1]);
        assert_int_equal(grid_size(cases[i][1]), cases[i][1]);
    }
}

static void two_samples_of_one_traffic_give_the_same_shapes(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 2; seed++) {
        Random random = {seed};
        Text table = {.arena = ARENA};
        text_printf(&table, "m,n,k\n");
        for (int i = 0; i < 200; i++) {
            text_printf(&table, "%zu,1000,14336\n", 257 + random_below(&random, 128));
            text_printf(&table, "%zu,1000,14336\n", 1025 + random_below(&random, 512));
        }
        write_text("t.csv", table.data);
        assert_string_equal(IMPORT("t.csv", "--points").out,
                            "m=384 n=1000 k=14336 dtype=bf16 x200\n"
                            "m=1536 n=1000 k=14336 dtype=bf16 x200\n");
    }
}

// By FLOPs alone the decode shape would be cut, and by calls the small one would stay.
static void the_cut_keeps_the_most_work_and_reports_its_share(void **state) {
    (void)state;
    write_text("t.csv", "m,n,k,calls\n1,4096,4096,100\n4095,4096,4096,1\n8,8,8,1000\n");
    assert_string_equal(IMPORT("t.csv", "--max-shapes", "1").out,
                        "m=1 n=4096 k=4096 dtype=bf16 x100\n");
    assert_contains(TUNECTL("import", "t.csv", "--max-shapes", "1").out,
                    "1 of 3 gemm shapes, with 87.9%");
    assert_contains(IMPORT("t.csv", "--max-shapes", "2").out, "m=4095 ");
    assert_contains(IMPORT("t.csv", "--grid", "--dtype", "f16").out,
                    "m=4096 n=4096 k=4096 dtype=f16");
}

static bool import_bytes(const char *sample, Bytes content, Import *import) {
    Strings paths = {0};
    PUSH(ARENA, &paths, "in");
    if (text_among(sample, "requests.csv requests.jsonl seconds.jsonl burstgpt.csv"))
        PUSH(ARENA, &paths, import_sample("dense.config.json"));
    FILE *file = fopen("in", "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(content.data, 1, content.size, file), content.size);
    fclose(file);
    ImportOptions options = {&GEMM, 64, .server = SERVER_DEFAULT};
    return import_files(ARENA, &paths, &options, import, ERROR);
}

static void every_format_reads_alike_in_every_encoding(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(TEXT_SAMPLES); i++) {
        const char *text = read_text(import_sample(TEXT_SAMPLES[i]));
        Import clean;
        assert_ok(import_bytes(TEXT_SAMPLES[i], (Bytes){text, strlen(text)}, &clean));
        for (size_t which = 0; which < MANGLE_ENCODINGS; which++) {
            Import saved;
            assert_ok(import_bytes(TEXT_SAMPLES[i], mangle_encode(text, which), &saved));
            assert_int_equal(saved.workload.shapes.count, clean.workload.shapes.count);
            for (size_t j = 0; j < clean.workload.shapes.count; j++) {
                const WeightedShape *entry = &clean.workload.shapes.items[j];
                assert_true(workload_find(&saved.workload, &entry->shape)->weight == entry->weight);
            }
        }
    }
}

static void damaged_files_import_or_are_refused_by_name(void **state) {
    (void)state;
    Random random = {1};
    for (size_t i = 0; i < 50 * COUNT_OF(TEXT_SAMPLES); i++) {
        const char *sample = TEXT_SAMPLES[i % COUNT_OF(TEXT_SAMPLES)];
        const char *text = mangle_damage(&random, read_text(import_sample(sample)));
        Import import;
        bool ok = import_bytes(sample, (Bytes){text, strlen(text)}, &import);
        if (ok)
            assert_true(import.workload.shapes.count > 0 && import.covered > 0);
        else
            assert_fails(ok, STATUS_BAD_INPUT, "in:");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(known_files_give_the_known_calls),
        TEST(shapes_without_a_builtin_are_named),
        TEST(the_objective_reads_back),
        TEST(an_attention_objective_reads_back),
        TEST(a_log_counts_only_calls_and_says_what_it_skips),
        TEST(tunableop_rows_read_in_every_form),
        TEST(a_trace_counts_each_call_once_and_says_what_it_skips),
        TEST(bad_input_is_refused_and_leaves_the_output_alone),
        TEST(the_grid_rounds_up_and_keeps_its_own_sizes),
        TEST(two_samples_of_one_traffic_give_the_same_shapes),
        TEST(the_cut_keeps_the_most_work_and_reports_its_share),
        TEST(every_format_reads_alike_in_every_encoding),
        TEST(damaged_files_import_or_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
