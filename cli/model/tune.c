#include "cli/model/job.h"

#include "base/clock.h"
#include "base/file.h"
#include "cli/print/results.h"
#include "cli/search/job.h"
#include "compile/toolchain/toolkit.h"
#include "controls/launcher/generate.h"
#include "search/effort.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    bool planned;
    SearchJob job;
    const char *nvrtc; // that judging its controls made the default
    double need;       // its default budget, or 0 if nothing is to be measured
} PartSearch;

typedef struct {
    ModelJob *model;
    PartSearch searches[PART_COUNT];
    SearchShare share;
    bool has_budget;
    Error *error; // the first failure
} Tuning;

// Takes the message. Failures after the first are printed, unless they only repeat it.
static void note_failure(Tuning *tuning, Error *failure) {
    if (tuning->error->status == STATUS_OK)
        error_set(tuning->error, failure->status, "%s", failure->message);
    else if (!text_same(tuning->error->message, failure->message))
        output_error(failure, false);
    error_clear(failure);
}

// Each search is asked for the whole budget, and its controls record that. So the same --budget
// never counts as a raised one, however it was divided before.
static bool plan(const ModelJob *model, const ModelPart *part, PartSearch *search, Error *error) {
    Arena *arena = model->arena;
    Strings words = {0};
    PUSH(arena, &words, arena_printf(arena, "--output=%s", part->controls));
    args_forward(arena, model->args, "budget trials seed device cache force json", &words);
    PUSH(arena, &words, "--");
    PUSH(arena, &words, part->objective);
    Args *args = NEW(arena, Args);
    if (!args_parse_words(arena, &SEARCH_COMMAND, &words, args, error))
        return false;
    SearchJob *job = &search->job;
    *job = search_job(arena, args);
    if (!search_read_request(job, error) ||
        !generated_check_name(job->objective.name, model->folder, error))
        return false;
    search->planned = true;
    if (!job->resume.sufficient && (job->resume.unsettled > 0 || job->resume.starved))
        search->need = effort_default_budget(&job->objective.workload, job->resume.unsettled);
    if (!toolkit_library(&search->nvrtc, error))
        error_clear(error); // whatever needs it will say so
    return true;
}

// What is left is divided as the default budgets are, so a search that ends early or late passes
// the difference on.
static void allot(Tuning *tuning, Part part) {
    static const double LEAST_SECONDS = 0.001; // since 0 is no limit
    SearchShare *share = &tuning->share;
    double needed = 0;
    for (Part i = part; i < PART_COUNT; i++)
        needed += tuning->searches[i].need;
    const PartSearch *search = &tuning->searches[part];
    double need = search->need;
    if (need == 0) { // it may still find that the cache is not enough
        const Workload *workload = &search->job.objective.workload;
        need = effort_default_budget(workload, workload->shapes.count);
        needed += need;
    }
    if (tuning->has_budget) {
        share->whole = (double)search->job.request.effort.budget_ms / 1000;
        share->seconds = fmax(LEAST_SECONDS, (share->whole - share->spent) * need / needed);
    } else if (search->job.request.effort.trials == 0) {
        share->whole = ceil(share->spent + needed);
        share->seconds = need;
    }
}

static void report_search(const ModelJob *model, const SearchJob *job, const SearchResult *result) {
    const Controls *controls = &result->controls;
    const Progress *progress = &result->progress;
    search_report_warnings(result);
    if (!model->args->json)
        failures_print(model->arena, result->failures);
    model_say(model, "Wrote %s, revision %" PRId64 "%s, after %zu trial%s in %.1f s.",
              controls->path, controls->revision, controls->complete ? "" : ", marked incomplete",
              progress->trials, plural(progress->trials), clock_now() - job->started);
}

static bool measure(Tuning *tuning, Part index, Error *error) {
    ModelPart *part = &tuning->model->parts[index];
    SearchJob *job = &tuning->searches[index].job;
    SearchResult *result = NEW(job->arena, SearchResult);
    toolkit_use_library(tuning->searches[index].nvrtc);
    allot(tuning, index);
    job->share = &tuning->share;
    job->started = clock_now();
    bool ok = search_measure(job, result, error);
    search_close(job);
    tuning->share.spent += clock_now() - job->started;
    if (!ok)
        return false;
    part->searched = job->options.source != NULL;
    if (job->saved)
        report_search(tuning->model, job, result);
    if (!job->saved || !result->controls.complete)
        return search_fail_interrupted(job, result, error);
    part->tuned = &result->controls;
    return true;
}

