// Draws priors, ranges and data, and writes a problem as statements.
#include "problem.h"

#include "text.h"

#include <math.h>
#include <string.h>

#define MATHLIB_STANDALONE
#include <Rmath.h>

static double compute_beta(double t, double a, double b) {
    return dbeta(t, a, b, false);
}

static double compute_gamma(double t, double a, double b) {
    return dgamma(t, a, 1 / b, false);
}

static double compute_inverse_gamma(double t, double a, double b) {
    return dgamma(1 / t, a, 1 / b, false) / (t * t);
}

static double compute_lognormal(double t, double a, double b) {
    return dlnorm(t, a, sqrt(b), false);
}

static double compute_normal(double t, double a, double b) {
    return dnorm(t, a, sqrt(b), false);
}

static double compute_cauchy(double t, double a, double b) {
    return dcauchy(t, a, b, false);
}

static double compute_laplace(double t, double a, double b) {
    return exp(-fabs(t - a) / b) / (2 * b);
}

static double compute_uniform(double t, double a, double b) {
    return a <= t && t <= b ? 1 / (b - a) : 0;
}

static const PriorFamily BETA = {"Beta", compute_beta}, GAMMA = {"Gamma", compute_gamma},
                         INVERSE_GAMMA = {"InvGamma", compute_inverse_gamma},
                         LOGNORMAL = {"LogNormal", compute_lognormal},
                         NORMAL = {"Normal", compute_normal}, CAUCHY = {"Cauchy", compute_cauchy},
                         LAPLACE = {"Laplace", compute_laplace},
                         UNIFORM = {"Uniform", compute_uniform};

static PriorComponent draw_continuous_component(const Problem *problem) {
    double a = DRAW_FROM(0.5, 1, 1, 2, 3, 4.5, 12), b = DRAW_FROM(0.5, 1, 1, 2, 5, 9);
    double location = round(problem->centre + DRAW_FROM(0, 1, -2, 6, -13));
    int choice = draw_index(6);
    switch (problem->likelihood->domain) {
    case DOMAIN_UNIT:
        return (PriorComponent){&BETA, 1, a, b};
    case DOMAIN_POSITIVE:
        if (choice == 0)
            return (PriorComponent){&LOGNORMAL, 1, DRAW_FROM(-1, 0, 1), b};
        return (PriorComponent){choice <= 2 ? &INVERSE_GAMMA : &GAMMA, 1, a, b};
    case DOMAIN_REAL:
        return (PriorComponent){choice == 0   ? &CAUCHY
                                : choice == 1 ? &LAPLACE
                                              : &NORMAL,
                                1, location, b};
    default:
        return (PriorComponent){&UNIFORM, 1, problem->lo, problem->hi};
    }
}

// Draws the location of a point mass, at the end of the range if `index` is 0 and the likelihood
// is defined there. Each `index` gives a different location.
static double draw_atom(const Problem *problem, int index) {
    if (problem->likelihood->domain == DOMAIN_UNIT) {
        bool allows_zero = problem->likelihood->text[0] == 'B';
        return index == 0 ? DRAW_FROM(1, allows_zero ? 0 : 1, 0.1)
                          : (2 * index + draw_index(2)) / 10.0;
    }
    if (index == 0 && problem->lo == 0 && strncmp(problem->likelihood->text, "Poisson", 7) == 0)
        return 0;
    return round_significant(fmax(problem->lo, floor(problem->centre)) + 0.5 + index, 6);
}

static void draw_prior(Problem *problem) {
    enum { SINGLE, TRUNCATED, MIXTURE, SPIKE_AND_SLAB, DISCRETE };
    int shape = (int)DRAW_FROM(SINGLE, SINGLE, TRUNCATED, MIXTURE, SPIKE_AND_SLAB, DISCRETE);
    if (problem->likelihood->domain == DOMAIN_WINDOW)
        shape = SINGLE;
    problem->component_count = shape == DISCRETE ? MAX_COMPONENTS : shape >= MIXTURE ? 2 : 1;
    for (int k = 0; k < problem->component_count; k++) {
        bool is_atom = shape == DISCRETE || (shape == SPIKE_AND_SLAB && k == 1);
        problem->components[k] =
            is_atom ? (PriorComponent){NULL, 0.25, draw_atom(problem, shape == DISCRETE ? k : 0), 0}
                    : draw_continuous_component(problem);
    }
    if (problem->component_count == 2) {
        problem->components[0].weight = DRAW_FROM(0.5, 0.25, 0.9);
        problem->components[1].weight = round_significant(1 - problem->components[0].weight, 2);
    }
    problem->is_truncated = shape == TRUNCATED;
    if (shape != TRUNCATED)
        return;
    bool is_unit = problem->likelihood->domain == DOMAIN_UNIT;
    double cut = is_unit ? DRAW_FROM(0.2, 0.5, 0.9)
                         : round_significant(problem->centre + DRAW_FROM(0, 0.5, 2), 4);
    *(draw_index(2) ? &problem->lo : &problem->hi) = cut;
}

