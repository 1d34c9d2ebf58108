#include "kernels/varlen_attention/checking.h"

#include "base/random.h"
#include "kernels/attention/checking.h"
#include "kernels/shape.h"
#include "kernels/varlen_attention/mix.h"
#include "kernels/varlen_attention/varlen_attention.h"

#include <math.h>
#include <string.h>

Filling varlen_filling(const Shape *shape, size_t operand, DataKind data) {
    if (operand == VARLEN_K_DESCALE || operand == VARLEN_V_DESCALE)
        return (Filling){.scale = operand == VARLEN_K_DESCALE ? 0.75 : 0.625, .fixed = true};
    return operand == VARLEN_SINKS ? (Filling){.scale = 4}
                                   : attention_filling(shape, operand, data);
}

static int64_t draw(Random *random, int64_t least, int64_t most) {
    return least + (int64_t)random_below(random, (size_t)(most - least) + 1);
}

// The mix in a random order. On DATA_NORMAL a sequence loses up to half of the keys that all of its
// queries see. On DATA_SHARP it may lose any, and there are some without keys or queries.
static Sequence *draw_sequences(Arena *arena, const Shape *shape, DataKind data, Random *random) {
    size_t batch = (size_t)shape->field[ATTENTION_BATCH];
    size_t *order = NEW_ARRAY(arena, size_t, batch);
    Sequence *sequences = NEW_ARRAY(arena, Sequence, batch);
    random_order(random, order, batch);
    for (size_t i = 0; i < batch; i++) {
        Sequence own = mix_sequence(shape, (int64_t)i);
        if (data == DATA_NORMAL && own.keys > own.queries)
            own.keys -= draw(random, 0, (own.keys - own.queries) / 2);
        if (data == DATA_SHARP) {
            own.queries = i == 2 ? 0 : draw(random, (own.queries + 1) / 2, own.queries);
            own.keys = i == 1 ? 0 : i == 3 ? 1 : draw(random, 1, own.keys);
        }
        sequences[order[i]] = own;
    }
    return sequences;
}

// The keys before this one are outside every query's window, and a server may have freed them.
static int64_t first_used(const Shape *shape, Sequence sequence) {
    int64_t hidden = sequence.keys - sequence.queries - shape->field[VARLEN_WINDOW] + 1;
    return hidden > 0 ? hidden : 0;
}

// Every page has a random place. Entries that no query needs lead far outside the pool.
static int32_t *draw_table(Arena *arena, const Shape *shape, const Sequence *sequences,
                           Random *random) {
    size_t count = (size_t)VARLEN_ATTENTION.extent(shape, VARLEN_PAGE_TABLE).elements;
    size_t pool = (size_t)varlen_pool_size(shape);
    size_t stride = (size_t)varlen_table_stride(shape);
    size_t *order = NEW_ARRAY(arena, size_t, pool);
    int32_t *table = NEW_ARRAY(arena, int32_t, count);
    random_order(random, order, pool);
    for (size_t i = 0, taken = 0; i < count; i++) {
        Sequence own = sequences[i / stride];
        int64_t key = (int64_t)(i % stride) * varlen_page_size(shape);
        bool used = key < own.keys && key + varlen_page_size(shape) > first_used(shape, own);
        int32_t junk = random_below(random, 2) ? INT32_MAX : -(INT32_MAX / 3);
        table[i] = used ? (int32_t)order[taken++] : junk;
    }
    return table;
}

static int64_t common_divisor(int64_t a, int64_t b) {
    return b == 0 ? a : common_divisor(b, a % b);
}

