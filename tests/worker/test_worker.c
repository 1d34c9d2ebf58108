// Supervision and pacing, against a double of the worker that misbehaves on request.
#include "base/clock.h"
#include "kernels/gemm/gemm.h"
#include "search/measure/pacer.h"
#include "search/measure/source_gpu.h"
#include "tests/support/support.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

// What the double does, given as the first runnable's algorithm.
typedef enum {
    BEHAVE,
    CRASH,
    HANG,
    BABBLE,
    SEND_NONSENSE, // a well-framed message that is no reply
    FAULT,
    GIVE_ZERO_TIMES,
    GIVE_TOO_FEW_TIMES,
    LOSE_FIRST_BURST,
    THROTTLE_TWICE,
    THROTTLE_ALWAYS,
    SHARE_THE_GPU,
    FAULT_IN_CHAINS,
    ECHO, // each time is the runnable's `sms` in microseconds, plus the burst's and chain's lengths
} Script;

enum {
    CALL_NS = 100000, // the double adds each call's serial number, which shows the order
    THROTTLED_NS = 150000,
    ABSENT_DEVICE = 9,
    CARD_SMS = 132,
};

static const Problem PROBLEM = {&GEMM, {{8, 8, 8, 1}}};

static void misbehave(int fd, Script script) {
    if (script == CRASH)
        raise(SIGSEGV);
    if (script == BABBLE)
        dprintf(fd, "a line of somebody's log\n");
    if (script == SEND_NONSENSE)
        wire_send(fd, &(Text){.data = "nonsense", .size = 8}, INFINITY);
    if (script == HANG || script == BABBLE || script == SEND_NONSENSE)
        pause();
}

static void answer_burst(const Request *request, Script script, Reply *reply) {
    static int bursts;
    static int64_t calls;
    bursts++;
    if (script == LOSE_FIRST_BURST && bursts == 1) {
        reply->verdict = (Verdict){OUTCOME_WORKER_CRASH, "records were lost"};
        return;
    }
    bool throttled = script == THROTTLE_ALWAYS || (script == THROTTLE_TWICE && bursts <= 2);
    reply->trouble = throttled ? TROUBLE_THROTTLED : 0;
    reply->trouble |= script == SHARE_THE_GPU ? TROUBLE_SHARED : 0;
    reply->value_count = request->order_count - (script == GIVE_TOO_FEW_TIMES);
    for (size_t i = 0; i < reply->value_count && script != GIVE_ZERO_TIMES; i++)
        reply->values[i] = throttled ? THROTTLED_NS : CALL_NS + calls++;
    for (size_t i = 0; i < reply->value_count && script == ECHO; i++)
        reply->values[i] = 1000 * request->runnables[request->order[i]].sms +
                           (int64_t)(request->order_count % 50 * 20 + request->chain);
}

// A window's time shows its runnable and its lead-in, and every runnable draws 500 W.
static void answer_windows(const Request *request, Script script, Reply *reply) {
    size_t count = request->order_count;
    reply->trouble = TROUBLE_THROTTLED | (script == SHARE_THE_GPU ? TROUBLE_SHARED : 0);
    reply->value_count =
        request->windows.metered && script != GIVE_TOO_FEW_TIMES ? 2 * count : count;
    for (size_t i = 0; i < count; i++) {
        reply->values[i] = CALL_NS * (int64_t)(request->order[i] + 1) + request->windows.lead_in_ms;
        reply->values[count + i] = 500 * reply->values[i];
    }
}

