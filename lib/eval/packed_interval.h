// The operations of interval.h on both bounds at once, in one vector register. No operand may be
// NaN.
#pragma once

#include "eval/interval.h"

#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

// The lower bound, then the upper bound.
typedef double PackedInterval __attribute__((vector_size(16)));
typedef uint64_t LaneMask __attribute__((vector_size(16)));

static inline PackedInterval packed_load(const Interval *source) {
    PackedInterval a;
    memcpy(&a, source, sizeof a);
    return a;
}

static inline void packed_store(Interval *destination, PackedInterval a) {
    memcpy(destination, &a, sizeof a);
}

static inline PackedInterval pack_interval(Interval a) {
    return (PackedInterval){a.lo, a.hi};
}

static inline PackedInterval swap_lanes(PackedInterval a) {
    return (PackedInterval){a[1], a[0]};
}

// Return select_min and select_max of each lane.
static inline PackedInterval select_lane_min(PackedInterval a, PackedInterval b) {
#ifdef __SSE2__
    return _mm_min_pd(a, b);
#else
    return (PackedInterval){select_min(a[0], b[0]), select_min(a[1], b[1])};
#endif
}

static inline PackedInterval select_lane_max(PackedInterval a, PackedInterval b) {
#ifdef __SSE2__
    return _mm_max_pd(a, b);
#else
    return (PackedInterval){select_max(a[0], b[0]), select_max(a[1], b[1])};
#endif
}

// Returns whether both bounds of `a` are 0.
static inline bool packed_is_zero(PackedInterval a) {
#ifdef __SSE2__
    return !_mm_movemask_pd(_mm_cmpneq_pd(a, _mm_setzero_pd()));
#else
    return a[0] == 0 && a[1] == 0;
#endif
}

// Returns `a` with a lower bound below +inf and an upper bound above −inf.
static inline PackedInterval packed_clamp(PackedInterval a) {
    return select_lane_max(select_lane_min(a, (PackedInterval){DBL_MAX, INFINITY}),
                           (PackedInterval){-INFINITY, -DBL_MAX});
}

// Returns `a` widened by the rounding error of one operation.
static inline PackedInterval packed_widen(PackedInterval a) {
    a = packed_clamp(a);
    PackedInterval size = (PackedInterval)((LaneMask)a & (LaneMask){INT64_MAX, INT64_MAX});
    return a + size * (PackedInterval){-ROUNDING_SLACK, ROUNDING_SLACK};
}

// Returns the common part of `a` and `b`.
static inline PackedInterval packed_intersect(PackedInterval a, PackedInterval b) {
    return (PackedInterval){select_lane_max(a, b)[0], select_lane_min(a, b)[1]};
}

// Returns the product of each lane, in which 0 times an infinite bound is 0.
static inline PackedInterval multiply_lanes(PackedInterval a, PackedInterval b) {
    PackedInterval product = a * b;
    return (PackedInterval)((LaneMask)product & (LaneMask)(product <= INFINITY));
}

// Returns the smallest interval that contains the lanes of `a` and of `b`, each in either order.
static inline PackedInterval span_lanes(PackedInterval a, PackedInterval b) {
    PackedInterval lower = select_lane_min(a, b), upper = select_lane_max(a, b);
    return (PackedInterval){select_lane_min(lower, swap_lanes(lower))[0],
                            select_lane_max(upper, swap_lanes(upper))[1]};
}

// Each returns an enclosure of the operation over all the values of its arguments.
static inline PackedInterval packed_negate(PackedInterval a) {
    return -swap_lanes(a);
}

static inline PackedInterval packed_add(PackedInterval a, PackedInterval b) {
    return packed_widen(a + b);
}

static inline PackedInterval packed_multiply(PackedInterval a, PackedInterval b) {
    return packed_widen(span_lanes(multiply_lanes(a, b), multiply_lanes(a, swap_lanes(b))));
}

static inline PackedInterval packed_scale(PackedInterval a, double factor) {
    return packed_widen(
        multiply_lanes(factor < 0 ? swap_lanes(a) : a, (PackedInterval){factor, factor}));
}

static inline PackedInterval packed_square(PackedInterval a) {
    PackedInterval negated = packed_negate(a);
    PackedInterval size = select_lane_max(select_lane_max(a, negated), (PackedInterval){0, 0});
    return packed_widen(size * size);
}
