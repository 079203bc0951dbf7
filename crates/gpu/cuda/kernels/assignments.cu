// The distance from a query to each of many graphs. A block is one warp, and takes one graph.
//
// The cost matrix has a row for each node of the query and a column for each node of the graph,
// both padded. A lane owns every 32nd column, and no other lane touches its cells. They are rounded
// down to integers, so that the assignment is exact. offload's assignments.rs has the error bound,
// which depends on CHUNK.

struct Assignments {
    u32 graphs, nodes, query_nodes, most_nodes, width;
    float insert_price, delete_price;
};

namespace assignment {

constexpr u32 OWNED = 3;   // columns for each lane
constexpr u32 CHUNK = 16;  // coordinates held in registers
constexpr u32 NONE = 0xffffffff;

// A column's key is its path's length, then whether it is taken, then its number. So the least key
// is the nearest column, and a free one among equals. Cells are below 2^50, and lengths below 2^52.
constexpr int CELL_BITS = 50, TAG_BITS = 8;
constexpr u32 TAKEN = 128;
constexpr i64 FAR = 0x7fffffffffffffffLL;

__device__ inline i64 least_of_warp(i64 value) {
    for (u32 step = LANES / 2; step > 0; step /= 2) {
        const i64 other = __shfl_xor_sync(ALL_LANES, value, step);
        value = other < value ? other : value;
    }
    return value;
}

struct Matrix {
    Span<const float> values;
    u32 nodes, width;

    // Zero beyond the matrix.
    __device__ float at(u32 node, u32 coordinate) const {
        return node < nodes && coordinate < width ? values.load(node * width + coordinate) : 0.0f;
    }
};

// Returns the bits of this lane's largest cell. Those of infinity and NaN are above all others.
__device__ inline u32 fill(Span<float> cells, u32 n, Matrix query, Matrix graph, Assignments task) {
    u32 largest = 0;
    for (u32 column = threadIdx.x; column < n; column += LANES) {
        for (u32 first = 0; first < task.width; first += CHUNK) {
            float node[CHUNK];
#pragma unroll
            for (u32 k = 0; k < CHUNK; k++) node[k] = graph.at(column, first + k);

            for (u32 row = 0; row < n; row++) {
                float sum = 0.0f;
#pragma unroll
                for (u32 k = 0; k < CHUNK; k++) {
                    const float excess = query.at(row, first + k) - node[k];
                    sum = fmaf(excess, excess > 0.0f ? task.delete_price : -task.insert_price, sum);
                }
                if (first > 0) sum += cells.load(row * n + column);
                cells.store(row * n + column, sum);
                const u32 bits = __float_as_uint(sum) & 0x7fffffff;
                largest = bits > largest ? bits : largest;
            }
        }
    }
    return largest;
}

// Shortest augmenting paths: each row in turn finds the nearest free column by Dijkstra's search.
// Every lane returns the least total. `before` is the previous column on the path to each.
__device__ inline i64 solve(Span<float> cells, float scale, u32 n, Span<u32> row_of,
                            Span<u32> before) {
    const u32 lane = threadIdx.x;
    const auto cost = [&](u32 row, u32 column) {
        return i64(cells.load(row * n + column) * scale);
    };
    i64 prices[OWNED] = {};
    for (u32 column = lane; column < n; column += LANES) row_of.store(column, NONE);

    for (u32 start = 0; start < n; start++) {
        i64 lengths[OWNED];
        bool closed[OWNED];
#pragma unroll
        for (u32 k = 0; k < OWNED; k++) lengths[k] = FAR, closed[k] = false;

        u32 row = start, nearest = NONE;
        i64 offset = 0, length = 0;
        // Each step but the last closes one of the `start` columns that are taken.
        for (u32 step = 0; step <= start; step++) {
            i64 least = FAR;
#pragma unroll
            for (u32 k = 0; k < OWNED; k++) {
                const u32 column = lane + k * LANES;
                if (column >= n || closed[k]) continue;
                const i64 offered = cost(row, column) - prices[k] + offset;
                if (offered < lengths[k]) {
                    lengths[k] = offered;
                    before.store(column, nearest);
                }
                const u32 tag = row_of.load(column) == NONE ? column : column | TAKEN;
                const i64 key = lengths[k] << TAG_BITS | tag;
                least = key < least ? key : least;
            }
            least = least_of_warp(least);
            nearest = u32(least) & (TAKEN - 1);
            length = least >> TAG_BITS;
            if ((least & TAKEN) == 0) break;

            row = row_of.load(nearest);
#pragma unroll
            for (u32 k = 0; k < OWNED; k++) {
                if (lane + k * LANES != nearest) continue;
                closed[k] = true;
                offset = length + prices[k] - cost(row, nearest);
            }
            offset = __shfl_sync(ALL_LANES, offset, nearest % LANES);
        }
#pragma unroll
        for (u32 k = 0; k < OWNED; k++) prices[k] += closed[k] ? lengths[k] - length : 0;

        __syncwarp();
        if (lane == 0) {
            for (u32 step = 0; step <= start && nearest != NONE; step++) {
                const u32 previous = before.load(nearest);
                row_of.store(nearest, previous == NONE ? start : row_of.load(previous));
                nearest = previous;
            }
        }
        __syncwarp();
    }

    i64 total = 0;
    for (u32 column = lane; column < n; column += LANES) total += cost(row_of.load(column), column);
    for (u32 step = LANES / 2; step > 0; step /= 2)
        total += __shfl_xor_sync(ALL_LANES, total, step);
    return total;
}

}  // namespace assignment

// The output starts as zeros, and 0 remains the answer for a graph whose cells overflow.
extern "C" __global__ void __launch_bounds__(LANES)
    assignments(const float* input, u64* output, u64 first_block, Assignments task) {
    using namespace assignment;
    const u32 number = u32(first_block) + blockIdx.x, width = task.width;
    const Span<const u32> starts(reinterpret_cast<const u32*>(input), task.graphs + 1);
    const u32 first_node = starts.load(number), nodes = starts.load(number + 1) - first_node;
    const u32 n = nodes > task.query_nodes ? nodes : task.query_nodes;
    if (n > task.most_nodes) return;

    const float* const query_values = input + task.graphs + 1;
    const float* const graph_values = query_values + (u64(task.query_nodes) + first_node) * width;
    const Matrix query = {{query_values, task.query_nodes * width}, task.query_nodes, width};
    const Matrix graph = {{graph_values, nodes * width}, nodes, width};
    const Span<float> cells(shared_memory(), n * n);
    u32* const columns = reinterpret_cast<u32*>(shared_memory() + n * n);

    // The largest cell is below 2^(exponent - 126). The scale is a power of two, so it is exact.
    const int exponent = int(-least_of_warp(-i64(fill(cells, n, query, graph, task))) >> 23);
    if (exponent == 255) return;
    const int shift = CELL_BITS + 126 - exponent;
    const float scale = __uint_as_float(u32(127 + (shift < 127 ? shift : 127)) << 23);

    const i64 total = solve(cells, scale, n, {columns, n}, {columns + n, n});
    if (threadIdx.x == 0) {
        const double distance = double(total) / double(scale);
        Span<u64>(output, task.graphs).store(number, u64(__double_as_longlong(distance)));
    }
}
