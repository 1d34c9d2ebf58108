#include "controls/staleness/changes.h"

#include "compile/job/lookups.h"
#include "compile/job/sources.h"
#include "compile/toolchain/catalog.h"
#include "compile/toolchain/nvcc.h"
#include "compile/toolchain/search_paths.h"

#include <string.h>

enum {
    FILES_NAMED = 4
};

// One of the recorded kernels, as it is now.
typedef struct {
    const Kernel *kernel; // NULL if it cannot be read
    size_t variants;
    const char *edits; // "a.cuh changed"; NULL if its files are as recorded

    // Of its variants. One reason stands for all, since they mostly share their cause.
    size_t faults;
    const char *first_fault;
} KernelState;

typedef struct {
    Arena *arena;
    const Controls *controls;
    KernelState *kernels;
    RebuiltVariant *variants;
    bool *prepared;       // for each variant: it has its job and its recorded launch
    const char *compiler; // the present one, in words; NULL if it is the recorded one
    const Compiler
        *recorded;       // the one that differs; else any default that built a variant, or NULL
    const char *install; // the command for the recorded NVRTC, if that is missing
    Map memo;
} Review;

static void add_fault(Review *review, size_t variant, const char *fault) {
    KernelState *state = &review->kernels[review->controls->variants.items[variant].kernel];
    if (state->faults++ == 0)
        state->first_fault = arena_printf(review->arena, "variant %zu %s", variant, fault);
}

static const Kernel *read_recorded(Arena *arena, const Operation *op, const KernelRecord *record,
                                   Error *why) {
    Kernels found = {0};
    if (!kernel_resolve(arena, op, record->manifest ? record->manifest : record->name, ".", &found,
                        why))
        return NULL;
    return found.items[0];
}

static void find_kernels(Review *review, const Objective *objective, Staleness *staleness) {
    const Controls *controls = review->controls;
    for (size_t i = 0; i < controls->variants.count; i++)
        review->kernels[controls->variants.items[i].kernel].variants++;
    for (size_t i = 0; i < controls->kernels.count; i++) {
        const KernelRecord *record = &controls->kernels.items[i];
        KernelState *state = &review->kernels[i];
        state->kernel = staleness_kernel(controls, record, objective);
        if (state->kernel || state->variants == 0 || controls->workload.op->capture)
            continue;
        Error why = {0};
        state->kernel = read_recorded(review->arena, controls->workload.op, record, &why);
        if (!state->kernel)
            staleness_add(review->arena, staleness, CHANGE_CODE, "%s cannot be rebuilt: %s",
                          record->name, why.message);
        error_clear(&why);
    }
}

static bool is_named(const Compiler *compiler, const char *name) {
    return compiler->name && strcmp(compiler->name, name) == 0;
}

static void adopt_compilers(const Review *review) {
    for (size_t i = 0; i < review->controls->kernels.count; i++) {
        const Kernel *kernel = review->kernels[i].kernel;
        const Compiler *own = &review->controls->kernels.items[i].compiler;
        if (!kernel)
            continue;
        if (kernel->language == LANGUAGE_CUDA && !kernel->toolchain->fixed)
            kernel->toolchain->nvcc = is_named(own, "nvcc");
        if (is_named(own, TOOL_NAMES[catalog_assembler(kernel->language)]))
            kernel->toolchain->version = own->version;
    }
}

// Passes on C++ get the ptxas that they had, where that is installed.
static void adopt_ptxas(const Review *review, const Variant *variant) {
    const Kernel *kernel = review->kernels[variant->kernel].kernel;
    Compiler found;
    Error missing = {0};
    if (kernel->language == LANGUAGE_CUDA && variant->passes.ptxas) {
        bool installed =
            catalog_find_for(kernel, TOOL_PTXAS, variant->passes.ptxas, &found, &missing);
        if (installed || !catalog_find(TOOL_PTXAS, NULL, &found, &missing))
            kernel->toolchain->version = variant->passes.ptxas;
    }
    error_clear(&missing);
}

