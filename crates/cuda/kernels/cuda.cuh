// What the kernels assume beside CUDA's built-ins. The emulator's host.h stands in for both.
//
// Kernels reach memory only through a Span. Here it is a bare pointer; there, every access is
// checked for range and for races.

using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

template <class T> struct Span {
    T* start;

    __device__ Span(T* start, u64 /* length */) : start(start) {}
    template <class At> __device__ T load(At at) const { return start[at]; }
    template <class At> __device__ void store(At at, T value) const { start[at] = value; }
    template <class At> __device__ void add(At at, T value) const { atomicAdd(start + at, value); }
    // Four floats, from a multiple of 16 bytes.
    __device__ float4 load4(u32 at) const { return *reinterpret_cast<const float4*>(start + at); }
};

// As much as the launch asked for.
__device__ inline float* shared_memory() {
    extern __shared__ float4 memory[];
    return reinterpret_cast<float*>(memory);
}
