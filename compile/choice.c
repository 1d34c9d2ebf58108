#include "compile/choice.h"

#include "compile/log.h"
#include "compile/nvcc.h"
#include "compile/pool.h"

#include <string.h>

// Whether the fault may lie with NVRTC. Both compilers have the same ptxas, and the same
// static_asserts and #errors.
static bool nvcc_may_help(const Build *build) {
    static const char *const HOPELESS[] = {"ptxas", "static assertion", "#error"};
    for (size_t i = 0; i < COUNT_OF(HOPELESS); i++) {
        if (strstr(build->summary, HOPELESS[i]))
            return false;
    }
    return build->outcome == OUTCOME_COMPILE_ERROR;
}

// Whether nvcc compiles it, or at least gets past the place where NVRTC stopped.
static bool gets_further(const Build *nvcc, const Build *nvrtc) {
    if (nvcc->outcome != OUTCOME_COMPILE_ERROR)
        return nvcc->outcome == OUTCOME_OK;
    size_t place = strcspn(nvrtc->summary, " ");
    return strncmp(nvcc->summary, nvrtc->summary, place) != 0 &&
           strstr(nvrtc->summary, ": ") == nvrtc->summary + place - 1;
}

static void advise(Arena *arena, const Build *nvrtc, const char *obstacle, Toolchain *toolchain) {
    toolchain->advice = arena_printf(
        arena,
        "NVRTC stops at %s. If that is host code, put it between `#ifndef __CUDACC_RTC__` and "
        "`#endif`. nvcc takes host code as it is, but could not be tried: %s",
        nvrtc->summary, obstacle);
}

bool choose_compiler(Arena *arena, const Candidate *candidate, const Device *device, Error *error) {
    const Kernel *kernel = candidate->kernel;
    Toolchain *toolchain = kernel->toolchain;
    Compiler nvcc;
    if (toolchain->fixed) {
        if (!toolchain->nvcc || nvcc_identify(&nvcc, error))
            return true;
        error_prefix(error, "%s asks for `compiler: nvcc`: ", kernel->path);
        return false;
    }
    *toolchain = (Toolchain){0};
    CompileJob job;
    Build first;
    if (!job_for_candidate(arena, candidate, device, &job, error) ||
        !compile_all(arena, &job, 1, &first, error))
        return false;
    if (!nvcc_may_help(&first))
        return true;
    if (!nvcc_identify(&nvcc, error)) {
        advise(arena, &first, error->message, toolchain);
        error_clear(error);
        return true;
    }
    job.nvcc = true;
    Build second;
    if (!compile_all(arena, &job, 1, &second, error))
        return false;
    if (log_lacks_host_compiler(second.log))
        advise(arena, &first, "it needs g++ on the PATH", toolchain);
    else if (gets_further(&second, &first))
        *toolchain = (Toolchain){.nvcc = true, .reason = first.summary};
    return true;
}

const char *choice_describe(Arena *arena, const Kernel *kernel) {
    const Toolchain *toolchain = kernel->toolchain;
    Compiler nvcc;
    Error missing = {0};
    if (!toolchain->nvcc || !nvcc_identify(&nvcc, &missing)) {
        error_clear(&missing);
        return NULL;
    }
    if (!toolchain->reason)
        return arena_printf(arena, "nvcc %s, as %s", nvcc.version,
                            toolchain->fixed ? "its manifest asks" : "the controls record");
    return arena_printf(arena, "nvcc %s, since NVRTC stops at %s", nvcc.version, toolchain->reason);
}
