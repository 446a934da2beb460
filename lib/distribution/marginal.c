// Computes the distribution of a subset of the variables, or of a linear combination of them.
#include "algebra/collect.h"
#include "algebra/derivative.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "distribution/elimination.h"
#include "distribution/factorization.h"
#include "distribution/predictive.h"
#include "distribution/recognition.h"
#include "distribution/vector_families.h"
#include "runtime/error.h"
#include "runtime/heap.h"

// Integrating the joint kernel of k factors expands k squares of up to k terms each.
enum { MAX_JOINTLY_INTEGRATED_FACTORS = 6 };

static bool contains_all_symbols(ExprList set, ExprList subset) {
    return exprs_subtract(subset, set).count == 0;
}

const Distribution *dist_extract_ancestors(const Distribution *dist, ExprList kept) {
    if (dist->kind != DIST_PRODUCT)
        return dist;
    Factorization ancestors = factorization_prune(dist_split_product(dist), exprs_to_expr(kept));
    return ancestors.count == dist->factor_count ? dist : factorization_to_dist(ancestors);
}

// Returns the variables of `dist`. On a simplex, which is symmetric, the nested ranges are rebuilt
// with `kept` outermost.
static const Variable *reorder_simplex_variables(const Distribution *dist, ExprList kept) {
    if (!is_simplex(dist->dimension, dist->variables))
        return dist->variables;
    Variable *variables = NEW_ARRAY(Variable, dist->dimension);
    Expr rest = ex_int(1);
    ExprList symbols = dist_get_symbols(dist), others = exprs_subtract(symbols, kept);
    ExprList ordered = exprs_subtract(symbols, others);
    exprs_add_missing(&ordered, others);
    for (int k = 0; k < ordered.count; k++) {
        variables[k] = (Variable){ordered.items[k], make_open_range(ex_int(0), rest)};
        rest = ex_sub(rest, ordered.items[k]);
    }
    return variables;
}

static const Distribution *marginalize_mixture(const Distribution *dist, ExprList kept) {
    ComponentList parts = {0};
    for (int k = 0; k < dist->component_count; k++) {
        const Distribution *part = dist_marginalize(dist->components[k].dist, kept, NULL);
        if (!part)
            return NULL;
        components_merge(&parts, dist->components[k].weight, part);
    }
    return dist_create_mixture(parts.count, parts.items, dist->assumptions);
}

// Returns the marginal of `joint` that has `kernel`. A marginal of a proper distribution is proper,
// so an unevaluated integral needs no convergence test.
static const Distribution *create_marginal_dist(Expr kernel, int count, const Variable *variables,
                                                const Distribution *joint) {
    if (!(kernel->flags & CONTAINS_INTEGRAL)) {
        const Distribution *found = dist_create_from_kernel(kernel, count, variables,
                                                            joint->assumptions, &joint->propriety);
        bool is_proper = dist_is_kind(found, DIST_FAMILY | DIST_REPARAMETERIZED) &&
                         joint->propriety.finite == YES && found->propriety.finite == YES;
        return !found || is_proper ? found
                                   : dist_replace_propriety(found, inherit_propriety(joint));
    }
    Distribution *dist = dist_create(count, variables, joint->assumptions);
    ex_split_factors(kernel, dist_get_symbols(dist), &dist->kernel);
    dist->propriety = inherit_propriety(joint);
    return dist;
}

static const Distribution *integrate_others(const Distribution *dist, ExprList kept,
                                            Derivation *steps) {
    const Variable *variables = reorder_simplex_variables(dist, kept);
    ExprList others = {0};
    Variable *remaining = NULL;
    int count = 0;
    for (int k = 0; k < dist->dimension; k++) {
        Variable x = variables[k];
        if (!exprs_has(kept, x.symbol))
            exprs_add(&others, x.symbol);
        else if (!range_depends_on_any(x.range, others))
            APPEND(remaining, count, x);
        else
            return set_unable_error(
                "Cannot find the marginal of $%m$, because its range depends on another parameter.",
                x.symbol);
    }
    if (dist->propriety.finite == NO)
        return set_undefined_error(
            "The distribution of %p is improper, so it has no marginals: %p.",
            dist_format_variables(dist, NULL), dist->propriety.reason);
    if (!dist->kernel)
        return set_unable_error("Cannot marginalise over the point masses of this distribution.");
    Elimination elimination =
        eliminate_variables(build_expanded_log(dist->kernel, dist->assumptions), dist->dimension,
                            variables, &kept, dist->assumptions, steps);
    return create_marginal_dist(integrate_remaining(&elimination, kept), count, remaining, dist);
}

