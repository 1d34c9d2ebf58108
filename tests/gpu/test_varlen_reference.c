// The reference of varlen_attention, and the data that it is given, against a loop on the CPU.
#include "kernels/shape.h"
#include "kernels/varlen_attention/varlen_attention.h"
#include "tests/support/local_gpu.h"
#include "tests/support/rig.h"

#include <inttypes.h>
#include <math.h>

static const char *const FORMS[] = {
    "heads=4 kv_heads=2 head_dim=24 tokens=1 dtype=bf16 causal=true page_size=4 kv_dtype=e4m3",
    "heads=2 head_dim=16 tokens=1 dtype=f16",
};

typedef struct {
    const Shape *shape;
    double *operands[MAX_OPERANDS];
    int64_t sequence, head;
} HostCopy;

static int64_t index_at(const HostCopy *copy, size_t operand, int64_t index) {
    return (int64_t)copy->operands[operand][index];
}

static const double *cached(const HostCopy *copy, size_t operand, int64_t key) {
    const int64_t *size = copy->shape->field;
    Strides strides = varlen_strides(copy->shape, operand);
    int64_t page_size = varlen_page_size(copy->shape);
    const double *head = copy->operands[operand] + copy->head * size[ATTENTION_KV_HEADS] /
                                                       size[ATTENTION_HEADS] * strides.head;
    if (page_size == 0)
        return head + (index_at(copy, VARLEN_CU_SEQLENS_K, copy->sequence) + key) * strides.row;
    int64_t entry = copy->sequence * varlen_table_stride(copy->shape) + key / page_size;
    return head + index_at(copy, VARLEN_PAGE_TABLE, entry) * strides.page +
           key % page_size * strides.row;
}

static int64_t count_keys(const HostCopy *copy) {
    if (varlen_page_size(copy->shape) > 0)
        return index_at(copy, VARLEN_SEQUSED_K, copy->sequence);
    return index_at(copy, VARLEN_CU_SEQLENS_K, copy->sequence + 1) -
           index_at(copy, VARLEN_CU_SEQLENS_K, copy->sequence);
}

static double descale(const HostCopy *copy, size_t operand) {
    return copy->shape->field[VARLEN_KV_DTYPE] ? copy->operands[operand][0] : 1;
}

static double logit(const HostCopy *copy, const double *q, int64_t key) {
    const int64_t *size = copy->shape->field;
    const double *k = cached(copy, VARLEN_K, key);
    double cap = field_real(size[VARLEN_SOFTCAP]);
    double score = 0;
    for (int64_t i = 0; i < size[ATTENTION_HEAD_DIM]; i++)
        score += q[i] * k[i] * descale(copy, VARLEN_K_DESCALE);
    score *= size[VARLEN_SCALE] ? field_real(size[VARLEN_SCALE])
                                : 1 / sqrt((double)size[ATTENTION_HEAD_DIM]);
    return cap > 0 ? cap * tanh(score / cap) : score;
}

static void expect_close(const HostCopy *copy, double found, double expected) {
    if (!(fabs(found - expected) <= 0x1p-22 * fabs(expected) + 1e-11))
        fail_msg("%s: sequence %" PRId64 ", head %" PRId64 " has %g, not %g",
                 shape_describe(ARENA, &VARLEN_ATTENTION, copy->shape), copy->sequence, copy->head,
                 found, expected);
}

// `own` is the query's own key.
static void check_row(const HostCopy *copy, int64_t token, int64_t own) {
    const int64_t *size = copy->shape->field;
    Strides in = varlen_strides(copy->shape, VARLEN_Q);
    Strides out = varlen_strides(copy->shape, VARLEN_O);
    const double *q = copy->operands[VARLEN_Q] + token * in.row + copy->head * in.head;
    const double *o = copy->operands[VARLEN_O] + token * out.row + copy->head * out.head;
    double sums[64] = {0};
    double total = exp(copy->operands[VARLEN_SINKS][copy->head]);
    for (int64_t key = 0; key < count_keys(copy); key++) {
        if (imaxabs(key - own) >= size[VARLEN_WINDOW] || (size[ATTENTION_CAUSAL] && key > own))
            continue;
        double weight = exp(logit(copy, q, key));
        const double *v = cached(copy, VARLEN_V, key);
        total += weight;
        for (int64_t i = 0; i < size[ATTENTION_HEAD_DIM]; i++)
            sums[i] += weight * v[i];
    }
    for (int64_t i = 0; i < size[ATTENTION_HEAD_DIM]; i++)
        expect_close(copy, o[i], sums[i] * descale(copy, VARLEN_V_DESCALE) / total);
    expect_close(copy, copy->operands[VARLEN_LSE][copy->head * varlen_tokens(copy->shape) + token],
                 log(total));
}

static void check_dataset(const Fixture *fixture, DataKind kind) {
    HostCopy copy = {&fixture->problem.shape};
    const int64_t *size = copy.shape->field;
    local_gpu_download(fixture, kind, copy.operands);
    int64_t end = 0;
    for (; copy.sequence < size[ATTENTION_BATCH]; copy.sequence++) {
        int64_t token = end;
        end = index_at(&copy, VARLEN_CU_SEQLENS_Q, copy.sequence + 1);
        for (; token < end; token++) {
            for (copy.head = 0; copy.head < size[ATTENTION_HEADS]; copy.head++)
                check_row(&copy, token, count_keys(&copy) - (end - token));
        }
    }
    int64_t written = 0;
    for (int64_t i = VARLEN_ATTENTION.extent(copy.shape, VARLEN_O).elements - 1; i >= 0; i--)
        written += !isnan(copy.operands[VARLEN_O][i]);
    assert_int_equal(written, end * size[ATTENTION_HEADS] * size[ATTENTION_HEAD_DIM]);
}

static void the_reference_agrees_with_the_cpu_on_the_ragged_shapes(void **state) {
    (void)state;
    Workload workload = {&VARLEN_ATTENTION};
    for (size_t i = 0; i < COUNT_OF(FORMS); i++) {
        Shape form = rig_shape(arena_printf(ARENA, "q_len=1 kv_len=1 %s", FORMS[i]));
        Shape relatives[MAX_RAGGED];
        size_t count = VARLEN_ATTENTION.ragged(&form, relatives);
        for (size_t j = 0; j < count; j++) {
            if (VARLEN_ATTENTION.flops(&relatives[j]) < 2e8)
                PUSH(ARENA, &workload.shapes, (WeightedShape){relatives[j], 1});
        }
    }
    assert_true(workload.shapes.count >= 16);
    WorkerCode worker_code = local_gpu_open(&workload);
    for (size_t i = 0; i < workload.shapes.count; i++) {
        const Fixture *fixture =
            local_gpu_fixture(&worker_code, &workload.shapes.items[i].shape, i);
        for (DataKind kind = 0; kind < DATA_COUNT; kind++)
            check_dataset(fixture, kind);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GPU_TEST(the_reference_agrees_with_the_cpu_on_the_ragged_shapes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
