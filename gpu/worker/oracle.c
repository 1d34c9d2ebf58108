#include "gpu/worker/oracle.h"

#include "base/clock.h"
#include "gpu/worker/copies.h"
#include "gpu/worker/runner.h"

#include <inttypes.h>
#include <math.h>

static Buffer work; // the image that a call runs on, and then its workspace between guards

void oracle_release(void) {
    buffer_free(&work);
}

static Buffer in_work(const ImagePart *part) {
    return (Buffer){work.address + part->offset, part->content.size};
}

static CUdeviceptr workspace_of(const Oracle *oracle) {
    return work.address + oracle->image.size + GUARD_BYTES;
}

// Puts one kind of data where the runner's next call will find it.
static bool set_up(const Oracle *oracle, DataKind kind, const Runner *runner, Error *error) {
    size_t size = oracle->image.size;
    size_t beside = guarded_size(runner_workspace_size(runner));
    bool ok = buffer_reserve(&work, size + beside, error) &&
              image_write(&oracle->image, work.address, error) &&
              DRIVER(cuMemsetD8Async, work.address + size, POISON, beside, gpu.stream);
    for (size_t i = 0; ok && kind == DATA_SHARP && i < oracle->image.parts.count; i++) {
        const ImagePart *part = &oracle->image.parts.items[i];
        ok = harness_perturb(in_work(part), part->element, i + 1, error);
    }
    return ok;
}

static bool call(const Oracle *oracle, Runner *runner, Error *error) {
    const uint64_t operands[MAX_OPERANDS] = {work.address};
    return runner_call(runner, operands, workspace_of(oracle), error);
}

// Compares the written buffers with the original's. The checksum is of those buffers.
static bool check_results(const Oracle *oracle, DataKind kind, Findings *found, Error *error) {
    bool ok = harness_begin(error);
    for (size_t i = 0; ok && i < oracle->written.count; i++) {
        const Written *written = &oracle->written.items[i];
        Buffer result = in_work(written->part);
        ok = harness_contrast(result, oracle->expected[kind].address + written->kept,
                              written->part->element, written->typical, error) &&
             harness_checksum(result.address, result.size, error);
    }
    return ok && harness_end(found, error);
}

// Gives the checksum of everything else in the image, at the cost of the results.
static bool check_rest(const Oracle *oracle, const Runner *runner, Findings *found, Error *error) {
    bool ok = harness_begin(error);
    for (size_t i = 0; ok && i < oracle->written.count; i++) {
        Buffer result = in_work(oracle->written.items[i].part);
        ok = DRIVER(cuMemsetD8Async, result.address, POISON, result.size, gpu.stream);
    }
    return ok && harness_checksum(work.address, oracle->image.size, error) &&
           harness_check_guards(workspace_of(oracle), runner_workspace_size(runner), error) &&
           harness_end(found, error);
}

static bool sum_buffers(const Oracle *oracle, uint64_t sums[MAX_SNAPSHOT_BUFFERS], Error *error) {
    for (size_t i = 0; i < oracle->image.parts.count; i++) {
        Buffer buffer = in_work(&oracle->image.parts.items[i]);
        Findings found;
        if (!harness_begin(error) || !harness_checksum(buffer.address, buffer.size, error) ||
            !harness_end(&found, error))
            return false;
        sums[i] = found.checksum;
    }
    return true;
}

static bool find_written(Oracle *oracle, Runner *original, Error *error) {
    uint64_t before[DATA_COUNT][MAX_SNAPSHOT_BUFFERS] = {0};
    uint64_t after[DATA_COUNT][MAX_SNAPSHOT_BUFFERS] = {0};
    for (DataKind kind = 0; kind < DATA_COUNT; kind++) {
        if (!set_up(oracle, kind, original, error) || !sum_buffers(oracle, before[kind], error) ||
            !call(oracle, original, error) || !sum_buffers(oracle, after[kind], error))
            return false;
    }
    size_t kept = 0;
    for (size_t i = 0; i < oracle->image.parts.count; i++) {
        if (before[DATA_NORMAL][i] == after[DATA_NORMAL][i] &&
            before[DATA_SHARP][i] == after[DATA_SHARP][i])
            continue;
        const ImagePart *part = &oracle->image.parts.items[i];
        PUSH(&oracle->arena, &oracle->written, (Written){part, kept});
        kept += part->content.size;
    }
    return buffer_reserve(&oracle->expected[DATA_NORMAL], kept, error) &&
           buffer_reserve(&oracle->expected[DATA_SHARP], kept, error);
}

