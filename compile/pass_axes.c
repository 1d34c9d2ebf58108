#include "compile/pass_axes.h"

#include "compile/stages/rewrite.h"
#include "compile/toolchain/catalog.h"
#include "compile/toolchain/log.h"
#include "compile/toolchain/nvcc.h"
#include "compile/toolchain/search_paths.h"
#include "kernels/candidate/fixed_sizes.h"
#include "kernels/candidate/pass_flags.h"
#include "kernels/candidate/source_flags.h"

#include <string.h>

static void choose_ptxas(Arena *arena, const Kernel *kernel, Compiler front) {
    Compiler ptxas;
    Error missing = {0};
    if ((!kernel->toolchain->nvcc || nvcc_identify(&front, &missing)) && front.version &&
        (catalog_find_for(kernel, TOOL_PTXAS, front.version, &ptxas, &missing) ||
         catalog_find_for(kernel, TOOL_PTXAS, catalog_release_text(arena, &front), &ptxas,
                          &missing)))
        kernel->toolchain->version = ptxas.version;
    error_clear(&missing);
}

bool pass_axes_prepare(Arena *arena, const Kernel *kernel, const Compiler *nvrtc, Error *error) {
    if (kernel->language == LANGUAGE_CUDA && !kernel->toolchain->version)
        choose_ptxas(arena, kernel, *nvrtc);
    const Pass *pass = NULL;
    for (size_t i = 0; i < kernel->passes.names.count; i++) {
        if (!pass_find(arena, kernel->passes.names.items[i], &pass, error))
            return NODE_FAIL(error, kernel->passes.node,
                             "%s. Write true, false, or a list such as [order, hint]",
                             error->message);
    }
    return true;
}

bool pass_axes_allow(const Kernel *kernel, const char *flag) {
    // An overlay launches through Triton, which makes the tensor maps and the clusters itself.
    if (kernel->captured &&
        text_among(flag, PASS_PREFIX PASS_CLUSTER " " PASS_PREFIX PASS_PROMOTION))
        return false;
    return kernel->language != LANGUAGE_TILE &&
           (!kernel->passes.limited ||
            strings_have(&kernel->passes.names, flag + strlen(PASS_PREFIX)));
}

// The parent's job, with what passes need of it.
static bool make_job(Arena *arena, const Candidate *parent, const Device *device, CompileJob *job,
                     Error *error) {
    if (!job_for_candidate(arena, parent, device, job, error))
        return false;
    job_prepare_passes(arena, parent, job);
    const char *version = job->assembler.version;
    return job_check_compilers(job, error) &&
           (job->assembler.path ||
            FAIL(error, STATUS_MISSING, "the precompiled code needs ptxas %s for them. Run `%s`",
                 version, search_paths_install_command(arena, TOOL_PTXAS, version)));
}

const char *pass_axes_unavailable(Arena *arena, const Candidate *parent, const Device *device) {
    const Kernel *kernel = parent->kernel;
    if (kernel->language == LANGUAGE_TILE ||
        (kernel->passes.limited && kernel->passes.names.count == 0))
        return "";
    CompileJob job;
    Error error = {0};
    const char *reason = NULL;
    if (!make_job(arena, parent, device, &job, &error))
        reason = arena_printf(arena, "passes are not searched: %s", error.message);
    error_clear(&error);
    return reason;
}

static PassFacts gather_facts(Arena *arena, const PassRequest *request, const CompileJob *job) {
    const Candidate *parent = request->parent;
    const Build *build = request->build;
    size_t index = job->launch.index;
    PassFacts facts = {
        .release = compiler_release(&job->assembler),
        .registers = build->registers,
        .static_shared = build->entries.items[index].static_shared,
        .shared_max = request->device->shared_max,
        .has_dependent_forms = kernel_trigger_count(parent->kernel, request->device) > 0,
    };
    Plan plan;
    Error none = {0};
    tc_call call;
    bool planned = !job->launch.has_hook && plan_make(arena, parent, &plan, &none);
    error_clear(&none);
    for (size_t i = 0; planned && i < request->shape_count; i++) {
        if (plan_resolve(&plan, &request->shapes[i], request->device, &call))
            continue;
        PUSH(arena, &facts.launches, call.launches[index]);
        facts.maps = arena_copy(arena, call.maps, sizeof call.maps);
    }
    return facts;
}