// Returns whether `kept` is the last factor of `dist` and the joint kernel is unsuitable for
// integration: it is NULL, it is a sum because of mixtures, or that factor's range depends on other
// variables.
static bool should_compound(const Distribution *dist, ExprList kept) {
    if (dist->kind != DIST_PRODUCT)
        return false;
    const Distribution *last = dist->factors[dist->factor_count - 1];
    ExprList last_symbols = dist_get_symbols(last);
    if (!contains_all_symbols(last_symbols, kept) || !contains_all_symbols(kept, last_symbols))
        return false;
    bool has_mixture = !dist->kernel;
    for (int k = 0; k < dist->factor_count; k++)
        has_mixture = has_mixture || dist->factors[k]->kind == DIST_MIXTURE;
    return has_mixture || (!is_simplex(dist->dimension, dist->variables) &&
                           range_depends_on_any(last->variables[0].range, dist_get_symbols(dist)));
}

const Distribution *dist_marginalize(const Distribution *dist, ExprList kept, Derivation *steps) {
    if (contains_all_symbols(kept, dist_get_symbols(dist)))
        return dist;
    if (dist->kind == DIST_MIXTURE)
        return marginalize_mixture(dist, kept);
    const Distribution *ancestors = dist_extract_ancestors(dist, kept);
    if (ancestors != dist)
        return dist_marginalize(ancestors, kept, steps);
    int last = dist_count_factors(dist) - 1;
    if (should_compound(dist, kept))
        return dist_create_compound(dist->factors[last],
                                    dist_create_product(last, dist->factors, dist->assumptions),
                                    steps);
    const Distribution *compounded = NULL;
    if (is_large_factorization(dist) && kept.count == 1)
        compounded = compound_over_factors(dist->factors[last], dist, NULL, steps);
    if (compounded || !error_recover_from(ERRORS_REJECTED))
        return compounded;
    return integrate_others(dist, kept, steps);
}

// Replaces variable `index` by `symbol`, substituting `value` for it, and integrates out the other
// variables. Returns NULL unless the result has a named family.
static const Distribution *marginalize_changed(const Distribution *dist, int index, Expr symbol,
                                               Expr value) {
    Variable *variables = COPY_ARRAY(dist->variables, dist->dimension, 0);
    variables[index].symbol = symbol;
    Distribution *transformed = dist_create(dist->dimension, variables, dist->assumptions);
    transformed->kernel = ex_substitute(dist->kernel, dist->variables[index].symbol, value);
    transformed->propriety = dist->propriety;
    const Distribution *result = integrate_others(transformed, exprs_create_single(symbol), NULL);
    if (!dist_is_kind(result, DIST_FAMILY)) {
        error_recover_from(ERRORS_NO_RESULT);
        return NULL;
    }
    bool is_proper = result->propriety.finite == YES;
    return is_proper ? result : dist_replace_propriety(result, inherit_propriety(dist));
}

// Returns the distribution of `symbol` = `linear` if the last factor is Normal, else NULL. Given
// the earlier factors, `linear` is an affine function of that factor's variable.
static const Distribution *transform_last_factor(const Distribution *dist, LinearCombination linear,
                                                 Expr symbol) {
    const Distribution *factor = dist->factors[dist->factor_count - 1];
    Variable x = factor->variables[0];
    int index = exprs_find_index(linear.parts, x.symbol);
    if (index < 0 || dist_get_family(factor) != family_find("Normal") ||
        !is_nonzero(linear.coefficients.items[index], dist->assumptions))
        return NULL;
    Expr arguments[] = {ex_substitute(combination_to_expr(linear), x.symbol, factor->arguments[0]),
                        ex_mul(ex_powi(linear.coefficients.items[index], 2), factor->arguments[1])};
    const Distribution *transformed =
        family_create_dist(factor->family, arguments, symbol, dist->assumptions);
    return transformed ? compound_over_factors(transformed, dist, NULL, NULL) : NULL;
}

// Returns the distribution of `symbol` = `linear` if the last factors of `dist` that it depends on
// are Normal, else NULL. Each replaces its variable by its mean, and adds to the variance.
static const Distribution *sum_normal_factors(const Distribution *dist, Expr linear, Expr symbol) {
    const Family *normal = family_find("Normal");
    Expr mean = linear, variance = ex_int(0);
    for (int k = dist->factor_count - 1; k >= 0; k--) {
        const Distribution *factor = dist->factors[k];
        Expr x = factor->variables[0].symbol;
        if (ex_contains(variance, x))
            break;
        if (!ex_contains(mean, x))
            continue;
        if (factor->family != normal || bound_degree(mean, x) != 1)
            break;
        variance =
            ex_add(variance, ex_mul(ex_powi(ex_differentiate(mean, x), 2), factor->arguments[1]));
        mean = ex_substitute(mean, x, factor->arguments[0]);
    }
    Expr arguments[] = {ex_simplify(mean, dist->assumptions),
                        ex_simplify(variance, dist->assumptions)};
    const Distribution *sum = is_positive(arguments[1], dist->assumptions)
                                  ? family_create_dist(normal, arguments, symbol, dist->assumptions)
                                  : NULL;
    return sum ? compound_over_factors(sum, dist, NULL, NULL) : NULL;
}

