#include "gpu/worker/verify.h"

#include "gpu/device/harness.h"
#include "gpu/worker/runner.h"
#include "kernels/near_miss.h"
#include "kernels/shape.h"

#include <inttypes.h>
#include <math.h>

static Buffer scratch; // the outputs and the workspace, each between guards

typedef struct {
    const Fixture *fixture;
    DataKind kind;
    const Dataset *data;
    bool bare;    // the optional operands are null
    bool hostile; // the call follows a kernel that triggers early and writes late
    Runner *runner;
    Tolerance tolerance;
    OutputLayout outputs;
    int64_t elements; // of all outputs
} Check;

void verify_release(void) {
    buffer_free(&scratch);
}

static Tolerance tolerance_for(const Problem *problem, const Runnable *runnable, DataKind kind) {
    // The library may round partial sums, which a candidate may not. This only shows that it was
    // asked for the same operation.
    if (runnable->vendor)
        return (Tolerance){0x1p-5, 0x1p-4 * problem->op->magnitude(&problem->shape)};
    return runnable->has_tolerance ? runnable->tolerance
                                   : problem->op->tolerance(&problem->shape, kind);
}

// Of the last run, with their guards. `tolerance` is for the first.
static bool compare_outputs(const Check *check, Tolerance tolerance, Error *error) {
    const Problem *problem = &check->fixture->problem;
    const Operation *op = problem->op;
    const Buffer *reference = check->bare ? &check->data->bare_reference : &check->data->reference;
    OutputLayout expected = fixture_outputs(problem, true);
    for (size_t i = 0; i < op->operand_count; i++) {
        CUdeviceptr output = scratch.address + GUARD_BYTES + check->outputs.offsets[i];
        if (op->operands[i].output &&
            !(harness_compare(output, reference->address + expected.offsets[i],
                              op->extent(&problem->shape, i),
                              i == operation_output(op) ? tolerance : op->side_tolerance, error) &&
              harness_check_guards(output, (size_t)shape_operand_bytes(op, &problem->shape, i),
                                   error)))
            return false;
    }
    return true;
}

static bool call(const Check *check, const uint64_t *operands, CUdeviceptr workspace,
                 Error *error) {
    if (!check->hostile)
        return runner_call(check->runner, operands, workspace, error);
    const Problem *problem = &check->fixture->problem;
    CallMemory memory = {.output = {operands[operation_output(problem->op)], check->outputs.size},
                         .workspace = {workspace, runner_workspace_size(check->runner)}};
    for (size_t i = 0; i < problem->op->operand_count; i++) {
        size_t size = (size_t)shape_operand_bytes(problem->op, &problem->shape, i);
        if (check->data->operands[i])
            memory.inputs[i] = (Buffer){check->data->operands[i], size};
    }
    bool queued = harness_close_gate(error) && harness_write_late(&memory, error) &&
                  runner_call(check->runner, operands, workspace, error);
    harness_open_gate();
    return queued;
}

static bool run_once(const Check *check, Findings *findings, Error *error) {
    const Dataset *data = check->data;
    size_t workspace_size = runner_workspace_size(check->runner);
    size_t size = guarded_size(check->outputs.size) + guarded_size(workspace_size);
    if (!buffer_reserve(&scratch, size, error))
        return false;
    CUdeviceptr output = scratch.address + GUARD_BYTES;
    CUdeviceptr workspace = output + guarded_size(check->outputs.size);
    uint64_t operands[MAX_OPERANDS];
    fixture_operands(check->fixture, check->kind, check->bare, output, &check->outputs, operands);
    return DRIVER(cuMemsetD8Async, scratch.address, POISON, size, gpu.stream) &&
           call(check, operands, workspace, error) && harness_begin(error) &&
           compare_outputs(check, check->tolerance, error) &&
           harness_check_guards(workspace, workspace_size, error) &&
           harness_checksum(data->inputs.address, data->inputs.size, error) &&
           harness_end(findings, error);
}

// The inputs' checksum has changed: tells a write beside an input from a write into it.
static bool judge_damage(const Check *check, Verdict *verdict, Error *error) {
    const Problem *problem = &check->fixture->problem;
    bool ok = harness_begin(error);
    for (size_t i = 0; ok && i < problem->op->operand_count; i++) {
        size_t size = (size_t)shape_operand_bytes(problem->op, &problem->shape, i);
        if (check->data->operands[i])
            ok = harness_check_guards(check->data->operands[i], size, error);
    }
    Findings findings;
    if (!ok || !harness_end(&findings, error))
        return false;
    *verdict = findings.broken_guards > 0
                   ? (Verdict){OUTCOME_OUT_OF_BOUNDS, "wrote beside an input"}
                   : (Verdict){OUTCOME_INPUT_CHANGED, "wrote into an input"};
    return fixture_repair(check->fixture, error);
}

