// A normal linear model as numbers: each normal factor of its graph, prior or likelihood, is a set
// of rows with a residual that is linear in the coefficients.
#pragma once

#include "model/graph.h"

// The sum over rows of (offset + slopes·b)², in units of each row's known variance.
typedef struct {
    int row_count;
    double *slopes, *offsets; // `slopes` has one row of all the coefficients for each offset
} ResidualRows;

typedef struct {
    ExprList coefficients;
    // The variance of each of `scaled` is also multiplied by `scale`, a formula in one parameter.
    ResidualRows fixed, scaled;
    Expr scale; // NULL if there are no such rows
    // In a ridge regression, `fixed` has the priors whose variance is multiplied by `prior_scale`,
    // a formula with a second parameter, and `unshrunk` has those of known variance.
    Expr prior_scale; // otherwise NULL
    ResidualRows unshrunk;
    const Distribution *scale_prior; // of those parameters
    double log_variance_total;       // the sum of the logs of the known variances
    int flat_count;                  // the coefficients that are in none of `fixed`
} NormalRows;

// Stores the rows of `graph`, whose variables are continuous, in `rows`. Returns false unless every
// unknown is a coefficient or one of those parameters, which are at most `max_parameter_count`, and
// each row outside `scaled` is the prior of a single coefficient if there is such a parameter. May
// set an error.
bool extract_normal_rows(const ModelGraph *graph, int max_parameter_count, NormalRows *rows);
