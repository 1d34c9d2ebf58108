#include "compile/job.h"

#include "base/file.h"
#include "compile/flags.h"

// Raised when the same job would give another build: new fixed options, or a new code hash.
enum {
    BUILD_FORMAT = 1
};

bool job_for_candidate(Arena *arena, const Candidate *candidate, const Device *device,
                       CompileJob *job, Error *error) {
    const Kernel *kernel = candidate->kernel;
    Instance instance = {0};
    if (!candidate_instance(arena, candidate, device, &instance, error))
        return false;
    *job = (CompileJob){
        .embedded = kernel->builtin,
        .folder = path_folder(arena, kernel->path),
        .source = kernel->source,
        .includes = kernel->includes,
        .entries = instance.entries,
        .arch = arena_strdup(arena, device->arch),
    };
    for (size_t i = 0; i < instance.defines.count; i++)
        PUSH(arena, &job->options, arena_printf(arena, "-D%s", instance.defines.items[i]));
    for (size_t i = 0; i < kernel->options.count; i++)
        PUSH(arena, &job->options, kernel->options.items[i]);
    // Flags come last, since the last of two settings holds.
    for (size_t i = 0; i < candidate->flags.count; i++) {
        const Setting *flag = &candidate->flags.items[i];
        if (!flag_spell(arena, flag->name, flag->value, &job->options, error))
            return false;
    }
    return true;
}

static void hash_strings(Hasher *hasher, const Strings *strings) {
    hash_integer(hasher, (int64_t)strings->count);
    for (size_t i = 0; i < strings->count; i++)
        hash_string(hasher, strings->items[i]);
}

Digest job_key(const CompileJob *job, const Compiler *compiler) {
    Hasher *hasher = hash_begin();
    hash_integer(hasher, BUILD_FORMAT);
    hash_string(hasher, compiler->id);
    hash_integer(hasher, job->embedded);
    hash_string(hasher, job->source);
    hash_strings(hasher, &job->includes);
    hash_strings(hasher, &job->entries);
    hash_strings(hasher, &job->options);
    hash_string(hasher, job->arch);
    return hash_end(hasher);
}
