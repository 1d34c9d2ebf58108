// The worker's main loop.
#include "gpu/device/cupti.h"
#include "gpu/device/harness.h"
#include "gpu/device/nvml.h"
#include "gpu/device/partition.h"
#include "gpu/supervisor.h"
#include "gpu/vendor/vendor.h"
#include "gpu/worker/oracle.h"
#include "gpu/worker/runner.h"
#include "gpu/worker/time_burst.h"
#include "gpu/worker/time_chain.h"
#include "gpu/worker/time_sustained.h"
#include "gpu/worker/verify.h"

#include <math.h>

static const Fixture *prepared;

// Each returns false with the error set if the request could not be carried out.
typedef bool Handler(Arena *arena, const Request *request, Reply *reply, Error *error);

static bool equip(Arena *arena, const Request *request, Reply *reply, Error *error) {
    (void)arena, (void)reply;
    return (request->count == 0 || cupti_open(error)) && driver_make_context(error) &&
           partition_enter(error) && harness_open(request->runnables[0].program.cubin, error);
}

static bool prepare(Arena *arena, const Request *request, Reply *reply, Error *error) {
    (void)arena;
    prepared = NULL;
    if (!fixture_get(&request->problem, &request->runnables[0], &prepared, error))
        return false;
    reply->values[reply->value_count++] = prepared->reference_ns;
    return true;
}

static bool verify(Arena *arena, const Request *request, Reply *reply, Error *error) {
    if (prepared->oracle)
        return oracle_verify(arena, prepared->oracle, request, reply, error);
    const Runnable *parent = request->runnable_count > 1 ? &request->runnables[1] : NULL;
    return verify_runnable(arena, prepared, &request->runnables[0], parent, request->count,
                           &reply->verdict, error);
}

static bool burst(Arena *arena, const Request *request, Reply *reply, Error *error) {
    if (!(request->chain > 0 ? time_chains : time_burst)(arena, request, reply->values, error))
        return false;
    reply->value_count = request->order_count;
    reply->trouble = request->count ? nvml_trouble() : 0;
    return true;
}

static bool vendor(Arena *arena, const Request *request, Reply *reply, Error *error) {
    const Vendor *library = NULL;
    size_t count = 0;
    if (!vendor_find(request->problem.op, &library, error) ||
        !library->select(&request->problem.shape, request->count, &count, error))
        return false;
    reply->values[reply->value_count++] = (int64_t)count;
    reply->verdict.detail = library->version(arena);
    return true;
}

static bool windows(Arena *arena, const Request *request, Reply *reply, Error *error) {
    size_t count = request->order_count;
    if (!time_sustained(arena, request, reply->values, reply->values + count, error))
        return false;
    reply->value_count = request->windows.metered ? 2 * count : count;
    reply->trouble = nvml_trouble();
    return true;
}

static bool confine(Arena *arena, const Request *request, Reply *reply, Error *error) {
    (void)arena;
    bool ok = partition_choose((unsigned)request->count, error);
    reply->info = gpu.info;
    return ok;
}

static bool meter(Arena *arena, const Request *request, Reply *reply, Error *error) {
    (void)arena, (void)request, (void)reply;
    uint64_t millijoules = 0;
    return nvml_energy(&millijoules, error);
}

static Handler *const HANDLERS[REQUEST_COUNT] = {
    [REQUEST_EQUIP] = equip,     [REQUEST_PREPARE] = prepare, [REQUEST_VERIFY] = verify,
    [REQUEST_BURST] = burst,     [REQUEST_VENDOR] = vendor,   [REQUEST_WINDOWS] = windows,
    [REQUEST_CONFINE] = confine, [REQUEST_METER] = meter,
};

// Turns a request's failure into a verdict on the runnables that it ran.
static void blame_runnables(Arena *arena, RequestKind kind, Reply *reply, Error *error) {
    CUresult cause = gpu.failure;
    // A fault poisons the context, so that every later call reports it.
    reply->broken = !driver_finish(error);
    Outcome outcome = kind == REQUEST_VERIFY ? OUTCOME_LAUNCH_REFUSED : OUTCOME_WORKER_CRASH;
    if (reply->broken) {
        bool illegal = gpu.failure == CUDA_ERROR_ILLEGAL_ADDRESS ||
                       gpu.failure == CUDA_ERROR_MISALIGNED_ADDRESS ||
                       gpu.failure == CUDA_ERROR_INVALID_ADDRESS_SPACE;
        outcome = illegal ? OUTCOME_ILLEGAL_ACCESS : OUTCOME_FAULT;
    } else if (cause == CUDA_ERROR_OUT_OF_MEMORY) {
        outcome = OUTCOME_OUT_OF_MEMORY;
        reply->broken = true; // a new worker starts with all the memory
    }
    reply->verdict = (Verdict){outcome, arena_strdup(arena, error->message)};
}

static void answer(Arena *arena, const Request *request, Reply *reply) {
    Error error = {0};
    gpu.failure = CUDA_SUCCESS;
    runner_trim();
    if (HANDLERS[request->kind](arena, request, reply, &error))
        return;
    bool ran_runnables = request->kind == REQUEST_VERIFY || request->kind == REQUEST_BURST ||
                         request->kind == REQUEST_WINDOWS || request->problem.snapshot;
    if (ran_runnables && error.status == STATUS_FAILED) {
        blame_runnables(arena, request->kind, reply, &error);
    } else {
        reply->status = error.status;
        reply->verdict.detail = arena_strdup(arena, error.message);
    }
    error_clear(&error);
}

static bool send_reply(Arena *arena, int fd, const Reply *reply) {
    Text message = {.arena = arena};
    reply_encode(&message, reply);
    return wire_send(fd, &message, INFINITY) == WIRE_OK;
}

void worker_serve(int fd, void *context) {
    Arena arena = {0};
    Error error = {0};
    bool opened = driver_open(*(const int *)context, &error);
    Reply reply = {error.status, {OUTCOME_OK, error.message}, .info = gpu.info};
    while (send_reply(&arena, fd, &reply) && opened) {
        arena_free(&arena);
        WireReader reader;
        Request request;
        if (wire_receive(&arena, fd, INFINITY, &reader) != WIRE_OK ||
            !request_decode(&arena, &reader, &request))
            break;
        reply = (Reply){0};
        answer(&arena, &request, &reply);
    }
    error_clear(&error);
    arena_free(&arena);
}
