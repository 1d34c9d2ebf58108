#include "search/run/steps.h"

#include "compile/pool.h"
#include "compile/precompiled.h"
#include "controls/drift/kd_tree.h"
#include "kernels/candidate/eligible.h"
#include "kernels/capture.h"
#include "kernels/shape.h"
#include "search/run/audit.h"
#include "search/run/fixed_sizes.h"
#include "search/run/trials.h"

#include <math.h>
#include <string.h>

static const double COMPILE_LIMIT = 120;

// A replay may propose only what was recorded.
static void list_recorded(Search *search, const KernelSearch *kernel_search) {
    KernelSpace *kernel_space = kernel_search->kernel_space;
    Records records =
        recording_trials(search->replaying, kernel_space->shape, kernel_space->base.kernel);
    LIST(Point) points = {NEW(search->arena, Point), 0, 1};
    for (size_t i = 0; i < records.count; i++) {
        const Record *record = records.items[i];
        Candidate candidate;
        Point point;
        if (*record->flags == '\0' &&
            kernel_search_parse(search->arena, kernel_search, record->params, "", &candidate) &&
            kernel_space_point(kernel_space, &candidate, &point) &&
            candidate_suits(&candidate, search->device, kernel_space->shape))
            PUSH(search->arena, &points, point);
    }
    kernel_space->space.listed = points.items;
    kernel_space->space.listed_count = points.count;
}

static bool add_kernel_search(Search *search, ShapeSearch *shape_search, const Kernel *kernel,
                              const BuildAxes *axes, Error *error) {
    Arena *arena = search->arena;
    KernelSpace *kernel_space =
        kernel_space_create(arena, kernel, search->device, shape_search->shape);
    KernelSearch *kernel_search = NEW(arena, KernelSearch);
    *kernel_search = (KernelSearch){shape_search,
                                    axes,
                                    kernel_space,
                                    search->kernel_searches.count,
                                    .builds_tried = {.arena = arena},
                                    .takes_passes = search->options.passes};
    if (search->replaying)
        list_recorded(search, kernel_search);
    else if (!precompiled_in_use())
        kernel_search->shortlist = shortlist_narrow(arena, kernel_space);
    else if (!precompiled_space_list(search, kernel_search, error))
        return false;
    kernel_search->strategy = strategy_create(arena, search->options.strategy, &kernel_space->space,
                                              random_next(&search->random));
    PUSH(arena, &shape_search->kernel_searches, kernel_search);
    PUSH(arena, &search->kernel_searches, kernel_search);
    return true;
}

// Has it follow the searches of the same kernel on the nearest shapes.
static void follow_neighbours(Search *search, const KdTree *tree, KernelSearch *kernel_search) {
    const Kernel *kernel = kernel_search->kernel_space->base.kernel;
    Nearest near = kd_tree_nearest_in_order(tree, kernel_search->shape_search->shape);
    KernelSearch **nearest = kernel_search->followed;
    double distances[LIVE_NEIGHBOURS] = {0};
    for (size_t i = 0; i < near.count; i++) {
        KernelSearch *other = shape_search_kernel(&search->shapes[near.items[i]], kernel->name);
        if (other == kernel_search)
            continue;
        double distance = shape_distance(search->op, kernel_search->shape_search->shape,
                                         other->shape_search->shape);
        for (size_t place = 0; place < LIVE_NEIGHBOURS && other && isfinite(distance); place++) {
            if (nearest[place] && distances[place] <= distance)
                continue;
            KernelSearch *displaced = nearest[place];
            double displaced_distance = displaced ? distances[place] : 0;
            nearest[place] = other;
            distances[place] = distance;
            other = displaced;
            distance = displaced_distance;
        }
    }
    for (size_t place = 0; place < LIVE_NEIGHBOURS && nearest[place]; place++)
        PUSH(search->arena, &nearest[place]->followers, (Follower){kernel_search, place});
}

static void link_neighbours(Search *search, const Kernel *kernel) {
    Arena scratch = {0};
    bool *competes = NEW_ARRAY(&scratch, bool, search->shape_count);
    for (size_t i = 0; i < search->shape_count; i++)
        competes[i] = shape_search_kernel(&search->shapes[i], kernel->name) != NULL;
    const KdTree *tree = kd_tree_create(&scratch, &search->options.objective->workload, competes);
    for (size_t i = 0; i < search->shape_count; i++) {
        if (competes[i])
            follow_neighbours(search, tree, shape_search_kernel(&search->shapes[i], kernel->name));
    }
    arena_free(&scratch);
}

// Each captured launch is a kernel of its own, with parameters of its own. So it follows only the
// passes and flags of others: of those of the same function that are nearest to it in time.
static void follow_launches(Search *search, KernelSearch *kernel_search) {
    const CapturedLaunch *own = kernel_search->kernel_space->base.kernel->captured;
    for (size_t place = 0; place < LIVE_NEIGHBOURS; place++) {
        double least = INFINITY;
        for (size_t i = 0; i < search->kernel_searches.count; i++) {
            KernelSearch *other = search->kernel_searches.items[i];
            const CapturedLaunch *launch = other->kernel_space->base.kernel->captured;
            double distance = fabs(log((double)(launch->ns + 1) / (double)(own->ns + 1))) +
                              (launch->code != own->code);
            bool unfit = other == kernel_search || strcmp(launch->code->name, own->code->name) != 0;
            for (size_t j = 0; j < place; j++)
                unfit |= kernel_search->followed[j] == other;
            if (!unfit && distance < least) {
                least = distance;
                kernel_search->followed[place] = other;
            }
        }
    }
}

static Winner settled_winner(const SearchOptions *options, size_t index) {
    const RebuiltVariant *variant = &options->settled[index];
    return (Winner){&variant->candidate, &variant->build, &variant->plan,
                    options->previous->variants.items[index].tuned_only};
}

