#include "base/clock.h"
#include "cli/frame/gpu_option.h"
#include "cli/frame/precompiled_option.h"
#include "cli/print/progress.h"
#include "cli/print/results.h"
#include "cli/search/job.h"
#include "compile/pool.h"
#include "controls/cache/revisions.h"
#include "controls/shard.h"
#include "search/effort.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const Option OPTIONS[] = {
    {"output", "CONTROLS", "The controls file to write or bring up to date", 'o', .required = true},
    {"kernel", "K", "A built-in or a manifest, instead of the objective's kernels",
     .repeats = true},
    {"budget", "TIME",
     "Wall time, the final race included (in bursts, default 30s + 5s a shape + 1.2s a band)"},
    {"trials", "N",
     "Stop exploring after N trials in all, cached ones included; required trials run regardless"},
    {"seed", "N", "Of the search and its data (default 0)"},
    {"strategy", "NAME", "model (default), random or exhaustive"},
    {"no-passes", NULL, "Do not rewrite the PTX: search only parameters, flags and compilers"},
    {"timing", "HOW", "In bursts, race calls chained back to back (default) or each alone"},
    DEVICE_OPTION,
    {"force", NULL, "Search even if the controls are fresh, unreadable or for another GPU"},
    {"cache", "DB", "The cache (default $TUNECTL_CACHE, else in the XDG cache folder)"},
    {"record", "CSV", "Also write every measurement to a recording"},
    {"replay", "CSV", "Take the times from a recording instead of a GPU"},
    {"shard", "I/N", "Search only the Ith of N parts of the shapes, for `tunectl merge`"},
    {"from", "CONTROLS", "Start the shard from these merged controls, if they exist"},
    PRECOMPILED_OPTION,
};

static volatile sig_atomic_t stop_signal;

static void on_signal(int number) {
    stop_signal = number;
}

// A repeated signal only repeats the request: CI runners and `timeout` often send two.
static void catch_signals(void) {
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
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
    if (job->objective.workload.op->capture)
        display.baseline = "original";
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

static bool conclude(SearchJob *job, SearchResult *result, Error *error) {
    const Controls *controls = &result->controls;
    bool usable = controls->dispatch && (controls->complete || !job->resume.current);
    if (usable && !save(job, result, error))
        return false;
    if (usable)
        search_report(job, result);
    if (usable && controls->complete)
        return true;
    // With --json there is one object: the report, or else the error.
    error_set(error, STATUS_FAILED,
              "interrupted (%s) after %zu trial%s; %s %s. Run the same command again to resume.",
              strsignal(stop_signal), result->progress.trials, plural(result->progress.trials),
              job->output, usable ? "holds the best that was verified" : "was not written");
    if (usable && job->args->json) {
        output_error(error, false);
        error_clear(error);
        error->status = STATUS_FAILED;
    }
    return false;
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

static bool run_search(SearchJob *job, Error *error) {
    if (!search_read_request(job, error))
        return false;
    if (shard_is_idle(&job->shard))
        return search_write_idle_shard(job, error);
    if (job->resume.sufficient) {
        search_report_nothing_to_do(job);
        return true;
    }
    catch_signals();
    SearchResult result;
    if (!attempt(job, &result, error) || (result.needs_gpu && !attempt_on_gpu(job, &result, error)))
        return false;
    return conclude(job, &result, error);
}

static bool run(Arena *arena, const Args *args, Error *error) {
    SearchJob state = {arena, args, args_string(args, "output"), &stop_signal, clock_now()};
    bool ok = run_search(&state, error);
    worker_close(state.worker);
    cache_close(state.cache);
    return ok;
}

const Command SEARCH_COMMAND = {
    .name = "search",
    .summary = "Find, verify and write the best variants for an objective",
    .operands = "OBJECTIVE",
    .least_operands = 1,
    .most_operands = 1,
    .options = OPTIONS,
    .option_count = COUNT_OF(OPTIONS),
    .example = "tunectl search objective.yaml -o controls.json --budget 2m",
    .run = run,
};
