// The code that a worker needs before it can judge anything: the harness and the references.
#pragma once

#include "base/map.h"
#include "compile/job/build.h"
#include "compile/job/job.h"
#include "objectives/objective.h"

typedef struct {
    const Operation *op;
    Program harness;
    Map references; // from a form to its Program

    // What those were made from.
    const CompileJob *jobs;
    const Build *builds;
    size_t job_count;
} WorkerCode;

// Compiles the harness, and a reference for each form in the workload. A capture has no references.
bool worker_code_build(Arena *arena, const Workload *workload, const Device *device,
                       WorkerCode *worker_code, Error *error);

// The shape must have one of the workload's forms.
const Program *worker_code_reference(const WorkerCode *worker_code, const Shape *shape);
