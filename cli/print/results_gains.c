#include "cli/print/results.h"

#include "cli/print/label.h"
#include "kernels/candidate/fixed_sizes.h"
#include "kernels/candidate/settings.h"
#include "kernels/candidate/source_flags.h"

#include <stdio.h>
#include <string.h>

enum {
    FROM_PARAMETERS,
    FROM_FLAGS,
    FROM_COMPILER,
    FROM_PASSES,
    PART_COUNT
};

static const char *const PART_NAMES[PART_COUNT] = {"parameters", "flags", "compiler", "passes"};

// A part that is NULL has no share in the winner, or was not measured.
typedef struct {
    const Speedup *parts[PART_COUNT];
    bool divided; // the winner has more than parameters
    bool mixed;
} Division;

// Which parts the variant's flags belong to.
static void find_parts(const Variant *variant, bool has[PART_COUNT]) {
    Arena scratch = {0};
    char *rest = arena_strdup(&scratch, variant->flags);
    for (char *word = strsep(&rest, " "); word && *word != '\0'; word = strsep(&rest, " ")) {
        SettingKind kind = setting_kind(strsep(&word, "="));
        has[kind == SETTING_PASS       ? FROM_PASSES
            : kind == SETTING_COMPILER ? FROM_COMPILER
                                       : FROM_FLAGS] = true;
    }
    arena_free(&scratch);
}

static const Speedup *if_known(const Speedup *gain) {
    return gain->ratio > 0 ? gain : NULL;
}

static const Speedup *against(const Evidence *evidence, Rival rival) {
    return evidence->rivals[rival].measured ? &evidence->rivals[rival].speedup : NULL;
}

static Division divide(const Controls *controls, size_t shape) {
    const Evidence *evidence = &controls->dispatch[shape].evidence;
    const Variant *variant = &controls->variants.items[controls->dispatch[shape].variant];
    bool has[PART_COUNT] = {0};
    find_parts(variant, has);
    Division division = {.divided = *variant->flags != '\0'};
    const Speedup **parts = division.parts;
    // The last part is a gain over a rival, and the others are between two rivals.
    parts[FROM_PARAMETERS] =
        division.divided ? if_known(&evidence->from_parameters) : against(evidence, RIVAL_DEFAULT);
    parts[FROM_COMPILER] = has[FROM_PASSES] ? if_known(&evidence->from_compiler)
                                            : against(evidence, RIVAL_DEFAULT_COMPILER);
    parts[FROM_PASSES] = against(evidence, RIVAL_NO_PASSES);
    division.mixed = has[FROM_COMPILER] && !parts[FROM_COMPILER];
    if (has[FROM_FLAGS] && !division.mixed)
        parts[FROM_FLAGS] = has[FROM_COMPILER] || has[FROM_PASSES]
                                ? if_known(&evidence->from_flags)
                                : against(evidence, RIVAL_NO_FLAGS);
    return division;
}

// Whether some winner has another compiler whose gain is not known apart from that of its flags.
static bool are_mixed(const Controls *controls) {
    for (size_t i = 0; i < controls->workload.shapes.count; i++) {
        if (divide(controls, i).mixed)
            return true;
    }
    return false;
}

static bool has_part(const Controls *controls, size_t part) {
    bool has[PART_COUNT] = {0};
    for (size_t i = 0; i < controls->variants.count; i++)
        find_parts(&controls->variants.items[i], has);
    return has[part];
}

bool results_have_passes(const Controls *controls) {
    return has_part(controls, FROM_PASSES);
}

// `start` is a flag's name with its =.
static bool has_flag(const Controls *controls, const char *start) {
    for (size_t i = 0; i < controls->variants.count; i++) {
        if (strstr(controls->variants.items[i].flags, start))
            return true;
    }
    return false;
}

// The weighted time of the winners without the compiler and the passes, over their own.
static double weigh_compiler_and_passes(const Controls *controls) {
    double ours = 0;
    double theirs = 0;
    for (size_t i = 0; i < controls->workload.shapes.count; i++) {
        const Evidence *evidence = &controls->dispatch[i].evidence;
        const Speedup *gain = against(evidence, RIVAL_DEFAULT_COMPILER);
        gain = gain ? gain : against(evidence, RIVAL_NO_PASSES);
        double cost = controls->workload.shapes.items[i].weight * (double)evidence->time.median_ns;
        ours += cost;
        theirs += cost * (gain ? gain->ratio : 1);
    }
    return theirs / ours;
}

const char *results_gains_beyond_parameters(Arena *arena, const Controls *controls,
                                            const char *times) {
    Standing both = results_standing(controls, RIVAL_NO_FLAGS);
    Standing compiler = results_standing(controls, RIVAL_DEFAULT_COMPILER);
    Standing passes = results_standing(controls, RIVAL_NO_PASSES);
    if (both.shapes == 0)
        return NULL;
    bool mixed = are_mixed(controls);
    bool apart = compiler.shapes > 0 && !mixed;
    double from_passes = passes.shapes > 0 ? passes.weighted : 1;
    double beyond_flags = apart ? weigh_compiler_and_passes(controls) : from_passes;
    Text text = {.arena = arena};
    if (mixed || has_part(controls, FROM_FLAGS) || passes.shapes == 0)
        text_printf(&text, "%.3f%s from compiler flags%s%s%s", both.weighted / beyond_flags, times,
                    has_flag(controls, CONSTANTS_FLAG "=") ? " and constants" : "",
                    has_flag(controls, DEPENDENT_FLAG "=") ? " and dependent launch" : "",
                    mixed ? " and the compiler" : "");
    if (apart) {
        text_separate(&text, ", ");
        text_printf(&text, "%.3f%s from the compiler", beyond_flags / from_passes, times);
    }
    if (passes.shapes > 0) {
        text_separate(&text, ", ");
        text_printf(&text, "%.3f%s from passes", from_passes, times);
    }
    return text.data;
}

