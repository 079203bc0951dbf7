/* The peers' inner loops: counting votes, and the exact rerank of small graphs in memory. */

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* No graph has more than NODES, and few more than USUAL. Fixed lengths stay in vector registers. */
enum { NODES = 32, USUAL = 24 };

typedef float Row[NODES];

/* The cost of one node against the first `lanes` of the query's, which is transposed. */
static inline void price_lanes(Row cost, const float *node, const Row *query, int width,
                               bool subgraph, int lanes) {
    Row sum = {0};
    for (int d = 0; d < width; d++)
#pragma omp simd
        for (int v = 0; v < lanes; v++) {
            float excess = query[d][v] - node[d];
            sum[v] += subgraph ? (excess > 0 ? excess : 0) : fabsf(excess);
        }
    memcpy(cost, sum, sizeof sum);
}

/* Constant arguments give each case a loop of its own. */
static inline void price(Row cost, const float *node, const Row *query, int width, bool subgraph,
                         int n) {
    if (subgraph && n <= USUAL) price_lanes(cost, node, query, width, true, USUAL);
    else if (subgraph) price_lanes(cost, node, query, width, true, NODES);
    else if (n <= USUAL) price_lanes(cost, node, query, width, false, USUAL);
    else price_lanes(cost, node, query, width, false, NODES);
}

/* Take each column's minimum from it and then each row's. Their sum is a lower bound. */
static float reduce(const Row *cost, int n, float *row, float *column) {
    float bound = 0;
    for (int v = 0; v < NODES; v++) column[v] = INFINITY;
    for (int u = 0; u < n; u++)
#pragma omp simd
        for (int v = 0; v < NODES; v++) column[v] = cost[u][v] < column[v] ? cost[u][v] : column[v];
    for (int v = n; v < NODES; v++) column[v] = -INFINITY;
    for (int u = 0; u < n; u++) {
        float least = INFINITY;
#pragma omp simd reduction(min : least)
        for (int v = 0; v < NODES; v++) {
            float left = cost[u][v] - column[v];
            least = left < least ? left : least;
        }
        row[u] = least;
        bound += least + column[u];
    }
    return bound;
}

/* The cheapest assignment by shortest augmenting paths, or infinity once it must reach `limit`. */
static float assign(const Row *cost, int n, float limit) {
    Row row, column;
    float bound = reduce(cost, n, row, column);
    int row_of[NODES], column_of[NODES], from[NODES];
    memset(row_of, -1, sizeof row_of);

    for (int start = 0; start < n; start++) {
        if (bound >= limit) return INFINITY;
        Row path;
        for (int v = 0; v < n; v++) path[v] = INFINITY;
        uint32_t open = UINT32_MAX >> (NODES - n), closed = 0;
        float length = 0;
        int end = 0;
        for (int u = start; u >= 0; u = row_of[end]) {
            float base = length - row[u];
            length = INFINITY;
            for (uint32_t rest = open; rest; rest &= rest - 1) {
                int v = __builtin_ctz(rest);
                float through = base + cost[u][v] - column[v];
                if (through < path[v]) path[v] = through, from[v] = u;
                if (path[v] < length || (path[v] == length && row_of[v] < 0))
                    length = path[v], end = v;
            }
            open ^= 1u << end, closed |= 1u << end;
        }
        bound += length, row[start] += length;
        for (closed ^= 1u << end; closed; closed &= closed - 1) {
            int v = __builtin_ctz(closed);
            row[row_of[v]] += length - path[v], column[v] -= length - path[v];
        }
        for (int u = -1; u != start;) {
            u = row_of[end] = from[end];
            int next = u == start ? 0 : column_of[u];
            column_of[u] = end, end = next;
        }
    }
    float total = 0;
    for (int u = 0; u < n; u++) total += cost[u][column_of[u]];
    return total;
}

/* Improve the k nearest so far, which are in order, from `candidates`. Graph g is the rows
   starts[g] to starts[g + 1] of `nodes`. */
void rerank(const float *nodes, const int64_t *starts, int width, const float *query, int rows,
            bool subgraph, const int64_t *candidates, int count, int threads, int k,
            int64_t *nearest, float *distances) {
    Row transposed[width], padding;
    float zeros[width];
    memset(transposed, 0, sizeof transposed);
    memset(zeros, 0, sizeof zeros);
    for (int i = 0; i < rows * width; i++) transposed[i % width][i / width] = query[i];
    price(padding, zeros, transposed, width, subgraph, NODES);

#pragma omp parallel for schedule(dynamic, 32) num_threads(threads) if (count > 128)
    for (int i = 0; i < count; i++) {
        float limit;
#pragma omp atomic read
        limit = distances[k - 1];
        if (limit == 0) continue;
        if (i + 1 < count) {
            const int64_t *next = starts + candidates[i + 1];
            for (int64_t at = next[0] * width; at < next[1] * width; at += 16)
                __builtin_prefetch(nodes + at);
        }
        int64_t graph = candidates[i];
        int size = starts[graph + 1] - starts[graph], n = size > rows ? size : rows;
        Row cost[NODES];
        const float *node = nodes + starts[graph] * width;
        for (int u = 0; u < size; u++, node += width)
            price(cost[u], node, transposed, width, subgraph, n);
        for (int u = size; u < n; u++) memcpy(cost[u], padding, sizeof padding);
        float distance = assign(cost, n, limit);
        if (distance >= limit) continue;
#pragma omp critical
        for (int at = k - 1; at >= 0 && distance < distances[at]; at--) {
            if (at + 1 < k) distances[at + 1] = distances[at], nearest[at + 1] = nearest[at];
            distances[at] = distance, nearest[at] = graph;
        }
    }
}

/* Each of the query's nodes votes once for each graph among its neighbours, which come nearest
   first and end at -1. A vote weighs `base` plus its lead over the last neighbour. `scores` and
   `voter` have a zero for each graph. Lists the graphs voted for, and returns their number. */
int vote(const int64_t *graphs, const float *distances, int rows, int neighbours, float base,
         float *scores, int8_t *voter, int64_t *voted) {
    int count = 0;
    for (int u = 1; u <= rows; u++, graphs += neighbours, distances += neighbours) {
        int found = neighbours;
        while (found > 0 && graphs[found - 1] < 0) found--;
        for (int i = 0; i < found; i++) {
            int64_t graph = graphs[i];
            if (voter[graph] == 0) voted[count++] = graph;
            if (voter[graph] != u) scores[graph] += base + distances[found - 1] - distances[i];
            voter[graph] = u;
        }
    }
    return count;
}
