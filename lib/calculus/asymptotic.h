// Asymptotic expansions in a variable T → ∞, and their arithmetic.
#pragma once

#include "expr/assumptions.h"

enum { SCALE_LEVEL_COUNT = 5 }; // T, log T, log log T, and two more

typedef struct GrowthScale GrowthScale;

typedef struct {
    Expr coefficient; // independent of T; may be an unsimplified zero
    const GrowthScale *scale;
} ExpansionTerm;

// Σ terms + O(error), with `terms` in decreasing order of growth.
typedef struct {
    int count;
    ExpansionTerm *terms;
    const GrowthScale *error; // NULL if exact
} Expansion;

// A growth rate: e^exponent · T^p · (log T)^q ··· `exponent` is exact, and each of its terms is
// unbounded and cannot be represented by `powers`.
struct GrowthScale {
    Expr powers[SCALE_LEVEL_COUNT];
    Expansion exponent;
};

typedef enum {
    EXPANSION_OK,
    EXPANSION_ORDER_TOO_LOW,  // all terms cancelled: retry with a higher `order`
    EXPANSION_SIGN_UNDECIDED, // the result depends on the sign of `undecided`
    EXPANSION_FAILED,
} ExpansionStatus;

// The state of one expansion attempt. `status` keeps the first failure; later results are invalid.
typedef struct {
    Expr x;
    Expansion x_expansion; // x in terms of T
    const Assumptions *assumptions;
    int order;         // number of terms kept from an infinite series
    long budget_limit; // consumed budget at which the attempt fails
    ExpansionStatus status;
    Expr undecided;
    bool inexact;          // floating-point terms were assumed to cancel
    ExprList oscillations; // symbols that represent bounded oscillations, such as sin T
    ExprList cache_keys;
    Expansion *cache_values;
} ExpansionState;

// Sets `state->status` unless it already reports a failure. Returns a placeholder expansion.
Expansion abort_expansion(ExpansionState *state, ExpansionStatus status);
// Returns the sign of `coefficient`: −1, 0 or 1. Sets `state->status` and returns 0 if undecided.
int decide_sign(ExpansionState *state, Expr coefficient);
// Returns whether `coefficient` contains a symbol of `state->oscillations`.
bool has_oscillation(const ExpansionState *state, Expr coefficient);

// Return the scale 1; the scale T, log T, log log T, ... for `level` 0, 1, 2, ...; `scale`^`power`.
const GrowthScale *scale_get_one(void);
const GrowthScale *scale_get_level(int level);
const GrowthScale *scale_pow(const GrowthScale *scale, Expr power);
// Returns 1 if `first` grows faster than `second`, −1 if slower, and 0 if equally or on failure.
int scale_compare(ExpansionState *state, const GrowthScale *first, const GrowthScale *second);
// Returns 1 if `scale` tends to ∞, −1 if it tends to 0, and 0 otherwise.
int scale_get_growth(ExpansionState *state, const GrowthScale *scale);
// Returns log `scale`. Sets `state->status` if `scale` has a power of the last level.
Expansion scale_log(ExpansionState *state, const GrowthScale *scale);

// Return the expansions `coefficient`·`scale`, `value` and O(`error`), respectively.
Expansion expansion_create_term(Expr coefficient, const GrowthScale *scale);
Expansion expansion_create_constant(Expr value);
Expansion expansion_create_error(const GrowthScale *error);
// Returns the scale of the first term of `u`, or `u.error` if it has no terms.
const GrowthScale *expansion_get_bound(Expansion u);
Expansion expansion_drop_first(Expansion u); // returns `u` without its first term
// Returns `u` without the leading terms whose coefficients simplify to zero.
Expansion expansion_trim(ExpansionState *state, Expansion u);
// Returns the sign of `u` as T → ∞. Sets `state->status` and returns 0 if it is undecided.
int expansion_find_sign(ExpansionState *state, Expansion u);
// Splits `u` into `unbounded` + constant + `vanishing`, and returns the constant. `vanishing`
// receives the error term, whatever its order.
Expr expansion_split(ExpansionState *state, Expansion u, Expansion *unbounded,
                     Expansion *vanishing);

// Return u + v, `factor`·u and u·v. Here and below, failure sets `state->status`.
Expansion expansion_add(ExpansionState *state, Expansion u, Expansion v);
Expansion expansion_mul_constant(Expansion u, Expr factor);
Expansion expansion_mul(ExpansionState *state, Expansion u, Expansion v);
// Returns Σ coefficients[k]·vanishing^k, with an error of the order of the next power.
Expansion expansion_compose(ExpansionState *state, ExprList coefficients, Expansion vanishing);
// Return u^`power`, e^u and log |u|, truncated to `state->order` terms of their series.
Expansion expansion_pow(ExpansionState *state, Expansion u, Expr power);
Expansion expansion_exp(ExpansionState *state, Expansion u);
Expansion expansion_log_abs(ExpansionState *state, Expansion u);