static const char *format_gain(Arena *arena, const Speedup *gain, const char *times) {
    return arena_printf(arena, "%.3f%s [%.3f, %.3f]", gain->ratio, times, gain->low, gain->high);
}

// NULL for a part that has no share in the winner.
static const char *format_part(Arena *arena, const Division *division, size_t part) {
    const Speedup *gain = division->parts[part];
    if (gain)
        return format_gain(arena, gain, "x");
    return division->mixed && (part == FROM_FLAGS || part == FROM_COMPILER) ? "not measured" : NULL;
}

typedef struct {
    const char *label;
    const char *cells[PART_COUNT];
} Row;

static void add_row(Table *table, const Row *row, const bool shown[PART_COUNT]) {
    table_add(table, "%s", row->label);
    for (size_t part = 0; part < PART_COUNT; part++) {
        if (shown[part])
            table_add(table, "%s", row->cells[part] ? row->cells[part] : "-");
    }
}

void results_print_gains(Arena *arena, const Controls *controls, const char **labels) {
    LIST(Row) rows = {0};
    bool shown[PART_COUNT] = {0};
    for (size_t i = 0; i < controls->workload.shapes.count; i++) {
        Division division = divide(controls, i);
        if (!labels[i] || !division.divided ||
            !against(&controls->dispatch[i].evidence, RIVAL_NO_FLAGS))
            continue;
        Row row = {labels[i]};
        for (size_t part = 0; part < PART_COUNT; part++) {
            row.cells[part] = format_part(arena, &division, part);
            shown[part] |= row.cells[part] != NULL;
        }
        PUSH(arena, &rows, row);
    }
    if (rows.count == 0)
        return;
    Row head = {"gain [95%]"};
    char align[PART_COUNT + 2] = "l";
    for (size_t part = 0, columns = 1; part < PART_COUNT; part++) {
        head.cells[part] = arena_printf(arena, "from %s", PART_NAMES[part]);
        if (shown[part])
            align[columns++] = 'r';
    }
    Table table = {arena, align};
    add_row(&table, &head, shown);
    for (size_t i = 0; i < rows.count; i++)
        add_row(&table, &rows.items[i], shown);
    table_print(&table);
    putchar('\n');
}

void results_add_gains_json(cJSON *row, const Controls *controls, size_t shape) {
    Division division = divide(controls, shape);
    cJSON *gains = cJSON_AddObjectToObject(row, "gains");
    for (size_t part = 0; part < PART_COUNT; part++) {
        const Speedup *gain = division.parts[part];
        if (gain)
            results_add_speedup_json(cJSON_AddObjectToObject(gains, PART_NAMES[part]), gain);
    }
}

static void add_pass_gain(Arena *arena, PassGains *gains, PassGain row,
                          const Comparison *comparison, const char *times) {
    if (!comparison->measured)
        return;
    bool metered = comparison->energy.median_nj > 0;
    row.gain =
        format_gain(arena, metered ? &comparison->energy_ratio : &comparison->speedup, times);
    PUSH(arena, gains, row);
}

PassGains results_pass_gains(Arena *arena, const Evidence *evidence, const char *times) {
    PassGains gains = {0};
    for (size_t i = 0; i < evidence->without.count; i++) {
        const Omission *omission = &evidence->without.items[i];
        size_t skipped = text_starts_with(omission->setting, PASS_PREFIX) ? strlen(PASS_PREFIX) : 0;
        add_pass_gain(arena, &gains,
                      (PassGain){label_settings(arena, omission->setting) + skipped, true},
                      &omission->comparison, times);
    }
    if (gains.count != 1)
        add_pass_gain(arena, &gains, (PassGain){"all its passes"},
                      &evidence->rivals[RIVAL_NO_PASSES], times);
    add_pass_gain(arena, &gains, (PassGain){"the winner, over the best without passes or flags"},
                  &evidence->rivals[RIVAL_BEST_PLAIN], times);
    return gains;
}

const char RESULTS_PASS_LEGEND[] = "A gain is over the winner without that pass. Passes that help "
                                   "only together each show their joint gain.";

void results_print_passes(Arena *arena, const Controls *controls, const char **labels) {
    Table table = {arena, "lrl"};
    table_add(&table, "shape");
    table_add(&table, "gain [95%%]");
    table_add(&table, "pass");
    size_t rows = 0;
    for (size_t i = 0; i < controls->workload.shapes.count; i++) {
        PassGains gains = results_pass_gains(arena, &controls->dispatch[i].evidence, "x");
        for (size_t j = 0; labels[i] && j < gains.count; j++, rows++) {
            table_add(&table, "%s", j == 0 ? labels[i] : "");
            table_add(&table, "%s", gains.items[j].gain);
            table_add(&table, "%s", gains.items[j].what);
        }
    }
    if (rows == 0)
        return;
    table_print(&table);
    printf("%s\n\n", RESULTS_PASS_LEGEND);
}
