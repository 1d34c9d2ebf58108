// The section on ranges: a line over one size that varies, or a heat map over two.
#include "cli/html/page.h"

#include "cli/html/plot.h"
#include "cli/print/escape.h"
#include "cli/print/results.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_FAMILIES = 16,
    MOST_STRETCHES = 800, // of one family
};

// The speedup at which a cell has its full colour.
static const double HOTTEST = 1.5;

typedef struct {
    const FamilyRange *family;
    double time;                // weighted, of its tuned shapes
    size_t widest[MAX_VARYING]; // the fields that vary in it, widest first
    size_t dimensions;
    Stretch *stretches; // those that are drawn
    size_t count;
} Chart;

static double width_of(const Box *box, size_t field) {
    return (double)box->to.field[field] / (double)box->from.field[field];
}

static Chart make_chart(const Page *page, const FamilyRange *family) {
    Chart chart = {family};
    for (size_t i = 0; i < family->entries.count; i++)
        chart.time += page->shares[family->entries.items[i]];
    const Box *box = &family->box;
    for (size_t field = 0; field < MAX_FIELDS; field++) {
        if (box->from.field[field] == box->to.field[field])
            continue;
        size_t place = chart.dimensions++;
        for (; place > 0 && width_of(box, chart.widest[place - 1]) < width_of(box, field); place--)
            chart.widest[place] = chart.widest[place - 1];
        chart.widest[place] = field;
    }
    return chart;
}

static int descending(double left, double right) {
    return (left < right) - (left > right);
}

static int costlier_first(const void *a, const void *b) {
    const Chart *left = a;
    const Chart *right = b;
    int order = descending(left->time, right->time);
    return order != 0 ? order : (left->family > right->family) - (left->family < right->family);
}

static int heavier_first(const void *a, const void *b) {
    return descending(((const Stretch *)a)->weight, ((const Stretch *)b)->weight);
}

static int faster_first(const void *a, const void *b) {
    return descending(stretch_speedup(a), stretch_speedup(b));
}

static void choose_stretches(Page *page, Chart *chart) {
    chart->count = chart->family->stretches.count;
    chart->stretches =
        arena_copy(page->arena, chart->family->stretches.items, chart->count * sizeof(Stretch));
    if (chart->count > MOST_STRETCHES) {
        qsort(chart->stretches, chart->count, sizeof(Stretch), heavier_first);
        chart->count = MOST_STRETCHES;
    }
    for (size_t i = 0; i < chart->count; i++)
        page->plotted[chart->stretches[i].row.variant] = true;
}

static const char *describe_row(const Page *page, const Chart *chart, const TableRow *row) {
    Arena *arena = page->arena;
    const Controls *controls = page->controls;
    const Variant *variant = &controls->variants.items[row->variant];
    Text tip = {.arena = arena};
    text_printf(&tip, "%s: %s", label_sizes(&page->labeller, &chart->family->box, &row->box),
                results_speedup(arena, row->from.speedup, "×", "not raced"));
    if (box_count(&row->box) > 1)
        text_printf(&tip, " to %s", results_speedup(arena, row->to.speedup, "×", "not raced"));
    text_printf(&tip, "%s · v%zu %s %s%s%s", row->wins ? "" : ", handed over", row->variant,
                controls->kernels.items[variant->kernel].name, variant->params,
                *variant->flags ? " " : "", variant->flags);
    return escape_html(arena, tip.data);
}

// A size s takes the part of the axis from s to s + 1.
static PlotAxis size_axis(const Page *page, const Box *box, size_t field) {
    return (PlotAxis){page->controls->workload.op->fields[field].name,
                      "",
                      (double)box->from.field[field],
                      (double)box->to.field[field] + 1,
                      true,
                      TICKS_SIZES};
}

const char *page_range_measure(const Page *page) {
    const Workload *workload = &page->controls->workload;
    return arena_printf(page->arena, "%s vs %s first",
                        workload->minimize == METRIC_TIME ? "Speed" : "Calls per joule",
                        label_vendor(workload->op));
}

