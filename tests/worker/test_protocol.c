#include "base/clock.h"
#include "base/random.h"
#include "gpu/protocol.h"
#include "kernels/capture.h"
#include "kernels/gemm/gemm.h"
#include "tests/support/support.h"

#include <math.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static Text sample_request(void) {
    static const size_t ORDER[] = {1, 0, 0, 1};
    int64_t words[] = {7, -8, 9};
    Runnable runnables[] = {
        {.program = {.cubin = {"code", 4}, .plan = {words, 3}}, true, {0.5, 0.25}},
        {.vendor = true, .algorithm = 3},
    };
    PUSH(ARENA, &runnables[0].program.entries, "entry");
    Request request = {
        REQUEST_BURST,     {&GEMM, {{4, 5, 6}}, UINT64_MAX, true}, 1, runnables, 2, ORDER, 4,
        .chain = MAX_CHAIN};
    Text message = {.arena = ARENA};
    request_encode(&message, &request);
    return message;
}

static Text sample_reply(void) {
    Reply reply = {STATUS_OK, {OUTCOME_NAN, "why"}, true, TROUBLE_SHARED, {11, 12}, 2};
    strcpy(reply.info.uuid, "abc");
    Text message = {.arena = ARENA};
    reply_encode(&message, &reply);
    return message;
}

static WireReader *reader_of(const void *data, size_t size) {
    WireReader *reader = NEW(ARENA, WireReader);
    reader->rest = (Bytes){arena_copy(ARENA, data, size), size};
    return reader;
}

static void messages_arrive_as_they_were_sent(void **state) {
    (void)state;
    Text message = sample_request();
    Request request;
    assert_true(request_decode(ARENA, reader_of(message.data, message.size), &request));
    assert_ptr_equal(request.problem.op, &GEMM);
    assert_true(request.problem.seed == UINT64_MAX && request.problem.warm);
    assert_int_equal(request.runnables[0].program.plan.words[1], -8);
    assert_string_equal(request.runnables[0].program.entries.items[0], "entry");
    assert_int_equal(request.runnables[request.order[3]].algorithm, 3);
    assert_int_equal(request.chain, MAX_CHAIN);
    Text again = {.arena = ARENA};
    request_encode(&again, &request);
    assert_int_equal(again.size, message.size);
    assert_memory_equal(again.data, message.data, message.size);

    message = sample_reply();
    Reply reply;
    assert_true(reply_decode(reader_of(message.data, message.size), &reply));
    assert_true(reply.broken && reply.trouble == TROUBLE_SHARED && reply.value_count == 2);
    assert_int_equal(reply.verdict.outcome, OUTCOME_NAN);
    assert_string_equal(reply.verdict.detail, "why");
    assert_int_equal(reply.values[1], 12);
    assert_string_equal(reply.info.uuid, "abc");
}

static void a_message_that_is_cut_anywhere_is_refused(void **state) {
    (void)state;
    Text request = sample_request();
    Text reply = sample_reply();
    for (size_t size = 0; size < request.size; size++)
        assert_false(request_decode(ARENA, reader_of(request.data, size), &(Request){0}));
    for (size_t size = 0; size < reply.size; size++)
        assert_false(reply_decode(reader_of(reply.data, size), &(Reply){0}));
}

static WireReader *damaged(Random *random, const Text *message) {
    WireReader *reader = reader_of(message->data, message->size);
    unsigned char *bytes = (unsigned char *)reader->rest.data;
    size_t edits = random_below(random, 10) == 0 ? message->size : 1 + random_below(random, 3);
    while (edits-- > 0) {
        size_t at = random_below(random, message->size);
        bytes[at] = (unsigned char)(random_next(random) >> (56 + random_below(random, 8)));
    }
    return reader;
}

