#include "plot/series.h"

#include "eval/program.h"
#include "query/current_distribution.h"
#include "query/numeric_marginal.h"
#include "runtime/heap.h"

#include <math.h>

enum { MAX_PLOTTED_COMPONENTS = 10, MAX_FULL_SUPPORT_WIDTH = 30 };

// The mass is at a pole if the central interval is narrower than this, both absolutely and relative
// to its distance from the upper quantile with probability POLE_TAIL_PROBABILITY.
static const double POLE_WIDTH = 1e-6, POLE_TAIL_PROBABILITY = 1e-3;

bool require_no_free_symbols(Expr e, ExprList variables) {
    ExprList free_symbols = exprs_subtract(ex_find_symbols(e), variables);
    if (free_symbols.count > 0) {
        set_error("A plot needs numbers, and $%m$ has no value.", free_symbols.items[0]);
        return set_error_hint("Replace it with a number, or give it a value with `observe`.");
    }
    return !((e->flags & CONTAINS_REDUCTION) && !(e->flags & CONTAINS_COLUMN)) ||
           set_error("A plot needs numbers, and there are no data yet.");
}

typedef struct {
    Program *log_function;
    Interval support;
    double log_scale;
} CompiledDensity;

static double evaluate_compiled_log(double x, void *context) {
    const CompiledDensity *compiled = context;
    if (x < compiled->support.lo || x > compiled->support.hi)
        return -INFINITY;
    return program_run(compiled->log_function, &x) - compiled->log_scale;
}

static double evaluate_compiled(double x, void *context) {
    return exp(evaluate_compiled_log(x, context));
}

static void *set_undrawable_error(Expr e, Expr symbol) {
    return set_unable_error("$%m$ cannot be drawn as a function of $%m$ alone.", e, symbol);
}

static PlotSeries *create_compiled_series(Expr e, Variable variable, SeriesScale scale,
                                          double log_scale) {
    CompiledDensity *compiled = NEW(CompiledDensity);
    *compiled = (CompiledDensity){program_compile_log(e, 1, &variable.symbol),
                                  range_to_interval(variable.range), log_scale};
    if (!compiled->log_function)
        return set_undrawable_error(e, variable.symbol);
    PlotSeries *series = NEW(PlotSeries);
    *series =
        (PlotSeries){.quantity = variable.symbol, .scale = scale, .support = compiled->support};
    series->graph.function = (RealFunction){
        scale == SCALE_RELATIVE ? evaluate_compiled_log : evaluate_compiled, compiled};
    series->graph.integer = variable.range.is_integer;
    return series;
}

static double evaluate_marginal_pdf(double x, void *marginal) {
    Interval support = marginal_get_support(marginal);
    return x < support.lo || x > support.hi ? 0 : marginal_approximate_pdf(marginal, x);
}

static PlotCurve build_atom_stems(const NumericMarginal *marginal) {
    const Atom *atoms = NULL;
    int count = marginal_get_atoms(marginal, &atoms);
    double *x = NEW_DOUBLES(count + 1), *y = NEW_DOUBLES(count + 1);
    for (int i = 0; i < count; i++) {
        x[i] = atoms[i].x;
        y[i] = atoms[i].mass;
    }
    return (PlotCurve){.kind = CURVE_STEMS, .count = count, .x = x, .y = y};
}

// Returns an empty interval for a vague prior such as Gamma(0.001, 0.001), whose mass is
// concentrated at its pole.
static Interval find_central_interval(NumericMarginal *marginal) {
    Interval support = marginal_get_support(marginal);
    if (marginal_is_integer(marginal) && support.hi - support.lo <= MAX_FULL_SUPPORT_WIDTH)
        return support;
    Interval central = marginal_find_plot_range(marginal);
    double width = central.hi - central.lo;
    bool is_concentrated_at_pole =
        width < POLE_WIDTH &&
        marginal_compute_quantile(marginal, POLE_TAIL_PROBABILITY, true) - central.hi >
            width / POLE_WIDTH;
    return is_concentrated_at_pole ? (Interval){0, 0} : central;
}

static PlotFunction create_marginal_function(NumericMarginal *marginal, const Distribution *dist,
                                             Expr quantity) {
    PlotFunction graph = {{evaluate_marginal_pdf, marginal},
                          marginal_is_integer(marginal),
                          .central_interval = find_central_interval(marginal)};
    int count = dist_count_components(dist);
    // A narrow component could otherwise lie between two sample points.
    for (int k = 0; k < count && count <= MAX_PLOTTED_COMPONENTS && !has_error(); k++) {
        const Distribution *component = dist->components[k].dist;
        bool is_continuous = component->kind != DIST_POINT && !graph.integer;
        NumericMarginal *part = is_continuous ? marginal_create(component, quantity) : NULL;
        if (part)
            APPEND(graph.component_intervals, graph.component_count,
                   marginal_find_plot_range(part));
    }
    return graph;
}

static PlotSeries *create_proper_series(const Distribution *dist, Expr quantity,
                                        const Message *label) {
    NumericMarginal *marginal = marginal_create(dist, quantity);
    if (!marginal)
        return NULL;
    PlotSeries *series = NEW(PlotSeries);
    *series =
        (PlotSeries){label, quantity, SCALE_DENSITY, marginal_get_support(marginal), .dist = dist};
    series->points = build_atom_stems(marginal);
    if (marginal_has_density(marginal))
        series->graph = create_marginal_function(marginal, dist, quantity);
    else // so that no stem is drawn on the plot border
        series->support = (Interval){-INFINITY, INFINITY};
    return has_error() ? NULL : series;
}

