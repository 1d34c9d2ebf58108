#include "search/precompile.h"

#include "base/clock.h"
#include "compile/build_axes.h"
#include "compile/pool.h"
#include "compile/toolchain/catalog.h"
#include "compile/toolchain/gxx.h"
#include "controls/cache/builds.h"
#include "controls/cache/precompiled.h"
#include "kernels/candidate/eligible.h"
#include "kernels/candidate/fixed_sizes.h"
#include "kernels/candidate/source_flags.h"
#include "kernels/shape.h"
#include "search/measure/worker_code.h"
#include "search/prepare/kernel_space.h"
#include "search/prepare/prepare.h"
#include "search/prepare/shortlist.h"
#include "search/run/builds.h"
#include "search/run/options.h"
#include "search/strategy/strategy.h"

#include <math.h>
#include <string.h>

static const double COMPILE_LIMIT = 600;

// One kernel on one shape.
typedef struct {
    const KernelSpace *kernel_space;
    const BuildAxes *axes;
    Strategy *strategy;
    Shortlist *shortlist; // may be NULL
    bool exhausted;
} Subspace;

typedef struct {
    Candidate candidate;
    const Subspace *subspace;
    Digest key;
    bool sound;
} Order;

typedef LIST(Order *) Orders;

typedef struct {
    Arena *arena;
    const PrecompileOptions *options;
    PrecompileResult *result;
    Compiler nvrtc;
    Builds *builds;
    double started;
    LIST(Subspace) subspaces;
    Map orders;       // by name_order
    Orders settings;  // those without flags
    Orders rewritten; // earlier winners that have passes, for a search that has no ptxas
    Map cubins;       // by code hash and symbols
    Error *error;
} Precompiler;

static double effort_spent(const Precompiler *run) {
    const PrecompileOptions *options = run->options;
    if (options->stop && *options->stop)
        return 1;
    double time = (clock_now() - run->started) / fmax(options->deadline - run->started, 1e-9);
    return fmax(time, options->limit ? (double)run->orders.count / (double)options->limit : 0);
}

// Many flags change only the cubin's record of its options. One copy serves them all.
static void share_cubin(Precompiler *run, Build *build) {
    Text key = {.arena = run->arena};
    text_printf(&key, "%s", build->code.hex);
    for (size_t i = 0; i < build->entries.count; i++)
        text_printf(&key, " %s", build->entries.items[i].symbol);
    const Bytes *first = map_get(&run->cubins, key.data, key.size);
    if (first)
        build->cubin = *first;
    else
        map_put(&run->cubins, key.data, key.size,
                arena_copy(run->arena, &build->cubin, sizeof build->cubin));
}

static bool finish(Precompiler *run, Order *order, SharedBuild *shared, bool is_new) {
    Build *build = &shared->build;
    const Candidate *candidate = &order->candidate;
    const char *params = candidate_params_text(run->arena, candidate);
    PrecompileResult *result = run->result;
    size_t flags = candidate_with_default_compiler(run->arena, candidate).flags.count;
    order->sound = build->outcome == OUTCOME_OK && build->lasting;
    result->candidates++;
    result->compiled += is_new;
    result->with_flags += flags > 0;
    result->with_compilers += flags < candidate->flags.count;
    if (order->sound)
        share_cubin(run, build);
    else if (result->failed++ == 0)
        result->first_failure = arena_printf(
            run->arena, "%s %s%s%s: %s", candidate->kernel->name, params,
            candidate->flags.count > 0 ? " " : "", candidate_flags_text(run->arena, candidate),
            build->outcome == OUTCOME_OK ? "a source was edited meanwhile" : build->summary);
    if (run->options->progress)
        run->options->progress(run->options->context, result);
    Cache *cache = run->options->cache;
    return (!is_new || builds_store(run->builds, shared, run->error)) &&
           (!order->sound || candidate->flags.count > 0 ||
            cache_put_setting(cache, candidate->kernel->name, params, run->error));
}

