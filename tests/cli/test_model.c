// tunectl model, and check on its folder, with searches on the double of a GPU.
#include "base/clock.h"
#include "base/file.h"
#include "kernels/shape.h"
#include "tests/support/project.h"
#include "tests/support/support.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define CONFIG "my model/config.json"
#define MODEL "model", "my model", "-o", "tuned"
#define ON_DOUBLE(...) RUN(build_path("tests/tunectl-double"), __VA_ARGS__)
#define WITHOUT_GPU(...) RUN("env", "CUDA_VISIBLE_DEVICES=", build_path("tunectl"), __VA_ARGS__)

// The GEMMs alone, for the tiny project's kernel.
#define TINY MODEL, "--op=gemm", "--dtype=f32", "--target=server"

// Decoding as transformers calls it.
#define CACHED "q_len=1 layout=bhsd varlen=true "

static void write_checkpoint(void) {
    write_text(CONFIG,
               "{\"model_type\": \"llama\", \"hidden_size\": 256, \"intermediate_size\": 384,\n"
               " \"num_attention_heads\": 2, \"num_key_value_heads\": 1, \"head_dim\": 128,\n"
               " \"num_hidden_layers\": 3, \"vocab_size\": 1024, \"torch_dtype\": \"bfloat16\"}\n");
}

static void add_keys(const char *objective, const char *keys) {
    write_text(objective, arena_printf(ARENA, "%s%s", read_text(objective), keys));
}

// A user's kernel that compiles quickly, named in an objective that `model` then keeps up.
static void write_tiny_folder(void) {
    write_checkpoint();
    project_write(".");
    assert_exit(WITHOUT_GPU(TINY), 4);
    add_keys("tuned/linear.yaml", "kernel: ../kernel/tiny.yaml  # mine\n");
}

static Workload workload_of(const char *path) {
    Objective objective;
    assert_ok(objective_read(ARENA, path, NULL, &objective, ERROR));
    return objective.workload;
}

static bool covers(const Workload *workload, const char *text) {
    Shape shape;
    assert_ok(shape_parse(workload->op, text, &shape, ERROR));
    for (size_t i = 0; i < workload->shapes.count; i++) {
        Box box = entry_box(&workload->shapes.items[i]);
        if (box_contains(&box, &shape))
            return true;
    }
    return false;
}

static bool has_product(int m, int n, int k) {
    Workload workload = workload_of("tuned/linear.yaml");
    return covers(&workload, arena_printf(ARENA, "m=%d n=%d k=%d dtype=bf16", m, n, k));
}

static bool has_attention(const char *sizes) {
    Workload workload = workload_of("tuned/attention.yaml");
    return covers(
        &workload,
        arena_printf(ARENA, "%s heads=2 kv_heads=1 head_dim=128 causal=true dtype=bf16", sizes));
}

static cJSON *parse(Run run) {
    cJSON *json = cJSON_ParseWithOpts(run.out, NULL, true);
    if (!json)
        fail_msg("not one JSON object:\n%s", run.out);
    return json;
}

// By keys that dots separate.
static const cJSON *at(const cJSON *json, const char *path) {
    Strings keys = text_split(ARENA, path, '.');
    for (size_t i = 0; i < keys.count; i++)
        json = cJSON_GetObjectItem(json, keys.items[i]);
    if (!json)
        fail_msg("there is no %s", path);
    return json;
}

static double number(const cJSON *json, const char *path) {
    return cJSON_GetNumberValue(at(json, path));
}

static void assert_near(double value, double expected, double share) {
    if (!(fabs(value - expected) <= share * expected))
        fail_msg("%g is not within %g%% of %g", value, 100 * share, expected);
}

