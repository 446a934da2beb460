#include "distribution/distribution_cache.h"

#include "runtime/error.h"
#include "runtime/heap.h"

// Two ring buffers bound the memory use. Quadrature results have their own buffer, so that cheaper
// results cannot evict them.
enum { RING_SIZE = 12, CACHE_SIZE = 2 * RING_SIZE };

struct DistributionCache {
    struct {
        CacheKind kind;
        Expr key;
        const void *value;
    } entries[CACHE_SIZE];
    int next_slot[2];
    long abort_count;
};

// Cached values are computed lazily, so an interrupt or timeout since the last write invalidates
// `cache`.
static bool is_cache_valid(const struct DistributionCache *cache) {
    return cache && cache->abort_count == error_get_abort_count();
}

void *dist_cache_get(const Distribution *dist, CacheKind kind, Expr key) {
    const struct DistributionCache *cache = *dist->cache;
    for (int i = 0; is_cache_valid(cache) && i < CACHE_SIZE; i++)
        if (cache->entries[i].kind == kind && cache->entries[i].key == key)
            return (void *)cache->entries[i].value;
    return NULL;
}

void dist_cache_put(const Distribution *dist, CacheKind kind, Expr key, const void *value) {
    if (!value || has_error())
        return;
    if (!is_cache_valid(*dist->cache))
        *dist->cache = NEW(struct DistributionCache);
    struct DistributionCache *cache = *dist->cache;
    cache->abort_count = error_get_abort_count();
    int ring = kind == CACHED_MEAN || kind == CACHED_NUMERIC_MARGINAL;
    int slot = ring * RING_SIZE + cache->next_slot[ring];
    cache->entries[slot].kind = kind;
    cache->entries[slot].key = key;
    cache->entries[slot].value = value;
    cache->next_slot[ring] = (cache->next_slot[ring] + 1) % RING_SIZE;
}

Density *dist_get_numeric_density(const Distribution *dist) {
    Density *density = dist_cache_get(dist, CACHED_DENSITY, dist->kernel);
    if (!density) {
        density = density_create(dist->kernel, dist->variables[0]);
        dist_cache_put(dist, CACHED_DENSITY, dist->kernel, density);
    }
    return density;
}
