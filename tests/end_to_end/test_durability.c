// The commands themselves, on the double of a GPU: killed, crowded, and on a bad disk.
// KILLS=200 in the environment gives the long run.
#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/random.h"
#include "tests/support/project.h"
#include "tests/support/random.h"
#include "tests/support/support.h"

#include <dirent.h>
#include <linux/capability.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define SEARCH_TO(file)                                                                            \
    WORDS(build_path("tests/tunectl-double"), "search", "objective.yaml", "-o", file)
#define SEARCH SEARCH_TO("controls.json")
#define APPLY(folder) WORDS(build_path("tunectl"), "apply", "controls.json", "-o", folder)

static const char CACHE[] = "cache/cache.db";

typedef struct {
    Random random;
    size_t kills;
    size_t trials; // that were finished when a kill came, and were found in the cache
    size_t cycles;
} ShapeSet;

static void write_project(void) {
    project_write(".");
    edit_file("kernel/tiny.yaml", "[8, 16, 32]", "[8, 16]");
    edit_file("kernel/tiny.yaml", "SPARE: [0, 1]", "SPARE: [0, 1, 2, 3]");
    edit_file("kernel/tiny.yaml", "flags:\n  maxrregcount: [default, 32]", "flags: {}\npasses: []");
}

static double time_of(const char *const *words) {
    double start = clock_now();
    assert_exit(run_words(words), 0);
    return clock_now() - start;
}

// False if the command had ended, which it must have done well.
static bool kill_within(ShapeSet *set, pid_t pid, double seconds) {
    clock_sleep(seconds * random_unit(&set->random));
    kill(pid, SIGKILL);
    Run run = run_finish(pid);
    if (run.status != 128 + SIGKILL)
        assert_exit(run, 0);
    set->kills += run.status != 0;
    return run.status != 0;
}

// Looks at a copy, so that the next search finds the cache as the kill left it.
static Map cached_trials(void) {
    static const char SQL[] = "SELECT shape || '|' || params || '|' || flags FROM trials";
    Map trials = {.arena = ARENA};
    if (!file_exists(CACHE))
        return trials;
    assert_exit(RUN("sh", "-c", "rm -rf copy && cp -r cache copy"), 0);
    sqlite3 *db = NULL;
    sqlite3_stmt *query = NULL;
    assert_int_equal(sqlite3_open("copy/cache.db", &db), SQLITE_OK);
    assert_int_equal(sqlite3_prepare_v2(db, "PRAGMA integrity_check", -1, &query, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_step(query), SQLITE_ROW);
    assert_string_equal((const char *)sqlite3_column_text(query, 0), "ok");
    sqlite3_finalize(query);
    bool has_tables = sqlite3_prepare_v2(db, SQL, -1, &query, NULL) == SQLITE_OK;
    while (has_tables && sqlite3_step(query) == SQLITE_ROW) {
        const char *key = (const char *)sqlite3_column_text(query, 0);
        map_put(&trials, key, strlen(key), ARENA);
    }
    sqlite3_finalize(query);
    sqlite3_close(db);
    return trials;
}

// The run's trials are new, and the cache has them all, but for one that a kill may have caught
// on its way there.
static void check_trials(ShapeSet *set, Map *known, bool killed) {
    Map now = cached_trials();
    char *rest = arena_strdup(ARENA, read_text("trials.log"));
    size_t added = 0;
    while (strchr(rest, '\n')) {
        const char *trial = strsep(&rest, "\n");
        bool kept = map_get(&now, trial, strlen(trial)) != NULL;
        if (map_get(known, trial, strlen(trial)))
            fail_msg("measured again: %s", trial);
        if (!kept && !(killed && *rest == '\0'))
            fail_msg("lost: %s", trial);
        added += kept;
    }
    assert_int_equal(now.count, known->count + added);
    set->trials += killed ? added : 0;
    *known = now;
}

// From an empty cache and stale controls, until a search gets through.
static void kill_searches(ShapeSet *set, double seconds) {
    const char *before = read_text("controls.json");
    Map known = {.arena = ARENA};
    assert_exit(RUN("rm", "-r", "cache"), 0);
    for (bool killed = true; killed;) {
        write_text("trials.log", "");
        killed = kill_within(set, run_start(SEARCH), seconds);
        seconds *= 1.1;
        check_trials(set, &known, killed);
        if (!killed || strcmp(read_text("controls.json"), before) != 0)
            assert_contains(assert_exit(TUNECTL("check", "controls.json", "--json"), 0).out,
                            "\"complete\":\ttrue");
    }
}

static bool same_file(const char *name, const char *folder) {
    return RUN("cmp", "-s", path_join(ARENA, "gen", name), path_join(ARENA, folder, name)).status ==
           0;
}

// Each file is whole: as it was, or as it is to be. Temporaries are hidden, and left out.
static void check_generated(void) {
    DIR *listing = opendir("gen");
    assert_non_null(listing);
    for (struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        const char *name = entry->d_name;
        if (name[0] != '.' && !same_file(name, "old") && !same_file(name, "new"))
            fail_msg("gen/%s is damaged", name);
    }
    closedir(listing);
}

// The files are written in the last few hundredths of the run, so half of the kills wait for that.
static bool kill_apply(ShapeSet *set, double seconds) {
    if (random_below(&set->random, 2) == 0)
        return kill_within(set, run_start(APPLY("gen")), seconds);
    struct stat before;
    struct stat now;
    assert_int_equal(stat("gen", &before), 0);
    pid_t pid = run_start(APPLY("gen"));
    double deadline = clock_now() + 2 * seconds;
    while (stat("gen", &now) == 0 && now.st_mtim.tv_nsec == before.st_mtim.tv_nsec &&
           clock_now() < deadline)
        clock_sleep(1e-4);
    return kill_within(set, pid, 0.002);
}

static void kill_applies(ShapeSet *set) {
    assert_exit(RUN("sh", "-c", "rm -rf old new && mv gen old"), 0);
    double seconds = time_of(APPLY("gen"));
    assert_exit(RUN("sh", "-c", "mv gen new && cp -r old gen"), 0);
    for (int i = 0; i < 3 && kill_apply(set, seconds); i++)
        check_generated();
    assert_exit(run_words(APPLY("gen")), 0);
    assert_exit(RUN("diff", "-r", "-x", ".tunectl-*", "gen", "new"), 0);
}

static void kills_damage_nothing_and_lose_no_trial(void **state) {
    (void)state;
    const char *asked = getenv("KILLS");
    size_t kills = asked ? strtoul(asked, NULL, 10) : 6;
    write_project();
    setenv("TRIAL_LOG", "trials.log", 1);
    double seconds = time_of(SEARCH);
    assert_exit(run_words(APPLY("gen")), 0);
    ShapeSet searches = {{1}};
    ShapeSet applies = {{2}};
    for (; searches.kills + applies.kills < kills; searches.cycles++) {
        edit_file("kernel/tiny.cuh", "return ", "return 0.5f + ");
        kill_searches(&searches, 0.6 * seconds);
        kill_applies(&applies);
    }
    unsetenv("TRIAL_LOG");
    print_message("%zu kills of search and %zu of apply; %zu trials kept through a kill; %zu "
                  "searches resumed to the end\n",
                  searches.kills, applies.kills, searches.trials, searches.cycles);
}

static void eight_searches_share_one_new_cache(void **state) {
    (void)state;
    write_project();
    pid_t pids[8];
    for (size_t i = 0; i < COUNT_OF(pids); i++)
        pids[i] = run_start(SEARCH_TO(arena_printf(ARENA, "%zu.json", i)));
    for (size_t i = 0; i < COUNT_OF(pids); i++) {
        assert_exit(run_finish(pids[i]), 0);
        assert_exit(TUNECTL("check", arena_printf(ARENA, "%zu.json", i)), 0);
    }
    assert_int_equal(cached_trials().count, 3 * 16);
}

// Leaves controls that the next search must replace, and gives their text.
static const char *make_stale_controls(void) {
    write_project();
    assert_exit(run_words(SEARCH), 0);
    edit_file("objective.yaml", "m: 512", "m: [512, 600]");
    return read_text("controls.json");
}

static void assert_harmless(Run run, const char *cause, const char *before) {
    assert_contains(assert_exit(run, 1).err, cause);
    assert_string_equal(read_text("controls.json"), before);
    assert_string_equal(RUN("find", ".", "-name", ".tunectl-*").out, "");
}

static Run run_with_room(rlim_t bytes, const char *const *words) {
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, usual.rlim_max}), 0);
    pid_t pid = run_start(words);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    return run_finish(pid);
}

