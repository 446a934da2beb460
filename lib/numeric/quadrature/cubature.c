// Approximates a bivariate density by a few hundred weighted nodes: a Gauss rule for the outer
// variable, and one for the inner variable at each outer node. A result is accepted only if two
// rule sizes agree.
#include "expr/traversal.h"
#include "numeric/quadrature/joint_internal.h"
#include "numeric/quadrature/mixture.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <math.h>

// Outer and inner node counts. The last pair only confirms an expectation on which the previous two
// agree.
static const int RULE_SIZES[CUBATURE_COUNT][2] = {{10, 8},  {15, 12}, {22, 17},
                                                  {32, 24}, {40, 40}, {36, 32}};
enum { CONFIRMATION_INDEX = CUBATURE_COUNT - 1 };
// In tolerances; it allows for a rate of convergence that improves with the size of the rule.
static const double MAX_PREDICTED_ERROR = 30;

typedef struct {
    Points outer, inner, weights;
} CubatureNodes;

typedef struct Cubature {
    CubatureNodes nodes, tail_probes; // `nodes` is empty if the rule could not be built
} Cubature;

static void add_node(Cubature *cubature, GaussNode outer, GaussNode inner) {
    CubatureNodes *nodes =
        outer.is_tail_probe || inner.is_tail_probe ? &cubature->tail_probes : &cubature->nodes;
    points_add(&nodes->outer, outer.x);
    points_add(&nodes->inner, inner.x);
    points_add(&nodes->weights, outer.weight * inner.weight);
}

static Cubature create_cubature(IntegrationOrder *order, const int *sizes) {
    Cubature cubature = {0};
    GaussRule outer = build_gauss_rule(order->marginal, sizes[0]);
    for (int i = 0; i < outer.count; i++) {
        Density *slice = order_get_slice(order, outer.nodes[i].x);
        GaussRule inner = slice ? build_gauss_rule(slice, sizes[1]) : (GaussRule){0};
        if (inner.count == 0)
            return (Cubature){0};
        for (int j = 0; j < inner.count; j++)
            add_node(&cubature, outer.nodes[i], inner.nodes[j]);
    }
    return cubature;
}

static const Cubature *get_cubature(IntegrationOrder *order, int index) {
    if (!order->cubatures[index]) {
        Cubature cubature = create_cubature(order, RULE_SIZES[index]);
        order->cubatures[index] = budget_consume(0) ? COPY(&cubature) : NULL;
    }
    const Cubature *cubature = order->cubatures[index];
    return cubature && cubature->nodes.weights.count ? cubature : NULL;
}

static bool is_inexpensive(Expr e) {
    enum { MAX_ROWS = 200 }; // each is evaluated at every node
    return !(e->flags & CONTAINS_INTEGRAL) && get_max_row_count(e) <= MAX_ROWS;
}

// Returns whether `e` is suitable for a Gauss rule. Two rules could agree on a wrong value if a
// discontinuity lies beyond the nodes of both, or if the slices vary with kinks.
static bool is_smooth(IntegrationOrder *order, Expr e) {
    return is_inexpensive(e) && !ex_find_by_trait(e, TRAIT_NONSMOOTH, order->outer.symbol).count &&
           !ex_find_by_trait(e, TRAIT_NONSMOOTH, order->inner.symbol).count &&
           !ex_find_by_trait(order->kernel, TRAIT_NONSMOOTH, order->outer.symbol).count;
}

typedef struct {
    double value, absolute;
} WeightedSum;

static WeightedSum sum_over_nodes(const CubatureNodes *nodes, Program *program) {
    WeightedSum total = {0};
    for (int k = 0; k < nodes->weights.count; k++) {
        const double inputs[] = {nodes->outer.items[k], nodes->inner.items[k]};
        LogValue value = program_run_signed_log(program, inputs, 0, JOINT_TOLERANCE / 100);
        double magnitude = nodes->weights.items[k] * exp(value.log);
        total.value += magnitude > 0 ? value.sign * magnitude : magnitude;
        total.absolute += magnitude;
    }
    return total;
}

Estimate integrate_by_cubature(IntegrationOrder *order, Expr quantity) {
    Expr symbols[] = {order->outer.symbol, order->inner.symbol};
    Program *program =
        is_smooth(order, quantity) ? program_compile_log(quantity, 2, symbols) : NULL;
    double coarser = NAN, last_difference = NAN;
    for (int index = 0; program && index < CUBATURE_COUNT; index++) {
        const Cubature *cubature = get_cubature(order, index);
        if (!cubature || !budget_consume(cubature->nodes.weights.count))
            break;
        WeightedSum total = sum_over_nodes(&cubature->nodes, program);
        double tolerance = JOINT_TOLERANCE * total.absolute;
        if (!(sum_over_nodes(&cubature->tail_probes, program).absolute < 3 * tolerance))
            break;
        // `difference` estimates the error of the coarser rule. Two inaccurate rules can agree by
        // coincidence, so `last_difference` must be small too.
        double difference = fabs(total.value - coarser);
        bool converged = difference < tolerance / 100 ||
                         (difference < tolerance && last_difference < 10 * tolerance);
        // The larger rules cost the most, so stop if they cannot converge at the present rate.
        double predicted =
            difference * pow(fmin(difference / last_difference, 1), CONFIRMATION_INDEX - 1 - index);
        if (!isnan(last_difference) && predicted > MAX_PREDICTED_ERROR * tolerance)
            break;
        last_difference = difference;
        // Report a result within the integration error of 0 as exactly 0.
        if (converged)
            return (Estimate){fabs(total.value) < tolerance / 4 ? 0 : total.value,
                              .converged = true};
        if (index + 1 == CONFIRMATION_INDEX && !(difference < tolerance))
            break;
        coarser = total.value;
    }
    return (Estimate){NAN, .converged = false};
}

static Expr build_cubature_sum(const IntegrationOrder *order, const CubatureNodes *nodes, Expr e) {
    return build_weighted_sum(e, (ExprList){2, (Expr[]){order->outer.symbol, order->inner.symbol}},
                              (Points[]){nodes->outer, nodes->inner}, nodes->weights);
}

Expr joint_approximate_expectation(JointDensity *joint, Expr e, int size_index) {
    IntegrationOrder *order = joint_choose_order(joint);
    const Cubature *cubature =
        order && is_inexpensive(e) ? get_cubature(order, 1 + size_index) : NULL;
    return cubature ? build_cubature_sum(order, &cubature->nodes, e) : NULL;
}

static Expr build_mixture(void *order, Expr conditional, int size_index) {
    const Cubature *cubature =
        size_index < CONFIRMATION_INDEX ? get_cubature(order, size_index) : NULL;
    return cubature ? build_cubature_sum(order, &cubature->nodes, conditional) : NULL;
}

Density *joint_create_mixture(JointDensity *joint, Expr conditional, Variable x) {
    IntegrationOrder *order = joint_choose_order(joint);
    return order && is_smooth(order, conditional)
               ? create_converged_mixture(build_mixture, order, conditional, x, JOINT_TOLERANCE)
               : NULL;
}
