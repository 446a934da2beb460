// The table of standard integrals: powers, and the gamma, beta, Gaussian and half-integer Bessel
// integrals. A log factor is a derivative with respect to an exponent, so the same formulas cover
// it.
#include "algebra/collect.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/integral.h"
#include "expr/formula.h"
#include "expr/traversal.h"
#include "runtime/heap.h"

enum { MAX_LINEAR_FACTORS = 2, MAX_RECURRENCE = 24 };
static const char POWER_RULE[] = "$∫ u^(p − 1) du = u^p/p$";

// (slope·x + intercept)^power, with the base positive on the range.
typedef struct {
    Expr slope, intercept, power;
} LinearFactor;

// coefficient · polynomial · Π lines · exp(inverse/x + linear·x + square·x²)
typedef struct {
    const Integral *integral;
    const Assumptions *assumptions;
    const IntegrandFactors *factors;
    Expr coefficient, polynomial;
    Expr inverse, linear, square;
    int line_count;
    LinearFactor lines[MAX_LINEAR_FACTORS];
} TableIntegrand;

static Expr build_factorial(long n) {
    return ex_call1(FN_FACTORIAL, ex_int(n));
}

// Returns the base of `linear` at bound `end` (0 or 1). The base is positive, so an infinite bound
// gives inf.
static Expr evaluate_base(const TableIntegrand *form, LinearFactor linear, int end) {
    Expr bound = get_bound(form->integral, end);
    if (ex_is_infinite(bound))
        return ex_inf();
    return simplify_in(form->integral, ex_add(ex_mul(linear.slope, bound), linear.intercept));
}

static bool add_linear_factor(TableIntegrand *form, LinearFactor linear) {
    for (int k = 0; k < form->line_count; k++) {
        LinearFactor *existing = &form->lines[k];
        Expr cross = ex_sub(ex_mul(linear.slope, existing->intercept),
                            ex_mul(existing->slope, linear.intercept));
        if (ex_is_zero(simplify_in(form->integral, cross))) {
            Expr ratio = simplify_in(form->integral, ex_div(linear.slope, existing->slope));
            form->coefficient = ex_mul(form->coefficient, ex_pow(ratio, linear.power));
            existing->power = ex_add(existing->power, linear.power);
            return true;
        }
    }
    if (form->line_count == MAX_LINEAR_FACTORS)
        return false;
    form->lines[form->line_count++] = linear;
    return true;
}

// Multiplies `form` by `base`^`power`. A small integer power is merged into `form->polynomial`,
// unless `keep_vanishing` is true and `base` vanishes at a bound.
static bool add_power(TableIntegrand *form, Expr base, Expr power, bool keep_vanishing) {
    const Integral *integral = form->integral;
    LinearFactor linear = {.power = power};
    if (!match_linear(base, integral->x, form->assumptions, &linear.slope, &linear.intercept))
        return false;
    bool is_merged = is_natural_up_to(power, MAX_EXPANDED_DEGREE);
    for (int end = 0; end < 2 && is_merged && keep_vanishing; end++)
        is_merged = !ex_is_zero(evaluate_base(form, linear, end));
    if (is_merged) {
        form->polynomial = ex_mul(form->polynomial, ex_pow(base, power));
        return true;
    }
    int sign = find_sign_on_range(integral, base);
    if (sign < 0 && ex_is_integer(power)) {
        form->coefficient = ex_mul(form->coefficient, ex_pow(ex_int(-1), power));
        return add_linear_factor(
            form, (LinearFactor){ex_neg(linear.slope), negate_terms(linear.intercept), power});
    }
    return sign > 0 && add_linear_factor(form, linear);
}

