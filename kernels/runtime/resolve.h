// Works a launch plan out for one shape, and checks it against the GPU's limits. Needs no CUDA.
// The functions that return text return NULL for success, else a static reason.
#ifndef TC_RESOLVE_H
#define TC_RESOLVE_H

#include "kernels/runtime/call.h"
#include "kernels/runtime/numbered.h"

#include <string.h>

#define TC_MALFORMED "the launch plan is malformed"

typedef struct {
    tc_call *call;
    const tc_facts *facts;
    uint32_t align;

    // The present step.
    int64_t kind;
    size_t count;
    int64_t values[TC_MAX_STACK];
} tc_resolver;

static inline bool tc_within(int64_t value, int64_t least, int64_t most) {
    return value >= least && value <= most;
}

// Sets room aside at the end of the workspace.
static inline const char *tc_reserve(tc_call *call, int64_t bytes, int64_t *offset) {
    if (!tc_within(bytes, 0, INT64_C(1) << 48))
        return "a buffer's size is not between 0 and 2^48 bytes";
    *offset = call->workspace_bytes;
    call->workspace_bytes +=
        (bytes + TC_WORKSPACE_ALIGN - 1) / TC_WORKSPACE_ALIGN * TC_WORKSPACE_ALIGN;
    return NULL;
}

// Notes that the call uses a region. False if there is no such region.
static inline bool tc_use_region(tc_resolver *resolver, int64_t region, uint32_t align) {
    tc_call *call = resolver->call;
    size_t operand = tc_region_operand((size_t)region);
    if (operand >= TC_MAX_OPERANDS)
        return tc_within(region, TC_FIRST_BUFFER,
                         TC_FIRST_BUFFER + (int64_t)call->buffer_count - 1);
    if (align < resolver->align)
        align = resolver->align;
    if (call->align[operand] < align)
        call->align[operand] = align;
    return true;
}

static inline const char *tc_add_fill(tc_call *call, int64_t region, int64_t bytes,
                                      int64_t pattern) {
    if (call->fill_count == TC_MAX_REGIONS)
        return TC_MALFORMED;
    tc_fill fill = {(uint32_t)region, (uint32_t)pattern, bytes};
    if (bytes > 0)
        call->fills[call->fill_count++] = fill;
    return NULL;
}

static inline const char *tc_resolve_buffer(tc_resolver *resolver) {
    tc_call *call = resolver->call;
    if (call->buffer_count == TC_MAX_BUFFERS)
        return TC_MALFORMED;
    size_t index = call->buffer_count++;
    const char *reason = tc_reserve(call, resolver->values[0], &call->buffer_offsets[index]);
    if (reason || resolver->count < 2)
        return reason;
    return tc_add_fill(call, TC_FIRST_BUFFER + (int64_t)index, resolver->values[0],
                       resolver->values[1]);
}

static inline const char *tc_resolve_launch(tc_resolver *resolver) {
    if (resolver->count != 10 || resolver->call->launch_count == TC_MAX_LAUNCHES)
        return TC_MALFORMED;
    tc_launch *launch = &resolver->call->launches[resolver->call->launch_count++];
    launch->carveout = 0;
    launch->argument_count = 0;
    const int64_t *grid = resolver->values;
    const int64_t *block = grid + TC_LAUNCH_BLOCK;
    const int64_t *cluster = grid + TC_LAUNCH_CLUSTER;
    int64_t shared = resolver->values[TC_LAUNCH_SHARED];
    for (size_t i = 0; i < 3; i++) {
        if (!tc_within(grid[i], 1, i == 0 ? INT32_MAX : 65535))
            return "the grid is empty, or larger than (2^31 - 1) x 65535 x 65535";
        if (!tc_within(block[i], 1, i == 2 ? 64 : 1024))
            return "the block is empty, or larger than 1024 x 1024 x 64";
        if (!tc_within(cluster[i], 1, 16))
            return "the cluster does not have 1 to 16 blocks";
        if (grid[i] % cluster[i] != 0)
            return "the grid is not a multiple of the cluster";
        launch->grid[i] = (uint32_t)grid[i];
        launch->block[i] = (uint32_t)block[i];
        launch->cluster[i] = (uint32_t)cluster[i];
    }
    if (block[0] * block[1] * block[2] > 1024)
        return "the block has more than 1024 threads";
    if (cluster[0] * cluster[1] * cluster[2] > 16)
        return "the cluster does not have 1 to 16 blocks";
    if (!tc_within(shared, 0, resolver->facts->shared_max))
        return "the shared memory is negative, or more than a block can have on this GPU";
    launch->shared = (uint32_t)shared;
    return NULL;
}

