// Numerical search for the Bayes action, for losses with no symbolic solution.
#include "decision/certified_action.h"
#include "decision/decision.h"

#include "algebra/derivative.h"
#include "eval/log_integrand.h"
#include "expr/evaluate.h"
#include "numeric/optimize/roots.h"
#include "numeric/optimize/scalar_minimum.h"
#include "query/numeric_marginal.h"
#include "runtime/error.h"

#include <math.h>

enum { GRID_POINT_COUNT = 17, MAX_BRACKET_EXPANSIONS = 40 };
// In units of the target's spread: the tolerance of a root (quadrature resolves no less), the
// distance beyond which a root is rounding noise in a risk with no minimum, and the distance within
// which an action is at a bound.
static const double ROOT_TOLERANCE = 2 * FULL_TOLERANCE, MAX_ROOT_DISTANCE = 1e6,
                    BOUND_TOLERANCE = 1e-8;
static const double BOUND_APPROACH =
    0.9; // of the distance to a bound, where the risk may be undefined

typedef struct {
    const Distribution *dist;
    const Loss *loss;
    bool has_non_finite; // an evaluation failed or was infinite
} RiskObjective;

static double evaluate_risk(double action, void *context) {
    RiskObjective *objective = context;
    if (has_error())
        return INFINITY;
    Expr risk = compute_expected_loss(objective->dist, objective->loss, ex_real(action));
    objective->has_non_finite = objective->has_non_finite || !risk || ex_is_infinite(risk);
    return risk ? ex_evaluate(risk) : INFINITY;
}

static double clamp_to_interval(double x, Interval bounds) {
    return fmin(fmax(x, bounds.lo), bounds.hi);
}

// Moves `*best` by a doubling `step` while the risk decreases, and returns the first point where it
// does not. Returns NaN if it decreases without bound.
static double expand_bracket(RealFunction risk, double *best, double *min_risk, double step,
                             Interval bounds) {
    for (int i = 0; i < MAX_BRACKET_EXPANSIONS && !has_error(); i++, step *= 2) {
        double next = *best + step;
        if (next != clamp_to_interval(next, bounds))
            next = *best + (clamp_to_interval(next, bounds) - *best) * BOUND_APPROACH;
        double value = evaluate_real(risk, next);
        if (!(value < *min_risk))
            return next;
        *best = next;
        *min_risk = value;
    }
    double bound = step < 0 ? bounds.lo : bounds.hi;
    return isfinite(bound) ? *best : NAN;
}

static Expr round_to_best_integer(RealFunction risk, double x, Interval bounds) {
    double lo = clamp_to_interval(floor(x), bounds), hi = clamp_to_interval(lo + 1, bounds);
    return ex_shortest_decimal(evaluate_real(risk, lo) <= evaluate_real(risk, hi) ? lo : hi);
}

// The risk of a convex loss has an increasing derivative, whose root is the minimum. Returns NULL
// if the root is not found.
static Expr find_derivative_root(const Distribution *dist, const Loss *loss,
                                 NumericMarginal *marginal) {
    Loss loss_derivative = *loss;
    loss_derivative.formula = ex_differentiate(loss->formula, loss->action);
    RiskObjective objective = {dist, &loss_derivative, false};
    double median = marginal_compute_quantile(marginal, 0.5, false);
    double scale = marginal_compute_quantile(marginal, 0.2, true) - median;
    double lo = ex_evaluate(loss->range.lo), hi = ex_evaluate(loss->range.hi);
    RootSearch search = {lo, hi, false, median, scale, .tolerance = ROOT_TOLERANCE * scale};
    double x = invert_increasing((RealFunction){evaluate_risk, &objective}, 0, search);
    bool found = fabs(x - median) < MAX_ROOT_DISTANCE * scale && !objective.has_non_finite;
    return error_recover_from(ERRORS_REJECTED) && found ? ex_real(x) : NULL;
}

static Expr minimize_convex_risk(const Distribution *dist, const Loss *loss,
                                 NumericMarginal *marginal) {
    RiskObjective objective = {dist, loss, false};
    RealFunction risk = {evaluate_risk, &objective};
    Interval bounds = {ex_evaluate(loss->range.lo), ex_evaluate(loss->range.hi)};
    double best = NAN, min_risk = INFINITY;
    for (int i = 0; i < GRID_POINT_COUNT && !has_error(); i++) {
        double x = clamp_to_interval(
            marginal_compute_quantile(marginal, (i + 0.5) / GRID_POINT_COUNT, false), bounds);
        double value = evaluate_real(risk, x);
        if (value < min_risk) {
            best = x;
            min_risk = value;
        }
    }
    if (isnan(best) || has_error())
        return set_unable_error(
            "The expected loss is infinite at every action evaluated, so no minimum was found.");
    double scale = marginal_compute_quantile(marginal, 0.1, true) -
                   marginal_compute_quantile(marginal, 0.1, false);
    scale = scale > 0 ? scale : 1;
    double lo = expand_bracket(risk, &best, &min_risk, -scale / 8, bounds);
    double hi = expand_bracket(risk, &best, &min_risk, scale / 8, bounds);
    if (isnan(lo) || isnan(hi))
        return set_undefined_error(
            "The expected loss keeps decreasing as the magnitude of the action "
            "increases, so it has no minimum.");
    double x = clamp_to_interval(find_minimum(risk, (MinimumSearch){lo, hi, NAN, 0}), bounds);
    x = evaluate_real(risk, x) <= min_risk ? x : best;
    for (int side = 0; side < 2 && loss->is_restricted; side++)
        if (fabs(x - (side ? bounds.hi : bounds.lo)) < BOUND_TOLERANCE * scale)
            return side ? loss->range.hi : loss->range.lo;
    Expr action = loss->range.is_integer ? round_to_best_integer(risk, x, bounds) : ex_real(x);
    return has_error() ? NULL : action;
}

Expr search_bayes_action(const Distribution *dist, const Loss *loss) {
    if (!loss_is_convex(loss, dist->assumptions))
        return find_certified_action(dist, loss);
    Expr kink = loss_find_kink(loss, dist->assumptions);
    NumericMarginal *marginal = marginal_create(dist, kink ? kink : loss->targets.items[0]);
    if (!marginal)
        return NULL;
    const Atom *atoms;
    bool smooth_risk = !marginal_is_integer(marginal) && marginal_get_atoms(marginal, &atoms) == 0;
    Expr action =
        smooth_risk && !loss->is_restricted ? find_derivative_root(dist, loss, marginal) : NULL;
    return action || has_error() ? action : minimize_convex_risk(dist, loss, marginal);
}