// Waits until no more than `most` compilations are pending.
static bool collect(Precompiler *run, size_t most) {
    static const double WAIT = 0.1;
    const volatile sig_atomic_t *stop = run->options->stop;
    while (builds_pending(run->builds) > most && !(stop && *stop)) {
        SharedBuild *shared = builds_take(run->builds, WAIT);
        for (size_t i = 0; shared && i < shared->waiting.count; i++) {
            if (!finish(run, shared->waiting.items[i], shared, i == 0))
                return false;
        }
    }
    return true;
}

// The job alone would not do: one PTX file can serve several forms and settings.
static const char *name_order(Arena *arena, const Operation *op, const Order *order) {
    const Candidate *candidate = &order->candidate;
    Candidate compiled = *candidate;
    for (size_t i = 0; i < candidate->kernel->param_count; i++) {
        if (candidate->kernel->params[i].runtime)
            compiled.params[i] = candidate->kernel->params[i].values[0];
    }
    return arena_printf(arena, "%s %s %s %s", order->key.hex, candidate->kernel->name,
                        shape_key(arena, op, &candidate->form),
                        candidate_params_text(arena, &compiled));
}

// Compiles the candidate, unless that has been done or, if it is optional, the effort is spent.
static bool place(Precompiler *run, const Subspace *subspace, const Candidate *candidate,
                  bool required) {
    Order order = {*candidate, subspace};
    Arena scratch = {0};
    Error unfit = {0}; // an expression of its parameters overflows, so it is no candidate
    bool fits = builds_key(run->builds, candidate, &order.key, &unfit);
    error_clear(&unfit);
    const char *name = name_order(&scratch, run->options->objective->workload.op, &order);
    bool is_new = fits && !map_get(&run->orders, name, strlen(name));
    bool wanted = is_new && (required || effort_spent(run) < 1);
    run->result->exhaustive &= wanted == is_new;
    Order *kept = wanted ? arena_copy(run->arena, &order, sizeof order) : NULL;
    if (kept)
        map_put(&run->orders, name, strlen(name), kept);
    arena_free(&scratch);
    if (!kept)
        return true;
    if (candidate->flags.count == 0)
        PUSH(run->arena, &run->settings, kept);
    SharedBuild *shared = NULL;
    if (!builds_find(run->builds, candidate, subspace->kernel_space->shape, BUILD_COMPILE, &shared,
                     run->error))
        return false;
    if (shared->ready)
        return finish(run, kept, shared, false);
    PUSH(run->arena, &shared->waiting, kept);
    return collect(run, builds_cores(run->builds) - 1);
}

static bool place_all(Precompiler *run, const Subspace *subspace, const Candidates *candidates) {
    for (size_t i = 0; i < candidates->count; i++) {
        if (!place(run, subspace, &candidates->items[i], false))
            return false;
    }
    return true;
}

static bool vary_compilers(Precompiler *run, const Subspace *subspace, const Candidate *candidate) {
    Candidates others = {0};
    build_axes_vary_compilers(run->arena, subspace->axes, candidate, &others);
    return place_all(run, subspace, &others);
}

static bool vary_flags(Precompiler *run, const Subspace *subspace, const Candidate *candidate) {
    Candidates others = {0};
    const char *sizes =
        fixed_sizes_text(run->arena, candidate->kernel, subspace->kernel_space->shape);
    if (sizes)
        PUSH(run->arena, &others,
             candidate_with_flag(run->arena, candidate, CONSTANTS_FLAG, sizes));
    // A search tries the dependent forms of its leaders, which may well have constants.
    Candidate leaders[] = {*candidate, sizes ? others.items[0] : *candidate};
    for (size_t i = 0; i < COUNT_OF(leaders); i++) {
        Candidates forms = candidate_dependent_forms(run->arena, &leaders[i], run->options->device);
        for (size_t j = 0; j < forms.count; j++)
            PUSH(run->arena, &others, forms.items[j]);
    }
    build_axes_vary_flags(run->arena, subspace->axes, candidate, &others);
    return place_all(run, subspace, &others);
}

