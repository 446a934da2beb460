// The marginals and conditional slices of a bivariate density.
#include "expr/lists.h"
#include "numeric/quadrature/joint_internal.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <math.h>

// Returns the minimum (`direction` −1) or maximum (1) of `bound` over the range of `first`;
// infinite unless it is attained at an endpoint.
static Expr find_extreme_bound(Expr bound, Variable first, double direction) {
    if (!ex_contains(bound, first.symbol))
        return bound;
    Program *program = program_compile(bound, 1, &first.symbol);
    double lo = evaluate_numeric(first.range.lo), hi = evaluate_numeric(first.range.hi);
    VariableTransform transform = transform_create(lo, hi);
    double endpoint_extreme =
        fmax(direction * program_run(program, &lo), direction * program_run(program, &hi));
    bool monotone = isfinite(endpoint_extreme);
    for (int k = -40; k <= 40; k++) {
        double x = transform_to_x(&transform, k / 4.0);
        monotone &= direction * program_run(program, &x) <= endpoint_extreme;
    }
    return ex_real(direction * (monotone ? endpoint_extreme : INFINITY));
}

static IntegrationOrder *create_order(const JointDensity *joint, int index) {
    IntegrationOrder *order = NEW(IntegrationOrder);
    *order = (IntegrationOrder){joint->kernel, joint->variables[index], joint->variables[1 - index],
                                .index = index};
    Range *range = &order->outer.range;
    Expr inner = order->inner.symbol;
    if (range_depends_on(*range, inner)) {
        Expr within = range_to_condition(*range, order->outer.symbol);
        order->kernel = ex_mul(order->kernel, ex_if(within, ex_int(1), ex_int(0)));
        range->lo = find_extreme_bound(range->lo, order->inner, -1);
        range->hi = find_extreme_bound(range->hi, order->inner, 1);
    }
    return order;
}

static IntegrationOrder *get_initial_order(JointDensity *joint, int index) {
    if (joint->orders[index])
        return joint->orders[index];
    IntegrationOrder *order = create_order(joint, index);
    order->marginal = order_build_independent_marginal(order);
    order->is_separable = order->marginal;
    if (!order->is_separable)
        order->marginal = order_build_marginal(order, (Points){0}, (Points){0});
    // Do not cache an order that an interrupt left incomplete.
    joint->orders[index] = budget_consume(0) ? order : NULL;
    return order;
}

static IntegrationOrder *get_searched_order(JointDensity *joint, int index) {
    IntegrationOrder *order = get_initial_order(joint, index);
    if (!order->is_searched) {
        order_search_modes(joint, order);
        joint->orders[index] = budget_consume(0) ? order : NULL;
    }
    return order;
}

static bool is_same_variable(Variable a, Variable b) {
    return a.symbol == b.symbol && range_has_same_bounds(a.range, b.range);
}

JointDensity *joint_create(Expr kernel, const Variable *variables) {
    if (!ex_is_valid(kernel))
        return NULL;
    Range first = variables[0].range, second = variables[1].range;
    ExprList symbols = ex_find_symbols(ex_list(3, (Expr[]){kernel, second.lo, second.hi}));
    ExprList allowed = {2, (Expr[]){variables[0].symbol, variables[1].symbol}};
    if (exprs_subtract(symbols, allowed).count || !ex_is_closed(first.lo) ||
        !ex_is_closed(first.hi))
        return NULL;
    // Cache the last joint density: the one built for a propriety check is reused by later queries.
    static JointDensity *cached;
    static long abort_count;
    // Discard it after an interrupt or limit error, which may have left its marginals incomplete.
    cached = abort_count == error_get_abort_count() ? cached : NULL;
    abort_count = error_get_abort_count();
    if (!cached)
        heap_add_root((void *)&cached, sizeof(JointDensity *));
    if (!cached || cached->kernel != kernel ||
        !is_same_variable(cached->variables[0], variables[0]) ||
        !is_same_variable(cached->variables[1], variables[1])) {
        JointDensity joint = {kernel, {variables[0], variables[1]}, .cover = NULL};
        cached = COPY(&joint);
    }
    return cached;
}

Density *joint_get_marginal(JointDensity *joint, int index) {
    return get_searched_order(joint, index)->marginal;
}

IntegrationOrder *joint_choose_order(JointDensity *joint) {
    const IntegrationOrder *second = joint->orders[1];
    int first = second && second->marginal && second->marginal->mass.converged && !joint->orders[0];
    for (int k = 0; k < 2; k++) {
        IntegrationOrder *order = get_searched_order(joint, k ^ first);
        if (order->marginal && density_normalize(order->marginal))
            return order;
    }
    return NULL;
}

bool order_compile(IntegrationOrder *order) {
    Expr outer = order->outer.symbol;
    Range range = order->inner.range;
    if (!order->integrand) {
        order->integrand = integrand_compile(order->kernel, order->inner.symbol, range.is_integer,
                                             exprs_create_single(outer));
        order->lo = program_compile(range.lo, 1, &outer);
        order->hi = program_compile(range.hi, 1, &outer);
    }
    return order->integrand && order->lo && order->hi;
}