static bool is_wanted(const PassRequest *request, const Setting *value) {
    Arena scratch = {0};
    Candidate changed = candidate_with_flag(&scratch, request->parent, value->name, value->value);
    bool wanted =
        request->twins || candidate_needs_twin(request->parent) || !candidate_needs_twin(&changed);
    arena_free(&scratch);
    return wanted;
}

static void add_value(Arena *arena, const char *name, Setting value, const Pass *pass,
                      PassAxes *axes) {
    size_t index = 0;
    while (index < axes->axes.count && strcmp(axes->axes.items[index].name, name) != 0)
        index++;
    if (index == axes->axes.count)
        PUSH(arena, &axes->axes,
             (PassAxis){arena_strdup(arena, name),
                        .integer = pass == &CONSTANT_PASS || pass == &MULTIPLE_PASS,
                        .schedules = pass == &BALANCE_PASS || pass == &SINK_PASS});
    value.value = arena_strdup(arena, value.value);
    PUSH(arena, &axes->axes.items[index].values, value);
}

// Appends to `opened` the settings that a newer ptxas would take.
static void add_pass(Arena *arena, const PassRequest *request, const PassKernel *kernel,
                     const Pass *pass, Text *opened, PassAxes *axes) {
    Arena *scratch = opened->arena;
    const char *flag = arena_printf(arena, PASS_PREFIX "%s", pass->name);
    if (!pass_axes_allow(request->parent->kernel, flag))
        return;
    PassSpace space = pass_space(scratch, kernel, pass);
    for (size_t i = 0; i < space.settings.count; i++) {
        Setting value = {flag, space.settings.items[i]};
        const char *name = pass->axis ? pass->axis(scratch, value.value) : pass->name;
        if (name && is_wanted(request, &value))
            add_value(arena, name, value, pass, axes);
    }
    bool named = false;
    for (size_t i = 0; i < space.refusals.count; i++) {
        PassRefusal refusal = space.refusals.items[i];
        if (refusal.needs_newer && !named) {
            text_separate(opened, " and ");
            text_printf(opened, "%s=%s", pass->name, refusal.setting);
            named = true;
        }
        refusal.setting = refusal.setting ? arena_strdup(arena, refusal.setting) : NULL;
        refusal.reason = arena_strdup(arena, refusal.reason);
        PUSH(arena, &axes->refusals, refusal);
    }
}

static const char *advise_newer(Arena *arena, const Kernel *kernel, const char *opened) {
    const char *version =
        arena_printf(arena, "%d.%d", PASS_NEWEST_RELEASE / 100, PASS_NEWEST_RELEASE % 100);
    Compiler found;
    Error missing = {0};
    bool installed = catalog_newest(TOOL_PTXAS, PASS_NEWEST_RELEASE, &found, &missing);
    error_clear(&missing);
    const char *lead = arena_printf(arena, "ptxas %s would open more passes, such as %s",
                                    installed ? found.version : version, opened);
    if (kernel->captured && kernel->compiler_list.compilers.count == 0) // it gets the newest
        return installed ? NULL
                         : arena_printf(arena, "%s. Run `%s`", lead,
                                        search_paths_install_command(arena, TOOL_PTXAS, version));
    if (installed)
        return arena_printf(arena, "%s. Add `compilers: {ptxas: [%s]}` to the objective", lead,
                            catalog_release_text(arena, &found));
    return arena_printf(arena, "%s. Run `%s`, and add `compilers: {ptxas: [%s]}` to the objective",
                        lead, search_paths_install_command(arena, TOOL_PTXAS, version), version);
}

static bool lists_newest(const Kernel *kernel) {
    bool listed = false;
    for (size_t i = 0; i < kernel->compiler_list.compilers.count; i++) {
        const CompilerSpec *spec = &kernel->compiler_list.compilers.items[i];
        Compiler found;
        Error missing = {0};
        listed |= spec->tool == TOOL_PTXAS && catalog_resolve(spec, &found, &missing) &&
                  compiler_release(&found) >= PASS_NEWEST_RELEASE;
        error_clear(&missing);
    }
    return listed;
}

