// For each row, the sum over all rows of | dx / sx - dy / sy |.
//
// A block takes a tile of 64 x 64 pairs from the upper triangle, and a thread keeps 8 x 4 of them
// in registers. Distances are summed from differences, as on the CPU: the Gram shortcut would
// cancel for close points and for clouds far from the origin.

struct Nsa {
    u32 rows, x_width, y_width;
    float x_unit, y_unit, ticks;
};

namespace alignment {

constexpr u32 TILE = 64, THREADS = 128;
constexpr u32 ROWS = 8, COLUMNS = 4;                        // of a thread
constexpr u32 DOWN = TILE / ROWS, ACROSS = TILE / COLUMNS;  // threads along a tile's sides
constexpr u32 SLAB = 32;                                    // coordinates in shared memory
constexpr u32 PITCH = SLAB + 4;  // keeps neighbouring threads' float4s in different banks
// Tiles are numbered by squares of 8 x 8, so that blocks which run together share their points.
constexpr u32 SQUARE = 8;

using Pairs = float[ROWS][COLUMNS];

struct Cloud {
    Span<const float> values;
    u32 rows, width;
};

// Copies a slab of 64 points, with zeros beyond the cloud. A warp reads 32 neighbouring floats.
__device__ __forceinline__ void stage(Span<float> slab, Cloud cloud, u32 first_point, u32 first) {
    constexpr u32 AT_ONCE = THREADS / SLAB;
    const u32 k = threadIdx.x % SLAB, own = threadIdx.x / SLAB;
    const u32 points = first + k < cloud.width ? cloud.rows - first_point : 0;
    u64 from = u64(first_point + own) * cloud.width + first + k;
#pragma unroll
    for (u32 turn = 0; turn < TILE / AT_ONCE; turn++, from += AT_ONCE * cloud.width) {
        const u32 point = own + turn * AT_ONCE;
        slab.store(point * PITCH + k, point < points ? cloud.values.load(from) : 0.0f);
    }
}

__device__ __forceinline__ float plus_square(float sum, float a, float b) {
    return fmaf(a - b, a - b, sum);
}

// Adds the first `length` coordinates of the slabs, rounded up to a multiple of 4.
__device__ __forceinline__ void add_squares(Pairs& sums, Span<float> rows, Span<float> columns,
                                            u32 length) {
    const u32 down = threadIdx.x / ACROSS, across = threadIdx.x % ACROSS;
#pragma unroll 2
    for (u32 k = 0; k < length; k += 4) {
        float4 b[COLUMNS];
#pragma unroll
        for (u32 c = 0; c < COLUMNS; c++) b[c] = columns.load4((across + c * ACROSS) * PITCH + k);
#pragma unroll
        for (u32 r = 0; r < ROWS; r++) {
            const float4 a = rows.load4((down + r * DOWN) * PITCH + k);
#pragma unroll
            for (u32 c = 0; c < COLUMNS; c++) {
                const float half = plus_square(plus_square(sums[r][c], a.x, b[c].x), a.y, b[c].y);
                sums[r][c] = plus_square(plus_square(half, a.z, b[c].z), a.w, b[c].w);
            }
        }
    }
}

// Adds this thread's squared distances to `totals`. Shared memory is free before and after.
__device__ __forceinline__ void measure(Pairs& totals, Cloud cloud, u32 first_row,
                                        u32 first_column) {
    const Span<float> rows(shared_memory(), TILE * PITCH);
    const Span<float> columns(shared_memory() + TILE * PITCH, TILE * PITCH);
#pragma unroll 1
    for (u32 first = 0; first < cloud.width; first += SLAB) {
        stage(rows, cloud, first_row, first);
        stage(columns, cloud, first_column, first);
        __syncthreads();
        // A slab's sums start from 0, which keeps rounding errors from piling up.
        Pairs sums = {};
        add_squares(sums, rows, columns, cloud.width - first < SLAB ? cloud.width - first : SLAB);
        __syncthreads();
#pragma unroll
        for (u32 r = 0; r < ROWS; r++) {
#pragma unroll
            for (u32 c = 0; c < COLUMNS; c++) totals[r][c] += sums[r][c];
        }
    }
}

}  // namespace alignment

// The output starts as zeros.
extern "C" __global__ void __launch_bounds__(alignment::THREADS, 3)
    nsa(const float* input, u64* output, u64 first_block, Nsa task) {
    using namespace alignment;
    // Square (i, j), with i <= j, has the number j (j + 1) / 2 + i. That is below 2^44, so the root
    // of a perfect square is exact and no other is rounded to an integer.
    const u64 block = first_block + blockIdx.x, square = block / (SQUARE * SQUARE);
    const u64 j = (u64(sqrt(double(8 * square + 1))) - 1) / 2, i = square - j * (j + 1) / 2;
    const u32 first_row = u32(i * SQUARE + block / SQUARE % SQUARE) * TILE;
    const u32 first_column = u32(j * SQUARE + block % SQUARE) * TILE;
    if (first_row > first_column || first_column >= task.rows) return;

    const u64 x_values = u64(task.rows) * task.x_width, y_values = u64(task.rows) * task.y_width;
    Pairs x = {}, y = {};
    measure(x, {{input, x_values}, task.rows, task.x_width}, first_row, first_column);
    measure(y, {{input + x_values, y_values}, task.rows, task.y_width}, first_row, first_column);

    // Each thread's share of the sums of the tile's 64 rows, and then of its 64 columns.
    constexpr u32 SHARES = ACROSS + 1;
    const Span<float> shares(shared_memory(), 2 * TILE * SHARES);
    const u32 down = threadIdx.x / ACROSS, across = threadIdx.x % ACROSS;
    float column_sums[COLUMNS] = {};
#pragma unroll
    for (u32 r = 0; r < ROWS; r++) {
        float row_sum = 0.0f;
#pragma unroll
        for (u32 c = 0; c < COLUMNS; c++) {
            const float gap = fabsf(sqrtf(x[r][c]) * task.x_unit - sqrtf(y[r][c]) * task.y_unit);
            // A row can be beyond the cloud only on the diagonal, where its sum is dropped.
            row_sum += first_column + across + c * ACROSS < task.rows ? gap : 0.0f;
            column_sums[c] += gap;
        }
        shares.store((down + r * DOWN) * SHARES + across, row_sum);
    }
#pragma unroll
    for (u32 c = 0; c < COLUMNS; c++) {
        shares.store((TILE + across + c * ACROSS) * SHARES + down, column_sums[c]);
    }
    __syncthreads();

    // A tile above the diagonal stands for its mirror image too.
    const bool is_row = threadIdx.x < TILE;
    const u32 point = is_row ? first_row + threadIdx.x : first_column + threadIdx.x - TILE;
    if (point < task.rows && (is_row || first_row != first_column)) {
        float sum = 0.0f;
        for (u32 k = 0; k < (is_row ? ACROSS : DOWN); k++)
            sum += shares.load(threadIdx.x * SHARES + k);
        Span<u64>(output, task.rows).add(point, __float2ull_rn(sum * task.ticks));
    }
}
