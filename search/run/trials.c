#include "search/run/trials.h"

#include "base/clock.h"
#include "controls/cache/trials.h"
#include "kernels/candidate/settings.h"
#include "kernels/candidate/source_flags.h"
#include "kernels/shape.h"

#include <math.h>
#include <string.h>

struct TrialQueue {
    Trials ready; // compiled, and waiting for the GPU
    size_t next_ready;
    Trials deferred; // spilling or serialised: tried only when nothing else is left
    size_t unfinished;
    size_t required_unfinished;
    const char *conditions; // by which the cache knows these trials
    Map plans;              // by candidate and form, since one may be tried on thousands of shapes
};

TrialQueue *trial_queue_create(Arena *arena, const Workload *workload) {
    TrialQueue *queue = NEW(arena, TrialQueue);
    queue->conditions = race_plan_trial_conditions(arena, workload);
    queue->plans.arena = arena;
    return queue;
}

size_t trials_unfinished(const Search *search) {
    return search->queue->unfinished;
}

size_t trials_required(const Search *search) {
    return search->queue->required_unfinished;
}

size_t trials_ready(const Search *search) {
    return search->queue->ready.count - search->queue->next_ready;
}

Trial *trials_take_deferred(Search *search) {
    Trials *deferred = &search->queue->deferred;
    return deferred->count > 0 ? deferred->items[--deferred->count] : NULL;
}

typedef struct {
    Digest code;
    Digest launch;
} MeasurementKey;

static MeasurementKey measurement_key(const Trial *trial) {
    return (MeasurementKey){trial->shared->build.code, trial->use.digest};
}

static Measurement *known_result(const Trial *trial) {
    MeasurementKey key = measurement_key(trial);
    return map_get(&trial->kernel_search->shape_search->measurements, &key, sizeof key);
}

static Measurement *new_result(Search *search, Verdict verdict, Samples samples) {
    Measurement *result = NEW(search->arena, Measurement);
    bool sound = verdict.outcome == OUTCOME_OK;
    *result = (Measurement){verdict, samples, sound ? stats_median(&samples) : INFINITY};
    return result;
}

void trials_remember(Search *search, ShapeSearch *shape_search, const CachedTrial *cached) {
    if (cached->outcome == OUTCOME_OK && cached->sample_count == 0)
        return;
    size_t size = cached->sample_count * sizeof(int64_t);
    Samples samples = {arena_copy(search->arena, cached->samples_ns, size), cached->sample_count};
    Verdict verdict = {cached->outcome, arena_strdup(search->arena, cached->detail)};
    MeasurementKey key = {cached->code, cached->launch};
    map_put(&shape_search->measurements, &key, sizeof key, new_result(search, verdict, samples));
}

static const char *describe(Arena *arena, const Candidate *candidate) {
    Text text = {.arena = arena};
    const char *parts[] = {candidate->kernel->name, candidate_params_text(arena, candidate),
                           candidate_flags_text(arena, candidate)};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (*parts[i] != '\0')
            text_printf(&text, "%s%s", i > 0 ? " " : "", parts[i]);
    }
    return text_string(&text);
}

const char *trial_describe(Arena *arena, const Trial *trial) {
    return describe(arena, &trial->candidate);
}

const char *trial_key(Arena *arena, const Trial *trial) {
    const Candidate *candidate = &trial->candidate;
    return arena_printf(arena, "%s\n%s", describe(arena, candidate),
                        shape_key(arena, candidate->kernel->op, &candidate->form));
}

// NULL unless the trial has a parent whose code has compiled.
static const Build *parent_build(const Trial *trial) {
    const SharedBuild *shared = trial->parent ? trial->parent->shared : NULL;
    return shared && shared->ready && shared->build.outcome == OUTCOME_OK ? &shared->build : NULL;
}

Entrant trial_entrant(Search *search, const Trial *trial) {
    if (!trial->shared)
        return (Entrant){&trial->candidate};
    Arena *arena = search->arena;
    Entrant entrant = {&trial->candidate,
                       build_program(arena, &trial->shared->build, &trial->plan)};
    if (parent_build(trial)) {
        Program program = build_program(arena, parent_build(trial), &trial->parent->plan);
        entrant.parent = arena_copy(arena, &program, sizeof program);
    }
    return entrant;
}

