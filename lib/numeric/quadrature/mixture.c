#include "numeric/quadrature/mixture.h"

#include "expr/lists.h"
#include "expr/traversal.h"
#include "numeric/quadrature/density_internal.h"
#include "numeric/quadrature/joint.h"
#include "runtime/heap.h"

#include <math.h>

// The node counts for one mixing variable, and the tolerance on two of them, of which the larger
// rule is far more accurate.
static const int RULE_SIZES[] = {16, 24, 34, 48};
static const double UNIVARIATE_TOLERANCE = 1e-8;

static bool are_tails_equal(Density *coarser, Density *finer, double tolerance) {
    const double tails[] = {0.5, 0.3, 0.1, 0.02, BULK_PROBABILITY, MIXTURE_MIN_TAIL};
    bool are_equal = true;
    for (int k = 0; are_equal && k < 2 * LENGTH(tails); k++) {
        double p = tails[k / 2];
        double x = density_estimate_quantile(finer, k % 2 ? 1 - p : p);
        Estimate (*tail)(Density *, double) = k % 2 ? density_compute_sf : density_compute_cdf;
        Estimate first = tail(coarser, x), second = tail(finer, x);
        are_equal = first.converged && second.converged &&
                    fabs(first.value - second.value) <= 10 * tolerance * sqrt(p);
    }
    return are_equal;
}

// Returns the density of the mixture `kernel`, or NULL if quadrature does not find its mass of 1.
// That check shows that no component was missed, so the mixture needs no interval certificate.
static Density *normalize_mixture(Expr kernel, Variable x, double tolerance) {
    Density *density = density_create_with_tolerance(kernel, x, tolerance / 10);
    if (!density)
        return NULL;
    LogIntegrand function = *density->integrand.function;
    function.factors = NULL;
    density->integrand.function = COPY(&function);
    return density_normalize(density) && fabs(density_get_log_mass(density).value) < tolerance
               ? density
               : NULL;
}

Density *create_converged_mixture(MixtureBuilder build, void *context, Expr conditional, Variable x,
                                  double tolerance) {
    Density *coarser = NULL;
    for (int k = 0;; k++) {
        Expr kernel = build(context, conditional, k);
        Density *finer = kernel ? normalize_mixture(kernel, x, tolerance) : NULL;
        if (!finer || (coarser && are_tails_equal(coarser, finer, tolerance)))
            return finer;
        coarser = finer;
    }
}

static Expr create_column(const char *name, Points values) {
    return ex_column(column_from_doubles(name, (size_t)values.count, values.items));
}

// Returns the column of the values of `e` at the nodes, or NULL if it has another symbol.
static Expr evaluate_at_nodes(Expr e, ExprList symbols, const Points *coordinates) {
    Program *program = program_compile(e, symbols.count, symbols.items);
    Points values = {0};
    for (int k = 0; program && k < coordinates->count; k++) {
        double inputs[] = {coordinates[0].items[k], coordinates[symbols.count - 1].items[k]};
        points_add(&values, program_run(program, inputs));
        program = isfinite(values.items[k]) ? program : NULL;
    }
    return program ? create_column("value", values) : NULL;
}

Expr build_weighted_sum(Expr e, ExprList symbols, const Points *coordinates, Points weights) {
    ExprList sums = ex_find_reductions(e), columns = {0};
    for (int k = 0; k < sums.count; k++) {
        Expr column = evaluate_at_nodes(sums.items[k], symbols, coordinates);
        if (!column)
            return NULL;
        exprs_add(&columns, column);
    }
    ExprList replaced = exprs_create_dummies(sums.count, "sum");
    e = ex_substitute_list(e, sums, replaced);
    if (e->flags & (CONTAINS_INTEGRAL | CONTAINS_COLUMN))
        return NULL;
    for (int k = 0; k < symbols.count; k++) {
        exprs_add(&replaced, symbols.items[k]);
        exprs_add(&columns, create_column("node", coordinates[k]));
    }
    return ex_call1(
        FN_SUM, ex_mul(create_column("weight", weights), ex_substitute_list(e, replaced, columns)));
}

static Expr build_univariate_mixture(void *context, Expr conditional, int size_index) {
    Density *mixing = context;
    GaussRule rule = size_index < LENGTH(RULE_SIZES)
                         ? build_gauss_rule(mixing, RULE_SIZES[size_index])
                         : (GaussRule){0};
    Points nodes = {0}, weights = {0};
    for (int k = 0; k < rule.count; k++)
        if (!rule.nodes[k].is_tail_probe) {
            points_add(&nodes, rule.nodes[k].x);
            points_add(&weights, rule.nodes[k].weight);
        }
    return nodes.count ? build_weighted_sum(conditional, exprs_create_single(mixing->symbol),
                                            &nodes, weights)
                       : NULL;
}

Density *density_create_mixture(Density *mixing, Expr conditional, Variable x) {
    if (conditional->flags & CONTAINS_INTEGRAL ||
        ex_find_by_trait(conditional, TRAIT_NONSMOOTH, mixing->symbol).count)
        return NULL;
    return create_converged_mixture(build_univariate_mixture, mixing, conditional, x,
                                    UNIVARIATE_TOLERANCE);
}
