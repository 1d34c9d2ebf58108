// Finds out, before a search begins, which captured launches can be tuned.
#include "cli/search/job.h"

#include "cli/frame/output.h"
#include "kernels/capture.h"
#include "kernels/shape.h"
#include "objectives/captured.h"

static bool examine(const SearchJob *job, const WeightedShape *entry, Error *error) {
    const SearchOptions *options = &job->options;
    const Operation *op = job->objective.workload.op;
    const CapturedLaunch *launch = capture_find(op, &entry->shape);
    if (options->settled && controls_decided(options->previous, entry)) {
        capture_adopt(op, options->previous->workload.op, &entry->shape);
        return true;
    }
    if (*job->stop)
        return FAIL(error, STATUS_FAILED, "interrupted while the snapshots were loaded");
    TimingSource *source = options->source;
    if (source && source->examine && !source->examine(source, &entry->shape, error))
        return false;
    if (launch->left_out)
        output_warning("%s is left as it is: %s", shape_describe(job->arena, op, &entry->shape),
                       launch->left_out);
    return true;
}

bool search_examine_launches(SearchJob *job, Error *error) {
    Workload *workload = &job->objective.workload;
    size_t count = workload->shapes.count;
    if (!workload->op->capture)
        return true;
    for (size_t i = 0; i < count; i++) {
        if (!examine(job, &workload->shapes.items[i], error))
            return false;
    }
    job->objective = objective_without_left_out(job->arena, &job->objective, workload->op);
    job->resume.unsettled -= count - workload->shapes.count;
    return workload->shapes.count > 0 ||
           FAIL(error, STATUS_FAILED, "%s: none of its launches can be tuned", job->objective.path);
}
