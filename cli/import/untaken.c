#include "cli/import/job.h"

#include "kernels/candidate/candidate.h"

#define BUILTIN_ARCH "sm_90a"

// NULL if one of the kernels takes the shape; else why the first does not.
static const char *why_untaken(Arena *arena, const Kernels *kernels, const Device *device,
                               const Shape *shape) {
    const char *first = NULL;
    for (size_t i = 0; i < kernels->count; i++) {
        const Kernel *kernel = kernels->items[i];
        Error why = {0};
        if (kernel_takes(kernel, device, shape, &why)) {
            Candidate candidate = candidate_default(kernel, shape);
            const char *unmet = candidate_unmet_requirement(&candidate, device, shape);
            if (!unmet)
                return NULL;
            const char *misfit = candidate_default_misfit(arena, kernel, shape);
            error_set(&why, STATUS_BAD_INPUT, "%s requires %s%s%s", kernel->name, unmet,
                      misfit ? "; " : "", misfit ? misfit : "");
        }
        first = first ? first : arena_strdup(arena, why.message);
        error_clear(&why);
    }
    return first;
}

bool import_find_untaken(ImportJob *job, Error *error) {
    Arena *arena = job->arena;
    const Workload *workload = &job->import.workload;
    Device device;
    Kernels kernels = {0};
    if (!device_typical(BUILTIN_ARCH, &device, error))
        return false;
    // An operation without built-ins is still worth importing, for a kernel of the user's.
    const char *none = NULL;
    if (!kernel_resolve(arena, workload->op, "builtin", ".", &kernels, error)) {
        none = arena_strdup(arena, error->message);
        error_clear(error);
    }
    for (size_t i = 0; i < workload->shapes.count; i++) {
        const WeightedShape *entry = &workload->shapes.items[i];
        const char *reason = none ? none : why_untaken(arena, &kernels, &device, &entry->shape);
        if (reason)
            PUSH(arena, &job->untaken, (Untaken){entry, reason});
    }
    return true;
}
