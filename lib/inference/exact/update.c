// Multiplies a prior by a likelihood. A mixture or discrete prior is updated one component at a
// time, and the components are reweighted by their marginal likelihoods.
#include "inference/exact/update.h"

#include "algebra/collect.h"
#include "algebra/sample.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/solve.h"
#include "distribution/factorization.h"
#include "expr/evaluate.h"
#include "expr/rational.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <math.h>

enum {
    MAX_HYPOTHESES = 20000,
    MAX_EXACT_IRRATIONAL = 4, // more irrational weights make the exact formula unreadable
    MAX_EXACT_LOG = 300,
    // Sums of weights with a longer common denominator are slow, and are shown as decimals anyway.
    MAX_COMMON_DENOMINATOR_BITS = 8192,
    MAX_WEIGHTS_WITH_LONG_DENOMINATOR =
        20, // so few weights are summed quickly, however long they are
    MAX_SWITCH_VALUES = 500,
};

static const Distribution *append_dist_factor(const Distribution *first, const Distribution *second,
                                              const Assumptions *assumptions) {
    return first ? dist_create_product(2, (const Distribution *[]){first, second}, assumptions)
                 : second;
}

static bool is_branch_on_symbol(Expr e, void *symbol) {
    return ex_is_call(e, FN_IF) && ex_contains(e->args[0], symbol);
}

// Returns whether the symbolic log-likelihood is undefined at a bound of `x`, as x·log p is at p =
// 0.
static bool is_singular_at_bound(LogLikelihood loglik, Variable x) {
    for (int side = 0; side < 2 && loglik.is_symbolic && range_is_bounded(x.range); side++) {
        Expr value = ex_substitute(loglik.log_likelihood, x.symbol, side ? x.range.hi : x.range.lo);
        if (!ex_is_valid(value) || value->flags & CONTAINS_INFINITY)
            return true;
    }
    return false;
}

// Converts the prior of an integer parameter to point masses if it selects a branch of the
// likelihood, as a change point does, so that the other parameters can be conjugate given each
// value; or if it has mass where the likelihood is degenerate.
static const Distribution *enumerate_integer_prior(const Distribution *factor, LogLikelihood loglik,
                                                   bool has_others) {
    Variable x = factor->variables[0];
    if (factor->dimension > 1 || factor->kind == DIST_MIXTURE || !factor->density ||
        !x.range.is_integer)
        return factor;
    bool is_change_point =
        has_others && ex_find_symbols(factor->density).count <= 1 &&
        ex_find_all(loglik.log_likelihood, is_branch_on_symbol, (void *)x.symbol).count > 0;
    if (!is_change_point && !is_singular_at_bound(loglik, x))
        return factor;
    ComponentList points = dist_enumerate_points(factor, factor->density, MAX_SWITCH_VALUES);
    for (int k = 0; k < points.count; k++)
        if (is_change_point && !ex_is_closed(points.items[k].weight))
            return factor;
    const Distribution *mixture =
        points.count ? dist_create_mixture(points.count, points.items, factor->assumptions) : NULL;
    return mixture ? mixture : factor;
}

// Expands `prior` into components in which no factor is a mixture.
static ComponentList expand_prior_mixture(const Distribution *prior, LogLikelihood loglik) {
    ComponentList components = {0};
    components_add(&components, ex_int(1), NULL);
    Factorization joint = dist_split_product(prior);
    for (int k = 0; k < joint.count; k++) {
        const Distribution *factor =
            enumerate_integer_prior(joint.factors[k], loglik, joint.count > 1);
        MixtureComponent single = {ex_int(1), factor};
        const MixtureComponent *parts = factor->kind == DIST_MIXTURE ? factor->components : &single;
        int count = factor->kind == DIST_MIXTURE ? factor->component_count : 1;
        if ((long)components.count * count > MAX_HYPOTHESES) {
            set_limit_error("The priors have more than %d combinations of values.", MAX_HYPOTHESES);
            return (ComponentList){0};
        }
        ComponentList extended = {0};
        for (int j = 0; j < components.count * count; j++) {
            MixtureComponent head = components.items[j / count], tail = parts[j % count];
            components_add(&extended, ex_mul(head.weight, tail.weight),
                           append_dist_factor(head.dist, tail.dist, prior->assumptions));
        }
        components = extended;
    }
    return components;
}

// A non-mixture prior, split into its point masses and the distribution of the other parameters.
typedef struct {
    ExprList fixed, values;
    const Distribution *points, *rest; // either may be NULL
} PointMassSplit;