// All of K or V but the keys that a query may see. `indices` is the table, or cu_seqlens_k.
static Arrangement find_unused(Arena *arena, const Shape *shape, size_t operand,
                               const Sequence *sequences, const int32_t *indices) {
    const int64_t *size = shape->field;
    Strides strides = varlen_strides(shape, operand);
    int64_t page_size = varlen_page_size(shape);
    int64_t unit = common_divisor(common_divisor(size[ATTENTION_HEAD_DIM], strides.head),
                                  common_divisor(strides.row, strides.page));
    size_t count = (size_t)(VARLEN_ATTENTION.extent(shape, operand).elements / unit);
    bool *unused = NEW_ARRAY(arena, bool, count);
    memset(unused, true, count);
    for (int64_t i = 0; i < size[ATTENTION_BATCH]; i++) {
        const int32_t *pages = indices + (page_size > 0 ? i * varlen_table_stride(shape) : i);
        for (int64_t key = first_used(shape, sequences[i]); key < sequences[i].keys; key++) {
            int64_t start = page_size > 0 ? pages[key / page_size] * strides.page +
                                                key % page_size * strides.row
                                          : (*pages + key) * strides.row;
            for (int64_t head = 0; head < size[ATTENTION_KV_HEADS]; head++)
                memset(unused + (start + head * strides.head) / unit, false,
                       (size_t)(size[ATTENTION_HEAD_DIM] / unit));
        }
    }
    return (Arrangement){.unused = unused, .row_elements = unit};
}

void varlen_arrange(Arena *arena, const Shape *shape, DataKind data, uint64_t seed,
                    Arrangement operands[MAX_OPERANDS]) {
    size_t batch = (size_t)shape->field[ATTENTION_BATCH];
    Random random = {seed};
    const Sequence *sequences = draw_sequences(arena, shape, data, &random);
    int32_t *query_starts = NEW_ARRAY(arena, int32_t, batch + 1);
    int32_t *keys = NEW_ARRAY(arena, int32_t, batch + 1);
    bool paged = varlen_page_size(shape) > 0;
    for (size_t i = 0; i < batch; i++) {
        query_starts[i + 1] = query_starts[i] + (int32_t)sequences[i].queries;
        keys[i + !paged] = (paged ? 0 : keys[i]) + (int32_t)sequences[i].keys;
    }
    const int32_t *table = paged ? draw_table(arena, shape, sequences, &random) : NULL;
    operands[VARLEN_CU_SEQLENS_Q].indices = query_starts;
    operands[paged ? VARLEN_SEQUSED_K : VARLEN_CU_SEQLENS_K].indices = keys;
    operands[VARLEN_PAGE_TABLE].indices = table;
    for (size_t operand = VARLEN_K; operand <= VARLEN_V && data != DATA_TIMED; operand++)
        operands[operand] = find_unused(arena, shape, operand, sequences, paged ? table : keys);
}

Tolerance varlen_tolerance(const Shape *shape, DataKind data) {
    const int64_t *size = shape->field;
    int64_t fewest = size[VARLEN_WINDOW];
    for (int64_t i = 0; i < size[ATTENTION_BATCH]; i++) {
        Sequence own = mix_sequence(shape, i);
        int64_t seen_by_all = (own.keys - own.queries) / 2 + 1;
        fewest = seen_by_all < fewest ? seen_by_all : fewest;
    }
    // A larger scale than the usual one leaves the weight to a few keys.
    double sharpness = field_real(size[VARLEN_SCALE]) * sqrt((double)size[ATTENTION_HEAD_DIM]);
    return attention_tolerance_for((Dtype)size[ATTENTION_DTYPE],
                                   sharpness > 1.05 ? DATA_SHARP : data, fewest);
}

