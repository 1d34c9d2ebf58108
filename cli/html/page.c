#include "cli/html/page.h"

#include "base/embedded.h"
#include "base/sort.h"
#include "cli/print/escape.h"
#include "cli/print/results.h"
#include "kernels/shape.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// A page is recognised by these, so they are part of a released format.
#define PAGE_START "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"/>\n"
#define TITLE_END ": tunectl report</title>\n<style>\n"

enum {
    MOST_SHAPES = 200
};

void page_section(Page *page, const char *title, const char *caption) {
    text_printf(&page->html, "<section><h2>%s</h2><p class=\"caption\">%s</p>\n", title, caption);
}

void page_end_section(Page *page) {
    text_printf(&page->html, "</section>\n");
}

static void choose_shapes(Page *page) {
    const Workload *workload = &page->controls->workload;
    size_t count = workload->shapes.count;
    double total = 0;
    page->shares = NEW_ARRAY(page->arena, double, count);
    for (size_t i = 0; i < count; i++) {
        page->shares[i] = workload->shapes.items[i].weight *
                          (double)page->controls->dispatch[i].evidence.time.median_ns;
        total += page->shares[i];
    }
    for (size_t i = 0; i < count; i++)
        page->shares[i] = total > 0 && isfinite(total) ? page->shares[i] / total : 0;
    double *sorted = arena_copy(page->arena, page->shares, count * sizeof(double));
    sort_doubles(sorted, count);
    double least = count > MOST_SHAPES ? sorted[count - MOST_SHAPES] : 0;
    size_t room_for_least = MOST_SHAPES;
    for (size_t i = 0; i < count; i++)
        room_for_least -= page->shares[i] > least;
    for (size_t i = 0; i < count; i++) {
        if (page->shares[i] < least || (page->shares[i] == least && room_for_least == 0))
            continue;
        room_for_least -= page->shares[i] == least;
        PUSH(page->arena, &page->shown, i);
    }
}

// The choices that the labels leave out.
static const char *shared_choices(const Page *page) {
    const Workload *workload = &page->controls->workload;
    Text text = {.arena = page->arena};
    for (size_t i = 0; i < workload->op->field_count; i++) {
        const Field *field = &workload->op->fields[i];
        if (field->choices &&
            !strstr(page->labels[0], arena_printf(page->arena, " %s=", field->name)))
            text_printf(&text, " %s=%s", field->name,
                        field_format(page->arena, field, workload->shapes.items[0].shape.field[i]));
    }
    return text_string(&text);
}

static void write_header(Page *page) {
    const Controls *controls = page->controls;
    const Workload *workload = &controls->workload;
    Arena *arena = page->arena;
    const char *facts[] = {
        controls->device.name,
        arena_printf(arena, "%s%s", workload->op->name, shared_choices(page)),
        workload_describe_conditions(arena, workload),
        results_timing(controls),
        arena_printf(arena, "%s %s", controls->compiler.name, controls->compiler.version),
        controls->vendor,
        arena_printf(arena, "revision %" PRId64, controls->revision),
    };
    text_printf(&page->html, "<header><h1>%s <span>tunectl report</span></h1><ul>",
                escape_html(arena, controls->name));
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        if (facts[i])
            text_printf(&page->html, "<li>%s</li>", escape_html(arena, facts[i]));
    }
    text_printf(&page->html, "</ul></header>\n");
    Strings caveats = results_caveats(arena, controls);
    if (workload->minimize == METRIC_ENERGY)
        PUSH(arena, &caveats,
             page->ranges.families.count > 0
                 ? "Tuned for energy. Below the totals and the ranges, the page shows speed."
                 : "Tuned for energy. Below the totals, the page shows speed.");
    if (page->shown.count < workload->shapes.count)
        PUSH(arena, &caveats,
             arena_printf(arena,
                          "Totals are of all %zu shapes. Rows and dots are of the %zu that take "
                          "the most time.",
                          workload->shapes.count, page->shown.count));
    for (size_t i = 0; i < caveats.count; i++)
        text_printf(&page->html, "<p class=\"notice\">%s</p>\n", caveats.items[i]);
    Strings notes = results_launch_notes(arena, controls);
    for (size_t i = 0; i < notes.count; i++)
        text_printf(&page->html, "<p class=\"notice\">%s</p>\n",
                    escape_html(arena, notes.items[i]));
}