// Some values are wrong: tells a mistake from a race, by whether their number holds still.
static bool judge_wrong(const Check *check, const Findings *first, bool passed_before,
                        Outcome *outcome, Error *error) {
    enum {
        RERUNS = 4
    };
    bool varies = passed_before;
    for (int i = 0; !varies && i < RERUNS; i++) {
        Findings again;
        if (!run_once(check, &again, error))
            return false;
        varies = fabs((double)again.wrong - (double)first->wrong) > 0.1 * (double)first->wrong;
    }
    *outcome = varies ? OUTCOME_UNSTABLE : OUTCOME_WRONG_VALUES;
    return fixture_repair(check->fixture, error); // in case a rerun did more harm
}

static const char *data_name(const Check *check) {
    return check->kind == DATA_SHARP ? check->fixture->problem.op->sharp_data : "random";
}

static bool judge(Arena *arena, const Check *check, const Findings *found, bool passed_before,
                  Verdict *verdict, Error *error) {
    *verdict = (Verdict){OUTCOME_OK, ""};
    if (found->checksum != check->data->checksum)
        return judge_damage(check, verdict, error);
    if (found->broken_guards > 0) {
        *verdict = (Verdict){OUTCOME_OUT_OF_BOUNDS, "wrote beside the output or the workspace"};
        return true;
    }
    uint64_t count = found->wrong;
    const char *what = "beyond the tolerance";
    if (found->unwritten > 0) {
        verdict->outcome = OUTCOME_UNWRITTEN;
        count = found->unwritten;
        what = "never written";
    } else if (found->nan > 0) {
        verdict->outcome = OUTCOME_NAN;
        count = found->nan;
        what = "NaN (a kernel that reads its output needs `clear` in its manifest)";
    } else if (found->wrong == 0) {
        return true;
    } else if (!judge_wrong(check, found, passed_before, &verdict->outcome, error)) {
        return false;
    }
    verdict->detail = arena_printf(
        arena,
        "on %s data%s, %" PRIu64 " of %" PRId64 " elements are %s; the last bad one is %" PRIu64,
        data_name(check), check->bare ? " without optional operands" : "", count, check->elements,
        what, found->last_bad - 1);
    return true;
}

// Compares the output of the last run again.
static bool is_within(const Check *check, Tolerance tolerance, bool *within, Error *error) {
    Findings findings;
    if (!harness_begin(error) || !compare_outputs(check, tolerance, error) ||
        !harness_end(&findings, error))
        return false;
    *within = findings.last_bad == 0;
    return true;
}

// Raises `*absolute` to the least bound that the last run's output meets with this relative one.
static bool raise_to_error(const Check *check, double relative, double *absolute, Error *error) {
    enum {
        RANGE_BITS = 40,
        HALVINGS = 16 // of that range, which leaves three digits
    };
    double fails = -RANGE_BITS;
    double passes = RANGE_BITS;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (fails + passes) / 2;
        bool within = false;
        if (!is_within(check, (Tolerance){relative, exp2(middle)}, &within, error))
            return false;
        *(within ? &passes : &fails) = middle;
    }
    *absolute = fmax(*absolute, exp2(passes));
    return true;
}

// Runs a candidate with wrong values on each kind of data. If its errors are all small, adds their
// size to the verdict.
static bool measure_near_miss(Arena *arena, Check check, const Runnable *runnable, Verdict *verdict,
                              Error *error) {
    static const double MARGIN = 3; // the largest error varies with the data's seed
    const Problem *problem = &check.fixture->problem;
    NearMiss miss = {.typical = problem->op->magnitude(&problem->shape)};
    for (DataKind kind = 0; kind < DATA_COUNT; kind++)
        miss.tolerance = near_miss_widen(miss.tolerance, tolerance_for(problem, runnable, kind));
    double excess = 0;
    for (DataKind kind = 0; kind < DATA_COUNT; kind++) {
        check.kind = kind;
        check.data = &check.fixture->data[kind];
        check.tolerance = near_miss_limit(problem->op, &problem->shape, kind);
        Findings found;
        if (!run_once(&check, &found, error))
            return false;
        if (found.checksum != check.data->checksum)
            return fixture_repair(check.fixture, error);
        if (found.last_bad > 0 || found.broken_guards > 0)
            return true;
        if (!raise_to_error(&check, 0, &miss.largest, error) ||
            !raise_to_error(&check, miss.tolerance.relative, &excess, error))
            return false;
    }
    miss.tolerance = near_miss_widen(miss.tolerance, (Tolerance){0, MARGIN * excess});
    verdict->detail =
        arena_printf(arena, "%s%s", verdict->detail, near_miss_describe(arena, &miss));
    return true;
}