// Returns the distribution of `symbol` = `linear` for a Dirichlet `dist`, or NULL unless `linear`
// takes only two values at the simplex vertices. It is then affine in a sum of proportions, whose
// concentration parameters add.
static const Distribution *aggregate_dirichlet(const Distribution *dist, LinearCombination linear,
                                               Expr symbol) {
    Expr weights = dist->arguments[0];
    Expr bounds[2] = {linear.constant, ex_add(linear.constant, linear.coefficients.items[0])};
    Expr totals[2] = {ex_int(0), ex_int(0)};
    for (int k = 0; k < weights->count; k++) {
        int index =
            k < dist->dimension ? exprs_find_index(linear.parts, dist->variables[k].symbol) : -1;
        if (index >= 0 && linear.coefficients.items[index] != linear.coefficients.items[0])
            return NULL;
        totals[index >= 0] = ex_add(totals[index >= 0], weights->args[k]);
    }
    int lo = is_negative(linear.coefficients.items[0], dist->assumptions), hi = !lo;
    if (!lo && !is_positive(linear.coefficients.items[0], dist->assumptions))
        return NULL;
    Expr log_kernel =
        ex_add(ex_mul(ex_add_int(totals[hi], -1), ex_log(ex_sub(symbol, bounds[lo]))),
               ex_mul(ex_add_int(totals[lo], -1), ex_log(ex_sub(bounds[hi], symbol))));
    Variable x = {symbol, make_open_range(bounds[lo], bounds[hi])};
    return recognize_kernel(log_kernel, x, dist->assumptions).dist;
}

static bool has_many_named_factors(const Distribution *dist) {
    int count = dist_count_factors(dist);
    for (int k = 0; k < count; k++)
        if (!dist_is_kind(dist->factors[k], DIST_FAMILY))
            return false;
    return count > MAX_JOINTLY_INTEGRATED_FACTORS && count == dist->dimension;
}

// Returns whether `dist` is a product of Normal factors whose arguments have other symbols. Their
// joint kernel then has rational functions for coefficients, which are slow to integrate.
static bool has_symbolic_normal_factors(const Distribution *dist) {
    for (int k = 0; k < dist_count_factors(dist); k++)
        if (dist_get_family(dist->factors[k]) != family_find("Normal"))
            return false;
    return dist->kind == DIST_PRODUCT && dist_find_free_symbols(dist).count > 0;
}

const Distribution *dist_transform_linear(const Distribution *dist, Expr quantity, Expr symbol) {
    LinearCombination linear =
        collect_coefficients(quantity, dist_get_symbols(dist), dist->assumptions);
    if (linear.parts.count == 0 || !contains_all_symbols(dist_get_symbols(dist), linear.parts) ||
        dist->kind == DIST_MIXTURE)
        return NULL;
    dist = dist_extract_ancestors(dist, linear.parts);
    if (dist->kind == DIST_FAMILY && dist->dimension > 1)
        return dist->family == get_dirichlet_family() ? aggregate_dirichlet(dist, linear, symbol)
                                                      : NULL;
    const Distribution *compounded =
        is_large_factorization(dist) ? transform_last_factor(dist, linear, symbol)
        : has_many_named_factors(dist) || has_symbolic_normal_factors(dist)
            ? sum_normal_factors(dist, combination_to_expr(linear), symbol)
            : NULL;
    if (compounded || !error_recover_from(ERRORS_REJECTED))
        return compounded;
    for (int k = 0; k < linear.parts.count && dist->kernel; k++) {
        Expr x = linear.parts.items[k], slope = linear.coefficients.items[k];
        int index = dist_find_variable(dist, x);
        if (is_location(dist->variables[index]) && is_nonzero(slope, dist->assumptions)) {
            Expr rest = ex_sub(combination_to_expr(linear), ex_mul(slope, x));
            return marginalize_changed(dist, index, symbol, ex_div(ex_sub(symbol, rest), slope));
        }
    }
    return NULL;
}
