#include "kernels/attention/checking.h"

#include "base/random.h"
#include "kernels/attention/attention.h"

#include <assert.h>
#include <math.h>
#include <string.h>

// A near-uniform softmax averages V to almost nothing, which hides a wrong scale or rescaling.
Filling attention_filling(const Shape *shape, size_t operand, DataKind data) {
    (void)shape;
    return (Filling){.scale = operand == ATTENTION_Q && data == DATA_SHARP ? 6 : 1};
}

// The shortest that a sequence is on DATA_NORMAL.
static int64_t least_length(const Shape *shape) {
    int64_t kv_len = shape->field[ATTENTION_KV_LEN];
    bool varies = ATTENTION.extent(shape, ATTENTION_LENGTHS).elements > 1;
    return varies ? (kv_len + 1) / 2 : kv_len;
}

static int32_t *draw_lengths(Arena *arena, const Shape *shape, DataKind data, Random *random) {
    size_t batch = (size_t)shape->field[ATTENTION_BATCH];
    int32_t full = (int32_t)shape->field[ATTENTION_KV_LEN];
    int32_t least = data == DATA_SHARP    ? 1
                    : data == DATA_NORMAL ? (int32_t)least_length(shape)
                                          : full;
    int32_t *lengths = NEW_ARRAY(arena, int32_t, batch);
    for (size_t i = 0; i < batch; i++)
        lengths[i] = least + (int32_t)random_below(random, (size_t)(full - least) + 1);

    size_t *order = NEW_ARRAY(arena, size_t, batch);
    random_order(random, order, batch);
    if (data != DATA_SHARP || batch >= 3)
        lengths[order[0]] = full;
    if (data == DATA_SHARP && batch >= 2)
        lengths[order[1]] = 0;
    if (data == DATA_SHARP && batch >= 3)
        lengths[order[2]] = 1;
    return lengths;
}

// Every page has a random place. Entries past a sequence's end lead far outside the pool.
static int32_t *draw_table(Arena *arena, const Shape *shape, const int32_t *lengths,
                           Random *random) {
    size_t count = (size_t)ATTENTION.extent(shape, ATTENTION_PAGES).elements;
    size_t width = count / (size_t)shape->field[ATTENTION_BATCH];
    size_t *order = NEW_ARRAY(arena, size_t, count);
    int32_t *table = NEW_ARRAY(arena, int32_t, count);
    random_order(random, order, count);
    for (size_t i = 0; i < count; i++) {
        bool used = (int64_t)(i % width) * attention_page_size(shape) < lengths[i / width];
        int32_t junk = random_below(random, 2) ? INT32_MAX : -(INT32_MAX / 3);
        table[i] = used ? (int32_t)order[i] : junk;
    }
    return table;
}

// Without a table, each sequence is one page of kv_len keys.
static const bool *find_unused(Arena *arena, const Shape *shape, const int32_t *lengths,
                               const int32_t *table) {
    const int64_t *size = shape->field;
    int64_t rows = ATTENTION.extent(shape, ATTENTION_K).elements / size[ATTENTION_HEAD_DIM];
    int64_t heads = size[ATTENTION_KV_HEADS];
    int64_t slots = table ? attention_page_size(shape) : size[ATTENTION_KV_LEN];
    int64_t width = (size[ATTENTION_KV_LEN] + slots - 1) / slots;
    bool heads_first = size[ATTENTION_LAYOUT] == LAYOUT_BHSD;
    bool *unused = NEW_ARRAY(arena, bool, (size_t)rows);
    memset(unused, true, (size_t)rows);
    for (int64_t i = 0; i < size[ATTENTION_BATCH] * width; i++) {
        int64_t left = lengths[i / width] - i % width * slots;
        if (left <= 0)
            continue;
        size_t filled = (size_t)(left < slots ? left : slots);
        bool *page = unused + (table ? table[i] : i) * slots * heads;
        for (int64_t head = 0; heads_first && head < heads; head++)
            memset(page + head * slots, false, filled);
        if (!heads_first)
            memset(page, false, filled * (size_t)heads);
    }
    return unused;
}

