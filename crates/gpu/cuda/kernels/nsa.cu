// For each row, the sum over all rows of | dx / sx - dy / sy |, in steps of a grid.
//
// `snap` moves every point to a grid of 2^32 steps a side, whose step is the same share of either
// space's scale. `nsa` then takes a squared distance as |a|^2 + |b|^2 - 2 a.b. In floating point
// that would cancel for close points. In integers modulo 2^64 it is exact, and the tensor cores
// find a.b from the sixteen products of the coordinates' bytes. alignment's grid.rs has the error
// bound.

struct Nsa {
    double x_steps, y_steps;  // in a length of 1
    u64 rows;
    u32 x_width, y_width;
};

namespace alignment {

constexpr u32 THREADS = 128, TILE = 64;  // a block takes TILE points, or TILE x TILE pairs
constexpr u32 GROUP = 16, SLAB = 32;     // the points and the coordinates of a Fragment
constexpr u32 DIGITS = 4;                // the bytes of a coordinate
constexpr u32 POWERS = 2 * DIGITS - 1;   // of 256, in a product of two coordinates
constexpr u32 DOWN = 2;                  // groups of rows that a warp takes at once
// Tiles are numbered by squares of 8 x 8, so that blocks which run together share their points.
constexpr u32 SQUARE = 8;

// A space on the grid. The output has room for both after the totals, with rows of zeros up to a
// whole tile and columns of zeros up to a whole slab.
struct Cloud {
    u64* start;
    u64 rows;
    u32 slabs;

    __device__ Cloud(u64* start, u64 rows, u32 width)
        : start(start), rows(rows), slabs((width + SLAB - 1) / SLAB) {}

    __device__ u64 fragment_count() const { return rows / GROUP * slabs * DIGITS * LANES; }
    __device__ u64* end() const { return start + rows + 2 * fragment_count(); }
    __device__ Span<u64> squared_norms() const { return {start, rows}; }

    // This lane's fragments of the group that begins at `point`: LANES apart, by slab and digit.
    __device__ Span<Fragment> fragments(u32 point) const {
        const u64 length = slabs * DIGITS * LANES, lane = threadIdx.x % LANES;
        Fragment* const all = reinterpret_cast<Fragment*>(start + rows);
        return {all + point / GROUP * length + lane, length - lane};
    }
};

struct Clouds {
    u64 rows;
    Cloud x, y;

