#include "gpu/worker/fixture.h"

#include "base/clock.h"
#include "gpu/device/harness.h"
#include "gpu/worker/oracle.h"
#include "gpu/worker/runner.h"
#include "gpu/worker/time_burst.h"
#include "gpu/worker/verify.h"
#include "kernels/shape.h"

#include <string.h>

enum {
    MOST_FIXTURES = 256
};

static Fixture fixtures[MOST_FIXTURES]; // the most recently used first
static size_t fixture_count;

// Gives the inputs' offsets within one buffer, and returns its size.
static size_t lay_out(const Problem *problem, uint64_t offsets[MAX_OPERANDS]) {
    const Operation *op = problem->op;
    size_t size = 0;
    for (size_t i = 0; i < op->operand_count; i++) {
        size_t bytes = (size_t)shape_operand_bytes(op, &problem->shape, i);
        bool present = !op->operands[i].output && bytes > 0;
        offsets[i] = present ? size + GUARD_BYTES : 0;
        size += present ? guarded_size(bytes) : 0;
    }
    return size;
}

OutputLayout fixture_outputs(const Problem *problem, bool as_reference) {
    const Operation *op = problem->op;
    OutputLayout layout = {0};
    size_t next = 0;
    for (size_t i = 0; i < op->operand_count; i++) {
        if (!op->operands[i].output)
            continue;
        Extent extent = op->extent(&problem->shape, i);
        size_t bytes =
            (size_t)extent.elements * dtype_size(as_reference ? DTYPE_F32 : extent.dtype);
        layout.offsets[i] = next;
        layout.size = next + bytes;
        next += guarded_size(bytes);
    }
    return layout;
}

static bool write_inputs(const Problem *problem, const Dataset *data, DataKind kind, Error *error) {
    const Operation *op = problem->op;
    uint64_t seed = problem->seed * DATA_COUNT + kind;
    Arena scratch = {0};
    Arrangement arrangements[MAX_OPERANDS] = {0};
    if (op->arrange)
        op->arrange(&scratch, &problem->shape, kind, seed, arrangements);
    bool ok = DRIVER(cuMemsetD8Async, data->inputs.address, POISON, data->inputs.size, gpu.stream);
    for (size_t i = 0; ok && i < op->operand_count; i++) {
        CUdeviceptr address = data->operands[i];
        Extent extent = op->extent(&problem->shape, i);
        if (address && extent.dtype != DTYPE_I32)
            ok = harness_fill(address, extent, op->filling(&problem->shape, i, kind),
                              seed * MAX_OPERANDS + i, error);
        ok = ok && harness_arrange(address, extent, &arrangements[i], error);
    }
    arena_free(&scratch);
    return ok;
}

void fixture_operands(const Fixture *fixture, DataKind kind, bool bare, CUdeviceptr start,
                      const OutputLayout *outputs, uint64_t operands[MAX_OPERANDS]) {
    const Operation *op = fixture->problem.op;
    memcpy(operands, fixture->data[kind].operands, MAX_OPERANDS * sizeof *operands);
    for (size_t i = 0; i < op->operand_count; i++) {
        if (bare && op->operands[i].optional)
            operands[i] = 0;
        else if (op->operands[i].output)
            operands[i] = start + outputs->offsets[i];
    }
}

// An element of an input depends only on its index and the seed. So a larger fixture may begin with
// the same inputs, and then with the same reference. NULL if none does.
static const Fixture *find_whole(const Problem *problem) {
    const Operation *op = problem->op;
    for (size_t i = 0; op->is_prefix && i < fixture_count; i++) {
        const Problem *other = &fixtures[i].problem;
        if (other->op == op && other->seed == problem->seed &&
            op->is_prefix(&problem->shape, &other->shape))
            return &fixtures[i];
    }
    return NULL;
}

static bool make_reference(Fixture *fixture, DataKind kind, bool bare, Runner *runner,
                           Error *error) {
    Dataset *data = &fixture->data[kind];
    Buffer *result = bare ? &data->bare_reference : &data->reference;
    OutputLayout outputs = fixture_outputs(&fixture->problem, true);
    if (!buffer_reserve(result, outputs.size, error))
        return false;
    const Fixture *whole = find_whole(&fixture->problem);
    if (whole) {
        const Dataset *known = &whole->data[kind];
        fixture->reference_ns = whole->reference_ns;
        return DRIVER(cuMemcpyDtoDAsync, result->address,
                      (bare ? known->bare_reference : known->reference).address, result->size,
                      gpu.stream);
    }
    uint64_t operands[MAX_OPERANDS];
    fixture_operands(fixture, kind, bare, result->address, &outputs, operands);
    double start = clock_now();
    bool ok = DRIVER(cuMemsetD8Async, result->address, POISON, result->size, gpu.stream) &&
              runner_call(runner, operands, 0, error) && driver_finish(error);
    fixture->reference_ns = (int64_t)((clock_now() - start) * 1e9);
    return ok;
}