static void widen(PlotAxis *axis, const TableRow *row) {
    static const double MARGIN = 1.02;
    const double speedups[] = {row->from.speedup, row->to.speedup};
    for (size_t i = 0; i < COUNT_OF(speedups); i++) {
        if (speedups[i] <= 0)
            continue;
        axis->least = fmin(axis->least, speedups[i] / MARGIN);
        axis->most = fmax(axis->most, speedups[i] * MARGIN);
    }
}

static void draw_stretch(const Page *page, const Chart *chart, const Plot *plot,
                         const Stretch *stretch) {
    const TableRow *row = &stretch->row;
    double mean = stretch_speedup(stretch);
    PlotPoint from = {(double)row->box.from.field[chart->widest[0]],
                      row->from.speedup > 0 ? row->from.speedup : mean};
    PlotPoint to = {(double)row->box.to.field[chart->widest[0]],
                    row->to.speedup > 0 ? row->to.speedup : mean};
    const char *tip = describe_row(page, chart, row);
    if (mean == 0 || !row->wins)
        plot_box(plot, (PlotPoint){from.x, plot->y.least}, (PlotPoint){to.x + 1, plot->y.most},
                 mean == 0 ? "shade unraced" : "shade handed", 0, tip);
    if (mean > 0)
        plot_segment(plot, from, to, row->wins ? "own" : "handed", tip);
}

static void draw_line(Page *page, const Chart *chart) {
    Plot plot = {&page->html,
                 size_axis(page, &chart->family->box, chart->widest[0]),
                 {page_range_measure(page), "×", 0.95, 1.1, false, TICKS_FRACTIONS}};
    LIST(TableRow) anchors = {0};
    bool *listed = NEW_ARRAY(page->arena, bool, page->controls->workload.shapes.count);
    for (size_t i = 0; i < chart->count; i++) {
        const Stretch *stretch = &chart->stretches[i];
        TableRow anchor = router_tuned_row(page->controls, stretch->entry);
        widen(&plot.y, &stretch->row);
        widen(&plot.y, &anchor);
        if (!listed[stretch->entry] && anchor.to.speedup > 0)
            PUSH(page->arena, &anchors, anchor);
        listed[stretch->entry] = true;
    }
    plot_begin(&plot, "The speedup over the vendor library against the size");
    plot_segment(&plot, (PlotPoint){plot.x.least, 1}, (PlotPoint){plot.x.most, 1}, "par",
                 label_vendor(page->controls->workload.op));
    for (size_t i = 0; i < chart->count; i++)
        draw_stretch(page, chart, &plot, &chart->stretches[i]);
    for (size_t i = 0; i < anchors.count; i++) {
        const TableRow *anchor = &anchors.items[i];
        plot_dot(&plot,
                 (PlotPoint){(double)anchor->box.to.field[chart->widest[0]], anchor->to.speedup},
                 "anchor", describe_row(page, chart, anchor));
    }
    plot_end(&plot);
}

// Even a tie has some colour, since a blank is a shape without a row.
static double heat_of(double speedup) {
    static const double LEAST = 0.2;
    return LEAST + (1 - LEAST) * fmin(fabs(log(speedup)) / log(HOTTEST), 1);
}

// Where a third size puts rows on top of each other, the slowest shows.
static void draw_map(Page *page, const Chart *chart) {
    const Box *box = &chart->family->box;
    size_t x = chart->widest[0];
    size_t y = chart->widest[1];
    Plot plot = {&page->html, size_axis(page, box, x), size_axis(page, box, y)};
    if (chart->dimensions > 2)
        plot.y.title =
            arena_printf(page->arena, "%s, with the slowest row over all of %s on top",
                         plot.y.title, page->controls->workload.op->fields[chart->widest[2]].name);
    qsort(chart->stretches, chart->count, sizeof(Stretch), faster_first);
    plot_begin(&plot, "The speedup over the vendor library, as a colour over two sizes");
    for (size_t i = 0; i < chart->count; i++) {
        const TableRow *row = &chart->stretches[i].row;
        double speedup = stretch_speedup(&chart->stretches[i]);
        plot_box(&plot, (PlotPoint){(double)row->box.from.field[x], (double)row->box.from.field[y]},
                 (PlotPoint){(double)row->box.to.field[x] + 1, (double)row->box.to.field[y] + 1},
                 speedup == 0 ? "cell unraced"
                 : row->wins  ? "cell own"
                              : "cell handed",
                 heat_of(speedup == 0 ? 1
                         : row->wins  ? speedup
                                      : fmin(speedup, 1)),
                 describe_row(page, chart, row));
    }
    plot_end(&plot);
}

