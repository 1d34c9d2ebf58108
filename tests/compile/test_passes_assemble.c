// Round trips and passes on what real compilers write, through the real ptxas.
#include "base/random.h"
#include "compile/reassemble.h"
#include "compile/toolchain/nvcc.h"
#include "compile/transcript.h"
#include "kernels/candidate/hook_trailer.h"
#include "tests/support/compiling.h"
#include "tests/support/ptx_samples.h"
#include "tests/support/support.h"

#include <string.h>

enum {
    SETTINGS_TRIED = 2 // of each pass on each sample
};

// Pointers in a struct, inline assembly with a label, and calls by name and by pointer.
static const char SOURCE[] =
    "struct Problem { const float *in; int rows, columns; float *out; long long pitch; };\n"
    "__device__ __noinline__ int row() { return blockIdx.y * 4 + threadIdx.y; }\n"
    "__device__ float halve(float x) { return x / 2; }\n"
    "__device__ float (*finish)(float) = halve;\n"
    "extern \"C\" __global__ void __launch_bounds__(128)\n"
    "k(const __grid_constant__ Problem problem, const float *bias, int steps) {\n"
    "    int column = blockIdx.x * 32 + threadIdx.x;\n"
    "    if (row() >= problem.rows || column >= problem.columns) return;\n"
    "    float sum = bias[column];\n"
    "#pragma unroll 2\n"
    "    for (int i = 0; i < steps; i++) {\n"
    "        sum += problem.in[i * problem.pitch + column];\n"
    "        asm(\"{ .reg .pred p; L: mul.f32 %0, %0, 0.5; setp.gt.f32 p, %0, 9.0; @p bra L; }\"\n"
    "            : \"+f\"(sum));\n"
    "    }\n"
    "    problem.out[row() * problem.pitch + column] = finish(sum);\n"
    "}\n";

// Writes every statement of every body anew, from its fields.
static const char *written_anew(const char *ptx) {
    PtxModule module = sample_module(ptx);
    PtxWriter writer = {ARENA, &module};
    for (size_t i = 0; i < module.functions.count; i++) {
        const PtxStatements *body = &module.functions.items[i].body;
        for (const PtxStatement *at = body->items; at < body->items + body->count; at++) {
            if (at->kind == PTX_INSTRUCTION || at->kind == PTX_DIRECTIVE)
                ptx_replace(&writer, at, ptx_format(ARENA, at));
        }
    }
    return ptx_write(&writer, NULL);
}

static Digest check_round_trip(const char *ptx) {
    const char *again = written_anew(ptx);
    Build build = sample_assemble(ptx);
    assert_string_not_equal(again, ptx);
    assert_string_equal(sample_assemble(again).code.hex, build.code.hex);
    return build.code;
}

// Some settings of each pass by themselves, and then one of each together. Gives the passes that
// had any.
static const char *check_passes(const char *ptx) {
    Compiler ptxas = sample_ptxas();
    PassKernel kernel = sample_kernel(ptx, compiler_release(&ptxas));
    Random random = {strlen(ptx)};
    Strings together = {0};
    Text names = {.arena = ARENA};
    for (size_t i = 0; i < PASS_COUNT; i++) {
        const Pass *pass = PASSES[i];
        Strings settings = pass_space(ARENA, &kernel, pass).settings;
        if (pass == &CONSTANT_PASS) // "ARGUMENT:16" serves both
            settings = pass_space(ARENA, &kernel, &MULTIPLE_PASS).settings;
        size_t *order = NEW_ARRAY(ARENA, size_t, settings.count);
        random_order(&random, order, settings.count);
        for (size_t j = 0; j < settings.count && j < SETTINGS_TRIED; j++) {
            const char *choice = arena_printf(ARENA, "%s=%s", pass->name, settings.items[order[j]]);
            PassResult result;
            assert_ok(sample_apply(&kernel, choice, &result));
            assert_true(result.changes.count > 0);
            sample_assemble(result.ptx);
            if (j == 0 && pass != &CONSTANT_PASS)
                PUSH(ARENA, &together, choice);
        }
        if (settings.count > 0)
            text_printf(&names, "%s%s", names.size > 0 ? " " : "", pass->name);
    }
    PassChoices choices = {0};
    PassResult *results = NEW_ARRAY(ARENA, PassResult, together.count);
    assert_ok(passes_parse(ARENA, &together, &choices, ERROR));
    assert_ok(passes_apply(ARENA, &kernel, &choices, results, ERROR));
    sample_assemble(results[together.count - 1].ptx);
    return names.data;
}