static void only_a_server_pads_the_vocabulary(void **state) {
    (void)state;
    write_checkpoint();
    edit_file(CONFIG, "1024", "1000");
    assert_exit(WITHOUT_GPU(MODEL, "--target=transformers"), 4);
    assert_true(has_product(1, 1000, 256));
    assert_exit(WITHOUT_GPU(MODEL, "--target=server"), 4);
    assert_true(has_product(1, 1024, 256));
    assert_false(has_product(1, 1000, 256));
}

static void without_a_gpu_it_writes_ranges_and_says_what_to_run(void **state) {
    (void)state;
    write_checkpoint();
    Run run = assert_exit(WITHOUT_GPU(MODEL, "--budget", "5m"), 4);
    assert_contains(run.err, "\n  tunectl model 'my model' -o tuned --budget=5m\n");
    assert_string_equal(RUN("ls", "tuned").out, "attention.yaml\nlinear.yaml\nmodel.json\n");
    static const int PRODUCTS[][2] = {{256, 256}, {128, 256}, {384, 256}, {256, 384}, {1024, 256}};
    for (size_t i = 0; i < COUNT_OF(PRODUCTS); i++)
        assert_true(has_product(1, PRODUCTS[i][0], PRODUCTS[i][1]) &&
                    has_product(200, PRODUCTS[i][0], PRODUCTS[i][1]));
    assert_true(has_product(8192, 256, 384));
    assert_false(has_product(1, 768, 256));
    assert_true(has_attention(CACHED "batch=200 kv_len=5000"));
    assert_false(has_attention("batch=200 q_len=1 kv_len=5000") || strstr(run.out, "experts"));
    assert_true(has_attention("batch=1 q_len=5000 kv_len=5000"));
    assert_contains(assert_exit(TUNECTL("check", "tuned"), 3).out, "tuned/linear.json is missing");

    cJSON *json = parse(assert_exit(WITHOUT_GPU(MODEL, "--json"), 4));
    assert_true(number(json, "exit_code") == 4 && cJSON_IsFalse(at(json, "linear.tuned")));
    assert_true(number(json, "linear.import.covered_fraction_of_work") == 1);
    cJSON_Delete(json);
}

static void options_and_a_trace_decide_the_shapes(void **state) {
    (void)state;
    write_checkpoint();
    assert_exit(WITHOUT_GPU("model", CONFIG, "-o", "tuned", "--target=server", "--tp=2",
                            "--pad-to=1,8", "--max-batch=4"),
                4);
    assert_true(has_product(8, 384, 256) && has_product(9, 256, 192));
    assert_false(has_product(4, 256, 192));
    assert_exit(WITHOUT_GPU(MODEL, "--max-batch=4"), 4);
    assert_true(has_attention(CACHED "batch=4 kv_len=200"));
    assert_false(has_attention(CACHED "batch=5 kv_len=200"));
    assert_exit(WITHOUT_GPU(MODEL, "--tokens=1..8", "--page-size=16"), 4);
    assert_true(has_attention("batch=8 q_len=1 kv_len=8192 page_size=16"));
    assert_false(has_attention("batch=9 q_len=1 kv_len=8192 page_size=16"));
    edit_file(CONFIG, "{", "{\"max_position_embeddings\": 1024, ");
    assert_exit(WITHOUT_GPU(MODEL), 4);
    assert_true(has_attention("q_len=1024 kv_len=1024") && has_attention(CACHED "kv_len=1024"));
    assert_false(has_attention("q_len=1025 kv_len=1025") || has_attention(CACHED "kv_len=1025"));
    assert_exit(WITHOUT_GPU(MODEL, "--max-model-len=20000"), 4);
    assert_true(has_attention(CACHED "kv_len=20000"));
    assert_exit(WITHOUT_GPU(MODEL, "--target=server"), 4);
    assert_contains(read_text("tuned/attention.yaml"), "op: varlen_attention");
    assert_true(has_attention("q_len=1 kv_len=1024 page_size=16"));
    assert_true(has_attention("q_len=1000 kv_len=1000 page_size=16"));
    assert_exit(WITHOUT_GPU(MODEL, "--target=server", "--dtype=e4m3_block_t", "--kv-dtype=e4m3"),
                4);
    assert_true(has_attention("q_len=1 kv_len=1024 page_size=16 kv_dtype=e4m3"));

    copy_file(source_path("examples/llama/made-up-requests.csv"), "requests.csv");
    assert_exit(WITHOUT_GPU(MODEL, "requests.csv"), 4);
    assert_string_equal(read_text("tuned/linear.yaml"),
                        TUNECTL("import", CONFIG, "requests.csv").out);
    assert_string_equal(
        read_text("tuned/attention.yaml"),
        TUNECTL("import", CONFIG, "requests.csv", "--op=varlen_attention", "--max-shapes=10000")
            .out);
    assert_exit(WITHOUT_GPU(MODEL, "requests.csv", "--pad-to=1,8", "--op=attention"), 4);
    assert_exit(WITHOUT_GPU(MODEL, "requests.csv", "--target=transformers"), 4);
    assert_string_equal(read_text("tuned/linear.yaml"),
                        TUNECTL("import", CONFIG, "requests.csv", "--target=transformers").out);
    assert_true(has_product(1, 128, 256));
    assert_contains(read_text("tuned/attention.yaml"), "layout: bhsd, varlen: true");
}

