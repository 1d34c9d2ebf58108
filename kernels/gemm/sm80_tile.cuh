// One operand's part of a stage in shared memory, and the copying of it from global memory.
#pragma once

#include "form.cuh"

typedef long long i64;

constexpr int THREADS = 32 * WARPS_M * WARPS_N;
constexpr int BK = DEPTH / INPUT_BYTES;

// Reads 16 bytes element by element, with zeros from `valid_bytes` on.
__device__ __forceinline__ uint4 gather_chunk(const char *from, int valid_bytes) {
    u32 words[4] = {};
#pragma unroll
    for (int at = 0; at < 16; at += INPUT_BYTES) {
        u32 element = 0;
        if (at < valid_bytes) {
            element = INPUT_BYTES == 4   ? LOAD_INPUT((const u32 *)(from + at))
                      : INPUT_BYTES == 2 ? LOAD_INPUT((const u16 *)(from + at))
                                         : LOAD_INPUT((const unsigned char *)(from + at));
        }
        words[at / 4] |= element << at % 4 * 8;
    }
    return {words[0], words[1], words[2], words[3]};
}

// WIDTH values of m or n, by BK of k, in the order that they have in global memory: lines of
// 16-byte chunks.
template <int WIDTH, bool K_INNER> struct Tile {
    static constexpr bool K_INNERMOST = K_INNER;
    static constexpr int LINES = K_INNER ? WIDTH : BK;
    static constexpr int LINE_BYTES = K_INNER ? DEPTH : WIDTH * INPUT_BYTES;
    static constexpr int CHUNKS = LINE_BYTES / 16;
    static constexpr int BYTES = LINES * LINE_BYTES;

    // The same chunk of eight successive lines lies in different banks. The pattern then repeats.
    static __device__ __forceinline__ u32 offset(u32 line, u32 chunk) {
        u32 swizzle = CHUNKS >= 8 ? line % 8 : line % 8 * CHUNKS / 8;
        return line * LINE_BYTES + (chunk ^ swizzle) * 16;
    }
};

// Copies an operand's tiles in the order of k, with zeros beyond its edges. A thread has the same
// chunk of every STRIDE-th line.
template <typename T> class Copier {
  public:
    // The matrix has `width` values of m or n, and the tiles start at `first` of them.
    __device__ Copier(const char *operand, i64 batch, i64 width, i64 k, i64 first)
        : pitch((T::K_INNERMOST ? k : width) * INPUT_BYTES),
          aligned(((u64)operand | pitch) % 16 == 0) {
        i64 first_line = line() + (T::K_INNERMOST ? first : 0);
        i64 first_byte = chunk() * 16 + (T::K_INNERMOST ? 0 : first * INPUT_BYTES);
        i64 lines = T::K_INNERMOST ? width : k;
        from = operand + (batch * lines + first_line) * pitch + first_byte;
        lines_left = lines - first_line;
        bytes_left = pitch - first_byte;
    }

    // Starts the next tile. It is there after copy_wait and a barrier.
    __device__ __forceinline__ void copy(char *tile) {
        int bytes = (int)max(min(bytes_left, 16LL), 0LL);
        int lines = bytes > 0 ? (int)min(lines_left, (i64)T::LINES) : 0;
        if (STRIDE <= T::LINES || line() < T::LINES) {
            if (aligned)
                copy_whole_chunks(shared_address(tile), lines);
            else
                copy_elements(tile, lines, bytes);
        }
        if constexpr (T::K_INNERMOST) {
            from += DEPTH;
            bytes_left -= DEPTH;
        } else {
            from += BK * pitch;
            lines_left -= BK;
        }
    }

  private:
    static constexpr int STRIDE = THREADS / T::CHUNKS;
    static_assert(STRIDE >= 1, "a line has more chunks than the block has threads");

    const i64 pitch; // bytes from line to line
    const bool aligned;
    const char *from; // this and the next two are counted from the thread's first chunk
    i64 lines_left;
    i64 bytes_left;

    static __device__ __forceinline__ u32 line() {
        return threadIdx.x / T::CHUNKS;
    }

    static __device__ __forceinline__ u32 chunk() {
        return threadIdx.x % T::CHUNKS;
    }

    __device__ __forceinline__ void copy_whole_chunks(u32 tile, int lines) const {
        const char *source = from;
#pragma unroll
        for (int i = 0; i < T::LINES; i += STRIDE, source += STRIDE * pitch) {
            u32 offset = T::offset(line() + i % 8, chunk()) + i / 8 * 8 * T::LINE_BYTES;
            copy_chunk_async(tile + offset, source, i < lines);
        }
    }

    __device__ __forceinline__ void copy_elements(char *tile, int lines, int bytes) const {
#pragma unroll 1
        for (int i = 0; i < T::LINES; i += STRIDE)
            *(uint4 *)(tile + T::offset(line() + i, chunk())) =
                gather_chunk(from + i * pitch, i < lines ? bytes : 0);
    }
};
