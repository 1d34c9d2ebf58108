#include "cli/frame/gpu_option.h"
#include "cli/frame/output.h"
#include "cli/frame/precompiled_option.h"
#include "cli/search/job.h"
#include "controls/shard.h"

static const Option OPTIONS[] = {
    {"output", "CONTROLS", "The controls file to write or bring up to date", 'o', .required = true},
    {"kernel", "K", "A built-in or a manifest, instead of the objective's kernels",
     .repeats = true},
    {"budget", "TIME",
     "Wall time, the final race included (in bursts, default 30s + 5s a shape + 1.2s a band)"},
    {"trials", "N",
     "Stop exploring after N trials in all, cached ones included; required trials run regardless"},
    SEED_OPTION,
    {"strategy", "NAME", "model (default), random or exhaustive"},
    {"no-passes", NULL, "Do not rewrite the PTX: search only parameters, flags and compilers"},
    {"timing", "HOW", "In bursts, race calls chained back to back (default) or each alone"},
    DEVICE_OPTION,
    {"force", NULL, "Search even if the controls are fresh, unreadable or for another GPU"},
    CACHE_OPTION,
    {"record", "CSV", "Also write every measurement to a recording"},
    {"replay", "CSV", "Take the times from a recording instead of a GPU"},
    {"shard", "I/N", "Search only the Ith of N parts of the shapes, for `tunectl merge`"},
    {"from", "CONTROLS", "Start the shard from these merged controls, if they exist"},
    PRECOMPILED_OPTION,
};

static bool conclude(const SearchJob *job, const SearchResult *result, Error *error) {
    if (job->saved)
        search_report(job, result);
    if (job->saved && result->controls.complete)
        return true;
    search_fail_interrupted(job, result, error);
    // With --json there is one object: the report, or else the error.
    if (job->saved && job->args->json) {
        output_error(error, false);
        error_clear(error);
        error->status = STATUS_FAILED;
    }
    return false;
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
    SearchResult result;
    return search_measure(job, &result, error) && conclude(job, &result, error);
}

static bool run(Arena *arena, const Args *args, Error *error) {
    SearchJob job = search_job(arena, args);
    bool ok = run_search(&job, error);
    search_close(&job);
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