#define ALL_PASSES "order constant multiple hint maxnreg minnctapersm pragma name"

static void check_source(const char *ptx) {
    assert_contains(ptx, ".callprototype");
    assert_string_equal(check_passes(ptx), ALL_PASSES);
    const char *hinted = sample_rewrite(ptx, "hint=0:L2::256B,0+16:L1::no_allocate,1:L2::64B").ptx;
    assert_contains(hinted, "st.global.L1::no_allocate.f32");
    PassResult reversed = sample_rewrite(ptx, "order=reverse:y");
    assert_int_equal(reversed.changes.count, 2); // in row() alone
    sample_assemble(reversed.ptx);
}

static void nvrtc_with_line_tables(void **state) {
    (void)state;
    write_text("k.cu", SOURCE);
    CompileJob job = job_with(job_in(".", "k"), "-lineinfo");
    Build build = good_build_of(job);
    Transcript transcript;
    assert_ok(transcript_make(ARENA, &job, &build.code, &transcript, ERROR));
    assert_contains(transcript.ptx, ".loc");
    Digest code = check_round_trip(transcript.ptx);
    if (strstr(transcript.ptx, sample_ptxas().version)) // the two are of one toolkit
        assert_string_equal(code.hex, build.code.hex);
    check_source(transcript.ptx);
}

static void a_hook_stays_in_the_code_hash(void **state) {
    (void)state;
    write_text("k.cu", "extern \"C\" __global__ void k(float *d) { d[blockIdx.x] = 1; }\n");
    write_text("hook.cpp", "bool tunectl_hook(float *const &in, float *&d, tunectl_launch &) {\n"
                           "    return (d = in);\n}\n");
    CompileJob job = job_in(".", "k");
    job.hook = "hook.cpp";
    job.assembler = sample_ptxas();
    Build build = good_build_of(job);
    Transcript transcript;
    assert_ok(transcript_make(ARENA, &job, &build.code, &transcript, ERROR));
    Translation input = {transcript.ptx, job.entries, hook_trailer_image(build.cubin)};
    Build again;
    assert_ok(reassemble(ARENA, &job, &input, &again, ERROR));
    assert_string_equal(again.code.hex, build.code.hex);
    assert_string_not_equal(sample_assemble(transcript.ptx).code.hex, build.code.hex);
}

static const char *from_nvcc(const char *option) {
    Compiler nvcc;
    if (!nvcc_identify(&nvcc, ERROR))
        skip();
    write_text("k.cu", SOURCE);
    assert_exit(RUN(nvcc_path(), "-ptx", "-arch=sm_80", option, "k.cu"), 0);
    return read_text("k.ptx");
}

static void nvcc_optimised(void **state) {
    (void)state;
    const char *ptx = from_nvcc("-O3");
    check_round_trip(ptx);
    check_source(ptx);
}

static void nvcc_for_debugging(void **state) {
    (void)state;
    const char *ptx = from_nvcc("-G");
    assert_contains(ptx, ".debug_info");
    check_round_trip(ptx);
    sample_assemble(sample_rewrite(ptx, "order=strips:x:4").ptx);
}