static void garbage_is_refused_or_within_its_bounds(void **state) {
    (void)state;
    Random random = {9};
    Text requests = sample_request();
    Text replies = sample_reply();
    int taken = 0;
    for (int i = 0; i < 10000; i++) {
        Request request;
        if (request_decode(ARENA, damaged(&random, &requests), &request)) {
            taken++;
            assert_true(request.kind < REQUEST_COUNT && request.runnable_count <= MAX_RUNNABLES);
            assert_true(request.chain <= MAX_CHAIN);
            for (size_t j = 0; j < request.order_count; j++)
                assert_true(request.order[j] < request.runnable_count);
        }
        Reply reply;
        if (reply_decode(damaged(&random, &replies), &reply)) {
            taken++;
            assert_true(reply.verdict.outcome < OUTCOME_COUNT && reply.value_count <= MAX_BURST);
            assert_true(strlen(reply.verdict.detail) < replies.size);
            assert_true(strlen(reply.info.uuid) < sizeof reply.info.uuid);
        }
    }
    assert_in_range(taken, 1000, 19000);
}

static void the_wire_tells_silence_garbage_and_a_closed_end_apart(void **state) {
    (void)state;
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    Text message = sample_reply();
    WireReader reader;
    assert_int_equal(wire_send(ends[0], &message, INFINITY), WIRE_OK);
    assert_int_equal(wire_receive(ARENA, ends[1], INFINITY, &reader), WIRE_OK);
    assert_int_equal(reader.rest.size, message.size);
    assert_memory_equal(reader.rest.data, message.data, message.size);

    assert_int_equal(wire_receive(ARENA, ends[1], clock_now() + 0.01, &reader), WIRE_TIMEOUT);
    assert_int_equal(write(ends[0], "printf!\n", 8), 8);
    assert_int_equal(wire_receive(ARENA, ends[1], INFINITY, &reader), WIRE_GARBAGE);
    Text large = {ARENA, NEW_ARRAY(ARENA, char, 32 << 20), 32 << 20};
    assert_int_equal(wire_send(ends[0], &large, clock_now() + 0.01), WIRE_TIMEOUT);
    close(ends[0]);
    assert_int_equal(wire_receive(ARENA, ends[1], INFINITY, &reader), WIRE_CLOSED);
    assert_true(reader.broken);
    assert_int_equal(wire_send(ends[1], &message, INFINITY), WIRE_CLOSED);
    close(ends[1]);
}

static void a_snapshot_travels_only_with_the_request_to_prepare(void **state) {
    (void)state;
    Snapshot snapshot = {0};
    PUSH(ARENA, &snapshot.buffers, (SnapshotBuffer){"a.bin", digest_of("a", 1), 1, ELEMENT_EXACT});
    PUSH(ARENA, &snapshot.buffers, (SnapshotBuffer){"b.bin", digest_of("b", 1), 5000, ELEMENT_F16});
    snapshot_lay_out(&snapshot);
    Runnable original = {0};
    Request sent = {REQUEST_PREPARE, {&CAPTURE, {{7}}, .snapshot = &snapshot}, 0, &original, 1};
    for (; sent.kind <= REQUEST_VERIFY; sent.kind++) {
        Text message = {.arena = ARENA};
        Request request;
        request_encode(&message, &sent);
        assert_true(request_decode(ARENA, reader_of(message.data, message.size), &request));
        const Snapshot *arrived = request.problem.snapshot;
        assert_int_equal(arrived != NULL, sent.kind == REQUEST_PREPARE);
        if (!arrived)
            continue;
        assert_string_equal(snapshot_digest(arrived).hex, snapshot_digest(&snapshot).hex);
        assert_string_equal(arrived->buffers.items[1].path, "b.bin");
        assert_int_equal(arrived->bytes, snapshot.bytes);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_snapshot_travels_only_with_the_request_to_prepare),
        TEST(messages_arrive_as_they_were_sent),
        TEST(a_message_that_is_cut_anywhere_is_refused),
        TEST(garbage_is_refused_or_within_its_bounds),
        TEST(the_wire_tells_silence_garbage_and_a_closed_end_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
