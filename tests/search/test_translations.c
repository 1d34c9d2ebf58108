// A pass starts from PTX that this search, the cache or precompiled code has.
#include "search/run/builds.h"
#include "tests/support/manifest.h"
#include "tests/support/project.h"
#include "tests/support/ptx_samples.h"
#include "tests/support/support.h"

#include <sqlite3.h>
#include <stdlib.h>

typedef struct {
    Compiler nvrtc;
    Device device;
    Shape shape;
    Cache *cache;
    Builds *builds;
    Candidate parent;
} Session;

static Session *open_session(void) {
    Session *session = NEW(ARENA, Session);
    Kernel *kernel = NULL;
    session->device = must_find_device("sm_90a");
    session->shape = must_parse_gemm("m=64 n=64 k=32 dtype=f32");
    assert_ok(compiler_identify(ARENA, &session->nvrtc, ERROR) &&
              cache_open(getenv("TUNECTL_CACHE"), &session->cache, ERROR) &&
              kernel_read(ARENA, "kernel/tiny.yaml", &kernel, ERROR));
    session->parent = candidate_default(kernel, &session->shape);
    BuildsOptions options = {session->cache, &session->nvrtc, &session->device, .cores = 1,
                             .time_limit = 600};
    session->builds = builds_create(ARENA, &options);
    return session;
}

static void close_session(const Session *session) {
    builds_cancel(session->builds);
    cache_close(session->cache);
}

static const SharedBuild *build(const Session *session, const char *order) {
    Candidate candidate = candidate_with_flag(ARENA, &session->parent, "pass.order", order);
    SharedBuild *shared = NULL;
    assert_ok(
        builds_find(session->builds, &candidate, &session->shape, BUILD_REQUIRED, &shared, ERROR));
    while (!shared->ready) {
        if (builds_take(session->builds, 1))
            assert_ok(builds_store(session->builds, shared, ERROR));
    }
    assert_int_equal(shared->build.outcome, OUTCOME_OK);
    return shared;
}

// Only a front end gives a build a translation.
static bool ran_front_end(const Session *session, const char *order) {
    return build(session, order)->build.translation.size > 0;
}

static void the_front_end_runs_once_until_a_source_changes(void **state) {
    (void)state;
    sample_ptxas();
    project_write(".");
    Session *session = open_session();
    assert_true(ran_front_end(session, "default"));
    assert_false(ran_front_end(session, "reverse:x"));
    close_session(session);

    session = open_session();
    assert_false(ran_front_end(session, "reverse:y"));
    close_session(session);

    edit_file("kernel/tiny.cuh", "0.0f", "1.0f");
    session = open_session();
    assert_true(ran_front_end(session, "reverse:y"));
    assert_false(ran_front_end(session, "reverse:x"));
    close_session(session);
}

static void a_cache_without_ptx_gains_it_when_passes_are_asked_for(void **state) {
    (void)state;
    sample_ptxas();
    project_write(".");
    Session *session = open_session();
    build(session, "default");
    close_session(session);
    sqlite3 *db = NULL;
    assert_int_equal(sqlite3_open(getenv("TUNECTL_CACHE"), &db), SQLITE_OK);
    sqlite3_exec(db, "DELETE FROM builds WHERE summary = 'PTX'", NULL, NULL, NULL);
    assert_int_equal(sqlite3_changes(db), 1);
    sqlite3_close(db);

    session = open_session();
    PassAxes axes;
    assert_ok(builds_pass_axes(session->builds, build(session, "default"), &session->shape, 1, true,
                               &axes, ERROR));
    assert_string_equal(axes.axes.items[0].name, "order");
    assert_false(ran_front_end(session, "reverse:x"));
    close_session(session);
}

static void precompiled_ptx_serves_a_search_and_apply(void **state) {
    (void)state;
    sample_ptxas();
    project_write(".");
    edit_file("kernel/tiny.yaml", "[8, 16, 32], UNROLL: [1, 4]", "[8, 16], UNROLL: [1]");
    edit_file("kernel/tiny.yaml", "flags:\n  maxrregcount: [default, 32]",
              "flags: {}\npasses: order");
    assert_exit(TUNECTL("precompile", "objective.yaml", "--arch", "sm_90a", "--cache", "a.db"), 0);
    project_tune_with("objective.yaml", "ordered.json", "pass.order=strips:y:3");
    assert_exit(TUNECTL("apply", "ordered.json", "-o", "gen", "--precompiled", "--cache", "a.db"),
                0);
    assert_exit(RUN(build_path("tests/tunectl-double"), "search", "objective.yaml", "-o", "c.json",
                    "--precompiled", "--cache", "a.db", "--trials", "30", "--record", "r.csv"),
                0);
    assert_contains(read_text("r.csv"), "pass.order=");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_front_end_runs_once_until_a_source_changes),
        TEST(a_cache_without_ptx_gains_it_when_passes_are_asked_for),
        TEST(precompiled_ptx_serves_a_search_and_apply),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
