// Constructs a NumericMarginal, and evaluates its tail probabilities and density.
#include "algebra/sign.h"
#include "distribution/distribution_cache.h"
#include "distribution/family.h"
#include "expr/evaluate.h"
#include "inference/exact/closed_expectation.h"
#include "inference/expected_value.h"
#include "inference/quadrature/pushforward.h"
#include "numeric/optimize/bounded_factors.h"
#include "numeric/quadrature/mixture.h"
#include "query/marginal_internal.h"
#include "query/query.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <math.h>
#include <stdlib.h>

static int compare_atoms(const void *a, const void *b) {
    double x = ((const Atom *)a)->x, y = ((const Atom *)b)->x;
    return (x > y) - (x < y);
}

static void add_atoms(NumericMarginal *marginal, const Distribution *dist, double mass) {
    if (dist->kind == DIST_POINT && mass > 0) {
        Expr value = ex_substitute(marginal->quantity, dist->variables[0].symbol, dist->point);
        APPEND(marginal->atoms, marginal->atom_count, (Atom){value, evaluate_numeric(value), mass});
    }
    for (int i = 0; i < dist_count_components(dist); i++)
        add_atoms(marginal, dist->components[i].dist,
                  mass * evaluate_numeric(dist->components[i].weight));
}

static void collect_point_masses(NumericMarginal *marginal) {
    if (marginal->joint.count == 0)
        APPEND(marginal->atoms, marginal->atom_count,
               (Atom){marginal->quantity, evaluate_numeric(marginal->quantity), 1});
    if (marginal->dimension == 1)
        add_atoms(marginal, marginal->joint.factors[0], 1);
    if (marginal->atom_count < 2)
        return;
    Atom *atoms = marginal->atoms;
    qsort(atoms, (size_t)marginal->atom_count, sizeof *atoms, compare_atoms);
    int last = 0;
    for (int i = 1; i < marginal->atom_count; i++)
        if (atoms[i].x == atoms[last].x)
            atoms[last].mass += atoms[i].mass;
        else
            atoms[++last] = atoms[i];
    marginal->atom_count = last + 1;
}

static Interval compute_support(Factorization joint, Expr quantity) {
    Interval support = {is_nonnegative(quantity, joint.assumptions) ? 0 : -INFINITY,
                        is_nonpositive(quantity, joint.assumptions) ? 0 : INFINITY};
    Variable variable;
    if (!find_factor(joint, quantity, &variable))
        return support;
    Interval bounds = range_to_interval(variable.range);
    return (Interval){fmax(bounds.lo, support.lo), fmin(bounds.hi, support.hi)};
}

static bool can_use_kernel(Factorization joint, Expr quantity) {
    if (joint.count != 1 || quantity->kind != EX_SYMBOL)
        return false;
    const Distribution *factor = joint.factors[0];
    return dist_is_kind(factor, DIST_KERNEL | DIST_PRODUCT) ||
           (factor->kind == DIST_FAMILY && !factor->family->cdf);
}

NumericMarginal *marginal_create(const Distribution *dist, Expr quantity) {
    NumericMarginal *marginal = dist_cache_get(dist, CACHED_NUMERIC_MARGINAL, quantity);
    if (marginal)
        return marginal;
    if (!require_proper(dist))
        return NULL;
    Expr q = quantity;
    Factorization joint = dist_factorize_for(dist, &q);
    if (!require_no_unknowns(factorization_find_unknowns(joint, q)))
        return NULL;
    marginal = NEW(NumericMarginal);
    *marginal = (NumericMarginal){joint, factorization_get_symbols(joint).count, q,
                                  ex_dummy_symbol("x"), .density_weight = 1};
    marginal->is_discrete = is_discrete_quantity(joint, q);
    marginal->support = compute_support(joint, q);
    collect_point_masses(marginal);
    marginal->is_integer =
        marginal->is_discrete && !marginal->atoms && is_integer_valued(q, joint.assumptions);
    if (marginal->is_integer)
        marginal->joint.assumptions = assumptions_set_range(
            joint.assumptions, marginal->x, make_integer_range(ex_minus_inf(), ex_inf()));
    if (can_use_kernel(joint, q) && !(marginal->kernel_density = find_marginal_density(joint, q)))
        return set_unable_error("Cannot evaluate this distribution numerically.");
    dist_cache_put(dist, CACHED_NUMERIC_MARGINAL, quantity, marginal);
    return marginal;
}

bool marginal_is_integer(const NumericMarginal *marginal) {
    return marginal->is_integer;
}

Interval marginal_get_support(const NumericMarginal *marginal) {
    return marginal->support;
}

int marginal_get_atoms(const NumericMarginal *marginal, const Atom **atoms) {
    *atoms = marginal->atoms;
    return marginal->atom_count;
}

bool marginal_has_density(const NumericMarginal *marginal) {
    return !marginal->is_discrete || marginal->atom_count == 0;
}

