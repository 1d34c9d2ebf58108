#include "search/run/state.h"

#include "base/clock.h"
#include "kernels/candidate/pass_flags.h"
#include "kernels/candidate/settings.h"
#include "kernels/candidate/source_flags.h"
#include "search/run/trials.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool search_stopped(const Search *search) {
    return search->options.stop && *search->options.stop;
}

// NULL while trials go on within the budget.
static const char *describe_wait(Arena *arena, const Search *search, size_t undecided) {
    static const double PATIENCE = 2;
    size_t required = builds_required(search->builds).pending;
    const SharedBuild *shared = builds_awaited(search->builds);
    if (shared && (required > 0 || clock_now() > search->advanced_at + PATIENCE))
        return arena_printf(arena, "%s to compile %s%s", shared_build_compiler(shared),
                            shared->candidate.kernel->name,
                            required > 0 ? arena_printf(arena, " (%zu required)", required) : "");
    if (clock_now() < search->options.deadline || undecided == 0)
        return NULL;
    size_t trials = trials_required(search);
    return trials > 0 ? arena_printf(arena, "required trials (%zu left)", trials)
                      : arena_printf(arena, "the shapes' shortest races (%zu left)", undecided);
}

double search_review_interval(const Search *search) {
    static const double SHORTEST = 0.05;
    static const double FOR_EACH_SHAPE = 2e-4;
    return fmax(SHORTEST, FOR_EACH_SHAPE * (double)search->shape_count);
}

void search_progress(Search *search) {
    const Observer *observer = &search->options.observer;
    if (!observer->progress || clock_now() < search->reported_at + search_review_interval(search))
        return;
    search->reported_at = clock_now();
    double best = 0;
    double defaults = 0;
    size_t undecided = 0;
    for (size_t i = 0; i < search->shape_count; i++) {
        const ShapeSearch *shape_search = &search->shapes[i];
        const Trial *fallback = shape_search_default(shape_search);
        if (shape_search->kernel_searches.count == 0)
            continue;
        undecided += !shape_search->winner.candidate;
        best +=
            shape_search->best ? shape_search->weight * shape_search->best->result->ns : INFINITY;
        defaults += fallback ? shape_search->weight * fallback->result->ns : INFINITY;
    }
    Progress *progress = &search->result->progress;
    progress->best_ns = isfinite(best) ? best : 0;
    progress->gain = progress->best_ns > 0 && isfinite(defaults) ? defaults / best : 0;
    if (progress->trials != search->reported_trials)
        search->advanced_at = search->reported_at;
    search->reported_trials = progress->trials;
    Arena scratch = {0};
    Progress report = *progress;
    report.awaited = describe_wait(&scratch, search, undecided);
    observer->progress(observer->context, &report);
    arena_free(&scratch);
}

void search_warn(Search *search, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *message = arena_vprintf(search->arena, format, args);
    va_end(args);
    const Observer *observer = &search->options.observer;
    if (observer->warn)
        observer->warn(observer->context, message);
}

void search_note(Search *search, const char *text) {
    if (text && *text != '\0' && !strings_have(&search->result->notes, text))
        PUSH(search->arena, &search->result->notes, text);
}

KernelSearch *shape_search_kernel(const ShapeSearch *shape_search, const char *kernel) {
    for (size_t i = 0; i < shape_search->kernel_searches.count; i++) {
        if (strcmp(shape_search->kernel_searches.items[i]->kernel_space->base.kernel->name,
                   kernel) == 0)
            return shape_search->kernel_searches.items[i];
    }
    return NULL;
}

size_t shape_search_sample(const ShapeSearch *shape_search, Shape shapes[MOST_SAMPLED]) {
    Box band = entry_box(shape_search->entry);
    shapes[0] = band.to;
    shapes[1] = shapes[2] = band.from;
    for (size_t i = 0; i < MAX_FIELDS; i++)
        shapes[2].field[i] += band.from.field[i] < band.to.field[i];
    return entry_is_band(shape_search->entry) ? MOST_SAMPLED : 1;
}

