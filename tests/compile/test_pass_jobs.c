// Candidates with passes, from their flags to their code, and the passes that a search is offered.
#include "base/random.h"
#include "compile/build_axes.h"
#include "compile/pass_axes.h"
#include "compile/toolchain/gxx.h"
#include "compile/toolchain/nvcc.h"
#include "kernels/candidate/fixed_sizes.h"
#include "kernels/candidate/source_flags.h"
#include "kernels/shape.h"
#include "tests/support/compiling.h"
#include "tests/support/manifest.h"
#include "tests/support/project.h"
#include "tests/support/ptx_samples.h"
#include "tests/support/support.h"

#include <string.h>

#define TINY "kernel/tiny.yaml"
#define TINY_SHAPE "m=64 n=64 k=32 dtype=f32"
#define ATTENTION_SHAPE                                                                            \
    "q_len=256 kv_len=256 heads=8 kv_heads=2 head_dim=128 dtype=bf16 causal=true"

typedef struct {
    Device device;
    Shape shape;
    Candidate parent;
    Build build;
} Subject;

static Candidate flagged(const Subject *subject, const char *flags) {
    Candidate candidate = {0};
    assert_ok(candidate_parse(ARENA, subject->parent.kernel, &subject->shape,
                              candidate_params_text(ARENA, &subject->parent), flags, &candidate,
                              ERROR));
    return candidate;
}

static CompileJob job_of(const Subject *subject, const char *flags) {
    Candidate candidate = flagged(subject, flags);
    CompileJob job = {0};
    assert_ok(job_for_candidate(ARENA, &candidate, &subject->device, &job, ERROR));
    return job;
}

// `name` is a manifest or a built-in.
static Subject subject_of(const char *op, const char *name, const char *shape) {
    sample_ptxas();
    Subject subject = {must_find_device("sm_90a")};
    const Operation *operation = NULL;
    Kernels kernels = {0};
    assert_ok(operation_find(op, &operation, ERROR));
    assert_ok(kernel_resolve(ARENA, operation, name, ".", &kernels, ERROR));
    assert_ok(shape_parse(operation, shape, &subject.shape, ERROR));
    subject.parent = candidate_default(kernels.items[0], &subject.shape);
    subject.build = good_build_of(job_of(&subject, ""));
    return subject;
}

static Subject tiny_with(const char *old, const char *replacement) {
    project_write(".");
    edit_file(TINY, old, replacement);
    return subject_of("gemm", TINY, TINY_SHAPE);
}

// The source is then out of reach, so only ptxas can run.
static Build from_translation(const Subject *subject, const char *flags) {
    Build stored = translation_as_build(&subject->build);
    CompileJob job = job_of(subject, flags);
    job.translation = &stored;
    job.folder = "nowhere";
    return build_of(job);
}

static void check_both_ways(const Subject *subject, const char *flags) {
    Build quick = from_translation(subject, flags);
    Build whole = good_build_of(job_of(subject, flags));
    assert_string_equal(quick.summary, "");
    assert_string_equal(quick.code.hex, whole.code.hex);
    assert_string_not_equal(quick.code.hex, subject->build.code.hex);
    assert_true(quick.lasting);
    assert_int_equal(quick.sources.count, whole.sources.count);
    assert_string_equal(quick.lookups.hex, whole.lookups.hex);
}

#define MANY "pass.order=strips:y:2 pass.constant=5:32 pass.name=cutlass ptxas.opt-level=2"

static void nvrtc_gives_one_code_with_and_without_its_front_end(void **state) {
    (void)state;
    Subject subject = tiny_with("op:", "op:");
    check_both_ways(&subject, MANY);
    assert_true(
        text_starts_with(from_translation(&subject, MANY).entries.items[0].symbol, "cutlass_"));
}

