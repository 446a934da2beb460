// Chooses the values of one symbol at which two expressions are most likely to differ.
#pragma once

#include "algebra/test_points.h"

// The subexpressions that locate the features of an expression.
typedef struct {
    ExprList switches; // the expression changes branch where one of these changes sign
    ExprList steps;    // it has a smooth step where one of these is 0
    ExprList peaks;    // each may be negligible away from its local maxima
} FeatureList;

// Returns the features of `e`.
FeatureList find_features(Expr e);

// The line through `point` along which `symbol` varies. An indexed symbol varies in its first row,
// or in every row if `all_rows`.
typedef struct {
    const TestPoint *point;
    Expr symbol;
    Range range;
    bool all_rows;
    bool includes_extremes; // also select very large and very small values
} ProbeLine;

// Returns ascending values of `line.symbol`: one between each pair of adjacent breakpoints of
// `features`, several around each peak, and the integers next to each breakpoint and bound.
ExprList select_probe_values(FeatureList features, ProbeLine line);