static Reply answer(int fd, const Request *request) {
    static bool equipped;
    static bool prepared;
    static bool faulted;
    equipped = equipped || request->kind == REQUEST_EQUIP;
    prepared = prepared || (equipped && request->kind == REQUEST_PREPARE);
    Reply reply = {0};
    static int64_t sms = CARD_SMS;
    if (request->kind == REQUEST_CONFINE && !equipped)
        sms = ((int64_t)request->count + 7) / 8 * 8;
    reply.info = (GpuInfo){.device.sms = sms, .card_sms = CARD_SMS};
    if (request->kind == REQUEST_METER)
        return (Reply){STATUS_MISSING, {OUTCOME_OK, "there is no counter"}};
    if (request->kind != REQUEST_VERIFY && request->kind != REQUEST_BURST &&
        request->kind != REQUEST_WINDOWS)
        return reply;
    if (!prepared)
        return (Reply){STATUS_FAILED, {OUTCOME_OK, "asked to run before it was set up"}};
    Script script = (Script)request->runnables[0].algorithm;
    misbehave(fd, script);
    // For good, like a real context.
    faulted = faulted || script == FAULT || (script == FAULT_IN_CHAINS && request->chain > 0);
    if (faulted)
        return (Reply){.verdict = {OUTCOME_ILLEGAL_ACCESS, "as scripted"}, .broken = true};
    if (request->kind == REQUEST_BURST)
        answer_burst(request, script, &reply);
    if (request->kind == REQUEST_WINDOWS)
        answer_windows(request, script, &reply);
    return reply;
}

static void serve_double(int fd, void *context) {
    int device = *(const int *)context;
    Reply reply = {.info = {.device.sms = CARD_SMS, .card_sms = CARD_SMS}};
    snprintf(reply.info.uuid, sizeof reply.info.uuid, "double-%d-%d", (int)getppid(), device);
    if (device == ABSENT_DEVICE)
        reply = (Reply){STATUS_MISSING, {OUTCOME_OK, "there is no such GPU"}};
    for (Arena arena = {0};;) {
        Text message = {.arena = &arena};
        reply_encode(&message, &reply);
        WireReader reader;
        Request request;
        if (wire_send(fd, &message, INFINITY) != WIRE_OK ||
            wire_receive(&arena, fd, INFINITY, &reader) != WIRE_OK ||
            !request_decode(&arena, &reader, &request))
            return;
        reply = answer(fd, &request);
    }
}

static Worker *open_double(int device) {
    static const Program NOTHING = {.cubin = {"", 0}};
    Worker *worker = NULL;
    assert_ok(worker_open(ARENA, serve_double, device, &worker, ERROR));
    assert_ok(worker_equip(worker, &NOTHING, true, ERROR));
    assert_ok(worker_prepare(worker, &PROBLEM, &NOTHING, ERROR));
    return worker;
}

static Verdict verify(Worker *worker, Script script) {
    Verdict verdict = {0};
    assert_ok(worker_verify(worker, &(Runnable){.algorithm = script}, NULL, 1, &verdict, ERROR));
    return verdict;
}

static void a_failure_is_the_lanes_verdict_and_the_next_runnable_gets_a_new_worker(void **state) {
    (void)state;
    static const struct {
        Script script;
        Outcome outcome;
        const char *detail;
    } CASES[] = {
        {CRASH, OUTCOME_WORKER_CRASH, "signal 11"},
        {HANG, OUTCOME_HANG, "no result within 2.0 s"},
        {BABBLE, OUTCOME_WORKER_CRASH, "made no sense"},
        {SEND_NONSENSE, OUTCOME_WORKER_CRASH, "made no sense"},
        {FAULT, OUTCOME_ILLEGAL_ACCESS, "as scripted"},
    };
    Worker *worker = open_double(0);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Verdict verdict = verify(worker, CASES[i].script);
        assert_int_equal(verdict.outcome, CASES[i].outcome);
        assert_contains(verdict.detail, CASES[i].detail);
        assert_int_equal(verify(worker, BEHAVE).outcome, OUTCOME_OK);
    }
    worker_close(worker);
    assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}

static void die_at_once(int fd, void *context) {
    (void)fd, (void)context;
    _exit(7);
}

static void a_worker_that_cannot_start_says_why(void **state) {
    (void)state;
    Worker *worker = NULL;
    assert_fails(worker_open(ARENA, serve_double, ABSENT_DEVICE, &worker, ERROR), STATUS_MISSING,
                 "there is no such GPU");
    assert_fails(worker_open(ARENA, die_at_once, 0, &worker, ERROR), STATUS_FAILED,
                 "exit status 7");
}

static bool try_lock(Worker *worker) {
    bool locked = false;
    assert_ok(worker_lock(worker, &locked, ERROR));
    return locked;
}

