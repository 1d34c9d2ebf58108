#include "search/run/builds.h"

#include "base/clock.h"
#include "compile/pool.h"
#include "compile/precompiled.h"
#include "controls/cache/builds.h"
#include "kernels/candidate/settings.h"

#include <math.h>
#include <string.h>

struct Builds {
    Arena *arena;
    BuildsOptions options;
    Pool *pool;
    Map by_key;
    Map translations; // to a Build, by translation_key
    Map source_memo;
    SharedBuilds submitted; // to the pool, or held
    size_t next_held;       // none before this place is held
    size_t held;
    RequiredBuilds required;
    double required_since; // when their `seconds` were last brought up to date
    SharedBuilds usable;
    size_t user_builds; // those compiled of users' kernels, and their seconds
    double user_seconds;
    size_t all_builds; // likewise of all kernels
    double all_seconds;
    size_t assemblies; // and of those that ran only ptxas
    double assembly_seconds;
};

Builds *builds_create(Arena *arena, const BuildsOptions *options) {
    Builds builds = {arena,
                     *options,
                     pool_open(arena, options->cores, options->time_limit),
                     .by_key = {.arena = arena},
                     .translations = {.arena = arena},
                     .source_memo = {.arena = arena}};
    return arena_copy(arena, &builds, sizeof builds);
}

bool builds_key(const Builds *builds, const Candidate *candidate, Digest *key, Error *error) {
    Arena scratch = {0};
    CompileJob job;
    bool ok = job_for_candidate(&scratch, candidate, builds->options.device, &job, error);
    *key = ok ? job_key(&job, builds->options.compiler) : (Digest){0};
    arena_free(&scratch);
    return ok;
}

// A job's key leaves out its folder, so two kernels may have the same.
typedef struct {
    const Kernel *kernel;
    char job[sizeof(Digest) - 1];
} KernelKey;

static KernelKey kernel_key(const Kernel *kernel, const Digest *digest) {
    KernelKey key = {kernel};
    memcpy(key.job, digest->hex, sizeof key.job);
    return key;
}

// Gives NULL if neither this search nor the cache has the PTX that the build starts from.
static bool find_translation(Builds *builds, const SharedBuild *shared, const Build **found,
                             Error *error) {
    Digest digest = translation_key(&shared->job, builds->options.compiler);
    KernelKey key = kernel_key(shared->candidate.kernel, &digest);
    *found = map_get(&builds->translations, &key, sizeof key);
    Build stored;
    bool cached = false;
    if (!*found && !cache_find_build(builds->options.cache, builds->arena, &digest, &shared->job,
                                     &builds->source_memo, &stored, &cached, error))
        return false;
    if (cached) {
        Build *kept = arena_copy(builds->arena, &stored, sizeof stored);
        map_put(&builds->translations, &key, sizeof key, kept);
        *found = kept;
    }
    return true;
}

// `build` is one that the job of `shared` has just given.
static bool keep_translation(Builds *builds, const SharedBuild *shared, const Build *build,
                             Error *error) {
    if (build->translation.size == 0)
        return true;
    Digest digest = translation_key(&shared->job, builds->options.compiler);
    KernelKey key = kernel_key(shared->candidate.kernel, &digest);
    if (map_get(&builds->translations, &key, sizeof key))
        return true;
    Build stored = translation_as_build(build);
    map_put(&builds->translations, &key, sizeof key,
            arena_copy(builds->arena, &stored, sizeof stored));
    return cache_put_build(builds->options.cache, &digest, &stored, error);
}

static void set_ready(Builds *builds, SharedBuild *shared) {
    shared->ready = true;
    if (shared->build.outcome == OUTCOME_OK && shared->candidate.flags.count == 0)
        PUSH(builds->arena, &builds->usable, shared);
}

static SharedBuild *find_recorded(Builds *builds, const Candidate *candidate, const Shape *shape) {
    const Record *record =
        recording_find(builds->options.replaying, STAGE_TRIAL, shape, &(Entrant){candidate});
    if (!record)
        return NULL;
    SharedBuild *shared = NEW(builds->arena, SharedBuild);
    *shared = (SharedBuild){*candidate, .ready = true, .build = {.code = record->code}};
    return shared;
}