// A ptxas refuses the PTX of a later release. The PTX of NVRTC and nvcc says which made it.
static bool check_release(Arena *arena, const CompileJob *job, const char *ptx, Error *error) {
    const char *version = job->language == LANGUAGE_CUDA ? log_version(arena, ptx) : NULL;
    Compiler front = {.version = version};
    if (!version || compiler_release(&front) <= compiler_release(&job->assembler))
        return true;
    return REFUSE(
        error, "ptxas %s cannot read the PTX of CUDA %s. Run `%s`", job->assembler.version, version,
        search_paths_install_command(arena, TOOL_PTXAS, catalog_release_text(arena, &front)));
}

PassAxes pass_axes_make(Arena *arena, const PassRequest *request, const Translation *translation) {
    const Kernel *kernel = request->parent->kernel;
    PassAxes axes = {.unavailable = pass_axes_unavailable(arena, request->parent, request->device)};
    if (axes.unavailable)
        return axes;
    Arena scratch = {0};
    Text opened = {.arena = &scratch};
    CompileJob job;
    PassKernel entry;
    Error error = {0};
    if (!make_job(&scratch, request->parent, request->device, &job, &error) ||
        !check_release(&scratch, &job, translation->ptx, &error) ||
        !rewrite_kernel(&scratch, &job, translation->ptx, &translation->symbols,
                        gather_facts(&scratch, request, &job), &entry, &error))
        axes.unavailable =
            arena_printf(arena, "passes are not searched on %s: %s", kernel->name, error.message);
    for (size_t i = 0; !axes.unavailable && i < PASS_COUNT; i++)
        add_pass(arena, request, &entry, PASSES[i], &opened, &axes);
    if (opened.size > 0 && !lists_newest(kernel))
        axes.newer_ptxas = advise_newer(arena, kernel, opened.data);
    error_clear(&error);
    arena_free(&scratch);
    return axes;
}

Candidate pass_axes_candidate(Arena *arena, const PassAxes *axes, const Candidate *parent,
                              const size_t *choices) {
    Arena scratch = {0};
    Candidate joined = {0};
    for (size_t i = 0; i < axes->axes.count; i++) {
        if (choices[i] == 0)
            continue;
        const Setting *value = &axes->axes.items[i].values.items[choices[i] - 1];
        const char *before = candidate_flag(&joined, value->name);
        joined = candidate_with_flag(&scratch, &joined, value->name,
                                     before ? arena_printf(&scratch, "%s,%s", before, value->value)
                                            : value->value);
    }
    Candidate candidate = candidate_parent(arena, parent);
    for (size_t i = 0; i < joined.flags.count; i++) {
        const Setting *flag = &joined.flags.items[i];
        candidate = candidate_with_flag(arena, &candidate, flag->name, flag->value);
    }
    arena_free(&scratch);
    return candidate;
}

// The longest that the candidate has, since one order of blocks may be a part of another.
static size_t find_choice(Arena *arena, const PassAxis *axis, const Candidate *candidate) {
    size_t choice = 0;
    size_t longest = 0;
    for (size_t i = 0; i < axis->values.count; i++) {
        const Setting *value = &axis->values.items[i];
        const char *setting = candidate_flag(candidate, value->name);
        if (setting && strlen(value->value) > longest &&
            strstr(arena_printf(arena, ",%s,", setting),
                   arena_printf(arena, ",%s,", value->value))) {
            choice = i + 1;
            longest = strlen(value->value);
        }
    }
    return choice;
}

bool pass_axes_choices(const PassAxes *axes, const Candidate *candidate, size_t *choices) {
    Arena scratch = {0};
    for (size_t i = 0; i < axes->axes.count; i++)
        choices[i] = find_choice(&scratch, &axes->axes.items[i], candidate);
    Candidate again = pass_axes_candidate(&scratch, axes, candidate, choices);
    bool whole = strcmp(candidate_flags_text(&scratch, &again),
                        candidate_flags_text(&scratch, candidate)) == 0;
    arena_free(&scratch);
    return whole;
}
