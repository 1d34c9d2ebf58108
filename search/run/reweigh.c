#include "search/run/steps.h"

#include "controls/cache/revisions.h"
#include "search/run/trials.h"

#include <string.h>

enum {
    MOST_REVISIONS = 16
};

bool reweigh_has_trials(const Search *search) {
    for (size_t i = 0; i < search->shape_count; i++) {
        if (!search->shapes[i].best)
            return false;
    }
    return true;
}

static bool is_trial_of(const Variant *variant, const Trial *trial) {
    if (!digest_equal(&variant->code, &trial->shared->build.code))
        return false;
    Digest launch = plan_digest(&trial->plan);
    return digest_equal(&variant->launch, &launch);
}

static bool shipped(const Controls *controls, const Trial *trial) {
    for (size_t i = 0; i < controls->variants.count; i++) {
        if (is_trial_of(&controls->variants.items[i], trial))
            return true;
    }
    return false;
}

// The evidence is copied, since a revision from the cache is read into a scratch arena.
static void restore(Arena *arena, ShapeSearch *shape_search, const Trial *trial,
                    const Controls *earlier, const Dispatch *rule) {
    shape_search->winner = (Winner){&trial->candidate, &trial->shared->build, &trial->plan,
                                    earlier->variants.items[rule->variant].tuned_only,
                                    evidence_copy(arena, &rule->evidence)};
}

// The earlier winner stands, unless a member of the set that it never raced looks faster.
static void adopt(Search *search, const Controls *earlier, ShapeSearch *shape_search) {
    const Dispatch *rule = controls_decided(earlier, shape_search->entry);
    if (!rule)
        return;
    const Variant *variant = &earlier->variants.items[rule->variant];
    Trials ranking = trials_ranked(search->arena, &shape_search->allowed);
    for (size_t i = 0; i < ranking.count && shipped(earlier, ranking.items[i]); i++) {
        const Trial *trial = ranking.items[i];
        if (is_trial_of(variant, trial)) {
            restore(search->arena, shape_search, trial, earlier, rule);
            return;
        }
    }
}

// Returns whether every shape now has a winner.
static bool adopt_all(Search *search, const Controls *earlier) {
    bool all = true;
    for (size_t i = 0; i < search->shape_count; i++) {
        ShapeSearch *shape_search = &search->shapes[i];
        if (!shape_search->winner.candidate)
            adopt(search, earlier, shape_search);
        all = all && shape_search->winner.candidate;
    }
    return all;
}

// The trial of what the controls ship for the shape, if that was raced and is still what it was.
static Trial *earlier_winner(Arena *arena, const Controls *earlier,
                             const ShapeSearch *shape_search) {
    const Dispatch *rule = controls_decided(earlier, shape_search->entry);
    if (!rule)
        return NULL;
    const Variant *variant = &earlier->variants.items[rule->variant];
    const KernelSearch *kernel_search =
        shape_search_kernel(shape_search, earlier->kernels.items[variant->kernel].name);
    Candidate candidate;
    if (!kernel_search ||
        !kernel_search_parse(arena, kernel_search, variant->params, variant->flags, &candidate))
        return NULL;
    Trial *trial = trial_find(shape_search, &candidate);
    return trial_is_sound(trial) && is_trial_of(variant, trial) ? trial : NULL;
}

// Puts the earlier set in the place of the chosen one, if that leads it by no more than noise.
static bool adopt_close_set(Search *search, const Controls *earlier) {
    if (earlier->variants.count > (size_t)search->options.objective->workload.max_variants)
        return false;
    Trial **winners = NEW_ARRAY(search->arena, Trial *, search->shape_count);
    double chosen_cost = 0;
    double earlier_cost = 0;
    for (size_t i = 0; i < search->shape_count; i++) {
        const ShapeSearch *shape_search = &search->shapes[i];
        Trials chosen = trials_ranked(search->arena, &shape_search->allowed);
        winners[i] = earlier_winner(search->arena, earlier, shape_search);
        if (!winners[i] || chosen.count == 0)
            return false;
        chosen_cost += shape_search->weight * chosen.items[0]->result->ns;
        earlier_cost += shape_search->weight * winners[i]->result->ns;
    }
    if (MAX_VARIANTS_INCUMBENT * earlier_cost > chosen_cost)
        return false;
    for (size_t i = 0; i < search->shape_count; i++) {
        ShapeSearch *shape_search = &search->shapes[i];
        shape_search->allowed = (Trials){&winners[i], 1, 1};
        restore(search->arena, shape_search, winners[i], earlier,
                controls_decided(earlier, shape_search->entry));
    }
    return true;
}

static bool adopt_from(Search *search, const Controls *earlier) {
    return adopt_all(search, earlier) || adopt_close_set(search, earlier);
}

static bool measured_alike(Arena *arena, const Search *search, const Controls *revision) {
    const Controls *previous = search->options.previous;
    const char *conditions = workload_conditions(arena, &previous->workload);
    return !revision->replayed && !revision->edited && revision->workload.op == search->op &&
           text_same(workload_conditions(arena, &revision->workload), conditions) &&
           text_same(revision->timer, previous->timer) &&
           text_same(revision->vendor, previous->vendor);
}

// A revision that is damaged, or too new to read, is passed over.
static bool adopt_revision(Search *search, const CachedRevision *stored) {
    Arena scratch = {0};
    Error unreadable = {0};
    const char *text = NULL;
    Controls revision;
    bool all =
        cache_revision_text(search->options.cache, &scratch, stored->id, &text, &unreadable) &&
        controls_parse(&scratch, stored->path, (Bytes){text, strlen(text)}, &revision,
                       &unreadable) &&
        measured_alike(&scratch, search, &revision) && adopt_from(search, &revision);
    error_clear(&unreadable);
    arena_free(&scratch);
    return all;
}

bool reweigh_adopt(Search *search, Error *error) {
    const Controls *previous = search->options.previous;
    if (adopt_from(search, previous))
        return true;
    CachedRevisions revisions;
    if (!cache_revisions(search->options.cache, search->arena, &revisions, error))
        return false;
    size_t read = 0;
    for (size_t i = revisions.count; i-- > 0 && read < MOST_REVISIONS;) {
        const CachedRevision *stored = &revisions.items[i];
        if (!text_same(stored->gpu, search->device->name) ||
            !text_same(stored->name, previous->name))
            continue;
        read++;
        if (adopt_revision(search, stored))
            break;
    }
    return true;
}