static bool keep_results(Oracle *oracle, DataKind kind, Runner *original, Error *error) {
    double start = clock_now();
    bool ok = set_up(oracle, kind, original, error) && call(oracle, original, error);
    for (size_t i = 0; ok && i < oracle->written.count; i++) {
        const Written *written = &oracle->written.items[i];
        ok = DRIVER(cuMemcpyDtoDAsync, oracle->expected[kind].address + written->kept,
                    in_work(written->part).address, written->part->content.size, gpu.stream);
    }
    Findings found = {0};
    ok = ok && check_rest(oracle, original, &found, error);
    oracle->rest[kind] = found.checksum;
    oracle->run_ns = (int64_t)((clock_now() - start) * 1e9);
    return ok;
}

static bool measure_results(Oracle *oracle, DataKind kind, const Runner *original, Error *error) {
    bool ok = set_up(oracle, kind, original, error);
    for (size_t i = 0; ok && i < oracle->written.count; i++) {
        Written *written = &oracle->written.items[i];
        Buffer expected = {oracle->expected[kind].address + written->kept,
                           written->part->content.size};
        double typical = 0;
        ok = harness_survey(expected, in_work(written->part).address, written->part->element,
                            &typical, error);
        written->typical = fmax(written->typical, typical);
    }
    return ok;
}

static bool learn(Oracle *oracle, Runner *original, Error *error) {
    if (!find_written(oracle, original, error))
        return false;
    for (DataKind kind = 0; kind < DATA_COUNT; kind++) {
        if (!keep_results(oracle, kind, original, error) ||
            !measure_results(oracle, kind, original, error))
            return false;
    }
    Findings twice = {0};
    bool ok = set_up(oracle, DATA_NORMAL, original, error) && call(oracle, original, error) &&
              call(oracle, original, error) && check_results(oracle, DATA_NORMAL, &twice, error);
    oracle->repeatable = twice.wrong == 0;
    return ok;
}

bool oracle_make(const Problem *problem, const Runnable *original, Oracle **oracle, Error *error) {
    Arena arena = {0};
    Oracle *made = NEW(&arena, Oracle);
    made->arena = arena;
    Arena scratch = {0};
    Runner *runner = NULL;
    // Room for the copies is taken now, before other problems can take it.
    bool ok = runner_make(&scratch, problem, original, &runner, error) &&
              image_load(&made->arena, problem->snapshot, &made->image, error) &&
              learn(made, runner, error) && copies_reserve(problem, made, error);
    arena_free(&scratch);
    if (!ok)
        oracle_free(made);
    *oracle = ok ? made : NULL;
    return ok;
}

void oracle_free(Oracle *oracle) {
    if (!oracle)
        return;
    image_free(&oracle->image);
    for (DataKind kind = 0; kind < DATA_COUNT; kind++)
        buffer_free(&oracle->expected[kind]);
    Arena arena = oracle->arena;
    arena_free(&arena);
}

// Room for the results is certain only up to a point, since most of a large snapshot is only read.
size_t oracle_room(const Problem *problem) {
    size_t image = (size_t)problem->snapshot->bytes;
    size_t plenty = (size_t)gpu.info.memory_bytes / 8;
    return 2 * image + DATA_COUNT * (image < plenty ? image : plenty) + copies_room(problem, image);
}

typedef struct {
    Arena *arena;
    const Oracle *oracle;
    const Runnable *runnable;
    Runner *runner;
    Runner *parent; // NULL if there is none, or its bits are the original's
    double deviation;
    Verdict verdict;
} Check;

static const char *const DATA_NAMES[DATA_COUNT] = {"its snapshot",
                                                   "its snapshot with other floats"};

static bool run(const Oracle *oracle, DataKind kind, Runner *runner, Findings *found,
                Error *error) {
    return set_up(oracle, kind, runner, error) && call(oracle, runner, error) &&
           check_results(oracle, kind, found, error);
}