// The new build is ready if the cache has it.
static bool add_build(Builds *builds, const Candidate *candidate, const Digest *key,
                      SharedBuild **shared, Error *error) {
    SharedBuild made = {*candidate, *key};
    bool cached = false;
    if (!job_for_candidate(builds->arena, candidate, builds->options.device, &made.job, error) ||
        !cache_find_build(builds->options.cache, builds->arena, key, &made.job,
                          &builds->source_memo, &made.build, &cached, error))
        return false;
    *shared = arena_copy(builds->arena, &made, sizeof made);
    bool unsure = !made.job.embedded && made.build.lookups.hex[0] == '\0';
    if (cached && !(unsure && builds->options.needs_lookups))
        set_ready(builds, *shared);
    return true;
}

static void set_required_pending(Builds *builds, size_t pending) {
    builds->required = builds_required(builds);
    builds->required.pending = pending;
    builds->required_since = clock_now();
}

static void release(Builds *builds, SharedBuild *shared) {
    if (!shared->held)
        return;
    shared->held = false;
    shared->started = clock_now();
    builds->held--;
    if (shared->required)
        pool_submit_urgent(builds->pool, &shared->job, shared);
    else
        pool_submit(builds->pool, &shared->job, shared);
}

// No optional compilation is queued in the pool, where a required one could not pass it.
static void release_optional(Builds *builds) {
    size_t cores = builds->options.cores - (builds->required.pending > 0);
    while (builds->held > 0 && pool_pending(builds->pool) < cores)
        release(builds, builds->submitted.items[builds->next_held++]);
}

static void compile(Builds *builds, SharedBuild *shared, bool required) {
    if (!shared->compiling) {
        shared->compiling = shared->held = true;
        builds->held++;
        PUSH(builds->arena, &builds->submitted, shared);
    }
    if (!required || shared->required)
        return;
    shared->required = true;
    builds->required.count++;
    builds->required.latest = shared;
    set_required_pending(builds, builds->required.pending + 1);
    release(builds, shared);
}

bool builds_find(Builds *builds, const Candidate *candidate, const Shape *shape, BuildPolicy policy,
                 SharedBuild **shared, Error *error) {
    *shared = NULL;
    if (builds->options.replaying) {
        *shared = find_recorded(builds, candidate, shape);
        return true;
    }
    Digest digest;
    if (!builds_key(builds, candidate, &digest, error))
        return false;
    KernelKey key = kernel_key(candidate->kernel, &digest);
    SharedBuild *found = map_get(&builds->by_key, &key, sizeof key);
    if (!found && !add_build(builds, candidate, &digest, &found, error))
        return false;
    map_put(&builds->by_key, &key, sizeof key, found);
    if (!found->ready && policy == BUILD_IF_AT_HAND)
        return true;
    if (!found->ready && translation_serves(&found->job) &&
        !find_translation(builds, found, &found->job.translation, error))
        return false;
    const CompileJob *job = &found->job;
    if (!found->ready && precompiled_in_use() &&
        !(job->passes.count > 0 && job->translation && job->assembler.path))
        return true;
    if (!found->ready)
        compile(builds, found, policy == BUILD_REQUIRED);
    *shared = found;
    return true;
}

SharedBuild *builds_take(Builds *builds, double wait) {
    void *tag = NULL;
    Build build;
    release_optional(builds);
    if (!pool_take(builds->pool, wait, &tag, &build))
        return NULL;
    SharedBuild *shared = tag;
    shared->build = build;
    double seconds = clock_now() - shared->started;
    if (shared->job.translation) {
        builds->assemblies++;
        builds->assembly_seconds += seconds;
    } else {
        builds->all_builds++;
        builds->all_seconds += seconds;
    }
    if (!shared->candidate.kernel->builtin && !shared->job.translation) {
        builds->user_builds++;
        builds->user_seconds += seconds;
    }
    set_ready(builds, shared);
    set_required_pending(builds, builds->required.pending - shared->required);
    shared->compiling = shared->required = false;
    release_optional(builds);
    return shared;
}

bool builds_store(Builds *builds, const SharedBuild *shared, Error *error) {
    Cache *cache = builds->options.cache;
    return (builds->options.packs ? cache_put_packed_build
                                  : cache_put_build)(cache, &shared->key, &shared->build, error) &&
           keep_translation(builds, shared, &shared->build, error);
}

