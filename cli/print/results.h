// Tables and JSON of what was measured, for search and bench.
//
// This folder has what more than one command prints. It formats, and decides nothing about a
// search. results.c has the rows for shapes and variants, with results_gains.c, results_energy.c
// and results_ranges.c for the parts that only some searches have. staleness.h words the verdict on
// controls, regression.h is the gate of `bench`, and diff_markdown.h is the comment for a pull
// request. progress.h draws the line of a running search, resources.h describes a build, label.h
// names shapes and ranges, and escape.h keeps users' text as text in HTML and Markdown.
#pragma once

#include "cli/frame/output.h"
#include "cli/frame/table.h"
#include "search/analysis/ranges.h"
#include "search/run/options.h"

// A rival's standing over the whole workload.
typedef struct {
    size_t shapes;   // on which it was raced
    double weighted; // its sum of weight x time, over the winners'
    double mean;     // the geometric mean of the speedups
    size_t wins;     // shapes on which it is significantly faster
} Standing;

Standing results_standing(const Controls *controls, Rival rival);
Standing results_energy_standing(const Controls *controls, Rival rival); // where that was measured

// The rivals that an operation's results show, in order: first what the user runs today, which is
// the vendor library if there is one, and last the default.
typedef struct {
    size_t count;
    Rival items[3];
    const char *names[3]; // "cuBLASLt first", "cuBLASLt best", and "default" or "original"
} ShownRivals;

ShownRivals results_rivals(Arena *arena, const Operation *op);

// Adds a cell such as "1.091x [1.083, 1.099]".
void results_add_ratio(Table *table, const Speedup *ratio);

// Adds a number with four decimals.
void results_add_ratio_json(cJSON *object, const char *key, double ratio);

// A name for each shape, less the choices that all of them share. A band has its anchor's.
const char **results_labels(Arena *arena, const Workload *workload);

// A row for each plain shape, then any energies, the variants, a row for each range and the totals.
// With `recorded`, the evidence is a new measurement, and each row also says how far it is from
// that one. The tables are then not new, so anchors get rows and ranges none.
void results_print(Arena *arena, const Controls *controls, const Dispatch *recorded);

// Adds "gpu", "sms", "regime", "timing", "shapes", "variants" and "total".
void results_add_json(cJSON *object, const Controls *controls, const Dispatch *recorded);

// Parts of those: one shape's times and rivals, and "speedup" with its "_low" and "_high".
void results_add_evidence_json(cJSON *row, const Operation *op, const Shape *shape,
                               const Evidence *evidence);
void results_add_speedup_json(cJSON *object, const Speedup *speedup);

// How the figures were timed, in a few words; NULL if that was in windows.
const char *results_timing(const Controls *controls);

// What a reader of the figures must know, as sentences with none of the user's text in them.
Strings results_caveats(Arena *arena, const Controls *controls);

// Warns if throttling or another process touched any of the figures.
void results_warn(const Controls *controls);

void failures_print(Arena *arena, const FailureTally failures[OUTCOME_COUNT]);
cJSON *failures_json(const FailureTally failures[OUTCOME_COUNT]);

// --- results_gains.c: a winner's gain, divided among parameters, flags, compiler and passes ---

// A row for each shape whose winner has flags or another compiler, and an empty line; or nothing.
// A shape whose label is NULL is left out.
void results_print_gains(Arena *arena, const Controls *controls, const char **labels);

// Adds "gains", with those of the four that were measured.
void results_add_gains_json(cJSON *row, const Controls *controls, size_t shape);

// The weighted gain, as "1.020x from compiler flags, 1.011x from the compiler", with `times` for
// the x. NULL if no winner has either.
const char *results_gains_beyond_parameters(Arena *arena, const Controls *controls,
                                            const char *times);

bool results_have_passes(const Controls *controls); // in any variant

// What one pass of a winner gives, or all of them.
typedef struct {
    const char *what; // a setting, as in "order=reverse:y", or else words
    bool is_setting;
    const char *gain; // in what is minimized: "1.041x [1.039, 1.044]"
} PassGain;

typedef LIST(PassGain) PassGains;

// One for each pass, then one for all if there are several, and then the winner's gain over the
// best candidate without passes or flags. None if the winner has no passes.
PassGains results_pass_gains(Arena *arena, const Evidence *evidence, const char *times);

// A sentence on how to read those.
extern const char RESULTS_PASS_LEGEND[];

// A table of those, as results_print_gains prints its own.
void results_print_passes(Arena *arena, const Controls *controls, const char **labels);

// --- results_energy.c: each prints nothing if no energy was measured ---

// A table of joules per call, and a blank line. A shape whose label is NULL is left out.
void results_print_energy(Arena *arena, const Controls *controls, const char **labels);

void results_print_energy_totals(const Controls *controls);

// --- results_launches.c: for controls of a capture; the last two do nothing with others ---

// "same bits" or "within 1.5%": how a launch's winner matches the original.
const char *results_launch_match(Arena *arena, const Operation *op, const Shape *shape);

// Sentences on how exactly the winners were checked, and on the launches that were left out. They
// hold the user's text.
Strings results_launch_notes(Arena *arena, const Controls *controls);

// Adds "left_out", and each launch's name, grid and tolerances among the object's "shapes".
void results_add_launches_json(cJSON *object, const Controls *controls);

// --- results_ranges.c: it prints and adds nothing if there are no ranges ---

// A row for each family's range, and a blank line.
void results_print_ranges(Arena *arena, const Controls *controls, const Ranges *ranges);

void results_print_range_totals(Arena *arena, const Controls *controls, const Ranges *ranges);

// Adds "ranges", and a "table" to each band among the object's "shapes".
void results_add_ranges_json(cJSON *object, const Controls *controls);

// Parts of that. A box is spelt as a band is: its largest shape, with "from".
cJSON *results_box_json(const Operation *op, const Box *box);
cJSON *results_range_json(const Operation *op, const FamilyRange *family);
void results_add_range_summary_json(cJSON *object, const Operation *op,
                                    const RangeSummary *summary);

// "12.5%", which is "0%" or "100%" only if that is exact.
const char *results_share(Arena *arena, double share);

// "1.071" with `times` after it; `none` for a speedup that is not known.
const char *results_speedup(Arena *arena, double speedup, const char *times, const char *none);
