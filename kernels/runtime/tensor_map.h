// Encodes tensor maps, for plans and for hooks.
#ifndef TC_TENSOR_MAP_H
#define TC_TENSOR_MAP_H

#include "kernels/runtime/call.h"
#include "kernels/runtime/driver_call.h"

#include <string.h>

static inline bool tc_is_blackwell(int capability) {
    return capability == 100 || capability == 101 || capability == 103 || capability == 110 ||
           capability == 120 || capability == 121;
}

// The bytes from a tensor's first element to the end of its last.
static inline double tc_map_span(CUtensorMapDataType type, cuuint32_t rank, const cuuint64_t *dims,
                                 const cuuint64_t *strides) {
    // In the order of CUtensorMapDataType, whose last values older headers lack.
    static const unsigned char bits[] = {8,  16, 32, 32, 64, 64, 16, 32,
                                         64, 16, 32, 32, 32, 4,  4,  6};
    size_t index = (size_t)type;
    double span = (double)dims[0] * (index < sizeof bits ? bits[index] : 4) / 8;
    for (size_t i = 1; i < rank; i++)
        span += (double)(dims[i] - 1) * (double)strides[i - 1];
    return span;
}

// On Blackwell the driver may set a bit for a tensor of less than 128 KiB with which TMA then
// faults now and then. The known issues of driver 595.71.05 say to clear it. No driver is known to
// be free of this, so the version has no say.
static inline void tc_map_mend(void *map, int capability, CUtensorMapDataType type, cuuint32_t rank,
                               const cuuint64_t *dims, const cuuint64_t *strides) {
    const unsigned bit = 85;
    if (tc_is_blackwell(capability) && tc_map_span(type, rank, dims, strides) < 128 << 10)
        ((unsigned char *)map)[bit / 8] &= (unsigned char)~(1U << bit % 8);
}

static inline CUtensorMapDataType tc_map_type(const tc_map *map) {
    if (map->type & TC_TYPE_DRIVER)
        return (CUtensorMapDataType)(map->type % TC_TYPE_DRIVER);
    switch (map->type) {
    case TC_TYPE_BF16:
        return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    case TC_TYPE_F16:
        return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
    case TC_TYPE_F32:
        return CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    default:
        return CU_TENSOR_MAP_DATA_TYPE_UINT8;
    }
}

static inline CUtensorMapSwizzle tc_map_swizzle(const tc_map *map) {
    switch (map->swizzle) {
    case 32:
        return CU_TENSOR_MAP_SWIZZLE_32B;
    case 64:
        return CU_TENSOR_MAP_SWIZZLE_64B;
    case 128:
        return CU_TENSOR_MAP_SWIZZLE_128B;
    default:
        return CU_TENSOR_MAP_SWIZZLE_NONE;
    }
}

static inline CUtensorMapL2promotion tc_map_promotion(const tc_map *map) {
    switch (map->promotion) {
    case 64:
        return CU_TENSOR_MAP_L2_PROMOTION_L2_64B;
    case 128:
        return CU_TENSOR_MAP_L2_PROMOTION_L2_128B;
    case 256:
        return CU_TENSOR_MAP_L2_PROMOTION_L2_256B;
    default:
        return CU_TENSOR_MAP_L2_PROMOTION_NONE;
    }
}

static inline CUresult tc_map_encode(tc_map *map, uint64_t address, int capability) {
    static const cuuint32_t every_element[TC_MAX_RANK] = {1, 1, 1, 1, 1};
    // The driver wants an aligned map, and C99 cannot ask for one.
    unsigned char room[2 * TC_MAP_BYTES] = {0};
    void *aligned = room + (TC_MAP_BYTES - (uintptr_t)room % TC_MAP_BYTES);
    void *memory = (void *)(uintptr_t)address;
    CUtensorMapFloatOOBfill fill = map->type & TC_TYPE_NAN_FILL
                                       ? CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA
                                       : CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
    CUresult result = TC_DRIVER(cuTensorMapEncodeTiled)(
        (CUtensorMap *)aligned, tc_map_type(map), map->rank, memory, map->dims, map->strides + 1,
        map->box, every_element, CU_TENSOR_MAP_INTERLEAVE_NONE, tc_map_swizzle(map),
        tc_map_promotion(map), fill);
    tc_map_mend(aligned, capability, tc_map_type(map), map->rank, map->dims, map->strides + 1);
    memcpy(map->encoded, aligned, TC_MAP_BYTES);
    return result;
}

#endif
