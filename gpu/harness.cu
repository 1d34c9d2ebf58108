// The worker's own kernels: making data, checking results, and holding the GPU while a burst is
// queued. All but the gate loop over any grid.
#include "element.cuh"
#include "floats.cuh"

typedef long long i64;
typedef unsigned long long u64;

// As Findings in harness.h.
struct Findings {
    u64 unwritten, nan, wrong;
    u64 last_bad; // one more than the highest index that failed
    u64 broken_guards;
    u64 checksum;
    double deviation;
};

#define FOR_EACH(i, count)                                                                         \
    for (i64 i = (i64)blockIdx.x * blockDim.x + threadIdx.x; i < (count);                          \
         i += (i64)gridDim.x * blockDim.x)

__device__ u64 mix(u64 bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

// Adds the warp's values to `total`. Every thread of the warp must call it.
__device__ void add_up(u64 *total, u64 value) {
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(0xffffffff, value, distance);
    if (threadIdx.x % 32 == 0 && value != 0)
        atomicAdd(total, value);
}

enum FillKind {
    NORMAL,  // standard normal values times `scale`
    TERNARY, // values from {-1, 0, 1} times `scale`
    FIXED    // `scale` itself
};

// With a `spread`, the values are factors: see Filling.
extern "C" __global__ void fill(void *data, i64 count, int dtype, int kind, float scale,
                                float spread, u64 seed) {
    seed = mix(seed);
    FOR_EACH(i, count) {
        u64 bits = mix(seed + i * 0x9e3779b97f4a7c15);
        float radius = sqrtf(fmaxf(-2 * __logf(((bits >> 40) + 1) * 0x1p-24f), 0));
        float normal = radius * cospif((bits & 0xffffff) * 0x1p-23f);
        float ternary = (int)((bits >> 32) * 3 >> 32) - 1;
        float value = kind == NORMAL ? normal : kind == TERNARY ? ternary : 1;
        if (spread > 0)
            value = exp2f(spread * (kind == TERNARY ? ternary : (bits >> 40) * 0x1p-23f - 1));
        store_element(data, i, dtype, scale * value);
    }
}

// Poison is all bits set: a NaN in every type, and one that arithmetic does not produce.
__device__ bool is_poison(const void *data, i64 index, int dtype) {
    if (dtype == F32)
        return ((const unsigned *)data)[index] == 0xffffffff;
    return ((const unsigned short *)data)[index] == 0xffff;
}

// Each warp takes one row at a time.
extern "C" __global__ void poison_rows(unsigned char *data, const bool *unused, i64 rows,
                                       i64 row_bytes) {
    FOR_EACH(i, rows * 32) {
        if (!unused[i / 32])
            continue;
        for (i64 at = i % 32; at < row_bytes; at += 32)
            data[i / 32 * row_bytes + at] = 0xff;
    }
}

// Where the reference has left poison, as between strided rows, the result must have too.
extern "C" __global__ void compare(const void *result, const float *reference, i64 count, int dtype,
                                   float relative, float absolute, Findings *findings) {
    u64 unwritten = 0, nan = 0, wrong = 0, last_bad = 0;
    FOR_EACH(i, count) {
        float value = load_element(result, i, dtype);
        float expected = reference[i];
        bool close = fabsf(value - expected) <= relative * fabsf(expected) + absolute;
        if (is_poison(reference, i, F32) ? is_poison(result, i, dtype)
            : isinf(expected)            ? value == expected
                                         : close)
            continue;
        last_bad = i + 1;
        if (is_poison(result, i, dtype))
            unwritten++;
        else if (isnan(value))
            nan++;
        else
            wrong++;
    }
    add_up(&findings->unwritten, unwritten);
    add_up(&findings->nan, nan);
    add_up(&findings->wrong, wrong);
    if (last_bad != 0)
        atomicMax(&findings->last_bad, last_bad);
}

// Counts the bytes of two guards that have lost their value. Reads words where it can.
extern "C" __global__ void check_guards(const uint4 *before, const unsigned char *after, i64 bytes,
                                        Findings *findings) {
    u64 broken = 0;
    i64 lead = -(i64)after & 15;
    FOR_EACH(i, lead) broken += after[i] != 0xff;
    const uint4 *aligned = (const uint4 *)(after + lead);
    FOR_EACH(i, bytes / 16 * 2) {
        uint4 word = i < bytes / 16 ? before[i] : aligned[i - bytes / 16];
        broken += (word.x & word.y & word.z & word.w) != 0xffffffff;
    }
    add_up(&findings->broken_guards, broken);
}

// Adds a sum that changes with any word and with its place.
extern "C" __global__ void checksum(const ulonglong2 *data, i64 count, Findings *findings) {
    u64 sum = 0;
    FOR_EACH(i, count) {
        ulonglong2 word = data[i];
        sum += mix(mix(word.x + i) + word.y);
    }
    add_up(&findings->checksum, sum);
}

// Reads the data, so that L2 writes back and drops whatever else it holds. The data is all poison,
// so nothing is ever counted.
extern "C" __global__ void evict(const uint4 *data, i64 count, Findings *findings) {
    unsigned all = 0xffffffff;
#pragma unroll 4
    FOR_EACH(i, count) {
        uint4 word = __ldcg(data + i);
        all &= word.x & word.y & word.z & word.w;
    }
    if (all == 0)
        findings->wrong = 1;
}

__device__ u64 nanoseconds() {
    u64 time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

// Spins until the host raises `*opened` to `ticket`, or for `limit_ns`.
extern "C" __global__ void gate(const volatile u64 *opened, u64 ticket, u64 limit_ns) {
    u64 start = nanoseconds();
    while (*opened < ticket && nanoseconds() - start < limit_ns) {
    }
}

// As Sample in harness.c: `count` words of 16 bytes, each `stride` words after the last.
struct Sample {
    uint4 *words;
    i64 count, stride;
};

// As Samples in harness.c.
struct Samples {
    Sample inputs[16], results[2];
};

// Inverts the sampled bits of the inputs, so that a second call puts them back, and poisons the
// sampled words of the results. It lets a dependent kernel start at once, but begins late itself.
extern "C" __global__ void __launch_bounds__(1024) disturb(Samples samples, u64 delay_ns) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
#endif
    u64 start = nanoseconds();
    while (nanoseconds() - start < delay_ns) {
    }
    __syncthreads();
#pragma unroll
    for (const Sample &input : samples.inputs) {
#pragma unroll 1
        FOR_EACH(i, input.count) {
            uint4 &word = input.words[i * input.stride];
            word = {~word.x, ~word.y, ~word.z, ~word.w};
        }
    }
#pragma unroll
    for (const Sample &result : samples.results) {
#pragma unroll 1
        FOR_EACH(i, result.count) result.words[i * result.stride] = {~0u, ~0u, ~0u, ~0u};
    }
}

// Copies `count` words into `copies` windows of a ring, from the window `first` on.
extern "C" __global__ void replicate(uint4 *ring, const uint4 *source, i64 count, i64 window_words,
                                     int windows, int first, int copies) {
    FOR_EACH(i, count) {
        uint4 word = source[i];
        for (int copy = 0; copy < copies; copy++)
            ring[(first + copy) % windows * window_words + i] = word;
    }
}

extern "C" __global__ void perturb(ulonglong2 *data, i64 count, FloatFormat format, u64 seed) {
    FOR_EACH(i, count) {
        ulonglong2 word = data[i];
        u64 random = mix(mix(seed) + i);
        data[i] = {float_perturb(word.x, random, format),
                   float_perturb(word.y, mix(random), format)};
    }
}

// Counts the elements with other bits as `wrong`, and raises `deviation` to the largest of theirs.
extern "C" __global__ void contrast(const u64 *result, const u64 *expected, i64 count,
                                    FloatFormat format, double typical, Findings *findings) {
    u64 wrong = 0;
    double largest = 0;
    FOR_EACH(i, count) {
        u64 ours = result[i], theirs = expected[i];
        for (int shift = 0; ours != theirs && shift < 64; shift += 8 * format.bytes) {
            u64 bits = float_in_word(ours, shift, format);
            u64 wanted = float_in_word(theirs, shift, format);
            if (bits == wanted)
                continue;
            double deviation = float_deviation(bits, wanted, typical, format);
            largest =
                fmax(largest, deviation >= 0 ? deviation : __longlong_as_double(0x7ffll << 52));
            wrong++;
        }
    }
    add_up(&findings->wrong, wrong);
    if (largest > 0) // positive doubles are ordered as their bits are
        atomicMax((u64 *)&findings->deviation, (u64)__double_as_longlong(largest));
}

// Adds the magnitudes of the elements that differ from those `before` to a histogram.
extern "C" __global__ void survey(const u64 *after, const u64 *before, i64 count,
                                  FloatFormat format, u64 *histogram) {
    __shared__ unsigned counts[BINADES];
    for (int i = threadIdx.x; i < BINADES; i += blockDim.x)
        counts[i] = 0;
    __syncthreads();
    FOR_EACH(i, count) {
        u64 now = after[i], then = before[i];
        for (int shift = 0; now != then && shift < 64; shift += 8 * format.bytes) {
            u64 bits = float_in_word(now, shift, format);
            int binade = float_binade(bits, format);
            if (binade >= 0 && bits != float_in_word(then, shift, format))
                atomicAdd(&counts[binade], 1);
        }
    }
    __syncthreads();
    for (int i = threadIdx.x; i < BINADES; i += blockDim.x) {
        if (counts[i] > 0)
            atomicAdd(&histogram[i], (u64)counts[i]);
    }
}