// Sets the dims and strides of a map over `bytes` of memory. `strides` is NULL for a dense one.
static inline const char *tc_map_layout(tc_map *map, int64_t bytes, const int64_t *dims,
                                        const int64_t *strides) {
    int64_t element = (int64_t)map->strides[0];
    int64_t stride = element;
    int64_t span = element;
    for (size_t i = 0; i < map->rank; i++) {
        if (!tc_within(dims[i], 1, INT64_C(1) << 32))
            return "a tensor map's dims are not between 1 and 2^32";
        if (i > 0) {
            bool fits = strides ? tc_try_multiply(strides[i - 1], element, &stride)
                                : tc_try_multiply(stride, dims[i - 1], &stride);
            if (!fits || !tc_within(stride, 0, (INT64_C(1) << 40) - 1) || stride % 16 != 0)
                return "a tensor map's strides are not multiples of 16 bytes below 2^40";
        }
        int64_t reach = 0;
        if (!tc_try_multiply(dims[i] - 1, stride, &reach) || !tc_try_add(span, reach, &span) ||
            span > bytes)
            return "a tensor map reaches past the end of its memory";
        map->dims[i] = (uint64_t)dims[i];
        map->strides[i] = (uint64_t)stride;
    }
    if (!strides && tc_region_operand(map->region) < TC_MAX_OPERANDS && span < bytes)
        return "a tensor map's dims leave out a part of its operand";
    return NULL;
}

static inline const char *tc_map_box(tc_map *map, const int64_t *box, int64_t swizzle,
                                     int64_t promotion) {
    for (size_t i = 0; i < map->rank; i++) {
        if (!tc_within(box[i], 1, 256))
            return "a tensor map's box is not between 1 and 256 elements each way";
        map->box[i] = (uint32_t)box[i];
    }
    int64_t row = (int64_t)(map->box[0] * map->strides[0]);
    if (row % 16 != 0)
        return "a row of a tensor map's box is not a multiple of 16 bytes";
    if (swizzle != 0 && swizzle != 32 && swizzle != 64 && swizzle != 128)
        return "a tensor map's swizzle is not 0, 32, 64 or 128";
    if (swizzle != 0 && row > swizzle)
        return "a row of a tensor map's box is longer than its swizzle";
    if (promotion != 0 && promotion != 64 && promotion != 128 && promotion != 256)
        return "a tensor map's l2_promotion is not 0, 64, 128 or 256";
    map->swizzle = (uint32_t)swizzle;
    map->promotion = (uint32_t)promotion;
    return NULL;
}

static inline const char *tc_resolve_map(tc_resolver *resolver, tc_argument *argument) {
    tc_call *call = resolver->call;
    const int64_t *values = resolver->values;
    if (resolver->count < 6 || call->map_count == TC_MAX_MAPS ||
        !tc_within(values[5], 1, TC_MAX_RANK) || !tc_use_region(resolver, values[2], TC_MAP_ALIGN))
        return TC_MALFORMED;
    size_t rank = (size_t)values[5];
    bool dense = resolver->count == 6 + 2 * rank;
    if (!dense && resolver->count != 5 + 3 * rank)
        return TC_MALFORMED;
    argument->index = (uint32_t)call->map_count;
    tc_map *map = &call->maps[call->map_count++];
    memset(map->box, 0, sizeof map->box);
    memset(map->dims, 0, sizeof map->dims);
    memset(map->strides, 0, sizeof map->strides);
    map->start = 0;
    map->type = (uint32_t)values[1];
    map->region = (uint32_t)values[2];
    map->rank = (uint32_t)rank;
    map->strides[0] = (uint64_t)tc_type_size(values[1]);
    map->offset = -1;
    const int64_t *dims = values + 6;
    const char *reason = tc_map_layout(map, values[0], dims, dense ? NULL : dims + 2 * rank);
    if (!reason)
        reason = tc_map_box(map, dims + rank, values[3], values[TC_MAP_PROMOTION]);
    if (!reason && resolver->kind == TC_STEP_MAP_POINTER)
        reason = tc_reserve(call, TC_MAP_BYTES, &map->offset);
    return reason;
}