static bool match_exponent(TableIntegrand *form) {
    Expr x = form->integral->x, powers[] = {ex_powi(x, -1), x, ex_powi(x, 2)};
    Expr *fields[] = {&form->inverse, &form->linear, &form->square};
    form->inverse = form->linear = form->square = ex_int(0);
    if (ex_is_zero(form->factors->exponent))
        return true;
    LinearCombination exponent =
        collect_coefficients(form->factors->exponent, exprs_create_single(x), form->assumptions);
    form->coefficient = ex_mul(form->coefficient, ex_exp(exponent.constant));
    for (int k = 0; k < exponent.parts.count; k++) {
        int index = exprs_find_index((ExprList){LENGTH(powers), powers}, exponent.parts.items[k]);
        if (index < 0)
            return false;
        *fields[index] = exponent.coefficients.items[k];
    }
    return true;
}

// Returns the coefficients of `form->polynomial` in powers of slope·x + intercept, or an empty list
// if its degree is too high.
static ExprList rebase_polynomial(const TableIntegrand *form, Expr slope, Expr intercept) {
    Expr x = form->integral->x;
    ExprList coefficients = {0};
    if (ex_is_one(form->polynomial))
        return exprs_create_single(form->polynomial);
    Expr shifted = ex_substitute(form->polynomial, x, ex_div(ex_sub(x, intercept), slope));
    if (bound_degree(shifted, x) > 2 * MAX_EXPANDED_DEGREE ||
        !match_polynomial(shifted, x, form->assumptions, &coefficients))
        return (ExprList){0};
    return coefficients;
}

// Returns Σ c·`rule`(p) over the terms c·L^(p − 1) of the polynomial times the first linear factor,
// whose base is L. `rule` integrates with respect to L.
static Expr sum_over_powers(const TableIntegrand *form,
                            Expr (*rule)(const TableIntegrand *form, Expr p)) {
    LinearFactor linear = form->lines[0];
    ExprList c = rebase_polynomial(form, linear.slope, linear.intercept);
    Expr total = c.count ? ex_int(0) : NULL;
    for (int k = 0; k < c.count && ex_is_valid(total); k++)
        if (!ex_is_zero(c.items[k]))
            total = ex_add(total, ex_mul(c.items[k], rule(form, ex_add_int(linear.power, k + 1))));
    return ex_div(total, linear.slope);
}

// Returns whether `e` > 0. If convergence depends on that, `is_required` makes it a condition of
// the result; otherwise it must be proved.
static bool check_positive(const TableIntegrand *form, Expr e, bool is_required) {
    return is_required ? require_positive(form->integral, e) : is_positive(e, form->assumptions);
}

// Requires t^(p − 1) to be integrable at bound `end`, where t = 0. A log factor that vanishes there
// adds its order to `p`.
static bool require_finite(const TableIntegrand *form, int end, Expr p) {
    const IntegrandFactors *factors = form->factors;
    p = drop_epsilons(factors, p);
    Expr x = form->integral->x, bound = get_bound(form->integral, end);
    for (int k = 0; k < factors->epsilons.count && !ex_is_infinite(bound); k++)
        if (ex_is_one(ex_substitute(factors->log_arguments.items[k], x, bound)))
            p = ex_add(p, factors->log_orders.items[k]);
    return require_positive(form->integral, p);
}

// Returns the series of t^p/p for `p` that vanishes with the ε of the log factors. The pole is
// omitted, since it cancels between the bounds.
static Expr expand_power_near_zero(const TableIntegrand *form, Expr t, Expr p) {
    long last = 0;
    ex_to_long(ex_add_list(form->factors->log_orders), &last);
    Expr sum = ex_log(t);
    for (long k = 1; k <= last; k++)
        sum = ex_add(
            sum, ex_div(ex_mul(ex_powi(p, k), ex_powi(ex_log(t), k + 1)), build_factorial(k + 1)));
    return sum;
}