const char *trials_conditions(Arena *arena, const Search *search, const Kernel *kernel) {
    return cache_conditions(arena, search->queue->conditions,
                            kernel->has_tolerance ? &kernel->tolerance : NULL);
}

static bool save(Search *search, const Trial *trial, const Measurement *result, Error *error) {
    if (!search->options.cache)
        return true;
    Arena scratch = {0};
    CachedTrial cached = {
        .gpu = search->device->name,
        .conditions = trials_conditions(&scratch, search, trial->candidate.kernel),
        .op = search->op->name,
        .shape = shape_key(&scratch, search->op, trial_shape(trial)),
        .code = trial->shared->build.code,
        .launch = trial->use.digest,
        .kernel = trial->candidate.kernel->name,
        .params = candidate_params_text(&scratch, &trial->candidate),
        .flags = candidate_flags_text(&scratch, &trial->candidate),
        .outcome = result->verdict.outcome,
        .detail = result->verdict.detail,
        .samples_ns = result->samples.items,
        .sample_count = result->samples.count,
    };
    bool ok = cache_put_trial(search->options.cache, &cached, error);
    arena_free(&scratch);
    return ok;
}

static void count_failure(Search *search, const Trial *trial) {
    const Verdict *verdict = &trial->result->verdict;
    FailureTally *tally = &search->result->failures[verdict->outcome];
    Arena *arena = search->arena;
    search->result->progress.failed++;
    if (tally->count++ == 0)
        tally->example =
            arena_printf(arena, "%s on %s: %s", trial_describe(arena, trial),
                         shape_describe(arena, search->op, trial_shape(trial)), verdict->detail);
}

// Strategies see only parameters; the rest is searched apart, around the leaders.
static void teach(const Trial *trial, double ns, bool followers_too) {
    const KernelSearch *kernel_search = trial->kernel_search;
    Point point;
    if (trial->candidate.flags.count > 0 ||
        !kernel_space_point(kernel_search->kernel_space, &trial->candidate, &point))
        return;
    strategy_observe(kernel_search->strategy, &point, ns);
    for (size_t i = 0; followers_too && i < kernel_search->followers.count; i++) {
        const Follower *follower = &kernel_search->followers.items[i];
        strategy_recall(follower->kernel_search->strategy, follower->prior, &point, ns);
    }
}

static void keep_if_better(Trial **best, Trial *trial) {
    if (!trial_is_sound(trial))
        return;
    bool dependent = candidate_is_dependent(&trial->candidate);
    bool alike = *best && candidate_is_dependent(&(*best)->candidate) == dependent;
    if (alike ? trial->result->ns < (*best)->result->ns : !*best || !dependent)
        *best = trial;
}

// A trial cannot tell what a dependent launch gains, so such a form ranks as its base does.
static void rank_with_bases(const ShapeSearch *shape_search) {
    Arena scratch = {0};
    for (size_t i = 0; i < shape_search->dependents.count; i++) {
        Trial *form = shape_search->dependents.items[i];
        if (!form->base) {
            Candidate base = candidate_base(&scratch, &form->candidate);
            form->base = trial_find(shape_search, &base);
        }
        if (trial_is_sound(form) && trial_is_sound(form->base))
            form->result->ns = form->base->result->ns;
    }
    arena_free(&scratch);
}

static void finish(Search *search, Trial *trial, Measurement *result) {
    KernelSearch *kernel_search = trial->kernel_search;
    Progress *progress = &search->result->progress;
    trial->result = result;
    kernel_search->finished++;
    if (result->owner) {
        progress->duplicates++;
    } else if (result->verdict.outcome != OUTCOME_PASS_REFUSED) { // which is no candidate at all
        result->owner = trial;
        progress->trials++;
        progress->with_passes += candidate_has_passes(&trial->candidate);
        if (!trial_is_sound(trial))
            count_failure(search, trial);
    }
    rank_with_bases(kernel_search->shape_search);
    teach(trial, result->ns, true);
    keep_if_better(&kernel_search->best, trial);
    keep_if_better(&kernel_search->shape_search->best, trial);
    if (search->options.recording) {
        Entrant entrant = trial_entrant(search, trial);
        recording_add(search->options.recording, STAGE_TRIAL, kernel_search->shape_search->shape,
                      &entrant, result->verdict, &result->samples);
    }
}

