#include "kernels/varlen_attention/varlen_attention.h"

#include "kernels/attention/checking.h"
#include "kernels/varlen_attention/checking.h"
#include "kernels/varlen_attention/mix.h"

#include <inttypes.h>
#include <math.h>

static const Choice KV_DTYPES[] = {{"auto", "same"}, {"e4m3", E4M3_SPELLINGS}};

static const Choice PAGE_SIZES[] = {{"none", "0"}, {"1"},  {"2"},  {"4"},   {"8"},
                                    {"16"},        {"32"}, {"64"}, {"128"}, {"256"}};
static const int64_t PAGE_KEYS[] = {0, 1, 2, 4, 8, 16, 32, 64, 128, 256};

#define ARGUMENT(name, text)                                                                       \
    { name, .kind = FIELD_INTEGER, .summary = (text) }

static const Field FIELDS[] = {
    [ATTENTION_BATCH] = {"batch", .fallback = 1, .varies = true},
    [ATTENTION_Q_LEN] = {"q_len", .required = true, .varies = true,
                         .summary = "max_seqlen_q: no sequence has more queries"},
    [ATTENTION_KV_LEN] = {"kv_len", .required = true, .varies = true,
                          .summary = "max_seqlen_k, which guides the choice of a variant"},
    [ATTENTION_HEADS] = {"heads", .required = true},
    [ATTENTION_KV_HEADS] = {"kv_heads", .follows = "heads", .divides = "heads"},
    [ATTENTION_HEAD_DIM] = {"head_dim", .required = true},
    [ATTENTION_CAUSAL] = {"causal", BOOLEAN_FIELD},
    [ATTENTION_DTYPE] = {"dtype", DTYPE_CHOICES, DTYPE_F16 + 1, .required = true},
    [VARLEN_KV_DTYPE] = {"kv_dtype", KV_DTYPES, COUNT_OF(KV_DTYPES)},
    [VARLEN_PAGE_SIZE] = {"page_size", PAGE_SIZES, COUNT_OF(PAGE_SIZES), .numbers = PAGE_KEYS},
    [VARLEN_WINDOW] = {"window", .fallback = VARLEN_NO_WINDOW, .unlimited = true,
                       .summary = "a query sees keys less than this far from its own; 0 means all"},
    [VARLEN_TOKENS] = ARGUMENT("tokens", "the rows of q; 0 means batch * q_len"),
    [VARLEN_SCALE] = {"softmax_scale", .kind = FIELD_REAL, .summary = "0 means 1 / sqrt(head_dim)"},
    [VARLEN_SOFTCAP] = {"softcap", .kind = FIELD_REAL, .unlimited = true,
                        .summary = "0 means none"},
    [VARLEN_Q_STRIDE] = ARGUMENT("q_stride", "between rows. Strides count elements; 0 means dense"),
    [VARLEN_Q_HEAD_STRIDE] = ARGUMENT("q_head_stride", "between heads"),
    [VARLEN_O_STRIDE] = ARGUMENT("o_stride", "between rows"),
    [VARLEN_O_HEAD_STRIDE] = ARGUMENT("o_head_stride", "between heads"),
    [VARLEN_K_STRIDE] = ARGUMENT("k_stride", "between keys"),
    [VARLEN_K_HEAD_STRIDE] = ARGUMENT("k_head_stride", "between heads"),
    [VARLEN_K_PAGE_STRIDE] = ARGUMENT("k_page_stride", "between pages"),
    [VARLEN_V_STRIDE] = ARGUMENT("v_stride", "between keys"),
    [VARLEN_V_HEAD_STRIDE] = ARGUMENT("v_head_stride", "between heads"),
    [VARLEN_V_PAGE_STRIDE] = ARGUMENT("v_page_stride", "between pages"),
    [VARLEN_TABLE_WIDTH] = ARGUMENT("table_width", "0 means ceil(kv_len / page_size)"),
    [VARLEN_TABLE_STRIDE] = ARGUMENT("table_stride", "between the table's rows; 0 means its width"),
    [VARLEN_DESCALE_STRIDE] = ARGUMENT("descale_stride", "between heads; 0 if they share a scale"),
    [VARLEN_MEAN_KV_LEN] = {"mean_kv_len", .kind = FIELD_TRAFFIC},
    [VARLEN_PREFILL_KV_LEN] = {"prefill_kv_len", .kind = FIELD_TRAFFIC},
};

