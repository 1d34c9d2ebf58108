// Dependent launch on a real GPU: behind a hostile kernel, and in chains of calls.
#include "gpu/device/harness.h"
#include "gpu/worker/runner.h"
#include "kernels/attention/attention.h"
#include "kernels/candidate/source_flags.h"
#include "kernels/gemm/gemm.h"
#include "kernels/shape.h"
#include "tests/support/dependent.h"
#include "tests/support/local_gpu.h"
#include "tests/support/rig.h"

#include <stdio.h>
#include <string.h>

#define GRAPH_FUNCTIONS(X)                                                                         \
    X(cuStreamBeginCapture)                                                                        \
    X(cuStreamEndCapture)                                                                          \
    X(cuGraphInstantiateWithFlags)                                                                 \
    X(cuGraphLaunch)                                                                               \
    X(cuGraphExecDestroy)                                                                          \
    X(cuGraphDestroy)

typedef struct {
    GRAPH_FUNCTIONS(LIBRARY_MEMBER)
} Graphs;

#define GRAPH_SYMBOL(name) LIBRARY_SYMBOL(Graphs, name)
static const Symbol GRAPH_SYMBOLS[] = {GRAPH_FUNCTIONS(GRAPH_SYMBOL)};
static Graphs graphs;

static const char HASTY_SHAPE[] = "m=16 n=32 k=64 dtype=f32";

// Everything is compiled at once. Each case's base comes before its other forms.
typedef struct {
    Candidates candidates;
    LIST(Shape) shapes;
    LIST(Outcome) expected;
    const Entrant *entrants;
} Forms;

static void add_form(Forms *forms, Candidate candidate, Shape shape, Outcome expected) {
    PUSH(ARENA, &forms->candidates, candidate);
    PUSH(ARENA, &forms->shapes, shape);
    PUSH(ARENA, &forms->expected, expected);
}

static Forms compile_forms(const Device *device) {
    Forms forms = {0};
    for (size_t i = 0; i < DEPENDENT_CASE_COUNT; i++) {
        Shape shape;
        Candidate base = dependent_case_base(&DEPENDENT_CASES[i], &shape);
        add_form(&forms, base, shape, OUTCOME_OK);
        Candidates dependents = candidate_dependent_forms(ARENA, &base, device);
        for (size_t j = 0; j < dependents.count; j++)
            add_form(&forms, dependents.items[j], shape, OUTCOME_OK);
        if (base.kernel->switches.count > 0)
            add_form(&forms, candidate_with_flag(ARENA, &base, "switch.evict_unchanged", "on"),
                     shape, OUTCOME_OK);
    }
    Kernel *hasty = NULL;
    Shape shape = rig_shape(HASTY_SHAPE);
    assert_ok(kernel_read(ARENA, source_path("tests/gpu/hasty.yaml"), &hasty, ERROR));
    for (int flaw = 0; flaw < 3; flaw++) {
        Candidate candidate;
        assert_ok(candidate_parse(ARENA, hasty, &shape, arena_printf(ARENA, "FLAW=%d", flaw),
                                  "dependent_launch=on", &candidate, ERROR));
        add_form(&forms, candidate, shape, flaw == 0 ? OUTCOME_OK : OUTCOME_EARLY_ACCESS);
    }
    forms.entrants = rig_compile(device, forms.candidates.items, forms.candidates.count);
    return forms;
}

static void report(const Candidate *candidate, const char *what, const char *detail) {
    printf("# %s %s %s: %s %s\n", candidate->kernel->name, candidate_params_text(ARENA, candidate),
           candidate_flags_text(ARENA, candidate), what, detail);
}

static TimingSource *source_for(const Operation *op) {
    const char *shapes[DEPENDENT_CASE_COUNT + 2] = {op == &GEMM ? HASTY_SHAPE : NULL};
    for (size_t i = 0, count = op == &GEMM; i < DEPENDENT_CASE_COUNT; i++) {
        if (DEPENDENT_CASES[i].op == op)
            shapes[count++] = DEPENDENT_CASES[i].shape;
    }
    return rig_source("sm_90a", L2_COLD, shapes);
}

// Returns how many of the operation's forms do not end as expected.
static size_t try_forms(TimingSource *source, const Forms *forms, const Operation *op) {
    size_t surprises = 0;
    for (size_t i = 0; i < forms->candidates.count; i++) {
        if (forms->candidates.items[i].kernel->op != op)
            continue;
        Verdict verdict;
        Samples samples;
        assert_ok(source->trial(source, &forms->shapes.items[i], &forms->entrants[i], 1, &verdict,
                                &samples, ERROR));
        if (verdict.outcome != forms->expected.items[i]) {
            report(&forms->candidates.items[i], outcome_label(verdict.outcome), verdict.detail);
            surprises++;
        }
    }
    return surprises;
}

// Calls whose output is the next one's first input. Two buffers take turns, so each call also
// overwrites what the one before has read. All share one workspace.
typedef struct {
    Problem problem;
    Buffer operands[MAX_OPERANDS];
    Buffer workspace;
} Chain;

