// Enough of CUDA to run the kernels' own source on one CPU thread, more strictly than a card would.
//
// Each thread of a block is a fiber, which runs until a barrier or a shuffle stops it. A launch
// fails on an access out of range, a read of shared memory that nobody wrote, two accesses to
// shared memory that conflict with no barrier between them, or a barrier that some thread does not
// reach. As on a card, a shuffle does not order memory.

#pragma once
#undef _FORTIFY_SOURCE  // it forbids a jump to another stack

#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <functional>
#include <numeric>

using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)

constexpr u32 LANES = 32, ALL_LANES = 0xffffffff;

struct alignas(16) Fragment {
    u32 words[4];
};
using Products = u32[8];

inline struct {
    u32 x;
} threadIdx, blockIdx;

namespace host {

constexpr u32 MOST_THREADS = 1024, MOST_SHARED_BYTES = 48 << 10, STACK_BYTES = 64 << 10;

struct Region {
    const void* start;
    u64 bytes;

    bool holds(const void* other, u64 length) const {
        const u64 offset = uintptr_t(other) - uintptr_t(start);
        return offset <= bytes && length <= bytes - offset;
    }
};

// Threads that wait for each other: a warp, or the block.
struct Group {
    u32 arrived = 0;
    int line = 0;
    u64 meetings = 0;
    // The time of its last barrier.
    u64 fence = 0;
    // A warp's shuffled values. Lanes are never more than one meeting apart.
    u64 values[2][LANES];
    // The same for the two matrices of a product.
    unsigned char factors[2][2][16][32];
};

struct Fiber {
    jmp_buf entry, resume;
    bool is_made = false, is_started, is_finished;
    Group* waits_for;
    u64 meeting;
};

// A write to a word of shared memory, or the reads since a barrier.
struct Access {
    u64 time = 0;
    u32 thread = 0;
    enum { THREAD, WARP, WARPS } by = THREAD;
};

inline Fiber fibers[MOST_THREADS];
inline Group block, warps[MOST_THREADS / LANES];
inline jmp_buf scheduler;
inline std::function<void()> kernel;
inline u32 threads;
// Ticks at each barrier, and never goes back.
inline u64 now = 1, block_start;
// Barriers on this line do not order memory, so that tests can see each one missed.
inline int ignored_line;
inline char fault[200];

alignas(16) inline float shared[MOST_SHARED_BYTES / 4];
inline Access writes[MOST_SHARED_BYTES / 4], reads[MOST_SHARED_BYTES / 4];
inline Region shared_region, input_region, output_region;

[[noreturn]] inline void fail(const char* what, int line) {
    snprintf(fault, sizeof fault, "%s, at line %d in thread %u", what, line, threadIdx.x);
    _longjmp(scheduler, 1);
}

inline void meet(Group& group, u32 size, int line, bool is_barrier) {
    if (group.arrived > 0 && group.line != line) fail("threads wait at different places", line);
    group.line = line;
    if (++group.arrived == size) {
        group.arrived = 0, group.meetings++;
        if (is_barrier && line != ignored_line) group.fence = ++now;
        return;
    }
    Fiber& fiber = fibers[threadIdx.x];
    fiber.waits_for = &group, fiber.meeting = group.meetings;
    if (_setjmp(fiber.resume) == 0) _longjmp(scheduler, 1);
}

template <class T> T shuffle(u32 mask, T value, u32 lane, int line) {
    static_assert(sizeof(T) <= sizeof(u64));
    if (mask != ALL_LANES || lane >= LANES) fail("a shuffle is not of the whole warp", line);
    Group& warp = warps[threadIdx.x / LANES];
    u64* const values = warp.values[warp.meetings % 2];
    memcpy(&values[threadIdx.x % LANES], &value, sizeof value);
    meet(warp, LANES, line, false);
    memcpy(&value, &values[lane], sizeof value);
    return value;
}

inline bool in_own_warp(const Access& access) {
    return access.by != Access::WARPS && access.thread / LANES == threadIdx.x / LANES;
}

// Whether `access` is sure to come before what this thread does now.
inline bool precedes(const Access& access) {
    return access.time < block.fence ||
           (access.by == Access::THREAD && access.thread == threadIdx.x) ||
           (in_own_warp(access) && access.time < warps[threadIdx.x / LANES].fence);
}

inline void note_read(u64 word, int line) {
    if (writes[word].time < block_start) fail("shared memory is read before it is written", line);
    if (!precedes(writes[word])) fail("a read races with a write", line);
    Access& read = reads[word];
    const auto by = precedes(read)      ? Access::THREAD
                    : in_own_warp(read) ? Access::WARP
                                        : Access::WARPS;
    read = {now, threadIdx.x, by};
}

inline void note_write(u64 word, int line) {
    if (!precedes(writes[word]) || !precedes(reads[word]))
        fail("a write races with another access", line);
    writes[word] = {now, threadIdx.x, Access::THREAD};
}

// A fiber's stack begins here. Later threads start by a jump, which unlike setcontext is no system
// call.
inline void enter() {
    if (_setjmp(fibers[threadIdx.x].entry) != 0) {
        kernel();
        fibers[threadIdx.x].is_finished = true;
    }
    _longjmp(scheduler, 1);
}

// Runs the current thread until it waits, ends or fails.
inline void run_thread() {
    Fiber& fiber = fibers[threadIdx.x];
    if (_setjmp(scheduler) != 0) return;
    if (fiber.is_made) {
        const bool was_started = fiber.is_started;
        fiber.is_started = true, fiber.waits_for = nullptr;
        _longjmp(was_started ? fiber.resume : fiber.entry, 1);
    }
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = {new char[STACK_BYTES], 0, STACK_BYTES};
    makecontext(&context, enter, 0);
    fiber.is_made = true;
    setcontext(&context);
}

// Returns why the block failed, or null.
inline const char* run_block() {
    block.arrived = 0, block.fence = block_start = ++now;
    for (Group& warp : warps) warp.arrived = 0;
    for (u32 thread = 0; thread < threads; thread++) {
        fibers[thread].is_started = fibers[thread].is_finished = false;
        fibers[thread].waits_for = nullptr;
    }
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        for (u32 thread = 0; thread < threads; thread++) {
            const Fiber& fiber = fibers[thread];
            if (fiber.is_finished ||
                (fiber.waits_for && fiber.waits_for->meetings == fiber.meeting))
                continue;
            threadIdx.x = thread, has_moved = true;
            run_thread();
            if (fault[0]) return fault;
        }
    }
    const bool is_over =
        std::all_of(fibers, fibers + threads, [](Fiber& f) { return f.is_finished; });
    return is_over ? nullptr : "a barrier is not reached by every thread";
}