static Expr apply_power_rule(const TableIntegrand *form, Expr p) {
    bool is_log = ex_is_zero(simplify_in(form->integral, drop_epsilons(form->factors, p)));
    Expr total = ex_int(0);
    for (int end = 0; end < 2; end++) {
        Expr t = evaluate_base(form, form->lines[0], end);
        if (ex_is_zero(t) || t == ex_inf()) {
            Expr power = drop_epsilons(form->factors, ex_is_zero(t) ? p : ex_neg(p));
            if (!require_positive(form->integral, power))
                return NULL;
            continue;
        }
        Expr value = is_log ? expand_power_near_zero(form, t, p) : ex_div(ex_pow(t, p), p);
        total = end ? ex_add(total, value) : ex_sub(total, value);
    }
    if (is_log)
        cite_formula(form->integral, "reciprocal-rule", "Integrate $1/u$", "$∫ du/u = log u$");
    else
        cite_formula(form->integral, "power-rule", "Integrate each power", POWER_RULE);
    return total;
}

// Integrates `form->polynomial` over a finite range, on which x may have either sign.
static Expr integrate_polynomial(const TableIntegrand *form) {
    ExprList coefficients = rebase_polynomial(form, ex_int(1), ex_int(0));
    Range range = form->integral->range;
    if (!coefficients.count || !range_is_bounded(range))
        return NULL;
    Expr total = ex_int(0);
    for (int k = 0; k < coefficients.count; k++) {
        Expr increment = ex_sub(ex_powi(range.hi, k + 1), ex_powi(range.lo, k + 1));
        total = ex_add(total, ex_div(ex_mul(coefficients.items[k], increment), ex_int(k + 1)));
    }
    cite_formula(form->integral, "power-rule", "Integrate each power", POWER_RULE);
    return total;
}

// ∫ L^(p − 1) e^(linear·x) dL
static Expr apply_gamma_rule(const TableIntegrand *form, Expr p) {
    LinearFactor linear = form->lines[0];
    Expr rate = simplify_in(form->integral, ex_neg(ex_div(form->linear, linear.slope)));
    Expr t[] = {evaluate_base(form, linear, 0), evaluate_base(form, linear, 1)};
    bool from_zero = ex_is_zero(t[0]) || ex_is_zero(t[1]);
    bool unbounded = t[0] == ex_inf() || t[1] == ex_inf();
    if (!check_positive(form, from_zero ? drop_epsilons(form->factors, p) : p, from_zero) ||
        !check_positive(form, rate, unbounded))
        return NULL;
    if (!(from_zero && unbounded) && (form->factors->epsilons.count || is_natural_up_to(p, 8)))
        return NULL; // no formula with a log factor; integration by parts gives a simpler result
    Expr fraction = ex_int(0);
    for (int end = 0; end < 2; end++) {
        Expr sign = ex_int(2 * end - 1), point = ex_mul(rate, t[end]);
        if (from_zero && !ex_is_zero(t[end]))
            fraction = t[end] == ex_inf() ? sign : ex_mul(sign, ex_call2(FN_PGAMMA, point, p));
        else if (!from_zero && t[end] != ex_inf())
            fraction = ex_sub(fraction, ex_mul(sign, ex_call2(FN_PGAMMA_UPPER, point, p)));
    }
    cite_formula(form->integral, "gamma-integral", "Use the gamma integral",
                 "$∫₀^∞ u^(p − 1) e^(−ru) du = Γ(p)/r^p$");
    return ex_mul(ex_mul(fraction, ex_exp(ex_mul(rate, linear.intercept))),
                  ex_div(ex_gamma(p), ex_pow(rate, p)));
}

// B(p, −m) without its pole, whose residue the logs cancel: −(−1)^m/m! (Rψ(p) − R′), where
// R = (p − 1)···(p − m).
static Expr regularize_beta(Expr p, long m) {
    Expr product = ex_int(1), slope = ex_int(0);
    for (long k = 1; k <= m; k++) {
        slope = ex_add(ex_mul(slope, ex_add_int(p, -k)), product);
        product = ex_mul(product, ex_add_int(p, -k));
    }
    Expr part = ex_sub(slope, ex_mul(product, ex_call2(FN_POLYGAMMA, ex_int(0), p)));
    return ex_mul(ex_div(ex_powi(ex_int(-1), m), build_factorial(m)), part);
}

