#include "kernels/manifest/captured.h"

#include "kernels/manifest/reader.h"

#include <assert.h>
#include <string.h>

static_assert(MAX_CAPTURED_ARGUMENTS == TC_MAX_ARGUMENTS && MAX_CAPTURED_MAPS == TC_MAX_MAPS &&
                  (int)MAX_CAPTURED_RANK == TC_MAX_RANK,
              "the runtime has the same limits");

enum {
    TRITON_PROMOTION = 128 // bytes, in every tensor map
};

// Tells apart configurations whose integer settings are equal.
static const char INDEX_PARAM[] = "config";

static void add_values(Arena *arena, Step *step, const int64_t *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        PUSH(arena, &step->values, expr_constant(arena, values[i]));
}

static Step step_of(Arena *arena, int64_t kind, int64_t value) {
    Step step = {.kind = kind};
    add_values(arena, &step, &value, 1);
    return step;
}

static int64_t scalar_kind(const CapturedArgument *argument) {
    if (argument->bytes <= 2)
        return argument->bytes == 1 ? TC_STEP_B8 : TC_STEP_U16;
    if (argument->kind == CAPTURED_BITS)
        return argument->bytes == 4 ? TC_STEP_B32 : TC_STEP_B64;
    if (argument->bytes == 8)
        return TC_STEP_I64;
    return argument->kind == CAPTURED_SIGNED ? TC_STEP_I32 : TC_STEP_U32;
}

// A program may describe more than it has allocated, as long as it touches no more.
static Step map_step(Arena *arena, const CapturedMap *map) {
    int64_t element = map->strides[0];
    int64_t bytes = map->rank > 1 ? INT64_MAX : map->dims[0] * element;
    int64_t type = TC_TYPE_DRIVER + map->type + (map->nan_fill ? TC_TYPE_NAN_FILL : 0);
    const int64_t head[] = {bytes, type, 0, map->swizzle, TRITON_PROMOTION, (int64_t)map->rank};
    Step step = {.kind = TC_STEP_MAP};
    add_values(arena, &step, head, COUNT_OF(head));
    add_values(arena, &step, map->dims, map->rank);
    add_values(arena, &step, map->box, map->rank);
    for (size_t i = 1; i < map->rank; i++)
        PUSH(arena, &step.values, expr_constant(arena, map->strides[i] / element));
    return step;
}

static Step memory_step(Arena *arena, const CapturedArgument *argument, const Snapshot *snapshot) {
    Step step = argument->map ? map_step(arena, argument->map) : step_of(arena, TC_STEP_POINTER, 0);
    step.start = snapshot->buffers.items[argument->buffer].offset + argument->value;
    return step;
}

static void add_steps(Arena *arena, const CapturedConfiguration *captured, const Snapshot *snapshot,
                      Rules *rules) {
    const CapturedArgument *arguments = captured->arguments.items;
    for (size_t i = 0; i < captured->arguments.count; i++) {
        if (arguments[i].kind == CAPTURED_SCRATCH)
            PUSH(arena, &rules->steps, step_of(arena, TC_STEP_BUFFER, arguments[i].bytes));
    }
    Step launch = {.kind = TC_STEP_LAUNCH};
    add_values(arena, &launch, captured->grid, 3);
    add_values(arena, &launch, (const int64_t[]){captured->threads, 1, 1}, 3);
    add_values(arena, &launch, (const int64_t[]){captured->cluster, 1, 1}, 3);
    add_values(arena, &launch, &captured->shared, 1);
    PUSH(arena, &rules->steps, launch);
    int64_t region = TC_FIRST_BUFFER; // of the next scratch memory
    for (size_t i = 0; i < captured->arguments.count; i++) {
        const CapturedArgument *argument = &arguments[i];
        if (argument->kind <= CAPTURED_BITS)
            PUSH(arena, &rules->steps, step_of(arena, scalar_kind(argument), argument->value));
        else if (argument->kind == CAPTURED_SCRATCH)
            PUSH(arena, &rules->steps, step_of(arena, TC_STEP_POINTER, region++));
        else
            PUSH(arena, &rules->steps, memory_step(arena, argument, snapshot));
    }
}

static Configuration configure(Arena *arena, const CapturedLaunch *launch, size_t index) {
    const CapturedConfiguration *captured = &launch->configurations.items[index];
    Configuration configuration = {.captured = captured, .rules.align = 1};
    Template entry = {0};
    PUSH(arena, &entry.pieces, (Piece){.text = launch->code->name});
    PUSH(arena, &configuration.rules.entries, entry);
    add_steps(arena, captured, launch->snapshot, &configuration.rules);
    return configuration;
}

