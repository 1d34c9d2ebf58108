#include "gpu/supervisor.h"

#include "base/clock.h"
#include "kernels/shape.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

// Seconds for what runs no candidate: starting the driver, loading a library, the reference.
static const double SETUP_LIMIT = 300;

// A request that runs candidates gets this long, and for each call that many times the time of the
// reference, which is itself some 50 times slower than a good kernel.
static const double BASE_LIMIT = 2;
static const double REFERENCE_MULTIPLE = 30;

// And this many times the length of its windows, if it has any.
static const double BLOCK_MULTIPLE = 4;

// More for a vendor library, which may have to be read from disk first.
static const double VENDOR_LIMIT = 30;

struct Worker {
    Arena *arena;
    ChildMain *main;
    int device;
    Child child;
    GpuInfo info;
    int lock;
    Runnable harness;
    bool timing;
    size_t sms; // asked for; 0 for the whole card

    Problem problem; // the last one prepared
    Runnable reference;
    bool prepared; // in the present child
    double reference_seconds;
    double deviation;
};

// Sends the request, if there is one, and takes the reply. A worker that fails to give one is
// stopped, and the reply says how it failed.
static void exchange(Worker *worker, const Request *request, double limit, Reply *reply) {
    Arena scratch = {0};
    double deadline = clock_now() + limit;
    WireStatus status = WIRE_OK;
    if (request) {
        Text message = {.arena = &scratch};
        request_encode(&message, request);
        status = wire_send(worker->child.fd, &message, deadline);
    }
    WireReader reader;
    if (status == WIRE_OK)
        status = wire_receive(&scratch, worker->child.fd, deadline, &reader);
    if (status == WIRE_OK && !reply_decode(&reader, reply))
        status = WIRE_GARBAGE;

    if (status == WIRE_OK) {
        const char *detail = reply->verdict.detail;
        reply->verdict.detail = *detail != '\0' ? arena_strdup(worker->arena, detail) : "";
    } else {
        *reply = (Reply){.verdict = {OUTCOME_WORKER_CRASH, "the worker's answer made no sense"},
                         .broken = true};
    }
    if (reply->broken) {
        int ending = child_stop(&worker->child, status == WIRE_CLOSED ? 1 : 0);
        worker->prepared = false;
        if (status == WIRE_CLOSED)
            reply->verdict.detail = arena_printf(worker->arena, "the worker ended with %s",
                                                 child_describe(&scratch, ending));
        if (status == WIRE_TIMEOUT)
            reply->verdict = (Verdict){
                OUTCOME_HANG, arena_printf(worker->arena, "no result within %.1f s", limit)};
    }
    arena_free(&scratch);
}

// A captured kernel may wait for something that only its program provides.
static double setup_limit(const Request *request) {
    static const double CAPTURED_LIMIT = 20;
    static const double SLOW_DISK = 20e6; // bytes a second
    const Snapshot *snapshot = request ? request->problem.snapshot : NULL;
    return snapshot ? CAPTURED_LIMIT + (double)snapshot->bytes / SLOW_DISK : SETUP_LIMIT;
}

// For a request that runs no candidate, so that nothing but the setting can be to blame.
static bool insist(Worker *worker, const Request *request, Reply *reply, Error *error) {
    exchange(worker, request, worker->timing ? setup_limit(request) : SETUP_LIMIT, reply);
    if (reply->status != STATUS_OK)
        return FAIL(error, reply->status, "%s", reply->verdict.detail);
    if (reply->verdict.outcome != OUTCOME_OK)
        return FAIL(error, STATUS_FAILED, "the GPU worker failed: %s", reply->verdict.detail);
    return true;
}

static bool start(Worker *worker, Error *error) {
    Reply greeting;
    if (!child_start(&worker->child, worker->main, &worker->device, error) ||
        !insist(worker, NULL, &greeting, error))
        return false;
    worker->info = greeting.info;
    return true;
}

static bool equip(Worker *worker, Error *error) {
    Request request = {REQUEST_EQUIP, .count = worker->timing, &worker->harness, 1};
    Reply reply;
    return insist(worker, &request, &reply, error);
}

static bool confine(Worker *worker, Error *error) {
    if (worker->sms == 0)
        return true;
    Reply reply;
    if (!insist(worker, &(Request){REQUEST_CONFINE, .count = worker->sms}, &reply, error))
        return false;
    worker->info = reply.info;
    return true;
}

static bool revive(Worker *worker, Error *error) {
    return worker->child.pid != 0 ||
           (start(worker, error) && confine(worker, error) && equip(worker, error));
}

bool worker_open(Arena *arena, ChildMain *main, int device, Worker **worker, Error *error) {
    Worker *opened = NEW(arena, Worker);
    *opened = (Worker){arena, main, device, .lock = -1};
    if (!start(opened, error)) {
        worker_close(opened);
        return false;
    }
    *worker = opened;
    return true;
}

void worker_close(Worker *worker) {
    if (!worker)
        return;
    // A profiler or sanitizer in the worker needs time to report; otherwise there is nothing to
    // save.
    bool watched = worker->harness.program.cubin.size > 0 && !worker->timing;
    child_stop(&worker->child, watched ? SETUP_LIMIT : 0);
    if (worker->lock >= 0)
        close(worker->lock);
    worker->lock = -1;
}

const GpuInfo *worker_info(const Worker *worker) {
    return &worker->info;
}

