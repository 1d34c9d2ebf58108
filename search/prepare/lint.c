#include "search/prepare/lint.h"

#include "compile/cxx/unit.h"
#include "compile/pool.h"
#include "compile/select_compiler.h"
#include "compile/toolchain/log.h"
#include "kernels/candidate/eligible.h"
#include "kernels/candidate/feasible.h"
#include "kernels/candidate/fixed_sizes.h"
#include "kernels/candidate/source_flags.h"
#include "kernels/capture.h"
#include "kernels/manifest/read_struct.h"
#include "kernels/shape.h"
#include "search/prepare/dependent_warnings.h"
#include "search/prepare/hazard_warnings.h"
#include "search/prepare/kernel_space.h"
#include "search/prepare/operand_checks.h"
#include "search/prepare/prepare.h"
#include "search/prepare/unused_params.h"

#include <string.h>

typedef struct {
    Arena *arena;
    const Workload *workload;
    const Kernels *kernels;
    const Device *device;
    Lint *lint;
} Linter;

// Puts the place of a key of the manifest in front of the error's message. Returns false.
static bool blame(const Kernel *kernel, const char *key, Error *error) {
    const Node *node = node_get(kernel->document, key);
    if (node)
        error_prefix(error, "%s:%d: %s: ", node->file, node->line, key);
    else
        error_prefix(error, "%s:%d: ", kernel->path, kernel->document->line);
    return false;
}

static const char *name_form(Arena *arena, const Operation *op, const Shape *form) {
    Text text = {.arena = arena};
    for (size_t i = 0; i < op->field_count; i++) {
        const Field *field = &op->fields[i];
        if (!field->choices)
            continue;
        text_separate(&text, " ");
        text_printf(&text, "%s=%s", field->name, field_format(arena, field, form->field[i]));
    }
    return op->capture ? shape_describe(arena, op, form) : text_string(&text);
}

static const char *name_default(Arena *arena, const Candidate *candidate) {
    if (candidate->kernel->param_count == 0)
        return "the kernel";
    return arena_printf(arena, "the default candidate (%s)",
                        candidate_params_text(arena, candidate));
}

static bool is_default_for(const Linter *linter, const Candidate *candidate, const Shape *shape) {
    Candidate own = feasible_default(candidate->kernel, linter->device, shape);
    return shape_compare(&own.form, &candidate->form) == 0 &&
           memcmp(own.params, candidate->params, sizeof own.params) == 0;
}

static bool is_runnable(const Linter *linter, const Shape *shape) {
    Candidate found;
    return kernel_space_find(linter->kernels, linter->device, shape, &found, &(size_t){0}) &&
           feasible_runs(&found, linter->device, shape);
}

// Built-ins divide the shapes among themselves, so what one of them leaves is no fault of it.
static bool is_for_kernel(const Linter *linter, const Kernel *kernel, const Shape *shape) {
    const Device *device = linter->device;
    if (!kernel_is_eligible(linter->kernels, kernel, device, shape))
        return false;
    Candidate own = feasible_default(kernel, device, shape);
    if (!kernel->builtin || feasible_runs(&own, device, shape))
        return true;
    return !candidate_unmet_requirement(&own, device, shape) && !is_runnable(linter, shape);
}

static void list_defaults(const Linter *linter, LintedKernel *result) {
    const Workload *workload = linter->workload;
    for (size_t i = 0; i < workload->shapes.count; i++) {
        const Shape *shape = &workload->shapes.items[i].shape;
        if (!is_for_kernel(linter, result->kernel, shape))
            continue;
        size_t at = 0;
        while (at < result->defaults.count &&
               !is_default_for(linter, &result->defaults.items[at].candidate, shape))
            at++;
        if (at == result->defaults.count) {
            LintedDefault entry = {feasible_default(result->kernel, linter->device, shape),
                                   name_form(linter->arena, workload->op, shape)};
            PUSH(linter->arena, &result->defaults, entry);
        }
        result->defaults.items[at].shapes++;
    }
}