static void the_record_holds_no_name_of_a_folder_that_both_are_in(void **state) {
    (void)state;
    write_checkpoint();
    assert_exit(RUN("sh", "-c", "mkdir -p work/project && mv 'my model' work/project/model"), 0);
    assert_exit(WITHOUT_GPU("model", "./work/project//model", "-o", "work/project/tuned"), 4);
    assert_contains(read_text("work/project/tuned/model.json"), "\"../model/config.json\"");
    assert_exit(WITHOUT_GPU("model", "work/project/model", "-o", "work/project/model"), 4);
    assert_contains(read_text("work/project/model/model.json"), "\"config.json\"");
}

static void other_options_get_a_warning_with_the_way_back(void **state) {
    (void)state;
    write_checkpoint();
    assert_exit(WITHOUT_GPU(MODEL, "--tokens=1..4"), 4);
    Run run = assert_exit(WITHOUT_GPU(MODEL, "--budget=1m", "--tokens", "1..4"), 4);
    assert_null(strstr(run.err, "other options"));
    assert_contains(
        assert_exit(WITHOUT_GPU(MODEL), 4).err,
        "To go back: tunectl model 'my model/config.json' -o tuned --budget=1m --tokens=1..4\n");
}

static void mistakes_are_named_and_nothing_is_written(void **state) {
    (void)state;
    write_checkpoint();
    write_text("shapes.csv", "m,n,k\n1,8,8\n");
    static const char *const CASES[][3] = {
        {".", "--tp=1", ".: has no config.json"},
        {"owner/name", "--tp=1", "owner/name: cannot be found; name a checkpoint's folder"},
        {CONFIG, "shapes.csv", "shapes.csv: is not a request trace"},
        {"shapes.csv", "--tp=1", "shapes.csv: is a table of shapes; name the checkpoint's"},
        {CONFIG, "--page-size=17", "--page-size: "},
        {CONFIG, "--kv-dtype=e4m3", "--kv-dtype applies to --target server"},
        {CONFIG, "/dev/null", "/dev/null: must be a file"},
        {CONFIG, "--target=sever", "did you mean 'server'?"},
        {CONFIG, "--budget=soon", "--budget: "},
        {CONFIG, "--step-time=5ms", "apply to a request trace"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Run run = WITHOUT_GPU("model", CASES[i][0], CASES[i][1], "-o", "tuned");
        assert_contains(assert_exit(run, 2).err, CASES[i][2]);
    }
    assert_false(file_exists("tuned"));
    assert_contains(assert_exit(TUNECTL("check", "my model"), 2).err, "has no model.json");

    static const char *const USERS[] = {"tuned/attention.yaml", "tuned/model.json"};
    for (size_t i = 0; i < COUNT_OF(USERS); i++) {
        write_text(USERS[i], "{\"mine\": true}\n");
        assert_contains(assert_exit(WITHOUT_GPU(MODEL), 2).err, USERS[i]);
        assert_string_equal(RUN("sh", "-c", "cat tuned/* && rm tuned/*").out, "{\"mine\": true}\n");
    }
}

static void attention_that_cannot_run_is_left_out(void **state) {
    (void)state;
    static const char *const EDITS[][3] = {
        {"\"head_dim\": 128", "\"head_dim\": 72", "no built-in kernel takes it"},
        {"\"llama\"", "\"gemma2\", \"attn_logit_softcapping\": 50, \"query_pre_attn_scalar\": 128",
         "cap"},
        {"\"llama\"",
         "\"deepseek_v2\", \"kv_lora_rank\": 64, \"q_lora_rank\": null, \"qk_nope_head_dim\": 64, "
         "\"qk_rope_head_dim\": 32, \"v_head_dim\": 64, \"first_k_dense_replace\": 3",
         "latent"},
    };
    for (size_t i = 0; i < COUNT_OF(EDITS); i++) {
        write_checkpoint();
        edit_file(CONFIG, EDITS[i][0], EDITS[i][1]);
        const char *out = assert_exit(WITHOUT_GPU(MODEL), 4).out;
        assert_contains(out, "Left out attention: ");
        assert_contains(strstr(out, "Left out attention: "), EDITS[i][2]);
        assert_true(has_product(100, 256, 384) && !file_exists("tuned/attention.yaml"));
        assert_contains(assert_exit(WITHOUT_GPU(MODEL, "--op=attention"), 2).err, EDITS[i][2]);
    }
    write_checkpoint();
    assert_contains(assert_exit(TUNECTL("check", "tuned"), 3).out, "can now be tuned");
}

static void both_parts_share_a_budget_and_only_the_stale_one_is_searched(void **state) {
    (void)state;
#define BOTH MODEL, "--tokens=2", "--max-batch=1", "--budget=2s"
    write_checkpoint();
    Run run = assert_exit(ON_DOUBLE(BOTH), 0);
    assert_contains(run.err, "/2 s] linear, ");
    assert_contains(run.err, "/2 s] attention, ");
    assert_contains(run.out, "Attention gains 1.00x over Double 1.0");
    assert_contains(read_text("tuned/linear.py"), "def gemm(");
    assert_contains(read_text("tuned/attention.py"), "def attention(");
    assert_contains(assert_exit(TUNECTL("check", "tuned"), 0).out, "tuned is fresh");

    const char *attention = read_text("tuned/attention.json");
    edit_file(CONFIG, "1024", "2048");
    const char *out = assert_exit(TUNECTL("check", "tuned"), 3).out;
    assert_contains(out, CONFIG " now imports differently from tuned/linear.yaml");
    assert_contains(out, "tuned/attention.json is fresh");
    assert_contains(out, "To retune: tunectl model 'my model/config.json' -o tuned --budget=2s ");

    // What is fresh is applied even if the rest needs the GPU.
    assert_int_equal(remove("tuned/libattention.so"), 0);
    assert_exit(WITHOUT_GPU(BOTH), 4);
    assert_true(file_has_content("tuned/libattention.so"));

    run = assert_exit(ON_DOUBLE(BOTH), 0);
    assert_contains(run.err, "Tuning 1 shape of linear");
    assert_string_equal(read_text("tuned/attention.json"), attention);
}

// The double's vendor library takes 4000 + 150 m ns, and the tiny kernel at least 5000 + 100 m.
static void assert_step_adds_up(const cJSON *step) {
    double before = 0;
    double after = 0;
    const cJSON *layer = NULL;
    cJSON_ArrayForEach (layer, at(step, "layers")) {
        double m = number(layer, "shape.m");
        double calls = number(layer, "calls");
        bool tuned = strcmp(cJSON_GetStringValue(at(layer, "runs")), "tuned") == 0;
        assert_near(number(layer, "before_ns"), calls * (4000 + 150 * m), 0.02);
        assert_near(number(layer, "after_ns"),
                    tuned ? calls * (5000 + 100 * m) : number(layer, "before_ns"), 0.02);
        assert_true(m == 20 || tuned == (m > 20));
        before += number(layer, "before_ns");
        after += number(layer, "after_ns");
    }
    assert_near(number(step, "before_ns"), before, 1e-3);
    assert_near(number(step, "speedup"), before / after, 1e-3);
    assert_true(number(step, "uncovered_share") == 0);
}

static void the_report_adds_up_the_evidence_by_layer(void **state) {
    (void)state;
#define REPORTED TINY, "--tokens=1,9..16,100", "--trials=400"
    write_tiny_folder();
    edit_file("kernel/tiny.yaml", "flags:\n  maxrregcount: [default, 32]", "flags: {}\npasses: []");
    // The experts get 11 of 16 tokens, which lies between two probes. In f32 they are GEMMs.
    edit_file(CONFIG, "\"llama\"",
              "\"mixtral\", \"num_local_experts\": 3, \"num_experts_per_tok\": 2");
    cJSON *json = parse(assert_exit(ON_DOUBLE(REPORTED, "--json"), 0));
    const cJSON *steps = at(json, "report.linear.steps");
    assert_int_equal(cJSON_GetArraySize(steps), 3);
    const cJSON *step = NULL;
    cJSON_ArrayForEach (step, steps) {
        assert_step_adds_up(step);
    }
    step = cJSON_GetArrayItem(steps, 2);
    const char *totals = arena_printf(ARENA, "\n   100  %.2fx ",
                                      number(step, "before_ns") / number(step, "after_ns"));
    cJSON_Delete(json);

    const char *out = assert_exit(WITHOUT_GPU(REPORTED), 0).out;
    assert_contains(out, "tuned/linear.json is fresh");
    assert_contains(out, totals);
    assert_contains(out, "\nself_attn.qkv_proj ");
    assert_contains(out, "not timed steps");
    Strings lines = text_split(ARENA, out, '\n');
    for (size_t i = 0; i < lines.count; i++)
        assert_true(strlen(lines.items[i]) <= 120);
    assert_contains(read_text("tuned/linear.yaml"), "kernel: ../kernel/tiny.yaml  # mine\n");
}

// The shared expert has the same products, and those are tuned.
static void routed_experts_are_not_covered_and_say_why(void **state) {
    (void)state;
#define ONE_TOKEN MODEL, "--op=gemm", "--tokens=1", "--trials=2"
#define LEFT "routed experts are left to `tunectl import --op experts`"
    write_tiny_folder();
    edit_file("kernel/tiny.yaml", "f32", "bf16");
    edit_file(CONFIG, "\"llama\"",
              "\"glm4_moe\", \"n_routed_experts\": 4, \"num_experts_per_tok\": 2, "
              "\"moe_intermediate_size\": 384");
    cJSON *json = parse(assert_exit(ON_DOUBLE(ONE_TOKEN, "--json"), 0));
    size_t routed = 0;
    const cJSON *layer = NULL;
    cJSON_ArrayForEach (layer, at(at(json, "report.linear.steps")->child, "layers")) {
        bool is_routed = text_starts_with(at(layer, "name")->valuestring, "mlp.experts.");
        assert_int_equal(text_same(at(layer, "runs")->valuestring, "uncovered"), is_routed);
        assert_true(text_same(cJSON_GetStringValue(cJSON_GetObjectItem(layer, "reason")),
                              is_routed ? LEFT : NULL));
        routed += is_routed;
    }
    assert_int_equal(routed, 2);
    cJSON_Delete(json);
    assert_contains(assert_exit(WITHOUT_GPU(ONE_TOKEN), 0).out,
                    "\nmlp.experts.down_proj is not covered: " LEFT ".\n");
}

static void routed_experts_are_a_part_of_their_own(void **state) {
    (void)state;
#define EXPERTS_ALONE MODEL, "--op=experts", "--tokens=4", "--trials=1"
    write_checkpoint();
    assert_contains(assert_exit(WITHOUT_GPU(EXPERTS_ALONE), 2).err, "has no experts");
    edit_file(CONFIG, "\"llama\"",
              "\"mixtral\", \"num_local_experts\": 4, \"num_experts_per_tok\": 2");
    assert_contains(assert_exit(WITHOUT_GPU(MODEL, "--dtype=f32"), 4).out, "Left out experts: ");
    assert_contains(assert_exit(WITHOUT_GPU(MODEL, "--op=gemm"), 4).out, "skipped calls have");
    Run run = assert_exit(WITHOUT_GPU(MODEL), 4);
    assert_contains(run.out, "gemm shapes and bands, with 100% of the imported work\n");
    assert_null(strstr(run.err, "--op experts"));
    Workload workload = workload_of("tuned/experts.yaml");
    assert_true(covers(&workload, "tokens=77 picks=2 experts=4 inner=384 hidden=256 dtype=bf16"));

    assert_contains(assert_exit(ON_DOUBLE(EXPERTS_ALONE), 0).out, "Routed experts are tuned");
    assert_contains(read_text("tuned/experts.py"), "def experts(");
    assert_exit(TUNECTL("check", "tuned"), 0);
    edit_file(CONFIG, "384", "512");
    assert_contains(assert_exit(TUNECTL("check", "tuned"), 3).out, "from tuned/experts.yaml");
}

static void layers_that_are_not_tuned_count_as_not_covered(void **state) {
    (void)state;
    write_tiny_folder();
    cJSON *json = parse(
        assert_exit(ON_DOUBLE(TINY, "--tokens=1", "--max-shapes=1", "--trials=2", "--json"), 0));
    const cJSON *step = at(json, "report.linear.steps")->child;
    // One token takes the time to read the weights, and only gate and up are kept.
    double weights = 3 * 256 * (512 + 256 + 768 + 384) + 256 * 1024;
    assert_near(number(step, "uncovered_share"), 1 - 3 * 256 * 768 / weights, 0.01);
    assert_near(number(step, "before_ns"), 3 * 4150, 0.02);
    cJSON_Delete(json);
}

static void check_follows_the_checkpoint_while_it_is_there(void **state) {
    (void)state;
    write_tiny_folder();
    assert_exit(ON_DOUBLE(TINY, "--tokens=100", "--trials=10"), 0);
    // Without a limit this asks for a longer search, which a machine without a GPU passes over.
    assert_contains(assert_exit(WITHOUT_GPU(TINY, "--tokens=100"), 0).err, "is kept as it is");

    edit_file(CONFIG, "{", "{\"bos_token_id\": 1, ");
    assert_contains(
        assert_exit(RUN("env", "-C", "kernel", build_path("tunectl"), "check", "../tuned"), 0).out,
        "../tuned is fresh\n");
    edit_file(CONFIG, "\"num_hidden_layers\": 3", "\"num_hidden_layers\": 4");
    cJSON *json = parse(assert_exit(TUNECTL("check", "tuned", "--json"), 3));
    assert_true(cJSON_IsFalse(at(json, "fresh")) &&
                cJSON_IsFalse(at(at(json, "parts")->child, "fresh")));
    assert_contains(at(json, "reasons")->child->valuestring, "now imports differently");
    cJSON_Delete(json);
    add_keys("tuned/linear.yaml", "drift_tolerance: 50%\n");
    assert_contains(assert_exit(TUNECTL("check", "tuned"), 0).out, "note: " CONFIG " now imports");

    assert_int_equal(remove(CONFIG), 0);
    assert_contains(assert_exit(TUNECTL("check", "tuned"), 0).out, CONFIG " is not there");
    edit_file("kernel/tiny.cuh", "return sum;", "return -sum;");
    assert_contains(assert_exit(TUNECTL("check", "tuned"), 3).out, "tiny.cuh");
}

static void a_link_to_the_checkpoint_is_followed_anew(void **state) {
    (void)state;
    write_tiny_folder();
    assert_exit(RUN("sh", "-c", "cp -r 'my model' v2 && ln -s 'my model' current"), 0);
    edit_file("v2/config.json", "384", "512");
    assert_exit(ON_DOUBLE("model", "./current", "-o", "tuned", "--op=gemm", "--dtype=f32",
                          "--tokens=100", "--trials=10"),
                0);
    assert_exit(TUNECTL("check", "tuned"), 0);
    assert_exit(RUN("ln", "-sfn", "v2", "current"), 0);
    assert_contains(assert_exit(TUNECTL("check", "tuned"), 3).out,
                    "tunectl model current/config.json");
}

static void a_users_module_is_noticed_before_the_search(void **state) {
    (void)state;
    write_tiny_folder();
    write_text("tuned/linear.py", "mine = True\n");
    assert_contains(assert_exit(ON_DOUBLE(TINY, "--tokens=100"), 2).err, "did not generate");
    assert_false(file_exists("tuned/linear.json"));
}

static void an_interrupt_ends_all_searches_and_a_rerun_resumes(void **state) {
    (void)state;
    write_checkpoint();
    const char *program = build_path("tests/tunectl-double");
    pid_t pid = run_start(WORDS("env", "TRIAL_LOG=trials", program, MODEL, "--tokens=2",
                                "--max-batch=1", "--budget=10m"));
    for (double end = clock_now() + 60; !file_has_content("trials") && clock_now() < end;)
        clock_sleep(0.01);
    assert_int_equal(kill(pid, SIGINT), 0);
    Run run = assert_exit(run_finish(pid), 1);
    assert_contains(run.err, "Run the same command again to resume");
    assert_false(strstr(run.err, "of attention") || file_exists("tuned/linear.py"));
    assert_exit(TUNECTL("check", "tuned"), 3);

    const char *first = text_split(ARENA, read_text("trials"), '\n').items[0];
    assert_exit(
        RUN("env", "TRIAL_LOG=resumed", program, MODEL, "--tokens=2", "--op=gemm", "--trials=1"),
        0);
    Strings resumed = text_split(ARENA, read_text("resumed"), '\n');
    assert_false(strings_have(&resumed, first));
    assert_exit(TUNECTL("check", "tuned"), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(only_a_server_pads_the_vocabulary),
        TEST(without_a_gpu_it_writes_ranges_and_says_what_to_run),
        TEST(options_and_a_trace_decide_the_shapes),
        TEST(the_record_holds_no_name_of_a_folder_that_both_are_in),
        TEST(other_options_get_a_warning_with_the_way_back),
        TEST(mistakes_are_named_and_nothing_is_written),
        TEST(attention_that_cannot_run_is_left_out),
        TEST(both_parts_share_a_budget_and_only_the_stale_one_is_searched),
        TEST(the_report_adds_up_the_evidence_by_layer),
        TEST(routed_experts_are_not_covered_and_say_why),
        TEST(routed_experts_are_a_part_of_their_own),
        TEST(layers_that_are_not_tuned_count_as_not_covered),
        TEST(check_follows_the_checkpoint_while_it_is_there),
        TEST(a_link_to_the_checkpoint_is_followed_anew),
        TEST(a_users_module_is_noticed_before_the_search),
        TEST(an_interrupt_ends_all_searches_and_a_rerun_resumes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