static Expr build_complete_beta(const TableIntegrand *form, Expr p, Expr q) {
    long m;
    if (!form->factors->epsilons.count)
        return ex_call2(FN_BETA, p, q);
    if (ex_to_long(q, &m) && m <= 0)
        return m < -MAX_RECURRENCE ? NULL : regularize_beta(p, -m);
    if (ex_to_long(p, &m) && m <= 0)
        return m < -MAX_RECURRENCE ? NULL : regularize_beta(q, -m);
    return ex_div(ex_mul(ex_gamma(p), ex_gamma(q)), ex_gamma(ex_add(p, q)));
}

// ∫ t^(p − 1) (1 − t)^(q − 1) dt between t[0] and t[1].
static Expr integrate_beta_kernel(const TableIntegrand *form, Expr p, Expr q, const Expr *t) {
    bool from_zero = false, to_one = false;
    Expr fraction = ex_int(0);
    for (int end = 0; end < 2; end++) {
        bool zero = ex_is_zero(t[end]), one = ex_is_one(t[end]);
        if ((zero && !require_finite(form, end, p)) || (one && !require_finite(form, end, q)))
            return NULL;
        from_zero = from_zero || zero;
        to_one = to_one || one;
        Expr cdf = zero || one ? t[end] : ex_call3(FN_PBETA, t[end], p, q);
        fraction = end ? ex_add(fraction, cdf) : ex_sub(fraction, cdf);
    }
    if ((!(from_zero && to_one) && form->factors->epsilons.count) ||
        (!from_zero && !is_positive(p, form->assumptions)) ||
        (!to_one && !is_positive(q, form->assumptions)))
        return NULL;
    return ex_mul(fraction, build_complete_beta(form, p, q));
}

// J(n) = ∫₀¹ u^(p − 1) (1 + u)^(−n) du, from J(1) by n·J(n + 1) = 2^(−n) − (p − n) J(n).
static Expr integrate_by_digamma(const TableIntegrand *form, Expr p, long n) {
    if (!require_positive(form->integral, drop_epsilons(form->factors, p)))
        return NULL;
    Expr value = ex_formula("(polygamma(0, (x + 1)/2) - polygamma(0, x/2))/2", &p);
    for (long k = 1; k < n; k++)
        value = ex_div(ex_sub(ex_powi(ex_int(2), -k), ex_mul(ex_add_int(p, -k), value)), ex_int(k));
    cite_formula(form->integral, "digamma-integral", "Reduce to the digamma integral",
                 "$∫₀¹ u^(p − 1)/(1 + u) du = (ψ((p + 1)/2) − ψ(p/2))/2$");
    return value;
}

// Computes `c` and `d` such that the second linear base equals c + d·L, where L is the first.
static void relate_linear_factors(const TableIntegrand *form, Expr *c, Expr *d) {
    *d = simplify_in(form->integral, ex_div(form->lines[1].slope, form->lines[0].slope));
    *c = simplify_in(form->integral,
                     ex_sub(form->lines[1].intercept, ex_mul(*d, form->lines[0].intercept)));
}

// ∫ L^(p − 1) (c + dL)^r dL, by t = −dL/c if the slopes have opposite signs, else t = dL/(c + dL).
static Expr apply_beta_rule(const TableIntegrand *form, Expr p) {
    Expr c, d, r = form->lines[1].power, t[2];
    relate_linear_factors(form, &c, &d);
    bool opposite = is_negative(d, form->assumptions);
    if (!opposite && !(is_positive(d, form->assumptions) && is_positive(c, form->assumptions)))
        return NULL;
    Expr unit = ex_div(c, opposite ? ex_neg(d) : d);
    for (int end = 0; end < 2; end++) {
        Expr point = evaluate_base(form, form->lines[0], end);
        Expr total = opposite ? unit : ex_add(unit, point);
        t[end] = point == ex_inf() ? ex_int(1) : simplify_in(form->integral, ex_div(point, total));
    }
    Expr scale = ex_mul(ex_pow(c, r), ex_pow(unit, p));
    long n;
    if (!opposite && ex_is_zero(t[0]) && t[1] == ex_fraction(1, 2) && ex_to_long(r, &n) && n < 0 &&
        n >= -MAX_RECURRENCE && (form->factors->epsilons.count || !ex_is_integer(p)))
        return ex_mul(scale, integrate_by_digamma(form, p, -n));
    if (opposite)
        cite_formula(form->integral, "beta-integral", "Use the beta integral",
                     "$∫₀¹ u^(p − 1) (1 − u)^(q − 1) du = B(p, q)$");
    else
        cite_formula(form->integral, "beta-prime-integral", "Use the beta integral",
                     "$∫₀^∞ u^(p − 1) (1 + u)^(−q) du = B(p, q − p)$");
    Expr q = opposite ? ex_add_int(r, 1) : simplify_in(form->integral, negate_terms(ex_add(r, p)));
    return ex_mul(scale, integrate_beta_kernel(form, p, q, t));
}

