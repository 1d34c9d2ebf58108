#include "kernels/capture.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    NUMBER_DIGITS = 12 // hexadecimal; few enough for every reader of JSON
};

static const Field FIELDS[] = {{"launch", .required = true}};
static const Operand OPERANDS[] = {{"memory", "memory", "All of a launch's buffers", true}};
static const Capture NO_LAUNCHES;

static bool validate(const Shape *shape, Error *error) {
    return shape->field[0] >> 4 * NUMBER_DIGITS == 0 ||
           FAIL(error, STATUS_BAD_INPUT, "%" PRId64 " is no launch's number", shape->field[0]);
}

// Nothing is known of what a launch computes, or of how much of its buffers it touches.
static Extent extent(const Shape *shape, size_t operand) {
    (void)shape, (void)operand;
    return (Extent){DTYPE_E4M3, 1, .pool = true};
}

static double flops(const Shape *shape) {
    (void)shape;
    return 0;
}

static size_t ragged(const Shape *shape, Shape relatives[MAX_RAGGED]) {
    (void)shape, (void)relatives;
    return 0;
}

const Operation CAPTURE = {
    .name = "capture",
    .fields = FIELDS,
    .field_count = COUNT_OF(FIELDS),
    .operands = OPERANDS,
    .operand_count = COUNT_OF(OPERANDS),
    .validate = validate,
    .extent = extent,
    .flops = flops,
    .ragged = ragged,
    .capture = &NO_LAUNCHES,
};

const Operation *capture_operation(Arena *arena, const Capture *capture) {
    Operation *op = arena_copy(arena, &CAPTURE, sizeof CAPTURE);
    op->capture = capture;
    return op;
}

static int compare_numbers(const void *a, const void *b) {
    int64_t left = ((const CapturedLaunch *)a)->number;
    int64_t right = ((const CapturedLaunch *)b)->number;
    return (left > right) - (left < right);
}

const CapturedLaunch *capture_sort(Capture *capture) {
    CapturedLaunch *launches = capture->launches.items;
    if (capture->launches.count > 1)
        qsort(launches, capture->launches.count, sizeof *launches, compare_numbers);
    for (size_t i = 1; i < capture->launches.count; i++) {
        if (launches[i].number == launches[i - 1].number)
            return &launches[i];
    }
    return NULL;
}

CapturedLaunch *capture_find(const Operation *op, const Shape *shape) {
    if (!op->capture || op->capture->launches.count == 0)
        return NULL;
    CapturedLaunch wanted = {shape->field[0]};
    return bsearch(&wanted, op->capture->launches.items, op->capture->launches.count, sizeof wanted,
                   compare_numbers);
}

void capture_adopt(const Operation *op, const Operation *searched, const Shape *shape) {
    CapturedLaunch *launch = capture_find(op, shape);
    const CapturedLaunch *known = capture_find(searched, shape);
    launch->variation = known->variation;
    launch->tolerance = known->tolerance;
}

int64_t captured_launch_number(const CapturedLaunch *launch) {
    Hasher *hasher = hash_begin();
    hash_string(hasher, launch->code->code.hex);
    for (size_t i = 0; i < COUNT_OF(launch->grid); i++)
        hash_integer(hasher, launch->grid[i]);
    for (size_t i = 0; i < launch->scalars.count; i++)
        hash_integer(hasher, launch->scalars.items[i]);
    Digest digest = hash_end(hasher);
    digest.hex[NUMBER_DIGITS] = '\0';
    int64_t number = strtoll(digest.hex, NULL, 16);
    return number > 0 ? number : 1;
}

Shape captured_launch_shape(const CapturedLaunch *launch) {
    return (Shape){{launch->number}};
}

const char *captured_launch_name(Arena *arena, const CapturedLaunch *launch) {
    char *name = arena_printf(arena, "%s.%0*" PRIx64, launch->code->name, NUMBER_DIGITS,
                              (uint64_t)launch->number);
    for (char *at = name; *at != '\0'; at++) {
        if (!isalnum((unsigned char)*at) && *at != '.')
            *at = '_';
    }
    return name;
}

const char *capture_describe(Arena *arena, const Operation *op, const Shape *shape) {
    const CapturedLaunch *launch = capture_find(op, shape);
    if (!launch)
        return arena_printf(arena, "launch %0*" PRIx64, NUMBER_DIGITS, (uint64_t)shape->field[0]);
    Text text = {.arena = arena};
    text_printf(&text, "%s grid=", captured_launch_name(arena, launch));
    size_t sides = launch->grid[2] > 1 ? 3 : launch->grid[1] > 1 ? 2 : 1;
    for (size_t i = 0; i < sides; i++)
        text_printf(&text, "%s%" PRId64, i > 0 ? "x" : "", launch->grid[i]);
    return text_string(&text);
}