static void finish_known(Search *search, Trial *trial, Measurement *result) {
    search->result->progress.cached += !result->owner;
    finish(search, trial, result);
}

static void set_required(Search *search, Trial *trial) {
    search->queue->required_unfinished += trial->queued && !trial->required;
    trial->required = true;
}

static void enqueue(Search *search, Trial *trial) {
    trial->queued = true;
    search->queue->unfinished++;
    search->queue->required_unfinished += trial->required;
    if (trial->shared->ready)
        PUSH(search->arena, &search->queue->ready, trial);
    else
        PUSH(search->arena, &trial->shared->waiting, trial);
}

static void dequeue(Search *search, Trial *trial) {
    trial->queued = false;
    search->queue->unfinished--;
    search->queue->required_unfinished -= trial->required;
}

static bool find_plan(Search *search, Trial *trial, Error *error) {
    Plan *plan = &trial->plan;
    Arena scratch = {0};
    const char *key = trial_key(&scratch, trial);
    const Plan *known = map_get(&search->queue->plans, key, strlen(key));
    bool ok = known || plan_make(search->arena, &trial->candidate, plan, error);
    if (known)
        *plan = *known;
    else if (ok)
        map_put(&search->queue->plans, key, strlen(key),
                arena_copy(search->arena, plan, sizeof *plan));
    arena_free(&scratch);
    return ok;
}

static BuildPolicy build_policy(const Trial *trial) {
    return trial->required ? BUILD_REQUIRED : BUILD_COMPILE;
}

// Works out the launch and finds the code. Leaves `shared` NULL, and says why, if it cannot run.
static bool equip(Search *search, Trial *trial, Issue issue, Error *refusal, Error *error) {
    const Shape *shape = trial_shape(trial);
    if (!find_plan(search, trial, refusal) ||
        !plan_admits(&trial->plan, search->op, shape, search->device, &trial->use, refusal))
        return true;
    BuildPolicy policy = issue == ISSUE_REMEMBERED ? BUILD_IF_AT_HAND : build_policy(trial);
    if (builds_find(search->builds, &trial->candidate, shape, policy, &trial->shared, error))
        return true;
    if (error->status != STATUS_BAD_INPUT)
        return false;
    error_set(refusal, STATUS_BAD_INPUT, "%s", error->message); // an expression of its parameters
    error_clear(error);
    return true;
}

static bool issue_parent(Search *search, Trial *trial, Issue issue, Error *error) {
    if (!candidate_has_passes(&trial->candidate))
        return true;
    Candidate parent = candidate_parent(search->arena, &trial->candidate);
    if (!trial_issue(search, trial->kernel_search, &parent, issue, &trial->parent, error))
        return false;
    if (trial->parent)
        trial->parent->vouched = true;
    return true;
}

static bool start(Search *search, KernelSearch *kernel_search, const Candidate *candidate,
                  Issue issue, Trial **started, Error *error) {
    Trial trial = {kernel_search, *candidate, .required = issue == ISSUE_REQUIRED};
    Error refusal = {0};
    bool ok = equip(search, &trial, issue, &refusal, error);
    bool wanted = trial.shared ? issue != ISSUE_REMEMBERED || known_result(&trial)
                               : issue == ISSUE_PROPOSED && refusal.message;
    ok = ok && (!wanted || !trial.shared || issue_parent(search, &trial, issue, error));
    if (ok && wanted) {
        *started = arena_copy(search->arena, &trial, sizeof trial);
        PUSH(search->arena, &kernel_search->shape_search->trials, *started);
        if (candidate_is_dependent(candidate))
            PUSH(search->arena, &kernel_search->shape_search->dependents, *started);
        const char *key = describe(search->arena, candidate);
        map_put(&kernel_search->shape_search->by_candidate, key, strlen(key), *started);
        kernel_search->issued++;
        if (trial.shared)
            map_put(&kernel_search->builds_tried, &trial.shared->key, sizeof trial.shared->key,
                    trial.shared);
        Point point;
        if (candidate->flags.count == 0 &&
            kernel_space_point(kernel_search->kernel_space, candidate, &point))
            strategy_claim(kernel_search->strategy, &point);
        if (!trial.shared) {
            Verdict verdict = {OUTCOME_LAUNCH_REFUSED,
                               arena_strdup(search->arena, refusal.message)};
            finish(search, *started, new_result(search, verdict, (Samples){0}));
        } else if (issue == ISSUE_REMEMBERED) {
            finish_known(search, *started, known_result(&trial));
        } else {
            enqueue(search, *started);
        }
    }
    error_clear(&refusal);
    return ok;
}