static void so_does_nvcc(void **state) {
    (void)state;
    if (!nvcc_identify(&(Compiler){0}, ERROR))
        skip();
    project_write(".");
    edit_file(TINY, "op:", "compiler: nvcc\nop:");
    edit_file("kernel/tiny.cu", "void tiny_gemm", "void __launch_bounds__(256, 1) tiny_gemm");
    Subject subject = subject_of("gemm", TINY, TINY_SHAPE);
    check_both_ways(&subject, MANY " pass.minnctapersm=4 pass.maxnreg=32 pass.pragma=nounroll");
}

static void so_does_a_ptx_source(void **state) {
    (void)state;
    Subject subject =
        subject_of("attention", source_path("tests/data/triton/attention.yaml"), ATTENTION_SHAPE);
    check_both_ways(&subject, "pass.sink=waits pass.constant=3:1024");
}

static void so_does_a_built_in(void **state) {
    (void)state;
    Subject subject = subject_of("gemm", "gemm_sm90", "m=512 n=512 k=512 dtype=bf16");
    check_both_ways(&subject, "pass.order=reverse:x");
}

static void so_does_a_kernel_with_a_hook_whose_launch_is_left_alone(void **state) {
    (void)state;
    if (!hook_compiler(&(Compiler){0}, ERROR))
        skip();
    write_text("k.cu", "__global__ void k(float *a, float *d) { d[blockIdx.x] = *a; }\n");
    write_text("hook.cpp", "bool tunectl_hook(float *const &in, float *&a, tunectl_launch &) {\n"
                           "    return (a = in);\n}\n");
    write_text("k.yaml", "{op: gemm, source: k.cu, hook: hook.cpp, entry: k, dtype: f32,\n"
                         " launch: {args: [{hook: [A]}, D]}}\n");
    Subject subject = subject_of("gemm", "k.yaml", TINY_SHAPE);
    check_both_ways(&subject, "pass.hint=0:L2::256B");
    static const char *const CASES[][2] = {{"pass.order=reverse:x", "its hook may launch it in"},
                                           {"pass.hint=0:nc", "not known to be an input"},
                                           {"pass.maxnreg=64", "size of its blocks may vary"},
                                           {"pass.shared=1000", "the hook sets"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_contains(from_translation(&subject, CASES[i][0]).summary, CASES[i][1]);
}

static void keys_tell_what_must_run_again(void **state) {
    (void)state;
    Subject subject = tiny_with("op:", "op:");
    Compiler nvrtc = {.id = "any"};
    static const struct {
        const char *a, *b;
        bool same_build, same_ptx;
    } CASES[] = {
        {"", "pass.order=reverse:x ptxas.opt-level=2", false, true},
        {"pass.order=reverse:x", "pass.order=reverse:y", false, true},
        {"pass.shared=1000", "pass.shared=2000", true, true},
        {"", "pass.promotion=1:64", true, true},
        {"", "maxrregcount=32", false, false},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        CompileJob a = job_of(&subject, CASES[i].a);
        CompileJob b = job_of(&subject, CASES[i].b);
        Digest keys[] = {job_key(&a, &nvrtc), job_key(&b, &nvrtc), translation_key(&a, &nvrtc),
                         translation_key(&b, &nvrtc)};
        assert_int_equal(digest_equal(&keys[0], &keys[1]), CASES[i].same_build);
        assert_int_equal(digest_equal(&keys[2], &keys[3]), CASES[i].same_ptx);
    }
}

static void assert_refused(const Subject *subject, const char *flags, const char *reason) {
    Build build = from_translation(subject, flags);
    assert_int_equal(build.outcome, OUTCOME_PASS_REFUSED);
    assert_true(build.lasting);
    assert_contains(build.summary, reason);
}

static void what_any_shape_could_break_is_refused(void **state) {
    (void)state;
    Subject subject = tiny_with("  block: [TILE, TILE]", "  block: [TILE, \"min(n, TILE)\"]\n"
                                                         "  cluster: [1, \"n > 999 ? 2 : 1\"]");
    assert_refused(&subject, "pass.order=reverse:x", "order=reverse:x is refused: blocks form");
    assert_refused(&subject, "pass.cluster=x:2", "blocks form clusters");
    assert_refused(&subject, "pass.maxnreg=64", "size of its blocks may vary");
    subject = tiny_with("[D, A, B,", "[D, D, B,");
    assert_refused(&subject, "pass.hint=1:nc", "not known to be an input");
    assert_int_equal(from_translation(&subject, "pass.hint=2:nc").outcome, OUTCOME_OK);
    subject = tiny_with(
        "launch:",
        "launch:\n- {grid: 1, block: 1, args: [D, A, B, {i32: 0}, {i32: 0}, {i32: 0}]}\n-");
    assert_refused(&subject, "pass.name=a", "launches 1 and 2 share an entry");
    assert_contains(build_of(job_of(&subject, "pass.name=a")).summary, "share an entry");
}

static PassAxes axes_of(const Subject *subject, const Shape *shapes, size_t count, bool twins) {
    Translation translation;
    assert_true(translation_unpack(ARENA, subject->build.translation, &translation));
    PassRequest request = {&subject->parent, &subject->build, &subject->device,
                           shapes,           count,           twins};
    return pass_axes_make(ARENA, &request, &translation);
}

// Every value, as "pass.order=reverse:x " and so on.
static const char *values_of(PassAxes axes) {
    Text text = {.arena = ARENA};
    for (size_t i = 0; i < axes.axes.count; i++) {
        Candidate values = {.flags = axes.axes.items[i].values};
        text_printf(&text, "%s ", candidate_flags_text(ARENA, &values));
    }
    return text_string(&text);
}

static void blocks_that_wait_for_each_other_keep_their_order_and_their_room(void **state) {
    (void)state;
    project_write(".");
    edit_file("kernel/tiny.cu", "    long row",
              "    __shared__ volatile int s[9];\n    s[n & 7] = 1;\n"
              "    while (atomicAdd((int *)d, 0) < blockIdx.x) {}\n    long row");
    Subject subject = subject_of("gemm", TINY, TINY_SHAPE);
    const char *offered = values_of(axes_of(&subject, &subject.shape, 1, true));
    const char *const *flags = WORDS("pass.order=reverse:x", "pass.cluster=x:2",
                                     "pass.shared=99999", "pass.carveout=0", "pass.maxnreg=64");
    for (; *flags; flags++) {
        assert_null(strstr(offered, arena_copy(ARENA, *flags, strcspn(*flags, "="))));
        assert_refused(&subject, *flags, "blocks may wait for each other");
    }
    assert_contains(offered, "pass.hint");
}

static void constants_are_offered_where_the_shapes_agree_and_a_twin_has_room(void **state) {
    (void)state;
    Subject subject = tiny_with("op:", "op:");
    Shape shapes[] = {subject.shape, must_parse_gemm("m=33 n=64 k=32 dtype=f32")};
    assert_contains(values_of(axes_of(&subject, shapes, 1, true)),
                    "pass.constant=3:64 pass.multiple=3:64 ");
    const char *band = values_of(axes_of(&subject, shapes, 2, true));
    assert_null(strstr(band, "constant=3:"));
    assert_null(strstr(band, "multiple=3:"));
    assert_contains(band, "pass.constant=5:32");
    assert_null(strstr(values_of(axes_of(&subject, shapes, 1, false)), "pass.constant"));
}

static void the_manifest_limits_the_passes(void **state) {
    (void)state;
    Subject subject = tiny_with("op:", "passes: [name]\nop:");
    assert_string_equal(values_of(axes_of(&subject, &subject.shape, 1, true)),
                        "pass.name=cutlass ");
    Candidate named = flagged(&subject, "pass.name=cutlass");
    Candidate ordered = flagged(&subject, "pass.order=reverse:x");
    assert_true(build_axes_include(&(BuildAxes){0}, &named));
    assert_false(build_axes_include(&(BuildAxes){0}, &ordered));
    subject = tiny_with("op:", "passes: false\nop:");
    assert_string_equal(axes_of(&subject, &subject.shape, 1, true).unavailable, "");
    subject = tiny_with("op:", "passes: {}\nop:");
    assert_string_equal(axes_of(&subject, &subject.shape, 1, true).unavailable, "");
    assert_contains(assert_exit(TUNECTL("lint", "objective.yaml"), 0).out, "passes   none\n");
    tiny_with("op:", "passes: [ordre]\nop:");
    assert_contains(assert_exit(TUNECTL("lint", "objective.yaml"), 2).err,
                    "tiny.yaml:2: passes: there is no pass 'ordre'; did you mean 'order'?");
}

// Each has a plan for the shape, and passes the checks that come before a trial.
static void check_random_points(const Subject *subject, const char *trigger, int count) {
    PassAxes axes = axes_of(subject, &subject->shape, 1, true);
    size_t *choices = NEW_ARRAY(ARENA, size_t, axes.axes.count);
    size_t *again = NEW_ARRAY(ARENA, size_t, axes.axes.count);
    Random random = {5};
    for (int round = 0; round < count; round++) {
        for (size_t i = 0; i < axes.axes.count; i++)
            choices[i] = random_below(&random, axes.axes.items[i].values.count + 1);
        Candidate candidate = pass_axes_candidate(ARENA, &axes, &subject->parent, choices);
        assert_true(pass_axes_choices(&axes, &candidate, again));
        assert_memory_equal(again, choices, axes.axes.count * sizeof *again);
        candidate = candidate_with_flag(ARENA, &candidate, DEPENDENT_FLAG, trigger);
        const char *flags = candidate_flags_text(ARENA, &candidate);
        Build build = good_build_of(job_of(subject, flags));
        Plan plan;
        PlanUse use;
        const char *detail = NULL;
        assert_ok(plan_make(ARENA, &candidate, &plan, ERROR) &&
                  plan_admits(&plan, candidate.kernel->op, &subject->shape, &subject->device, &use,
                              ERROR));
        if (build_check_launch(ARENA, &build, &plan, &use, &subject->device, &detail) != OUTCOME_OK)
            fail_msg("%s: %s", flags, detail);
    }
}

static void offered_passes_combine_with_each_other_and_with_a_dependent_launch(void **state) {
    (void)state;
    project_write(".");
    edit_file(TINY, "op:", "dependent_launch: true\nop:");
    edit_file("kernel/tiny.cu", "    long row",
              "#if TUNECTL_DEPENDENT_LAUNCH\n"
              "    asm volatile(\"griddepcontrol.wait;\" ::: \"memory\");\n#endif\n    long row");
    Subject subject = subject_of("gemm", TINY, TINY_SHAPE);
    check_random_points(&subject, "on", 8);
    assert_contains(build_of(job_of(&subject, "dependent_launch=on pass.hint=1:nc")).summary,
                    "may move above the griddepcontrol");
    subject =
        subject_of("attention", source_path("tests/data/triton/attention.yaml"), ATTENTION_SHAPE);
    check_random_points(&subject, "default", 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(nvrtc_gives_one_code_with_and_without_its_front_end),
        TEST(so_does_nvcc),
        TEST(so_does_a_ptx_source),
        TEST(so_does_a_built_in),
        TEST(so_does_a_kernel_with_a_hook_whose_launch_is_left_alone),
        TEST(keys_tell_what_must_run_again),
        TEST(what_any_shape_could_break_is_refused),
        TEST(blocks_that_wait_for_each_other_keep_their_order_and_their_room),
        TEST(constants_are_offered_where_the_shapes_agree_and_a_twin_has_room),
        TEST(the_manifest_limits_the_passes),
        TEST(offered_passes_combine_with_each_other_and_with_a_dependent_launch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
