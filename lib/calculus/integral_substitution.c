// Substitutions derived from the integrand: a shift, power, exponential or log that makes an inner
// sum linear; the tangent of an angle; or a function whose derivative is a factor.
#include "algebra/collect.h"
#include "algebra/derivative.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/integral.h"
#include "calculus/limit.h"
#include "calculus/solve.h"
#include "expr/formula.h"
#include "expr/traversal.h"
#include "runtime/string_buffer.h"

// Returns a new dummy variable. Consecutive substitutions reuse one name, since only the last is
// shown.
static Expr create_variable(const Integral *integral) {
    if (integral->original && integral->definition != integral->x)
        return ex_dummy_symbol(integral->x->name);
    bool is_taken = !string_equals(ex_create_fresh_symbol("u", integral->f)->name, "u");
    return ex_dummy_symbol(is_taken ? ex_create_fresh_symbol("v", integral->f)->name : "u");
}

// The substitution u = `definition`, with x = `inverse`. `images` are the values of u at the two
// bounds.
typedef struct {
    Expr u, definition, inverse;
    Expr images[2];
    bool increasing;
} VariableChange;

static Expr change_variable(const Integral *integral, VariableChange change, Expr f) {
    Expr slope = ex_differentiate(change.inverse, change.u);
    slope = change.increasing ? slope : ex_neg(slope);
    Expr lo = simplify_in(integral, change.images[!change.increasing]);
    Expr hi = simplify_in(integral, change.images[change.increasing]);
    if (!ex_is_valid(lo) || !ex_is_valid(hi))
        return NULL;
    f = ex_mul(ex_substitute(f, integral->x, change.inverse), slope);
    return integrate_substituted(integral, (Variable){change.u, make_open_range(lo, hi)},
                                 change.definition, f);
}

// Substitutes u = x − `centre`, replacing `node` by `replacement`, in which x denotes u.
static Expr substitute_shift(const Integral *integral, Expr centre, Expr node, Expr replacement) {
    VariableChange change = {.u = create_variable(integral), .increasing = true};
    change.definition = subtract_terms(integral->x, centre);
    change.inverse = ex_add(change.u, centre);
    for (int end = 0; end < 2; end++) {
        Expr bound = get_bound(integral, end);
        change.images[end] = ex_is_infinite(bound) ? bound : ex_sub(bound, centre);
    }
    replacement = ex_substitute(replacement, integral->x, change.u);
    return change_variable(integral, change, ex_substitute(integral->f, node, replacement));
}

// Stores the coefficients of `e` in `c`, and returns whether its degree is exactly 2.
static bool match_quadratic(const Integral *integral, Expr e, ExprList *c) {
    return bound_degree(e, integral->x) == 2 &&
           match_polynomial(e, integral->x, integral->assumptions, c) && c->count == 3;
}

static Expr complete_square(const Integral *integral, Expr quadratic, ExprList c) {
    Expr centre = ex_simplify(ex_formula("-y/(2*z)", c.items), integral->assumptions);
    Expr vertex_value = ex_sub(c.items[0], ex_mul(c.items[2], ex_powi(centre, 2)));
    vertex_value = ex_simplify(vertex_value, integral->assumptions);
    return substitute_shift(integral, centre, quadratic,
                            ex_add(vertex_value, ex_mul(c.items[2], ex_powi(integral->x, 2))));
}

// Returns `integral` times `multiplier`, for a caller that integrates one of that many equal parts.
static Integral scale_integral(const Integral *integral, Expr multiplier) {
    Integral part = *integral;
    part.f = ex_mul(multiplier, integral->f);
    if (integral->search->record_steps && !part.original) {
        part.original = integral_to_expr(integral);
        part.definition = integral->x;
    }
    return part;
}

static Expr integrate_even(const Integral *integral, Range range) {
    Integral half = scale_integral(integral, ex_int(2));
    half.range = range;
    half.assumptions = assumptions_set_range(integral->assumptions, integral->x, half.range);
    cite_formula(integral, "symmetry", "The two halves are equal",
                 "$f(−u) = f(u)$, so take twice one half");
    return integral_solve(&half);
}

