#include "gpu/protocol.h"

#include <string.h>

enum {
    MAX_ENTRIES = 16,
    LONGEST_MS = 60000
};

static void runnable_encode(Text *message, const Runnable *runnable) {
    const Program *program = &runnable->program;
    wire_put_integer(message, runnable->vendor);
    wire_put_integer(message, (int64_t)runnable->algorithm);
    wire_put_integer(message, runnable->has_tolerance);
    wire_put_bytes(message, &runnable->tolerance, sizeof runnable->tolerance);
    wire_put_integer(message, runnable->sms);
    wire_put_bytes(message, program->cubin.data, program->cubin.size);
    wire_put_bytes(message, &program->code, sizeof program->code);
    wire_put_bytes(message, program->plan.words, program->plan.count * sizeof(int64_t));
    wire_put_integer(message, (int64_t)program->entries.count);
    for (size_t i = 0; i < program->entries.count; i++)
        wire_put_string(message, program->entries.items[i]);
}

static Runnable runnable_decode(Arena *arena, WireReader *reader) {
    Runnable runnable = {0};
    Program *program = &runnable.program;
    runnable.vendor = wire_get_count(reader, 1);
    runnable.algorithm = wire_get_count(reader, MAX_RUNNABLES);
    runnable.has_tolerance = wire_get_count(reader, 1);
    wire_get_exact(reader, &runnable.tolerance, sizeof runnable.tolerance);
    runnable.sms = (int64_t)wire_get_count(reader, MAX_SMS);
    program->cubin = wire_get_bytes(reader);
    wire_get_exact(reader, &program->code, sizeof program->code);
    Bytes words = wire_get_bytes(reader);
    program->plan = (Plan){arena_copy(arena, words.data, words.size), words.size / sizeof(int64_t)};
    for (size_t left = wire_get_count(reader, MAX_ENTRIES); left > 0; left--)
        PUSH(arena, &program->entries, wire_get_string(reader));
    return runnable;
}

static void snapshot_encode(Text *message, const Snapshot *snapshot) {
    wire_put_integer(message, (int64_t)snapshot->buffers.count);
    for (size_t i = 0; i < snapshot->buffers.count; i++) {
        const SnapshotBuffer *buffer = &snapshot->buffers.items[i];
        wire_put_string(message, buffer->path);
        wire_put_bytes(message, &buffer->digest, sizeof buffer->digest);
        wire_put_integer(message, buffer->bytes);
        wire_put_integer(message, buffer->element);
    }
}

static const Snapshot *snapshot_decode(Arena *arena, WireReader *reader) {
    Snapshot *snapshot = NEW(arena, Snapshot);
    for (size_t left = wire_get_count(reader, MAX_SNAPSHOT_BUFFERS); left > 0; left--) {
        SnapshotBuffer buffer = {wire_get_string(reader)};
        wire_get_exact(reader, &buffer.digest, sizeof buffer.digest);
        buffer.bytes = (int64_t)wire_get_count(reader, MOST_BUFFER_BYTES);
        buffer.element = (Element)wire_get_count(reader, ELEMENT_COUNT - 1);
        PUSH(arena, &snapshot->buffers, buffer);
    }
    snapshot_lay_out(snapshot);
    return snapshot;
}

static bool has_snapshot(const Request *request) {
    return request->kind == REQUEST_PREPARE && request->problem.op && request->problem.op->capture;
}

void request_encode(Text *message, const Request *request) {
    const Problem *problem = &request->problem;
    wire_put_integer(message, request->kind);
    wire_put_string(message, problem->op ? problem->op->name : "");
    wire_put_bytes(message, &problem->shape, sizeof problem->shape);
    wire_put_integer(message, (int64_t)problem->seed);
    wire_put_integer(message, problem->warm);
    if (has_snapshot(request))
        snapshot_encode(message, problem->snapshot);
    wire_put_integer(message, (int64_t)request->count);
    wire_put_integer(message, request->windows.lead_in_ms);
    wire_put_integer(message, request->windows.settle_ms);
    wire_put_integer(message, request->windows.window_ms);
    wire_put_integer(message, request->windows.metered);
    wire_put_integer(message, (int64_t)request->chain);
    wire_put_integer(message, (int64_t)request->runnable_count);
    for (size_t i = 0; i < request->runnable_count; i++)
        runnable_encode(message, &request->runnables[i]);
    wire_put_integer(message, (int64_t)request->order_count);
    for (size_t i = 0; i < request->order_count; i++)
        wire_put_integer(message, (int64_t)request->order[i]);
}