static inline const char *tc_resolve_scalar(int64_t value, tc_argument *argument) {
    argument->bits = (uint64_t)value;
    switch (argument->kind) {
    case TC_STEP_I32:
        return tc_within(value, INT32_MIN, INT32_MAX) ? NULL : "an argument does not fit in i32";
    case TC_STEP_U32:
        return tc_within(value, 0, UINT32_MAX) ? NULL : "an argument does not fit in u32";
    case TC_STEP_U64:
        return value >= 0 ? NULL : "an argument does not fit in u64";
    case TC_STEP_BOOL:
        return tc_within(value, 0, 1) ? NULL : "a bool argument is neither 0 nor 1";
    case TC_STEP_U16:
    case TC_STEP_I64:
    case TC_STEP_B8:
    case TC_STEP_B32:
    case TC_STEP_B64:
        return NULL;
    default:
        return TC_MALFORMED;
    }
}

// By Newton's method, so that launchers need no maths library. It falls until it is there.
static inline double tc_square_root(double square) {
    double root = square;
    while ((root + square / root) / 2 < root)
        root = (root + square / root) / 2;
    return root;
}

static inline const char *tc_resolve_over_root(const tc_resolver *resolver, tc_argument *argument) {
    if (resolver->count != 2)
        return TC_MALFORMED;
    if (resolver->values[1] < 1)
        return "an argument divides by the root of a number that is not positive";
    double numerator = 0;
    memcpy(&numerator, &resolver->values[0], sizeof numerator);
    float value = (float)(numerator / tc_square_root((double)resolver->values[1]));
    memcpy(&argument->bits, &value, sizeof value);
    return NULL;
}

static inline const char *tc_resolve_argument(tc_resolver *resolver) {
    tc_call *call = resolver->call;
    if (call->launch_count == 0)
        return TC_MALFORMED;
    tc_launch *launch = &call->launches[call->launch_count - 1];
    if (launch->argument_count == TC_MAX_ARGUMENTS)
        return TC_MALFORMED;
    tc_argument *argument = &launch->arguments[launch->argument_count++];
    memset(argument, 0, sizeof *argument);
    argument->kind = (uint32_t)resolver->kind;
    if (resolver->kind == TC_STEP_MAP || resolver->kind == TC_STEP_MAP_POINTER)
        return tc_resolve_map(resolver, argument);
    if (resolver->kind == TC_STEP_OVER_ROOT)
        return tc_resolve_over_root(resolver, argument);
    if (resolver->kind == TC_STEP_STRUCT || resolver->kind == TC_STEP_HOOK) {
        argument->index = (uint32_t)resolver->values[0];
        return tc_within(resolver->values[0], 1, TC_MAX_ARGUMENTS - (int64_t)launch->argument_count)
                   ? NULL
                   : TC_MALFORMED;
    }
    if (resolver->kind != TC_STEP_POINTER)
        return tc_resolve_scalar(resolver->values[0], argument);
    argument->index = (uint32_t)resolver->values[0];
    if (!tc_use_region(resolver, resolver->values[0], 1))
        return TC_MALFORMED;
    size_t operand = tc_region_operand(argument->index);
    if (resolver->count == 2 && operand < TC_MAX_OPERANDS)
        call->align[operand] = (uint32_t)resolver->values[1];
    return NULL;
}

static inline const char *tc_resolve_start(tc_call *call, int64_t start) {
    tc_launch *launch = call->launch_count > 0 ? &call->launches[call->launch_count - 1] : NULL;
    if (!launch || launch->argument_count == 0)
        return TC_MALFORMED;
    tc_argument *argument = &launch->arguments[launch->argument_count - 1];
    if (argument->kind == TC_STEP_MAP)
        call->maps[argument->index].start = (uint64_t)start;
    else
        argument->start = (uint64_t)start;
    return NULL;
}

