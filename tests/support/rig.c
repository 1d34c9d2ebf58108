#include "tests/support/rig.h"

#include "base/clock.h"
#include "compile/pool.h"
#include "kernels/gemm/gemm.h"
#include "kernels/shape.h"
#include "search/source_gpu.h"

#include <stdlib.h>
#include <string.h>

static Worker *worker;

static void close_worker(void) {
    worker_close(worker);
    worker = NULL;
}

int rig_teardown(void **state) {
    close_worker();
    return test_teardown(state);
}

static void open_worker(const char *arch) {
    close_worker();
    bool opened = worker_open(ARENA, worker_serve, 0, &worker, ERROR);
    if (!opened && ERROR->status == STATUS_MISSING && !getenv("TUNECTL_REQUIRE_GPU"))
        skip();
    assert_ok(opened);
    if (arch && strcmp(worker_info(worker)->device.arch, arch) != 0)
        skip();
}

Device rig_require(const char *arch) {
    open_worker(arch);
    Device device = worker_info(worker)->device;
    close_worker();
    return device;
}

Shape rig_shape(const char *text) {
    Shape shape;
    assert_ok(shape_parse(&GEMM, text, &shape, ERROR));
    return shape;
}

Source *rig_source(const char *arch, L2State cache, const char *const *shapes) {
    open_worker(arch);
    for (bool locked = false; !locked; clock_sleep(locked ? 0 : 0.1))
        assert_ok(worker_lock(worker, &locked, ERROR));
    Workload *workload = NEW(ARENA, Workload);
    *workload = (Workload){&GEMM, .cache = cache};
    for (; *shapes; shapes++)
        PUSH(ARENA, &workload->shapes, (WeightedShape){rig_shape(*shapes), 1});
    return source_gpu(ARENA, &(GpuSourceOptions){worker, workload});
}

Entrant *rig_compile(const Device *device, const Candidate *candidates, size_t count) {
    CompileJob *jobs = NEW_ARRAY(ARENA, CompileJob, count);
    Build *builds = NEW_ARRAY(ARENA, Build, count);
    Entrant *entrants = NEW_ARRAY(ARENA, Entrant, count);
    for (size_t i = 0; i < count; i++)
        assert_ok(job_for_candidate(ARENA, &candidates[i], device, &jobs[i], ERROR));
    assert_ok(compile_all(ARENA, jobs, count, builds, ERROR));
    for (size_t i = 0; i < count; i++) {
        if (builds[i].outcome != OUTCOME_OK)
            fail_msg("%s", builds[i].summary);
        Plan plan;
        assert_ok(plan_make(ARENA, &candidates[i], &plan, ERROR));
        entrants[i] = (Entrant){&candidates[i], build_program(ARENA, &builds[i], &plan)};
    }
    return entrants;
}

Entrant rig_entrant(const Device *device, const char *manifest, const Shape *shape,
                    const char *params) {
    Kernel *kernel = NULL;
    Candidate *candidate = NEW(ARENA, Candidate);
    assert_ok(kernel_read(ARENA, source_path(manifest), &kernel, ERROR));
    assert_ok(candidate_parse(ARENA, kernel, shape, params, "", candidate, ERROR));
    return rig_compile(device, candidate, 1)[0];
}
