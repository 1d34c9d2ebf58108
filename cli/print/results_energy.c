#include "cli/print/results.h"

#include <stdio.h>

static void add_energy(Table *table, const Energy *energy, const Timing *time) {
    table_add(table, "%.4g [%.4g, %.4g]", 1e-9 * (double)energy->median_nj,
              1e-9 * (double)energy->low_nj, 1e-9 * (double)energy->high_nj);
    table_add(table, "%.0f", (double)energy->median_nj / (double)time->median_ns);
}

// A row for the winner, and one for each of its main rivals.
static void add_energy_rows(Table *table, const char *label, const ShownRivals *rivals,
                            const Dispatch *rule) {
    table_add(table, "%s", label);
    table_add(table, "v%zu", rule->variant);
    add_energy(table, &rule->evidence.energy, &rule->evidence.time);
    table_add(table, "-");
    for (size_t i = 0; i < rivals->count; i++) {
        const Comparison *rival = &rule->evidence.rivals[rivals->items[i]];
        if (rival->energy.median_nj == 0)
            continue;
        table_add(table, "%s", "");
        table_add(table, "%s", rivals->names[i]);
        add_energy(table, &rival->energy, &rival->time);
        results_add_ratio(table, &rival->energy_ratio);
    }
}

void results_print_energy(Arena *arena, const Controls *controls, const char **labels) {
    static const char *const HEADINGS[] = {"shape", "entrant", "joules per call [95%]", "watts",
                                           "over the winner's [95%]"};
    const Workload *workload = &controls->workload;
    ShownRivals rivals = results_rivals(arena, workload->op);
    Table table = {arena, "llrrr"};
    for (size_t i = 0; i < COUNT_OF(HEADINGS); i++)
        table_add(&table, "%s", HEADINGS[i]);
    for (size_t i = 0; i < workload->shapes.count; i++) {
        if (labels[i] && controls->dispatch[i].evidence.energy.median_nj > 0)
            add_energy_rows(&table, labels[i], &rivals, &controls->dispatch[i]);
    }
    if (table.cells.count > COUNT_OF(HEADINGS)) {
        table_print(&table);
        putchar('\n');
    }
}

void results_print_energy_totals(const Controls *controls) {
    const char *vendor = controls->workload.op->vendor;
    size_t count = controls->workload.shapes.count;
    Standing fallback = results_energy_standing(controls, RIVAL_DEFAULT);
    Standing first = results_energy_standing(controls, RIVAL_VENDOR_FIRST);
    Standing best = results_energy_standing(controls, RIVAL_VENDOR_BEST);
    if (first.shapes > 0)
        printf("%s uses %.3fx as much energy with its first heuristic, and %.3fx with its best.\n",
               vendor, first.weighted, best.weighted);
    if (best.wins > 0)
        printf("%s uses less energy on %zu of %zu shape%s.\n", vendor, best.wins, count,
               plural(count));
    if (fallback.shapes > 0)
        printf("Weighted energy: the default uses %.3fx as much, on %zu of %zu shape%s.\n",
               fallback.weighted, fallback.shapes, count, plural(count));
}
