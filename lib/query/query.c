// Moment and probability queries, and the helpers shared by all queries.
#include "query/query.h"

#include "algebra/collect.h"
#include "algebra/sample.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "distribution/distribution_cache.h"
#include "distribution/family.h"
#include "eval/program.h"
#include "expr/evaluate.h"
#include "expr/rational.h"
#include "inference/exact/closed_expectation.h"
#include "inference/expected_value.h"
#include "runtime/error.h"

#include <float.h>
#include <math.h>

// A constant with more bits or nodes than these limits is converted to a decimal.
enum { MAX_EXACT_BITS = 100, MAX_SIMPLIFIED_NODES = 300 };
// A computed probability further than this outside [0, 1] indicates that quadrature failed.
static const double PROBABILITY_TOLERANCE = 1e-4;
// Within this distance of 1, a probability by quadrature has lost the digits of its complement.
static const double MIN_COMPLEMENT = 1e-6;

// Every integer below this magnitude is exact as a double and has at most 15 digits.
static const double MAX_EXACT_INTEGER = 1e15;

Expr create_number(double x, bool is_exact) {
    bool is_integer = is_exact && x == floor(x) && fabs(x) < MAX_EXACT_INTEGER;
    return is_integer ? ex_int(lround(x)) : ex_real(x);
}

Expr create_scalar_or_list(ExprList items) {
    return items.count == 1 ? items.items[0] : exprs_to_expr(items);
}

bool require_proper(const Distribution *dist) {
    if (dist->propriety.finite != NO)
        return true;
    const Message *label = dist_format_label(dist_get_symbols(dist), NULL);
    const Message *reason = dist->propriety.reason;
    return set_undefined_error(
        "The distribution of %p is improper, so it has no probabilities or moments%s%p.", label,
        reason ? ": " : "", reason);
}

// Returns the expression that must be nonnegative for the top-level operation of `e` to be defined,
// or NULL if there is none.
static Expr get_nonnegative_argument(Expr e) {
    if (ex_is_call(e, FN_LOGIT))
        return ex_mul(e->args[0], ex_one_minus(e->args[0]));
    bool is_root = e->kind == EX_POW && ex_is_numeric(e->args[1]) && !ex_is_integer(e->args[1]);
    return is_root || ex_is_call(e, FN_LOG) ? e->args[0] : NULL;
}

bool require_defined(const Distribution *dist, Expr quantity) {
    // A conditional or a conjunction may guard the domain of its operands.
    if (ex_is_call(quantity, FN_IF) || ex_is_call(quantity, FN_AND) || ex_is_reduction(quantity) ||
        !ex_contains_any(quantity, dist_get_symbols(dist)))
        return true;
    for (int i = 0; i < quantity->count; i++)
        if (!require_defined(dist, quantity->args[i]))
            return false;
    Expr argument = get_nonnegative_argument(quantity);
    if (!argument || is_nonnegative(argument, dist->assumptions))
        return true;
    Expr probability = dist_compute_probability(dist, ex_less(argument, ex_int(0)));
    if (!probability || !(ex_evaluate(probability) > DBL_EPSILON))
        return error_recover_from(ERRORS_NO_RESULT);
    return set_undefined_error("$%m$ is undefined where $%m < 0$, which has probability %g.",
                               quantity, argument, ex_evaluate(probability));
}

static bool is_long_number(Expr e) {
    return e->kind == EX_NUMBER && ex_count_total_bits(e) > MAX_EXACT_BITS;
}

static bool is_short_closed_form(Expr e) {
    return e->size <= MAX_EXACT_NODES && !ex_contains_node(e, is_long_number);
}

static Expr convert_to_real(Expr e) {
    if (!(e->flags & CONTAINS_INTEGRAL)) {
        Expr value = ex_approximate(e);
        return value ? value : set_unable_error("Cannot compute the value of $%m$.", e);
    }
    record_quadrature_use();
    double value = evaluate_numeric(e);
    if (isinf(value) && !(e->flags & CONTAINS_INFINITY))
        return set_unable_error("The answer is too large for a floating-point number.");
    return isnan(value) ? set_unable_error("Cannot compute the value of $%m$.", e) : ex_real(value);
}

