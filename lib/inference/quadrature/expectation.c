// The quadrature method for expectations, with the tests that a mean exists.
#include "algebra/collect.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/solve.h"
#include "distribution/distribution_cache.h"
#include "distribution/family.h"
#include "eval/enclosure.h"
#include "expr/evaluate.h"
#include "inference/exact/closed_expectation.h"
#include "inference/quadrature/measure.h"
#include "inference/quadrature/pushforward.h"
#include "numeric/quadrature/quadrature.h"
#include "numeric/transform.h"
#include "runtime/error.h"

#include <math.h>

// A probability below this threshold is integrated again around the integrand's own mode, which
// lies in a tail.
static const double SMALL_PROBABILITY = 1e-3;

// Two integrals of a difference of tail areas must agree to this fraction of the larger tail.
static const double TAIL_DIFFERENCE_TOLERANCE = 3e-6;
// An offset is small enough once the result exceeds this fraction of it.
static const double MIN_RESULT_TO_OFFSET = 0.01;

enum { MAX_BOUNDED_NODES = 40, MAX_MAJORANT_NODES = 7, MAX_OFFSET_DIGITS = 14 };

// Returns whether a few values of the univariate `g` show that it leaves [0, 1]. A failed proof of
// the contrary takes much longer.
static bool leaves_unit_interval(const Measure *measure, Expr g) {
    Interval bounds = range_to_interval(measure->variables[0].range);
    bool is_testable = measure->dimension == 1 && !measure->variables[0].range.is_integer &&
                       ex_find_symbols(g).count == 1 && bounds.lo < bounds.hi;
    VariableTransform transform = transform_create(bounds.lo, bounds.hi);
    for (int side = -1; is_testable && side <= 1; side += 2) {
        double x = transform_to_x(&transform, side * M_E);
        if (fabs(ex_evaluate_at(g, 1, &measure->variables[0].symbol, &x) - 0.5) > 1)
            return true;
    }
    return false;
}

// Returns whether interval arithmetic bounds `g` over the ranges of the variables.
static bool has_finite_enclosure(const Measure *measure, Expr g) {
    Interval ranges[2];
    for (int i = 0; i < measure->dimension; i++) {
        Range range = measure->variables[i].range;
        ranges[i] = ex_is_closed(range.lo) && ex_is_closed(range.hi) ? range_to_interval(range)
                                                                     : WHOLE_LINE;
    }
    ExprList symbols = get_variable_symbols(measure->dimension, measure->variables);
    IntervalProgram *program =
        g->flags & CONTAINS_INTEGRAL ? NULL : interval_program_compile(g, symbols, 0);
    return program && isfinite(interval_get_width(compute_enclosure(program, ranges, 0).value));
}

static bool is_trivially_bounded(const Measure *measure, Expr g) {
    if (ex_is_call(g, FN_EXPIT) || has_finite_enclosure(measure, g) ||
        (g->size <= MAX_BOUNDED_NODES && !leaves_unit_interval(measure, g) &&
         is_nonnegative(g, measure->assumptions) &&
         is_nonnegative(ex_one_minus(g), measure->assumptions)))
        return true;
    if (measure->dimension > 1)
        return false;
    Variable v = measure->variables[0];
    ExprList coefficients;
    return range_is_bounded(v.range) &&
           match_polynomial(g, v.symbol, measure->assumptions, &coefficients);
}

static Truth test_finite_numerically(const Measure *measure, Expr g, bool is_numeric) {
    if (!is_numeric || has_error())
        return UNKNOWN;
    Density *density = measure_get_density(measure, g);
    if (density)
        return density_is_finite(density, g);
    JointDensity *joint = measure_get_joint(measure);
    return joint ? joint_is_finite(joint, g) : UNKNOWN;
}

static Truth test_finite_asymptotically(const Measure *measure, Expr g) {
    Convergence result = analyze_convergence(ex_mul(g, measure->kernel), measure->dimension,
                                             measure->variables, measure->assumptions, NULL);
    return result.finite;
}

