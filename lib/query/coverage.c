// Simulates samples of increasing size, and counts how often the credible interval contains the
// true value.
#include "query/consistency.h"

#include "eval/program.h"
#include "inference/exact/posterior.h"
#include "model/observations.h"
#include "numeric/quadrature/density.h"
#include "numeric/quadrature/pooled_cdf.h"
#include "query/query.h"
#include "query/sampler.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <assert.h>
#include <math.h>

// Quadrature tolerance, sufficient to compare the true value with an interval endpoint.
static const double COVERAGE_TOLERANCE = 1e-5;

typedef struct {
    const ConsistencyProblem *problem;
    Expr true_value;
    double level;
    const Distribution *posterior; // symbolic; NULL unless it is proper for every sample
    Expr cdf_at_true_value; // symbolic P(θ ≤ true_value | y); NULL unless the family is known
    int size;               // of the samples being drawn
    Expr sample;            // the column of the current sample
    int search_count;       // posteriors of this size that had a full mode search
    bool is_multimodal;     // if set, every further posterior gets a full mode search
} CoverageSimulation;

// Returns the `count` values of all the samples of one size, or NULL.
static double *draw_values(Sampler *sampler, size_t count, RandomGenerator *random) {
    double *values = NEW_DOUBLES(count);
    for (size_t k = 0; k < count; k++)
        if (!sampler_draw(sampler, random, &values[k]) || isinf(values[k]))
            return set_unable_error(
                "A simulated observation is too large for a floating-point number.");
    return values;
}

// Returns the posterior given `sample`, or NULL if it is improper.
static const Distribution *compute_sample_posterior(const CoverageSimulation *simulation) {
    const ConsistencyProblem *problem = simulation->problem;
    const Model *model = problem->model;
    if (problem->is_trial_count)
        model = model_set_constant(model, problem->size, ex_int(simulation->size));
    assert(simulation->sample);
    Batch batch = {.kind = BATCH_VALUES, .rows = simulation->sample->column->count};
    batch.names = exprs_create_single(problem->likelihood->variable);
    batch.columns = exprs_create_single(simulation->sample);
    model = model ? model_add_batch(model, 0, batch) : NULL;
    const Distribution *posterior = model ? model_compute_posterior(model, NULL) : NULL;
    return posterior && posterior->propriety.finite != NO ? posterior : NULL;
}

static Expr substitute_sample(const CoverageSimulation *simulation, Expr e) {
    const ConsistencyProblem *problem = simulation->problem;
    Expr names[] = {problem->likelihood->variable, problem->size};
    Expr data = problem->is_trial_count ? column_get_value(simulation->sample->column, 0)
                                        : simulation->sample;
    Expr values[] = {data, ex_int(simulation->size)};
    return ex_substitute_bound(e, 2, names, values);
}

static double evaluate_as_double(Expr e) {
    Program *program = program_compile(e, 0, NULL);
    return program ? program_run(program, NULL) : NAN;
}

// Rewrite callback: evaluates a statistic in double precision, since exact arithmetic would
// dominate the running time.
static Expr round_statistic(Expr e) {
    return ex_is_reduction(e) && !(e->flags & CONTAINS_SYMBOL) ? ex_real(evaluate_as_double(e)) : e;
}

static Density *create_density(CoverageSimulation *simulation, Expr kernel, Variable theta) {
    enum { MIN_FULL_SEARCHES = 3 };
    if (!simulation->is_multimodal && simulation->search_count++ >= MIN_FULL_SEARCHES)
        return density_create_nested(kernel, theta, COVERAGE_TOLERANCE);
    Density *density = density_create_with_tolerance(kernel, theta, COVERAGE_TOLERANCE);
    if (density && !simulation->is_multimodal)
        simulation->is_multimodal = density_find_modes(density).count > 1;
    return density;
}

// Returns P(θ ≤ true_value | sample) by quadrature of the symbolic kernel, which avoids deriving
// each posterior. Returns NaN on failure.
static double integrate_posterior_cdf(CoverageSimulation *simulation) {
    Variable theta = simulation->posterior->variables[0];
    theta.range.lo = substitute_sample(simulation, theta.range.lo);
    theta.range.hi = substitute_sample(simulation, theta.range.hi);
    Expr kernel = substitute_sample(simulation, simulation->posterior->kernel);
    kernel = ex_rewrite_nodes(kernel, round_statistic);
    Density *density = ex_is_valid(kernel) ? create_density(simulation, kernel, theta) : NULL;
    if (!density)
        return NAN;
    Estimate mass = density_estimate_interval_mass(density, -INFINITY,
                                                   evaluate_numeric(simulation->true_value));
    return mass.converged ? mass.value : NAN;
}

// Returns P(θ ≤ true_value | sample), or NaN if the posterior is improper.
static double compute_posterior_cdf(CoverageSimulation *simulation) {
    if (simulation->cdf_at_true_value)
        return evaluate_as_double(substitute_sample(simulation, simulation->cdf_at_true_value));
    double mass = simulation->posterior ? integrate_posterior_cdf(simulation) : NAN;
    if (!isnan(mass))
        return mass;
    const Distribution *posterior = compute_sample_posterior(simulation);
    Expr event = ex_less_equal(simulation->problem->parameter.symbol, simulation->true_value);
    return posterior ? evaluate_numeric(dist_compute_probability(posterior, event)) : NAN;
}