static PointMassSplit split_point_masses(const Distribution *prior,
                                         const Assumptions *assumptions) {
    if (prior->kernel)
        return (PointMassSplit){.rest = prior};
    PointMassSplit split = {0};
    Factorization joint = dist_split_product(prior);
    for (int k = 0; k < joint.count; k++) {
        const Distribution *factor = dist_substitute(joint.factors[k], split.fixed.count,
                                                     split.fixed.items, split.values.items);
        if (factor->kind == DIST_POINT) {
            exprs_add(&split.fixed, factor->variables[0].symbol);
            exprs_add(&split.values, factor->point);
            split.points = append_dist_factor(split.points, factor, assumptions);
        } else {
            split.rest = append_dist_factor(split.rest, factor, assumptions);
        }
    }
    return split;
}

// Returns the log-likelihood at point masses on the boundary of a range, where a factor such as
// p^x becomes 0^x, or NULL if the likelihood is 0. Adds the condition x = 0 to `support`.
static Expr substitute_boundary_point(const PointMassSplit *split, Expr log_likelihood,
                                      Expr *support, const Assumptions *assumptions) {
    ExprList factors = ex_get_factors(build_factored_exp(log_likelihood, assumptions));
    Expr value = ex_int(1), order = ex_int(0);
    for (int k = 0; k < factors.count; k++) {
        Expr base = ex_substitute_list(ex_get_base(factors.items[k]), split->fixed, split->values);
        Expr exponent =
            ex_substitute_list(ex_get_exponent(factors.items[k]), split->fixed, split->values);
        if (ex_is_zero(base) && !ex_is_closed(exponent))
            order = ex_add(order, exponent);
        else
            value = ex_mul(value, ex_pow(base, exponent));
    }
    Expr negative, positive = split_terms_by_sign(ex_expand(order), &negative);
    *support = ex_and(*support, ex_is_zero(negative) ? ex_equal(positive, negative)
                                                     : ex_equal(negative, positive));
    return ex_is_zero(value) ? NULL : ex_log(value);
}

// Moves the conditions of `loglik` that contain none of `symbols` into its log-likelihood, as an
// indicator. They then scale the weight of a component, and not its kernel.
static void move_data_conditions(LogLikelihood *loglik, ExprList symbols,
                                 const Assumptions *assumptions) {
    ExprList conjuncts = ex_get_conjuncts(loglik->support);
    Expr on_data = loglik->support = ex_bool(true);
    for (int k = 0; k < conjuncts.count; k++) {
        Expr *side = ex_contains_any(conjuncts.items[k], symbols) ? &loglik->support : &on_data;
        *side = ex_and(*side, conjuncts.items[k]);
    }
    if (!is_proved(on_data, assumptions))
        loglik->log_likelihood = ex_add(loglik->log_likelihood, ex_log(create_indicator(on_data)));
}

// Returns `loglik` with the fixed parameters of `split` substituted. Its `log_likelihood` is NULL
// if the likelihood is 0 there.
static LogLikelihood condition_loglik(const PointMassSplit *split, LogLikelihood loglik,
                                      const Assumptions *assumptions) {
    LogLikelihood result = loglik;
    result.support = ex_substitute_list(loglik.support, split->fixed, split->values);
    result.log_likelihood = ex_substitute_list(loglik.log_likelihood, split->fixed, split->values);
    if (split->rest && split->points && ex_contains_call(result.log_likelihood, FN_IF)) {
        Expr rows =
            expand_logs(unroll_reductions(result.log_likelihood, MAX_SWITCH_VALUES), assumptions);
        ExprList symbols = dist_get_symbols(split->rest);
        if (ex_is_valid(rows))
            rows = combination_to_expr(collect_coefficients(rows, symbols, assumptions));
        result.log_likelihood = rows;
    }
    if (!ex_is_valid(result.log_likelihood) || (result.log_likelihood->flags & CONTAINS_INFINITY))
        result.log_likelihood =
            substitute_boundary_point(split, loglik.log_likelihood, &result.support, assumptions);
    if (decide_condition(result.support, assumptions) == NO)
        result.log_likelihood = NULL;
    if (result.log_likelihood && split->points)
        move_data_conditions(&result, split->rest ? dist_get_symbols(split->rest) : (ExprList){0},
                             assumptions);
    return result;
}

