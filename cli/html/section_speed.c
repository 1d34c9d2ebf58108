// The sections that need only the controls: gains, and the roofline.
#include "cli/html/page.h"

#include "cli/html/plot.h"
#include "cli/print/results.h"
#include "kernels/experts/experts.h"
#include "kernels/peak.h"
#include "kernels/shape.h"

#include <math.h>

static const Comparison *comparison_of(const Page *page, size_t row, Rival rival) {
    const Comparison *comparison =
        &page->controls->dispatch[page->shown.items[row]].evidence.rivals[rival];
    return comparison->measured && comparison->speedup.ratio > 0 ? comparison : NULL;
}

// The vendor's two columns share a scale. A few percent never fill one.
static PlotAxis gain_axis(const Page *page, const ShownRivals *rivals, Rival column) {
    PlotAxis axis = {.least = 0.97, .most = 1.1, .logarithmic = true};
    for (size_t i = 0; i < page->shown.count * rivals->count; i++) {
        Rival rival = rivals->items[i % rivals->count];
        const Comparison *comparison = comparison_of(page, i / rivals->count, rival);
        if (!comparison || (rival == RIVAL_DEFAULT) != (column == RIVAL_DEFAULT))
            continue;
        axis.least = fmin(axis.least, comparison->speedup.ratio / 1.02);
        axis.most = fmax(axis.most, comparison->speedup.ratio * 1.02);
    }
    return axis;
}

static void write_span(Text *html, const char *style, double from, double to) {
    text_printf(html, "<i class=\"%s\" style=\"left:%.2f%%;width:%.2f%%\"></i>", style,
                fmin(from, to), fabs(to - from));
}

static void write_gain(Text *html, const PlotAxis *axis, const char *name,
                       const Comparison *comparison) {
    text_printf(html, "<div class=\"gain\"><small>vs %s</small>", name);
    if (!comparison) {
        text_printf(html, "<span class=\"faint\">not raced</span></div>");
        return;
    }
    const Speedup *speedup = &comparison->speedup;
    const char *style = speedup->low > 1 ? "faster" : speedup->high < 1 ? "slower" : "level";
    double one = axis_place(axis, 1);
    text_printf(
        html,
        "<span class=\"figure %s\">%.3f×<small>%.3f–%.3f</small></span><span class=\"track\">",
        style, speedup->ratio, speedup->low, speedup->high);
    write_span(html, arena_printf(html->arena, "bar %s", style), one,
               axis_place(axis, speedup->ratio));
    write_span(html, "one", one, one);
    write_span(html, "interval", axis_place(axis, speedup->low), axis_place(axis, speedup->high));
    text_printf(html, "</span></div>");
}

// What follows the share of the time: the band that it is of, or how a launch's results match.
static const char *describe_entry(const Page *page, size_t shape) {
    const WeightedShape *entry = &page->controls->workload.shapes.items[shape];
    const Operation *op = page->controls->workload.op;
    if (op->capture)
        return arena_printf(page->arena, " · %s",
                            results_launch_match(page->arena, op, &entry->shape));
    Box band = entry_box(entry);
    return entry_is_band(entry)
               ? arena_printf(page->arena, ", for %s", label_sizes(&page->labeller, &band, &band))
               : "";
}

void page_gains(Page *page) {
    Text *html = &page->html;
    ShownRivals rivals = results_rivals(page->arena, page->controls->workload.op);
    const char *style = rivals.count > 1 ? "row" : "row single";
    PlotAxis axes[COUNT_OF(rivals.items)];
    page_section(page, "Gain per shape",
                 "Speed over each rival in one interleaved race, with its 95% interval. Grey is a "
                 "tie. Bars are logarithmic, and the default's have their own scale.");
    text_printf(html, "<div class=\"%s head\"><div>Shape</div>", style);
    for (size_t i = 0; i < rivals.count; i++) {
        axes[i] = gain_axis(page, &rivals, rivals.items[i]);
        text_printf(html, "<div>vs %s</div>", rivals.names[i]);
    }
    text_printf(html, "</div>\n");
    for (size_t row = 0; row < page->shown.count; row++) {
        size_t shape = page->shown.items[row];
        const Dispatch *rule = &page->controls->dispatch[shape];
        const char *band = describe_entry(page, shape);
        text_printf(
            html,
            "<div class=\"%s\"><div><code>%s</code><small%s>%.2f µs · %.1f%% of the time%s · "
            "v%zu</small></div>",
            style, page->labels[shape], *band ? " class=\"band\"" : "",
            (double)rule->evidence.time.median_ns / 1000, 100 * page->shares[shape], band,
            rule->variant);
        for (size_t i = 0; i < rivals.count; i++)
            write_gain(html, &axes[i], rivals.names[i], comparison_of(page, row, rivals.items[i]));
        text_printf(html, "</div>\n");
    }
    page_end_section(page);
}

// x is FLOP per byte, and y TFLOP/s.
static PlotPoint locate(const Workload *workload, size_t index, const Timing *time) {
    const Shape *shape = &workload->shapes.items[index].shape;
    double flops = fmax(workload->op->flops(shape), 1);
    return (PlotPoint){flops / shape_bytes(workload->op, shape),
                       flops / fmax((double)time->median_ns, 1) / 1000};
}

static Dtype dtype_of(const Workload *workload, size_t index) {
    size_t multiplied = workload->op == &EXPERTS ? EXPERTS_W1 : 0;
    return workload->op->extent(&workload->shapes.items[index].shape, multiplied).dtype;
}