static void a_full_disk_is_named_and_the_search_resumes_after_it(void **state) {
    (void)state;
    const char *before = make_stale_controls();
    assert_harmless(run_with_room(2000, SEARCH), "free", before);
    assert_harmless(run_with_room(100000, SEARCH), "free", before);
    assert_exit(run_words(SEARCH), 0);
    assert_exit(run_words(APPLY("gen")), 0);
    edit_file("gen/tiny.c", "tiny_run", "tiny_ran"); // or there would be nothing to write
    const char *source = read_text("gen/tiny.c");
    assert_harmless(run_with_room(strlen(source) - 1, APPLY("gen")), "gen/tiny.c: cannot write",
                    read_text("controls.json"));
    assert_string_equal(read_text("gen/tiny.c"), source);
}

static void a_corrupt_cache_is_named_and_deleting_it_helps(void **state) {
    (void)state;
    const char *before = make_stale_controls();
    Bytes cache = {0};
    assert_ok(file_read(ARENA, CACHE, 1 << 30, &cache, ERROR));
    char *damaged = arena_copy(ARENA, cache.data, cache.size);
    memset(damaged + 4096, 0x5a, cache.size - 4096);
    assert_ok(file_write(CACHE, (Bytes){damaged, cache.size}, ERROR));
    assert_harmless(run_words(SEARCH), "the cache is damaged", before);
    write_text(CACHE, before);
    assert_harmless(run_words(SEARCH), "the cache is damaged", before);
    assert_exit(RUN("rm", "-r", "cache"), 0);
    assert_exit(run_words(SEARCH), 0);
}

// Comes last: root's programs lose their right to write any file for good.
static void a_read_only_cache_is_named(void **state) {
    (void)state;
    const char *before = make_stale_controls();
    if (geteuid() == 0 && prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE) != 0)
        skip();
    assert_int_equal(chmod(CACHE, 0444), 0);
    assert_harmless(run_words(SEARCH), "the cache is read-only", before);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(kills_damage_nothing_and_lose_no_trial),
        TEST(eight_searches_share_one_new_cache),
        TEST(a_full_disk_is_named_and_the_search_resumes_after_it),
        TEST(a_corrupt_cache_is_named_and_deleting_it_helps),
        TEST(a_read_only_cache_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