static Convergence create_bounded_propriety(void) {
    return (Convergence){
        YES, .reason = format_message("the prior is proper, and the likelihood is bounded")};
}

// A likelihood can be unbounded, so a proper prior ensures a proper posterior only for almost all
// data. Observed data, such as tied values, can be in the exceptional set.
static Distribution *inherit_prior_propriety(const Distribution *posterior,
                                             const BayesUpdate *update,
                                             const Distribution *envelope) {
    Distribution *dist = COPY(posterior);
    dist->envelope = envelope;
    if (dist->propriety.finite != UNKNOWN)
        return dist;
    if (update->is_bounded)
        dist->propriety = create_bounded_propriety();
    else if (update->loglik.is_symbolic)
        dist->propriety = create_propriety(
            ex_bool(true),
            format_message("the prior is proper, so it can fail only for data of probability 0"));
    else if (!dist->propriety.condition)
        dist->propriety.reason = format_message("the prior is, but the likelihood may grow without "
                                                "bound, as it can when values are tied");
    return dist;
}

static const Distribution *compute_kernel_posterior(const Distribution *prior, Expr log_likelihood,
                                                    Domain domain, const BayesUpdate *update) {
    const Assumptions *assumptions =
        assume_variable_ranges(update->assumptions, domain.count, domain.variables);
    Expr varying = ex_select_terms(log_likelihood, dist_get_symbols(prior));
    Expr kernel =
        ex_mul(ex_mul(build_factored_exp(varying, assumptions), prior->kernel), domain.indicator);
    Convergence inherited = create_bounded_propriety();
    bool proper = prior->propriety.finite == YES;
    const Distribution *posterior =
        dist_create_from_kernel(kernel, domain.count, domain.variables, assumptions,
                                proper && update->is_bounded ? &inherited : NULL);
    if (!posterior || !proper)
        return posterior;
    Distribution *dist =
        inherit_prior_propriety(posterior, update, update->is_bounded ? prior : NULL);
    if (dist->kind != DIST_PRODUCT)
        return dist;
    const Distribution **factors = COPY_ARRAY(posterior->factors, posterior->factor_count, 0);
    for (int k = 0; k < posterior->factor_count; k++)
        factors[k] = inherit_prior_propriety(factors[k], update, k == 0 ? dist->envelope : NULL);
    dist->factors = factors;
    return dist;
}

// A non-mixture prior restricted to the support condition of the data.
typedef struct {
    PointMassSplit split;
    Expr log_likelihood; // with the fixed parameters substituted; NULL if the data are impossible
    Domain domain;       // of the parameters that are not fixed
} ConditionedPrior;

static ConditionedPrior condition_prior(const Distribution *prior, LogLikelihood loglik,
                                        const Assumptions *assumptions) {
    ConditionedPrior conditioned = {.split = split_point_masses(prior, assumptions)};
    loglik = condition_loglik(&conditioned.split, loglik, assumptions);
    if (loglik.log_likelihood && conditioned.split.rest)
        conditioned.domain = domain_restrict(conditioned.split.rest, loglik.support, assumptions);
    conditioned.log_likelihood = conditioned.domain.empty ? NULL : loglik.log_likelihood;
    return conditioned;
}

static const Distribution *compute_component_posterior(const ConditionedPrior *conditioned,
                                                       const BayesUpdate *update) {
    const PointMassSplit *split = &conditioned->split;
    if (!conditioned->log_likelihood || !split->rest)
        return conditioned->log_likelihood ? split->points : NULL;
    const Distribution *rest = compute_kernel_posterior(split->rest, conditioned->log_likelihood,
                                                        conditioned->domain, update);
    if (!rest)
        return NULL;
    // A point mass that depends on other parameters, as in b | a ~ Point(a), must follow their
    // factor.
    return ex_contains_any(exprs_to_expr(split->values), dist_get_symbols(rest))
               ? append_dist_factor(rest, split->points, update->assumptions)
               : append_dist_factor(split->points, rest, update->assumptions);
}

// Returns the log of the indicator that the symbolic bounds of `domain` are in order, which fails
// for data that are impossible under this component of a mixture.
static Expr build_nonempty_log_indicator(Domain domain, const Assumptions *assumptions) {
    ExprList symbols = get_variable_symbols(domain.count, domain.variables);
    Expr condition = ex_bool(true);
    for (int k = 0; k < domain.count; k++) {
        Range range = domain.variables[k].range;
        Expr is_ordered = ex_call2(range.is_integer ? FN_LESS_EQUAL : FN_LESS, range.lo, range.hi);
        if (!range_depends_on_any(range, symbols) && !is_proved(is_ordered, assumptions))
            condition = ex_and(condition, is_ordered);
    }
    return ex_log(create_indicator(condition));
}