// 0 if it lacks the setting.
static int64_t setting_of(const CapturedConfiguration *captured, const char *name) {
    if (name == INDEX_PARAM)
        return (int64_t)captured->index;
    for (size_t i = 0; i < captured->settings.count; i++) {
        if (strcmp(captured->settings.items[i].name, name) == 0)
            return captured->settings.items[i].value;
    }
    return 0;
}

// Makes a parameter of the setting, unless it is the same in all configurations.
static void add_param(Arena *arena, Kernel *kernel, Rules *rules, const char *name) {
    Configuration *configurations = rules->configurations.items;
    int64_t *values = NEW_ARRAY(arena, int64_t, rules->configurations.count);
    Param param = {name, values, .fallback = setting_of(configurations[0].captured, name)};
    for (size_t i = 0; i < rules->configurations.count; i++) {
        int64_t value = setting_of(configurations[i].captured, name);
        if (param_lists(&param, value))
            continue;
        size_t at = param.count++;
        for (; at > 0 && values[at - 1] > value; at--)
            values[at] = values[at - 1];
        values[at] = value;
    }
    if (param.count < 2)
        return;
    for (size_t i = 0; i < rules->configurations.count; i++)
        configurations[i].params[kernel->param_count] =
            setting_of(configurations[i].captured, name);
    kernel->params[kernel->param_count++] = param;
}

static void add_params(Arena *arena, Kernel *kernel, Rules *rules) {
    // A strategy walks through all combinations of values, of which few are configurations.
    static const double MOST_COMBINATIONS = 1 << 16;
    const Configuration *configurations = rules->configurations.items;
    double combinations = 1;
    for (size_t i = 0; i < rules->configurations.count; i++) {
        const CapturedConfiguration *captured = configurations[i].captured;
        for (size_t j = 0; j < captured->settings.count && combinations < MOST_COMBINATIONS; j++) {
            const char *name = captured->settings.items[j].name;
            size_t known = kernel->param_count;
            if (expr_is_name(name) && strcmp(name, INDEX_PARAM) != 0 &&
                kernel_param(kernel, name) < 0)
                add_param(arena, kernel, rules, name);
            combinations *= kernel->param_count > known ? (double)kernel->params[known].count : 1;
        }
    }
    bool distinct = true;
    for (size_t i = 0; i < rules->configurations.count; i++)
        distinct &= kernel_configuration(kernel, configurations[i].params) == &configurations[i];
    if (!distinct)
        add_param(arena, kernel, rules, INDEX_PARAM);
}

bool captured_kernel(Arena *arena, const Operation *op, const CapturedLaunch *launch,
                     const CapturedOptions *options, Kernel **kernel, Error *error) {
    const Capture *capture = op->capture;
    const CapturedCode *code = launch->code;
    Rules *rules = NEW(arena, Rules);
    *rules = configure(arena, launch, 0).rules;
    PUSH(arena, &rules->archs, (Arch){arch_number(code->arch), true});
    for (size_t i = 0; i < (options->configurations ? launch->configurations.count : 1); i++)
        PUSH(arena, &rules->configurations, configure(arena, launch, i));
    Kernel *made = NEW(arena, Kernel);
    *made = (Kernel){
        .name = captured_launch_name(arena, launch),
        .path = capture->path,
        .document = options->root,
        .op = op,
        .language = LANGUAGE_PTX,
        .source = launch->configurations.items[0].ptx,
        .options = code->options,
        .ptxas = code->ptxas,
        .toolchain = NEW(arena, Toolchain),
        .has_tolerance = rules->configurations.count > 1 || options->relaxed,
        .captured = launch,
        .relaxed = options->relaxed,
        .rules = rules,
    };
    made->toolchain->version = code->ptxas;
    PUSH(arena, &made->files, capture->path);
    if (options->dependent) {
        PUSH(arena, &made->triggers, TRIGGER_EARLY);
        PUSH(arena, &made->triggers, TRIGGER_EXIT);
    }
    double tolerance =
        options->tolerance < 0 ? snapshot_tolerance(launch->snapshot) : options->tolerance;
    if (made->has_tolerance)
        made->tolerance = (Tolerance){tolerance, tolerance};
    add_params(arena, made, rules);
    if (!manifest_read_passes(&(Manifest){arena, error, options->root, made, rules}))
        return false;
    digest_kernel(made);
    *kernel = made;
    return true;
}
