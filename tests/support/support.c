#include "tests/support/support.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static Arena arena;
static Error error;
Arena *const ARENA = &arena;
Error *const ERROR = &error;

static const char *root;
static const char *scratch;
static unsigned runs;

typedef struct {
    pid_t pid;
    const char *out;
    const char *err;
} Started;

static LIST(Started) started;

int test_setup(void **state) {
    (void)state;
    const char *temporary = getenv("TMPDIR");
    root = path_absolute(ARENA, ".");
    scratch =
        mkdtemp(arena_printf(ARENA, "%s/tunectl-test-XXXXXX", temporary ? temporary : "/tmp"));
    if (!scratch)
        return -1;
    const char *work = path_join(ARENA, scratch, "work");
    setenv("TUNECTL_CACHE", path_join(ARENA, work, "cache/cache.db"), 1);
    return file_make_folders(work, ERROR) ? chdir(work) : -1;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

int test_teardown(void **state) {
    (void)state;
    int status = chdir(root) | nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    memset(&started, 0, sizeof started);
    error_clear(ERROR);
    arena_free(ARENA);
    return status;
}

const char *source_path(const char *path) {
    return path_join(ARENA, root, path);
}

const char *build_path(const char *path) {
    return path_join(ARENA, source_path(BUILD_FOLDER), path);
}

void write_text(const char *path, const char *text) {
    assert_ok(file_write(path, (Bytes){text, strlen(text)}, ERROR));
}

static Bytes read_bytes(const char *path) {
    Bytes content = {"", 0};
    assert_ok(file_read(ARENA, path, 1 << 30, &content, ERROR));
    return content;
}

const char *read_text(const char *path) {
    return read_bytes(path).data;
}

void copy_file(const char *from, const char *to) {
    assert_ok(file_write(to, read_bytes(from), ERROR));
}

void edit_file(const char *path, const char *old, const char *replacement) {
    const char *text = read_text(path);
    assert_contains(text, old);
    const char *at = strstr(text, old);
    write_text(path, arena_printf(ARENA, "%.*s%s%s", (int)(at - text), text, replacement,
                                  at + strlen(old)));
}

static _Noreturn void become(const char *const *words, int out, int err, pid_t parent) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == parent && dup2(out, STDOUT_FILENO) >= 0 && dup2(err, STDERR_FILENO) >= 0)
        execvp(words[0], (char *const *)words);
    perror(words[0]);
    _exit(127);
}

pid_t run_start(const char *const *words) {
    runs++;
    Started run = {0, arena_printf(ARENA, "%s/%u.out", scratch, runs),
                   arena_printf(ARENA, "%s/%u.err", scratch, runs)};
    int out = open(run.out, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    int err = open(run.err, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    pid_t parent = getpid();
    run.pid = fork();
    if (run.pid == 0)
        become(words, out, err, parent);
    if (run.pid < 0)
        fail_msg("cannot run %s: %s", words[0], strerror(errno));
    close(out);
    close(err);
    PUSH(ARENA, &started, run);
    return run.pid;
}

Run run_finish(pid_t pid) {
    int status = 0;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    const Started *run = &started.items[started.count - 1];
    while (run->pid != pid)
        run--;
    return (Run){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                 read_text(run->out), read_text(run->err)};
}

Run run_words(const char *const *words) {
    return run_finish(run_start(words));
}

static void stop(const char *file, int line, const char *why) {
    fprintf(stderr, "%s:%d: %s\n", file, line, why);
    _fail(file, line);
}

void check_ok(bool ok, const char *file, int line) {
    if (!ok)
        stop(file, line, error.message ? error.message : "failed without a message");
}

void check_contains(const char *text, const char *part, const char *file, int line) {
    if (!text || !strstr(text, part))
        stop(file, line, arena_printf(ARENA, "no '%s' in:\n%s", part, text ? text : "(null)"));
}

Run check_exit(Run run, int status, const char *file, int line) {
    if (run.status != status)
        stop(file, line,
             arena_printf(ARENA, "exit %d, not %d:\n%s%s", run.status, status, run.out, run.err));
    return run;
}

void check_fails(bool ok, Status status, const char *part, const char *file, int line) {
    if (ok)
        stop(file, line, arena_printf(ARENA, "succeeded; expected '%s'", part));
    check_contains(error.message, part, file, line);
    if (error.status != status)
        stop(file, line, arena_printf(ARENA, "status %d, not %d", error.status, status));
}

Run assert_lints_clean(const char *objective) {
    Run lint = assert_exit(TUNECTL("lint", objective), 0);
    assert_null(strstr(lint.out, "Potential Performance Loss"));
    assert_contains(lint.out, "_sm90: ");
    for (const char *at = lint.out; (at = strstr(at + 1, " bytes spilled"));)
        assert_memory_equal(at - 2, " 0", 2);
    return lint;
}
