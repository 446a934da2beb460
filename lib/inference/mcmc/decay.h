// The rates at which the rows of a factor decay at the ends of one variable's range. They are the
// limiting slopes of the log density, which is evaluated far beyond the scale of any data.
#pragma once

#include "inference/mcmc/predictor.h"

typedef enum { LOWER_END, UPPER_END, END_COUNT } RangeEnd;

// A density that decays like exp(−rate·|x|) or, if `rate` is 0, like t^(−power), where t is |x| at
// an infinite end and the reciprocal of the distance to a finite one. Each is inf if the decay is
// faster than any such law; `power` is negative if the density grows, and NaN if it is not known.
typedef struct {
    double rate, power;
} Decay;

// The log density of the rows of `factor`, as a function of `symbol`. Each of `fixed` is held at
// the corresponding element of `fixed_values`.
typedef struct {
    const GraphFactor *factor;
    Expr log_density, symbol;
    ExprList fixed;
    const double *fixed_values;
} RowFunction;

// Returns the decay of each row of `function` as its symbol tends to `end` of `range`.
const Decay *measure_decay(RowFunction function, Range range, RangeEnd end);
// Returns a point inside `range` whose unconstrained coordinate is `coordinate`; NaN if a bound is
// not a number.
double get_interior_point(Range range, double coordinate);
