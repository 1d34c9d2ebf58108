#include "search/measure/source_replay.h"

#include "kernels/capture.h"
#include "kernels/shape.h"

#include <string.h>

typedef struct {
    TimingSource source;
    Arena *arena;
} ReplaySource;

static bool trial(TimingSource *source, const Shape *shape, const Entrant *entrant, double best_ns,
                  Verdict *verdict, Samples *samples, Error *error) {
    (void)best_ns;
    const Record *record = recording_find(source->replaying, STAGE_TRIAL, shape, entrant);
    if (!record)
        return FAIL(error, STATUS_FAILED, "a candidate was tried that is not in the recording");
    *verdict = record->verdict;
    *samples = record->samples;
    return true;
}

static bool audit(TimingSource *source, Stage stage, const Shape *shape, const Entrant *entrant,
                  Verdict *verdict, Error *error) {
    (void)error;
    const Record *record = recording_find(source->replaying, stage, shape, entrant);
    *verdict = record ? record->verdict : (Verdict){OUTCOME_OK, ""};
    return true;
}

static bool vendor(TimingSource *source, Stage stage, const Shape *shape, VendorOffer *offer,
                   Error *error) {
    (void)error;
    const Recording *recording = source->replaying;
    Entrant first = {.vendor = RIVAL_VENDOR_FIRST};
    Entrant best = {.vendor = RIVAL_VENDOR_BEST};
    offer->available = recording_find_timed(recording, stage, shape, &first) != NULL;
    offer->first_is_best = recording_find_timed(recording, stage, shape, &best) == NULL;
    offer->detail = offer->available ? recording->vendor : "it is not in the recording";
    return true;
}

// Times in chains do not compare with times alone. So if only some entrants have them, all take
// those of their trials, provided that all have one.
static void fall_back_on_trials(const Recording *recording, const Shape *shape, Race *race) {
    for (size_t i = 0; i < race->count; i++) {
        const Record *record = recording_find(recording, STAGE_TRIAL, shape, &race->entrants[i]);
        if (!record || record->samples.count == 0)
            return;
    }
    race->chain = 0;
    for (size_t i = 0; i < race->count; i++)
        race->samples[i] =
            recording_find(recording, STAGE_TRIAL, shape, &race->entrants[i])->samples;
}

static bool run_race(TimingSource *source, const Shape *shape, Race *race, Error *error) {
    const Recording *recording = source->replaying;
    Arena *arena = ((ReplaySource *)source)->arena;
    race->samples = NEW_ARRAY(arena, Samples, race->count);
    race->energies = recording->metered ? NEW_ARRAY(arena, Samples, race->count) : NULL;
    race->verdict = (Verdict){OUTCOME_OK, ""};
    size_t chained = 0;
    for (size_t i = 0; i < race->count; i++) {
        const Record *record =
            recording_find_timed(recording, race->stage, shape, &race->entrants[i]);
        if (!record || (race->energies && record->energies.count == 0))
            return FAIL(error, STATUS_FAILED, "an entrant is not in the recording");
        race->samples[i] = record->samples;
        if (race->energies)
            race->energies[i] = record->energies;
        if (i == 0)
            race->chain = record->chain;
        chained += record->chain > 0;
    }
    if (chained > 0 && chained < race->count)
        fall_back_on_trials(recording, shape, race);
    return true;
}

bool source_replay(Arena *arena, const Recording *recording, const Objective *objective,
                   TimingSource **source, Error *error) {
    const Workload *workload = &objective->workload;
    const char *conditions = workload_conditions(arena, workload);
    if (!operation_same(recording->op, workload->op) ||
        strcmp(recording->conditions, conditions) != 0)
        return FAIL(error, STATUS_BAD_INPUT, "%s is of %s with %s, but %s asks for %s with %s",
                    recording->path, recording->op->name, recording->conditions, objective->path,
                    workload->op->name, conditions);
    Map recorded = {.arena = arena};
    for (size_t i = 0; i < recording->records.count; i++) {
        Record *record = recording->records.items[i];
        for (size_t j = 0; j < objective->kernels.count; j++) {
            if (record->stage == STAGE_TRIAL &&
                strcmp(record->kernel, objective->kernels.items[j]->name) == 0)
                map_put(&recorded, record->shape, strlen(record->shape), record);
        }
    }
    for (size_t i = 0; i < workload->shapes.count; i++) {
        const WeightedShape *entry = &workload->shapes.items[i];
        const char *key = shape_key(arena, workload->op, &entry->shape);
        if (map_get(&recorded, key, strlen(key)))
            continue;
        CapturedLaunch *launch = capture_find(workload->op, &entry->shape);
        if (launch && recorded.count > 0) {
            launch->left_out = "the recording has no trial of it";
            continue;
        }
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s:%d: shapes: %s has no trial of the objective's kernels on %s%s; tune it "
                    "on a GPU, with --record to replay it later",
                    entry->file, entry->line, recording->path,
                    shape_describe(arena, workload->op, &entry->shape),
                    entry_is_band(entry) ? ", where a band of the range ends" : "");
    }
    ReplaySource *replay = NEW(arena, ReplaySource);
    *replay = (ReplaySource){
        {recording->device, recording->timer, recording, trial, audit, vendor, run_race}, arena};
    *source = &replay->source;
    return true;
}