static inline const char *tc_resolve_step(tc_resolver *resolver) {
    const int64_t *values = resolver->values;
    switch (resolver->kind) {
    case TC_STEP_ALIGN:
        resolver->align = (uint32_t)values[0];
        return NULL;
    case TC_STEP_REQUIRE:
        return values[0] != 0 ? NULL : "the shape does not meet the kernel's `requires`";
    case TC_STEP_BUFFER:
        return tc_resolve_buffer(resolver);
    case TC_STEP_CLEAR:
        if (resolver->count != 3 || !tc_use_region(resolver, values[2], 1))
            return TC_MALFORMED;
        return tc_add_fill(resolver->call, values[2], values[0], 0);
    case TC_STEP_LAUNCH:
        return tc_resolve_launch(resolver);
    case TC_STEP_DEPENDENT:
        resolver->call->dependent = values[0] != 0;
        return NULL;
    case TC_STEP_CARVEOUT:
        if (resolver->call->launch_count == 0 || !tc_within(values[0], 0, 100))
            return TC_MALFORMED;
        resolver->call->launches[resolver->call->launch_count - 1].carveout =
            (uint32_t)values[0] + 1;
        return NULL;
    case TC_STEP_START:
        return tc_resolve_start(resolver->call, values[0]);
    default:
        return tc_resolve_argument(resolver);
    }
}

#define TC_POISONED "an expression overflows or divides by zero"

static inline const char *tc_resolve_values(tc_resolver *resolver, const int64_t *words,
                                            size_t count, const tc_inputs *inputs) {
    tc_value stack[TC_MAX_STACK];
    resolver->count = tc_evaluate(words, count, inputs, stack);
    for (size_t i = 0; i < resolver->count; i++) {
        if (stack[i].poisoned)
            return TC_POISONED;
        resolver->values[i] = stack[i].number;
    }
    return resolver->count > 0 ? NULL : TC_MALFORMED;
}

// The same for a plan in numbered form.
static inline const char *tc_recall_values(tc_resolver *resolver, const int64_t *numbers,
                                           size_t count, const tc_numbered *numbered) {
    bool poisoned = false;
    size_t i = 0;
    do {
        poisoned |= numbered->poisoned[numbers[i]];
        resolver->values[i] = numbered->numbers[numbers[i]];
    } while (++i < count);
    resolver->count = count;
    return poisoned ? TC_POISONED : NULL;
}

// Clearing all of a call would take longer than a small kernel's plan does.
static inline void tc_call_empty(tc_call *call) {
    call->workspace_bytes = 0;
    call->dependent = false;
    memset(call->align, 0, sizeof call->align);
    call->buffer_count = call->fill_count = call->map_count = call->launch_count = 0;
}

// NULL if the plan admits the shape, whose TC_MAX_FIELDS `fields` are in the operation's order;
// `call` is then ready for tc_call_bind, and holds the size of the workspace. Its arrays keep what
// they held past their counts.
static inline const char *tc_plan_resolve(const int64_t *words, size_t count, const int64_t *fields,
                                          const tc_facts *facts, tc_call *call) {
    tc_resolver resolver;
    resolver.call = call;
    resolver.facts = facts;
    resolver.align = 1;
    tc_call_empty(call);
    tc_inputs inputs = {fields, NULL, facts};
    tc_numbered values;
    bool numbered = count >= 2 && words[0] == TC_STEP_NUMBERED;
    if (numbered)
        tc_evaluate_numbered(words + 2, (size_t)words[1], &inputs, &values);
    for (size_t at = numbered ? 2 + (size_t)words[1] : 0; at < count;) {
        if (count - at < 2 || (uint64_t)words[at + 1] > count - at - 2)
            return TC_MALFORMED;
        size_t length = (size_t)words[at + 1];
        resolver.kind = words[at];
        const char *reason = numbered
                                 ? tc_recall_values(&resolver, words + at + 2, length, &values)
                                 : tc_resolve_values(&resolver, words + at + 2, length, &inputs);
        if (!reason)
            reason = tc_resolve_step(&resolver);
        if (reason)
            return reason;
        at += 2 + length;
    }
    return call->launch_count > 0 ? NULL : TC_MALFORMED;
}

#endif