// What has changed about a variant's passes, or NULL.
static const char *find_pass_edits(const Review *review, size_t index) {
    Arena *arena = review->arena;
    const VariantPasses *recorded = &review->controls->variants.items[index].passes;
    const char *present = review->variants[index].job.assembler.version;
    if (!recorded->ptxas || !present || strcmp(present, recorded->ptxas) == 0)
        return variant_passes_changed(arena, recorded);
    return arena_printf(arena, "its passes had ptxas %s and now have %s (`%s` installs the former)",
                        recorded->ptxas, present,
                        search_paths_install_command(arena, TOOL_PTXAS, recorded->ptxas));
}

// Everything short of compiling.
static void prepare_variant(Review *review, size_t index) {
    Arena *arena = review->arena;
    const Device *device = &review->controls->device;
    const Variant *variant = &review->controls->variants.items[index];
    const Kernel *kernel = review->kernels[variant->kernel].kernel;
    RebuiltVariant *rebuilt = &review->variants[index];
    if (!kernel)
        return;
    adopt_ptxas(review, variant);
    Error why = {0};
    if (!kernel_takes(kernel, device, &variant->form, &why) ||
        !candidate_parse(arena, kernel, &variant->form, variant->params, variant->flags,
                         &rebuilt->candidate, &why) ||
        !job_for_candidate(arena, &rebuilt->candidate, device, &rebuilt->job, &why) ||
        !plan_make(arena, &rebuilt->candidate, &rebuilt->plan, &why)) {
        add_fault(review, index, arena_printf(arena, "cannot be rebuilt: %s", why.message));
        error_clear(&why);
        return;
    }
    rebuilt->expected = variant->code;
    Digest launch = plan_digest(&rebuilt->plan);
    review->prepared[index] = digest_equal(&launch, &variant->launch);
    if (!review->prepared[index])
        add_fault(review, index, "now has a different launch");
}

// Any job of the kernel tells where its sources are looked for. False if it has none.
static bool find_job(const Review *review, size_t index, CompileJob *job) {
    const Controls *controls = review->controls;
    for (size_t i = 0; i < controls->variants.count; i++) {
        *job = review->variants[i].job;
        if (controls->variants.items[i].kernel == index && job->source)
            return true;
    }
    const Kernel *kernel = review->kernels[index].kernel;
    for (size_t i = 0; i < controls->workload.shapes.count; i++) {
        const Shape *shape = &controls->workload.shapes.items[i].shape;
        if (!kernel_takes(kernel, &controls->device, shape, NULL))
            continue;
        Candidate candidate = candidate_default(kernel, shape);
        Error ignored = {0};
        bool ok = job_for_candidate(review->arena, &candidate, &controls->device, job, &ignored);
        error_clear(&ignored);
        return ok;
    }
    return false;
}

static void name_changed_sources(Review *review, const CompileJob *job, const SourceFiles *sources,
                                 Text *edits) {
    size_t changed = 0;
    for (size_t i = 0; i < sources->count; i++) {
        const SourceFile *file = &sources->items[i];
        if (!source_changed(&review->memo, job, file) || ++changed > FILES_NAMED)
            continue;
        Digest present = source_digest(&review->memo, job, file->path);
        const char *location = source_location(review->arena, job, file->path);
        text_separate(edits, ", ");
        text_printf(edits, "%s %s", location ? location : file->path,
                    present.hex[0] ? "changed" : "is gone");
    }
    if (changed > FILES_NAMED)
        text_printf(edits, ", and %zu more", changed - FILES_NAMED);
}

static const char *find_edits(Review *review, size_t index) {
    const KernelRecord *record = &review->controls->kernels.items[index];
    const Kernel *kernel = review->kernels[index].kernel;
    Text edits = {.arena = review->arena};
    if (!digest_equal(&kernel->recipe, &record->recipe)) {
        if (kernel->builtin) // its files would mean nothing to the user
            return "this built-in has changed since the version of tunectl that searched";
        text_printf(&edits, "%s changed", kernel_files_text(review->arena, kernel));
    }
    CompileJob job = {0};
    if (!find_job(review, index, &job))
        return edits.data;
    name_changed_sources(review, &job, &record->sources, &edits);
    if (!edits.data && lookups_changed(&review->memo, &job, &record->sources, &record->lookups))
        return job.hook || job.nvcc
                   ? "g++ changed, or a header appeared or vanished on its include path"
                   : "a header appeared or vanished on its include path";
    return edits.data;
}

