#include "objectives/import/mixed_steps.h"

#include "kernels/varlen_attention/varlen_attention.h"
#include "objectives/import/grid.h"

#include <math.h>
#include <sys/param.h>

void mixed_steps_add(MixedTraffic *traffic, MixedSteps steps) {
    int64_t sizes[] = {grid_power(steps.batch), grid_power(steps.q_len), grid_power(steps.kv_len)};
    MixedSteps *bin = map_get(&traffic->by_sizes, sizes, sizeof sizes);
    if (!bin) {
        Arena *arena = traffic->by_sizes.arena;
        bin = NEW(arena, MixedSteps);
        *bin = (MixedSteps){sizes[0], sizes[1], sizes[2]};
        map_put(&traffic->by_sizes, sizes, sizeof sizes, bin);
        PUSH(arena, &traffic->bins, bin);
    }
    bin->count += steps.count;
    bin->sums.decoding += steps.count * steps.sums.decoding;
    bin->sums.decoded_keys += steps.count * steps.sums.decoded_keys;
    bin->sums.chunks += steps.count * steps.sums.chunks;
    bin->sums.chunk_queries += steps.count * steps.sums.chunk_queries;
    bin->sums.chunk_pairs += steps.count * steps.sums.chunk_pairs;
}

static int64_t mean_on_grid(double sum, double count, int64_t most) {
    int64_t size = grid_size((int64_t)ceil(sum / count));
    return MIN(size, most);
}

Shape mixed_steps_shape(const MixedSteps *steps, const Shape *layers) {
    const StepSums *sums = &steps->sums;
    Shape shape = *layers;
    int64_t *size = shape.field;
    size[ATTENTION_BATCH] = steps->batch;
    size[ATTENTION_Q_LEN] = steps->q_len;
    size[ATTENTION_KV_LEN] = steps->kv_len;
    if (sums->decoding > 0)
        size[VARLEN_MEAN_KV_LEN] = mean_on_grid(sums->decoded_keys, sums->decoding, steps->kv_len);
    if (steps->q_len == 1) {
        // One sequence has kv_len keys, and the others at least one.
        int64_t least = (steps->kv_len + 2 * (steps->batch - 1)) / steps->batch;
        size[VARLEN_MEAN_KV_LEN] = MAX(size[VARLEN_MEAN_KV_LEN], least);
        return shape;
    }
    size[VARLEN_TOKENS] =
        steps->batch + mean_on_grid(sums->chunk_queries - sums->chunks, steps->count,
                                    steps->batch * (steps->q_len - 1));
    size[VARLEN_PREFILL_KV_LEN] =
        mean_on_grid(sums->chunk_pairs, sums->chunk_queries, steps->kv_len);
    return shape;
}