// Returns 0 for an odd integrand if the integral over `range`, its positive half, is finite, and
// NULL otherwise.
static Expr integrate_odd(const Integral *integral, Range range) {
    IntegrationSearch *search = integral->search;
    bool record_steps = search->record_steps;
    search->record_steps = false;
    Expr half = integrate_part(integral, integral->f, range);
    search->record_steps = record_steps;
    cite_formula(integral, "odd", "The two halves cancel", "$f(−u) = −f(u)$");
    return half ? ex_int(0) : NULL;
}

// Reflects the part of the integral below 0 and adds it to the part above 0.
static Expr reflect_at_zero(const Integral *integral) {
    Expr lo = integral->range.lo, hi = integral->range.hi, x = integral->x;
    Expr reflected = ex_substitute(integral->f, x, ex_neg(x));
    Range reflection = make_open_range(negate_terms(hi), negate_terms(lo));
    if (!ex_is_infinite(hi) && is_nonpositive(hi, integral->assumptions)) {
        Expr u = create_variable(integral);
        return integrate_substituted(integral, (Variable){u, reflection}, ex_neg(x),
                                     ex_substitute(reflected, x, u));
    }
    if (!is_proved(ex_and(ex_less(lo, ex_int(0)), ex_less(ex_int(0), hi)), integral->assumptions))
        return NULL;
    Range half = make_open_range(ex_int(0), hi);
    if (reflection.hi == hi && (reflected == integral->f || reflected == ex_neg(integral->f)))
        return (reflected == integral->f ? integrate_even : integrate_odd)(integral, half);
    cite_formula(integral, "halves", "Add the two halves", "each side of 0 in turn");
    Expr above = integrate_part(integral, integral->f, half);
    Range below = make_open_range(ex_int(0), reflection.hi);
    return above ? ex_add(above, integrate_part(integral, reflected, below)) : NULL;
}

// Substitutes u = `scale`·x^k.
static Expr substitute_power(const Integral *integral, Expr k, Expr scale) {
    const Assumptions *assumptions = integral->assumptions;
    if (integral->last_substitution == SUBSTITUTION_POWER)
        return NULL;
    if (ex_is_infinite(integral->range.lo) || !is_nonnegative(integral->range.lo, assumptions))
        return reflect_at_zero(integral);
    int sign = infer_strict_sign(k, assumptions);
    int scale_sign = infer_strict_sign(scale, assumptions);
    if (!sign)
        return NULL;
    VariableChange change = {create_variable(integral), .increasing = sign > 0};
    if (scale_sign <= 0)
        scale = scale_sign ? simplify_in(integral, ex_neg(scale)) : ex_int(1);
    Expr root = ex_powi(k, -1);
    Expr unit = simplify_in(integral, ex_pow(scale, ex_neg(root)));
    change.definition = unit->size < scale->size ? ex_pow(ex_div(integral->x, unit), k)
                                                 : ex_mul(scale, ex_pow(integral->x, k));
    change.inverse = ex_mul(unit, ex_pow(change.u, root));
    for (int end = 0; end < 2; end++) {
        Expr bound = get_bound(integral, end);
        if (ex_is_zero(bound) || bound == ex_inf())
            change.images[end] = ex_is_zero(bound) == change.increasing ? ex_int(0) : ex_inf();
        else
            change.images[end] = ex_substitute(change.definition, integral->x, bound);
    }
    return change_variable(integral, change, integral->f);
}

// Matches `line` = slope·x + intercept. Returns the sign of `slope`, or 0 if it is not proved or
// `line` is not linear.
static int find_slope_sign(const Integral *integral, Expr line, Expr *slope, Expr *intercept) {
    bool is_linear = match_linear(line, integral->x, integral->assumptions, slope, intercept);
    return is_linear ? infer_strict_sign(*slope, integral->assumptions) : 0;
}

// Substitutes u = e^`line`. If `to_finite_range`, picks the sign that maps a half-line to a finite
// range.
static Expr substitute_exponential(const Integral *integral, Expr line, bool to_finite_range) {
    Expr slope, intercept;
    int sign = find_slope_sign(integral, line, &slope, &intercept);
    if (!sign || integral->last_substitution == SUBSTITUTION_LOG)
        return NULL;
    VariableChange change = {create_variable(integral), .increasing = sign > 0};
    if (to_finite_range && ex_is_infinite(get_bound(integral, change.increasing)) &&
        !ex_is_infinite(get_bound(integral, !change.increasing)))
        return substitute_exponential(integral, negate_terms(line), false);
    Expr origin = simplify_in(integral, ex_neg(ex_div(intercept, slope)));
    change.definition = ex_exp(line);
    change.inverse = ex_add(origin, ex_div(ex_log(change.u), slope));
    for (int end = 0; end < 2; end++) {
        Expr bound = get_bound(integral, end);
        if (ex_is_infinite(bound))
            change.images[end] = end == change.increasing ? ex_inf() : ex_int(0);
        else
            change.images[end] = ex_substitute(change.definition, integral->x, bound);
    }
    return change_variable(integral, change, integral->f);
}