// Moves to index 0 the linear factor whose root is at the lower bound, or nearer to the range.
static void order_linear_factors(TableIntegrand *form) {
    Expr c, d;
    relate_linear_factors(form, &c, &d);
    if (is_negative(d, form->assumptions) ? is_negative(form->lines[0].slope, form->assumptions)
                                          : is_negative(c, form->assumptions)) {
        LinearFactor first = form->lines[0];
        form->lines[0] = form->lines[1];
        form->lines[1] = first;
    }
}

// With z = x − centre and M(k) = ∫ z^k e^(−az²) dz: 2a·M(k) = (k − 1) M(k − 2) − [z^(k−1)
// e^(−az²)].
static Expr integrate_gaussian(const TableIntegrand *form) {
    Expr a = simplify_in(form->integral, ex_neg(form->square)), two_a = ex_mul(ex_int(2), a);
    if (!check_positive(form, a, !range_is_bounded(form->integral->range)))
        return NULL;
    Expr centre = simplify_in(form->integral, ex_div(form->linear, two_a)), z[2], cdf[2];
    for (int end = 0; end < 2; end++) {
        Expr bound = get_bound(form->integral, end);
        z[end] = ex_is_infinite(bound) ? NULL : ex_sub(bound, centre);
        cdf[end] = z[end] ? ex_call1(FN_PNORM, ex_mul(z[end], ex_sqrt(two_a))) : ex_int(end);
    }
    Expr fraction = z[0] && !z[1] ? ex_call1(FN_PNORM, ex_mul(negate_terms(z[0]), ex_sqrt(two_a)))
                                  : ex_sub(cdf[1], cdf[0]);
    ExprList coefficients = rebase_polynomial(form, ex_int(1), ex_neg(centre));
    Expr moments[] = {ex_mul(fraction, ex_sqrt(ex_div(ex_pi(), a))), ex_int(0)};
    Expr total = coefficients.count ? ex_mul(coefficients.items[0], moments[0]) : NULL;
    for (int k = 1; k < coefficients.count; k++) {
        Expr moment = ex_mul(ex_int(k - 1), moments[k % 2]);
        for (int end = 0; end < 2; end++) {
            if (!z[end])
                continue;
            Expr kernel = ex_exp(ex_neg(ex_mul(a, ex_powi(z[end], 2))));
            Expr term = k == 1 ? kernel : ex_mul(ex_powi(z[end], k - 1), kernel);
            moment = end ? ex_sub(moment, term) : ex_add(moment, term);
        }
        moments[k % 2] = ex_div(moment, two_a);
        total = ex_add(total, ex_mul(coefficients.items[k], moments[k % 2]));
    }
    cite_formula(form->integral, "gaussian-integral", "Complete the square",
                 "$∫ e^(−a(u − m)²) du = √(π/a)$ over the whole line");
    return ex_mul(total, ex_exp(ex_mul(a, ex_powi(centre, 2))));
}

