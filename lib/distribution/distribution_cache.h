// Caches results computed from a distribution between queries.
#pragma once

#include "distribution/distribution.h"
#include "numeric/quadrature/joint.h"

typedef enum {
    CACHED_DENSITY,          // of a univariate distribution
    CACHED_JOINT,            // keyed by the kernel
    CACHED_MARGINAL,         // keyed by a variable
    CACHED_IMAGE,            // keyed by a quantity
    CACHED_NUMERIC_MARGINAL, // keyed by a quantity
    CACHED_MEAN,             // keyed by a quantity
} CacheKind;

// Returns the value cached for `kind` and `key`, or NULL.
void *dist_cache_get(const Distribution *dist, CacheKind kind, Expr key);
// Caches `value` for `kind` and `key`. Does nothing if `value` is NULL or an error is set, since
// the result may be incomplete.
void dist_cache_put(const Distribution *dist, CacheKind kind, Expr key, const void *value);
// Returns the cached numerical density of `dist`, which must be univariate and have a kernel.
// Returns NULL if it has free symbols.
Density *dist_get_numeric_density(const Distribution *dist);
