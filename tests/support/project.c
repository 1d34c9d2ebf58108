#include "tests/support/project.h"

#include "base/file.h"
#include "compile/job/lookups.h"
#include "compile/pool.h"
#include "kernels/candidate/fixed_sizes.h"
#include "kernels/gemm/gemm.h"
#include "kernels/shape.h"
#include "tests/support/support.h"

#include <string.h>

static const char OBJECTIVE[] = "name: tiny\n"
                                "op: gemm\n"
                                "kernel: kernel/tiny.yaml\n"
                                "dtype: f32\n"
                                "shapes:\n"
                                "  - {m: 1, n: 64, k: 32, weight: 100}\n"
                                "  - {m: 16, n: 64, k: 32, weight: 10}\n"
                                "  - {m: 512, n: 64, k: 32, weight: 1}\n";

static const char MANIFEST[] = "name: tiny_gemm\n"
                               "op: gemm\n"
                               "source: tiny.cu\n"
                               "entry: \"tiny_gemm<{TILE}>\"\n"
                               "dtype: f32\n"
                               "layout: nt\n"
                               "params: {TILE: [8, 16, 32], UNROLL: [1, 4], SPARE: [0, 1]}\n"
                               "runtime: [SPARE]\n"
                               "default: {TILE: 16, UNROLL: 1, SPARE: 0}\n"
                               "constraints: [TILE * TILE <= 1024]\n"
                               "requires: [k % UNROLL == 0, batch == 1]\n"
                               "flags:\n"
                               "  maxrregcount: [default, 32]\n"
                               "launch:\n"
                               "  grid: [\"cdiv(m, TILE) + SPARE\", \"cdiv(n, TILE)\"]\n"
                               "  block: [TILE, TILE]\n"
                               "  args: [D, A, B, {i32: m}, {i32: n}, {i32: k}]\n";

static const char SOURCE[] =
    "#include \"tiny.cuh\"\n"
    "\n"
    "template <int TILE>\n"
    "__global__ void tiny_gemm(float *d, const float *a, const float *b, int m, int n, int k) {\n"
    "    long row = blockIdx.x * TILE + threadIdx.y;\n"
    "    long column = blockIdx.y * TILE + threadIdx.x;\n"
    "    if (row < m && column < n)\n"
    "        d[row * n + column] = dot(a + row * k, b + column * k, k);\n"
    "}\n";

static const char HEADER[] =
    "__device__ inline float dot(const float *a, const float *b, int k) {\n"
    "    float sum = 0.0f;\n"
    "#pragma unroll 1\n"
    "    for (int i = 0; i < k; i += UNROLL)\n"
    "        for (int j = 0; j < UNROLL; j++)\n"
    "            sum += a[i + j] * b[i + j];\n"
    "    return sum;\n"
    "}\n";

void project_write(const char *folder) {
    write_text(path_join(ARENA, folder, "objective.yaml"), OBJECTIVE);
    write_text(path_join(ARENA, folder, "kernel/tiny.yaml"), MANIFEST);
    write_text(path_join(ARENA, folder, "kernel/tiny.cu"), SOURCE);
    write_text(path_join(ARENA, folder, "kernel/tiny.cuh"), HEADER);
}

static Build compile(const Candidate *candidate, const Device *device) {
    CompileJob job = {0};
    Build build = {0};
    assert_ok(job_for_candidate(ARENA, candidate, device, &job, ERROR));
    assert_ok(compile_all(ARENA, &job, 1, &build, ERROR));
    if (build.outcome != OUTCOME_OK)
        fail_msg("%s does not compile: %s", job.source, build.summary);
    return build;
}

#define SMALL "TILE=8 UNROLL=1 SPARE=0"

// The index of the variant, which is compiled and added if it is new.
static size_t place_variant(Controls *controls, const Kernel *kernel, const Shape *shape,
                            const char *params, const char *flags) {
    Variant variant = {.form = shape_form(kernel->op, shape), .params = params, .flags = flags};
    for (size_t i = 0; i < controls->variants.count; i++) {
        const Variant *other = &controls->variants.items[i];
        if (strcmp(other->params, params) == 0 && strcmp(other->flags, flags) == 0 &&
            shape_compare(&other->form, &variant.form) == 0)
            return i;
    }
    Candidate candidate = {0};
    Plan plan = {0};
    assert_ok(
        candidate_parse(ARENA, kernel, shape, variant.params, variant.flags, &candidate, ERROR));
    assert_ok(plan_make(ARENA, &candidate, &plan, ERROR));
    Build build = compile(&candidate, &controls->device);
    variant.code = build.code;
    variant.launch = plan_digest(&plan);
    CompileJob job;
    assert_ok(job_for_candidate(ARENA, &candidate, &controls->device, &job, ERROR));
    variant.passes = variant_passes_make(ARENA, &candidate, &job);
    kernel_record_add_sources(ARENA, &controls->kernels.items[0], &build.sources);
    PUSH(ARENA, &controls->variants, variant);
    return controls->variants.count - 1;
}

