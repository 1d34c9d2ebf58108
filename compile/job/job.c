#include "compile/job/job.h"

#include "base/embedded.h"
#include "base/file.h"
#include "compile/toolchain/catalog.h"
#include "compile/toolchain/flags.h"
#include "compile/toolchain/gxx.h"
#include "compile/toolchain/nvcc.h"
#include "kernels/candidate/source_flags.h"

#include <string.h>

// Raised when the same job would give another build: new fixed options, or a new code hash.
enum {
    BUILD_FORMAT = 1
};

// One that is missing is no failure yet: controls can be judged in part without it.
static Compiler seek(const Kernel *kernel, Tool tool, const char *version) {
    Compiler compiler;
    Error missing = {0};
    if (!catalog_find_for(kernel, tool, version, &compiler, &missing))
        compiler = (Compiler){TOOL_NAMES[tool], version};
    error_clear(&missing);
    return compiler;
}

static bool set_acf(const Kernel *kernel, const char *name, CompileJob *job, Error *error) {
    // By content alone, so that the file may be renamed.
    const char *digest = strrchr(name, '@');
    for (size_t i = 0; digest && i < kernel->compiler_list.acfs.count; i++) {
        if (strcmp(strrchr(kernel->compiler_list.acfs.items[i].name, '@'), digest) == 0)
            job->acf = &kernel->compiler_list.acfs.items[i];
    }
    if (!job->acf)
        return FAIL(error, STATUS_BAD_INPUT,
                    "the ACF %s has changed, or is no longer in the objective's `acf`", name);
    return job->assembler.name || FAIL(error, STATUS_BAD_INPUT, "an ACF needs a ptxas");
}

static bool set_compilers(Arena *arena, const Candidate *candidate, CompileJob *job, Error *error) {
    const Kernel *kernel = candidate->kernel;
    for (Tool tool = 0; tool < TOOL_COUNT; tool++) {
        if (candidate_flag(candidate, TOOL_NAMES[tool]) && !tool_serves(tool, kernel->language))
            return FAIL(error, STATUS_BAD_INPUT, "%s is not built with a chosen %s", kernel->name,
                        TOOL_NAMES[tool]);
    }
    Tool assembler = catalog_assembler(kernel->language);
    const char *chosen = candidate_flag(candidate, TOOL_NAMES[assembler]);
    const char *nvrtc = candidate_flag(candidate, TOOL_NAMES[TOOL_NVRTC]);
    const char *acf = candidate_flag(candidate, ACF_FLAG);
    if (chosen || kernel->language != LANGUAGE_CUDA)
        job->assembler = seek(kernel, assembler, chosen ? chosen : kernel->toolchain->version);
    if (kernel->language == LANGUAGE_TILE && job->assembler.id)
        nvrtc = catalog_release_text(arena, &job->assembler);
    if (nvrtc)
        job->nvrtc = seek(kernel, TOOL_NVRTC, nvrtc);
    return !acf || set_acf(kernel, acf, job, error);
}

// A chosen NVRTC gets the ptxas of its own release, which can read its PTX.
void job_prepare_passes(Arena *arena, const Candidate *candidate, CompileJob *job) {
    job->launch = launch_traits(arena, candidate, candidate->kernel->passes.launch);
    if (!job->assembler.name)
        job->assembler = seek(candidate->kernel, TOOL_PTXAS,
                              job->nvrtc.name ? catalog_release_text(arena, &job->nvrtc)
                                              : candidate->kernel->toolchain->version);
    if (job->assembler.id && !job->assembler.path) // it is known from precompiled code
        job->assembler.path = catalog_path_of(TOOL_PTXAS, &job->assembler);
}

static bool set_passes(Arena *arena, const Candidate *candidate, CompileJob *job, Error *error) {
    PassChoices choices = {0};
    if (!passes_of_flags(arena, &candidate->flags, &choices, error))
        return false;
    if (choices.count > 0 && job->language == LANGUAGE_TILE)
        return FAIL(error, STATUS_BAD_INPUT, "%s is Tile C++, which has no PTX for passes",
                    candidate->kernel->name);
    for (size_t i = 0; i < choices.count; i++) {
        if (choices.items[i].pass->reach != REACH_LAUNCH)
            PUSH(arena, &job->passes, choices.items[i]);
    }
    const char *trigger = candidate_flag(candidate, DEPENDENT_FLAG);
    if (trigger && candidate->kernel->captured) {
        PassChoice choice = {&DEPENDENT_PASS, arena_printf(arena, DEPENDENT_FLAG "=%s", trigger)};
        if (!DEPENDENT_PASS.parse(arena, trigger, &choice.setting, error))
            return false;
        PUSH(arena, &job->passes, choice);
    }
    if (job->passes.count > 0)
        job_prepare_passes(arena, candidate, job);
    return true;
}

// nvcc declares cudaGridDependencySynchronize in every file, but NVRTC does not.
static const char *prelude_of(Arena *arena, const Candidate *candidate) {
    const Kernel *kernel = candidate->kernel;
    if (kernel->builtin || kernel->language != LANGUAGE_CUDA || !candidate_is_dependent(candidate))
        return kernel->prelude;
    return arena_printf(arena,
                        "#ifdef __CUDACC_RTC__\n#include <cuda_device_runtime_api.h>\n#endif\n%s",
                        kernel->prelude ? kernel->prelude : "");
}