static PlotSeries *create_improper_series(const Distribution *dist, Expr quantity,
                                          const Message *label) {
    if (dist->dimension > 1 || dist->variables[0].symbol != quantity || !dist->kernel)
        return set_unable_error("The %p is not known to be proper, so $%m$ has no density to draw.",
                                label, quantity);
    PlotSeries *series =
        create_compiled_series(dist->kernel, dist->variables[0], SCALE_RELATIVE, 0);
    if (series) {
        series->dist = dist;
        series->label = format_message("%p (%sunnormalised)", label,
                                       dist->propriety.finite == NO ? "improper, " : "");
    }
    return series;
}

const Distribution *try_closed_marginal(const Distribution *dist, Expr quantity) {
    if (dist->dimension == 1 || !exprs_has(dist_get_symbols(dist), quantity))
        return dist;
    const Distribution *marginal = dist_marginalize(dist, exprs_create_single(quantity), NULL);
    error_recover_from(ERRORS_REJECTED);
    Expr kernel = marginal ? marginal->kernel : NULL;
    bool is_unevaluated = kernel && kernel->flags & (CONTAINS_INTEGRAL | CONTAINS_INFINITY);
    return marginal && !is_unevaluated ? marginal : dist;
}

PlotSeries *create_dist_series(const Distribution *dist, Expr quantity, const Message *label) {
    dist = try_closed_marginal(dist, quantity);
    if (dist->dimension == 1 && dist->kernel &&
        !require_no_free_symbols(dist->kernel, dist_get_symbols(dist)))
        return NULL;
    return dist->propriety.finite == YES || dist->propriety.condition
               ? create_proper_series(dist, quantity, label)
               : create_improper_series(dist, quantity, label);
}

Expr build_likelihood_expr(const Model *model) {
    if (!model_has_data(model)) {
        set_error("The likelihood cannot be drawn until there are data.");
        return set_error_hint("Give some with `observe`.");
    }
    LogLikelihood log_likelihood = compute_hyper_likelihood(model);
    if (!log_likelihood.log_likelihood)
        return NULL;
    return ex_if(log_likelihood.support, ex_exp(log_likelihood.log_likelihood), ex_int(0));
}

PlotSeries *create_likelihood_series(const Model *model, Variable parameter) {
    Expr likelihood = build_likelihood_expr(model);
    if (!likelihood || !require_no_free_symbols(likelihood, exprs_create_single(parameter.symbol)))
        return NULL;
    parameter.range.lo = model_bind_data(model, parameter.range.lo);
    parameter.range.hi = model_bind_data(model, parameter.range.hi);
    Density *density = density_create(likelihood, parameter);
    bool has_area = density && density_is_finite(density, ex_int(1)) != NO;
    Estimate log_area = has_area ? density_get_log_mass(density) : (Estimate){0};
    PlotSeries *series = create_compiled_series(likelihood, parameter,
                                                log_area.converged ? SCALE_DENSITY : SCALE_RELATIVE,
                                                log_area.converged ? log_area.value : 0);
    if (!series)
        return NULL;
    series->label = format_message("likelihood (scaled)");
    if (log_area.converged)
        series->graph.central_interval = density_find_plot_range(density);
    return series;
}

// Narrows `support` to the interval where `function` is not NaN: log x starts at 0.
static Interval restrict_to_domain(RealFunction function, Interval support) {
    enum { PROBES = 1000 };
    Interval probed = interval_make_finite(support), domain = {INFINITY, -INFINITY};
    for (int i = 0; i <= PROBES; i++) {
        double x = (probed.lo * (PROBES - i) + probed.hi * i) / PROBES;
        if (!isnan(evaluate_real(function, x)))
            domain = (Interval){fmin(domain.lo, x), x};
    }
    if (interval_is_empty(domain))
        return support;
    // More than one probe step, so that a single undefined end point does not move a bound.
    double tolerance = 1.5 * (probed.hi - probed.lo) / PROBES;
    return (Interval){domain.lo > probed.lo + tolerance ? domain.lo : support.lo,
                      domain.hi < probed.hi - tolerance ? domain.hi : support.hi};
}

PlotSeries *create_expr_series(Expr e, Variable variable, const Message *label) {
    if (!require_no_free_symbols(e, exprs_create_single(variable.symbol)))
        return NULL;
    Program *program = program_compile(e, 1, &variable.symbol);
    if (!program)
        return set_undrawable_error(e, variable.symbol);
    PlotFunction graph = {{program_evaluate_at, program}, .integer = variable.range.is_integer};
    PlotSeries *series = NEW(PlotSeries);
    *series = (PlotSeries){label, variable.symbol, SCALE_FORMULA, range_to_interval(variable.range),
                           .graph = graph};
    if (!graph.integer && !(e->flags & (CONTAINS_COLUMN | CONTAINS_INTEGRAL)))
        series->support = restrict_to_domain(graph.function, series->support);
    return series;
}