// The winner, and the vendor library's best if that was raced. Returns how many.
static size_t locate_both(const Page *page, size_t index, PlotPoint points[2]) {
    const Evidence *evidence = &page->controls->dispatch[index].evidence;
    const Comparison *vendor = &evidence->rivals[RIVAL_VENDOR_BEST];
    points[0] = locate(&page->controls->workload, index, &evidence->time);
    points[1] = locate(&page->controls->workload, index, &vendor->time);
    return vendor->measured ? 2 : 1;
}

typedef struct {
    Peak roofs[DTYPE_COUNT]; // zero for a type that no shape has
    bool published;          // else they are the highest rates that were measured
    Plot plot;
} Roofline;

static void widen(PlotAxis *axis, double value) {
    axis->least = fmin(axis->least, value / 2);
    axis->most = fmax(axis->most, value * 2);
}

static void survey(const Page *page, Roofline *roofline) {
    Peak published[DTYPE_COUNT] = {0};
    double bandwidth = 0;
    roofline->published = true;
    for (size_t i = 0; i < page->shown.count; i++) {
        Dtype dtype = dtype_of(&page->controls->workload, page->shown.items[i]);
        roofline->published &= peak_find(&page->controls->device, dtype, &published[dtype]);
        PlotPoint points[2];
        for (size_t j = locate_both(page, page->shown.items[i], points); j-- > 0;) {
            roofline->roofs[dtype].tflops = fmax(roofline->roofs[dtype].tflops, points[j].y);
            bandwidth = fmax(bandwidth, points[j].y / points[j].x);
            widen(&roofline->plot.x, points[j].x);
            widen(&roofline->plot.y, points[j].y);
        }
    }
    for (Dtype i = 0; i < DTYPE_COUNT; i++) {
        Peak *roof = &roofline->roofs[i];
        if (roof->tflops == 0)
            continue;
        *roof = roofline->published ? published[i] : (Peak){roof->tflops, bandwidth};
        widen(&roofline->plot.x, roof->tflops / roof->tb_per_s);
        widen(&roofline->plot.y, roof->tflops * 1.1);
    }
    // Each axis spans a decade at least, and so has a tick.
    roofline->plot.x.least = fmin(roofline->plot.x.least, roofline->plot.x.most / 10);
    roofline->plot.y.least = fmin(roofline->plot.y.least, roofline->plot.y.most / 10);
}

static void draw_roof(const Plot *plot, const Peak *roof, const char *dtype) {
    double start = fmax(plot->x.least, plot->y.least / roof->tb_per_s);
    const PlotPoint line[] = {{start, start * roof->tb_per_s},
                              {roof->tflops / roof->tb_per_s, roof->tflops},
                              {plot->x.most, roof->tflops}};
    const char *name = arena_printf(plot->html->arena, "%s: %.4g TFLOP/s, %.3g TB/s", dtype,
                                    roof->tflops, roof->tb_per_s);
    plot_line(plot, line, COUNT_OF(line), "roof", name);
    plot_label(plot, line[2], name);
}

static void draw_shape(const Page *page, const Roofline *roofline, size_t index) {
    const Workload *workload = &page->controls->workload;
    const Peak *roof = &roofline->roofs[dtype_of(workload, index)];
    PlotPoint points[2];
    for (size_t i = locate_both(page, index, points); i-- > 0;) {
        PlotPoint at = points[i];
        const char *tip =
            arena_printf(page->arena, "%s, %s: %.4g TFLOP/s, %.3g TB/s, %.0f%% of the roof",
                         page->labels[index], i == 0 ? "tuned" : workload->op->vendor, at.y,
                         at.y / at.x, 100 * at.y / fmin(roof->tflops, at.x * roof->tb_per_s));
        plot_dot(&roofline->plot, at, i == 0 ? "tuned" : "vendor", tip);
    }
}

void page_roofline(Page *page) {
    const Workload *workload = &page->controls->workload;
    Roofline roofline = {.plot = {&page->html,
                                  {"FLOP per byte of the operands", "", INFINITY, 0, true},
                                  {"TFLOP/s", "", INFINITY, 0, true}}};
    survey(page, &roofline);
    Text caption = {.arena = page->arena};
    text_printf(&caption, "<span class=\"key tuned\">●</span> tuned");
    if (page->controls->vendor)
        text_printf(&caption, ", <span class=\"key vendor\">○</span> %s best",
                    workload->op->vendor);
    text_printf(&caption, ". %s%s",
                roofline.published ? "The roof is the data sheet's."
                                   : "This GPU's limits are not known, so the roof is only the "
                                     "highest rates measured here.",
                workload->cache == L2_WARM ? " With a warm L2, a shape can pass the memory's limit."
                                           : "");
    page_section(page, "Roofline", caption.data);
    plot_begin(&roofline.plot, "Each shape's rate against its arithmetic intensity");
    for (Dtype i = 0; i < DTYPE_COUNT; i++) {
        if (roofline.roofs[i].tflops > 0)
            draw_roof(&roofline.plot, &roofline.roofs[i], DTYPE_CHOICES[i].name);
    }
    for (size_t i = 0; i < page->shown.count; i++)
        draw_shape(page, &roofline, page->shown.items[i]);
    plot_end(&roofline.plot);
    page_end_section(page);
}