// Substitutes u = log(`line`).
static Expr substitute_log(const Integral *integral, Expr line) {
    Expr slope, intercept;
    int sign = find_slope_sign(integral, line, &slope, &intercept);
    if (!sign || find_sign_on_range(integral, line) <= 0)
        return NULL;
    VariableChange change = {create_variable(integral), .increasing = sign > 0};
    change.definition = ex_log(line);
    change.inverse = ex_div(ex_sub(ex_exp(change.u), intercept), slope);
    for (int end = 0; end < 2; end++) {
        Expr bound = get_bound(integral, end);
        bound = ex_is_infinite(bound)
                    ? ex_inf()
                    : simplify_in(integral, ex_substitute(line, integral->x, bound));
        change.images[end] = ex_is_zero(bound)   ? ex_minus_inf()
                             : bound == ex_inf() ? bound
                                                 : ex_log(bound);
    }
    return change_variable(integral, change, ex_substitute(integral->f, line, ex_exp(change.u)));
}

// Substitutes u = log((x − lo)/(hi − x)), if `inner` contains the logs of both distances.
static Expr substitute_log_odds(const Integral *integral, Expr inner) {
    Expr x = integral->x, lo = integral->range.lo, hi = integral->range.hi;
    Expr distances[] = {subtract_terms(x, lo), ex_sub(hi, x)};
    if (!ex_contains(inner, ex_log(distances[0])) || !ex_contains(inner, ex_log(distances[1])))
        return NULL;
    Expr u = create_variable(integral), odds = ex_exp(u), total = ex_add_int(odds, 1);
    Expr below = ex_div(ex_mul(ex_sub(hi, lo), odds), total), above = ex_div(ex_sub(hi, lo), total);
    Expr f = ex_substitute_all(integral->f, 2, distances, (Expr[]){below, above});
    f = ex_div(ex_mul(ex_substitute(f, x, ex_add(lo, below)), below), total);
    return integrate_substituted(integral, (Variable){u, make_real_range()},
                                 ex_log(ex_div(distances[0], distances[1])), f);
}

// Returns the first subexpression of `e`, in pre-order, that is a power, exponential or log of a
// linear function of `x`, or NULL. `scale` receives its constant factor.
static Expr find_nonlinear_part(Expr e, Expr x, Expr *scale) {
    if (has_degree_up_to(e, x, 1))
        return NULL;
    e = get_dependent_factor(e, x, scale);
    bool is_power_or_log = e->kind == EX_POW || ex_is_call(e, FN_LOG);
    if (!is_power_or_log && e->kind == EX_CALL)
        return NULL;
    int degree = is_power_or_log ? bound_degree(e->args[0], x) : NOT_POLYNOMIAL;
    if ((degree == 0 || degree == 1) &&
        (e->count > 1 ? bound_degree(e->args[1], x) : 0) == 1 - degree)
        return e;
    Expr nonlinear = NULL;
    for (int k = 0; k < e->count && !nonlinear; k++)
        nonlinear = find_nonlinear_part(e->args[k], x, scale);
    return nonlinear;
}