static const Operand OPERANDS[] = {
    [VARLEN_Q] = {"Q", "q", "[tokens, heads, head_dim]"},
    [VARLEN_K] = {"K", "k",
                  "[pages, page_size, kv_heads, head_dim], or [keys, kv_heads, head_dim]"},
    [VARLEN_V] = {"V", "v", "like k"},
    [VARLEN_O] = {"O", "o", "like q, the result; rows of no sequence are left alone", true},
    [VARLEN_CU_SEQLENS_Q] = {"cu_seqlens_q", "cu_seqlens_q",
                             "int32 [batch + 1], ascending: where each sequence's queries start",
                             .align = 4},
    [VARLEN_SEQUSED_K] = {"seqused_k", "seqused_k",
                          "int32 [batch], the keys of each; only if paged", .align = 4},
    [VARLEN_PAGE_TABLE] = {"page_table", "page_table", "int32 [batch, table_width]; only if paged",
                           .align = 4},
    [VARLEN_CU_SEQLENS_K] = {"cu_seqlens_k", "cu_seqlens_k", "like cu_seqlens_q; only if not paged",
                             .align = 4},
    [VARLEN_SINKS] = {"sinks", "sinks", "[heads] in q's type, or NULL: a further logit in each row",
                      .optional = true, .align = 2},
    [VARLEN_K_DESCALE] = {"k_descale", "k_descale", "positive f32, or NULL for 1; only with e4m3",
                          .optional = true, .align = 4},
    [VARLEN_V_DESCALE] = {"v_descale", "v_descale", "the same, for v", .optional = true,
                          .align = 4},
    [VARLEN_LSE] = {"lse", "lse", "f32 [heads, tokens], or NULL: each row's log-sum-exp", true,
                    .optional = true, .align = 4},
};

bool is_attention(const Operation *op) {
    return op == &ATTENTION || op == &VARLEN_ATTENTION;
}

static int64_t given_or(const Shape *shape, size_t field, int64_t otherwise) {
    return shape->field[field] > 0 ? shape->field[field] : otherwise;
}

int64_t varlen_page_size(const Shape *shape) {
    return PAGE_KEYS[shape->field[VARLEN_PAGE_SIZE]];
}

int64_t varlen_tokens(const Shape *shape) {
    return given_or(shape, VARLEN_TOKENS,
                    shape->field[ATTENTION_BATCH] * shape->field[ATTENTION_Q_LEN]);
}

static int64_t pages_of_longest(const Shape *shape) {
    int64_t page_size = varlen_page_size(shape);
    return page_size > 0 ? (shape->field[ATTENTION_KV_LEN] - 1) / page_size + 1 : 0;
}

int64_t varlen_table_width(const Shape *shape) {
    return given_or(shape, VARLEN_TABLE_WIDTH, pages_of_longest(shape));
}

int64_t varlen_table_stride(const Shape *shape) {
    return given_or(shape, VARLEN_TABLE_STRIDE, varlen_table_width(shape));
}

static bool is_cache(size_t operand) {
    return operand == VARLEN_K || operand == VARLEN_V;
}

static int64_t heads_of(const Shape *shape, size_t operand) {
    return shape->field[is_cache(operand) ? ATTENTION_KV_HEADS : ATTENTION_HEADS];
}