    __device__ Clouds(u64* output, Nsa task)
        : rows((task.rows + TILE - 1) / TILE * TILE),
          x(output + rows, rows, task.x_width),
          y(x.end(), rows, task.y_width) {}
};

// The sum over the lanes whose numbers differ only in the bits from `low` to below `high`.
template <class T> __device__ __forceinline__ T sum_of_lanes(T value, u32 low, u32 high) {
#pragma unroll
    for (u32 bit = low; bit < high; bit *= 2) value += __shfl_xor_sync(ALL_LANES, value, bit);
    return value;
}

// Puts this warp's group of points on the grid, whose middle is the space's first point.
__device__ inline void snap_group(Cloud cloud, Span<const float> values, u64 rows, u32 width,
                                  double steps, u32 first) {
    const u32 lane = threadIdx.x % LANES;
    u64 squares[2] = {};
    for (u32 slab = 0; slab < cloud.slabs; slab++) {
        Fragment digits[DIGITS] = {};
#pragma unroll
        for (u32 at = 0; at < 16; at++) {
            const u32 word = at / 4, byte = at % 4;
            const u64 point = first + lane / 4 + word % 2 * 8;
            const u32 k = slab * SLAB + word / 2 * 16 + lane % 4 * 4 + byte;
            if (point >= rows || k >= width) continue;
            const double offset = double(values.load(point * width + k)) - double(values.load(k));
            const u32 coordinate = u32(offset * steps + 2147483648.5);
            squares[word % 2] += u64(coordinate) * coordinate;
#pragma unroll
            for (u32 d = 0; d < DIGITS; d++)
                digits[d].words[word] |= (coordinate >> 8 * d & 255) << 8 * byte;
        }
#pragma unroll
        for (u32 d = 0; d < DIGITS; d++)
            cloud.fragments(first).store((slab * DIGITS + d) * LANES, digits[d]);
    }
#pragma unroll
    for (u32 half = 0; half < 2; half++) {
        const u64 sum = sum_of_lanes(squares[half], 1, 4);
        if (lane % 4 == 0) cloud.squared_norms().store(first + lane / 4 + half * 8, sum);
    }
}

// Where a lane's number `at` of the Products is, within its 16 x 16.
__device__ __forceinline__ u32 row_of(u32 at) { return threadIdx.x % LANES / 4 + at / 2 % 2 * 8; }
__device__ __forceinline__ u32 column_of(u32 at) {
    return threadIdx.x % 4 * 2 + at % 2 + at / 4 * 8;
}

using Squares = u64[DOWN][8];

// This lane's share of the squared distances from DOWN groups of points to one group.
__device__ __forceinline__ void measure(Squares& squares, Cloud cloud, u32 row, u32 column) {
    Products sums[DOWN][POWERS] = {};
#pragma unroll 1
    for (u32 slab = 0; slab < cloud.slabs; slab++) {
        Fragment b[DIGITS];
#pragma unroll
        for (u32 j = 0; j < DIGITS; j++)
            b[j] = cloud.fragments(column).load((slab * DIGITS + j) * LANES);
#pragma unroll
        for (u32 down = 0; down < DOWN; down++) {
#pragma unroll
            for (u32 i = 0; i < DIGITS; i++) {
                const Fragment a =
                    cloud.fragments(row + down * GROUP).load((slab * DIGITS + i) * LANES);
#pragma unroll
                for (u32 j = 0; j < DIGITS; j++) add_products(sums[down][i + j], a, b[j]);
            }
        }
    }
#pragma unroll
    for (u32 down = 0; down < DOWN; down++) {
#pragma unroll
        for (u32 at = 0; at < 8; at++) {
            u64 product = 0;
#pragma unroll
            for (u32 p = 0; p < POWERS; p++) product += u64(sums[down][p][at]) << 8 * p;
            squares[down][at] = cloud.squared_norms().load(row + down * GROUP + row_of(at)) +
                                cloud.squared_norms().load(column + column_of(at)) - 2 * product;
        }
    }
}

// | sqrt(x) - sqrt(y) |, in a form that rounds only by a share of the result.
__device__ __forceinline__ float gap(u64 x, u64 y) {
    return float(x > y ? x - y : y - x) / fmaxf(sqrtf(float(x)) + sqrtf(float(y)), 1.0f);
}

// Adds the gaps of DOWN groups against one to their rows' totals, and if `is_mirrored` to their
// columns' too. The totals are integers, so the order in which warps finish does not matter.
__device__ __forceinline__ void compare(Span<u64> totals, Clouds clouds, u64 rows, u32 row,
                                        u32 column, bool is_mirrored) {
    Squares x, y;
    measure(x, clouds.x, row, column);
    measure(y, clouds.y, row, column);

    float row_sums[DOWN][2] = {}, column_sums[4] = {};
#pragma unroll
    for (u32 down = 0; down < DOWN; down++) {
#pragma unroll
        for (u32 at = 0; at < 8; at++) {
            // A row can be beyond the space only on the diagonal, where its total is never read.
            const float term = column + column_of(at) < rows ? gap(x[down][at], y[down][at]) : 0.0f;
            row_sums[down][at / 2 % 2] += term;
            column_sums[at % 2 + at / 4 * 2] += term;
        }
    }
#pragma unroll
    for (u32 at = 0; at < 2 * DOWN; at++) {
        const float sum = sum_of_lanes(row_sums[at / 2][at % 2], 1, 4);
        if (threadIdx.x % 4 == 0) totals.add(row + at * 8 + row_of(0), __float2ull_rn(sum));
    }
    if (!is_mirrored) return;
#pragma unroll
    for (u32 at = 0; at < 4; at++) {
        const float sum = sum_of_lanes(column_sums[at], 4, LANES);
        if (threadIdx.x % LANES < 4)
            totals.add(column + column_of(at % 2 + at / 2 * 4), __float2ull_rn(sum));
    }
}

}  // namespace alignment

extern "C" __global__ void __launch_bounds__(alignment::THREADS)
    snap(const float* input, u64* output, u64 first_block, Nsa task) {
    using namespace alignment;
    const Clouds clouds(output, task);
    const u64 x_values = task.rows * task.x_width, y_values = task.rows * task.y_width;
    const u32 first = u32(first_block + blockIdx.x) * TILE + threadIdx.x / LANES * GROUP;
    snap_group(clouds.x, {input, x_values}, task.rows, task.x_width, task.x_steps, first);
    snap_group(clouds.y, {input + x_values, y_values}, task.rows, task.y_width, task.y_steps,
               first);
}

// Runs after `snap`, on its output, where the totals are still zeros.
extern "C" __global__ void __launch_bounds__(alignment::THREADS, 2)
    nsa(const float*, u64* output, u64 first_block, Nsa task) {
    using namespace alignment;
    // Square (i, j), with i <= j, has the number j (j + 1) / 2 + i. That is below 2^44, so the root
    // of a perfect square is exact and no other is rounded to an integer.
    const u64 block = first_block + blockIdx.x, square = block / (SQUARE * SQUARE);
    const u64 j = (u64(sqrt(double(8 * square + 1))) - 1) / 2, i = square - j * (j + 1) / 2;
    const u32 first_row = u32(i * SQUARE + block / SQUARE % SQUARE) * TILE;
    const u32 first_column = u32(j * SQUARE + block % SQUARE) * TILE;
    if (first_row > first_column || first_column >= task.rows) return;

    const Clouds clouds(output, task);
    constexpr u32 BANDS = TILE / (DOWN * GROUP), ABREAST = THREADS / LANES / BANDS;
    const u32 warp = threadIdx.x / LANES, row = first_row + warp % BANDS * DOWN * GROUP;
#pragma unroll 1
    for (u32 group = warp / BANDS; group < TILE / GROUP; group += ABREAST) {
        const u32 column = first_column + group * GROUP;
        if (row >= task.rows || column >= task.rows) return;
        compare({output, clouds.rows}, clouds, task.rows, row, column, first_row != first_column);
    }
}