static bool needs_rebuild(const Review *review) {
    for (size_t i = 0; i < review->controls->kernels.count; i++) {
        const KernelState *state = &review->kernels[i];
        const KernelRecord *record = &review->controls->kernels.items[i];
        bool unknown =
            record->sources.count == 0 || (record->manifest && record->lookups.hex[0] == '\0');
        if (state->variants > 0 && (state->edits || unknown))
            return true;
    }
    return review->compiler || review->controls->edited;
}

static bool compare_compiler(Review *review, const KernelRecord *record, bool nvcc, Error *error) {
    const Compiler *recorded =
        record->compiler.name ? &record->compiler : &review->controls->compiler;
    Compiler present = {0};
    if (nvcc && !nvcc_identify(&present, error)) {
        if (is_named(recorded, "nvcc"))
            error_prefix(error, "%s was compiled with nvcc %s: ", record->name, recorded->version);
        return false;
    }
    if (!nvcc && !compiler_id(review->arena, &present.id, error))
        return false;
    review->recorded = recorded;
    if (strcmp(present.id, recorded->id) == 0)
        return true;
    if (!nvcc && !compiler_identify(review->arena, &present, error))
        return false;
    bool same_version = strcmp(present.version, recorded->version) == 0 &&
                        strcmp(present.name, recorded->name) == 0;
    review->compiler =
        arena_printf(review->arena, "%s%s %s", same_version ? "another build of " : "",
                     present.name, present.version);
    return true;
}

// Only the compilers of what ships count. All but the default NVRTC and nvcc are found by version.
static bool compare_compilers(Review *review, Error *error) {
    const Controls *controls = review->controls;
    for (size_t i = 0; i < controls->variants.count; i++) {
        const CompileJob *job = &review->variants[i].job;
        const KernelRecord *record = &controls->kernels.items[controls->variants.items[i].kernel];
        if (!review->prepared[i])
            continue;
        if ((job->nvcc || job_uses_default_nvrtc(job)) && !review->compiler &&
            !compare_compiler(review, record, job->nvcc, error))
            return false;
        if (!job_check_compilers(job, error)) {
            error_prefix(error, "variant %zu needs the compiler that built it: ", i);
            return false;
        }
    }
    return true;
}

static void judge_build(Review *review, size_t index) {
    const Build *build = &review->variants[index].build;
    if (build->outcome != OUTCOME_OK)
        add_fault(review, index,
                  arena_printf(review->arena, "no longer compiles: %s",
                               build->summary ? build->summary : outcome_label(build->outcome)));
    else if (!digest_equal(&build->code, &review->controls->variants.items[index].code))
        add_fault(review, index, "now compiles to different code");
}

static bool rebuild_prepared(Review *review, SavedBuilds *saved, Staleness *staleness,
                             Error *error) {
    size_t count = review->controls->variants.count;
    LIST(RebuiltVariant *) prepared = {0};
    for (size_t i = 0; i < count; i++) {
        if (review->prepared[i])
            PUSH(review->arena, &prepared, &review->variants[i]);
    }
    if (!rebuild_variants(review->arena, prepared.items, prepared.count, saved,
                          &staleness->compiled, error))
        return false;
    for (size_t i = 0; i < prepared.count; i++) {
        const Build *build = &prepared.items[i]->build;
        if (build_blames_machine(build))
            return FAIL(error, STATUS_FAILED,
                        "the code of %s cannot be checked on this machine: %s",
                        review->controls->path, build->summary);
    }
    for (size_t i = 0; i < count; i++) {
        if (review->prepared[i])
            judge_build(review, i);
    }
    return true;
}