// A discrete likelihood is at most 1, so `g` has a finite posterior mean if it has a finite mean
// under the prior (`envelope`).
static bool is_finite_under_envelope(const Measure *measure, Expr g) {
    const Distribution *envelope = measure->first_factor->envelope;
    ExprList covered = envelope ? dist_get_symbols(envelope) : (ExprList){0};
    for (int i = 0; i < measure->dimension; i++)
        if (!exprs_has(covered, measure->variables[i].symbol))
            return false;
    Factorization factorization = factorization_prune(dist_factorize(envelope), g);
    Measure prior = {0};
    if (factorization.count == 0 || !measure_init(factorization, &prior)) {
        error_recover();
        return false;
    }
    return test_finite_asymptotically(&prior, g) == YES;
}

// Returns d such that |g| = O(x^d), or INFINITY if the structure of `g` gives no such bound.
static double compute_growth_degree(Expr g, Expr x) {
    if (g == x || !ex_contains(g, x))
        return g == x;
    if (g->kind == EX_POW && ex_get_number_sign(g->args[1]) > 0)
        return compute_growth_degree(g->args[0], x) * ex_evaluate(g->args[1]);
    if (g->kind == EX_POW || (g->kind == EX_CALL && g->function != FN_IF && !ex_is_nonsmooth(g)))
        return INFINITY;
    double degree = 0;
    for (int i = ex_is_call(g, FN_IF); i < g->count; i++)
        degree = g->kind == EX_MUL ? degree + compute_growth_degree(g->args[i], x)
                                   : fmax(degree, compute_growth_degree(g->args[i], x));
    return degree;
}

// Returns the cache key under which a univariate `dist` records whether E[x²] is finite.
static Expr get_second_moment_key(const Distribution *dist) {
    return ex_list(1, (Expr[]){ex_powi(dist->variables[0].symbol, 2)});
}

static bool has_second_moment(const Distribution *dist) {
    Expr key = get_second_moment_key(dist), verdict = dist_cache_get(dist, CACHED_MEAN, key);
    if (!verdict) {
        const Family *family = dist_get_family(dist);
        Expr variance =
            evaluate_family_property(dist, family ? family->variance : NULL, dist->assumptions);
        Expr weighted = ex_mul(key->args[0], dist->kernel);
        verdict = ex_bool(
            (variance && !has_finiteness_condition(variance)) ||
            analyze_convergence(weighted, 1, dist->variables, dist->assumptions, NULL).finite ==
                YES);
        dist_cache_put(dist, CACHED_MEAN, key, verdict);
    }
    return verdict == ex_bool(true);
}

void inherit_second_moment(const Distribution *general, const Distribution *particular) {
    if (general->dimension == 1 && general->kernel && has_second_moment(general))
        dist_cache_put(particular, CACHED_MEAN, get_second_moment_key(particular), ex_bool(true));
}

// Whether `g` grows at most quadratically and E[x²] is finite. This one cached test covers the
// mean, the variance and the common losses.
static bool is_finite_by_second_moment(const Measure *measure, Expr g) {
    return measure->dimension == 1 && compute_growth_degree(g, measure->variables[0].symbol) <= 2 &&
           has_second_moment(measure->first_factor);
}

// Returns whether E[max(g, 0)] is finite.
static Truth test_positive_part_finite(const Measure *measure, Expr g, bool is_numeric) {
    int index = ex_contains(g, measure->variables[0].symbol) ? 0 : 1;
    bool is_univariate =
        measure->dimension == 1 || !ex_contains(g, measure->variables[1 - index].symbol);
    Region region;
    Truth truth = UNKNOWN;
    if (is_univariate && solve_condition(ex_less(ex_int(0), g), measure->variables[index],
                                         measure->assumptions, &region)) {
        truth = YES;
        for (int i = 0; i < region.count && truth != NO; i++) {
            Measure restricted = *measure;
            restricted.variables[index].range = region.ranges[i];
            restricted.assumptions = assumptions_set_range(
                restricted.assumptions, restricted.variables[index].symbol, region.ranges[i]);
            Truth range_finite = test_finite_asymptotically(&restricted, g);
            truth = range_finite == YES ? truth : range_finite;
        }
    }
    if (truth != UNKNOWN)
        return truth;
    return test_finite_numerically(measure, ex_call2(FN_MAX, g, ex_int(0)), is_numeric);
}