static void close_and_remove_lock(Worker *worker) {
    worker_close(worker);
    const char *path = arena_printf(ARENA, "/tmp/tunectl-gpu-%s.lock", worker_info(worker)->uuid);
    assert_int_equal(unlink(path), 0);
}

static void a_gpu_has_one_holder_whose_children_do_not_keep_the_lock(void **state) {
    (void)state;
    Worker *first = open_double(0);
    assert_true(try_lock(first));
    Worker *second = open_double(0); // forked while the lock is held
    Worker *elsewhere = open_double(1);
    assert_false(try_lock(second));
    assert_true(try_lock(elsewhere));
    verify(first, CRASH);
    assert_false(try_lock(second));
    worker_close(first);
    assert_true(try_lock(second));
    close_and_remove_lock(second);
    close_and_remove_lock(elsewhere);
}

static void greet_and_hang(int fd, void *context) {
    (void)fd, (void)context;
    dprintf(STDERR_FILENO, "!");
    sleep(60);
}

static void a_hanging_worker_dies_with_a_killed_owner(void **state) {
    (void)state;
    int ends[2]; // the stderr of owner and worker, which closes when both are gone
    assert_int_equal(pipe(ends), 0);
    pid_t owner = fork();
    if (owner == 0) {
        dup2(ends[1], STDERR_FILENO);
        _exit(worker_open(ARENA, greet_and_hang, 0, &(Worker *){0}, ERROR));
    }
    close(ends[1]);
    char byte = 0;
    assert_int_equal(read(ends[0], &byte, 1), 1);
    assert_int_equal(kill(owner, SIGKILL), 0);
    assert_int_equal(waitpid(owner, NULL, 0), owner);
    assert_int_equal(poll(&(struct pollfd){ends[0], POLLIN}, 1, 20000), 1);
    assert_int_equal(read(ends[0], &byte, 1), 0);
    close(ends[0]);
}

static Race pace(const Runnable *runnables, Race race) {
    Pacer pacer = {ARENA, open_double(0), {1}};
    assert_ok(pacer_race(&pacer, &PROBLEM, runnables, &race, ERROR));
    worker_close(pacer.worker);
    return race;
}

static Race run_race_as(Script script, Race race) {
    Runnable *runnables = NEW_ARRAY(ARENA, Runnable, race.count);
    runnables[0].algorithm = script;
    return pace(runnables, race);
}

static Race run_race(Script script, size_t count, size_t rounds) {
    return run_race_as(script, (Race){.count = count, .rounds = rounds});
}

static void each_round_runs_every_entrant_once_in_a_new_order(void **state) {
    (void)state;
    enum {
        ENTRANTS = 4,
        ROUNDS = 200
    };
    double started = clock_now();
    Race race = run_race_as(BEHAVE, (Race){.count = ENTRANTS, .rounds = ROUNDS, .alone = true});
    double busy = 1e-9 * CALL_NS * ENTRANTS * ROUNDS;
    assert_true(clock_now() - started > 0.9 * PACER_DUTY * busy);
    assert_false(race.disturbed);
    for (size_t i = 0; i < ENTRANTS; i++) {
        assert_int_equal(race.samples[i].count, ROUNDS);
        int places[ENTRANTS] = {0};
        for (size_t round = 0; round < ROUNDS; round++) {
            int64_t call = race.samples[i].items[round] - CALL_NS;
            assert_int_equal(call / ENTRANTS, round);
            places[call % ENTRANTS]++;
        }
        for (size_t place = 0; place < ENTRANTS; place++)
            assert_in_range(places[place], 30, 70);
    }
}

static Race race_pair(int64_t first_us, int64_t second_us, Race race) {
    Runnable runnables[] = {{.algorithm = ECHO, .sms = first_us}, {.sms = second_us}};
    race.count = COUNT_OF(runnables);
    return pace(runnables, race);
}