// Writes c·if(condition, m, inf) as one `if`.
static Expr hoist_condition(Expr value, const Assumptions *assumptions) {
    ExprList found = ex_find_nodes(value, has_finiteness_condition);
    if (found.count != 1 || found.items[0] == value)
        return value;
    Expr inner = found.items[0], m = ex_dummy_symbol("m"), slope, intercept;
    if (!match_linear(ex_substitute(value, inner, m), m, assumptions, &slope, &intercept) ||
        !is_positive(slope, assumptions))
        return value;
    return ex_if(inner->args[0], ex_substitute(value, inner, inner->args[1]), inner->args[2]);
}

// Rewrite callback: expands a centred sum such as Σ(y − ȳ)² in powers of the data.
static Expr expand_centred_sum(Expr e, void *assumptions) {
    if (!ex_is_call(e, FN_SUM) || !(e->args[0]->flags & CONTAINS_REDUCTION) ||
        e->flags & CONTAINS_COLUMN)
        return e;
    return build_sample_sum(
        e->args[0], get_sample_size(assumptions, ex_find_first_indexed(e->args[0])), assumptions);
}

Expr expand_centred_sums(Expr e, const Assumptions *assumptions) {
    return ex_rewrite(e, expand_centred_sum, (void *)assumptions);
}

// Returns `value` simplified. Centred sums are expanded if all the sums then cancel, as in the mean
// of a pivot.
static Expr simplify_formula(Expr value, const Assumptions *assumptions) {
    value = ex_simplify(hoist_condition(value, assumptions), assumptions);
    bool is_small = value->flags & CONTAINS_REDUCTION && value->size <= MAX_SIMPLIFIED_NODES;
    Expr expanded = is_small ? expand_centred_sums(value, assumptions) : value;
    expanded = expanded == value ? value : ex_simplify(expanded, assumptions);
    return ex_is_valid(expanded) && !(expanded->flags & CONTAINS_REDUCTION) ? expanded : value;
}

Expr canonicalize_result(Expr value, const Assumptions *assumptions) {
    if (!value || has_error())
        return NULL;
    if (!ex_is_valid(value))
        return set_undefined_error("The result is undefined: %s.", value->name);
    if (ex_is_infinite(value) || (!ex_is_closed(value) && value->flags & CONTAINS_REAL))
        return value;
    if (!ex_is_closed(value))
        return simplify_formula(value, assumptions);
    if (value->flags & CONTAINS_COLUMN)
        value = evaluate_reductions(value);
    if (value->flags & (CONTAINS_REAL | CONTAINS_INTEGRAL) || ex_contains_tail_area(value) ||
        value->size > MAX_SIMPLIFIED_NODES)
        return convert_to_real(value);
    value = value->kind == EX_NUMBER ? value : ex_simplify(value, assumptions);
    return is_short_closed_form(value) ? value : convert_to_real(value);
}

// Returns the cached mean before canonicalize_result, so that later arithmetic on it stays exact.
static Expr find_mean(const Distribution *dist, Expr quantity, Expr name) {
    // The cache also records whether quadrature found it.
    Expr method_key = ex_list(2, (Expr[]){quantity, ex_bool(true)});
    if (dist_cache_get(dist, CACHED_MEAN, method_key))
        record_quadrature_use();
    Expr mean = dist_cache_get(dist, CACHED_MEAN, quantity);
    if (!mean && require_proper(dist)) {
        unsigned long use_count = get_quadrature_use_count();
        Expr g = quantity;
        Factorization joint = dist_factorize_for(dist, &g);
        bool inexact = g->flags & CONTAINS_REAL && factorization_find_unknowns(joint, g).count == 0;
        mean = compute_expected_value(joint, inexact ? ex_rationalize(g) : g, name);
        mean = inexact && mean && !ex_is_infinite(mean) ? convert_to_real(mean) : mean;
        dist_cache_put(dist, CACHED_MEAN, quantity, mean);
        if (get_quadrature_use_count() != use_count)
            dist_cache_put(dist, CACHED_MEAN, method_key, mean);
    }
    return mean;
}

