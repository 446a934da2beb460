// Derivation steps that evaluate an integral or a sum whose value is already known.
#pragma once

#include "distribution/distribution.h"

// Adds the step "= `value`", which claims that `previous` equals it.
void add_value_step(Derivation *steps, const char *text, Expr previous, Expr value,
                    const Assumptions *assumptions);
// Returns "≈" if `shown` contains a rounded number, and otherwise "=".
const Message *format_relation(Expr shown);
// Formats `e` as a factor of a product, in parentheses if it is a sum or is negative.
const Message *format_operand(Expr e);
// Formats `e` as a factor that the next one follows without a sign, with a space after it. Returns
// NULL if `e` is 1.
const Message *format_prefix(Expr e);
// Formats `numerator`/`denominator` without simplifying it.
const Message *format_ratio(Expr numerator, Expr denominator);
// Adds steps that continue an equation with the integral, or sum, of `integrand` over `x`, and end
// in `value`. `source` is the distribution whose density is a factor of `integrand`.
void show_integral_steps(const Distribution *source, Expr integrand, Variable x, Expr value,
                         const Assumptions *assumptions, Derivation *steps);
// Adds steps that continue an equation with Σ weights[k]·terms[k], and end in `value`.
void show_weighted_sum_steps(const char *text, ExprList weights, ExprList terms, Expr value,
                             const Assumptions *assumptions, Derivation *steps);
