// Queries for the density, the modes and the highest-density region of a quantity.
#include "algebra/simplify.h"
#include "calculus/limit.h"
#include "distribution/distribution_cache.h"
#include "distribution/family.h"
#include "eval/program.h"
#include "expr/evaluate.h"
#include "inference/exact/closed_expectation.h"
#include "inference/quadrature/measure.h"
#include "inference/quadrature/pushforward.h"
#include "model/mle.h"
#include "query/numeric_marginal.h"
#include "query/query.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <gsl/gsl_sort_double.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_LISTED_VALUES = 20000, CHECK_INTERVAL = 64 };
// Densities whose logs differ by less than this are treated as equal.
static const double LOG_DENSITY_TOLERANCE = 1e-9;
// The probability in each tail that is omitted when the values of an integer quantity are listed.
static const double UNLISTED_TAIL = 1e-7;

// Returns the density at `x`, or its limit if the formula is 0/0 or 1/0 at a bound of the support.
static Expr evaluate_density_or_limit(const Distribution *dist, Expr x) {
    Expr value = build_density_at(dist, x, dist->assumptions);
    Variable v = dist->variables[0];
    if (ex_is_valid(value) || (x != v.range.lo && x != v.range.hi))
        return value;
    return compute_limit(dist->density, v.symbol, x, x == v.range.lo ? FROM_ABOVE : FROM_BELOW,
                         dist->assumptions);
}

// Returns `weight` times the density of `dist` at `x`, which may be below the range of a double.
static Expr compute_tiny_density(const Distribution *dist, Expr weight, Expr x) {
    Variable v = dist->variables[0];
    Expr kernel = ex_substitute(dist->kernel, v.symbol, x);
    Density *density = dist_get_numeric_density(dist);
    if (!density || !ex_is_valid(kernel) || range_to_condition(v.range, x) == ex_bool(false))
        return ex_int(0);
    double log_kernel = program_run(program_compile_log(ex_mul(weight, kernel), 0, NULL), NULL);
    double log_pdf =
        require_number(log_kernel) - get_converged_value(density_get_log_mass(density));
    return isnan(log_pdf) ? NULL : isinf(log_pdf) ? ex_int(0) : ex_exp(ex_real(log_pdf));
}

Expr dist_compute_pdf(const Distribution *dist, Expr quantity, Expr x) {
    if (!require_proper(dist))
        return NULL;
    Expr q = quantity, weight;
    Factorization joint = dist_factorize_for(dist, &q);
    if (is_discrete_quantity(joint, q))
        return dist_compute_probability(dist, ex_equal(quantity, x));
    if (ex_is_infinite(x))
        return ex_int(0);
    const Distribution *image = derive_pushforward(joint, q, &weight);
    if (image && image->density && !(image->density->flags & CONTAINS_INTEGRAL)) {
        Expr value = evaluate_density_or_limit(image, x);
        if (ex_is_valid(value))
            return canonicalize_result(ex_is_infinite(value) ? value : ex_mul(weight, value),
                                       dist->assumptions);
    }
    NumericMarginal *marginal =
        require_no_unknowns(ex_find_symbols(x)) ? marginal_create(dist, quantity) : NULL;
    double value = marginal ? marginal_compute_pdf(marginal, ex_evaluate(x)) : NAN;
    if (value < MIN_DOUBLE_PROBABILITY && image && image->kernel)
        return compute_tiny_density(image, weight, x);
    return isnan(value) ? NULL : ex_real(value);
}

static Expr convert_point(const NumericMarginal *marginal, double x) {
    Interval support = marginal_get_support(marginal);
    return create_number(x, marginal_is_integer(marginal) || x == support.lo || x == support.hi);
}

