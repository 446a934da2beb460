#include "reference.h"

#include <gsl/gsl_integration.h>
#include <gsl/gsl_sort.h>
#include <math.h>

enum { MAX_EDGES = 8000, MAX_ORDER = 9, RULE_COUNT = 2 };
static const int ORDERS[RULE_COUNT] = {MAX_ORDER, 6};
// A hundred times tighter than the tolerance of a comparison.
static const double RULE_AGREEMENT = 1e-8;
// Panels cover this far in the log of the distance from a bound, or from the centre.
static const double MAX_LOG_DISTANCE = 46, LOG_STEP = 0.25;

typedef struct {
    const gsl_integration_glfixed_table *table;
    int order, node_count;
    double log_total;
    Node nodes[MAX_EDGES * MAX_ORDER + MAX_COMPONENTS]; // by panel, then the point masses
} Rule;

static const Problem *problem;
static double edges[MAX_EDGES];
static int edge_count;
static Rule rules[RULE_COUNT];

static void add_edge(double t) {
    if (problem->lo < t && t < problem->hi && edge_count < MAX_EDGES)
        edges[edge_count++] = t;
}

static void add_even_edges(double lo, double hi, int count) {
    for (int k = 0; k <= count; k++)
        add_edge(lo + (hi - lo) * k / count);
}

// Places an edge wherever a likelihood or prior of the grammar can jump or have a kink.
static void add_break_edges(void) {
    double c = problem->constant;
    for (int row = 0; row < problem->row_count; row++) {
        double x = problem->x[row], y = problem->y[row];
        const double breaks[] = {x, x - c, x + c, y, c > 0 ? y / c : y};
        for (int k = 0; k < COUNT_OF(breaks); k++)
            add_edge(breaks[k]);
    }
    for (int k = 0; k < problem->component_count; k++)
        add_edge(problem->components[k].a);
}

static void build_edges(void) {
    edge_count = 0;
    Domain domain = problem->likelihood->domain;
    for (int k = 0; k * LOG_STEP <= 2 * MAX_LOG_DISTANCE; k++) {
        double distance = exp(k * LOG_STEP - MAX_LOG_DISTANCE);
        if (isfinite(problem->lo) || distance > 1)
            add_edge(isfinite(problem->lo) ? problem->lo + distance
                                           : fmin(problem->centre, problem->hi) - distance);
        if (isfinite(problem->hi) || distance > 1)
            add_edge(isfinite(problem->hi) ? problem->hi - distance
                                           : fmax(problem->centre, problem->lo) + distance);
    }
    if (domain == DOMAIN_WINDOW || domain == DOMAIN_UNIT)
        add_even_edges(problem->lo, problem->hi, domain == DOMAIN_UNIT ? 100 : 3000);
    else
        add_even_edges(problem->centre - 30, problem->centre + 30, 480);
    add_break_edges();
    gsl_sort(edges, 1, (size_t)edge_count);
}

// Returns node `index` of `rule` on (lo, hi), with the log of its unnormalised probability.
static Node create_node(const Rule *rule, double lo, double hi, int index) {
    double t = 0, weight = 0;
    gsl_integration_glfixed_point(lo, hi, (size_t)index, &t, &weight, rule->table);
    double log_likelihood = compute_log_likelihood(problem, t);
    double log_density = log_likelihood + log(compute_prior_density(problem, t));
    return (Node){t, log_density + log(weight), log_density, log_likelihood};
}

static void tabulate_rule(Rule *rule) {
    rule->node_count = 0;
    for (int panel = 0; panel + 1 < edge_count; panel++)
        for (int k = 0; k < rule->order; k++)
            rule->nodes[rule->node_count++] = create_node(rule, edges[panel], edges[panel + 1], k);
    for (int k = 0; k < problem->component_count; k++) {
        const PriorComponent *atom = &problem->components[k];
        if (atom->family)
            continue;
        double log_likelihood = compute_log_likelihood(problem, atom->a);
        rule->nodes[rule->node_count++] =
            (Node){atom->a, log_likelihood + log(atom->weight), NAN, log_likelihood};
    }
    double max_log = -INFINITY, total = 0;
    for (int k = 0; k < rule->node_count; k++)
        max_log = fmax(max_log, rule->nodes[k].probability);
    for (int k = 0; k < rule->node_count; k++)
        total += rule->nodes[k].probability = exp(rule->nodes[k].probability - max_log);
    for (int k = 0; k < rule->node_count; k++)
        rule->nodes[k].probability /= total;
    rule->log_total = max_log + log(total);
}

bool tabulate_posterior(const Problem *new_problem) {
    problem = new_problem;
    build_edges();
    for (int k = 0; k < RULE_COUNT; k++) {
        rules[k].order = ORDERS[k];
        if (!rules[k].table)
            rules[k].table = gsl_integration_glfixed_table_alloc((size_t)ORDERS[k]);
        tabulate_rule(&rules[k]);
    }
    return fabs(rules[0].log_total - rules[1].log_total) < RULE_AGREEMENT;
}

const Node *list_nodes(int *count) {
    *count = rules[0].node_count;
    return rules[0].nodes;
}

static double weigh_node(const Node *node, Quantity quantity, double c) {
    return node->probability > 0 ? node->probability * quantity(node->t, c) : 0;
}

static double integrate_panel(const Rule *rule, int panel, Quantity quantity, double c) {
    double lo = edges[panel], hi = edges[panel + 1], total = 0;
    for (int k = 0; k < rule->order; k++) {
        if (!(lo < c && c < hi)) {
            total += weigh_node(&rule->nodes[panel * rule->order + k], quantity, c);
            continue;
        }
        Node halves[] = {create_node(rule, lo, c, k), create_node(rule, c, hi, k)};
        for (int side = 0; side < 2; side++) {
            halves[side].probability = exp(halves[side].probability - rule->log_total);
            total += weigh_node(&halves[side], quantity, c);
        }
    }
    return total;
}

double compute_mean(Quantity quantity, double c) {
    enum { END_PANEL_COUNT = 4 };
    double totals[RULE_COUNT] = {0}, magnitude = 0, end_magnitude = 0;
    for (int index = 0; index < RULE_COUNT; index++) {
        const Rule *rule = &rules[index];
        for (int panel = 0; panel + 1 < edge_count; panel++) {
            double part = integrate_panel(rule, panel, quantity, c);
            totals[index] += part;
            magnitude += fabs(part);
            if (panel < END_PANEL_COUNT || panel + END_PANEL_COUNT + 1 >= edge_count)
                end_magnitude += fabs(part);
        }
        for (int k = (edge_count - 1) * rule->order; k < rule->node_count; k++) {
            totals[index] += weigh_node(&rule->nodes[k], quantity, c);
            magnitude += fabs(weigh_node(&rule->nodes[k], quantity, c));
        }
    }
    return fabs(totals[0] - totals[1]) + end_magnitude <= RULE_AGREEMENT * magnitude &&
                   isfinite(magnitude)
               ? totals[0]
               : NAN;
}

static double indicate_at_most(double t, double c) {
    return t <= c;
}

double compute_cdf(double c) {
    return compute_mean(indicate_at_most, c);
}

double estimate_quantile(double level) {
    const Rule *rule = &rules[0];
    double total = 0;
    for (int k = 0; k < rule->node_count; k++) {
        total += rule->nodes[k].probability;
        if (total >= level)
            return rule->nodes[k].t;
    }
    return problem->centre;
}