static void chains_are_as_long_as_the_fastest_entrant_needs_and_the_slowest_allows(void **state) {
    (void)state;
    static const struct {
        int64_t first_us;
        int64_t second_us;
        Race asked;
        size_t chain;
    } CASES[] = {
        {2, 3, .chain = 16},
        {90, 30, .chain = 8},
        {60, 70, .chain = 4},
        {900, 2000, .chain = 2},
        {1100, 1000, .chain = 1},
        {5, 900, .chain = 4},
        {5, 3000, .chain = 2},
        {2, 3, {.chain = 4}, 4},
        {2, 3, {.chain = 99}, MAX_CHAIN},
        {2, 3, {.alone = true, .chain = 4}, 0},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Race race = CASES[i].asked;
        race.rounds = 3;
        race = race_pair(CASES[i].first_us, CASES[i].second_us, race);
        assert_int_equal(race.chain, CASES[i].chain);
        assert_int_equal(race.samples[1].count, 3);
        for (size_t round = 0; round < 3; round++) {
            assert_int_equal(race.samples[1].items[round] / 1000, CASES[i].second_us);
            assert_int_equal(race.samples[1].items[round] % 20, race.chain);
        }
    }
}

static void rests_count_every_call_of_a_chain_and_its_lead_in(void **state) {
    (void)state;
    double started = clock_now();
    Race race = race_pair(500, 500, (Race){.rounds = 20});
    double busy = 500e-6 * (double)((race.chain + 1) * race.count * race.rounds);
    assert_true(clock_now() - started > 0.9 * PACER_DUTY * busy);
}

static void a_long_round_of_chains_is_cut_into_bursts(void **state) {
    (void)state;
    Runnable runnables[] = {{.algorithm = ECHO, .sms = 4000}, {.sms = 4001}, {.sms = 4002}};
    Race race = pace(runnables, (Race){.count = COUNT_OF(runnables), .rounds = 2});
    for (size_t i = 0; i < race.count; i++) {
        assert_int_equal(race.samples[i].count, 2);
        for (size_t round = 0; round < 2; round++) { // two chains of one call in each burst
            assert_int_equal(race.samples[i].items[round], 1000 * runnables[i].sms + 41);
        }
    }
}

static void a_throttled_or_lost_burst_is_repeated(void **state) {
    (void)state;
    static const Script SCRIPTS[] = {THROTTLE_TWICE, LOSE_FIRST_BURST};
    for (size_t i = 0; i < COUNT_OF(SCRIPTS); i++) {
        Race race = run_race(SCRIPTS[i], 2, 12);
        assert_false(race.disturbed);
        assert_int_equal(race.samples[1].count, 12);
        assert_true(race.samples[1].items[0] < THROTTLED_NS);
    }
}

static void lasting_trouble_is_reported_with_the_times(void **state) {
    (void)state;
    static const Script SCRIPTS[] = {THROTTLE_ALWAYS, SHARE_THE_GPU};
    for (size_t i = 0; i < COUNT_OF(SCRIPTS); i++) {
        Race race = run_race(SCRIPTS[i], 2, 12);
        assert_true(race.disturbed);
        assert_int_equal(race.samples[1].count, 12);
    }
}

static Samples screen(Script script, double best_ns, Outcome expected) {
    Pacer pacer = {ARENA, open_double(0)};
    Verdict verdict = {0};
    Samples samples = {0};
    assert_ok(pacer_screen(&pacer, &PROBLEM, &(Runnable){.algorithm = script}, best_ns, &verdict,
                           &samples, ERROR));
    worker_close(pacer.worker);
    assert_int_equal(verdict.outcome, expected);
    return samples;
}

static void a_clear_loser_gets_few_calls(void **state) {
    (void)state;
    assert_int_equal(screen(BEHAVE, 0.5 * CALL_NS, OUTCOME_OK).count, 3);
    assert_int_equal(screen(BEHAVE, CALL_NS, OUTCOME_OK).count, 3 + 12);
    assert_int_equal(screen(LOSE_FIRST_BURST, CALL_NS, OUTCOME_OK).count, 3 + 12);
}

static void zero_or_missing_times_never_count(void **state) {
    (void)state;
    assert_int_equal(screen(GIVE_ZERO_TIMES, CALL_NS, OUTCOME_WORKER_CRASH).count, 0);
    assert_int_equal(screen(GIVE_TOO_FEW_TIMES, CALL_NS, OUTCOME_WORKER_CRASH).count, 0);
    assert_int_equal(run_race(GIVE_ZERO_TIMES, 2, 12).verdict.outcome, OUTCOME_WORKER_CRASH);
    assert_int_equal(run_race(FAULT, 2, 12).verdict.outcome, OUTCOME_ILLEGAL_ACCESS);
    assert_int_equal(run_race(FAULT_IN_CHAINS, 2, 12).verdict.outcome, OUTCOME_ILLEGAL_ACCESS);
}