static bool make_dataset(Fixture *fixture, DataKind kind, Runner *reference, Error *error) {
    const Problem *problem = &fixture->problem;
    Dataset *data = &fixture->data[kind];
    if (!buffer_reserve(&data->inputs, lay_out(problem, data->operands), error))
        return false;
    for (size_t i = 0; i < MAX_OPERANDS; i++)
        data->operands[i] += data->operands[i] ? data->inputs.address : 0;

    Findings findings;
    if (!write_inputs(problem, data, kind, error) || !harness_begin(error) ||
        !harness_checksum(data->inputs.address, data->inputs.size, error) ||
        !harness_end(&findings, error))
        return false;
    data->checksum = findings.checksum;
    return make_reference(fixture, kind, false, reference, error) &&
           (!operation_optional(problem->op, &problem->shape) ||
            make_reference(fixture, kind, true, reference, error));
}

static void release(Fixture *fixture) {
    oracle_free(fixture->oracle);
    for (size_t kind = 0; kind < DATA_COUNT; kind++) {
        buffer_free(&fixture->data[kind].inputs);
        buffer_free(&fixture->data[kind].reference);
        buffer_free(&fixture->data[kind].bare_reference);
    }
}

// Frees the least recently used fixtures, and at last all scratch, until there is room for `size`.
static bool make_room(const Problem *problem, size_t size, Error *error) {
    size_t free_bytes = 0;
    size_t total = 0;
    for (bool emptied = false;;) {
        if (!DRIVER(cuMemGetInfo, &free_bytes, &total))
            return false;
        if (free_bytes >= size && fixture_count < MOST_FIXTURES)
            return true;
        if (emptied)
            break;
        if (fixture_count > 0) {
            release(&fixtures[--fixture_count]);
        } else {
            burst_release();
            verify_release();
            oracle_release();
            emptied = true;
        }
    }
    Arena scratch = {0};
    error_set(error, STATUS_BAD_INPUT,
              "%s is too large for this GPU: checking and timing it needs %.1f GiB, and %.1f GiB "
              "are free",
              shape_describe(&scratch, problem->op, &problem->shape), (double)size / 0x1p30,
              (double)free_bytes / 0x1p30);
    arena_free(&scratch);
    return false;
}

static size_t room_needed(const Problem *problem) {
    enum {
        SPARE = 512 << 20
    }; // for code, workspaces and the vendor library
    if (problem->snapshot)
        return oracle_room(problem) + burst_room(problem) + SPARE;
    uint64_t offsets[MAX_OPERANDS];
    const Operation *op = problem->op;
    size_t reference = fixture_outputs(problem, true).size;
    size_t references = operation_optional(op, &problem->shape) ? 2 : 1;
    return DATA_COUNT * (lay_out(problem, offsets) + references * reference) +
           fixture_outputs(problem, false).size + burst_room(problem) + SPARE;
}

static bool make_captured(const Problem *problem, const Runnable *original, Error *error) {
    Fixture fixture = {*problem};
    fixture.problem.snapshot = NULL; // which ends with the request
    if (!make_room(problem, room_needed(problem), error) ||
        !oracle_make(problem, original, &fixture.oracle, error))
        return false;
    fixture.reference_ns = fixture.oracle->run_ns;
    fixtures[fixture_count++] = fixture;
    return true;
}

static bool make(const Problem *problem, const Runnable *reference, Error *error) {
    Arena scratch = {0};
    Fixture fixture = {*problem};
    Runner *runner = NULL;
    bool ok = make_room(problem, room_needed(problem), error) &&
              runner_make(&scratch, problem, reference, &runner, error);
    for (DataKind kind = 0; ok && kind < DATA_COUNT; kind++)
        ok = make_dataset(&fixture, kind, runner, error);
    if (ok)
        fixtures[fixture_count++] = fixture;
    else
        release(&fixture);
    arena_free(&scratch);
    return ok;
}

static bool holds(const Fixture *fixture, const Problem *problem) {
    return fixture->problem.op == problem->op && fixture->problem.seed == problem->seed &&
           shape_compare(&fixture->problem.shape, &problem->shape) == 0;
}

bool fixture_get(const Problem *problem, const Runnable *reference, const Fixture **fixture,
                 Error *error) {
    size_t index = 0;
    while (index < fixture_count && !holds(&fixtures[index], problem))
        index++;
    if (index == fixture_count) {
        if (!(problem->snapshot ? make_captured : make)(problem, reference, error))
            return false;
        index = fixture_count - 1;
    }
    Fixture found = fixtures[index];
    memmove(&fixtures[1], &fixtures[0], index * sizeof(Fixture));
    fixtures[0] = found;
    *fixture = &fixtures[0];
    return true;
}

const Fixture *fixture_latest(void) {
    return &fixtures[0];
}

bool fixture_repair(const Fixture *fixture, Error *error) {
    bool ok = true;
    for (DataKind kind = 0; ok && kind < DATA_COUNT; kind++)
        ok = write_inputs(&fixture->problem, &fixture->data[kind], kind, error);
    return ok;
}
