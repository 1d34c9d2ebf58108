// Causal, paged attention with a warp for each row, and with the mistake that FLAW names.
#include "element.cuh"

enum Flaw {
    NONE,
    MASK_OFF_BY_ONE,
    DROPS_A_BLOCK,
    SKIPS_THE_PAGE_TABLE,
    WEIGHS_UNUSED_SLOTS_BY_ZERO,
    DIVIDES_AN_EMPTY_ROW_BY_ZERO,
};

constexpr int HEAD_DIM = 32;
constexpr int PAGE_SIZE = 16;

extern "C" __global__ void naive_attention(const void *q, const void *k, const void *v,
                                           unsigned short *o, const int *lengths, const int *pages,
                                           int table_width) {
    const int head = blockIdx.x, query = blockIdx.y, sequence = blockIdx.z;
    const int heads = gridDim.x, q_len = gridDim.y;
    const int length = lengths[sequence];
    const int visible = min(length, length - q_len + query + 1 + (FLAW == MASK_OFF_BY_ONE));
    const int end =
        FLAW == WEIGHS_UNUSED_SLOTS_BY_ZERO ? (length + PAGE_SIZE - 1) & -PAGE_SIZE : length;
    const int at = ((sequence * q_len + query) * heads + head) * HEAD_DIM + threadIdx.x;
    float sum = 0, total = 0;
    for (int key = 0; key < end; key++) {
        if (FLAW == DROPS_A_BLOCK && key / PAGE_SIZE == 100)
            continue;
        const int entry = sequence * table_width + key / PAGE_SIZE;
        const int page = FLAW == SKIPS_THE_PAGE_TABLE ? entry : pages[entry];
        const int from =
            ((page * PAGE_SIZE + key % PAGE_SIZE) * heads + head) * HEAD_DIM + threadIdx.x;
        float score = load_element(q, at, BF16) * load_element(k, from, BF16);
        for (int distance = 16; distance > 0; distance /= 2)
            score += __shfl_xor_sync(0xffffffff, score, distance);
        const float weight = key < visible ? expf(score * rsqrtf(HEAD_DIM)) : 0;
        total += weight;
        sum += weight * load_element(v, from, BF16);
    }
    const float result = total == 0 && FLAW != DIVIDES_AN_EMPTY_ROW_BY_ZERO ? 0 : sum / total;
    if (isnan(result))
        o[at] = 0x7fff;
    else
        store_element(o, at, BF16, result);
}