static Race run_windows(Script script) {
    Pacer pacer = {ARENA, open_double(0), {1}};
    Runnable runnables[3] = {{.algorithm = script}};
    Race race = {STAGE_FINAL, .count = COUNT_OF(runnables), .rounds = 20};
    assert_ok(pacer_race_windows(&pacer, &PROBLEM, runnables, (Windows){300, 100, 50, true}, &race,
                                 ERROR));
    worker_close(pacer.worker);
    return race;
}

static void windows_warm_up_first_and_take_throttling_for_granted(void **state) {
    (void)state;
    Race race = run_windows(BEHAVE);
    assert_false(race.disturbed);
    for (size_t i = 0; i < race.count; i++) {
        int64_t own = CALL_NS * (int64_t)(i + 1);
        assert_int_equal(race.energies[i].count, 20);
        assert_int_equal(race.samples[i].items[0], own + 300);
        assert_in_range(stats_median(&race.samples[i]), own, own + 299);
        assert_int_equal(race.energies[i].items[7], 500 * race.samples[i].items[7]);
    }
    assert_true(run_windows(SHARE_THE_GPU).disturbed);
    assert_int_equal(run_windows(GIVE_TOO_FEW_TIMES).verdict.outcome, OUTCOME_WORKER_CRASH);
}

static void conditions_are_refused_with_their_cause_or_outlast_a_crash(void **state) {
    (void)state;
    static const Program NOTHING = {.cubin = {"", 0}};
    Worker *worker = NULL;
    assert_ok(worker_open(ARENA, serve_double, 0, &worker, ERROR));
    assert_fails(source_gpu_set_up(worker, &(Workload){.sms = 133}, "o.yaml", ERROR),
                 STATUS_BAD_INPUT, "o.yaml: sms: 133 is more than the 132");
    assert_fails(source_gpu_set_up(worker, &(Workload){.minimize = METRIC_ENERGY}, "o.yaml", ERROR),
                 STATUS_MISSING, "there is no counter");
    assert_ok(source_gpu_set_up(worker, &(Workload){.sms = CARD_SMS}, "o.yaml", ERROR));
    assert_int_equal(worker_info(worker)->device.sms, CARD_SMS);
    assert_ok(source_gpu_set_up(worker, &(Workload){.sms = 60}, "o.yaml", ERROR));
    assert_ok(worker_equip(worker, &NOTHING, true, ERROR));
    assert_ok(worker_prepare(worker, &PROBLEM, &NOTHING, ERROR));
    assert_int_equal(verify(worker, CRASH).outcome, OUTCOME_WORKER_CRASH);
    assert_int_equal(verify(worker, BEHAVE).outcome, OUTCOME_OK);
    assert_int_equal(worker_info(worker)->device.sms, 64);
    worker_close(worker);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_failure_is_the_lanes_verdict_and_the_next_runnable_gets_a_new_worker),
        TEST(a_worker_that_cannot_start_says_why),
        TEST(a_gpu_has_one_holder_whose_children_do_not_keep_the_lock),
        TEST(a_hanging_worker_dies_with_a_killed_owner),
        TEST(each_round_runs_every_entrant_once_in_a_new_order),
        TEST(chains_are_as_long_as_the_fastest_entrant_needs_and_the_slowest_allows),
        TEST(rests_count_every_call_of_a_chain_and_its_lead_in),
        TEST(a_long_round_of_chains_is_cut_into_bursts),
        TEST(a_throttled_or_lost_burst_is_repeated),
        TEST(lasting_trouble_is_reported_with_the_times),
        TEST(a_clear_loser_gets_few_calls),
        TEST(zero_or_missing_times_never_count),
        TEST(windows_warm_up_first_and_take_throttling_for_granted),
        TEST(conditions_are_refused_with_their_cause_or_outlast_a_crash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