static void set_sample(CoverageSimulation *simulation, Points sample) {
    const char *name = simulation->problem->likelihood->variable->name;
    size_t rows = (size_t)sample.count;
    simulation->sample =
        ex_column(column_from_doubles(name, rows, COPY_ARRAY(sample.items, rows, 0)));
}

// Returns whether the interval of `sample` contains the true value; UNKNOWN if it is improper.
static Truth test_coverage(CoverageSimulation *simulation, Points sample) {
    set_sample(simulation, sample);
    double cdf = compute_posterior_cdf(simulation);
    return isnan(cdf) ? UNKNOWN : fabs(cdf - 0.5) <= simulation->level / 2 ? YES : NO;
}

static Expr substitute_current_sample(Expr e, const void *simulation) {
    return substitute_sample(simulation, e);
}

// Returns the posterior given the current sample, or NULL if it is improper. A kernel that is
// proper for every sample need not be derived again.
static const Distribution *get_shown_posterior(const CoverageSimulation *simulation) {
    const Distribution *general = simulation->posterior;
    if (!dist_is_kind(general, DIST_KERNEL) || general->density ||
        simulation->problem->is_trial_count || !ex_contains_node(general->kernel, ex_is_reduction))
        return compute_sample_posterior(simulation);
    return dist_map_exprs(general, substitute_current_sample, simulation);
}

// Returns bounds that all samples of `values` can share, or NULL if the model allows none.
static PooledCdf *create_pool(const CoverageSimulation *simulation, const Distribution *dist,
                              Points values) {
    const ConsistencyProblem *problem = simulation->problem;
    const Model *model = problem->model;
    if (simulation->cdf_at_true_value || model_compute_loglik(model).support != ex_bool(true))
        return NULL;
    const Distribution *prior = model_compute_prior(model);
    Expr kernel = prior->kernel, density = dist->density;
    if (problem->is_trial_count) {
        kernel = ex_substitute(kernel, problem->size, ex_int(simulation->size));
        density = ex_substitute(density, problem->size, ex_int(simulation->size));
    }
    return pooled_cdf_create(&(PooledProblem){kernel, model->priors[0].rule != RULE_NONE, density,
                                              dist->variables[0].symbol, prior->variables[0],
                                              evaluate_numeric(simulation->true_value), values});
}

static bool simulate_sample_size(CoverageSimulation *simulation, int sample_count,
                                 RandomGenerator *random, CoverageResult *result) {
    // The pool is abandoned once it has left this many more samples undecided than decided.
    enum { MAX_EXCESS_FAILURES = 3 };
    const ConsistencyProblem *problem = simulation->problem;
    Expr names[] = {problem->parameter.symbol, problem->size};
    Expr values[] = {simulation->true_value, ex_int(result->size)};
    const Distribution *dist = model_bind_dist(problem->model, problem->likelihood->dist);
    Sampler *sampler = sampler_create(
        dist_substitute(dist, problem->is_trial_count ? 2 : 1, names, values), (ExprList){0});
    int rows = problem->is_trial_count ? 1 : result->size, excess_failures = 0;
    double *draws = sampler ? draw_values(sampler, (size_t)rows * sample_count, random) : NULL;
    simulation->size = result->size;
    simulation->search_count = 0;
    PooledCdf *pool = NULL;
    for (int k = 0; k < sample_count && draws; k++) {
        if (!budget_poll_interrupt("Simulating", (double)k / sample_count))
            return false;
        Points sample = {rows, draws + (size_t)k * rows};
        if (k == 0) {
            set_sample(simulation, sample);
            result->posterior = get_shown_posterior(simulation);
            // A posterior may be improper for every sample, with tails too light for the bounds.
            if (result->posterior && result->posterior->propriety.finite == YES)
                pool = create_pool(simulation, dist, (Points){rows * sample_count, draws});
        }
        Truth is_covered = pool && excess_failures < MAX_EXCESS_FAILURES
                               ? pooled_cdf_is_central(pool, sample, (1 - simulation->level) / 2)
                               : UNKNOWN;
        excess_failures += is_covered == UNKNOWN ? 1 : -1;
        if (is_covered == UNKNOWN)
            is_covered = test_coverage(simulation, sample);
        if (has_error())
            return false;
        result->proper_count += is_covered != UNKNOWN;
        result->covered_count += is_covered == YES;
    }
    return !has_error();
}

bool simulate_coverage(const ConsistencyProblem *problem, Expr true_value, double level,
                       int sample_count, RandomGenerator *random, int result_count,
                       CoverageResult *results) {
    const Distribution *prior = model_compute_prior(problem->model);
    if (!prior)
        return false;
    if (!prior->kernel || problem->parameter.range.is_integer)
        return set_error("Intervals need a prior with a density, and this one has point masses.");
    CoverageSimulation simulation = {problem, true_value, .level = level};
    const Distribution *dist = problem->size ? model_compute_posterior(problem->model, NULL) : NULL;
    if (error_recover_from(ERRORS_REJECTED) && dist && dist->kernel &&
        dist->propriety.finite == YES)
        simulation.posterior = dist;
    Expr cdf = get_family_cdf(simulation.posterior);
    if (simulation.posterior && cdf) {
        Variable theta = dist->variables[0];
        cdf = ex_if(range_to_condition(theta.range, theta.symbol), cdf, ex_int(0));
        simulation.cdf_at_true_value = ex_substitute(cdf, theta.symbol, true_value);
    }
    for (int k = 0; k < result_count; k++)
        if (!simulate_sample_size(&simulation, sample_count, random, &results[k]))
            return false;
    return true;
}
