// Conversions between exact numbers and GMP's rationals.
#pragma once

#include "expr/expr.h"

#include <gmp.h>
#include <limits.h>

// A small number has a numerator and a denominator of at most MAX_SMALL_INTEGER in magnitude, which
// its node stores in `rational`. Any other is large: its `rational` is {LARGE_MARKER, 1} for an
// integer, and otherwise {LARGE_MARKER, LARGE_MARKER}, and an mpq_t follows the node.
#define MAX_SMALL_INTEGER (LONG_MAX / 2)
#define LARGE_MARKER LONG_MIN

// Storage for the GMP form of a small number.
typedef struct {
    mpq_t value;
    mp_limb_t limbs[2];
} RationalView;

// Return the node for `value`. Set a limit error and return an undefined node if it is too large.
Expr ex_rational(const mpq_t value);
Expr ex_consume_rational(mpq_t value); // also calls mpq_clear on `value`
Expr ex_integer(const mpz_t value);

// The functions below require `number` to be an EX_NUMBER.

// Return its value, which is read-only and valid as long as `view`, or until the end of the block.
mpq_srcptr ex_view_rational(Expr number, RationalView *view);
#define EX_GET_RATIONAL(number) ex_view_rational(number, &(RationalView){0})
// Stores its numerator and denominator, or returns false if it is large.
bool ex_match_small_fraction(Expr number, long *numerator, long *denominator);
// Return the larger and the sum of the bit lengths of its numerator and denominator.
size_t ex_count_height_bits(Expr number);
size_t ex_count_total_bits(Expr number);

// Returns the greatest common divisor of |a| and |b|, neither of which may be LONG_MIN.
long compute_gcd(long a, long b);