// Returns the smallest mass among the most probable `atoms` whose total reaches `level`; the
// largest mass if `level` is 0.
static double find_mass_threshold(int count, const Atom *atoms, double level) {
    double *masses = NEW_DOUBLES(count);
    for (int i = 0; i < count; i++)
        masses[i] = atoms[i].mass;
    gsl_sort(masses, 1, (size_t)count);
    int last = count - 1;
    for (double total = masses[last]; total < level * (1 - LOG_DENSITY_TOLERANCE) && last > 0;)
        total += masses[--last];
    return masses[last] * (1 - LOG_DENSITY_TOLERANCE);
}

// Stores in `*values`, ascending, the atoms of `quantity` that can belong to the region of
// probability `level`, and returns their count. Returns 0 if `quantity` has its own kernel.
static int enumerate_atoms(NumericMarginal *marginal, Factorization joint, Expr quantity,
                           double level, const Atom **values) {
    int count = marginal_get_atoms(marginal, values);
    if (count > 0 || !marginal_is_integer(marginal) ||
        (joint.count == 1 && quantity->kind == EX_SYMBOL) || marginal_get_table(marginal))
        return count;
    double lo = marginal_compute_quantile(marginal, UNLISTED_TAIL, false),
           hi = marginal_compute_quantile(marginal, UNLISTED_TAIL, true);
    if (!(hi - lo < MAX_LISTED_VALUES))
        return 0;
    Atom *atoms = NULL;
    double remaining_mass = 1;
    for (int i = 0; i <= hi - lo && !has_error(); i++) {
        double x = lo + i, mass = marginal_compute_pdf(marginal, x);
        APPEND(atoms, count, (Atom){convert_point(marginal, x), x, mass});
        remaining_mass -= atoms[i].mass;
        if (count % CHECK_INTERVAL == 0 && remaining_mass < 1 - level &&
            remaining_mass < find_mass_threshold(count, atoms, level))
            break;
    }
    *values = atoms;
    return count;
}

static Expr find_discrete_modes(int count, const Atom *atoms) {
    double threshold = find_mass_threshold(count, atoms, 0);
    ExprList modes = {0};
    for (int i = 0; i < count; i++)
        if (atoms[i].mass >= threshold)
            exprs_add(&modes, atoms[i].value);
    return create_scalar_or_list(modes);
}

static int compare_constants(const void *a, const void *b) {
    double x = ex_evaluate(*(const Expr *)a), y = ex_evaluate(*(const Expr *)b);
    return (x > y) - (x < y);
}

Expr *sort_constants(int count, const Expr *constants) {
    Expr *sorted = COPY_ARRAY(constants, count, 1);
    qsort(sorted, (size_t)count, sizeof *sorted, compare_constants);
    return sorted;
}

static Expr find_global_modes(NumericMarginal *marginal) {
    Density *density = marginal_get_density(marginal);
    if (!density || !require_converged(density_get_log_mass(density)))
        return NULL;
    Modes modes = density_find_modes(density);
    if (modes.count == 0)
        return set_undefined_error("The density is constant, so it has no unique mode.");
    ExprList global_modes = {0};
    double threshold = modes.items[0].log_pdf - LOG_DENSITY_TOLERANCE;
    for (int i = 0; i < modes.count && modes.items[i].log_pdf >= threshold; i++) {
        if (modes.items[i].is_plateau) {
            set_undefined_error(
                "The density is constant on an interval at its maximum, so it has no unique mode.");
            return set_error_hint(
                "`plot` shows the interval, and `median` gives one central value.");
        }
        exprs_add(&global_modes, convert_point(marginal, modes.items[i].x));
    }
    global_modes.items = sort_constants(global_modes.count, global_modes.items);
    return create_scalar_or_list(global_modes);
}

static Expr derive_mode(const Distribution *dist) {
    const Family *family = dist_get_family(dist);
    Expr mode = family ? evaluate_family_property(dist, family->mode, dist->assumptions) : NULL;
    if (mode)
        return mode;
    if (dist->variables[0].range.is_integer || dist->kind == DIST_MIXTURE ||
        dist->kernel->flags & (CONTAINS_COLUMN | CONTAINS_INTEGRAL | CONTAINS_REAL))
        return NULL;
    Expr maximiser = solve_mle(build_expanded_log(dist->kernel, dist->assumptions), 1,
                               dist->variables, dist->assumptions, NULL);
    return maximiser ? maximiser->args[0] : NULL;
}

