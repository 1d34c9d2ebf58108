// The sections that need the search's trials: progress, parameters and failures.
#include "cli/html/page.h"

#include "cli/frame/output.h"
#include "cli/html/plot.h"
#include "cli/print/escape.h"
#include "search/analysis/trial_summary.h"

#include <math.h>

// Writes the whole section if there are no trials.
static bool lacks_trials(Page *page, const char *title) {
    if (!page->input->missing)
        return false;
    page_section(page, title, arena_printf(page->arena, "Not shown. %s", page->input->missing));
    page_end_section(page);
    return true;
}

static void draw_steps(const Plot *plot, const Milestones *steps, const char *style,
                       const char *tip) {
    PlotPoint *points = NEW_ARRAY(plot->html->arena, PlotPoint, 2 * steps->count);
    for (size_t i = 0; i < steps->count; i++) {
        const Milestone *step = &steps->items[i];
        double until = i + 1 < steps->count ? (double)step[1].trials : plot->x.most;
        points[2 * i] = (PlotPoint){(double)step->trials, 100 * step->speed};
        points[2 * i + 1] = (PlotPoint){until, 100 * step->speed};
    }
    plot_line(plot, points, 2 * steps->count, style, tip);
}

static const char *describe_progress(const Page *page, const Milestones *weighted) {
    const PageInput *input = page->input;
    Text caption = {.arena = page->arena};
    text_printf(&caption, "<span class=\"key tuned\">━</span> weighted, <span class=\"key "
                          "faint\">─</span> each shape.");
    size_t near = 0;
    while (near < weighted->count && weighted->items[near].speed < 0.99)
        near++;
    if (near < weighted->count)
        text_printf(&caption, " Within 1%% of the end after %zu of %zu trials.",
                    weighted->items[near].trials, input->history.count);
    if (!input->recorded)
        text_printf(&caption, " The trials are the cache's, from all searches of these shapes.");
    size_t lacking = history_lacks(&input->history, page->controls);
    if (lacking > 0)
        text_printf(&caption, " <em>On %zu shape%s, none is of the code that ships.</em>", lacking,
                    plural(lacking));
    return caption.data;
}

void page_progress(Page *page) {
    static const char TITLE[] = "Progress of the search";
    if (lacks_trials(page, TITLE))
        return;
    const History *history = &page->input->history;
    BestOverTime best_over_time =
        trial_summary_best_over_time(page->arena, page->controls, history);
    double least = 0.9;
    for (size_t i = 0; i < page->shown.count; i++) {
        const Milestones *steps = &best_over_time.shapes[page->shown.items[i]];
        least = steps->count > 0 ? fmin(least, steps->items[0].speed) : least;
    }
    Plot plot = {
        &page->html,
        {"Trials", "", 0, (double)history->count},
        {"Best speed so far, of the final (screening times)", "%", 10 * floor(10 * least), 102}};
    page_section(page, TITLE, describe_progress(page, &best_over_time.weighted));
    plot_begin(&plot, "The best speed so far against the number of trials");
    for (size_t i = 0; i < page->shown.count; i++)
        draw_steps(&plot, &best_over_time.shapes[page->shown.items[i]], "shape",
                   page->labels[page->shown.items[i]]);
    draw_steps(&plot, &best_over_time.weighted, "total", "weighted");
    plot_end(&plot);
    page_end_section(page);
}

static void write_value(Page *page, const ValueSensitivity *value, size_t shapes) {
    Text *html = &page->html;
    double heat = sqrt(fmin(value->loss, 1));
    int decimals = value->loss < 0.0995;
    text_printf(html, "<span style=\"--heat:%.2f\"><b>%s</b>+%.*f%%<small>%zu trial%s</small>",
                heat, escape_html(page->arena, value->value), decimals, 100 * value->loss,
                value->trials, plural(value->trials));
    if (value->shapes < shapes)
        text_printf(html, "<small>%zu/%zu shapes</small>", value->shapes, shapes);
    text_printf(html, "</span>");
}

static void write_kernel(Page *page, size_t kernel, const ParamSensitivities *params) {
    const Controls *controls = page->controls;
    size_t won = 0;
    for (size_t i = 0; i < controls->workload.shapes.count; i++)
        won += controls->variants.items[controls->dispatch[i].variant].kernel == kernel;
    text_printf(&page->html, "<h3>%s</h3><div class=\"params\">\n",
                escape_html(page->arena, controls->kernels.items[kernel].name));
    for (size_t i = 0; i < params->count; i++) {
        const ParamSensitivity *param = &params->items[i];
        text_printf(&page->html, "<div class=\"param\"><code>%s</code><div>",
                    escape_html(page->arena, param->name));
        for (size_t j = 0; j < param->values.count; j++)
            write_value(page, &param->values.items[j], won);
        text_printf(&page->html, "</div></div>\n");
    }
    text_printf(&page->html, "</div>\n");
}

void page_parameters(Page *page) {
    static const char TITLE[] = "Which parameters mattered";
    if (lacks_trials(page, TITLE))
        return;
    page_section(page, TITLE,
                 "The cost of fixing a parameter at one value: how much longer the best trial with "
                 "it took than the best of all, "
                 "averaged over the shapes that the kernel won and tried it on. Costliest first. A "
                 "search neglects what looks bad, "
                 "so a value with few trials may be better than shown.");
    bool any = false;
    for (size_t i = 0; i < page->controls->kernels.count; i++) {
        ParamSensitivities params =
            trial_summary_params(page->arena, page->controls, &page->input->history, i);
        if (params.count > 0)
            write_kernel(page, i, &params);
        any |= params.count > 0;
    }
    if (!any)
        text_printf(&page->html,
                    "<p>No parameter of a winning kernel was timed with two values.</p>\n");
    page_end_section(page);
}

static void write_cause(Page *page, const FailureCause *cause) {
    Arena *arena = page->arena;
    const PastTrial *trial = cause->first;
    const char *example =
        arena_printf(arena, "%s %s %s on %s", page->controls->kernels.items[trial->kernel].name,
                     trial->params, trial->flags, page->labels[trial->shape]);
    text_printf(&page->html,
                "<tr><th>%zu × %s</th><td>%s<small>first with <code>%s</code></small></td></tr>\n",
                cause->count, outcome_label(trial->verdict.outcome),
                escape_html(arena, trial->verdict.detail ? trial->verdict.detail : ""),
                escape_html(arena, label_settings(arena, example)));
}

void page_failures(Page *page) {
    static const char TITLE[] = "Failures by cause";
    if (lacks_trials(page, TITLE))
        return;
    const PageInput *input = page->input;
    FailureCause causes[OUTCOME_COUNT];
    size_t failed = trial_summary_failures(&input->history, causes);
    page_section(page, TITLE,
                 arena_printf(page->arena, "%zu of %zu trials failed.%s", failed,
                              input->history.count,
                              input->recorded ? ""
                                              : " The cache has no trials that did not compile or "
                                                "launch, hung or crashed; a recording has."));
    text_printf(&page->html, "<table>\n");
    for (Outcome i = 0; i < OUTCOME_COUNT; i++) {
        if (causes[i].count > 0)
            write_cause(page, &causes[i]);
    }
    text_printf(&page->html, "</table>\n");
    page_end_section(page);
}