void attention_arrange(Arena *arena, const Shape *shape, DataKind data, uint64_t seed,
                       Arrangement operands[MAX_OPERANDS]) {
    if (ATTENTION.extent(shape, ATTENTION_LENGTHS).elements == 0)
        return;
    Random random = {seed};
    const int32_t *lengths = draw_lengths(arena, shape, data, &random);
    bool paged = attention_page_size(shape) > 0;
    const int32_t *table = paged ? draw_table(arena, shape, lengths, &random) : NULL;
    operands[ATTENTION_LENGTHS].indices = lengths;
    operands[ATTENTION_PAGES].indices = table;
    if (data == DATA_TIMED)
        return;
    operands[ATTENTION_K].unused = find_unused(arena, shape, lengths, table);
    operands[ATTENTION_K].row_elements = shape->field[ATTENTION_HEAD_DIM];
    operands[ATTENTION_V] = operands[ATTENTION_K];
}

// A kernel may round each weight to the input type, which moves the result by at most that
// fraction of the largest element of V, below 6. With n keys of normal scores the errors average
// out, as does the result itself, whose deviation is sqrt(e / n).
Tolerance attention_tolerance_for(Dtype dtype, DataKind data, int64_t fewest_keys) {
    // In f32 the scores' own rounding, magnified by the exponential, is the larger part.
    double rounding = fmax(dtype_rounding(dtype), 0x1p-16);
    if (data == DATA_SHARP)
        return (Tolerance){2 * rounding, 8 * rounding};
    double deviation = sqrt(M_E / fmax((double)fewest_keys, 1));
    return (Tolerance){2 * rounding, rounding * fmin(12 * deviation, 6)};
}

Tolerance attention_tolerance(const Shape *shape, DataKind data) {
    const int64_t *size = shape->field;
    int64_t masked = size[ATTENTION_CAUSAL] ? size[ATTENTION_Q_LEN] - 1 : 0;
    return attention_tolerance_for((Dtype)size[ATTENTION_DTYPE], data,
                                   least_length(shape) - masked);
}

double attention_magnitude(const Shape *shape) {
    (void)shape;
    return 1;
}

static Shape resized(const Shape *shape, const int64_t sizes[3]) {
    Shape relative = *shape;
    int64_t *size = relative.field;
    int64_t group = size[ATTENTION_HEADS] / size[ATTENTION_KV_HEADS];
    size[ATTENTION_BATCH] = sizes[0];
    size[ATTENTION_Q_LEN] = sizes[1] > 0 ? sizes[1] : size[ATTENTION_Q_LEN];
    size[ATTENTION_KV_LEN] = sizes[2];
    size[ATTENTION_KV_HEADS] = group > 8 ? 1 : 2;
    size[ATTENTION_HEADS] = size[ATTENTION_KV_HEADS] * group;
    return relative;
}

size_t attention_ragged(const Shape *shape, Shape relatives[MAX_RAGGED]) {
    enum {
        COUNT = 9,
        MOST_DECODE_QUERIES = 16
    };
    // batch, q_len (0 keeps the shape's own) and kv_len. The last two are round, for kernels that
    // take nothing else.
    static const int64_t PREFILL[COUNT][3] = {
        {1, 1, 1},    {4, 63, 63}, {2, 333, 333}, {1, 4097, 4097}, {3, 63, 4097},
        {3, 333, 63}, {5, 1, 333}, {3, 256, 768}, {2, 512, 512},
    };
    static const int64_t DECODE[COUNT][3] = {
        {1, 1, 1}, {5, 0, 63},    {4, 0, 333},   {4, 0, 4097}, {3, 3, 333},
        {2, 5, 3}, {3, 333, 200}, {2, 128, 256}, {4, 0, 1024},
    };
    static_assert(COUNT + 2 <= MAX_RAGGED, "there is room for every relative");
    bool decodes = shape->field[ATTENTION_Q_LEN] <= MOST_DECODE_QUERIES;
    for (size_t i = 0; i < COUNT; i++)
        relatives[i] = resized(shape, decodes ? DECODE[i] : PREFILL[i]);

    // The launcher also sends a variant other groups and head sizes, unless `requires` forbids it.
    Shape regrouped = relatives[COUNT - 1];
    int64_t *size = regrouped.field;
    size[ATTENTION_HEADS] = size[ATTENTION_HEADS] == 3 * size[ATTENTION_KV_HEADS] ? 6 : 9;
    size[ATTENTION_KV_HEADS] = 3;
    relatives[COUNT] = regrouped;
    relatives[COUNT + 1] = relatives[COUNT - 1];
    relatives[COUNT + 1].field[ATTENTION_HEAD_DIM] = size[ATTENTION_HEAD_DIM] == 64 ? 128 : 64;
    return COUNT + 2;
}
