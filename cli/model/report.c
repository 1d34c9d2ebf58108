#include "cli/model/job.h"

#include "cli/model/step.h"
#include "cli/print/results.h"
#include "kernels/gemm/gemm.h"
#include "objectives/shapes_json.h"

#include <inttypes.h>
#include <math.h>

static StepTimes steps_of(const ModelJob *job) {
    const ModelPart *linear = &job->parts[PART_LINEAR];
    return step_times(job->arena, &linear->import.import, linear->tuned);
}

static const char *vendor_of(const Controls *controls) {
    return controls->vendor ? controls->vendor : "the vendor library";
}

// Three cells: the gain, and the two times in microseconds.
static void add_times(Table *table, const char *gain, double before, double after) {
    if (gain)
        table_add(table, "%s", gain);
    else if (after > 0)
        table_add(table, "%.2fx", before / after);
    else
        table_add(table, "-");
    const double times[] = {before / 1000, after / 1000};
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        if (after > 0)
            table_add(table, "%.*f", times[i] < 1000, times[i]);
        else
            table_add(table, "-");
    }
}

static void print_totals(Arena *arena, const StepTimes *steps) {
    static const char *const HEADINGS[] = {"tokens", "gain", "before us", "after us",
                                           "not covered"};
    Table table = {arena, "rrrrr"};
    for (size_t i = 0; i < COUNT_OF(HEADINGS); i++)
        table_add(&table, "%s", HEADINGS[i]);
    for (size_t i = 0; i < steps->count; i++) {
        const StepTime *step = &steps->items[i];
        table_add(&table, "%" PRId64, step->tokens);
        add_times(&table, NULL, step->before, step->after);
        table_add(&table, "%s", results_share(arena, step->uncovered));
    }
    table_print(&table);
}

// The calls of this name together, since layers of one name may differ in size.
static void add_layer(Table *table, const StepTime *step, const char *name) {
    double before = 0;
    double after = 0;
    bool all_handed_over = true;
    for (size_t i = 0; i < step->layers.count; i++) {
        const LayerTime *layer = &step->layers.items[i];
        if (!text_same(layer->call.name, name))
            continue;
        before += layer->before;
        after += layer->after;
        all_handed_over &= layer->runs != RUNS_TUNED;
    }
    add_times(table, all_handed_over && after > 0 ? "same" : NULL, before, after);
}

static void print_layers(Arena *arena, const StepTimes *steps) {
    Text align = {.arena = arena};
    Strings names = {0};
    Table table = {arena};
    text_printf(&align, "l");
    table_add(&table, "layer");
    for (size_t i = 0; i < steps->count; i++) {
        const StepTime *step = &steps->items[i];
        text_printf(&align, "rrr");
        table_add(&table, "at %" PRId64, step->tokens);
        table_add(&table, "before");
        table_add(&table, "after");
        for (size_t j = 0; j < step->layers.count; j++) {
            if (!strings_have(&names, step->layers.items[j].call.name))
                PUSH(arena, &names, step->layers.items[j].call.name);
        }
    }
    table.align = text_string(&align);
    for (size_t i = 0; i < names.count; i++) {
        table_add(&table, "%s", names.items[i]);
        for (size_t j = 0; j < steps->count; j++)
            add_layer(&table, &steps->items[j], names.items[i]);
    }
    table_print(&table);
}

// The layers that were not imported are the same in every step.
static void print_skipped(const ModelJob *job, const StepTime *step) {
    Arena *arena = job->arena;
    Strings said = {0};
    for (size_t i = 0; i < step->layers.count; i++) {
        const LayerCall *call = &step->layers.items[i].call;
        if (!call->skipped || model_left_to_experts(job, call->skipped))
            continue;
        const char *line = arena_printf(arena, "%s is not covered: %s.", call->name, call->skipped);
        if (!strings_have(&said, line))
            puts(line);
        PUSH(arena, &said, line);
    }
}

static void print_linear(const ModelJob *job) {
    const Controls *controls = job->parts[PART_LINEAR].tuned;
    StepTimes steps = steps_of(job);
    printf("\nThe linear layers of one step on one %s, against %s, with --target %s:\n\n",
           controls->device.name, vendor_of(controls), job->target);
    print_totals(job->arena, &steps);
    printf("\n");
    print_layers(job->arena, &steps);
    printf(
        "\nThese are sums of measured calls, and not timed steps. Attention, norms and the host's "
        "time are not in them.\n"
        "'same' is left to the vendor library. '-' is not covered: it is in no sum, and its "
        "share is an estimate.\n");
    print_skipped(job, &steps.items[0]);
}

// With the hand-over, or 0 if the vendor library was not raced. Only ranges have a summary.
static double attention_gain(const Controls *controls, const RangeSummary *total) {
    const Workload *workload = &controls->workload;
    if (workload_has_bands(workload))
        return total->with_hand_over;
    double weight = 0;
    double logs = 0;
    for (size_t i = 0; i < workload->shapes.count; i++) {
        TableRow row = router_tuned_row(controls, i);
        if (row.to.speedup == 0)
            continue;
        weight += workload->shapes.items[i].weight;
        logs += row.wins ? workload->shapes.items[i].weight * log(row.to.speedup) : 0;
    }
    return weight > 0 ? exp(logs / weight) : 0;
}

