#include "search/prepare/unused_params.h"

#include "compile/pool.h"

#include <inttypes.h>

static Digest launch_of(Arena *arena, const Candidate *candidate) {
    Plan plan;
    Error ignored = {0};
    Digest digest = plan_make(arena, candidate, &plan, &ignored) ? plan_digest(&plan) : (Digest){0};
    error_clear(&ignored);
    return digest;
}

static bool has_job(Arena *arena, const Candidate *candidate, const Device *device) {
    CompileJob job;
    Error ignored = {0};
    bool made = job_for_candidate(arena, candidate, device, &job, &ignored);
    error_clear(&ignored);
    return made;
}

// Adds nothing if the parameter shows in the launch.
static void add_probe(Arena *arena, const Candidate *base, const Device *device, size_t index,
                      ParamProbes *probes) {
    const Param *param = &base->kernel->params[index];
    Digest launch = launch_of(arena, base);
    Candidate farthest = *base;
    int64_t given = base->params[index];
    for (size_t i = 0; i < param->count; i++) {
        Candidate other = *base;
        other.params[index] = param->values[i];
        Digest digest = launch_of(arena, &other);
        if (!digest_equal(&digest, &launch))
            return;
        // The greatest value or, if the base has that, the least.
        bool further = param->values[i] > given || farthest.params[index] == given;
        if (further && candidate_allowed(&other, device))
            farthest = other;
    }
    if (farthest.params[index] != given && has_job(arena, &farthest, device))
        PUSH(arena, probes, (ParamProbe){farthest, index});
}

ParamProbes unused_params_probes(Arena *arena, const Candidate *base, const Device *device) {
    ParamProbes probes = {0};
    for (size_t i = 0; i < base->kernel->param_count && !base->kernel->captured; i++)
        add_probe(arena, base, device, i, &probes);
    return probes.count > 0 && has_job(arena, base, device) ? probes : (ParamProbes){0};
}

const char *unused_params_judge(Arena *arena, const Candidate *base, const ParamProbe *probe,
                                const Build *own, const Build *other) {
    if (own->outcome != OUTCOME_OK || !digest_equal(&other->code, &own->code))
        return NULL;
    const char *name = base->kernel->params[probe->param].name;
    return arena_printf(arena,
                        "%s: %s may have no effect: the default candidate has the same code "
                        "and launch with %" PRId64 " as with %" PRId64
                        ". Check its spelling. If it is a template argument, write {%s} in "
                        "`entry`; if a library's header defines it, put `#ifndef %s` around that",
                        base->kernel->path, name, probe->candidate.params[probe->param],
                        base->params[probe->param], name, name);
}

bool unused_params_check(Arena *arena, const Candidate *base, const Device *device,
                         Strings *warnings, Error *error) {
    ParamProbes probes = unused_params_probes(arena, base, device);
    if (probes.count == 0)
        return true;
    CompileJob *jobs = NEW_ARRAY(arena, CompileJob, probes.count + 1); // the base's is last
    Build *builds = NEW_ARRAY(arena, Build, probes.count + 1);
    for (size_t i = 0; i <= probes.count; i++) {
        const Candidate *candidate = i < probes.count ? &probes.items[i].candidate : base;
        if (!job_for_candidate(arena, candidate, device, &jobs[i], error))
            return false;
    }
    if (!compile_all(arena, jobs, probes.count + 1, builds, error))
        return false;
    for (size_t i = 0; i < probes.count; i++) {
        const char *warning =
            unused_params_judge(arena, base, &probes.items[i], &builds[probes.count], &builds[i]);
        if (warning)
            PUSH(arena, warnings, warning);
    }
    return true;
}