bool job_for_candidate(Arena *arena, const Candidate *candidate, const Device *device,
                       CompileJob *job, Error *error) {
    const Kernel *kernel = candidate->kernel;
    Instance instance = {0};
    if (!candidate_instance(arena, candidate, device, &instance, error))
        return false;
    *job = (CompileJob){
        .embedded = kernel->builtin,
        .folder = path_folder(arena, kernel->path),
        .source = kernel_source(arena, kernel, candidate->params, &candidate->form),
        .includes = kernel->includes,
        .entries = instance.entries,
        .arch = arena_strdup(arena, device->arch),
        .prelude = prelude_of(arena, candidate),
        .nvcc = kernel->toolchain->nvcc,
        .language = kernel->language,
        .hook = kernel->hook,
        .assertions = instance.assertions,
    };
    if (!job->embedded && (job->language != LANGUAGE_PTX || job->hook))
        job->settings = instance.defines;
    for (size_t i = 0; job->embedded && i < instance.defines.count; i++)
        PUSH(arena, &job->options, arena_printf(arena, "-D%s", instance.defines.items[i]));
    for (size_t i = 0; i < kernel->options.count; i++)
        PUSH(arena, &job->options, kernel->options.items[i]);
    // Flags come last, since the last of two settings holds.
    for (size_t i = 0; i < candidate->flags.count; i++) {
        const Setting *flag = &candidate->flags.items[i];
        if (setting_kind(flag->name) == SETTING_OPTION &&
            !flag_spell(arena, flag->name, flag->value, &job->options, error))
            return false;
    }
    return set_compilers(arena, candidate, job, error) && set_passes(arena, candidate, job, error);
}

bool job_uses_default_nvrtc(const CompileJob *job) {
    return job->language == LANGUAGE_CUDA && !job->nvcc && !job->nvrtc.name;
}

static bool check_compiler(Tool tool, const Compiler *compiler, Error *error) {
    Compiler found;
    return !compiler->name || compiler->id || catalog_find(tool, compiler->version, &found, error);
}

bool job_check_compilers(const CompileJob *job, Error *error) {
    Compiler found;
    return (!job->nvcc || nvcc_identify(&found, error)) &&
           (!job->hook || hook_compiler(&found, error)) &&
           check_compiler(catalog_assembler(job->language), &job->assembler, error) &&
           check_compiler(TOOL_NVRTC, &job->nvrtc, error);
}

static void hash_strings(Hasher *hasher, const Strings *strings) {
    hash_integer(hasher, (int64_t)strings->count);
    for (size_t i = 0; i < strings->count; i++)
        hash_string(hasher, strings->items[i]);
}

bool option_makes_all_device(const char *option) {
    return strcmp(option, "-default-device") == 0 ||
           strcmp(option, "--device-as-default-execution-space") == 0;
}

// What only a user's source depends on.
static void hash_adaptation(Hasher *hasher, const CompileJob *job) {
    Compiler nvcc = {0};
    Error missing = {0}; // the job will fail, and that is not cached
    hash_integer(hasher, job->nvcc);
    if (job->nvcc && nvcc_identify(&nvcc, &missing))
        hash_string(hasher, nvcc.id);
    error_clear(&missing);
    hash_strings(hasher, &job->settings);
    hash_string(hasher, job->prelude ? job->prelude : "");
    hash_string(hasher, embedded_find(STAND_INS_PATH)->content.data);
}

static void hash_compiler(Hasher *hasher, const Compiler *compiler) {
    if (!compiler->name)
        return;
    hash_string(hasher, compiler->name);
    hash_string(hasher, compiler->id ? compiler->id : "");
}

static void hash_passes(Hasher *hasher, const CompileJob *job) {
    for (size_t i = 0; i < job->passes.count; i++) {
        const PassChoice *choice = &job->passes.items[i];
        hash_string(hasher, choice->pass->reach == REACH_CODE ? choice->text : choice->pass->name);
        hash_integer(hasher, choice->pass->version);
    }
    if (job->passes.count > 0)
        launch_traits_hash(hasher, &job->launch);
}

Digest job_key(const CompileJob *job, const Compiler *compiler) {
    Hasher *hasher = hash_begin();
    hash_integer(hasher, BUILD_FORMAT);
    hash_string(hasher, job->language == LANGUAGE_CUDA ? compiler->id : "");
    hash_integer(hasher, job->embedded);
    hash_string(hasher, job->source);
    hash_strings(hasher, &job->includes);
    hash_strings(hasher, &job->entries);
    hash_strings(hasher, &job->options);
    hash_string(hasher, job->arch);
    if (!job->embedded)
        hash_adaptation(hasher, job);
    hash_compiler(hasher, &job->nvrtc);
    hash_compiler(hasher, &job->assembler);
    if (job->assertions)
        hash_string(hasher, job->assertions);
    if (job->acf)
        hash_string(hasher, job->acf->digest.hex);
    if (job->hook) {
        hash_string(hasher, job->hook);
        hook_hash_tools(hasher);
    }
    hash_passes(hasher, job);
    return hash_end(hasher);
}
