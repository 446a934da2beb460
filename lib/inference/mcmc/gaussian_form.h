// Recognises the factors that are Gaussian in the location variables.
#pragma once

#include "inference/mcmc/gaussian_block.h"
#include "inference/mcmc/predictor.h"

// −precision·left·right/2, with one residual of each side for each row.
typedef struct {
    Expr precision;
    const Residual *left, *right;
} GaussianTerm;

// The log density of a row is `height` plus the terms.
typedef struct {
    Expr height;
    int term_count; // 0 for a factor with no location variable
    GaussianTerm *terms;
} GaussianForm;

// Returns whether `e`, a formula of `factor`, contains a location variable.
bool has_location_variable(const ModelGraph *graph, const GraphFactor *factor, Expr e);
// Returns the list of the support of `factor` and the bounds of its variables.
Expr list_factor_bounds(const GraphFactor *factor);
// Stores the form of `factor`. Returns false unless it is Gaussian in its linear `predictor`, or is
// a multivariate normal with linear residuals.
bool find_gaussian_form(const ModelGraph *graph, const GraphFactor *factor,
                        const Predictor *predictor, GaussianForm *form);
// Returns the form of each factor of `graph`, or NULL unless it has location variables and is
// Gaussian in all of them.
const GaussianForm *find_gaussian_forms(const ModelGraph *graph, const Predictor *predictors);
// Returns the rows of each variable of the multivariate normal `factor` minus its mean, or NULL
// unless all are linear in the location variables.
const Residual *const *build_component_residuals(const ModelGraph *graph,
                                                 const GraphFactor *factor);