void *report_undefined_mean(Expr name) {
    set_undefined_error("The mean of $%m$ is undefined: its positive and negative parts both have "
                        "infinite expectation.",
                        name);
    return set_error_hint("The median and quantiles always exist.");
}

// Returns ±inf for a `g` whose integral diverges. Sets an error and returns NULL if the mean is
// undefined or its sign is unknown.
static Expr classify_divergent_mean(const Measure *measure, Expr g, Expr name, bool is_numeric) {
    if (is_nonnegative(g, measure->assumptions))
        return ex_inf();
    if (is_nonpositive(g, measure->assumptions))
        return ex_minus_inf();
    Truth above = test_positive_part_finite(measure, g, is_numeric);
    Truth below = test_positive_part_finite(measure, ex_neg(g), is_numeric);
    if (above == NO && below == NO)
        return report_undefined_mean(name);
    if ((above == YES) != (below == YES))
        return below == YES ? ex_inf() : ex_minus_inf();
    return set_undefined_error("$%m$ has no finite mean: its integral diverges.", name);
}

static Truth test_mean_finite(const Measure *measure, Expr g, bool is_numeric);

// Returns whether each term of `g` has a finite mean once its bounded factors are dropped. Those
// can be slow to expand in the tails.
static bool is_finite_by_majorants(const Measure *measure, Expr g) {
    ExprList terms = ex_get_terms(g), majorants = {0};
    for (int i = 0; i < terms.count; i++) {
        ExprList factors = ex_get_factors(terms.items[i]), kept = {0};
        for (int k = 0; k < factors.count; k++)
            if (!has_finite_enclosure(measure, factors.items[k]))
                exprs_add(&kept, factors.items[k]);
        exprs_add_unique(&majorants, ex_mul_list(kept));
    }
    bool is_finite = true;
    for (int i = 0; i < majorants.count; i++)
        is_finite &= majorants.items[i]->size <= MAX_MAJORANT_NODES;
    for (int i = 0; is_finite && i < majorants.count; i++)
        is_finite = test_mean_finite(measure, majorants.items[i], true) == YES;
    return is_finite;
}

// Returns whether E|g| is finite.
static Truth test_mean_finite(const Measure *measure, Expr g, bool is_numeric) {
    // A majorant may have no mean, so it is tried only where it is quick or `g` is slow.
    if (is_numeric && g->size > MAX_MAJORANT_NODES &&
        (g->flags & CONTAINS_COLUMN ||
         (measure->dimension == 1 && has_second_moment(measure->first_factor))) &&
        is_finite_by_majorants(measure, g))
        return YES;
    bool is_finite = is_trivially_bounded(measure, g) ||
                     (is_numeric && is_finite_by_second_moment(measure, g)) ||
                     is_finite_under_envelope(measure, g);
    Truth finite = is_finite ? YES : test_finite_asymptotically(measure, g);
    return finite == UNKNOWN ? test_finite_numerically(measure, g, is_numeric) : finite;
}

bool is_kernel_mean_finite(Factorization factorization, Expr g) {
    Measure measure = {0};
    factorization = factorization_prune(factorization, g);
    return factorization.count == 1 && factorization.factors[0]->kind == DIST_KERNEL &&
           factorization.factors[0]->dimension <= 2 &&
           factorization_find_unknowns(factorization, g).count == 0 &&
           measure_init(factorization, &measure) && test_mean_finite(&measure, g, true) == YES;
}

