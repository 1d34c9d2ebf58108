#include "compile/build_axes.h"

#include "compile/pass_axes.h"
#include "compile/select_compiler.h"
#include "compile/toolchain/catalog.h"
#include "compile/toolchain/search_paths.h"
#include "kernels/candidate/source_flags.h"

#include <string.h>

// The first of each list is the default, whose flag is not set.
typedef struct {
    Arena *arena;
    const Kernel *kernel;
    Compilers fronts; // what makes the PTX or Tile IR; {0} where there is no choice
    Compilers assemblers;
    BuildAxes *options;
} Pairing;

static void add_once(Arena *arena, Compilers *list, Compiler compiler) {
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].version && strcmp(list->items[i].version, compiler.version) == 0)
            return;
    }
    PUSH(arena, list, compiler);
}

static bool check_tile_tools(Pairing *pairing, const Compiler *tileiras, Error *error) {
    Compiler nvrtc;
    if (compiler_release(tileiras) < RELEASE_OF_TILE)
        return FAIL(error, STATUS_MISSING, "%s is too old for Tile C++. List 13.3, and run `%s`",
                    tileiras->version,
                    search_paths_install_command(pairing->arena, TOOL_TILEIRAS, "13.3"));
    return catalog_find_for(pairing->kernel, TOOL_NVRTC,
                            catalog_release_text(pairing->arena, tileiras), &nvrtc, error);
}

static bool add_spec(Pairing *pairing, const CompilerSpec *spec, Error *error) {
    Arena *arena = pairing->arena;
    if (spec->tool == TOOL_NVRTC && pairing->kernel->toolchain->nvcc) {
        PUSH(arena, &pairing->options->warnings,
             arena_printf(arena, "%s: %s is not tried on %s, which nvcc compiles", spec->place,
                          spec->text, pairing->kernel->name));
        return true;
    }
    Compiler compiler;
    if (!catalog_resolve(spec, &compiler, error) ||
        (spec->tool == TOOL_TILEIRAS && !check_tile_tools(pairing, &compiler, error))) {
        error_prefix(error, "%s: ", spec->place);
        return false;
    }
    add_once(arena, spec->tool == TOOL_NVRTC ? &pairing->fronts : &pairing->assemblers, compiler);
    return true;
}

static bool takes_acf(const Compiler *assembler) {
    return assembler->name && compiler_release(assembler) >= RELEASE_OF_ACF;
}

// Unless the objective lists one, that is the newest that is installed.
static bool add_assembler_for_acfs(Pairing *pairing, Error *error) {
    const CompilerList *compiler_list = &pairing->kernel->compiler_list;
    bool needed = compiler_list->acfs.count > 0;
    for (size_t i = 0; i < pairing->assemblers.count; i++)
        needed &= !takes_acf(&pairing->assemblers.items[i]);
    Compiler ptxas;
    if (needed && !catalog_newest(TOOL_PTXAS, RELEASE_OF_ACF, &ptxas, error)) {
        error_prefix(error, "%s: ", compiler_list->acfs.items[0].place);
        return false;
    }
    if (needed)
        add_once(pairing->arena, &pairing->assemblers, ptxas);
    return true;
}

// A capture is written before anyone knows where it will be searched, so it lists no ptxas.
static void add_newest_assembler(Pairing *pairing) {
    int own = compiler_release(&pairing->assemblers.items[0]);
    Compiler newest;
    Error none = {0};
    if (catalog_newest(TOOL_PTXAS, own + 1, &newest, &none))
        add_once(pairing->arena, &pairing->assemblers, newest);
    error_clear(&none);
}

// `acf` may be NULL.
static void add_pair(Pairing *pairing, size_t front, size_t back, const Acf *acf) {
    Arena *arena = pairing->arena;
    const Compiler *assembler = &pairing->assemblers.items[back];
    Settings flags = {0};
    if (acf)
        PUSH(arena, &flags, (Setting){ACF_FLAG, acf->name});
    if (front > 0)
        PUSH(arena, &flags,
             (Setting){TOOL_NAMES[TOOL_NVRTC], pairing->fronts.items[front].version});
    if (back > 0)
        PUSH(arena, &flags, (Setting){assembler->name, assembler->version});
    if (flags.count > 0)
        PUSH(arena, &pairing->options->compilers, flags);
}

// A ptxas refuses the PTX of a later release.
static void pair_assembler(Pairing *pairing, size_t back) {
    const Compiler *assembler = &pairing->assemblers.items[back];
    const CompilerList *compiler_list = &pairing->kernel->compiler_list;
    bool paired = false;
    for (size_t i = 0; i < pairing->fronts.count; i++) {
        const Compiler *front = &pairing->fronts.items[i];
        if (front->name && assembler->name && compiler_release(front) > compiler_release(assembler))
            continue;
        paired = true;
        add_pair(pairing, i, back, NULL);
        for (size_t j = 0; j < compiler_list->acfs.count && takes_acf(assembler); j++)
            add_pair(pairing, i, back, &compiler_list->acfs.items[j]);
    }
    if (!paired)
        PUSH(pairing->arena, &pairing->options->warnings,
             arena_printf(pairing->arena,
                          "ptxas %s is not tried on %s, since it cannot read the PTX of %s %s; "
                          "list an NVRTC that is no newer than it",
                          assembler->version, pairing->kernel->name, pairing->fronts.items[0].name,
                          pairing->fronts.items[0].version));
}

