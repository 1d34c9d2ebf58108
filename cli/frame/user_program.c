#include "cli/frame/user_program.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/process/child.h"
#include "base/process/scratch_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define PACKAGE "python/tunectl/"

static const int FORWARDED[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

// The package is the program's own copy, so it suits any interpreter and needs no installation.
static bool unpack_package(Arena *arena, const char *folder, Error *error) {
    for (const EmbeddedFile *file = EMBEDDED_FILES; file->path; file++) {
        if (strncmp(file->path, PACKAGE, strlen(PACKAGE)) == 0 &&
            !file_write(path_join(arena, folder, file->path), file->content, error))
            return false;
    }
    return true;
}

static const char *python_path(Arena *arena, const char *folder) {
    const char *others = getenv("PYTHONPATH");
    bool any = others && *others != '\0';
    return arena_printf(arena, "PYTHONPATH=%s/" PACKAGE "boot%s%s", folder, any ? ":" : "",
                        any ? others : "");
}

// Runs in the child, and returns only on failure.
static void become(Arena *arena, const Strings *words, const Strings *settings,
                   const sigset_t *mask) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_DFL); // main() ignores these two
    signal(SIGXFSZ, SIG_DFL);
    sigprocmask(SIG_SETMASK, mask, NULL);
    for (size_t i = 0; i < settings->count; i++)
        putenv(arena_strdup(arena, settings->items[i]));
    char **arguments = NEW_ARRAY(arena, char *, words->count + 1);
    for (size_t i = 0; i < words->count; i++)
        arguments[i] = arena_strdup(arena, words->items[i]);
    execvp(words->items[0], arguments);
}

static bool start(Arena *arena, const Strings *words, const Strings *settings, const sigset_t *mask,
                  pid_t *pid, Error *error) {
    int ends[2];
    *pid = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (*pid < 0)
        return FAIL(error, STATUS_FAILED, "cannot start a process: %s", strerror(errno));
    int cause = 0;
    if (*pid == 0) {
        become(arena, words, settings, mask);
        cause = errno;
        _exit(write(ends[1], &cause, sizeof cause) < 0);
    }
    close(ends[1]);
    bool failed = read(ends[0], &cause, sizeof cause) > 0;
    close(ends[0]);
    if (!failed)
        return true;
    child_wait(*pid);
    return FAIL(error, STATUS_BAD_INPUT,
                "cannot run '%s': %s\nAfter --, give the program and its arguments as separate "
                "words, as in: -- python serve.py",
                words->items[0], strerror(cause));
}

// A signal from the terminal has reached the program already, since it is in the same group.
static int forward_and_wait(pid_t pid, const sigset_t *awaited) {
    int wait_status = 0;
    while (waitpid(pid, &wait_status, WNOHANG) == 0) {
        siginfo_t info;
        if (sigwaitinfo(awaited, &info) > 0 && info.si_signo != SIGCHLD &&
            info.si_code != SI_KERNEL && info.si_pid != pid)
            kill(pid, info.si_signo);
    }
    return wait_status;
}

static bool start_and_wait(Arena *arena, const Strings *words, const Strings *settings,
                           int *wait_status, Error *error) {
    sigset_t awaited;
    sigset_t before;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(FORWARDED); i++)
        sigaddset(&awaited, FORWARDED[i]);
    signal(SIGCHLD, SIG_DFL); // if it were ignored, the status would be lost
    sigprocmask(SIG_BLOCK, &awaited, &before);
    pid_t pid = 0;
    bool started = start(arena, words, settings, &before, &pid, error);
    if (started)
        *wait_status = forward_and_wait(pid, &awaited);
    // One that ended the program must not also end tunectl before it has reported.
    while (sigtimedwait(&awaited, NULL, &(struct timespec){0}) > 0) {
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return started;
}

bool user_program_run(Arena *arena, const Strings *words, const Strings *settings, int *wait_status,
                      Error *error) {
    ScratchDir scratch = {0};
    fflush(stdout);
    if (!scratch_dir_open(arena, &scratch, error))
        return false;
    Strings all = {0};
    PUSH(arena, &all, python_path(arena, scratch.folder));
    for (size_t i = 0; i < settings->count; i++)
        PUSH(arena, &all, settings->items[i]);
    bool ok = unpack_package(arena, scratch.folder, error) &&
              start_and_wait(arena, words, &all, wait_status, error);
    scratch_dir_close(&scratch);
    return ok;
}

bool user_program_exit(int wait_status, Error *error) {
    if (WIFSIGNALED(wait_status)) {
        fflush(stdout);
        setrlimit(RLIMIT_CORE,
                  &(struct rlimit){0}); // a core of tunectl would replace the program's
        signal(WTERMSIG(wait_status), SIG_DFL);
        raise(WTERMSIG(wait_status));
    }
    int code = WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
    error->status = (Status)code;
    return code == 0;
}