static bool compile_candidate(const Linter *linter, const Candidate *candidate, Build *build,
                              Error *error) {
    CompileJob job;
    if (!job_for_candidate(linter->arena, candidate, linter->device, &job, error))
        return false;
    return compile_all(linter->arena, &job, 1, build, error);
}

static bool fail_on_machine(const Candidate *candidate, const Build *build, Error *error) {
    return FAIL(error, STATUS_FAILED, "compiling %s failed on this machine: %s",
                candidate->kernel->name, build->summary);
}

static bool compile_default(const Linter *linter, LintedDefault *entry, Error *error) {
    Arena *arena = linter->arena;
    const Candidate *candidate = &entry->candidate;
    if (!candidate_explain(candidate, linter->device, NULL, error))
        return FAIL(error, STATUS_BAD_INPUT, "%s for %s on %s; choose a `default` that meets it",
                    error->message, name_default(arena, candidate), linter->device->arch);
    if (!compile_candidate(linter, candidate, &entry->build, error))
        return false;
    const Build *build = &entry->build;
    if (build->outcome == OUTCOME_OK)
        return true;
    if (build_blames_machine(build))
        return fail_on_machine(candidate, build, error);
    // One member out of place moves all that follow, so the rest of the log would mislead.
    const char *reason = NULL;
    const Node *member = kernel_struct_fault(arena, candidate->kernel, build->summary, &reason);
    if (member)
        return NODE_FAIL(error, member, "%s does not compile for %s: %s",
                         name_default(arena, candidate), entry->form, reason);
    size_t length = strlen(build->log);
    while (length > 0 && build->log[length - 1] == '\n')
        length--;
    error_set(error, STATUS_BAD_INPUT, "%s does not compile for %s: %s%s%.*s",
              name_default(arena, candidate), entry->form, build->summary, length > 0 ? "\n\n" : "",
              (int)length, build->log);
    if (candidate->kernel->toolchain->advice)
        error_set(error, error->status, "%s\n\n%s", error->message,
                  candidate->kernel->toolchain->advice);
    bool in_entry = strstr(build->summary, LOG_IN_ENTRY) == build->summary;
    return blame(candidate->kernel, in_entry ? "entry" : "source", error);
}

// The default need not run every shape, since other candidates may. But a launch that does not fit
// the code is a mistake, and so is one that is refused on every shape which the default suits.
static bool check_launches(const Linter *linter, LintedDefault *entry, Error *error) {
    Arena *arena = linter->arena;
    const Candidate *candidate = &entry->candidate;
    const Operation *op = linter->workload->op;
    Plan plan;
    if (!plan_make(arena, candidate, &plan, error))
        return false;
    hazard_warnings_add(arena, candidate->kernel, &entry->build, &plan, 0, &linter->lint->warnings);
    const char *refusal = NULL;
    bool suited = false;
    ShapeRefs launched = {0};
    for (size_t i = 0; i < linter->workload->shapes.count; i++) {
        const Shape *shape = &linter->workload->shapes.items[i].shape;
        if (!is_default_for(linter, candidate, shape) ||
            !is_for_kernel(linter, candidate->kernel, shape))
            continue;
        PlanUse use;
        const char *detail = NULL;
        if (plan_admits(&plan, op, shape, linter->device, &use, error)) {
            if (build_check_launch(arena, &entry->build, &plan, &use, linter->device, &detail) ==
                OUTCOME_OK) {
                entry->launchable++;
                PUSH(arena, &launched, shape);
                continue;
            }
            error_set(error, STATUS_BAD_INPUT, "%s cannot be launched on %s: %s",
                      name_default(arena, candidate), shape_describe(arena, op, shape), detail);
            return blame(candidate->kernel, "launch", error);
        }
        bool suits = candidate_suits(candidate, linter->device, shape);
        if (!refusal || (suits && !suited))
            refusal =
                arena_printf(arena, "%s: %s", shape_describe(arena, op, shape), error->message);
        suited |= suits;
        error_clear(error);
    }
    if (suited && entry->launchable == 0) {
        error_set(error, STATUS_BAD_INPUT, "%s cannot be launched on %s",
                  name_default(arena, candidate), refusal);
        return blame(candidate->kernel, "launch", error);
    }
    if (refusal)
        PUSH(arena, &linter->lint->warnings,
             arena_printf(
                 arena, "%s: the default candidate runs %zu of the %zu shapes with %s; not %s",
                 candidate->kernel->name, entry->launchable, entry->shapes, entry->form, refusal));
    return operand_checks_run(arena, candidate, &entry->build, &plan, linter->device, &launched,
                              &linter->lint->warnings, error) ||
           blame(candidate->kernel, "launch", error);
}