static Expr compute_component_marginal(const ConditionedPrior *conditioned,
                                       const Assumptions *assumptions) {
    if (!conditioned->log_likelihood || !conditioned->split.rest)
        return conditioned->log_likelihood;
    Domain domain = conditioned->domain;
    assumptions = assume_variable_ranges(assumptions, domain.count, domain.variables);
    Expr log_prior = build_expanded_log(dist_get_density(conditioned->split.rest), assumptions);
    return domain_compute_log_integral(domain, ex_add(conditioned->log_likelihood, log_prior),
                                       assumptions, NULL);
}

// Returns whether the rational posterior weights have a common denominator within its limit.
static bool has_short_common_denominator(const Hypothesis *hypotheses, int count) {
    mpz_t denominator;
    mpz_init_set_ui(denominator, 1);
    bool is_short = true;
    for (int k = 0; k < count && is_short; k++) {
        if (hypotheses[k].posterior_weight->kind == EX_NUMBER)
            mpz_lcm(denominator, denominator,
                    mpq_denref(EX_GET_RATIONAL(hypotheses[k].posterior_weight)));
        is_short = mpz_sizeinbase(denominator, 2) <= MAX_COMMON_DENOMINATOR_BITS;
    }
    mpz_clear(denominator);
    return is_short;
}

// Sets each posterior weight to the prior weight times the marginal likelihood, divided by
// exp(`common`). Returns false if the exact weights are too large or too many are irrational.
static bool compute_exact_weights(Hypothesis *hypotheses, int count, Expr common,
                                  const Assumptions *assumptions) {
    int irrational_count = 0;
    bool are_all_closed = true;
    for (int k = 0; k < count; k++) {
        hypotheses[k].posterior_weight = ex_int(0);
        if (!hypotheses[k].log_marginal)
            continue;
        Expr log_ratio = ex_sub(hypotheses[k].log_marginal, common);
        bool closed = ex_is_closed(log_ratio);
        if (closed && !(fabs(ex_evaluate(log_ratio)) < MAX_EXACT_LOG))
            return false;
        Expr ratio = build_factored_exp(log_ratio, assumptions);
        Expr weight = ex_simplify(ex_mul(hypotheses[k].prior_weight, ratio), assumptions);
        irrational_count += closed && !ex_is_numeric(weight);
        if (irrational_count > MAX_EXACT_IRRATIONAL)
            return false;
        hypotheses[k].posterior_weight = weight;
        are_all_closed &= ex_is_closed(hypotheses[k].log_marginal);
    }
    return !are_all_closed || count <= MAX_WEIGHTS_WITH_LONG_DENOMINATOR ||
           has_short_common_denominator(hypotheses, count);
}

static bool compute_numeric_weights(Hypothesis *hypotheses, int count) {
    double *logs = NEW_DOUBLES(count);
    double max_log = -INFINITY;
    for (int k = 0; k < count && budget_consume(1); k++) {
        logs[k] =
            hypotheses[k].log_marginal ? evaluate_log_mass(hypotheses[k].log_marginal) : -INFINITY;
        if (isnan(logs[k]))
            return set_unable_error("Cannot compute the marginal likelihood of the data under %p.",
                                    dist_format(hypotheses[k].prior));
        max_log = fmax(max_log, logs[k]);
    }
    for (int k = 0; k < count; k++)
        hypotheses[k].posterior_weight =
            ex_mul(hypotheses[k].prior_weight, ex_real(exp(logs[k] - max_log)));
    return !has_error();
}

static const Distribution *reweight_components(Hypothesis *hypotheses, int count, Expr common,
                                               const Assumptions *assumptions) {
    if (!compute_exact_weights(hypotheses, count, common, assumptions) &&
        !compute_numeric_weights(hypotheses, count))
        return NULL;
    ExprList weights = {0};
    for (int k = 0; k < count; k++)
        exprs_add(&weights, hypotheses[k].posterior_weight);
    Expr total = ex_add_all(count, weights.items);
    ComponentList parts = {0};
    for (int k = 0; k < count; k++) {
        hypotheses[k].posterior_weight = ex_div(hypotheses[k].posterior_weight, total);
        if (hypotheses[k].posterior &&
            !(ex_is_numeric(weights.items[k]) && ex_evaluate(weights.items[k]) == 0))
            components_add(&parts, weights.items[k], hypotheses[k].posterior);
    }
    return dist_create_mixture(parts.count, parts.items, assumptions);
}