static bool vary_both(Precompiler *run, const Subspace *subspace, const Candidate *candidate) {
    Candidates others = {0};
    build_axes_vary_compilers(run->arena, subspace->axes, candidate, &others);
    for (size_t i = 0; i < others.count; i++) {
        if (!vary_flags(run, subspace, &others.items[i]))
            return false;
    }
    return true;
}

static bool vary_params(Precompiler *run, const Subspace *subspace, const Candidate *candidate) {
    const KernelSpace *kernel_space = subspace->kernel_space;
    Candidates others = {0};
    for (size_t i = 0; i < candidate->kernel->param_count; i++) {
        const Param *param = &candidate->kernel->params[i];
        for (size_t j = 0; j < param->count && !param->runtime; j++) {
            Candidate other = *candidate;
            other.flags = (Settings){0};
            other.params[i] = param->values[j];
            if (candidate_allowed(&other, kernel_space->device) &&
                candidate_suits(&other, kernel_space->device, kernel_space->shape))
                PUSH(run->arena, &others, other);
        }
    }
    return place_all(run, subspace, &others);
}

// With what its gains are measured against.
static bool place_leader(Precompiler *run, const Subspace *subspace, const Candidate *candidate) {
    Candidate usual = candidate_with_default_compiler(run->arena, candidate);
    Candidate plain = *candidate;
    plain.flags = (Settings){0};
    return place(run, subspace, &plain, true) && place(run, subspace, &usual, true) &&
           place(run, subspace, candidate, true);
}

// With its parent, whose bits it must give.
static bool place_rewritten(Precompiler *run, const Subspace *subspace,
                            const Candidate *candidate) {
    Candidate parent = candidate_parent(run->arena, candidate);
    return place(run, subspace, &parent, true) && place(run, subspace, candidate, true);
}

typedef bool Visit(Precompiler *run, const Subspace *subspace, const Candidate *candidate);

static bool visit(Precompiler *run, const Orders *orders, Visit *action) {
    for (size_t i = 0; i < orders->count; i++) {
        const Order *order = orders->items[i];
        if (order->sound && !action(run, order->subspace, &order->candidate))
            return false;
    }
    return true;
}

static bool next_point(Subspace *subspace, Point *point) {
    return (subspace->shortlist &&
            shortlist_next(subspace->shortlist, &subspace->kernel_space->base, point)) ||
           strategy_propose(subspace->strategy, point);
}

// Draws settings for each shape in turn, until this share of the effort is spent.
static bool draw_settings(Precompiler *run, double share) {
    for (bool any = true; any;) {
        any = false;
        for (size_t i = 0; i < run->subspaces.count; i++) {
            Subspace *subspace = &run->subspaces.items[i];
            Point point;
            if (effort_spent(run) >= share)
                return true;
            subspace->exhausted = subspace->exhausted || !next_point(subspace, &point);
            if (subspace->exhausted)
                continue;
            any = true;
            Candidate candidate = kernel_space_candidate(subspace->kernel_space, &point);
            if (!place(run, subspace, &candidate, false))
                return false;
        }
    }
    return true;
}

static void add_leader(Arena *arena, Orders *leaders, const Subspace *subspace,
                       Candidate candidate) {
    Order order = {candidate, subspace, .sound = true};
    if (candidate_allowed(&candidate, subspace->kernel_space->device) &&
        build_axes_include(subspace->axes, &candidate))
        PUSH(arena, leaders, arena_copy(arena, &order, sizeof order));
}