static const FlagAxis *find_axis(const FlagAxes *axes, const char *name) {
    for (size_t i = 0; i < axes->count; i++) {
        if (strcmp(axes->items[i].name, name) == 0)
            return &axes->items[i];
    }
    return NULL;
}

static void warn_of_flag(const Linter *linter, const FlagRow *row, const char *message) {
    PUSH(linter->arena, &linter->lint->warnings,
         arena_printf(linter->arena, "%s:%d: %s: %s", row->node->file, row->node->line, row->name,
                      message));
}

// Only the compiler knows whether it takes an option that is not in the table. One value that
// fails is a candidate like any other; if all do, the row is a mistake.
static bool try_flag(const Linter *linter, const FlagRow *row, const FlagAxis *axis,
                     const Candidate *base, Error *error) {
    Arena *arena = linter->arena;
    size_t failures = 0;
    for (size_t i = 0; i < axis->values.count; i++) {
        Candidate candidate = candidate_with_flag(arena, base, axis->name, axis->values.items[i]);
        Build build;
        if (!compile_candidate(linter, &candidate, &build, error))
            return false;
        if (build.outcome == OUTCOME_OK)
            continue;
        if (build_blames_machine(&build) && axis->values.count == failures + 1)
            return fail_on_machine(&candidate, &build, error);
        if (++failures == axis->values.count)
            return NODE_FAIL(error, row->node,
                             "the default candidate compiles with no value of it: %s",
                             build.summary);
        warn_of_flag(linter, row,
                     arena_printf(arena, "the default candidate does not compile with '%s': %s",
                                  axis->values.items[i], build.summary));
    }
    return true;
}

static bool check_flags(const Linter *linter, const LintedKernel *result, Error *error) {
    const Compiler *compiler = &linter->lint->compiler;
    for (size_t i = 0; i < result->kernel->flags.count; i++) {
        const FlagRow *row = &result->kernel->flags.items[i];
        const Flag *flag = flag_find(row->name);
        const FlagAxis *axis = find_axis(&result->options.flags, row->name);
        if (flag && flag->rounds && linter->workload->numerics != NUMERICS_RELAXED)
            warn_of_flag(linter, row,
                         "it changes rounding, so it is searched only with `numerics: relaxed`");
        else if (flag && flag->since > compiler_release(compiler))
            warn_of_flag(linter, row,
                         arena_printf(linter->arena, "not searched, since it needs NVRTC %d.%d",
                                      flag->since / 100, flag->since % 100));
        else if (!flag && axis &&
                 !try_flag(linter, row, axis, &result->defaults.items[0].candidate, error))
            return false;
    }
    return true;
}

// Compiles the first default for the sizes of its first shape.
static bool check_constants(const Linter *linter, const LintedKernel *result, Error *error) {
    Arena *arena = linter->arena;
    const Kernel *kernel = result->kernel;
    const Workload *workload = linter->workload;
    const LintedDefault *entry = &result->defaults.items[0];
    if (kernel->constants == 0)
        return true;
    const WeightedShape *first = workload->shapes.items;
    while (!is_for_kernel(linter, kernel, &first->shape))
        first++;
    const char *sizes = fixed_sizes_text(arena, kernel, &first->shape);
    Candidate candidate = candidate_with_flag(arena, &entry->candidate, CONSTANTS_FLAG, sizes);
    Build build;
    if (!candidate_suits(&candidate, linter->device, &first->shape))
        return true; // the source may well refuse these sizes
    if (!compile_candidate(linter, &candidate, &build, error))
        return false;
    if (build_blames_machine(&build))
        return fail_on_machine(&candidate, &build, error);
    if (build.outcome != OUTCOME_OK) {
        error_set(error, STATUS_BAD_INPUT, "%s does not compile for %s: %s",
                  name_default(arena, &candidate), sizes, build.summary);
        return blame(kernel, CONSTANTS_FLAG, error);
    }
    const char *idle = NULL;
    if (digest_equal(&build.code, &entry->build.code))
        idle = "leave the default's code as it is; the source must use the macros, like TUNECTL_N";
    else if (workload->max_variants > 0 && (size_t)workload->max_variants <= workload->shapes.count)
        idle = "are not searched, since max_variants leaves no place for a general twin";
    if (idle && !kernel->builtin)
        PUSH(arena, &linter->lint->warnings,
             arena_printf(arena, "%s: its constants %s", kernel->name, idle));
    return true;
}

