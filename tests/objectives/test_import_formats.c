// The formats of request traces and tables, and files that are cut short.

#include "kernels/gemm/gemm.h"
#include "objectives/import/import.h"
#include "tests/support/importing.h"
#include "tests/support/mangle.h"

#include <string.h>

#define MODEL import_sample("small-llama.json")
#define HEAD "op: gemm\ndtype: f16\nshapes: t.csv\n"

static void bailian_counts_seconds(void **state) {
    (void)state;
    Run run = IMPORT(MODEL, import_sample("seconds.jsonl"), "--points");
    assert_contains(run.out, "m=1 n=3072 k=512 dtype=bf16 x608\n");
    assert_contains(run.out, "m=128 n=3072 k=512 dtype=bf16 x32\n");
    assert_contains(run.err, "Qwen Bailian request trace, 8 requests");
    assert_null(strstr(run.err, "milliseconds"));
    write_text("r", "{\"timestamp\": 1.5, \"input_length\": 5, \"output_length\": 2}\n");
    assert_contains(IMPORT(MODEL, "r").err, "timestamp is read as milliseconds");
}

static void burstgpt_reads_in_both_releases_without_its_failures(void **state) {
    (void)state;
    Run run = IMPORT(MODEL, import_sample("burstgpt.csv"), "--points");
    assert_contains(run.err, "BurstGPT request trace, 2 requests");
    assert_contains(run.err, "burstgpt.csv:3: skipped 1 request");
    assert_contains(run.out, "m=1 n=3072 k=512 dtype=bf16 x88\n");
    assert_contains(run.out, "m=128 n=3072 k=512 dtype=bf16 x4\n");
    assert_contains(run.out, "m=256 n=3072 k=512 dtype=bf16 x4\n");
    write_text("r", "Timestamp,Session ID,Elapsed time,Model,Request tokens,Response tokens,Total "
                    "tokens,Log Type\n"
                    "19440110.0,17ac-0a46,43,a,100,20,120,Conversation log\n"
                    "19440111.0,,0,a,800,0,800,API log\n"
                    "19440119.0,,2,a,250,4,254,API log\n");
    assert_string_equal(IMPORT(MODEL, "r", "--points").out, run.out);
    assert_contains(TUNECTL("import", MODEL, "r").out, "100% of the imported work.");
    edit_file("r", "19440119.0", "noon");
    assert_import_refused("r:4: Timestamp: ", MODEL, "r");
}

static void the_same_requests_give_the_same_shapes_in_every_format(void **state) {
    (void)state;
    Random random = {1};
    for (int round = 0; round < 5; round++) {
        Text files[] = {{.arena = ARENA}, {.arena = ARENA}, {.arena = ARENA}, {.arena = ARENA}};
        text_printf(&files[0], "TIMESTAMP,ContextTokens,GeneratedTokens\n");
        text_printf(&files[1], "Response tokens;Timestamp;Request tokens\n");
        for (int i = 0; i < 40; i++) {
            size_t second = random_below(&random, 10);
            size_t prompt = 1 + random_below(&random, 3000);
            size_t output = 1 + random_below(&random, 300);
            const char *lengths = arena_printf(
                ARENA, "\"input_length\": %zu, \"output_length\": %zu", prompt, output);
            text_printf(&files[0], "1970-01-01 00:00:%zu.5,%zu,%zu\n", second, prompt, output);
            text_printf(&files[1], "%zu;%zu,5;%zu\n", output, second, prompt);
            text_printf(&files[2], "{\"timestamp\": %zu, %s}\n", 1000 * second + 500, lengths);
            text_printf(&files[3], "{\"chat_id\": 1, \"timestamp\": %zu.5, %s}\n", second, lengths);
        }
        const char *expected = NULL;
        for (size_t i = 0; i < COUNT_OF(files); i++) {
            write_text("r", files[i].data);
            const char *shapes = IMPORT(MODEL, "r").out;
            expected = expected ? expected : shapes;
            assert_string_equal(shapes, expected);
        }
    }
}

