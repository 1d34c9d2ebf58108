#include "cli/search/job.h"

#include "base/file.h"
#include "cli/frame/gpu_option.h"
#include "cli/frame/output.h"
#include "cli/search/outputs.h"
#include "objectives/captured.h"

#include <math.h>
#include <stdio.h>

static bool read_options(SearchJob *job, Error *error) {
    static const double LONGEST_BUDGET = 1e8;
    const Args *args = job->args;
    Effort *effort = &job->request.effort;
    double budget = 0;
    int64_t seed = 0;
    if (!args_duration(args, "budget", &budget, error) ||
        !args_integer(args, "trials", 1, INT32_MAX, &effort->trials, error) ||
        !args_integer(args, "seed", 0, INT64_MAX, &seed, error) ||
        !strategy_find(args_string(args, "strategy"), &job->options.strategy, error) ||
        !objective_read(job->arena, args->operands.items[0], args_all(args, "kernel"),
                        &job->objective, error) ||
        !gpu_option_timing(job->arena, args, &job->objective.workload, &job->timing, error))
        return false;
    const Objective *objective = &job->objective;
    if (objective->warning)
        output_warning("%s", objective->warning);
    if (!objective_check_launches(objective, error) ||
        (args_given(args, "shard") &&
         !workload_refuse_capture(&objective->workload, objective->path, "--shard", error)) ||
        (args_given(args, "precompiled") &&
         !workload_refuse_capture(&objective->workload, objective->path, "--precompiled", error)))
        return false;
    if (args_given(args, "timing") && args_given(args, "replay"))
        return FAIL(
            error, STATUS_BAD_INPUT,
            "--timing and --replay exclude each other: a replay has the times that were recorded");
    effort->budget_ms = (int64_t)ceil(1000 * fmin(budget, LONGEST_BUDGET));
    effort->seed = (uint64_t)seed;
    effort->strategy = strategy_name(job->options.strategy);
    job->request.objective = &job->objective;
    job->request.kernels_given = args_given(args, "kernel");
    job->request.replay = args_given(args, "replay");
    job->request.force = args_given(args, "force");
    job->request.no_passes = args_given(args, "no-passes");
    job->options.passes = !job->request.no_passes;
    return search_check_outputs(job->arena, args, &job->objective, error);
}

static bool read_whole(SearchJob *job, Error *error) {
    if (args_given(job->args, "from"))
        return FAIL(error, STATUS_BAD_INPUT,
                    "--from needs --shard; a whole search starts from its output");
    if (job->replaced && job->replaced->shard.count > 0) {
        if (!job->request.force)
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s is a shard. Add --shard, write another file, or replace it with "
                        "--force.",
                        job->output);
        job->replaced = NULL;
    }
    job->existing = job->replaced;
    return resume_judge(job->arena, job->existing, &job->request, &job->resume, error);
}

bool search_read_request(SearchJob *job, Error *error) {
    if (!read_options(job, error) ||
        !controls_read_replaced(job->arena, job->output, job->request.force, &job->replaced,
                                error) ||
        !(args_given(job->args, "shard") ? search_read_shard(job, error) : read_whole(job, error)))
        return false;
    if (!job->replaced && !job->request.force && job->shard.count == 0 &&
        file_has_content(job->output))
        fprintf(stderr, "Note: the parts of %s do not fit together, so none of it is kept.\n",
                job->output);
    for (size_t i = 0; job->resume.current && i < job->resume.notes.count; i++)
        fprintf(stderr, "Note: %s\n", job->resume.notes.items[i]);
    if (job->existing && job->resume.as_tuned)
        job->objective.workload = job->existing->workload;
    return true;
}
