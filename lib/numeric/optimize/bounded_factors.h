// Interval bounds on a product of factors in one variable, and the test of whether a range is too
// narrow to hide a feature of it.
#pragma once

#include "eval/enclosure.h"

typedef enum {
    FACTOR_BOUNDED,
    FACTOR_SAMPLED,  // has no bounds, because it contains an integral or loses every digit
    FACTOR_ARGUMENT, // is not a factor: `log` is a subexpression through which an integral varies
    FACTOR_TERM, // is not a factor: a term of a sum in a FACTOR_SAMPLED, which may have a narrow
                 // peak
} FactorKind;

// A list of factors. The inputs of each program are the outer variables, then x.
typedef struct BoundedFactor {
    FactorKind kind;
    IntervalProgram *log;
    struct FactorSource *source; // of a FACTOR_BOUNDED
    // If the factor is a small positive `power` of a sum, the sum; else NULL. It is smooth where
    // its terms cancel, although its log is not.
    IntervalProgram *base;
    double power;
    int outer_count;
    const double *outer;
    bool is_periodic; // oscillates or has infinitely many steps
    size_t row_count;
    const struct BoundedFactor *next;
} BoundedFactor;

// Bounds on the log of the absolute value of a product and on its derivatives, over a range.
typedef struct {
    Interval value, slope, curvature; // `value` is −inf if the product is 0 or undefined throughout
    unsigned flags;                   // as in Enclosure
    // The values at the ends of the range show how the product varies in it.
    bool is_resolved;
    bool is_partial;                 // the bounds omit a FACTOR_SAMPLED
    bool has_unresolved_argument;    // a FACTOR_ARGUMENT or a FACTOR_TERM
    double term_bound;               // on the sum of the magnitudes of the latter
    const BoundedFactor *unresolved; // a factor that prevents that by itself, or NULL
    double work;                     // in interval operations
} LogBounds;

// Returns whether `e` contains an integral, or a difference of trigamma functions. The information
// about a t's degrees of freedom is such a difference, whose bounds would need millions of ranges.
bool has_sampled_factor(Expr e);
// Returns the factors of `e`, a function of `inputs`; NULL if it contains another symbol.
const BoundedFactor *factors_compile(Expr e, ExprList inputs, bool is_periodic);
// Returns a copy of `factors` that reads its outer variables from `outer`; NULL if it is NULL.
const BoundedFactor *factors_bind(const BoundedFactor *factors, const double *outer);
// Returns the factors of `first`, followed by those of `second`.
const BoundedFactor *factors_concatenate(const BoundedFactor *first, const BoundedFactor *second);
// Returns `factors` divided into single factors, of which those that are unresolved over both
// `first` and `second` become a FACTOR_SAMPLED. Returns NULL if there are none.
const BoundedFactor *factors_sample_unresolved(const BoundedFactor *factors, Interval first,
                                               Interval second);
// Returns the bounds of the product of `factors` over `range`.
LogBounds factors_enclose(const BoundedFactor *factors, Interval range);
// Returns those bounds at about twice the cost, much narrower where the terms of a sum cancel.
LogBounds factors_enclose_narrowly(const BoundedFactor *factors, Interval range);
// Returns the bounds over `range` of the product of `factors` and of a function with bounds
// `known`.
LogBounds factors_enclose_times(const BoundedFactor *factors, Interval range, LogBounds known);
// Stores narrower bounds of `factors` over `range` in `bounds`, from smaller blocks of rows.
// Returns false if there are none to gain. `is_repeated` is true if they already come from this
// function.
bool factors_refine(const BoundedFactor *factors, const BoundedFactor *unresolved, Interval range,
                    bool is_repeated, LogBounds *bounds);