static MarginalFunction create_function(const NumericMarginal *marginal, Factorization joint,
                                        Expr formula) {
    MarginalFunction function = {.remaining = integrate_out_factors(joint, &formula)};
    function.formula = formula;
    function.dimension = factorization_get_symbols(function.remaining).count;
    if (function.remaining.count == 0)
        function.program = program_compile(formula, 1, &marginal->x);
    return has_error() ? (MarginalFunction){0} : function;
}

static double evaluate_function(const NumericMarginal *marginal, const MarginalFunction *function,
                                double x) {
    if (!function->formula || !budget_consume(1))
        return NAN;
    if (!function->program) {
        // At a short fraction each step of a search would integrate in symbols.
        bool is_exact = marginal->is_discrete || marginal->atom_count;
        Expr g = ex_substitute(function->formula, marginal->x,
                               is_exact ? ex_shortest_decimal(x) : ex_real(x));
        Expr value = compute_probability_numeric(function->remaining, g);
        return value ? evaluate_numeric(value) : NAN;
    }
    if (function->formula->flags & CONTAINS_INTEGRAL)
        record_quadrature_use();
    double value = program_run(function->program, &x);
    bool may_cancel =
        !(value > CANCELLATION_THRESHOLD) && !ex_contains_tail_area(function->formula);
    if ((may_cancel || function->needs_precision) &&
        !(function->formula->flags & CONTAINS_INTEGRAL))
        value = ex_evaluate_at(function->formula, 1, &marginal->x, &x);
    return value;
}

MarginalFunction *marginal_get_tail(NumericMarginal *marginal, bool upper) {
    Expr event = upper ? ex_less(marginal->x, marginal->quantity)
                       : ex_less_equal(marginal->quantity, marginal->x);
    if (!marginal->tails[upper].formula)
        marginal->tails[upper] =
            create_function(marginal, marginal->joint, create_indicator(event));
    return &marginal->tails[upper];
}

const RealFunction *marginal_get_uncertified(const NumericMarginal *marginal,
                                             MarginalFunction *function) {
    const Distribution *factor = function->dimension == 1 ? function->remaining.factors[0] : NULL;
    Density *density = factor && factor->kernel && !dist_count_components(factor) &&
                               !marginal->is_discrete && !marginal->atom_count
                           ? dist_get_numeric_density(factor)
                           : NULL;
    if (density && !function->uncertified.context)
        function->uncertified =
            density_approximate_expectation(density, function->formula, marginal->x);
    return density ? &function->uncertified : NULL;
}

double marginal_compute_tail(NumericMarginal *marginal, double x, bool upper) {
    if (marginal->is_integer)
        x = floor(x);
    if (x < marginal->support.lo || x == -INFINITY || x >= marginal->support.hi)
        return (x >= marginal->support.hi) != upper;
    if (marginal->kernel_density)
        return get_converged_value(upper ? density_compute_sf(marginal->kernel_density, x)
                                         : density_compute_cdf(marginal->kernel_density, x));
    double tail = evaluate_function(marginal, marginal_get_tail(marginal, upper), x);
    return require_number(tail);
}

static Variable get_variable(const NumericMarginal *marginal) {
    Expr lo = ex_real(marginal->support.lo), hi = ex_real(marginal->support.hi);
    return (Variable){marginal->x,
                      (marginal->is_integer ? make_integer_range : make_open_range)(lo, hi)};
}

// Returns the density of the quantity given the variables that it leaves in `rest`, or NULL.
static Expr derive_mixed_density(const NumericMarginal *marginal, Factorization *rest) {
    if (marginal->is_discrete && !marginal->is_integer)
        return NULL;
    Expr conditional = create_indicator(ex_equal(marginal->quantity, marginal->x));
    if (marginal->is_integer)
        *rest = integrate_out_factors(*rest, &conditional);
    else
        conditional = derive_conditional_density(rest, marginal->quantity, marginal->x);
    return error_recover_from(ERRORS_NO_RESULT) ? conditional : NULL;
}

JointDensity *marginal_match_mixture(const NumericMarginal *marginal, Expr *conditional) {
    Factorization rest = marginal->joint;
    *conditional = marginal->dimension > 2 ? derive_mixed_density(marginal, &rest) : NULL;
    return *conditional ? find_joint_density(rest) : NULL;
}

// Returns whether the quantity may be a mixture over one variable whose kernel has no interval
// bounds, so that a joint density would be slow and could not be certified.
static bool has_sampled_mixing(const NumericMarginal *marginal) {
    Factorization joint = marginal->joint;
    return marginal->dimension == 2 && joint.count == 2 && joint.factors[0]->kernel &&
           has_sampled_factor(joint.factors[0]->kernel);
}

Density *marginal_get_univariate_mixture(NumericMarginal *marginal) {
    if (marginal->mixture_attempted)
        return marginal->mixture;
    Factorization rest = marginal->joint;
    Expr conditional = has_sampled_mixing(marginal) ? derive_mixed_density(marginal, &rest) : NULL;
    Density *mixing = conditional && rest.count == 1 && rest.factors[0] == *marginal->joint.factors
                          ? dist_get_numeric_density(rest.factors[0])
                          : NULL;
    marginal->mixture =
        mixing ? density_create_mixture(mixing, conditional, get_variable(marginal)) : NULL;
    marginal->mixture_attempted = !has_error();
    return marginal->mixture;
}

