// Expectations under a bivariate density.
#include "algebra/collect.h"
#include "expr/traversal.h"
#include "numeric/chebyshev.h"
#include "numeric/quadrature/joint_internal.h"

#include <math.h>

typedef struct {
    IntegrationOrder *order;
    const CompiledQuantity *quantity;
    bool is_event;
    // Added so that an expectation that cancels to 0 is not integrated as rounding noise.
    LogSum offset;
} ConditionalExpectation;

static LogSum integrate_slice(const ConditionalExpectation *conditional, double x) {
    Density *slice = order_get_slice(conditional->order, x);
    double inputs[] = {x, 0};
    if (!slice)
        return log_sum_create(NAN, 1);
    if (!conditional->is_event)
        return density_integrate_quantity(slice, conditional->quantity, inputs);
    Estimate probability = density_integrate_event(slice, conditional->quantity, inputs);
    return log_sum_create(probability.converged ? log(probability.value) : NAN, 1);
}

static LogValue evaluate_conditional(void *context, double x, double log_offset, double accuracy) {
    const ConditionalExpectation *conditional = context;
    LogSum expectation = log_sum_add(integrate_slice(conditional, x), conditional->offset);
    return (LogValue){expectation.converged ? expectation.log - log_offset : NAN, expectation.sign,
                      accuracy / 4};
}

// Rewrites x + slope·x as one term, so that the critical point finder can solve for x.
static Expr collect_linear_terms(Expr e, void *x) {
    Expr symbol = *(Expr *)x;
    return e->kind == EX_ADD && bound_degree(e, symbol) == 1
               ? combination_to_expr(collect_coefficients(e, exprs_create_single(symbol), NULL))
               : e;
}

static double find_conditional_median(IntegrationOrder *order, double x) {
    Density *slice = order_get_slice(order, x);
    return slice ? density_estimate_quantile(slice, 0.5) : NAN;
}

// Returns the breaks and kinks that `finder` locates on the line through the conditional medians at
// `from` and `to`.
static Points find_ridge_breakpoints(IntegrationOrder *order, const CriticalPointFinder *finder,
                                     double from, double to) {
    double start = find_conditional_median(order, from),
           slope = (find_conditional_median(order, to) - start) / (to - from);
    double inputs[] = {start - slope * from, slope, 0}, margin = (to - from) / 2;
    if (!isfinite(slope))
        return (Points){0};
    // Extend the segment by `margin`, so that a pair of breakpoints is not split between two
    // segments.
    double lo = fmax(from - margin, order->marginal->integrand.lo),
           hi = fmin(to + margin, order->marginal->integrand.hi);
    return finder_find_breakpoints(finder, inputs, lo, hi, (Points){0});
}

// Returns the outer values at which a narrow band of `e`, as in |a + b − 3| < 0.01, crosses the
// curve of conditional medians; it could lie between two slices and be missed. A single boundary
// needs no breakpoint, because the slices on its two sides differ.
static Points find_band_breakpoints(IntegrationOrder *order, Expr e) {
    enum { STRIDE = CHEBYSHEV_MAX_DEGREE / 8 };
    Points breakpoints = {0};
    if (order->inner.range.is_integer || !ex_find_nonsmooth(e).count)
        return breakpoints;
    Expr x = order->outer.symbol, line[] = {ex_dummy_symbol("intercept"), ex_dummy_symbol("slope")};
    Expr restricted = ex_substitute(e, order->inner.symbol, ex_add(line[0], ex_mul(line[1], x)));
    const CriticalPointFinder *finder =
        finder_create(ex_rewrite(restricted, collect_linear_terms, &x), x, (ExprList){2, line});
    for (int index = 0; index < order->marginal->cell_count; index++) {
        const Panel *panel = order->marginal->cells[index].panel;
        for (int k = 0; isfinite(panel->outer) && k < CHEBYSHEV_MAX_DEGREE; k += STRIDE) {
            double a = panel_to_x(panel, panel_get_node(panel, k));
            double b = panel_to_x(panel, panel_get_node(panel, k + STRIDE));
            Points found = find_ridge_breakpoints(order, finder, fmin(a, b), fmax(a, b));
            for (int j = 0; found.count > 1 && j < found.count; j++)
                if (fmin(a, b) <= found.items[j] && found.items[j] <= fmax(a, b))
                    points_add(&breakpoints, found.items[j]);
        }
    }
    return breakpoints;
}