static bool search_part(Tuning *tuning, Part index, Error *error) {
    ModelPart *part = &tuning->model->parts[index];
    const SearchJob *job = &tuning->searches[index].job;
    if (job->resume.sufficient) {
        part->tuned = job->existing;
        model_say(tuning->model, "%s is fresh.", part->controls);
        return true;
    }
    if (measure(tuning, index, error))
        return true;
    if (error->status != STATUS_MISSING || !job->resume.current)
        return false;
    part->tuned = job->existing;
    if (job->request.force)
        return false;
    output_warning("%s is kept as it is: %s", part->controls, error->message);
    error_clear(error);
    return true;
}

static void warn_if_overrun(const Tuning *tuning) {
    const SearchShare *share = &tuning->share;
    if (tuning->has_budget && search_overran(share->whole, share->spent))
        output_warning("the searches overran their budget of %g s and took %.1f s, since some work "
                       "on each shape is done whatever the budget; raise --budget to leave time "
                       "for other candidates",
                       share->whole, share->spent);
}

// False if a signal came.
static bool search_parts(Tuning *tuning) {
    ModelJob *model = tuning->model;
    Error failure = {0};
    double started = clock_now();
    for (Part i = 0; i < PART_COUNT; i++) {
        if (!model->parts[i].left_out &&
            !plan(model, &model->parts[i], &tuning->searches[i], &failure))
            note_failure(tuning, &failure);
    }
    tuning->share.spent = clock_now() - started;
    for (Part i = 0; i < PART_COUNT && !search_was_signalled(); i++) {
        if (tuning->searches[i].planned && !search_part(tuning, i, &failure))
            note_failure(tuning, &failure);
    }
    search_release_signals();
    return !search_was_signalled();
}

static bool apply_parts(ModelJob *model, Error *error) {
    Arena *arena = model->arena;
    Strings words = {0};
    PUSH(arena, &words, arena_printf(arena, "--output=%s", model->folder));
    PUSH(arena, &words, "--python");
    PUSH(arena, &words, "--");
    LIST(ModelPart *) tuned = {0};
    for (Part i = 0; i < PART_COUNT; i++) {
        if (!model->parts[i].tuned)
            continue;
        PUSH(arena, &tuned, &model->parts[i]);
        PUSH(arena, &words, model->parts[i].controls);
    }
    if (tuned.count == 0)
        return true;
    Args args;
    Applied applied;
    if (!args_parse_words(arena, &APPLY_COMMAND, &words, &args, error) ||
        !apply_controls(arena, &args, &applied, error))
        return false;
    // Two operations never share a launcher, so there is one for each.
    for (size_t i = 0; i < tuned.count; i++) {
        const ApplyOutput *output = tuned.items[i]->applied = &applied.outputs.items[i];
        model_say(model, output->changed ? "Wrote %s and %s" : "%s and %s are up to date.",
                  path_join(arena, model->folder, output->generated.module.name),
                  path_join(arena, model->folder, output->generated.library.name));
    }
    return true;
}

bool model_tune(ModelJob *job, Error *error) {
    Tuning tuning = {job, .has_budget = args_given(job->args, "budget"), .error = error};
    job->interrupted = !search_parts(&tuning);
    if (job->interrupted && error->status != STATUS_OK)
        return false;
    if (job->interrupted)
        return FAIL(error, STATUS_FAILED, "interrupted. Run the same command again to resume.");
    if (error->status == STATUS_MISSING)
        error_set(error, STATUS_MISSING,
                  "%s\nThe objectives are written. To tune them, run this on a machine with the "
                  "GPU and the toolkit:\n  %s",
                  error->message, model_command(job->arena, job->args));
    warn_if_overrun(&tuning);
    Error failure = {0};
    if (!apply_parts(job, &failure))
        note_failure(&tuning, &failure);
    return error->status == STATUS_OK;
}