Trial *trial_find(const ShapeSearch *shape_search, const Candidate *candidate) {
    Arena scratch = {0};
    const char *key = describe(&scratch, candidate);
    Trial *trial = map_get(&shape_search->by_candidate, key, strlen(key));
    arena_free(&scratch);
    return trial;
}

bool trial_issue(Search *search, KernelSearch *kernel_search, const Candidate *candidate,
                 Issue issue, Trial **trial, Error *error) {
    *trial = trial_find(kernel_search->shape_search, candidate);
    if (!*trial)
        return start(search, kernel_search, candidate, issue, trial, error);
    if (!(*trial)->shared) // its launch was refused
        return true;
    if (!issue_parent(search, *trial, issue, error))
        return false;
    if ((*trial)->result || issue == ISSUE_REMEMBERED)
        return true;
    if (issue == ISSUE_REQUIRED)
        set_required(search, *trial);
    if ((*trial)->queued && (issue != ISSUE_REQUIRED || (*trial)->shared->ready))
        return true;
    // It was deferred or given up and is wanted after all, or its code has become urgent.
    if (!builds_find(search->builds, candidate, kernel_search->shape_search->shape,
                     build_policy(*trial), &(*trial)->shared, error))
        return false;
    if (!(*trial)->queued)
        enqueue(search, *trial);
    return true;
}

// Whether ptxas's report is much worse than for the best so far, so that others should go first.
static bool looks_slow(const Trial *trial) {
    enum {
        HARMLESS_SPILL = 128
    };
    const Trial *best = trial->kernel_search->best;
    if (!best || trial->required || trial->vouched || trial->deferred)
        return false;
    const Build *build = &trial->shared->build;
    const Build *leader = &best->shared->build;
    return build->notes.count > leader->notes.count ||
           build->spill_bytes > HARMLESS_SPILL + 4 * leader->spill_bytes;
}

Verdict trial_check_parent(const Search *search, const Trial *trial) {
    if (search->replaying || !candidate_has_passes(&trial->candidate) || parent_build(trial))
        return (Verdict){OUTCOME_OK, ""};
    return (Verdict){OUTCOME_PASS_REFUSED,
                     "without its passes it cannot run, so there are no bits to compare"};
}

// What can be said against a trial without the GPU.
static Verdict screen(Search *search, const Trial *trial) {
    const Build *build = &trial->shared->build;
    Verdict verdict = {build->outcome, build->summary};
    if (build->outcome == OUTCOME_OK && !search->replaying)
        verdict.outcome = build_check_launch(search->arena, build, &trial->plan, &trial->use,
                                             search->device, &verdict.detail);
    return verdict.outcome == OUTCOME_OK ? trial_check_parent(search, trial) : verdict;
}

static bool measure(Search *search, Trial *trial, Error *error) {
    ShapeSearch *shape_search = trial->kernel_search->shape_search;
    TimingSource *source = search->options.source;
    Entrant entrant = trial_entrant(search, trial);
    double best_ns = shape_search->best ? shape_search->best->result->ns : INFINITY;
    Verdict verdict;
    Samples samples;
    if (!source->trial(source, shape_search->shape, &entrant, best_ns, &verdict, &samples, error))
        return false;
    Measurement *result = new_result(search, verdict, samples);
    MeasurementKey key = measurement_key(trial);
    // A recorded compile error has no code, and changed bits say nothing of the same code
    // elsewhere.
    if (key.code.hex[0] != '\0' && verdict.outcome != OUTCOME_CHANGED_BITS)
        map_put(&shape_search->measurements, &key, sizeof key, result);
    finish(search, trial, result);
    return save(search, trial, result, error);
}