Estimate integrate_iterated(IntegrationOrder *order, Expr e, bool is_event) {
    CompiledQuantity *quantity =
        order ? compile_quantity(e, order->inner.symbol, exprs_create_single(order->outer.symbol))
              : NULL;
    if (!quantity)
        return (Estimate){NAN, .converged = false};
    Density *marginal = order->marginal;
    ConditionalExpectation conditional = {order, quantity, is_event, log_sum_create(-INFINITY, 1)};
    LogSum at_median = integrate_slice(&conditional, density_find_quantile(marginal, 0.5).value);
    if (at_median.converged && at_median.log < at_median.log_absolute - 1)
        conditional.offset = log_sum_create(at_median.log_absolute, 1);
    double lo = marginal->integrand.lo, hi = marginal->integrand.hi, input = 0;
    const CriticalPointFinder *finder = finder_create(e, order->outer.symbol, (ExprList){0});
    Points points = finder_find_breakpoints(finder, &input, lo, hi, (Points){0});
    LogIntegrand function = {evaluate_conditional, .context = &conditional};
    WeightFunction weight = {&function,
                             points_merge(points, find_band_breakpoints(order, e), lo, hi), NULL};
    LogSum expectation = density_integrate_weight(marginal, weight);
    conditional.offset.sign = -1;
    LogSum total = log_sum_add(expectation, conditional.offset);
    // Report a result within the integration error of 0 as exactly 0.
    if (total.log < total.log_absolute + log(JOINT_TOLERANCE))
        total.log = -INFINITY;
    return log_sum_to_estimate(total, 0);
}

Density *joint_find_sufficient_marginal(JointDensity *joint, Expr e) {
    for (int index = 0; index < 2; index++)
        if (!ex_contains(e, joint->variables[1 - index].symbol)) {
            Density *marginal = joint_get_marginal(joint, index);
            return marginal && density_normalize(marginal) ? marginal : NULL;
        }
    return NULL;
}

// Returns the order in which to integrate `quantity`. Each term of an inner sum would add its own
// kink to the outer integrand, unknown to its panels, so an integer variable is then the outer one.
static IntegrationOrder *choose_order_for(JointDensity *joint, Expr quantity) {
    for (int index = 0; index < 2 && ex_find_nonsmooth(quantity).count; index++)
        if (joint->variables[index].range.is_integer &&
            !joint->variables[1 - index].range.is_integer) {
            Density *marginal = joint_get_marginal(joint, index);
            if (marginal && density_normalize(marginal))
                return joint->orders[index];
        }
    return joint_choose_order(joint);
}

// Returns E[`quantity`] by nested panels if `is_iterated`, and otherwise by Gauss rules.
static Estimate integrate_centred(IntegrationOrder *order, Expr quantity, bool is_iterated) {
    double offset = choose_centring_offset(order_get_typical_values(order, quantity).items);
    Expr deviation = ex_sub(quantity, ex_shortest_decimal(offset));
    Estimate expectation = is_iterated ? integrate_iterated(order, deviation, false)
                                       : integrate_by_cubature(order, deviation);
    return (Estimate){offset + expectation.value, .converged = expectation.converged};
}

// Returns an order that has Gauss rules and whose inner variable has no marginal yet, if that is
// the only variable in `quantity`; otherwise NULL.
static IntegrationOrder *find_prepared_order(const JointDensity *joint, Expr quantity) {
    for (int index = 0; index < 2; index++) {
        IntegrationOrder *order = joint->orders[index], *other = joint->orders[1 - index];
        if (order && order->cubatures[0] && !(other && other->is_searched) &&
            !ex_contains(quantity, order->outer.symbol))
            return order;
    }
    return NULL;
}

Estimate joint_compute_expectation(JointDensity *joint, Expr quantity) {
    IntegrationOrder *order = find_prepared_order(joint, quantity);
    Estimate expectation =
        order ? integrate_centred(order, quantity, false) : (Estimate){NAN, .converged = false};
    if (expectation.converged)
        return expectation;
    Density *marginal = joint_find_sufficient_marginal(joint, quantity);
    if (marginal)
        return density_compute_expectation(marginal, quantity);
    if (!(order = choose_order_for(joint, quantity)))
        return expectation;
    // Each Gauss rule has its own slices in each mode region, so with many it is the slower method.
    enum { MAX_CUBATURE_REGIONS = 3 };
    bool is_iterated = order->marginal->partition.count > MAX_CUBATURE_REGIONS;
    expectation = integrate_centred(order, quantity, is_iterated);
    return expectation.converged ? expectation : integrate_centred(order, quantity, !is_iterated);
}