bool request_decode(Arena *arena, WireReader *reader, Request *request) {
    *request = (Request){.kind = (RequestKind)wire_get_count(reader, REQUEST_COUNT - 1)};
    Problem *problem = &request->problem;
    Error unknown = {0};
    bool has_op = operation_find_stored(wire_get_string(reader), &problem->op, &unknown);
    error_clear(&unknown);
    wire_get_exact(reader, &problem->shape, sizeof problem->shape);
    problem->seed = (uint64_t)wire_get_integer(reader);
    problem->warm = wire_get_count(reader, 1);
    if (has_snapshot(request))
        problem->snapshot = snapshot_decode(arena, reader);
    RequestKind kind = request->kind;
    request->count = wire_get_count(reader, kind == REQUEST_CONFINE ? MAX_SMS : MAX_BURST);
    request->windows.lead_in_ms = (int64_t)wire_get_count(reader, LONGEST_MS);
    request->windows.settle_ms = (int64_t)wire_get_count(reader, LONGEST_MS);
    request->windows.window_ms = (int64_t)wire_get_count(reader, LONGEST_MS);
    request->windows.metered = wire_get_count(reader, 1);
    request->chain = wire_get_count(reader, MAX_CHAIN);

    request->runnable_count = wire_get_count(reader, MAX_RUNNABLES);
    Runnable *runnables = NEW_ARRAY(arena, Runnable, request->runnable_count);
    for (size_t i = 0; i < request->runnable_count; i++)
        runnables[i] = runnable_decode(arena, reader);
    request->runnables = runnables;

    size_t longest = kind == REQUEST_WINDOWS ? MAX_WINDOWS : MAX_BURST;
    request->order_count = wire_get_count(reader, request->runnable_count ? longest : 0);
    size_t *order = NEW_ARRAY(arena, size_t, request->order_count);
    for (size_t i = 0; i < request->order_count; i++)
        order[i] = wire_get_count(reader, request->runnable_count - 1);
    request->order = order;
    bool bare = kind == REQUEST_CONFINE || kind == REQUEST_METER;
    return !reader->broken && (has_op || bare || kind == REQUEST_EQUIP) &&
           (request->runnable_count > 0 || bare || kind == REQUEST_VENDOR);
}

void reply_encode(Text *message, const Reply *reply) {
    wire_put_integer(message, reply->status);
    wire_put_integer(message, reply->verdict.outcome);
    wire_put_string(message, reply->verdict.detail ? reply->verdict.detail : "");
    wire_put_integer(message, reply->broken);
    wire_put_integer(message, reply->trouble);
    wire_put_integer(message, (int64_t)reply->value_count);
    wire_put_bytes(message, reply->values, reply->value_count * sizeof(int64_t));
    wire_put_bytes(message, &reply->info, sizeof reply->info);
}

#define IS_TERMINATED(array) (memchr(array, '\0', sizeof(array)) != NULL)

bool reply_decode(WireReader *reader, Reply *reply) {
    reply->status = (Status)wire_get_count(reader, STATUS_MISSING);
    reply->verdict = (Verdict){(Outcome)wire_get_count(reader, OUTCOME_COUNT - 1)};
    reply->verdict.detail = wire_get_string(reader);
    reply->broken = wire_get_count(reader, 1);
    reply->trouble = (unsigned)wire_get_count(reader, TROUBLE_THROTTLED | TROUBLE_SHARED);
    reply->value_count = wire_get_count(reader, MAX_BURST);
    wire_get_exact(reader, reply->values, reply->value_count * sizeof(int64_t));
    wire_get_exact(reader, &reply->info, sizeof reply->info);
    const GpuInfo *info = &reply->info;
    return !reader->broken && reader->rest.size == 0 && IS_TERMINATED(info->uuid) &&
           IS_TERMINATED(info->device.name) && IS_TERMINATED(info->device.arch);
}
