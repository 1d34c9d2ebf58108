#include "search/measure/worker_code.h"

#include "compile/pool.h"
#include "kernels/shape.h"

static CompileJob harness_job(Arena *arena, const Device *device) {
    CompileJob job = {.embedded = true, "gpu", "harness.cu", .arch = device->arch};
    PUSH(arena, &job.includes, "../kernels");
    PUSH(arena, &job.entries, "fill");
    return job;
}

bool worker_code_build(Arena *arena, const Workload *workload, const Device *device,
                       WorkerCode *worker_code, Error *error) {
    *worker_code = (WorkerCode){workload->op, .references = {.arena = arena}};
    Kernel *reference = NULL;
    if (!workload->op->capture &&
        !kernel_read_embedded(arena, workload->op->reference, &reference, error))
        return false;

    LIST(CompileJob) jobs = {0};
    LIST(Program *) programs = {0};
    PUSH(arena, &jobs, harness_job(arena, device));
    PUSH(arena, &programs, &worker_code->harness);
    for (size_t i = 0; reference && i < workload->shapes.count; i++) {
        const Shape *shape = &workload->shapes.items[i].shape;
        if (worker_code_reference(worker_code, shape))
            continue;
        Candidate candidate = candidate_default(reference, shape);
        Program *program = NEW(arena, Program);
        CompileJob job;
        if (!job_for_candidate(arena, &candidate, device, &job, error) ||
            !plan_make(arena, &candidate, &program->plan, error))
            return false;
        map_put(&worker_code->references, &candidate.form, sizeof candidate.form, program);
        PUSH(arena, &jobs, job);
        PUSH(arena, &programs, program);
    }

    Build *builds = NEW_ARRAY(arena, Build, jobs.count);
    if (!compile_all(arena, jobs.items, jobs.count, builds, error))
        return false;
    for (size_t i = 0; i < jobs.count; i++) {
        if (builds[i].outcome != OUTCOME_OK)
            return FAIL(error, STATUS_FAILED, "cannot compile tunectl's own %s for %s: %s",
                        jobs.items[i].source, device->arch, builds[i].summary);
        *programs.items[i] = build_program(arena, &builds[i], &programs.items[i]->plan);
    }
    worker_code->jobs = jobs.items;
    worker_code->builds = builds;
    worker_code->job_count = jobs.count;
    return true;
}

const Program *worker_code_reference(const WorkerCode *worker_code, const Shape *shape) {
    Shape form = shape_form(worker_code->op, shape);
    return map_get(&worker_code->references, &form, sizeof form);
}