// A cache from before there were passes has the build without its PTX.
static bool need_translation(Builds *builds, const SharedBuild *shared, const Build **found,
                             Error *error) {
    Build again;
    return find_translation(builds, shared, found, error) &&
           (*found || precompiled_in_use() ||
            (compile_all(builds->arena, &shared->job, 1, &again, error) &&
             keep_translation(builds, shared, &again, error) &&
             find_translation(builds, shared, found, error)));
}

bool builds_pass_axes(Builds *builds, const SharedBuild *parent, const Shape *shapes, size_t count,
                      bool twins, PassAxes *axes, Error *error) {
    Arena *arena = builds->arena;
    const Device *device = builds->options.device;
    Candidate candidate = candidate_parent(arena, &parent->candidate);
    *axes = (PassAxes){.unavailable = builds->options.replaying
                                          ? ""
                                          : pass_axes_unavailable(arena, &candidate, device)};
    const Build *stored = NULL;
    if (axes->unavailable)
        return true;
    if (!need_translation(builds, parent, &stored, error))
        return false;
    Arena scratch = {0};
    Translation translation;
    PassRequest request = {&candidate, &parent->build, device, shapes, count, twins};
    if (stored && translation_unpack(&scratch, stored->cubin, &translation))
        *axes = pass_axes_make(arena, &request, &translation);
    else
        axes->unavailable = precompiled_in_use() ? "passes are not searched: the precompiled code "
                                                   "has no PTX. Run `tunectl precompile` again"
                                                 : "";
    arena_free(&scratch);
    return true;
}

size_t builds_cores(const Builds *builds) {
    return builds->options.cores;
}

size_t builds_pending(const Builds *builds) {
    return pool_pending(builds->pool) + builds->held;
}

const SharedBuilds *builds_usable(const Builds *builds) {
    return &builds->usable;
}

RequiredBuilds builds_required(const Builds *builds) {
    RequiredBuilds required = builds->required;
    required.seconds += required.pending > 0 ? clock_now() - builds->required_since : 0;
    return required;
}

double builds_usual_seconds(const Builds *builds) {
    return builds->user_builds > 0 ? builds->user_seconds / (double)builds->user_builds : 0;
}

double builds_expected_seconds(const Builds *builds) {
    static const double GUESS = 1;
    if (builds->options.replaying || precompiled_in_use())
        return 0;
    return builds->all_builds > 0 ? builds->all_seconds / (double)builds->all_builds : GUESS;
}

double builds_assembly_seconds(const Builds *builds, size_t count) {
    double turns = ceil((double)count / (double)builds->options.cores);
    return builds->assemblies > 0 ? turns * builds->assembly_seconds / (double)builds->assemblies
                                  : 0;
}

const SharedBuild *builds_awaited(const Builds *builds) {
    for (size_t i = 0; i < builds->submitted.count; i++) {
        const SharedBuild *shared = builds->submitted.items[i];
        if (builds->required.pending > 0 ? shared->required : shared->compiling)
            return shared;
    }
    return NULL;
}

const char *shared_build_compiler(const SharedBuild *shared) {
    const CompileJob *job = &shared->job;
    if ((job->language != LANGUAGE_CUDA || job->translation) && job->assembler.name)
        return job->assembler.name;
    return job->nvcc ? "nvcc" : "NVRTC";
}

static void give_up(Builds *builds, SharedBuild *shared) {
    builds->held -= shared->held;
    shared->compiling = shared->held = shared->required = false;
    shared->waiting.count = 0;
}

void builds_drop_optional(Builds *builds) {
    for (size_t i = 0; i < builds->submitted.count; i++) {
        SharedBuild *shared = builds->submitted.items[i];
        if (shared->compiling && !shared->required &&
            (shared->held || pool_drop(builds->pool, shared)))
            give_up(builds, shared);
    }
}

void builds_cancel(Builds *builds) {
    pool_cancel(builds->pool);
    for (size_t i = 0; i < builds->submitted.count; i++)
        give_up(builds, builds->submitted.items[i]);
    set_required_pending(builds, 0);
    builds->submitted.count = builds->next_held = 0;
}
