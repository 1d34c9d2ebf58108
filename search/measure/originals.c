#include "search/measure/originals.h"

#include "base/map.h"
#include "compile/pool.h"
#include "kernels/capture.h"

#include <math.h>

// A launch's tolerance is this many times the most that it was seen to differ from itself.
static const double MARGIN = 4;
static const double LEAST_VARIATION = 1e-6;
static const double MOST_VARIATION = 0.25;

typedef struct {
    Candidate candidate;
    Plan plan;
    size_t build;
    bool examined;
} Original;

struct Originals {
    Arena *arena;
    Device device;
    Map by_shape;
    Build *builds;
    Map checked; // the snapshots' buffers whose files are whole, by digest
};

bool originals_create(Arena *arena, const Workload *workload, const Device *device,
                      Originals **originals, Error *error) {
    Originals *made = NEW(arena, Originals);
    *made = (Originals){arena, *device, {.arena = arena}, .checked = {.arena = arena}};
    LIST(CompileJob) jobs = {0};
    Map by_code = {.arena = arena};
    for (size_t i = 0; i < workload->shapes.count; i++) {
        const Shape *shape = &workload->shapes.items[i].shape;
        const CapturedLaunch *launch = capture_find(workload->op, shape);
        const Original *alike = map_get(&by_code, &launch->code->index, sizeof(size_t));
        Original *original = NEW(arena, Original);
        *original = (Original){candidate_default(launch->kernel, shape),
                               .build = alike ? alike->build : jobs.count};
        CompileJob job;
        if (!plan_make(arena, &original->candidate, &original->plan, error) ||
            !job_for_candidate(arena, &original->candidate, device, &job, error))
            return false;
        if (!alike)
            PUSH(arena, &jobs, job);
        map_put(&by_code, &launch->code->index, sizeof(size_t), original);
        map_put(&made->by_shape, shape, sizeof *shape, original);
    }
    made->builds = NEW_ARRAY(arena, Build, jobs.count);
    *originals = made;
    return compile_all(arena, jobs.items, jobs.count, made->builds, error);
}

// Rounded up to two digits.
static double variation_for(double deviation) {
    double exact = fmax(MARGIN * deviation, LEAST_VARIATION);
    double scale = pow(10, 1 - floor(log10(exact)));
    return ceil(exact * scale) / scale;
}

bool originals_verify(Worker *worker, const Entrant *entrant, size_t repeats, Verdict *verdict,
                      Error *error) {
    const Candidate *candidate = entrant->candidate;
    Shape shape = captured_launch_shape(candidate->kernel->captured);
    CapturedLaunch *launch = capture_find(candidate->kernel->op, &shape);
    bool is_original = captured_configuration(candidate)->index == 0 && candidate->flags.count == 0;
    double tolerance = is_original ? MOST_VARIATION / MARGIN : captured_tolerance(candidate);
    Runnable runnable = {.program = entrant->program, tolerance > 0, {tolerance}};
    Runnable parent = runnable;
    bool has_parent = entrant->parent && launch->variation == 0;
    if (has_parent)
        parent.program = *entrant->parent;
    if (!worker_verify(worker, &runnable, has_parent ? &parent : NULL, repeats, verdict, error))
        return false;
    verdict->exact = verdict->outcome == OUTCOME_OK && worker_deviation(worker) == 0;
    if (is_original && verdict->outcome == OUTCOME_OK && worker_deviation(worker) > 0)
        launch->variation = fmax(launch->variation, variation_for(worker_deviation(worker)));
    return true;
}

// The worker takes equal digests for equal buffers, so each mention must have the right size.
static bool check_files(Originals *originals, const Snapshot *snapshot, Error *error) {
    for (size_t i = 0; i < snapshot->buffers.count; i++) {
        const SnapshotBuffer *buffer = &snapshot->buffers.items[i];
        const SnapshotBuffer *known =
            map_get(&originals->checked, &buffer->digest, sizeof buffer->digest);
        if ((!known || known->bytes != buffer->bytes) && !snapshot_check(buffer, error))
            return false;
        map_put(&originals->checked, &buffer->digest, sizeof buffer->digest, (void *)buffer);
    }
    return true;
}

// What can be said against the launch without the GPU; NULL if nothing.
static const char *screen(const Originals *originals, const Original *original,
                          const Problem *problem) {
    Arena *arena = originals->arena;
    const Build *build = &originals->builds[original->build];
    if (build->outcome != OUTCOME_OK)
        return arena_printf(arena, "its PTX does not compile: %s", build->summary);
    PlanUse use;
    Error why = {0};
    const char *detail = NULL;
    if (!plan_admits(&original->plan, problem->op, &problem->shape, &originals->device, &use, &why))
        detail = arena_strdup(arena, why.message);
    else if (build_check_launch(arena, build, &original->plan, &use, &originals->device, &detail) ==
             OUTCOME_OK)
        detail = NULL;
    error_clear(&why);
    return detail ? arena_printf(arena, "it cannot be launched: %s", detail) : NULL;
}

// Sets `reason` if the launch cannot be tuned.
static bool try_original(const Originals *originals, Worker *worker, const Entrant *original,
                         const Problem *problem, const char **reason, Error *error) {
    enum {
        REPEATS = 4
    };
    Verdict verdict;
    if (!worker_prepare(worker, problem, &original->program, error)) {
        if (error->status == STATUS_MISSING)
            return false;
        *reason =
            arena_printf(originals->arena, "it does not run on its snapshot (%s)%s", error->message,
                         error->status == STATUS_FAILED
                             ? ", as happens if a tensor holds addresses of other memory"
                             : "");
        error_clear(error);
        return true;
    }
    if (!originals_verify(worker, original, REPEATS, &verdict, error))
        return false;
    if (verdict.outcome == OUTCOME_UNWRITTEN)
        *reason = arena_printf(originals->arena, "%s, so that no other code can be checked",
                               verdict.detail);
    else if (verdict.outcome != OUTCOME_OK)
        *reason = arena_printf(originals->arena,
                               "a second run of it does not match the first, so that no other "
                               "code can be checked (%s)",
                               verdict.detail);
    return true;
}

bool originals_prepare(Originals *originals, Worker *worker, Problem *problem, Error *error) {
    Original *original = map_get(&originals->by_shape, &problem->shape, sizeof problem->shape);
    CapturedLaunch *launch = capture_find(problem->op, &problem->shape);
    const Build *build = &originals->builds[original->build];
    problem->snapshot = launch->snapshot;
    problem->seed = 0; // the data is the snapshot's, in audits too
    Entrant entrant = {&original->candidate,
                       build_program(originals->arena, build, &original->plan)};
    if (original->examined)
        return worker_prepare(worker, problem, &entrant.program, error);
    if (build_blames_machine(build))
        return FAIL(error, STATUS_FAILED, "compiling %s failed on this machine: %s",
                    launch->kernel->name, build->summary);
    if (!check_files(originals, launch->snapshot, error))
        return false;
    launch->left_out = screen(originals, original, problem);
    if (!launch->left_out &&
        !try_original(originals, worker, &entrant, problem, &launch->left_out, error))
        return false;
    original->examined = !launch->left_out;
    return original->examined || FAIL(error, STATUS_FAILED, "%s cannot be checked: %s",
                                      launch->kernel->name, launch->left_out);
}
