/* The peers' inner loops: counting votes, and the exact rerank of graphs in memory. */

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The compiler is given NODES, a number of blocks that no graph exceeds. Fixed lengths stay in
   vector registers, and few molecules have more nodes than USUAL. */
enum { BLOCK = 32, USUAL = 24 };

/* The lanes that hold n nodes. */
static inline int whole_blocks(int n) { return NODES == BLOCK ? BLOCK : (n + BLOCK - 1) & -BLOCK; }

typedef float Row[NODES];

/* The cost of one node against `lanes` of the query's, which is transposed. */
static inline void price_lanes(Row cost, const float *node, const Row *query, int width,
                               bool subgraph, int first, int lanes) {
    float sum[BLOCK] = {0};
    for (int d = 0; d < width; d++)
#pragma omp simd
        for (int v = 0; v < lanes; v++) {
            float excess = query[d][first + v] - node[d];
            sum[v] += subgraph ? (excess > 0 ? excess : 0) : fabsf(excess);
        }
    memcpy(cost + first, sum, sizeof sum);
}

/* Constant arguments give each case a loop of its own. */
static inline void price(Row cost, const float *node, const Row *query, int width, bool subgraph,
                         int n) {
    if (subgraph && n <= USUAL) price_lanes(cost, node, query, width, true, 0, USUAL);
    else if (n <= USUAL) price_lanes(cost, node, query, width, false, 0, USUAL);
    else
        for (int first = 0; first < whole_blocks(n); first += BLOCK)
            if (subgraph) price_lanes(cost, node, query, width, true, first, BLOCK);
            else price_lanes(cost, node, query, width, false, first, BLOCK);
}

/* Take each column's minimum from it and then each row's. Their sum is a lower bound. */
static float reduce(const Row *cost, int n, float *row, float *column) {
    float bound = 0;
    int lanes = whole_blocks(n);
    for (int v = 0; v < lanes; v++) column[v] = INFINITY;
    for (int u = 0; u < n; u++)
#pragma omp simd
        for (int v = 0; v < lanes; v++) column[v] = cost[u][v] < column[v] ? cost[u][v] : column[v];
    for (int v = n; v < lanes; v++) column[v] = -INFINITY;
    for (int u = 0; u < n; u++) {
        float least = INFINITY;
#pragma omp simd reduction(min : least)
        for (int v = 0; v < lanes; v++) {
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
    int row_of[NODES], column_of[NODES], from[NODES], order[NODES];
    memset(row_of, -1, whole_blocks(n) * sizeof *row_of);

    for (int start = 0; start < n; start++) {
        if (bound >= limit) return INFINITY;
        Row path;
        for (int v = 0; v < n; v++) path[v] = INFINITY, order[v] = v;
        float length = 0;
        /* The first `open` columns of `order` are not yet reached. */
        int end = 0, open = n;
        for (int u = start; u >= 0; u = row_of[end]) {
            float base = length - row[u];
            length = INFINITY;
            int place = 0;
            for (int at = 0; at < open; at++) {
                int v = order[at];
                float through = base + cost[u][v] - column[v];
                if (through < path[v]) path[v] = through, from[v] = u;
                if (path[v] < length || (path[v] == length && row_of[v] < 0))
                    length = path[v], place = at;
            }
            end = order[place], order[place] = order[--open], order[open] = end;
        }
        bound += length, row[start] += length;
        for (int at = open + 1; at < n; at++) {
            int v = order[at];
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
        for (int u = size; u < n; u++) memcpy(cost[u], padding, whole_blocks(n) * sizeof(float));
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
         float *scores, int16_t *voter, int64_t *voted) {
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