Expr integrate_mean(Factorization factorization, Expr g, Expr name) {
    Measure measure = {0};
    if (!measure_init(factorization, &measure))
        return NULL;
    ExprList unknowns = factorization_find_unknowns(factorization, g);
    bool is_numeric = unknowns.count == 0;
    Truth finite = test_mean_finite(&measure, g, is_numeric);
    if (finite == NO)
        return classify_divergent_mean(&measure, g, name, is_numeric);
    if (!require_no_unknowns(unknowns) || has_error())
        return NULL;
    if (finite == UNKNOWN)
        return set_unable_error("Cannot determine whether $%m$ has a finite mean: the convergence "
                                "test on the tails is inconclusive.",
                                name);
    return require_converged(measure_compute_mean(&measure, g));
}

static Estimate refine_small_probability(const Measure *measure, Expr g, Estimate initial) {
    Density *density = dist_get_numeric_density(measure->first_factor);
    if (!density)
        return initial;
    Estimate log_numerator =
        integrate_numeric_log(ex_mul(g, measure->kernel), measure->variables[0]);
    Estimate log_mass = density_get_log_mass(density);
    if (!log_numerator.converged && initial.converged && initial.value == 0)
        return initial;
    return (Estimate){exp(log_numerator.value - log_mass.value),
                      .converged = log_numerator.converged && log_mass.converged};
}

// At extreme arguments a tail area approaches a step function, which quadrature cannot resolve to
// relative accuracy. Adding an `offset` of about the size of E[g] makes absolute accuracy
// sufficient.
static Estimate integrate_with_offset(const Measure *measure, Expr g) {
    for (int digits = 2; digits <= MAX_OFFSET_DIGITS; digits += 3) {
        double offset = pow(10, -digits);
        Estimate shifted = measure_compute_mean(measure, ex_add(g, ex_shortest_decimal(offset)));
        if (!shifted.converged || shifted.value - offset > MIN_RESULT_TO_OFFSET * offset)
            return (Estimate){shifted.value - offset, .converged = shifted.converged};
    }
    return measure_compute_mean(measure, g);
}

// The difference of two tail areas can be nonzero on a region too narrow for quadrature to detect,
// so each tail is integrated separately. `g` itself is integrated only if the subtraction cancels
// too many digits.
static Estimate integrate_tail_difference(const Measure *measure, Expr g) {
    if (g->kind != EX_ADD || g->count != 2 || !ex_contains_tail_area(g->args[0]) ||
        !ex_contains_tail_area(g->args[1]) ||
        ex_has_minus_sign(g->args[0]) == ex_has_minus_sign(g->args[1]))
        return integrate_with_offset(measure, g);
    int negative_index = ex_has_minus_sign(g->args[1]);
    Estimate first = integrate_with_offset(measure, g->args[!negative_index]);
    Estimate second = integrate_with_offset(measure, ex_neg(g->args[negative_index]));
    Estimate difference = {first.value - second.value,
                           .converged = first.converged && second.converged};
    if (difference.converged && difference.value > SMALL_PROBABILITY * first.value)
        return difference;
    Estimate combined = integrate_with_offset(measure, g);
    combined.converged &= !difference.converged || fabs(combined.value - difference.value) <
                                                       TAIL_DIFFERENCE_TOLERANCE * first.value;
    return combined;
}

// Computes P(event) from the density of the one linear combination that `event` depends on. This
// stays accurate for narrow regions and strongly correlated variables.
static Estimate integrate_linear_event(Factorization factorization, const Measure *measure,
                                       Expr event) {
    Variable z = {ex_dummy_symbol("z"), make_real_range()};
    Expr combination = extract_linear_combination(&event, factorization_get_symbols(factorization),
                                                  z.symbol, factorization.assumptions);
    if (!combination || measure->variables[0].range.is_integer ||
        measure->variables[1].range.is_integer)
        return (Estimate){NAN, .converged = false};
    Density *density = create_bivariate_pushforward(factorization, combination, z);
    return density ? density_compute_probability(density, event)
                   : (Estimate){NAN, .converged = false};
}