Expr dist_compute_mean(const Distribution *dist, Expr quantity) {
    if (ex_is_condition(quantity))
        return dist_compute_probability(dist, quantity);
    return canonicalize_result(find_mean(dist, quantity, quantity), dist->assumptions);
}

// Returns whether `mean` is a constant that is reported as a decimal.
static bool is_rounded(Expr mean) {
    return ex_is_closed(mean) && (!is_short_closed_form(mean) || mean->flags & CONTAINS_REAL);
}

// Returns quantity − mean. An inexact `mean` is converted to a fraction, so that later algebra does
// not round.
static Expr build_deviation(Expr quantity, Expr mean) {
    return ex_sub(quantity, is_rounded(mean) ? ex_shortest_decimal(evaluate_numeric(mean)) : mean);
}

// Converts `value`, a moment about `mean`, to a decimal if `mean` is inexact.
static Expr round_like_mean(Expr value, Expr mean) {
    bool is_finite = ex_is_closed(value) && !ex_is_infinite(value);
    return is_finite && is_rounded(mean) ? convert_to_real(value) : value;
}

static Expr get_family_variance(Factorization joint, Expr g) {
    const Distribution *factor = joint.count == 1 ? joint.factors[0] : NULL;
    Expr slope, intercept;
    if (!dist_get_family(factor) || factor->dimension > 1 ||
        !match_linear(g, factor->variables[0].symbol, joint.assumptions, &slope, &intercept))
        return NULL;
    Expr variance = evaluate_family_property(factor, factor->family->variance, joint.assumptions);
    return variance ? ex_mul(ex_powi(slope, 2), variance) : NULL;
}

// Returns square − mean². If `square` is finite only under a condition, `mean` is finite under it
// too.
static Expr combine_moments(Expr square, Expr mean, const Assumptions *assumptions) {
    if (!ex_is_call(square, FN_IF) || square->args[2] != ex_inf())
        return ex_sub(square, ex_powi(mean, 2));
    mean = refine_expr(mean, assumptions_add(assumptions, square->args[0]));
    return ex_if(square->args[0], ex_sub(square->args[1], ex_powi(mean, 2)), ex_inf());
}

static Expr find_variance(const Distribution *dist, Expr quantity);

// Returns the variance if `quantity` is a sum of independent terms, else NULL.
static Expr sum_independent_variances(const Distribution *dist, Expr quantity) {
    Factorization joint = factorization_prune(dist_factorize(dist), quantity);
    ExprList *groups;
    if (find_independent_groups(joint, &groups) < 2)
        return NULL;
    Expr dependent, others = ex_split_terms(quantity, groups[0], &dependent);
    if (ex_is_zero(others) || !factorization_is_independent(joint, dependent, others))
        return NULL;
    Expr first = find_variance(dist, dependent), rest = find_variance(dist, others);
    return first && rest ? ex_add(first, rest) : NULL;
}

static Expr find_variance(const Distribution *dist, Expr quantity) {
    Expr g = quantity;
    Factorization joint = dist_factorize_for(dist, &g);
    Expr variance = get_family_variance(joint, g);
    if (!variance)
        variance = sum_independent_variances(dist, quantity);
    if (variance || has_error())
        return variance;
    Expr mean = find_mean(dist, quantity, quantity);
    if (!mean || ex_is_infinite(mean))
        return mean ? ex_inf() : NULL;
    if (!(mean->flags & CONTAINS_REAL)) {
        Expr square = ex_powi(g, 2);
        if (integrate_out_factors(joint, &square).count == 0 && !(square->flags & CONTAINS_REAL))
            variance = combine_moments(square, mean, dist->assumptions);
        if (variance && !is_numerically_unstable(variance))
            return variance;
    }
    variance = compute_expected_value(joint, ex_powi(build_deviation(g, mean), 2), quantity);
    return round_like_mean(variance, mean);
}

