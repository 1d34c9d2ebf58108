#include "cli/frame/gpu_option.h"
#include "cli/frame/precompiled_option.h"
#include "cli/print/regression.h"
#include "cli/print/results.h"
#include "cli/print/staleness.h"
#include "kernels/capture.h"
#include "kernels/shape.h"
#include "objectives/captured.h"
#include "search/measure/race_plan.h"
#include "search/measure/retime.h"
#include "search/measure/source_gpu.h"

#include <string.h>
#include <strings.h>

static const Option OPTIONS[] = {
    {"objective", "FILE", "Take the kernels from this objective instead of the recorded one"},
    DEVICE_OPTION,
    {"regime", "NAME", "Time in this regime, burst or sustained, instead of the recorded one"},
    {"energy", NULL, "Measure energy too, even if the controls were tuned for time"},
    {"timing", "HOW", "In bursts, time calls chained or alone, instead of as each shape was"},
    {"rounds", "N", "Of each race (default 100 in bursts, or 24 with ranges; else 8)"},
    REGRESSION_GATE_OPTION,
    {"once", NULL,
     "Only run and verify each variant, without CUPTI: for ncu and compute-sanitizer"},
    PRECOMPILED_OPTIONS,
};

static bool read_regime(Arena *arena, const char *name, Regime *regime, Error *error) {
    for (*regime = 0; *regime < REGIME_COUNT; ++*regime) {
        if (strcasecmp(name, REGIME_NAMES[*regime]) == 0)
            return true;
    }
    return FAIL(error, STATUS_BAD_INPUT, "--regime: '%s' is unknown; %s", name,
                text_suggest(arena, name, REGIME_NAMES, REGIME_COUNT));
}

// Changes the recorded conditions to those that the options ask for.
static bool read_conditions(Arena *arena, const Args *args, Workload *workload, size_t *rounds,
                            Error *error) {
    enum {
        FEWEST_ROUNDS = 6, // for a 95% interval
        MOST_ROUNDS = 1000
    };
    const char *regime = args_string(args, "regime");
    if (regime && !read_regime(arena, regime, &workload->regime, error))
        return false;
    bool in_bursts = regime && workload->regime == REGIME_BURST;
    if (in_bursts && args_given(args, "energy"))
        return FAIL(error, STATUS_BAD_INPUT,
                    "--energy and --regime burst exclude each other: the GPU's energy counter is "
                    "too slow for bursts");
    if (args_given(args, "energy"))
        workload->minimize = METRIC_ENERGY;
    if (in_bursts || args_given(args, "once"))
        workload->minimize = METRIC_TIME;
    if (race_plan_is_sustained(race_plan_of(workload)) &&
        !workload_refuse_capture(workload, args->operands.items[0], "sustained timing", error))
        return false;
    int64_t count = (int64_t)race_plan_of(workload)->bench_rounds;
    bool ok = args_integer(args, "rounds", FEWEST_ROUNDS, MOST_ROUNDS, &count, error);
    *rounds = (size_t)count;
    return ok;
}

static bool check_gpu(const Controls *controls, const Device *device, Error *error) {
    if (strcmp(device->arch, controls->device.arch) != 0)
        return FAIL(error, STATUS_MISSING,
                    "%s is for %s (%s), whose code cannot run on this %s (%s)", controls->path,
                    controls->device.name, controls->device.arch, device->name, device->arch);
    if (strcmp(device->name, controls->device.name) != 0)
        output_warning("%s was tuned on %s, and this is %s", controls->path, controls->device.name,
                       device->name);
    return true;
}

// Measures under the conditions of `now`, and gives that the device.
static bool measure(Arena *arena, const Args *args, const RegressionGate *gate, Retime *retime,
                    Controls *now, Error *error) {
    const Controls *recorded = retime->controls;
    Workload workload = now->workload;
    if (workload.sms > 0)
        workload.sms = recorded->device.sms; // as granted, which the launcher sizes its grids for
    Worker *worker = NULL;
    if (!gpu_option_open(arena, args, &worker, error))
        return false;
    // Other data than the search checked on.
    GpuSourceOptions options = {worker, &workload, recorded->effort.seed + 1, retime->untimed};
    bool ok = regression_gate_check_gpu(gate, &worker_info(worker)->device, error) &&
              check_gpu(recorded, &worker_info(worker)->device, error) &&
              source_gpu_set_up(worker, &workload, recorded->path, error) &&
              gpu_option_wait(worker, NULL, error) &&
              retime_run(arena, source_gpu(arena, &options), retime, error);
    now->device = worker_info(worker)->device;
    worker_close(worker);
    return ok;
}