// ∫ u^(p − 1) e^(−ru − w/u) du = 2 (w/r)^(p/2) K_p(2√(rw)), which is elementary for p = ±(n + 1/2).
static Expr apply_bessel_rule(const TableIntegrand *form, Expr p) {
    Expr r = ex_neg(form->linear), w = ex_neg(form->inverse);
    long n;
    if (!ex_to_long(ex_sub(ex_call1(FN_ABS, p), ex_fraction(1, 2)), &n) || n > MAX_RECURRENCE ||
        !require_positive(form->integral, r) || !require_positive(form->integral, w))
        return NULL;
    Expr root = ex_simplify(ex_sqrt(ex_mul(r, w)), form->assumptions), sum = ex_int(0);
    for (long k = 0; k <= n; k++) {
        Expr weight =
            ex_div(build_factorial(n + k), ex_mul(build_factorial(k), build_factorial(n - k)));
        sum = ex_add(sum, ex_div(weight, ex_powi(ex_mul(ex_int(4), root), k)));
    }
    cite_formula(form->integral, "bessel-integral", "Use the Bessel integral",
                 "$∫₀^∞ u^(−1/2) e^(−ru − w/u) du = √(π/r) e^(−2√(rw))$");
    return ex_mul(ex_formula("sqrt(pi/x)*(y/x)^(z - 1/2)*exp(-2*y)", (Expr[]){r, root, p}), sum);
}

static Expr apply_matching_rule(TableIntegrand *form) {
    bool has_linear = !ex_is_zero(form->linear), has_inverse = !ex_is_zero(form->inverse);
    bool is_half_line = range_has_same_bounds(form->integral->range, make_positive_range());
    if (!ex_is_zero(form->square))
        return form->line_count || has_inverse ? NULL : integrate_gaussian(form);
    if (has_inverse) {
        bool is_power_of_x = form->line_count == 1 && ex_is_one(form->lines[0].slope) &&
                             ex_is_zero(form->lines[0].intercept);
        return has_linear && is_power_of_x && is_half_line
                   ? sum_over_powers(form, apply_bessel_rule)
                   : NULL;
    }
    if (has_linear && !form->line_count && is_half_line)
        add_linear_factor(form, (LinearFactor){ex_int(1), ex_int(0), ex_int(0)});
    if (has_linear)
        return form->line_count == 1 ? sum_over_powers(form, apply_gamma_rule) : NULL;
    if (form->line_count < 2)
        return form->line_count ? sum_over_powers(form, apply_power_rule)
                                : integrate_polynomial(form);
    order_linear_factors(form);
    return sum_over_powers(form, apply_beta_rule);
}

static Expr try_table_form(TableIntegrand form, bool keep_vanishing) {
    const IntegrandFactors *factors = form.factors;
    IntegrationSearch *search = form.integral->search;
    int condition_count = search->conditions.count, step_count = search->steps.count;
    for (int k = 0; k < factors->bases.count; k++)
        if (!add_power(&form, factors->bases.items[k], factors->powers.items[k], keep_vanishing))
            return NULL;
    Expr value = apply_matching_rule(&form);
    if (ex_is_valid(value))
        return restore_log_factors(factors, ex_mul(form.coefficient, value));
    search->conditions.count = condition_count;
    search->steps.count = step_count;
    return NULL;
}

Expr integrate_by_table(const Integral *integral) {
    IntegrandFactors factors = factor_without_logs(integral);
    if (bound_degree(factors.multiplier, integral->x) == NOT_POLYNOMIAL)
        return NULL;
    bool has_integer_power = false;
    for (int k = 0; k < factors.bases.count; k++) {
        if (bound_degree(factors.bases.items[k], integral->x) != 1)
            return NULL;
        has_integer_power |= is_natural_up_to(factors.powers.items[k], MAX_EXPANDED_DEGREE);
    }
    TableIntegrand form = {integral, integral->assumptions, &factors, factors.coefficient,
                           .polynomial = factors.multiplier};
    if (!match_exponent(&form))
        return NULL;
    Expr value = try_table_form(form, true);
    if (!value && has_integer_power)
        value = try_table_form(form, false);
    if (value && factors.epsilons.count)
        cite_formula(integral, "log-factor", "Differentiate in the exponent",
                     "$∂u^p/∂p = u^p log u$");
    return value;
}
