#include "search/run/audit.h"

#include "kernels/shape.h"
#include "search/run/trials.h"

#include <inttypes.h>
#include <string.h>

struct Audits {
    Map ragged;  // verdicts, by code and plan
    Map advised; // names of the kernels whose missing condition has been looked for
};

Audits *audits_create(Arena *arena) {
    Audits audits = {{.arena = arena}, {.arena = arena}};
    return arena_copy(arena, &audits, sizeof audits);
}

static bool run_audit(Search *search, Stage stage, const Trial *trial, Verdict *verdict,
                      Error *error) {
    TimingSource *source = search->options.source;
    const Shape *shape = trial_shape(trial);
    Entrant entrant = trial_entrant(search, trial);
    if (!source->audit(source, stage, shape, &entrant, verdict, error))
        return false;
    if (search->options.recording)
        recording_add(search->options.recording, stage, shape, &entrant, *verdict, NULL);
    return true;
}

bool audit_trial(Search *search, Trial *trial, Error *error) {
    if (trial->result->audited)
        return true;
    // A trial from the cache may have come without its parent.
    if (!trial_issue(search, trial->kernel_search, &trial->candidate, ISSUE_REQUIRED, &trial,
                     error) ||
        !trials_await(search, error))
        return false;
    Verdict verdict = trial_check_parent(search, trial);
    if (verdict.outcome == OUTCOME_OK && !run_audit(search, STAGE_AUDIT, trial, &verdict, error))
        return false;
    trial->result->audited = true;
    trial->result->exact = verdict.exact;
    return verdict.outcome == OUTCOME_OK || trial_reject(search, trial, verdict, error);
}

// Makes one size of the tuned shape ever less round, until the candidate fails. `multiple` is then
// what that size must be a multiple of, and otherwise 1.
static bool find_multiple(Search *search, const Trial *trial, size_t field, int64_t *multiple,
                          Error *error) {
    enum {
        LARGEST_TILE = 256
    };
    TimingSource *source = search->options.source;
    const Shape *tuned = trial_shape(trial);
    Entrant entrant = trial_entrant(search, trial);
    int64_t size = tuned->field[field];
    *multiple = (size & -size) < LARGEST_TILE ? size & -size : LARGEST_TILE;
    for (; *multiple > 1 && !search_stopped(search); *multiple /= 2) {
        Shape shape = *tuned;
        shape.field[field] = size - *multiple / 2;
        Error invalid = {0};
        bool valid = search->op->validate(&shape, &invalid);
        error_clear(&invalid);
        Verdict verdict = {OUTCOME_OK};
        if (valid && !source->audit(source, STAGE_AUDIT, &shape, &entrant, &verdict, error))
            return false;
        if (verdict.outcome != OUTCOME_OK)
            return true;
    }
    *multiple = 1;
    return true;
}

static bool warn_narrowed(Search *search, const Trial *trial, const Verdict *verdict,
                          Error *error) {
    const Kernel *kernel = trial->candidate.kernel;
    Text conditions = {.arena = search->arena};
    // Finding the condition takes some seconds, so only a kernel's first such variant gets it.
    bool first = !map_get(&search->audits->advised, kernel->name, strlen(kernel->name));
    map_put(&search->audits->advised, kernel->name, strlen(kernel->name), search);
    for (size_t i = 0; first && i < search->op->field_count; i++) {
        int64_t multiple = 1;
        if (field_is_size(&search->op->fields[i]) &&
            !find_multiple(search, trial, i, &multiple, error))
            return false;
        if (multiple == 1)
            continue;
        text_separate(&conditions, ", ");
        text_printf(&conditions, "%s %% %" PRId64 " == 0", search->op->fields[i].name, multiple);
    }
    search_warn(search,
                "%s is right on the tuned shapes, but not on another that its 'requires' admits "
                "(%s on %s). The launcher will send it only the shapes that were verified. To lift "
                "that, add the missing condition to 'requires' in %s%s%s",
                trial_describe(search->arena, trial), outcome_label(verdict->outcome),
                verdict->detail, kernel->path, conditions.size > 0 ? "; this variant needs " : "",
                text_string(&conditions));
    return true;
}

bool audit_ragged(Search *search, const Trial *trial, bool *general, Error *error) {
    const Digest key[] = {trial->shared->build.code, plan_digest(&trial->plan)};
    Verdict *verdict = map_get(&search->audits->ragged, key, sizeof key);
    if (!verdict) {
        verdict = NEW(search->arena, Verdict);
        if (!run_audit(search, STAGE_RAGGED, trial, verdict, error) ||
            (verdict->outcome != OUTCOME_OK && !warn_narrowed(search, trial, verdict, error)))
            return false;
        map_put(&search->audits->ragged, key, sizeof key, verdict);
    }
    *general = verdict->outcome == OUTCOME_OK;
    return true;
}

static void narrow_if_same(Winner *winner, const Winner *wrong) {
    if (winner && winner->candidate)
        winner->tuned_only |= winner_same_code(winner, wrong);
}

void audit_narrow(Search *search, const Winner *wrong, Verdict verdict) {
    const Digest key[] = {wrong->build->code, plan_digest(wrong->plan)};
    map_put(&search->audits->ragged, key, sizeof key,
            arena_copy(search->arena, &verdict, sizeof verdict));
    for (size_t i = 0; i < search->shape_count; i++) {
        ShapeSearch *shape_search = &search->shapes[i];
        narrow_if_same(&shape_search->winner, wrong);
        narrow_if_same(shape_search->winner.twin, wrong);
        for (size_t j = 0; j < shape_search->serving.count; j++)
            narrow_if_same(shape_search->serving.items[j], wrong);
    }
}