static void write_chart(Page *page, Chart *chart) {
    Arena *arena = page->arena;
    const FamilyRange *family = chart->family;
    const RangeSummary *summary = &family->summary;
    Text *html = &page->html;
    choose_stretches(page, chart);
    text_printf(html, "<div><h3><code>%s</code></h3><small>", label_range(&page->labeller, family));
    if (summary->speedup > 0)
        text_printf(html, "%.3f×, or %.3f× with the hand-over · lowest %.3f× at %s · ",
                    summary->speedup, summary->with_hand_over, summary->lowest,
                    label_place(&page->labeller, &family->box, &summary->lowest_at));
    text_printf(html, "%s on own kernels · %zu row%s", results_share(arena, summary->own),
                summary->rows, plural(summary->rows));
    if (chart->count < family->stretches.count)
        text_printf(html, ", of which the %zu with the most calls are drawn", chart->count);
    if (summary->uncovered > 0)
        text_printf(html, " · <em>no row for %s of the calls</em>",
                    results_share(arena, summary->uncovered));
    text_printf(html, "</small>\n");
    (chart->dimensions > 1 ? draw_map : draw_line)(page, chart);
    text_printf(html, "</div>\n");
}

static void write_chip(Text *caption, const char *style, double speedup) {
    text_printf(caption, " <span class=\"chip %s\" style=\"--heat:%.0f%%\"></span> %.2f×", style,
                100 * heat_of(speedup), speedup);
}

static const char *describe_charts(const Page *page, const Chart *charts, size_t count) {
    const char *vendor = label_vendor(page->controls->workload.op);
    bool lines = false;
    bool maps = false;
    for (size_t i = 0; i < count; i++)
        *(charts[i].dimensions > 1 ? &maps : &lines) = true;
    Text caption = {.arena = page->arena};
    text_printf(&caption, "Each row of the dispatch tables was raced on its two corners.");
    if (lines)
        text_printf(&caption,
                    " A segment joins them: <span class=\"key tuned\">━</span> own kernel, <span "
                    "class=\"key vendor\">━</span> handed over to %s, ○ a tuned shape.",
                    vendor);
    if (maps) {
        text_printf(&caption, " A box has their mean: own kernel");
        write_chip(&caption, "own", 1);
        write_chip(&caption, "own", sqrt(HOTTEST));
        write_chip(&caption, "own", HOTTEST);
        text_printf(&caption, ", handed over to %s", vendor);
        write_chip(&caption, "handed", 1);
        write_chip(&caption, "handed", 1 / sqrt(HOTTEST));
        write_chip(&caption, "handed", 1 / HOTTEST);
        text_printf(&caption, ".");
    }
    if (page->ranges.total.unraced > 0)
        text_printf(&caption, " Where it is grey, %s was not raced.", vendor);
    text_printf(&caption, " Point at a row for its variant.");
    if (count < page->ranges.families.count)
        text_printf(&caption, " <em>These are the %zu of %zu ranges that take the most time.</em>",
                    count, page->ranges.families.count);
    return caption.data;
}

void page_ranges(Page *page) {
    size_t count = page->ranges.families.count;
    Chart *charts = NEW_ARRAY(page->arena, Chart, count);
    for (size_t i = 0; i < count; i++)
        charts[i] = make_chart(page, &page->ranges.families.items[i]);
    if (count > MOST_FAMILIES) {
        qsort(charts, count, sizeof *charts, costlier_first);
        count = MOST_FAMILIES;
    }
    page_section(page, arena_printf(page->arena, "%s, over the ranges", page_range_measure(page)),
                 describe_charts(page, charts, count));
    text_printf(&page->html, "<div class=\"ranges\">\n");
    for (size_t i = 0; i < count; i++)
        write_chart(page, &charts[i]);
    text_printf(&page->html, "</div>\n");
    page_end_section(page);
}
