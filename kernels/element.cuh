// Elements of any type as floats, for the kernels that make and check data on every architecture.
#pragma once

// As Dtype in operation.h.
enum Dtype {
    BF16,
    F16,
    F32,
    E4M3
};

#if TUNECTL_DTYPE_E4M3_BLOCK || TUNECTL_DTYPE_E4M3_BLOCK_T
#define BLOCK_SCALED 1
#else
#define BLOCK_SCALED 0
#endif

#if TUNECTL_DTYPE_E4M3_CHANNEL
#define CHANNEL_SCALED 1
#else
#define CHANNEL_SCALED 0
#endif

#define SCALED (BLOCK_SCALED || CHANNEL_SCALED)

// The type of the form that is being compiled for, if there is one.
#if TUNECTL_DTYPE_BF16
constexpr Dtype INPUT = BF16;
#elif TUNECTL_DTYPE_F16
constexpr Dtype INPUT = F16;
#elif TUNECTL_DTYPE_F32
constexpr Dtype INPUT = F32;
#elif TUNECTL_DTYPE_E4M3 || SCALED
constexpr Dtype INPUT = E4M3;
#endif

__device__ __forceinline__ float load_element(const void *data, long long index, int dtype) {
    if (dtype == F32)
        return ((const float *)data)[index];
    if (dtype == E4M3) {
        unsigned bits = ((const unsigned char *)data)[index];
        if ((bits & 0x7f) == 0x7f)
            return __int_as_float(0x7fffffff);
        return __uint_as_float((bits & 0x80) << 24 | (bits & 0x7f) << 20) * 0x1p120f;
    }
    unsigned short bits = ((const unsigned short *)data)[index];
    if (dtype == BF16)
        return __uint_as_float((unsigned)bits << 16);
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

// `value` must be finite and within the type's range. Halves round away from zero, except in f16.
__device__ __forceinline__ void store_element(void *data, long long index, int dtype, float value) {
    if (dtype == F32) {
        ((float *)data)[index] = value;
    } else if (dtype == E4M3) {
        unsigned bits = __float_as_uint(value * 0x1p-120f) + (1 << 19);
        ((unsigned char *)data)[index] = (bits >> 24 & 0x80) | (bits >> 20 & 0x7f);
    } else if (dtype == BF16) {
        ((unsigned short *)data)[index] = (__float_as_uint(value) + 0x8000) >> 16;
    } else {
        unsigned short bits;
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
        ((unsigned short *)data)[index] = bits;
    }
}

// The bits of the nearest e4m3, or of the even one of two, for a value within its range.
__device__ __forceinline__ unsigned round_to_e4m3(float value) {
    const unsigned bits = __float_as_uint(value * 0x1p-120f);
    return (bits >> 24 & 0x80) | ((bits + 0x7ffff + (bits >> 20 & 1)) >> 20 & 0x7f);
}