static bool check_verdicts(Arena *arena, const Retime *retime, Error *error) {
    const Workload *workload = &retime->controls->workload;
    Text failures = {.arena = arena};
    for (size_t i = 0; i < workload->shapes.count; i++) {
        const Verdict *verdict = &retime->shapes[i].verdict;
        if (verdict->outcome != OUTCOME_OK)
            text_printf(&failures, "\n  v%zu on %s: %s (%s)", retime->controls->dispatch[i].variant,
                        shape_describe(arena, workload->op, &workload->shapes.items[i].shape),
                        outcome_label(verdict->outcome), verdict->detail);
    }
    text_printf(&failures, "%s", text_string(&retime->tables.failures));
    return failures.size == 0 || FAIL(error, STATUS_FAILED, "%s failed verification:%s",
                                      retime->controls->path, failures.data);
}

static bool report(Arena *arena, const Args *args, const RegressionGate *gate, const Retime *retime,
                   Controls now, Error *error) {
    const Controls *recorded = retime->controls;
    size_t count = recorded->workload.shapes.count;
    bool was_in_blocks = race_plan_is_sustained(race_plan_of(&recorded->workload));
    now.vendor = retime->vendor;
    now.dispatch = NEW_ARRAY(arena, Dispatch, count);
    for (size_t i = 0; i < count; i++) {
        now.dispatch[i] = recorded->dispatch[i];
        now.dispatch[i].evidence = retime->shapes[i].evidence;
    }
    results_warn(&now);
    if (args->json) {
        cJSON *object = cJSON_CreateObject();
        cJSON_AddStringToObject(object, "controls", recorded->path);
        cJSON_AddBoolToObject(object, "verified", true);
        if (workload_has_bands(&recorded->workload))
            cJSON_AddNumberToObject(object, "verified_rows", (double)retime->tables.rows);
        if (!retime->untimed)
            results_add_json(object, &now, recorded->dispatch);
        bool passed = regression_gate_judge(arena, gate, &now, object, error);
        output_json(object);
        return passed;
    }
    if (!retime->untimed)
        results_print(arena, &now, recorded->dispatch);
    if (!retime->untimed && race_plan_is_sustained(race_plan_of(&now.workload)) != was_in_blocks)
        printf("The recorded times are of the other regime, %s.\n",
               REGIME_NAMES[was_in_blocks ? REGIME_SUSTAINED : REGIME_BURST]);
    else if (!retime->untimed && evidence_timed(&now) != evidence_timed(recorded))
        printf("The recorded times are of another timing, %s.\n",
               TIMED_NAMES[evidence_timed(recorded)]);
    printf("Verified %zu shape%s on %s.\n", count, plural(count), now.device.name);
    if (workload_has_bands(&recorded->workload))
        printf("Verified %zu row%s of the ranges' tables on both corners, without timing them.\n",
               retime->tables.rows, plural(retime->tables.rows));
    return regression_gate_judge(arena, gate, &now, NULL, error);
}

// The objective's operation, with what the search found out about each launch.
static const Operation *with_snapshots(const Controls *controls, const Staleness *staleness) {
    const Operation *op = staleness->variants[0].candidate.kernel->op;
    for (size_t i = 0; i < controls->workload.shapes.count; i++)
        capture_adopt(op, controls->workload.op, &controls->workload.shapes.items[i].shape);
    return op;
}

static bool run(Arena *arena, const Args *args, Error *error) {
    Controls controls = {0};
    Objective objective = {0};
    Staleness staleness = {0};
    RegressionGate gate;
    if (!controls_read(arena, args->operands.items[0], &controls, error) ||
        !regression_gate_open(args, &controls, &gate, error) ||
        !controls_objective(arena, &controls, args_string(args, "objective"), &objective, error) ||
        !staleness_judge(arena, &controls, &objective, REBUILD_ALWAYS, &staleness, error))
        return false;
    if (!staleness_is_sound(&staleness))
        return staleness_refuse(arena, &controls, &objective, &staleness, error);
    staleness_warn(&controls);
    if (staleness.changes)
        staleness_print(stderr, controls.path, &staleness);

    gate.same_default = !(staleness.changes & CHANGE_SPACE) && staleness.notes.count == 0;
    Retime retime = {&controls, &objective, staleness.variants, args_given(args, "once"),
                     .timing = TIMED_MIXED};
    Controls now = controls;
    if (controls.workload.op->capture)
        now.workload.op = with_snapshots(&controls, &staleness);
    if (!read_conditions(arena, args, &now.workload, &retime.rounds, error) ||
        !gpu_option_timing(arena, args, &now.workload, &retime.timing, error) ||
        !measure(arena, args, &gate, &retime, &now, error) ||
        !check_verdicts(arena, &retime, error))
        return false;
    return report(arena, args, &gate, &retime, now, error);
}

const Command BENCH_COMMAND = {
    .name = "bench",
    .summary = "Verify and time controls again, beside the default and the vendor library",
    .operands = "CONTROLS",
    .least_operands = 1,
    .most_operands = 1,
    .options = OPTIONS,
    .option_count = COUNT_OF(OPTIONS),
    .example = "tunectl bench controls.json",
    .run = run,
};