BoundIntegrand order_bind_slice(const IntegrationOrder *order, double x) {
    double lo = program_run(order->lo, &x), hi = program_run(order->hi, &x);
    BoundIntegrand bound = integrand_bind(order->integrand, &x, lo, hi);
    Points seeds = order->cover ? (Points){0} : order->inner_extrema;
    bool is_in_bulk = order->cover && cover_sample_line(order->cover, order->index, x, &seeds);
    // The cover has proved where the peaks are, so a slice that scans them all needs no other seeds
    // and no certificate.
    if (seeds.count)
        bound.critical.seeds =
            points_merge(is_in_bulk ? (Points){0} : bound.critical.seeds, seeds, lo, hi);
    if (is_in_bulk && bound.function->factors &&
        bound.critical.seeds.count + bound.critical.kinks.count < MAX_SCANNED_SEEDS) {
        LogIntegrand function = *bound.function;
        function.factors = NULL;
        bound.function = COPY(&function);
    }
    return bound;
}

Density *order_get_slice(IntegrationOrder *order, double x) {
    if (order->is_separable) {
        double mode = find_dominant_region(&order->marginal->partition)->transform.centre;
        x = order->outer.range.is_integer ? round(mode) : mode;
    }
    Density *slice = *point_table_get_slot(&order->slices, x);
    if (slice || !order_compile(order))
        return slice;
    BoundIntegrand bound = order_bind_slice(order, x);
    // Memoise, because every expectation evaluates a slice at the same points.
    if (order->kernel->flags & CONTAINS_COLUMN)
        bound.function = memoize_log_integrand(bound.function);
    slice = density_create_from_integrand(bound, JOINT_TOLERANCE / 10);
    if (density_normalize(slice))
        *point_table_get_slot(&order->slices, x) = slice;
    return slice;
}

Points order_get_typical_values(IntegrationOrder *order, Expr quantity) {
    Program *program =
        program_compile(quantity, 2, (Expr[]){order->outer.symbol, order->inner.symbol});
    Points values = {0};
    for (int quartile = 1; quartile <= 3; quartile++) {
        double x = density_estimate_quantile(order->marginal, quartile / 4.0);
        Density *slice = program ? order_get_slice(order, x) : NULL;
        double inputs[] = {x, slice ? density_estimate_quantile(slice, quartile / 4.0) : NAN};
        points_add(&values, slice ? program_run(program, inputs) : NAN);
    }
    return values;
}

// Returns the values of `quantity` at the vertices of the support, where its density may have
// kinks.
static Points evaluate_at_vertices(const JointDensity *joint, Expr quantity) {
    Points values = {0};
    for (unsigned vertex = 0; vertex < 4; vertex++) {
        Expr value = quantity;
        for (int k = 1; k >= 0; k--) {
            Variable x = joint->variables[k];
            value = ex_substitute(value, x.symbol, vertex & (1U << k) ? x.range.hi : x.range.lo);
        }
        points_add(&values, evaluate_numeric(value));
    }
    return values;
}

static Density *try_pushforward(IntegrationOrder *order, Expr kernel, Variable x,
                                CriticalPoints critical) {
    Density *pushforward = density_create_with_hints(kernel, x, JOINT_TOLERANCE, critical);
    if (!pushforward || !density_normalize(pushforward))
        return NULL;
    double log_mass_error =
        density_get_log_mass(pushforward).value - density_get_log_mass(order->marginal).value;
    return fabs(log_mass_error) < 3 * JOINT_TOLERANCE ? pushforward : NULL;
}

Density *joint_create_pushforward(JointDensity *joint, Expr quantity, Expr kernel, Variable x) {
    IntegrationOrder *order = joint_choose_order(joint);
    if (!order)
        return NULL;
    CriticalPoints critical = {.kinks = evaluate_at_vertices(joint, quantity),
                               .seeds = order_get_typical_values(order, quantity)};
    Density *pushforward = try_pushforward(order, kernel, x, critical);
    if (pushforward)
        return pushforward;
    // Retry with poles at those values and at 0, which the density of a product may have.
    critical.breaks = critical.kinks;
    points_add(&critical.breaks, 0);
    critical.kinks = (Points){0};
    return try_pushforward(order, kernel, x, critical);
}

Truth joint_is_finite(JointDensity *joint, Expr quantity) {
    if (!ex_is_one(quantity)) {
        JointDensity *weighted =
            joint_create(ex_mul(joint->kernel, ex_call1(FN_ABS, quantity)), joint->variables);
        return weighted ? joint_is_finite(weighted, ex_int(1)) : UNKNOWN;
    }
    Truth is_finite = YES;
    for (int index = 0; index < 2 && is_finite != NO; index++) {
        Density *marginal = get_initial_order(joint, index)->marginal;
        Truth tails = marginal ? density_is_finite(marginal, quantity) : UNKNOWN;
        is_finite = tails == YES ? is_finite : tails;
    }
    return is_finite;
}
