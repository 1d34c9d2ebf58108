#include "controls/evidence.h"

#include <math.h>

const char *const RIVAL_NAMES[RIVAL_COUNT] = {
    [RIVAL_DEFAULT] = "default",         [RIVAL_NO_FLAGS] = "no_flags",
    [RIVAL_UNCAPPED] = "uncapped",       [RIVAL_VENDOR_FIRST] = "vendor_first",
    [RIVAL_VENDOR_BEST] = "vendor_best", [RIVAL_DEFAULT_COMPILER] = "default_compiler",
    [RIVAL_NO_PASSES] = "no_passes",     [RIVAL_BEST_PLAIN] = "best_plain",
};

Evidence evidence_copy(Arena *arena, const Evidence *evidence) {
    Evidence copy = *evidence;
    copy.without = (Omissions){0};
    for (size_t i = 0; i < evidence->without.count; i++) {
        const Omission *omission = &evidence->without.items[i];
        PUSH(arena, &copy.without,
             (Omission){arena_strdup(arena, omission->setting), omission->comparison});
    }
    return copy;
}

static Timing read_timing(JsonReader *reader, const cJSON *object) {
    Timing time = {.median_ns = json_integer(reader, object, "median_ns", 0)};
    time.low_ns = json_integer(reader, object, "low_ns", 0);
    time.high_ns = json_integer(reader, object, "high_ns", time.low_ns);
    return time;
}

// Too few rounds leave an interval without an end.
static double read_ratio(JsonReader *reader, const cJSON *object, const char *key, double if_null) {
    const cJSON *value = json_member(reader, object, key);
    return cJSON_IsNull(value) ? if_null : json_real(reader, value, NULL);
}

static Speedup read_speedup(JsonReader *reader, const cJSON *object) {
    Speedup speedup = {.ratio = read_ratio(reader, object, "ratio", NAN)};
    speedup.low = read_ratio(reader, object, "low", NAN);
    speedup.high = read_ratio(reader, object, "high", INFINITY);
    if (speedup.low > speedup.high)
        json_fail(reader, object, "low is above high");
    return speedup;
}

// Of an object that may have none.
static Energy read_energy(JsonReader *reader, const cJSON *owner) {
    if (!json_optional(owner, "energy"))
        return (Energy){0};
    const cJSON *object = json_object(reader, owner, "energy");
    Energy energy = {.median_nj = json_integer(reader, object, "median_nj", 1)};
    energy.low_nj = json_integer(reader, object, "low_nj", 0);
    energy.high_nj = json_integer(reader, object, "high_nj", energy.low_nj);
    return energy;
}

static Comparison read_comparison(JsonReader *reader, const cJSON *object) {
    Comparison comparison = {true, read_timing(reader, json_object(reader, object, "time"))};
    comparison.speedup = read_speedup(reader, json_object(reader, object, "speedup"));
    comparison.energy = read_energy(reader, object);
    if (comparison.energy.median_nj > 0)
        comparison.energy_ratio = read_speedup(reader, json_object(reader, object, "energy_ratio"));
    return comparison;
}

void evidence_read(JsonReader *reader, const cJSON *row, Evidence *evidence) {
    evidence->rounds = json_integer(reader, row, "rounds", 0);
    evidence->chain = json_optional(row, "chain") ? json_integer(reader, row, "chain", 1) : 0;
    evidence->disturbed = json_bool(reader, row, "disturbed");
    evidence->time = read_timing(reader, json_object(reader, row, "time"));
    evidence->energy = read_energy(reader, row);
    for (size_t rival = 0; rival < RIVAL_COUNT; rival++) {
        const cJSON *comparison = json_optional(row, RIVAL_NAMES[rival]);
        if (comparison)
            evidence->rivals[rival] = read_comparison(reader, comparison);
    }
    if (json_optional(row, "from_parameters"))
        evidence->from_parameters =
            read_speedup(reader, json_object(reader, row, "from_parameters"));
    if (json_optional(row, "from_flags"))
        evidence->from_flags = read_speedup(reader, json_object(reader, row, "from_flags"));
    if (json_optional(row, "from_compiler"))
        evidence->from_compiler = read_speedup(reader, json_object(reader, row, "from_compiler"));
    const cJSON *without =
        json_optional(row, "without") ? json_array(reader, row, "without") : NULL;
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, without)
        PUSH(reader->arena, &evidence->without,
             (Omission){json_string(reader, item, "setting"), read_comparison(reader, item)});
}
