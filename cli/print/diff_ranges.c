#include "cli/print/diff_ranges.h"

#include "cli/print/diff_cells.h"
#include "cli/print/label.h"
#include "cli/print/results.h"

#include <stdio.h>

enum {
    SUMMARY_CELLS = 7
};

// All NULL for a side that has no such range.
typedef struct {
    const char *texts[SUMMARY_CELLS];
} SummaryCells;

static const char *format_speedup(Arena *arena, double speedup) {
    return results_speedup(arena, speedup, "x", "–");
}

// Without a `box`, it does not say where the lowest is.
static SummaryCells format_summary(const Labeller *labeller, const RangeSummary *summary,
                                   const Box *box) {
    Arena *arena = labeller->arena;
    const char *lowest = format_speedup(arena, summary->lowest);
    if (box && summary->lowest > 0)
        lowest = arena_printf(arena, "%s at `%s`", lowest,
                              label_place(labeller, box, &summary->lowest_at));
    return (SummaryCells){{
        format_speedup(arena, summary->speedup),
        format_speedup(arena, summary->with_hand_over),
        lowest,
        results_share(arena, summary->own),
        results_share(arena, summary->uncovered),
        arena_printf(arena, "%zu", summary->rows),
        arena_printf(arena, "%zu", summary->variants),
    }};
}

static void print_summaries(SummaryCells before, SummaryCells after) {
    for (size_t i = 0; i < SUMMARY_CELLS; i++)
        diff_print_pair(before.texts[i], after.texts[i]);
    putchar('\n');
}

static SummaryCells format_family(const Labeller *labeller, const FamilyRange *family) {
    return family ? format_summary(labeller, &family->summary, &family->box) : (SummaryCells){0};
}

static SummaryCells format_total(const Labeller *labeller, const Ranges *ranges) {
    return ranges->families.count > 0 ? format_summary(labeller, &ranges->total, NULL)
                                      : (SummaryCells){0};
}

static const char *format_name(const Labeller *labeller, const FamilyRange *family) {
    return family ? arena_printf(labeller->arena, "`%s`", label_range(labeller, family)) : "none";
}

static void print_families(const Labeller *labeller, const RangeDiff *diff, Metric metric,
                           size_t most_rows) {
    printf("\n| Range | %svs %s first | With hand-over | Lowest | Own kernels | Uncovered | Rows | "
           "Variants |\n|---|--:|--:|---|--:|--:|--:|--:|\n",
           metric == METRIC_TIME ? "" : "Calls per joule ", label_vendor(labeller->op));
    if (diff->families.count > 1) {
        printf("| All ranges |");
        print_summaries(format_total(labeller, &diff->before),
                        format_total(labeller, &diff->after));
    }
    for (size_t i = 0; i < diff->families.count && i < most_rows; i++) {
        const FamilyDiff *family = &diff->families.items[i];
        putchar('|');
        diff_print_pair(format_name(labeller, family->before),
                        format_name(labeller, family->after));
        print_summaries(format_family(labeller, family->before),
                        format_family(labeller, family->after));
    }
    diff_print_rest(diff->families.count, most_rows);
}

static const char *format_runner(const Labeller *labeller, const StretchSide *side) {
    if (!side->stretch)
        return "no row";
    return side->stretch->row.wins ? "own kernel" : label_vendor(labeller->op);
}

static void print_stretch(const Labeller *labeller, const StretchDiff *stretch) {
    Arena *arena = labeller->arena;
    const StretchSide *before = &stretch->before;
    const StretchSide *after = &stretch->after;
    printf("| `%s` | %s |", label_box(labeller, &stretch->box),
           format_speedup(arena, stretch->speed));
    diff_print_pair(format_runner(labeller, before), format_runner(labeller, after));
    diff_print_pair(format_speedup(arena, before->speedup), format_speedup(arena, after->speedup));
    if (before->variant && after->variant && variants_run_alike(before->variant, after->variant))
        printf(" | the same code |");
    else
        diff_print_settings(arena, (NamedVariant){before->kernel, before->variant},
                            (NamedVariant){after->kernel, after->variant});
    putchar('\n');
}

static void print_stretches(const Labeller *labeller, const RangeDiff *diff, Metric metric,
                            size_t most_rows) {
    size_t count = diff->stretches.count;
    printf("\n<details><summary>%zu stretch%s with another variant or hand-over</summary>\n\n"
           "| Stretch | %s, new over old | Runs on | vs %s first | Old | New |\n"
           "|---|--:|---|--:|---|---|\n",
           count, count == 1 ? "" : "es", metric == METRIC_TIME ? "Speed" : "Calls per joule",
           label_vendor(labeller->op));
    for (size_t i = 0; i < count && i < most_rows; i++)
        print_stretch(labeller, &diff->stretches.items[i]);
    diff_print_rest(count, most_rows);
    printf(
        "\nThese figures are read off between each row's two probes, which are short races without "
        "an interval. New over old counts a stretch that is handed over as 1.\n\n</details>\n");
}

void diff_print_ranges(Arena *arena, const Diff *diff, Metric metric, size_t most_rows) {
    Labeller labeller = labeller_make(arena, &diff->both);
    print_families(&labeller, &diff->ranges, metric, most_rows);
    if (diff->ranges.stretches.count > 0)
        print_stretches(&labeller, &diff->ranges, metric, most_rows);
}