// Compiles the first default with one of the source's own flags, which the manifest's `key` lists.
static bool compile_form(const Linter *linter, const Candidate *form, const char *key, Build *build,
                         Error *error) {
    if (!compile_candidate(linter, form, build, error))
        return false;
    if (build_blames_machine(build))
        return fail_on_machine(form, build, error);
    if (build->outcome == OUTCOME_OK)
        return true;
    error_set(error, STATUS_BAD_INPUT, "%s does not compile with %s: %s",
              name_default(linter->arena, form), candidate_flags_text(linter->arena, form),
              build->summary);
    return blame(form->kernel, key, error);
}

static bool check_switches(const Linter *linter, const LintedKernel *result, Error *error) {
    Arena *arena = linter->arena;
    const Kernel *kernel = result->kernel;
    const LintedDefault *entry = &result->defaults.items[0];
    for (size_t i = 0; i < kernel->switches.count && !kernel->builtin; i++) {
        const char *flag = arena_printf(arena, SWITCH_PREFIX "%s", kernel->switches.items[i]);
        Candidate form = candidate_with_flag(arena, &entry->candidate, flag, SWITCH_VALUE);
        Build build;
        if (!compile_form(linter, &form, "switches", &build, error))
            return false;
        if (digest_equal(&build.code, &entry->build.code))
            PUSH(arena, &linter->lint->warnings,
                 arena_printf(arena,
                              "%s: %s leaves the default's code as it is; the source must test its "
                              "macro, which starts with TUNECTL_SWITCH_",
                              kernel->name, flag));
    }
    return true;
}

static bool check_triggers(const Linter *linter, const LintedKernel *result, Error *error) {
    Arena *arena = linter->arena;
    const Kernel *kernel = result->kernel;
    Candidates forms =
        candidate_dependent_forms(arena, &result->defaults.items[0].candidate, linter->device);
    for (size_t i = 0; i < forms.count && !kernel->builtin && !kernel->captured; i++) {
        Build build;
        const char *detail = NULL;
        if (!compile_form(linter, &forms.items[i], DEPENDENT_FLAG, &build, error))
            return false;
        if (build_check_waits(arena, &build, &detail) != OUTCOME_OK) {
            error_set(error, STATUS_BAD_INPUT, "with %s, %s",
                      candidate_flags_text(arena, &forms.items[i]), detail);
            return blame(kernel, DEPENDENT_FLAG, error);
        }
        if (!dependent_warnings_add(arena, &forms.items[i], linter->device, &build,
                                    &linter->lint->warnings, error))
            return false;
    }
    return true;
}

// The first default with each of the objective's other compilers and ACFs.
static bool check_compilers(const Linter *linter, LintedKernel *result, Error *error) {
    Arena *arena = linter->arena;
    BuildAxes *options = &result->options;
    if (!build_axes_for_kernel(arena, result->kernel, &linter->lint->compiler,
                               linter->workload->numerics == NUMERICS_RELAXED, options, error))
        return false;
    for (size_t i = 0; i < options->warnings.count; i++)
        PUSH(arena, &linter->lint->warnings, options->warnings.items[i]);
    for (size_t i = 0; i < options->compilers.count; i++) {
        Candidate candidate = result->defaults.items[0].candidate;
        candidate.flags = options->compilers.items[i];
        Build build;
        if (!compile_candidate(linter, &candidate, &build, error))
            return false;
        if (build.outcome != OUTCOME_OK)
            PUSH(arena, &linter->lint->warnings,
                 arena_printf(arena, "%s: the default candidate does not compile with %s: %s",
                              result->kernel->name, candidate_flags_text(arena, &candidate),
                              build.summary));
    }
    return true;
}