static void add_winner(Precompiler *run, Orders *winners, const Subspace *subspace) {
    const Controls *controls = run->options->around;
    const KernelSpace *kernel_space = subspace->kernel_space;
    const WeightedShape *entry = workload_find(&controls->workload, kernel_space->shape);
    if (!entry)
        return;
    size_t index = controls->dispatch[entry - controls->workload.shapes.items].variant;
    const Variant *variant = &controls->variants.items[index];
    Candidate candidate;
    Error other_space = {0};
    if (strcmp(controls->kernels.items[variant->kernel].name, kernel_space->base.kernel->name) ==
            0 &&
        candidate_parse(run->arena, kernel_space->base.kernel, kernel_space->shape, variant->params,
                        variant->flags, &candidate, &other_space)) {
        Candidate base = candidate_base(run->arena, &candidate);
        if (candidate_has_passes(&candidate))
            add_leader(run->arena, &run->rewritten, subspace, candidate);
        base = candidate_parent(run->arena, &base);
        add_leader(run->arena, winners, subspace,
                   candidate_with_flag(run->arena, &base, CONSTANTS_FLAG, "default"));
    }
    error_clear(&other_space);
}

// The likeliest winners first, since the effort may end anywhere.
static bool compile_candidates(Precompiler *run) {
    Orders defaults = {0};
    Orders winners = {0};
    for (size_t i = 0; i < run->subspaces.count; i++) {
        const Subspace *subspace = &run->subspaces.items[i];
        add_leader(run->arena, &defaults, subspace, subspace->kernel_space->base);
        if (run->options->around)
            add_winner(run, &winners, subspace);
    }
    if (run->options->around && winners.count == 0)
        PUSH(run->arena, &run->result->warnings,
             arena_printf(run->arena, "%s: none of its winners is a candidate of this objective",
                          run->options->around->path));
    return visit(run, &defaults, place_leader) && visit(run, &winners, place_leader) &&
           visit(run, &run->rewritten, place_rewritten) && visit(run, &winners, vary_compilers) &&
           visit(run, &winners, vary_flags) && visit(run, &winners, vary_params) &&
           visit(run, &winners, vary_both) && visit(run, &defaults, vary_params) &&
           draw_settings(run, EXPLORE_FLAGS_FROM) && visit(run, &defaults, vary_compilers) &&
           visit(run, &defaults, vary_flags) && draw_settings(run, 1) && collect(run, 0) &&
           visit(run, &run->settings, vary_compilers) && visit(run, &run->settings, vary_flags) &&
           collect(run, 0);
}

static bool add_kernel(Precompiler *run, const Kernel *kernel, const StrategyKind *random) {
    Arena *arena = run->arena;
    const Device *device = run->options->device;
    const Workload *workload = &run->options->objective->workload;
    BuildAxes *axes = NEW(arena, BuildAxes);
    if (!prepare_kernel(arena, kernel, workload, device, NULL, run->error) ||
        !build_axes_for_kernel(arena, kernel, &run->nvrtc, workload->numerics == NUMERICS_RELAXED,
                               axes, run->error))
        return false;
    for (size_t i = 0; i < axes->warnings.count; i++)
        PUSH(arena, &run->result->warnings, axes->warnings.items[i]);
    for (size_t i = 0; i < workload->shapes.count; i++) {
        const Shape *shape = &workload->shapes.items[i].shape;
        if (!kernel_is_eligible(&run->options->objective->kernels, kernel, device, shape))
            continue;
        KernelSpace *kernel_space = kernel_space_create(arena, kernel, device, shape);
        // Asking puts the ptxas for passes among the compilers that are recorded.
        pass_axes_unavailable(arena, &kernel_space->base, device);
        Shortlist *shortlist = shortlist_narrow(arena, kernel_space);
        Strategy *strategy =
            strategy_create(arena, random, &kernel_space->space, run->options->seed + i);
        PUSH(arena, &run->subspaces, (Subspace){kernel_space, axes, strategy, shortlist});
    }
    return true;
}

