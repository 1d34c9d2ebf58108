// A matrix-vector product that is bound by reading B. With KEEP it asks L2 to evict B last.
extern "C" __global__ void hoarder(const float4 *a, const float4 *b, float *d, int k) {
    unsigned long long policy;
    if (KEEP)
        asm("createpolicy.fractional.L2::evict_last.b64 %0;" : "=l"(policy));
    else
        asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(policy));
    int column = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
    float sum = 0;
#pragma unroll 8
    for (int i = threadIdx.x % 32; i < k / 4; i += 32) {
        float4 x = a[i], y;
        asm("ld.global.L2::cache_hint.v4.f32 {%0, %1, %2, %3}, [%4], %5;"
            : "=f"(y.x), "=f"(y.y), "=f"(y.z), "=f"(y.w)
            : "l"(b + (size_t)column * (k / 4) + i), "l"(policy));
        sum += x.x * y.x + x.y * y.y + x.z * y.z + x.w * y.w;
    }
    for (int distance = 16; distance > 0; distance /= 2)
        sum += __shfl_xor_sync(0xffffffff, sum, distance);
    if (threadIdx.x % 32 == 0)
        d[column] = sum;
}