Expr dist_compute_mode(const Distribution *dist, Expr quantity) {
    if (!require_proper(dist))
        return NULL;
    Expr q = quantity, weight;
    Factorization joint = dist_factorize_for(dist, &q);
    const Distribution *image = derive_pushforward(joint, q, &weight);
    Expr mode = image && ex_is_one(weight) ? derive_mode(image) : NULL;
    if (mode)
        return canonicalize_result(mode, dist->assumptions);
    NumericMarginal *marginal = marginal_create(dist, quantity);
    if (!marginal)
        return NULL;
    const Atom *values;
    int count = enumerate_atoms(marginal, joint, q, 0, &values);
    mode = count > 0 ? find_discrete_modes(count, values) : find_global_modes(marginal);
    return has_error() ? NULL : mode;
}

// Returns the most probable `atoms` whose total mass reaches `level`, as intervals of consecutive
// values.
static Expr find_discrete_hpd(int count, const Atom *atoms, double level) {
    double threshold = find_mass_threshold(count, atoms, level);
    ExprList runs = {0};
    for (int i = 0; i < count; i++) {
        if (atoms[i].mass < threshold)
            continue;
        int first = i;
        while (i + 1 < count && atoms[i + 1].mass >= threshold)
            i++;
        exprs_add(&runs, ex_list(2, (Expr[]){atoms[first].value, atoms[i].value}));
    }
    return create_scalar_or_list(runs);
}

static Expr find_continuous_hpd(NumericMarginal *marginal, double level) {
    Density *density = marginal_get_density(marginal);
    if (!density || !require_converged(density_get_log_mass(density)))
        return NULL;
    Modes modes = density_find_modes(density);
    Intervals region = modes.count ? density_find_hpd(density, level) : (Intervals){0};
    if (!modes.count || (!region.converged && modes.items[0].is_plateau)) {
        set_undefined_error("The density is flat%s, so the highest-density region is not unique.",
                            modes.count ? " at its maximum" : "");
        return set_error_hint("`interval` gives the one with equal tails.");
    }
    if (region.is_tied) {
        set_undefined_error("The density is flat at the height that gives probability %g, so the "
                            "highest-density region is not unique.",
                            level);
        return set_error_hint("`interval` gives the one with equal tails.");
    }
    if (!require_converged((Estimate){0, .converged = region.converged && region.count > 0}))
        return NULL;
    ExprList pairs = {0};
    for (int i = 0; i < region.count; i++)
        exprs_add(&pairs, ex_list(2, (Expr[]){convert_point(marginal, region.intervals[i].lo),
                                              convert_point(marginal, region.intervals[i].hi)}));
    return create_scalar_or_list(pairs);
}

Expr dist_compute_hpd(const Distribution *dist, Expr quantity, Expr level) {
    if (!require_level(level, dist->assumptions) || !require_proper(dist))
        return NULL;
    if (is_normal_or_t(dist, quantity))
        return dist_compute_interval(dist, quantity, level);
    NumericMarginal *marginal =
        require_no_unknowns(ex_find_symbols(level)) ? marginal_create(dist, quantity) : NULL;
    if (!marginal)
        return NULL;
    Factorization joint = dist_factorize_for(dist, &quantity);
    const Atom *values;
    int count = enumerate_atoms(marginal, joint, quantity, ex_evaluate(level), &values);
    if (count > 0 && !is_discrete_quantity(joint, quantity)) {
        set_undefined_error("This distribution mixes point masses with a density, so it has no "
                            "highest-density region.");
        return set_error_hint("`interval` gives the interval with equal tails.");
    }
    Expr region = count > 0 ? find_discrete_hpd(count, values, ex_evaluate(level))
                            : find_continuous_hpd(marginal, ex_evaluate(level));
    return has_error() ? NULL : region;
}
