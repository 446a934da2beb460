// The coefficients of a normal linear model, integrated out together by numerical linear
// algebra. Given the unknown variances, of which there are at most two, they are jointly normal.
#pragma once

#include "inference/exact/normal_rows.h"

// With an unknown variance and priors that are not conjugate, the formulas of one coefficient at a
// time grow quickly. Up to this many coefficients, they are still derived where they are shown.
enum { MAX_SYMBOLIC_SEMICONJUGATE = 5 };

// The coefficients are `center` + `basis`·z. Given the scale, the z are independent and normal.
typedef struct NormalBlock {
    ExprList coefficients;
    const double *center, *basis;
    Expr mean, variance;             // of one z, in columns that have a value for each z
    Expr variance_unit;              // multiplies `variance`
    const Distribution *scale_prior; // NULL if the variances are known
    ResidualRows unshrunk;           // priors that `mean` and `variance` omit; see normal_rows.h
    LogLikelihood loglik;            // with the coefficients integrated out
    bool has_two_scales;
    // If not NULL, the formulas are those of the first state; see normal_states.h.
    const struct NormalStates *states;
} NormalBlock;

// Returns the block of `graph`, which has continuous variables and at most `max_scale_count`
// scales. Returns NULL where eliminate_normal_block does.
const NormalBlock *create_normal_block(const ModelGraph *graph, int max_scale_count);
// Returns `e` with one symbol for each linear combination of several coefficients.
Expr abbreviate_linear_forms(const NormalBlock *block, Expr e);
// Returns the product of `scale_dist`, which may be NULL, and the distribution of the coefficients
// and abbreviations in `used`, or of all the coefficients if `used` is NULL. Sets an error and
// returns NULL if they are dependent, or too many for formulas in the scale.
const Distribution *append_coefficient_dists(const NormalBlock *block,
                                             const Distribution *scale_dist, Expr used);