static const char *table(const char *text) {
    write_text("t.csv", text);
    return IMPORT("t.csv").out;
}

static void a_table_may_have_the_columns_of_other_tools(void **state) {
    (void)state;
    assert_string_equal(IMPORT(import_sample("table-bias.csv")).out,
                        "m=48 n=768 k=2048 dtype=bf16 epilogue=bias x1\n");
    assert_string_equal(table("B,M,N,K\n16, 1, 8, 32\n"), "m=1 n=8 k=32 batch=16 dtype=bf16 x1\n");
    assert_string_equal(table("#,m,n,k\n1,2,8,32\n"), "m=2 n=8 k=32 dtype=bf16 x1\n");
    assert_string_equal(table("cu_num,M,N,K,bias,dtype,outdtype,scaleAB,solidx,us\n"
                              "80,1,8,32,False,torch.float16,torch.float32,False,7,1.5\n"
                              "80,2,8,32,TRUE,torch.float8_e4m3fn,torch.bfloat16,True,7,2.5\n"),
                        "m=1 n=8 k=32 dtype=f16_f32 x1\n"
                        "m=2 n=8 k=32 dtype=e4m3 epilogue=bias x1\n");
    assert_string_equal(table("m,n,k,bias,epilogue\n1,8,32,1,bias_relu\n"),
                        "m=1 n=8 k=32 dtype=bf16 epilogue=bias_relu x1\n");
    const char *refused[][2] = {
        {"m,n,k,bias\n1,8,32,768\n", "t.csv:2: bias: expected true or false"},
        {"m,n,k,bias,epilogue\n1,8,32,no,bias\n", "contradicts the row's epilogue"},
        {"m,n,k,dtype,outdtype\n1,8,32,e4m3,f16\n", "outdtype: a product in e4m3 gives bf16"},
        {"m,n,k,B\n1,8,32,half\n", "t.csv:2: B: "},
        {"m,n,k,B,batch\n1,8,32,2,3\n", "B: unknown column"},
        {"m,n,k,bias,has_bias\n1,8,32,0,1\n", "has_bias: unknown column"},
        {"m,n,k,relu\n1,8,32,1\n", "if it does not change the call"},
        {"name,m,n,k\n#1,1,8,32\n", "no shapes below the header; 1 whole row starts with #"},
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        write_text("t.csv", refused[i][0]);
        assert_import_refused(refused[i][1], "t.csv");
    }
}

static void a_bias_column_overrides_an_objectives_epilogue_only_if_they_differ(void **state) {
    (void)state;
    write_text("o.yaml", HEAD "epilogue: bias_gelu\n");
    write_text("t.csv", "m,n,k,bias\n1,8,32,true\n2,8,32,false\n");
    Objective objective;
    assert_ok(objective_read(ARENA, "o.yaml", NULL, &objective, ERROR));
    const WeightedShape *shapes = objective.workload.shapes.items;
    assert_int_equal(shapes[0].shape.field[GEMM_EPILOGUE], EPILOGUE_BIAS_GELU);
    assert_int_equal(shapes[1].shape.field[GEMM_EPILOGUE], EPILOGUE_NONE);
}

static void a_whole_row_behind_a_hash_is_named(void **state) {
    (void)state;
    const char *warning = "t.csv: 1 whole row starts with # and is left out, on line 3";
    write_text("o.yaml", HEAD);
    write_text("t.csv", "name,m,n,k\n\"#1\",1,8,32\n#2,2,8,32\n# old,3,8,32\n");
    Run run = IMPORT("t.csv");
    assert_string_equal(run.out, "m=1 n=8 k=32 dtype=bf16 x1\n");
    assert_contains(run.err, warning);
    // The unknown architecture ends lint before it compiles.
    assert_contains(TUNECTL("lint", "o.yaml", "--arch", "none").err, warning);
    write_text("t.csv", "Model,Timestamp,Request tokens,Response tokens\na,1,5,5\n#b,2,5,5\n");
    assert_contains(IMPORT(MODEL, "t.csv").err, warning);
}