// The parent runs once, and again only while its bits are other ones and the same each time.
static bool judge_parent(Check *check, DataKind kind, uint64_t own, Error *error) {
    uint64_t first = 0;
    for (size_t i = 0; i < MOST_PARENT_RUNS; i++) {
        Findings found;
        if (!run(check->oracle, kind, check->parent, &found, error))
            return false;
        if (found.checksum == own || (i > 0 && found.checksum != first))
            return true;
        first = found.checksum;
    }
    check->verdict = (Verdict){
        OUTCOME_CHANGED_BITS, arena_printf(check->arena,
                                           "on %s it is within the tolerance, but differs from the "
                                           "same code without passes",
                                           DATA_NAMES[kind])};
    return true;
}

static const char *describe_difference(const Check *check, DataKind kind, const Findings *found) {
    Text text = {.arena = check->arena};
    text_printf(&text, "on %s, %" PRIu64 " elements differ from the original's", DATA_NAMES[kind],
                found->wrong);
    if (isinf(found->deviation))
        text_printf(&text, ", among them integers, infinities or NaNs");
    else if (check->runnable->has_tolerance)
        text_printf(&text, ", by up to %.3g%% where %.3g%% is allowed", 100 * found->deviation,
                    100 * check->runnable->tolerance.relative);
    return text_string(&text);
}

static bool is_within(const Runnable *runnable, const Findings *results) {
    return runnable->has_tolerance ? results->deviation <= runnable->tolerance.relative
                                   : results->wrong == 0;
}

// For a dependent launch that is right when it runs alone.
static bool judge_behind_hostile(Check *check, Error *error) {
    const Oracle *oracle = check->oracle;
    if (!set_up(oracle, DATA_SHARP, check->runner, error))
        return false;
    const CallMemory memory = {.inputs = {{work.address, oracle->image.size}}};
    bool queued = harness_close_gate(error) && harness_write_late(&memory, error) &&
                  call(oracle, check->runner, error);
    harness_open_gate();
    Findings results;
    if (!queued || !check_results(oracle, DATA_SHARP, &results, error))
        return false;
    if (!is_within(check->runnable, &results))
        check->verdict = (Verdict){OUTCOME_EARLY_ACCESS,
                                   "it is right alone, but not behind a kernel that writes late"};
    return true;
}

static bool judge(Check *check, DataKind kind, bool has_passes, Error *error) {
    const Runnable *runnable = check->runnable;
    Findings results;
    Findings rest;
    if (!run(check->oracle, kind, check->runner, &results, error) ||
        !check_rest(check->oracle, check->runner, &rest, error))
        return false;
    if (results.wrong > 0)
        check->deviation = fmax(check->deviation, results.deviation + DEVIATION_UNIT);
    if (rest.checksum != check->oracle->rest[kind] || rest.broken_guards > 0)
        check->verdict =
            (Verdict){OUTCOME_OUT_OF_BOUNDS,
                      "wrote beside a buffer, or into one that the original leaves as it is"};
    else if (!is_within(runnable, &results))
        check->verdict = (Verdict){has_passes && !runnable->has_tolerance ? OUTCOME_CHANGED_BITS
                                                                          : OUTCOME_WRONG_VALUES,
                                   describe_difference(check, kind, &results)};
    else if (check->parent)
        return judge_parent(check, kind, results.checksum, error);
    return true;
}

bool oracle_verify(Arena *arena, const Oracle *oracle, const Request *request, Reply *reply,
                   Error *error) {
    static const double LARGEST_DEVIATION = 1e6;
    const Runnable *runnables = request->runnables;
    bool has_passes = request->runnable_count > 1;
    Check check = {arena, oracle, runnables, .verdict = {OUTCOME_OK, ""}};
    if (oracle->written.count == 0)
        check.verdict = (Verdict){OUTCOME_UNWRITTEN, "it changes nothing in its snapshot"};
    if (!runner_make(arena, &request->problem, runnables, &check.runner, error) ||
        (has_passes && runnables->has_tolerance &&
         !runner_make(arena, &request->problem, &runnables[1], &check.parent, error)))
        return false;
    for (size_t i = 0; i < request->count * DATA_COUNT && check.verdict.outcome == OUTCOME_OK;
         i++) {
        if (!judge(&check, (DataKind)(i % DATA_COUNT), has_passes, error))
            return false;
    }
    if (check.verdict.outcome == OUTCOME_OK && runner_is_dependent(check.runner) &&
        !judge_behind_hostile(&check, error))
        return false;
    reply->verdict = check.verdict;
    reply->values[reply->value_count++] =
        llround(fmin(check.deviation, LARGEST_DEVIATION) / DEVIATION_UNIT);
    return true;
}
