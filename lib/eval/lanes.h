// Arithmetic on several values at once, each in one lane of a SIMD vector. Markov chains advance
// together in this way: they share the work on indices, and their divisions and square roots
// overlap.
#pragma once

#include "runtime/heap.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { LANE_COUNT = 4 };

// The ABI for passing these by value depends on the processor, so only a LANE_FUNCTION may do so.
typedef double Lanes __attribute__((vector_size(LANE_COUNT * sizeof(double)), aligned(16)));
// The bits of each lane. Those of a comparison's result are all set where it is true.
typedef uint64_t LaneBits __attribute__((vector_size(sizeof(Lanes)), aligned(16)));

#define LANE_FUNCTION __attribute__((always_inline)) static inline
#pragma GCC diagnostic ignored "-Wpsabi"

// Compiles a function twice, with those that it calls in the same file, and selects AVX2 where the
// processor has it. That includes no fused multiply-add, so the results are the same.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define WIDE_VECTORS __attribute__((target_clones("avx2", "default"), flatten))
#else
#define WIDE_VECTORS
#endif

// Returns `count` zeroed vectors, none of which spans two cache lines.
static inline Lanes *allocate_lanes(size_t count) {
    char *memory = heap_alloc_bytes(sizeof(Lanes) * count + sizeof(Lanes) / 2);
    return (void *)(memory + (uintptr_t)memory % sizeof(Lanes));
}
#define NEW_LANES(count) allocate_lanes((size_t)(count))

// The scalar `x` in every lane.
#define BROADCAST(x) ((x) - (Lanes){0})
// Returns the `count` `values`, each in every lane.
static inline Lanes *broadcast_vector(int count, const double *values) {
    Lanes *vector = NEW_LANES(count);
    for (int k = 0; k < count; k++)
        vector[k] = BROADCAST(values[k]);
    return vector;
}

// Copy `count` values from one `lane` of `vector`, and to it.
static inline void read_lane(const Lanes *vector, int lane, int count, double *values) {
    for (int k = 0; k < count; k++)
        values[k] = vector[k][lane];
}
static inline void write_lane(Lanes *vector, int lane, int count, const double *values) {
    for (int k = 0; k < count; k++)
        vector[k][lane] = values[k];
}

// Each lane of `then` where the comparison `mask` is true, and otherwise that of `otherwise`.
#define SELECT_LANES(mask, then, otherwise) select_lanes((LaneBits)(mask), then, otherwise)
#define IS_ANY_LANE(mask) has_set_lane((LaneBits)(mask))

LANE_FUNCTION Lanes select_lanes(LaneBits mask, Lanes then, Lanes otherwise) {
    return (Lanes)((mask & (LaneBits)then) | (~mask & (LaneBits)otherwise));
}

LANE_FUNCTION bool has_set_lane(LaneBits mask) {
    return (mask[0] | mask[1] | mask[2] | mask[3]) != 0;
}

LANE_FUNCTION Lanes compute_lane_abs(Lanes x) {
    return (Lanes)((LaneBits)x & (UINT64_MAX >> 1U));
}

// Returns a mask of the lanes that are neither infinite nor NaN.
LANE_FUNCTION LaneBits find_finite_lanes(Lanes x) {
    return (LaneBits)(compute_lane_abs(x) <= DBL_MAX);
}

// Returns the square root of each lane. The compiler does not vectorise sqrt, which may set errno.
LANE_FUNCTION Lanes compute_lane_sqrt(Lanes x) {
#ifdef __SSE2__
    __m128d low = _mm_sqrt_pd((__m128d){x[0], x[1]}), high = _mm_sqrt_pd((__m128d){x[2], x[3]});
    return (Lanes){low[0], low[1], high[0], high[1]};
#else
    return (Lanes){sqrt(x[0]), sqrt(x[1]), sqrt(x[2]), sqrt(x[3])};
#endif
}

// log 2, split so that the product of the first part and an exponent is exact.
#define LOG2_HIGH 0x1.62e42feep-1
#define LOG2_LOW 0x1.a39ef35793c76p-33
enum { EXPONENT_SHIFT = DBL_MANT_DIG - 1, EXPONENT_BIAS = DBL_MAX_EXP - 1 };

// Returns e^x to a few units in the last place, or 0 below −708 and infinity above 709. It is
// 2^k·e^r, with |r| ≤ log(2)/2 and Taylor's series for e^r.
LANE_FUNCTION Lanes compute_lane_exp(Lanes x) {
    const double rounder = 0x1.8p52; // adding it leaves the nearest integer in the lowest bits
    Lanes shifted = x * M_LOG2E + rounder, k = shifted - rounder;
    Lanes r = x - k * LOG2_HIGH - k * LOG2_LOW, r2 = r * r, r4 = r2 * r2;
    Lanes low = r + r2 * (1 / 2.0 + r * (1 / 6.0));
    Lanes middle = 1 / 24.0 + r * (1 / 120.0) + r2 * (1 / 720.0 + r * (1 / 5040.0));
    Lanes high = 1 / 40320.0 + r * (1 / 362880.0) + r2 * (1 / 3628800.0 + r * (1 / 39916800.0)) +
                 r4 * (1 / 479001600.0);
    Lanes power = (1 + (low + r4 * (middle + r4 * high))) *
                  (Lanes)(((LaneBits)shifted + EXPONENT_BIAS) << EXPONENT_SHIFT);
    return SELECT_LANES(x < -708, BROADCAST(0.0),
                        SELECT_LANES(x > 709, BROADCAST(HUGE_VAL), power));
}

// Returns log x to a few units in the last place. With x = 2^k·m and 1/√2 ≤ m < √2, log m is
// 2·atanh(s) for s = (m − 1)/(m + 1), whose series converges quickly.
LANE_FUNCTION Lanes compute_lane_log(Lanes x) {
    if (IS_ANY_LANE(~((x >= DBL_MIN) & (x <= DBL_MAX))))
        return (Lanes){log(x[0]), log(x[1]), log(x[2]), log(x[3])};
    LaneBits one = (LaneBits)BROADCAST(1.0);
    LaneBits exponent = ((LaneBits)x + (one - (LaneBits)BROADCAST(M_SQRT1_2))) >> EXPONENT_SHIFT;
    Lanes m = (Lanes)((LaneBits)x - (exponent << EXPONENT_SHIFT) + one);
    Lanes k = (Lanes)(exponent | (LaneBits)BROADCAST(0x1p52)) - (0x1p52 + EXPONENT_BIAS);
    Lanes s = (m - 1) / (m + 1), z = s * s, z2 = z * z, z4 = z2 * z2;
    Lanes low = 2 / 3.0 + z * (2 / 5.0) + z2 * (2 / 7.0 + z * (2 / 9.0));
    Lanes high = 2 / 11.0 + z * (2 / 13.0) + z2 * (2 / 15.0 + z * (2 / 17.0)) + z4 * (2 / 19.0);
    return k * LOG2_HIGH + (s + s + (k * LOG2_LOW + s * z * (low + z4 * high)));
}
