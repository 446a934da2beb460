// Evaluation of expressions in Arb's ball arithmetic, at a fixed precision. Internal to this
// directory.
//
// A result contains the true value. A NaN midpoint means that there is no real value; an infinite
// radius means that the precision is too low to bound it.
#pragma once

#include "expr/flint.h"

enum {
    INITIAL_PRECISION = 128,
    // A ball with this many correct bits determines a double, with a margin for rounding.
    TARGET_BITS = 60,
};

typedef struct {
    ExprList symbols;
    const double *values; // of `symbols`
    Expr ball_symbol;     // a further symbol, whose value is `ball_value`; may be NULL
    arb_srcptr ball_value;
    long precision;
    size_t row; // the current row of the columns, inside a reduction
    bool in_reduction;
    bool is_splitting;     // resolve_cancellation is running, and must not be called again
    bool is_slow;          // output: a function is slow at high precision
    bool has_estimate;     // output: a tail area was computed in double precision
    struct BallMemo *memo; // internal to ball_enclose_expr
} BallContext;

// Stores an enclosure of `e` in `result`. A condition is 1, 0, or a ball that contains both.
void ball_enclose_expr(arb_t result, Expr e, BallContext *context);
// Store enclosures of function(args) and of base^exponent in `result`, which must not be an
// argument.
void ball_enclose_function(arb_t result, Function function, arb_srcptr args, BallContext *context);
void ball_enclose_power(arb_t result, const arb_t base, const arb_t exponent, long precision);
// Like ball_enclose_function, for a function with TRAIT_TAIL_AREA and finite shapes.
void ball_enclose_tail_area(arb_t result, Function function, arb_srcptr args, BallContext *context);
// Returns `e` with the symbols and the unbound columns replaced by their current values, exactly.
Expr substitute_current_values(Expr e, const BallContext *context);
// Like ball_enclose_function, for qt, qgamma and qbeta.
void ball_enclose_quantile(arb_t result, Function function, arb_srcptr args, BallContext *context);
// Narrows `result`, an enclosure of `e` that has lost its accuracy to cancellation, if `e` is
// proved to be 0 or differs from a simpler expression by a remainder that can be computed directly.
void resolve_cancellation(arb_t result, Expr e, BallContext *context);

static inline bool ball_is_undefined(const arb_t x) {
    return arf_is_nan(arb_midref(x));
}

static inline bool ball_is_infinite(const arb_t x) {
    return arf_is_inf(arb_midref(x)) && mag_is_finite(arb_radref(x));
}

// Returns the midpoint of `x`, rounded to nearest.
static inline double ball_to_double(const arb_t x) {
    return arf_get_d(arb_midref(x), ARF_RND_NEAR);
}

// Returns true if every point of `x` is below 2^`exponent` in magnitude.
static inline bool ball_is_below(const arb_t x, long exponent) {
    return arb_is_finite(x) && arf_cmpabs_2exp_si(arb_midref(x), exponent - 1) < 0 &&
           mag_cmp_2exp_si(arb_radref(x), exponent - 1) < 0;
}
