#include "compile/precompiled.h"

#include "compile/reassemble.h"
#include "compile/toolchain/recorded.h"

static const Precompiled *current;

void precompiled_use(const Precompiled *precompiled) {
    current = precompiled;
    recorded_use(precompiled ? &precompiled->compilers : NULL,
                 precompiled ? precompiled->origin : NULL);
}

bool precompiled_in_use(void) {
    return current != NULL;
}

static bool rewrite_precompiled(Arena *arena, const CompileJob *job, const Compiler *nvrtc,
                                Build *build, bool *found, Error *error) {
    if (job->passes.count == 0 || !job->assembler.path)
        return true;
    Digest key = translation_key(job, nvrtc);
    Build stored;
    Translation translation;
    if (!current->find(current->context, arena, &key, job, &stored, found, error))
        return false;
    *found = *found && translation_unpack(arena, stored.cubin, &translation);
    if (!*found)
        return true;
    bool ok = reassemble(arena, job, &translation, build, error);
    translation_pass_on(&stored, build);
    return ok;
}

bool precompiled_builds(Arena *arena, const CompileJob *jobs, size_t count, Build *builds,
                        Error *error) {
    Compiler nvrtc;
    if (!recorded_compiler("nvrtc", "", &nvrtc, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        Digest key = job_key(&jobs[i], &nvrtc);
        bool found = false;
        if (!current->find(current->context, arena, &key, &jobs[i], &builds[i], &found, error) ||
            (!found && !rewrite_precompiled(arena, &jobs[i], &nvrtc, &builds[i], &found, error)))
            return false;
        if (found)
            continue;
        builds[i] = (Build){.outcome = OUTCOME_COMPILE_ERROR, .log = ""};
        builds[i].summary = arena_printf(arena,
                                         "%s: %s holds no such code for %s from the present "
                                         "sources; run `tunectl precompile` again",
                                         jobs[i].source, current->origin, jobs[i].arch);
    }
    return true;
}
