// Internal interface of the integration methods. Other layers use calculus/integrate.h.
#pragma once

#include "expr/derivation.h"

// The state of one search for a closed form. A failed attempt's conditions and steps are rolled
// back.
typedef struct {
    long budget_limit;
    ExprList conditions; // expressions that must be positive for convergence
    bool record_steps;
    Derivation steps;
} IntegrationSearch;

typedef enum {
    SUBSTITUTION_OTHER,
    SUBSTITUTION_POWER,
    SUBSTITUTION_EXP,
    SUBSTITUTION_LOG
} SubstitutionKind;

// ∫ f dx over `range`, or Σ f if `range.is_integer`.
typedef struct {
    Expr f, x;
    Range range;
    const Assumptions *assumptions; // these include the range of x
    IntegrationSearch *search;
    int depth;
    // After substitutions: the original integral, and `x` in terms of the original variable.
    Expr original, definition;
    SubstitutionKind last_substitution; // the next substitution must not invert it
} Integral;

// Each method returns the unsimplified value of `integral`, or NULL if it finds no closed form.
// integral_solve tries all the others.
Expr integral_solve(const Integral *integral);
Expr integrate_by_table(const Integral *integral);
Expr integrate_by_substitution(const Integral *integral);
Expr integrate_termwise(const Integral *integral);
Expr integrate_trigonometric(const Integral *integral);
Expr integrate_by_chain_rule(const Integral *integral);
Expr integrate_by_parts(const Integral *integral);
Expr integrate_transcendental(const Integral *integral);
Expr integrate_rational(const Integral *integral);
Expr integrate_partial_fractions(const Integral *integral);
Expr integrate_piecewise(const Integral *integral);
Expr sum_series(const Integral *integral);

// Returns the integral of `f` over `range` in the same variable and search, or NULL if not found.
Expr integrate_part(const Integral *integral, Expr f, Range range);
// Like integrate_part, over `integral->range`.
Expr integrate_term(const Integral *integral, Expr f);
// Returns the integral of `f` over `u`, or NULL if not found. The substitution u = `definition`
// must be monotone, and `f` must include |dx/du|.
Expr integrate_substituted(const Integral *integral, Variable u, Expr definition, Expr f);
// Records that convergence requires `e` > 0. Returns false if that cannot hold.
bool require_positive(const Integral *integral, Expr e);
// Records a derivation step and returns it. Returns NULL if steps are not recorded, or one exists
// for `rule`.
Step *integral_add_step(const Integral *integral, const char *rule, const char *text,
                        const Message *math);
// Records a step that cites the standard result `formula`, unless one exists for `rule`.
void cite_formula(const Integral *integral, const char *rule, const char *text,
                  const char *formula);
// Returns `integral` as an unevaluated integral or series expression.
Expr integral_to_expr(const Integral *integral);
// Returns whether the integrand has an abs, sign, min, max or comparison that depends on x.
bool integral_has_kink(const Integral *integral);

enum { MAX_EXPANDED_DEGREE = 40 };

// coefficient · multiplier · e^exponent · Π bases[k]^powers[k]
typedef struct {
    Expr coefficient; // independent of x, as are `powers`
    Expr multiplier;  // nonlinear sums raised to small nonnegative integer powers
    Expr exponent;    // every term contains x
    ExprList bases, powers;
    // (log g)^k is the kth derivative of g^ε at ε = 0. These list ε, g and k for each such factor.
    ExprList epsilons, log_arguments, log_orders;
} IntegrandFactors;

// Returns `e` with its powers split and merged as far as the signs on `integral->range` allow.
Expr normalize_integrand(const Integral *integral, Expr e);
// Returns the decomposition of `f` with respect to `x`. Log factors remain in `bases`.
IntegrandFactors factor_integrand(Expr f, Expr x);
// Returns the decomposition of `integral->f`, with each factor (log g)^k replaced by g^ε.
IntegrandFactors factor_without_logs(const Integral *integral);
// Returns `e` with 0 substituted for each of `form->epsilons`.
Expr drop_epsilons(const IntegrandFactors *form, Expr e);
// Given `value`, the integral of a result of factor_without_logs, returns the integral with the log
// factors.
Expr restore_log_factors(const IntegrandFactors *form, Expr value);

// Returns whether `e` is an integer from 0 to `max`.
bool is_natural_up_to(Expr e, long max);
// Returns 1 if `e` ≥ 0 on `integral->range`, −1 if `e` ≤ 0 there, and 0 if neither is proved.
int find_sign_on_range(const Integral *integral, Expr e);
// Returns whether `e` is a polynomial in `x` whose degree is at most `max`.
bool has_degree_up_to(Expr e, Expr x, int max);
// Returns −e, distributing the negation over a sum.
Expr negate_terms(Expr e);
// Returns a − b, distributing the negation over a sum.
Expr subtract_terms(Expr a, Expr b);
// Returns `e` simplified under the assumptions of `integral`, or unchanged if it has at most 3
// nodes.
Expr simplify_in(const Integral *integral, Expr e);
// Returns the lower bound of `integral` if `end` is 0, and the upper bound if it is 1.
Expr get_bound(const Integral *integral, int end);
// Returns the factor of `e` that contains `x`, and stores the other factor in `constant` unless
// that is NULL.
Expr get_dependent_factor(Expr e, Expr x, Expr *constant);
