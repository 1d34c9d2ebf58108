#include "search/measure/evidence.h"

#include "search/measure/race_plan.h"

const char *const TIMED_NAMES[TIMED_COUNT] = {"chained", "alone", "mixed", "windows"};

bool race_recorded(TimingSource *source, Recording *recording, const Shape *shape, Race *race,
                   Error *error) {
    if (!source->race(source, shape, race, error))
        return false;
    for (size_t i = 0; recording && race->verdict.outcome == OUTCOME_OK && i < race->count; i++) {
        if (race->samples[i].count > 0)
            recording_add_raced(recording, shape, race, i);
    }
    return true;
}

// Of the entrant at `place` with the winner, who is the first.
static Comparison compare(const Race *race, size_t place) {
    const Samples *times = race->samples;
    const Samples *energies = race->energies;
    Comparison comparison = {true, stats_timing(&times[place]),
                             stats_speedup(&times[place], times)};
    if (energies) {
        comparison.energy = stats_energy(&energies[place]);
        comparison.energy_ratio = stats_speedup(&energies[place], energies);
    }
    return comparison;
}

static double score(const Race *race, const Comparison *comparison) {
    return race->energies ? comparison->energy_ratio.ratio : comparison->speedup.ratio;
}

enum {
    MOST_ENTRANTS = 1 + RIVAL_COUNT + MOST_OMISSIONS
};

typedef struct {
    Entrant entrants[MOST_ENTRANTS];
    const Entrant *originals[MOST_ENTRANTS];
    size_t count;
} Lineup;

// Gives its place. One that is several rivals runs once.
static size_t enter(Lineup *lineup, const Entrant *entrant) {
    size_t place = 0;
    while (place < lineup->count && lineup->originals[place] != entrant)
        place++;
    lineup->originals[place] = entrant;
    lineup->entrants[place] = *entrant;
    lineup->count += place == lineup->count;
    return place;
}

// Each step from the default to the winner is between two entrants of the race.
static void divide_gain(const Race *race, const size_t places[RIVAL_COUNT], Evidence *evidence) {
    const Samples *times[RIVAL_COUNT];
    for (Rival i = 0; i < RIVAL_COUNT; i++)
        times[i] = evidence->rivals[i].measured ? &race->samples[places[i]] : NULL;
    const Samples *plain = times[RIVAL_NO_FLAGS];
    const Samples *usual = times[RIVAL_DEFAULT_COMPILER];
    const Samples *parent = times[RIVAL_NO_PASSES];
    if (plain && times[RIVAL_DEFAULT])
        evidence->from_parameters = stats_speedup(times[RIVAL_DEFAULT], plain);
    if (plain && (usual || parent))
        evidence->from_flags = stats_speedup(plain, usual ? usual : parent);
    if (usual && parent)
        evidence->from_compiler = stats_speedup(usual, parent);
}

bool evidence_race(TimingSource *source, const Shape *shape, ReportRace *report, Error *error) {
    report->vendor = (VendorOffer){0};
    if (report->winner->candidate->kernel->op->vendor &&
        !source->vendor(source, STAGE_REPORT, shape, &report->vendor, error))
        return false;
    const Entrant first = {.vendor = RIVAL_VENDOR_FIRST};
    const Entrant best = {.vendor = RIVAL_VENDOR_BEST};
    Lineup lineup = {0};
    enter(&lineup, report->winner);
    size_t places[RIVAL_COUNT] = {0};
    Evidence *evidence = &report->evidence;
    *evidence = (Evidence){0};
    for (Rival i = 0; i < RIVAL_COUNT; i++) {
        const Entrant *rival = report->rivals[i];
        if (report->vendor.available && (i == RIVAL_VENDOR_FIRST || i == RIVAL_VENDOR_BEST))
            rival = i == RIVAL_VENDOR_FIRST || report->vendor.first_is_best ? &first : &best;
        places[i] = rival ? enter(&lineup, rival) : 0;
        evidence->rivals[i].measured = rival != NULL;
    }
    for (size_t i = 0; i < report->without.count; i++)
        enter(&lineup, report->omitted[i]);

    Race race = {STAGE_REPORT,   lineup.entrants, lineup.count,
                 report->rounds, report->alone,   report->chain};
    if (!race_recorded(source, report->recording, shape, &race, error))
        return false;
    report->verdict = race.verdict;
    if (race.verdict.outcome != OUTCOME_OK || race.samples[0].count == 0)
        return true;
    evidence->rounds = (int64_t)race.samples[0].count;
    evidence->chain = (int64_t)race.chain;
    evidence->disturbed = race.disturbed;
    evidence->time = stats_timing(&race.samples[0]);
    if (race.energies)
        evidence->energy = stats_energy(&race.energies[0]);
    for (Rival i = 0; i < RIVAL_COUNT; i++) {
        if (evidence->rivals[i].measured)
            evidence->rivals[i] = compare(&race, places[i]);
    }
    evidence->without = report->without;
    for (size_t i = 0; i < report->without.count; i++)
        evidence->without.items[i].comparison = compare(&race, enter(&lineup, report->omitted[i]));
    divide_gain(&race, places, evidence);
    // What won the library's heat may lose to its first choice now. It gets the better of the two.
    Comparison *rivals = evidence->rivals;
    if (score(&race, &rivals[RIVAL_VENDOR_FIRST]) < score(&race, &rivals[RIVAL_VENDOR_BEST]))
        rivals[RIVAL_VENDOR_BEST] = rivals[RIVAL_VENDOR_FIRST];
    return true;
}

Timed evidence_timed(const Controls *controls) {
    if (race_plan_is_sustained(race_plan_of(&controls->workload)))
        return TIMED_IN_WINDOWS;
    size_t chained = 0;
    for (size_t i = 0; i < controls->workload.shapes.count; i++)
        chained += controls->dispatch[i].evidence.chain > 0;
    if (chained == controls->workload.shapes.count)
        return TIMED_CHAINED;
    return chained == 0 ? TIMED_ALONE : TIMED_MIXED;
}