// Returns the normalised density of a function of two variables, or NULL.
static Density *create_bivariate_table(const NumericMarginal *marginal) {
    Density *density = marginal->quantity->kind == EX_SYMBOL
                           ? find_marginal_density(marginal->joint, marginal->quantity)
                           : NULL;
    if (density && density_get_log_mass(density).converged)
        return density;
    return error_recover() ? create_bivariate_pushforward(marginal->joint, marginal->quantity,
                                                          get_variable(marginal))
                           : NULL;
}

Density *marginal_get_table(NumericMarginal *marginal) {
    if (marginal->table_attempted)
        return marginal->table;
    Expr conditional;
    JointDensity *joint = marginal_match_mixture(marginal, &conditional);
    marginal->table = joint ? joint_create_mixture(joint, conditional, get_variable(marginal))
                            : marginal_get_univariate_mixture(marginal);
    marginal->min_tail = marginal->table ? MIXTURE_MIN_TAIL : 0;
    if (!marginal->table && marginal->dimension == 2 && !marginal->is_discrete)
        marginal->table = create_bivariate_table(marginal);
    marginal->table_attempted = !has_error();
    return marginal->table;
}

static bool prepare_pdf(NumericMarginal *marginal) {
    Factorization joint = marginal->joint;
    Expr weight = NULL, formula, q = marginal->quantity;
    const Distribution *image =
        marginal->is_discrete ? NULL : derive_pushforward(joint, q, &weight);
    if (image) {
        marginal->density_weight = evaluate_numeric(weight);
        if (!image->density || image->density->flags & CONTAINS_INTEGRAL)
            return (marginal->density = dist_get_numeric_density(image)) != NULL;
        formula = ex_mul(weight, build_density_at(image, marginal->x, joint.assumptions));
    } else {
        formula = marginal->is_discrete ? create_indicator(ex_equal(q, marginal->x))
                                        : derive_conditional_density(&joint, q, marginal->x);
    }
    // A single integral is faster by quadrature than in closed form, whose powers may also
    // overflow.
    if (formula && !marginal->is_discrete && !image && factorization_get_symbols(joint).count == 1)
        marginal->pdf = (MarginalFunction){formula, joint, .dimension = 1};
    else if (formula)
        marginal->pdf = create_function(marginal, joint, formula);
    marginal->pdf.needs_precision = true;
    return !has_error();
}

double marginal_compute_pdf(NumericMarginal *marginal, double x) {
    if (marginal->kernel_density)
        return get_converged_value(density_compute_pdf(marginal->kernel_density, x));
    if (!marginal_has_density(marginal) || x < marginal->support.lo || x > marginal->support.hi ||
        (marginal->is_integer && x != floor(x)))
        return 0;
    if (marginal->dimension == 2 && marginal->joint.count == 1 && marginal_get_table(marginal))
        return get_converged_value(density_compute_pdf(marginal->table, x));
    if (!marginal->pdf.formula && !marginal->density && !prepare_pdf(marginal))
        return NAN;
    if (!marginal->pdf.formula)
        return marginal->density_weight *
               get_converged_value(density_compute_pdf(marginal->density, x));
    return require_number(evaluate_function(marginal, &marginal->pdf, x));
}

static double evaluate_log_pdf(double x, void *marginal) {
    return log(marginal_compute_pdf(marginal, x));
}

Density *marginal_get_density(NumericMarginal *marginal) {
    if (marginal->kernel_density || marginal->density)
        return marginal->kernel_density ? marginal->kernel_density : marginal->density;
    if (marginal_get_univariate_mixture(marginal))
        return marginal->mixture;
    Expr weight, q = marginal->quantity;
    const Distribution *image =
        marginal_has_density(marginal) ? derive_pushforward(marginal->joint, q, &weight) : NULL;
    Density *density = NULL;
    if (image) {
        density = dist_get_numeric_density(image);
    } else if (q->kind == EX_SYMBOL && marginal->dimension == 2) {
        density = find_marginal_density(marginal->joint, q);
    } else if (marginal_get_table(marginal)) {
        return marginal->table;
    } else if (!marginal->is_discrete && (marginal->pdf.formula || prepare_pdf(marginal))) {
        if (marginal->pdf.dimension > 1)
            return set_unable_error(
                "Each evaluation of this density is a double integral, which is too "
                "slow to search for its mode or its highest-density region.");
        marginal_estimate_location(marginal);
        density = density_create_from_function((RealFunction){evaluate_log_pdf, marginal},
                                               marginal->support, marginal->centre);
    }
    if (!density || has_error())
        return set_unable_error("Cannot find the density of this quantity.");
    return image ? density : (marginal->density = density);
}