static void fill_operands(Chain *chain) {
    const Operation *op = chain->problem.op;
    const Shape *shape = &chain->problem.shape;
    Arrangement arrangements[MAX_OPERANDS] = {0};
    if (op->arrange)
        op->arrange(ARENA, shape, DATA_TIMED, 0, arrangements);
    for (size_t i = 0; i < op->operand_count; i++) {
        Buffer *buffer = &chain->operands[i];
        Extent extent = op->extent(shape, i);
        size_t size = (size_t)shape_operand_bytes(op, shape, i);
        if (size == 0)
            continue;
        assert_ok(buffer_reserve(buffer, size, ERROR));
        if (extent.dtype == DTYPE_I32)
            assert_ok(harness_arrange(buffer->address, extent, &arrangements[i], ERROR));
        else
            assert_ok(
                harness_fill(buffer->address, extent, op->filling(shape, i, DATA_TIMED), i, ERROR));
    }
}

// It starts with a memset, which a dependent kernel must be able to follow as well.
static void queue_chain(const Chain *chain, Runner *runner) {
    enum {
        CALLS = 9 // odd, so that the last result is in the output's own buffer
    };
    size_t output = operation_output(chain->problem.op);
    const Buffer *result = &chain->operands[output];
    uint64_t operands[MAX_OPERANDS];
    for (size_t i = 0; i < MAX_OPERANDS; i++)
        operands[i] = chain->operands[i].address;
    assert_int_equal(driver.cuMemsetD8Async(result->address, POISON, result->size, gpu.stream), 0);
    for (size_t call = 0; call < CALLS; call++) {
        assert_ok(runner_call(runner, operands, chain->workspace.address, ERROR));
        uint64_t written = operands[output];
        operands[output] = operands[0];
        operands[0] = written;
    }
}

static void run_captured(const Chain *chain, Runner *runner) {
    CUgraph graph = NULL;
    CUgraphExec runnable = NULL;
    assert_int_equal(graphs.cuStreamBeginCapture(gpu.stream, CU_STREAM_CAPTURE_MODE_GLOBAL), 0);
    queue_chain(chain, runner);
    assert_int_equal(graphs.cuStreamEndCapture(gpu.stream, &graph), 0);
    assert_int_equal(graphs.cuGraphInstantiateWithFlags(&runnable, graph, 0), 0);
    assert_int_equal(graphs.cuGraphLaunch(runnable, gpu.stream), 0);
    assert_ok(driver_finish(ERROR));
    graphs.cuGraphExecDestroy(runnable);
    graphs.cuGraphDestroy(graph);
}

static Digest run_chain(const Entrant *entrant, const Shape *shape, bool captured) {
    Chain chain = {{entrant->candidate->kernel->op, *shape}};
    Runnable runnable = {.program = entrant->program};
    Runner *runner = NULL;
    assert_ok(runner_make(ARENA, &chain.problem, &runnable, &runner, ERROR));
    assert_ok(buffer_reserve(&chain.workspace, runner_workspace_size(runner), ERROR));
    fill_operands(&chain);
    if (captured) {
        run_captured(&chain, runner);
    } else {
        assert_ok(harness_close_gate(ERROR));
        queue_chain(&chain, runner);
        harness_open_gate();
    }
    const Buffer *result = &chain.operands[operation_output(chain.problem.op)];
    uint16_t *values = arena_alloc(ARENA, 1, result->size);
    assert_int_equal(driver.cuMemcpyDtoHAsync(values, result->address, result->size, gpu.stream),
                     0);
    assert_ok(driver_finish(ERROR));
    assert_in_range(values[0] & 0x7fff, 1, 0x7f7f); // a bf16 that is neither 0 nor infinite nor NaN
    Digest digest = digest_of(values, result->size);
    for (size_t i = 0; i < MAX_OPERANDS; i++)
        buffer_free(&chain.operands[i]);
    buffer_free(&chain.workspace);
    return digest;
}

// Returns how many chains differ from their base's.
static size_t compare_chains(const Forms *forms) {
    local_gpu_open(&(Workload){&GEMM});
    assert_ok(driver_bind(GRAPH_SYMBOLS, COUNT_OF(GRAPH_SYMBOLS), &graphs, ERROR));
    size_t differing = 0;
    Digest base = {0};
    for (size_t i = 0; i < forms->candidates.count; i++) {
        const Candidate *candidate = &forms->candidates.items[i];
        if (candidate->flags.count == 0)
            base = run_chain(&forms->entrants[i], &forms->shapes.items[i], false);
        if (!candidate->kernel->builtin || !candidate_is_dependent(candidate))
            continue;
        for (int captured = 0; captured < 2; captured++) {
            Digest own = run_chain(&forms->entrants[i], &forms->shapes.items[i], captured);
            if (digest_equal(&own, &base))
                continue;
            report(candidate, "other bits in a", captured ? "graph" : "stream");
            differing++;
        }
    }
    return differing;
}

// One test, so that all is compiled once, and before this process has a context.
static void builtins_are_safe_and_hasty_kernels_are_caught(void **state) {
    (void)state;
    TimingSource *source = source_for(&GEMM);
    Forms forms = compile_forms(&source->device);
    size_t surprises = try_forms(source, &forms, &GEMM);
    surprises += try_forms(source_for(&ATTENTION), &forms, &ATTENTION);
    assert_int_equal(compare_chains(&forms), 0);
    assert_int_equal(surprises, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GPU_TEST(builtins_are_safe_and_hasty_kernels_are_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