bool trials_collect(Search *search, double wait, Error *error) {
    // Only the first is waited for.
    for (SharedBuild *shared = builds_take(search->builds, wait); shared;
         shared = builds_take(search->builds, 0)) {
        search->result->progress.compiled++;
        for (size_t i = 0; i < shared->waiting.count; i++)
            PUSH(search->arena, &search->queue->ready, shared->waiting.items[i]);
        shared->waiting.count = 0;
        if (!builds_store(search->builds, shared, error))
            return false;
    }
    return true;
}

bool trials_run_next(Search *search, Trial **ran, Error *error) {
    TrialQueue *queue = search->queue;
    Trial *trial = trials_ready(search) > 0 ? queue->ready.items[queue->next_ready++] : NULL;
    *ran = trial;
    if (!trial)
        return true;
    SharedBuild *parent = trial->parent ? trial->parent->shared : NULL;
    if (parent && parent->compiling) {
        PUSH(search->arena, &parent->waiting, trial);
        return true;
    }
    dequeue(search, trial);
    Verdict verdict = screen(search, trial);
    if (verdict.outcome != OUTCOME_OK) {
        finish(search, trial, new_result(search, verdict, (Samples){0}));
    } else if (known_result(trial)) {
        finish_known(search, trial, known_result(trial));
    } else if (!search->options.source) {
        return true; // it stays without a result
    } else if (looks_slow(trial)) {
        trial->deferred = true;
        teach(trial, INFINITY, false);
        PUSH(search->arena, &search->queue->deferred, trial);
    } else if (!measure(search, trial, error)) {
        return false;
    }
    search_progress(search);
    return true;
}

static void abandon(Search *search) {
    builds_cancel(search->builds);
    search->queue->next_ready = search->queue->ready.count;
    for (size_t i = 0; i < search->shape_count && search->queue->unfinished > 0; i++) {
        const Trials *trials = &search->shapes[i].trials;
        for (size_t j = 0; j < trials->count; j++) {
            if (trials->items[j]->queued)
                dequeue(search, trials->items[j]);
        }
    }
}

bool trials_drain(Search *search, double deadline, Error *error) {
    static const double WAIT = 0.05;
    TrialQueue *queue = search->queue;
    bool late = false;
    while (!search_stopped(search) && queue->unfinished + builds_pending(search->builds) > 0) {
        if (!late && clock_now() >= deadline) {
            late = true;
            builds_drop_optional(search->builds);
        }
        if (late && queue->required_unfinished == 0)
            break;
        Trial *next = trials_ready(search) > 0 ? queue->ready.items[queue->next_ready] : NULL;
        if (next && late && !next->required)
            dequeue(search, queue->ready.items[queue->next_ready++]);
        else if (!trials_run_next(search, &next, error))
            return false;
        if (!trials_collect(search, next ? 0 : WAIT, error))
            return false;
        search_progress(search);
    }
    abandon(search);
    return true;
}

bool trials_await(Search *search, Error *error) {
    static const double WAIT = 0.05;
    while (!search_stopped(search) && search->queue->required_unfinished > 0) {
        Trial *ran = NULL;
        if (!trials_run_next(search, &ran, error) || !trials_collect(search, ran ? 0 : WAIT, error))
            return false;
        search_progress(search);
    }
    return true;
}

bool trial_reject(Search *search, Trial *trial, Verdict verdict, Error *error) {
    Measurement *result = trial->result;
    *result = (Measurement){verdict, .ns = INFINITY, .owner = result->owner};
    count_failure(search, trial);
    ShapeSearch *shape_search = trial->kernel_search->shape_search;
    Trials ranking = shape_search_ranking(search->arena, shape_search);
    shape_search->best = ranking.count > 0 ? ranking.items[0] : NULL;
    return verdict.outcome == OUTCOME_PASS_REFUSED || save(search, trial, result, error);
}