// For a dependent launch that is right when it runs alone.
static bool check_behind_hostile(Arena *arena, Check check, const Runnable *runnable,
                                 Verdict *verdict, Error *error) {
    check.hostile = true;
    for (check.kind = 0; check.kind < DATA_COUNT; check.kind++) {
        check.data = &check.fixture->data[check.kind];
        check.tolerance = tolerance_for(&check.fixture->problem, runnable, check.kind);
        Findings found;
        if (!run_once(&check, &found, error))
            return false;
        if (found.last_bad == 0 && found.broken_guards == 0 &&
            found.checksum == check.data->checksum)
            continue;
        *verdict = (Verdict){
            OUTCOME_EARLY_ACCESS,
            arena_printf(arena,
                         "it is right alone, but behind a kernel that writes late, %" PRIu64
                         " of %" PRId64 " elements are wrong; wait before any access to global "
                         "memory, and use neither __ldg nor __restrict__",
                         found.unwritten + found.nan + found.wrong, check.elements)};
        return fixture_repair(check.fixture, error);
    }
    return true;
}

// Of the last run's output. Its last word may end in the guard, which is the same for all runs.
static bool digest_output(const Check *check, uint64_t *digest, Error *error) {
    Findings findings;
    size_t size = (check->outputs.size + 15) / 16 * 16;
    if (!harness_begin(error) || !harness_checksum(scratch.address + GUARD_BYTES, size, error) ||
        !harness_end(&findings, error))
        return false;
    *digest = findings.checksum;
    return true;
}

// What the parent has given on one kind of data.
typedef struct {
    size_t runs;
    uint64_t digest;
    bool varies; // as a sum by atomics may, which leaves no bits to match
} ParentBits;

// Follows a run that passed. The parent runs once, and again only while its bits are not the same.
static bool judge_bits(Arena *arena, Check check, Runner *parent, ParentBits *known,
                       Verdict *verdict, Error *error) {
    uint64_t own = 0;
    if (!digest_output(&check, &own, error))
        return false;
    check.runner = parent;
    while (known->runs == 0 ||
           (own != known->digest && !known->varies && known->runs < MOST_PARENT_RUNS)) {
        Findings found;
        uint64_t digest = 0;
        if (!run_once(&check, &found, error) || !digest_output(&check, &digest, error) ||
            (found.checksum != check.data->checksum && !fixture_repair(check.fixture, error)))
            return false;
        known->varies = known->runs++ > 0 && digest != known->digest;
        known->digest = digest;
    }
    if (own != known->digest && !known->varies)
        *verdict = (Verdict){OUTCOME_CHANGED_BITS,
                             arena_printf(arena,
                                          "on %s data it is within the tolerance, but differs "
                                          "from the same code without passes",
                                          data_name(&check))};
    return true;
}

bool verify_runnable(Arena *arena, const Fixture *fixture, const Runnable *runnable,
                     const Runnable *parent, size_t repeats, Verdict *verdict, Error *error) {
    const Problem *problem = &fixture->problem;
    Check check = {.fixture = fixture, .outputs = fixture_outputs(problem, false)};
    for (size_t i = 0; i < problem->op->operand_count; i++) {
        if (problem->op->operands[i].output)
            check.elements += problem->op->extent(&problem->shape, i).elements;
    }
    Runner *parent_runner = NULL;
    ParentBits parent_bits[DATA_COUNT + 1] = {0}; // the last is for the bare run
    if (!runner_make(arena, problem, runnable, &check.runner, error) ||
        (parent && !runner_make(arena, problem, parent, &parent_runner, error)))
        return false;
    *verdict = (Verdict){OUTCOME_OK, ""};
    // A kernel that takes the optional operands must also do without: that is one more run.
    uint32_t optional = operation_optional(problem->op, &problem->shape);
    bool takes = runner_takes(check.runner, optional);
    size_t usual = repeats * DATA_COUNT;
    size_t runs = usual + (optional && takes && !runnable->vendor);
    for (size_t run = 0; run < runs && verdict->outcome == OUTCOME_OK; run++) {
        check.kind = run < usual ? (DataKind)(run % DATA_COUNT) : DATA_SHARP;
        check.data = &fixture->data[check.kind];
        check.bare = !takes || run == usual;
        check.tolerance = tolerance_for(problem, runnable, check.kind);
        bool passed_before = run >= DATA_COUNT && run < usual;
        Findings findings;
        if (!run_once(&check, &findings, error) ||
            !judge(arena, &check, &findings, passed_before, verdict, error))
            return false;
        ParentBits *known = &parent_bits[run < usual ? check.kind : DATA_COUNT];
        if (parent && verdict->outcome == OUTCOME_OK &&
            !judge_bits(arena, check, parent_runner, known, verdict, error))
            return false;
    }
    if (verdict->outcome == OUTCOME_OK && runner_is_dependent(check.runner)) {
        check.bare = !takes;
        return check_behind_hostile(arena, check, runnable, verdict, error);
    }
    // Where only the run without the optional operands is wrong, rounding is not the cause.
    bool measurable = verdict->outcome == OUTCOME_WRONG_VALUES && check.bare == !takes;
    return !measurable || runnable->vendor ||
           measure_near_miss(arena, check, runnable, verdict, error);
}
