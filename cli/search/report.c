#include "cli/search/job.h"

#include "base/clock.h"
#include "cli/print/results.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static void warn_of_other_timing(const SearchJob *job) {
    Timed timed = evidence_timed(job->existing);
    if (args_given(job->args, "timing") && timed != job->timing)
        output_warning("the timing of %s is '%s', not '%s', and winners that are kept are not "
                       "timed again; add --force",
                       job->output, TIMED_NAMES[timed], TIMED_NAMES[job->timing]);
}

void search_announce(const SearchJob *job) {
    for (size_t i = 0; i < job->resume.reasons.count; i++)
        fprintf(stderr, "Stale: %s\n", job->resume.reasons.items[i]);
    if (job->options.reweigh && !job->options.source) {
        fprintf(stderr, "Choosing the variants again from the cache.\n");
        return;
    }
    const TimingSource *source = job->options.source;
    size_t kept = job->objective.workload.shapes.count - job->resume.unsettled;
    if (kept > 0)
        fprintf(stderr, "Keeping the winner%s of %zu shape%s.\n", plural(kept), kept, plural(kept));
    if (kept > 0 && job->existing)
        warn_of_other_timing(job);
    if (kept > 0 && args_given(job->args, "record"))
        output_warning("shapes that are kept are not measured, and so not recorded; add --force");
    if (source)
        fprintf(stderr, "%s %zu shape%s of %s on %s.\n",
                job->request.replay ? "Replaying" : "Tuning", job->resume.unsettled,
                plural(job->resume.unsettled), job->objective.name, source->device.name);
}

static cJSON *result_json(const Controls *controls, bool searched) {
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "controls", controls->path);
    cJSON_AddNumberToObject(object, "revision", (double)controls->revision);
    cJSON_AddBoolToObject(object, "searched", searched);
    cJSON_AddBoolToObject(object, "complete", controls->complete);
    cJSON_AddBoolToObject(object, "replayed", controls->replayed);
    results_add_json(object, controls, NULL);
    return object;
}

bool search_overran(double budget, double seconds) {
    static const double HARMLESS_SECONDS = 1;
    static const double HARMLESS_SHARE = 0.1;
    return seconds - budget > fmax(HARMLESS_SECONDS, HARMLESS_SHARE * budget);
}

static void warn_if_overrun(const SearchJob *job, const TimeSpent *spent, double seconds) {
    double budget = job->options.deadline - job->started;
    if (!search_overran(budget, seconds))
        return;
    double setting_up = spent->began - job->started;
    const char *compiling = "";
    if (spent->compilations > 0)
        compiling = arena_printf(job->arena, ", %.1f s for %zu required compilation%s with %s",
                                 spent->compiling, spent->compilations, plural(spent->compilations),
                                 spent->compiler);
    double trials = seconds - setting_up - spent->compiling - spent->racing - spent->rebuilding;
    output_warning(
        "the search overran its budget of %g s and took %.1f s: %.1f s to set up%s, "
        "%.1f s for trials, %.1f s for audits and races, and %.1f s to check the winners' "
        "code. Each shape's first candidates, the shortest races and that "
        "check run whatever the budget; raise --budget to leave time for other candidates",
        budget, seconds, setting_up, compiling, fmax(0, trials), spent->racing, spent->rebuilding);
}

// Without this, a search whose passes all lost would look like one that tried none.
static void print_passes_tried(const SearchJob *job, const SearchResult *result) {
    size_t tried = result->progress.with_passes;
    bool kept = results_have_passes(&result->controls);
    if (tried > 0)
        printf("Passes were in %zu trial%s%s.\n", tried, plural(tried),
               kept ? "" : ", and are in no winner");
    else if (job->options.passes && job->worker)
        printf("No pass was tried.\n");
}

void search_report_warnings(const SearchResult *result) {
    results_warn(&result->controls);
    for (size_t i = 0; i < result->notes.count; i++)
        fprintf(stderr, "Note: %s\n", result->notes.items[i]);
}

void search_report(const SearchJob *job, const SearchResult *result) {
    const Controls *controls = &result->controls;
    const Progress *progress = &result->progress;
    double seconds = clock_now() - job->started;
    search_report_warnings(result);
    warn_if_overrun(job, &result->spent, seconds);
    if (job->args->json) {
        cJSON *object = result_json(controls, job->options.source != NULL);
        cJSON_AddNumberToObject(object, "seconds", round(seconds * 100) / 100);
        cJSON_AddNumberToObject(object, "trials", (double)progress->trials);
        cJSON_AddNumberToObject(object, "cached_trials", (double)progress->cached);
        cJSON_AddNumberToObject(object, "trials_with_passes", (double)progress->with_passes);
        cJSON_AddNumberToObject(object, "duplicates", (double)progress->duplicates);
        cJSON_AddNumberToObject(object, "compiled", (double)progress->compiled);
        cJSON_AddItemToObject(object, "failures", failures_json(result->failures));
        output_json(object);
        return;
    }
    results_print(job->arena, controls, NULL);
    print_passes_tried(job, result);
    failures_print(job->arena, result->failures);
    printf("%zu trial%s (%zu from the cache) and %zu compilation%s in %.1f s.\n", progress->trials,
           plural(progress->trials), progress->cached, progress->compiled,
           plural(progress->compiled), seconds);
    if (controls->replayed)
        printf("Replayed: the times are from a recording of %s; none was measured here.\n",
               controls->device.name);
    if (job->shard.count > 0)
        printf("This is shard %" PRId64 "/%" PRId64 "; `tunectl merge` joins them all.\n",
               job->shard.index, job->shard.count);
    printf("Wrote %s, revision %" PRId64 "%s.\n", controls->path, controls->revision,
           controls->complete ? "" : ", marked incomplete");
}

void search_report_nothing_to_do(const SearchJob *job) {
    warn_of_other_timing(job);
    if (args_given(job->args, "record"))
        output_warning("nothing is measured, so nothing is recorded; add --force");
    if (job->args->json)
        output_json(result_json(job->existing, false));
    else
        printf("%s is fresh and complete for %s%s; nothing to do. To search again, raise --budget "
               "or --trials, or add --force.\n",
               job->output, job->existing->device.name,
               job->existing->replayed ? " (replayed)" : "");
}