static void print_attention(Arena *arena, const ModelPart *part) {
    const Controls *controls = part->tuned;
    RangeSummary total = ranges_find(arena, controls).total;
    double gain = attention_gain(controls, &total);
    if (gain > 0)
        printf("Attention gains %.2fx over %s, as a geometric mean over its sizes.\n", gain,
               vendor_of(controls));
    else
        printf("Attention is tuned, but was not raced against a vendor library.\n");
    double compared = part->import.import.covered * (1 - fmax(total.unraced, total.uncovered));
    if (gain > 0 && compared < 1)
        printf("About %s of the attention is not covered by that figure.\n",
               results_share(arena, 1 - compared));
}

void model_print_report(const ModelJob *job) {
    const ModelPart *attention = &job->parts[PART_ATTENTION];
    if (job->parts[PART_LINEAR].tuned)
        print_linear(job);
    if (attention->tuned)
        print_attention(job->arena, attention);
    else if (job->parts[PART_LINEAR].tuned)
        printf("Attention is not tuned%s.\n", attention->left_out ? ", as it was left out" : "");
    if (job->parts[PART_EXPERTS].tuned)
        printf("Routed experts are tuned, but are in no sum, since no vendor library runs them.\n");
    else if (!job->parts[PART_EXPERTS].left_out && job->parts[PART_LINEAR].tuned)
        printf("Routed experts are not tuned.\n");
    Strings said = {0};
    for (Part i = 0; i < PART_COUNT; i++) {
        const Controls *controls = job->parts[i].tuned;
        Strings caveats = controls ? results_caveats(job->arena, controls) : (Strings){0};
        for (size_t j = 0; j < caveats.count; j++) {
            if (!strings_have(&said, caveats.items[j]))
                puts(caveats.items[j]);
            PUSH(job->arena, &said, caveats.items[j]);
        }
    }
}

static void add_times_json(cJSON *object, double before, double after) {
    if (after == 0)
        return;
    results_add_ratio_json(object, "speedup", before / after);
    cJSON_AddNumberToObject(object, "before_ns", round(before));
    cJSON_AddNumberToObject(object, "after_ns", round(after));
}

static cJSON *step_json(const StepTime *step) {
    cJSON *object = cJSON_CreateObject();
    cJSON_AddNumberToObject(object, "tokens", (double)step->tokens);
    add_times_json(object, step->before, step->after);
    results_add_ratio_json(object, "uncovered_share", step->uncovered);
    cJSON *layers = cJSON_AddArrayToObject(object, "layers");
    for (size_t i = 0; i < step->layers.count; i++) {
        const LayerTime *layer = &step->layers.items[i];
        cJSON *item = cJSON_CreateObject();
        cJSON_AddStringToObject(item, "name", layer->call.name);
        cJSON_AddItemToObject(item, "shape", shape_to_json(&GEMM, &layer->call.shape));
        cJSON_AddNumberToObject(item, "calls", layer->call.count);
        cJSON_AddStringToObject(item, "runs", RUNS_NAMES[layer->runs]);
        if (layer->call.skipped)
            cJSON_AddStringToObject(item, "reason", layer->call.skipped);
        add_times_json(item, layer->before, layer->after);
        cJSON_AddItemToArray(layers, item);
    }
    return object;
}

static cJSON *add_part_json(cJSON *report, Part part, const Controls *controls) {
    cJSON *object = cJSON_AddObjectToObject(report, PART_NAMES[part]);
    cJSON_AddStringToObject(object, "gpu", controls->device.name);
    output_add_optional(object, "vendor", controls->vendor);
    return object;
}

cJSON *model_report_json(const ModelJob *job) {
    const Controls *linear = job->parts[PART_LINEAR].tuned;
    const Controls *attention = job->parts[PART_ATTENTION].tuned;
    cJSON *report = cJSON_CreateObject();
    if (linear) {
        cJSON *object = add_part_json(report, PART_LINEAR, linear);
        cJSON_AddStringToObject(object, "basis", "sums of measured calls, not timed steps");
        cJSON *list = cJSON_AddArrayToObject(object, "steps");
        StepTimes steps = steps_of(job);
        for (size_t i = 0; i < steps.count; i++)
            cJSON_AddItemToArray(list, step_json(&steps.items[i]));
    }
    if (attention) {
        cJSON *object = add_part_json(report, PART_ATTENTION, attention);
        Ranges ranges = ranges_find(job->arena, attention);
        double gain = attention_gain(attention, &ranges.total);
        if (gain > 0)
            results_add_ratio_json(object, "speedup", gain);
        if (ranges.families.count > 0)
            results_add_range_summary_json(cJSON_AddObjectToObject(object, "ranges"),
                                           attention->workload.op, &ranges.total);
    }
    return report;
}