Expr dist_compute_variance(const Distribution *dist, Expr quantity) {
    if (ex_is_condition(quantity))
        quantity = create_indicator(quantity);
    Expr variance = require_proper(dist) ? find_variance(dist, quantity) : NULL;
    return canonicalize_result(variance, dist->assumptions);
}

Expr dist_compute_sd(const Distribution *dist, Expr quantity) {
    Expr variance = dist_compute_variance(dist, quantity);
    if (!variance || ex_is_infinite(variance))
        return variance;
    if (!ex_is_call(variance, FN_IF) || variance->args[2] != ex_inf())
        return canonicalize_result(ex_sqrt(variance), dist->assumptions);
    const Assumptions *finite = assumptions_add(dist->assumptions, variance->args[0]);
    return ex_if(variance->args[0], ex_simplify(ex_sqrt(variance->args[1]), finite), ex_inf());
}

Expr dist_compute_covariance(const Distribution *dist, Expr a, Expr b) {
    Expr mean_a = find_mean(dist, a, a), mean_b = mean_a ? find_mean(dist, b, b) : NULL;
    if (!mean_b)
        return NULL;
    if (ex_is_infinite(mean_a) || ex_is_infinite(mean_b))
        return set_undefined_error("The covariance is undefined: $%m$ has no finite mean.",
                                   ex_is_infinite(mean_a) ? a : b);
    Expr product = ex_mul(build_deviation(a, mean_a), build_deviation(b, mean_b));
    Expr value = find_mean(dist, product, ex_mul(a, b));
    return canonicalize_result(round_like_mean(round_like_mean(value, mean_a), mean_b),
                               dist->assumptions);
}

Expr dist_compute_correlation(const Distribution *dist, Expr a, Expr b) {
    Expr first = dist_compute_variance(dist, a),
         second = first ? dist_compute_variance(dist, b) : NULL;
    if (!second)
        return NULL;
    if (ex_is_infinite(first) || ex_is_infinite(second) || ex_is_zero(ex_mul(first, second)))
        return set_undefined_error(
            "A correlation needs two variances that are finite and not zero.");
    Expr covariance = dist_compute_covariance(dist, a, b);
    Expr ratio = covariance ? ex_div(covariance, ex_sqrt(ex_mul(first, second))) : NULL;
    return canonicalize_result(ratio, dist->assumptions);
}

// Returns P(`event`) as 1 minus its complement, held so that the two are not rounded into one
// number. Returns `probability` if the complement cannot be computed.
static Expr subtract_complement(Factorization joint, Expr event, Expr probability) {
    Expr complement = canonicalize_result(
        compute_probability(joint, create_indicator(ex_not(event))), joint.assumptions);
    if (!complement || !(ex_evaluate(complement) < PROBABILITY_TOLERANCE))
        return error_recover() ? probability : NULL;
    bool is_nonzero_real = complement->kind == EX_REAL && complement->real != 0;
    return ex_one_minus(is_nonzero_real ? ex_hold(complement) : complement);
}

Expr dist_compute_probability(const Distribution *dist, Expr event) {
    if (!require_proper(dist))
        return NULL;
    Factorization joint = dist_factorize_for(dist, &event);
    Expr probability =
        canonicalize_result(compute_probability(joint, create_indicator(event)), dist->assumptions);
    if (!ex_is_kind(probability, EX_REAL))
        return probability;
    double clamped = fmin(1, fmax(0, probability->real));
    bool is_accurate = fabs(clamped - probability->real) < PROBABILITY_TOLERANCE;
    if (is_accurate && clamped > 1 - MIN_COMPLEMENT)
        return subtract_complement(joint, event, ex_real(clamped));
    return is_accurate ? ex_real(clamped)
                       : require_converged((Estimate){clamped, .converged = false});
}
