// What the kernels assume beside CUDA's built-ins. The emulator's host.h stands in for both.
//
// Kernels reach memory only through a Span. Here it is a bare pointer; there, every access is
// checked for range and for races.

using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

constexpr u32 LANES = 32, ALL_LANES = 0xffffffff;

template <class T> struct Span {
    T* start;

    __device__ Span(T* start, u64 /* length */) : start(start) {}
    template <class At> __device__ T load(At at) const { return start[at]; }
    template <class At> __device__ void store(At at, T value) const { start[at] = value; }
    template <class At> __device__ void add(At at, T value) const { atomicAdd(start + at, value); }
};

// As much as the launch asked for.
__device__ inline float* shared_memory() {
    extern __shared__ float memory[];
    return memory;
}

// A lane's share of 16 rows of 32 bytes. Word w of lane l is in row l / 4 + w % 2 * 8, from byte
// w / 2 * 16 + l % 4 * 4.
struct alignas(16) Fragment {
    u32 words[4];
};

// A lane's share of 16 x 16 sums. Number n of lane l is in row l / 4 + n / 2 % 2 * 8, and column
// l % 4 * 2 + n % 2 + n / 4 * 8.
using Products = u32[8];

// Adds the dot product of each row of `a` with each row of `b`, modulo 2^32. The whole warp must
// call it.
__device__ __forceinline__ void add_products(Products& sums, Fragment a, Fragment b) {
#if __CUDA_ARCH__ >= 800
#pragma unroll
    for (u32 half = 0; half < 2; half++) {
        u32* const to = sums + 4 * half;
        asm volatile(
            "mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32"
            " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
            : "+r"(to[0]), "+r"(to[1]), "+r"(to[2]), "+r"(to[3])
            : "r"(a.words[0]), "r"(a.words[1]), "r"(a.words[2]), "r"(a.words[3]),
              "r"(b.words[half]), "r"(b.words[half + 2]));
    }
#else
#pragma unroll
    for (u32 at = 0; at < 8; at++) {
        // Eight rows of `a` and eight of `b`, by sixteen bytes.
        u32* const to = sums + at % 4 * 2;
        const u32 rows = a.words[at % 2 + at / 4 * 2], columns = b.words[at / 2];
#if __CUDA_ARCH__ >= 750
        asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};"
                     : "+r"(to[0]), "+r"(to[1])
                     : "r"(rows), "r"(columns));
#else
        const u32 lane = threadIdx.x % LANES;
#pragma unroll
        for (u32 part = 0; part < 4; part++) {
            const u32 row = __shfl_sync(ALL_LANES, rows, lane / 4 * 4 + part);
            to[0] = __dp4a(row, __shfl_sync(ALL_LANES, columns, lane % 4 * 8 + part), to[0]);
            to[1] = __dp4a(row, __shfl_sync(ALL_LANES, columns, lane % 4 * 8 + 4 + part), to[1]);
        }
#endif
    }
#endif
}