static void a_cut_row_is_refused_by_its_line(void **state) {
    (void)state;
    assert_import_refused("cut.csv:3: the file is cut short", import_sample("cut.csv"));
    copy_file(import_sample("cut.csv"), "t.csv");
    write_text("o.yaml", HEAD);
    assert_contains(assert_exit(TUNECTL("lint", "o.yaml"), 0).err, "may be cut short; end line 3");
    write_text("r",
               arena_printf(ARENA, "Timestamp,Request tokens,Response tokens,Log Type\n%s1,5,2",
                            mangle_repeat("1,5,1,Conversation log\n", 50000)));
    assert_import_refused("r:50002: the file is cut short", MODEL, "r");
    write_text("t", "GemmTunableOp_Half_TN,tn_8_1_32\nGemmTunableOp_Half_TN,tn_8_2_32");
    assert_contains(IMPORT("t").out, "m=2 n=8 k=32");
}

static bool import_text(const char *text, bool requests, Import *import) {
    Strings paths = {0};
    PUSH(ARENA, &paths, "in");
    if (requests)
        PUSH(ARENA, &paths, MODEL);
    write_text("in", text);
    ImportOptions options = {&GEMM, .points = true, .server = SERVER_DEFAULT};
    return import_files(ARENA, &paths, &options, import, ERROR);
}

static bool same_shapes(const Import *a, const Import *b) {
    bool same = a->workload.shapes.count == b->workload.shapes.count;
    for (size_t i = 0; same && i < a->workload.shapes.count; i++) {
        const WeightedShape *entry = &a->workload.shapes.items[i];
        const WeightedShape *other = workload_find(&b->workload, &entry->shape);
        same = other && other->weight == entry->weight;
    }
    return same;
}

#define SCALED "ScaledGemmTunableOp_Float8_e4m3fn_Float8_e4m3fn_BFloat16_TN,tn_8_3_320"

static void no_cut_in_a_last_row_gives_other_shapes(void **state) {
    (void)state;
    const struct {
        const char *text;
        bool requests;
    } files[] = {
        {"m,n,k,weight,note\n1,8,32,10,a\n16,80,320,100,b\n"},
        {read_text(import_sample("known.tunableop.csv"))},
        {"Validator,PT_VERSION,2.4.0\nGemmTunableOp_Half_TN,tn_80_16_320,Default,0.5\n"},
        {SCALED "_ld_1_2_3_rw_0_bias_Half\n" SCALED "_ld_1_2_3_rw_0_bias_None\n"},
        {read_text(import_sample("burstgpt.csv")), true},
        {read_text(import_sample("seconds.jsonl")), true},
        {read_text(import_sample("requests.jsonl")), true},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        char *text = arena_strdup(ARENA, files[i].text);
        Import whole;
        Import cut;
        assert_ok(import_text(text, files[i].requests, &whole));
        size_t size = strlen(text);
        text[--size] = '\0';
        assert_ok(import_text(text, files[i].requests, &cut));
        assert_true(same_shapes(&cut, &whole));
        for (text[--size] = '\0'; text[size - 1] != '\n'; text[--size] = '\0') {
            bool ok = import_text(text, files[i].requests, &cut);
            if (!ok)
                assert_fails(ok, STATUS_BAD_INPUT, "the file is cut short");
            else if (!same_shapes(&cut, &whole))
                fail_msg("misread: %s", text);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(bailian_counts_seconds),
        TEST(burstgpt_reads_in_both_releases_without_its_failures),
        TEST(the_same_requests_give_the_same_shapes_in_every_format),
        TEST(a_table_may_have_the_columns_of_other_tools),
        TEST(a_bias_column_overrides_an_objectives_epilogue_only_if_they_differ),
        TEST(a_whole_row_behind_a_hash_is_named),
        TEST(a_cut_row_is_refused_by_its_line),
        TEST(no_cut_in_a_last_row_gives_other_shapes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
