#include "cli/import/job.h"

#include "kernels/candidate/candidate.h"
#include "kernels/shape.h"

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

static bool is_in_untaken_family(const ImportJob *job, const Shape *shape) {
    Shape family = shape_family(job->options.op, shape);
    for (size_t i = 0; i < job->untaken.count; i++) {
        Shape other = shape_family(job->options.op, &job->untaken.items[i].entry->shape);
        if (shape_compare(&family, &other) == 0)
            return true;
    }
    return false;
}

// The lists are made anew, since the untaken point into the old ones.
bool import_remove_untaken(ImportJob *job) {
    Import *import = &job->import;
    Import whole = *import;
    if (job->untaken.count == 0)
        return true;
    import->rows = (ImportedRows){0};
    import->workload = (Workload){whole.workload.op};
    double all = 0;
    double kept = 0;
    for (size_t i = 0; i < whole.rows.count; i++) {
        const ImportedRow *row = &whole.rows.items[i];
        all += row->work;
        if (is_in_untaken_family(job, &row->range.box.to))
            continue;
        kept += row->work;
        PUSH(job->arena, &import->rows, *row);
    }
    for (size_t i = 0; i < whole.workload.shapes.count; i++) {
        if (!is_in_untaken_family(job, &whole.workload.shapes.items[i].shape))
            PUSH(job->arena, &import->workload.shapes, whole.workload.shapes.items[i]);
    }
    import->covered *= kept / all;
    return import->rows.count > 0;
}
