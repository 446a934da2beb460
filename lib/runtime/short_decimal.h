// Rounds a double to a decimal by scaling it, which is several times faster than formatting it.
#pragma once

#include <math.h>
#include <stdbool.h>

enum { SHORT_DECIMAL_DIGITS = 10, MAX_SHORT_DECIMALS = 18 };

// The number `numerator`/`scale`, where `scale` is 10^`decimals`. Both are exact as doubles.
typedef struct {
    double numerator, scale;
    int decimals;
} ShortDecimal;

// Stores `x`, rounded to SHORT_DECIMAL_DIGITS significant digits, in `rounded`. Returns false at
// extreme magnitudes and near a tie.
static inline bool round_to_short_decimal(double x, ShortDecimal *rounded) {
    const double max_residual = 0.4999; // the scaled value has an error of at most 1e-6
    double decimals = SHORT_DECIMAL_DIGITS - 1 - floor(log10(fabs(x))), scale = pow(10, decimals);
    if (!(1 <= decimals && decimals <= MAX_SHORT_DECIMALS))
        return false;
    *rounded = (ShortDecimal){round(x * scale), scale, (int)decimals};
    return fabs(x * scale - rounded->numerator) < max_residual;
}