static void write_tile(Page *page, const char *title, const char *figure, const char *detail) {
    text_printf(&page->html, "<div><span>%s</span><b>%s</b><span>%s</span></div>\n", title, figure,
                detail);
}

static void write_standing(Page *page, Metric metric, Rival rival, const char *name) {
    Arena *arena = page->arena;
    size_t count = page->controls->workload.shapes.count;
    bool timed = metric == METRIC_TIME;
    Standing standing = timed ? results_standing(page->controls, rival)
                              : results_energy_standing(page->controls, rival);
    const char *title =
        arena_printf(arena, "%s vs %s", timed ? "Weighted speed" : "Calls per joule", name);
    if (standing.shapes == 0) {
        write_tile(page, title, "–", "not raced");
        return;
    }
    Text detail = {.arena = arena};
    text_printf(&detail, "geometric mean %.3f×", standing.mean);
    if (standing.shapes < count)
        text_printf(&detail, "; raced on %zu of %zu shapes", standing.shapes, count);
    if (standing.wins > 0)
        text_printf(&detail, "<br/><em>%s on %zu of %zu</em>", timed ? "slower" : "more energy",
                    standing.wins, standing.shapes);
    write_tile(page, title, arena_printf(arena, "%.3f×", standing.weighted), detail.data);
}

static void write_standings(Page *page, Metric metric) {
    ShownRivals rivals = results_rivals(page->arena, page->controls->workload.op);
    for (size_t i = 0; i < rivals.count; i++)
        write_standing(page, metric, rivals.items[i], rivals.names[i]);
}

static void write_range_totals(Page *page) {
    Arena *arena = page->arena;
    const RangeSummary *total = &page->ranges.total;
    const char *mean = total->speedup == 0 ? "not raced"
                       : total->unraced > 0
                           ? arena_printf(arena, "geometric mean; not raced on %s of the calls",
                                          results_share(arena, total->unraced))
                           : "geometric mean over the ranges";
    text_printf(&page->html, "<div class=\"tiles\">\n");
    write_tile(page, page_range_measure(page), results_speedup(arena, total->speedup, "×", "–"),
               mean);
    write_tile(
        page, "With the hand-over", results_speedup(arena, total->with_hand_over, "×", "–"),
        arena_printf(arena, "%s of the calls on own kernels", results_share(arena, total->own)));
    write_tile(page, "Lowest", results_speedup(arena, total->lowest, "×", "–"),
               total->lowest > 0 ? label_shape(&page->labeller, &total->lowest_at) : "not raced");
    write_tile(page, "Rows", arena_printf(arena, "%zu", total->rows),
               total->uncovered > 0
                   ? arena_printf(arena, "<em>none for %s of the calls</em>",
                                  results_share(arena, total->uncovered))
                   : arena_printf(arena, "in %zu band%s", total->bands, plural(total->bands)));
    text_printf(&page->html, "</div>\n");
}

static void write_totals(Page *page) {
    const Controls *controls = page->controls;
    size_t shapes = controls->workload.shapes.count;
    Arena *arena = page->arena;
    text_printf(&page->html, "<div class=\"tiles\">\n");
    write_standings(page, controls->workload.minimize);
    write_tile(page, "Variants", arena_printf(arena, "%zu", controls->variants.count),
               arena_printf(arena, "for %zu shape%s", shapes, plural(shapes)));
    if (controls->workload.minimize != METRIC_TIME)
        write_standings(page, METRIC_TIME);
    text_printf(&page->html, "</div>\n");
}