static void report_kernel(const Review *review, size_t index, bool rebuilt, Staleness *staleness) {
    Arena *arena = review->arena;
    const KernelState *state = &review->kernels[index];
    const char *name = review->controls->kernels.items[index].name;
    if (state->faults > 0) {
        Text reason = {.arena = arena};
        text_printf(&reason, "%s: ", name);
        if (state->edits)
            text_printf(&reason, "%s; ", state->edits);
        text_printf(&reason, "%s", state->first_fault);
        if (state->faults > 1)
            text_printf(&reason, " (%zu of its %zu variants are affected)", state->faults,
                        state->variants);
        staleness_add(arena, staleness, CHANGE_CODE, "%s", reason.data);
    } else if (state->edits && state->variants == 0) {
        staleness_note(arena, staleness, "%s: %s; none of its variants ships", name, state->edits);
    } else if (state->edits) {
        staleness_note(arena, staleness, "%s: %s%s", name, state->edits,
                       rebuilt ? "; same code and launches" : "");
    }
}

static void report(const Review *review, bool rebuilt, Staleness *staleness) {
    Arena *arena = review->arena;
    const Controls *controls = review->controls;
    const Compiler *recorded = review->recorded;
    for (size_t i = 0; i < controls->kernels.count; i++)
        report_kernel(review, i, rebuilt, staleness);
    bool sound = !(staleness->changes & CHANGE_CODE);
    if (sound && rebuilt)
        staleness->variants = review->variants;
    if (review->compiler && sound)
        staleness_note(arena, staleness, "the compiler was %s %s and is now %s; same code",
                       recorded->name, recorded->version, review->compiler);
    else if (review->compiler)
        staleness_add(arena, staleness, CHANGE_CODE,
                      "the controls were tuned with %s %s, and the compiler is now %s%s",
                      recorded->name, recorded->version, review->compiler,
                      review->install && is_named(recorded, TOOL_NAMES[TOOL_NVRTC])
                          ? arena_printf(arena, "; to keep them, run `%s`", review->install)
                          : "");
    else if (!sound && rebuilt && recorded)
        staleness_note(arena, staleness, "the compiler is still the recorded %s %s", recorded->name,
                       recorded->version);
}

bool judge_code(Arena *arena, const Controls *controls, const Objective *objective, Rebuild rebuild,
                SavedBuilds *saved, Staleness *staleness, Error *error) {
    Review review = {
        .arena = arena,
        .controls = controls,
        .kernels = NEW_ARRAY(arena, KernelState, controls->kernels.count),
        .variants = NEW_ARRAY(arena, RebuiltVariant, controls->variants.count),
        .prepared = NEW_ARRAY(arena, bool, controls->variants.count),
        .memo = {.arena = arena},
    };
    review.install = use_recorded_nvrtc(arena, controls, staleness);
    find_kernels(&review, objective, staleness);
    adopt_compilers(&review);
    for (size_t i = 0; i < controls->variants.count; i++)
        prepare_variant(&review, i);
    for (size_t i = 0; i < controls->kernels.count; i++) {
        if (review.kernels[i].kernel)
            review.kernels[i].edits = find_edits(&review, i);
    }
    for (size_t i = 0; i < controls->variants.count; i++) {
        KernelState *state = &review.kernels[controls->variants.items[i].kernel];
        if (!state->edits)
            state->edits = find_pass_edits(&review, i);
    }
    if (!compare_compilers(&review, error)) {
        report(&review, false, staleness);
        if (error->status != STATUS_MISSING || rebuild == REBUILD_ALWAYS)
            return false;
        if (!staleness->changes) {
            error_prefix(error,
                         "%s fits its objective, but its code cannot be checked: ", controls->path);
            return false;
        }
        error_clear(error);
        staleness_note(arena, staleness, "there is no compiler here, so the code was not checked");
        return true;
    }
    bool rebuilt = rebuild == REBUILD_ALWAYS || needs_rebuild(&review);
    if (rebuilt && !rebuild_prepared(&review, saved, staleness, error))
        return false;
    report(&review, rebuilt, staleness);
    return true;
}
