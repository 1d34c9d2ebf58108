#include "search/run/steps.h"

#include "compile/precompiled.h"
#include "search/prepare/unused_params.h"

static bool start_for(Search *search, const KernelSpace *kernel_space, Error *error) {
    ParamProbes probes = unused_params_probes(search->arena, &kernel_space->base, search->device);
    for (size_t i = 0; i < probes.count; i++) {
        PendingProbe pending = {&kernel_space->base, probes.items[i]};
        if (!builds_find(search->builds, pending.base, kernel_space->shape, BUILD_COMPILE,
                         &pending.own, error) ||
            !builds_find(search->builds, &pending.probe.candidate, kernel_space->shape,
                         BUILD_COMPILE, &pending.other, error))
            return false;
        PUSH(search->arena, &search->probes, pending);
    }
    return true;
}

bool probes_start(Search *search, Error *error) {
    const SearchOptions *options = &search->options;
    if (search->replaying || precompiled_in_use() || options->settled || options->reweigh)
        return true;
    for (size_t i = 0; i < options->objective->kernels.count; i++) {
        const Kernel *kernel = options->objective->kernels.items[i];
        const KernelSearch *first = NULL;
        for (size_t j = 0; j < search->shape_count && !first && !kernel->builtin; j++)
            first = shape_search_kernel(&search->shapes[j], kernel->name);
        if (first && !start_for(search, first->kernel_space, error))
            return false;
    }
    return true;
}

void probes_report(Search *search) {
    size_t kept = 0;
    for (size_t i = 0; i < search->probes.count; i++) {
        const PendingProbe *pending = &search->probes.items[i];
        if (!pending->own->ready || !pending->other->ready) {
            search->probes.items[kept++] = *pending;
            continue;
        }
        const char *warning = unused_params_judge(search->arena, pending->base, &pending->probe,
                                                  &pending->own->build, &pending->other->build);
        if (warning)
            search_warn(search, "%s", warning);
    }
    search->probes.count = kept;
}
