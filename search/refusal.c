#include "search/refusal.h"

#include "compile/precompiled.h"
#include "kernels/near_miss.h"
#include "kernels/shape.h"
#include "search/run/trials.h"

// The near misses of one kernel.
typedef struct {
    const Kernel *kernel; // NULL while there are none
    NearMiss worst;       // with a tolerance that all of them meet
} Misses;

static bool fail_with_cause(Search *search, const ShapeSearch *shape_search, Error *error) {
    size_t counts[OUTCOME_COUNT] = {0};
    const Trial *commonest = NULL;
    size_t failed = 0;
    for (size_t i = 0; i < shape_search->trials.count; i++) {
        const Trial *trial = shape_search->trials.items[i];
        if (!trial->result || trial->result->verdict.outcome == OUTCOME_OK)
            continue;
        failed++;
        size_t count = ++counts[trial->result->verdict.outcome];
        if (!commonest || count > counts[commonest->result->verdict.outcome])
            commonest = trial;
    }
    const char *shape = shape_describe(search->arena, search->op, shape_search->shape);
    if (!commonest && precompiled_in_use())
        return FAIL(error, STATUS_FAILED,
                    "the cache holds no code for %s on %s from the present sources; run `tunectl "
                    "precompile` again",
                    shape, search->device->arch);
    if (!commonest)
        return FAIL(error, STATUS_FAILED, "no candidate could be tried on %s%s", shape,
                    search->replaying ? ": the recording has none that the kernel now offers" : "");
    const Verdict *verdict = &commonest->result->verdict;
    if (commonest->shared && build_blames_machine(&commonest->shared->build))
        return FAIL(error, STATUS_FAILED,
                    "compiling failed on this machine for %zu of the %zu candidates on %s: %s",
                    counts[verdict->outcome], failed, shape, verdict->detail);
    return FAIL(error, STATUS_FAILED,
                "no candidate survived on %s. The most common cause, in %zu of %zu: %s (%s)", shape,
                counts[verdict->outcome], failed, outcome_label(verdict->outcome), verdict->detail);
}

// False if the verdict is no near miss.
static bool add_miss(Misses *misses, const Kernel *kernel, const Verdict *verdict) {
    NearMiss miss;
    if (!near_miss_read(verdict, &miss))
        return false;
    if (misses->kernel && misses->kernel != kernel)
        return true;
    miss.tolerance = near_miss_widen(miss.tolerance, misses->worst.tolerance);
    if (miss.largest >= misses->worst.largest)
        misses->worst = miss;
    misses->worst.tolerance = miss.tolerance;
    misses->kernel = kernel;
    return true;
}

// False if the shape has none. A built-in's tolerance is not the user's to set.
static bool add_misses(Search *search, const ShapeSearch *shape_search, Misses *misses) {
    const Trial *wrong = NULL;
    bool found = false;
    for (size_t i = 0; i < shape_search->trials.count; i++) {
        const Trial *trial = shape_search->trials.items[i];
        if (!trial->result || trial->result->verdict.outcome != OUTCOME_WRONG_VALUES ||
            trial->candidate.kernel->builtin)
            continue;
        wrong = wrong ? wrong : trial;
        found |= add_miss(misses, trial->candidate.kernel, &trial->result->verdict);
    }
    TimingSource *source = search->options.source;
    if (found || !wrong || !source)
        return found;
    // A cache may hold verdicts that were never given a size, so one is made again.
    Entrant entrant = trial_entrant(search, wrong);
    Verdict verdict;
    Error ignored = {0};
    found = source->audit(source, STAGE_AUDIT, shape_search->shape, &entrant, &verdict, &ignored) &&
            add_miss(misses, wrong->candidate.kernel, &verdict);
    error_clear(&ignored);
    return found;
}

static bool has_wrong_values(const ShapeSearch *shape_search) {
    for (size_t i = 0; i < shape_search->trials.count; i++) {
        const Measurement *result = shape_search->trials.items[i]->result;
        if (result && result->verdict.outcome == OUTCOME_WRONG_VALUES)
            return true;
    }
    return false;
}

// A manifest has one tolerance for all shapes, so it must also admit what passes now.
static Tolerance widen_to_usual(const Search *search, Tolerance tolerance) {
    for (size_t i = 0; i < search->shape_count; i++) {
        for (DataKind kind = 0; kind < DATA_COUNT; kind++)
            tolerance =
                near_miss_widen(tolerance, search->op->tolerance(search->shapes[i].shape, kind));
    }
    return tolerance;
}

bool refusal_explain(Search *search, const ShapeSearch *shape_search, Error *error) {
    Misses misses = {0};
    if (search->op->capture || !add_misses(search, shape_search, &misses))
        return fail_with_cause(search, shape_search, error);
    for (size_t i = 0; i < search->shape_count; i++) {
        const ShapeSearch *other = &search->shapes[i];
        if (other == shape_search || other->best || other->winner.candidate)
            continue;
        if (has_wrong_values(other) && !add_misses(search, other, &misses))
            return fail_with_cause(search, other, error); // no tolerance mends that one
    }
    Tolerance tolerance = widen_to_usual(search, misses.worst.tolerance);
    fail_with_cause(search, shape_search, error);
    return FAIL(error, STATUS_FAILED,
                "%s\nThe errors of %s look like rounding, as from sums in f16: on the shapes that "
                "fail, they reach %g where a typical element is %g. If that is precise enough, put "
                "this in %s:\n  tolerance: {relative: %g, absolute: %g}",
                error->message, misses.kernel->name, misses.worst.largest, misses.worst.typical,
                misses.kernel->path, tolerance.relative, tolerance.absolute);
}