static void triton(void **state) {
    (void)state;
    Compiler ptxas = sample_ptxas();
    if (compiler_release(&ptxas) < 1208)
        skip();
    const char *const *names = WORDS("triton/product.ptx", "triton/tiles.ptx", "triton/gather.ptx");
    for (; *names; names++) {
        check_round_trip(sample_read(*names));
        const char *tried = check_passes(sample_read(*names));
        assert_contains(tried, "order constant multiple hint");
        assert_contains(tried, "maxnreg minnctapersm");
    }
    assert_contains(check_passes(sample_read("triton/attention.ptx")), "balance sink");
    check_round_trip(sample_read("triton/locked.ptx"));
}

// ptxas would otherwise say that it runs the matrix instructions one at a time.
static void rescheduled_attention_keeps_its_wgmma_asynchronous(void **state) {
    (void)state;
    Compiler ptxas = sample_ptxas();
    if (compiler_release(&ptxas) < 1208)
        skip();
    const char *balanced = sample_rewrite(sample_read("triton/attention.ptx"), "balance=max").ptx;
    Digest before = sample_assemble(balanced).code;
    for (const char *const *choice = WORDS("sink=waits,wgmma", "sink=waits,split"); *choice;
         choice++) {
        Build build = sample_assemble(sample_rewrite(balanced, *choice).ptx);
        assert_int_equal(build.notes.count, 0);
        assert_int_equal(build.spill_bytes, 0);
        assert_string_not_equal(build.code.hex, before.hex);
    }
}

static void written_by_hand(void **state) {
    (void)state;
    check_round_trip(sample_read("ptx/structure.ptx"));
    assert_string_equal(check_passes(sample_read("ptx/structure.ptx")), ALL_PASSES);
}

static void every_hint_on_every_form_of_access(void **state) {
    (void)state;
    const char *ptx = sample_read("ptx/accesses.ptx");
    Digest plain = check_round_trip(ptx);
    const char *const *choices =
        WORDS("hint=0:L2::evict_first,1:L2::evict_last,2:L2::evict_unchanged,2+128:L2::evict_first",
              "hint=0:L2::64B,0:L1::evict_first,1:L1::evict_first",
              "hint=0:L2::128B,0:L1::evict_last,1:L1::evict_last,0:nc",
              "hint=0:L2::256B,0:L1::no_allocate,1:L1::no_allocate,0:L2::evict_last,0:nc");
    for (; *choices; choices++)
        assert_string_not_equal(sample_assemble(sample_rewrite(ptx, *choices).ptx).code.hex,
                                plain.hex);
}

// A pragma that ptxas does not know draws only a warning.
static void ptxas_knows_every_pragma_that_is_offered_to_it(void **state) {
    (void)state;
    Compiler ptxas = sample_ptxas();
    PassKernel kernel = sample_kernel(
        sample_wrap(
            "", ".maxntid 128",
            "L: mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%r0, %r1}, {%r2, %r3}, {%r4},"
            "{%r0, %r1}; setp.eq.u32 %p1, %r0, 0; @%p1 bra L; st.global.u32 [%rd1], %r1;"),
        compiler_release(&ptxas));
    Strings settings = pass_space(ARENA, &kernel, &PRAGMA_PASS).settings;
    assert_true(settings.count > 0);
    for (size_t i = 0; i < settings.count; i++) {
        PassResult result;
        assert_ok(
            sample_apply(&kernel, arena_printf(ARENA, "pragma=%s", settings.items[i]), &result));
        assert_string_equal(sample_assemble(result.ptx).log, "");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(nvrtc_with_line_tables),
        TEST(a_hook_stays_in_the_code_hash),
        TEST(nvcc_optimised),
        TEST(nvcc_for_debugging),
        TEST(triton),
        TEST(rescheduled_attention_keeps_its_wgmma_asynchronous),
        TEST(written_by_hand),
        TEST(every_hint_on_every_form_of_access),
        TEST(ptxas_knows_every_pragma_that_is_offered_to_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