static bool store_worker_code(Precompiler *run) {
    const PrecompileOptions *options = run->options;
    WorkerCode worker_code;
    if (!worker_code_build(run->arena, &options->objective->workload, options->device, &worker_code,
                           run->error))
        return false;
    for (size_t i = 0; i < worker_code.job_count; i++) {
        Digest key = job_key(&worker_code.jobs[i], &run->nvrtc);
        if (!cache_put_packed_build(options->cache, &key, &worker_code.builds[i], run->error))
            return false;
    }
    return true;
}

static bool store_compilers(Precompiler *run) {
    CompilerAnswers all = {0};
    CompilerAnswers found = catalog_answers();
    for (size_t i = 0; i < found.count; i++)
        PUSH(run->arena, &all, found.items[i]);
    PUSH(run->arena, &all, (CompilerAnswer){"", run->nvrtc});
    const Kernels *kernels = &run->options->objective->kernels;
    for (size_t i = 0; i < kernels->count; i++) {
        KernelRecord record = kernel_record(kernels->items[i]);
        if (kernels->items[i]->toolchain->nvcc)
            PUSH(run->arena, &all, (CompilerAnswer){"", record.compiler});
        Compiler host;
        if (!kernels->items[i]->hook)
            continue;
        if (!hook_compiler(&host, run->error))
            return false;
        PUSH(run->arena, &all, (CompilerAnswer){"", host});
    }
    return cache_put_compilers(run->options->cache, &all, run->error);
}

static bool has_code(const Precompiler *run, const Shape *shape) {
    Shape form = shape_form(run->options->objective->workload.op, shape);
    for (size_t i = 0; i < run->settings.count; i++) {
        const Order *order = run->settings.items[i];
        if (order->sound && shape_compare(&order->candidate.form, &form) == 0)
            return true;
    }
    return false;
}

static bool check_result(Precompiler *run) {
    const Workload *workload = &run->options->objective->workload;
    PrecompileResult *result = run->result;
    if (run->options->stop && *run->options->stop)
        return FAIL(run->error, STATUS_FAILED,
                    "interrupted after %zu candidates; run the same command again to resume",
                    result->candidates);
    for (size_t i = 0; i < run->subspaces.count; i++)
        result->exhaustive &= run->subspaces.items[i].exhausted;
    for (size_t i = 0; i < workload->shapes.count; i++) {
        const Shape *shape = &workload->shapes.items[i].shape;
        if (!has_code(run, shape))
            return FAIL(run->error, STATUS_FAILED, "no candidate was compiled for %s; %s",
                        shape_describe(run->arena, workload->op, shape),
                        result->first_failure ? result->first_failure
                                              : "raise --trials or --budget");
    }
    return true;
}

bool precompile_run(Arena *arena, const PrecompileOptions *options, PrecompileResult *result,
                    Error *error) {
    *result = (PrecompileResult){.exhaustive = true};
    Precompiler run = {arena,
                       options,
                       result,
                       .started = clock_now(),
                       .orders = {.arena = arena},
                       .cubins = {.arena = arena},
                       .error = error};
    const Kernels *kernels = &options->objective->kernels;
    const StrategyKind *random = NULL;
    // A search that has no compilers cannot build its winners again to check them.
    BuildsOptions builds = {options->cache,        &run.nvrtc,
                            options->device,       .cores = pool_cores(),
                            .needs_lookups = true, .packs = true};
    if (!kernel_space_check_objective(arena, options->objective, options->device, error) ||
        !strategy_find("random", &random, error) ||
        !pool_time_limit(COMPILE_LIMIT, &builds.time_limit, error) ||
        !compiler_identify(arena, &run.nvrtc, error))
        return false;
    for (size_t i = 0; i < kernels->count; i++) {
        if (!add_kernel(&run, kernels->items[i], random))
            return false;
    }
    run.builds = builds_create(arena, &builds);
    // Twice, since the jobs ask for their compilers by exact version.
    bool ok = store_compilers(&run) && store_worker_code(&run) && compile_candidates(&run) &&
              store_compilers(&run);
    builds_cancel(run.builds);
    return ok && check_result(&run);
}