// An improper factor that all components share does leave their weights defined, for a sampler.
static void *report_improper_components(const Distribution *prior) {
    Factorization joint = dist_split_product(prior);
    bool is_shared = joint.count > 1;
    for (int k = 0; k < joint.count; k++)
        is_shared &=
            joint.factors[k]->kind != DIST_MIXTURE || joint.factors[k]->propriety.finite != NO;
    return set_error_of_kind(
        is_shared ? ERROR_UNABLE : ERROR_UNDEFINED, NO_POSITION,
        "The components of a prior cannot be weighted when part of it is improper.");
}

BayesUpdate *compute_bayes_update(const Distribution *prior, LogLikelihood loglik, bool is_bounded,
                                  const Assumptions *assumptions) {
    BayesUpdate *update = COPY(&((BayesUpdate){loglik, is_bounded, assumptions, .prior = prior}));
    ComponentList parts = expand_prior_mixture(prior, loglik);
    if (parts.count == 1)
        parts.items[0].dist = prior;
    else if (prior->propriety.finite == NO)
        return report_improper_components(prior);
    Hypothesis *hypotheses = NEW_ARRAY(Hypothesis, parts.count);
    bool possible = false;
    for (int k = 0; k < parts.count && !has_error(); k++) {
        ConditionedPrior conditioned = condition_prior(parts.items[k].dist, loglik, assumptions);
        hypotheses[k] =
            (Hypothesis){parts.items[k].dist, compute_component_posterior(&conditioned, update),
                         .prior_weight = parts.items[k].weight};
        if (hypotheses[k].posterior && parts.count > 1)
            hypotheses[k].log_marginal =
                ex_add(compute_component_marginal(&conditioned, assumptions),
                       build_nonempty_log_indicator(conditioned.domain, assumptions));
        possible = possible || hypotheses[k].posterior;
    }
    if (has_error() || !possible)
        return set_error("These data are impossible under the prior.");
    update->posterior = hypotheses[0].posterior;
    if (parts.count > 1) {
        Expr common = ex_split_terms(loglik.log_likelihood, dist_get_symbols(prior), NULL);
        update->posterior = reweight_components(hypotheses, parts.count, common, assumptions);
        update->hypothesis_count = parts.count;
        update->hypotheses = hypotheses;
    }
    update->joint = update->posterior;
    return update->posterior ? update : NULL;
}

bool is_update_impossible(const Distribution *prior, LogLikelihood loglik,
                          const Assumptions *assumptions) {
    ComponentList parts = expand_prior_mixture(prior, loglik);
    for (int k = 0; k < parts.count; k++)
        if (condition_prior(parts.items[k].dist, loglik, assumptions).log_likelihood)
            return false;
    return parts.count > 0;
}

static Expr sum_component_marginals(const BayesUpdate *update) {
    Expr total = ex_int(0);
    const Hypothesis *parts = update->hypotheses;
    for (int k = 0; k < update->hypothesis_count; k++)
        if (parts[k].log_marginal) {
            Expr marginal = build_factored_exp(parts[k].log_marginal, update->assumptions);
            total = ex_add(total, ex_mul(parts[k].prior_weight, marginal));
        }
    return ex_log(total);
}

Expr compute_log_marginal(const BayesUpdate *update) {
    if (update->hypothesis_count == 0) {
        ConditionedPrior conditioned =
            condition_prior(update->prior, update->loglik, update->assumptions);
        return compute_component_marginal(&conditioned, update->assumptions);
    }
    // Use p(y) = p(k) p(y | k)/p(k | y) at the most probable component k. Unlike the direct sum,
    // this cannot underflow.
    const Hypothesis *best = NULL;
    for (int k = 0; k < update->hypothesis_count; k++) {
        const Hypothesis *next = &update->hypotheses[k];
        if (!ex_is_closed(next->posterior_weight))
            return sum_component_marginals(update);
        if (next->log_marginal &&
            (!best || ex_evaluate(next->posterior_weight) > ex_evaluate(best->posterior_weight)))
            best = next;
    }
    Expr weight_ratio = best ? ex_div(best->prior_weight, best->posterior_weight) : NULL;
    return best ? ex_add(best->log_marginal, ex_log(weight_ratio)) : NULL;
}