bool worker_lock(Worker *worker, bool *locked, Error *error) {
    // Not under $TMPDIR, which differs between the users and jobs that must exclude each other.
    char path[sizeof "/tmp/tunectl-gpu-.lock" + sizeof worker->info.uuid];
    stpcpy(stpcpy(stpcpy(path, "/tmp/tunectl-gpu-"), worker->info.uuid), ".lock");
    // Linux refuses O_CREAT on another user's file in /tmp, so try without it first.
    if (worker->lock < 0)
        worker->lock = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (worker->lock < 0) {
        worker->lock = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_CREAT, 0444);
        if (worker->lock >= 0)
            fchmod(worker->lock, 0444);
    }
    *locked = worker->lock >= 0 && flock(worker->lock, LOCK_EX | LOCK_NB) == 0;
    if (*locked || errno == EWOULDBLOCK)
        return true;
    return FAIL(error, STATUS_FAILED, "%s: cannot lock the GPU: %s", path, strerror(errno));
}

bool worker_confine(Worker *worker, int64_t sms, Error *error) {
    const GpuInfo *info = &worker->info;
    if (sms > info->card_sms)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%" PRId64 " is more than the %" PRId64 " that this %s has; ask for fewer", sms,
                    info->card_sms, info->device.name);
    worker->sms = sms < info->card_sms ? (size_t)sms : 0;
    return confine(worker, error);
}

bool worker_check_meter(Worker *worker, Error *error) {
    Reply reply;
    return insist(worker, &(Request){REQUEST_METER}, &reply, error);
}

bool worker_equip(Worker *worker, const Program *harness, bool timing, Error *error) {
    worker->harness.program = *harness;
    worker->timing = timing;
    return equip(worker, error);
}

static bool prepare(Worker *worker, Error *error) {
    if (worker->prepared)
        return true;
    Request request = {REQUEST_PREPARE, worker->problem, .runnables = &worker->reference, 1};
    Reply reply;
    if (!revive(worker, error) || !insist(worker, &request, &reply, error))
        return false;
    worker->reference_seconds = reply.value_count > 0 ? (double)reply.values[0] * 1e-9 : 0;
    worker->prepared = true;
    return true;
}

bool worker_prepare(Worker *worker, const Problem *problem, const Program *reference,
                    Error *error) {
    const Problem *last = &worker->problem;
    if (problem->op != last->op || problem->seed != last->seed || problem->warm != last->warm ||
        shape_compare(&problem->shape, &last->shape) != 0)
        worker->prepared = false;
    worker->problem = *problem;
    worker->reference.program = *reference;
    return prepare(worker, error);
}

static bool run_runnables(Worker *worker, const Request *request, size_t calls, Reply *reply,
                          Error *error) {
    double limit = BASE_LIMIT + REFERENCE_MULTIPLE * worker->reference_seconds * (double)calls;
    const Windows *windows = &request->windows;
    int64_t each_ms = windows->settle_ms + windows->window_ms;
    limit += BLOCK_MULTIPLE * 1e-3 *
             (double)(windows->lead_in_ms + each_ms * (int64_t)request->order_count);
    bool vendor = false;
    for (size_t i = 0; i < request->runnable_count; i++)
        vendor = vendor || request->runnables[i].vendor;
    if (vendor)
        limit += VENDOR_LIMIT;
    exchange(worker, request, worker->timing ? limit : INFINITY, reply);
    return reply->status == STATUS_OK || FAIL(error, reply->status, "%s", reply->verdict.detail);
}

bool worker_verify(Worker *worker, const Runnable *runnable, const Runnable *parent, size_t repeats,
                   Verdict *verdict, Error *error) {
    const Runnable runnables[] = {*runnable, parent ? *parent : *runnable};
    Request request = {REQUEST_VERIFY, worker->problem, repeats, runnables, parent ? 2 : 1};
    size_t calls = (repeats + (parent ? MOST_PARENT_RUNS : 0)) * DATA_COUNT;
    Reply reply;
    if (!prepare(worker, error) || !run_runnables(worker, &request, calls, &reply, error))
        return false;
    *verdict = reply.verdict;
    worker->deviation = reply.value_count > 0 ? (double)reply.values[0] * DEVIATION_UNIT : 0;
    return true;
}

double worker_deviation(const Worker *worker) {
    return worker->deviation;
}

static bool measure(Worker *worker, const Request *request, size_t calls, size_t values,
                    Reply *reply, Error *error) {
    if (!prepare(worker, error) || !run_runnables(worker, request, calls, reply, error))
        return false;
    bool sound = reply->value_count == values;
    for (size_t i = 0; i < reply->value_count; i++)
        sound = sound && reply->values[i] > 0;
    if (reply->verdict.outcome == OUTCOME_OK && !sound)
        reply->verdict = (Verdict){OUTCOME_WORKER_CRASH, "the worker's times made no sense"};
    return true;
}

bool worker_burst(Worker *worker, const Request *burst, Reply *reply, Error *error) {
    size_t count = burst->order_count;
    return measure(worker, burst, count * (burst->chain + 1), count, reply, error);
}

bool worker_windows(Worker *worker, const Request *request, Reply *reply, Error *error) {
    enum {
        SLOW_CALLS = 16 // in a window whose calls outlast it
    };
    size_t count = request->order_count;
    return measure(worker, request, SLOW_CALLS * count,
                   request->windows.metered ? 2 * count : count, reply, error);
}

bool worker_vendor(Worker *worker, const Problem *problem, size_t wanted, size_t *count,
                   const char **detail, Error *error) {
    Request request = {REQUEST_VENDOR, *problem, wanted};
    Reply reply;
    if (!revive(worker, error))
        return false;
    exchange(worker, &request, SETUP_LIMIT, &reply);
    bool offered =
        reply.value_count == 1 && reply.values[0] > 0 && reply.values[0] <= MAX_RUNNABLES;
    *count = offered ? (size_t)reply.values[0] : 0;
    *detail = reply.verdict.detail;
    return true;
}