static void settle(Arena *arena, const SearchOptions *options, ShapeSearch *shape_search) {
    const Dispatch *rule = controls_decided(options->previous, shape_search->entry);
    if (!rule)
        return;
    shape_search->winner = settled_winner(options, rule->variant);
    shape_search->winner.evidence = rule->evidence;
    if (rule->has_twin) {
        Winner twin = settled_winner(options, rule->twin);
        shape_search->winner.twin = arena_copy(arena, &twin, sizeof twin);
    }
    shape_search->table.made = entry_is_band(shape_search->entry);
    for (size_t i = 0; shape_search->table.made && i < rule->table.rows.count; i++) {
        TableRow row = rule->table.rows.items[i];
        Winner serving = settled_winner(options, row.variant);
        row.variant = i;
        PUSH(arena, &shape_search->table.rows, row);
        PUSH(arena, &shape_search->serving, arena_copy(arena, &serving, sizeof serving));
    }
}

typedef struct {
    double work;
    size_t bands;
} FamilyWork;

// A range is to be fast throughout, and its small sizes are cheap to try although they are little
// of the time. So half of a family's claim is shared equally among its shapes.
static void even_out_claims(Search *search) {
    Arena scratch = {0};
    Map families = {.arena = &scratch};
    for (size_t i = 0; i < search->shape_count; i++) {
        const ShapeSearch *shape_search = &search->shapes[i];
        if (!entry_is_band(shape_search->entry))
            continue;
        Shape family = shape_family(search->op, shape_search->shape);
        FamilyWork *total = map_get(&families, &family, sizeof family);
        if (!total) {
            total = NEW(&scratch, FamilyWork);
            map_put(&families, &family, sizeof family, total);
        }
        total->work += shape_search->weight * shape_cost(search->op, shape_search->shape);
        total->bands++;
    }
    for (size_t i = 0; i < search->shape_count; i++) {
        ShapeSearch *shape_search = &search->shapes[i];
        Shape family = shape_family(search->op, shape_search->shape);
        const FamilyWork *total = map_get(&families, &family, sizeof family);
        shape_search->claim = shape_search->weight;
        if (total) {
            double even = total->work / (double)total->bands;
            shape_search->claim =
                (shape_search->weight + even / shape_cost(search->op, shape_search->shape)) / 2;
        }
    }
    arena_free(&scratch);
}

static bool make_shape_searches(Search *search, Error *error) {
    Arena *arena = search->arena;
    const Objective *objective = search->options.objective;
    const Kernels *kernels = &objective->kernels;
    bool relaxed = objective->workload.numerics == NUMERICS_RELAXED;
    BuildAxes *axes = NEW_ARRAY(arena, BuildAxes, kernels->count);
    for (size_t i = 0; i < kernels->count; i++) {
        if (!build_axes_for_kernel(arena, kernels->items[i], search->options.compiler, relaxed,
                                   &axes[i], error))
            return false;
        for (size_t j = 0; j < axes[i].warnings.count; j++)
            search_warn(search, "%s", axes[i].warnings.items[j]);
    }
    for (size_t i = 0; i < search->shape_count; i++) {
        const WeightedShape *entry = &objective->workload.shapes.items[i];
        ShapeSearch *shape_search = &search->shapes[i];
        *shape_search =
            (ShapeSearch){entry, &entry->shape, entry->weight, .by_candidate = {.arena = arena},
                          .measurements = {.arena = arena}};
        const Drift *drift = search->options.drift;
        if (search->options.settled && !(drift && drift->shapes[i].starved))
            settle(arena, &search->options, shape_search);
        for (size_t j = 0; j < kernels->count && !shape_search->winner.candidate; j++) {
            if (kernel_is_eligible(kernels, kernels->items[j], search->device,
                                   shape_search->shape) &&
                !add_kernel_search(search, shape_search, kernels->items[j], &axes[j], error))
                return false;
        }
    }
    for (size_t i = 0; i < kernels->count && !search->op->capture; i++)
        link_neighbours(search, kernels->items[i]);
    for (size_t i = 0; i < search->kernel_searches.count && search->op->capture; i++)
        follow_launches(search, search->kernel_searches.items[i]);
    even_out_claims(search);
    fixed_sizes_offer(search);
    return true;
}

bool search_create(Arena *arena, const SearchOptions *options, SearchResult *result, Search *search,
                   Error *error) {
    const Workload *workload = &options->objective->workload;
    const TimingSource *source = options->source;
    *search = (Search){
        .arena = arena,
        .options = *options,
        .result = result,
        .op = workload->op,
        .device = source ? &source->device : &options->previous->device,
        .replaying = source ? source->replaying : NULL,
        .random = {options->seed},
        .shapes = NEW_ARRAY(arena, ShapeSearch, workload->shapes.count),
        .shape_count = workload->shapes.count,
        .queue = trial_queue_create(arena, workload),
        .audits = audits_create(arena),
        .finals = {source && source->alone ? race_plan_alone(arena, workload)
                                           : race_plan_of(workload),
                   options->settled || options->reweigh ? options->previous->vendor : NULL},
    };
    // A replay must not depend on the machine. On a GPU, the worker and this process need a core.
    size_t cores = pool_cores();
    BuildsOptions builds = {options->cache,
                            options->compiler,
                            search->device,
                            search->replaying,
                            .cores = search->replaying ? 1 : cores - (cores > 4),
                            .time_limit = options->compile_limit};
    if (builds.time_limit <= 0 && !pool_time_limit(COMPILE_LIMIT, &builds.time_limit, error))
        return false;
    search->builds = builds_create(arena, &builds);
    return make_shape_searches(search, error);
}
