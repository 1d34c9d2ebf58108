#include "cli/search/job.h"

#include "base/clock.h"
#include "cli/print/label.h"
#include "cli/print/progress.h"
#include "cli/print/results.h"
#include "compile/pool.h"
#include "controls/cache/revisions.h"
#include "search/effort.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static volatile sig_atomic_t stop_signal;

static void on_signal(int number) {
    stop_signal = number;
}

SearchJob search_job(Arena *arena, const Args *args) {
    return (SearchJob){arena, args, args_string(args, "output"), &stop_signal, clock_now()};
}

void search_close(SearchJob *job) {
    worker_close(job->worker);
    cache_close(job->cache);
    job->worker = NULL;
    job->cache = NULL;
}

// A repeated signal only repeats the request: CI runners and `timeout` often send two.
static void catch_signals(void) {
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool search_was_signalled(void) {
    return stop_signal != 0;
}

void search_release_signals(void) {
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
}

// Seconds, or 0 for no limit.
static double budget_for(const SearchRequest *request, size_t shapes) {
    const Effort *effort = &request->effort;
    if (effort->budget_ms > 0 || effort->trials > 0)
        return (double)effort->budget_ms / 1000;
    return effort_default_budget(&request->objective->workload, shapes);
}

static bool search(SearchJob *job, SearchResult *result, Error *error) {
    SearchOptions *options = &job->options;
    double budget = job->worker ? budget_for(&job->request, job->resume.unsettled) : 0;
    ProgressDisplay display = progress_display(job->started, budget, options->trials);
    const SearchShare *share = job->share;
    if (share) {
        budget = job->worker ? share->seconds : 0;
        display = progress_display(job->started - share->spent, share->whole, options->trials);
        display.subject = job->objective.name;
    }
    display.baseline = label_default(job->objective.workload.op);
    options->deadline = budget > 0 ? job->started + budget : INFINITY;
    options->observer = progress_observer(&display);
    search_announce(job);
    bool ok = search_run(job->arena, options, result, error);
    progress_end(&display);
    options->observer = (Observer){0};
    return ok;
}

static bool save(SearchJob *job, SearchResult *result, Error *error) {
    Controls *controls = &result->controls;
    controls->path = job->output;
    controls->shard = job->shard;
    controls->name = job->objective.name;
    controls->objective = job->objective.path;
    controls->kernels_given = job->request.kernels_given;
    controls->effort = job->request.effort;
    controls->effort.budget_ms =
        llround(1000 * budget_for(&job->request, controls->workload.shapes.count));
    controls->effort.trials_run = (int64_t)result->progress.trials;
    // A shard that keeps its winners still answers for its part of a changed objective's effort.
    if (!job->options.source && (job->shard.count == 0 || job->resume.current))
        controls->effort = job->existing->effort;
    else if (job->options.settled) // or it would seem that the kept shapes ran out of candidates
        controls->effort.trials_run += job->existing->effort.trials_run;
    const Recording *recording = job->options.recording;
    return controls_write(controls, job->replaced, error) &&
           (!recording || recording_write(recording, args_string(job->args, "record"), error)) &&
           (job->shard.count > 0 || cache_put_controls(job->cache, controls, error));
}

static bool set_up_unless_stopped(SearchJob *job, Error *error) {
    compile_all_stop_on(&stop_signal);
    bool ready = search_set_up(job, error);
    compile_all_stop_on(NULL); // a search that is stopped still builds its winners
    if (!ready && stop_signal)
        error_prefix(error, "%s was not written: ", job->output);
    return ready;
}

static bool attempt(SearchJob *job, SearchResult *result, Error *error) {
    if (!set_up_unless_stopped(job, error))
        return false;
    bool ok = search(job, result, error);
    if (!ok && result->builds_forgotten && !job->options.recording) {
        fprintf(
            stderr,
            "The cache held builds that the sources no longer give, so the search starts again.\n");
        error_clear(error);
        job->started = clock_now();
        ok = search(job, result, error);
    }
    if (!ok && !job->args->json)
        failures_print(job->arena, result->failures);
    return ok;
}

// After the cache alone was not enough.
static bool attempt_on_gpu(SearchJob *job, SearchResult *result, Error *error) {
    fprintf(stderr, "That needs the GPU: %s.\n", result->needs_gpu);
    job->resume.reasons = (Strings){0};
    job->resume.unsettled = job->objective.workload.shapes.count;
    return attempt(job, result, error);
}

bool search_measure(SearchJob *job, SearchResult *result, Error *error) {
    catch_signals();
    if (!attempt(job, result, error) || (result->needs_gpu && !attempt_on_gpu(job, result, error)))
        return false;
    const Controls *controls = &result->controls;
    job->saved = controls->dispatch && (controls->complete || !job->resume.current);
    return !job->saved || save(job, result, error);
}

bool search_fail_interrupted(const SearchJob *job, const SearchResult *result, Error *error) {
    return FAIL(error, STATUS_FAILED,
                "interrupted (%s) after %zu trial%s; %s %s. Run the same command again to resume.",
                strsignal(stop_signal), result->progress.trials, plural(result->progress.trials),
                job->output, job->saved ? "holds the best that was verified" : "was not written");
}