Trial *shape_search_default(const ShapeSearch *shape_search) {
    for (size_t i = 0; i < shape_search->defaults.count; i++) {
        if (trial_is_sound(shape_search->defaults.items[i]))
            return shape_search->defaults.items[i];
    }
    return NULL;
}

static int compare_times(const void *a, const void *b) {
    const Trial *left = *(Trial *const *)a;
    const Trial *right = *(Trial *const *)b;
    if (left->result->ns != right->result->ns)
        return left->result->ns < right->result->ns ? -1 : 1;
    int order = strcmp(left->shared->build.code.hex, right->shared->build.code.hex);
    return order != 0 ? order : strcmp(left->use.digest.hex, right->use.digest.hex);
}

Trial *shape_search_best_plain(const ShapeSearch *shape_search) {
    Trial *best = NULL;
    for (size_t i = 0; i < shape_search->trials.count; i++) {
        Trial *trial = shape_search->trials.items[i];
        if (trial_is_sound(trial) && trial->candidate.flags.count == 0 &&
            (!best || compare_times((const void *)&trial, (const void *)&best) < 0))
            best = trial;
    }
    return best;
}

bool shape_search_may_ship(const ShapeSearch *shape_search, const Trial *trial) {
    for (size_t i = 0; i < shape_search->allowed.count; i++) {
        if (shape_search->allowed.items[i] == trial)
            return true;
    }
    return shape_search->allowed.count == 0;
}

Trials trials_ranked(Arena *arena, const Trials *trials) {
    Trials ranking = {0};
    for (size_t i = 0; i < trials->count; i++) {
        if (trial_is_sound(trials->items[i]))
            PUSH(arena, &ranking, trials->items[i]);
    }
    if (ranking.count > 0)
        qsort(ranking.items, ranking.count, sizeof(Trial *), compare_times);
    return ranking;
}

Trials shape_search_ranking(Arena *arena, const ShapeSearch *shape_search) {
    Trials owners = {0};
    for (size_t i = 0; i < shape_search->trials.count; i++) {
        Trial *trial = shape_search->trials.items[i];
        if (trial_is_sound(trial) && trial->result->owner == trial &&
            !candidate_is_dependent(&trial->candidate))
            PUSH(arena, &owners, trial);
    }
    return trials_ranked(arena, owners.count > 0 ? &owners : &shape_search->dependents);
}

// What the cache, a recording or earlier controls hold may have been found without a cap, or for
// the anchor alone.
static bool takes_guards(const KernelSearch *kernel_search, const Candidate *candidate) {
    if (!pass_flags_guarded(candidate))
        return true;
    Shape shapes[MOST_SAMPLED];
    bool taken = kernel_search->twins_allowed;
    for (size_t i = shape_search_sample(kernel_search->shape_search, shapes); i-- > 0;)
        taken =
            taken && pass_flags_admit(candidate, kernel_search->kernel_space->device, &shapes[i]);
    return taken;
}

bool kernel_search_offers(const KernelSearch *kernel_search, const Candidate *candidate) {
    Point point;
    return (kernel_search->takes_passes || !candidate_has_passes(candidate)) &&
           build_axes_include(kernel_search->axes, candidate) &&
           kernel_space_point(kernel_search->kernel_space, candidate, &point) &&
           candidate_allowed(candidate, kernel_search->kernel_space->device) &&
           takes_guards(kernel_search, candidate);
}

bool kernel_search_parse(Arena *arena, const KernelSearch *kernel_search, const char *params,
                         const char *flags, Candidate *candidate) {
    Error other_space = {0};
    bool parsed =
        candidate_parse(arena, kernel_search->kernel_space->base.kernel,
                        kernel_search->shape_search->shape, params, flags, candidate, &other_space);
    error_clear(&other_space);
    return parsed && kernel_search_offers(kernel_search, candidate);
}

bool winner_same_code(const Winner *a, const Winner *b) {
    if (!digest_equal(&a->build->code, &b->build->code))
        return false;
    const Digest launches[] = {plan_digest(a->plan), plan_digest(b->plan)};
    return digest_equal(&launches[0], &launches[1]);
}
