#include "cli/print/diff_markdown.h"

#include "cli/print/diff_cells.h"
#include "cli/print/diff_ranges.h"
#include "cli/print/escape.h"
#include "cli/print/label.h"
#include "cli/print/results.h"

#include <inttypes.h>
#include <stdio.h>

// So that the text fits in a comment, which GitHub limits to 65,536 characters.
enum {
    MOST_ROWS = 60,             // of each table
    MOST_ROWS_WITH_RANGES = 25, // which have two more tables
};

static const char *const SHAPE_LABELS[METRIC_COUNT][SHAPE_CHANGE_COUNT] = {
    [METRIC_TIME] = {"faster", "slower", "no clear change", "not comparable", "added", "removed",
                     "same code", "other band or table"},
    [METRIC_ENERGY] = {"less energy", "more energy", "no clear change", "not comparable", "added",
                       "removed", "same code", "other band or table"},
};

// What a reviewer should see first.
static const ShapeChange ORDER[] = {SHAPE_WORSE, SHAPE_BETTER, SHAPE_UNJUDGED, SHAPE_LEVEL,
                                    SHAPE_TABLE, SHAPE_ADDED,  SHAPE_REMOVED,  SHAPE_SAME};

typedef struct {
    Arena *arena;
    const Diff *diff;
    const char **labels;
    const char *vendor;
    Metric metric;
    size_t most_rows;
    Labeller labeller;
    ShownRivals rivals;
} Page;

static const char *stress_of(ShapeChange change) {
    return change == SHAPE_WORSE || change == SHAPE_BETTER ? "**" : "";
}

static void print_summary(const Page *page) {
    const Diff *diff = page->diff;
    const char *separator = ": ";
    printf("%zu shape%s", diff->both.shapes.count, plural(diff->both.shapes.count));
    for (size_t i = 0; i < COUNT_OF(ORDER); i++) {
        size_t count = diff->counts[ORDER[i]];
        const char *stress = stress_of(ORDER[i]);
        if (count == 0)
            continue;
        printf("%s%s%s (%zu)%s", separator, stress, SHAPE_LABELS[page->metric][ORDER[i]], count,
               stress);
        separator = ", ";
    }
    printf(".%s\n", diff->reweighted > 0 ? " The relative weights have changed." : "");
}

static void print_caveats(Arena *arena, const Controls *controls, const char *which) {
    Strings caveats = controls ? results_caveats(arena, controls) : (Strings){0};
    for (size_t i = 0; i < caveats.count; i++)
        printf("\n> **%s file:** %s\n", which, caveats.items[i]);
}

static void print_facts(const Page *page) {
    Arena *arena = page->arena;
    if (page->diff->facts.count > 0)
        printf("\n| Changed | Old | New |\n|---|---|---|\n");
    for (size_t i = 0; i < page->diff->facts.count; i++) {
        const FactDiff *fact = &page->diff->facts.items[i];
        printf("| %s | %s | %s |\n", escape_code_cell(arena, fact->what),
               escape_code_cell(arena, fact->before), escape_code_cell(arena, fact->after));
    }
}

static const char *format_gain(const Page *page, const Side *side, Rival rival) {
    if (!side->evidence)
        return NULL;
    const Comparison *comparison = &side->evidence->rivals[rival];
    const Speedup *gain =
        page->metric == METRIC_TIME ? &comparison->speedup : &comparison->energy_ratio;
    return comparison->measured && gain->ratio > 0 ? arena_printf(page->arena, "%.3fx", gain->ratio)
                                                   : "–";
}

static const char *format_time(Arena *arena, const Side *side) {
    return side->evidence
               ? arena_printf(arena, "%.2f", (double)side->evidence->time.median_ns / 1000)
               : NULL;
}

static const char *format_share(Arena *arena, const Side *side) {
    return side->evidence ? arena_printf(arena, "%.3g%%", 100 * side->share) : NULL;
}

static void print_verdict(const Page *page, const ShapeDiff *shape) {
    const SpeedChange *speed_change = &shape->speed_change;
    const char *stress = stress_of(shape->change);
    printf(" %s%s%s", stress, SHAPE_LABELS[page->metric][shape->change], stress);
    if (shape->change == SHAPE_TABLE) {
        Box band = entry_box(shape->after.entry);
        printf(": `%s`", label_box(&page->labeller, &band));
    }
    if (speed_change->baseline != BASELINE_NONE)
        printf(": %.3fx [%.3f, %.3f] by %s", speed_change->speed.ratio, speed_change->speed.low,
               speed_change->speed.high,
               speed_change->baseline == BASELINE_VENDOR ? page->vendor : "the default");
    printf(" |");
}

static void print_figures(const Page *page, size_t index) {
    Arena *arena = page->arena;
    const ShapeDiff *shape = &page->diff->shapes[index];
    printf("| `%s` |", page->labels[index]);
    print_verdict(page, shape);
    for (size_t i = 0; i < page->rivals.count; i++)
        diff_print_pair(format_gain(page, &shape->before, page->rivals.items[i]),
                        format_gain(page, &shape->after, page->rivals.items[i]));
    diff_print_pair(format_time(arena, &shape->before), format_time(arena, &shape->after));
    diff_print_pair(format_share(arena, &shape->before), format_share(arena, &shape->after));
    putchar('\n');
}