Expr integrate_probability(Factorization factorization, Expr g) {
    Measure measure = {0};
    if (!measure_init(factorization, &measure) ||
        !require_no_unknowns(factorization_find_unknowns(factorization, g)))
        return NULL;
    if (ex_is_call(g, FN_IF) && g == create_indicator(g->args[0])) {
        Density *density = measure_get_density(&measure, g);
        if (density)
            return require_converged(density_compute_probability(density, g->args[0]));
        JointDensity *joint = measure_get_joint(&measure);
        Estimate p = joint ? integrate_linear_event(factorization, &measure, g->args[0])
                           : (Estimate){NAN, .converged = false};
        return require_converged(
            p.converged || !joint ? p : joint_compute_probability(joint, g->args[0]));
    }
    if (measure.dimension == 2 && ex_contains_tail_area(g))
        return require_converged(integrate_tail_difference(&measure, g));
    Estimate probability = measure_compute_mean(&measure, g);
    if (measure.dimension == 1 && !(probability.converged && probability.value > SMALL_PROBABILITY))
        probability = refine_small_probability(&measure, g, probability);
    return require_converged(probability);
}

static Estimate integrate_log(const Measure *measure, Expr g) {
    Expr inner =
        build_integral(ex_mul(g, measure->kernel), measure->dimension - 1, measure->variables + 1);
    return integrate_numeric_log(inner, measure->variables[0]);
}

// If `g` is the indicator of an event that can be solved for a variable of `measure`, stores the
// solution in `region` and returns the index of that variable. Otherwise returns −1.
static int solve_indicator(const Measure *measure, Expr g, Region *region) {
    int index = measure->dimension > 1 && ex_contains(g, measure->variables[1].symbol);
    return ex_is_call(g, FN_IF) && g == create_indicator(g->args[0]) &&
                   solve_condition(g->args[0], measure->variables[index], measure->assumptions,
                                   region)
               ? index
               : -1;
}

Expr integrate_tiny_probability(Factorization factorization, Expr g) {
    Measure measure = {0};
    if (!measure_init(factorization, &measure))
        return NULL;
    if (ex_is_zero(refine_expr(g, measure.assumptions)))
        return ex_int(0);
    Region region = {0};
    int index = solve_indicator(&measure, g, &region);
    double log_total = -INFINITY;
    for (int i = 0; i < (index < 0 ? 1 : region.count); i++) {
        Measure part = measure;
        if (index >= 0) {
            Range range = part.variables[index].range = region.ranges[i];
            if (range.lo == range.hi && !range.is_integer)
                continue;
        }
        Estimate area = integrate_log(&part, index < 0 ? g : ex_int(1));
        // Only a formula with cases can vanish on a whole region; a tail area may have underflowed.
        Expr integrand = ex_mul(index < 0 ? g : ex_int(1), measure.kernel);
        bool may_vanish = !ex_contains_tail_area(integrand) &&
                          (ex_contains_trait(integrand, TRAIT_PIECEWISE) ||
                           (index == 1 && ex_contains(g, measure.variables[0].symbol)));
        if (may_vanish && area.value == -INFINITY)
            continue;
        if (!area.converged || !isfinite(area.value))
            return set_unable_error(
                "This probability is below %g, and its logarithm could not be computed.",
                MIN_DOUBLE_PROBABILITY);
        log_total = fmax(log_total, area.value) + log1p(exp(-fabs(log_total - area.value)));
    }
    if (isinf(log_total))
        return ex_int(0);
    Estimate log_mass = integrate_log(&measure, ex_int(1));
    return require_converged(log_mass) ? ex_exp(ex_real(log_total - log_mass.value)) : NULL;
}