Strides varlen_strides(const Shape *shape, size_t operand) {
    static const size_t FIRST[] = {[VARLEN_Q] = VARLEN_Q_STRIDE,
                                   [VARLEN_K] = VARLEN_K_STRIDE,
                                   [VARLEN_V] = VARLEN_V_STRIDE,
                                   [VARLEN_O] = VARLEN_O_STRIDE};
    size_t first = FIRST[operand];
    Strides strides = {.head = given_or(shape, first + 1, shape->field[ATTENTION_HEAD_DIM])};
    strides.row = given_or(shape, first, heads_of(shape, operand) * strides.head);
    if (is_cache(operand))
        strides.page = given_or(shape, first + 2, varlen_page_size(shape) * strides.row);
    return strides;
}

int64_t varlen_pool_size(const Shape *shape) {
    int64_t page_size = varlen_page_size(shape);
    int64_t batch = shape->field[ATTENTION_BATCH];
    if (page_size == 0)
        return mix_most_keys(shape);
    int64_t enough = mix_most_keys(shape) / page_size + batch;
    return enough < batch * pages_of_longest(shape) ? enough : batch * pages_of_longest(shape);
}

// From the first element of Q, K, V or O to the end of its last.
static double span(const Shape *shape, size_t operand) {
    Strides strides = varlen_strides(shape, operand);
    bool paged = is_cache(operand) && varlen_page_size(shape) > 0;
    int64_t outer = is_cache(operand) ? varlen_pool_size(shape) : varlen_tokens(shape);
    return (double)(outer - 1) * (double)(paged ? strides.page : strides.row) +
           (paged ? (double)(varlen_page_size(shape) - 1) * (double)strides.row : 0) +
           (double)(heads_of(shape, operand) - 1) * (double)strides.head +
           (double)shape->field[ATTENTION_HEAD_DIM];
}

// These keep every product of the functions above within 64 bits.
static bool validate_limits(const Shape *shape, Error *error) {
    static const struct {
        size_t first, last;
        int bits;
    } LIMITS[] = {
        {ATTENTION_Q_LEN, ATTENTION_KV_LEN, 29},
        {ATTENTION_HEADS, ATTENTION_HEAD_DIM, 12},
        {VARLEN_TOKENS, VARLEN_TOKENS, 29},
        {VARLEN_Q_STRIDE, VARLEN_V_PAGE_STRIDE, 40},
        {VARLEN_TABLE_WIDTH, VARLEN_DESCALE_STRIDE, 29},
    };
    if (shape->field[ATTENTION_BATCH] > UINT16_MAX)
        return FAIL(error, STATUS_BAD_INPUT, "batch is past the limit of %d", UINT16_MAX);
    for (size_t i = 0; i < COUNT_OF(LIMITS); i++) {
        for (size_t field = LIMITS[i].first; field <= LIMITS[i].last; field++) {
            if (shape->field[field] > INT64_C(1) << LIMITS[i].bits)
                return FAIL(error, STATUS_BAD_INPUT, "%s is past the limit of 2^%d",
                            FIELDS[field].name, LIMITS[i].bits);
        }
    }
    return true;
}

static bool validate_layout(const Shape *shape, Error *error) {
    for (size_t operand = VARLEN_Q; operand <= VARLEN_O; operand++) {
        if (span(shape, operand) > 0x1p48)
            return FAIL(error, STATUS_BAD_INPUT, "%s would have %.3g elements; the limit is 2^48",
                        OPERANDS[operand].name, span(shape, operand));
    }
    if (varlen_tokens(shape) > INT32_MAX || varlen_pool_size(shape) > INT32_MAX)
        return FAIL(error, STATUS_BAD_INPUT, "lengths and page numbers must fit in int32");
    Strides o = varlen_strides(shape, VARLEN_O);
    int64_t head_dim = shape->field[ATTENTION_HEAD_DIM];
    if (!(o.head >= head_dim && o.row / o.head >= heads_of(shape, VARLEN_O)) &&
        !(o.row >= head_dim && o.head / o.row >= varlen_tokens(shape)))
        return FAIL(error, STATUS_BAD_INPUT, "with these strides, the rows of O overlap");
    if (varlen_table_width(shape) < pages_of_longest(shape) ||
        varlen_table_stride(shape) < varlen_table_width(shape))
        return FAIL(error, STATUS_BAD_INPUT,
                    "table_width must be at least %" PRId64
                    ", the pages of kv_len keys, and table_stride at least table_width",
                    pages_of_longest(shape));
    return true;
}