// Views of a fused QKV, of a cache that holds K and V together, and of a wider table.
static void make_views(Shape *shape, bool heads_first) {
    int64_t *size = shape->field;
    int64_t head_dim = size[ATTENTION_HEAD_DIM];
    int64_t row = size[ATTENTION_KV_HEADS] * head_dim;
    int64_t page_size = varlen_page_size(shape);
    size[VARLEN_Q_STRIDE] = size[ATTENTION_HEADS] * head_dim + 2 * row;
    size[VARLEN_O_HEAD_STRIDE] = head_dim + 16;
    size[VARLEN_O_STRIDE] = (size[ATTENTION_HEADS] + 1) * size[VARLEN_O_HEAD_STRIDE];
    size[VARLEN_K_STRIDE] = 2 * row;
    size[VARLEN_V_HEAD_STRIDE] = 2 * head_dim;
    size[VARLEN_DESCALE_STRIDE] = size[VARLEN_KV_DTYPE];
    if (page_size == 0)
        return;
    size[VARLEN_TABLE_WIDTH] = varlen_table_width(shape) + 3;
    size[VARLEN_TABLE_STRIDE] = size[VARLEN_TABLE_WIDTH] + 2;
    if (!heads_first)
        return;
    size[VARLEN_Q_HEAD_STRIDE] = varlen_tokens(shape) * head_dim;
    size[VARLEN_Q_STRIDE] = size[VARLEN_K_STRIDE] = size[VARLEN_V_STRIDE] = head_dim;
    size[VARLEN_K_HEAD_STRIDE] = size[VARLEN_V_HEAD_STRIDE] = page_size * head_dim;
    size[VARLEN_K_PAGE_STRIDE] = 2 * page_size * row;
    size[VARLEN_V_PAGE_STRIDE] = 3 * page_size * row;
}

// The launcher sends a variant any arguments that its manifest takes, so each of them is tried.
size_t varlen_ragged(const Shape *shape, Shape relatives[MAX_RAGGED]) {
    enum {
        DENSE,
        VIEWS,
        HEADS_FIRST
    };
    static const struct {
        int64_t batch, q_len, kv_len, tokens, mean_kv_len, window;
        int64_t group; // 0 keeps the shape's own
        float scale, softcap;
        int layout;
    } ROWS[MAX_RAGGED] = {
        {1, 1, 1},
        {5, 1, 333},
        {7, 3, 4097, .mean_kv_len = 900, .layout = VIEWS},
        {6, 1, 2500, .window = 300, .softcap = 20},
        {4, 2, 63, .tokens = 11, .scale = 0.05F, .layout = HEADS_FIRST},
        {1, 2049, 2049},
        {9, 333, 4097, 500, 1000, .layout = VIEWS},
        {4, 333, 63, .scale = 0.15F},
        {5, 300, 1500, 700, .window = 77, .layout = HEADS_FIRST},
        {3, 256, 768, .softcap = 5},
        {4, 5, 700, .window = 1, .group = 3},
        {2, 512, 512},
    };
    for (size_t i = 0; i < MAX_RAGGED; i++) {
        relatives[i] = shape_form(&VARLEN_ATTENTION, shape);
        int64_t *size = relatives[i].field;
        int64_t group = ROWS[i].group > 0
                            ? ROWS[i].group
                            : shape->field[ATTENTION_HEADS] / shape->field[ATTENTION_KV_HEADS];
        size[ATTENTION_BATCH] = ROWS[i].batch;
        size[ATTENTION_Q_LEN] = ROWS[i].q_len;
        size[ATTENTION_KV_LEN] = ROWS[i].kv_len;
        size[ATTENTION_KV_HEADS] = group > 8 ? 1 : 2;
        size[ATTENTION_HEADS] = size[ATTENTION_KV_HEADS] * group;
        size[ATTENTION_HEAD_DIM] = shape->field[ATTENTION_HEAD_DIM];
        size[VARLEN_WINDOW] = ROWS[i].window > 0 ? ROWS[i].window : VARLEN_NO_WINDOW;
        size[VARLEN_TOKENS] = ROWS[i].tokens;
        size[VARLEN_MEAN_KV_LEN] = ROWS[i].mean_kv_len;
        size[VARLEN_SCALE] = field_from_real(ROWS[i].scale);
        size[VARLEN_SOFTCAP] = field_from_real(ROWS[i].softcap);
        if (ROWS[i].layout != DENSE)
            make_views(&relatives[i], ROWS[i].layout == HEADS_FIRST);
    }
    // It also sends other head sizes, unless `requires` forbids it.
    int64_t *head_dim = &relatives[MAX_RAGGED - 1].field[ATTENTION_HEAD_DIM];
    *head_dim = *head_dim == 64 ? 128 : 64;
    return MAX_RAGGED;
}