static void list_passes(const Linter *linter, LintedKernel *result) {
    const LintedDefault *entry = &result->defaults.items[0];
    const Workload *workload = linter->workload;
    PassRequest request = {&entry->candidate, &entry->build, linter->device, .twins = true};
    for (size_t i = 0; i < workload->shapes.count && request.shape_count == 0; i++) {
        request.shapes = &workload->shapes.items[i].shape;
        request.shape_count = is_default_for(linter, &entry->candidate, request.shapes) &&
                              candidate_suits(&entry->candidate, linter->device, request.shapes);
    }
    Arena scratch = {0};
    Translation translation;
    if (translation_unpack(&scratch, entry->build.translation, &translation))
        result->passes = pass_axes_make(linter->arena, &request, &translation);
    arena_free(&scratch);
}

static bool list_replaced(const Linter *linter, LintedKernel *result, Error *error) {
    CompileJob job;
    Unit unit = {0};
    if (!job_for_candidate(linter->arena, &result->defaults.items[0].candidate, linter->device,
                           &job, error) ||
        (job.settings.count > 0 && !unit_make(linter->arena, &job, &unit, error)))
        return false;
    result->replaced = unit.replaced;
    return true;
}

// By their sizes alone, since a search reads them whole.
static bool check_snapshot(const Snapshot *snapshot, Error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < snapshot->buffers.count; i++) {
        Bytes content = {0};
        ok = snapshot_map(&snapshot->buffers.items[i], &content, error);
        if (ok)
            snapshot_unmap(content);
    }
    return ok;
}

static bool lint_kernel(const Linter *linter, LintedKernel *result, Error *error) {
    Arena *arena = linter->arena;
    const Kernel *kernel = result->kernel;
    bool relaxed = linter->workload->numerics == NUMERICS_RELAXED;
    if ((kernel->captured && !check_snapshot(kernel->captured->snapshot, error)) ||
        !flags_for_kernel(arena, kernel, &linter->lint->compiler, relaxed, &result->options.flags,
                          error))
        return false;
    list_defaults(linter, result);
    if (result->defaults.count == 0)
        return true;
    if (!prepare_kernel(arena, kernel, linter->workload, linter->device, NULL, error) ||
        (!kernel->builtin && !unused_params_check(arena, &result->defaults.items[0].candidate,
                                                  linter->device, &linter->lint->warnings, error)))
        return false;
    const KernelSpace *kernel_space = kernel_space_create(arena, kernel, linter->device, NULL);
    result->triggers =
        (Strings){kernel->triggers.items, kernel_trigger_count(kernel, linter->device)};
    result->candidates = space_size(&kernel_space->space, &result->exact);
    for (size_t i = 0; i < result->defaults.count; i++) {
        LintedDefault *entry = &result->defaults.items[i];
        if (!compile_default(linter, entry, error) || !check_launches(linter, entry, error))
            return false;
    }
    if (!list_replaced(linter, result, error) || !check_flags(linter, result, error) ||
        !check_constants(linter, result, error) || !check_switches(linter, result, error) ||
        !check_triggers(linter, result, error) || !check_compilers(linter, result, error))
        return false;
    list_passes(linter, result);
    return true;
}

bool lint_objective(Arena *arena, const Objective *objective, const Device *device, Lint *lint,
                    Error *error) {
    *lint = (Lint){0};
    if (!kernel_space_check_objective(arena, objective, device, error) ||
        !select_compiler_main(arena, &objective->kernels, &lint->compiler, error))
        return false;
    Linter linter = {arena, &objective->workload, &objective->kernels, device, lint};
    for (size_t i = 0; i < objective->kernels.count; i++) {
        LintedKernel result = {.kernel = objective->kernels.items[i], .exact = true};
        if (!lint_kernel(&linter, &result, error))
            return false;
        PUSH(arena, &lint->kernels, result);
    }
    return true;
}