// Applies the substitution that makes `inner`, a base or the exponent of the integrand, linear.
static Expr linearize_subexpr(const Integral *integral, Expr inner, bool is_base) {
    Expr x = integral->x, scale, slope, intercept;
    ExprList c;
    if (is_base && match_quadratic(integral, inner, &c) && !ex_is_zero(c.items[1]))
        return complete_square(integral, inner, c);
    Expr nonlinear = find_nonlinear_part(inner, x, &scale);
    if (!nonlinear)
        return NULL;
    Expr base = nonlinear->args[0];
    if (nonlinear->kind == EX_CALL) {
        if (integral->last_substitution == SUBSTITUTION_EXP)
            return NULL;
        Expr value = substitute_log_odds(integral, inner);
        return value ? value : substitute_log(integral, base);
    }
    if (!ex_contains(base, x))
        return substitute_exponential(integral, ex_mul(nonlinear->args[1], ex_log(base)), is_base);
    if (base == x) {
        Expr constant = ex_split_terms(inner, exprs_create_single(x), NULL);
        scale = ex_is_zero(constant) ? scale : simplify_in(integral, ex_div(scale, constant));
        return substitute_power(integral, nonlinear->args[1], scale);
    }
    if (!match_linear(base, x, integral->assumptions, &slope, &intercept))
        return NULL;
    Expr root = simplify_in(integral, ex_neg(ex_div(intercept, slope)));
    return ex_is_zero(root) ? reflect_at_zero(integral)
                            : substitute_shift(integral, root, base, ex_mul(slope, x));
}

// Merges two linear bases with a common non-integer power, as in (y(2 − y))^θ, into one quadratic.
static Expr merge_linear_bases(const Integral *integral) {
    IntegrandFactors factors = factor_integrand(integral->f, integral->x);
    for (int i = 0; i < factors.bases.count; i++)
        for (int j = 0; j < i; j++) {
            Expr a = factors.bases.items[i], b = factors.bases.items[j],
                 power = factors.powers.items[i];
            ExprList c;
            if (ex_is_integer(power) || !ex_is_integer(ex_sub(power, factors.powers.items[j])) ||
                !match_quadratic(integral, ex_mul(a, b), &c))
                continue;
            Expr placeholder = ex_dummy_symbol("q");
            Integral merged = *integral;
            merged.f = ex_mul(ex_div(integral->f, ex_mul(ex_pow(a, power), ex_pow(b, power))),
                              ex_pow(placeholder, power));
            return complete_square(&merged, placeholder, c);
        }
    return NULL;
}

Expr integrate_by_substitution(const Integral *integral) {
    IntegrandFactors factors = factor_without_logs(integral);
    Expr scale;
    for (int k = 0; k < factors.bases.count; k++)
        if (find_nonlinear_part(factors.bases.items[k], integral->x, &scale))
            return linearize_subexpr(integral, factors.bases.items[k], true);
    if (find_nonlinear_part(factors.exponent, integral->x, &scale))
        return linearize_subexpr(integral, factors.exponent, false);
    Expr value = merge_linear_bases(integral);
    // u = √x leaves a rational function.
    int index = exprs_find_index(factors.bases, integral->x);
    if (!value && index >= 0 && factors.bases.count > 1 && ex_is_zero(factors.exponent) &&
        !factors.epsilons.count && is_half_integer(factors.powers.items[index]))
        value = substitute_power(integral, ex_fraction(1, 2), ex_int(1));
    return value;
}

// Trigonometric substitution.

// Substitutes u = tan(`angle`/`divisor`), where `divisor` is 1 or 2 and `angle` ranges over
// `limits`.
static Expr substitute_tangent(const Integral *integral, Expr angle, const Expr *limits,
                               int divisor) {
    Expr x = integral->x, u = create_variable(integral), images[2];
    Expr max_angle = ex_mul(ex_fraction(divisor, 2), ex_pi());
    for (int end = 0; end < 2; end++) {
        Expr slack = ex_simplify(end ? ex_sub(max_angle, limits[1]) : ex_add(max_angle, limits[0]),
                                 integral->assumptions);
        if (!is_nonnegative(slack, integral->assumptions))
            return NULL;
        images[end] = ex_is_zero(slack) ? ex_mul(ex_int(2 * end - 1), ex_inf())
                                        : ex_call1(FN_TAN, ex_div(limits[end], ex_int(divisor)));
    }
    Expr square = ex_add(ex_int(1), ex_powi(u, 2));
    Expr from[] = {ex_call1(FN_SIN, angle), ex_call1(FN_COS, angle)};
    Expr sine = ex_formula(divisor == 1 ? "x/sqrt(1 + x^2)" : "2*x/(1 + x^2)", &u);
    Expr cosine = ex_formula(divisor == 1 ? "1/sqrt(1 + x^2)" : "(1 - x^2)/(1 + x^2)", &u);
    Expr f = ex_substitute_all(integral->f, 2, from, (Expr[]){sine, cosine});
    if (ex_contains(f, x))
        return NULL;
    f = ex_div(ex_mul(ex_int(divisor), f), ex_mul(square, ex_differentiate(angle, x)));
    return integrate_substituted(integral, (Variable){u, make_open_range(images[0], images[1])},
                                 ex_call1(FN_TAN, ex_div(angle, ex_int(divisor))), f);
}

