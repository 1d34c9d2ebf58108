#include "search/prepare/kernel_space.h"

#include "kernels/candidate/feasible.h"
#include "kernels/candidate/plan.h"
#include "kernels/capture.h"
#include "kernels/shape.h"
#include "search/strategy/enumerate.h"

_Static_assert((int)MAX_PARAMS <= (int)MAX_AXES, "each parameter is an axis");

static bool allows(void *context, const Point *point) {
    const KernelSpace *kernel_space = context;
    Candidate candidate = kernel_space_candidate(kernel_space, point);
    return candidate_allowed(&candidate, kernel_space->device) &&
           (!kernel_space->shape ||
            candidate_suits(&candidate, kernel_space->device, kernel_space->shape));
}

KernelSpace *kernel_space_create(Arena *arena, const Kernel *kernel, const Device *device,
                                 const Shape *shape) {
    Axis *axes = NEW_ARRAY(arena, Axis, kernel->param_count);
    for (size_t i = 0; i < kernel->param_count; i++) {
        const Param *param = &kernel->params[i];
        axes[i] = (Axis){param->name, param->values, param->count};
    }
    KernelSpace *kernel_space = NEW(arena, KernelSpace);
    *kernel_space = (KernelSpace){
        .space = {axes, kernel->param_count, .allows = allows, .context = kernel_space},
        .base = shape ? feasible_default(kernel, device, shape)
                      : candidate_default(kernel, &(Shape){{0}}),
        .device = device,
        .shape = shape,
    };
    if (shape && feasible_ruled_out(kernel, device, shape)) // spares a walk through nothing
        kernel_space->space.listed = NEW(arena, Point);
    return kernel_space;
}

Candidate kernel_space_candidate(const KernelSpace *kernel_space, const Point *point) {
    Candidate candidate = kernel_space->base;
    for (size_t i = 0; i < kernel_space->space.axis_count; i++)
        candidate.params[i] = kernel_space->space.axes[i].values[point->index[i]];
    return candidate;
}

bool kernel_space_point(const KernelSpace *kernel_space, const Candidate *candidate, Point *point) {
    *point = (Point){0};
    for (size_t i = 0; i < kernel_space->space.axis_count; i++) {
        const Axis *axis = &kernel_space->space.axes[i];
        while (point->index[i] < axis->count &&
               axis->values[point->index[i]] != candidate->params[i])
            point->index[i]++;
        if (point->index[i] == axis->count)
            return false;
    }
    return true;
}

typedef LIST(const KernelSpace *) KernelSpaces;

// The spaces take turns, so that an empty one does not hold up the others.
static bool find_point(Arena *arena, const KernelSpaces *spaces, Candidate *found, size_t *steps) {
    Enumerator *enumerators = NEW_ARRAY(arena, Enumerator, spaces->count);
    for (size_t i = 0; i < spaces->count; i++)
        enumerators[i] = enumerate_shuffled(&spaces->items[i]->space, 0);
    for (bool any = true; any;) {
        any = false;
        for (size_t i = 0; i < spaces->count; i++) {
            Point point;
            if (enumerate_ended(&enumerators[i]))
                continue;
            any = true;
            ++*steps;
            if (enumerate_step(&enumerators[i], &point)) {
                *found = kernel_space_candidate(spaces->items[i], &point);
                return true;
            }
        }
    }
    return false;
}

bool kernel_space_find(const Kernels *kernels, const Device *device, const Shape *shape,
                       Candidate *found, size_t *steps) {
    *steps = 0;
    for (size_t i = 0; i < kernels->count; i++) {
        if (!kernel_takes(kernels->items[i], device, shape, NULL))
            continue;
        ++*steps;
        *found = feasible_default(kernels->items[i], device, shape);
        if (feasible_runs(found, device, shape))
            return true;
    }
    Arena scratch = {0};
    KernelSpaces spaces = {0};
    for (size_t i = 0; i < kernels->count; i++) {
        if (kernel_takes(kernels->items[i], device, shape, NULL))
            PUSH(&scratch, &spaces,
                 kernel_space_create(&scratch, kernels->items[i], device, shape));
    }
    bool any = find_point(&scratch, &spaces, found, steps);
    arena_free(&scratch);
    return any;
}

// Of a kernel that has no candidate for the shape. The default's refusal is what explains most.
static void explain(Arena *arena, const Kernel *kernel, const Device *device, const Shape *shape,
                    Error *why) {
    if (!kernel_takes(kernel, device, shape, why))
        return;
    KernelSpace *kernel_space = kernel_space_create(arena, kernel, device, shape);
    const Candidate *fallback = &kernel_space->base;
    kernel_space->shape = NULL;
    kernel_space->space.listed = NULL;
    KernelSpaces whole = {0};
    PUSH(arena, &whole, kernel_space);
    Candidate any;
    bool empty = !find_point(arena, &whole, &any, &(size_t){0});
    Plan plan;
    if (candidate_explain(fallback, device, shape, why))
        plan_make(arena, fallback, &plan, why);
    error_set(why, STATUS_BAD_INPUT, "%s for the default, and %s",
              why->message ? why->message : "the launch is refused",
              empty ? "the space is empty: no values of 'params' meet all the constraints"
                    : "no other candidate suits the shape");
    const char *misfit = candidate_default_misfit(arena, kernel, shape);
    if (misfit)
        error_set(why, STATUS_BAD_INPUT, "%s: %s", why->message, misfit);
}

static bool check_shape(Arena *arena, const Objective *objective, const WeightedShape *entry,
                        const Device *device, Error *error) {
    Candidate found;
    if (kernel_space_find(&objective->kernels, device, &entry->shape, &found, &(size_t){0}))
        return true;
    const CapturedLaunch *launch = capture_find(objective->workload.op, &entry->shape);
    if (launch) {
        if (arch_number(launch->code->arch) == arch_number(device->arch))
            return true; // the search leaves it out, and says why
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: its PTX is for %s, and this is %s. Capture on the kind of GPU that you "
                    "tune on",
                    objective->path, launch->code->arch, device->arch);
    }
    Text reasons = {.arena = arena};
    Strings said = {0}; // kernels with one base manifest give the same reason
    for (size_t i = 0; i < objective->kernels.count; i++) {
        Error why = {0};
        explain(arena, objective->kernels.items[i], device, &entry->shape, &why);
        if (!strings_have(&said, why.message))
            text_printf(&reasons, "\n  %s", why.message);
        PUSH(arena, &said, arena_strdup(arena, why.message));
        error_clear(&why);
    }
    return FAIL(error, STATUS_BAD_INPUT,
                "%s:%d: shapes: no kernel can run %s%s on %s. Change the shape, or name a manifest "
                "that takes it under 'kernel'.%s",
                entry->file, entry->line, entry_is_band(entry) ? "the largest shape of " : "",
                entry_describe(arena, objective->workload.op, entry), device->arch,
                text_string(&reasons));
}

bool kernel_space_check_objective(Arena *arena, const Objective *objective, const Device *device,
                                  Error *error) {
    const Workload *workload = &objective->workload;
    for (size_t i = 0; i < workload->shapes.count; i++) {
        if (!check_shape(arena, objective, &workload->shapes.items[i], device, error))
            return false;
    }
    return true;
}