static bool list_flags(Arena *arena, const Kernel *kernel, const Compiler *compiler, bool relaxed,
                       FlagAxes *axes, Error *error) {
    for (size_t i = 0; i < kernel->switches.count; i++) {
        FlagAxis axis = {.name =
                             arena_printf(arena, SWITCH_PREFIX "%s", kernel->switches.items[i])};
        PUSH(arena, &axis.values, SWITCH_VALUE);
        PUSH(arena, axes, axis);
    }
    FlagAxes options;
    if (!flags_for_kernel(arena, kernel, compiler, relaxed, &options, error))
        return false;
    for (size_t i = 0; i < options.count; i++)
        PUSH(arena, axes, options.items[i]);
    return true;
}

bool build_axes_for_kernel(Arena *arena, const Kernel *kernel, const Compiler *compiler,
                           bool relaxed, BuildAxes *options, Error *error) {
    *options = (BuildAxes){0};
    if (!list_flags(arena, kernel, compiler, relaxed, &options->flags, error) ||
        !pass_axes_prepare(arena, kernel, compiler, error))
        return false;
    bool unlisted = kernel->compiler_list.compilers.count == 0;
    if (unlisted && kernel->compiler_list.acfs.count == 0 && !kernel->captured)
        return true;
    Compiler own;
    if (!select_compiler_own(kernel, &own, error))
        return false;
    Pairing pairing = {arena, kernel, .options = options};
    bool is_cuda = kernel->language == LANGUAGE_CUDA;
    const Compiler none = {0};
    const Compiler *front = own.name ? &own : compiler;
    PUSH(arena, &pairing.fronts, is_cuda ? *front : none);
    PUSH(arena, &pairing.assemblers, is_cuda ? none : own);
    for (size_t i = 0; i < kernel->compiler_list.compilers.count; i++) {
        if (!add_spec(&pairing, &kernel->compiler_list.compilers.items[i], error))
            return false;
    }
    if (unlisted && kernel->captured)
        add_newest_assembler(&pairing);
    if (!add_assembler_for_acfs(&pairing, error))
        return false;
    for (size_t i = 0; i < pairing.assemblers.count; i++)
        pair_assembler(&pairing, i);
    return true;
}

static bool has_flag(const FlagAxes *axes, const Setting *flag) {
    for (size_t i = 0; i < axes->count; i++) {
        const FlagAxis *axis = &axes->items[i];
        if (strcmp(axis->name, flag->name) == 0 && strings_have(&axis->values, flag->value))
            return true;
    }
    return false;
}

static bool sets_all(const Candidate *candidate, const Settings *flags) {
    for (size_t i = 0; i < flags->count; i++) {
        const char *value = candidate_flag(candidate, flags->items[i].name);
        if (!value || strcmp(value, flags->items[i].value) != 0)
            return false;
    }
    return true;
}

bool build_axes_include(const BuildAxes *options, const Candidate *candidate) {
    size_t naming_compilers = candidate_count(candidate, SETTING_COMPILER);
    for (size_t i = 0; i < candidate->flags.count; i++) {
        const Setting *flag = &candidate->flags.items[i];
        SettingKind kind = setting_kind(flag->name);
        if (kind == SETTING_COMPILER || kind == SETTING_DEPENDENT)
            continue;
        if (kind == SETTING_PASS ? !pass_axes_allow(candidate->kernel, flag->name)
                                 : !has_flag(&options->flags, flag))
            return false;
    }
    for (size_t i = 0; i < options->compilers.count; i++) {
        const Settings *flags = &options->compilers.items[i];
        if (flags->count == naming_compilers && sets_all(candidate, flags))
            return true;
    }
    return naming_compilers == 0;
}

void build_axes_vary_flags(Arena *arena, const BuildAxes *options, const Candidate *candidate,
                           Candidates *found) {
    for (size_t i = options->flags.count; i-- > 0;) {
        const FlagAxis *axis = &options->flags.items[i];
        for (size_t j = 0; j <= axis->values.count; j++) {
            const char *value = j < axis->values.count ? axis->values.items[j] : "default";
            PUSH(arena, found, candidate_with_flag(arena, candidate, axis->name, value));
        }
    }
}

void build_axes_vary_compilers(Arena *arena, const BuildAxes *options, const Candidate *candidate,
                               Candidates *found) {
    if (options->compilers.count == 0)
        return;
    Candidate plain = candidate_with_default_compiler(arena, candidate);
    PUSH(arena, found, plain);
    for (size_t i = 0; i < options->compilers.count; i++) {
        const Settings *flags = &options->compilers.items[i];
        Candidate other = plain;
        for (size_t j = 0; j < flags->count; j++)
            other = candidate_with_flag(arena, &other, flags->items[j].name, flags->items[j].value);
        PUSH(arena, found, other);
    }
}