static Dispatch choose_rule(Controls *controls, const Kernel *kernel, const Shape *shape,
                            const char *flags) {
    if (!flags && shape->field[GEMM_M] > 16)
        return (Dispatch){
            place_variant(controls, kernel, shape, "TILE=16 UNROLL=4 SPARE=0", "maxrregcount=32")};
    flags = flags ? flags : "";
    Candidate candidate = {0};
    assert_ok(candidate_parse(ARENA, kernel, shape, SMALL, flags, &candidate, ERROR));
    Dispatch rule = {place_variant(controls, kernel, shape, SMALL, flags)};
    rule.has_twin = candidate_needs_twin(&candidate);
    rule.twin = rule.has_twin ? place_variant(controls, kernel, shape, SMALL, "") : 0;
    return rule;
}

// Kernels after the first ship no variant.
static void record_kernels(Controls *controls, const Kernels *kernels) {
    const Shape *shape = &controls->workload.shapes.items[0].shape;
    for (size_t i = 0; i < kernels->count; i++) {
        KernelRecord record = kernel_record(kernels->items[i]);
        if (i > 0 && kernel_takes(kernels->items[i], &controls->device, shape, NULL)) {
            Candidate candidate = candidate_default(kernels->items[i], shape);
            Build build = compile(&candidate, &controls->device);
            kernel_record_add_sources(ARENA, &record, &build.sources);
        }
        PUSH(ARENA, &controls->kernels, record);
    }
}

static Evidence made_up_evidence(const Shape *shape) {
    int64_t ns = 2000 + 10 * shape->field[GEMM_M];
    return (Evidence){
        .rounds = 20,
        .time = {ns, ns - 10, ns + 10},
        .rivals[RIVAL_DEFAULT] = {true, {2 * ns, 2 * ns - 20, 2 * ns + 20}, {2, 1.98, 2.02}},
    };
}

Controls project_tune_with(const char *objective, const char *controls, const char *flags) {
    Objective read = {0};
    assert_ok(objective_read(ARENA, objective, &(Strings){0}, &read, ERROR));
    Controls tuned = {
        .path = controls,
        .name = read.name,
        .objective = objective,
        .complete = true,
        .effort = {.budget_ms = 60000, .trials_run = 12, .seed = 1, .strategy = "random"},
        .timer = "cupti",
        .workload = read.workload,
        .dispatch = NEW_ARRAY(ARENA, Dispatch, read.workload.shapes.count),
    };
    assert_ok(device_typical("sm_90a", &tuned.device, ERROR));
    assert_ok(compiler_identify(ARENA, &tuned.compiler, ERROR));
    record_kernels(&tuned, &read.kernels);
    for (size_t i = 0; i < read.workload.shapes.count; i++) {
        const Shape *shape = &read.workload.shapes.items[i].shape;
        tuned.dispatch[i] = choose_rule(&tuned, read.kernels.items[0], shape, flags);
        tuned.dispatch[i].evidence = made_up_evidence(shape);
    }
    Candidate first =
        candidate_default(read.kernels.items[0], &read.workload.shapes.items[0].shape);
    CompileJob job;
    assert_ok(job_for_candidate(ARENA, &first, &tuned.device, &job, ERROR));
    KernelRecord *record = &tuned.kernels.items[0];
    record->lookups = lookups_digest(&(Map){.arena = ARENA}, &job, &record->sources);
    assert_ok(controls_write(&tuned, NULL, ERROR));
    return tuned;
}

void project_add_wait(void) {
    edit_file("kernel/tiny.cu", "    long row",
              "#if TUNECTL_DEPENDENT_LAUNCH\n    asm volatile(\"griddepcontrol.wait;\");\n"
              "#endif\n    long row");
}

Controls project_tune(const char *objective, const char *controls) {
    return project_tune_with(objective, controls, NULL);
}

Controls project_make(const char *folder) {
    project_write(folder);
    return project_tune(path_join(ARENA, folder, "objective.yaml"),
                        path_join(ARENA, folder, "controls.json"));
}