static void write_variants(Page *page) {
    const Controls *controls = page->controls;
    Arena *arena = page->arena;
    const char *gains = results_gains_beyond_parameters(arena, controls, "×");
    page_section(
        page, "Variants",
        gains ? arena_printf(
                    arena, "The code that ships. What is in bold gives weighted speed: %s.", gains)
              : "The code that ships.");
    bool *shown = NEW_ARRAY(arena, bool, controls->variants.count);
    bool *twins = NEW_ARRAY(arena, bool, controls->variants.count);
    for (size_t i = 0; i < page->shown.count; i++) {
        const Dispatch *rule = &controls->dispatch[page->shown.items[i]];
        shown[rule->variant] = true;
        twins[rule->twin] |= rule->has_twin;
    }
    text_printf(&page->html, "<table>\n");
    for (size_t i = 0; i < controls->variants.count; i++) {
        const Variant *variant = &controls->variants.items[i];
        if (!shown[i] && !twins[i] && !page->plotted[i])
            continue;
        text_printf(&page->html,
                    "<tr><th>v%zu</th><td><code>%s %s <b>%s</b></code>%s%s</td></tr>\n", i,
                    escape_html(arena, controls->kernels.items[variant->kernel].name),
                    escape_html(arena, variant->params), escape_html(arena, variant->flags),
                    variant->tuned_only ? " (tuned shapes only)" : "",
                    shown[i]   ? ""
                    : twins[i] ? " (a twin, for other sizes)"
                               : " (in a range)");
    }
    text_printf(&page->html, "</table>\n");
    page_end_section(page);
}

static void write_passes(Page *page) {
    Text rows = {.arena = page->arena};
    for (size_t i = 0; i < page->shown.count; i++) {
        size_t shape = page->shown.items[i];
        PassGains gains =
            results_pass_gains(page->arena, &page->controls->dispatch[shape].evidence, "×");
        for (size_t j = 0; j < gains.count; j++) {
            const PassGain *row = &gains.items[j];
            text_printf(&rows, "<tr><th>%s</th><td class=\"ratio\">%s</td><td>%s%s%s</td></tr>\n",
                        j == 0 ? escape_html(page->arena, page->labels[shape]) : "", row->gain,
                        row->is_setting ? "<code>" : "", escape_html(page->arena, row->what),
                        row->is_setting ? "</code>" : "");
        }
    }
    if (rows.size == 0)
        return;
    page_section(
        page, "Passes",
        arena_printf(page->arena,
                     "What each rewrite of the PTX or the launch gives, with its 95%% interval. %s",
                     RESULTS_PASS_LEGEND));
    text_printf(&page->html, "<table>\n%s</table>\n", rows.data);
    page_end_section(page);
}

const char *page_make(Arena *arena, const PageInput *input) {
    const Controls *controls = input->controls;
    Page page = {arena,
                 input,
                 controls,
                 results_labels(arena, &controls->workload),
                 .html = {.arena = arena},
                 .labeller = labeller_make(arena, &controls->workload),
                 .ranges = ranges_find(arena, controls),
                 .plotted = NEW_ARRAY(arena, bool, controls->variants.count)};
    choose_shapes(&page);
    text_printf(&page.html,
                PAGE_START
                "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                "style-src 'unsafe-inline'\"/>\n"
                "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\"/>\n"
                "<title>%s" TITLE_END "%s</style></head><body>\n",
                escape_html(arena, controls->name),
                (const char *)embedded_find("cli/html/page.css.in")->content.data);
    write_header(&page);
    if (page.ranges.families.count > 0) {
        write_range_totals(&page);
        page_ranges(&page);
        text_printf(&page.html, "<p class=\"notice\">The figures below are of the tuned shapes "
                                "alone, where each band counts as its largest shape.</p>\n");
    }
    write_totals(&page);
    page_gains(&page);
    write_passes(&page);
    text_printf(&page.html, "<div class=\"pair\">\n");
    if (!controls->workload.op->capture)
        page_roofline(&page);
    page_progress(&page);
    text_printf(&page.html, "</div>\n");
    page_parameters(&page);
    page_failures(&page);
    write_variants(&page);
    text_printf(&page.html, "<footer>tunectl %s</footer></body></html>\n", TUNECTL_VERSION);
    return text_string(&page.html);
}

bool page_is_own(const char *text) {
    return strncmp(text, PAGE_START, strlen(PAGE_START)) == 0 && strstr(text, TITLE_END);
}