Expr integrate_trigonometric(const Integral *integral) {
    Expr x = integral->x;
    ExprList sinusoids = ex_find_by_trait(integral->f, TRAIT_SINUSOID, x);
    if (!sinusoids.count || !range_is_bounded(integral->range))
        return NULL;
    Expr angle = sinusoids.items[0]->args[0], limits[2];
    if (bound_degree(angle, x) != 1 ||
        !is_positive(ex_differentiate(angle, x), integral->assumptions))
        return NULL;
    for (int end = 0; end < 2; end++)
        limits[end] = simplify_in(integral, ex_substitute(angle, x, get_bound(integral, end)));
    Expr from[] = {ex_call1(FN_SIN, angle), ex_call1(FN_COS, angle)};
    Expr shifted_by_pi[] = {ex_neg(from[0]), ex_neg(from[1])};
    int divisor = ex_substitute_all(integral->f, 2, from, shifted_by_pi) == integral->f ? 1 : 2;
    Expr period = ex_mul(ex_int(divisor), ex_pi());
    Expr periods = ex_simplify(ex_div(ex_sub(limits[1], limits[0]), period), integral->assumptions);
    if (ex_is_integer(periods)) { // every full period has the same integral
        limits[1] = ex_div(period, ex_int(2));
        limits[0] = ex_neg(limits[1]);
        Integral one_period = scale_integral(integral, periods);
        return substitute_tangent(&one_period, angle, limits, divisor);
    }
    Expr value = substitute_tangent(integral, angle, limits, 1);
    return value ? value : substitute_tangent(integral, angle, limits, 2);
}

// The chain rule.

static bool may_be_discontinuous(Expr e, void *x) {
    if (!ex_contains(e, x))
        return false;
    if (e->kind == EX_POW)
        return ex_contains(e->args[0], x) && !is_natural_up_to(e->args[1], MAX_EXPANDED_DEGREE);
    return e->kind == EX_CALL && !ex_has_trait(e, TRAIT_SMOOTH) && e->function != FN_ASIN &&
           e->function != FN_LOG;
}

// Substitutes u = `g`, if the integrand is g′ times a function of `g`.
static Expr substitute_inner_function(const Integral *integral, Expr g) {
    Expr x = integral->x, u = create_variable(integral);
    if (has_degree_up_to(g, x, 1) || ex_find_all(g, may_be_discontinuous, (void *)x).count)
        return NULL;
    Expr slope = ex_differentiate(g, x),
         f = ex_div(ex_substitute(integral->f, g, u), ex_substitute(slope, g, u));
    if (ex_contains(f, x))
        f = ex_simplify(f, integral->assumptions);
    int sign = ex_contains(f, x) ? 0 : find_sign_on_range(integral, slope);
    if (!sign)
        return NULL;
    Expr first = compute_limit(g, x, integral->range.lo, FROM_ABOVE, integral->assumptions);
    Expr last = compute_limit(g, x, integral->range.hi, FROM_BELOW, integral->assumptions);
    if (!ex_is_valid(first) || !ex_is_valid(last))
        return NULL;
    Range range = sign > 0 ? make_open_range(first, last) : make_open_range(last, first);
    return integrate_substituted(integral, (Variable){u, range}, g, ex_mul(ex_int(sign), f));
}

// Trial division is slow, so this applies only to the original integrand and its terms.
Expr integrate_by_chain_rule(const Integral *integral) {
    if (integral->depth > 2 || integral->last_substitution != SUBSTITUTION_OTHER)
        return NULL;
    IntegrandFactors factors = factor_without_logs(integral);
    Expr value = NULL;
    for (int k = 0; k < factors.bases.count && !value; k++)
        value = substitute_inner_function(integral, factors.bases.items[k]);
    Expr exponent = get_dependent_factor(factors.exponent, integral->x, NULL);
    return value ? value : substitute_inner_function(integral, exponent);
}
