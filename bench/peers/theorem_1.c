/* clique/recover in scalar C with the native engine's tables, filled lazily, and no meter. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

static const uint64_t *rows;
static int n, k, layers, n_0;
/* 0 while unknown, then 1 + the answer. */
static char *filtered, *common;

static int edge(int u, int v) { return rows[(size_t)(u - 1) * ((n + 63) / 64) + ((v - 1) >> 6)] >> ((v - 1) & 63) & 1; }

static int ceil_log(int x) { return x <= 1 ? 0 : 32 - __builtin_clz(x - 1); }

static int in_filtered(int t, int v) {
    if (t == 1) return 1;
    if (!filtered[v]) {
        int size = 0, hits = 0;
        for (int u = (n_0 >> (t - 1)) + 1; u <= n_0 >> (t - 2); u++) {
            if (in_filtered(t - 1, u)) {
                size++;
                hits += edge(v, u);
            }
        }
        filtered[v] = 1 + (hits >= size / 2.0 + ldexp((double)k * n_0 / n, -t - 2) - 2 * sqrt(size));
    }
    return filtered[v] - 1;
}

static int common_neighbour(int u) {
    if (!common[u]) {
        int w = 1;
        while (w <= n && (w <= n_0 >> layers || w > n_0 >> (layers - 1) || !in_filtered(layers, w) || w == u || edge(u, w)))
            w++;
        common[u] = 1 + (w > n);
    }
    return common[u] - 1;
}

int recover(const uint64_t *matrix, int vertices, int clique, int depth, int32_t *output) {
    rows = matrix, n = vertices, k = clique, layers = depth, n_0 = 1 << (ceil_log(n) - 1);
    filtered = calloc(n + 1, 1), common = calloc(n + 1, 1);
    int emitted = 0;
    for (int v = 1; v <= n; v++) {
        int count = 0;
        for (int u = 1; u <= n; u++) count += common_neighbour(u) & edge(v, u);
        if (3 * count >= 2 * k + 9 * ceil_log(k)) output[emitted++] = v;
    }
    free(filtered), free(common);
    return emitted;
}