static bool validate(const Shape *shape, Error *error) {
    return attention_validate_heads(shape, error) && validate_limits(shape, error) &&
           mix_validate(shape, error) && validate_layout(shape, error);
}

static Extent extent(const Shape *shape, size_t operand) {
    const int64_t *size = shape->field;
    Dtype dtype = (Dtype)size[ATTENTION_DTYPE];
    bool scaled = size[VARLEN_KV_DTYPE] != 0;
    bool paged = varlen_page_size(shape) > 0;
    int64_t batch = size[ATTENTION_BATCH];
    int64_t table = (batch - 1) * varlen_table_stride(shape) + varlen_table_width(shape);
    int64_t scales = (size[ATTENTION_KV_HEADS] - 1) * size[VARLEN_DESCALE_STRIDE] + 1;
    switch (operand) {
    case VARLEN_CU_SEQLENS_Q:
        return (Extent){DTYPE_I32, batch + 1};
    case VARLEN_SEQUSED_K:
        return (Extent){DTYPE_I32, paged ? batch : 0};
    case VARLEN_PAGE_TABLE:
        return (Extent){DTYPE_I32, paged ? table : 0};
    case VARLEN_CU_SEQLENS_K:
        return (Extent){DTYPE_I32, paged ? 0 : batch + 1};
    case VARLEN_SINKS:
        return (Extent){dtype, size[ATTENTION_HEADS]};
    case VARLEN_K_DESCALE:
    case VARLEN_V_DESCALE:
        return (Extent){DTYPE_F32, scaled ? scales : 0, .pool = true};
    case VARLEN_LSE:
        return (Extent){DTYPE_F32, size[ATTENTION_HEADS] * varlen_tokens(shape), .pool = true};
    default:
        return (Extent){is_cache(operand) && scaled ? DTYPE_E4M3 : dtype,
                        (int64_t)span(shape, operand), .pool = true};
    }
}

static double flops(const Shape *shape) {
    return 4 * mix_pairs(shape) * (double)shape->field[ATTENTION_HEADS] *
           (double)shape->field[ATTENTION_HEAD_DIM];
}

// Without the keys that a window hides, and the gaps that strides leave.
static double bytes(const Shape *shape) {
    const int64_t *size = shape->field;
    double rows = (double)varlen_tokens(shape) * (double)size[ATTENTION_HEADS];
    double keys = mix_seen_keys(shape) * (double)size[ATTENTION_KV_HEADS];
    double cached = (double)dtype_size(extent(shape, VARLEN_K).dtype);
    return 2 * (double)size[ATTENTION_HEAD_DIM] *
           (rows * (double)dtype_size((Dtype)size[ATTENTION_DTYPE]) + keys * cached);
}

const Operation VARLEN_ATTENTION = {
    .name = "varlen_attention",
    .fields = FIELDS,
    .field_count = COUNT_OF(FIELDS),
    .operands = OPERANDS,
    .operand_count = COUNT_OF(OPERANDS),
    .reference = "kernels/varlen_attention/reference.yaml",
    .sharp_data = "peaked",
    .validate = validate,
    .extent = extent,
    .flops = flops,
    .bytes = bytes,
    .tolerance = varlen_tolerance,
    .filling = varlen_filling,
    .arrange = varlen_arrange,
    .side_tolerance = {0x1p-12, 0x1p-10},
    .magnitude = attention_magnitude,
    .ragged = varlen_ragged,
};