// Returns why the launch failed, or null.
inline const char* launch(u32 blocks, u32 block_threads, u32 shared_bytes, Region input,
                          Region output) {
    if (blocks == 0 || blocks >> 31 || block_threads == 0 || block_threads > MOST_THREADS ||
        block_threads % LANES != 0 || shared_bytes > MOST_SHARED_BYTES) {
        return "the launch is beyond a device's limits";
    }
    threads = block_threads, fault[0] = 0;
    shared_region = {shared, shared_bytes}, input_region = input, output_region = output;
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) {
        if (const char* reason = run_block()) return reason;
    }
    return nullptr;
}

template <class To, class From> To bits(From value) {
    To result;
    memcpy(&result, &value, sizeof result);
    return result;
}

}  // namespace host

#define HERE int line = __builtin_LINE()

template <class T> class Span {
    T* start;
    u64 length;
    bool is_shared;

    T& checked(u64 at, void (*note)(u64, int), int line) const {
        if (at >= length) host::fail("an access is out of range", line);
        if (uintptr_t(start) % alignof(T) != 0) host::fail("an access is misaligned", line);
        if (is_shared) note((uintptr_t(start + at) - uintptr_t(host::shared)) / 4, line);
        return start[at];
    }

  public:
    Span(T* start, u64 length, HERE) : start(start), length(length) {
        const u64 bytes = length * sizeof(T);
        is_shared = sizeof(T) == 4 && host::shared_region.holds(start, bytes);
        if (!is_shared && !host::input_region.holds(start, bytes) &&
            !host::output_region.holds(start, bytes)) {
            host::fail("a span is out of range", line);
        }
    }
    T load(u64 at, HERE) const { return checked(at, host::note_read, line); }
    void store(u64 at, T value, HERE) const { checked(at, host::note_write, line) = value; }
    void add(u64 at, T value, HERE) const { checked(at, host::note_write, line) += value; }
};

inline float* shared_memory() { return host::shared; }

inline void __syncthreads(HERE) { host::meet(host::block, host::threads, line, true); }
inline void __syncwarp(HERE) { host::meet(host::warps[threadIdx.x / LANES], LANES, line, true); }

template <class T> T __shfl_sync(u32 mask, T value, u32 lane, HERE) {
    return host::shuffle(mask, value, lane, line);
}
template <class T> T __shfl_xor_sync(u32 mask, T value, u32 bits, HERE) {
    return host::shuffle(mask, value, (threadIdx.x % LANES) ^ bits, line);
}

// The layouts are those that cuda.cuh describes.
inline void add_products(Products& sums, Fragment a, Fragment b, HERE) {
    host::Group& warp = host::warps[threadIdx.x / LANES];
    auto& [rows, columns] = warp.factors[warp.meetings % 2];
    const u32 lane = threadIdx.x % LANES;
    for (u32 w = 0; w < 4; w++) {
        memcpy(&rows[lane / 4 + w % 2 * 8][w / 2 * 16 + lane % 4 * 4], &a.words[w], 4);
        memcpy(&columns[lane / 4 + w % 2 * 8][w / 2 * 16 + lane % 4 * 4], &b.words[w], 4);
    }
    host::meet(warp, LANES, line, false);
    for (u32 n = 0; n < 8; n++) {
        const auto& row = rows[lane / 4 + n / 2 % 2 * 8];
        const auto& column = columns[lane % 4 * 2 + n % 2 + n / 4 * 8];
        sums[n] += std::inner_product(row, row + 32, column, 0);
    }
}

inline u32 __float_as_uint(float value) { return host::bits<u32>(value); }
inline float __uint_as_float(u32 value) { return host::bits<float>(value); }
inline i64 __double_as_longlong(double value) { return host::bits<i64>(value); }
inline u64 __float2ull_rn(float value) { return u64(nearbyintf(value)); }