static void print_winners(const Page *page, size_t index) {
    const ShapeDiff *shape = &page->diff->shapes[index];
    printf("| `%s` |", page->labels[index]);
    diff_print_settings(page->arena, (NamedVariant){shape->before.kernel, shape->before.variant},
                        (NamedVariant){shape->after.kernel, shape->after.variant});
    putchar('\n');
}

static bool is_same(ShapeChange change) {
    return change == SHAPE_SAME;
}

static bool is_changed(ShapeChange change) {
    return change != SHAPE_SAME;
}

static bool has_other_winner(ShapeChange change) {
    return change != SHAPE_SAME && change != SHAPE_TABLE;
}

static void print_rows(const Page *page, bool (*is_listed)(ShapeChange),
                       void (*print_row)(const Page *, size_t)) {
    const Diff *diff = page->diff;
    size_t rows = 0;
    for (size_t rank = 0; rank < COUNT_OF(ORDER); rank++) {
        for (size_t i = 0; i < diff->both.shapes.count; i++) {
            ShapeChange change = diff->shapes[i].change;
            if (change == ORDER[rank] && is_listed(change) && rows++ < page->most_rows)
                print_row(page, i);
        }
    }
    diff_print_rest(rows, page->most_rows);
}

static void print_figure_table(const Page *page, bool (*is_listed)(ShapeChange)) {
    printf("\n| Shape | %s, new over old |",
           page->metric == METRIC_TIME ? "Speed" : "Calls per joule");
    for (size_t i = 0; i < page->rivals.count; i++)
        printf(" vs %s |", page->rivals.names[i]);
    printf(" µs | Calls |\n|---|---|--:|%s--:|--:|\n", page->vendor ? "--:|--:|" : "");
    print_rows(page, is_listed, print_figures);
}

// Of the new winners that differ from the old.
static void print_passes(const Page *page) {
    size_t rows = 0;
    for (size_t i = 0; i < page->diff->both.shapes.count; i++) {
        const ShapeDiff *shape = &page->diff->shapes[i];
        if (!shape->after.evidence || !has_other_winner(shape->change))
            continue;
        PassGains gains = results_pass_gains(page->arena, shape->after.evidence, "x");
        for (size_t j = 0; j < gains.count; j++) {
            const PassGain *row = &gains.items[j];
            if (rows == 0)
                printf("\n| Shape | Pass of the new winner | Gain [95%%] |\n|---|---|--:|\n");
            if (rows++ < page->most_rows)
                printf("| `%s` | %s | %s |\n", page->labels[i],
                       row->is_setting ? escape_code_cell(page->arena, row->what) : row->what,
                       row->gain);
        }
    }
    diff_print_rest(rows, page->most_rows);
    if (rows > 0)
        printf("\n%s\n", RESULTS_PASS_LEGEND);
}

void diff_print_markdown(Arena *arena, const Controls *before, const Controls *after,
                         const Diff *diff) {
    bool ranged = diff->ranges.families.count > 0;
    Page page = {arena,
                 diff,
                 results_labels(arena, &diff->both),
                 after->workload.op->vendor,
                 after->workload.minimize,
                 ranged ? MOST_ROWS_WITH_RANGES : MOST_ROWS,
                 labeller_make(arena, &diff->both),
                 results_rivals(arena, after->workload.op)};
    size_t same = diff->counts[SHAPE_SAME];
    printf("### tunectl: `%s`, revision ", after->name); // the name is a C identifier
    if (before && before->revision != after->revision)
        printf("%" PRId64 " → ", before->revision);
    printf("%" PRId64 "\n\n", after->revision);
    print_summary(&page);
    print_caveats(arena, before, "Old");
    print_caveats(arena, after, "New");
    print_facts(&page);
    if (ranged)
        diff_print_ranges(arena, diff, page.metric, page.most_rows);
    if (same < diff->both.shapes.count) {
        if (ranged)
            printf("\nOn the tuned shapes, where each band counts as its largest shape:\n");
        print_figure_table(&page, is_changed);
        print_passes(&page);
    }
    if (same + diff->counts[SHAPE_TABLE] < diff->both.shapes.count) {
        printf("\n<details><summary>What changed in the winners</summary>\n\n"
               "| Shape | Old | New |\n|---|---|---|\n");
        print_rows(&page, has_other_winner, print_winners);
        printf("\n</details>\n");
    }
    if (same > 0) {
        printf("\n<details><summary>%zu shape%s with the same code</summary>\n", same,
               plural(same));
        print_figure_table(&page, is_same);
        printf("\n</details>\n");
    }
    if (before)
        printf(
            "\nThe two files' times come from different runs, so they do not compare. Each \"vs\" "
            "is from one interleaved race. A change is the quotient of two of those, by "
            "a rival that is the same in both files, and counts if its whole interval is beyond "
            "1%%.\n");
}