static void draw_range(Problem *problem) {
    switch (problem->likelihood->domain) {
    case DOMAIN_UNIT:
        problem->hi = 1;
        problem->centre = DRAW_FROM(0, 0.1, 0.3, 0.5, 0.8, 1);
        break;
    case DOMAIN_POSITIVE:
        problem->hi = INFINITY;
        problem->centre = DRAW_FROM(0.1, 0.7, 1, 3, 12);
        break;
    case DOMAIN_REAL:
        problem->lo = -INFINITY;
        problem->hi = INFINITY;
        problem->centre = DRAW_FROM(-4, 0, 0, 1.5, 6, 170);
        break;
    default:
        problem->lo = DRAW_FROM(0.5, 1, 2);
        problem->hi = DRAW_FROM(8, 12, 20);
        problem->centre = draw_between(problem->lo, problem->hi);
    }
}

Problem draw_random_problem(void) {
    int count = 0;
    const Likelihood *likelihoods = list_likelihoods(&count);
    Problem problem = {.likelihood = &likelihoods[draw_index(count)]};
    problem.constant = problem.likelihood->constants[draw_index(3)];
    draw_range(&problem);
    draw_prior(&problem);
    bool is_irregular = problem.likelihood->domain == DOMAIN_WINDOW;
    problem.row_count =
        (int)(is_irregular ? DRAW_FROM(3, 8, 15, 30, MAX_ROWS) : DRAW_FROM(1, 1, 2, 3, 5, 12));
    for (int row = 0; row < problem.row_count; row++) {
        double x = problem.x[row] = round_significant(draw_between(0.1, is_irregular ? 20 : 3), 3);
        problem.y[row] =
            round_significant(problem.likelihood->draw(x, problem.constant, problem.centre), 4);
    }
    return problem;
}

static const char *format_component(const PriorComponent *component, bool is_symbolic) {
    if (!component->family)
        return format_text("Point(%.10g)", component->a);
    if (is_symbolic)
        return format_text("%s(a, b)", component->family->name);
    return format_text("%s(%.10g, %.10g)", component->family->name, component->a, component->b);
}

const char *format_model(const Problem *problem, bool is_symbolic) {
    const char *prior = format_component(problem->components, is_symbolic);
    if (problem->component_count > 1)
        prior = format_text("%g*%s", problem->components[0].weight, prior);
    for (int k = 1; k < problem->component_count; k++)
        prior = format_text("%s + %g*%s", prior, problem->components[k].weight,
                            format_component(&problem->components[k], false));
    if (problem->is_truncated)
        prior = format_text("%s on (%.10g, %.10g)", prior, problem->lo, problem->hi);
    const char *text = problem->likelihood->text, *marker = strchr(text, '#');
    const char *assumption = problem->likelihood->domain == DOMAIN_WINDOW
                                 ? format_text("assume t in [%g, %g]\n", problem->lo, problem->hi)
                             : is_symbolic && problem->constant > 0 ? "assume c > 0\n"
                                                                    : "";
    return format_text("%slikelihood y[i] | t ~ %.*s%s%s\nprior t ~ %s", assumption,
                       (int)(marker - text), text,
                       is_symbolic ? "c" : format_text("%g", problem->constant), marker + 1, prior);
}

const char *format_observations(const Problem *problem) {
    const char *y = format_list(problem->row_count, problem->y);
    if (!strstr(problem->likelihood->text, "x[i]"))
        return format_text("observe y = %s", y);
    return format_text("observe x = %s, y = %s", format_list(problem->row_count, problem->x), y);
}

const char *format_bindings(const Problem *problem) {
    return format_text(
        "let a = %.10g; let b = %.10g; let c = %g; let n = %d; let x = %s; let y = %s",
        problem->components[0].a, problem->components[0].b, problem->constant, problem->row_count,
        format_list(problem->row_count, problem->x), format_list(problem->row_count, problem->y));
}

double compute_log_likelihood(const Problem *problem, double t) {
    double total = 0;
    for (int row = 0; row < problem->row_count; row++)
        total += problem->likelihood->log_density(problem->y[row], problem->x[row],
                                                  problem->constant, t);
    return isnan(total) ? -INFINITY : total;
}

double compute_prior_density(const Problem *problem, double t) {
    double total = 0;
    for (int k = 0; k < problem->component_count; k++) {
        const PriorComponent *component = &problem->components[k];
        if (component->family)
            total += component->weight * component->family->density(t, component->a, component->b);
    }
    return total;
}
