// Normalises a density and computes its distribution function and quantiles.
#include "expr/traversal.h"
#include "numeric/chebyshev.h"
#include "numeric/optimize/roots.h"
#include "numeric/quadrature/density_internal.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <float.h>
#include <math.h>

Density *density_create_from_integrand(BoundIntegrand integrand, double tolerance) {
    Density density = {.integrand = integrand, .tolerance = tolerance};
    density.partition = search_integrand(&integrand);
    return COPY(&density);
}

Density *density_create(Expr kernel, Variable variable) {
    return density_create_with_tolerance(kernel, variable, choose_tolerance(kernel));
}

Density *density_create_nested(Expr kernel, Variable x, double tolerance) {
    double lo = evaluate_numeric(x.range.lo), hi = evaluate_numeric(x.range.hi), unused = 1;
    ExprList outer = exprs_create_single(ex_dummy_symbol("unused"));
    Integrand *integrand = integrand_compile(kernel, x.symbol, x.range.is_integer, outer);
    if (!integrand || !(lo < hi))
        return NULL;
    return density_create_from_integrand(integrand_bind(integrand, &unused, lo, hi), tolerance);
}

static Density *create_from_kernel(Expr kernel, Variable x, const Integrand *integrand,
                                   double tolerance, CriticalPoints hints) {
    double lo = evaluate_numeric(x.range.lo), hi = evaluate_numeric(x.range.hi);
    if (!integrand || isnan(lo) || isnan(hi))
        return NULL;
    BoundIntegrand bound = integrand_bind(integrand, NULL, lo, hi);
    if (hints.seeds.count) {
        bound.critical.breaks = points_merge(bound.critical.breaks, hints.breaks, lo, hi);
        bound.critical.kinks = points_merge(bound.critical.kinks, hints.kinks, lo, hi);
        bound.critical.seeds = points_merge(bound.critical.seeds, hints.seeds, lo, hi);
    }
    Density *density = density_create_from_integrand(bound, tolerance);
    density->symbol = x.symbol;
    density->kernel = kernel;
    return density;
}

Density *density_create_with_tolerance(Expr kernel, Variable variable, double tolerance) {
    const Integrand *integrand =
        integrand_compile(kernel, variable.symbol, variable.range.is_integer, (ExprList){0});
    return create_from_kernel(kernel, variable, integrand, tolerance, (CriticalPoints){0});
}

Density *density_create_with_hints(Expr kernel, Variable x, double tolerance,
                                   CriticalPoints hints) {
    return create_from_kernel(kernel, x,
                              integrand_compile_marginal(kernel, x.symbol, x.range.is_integer),
                              tolerance, hints);
}

static LogValue evaluate_log_kernel(void *context, double x, double log_offset, double accuracy) {
    double log = evaluate_real(*(RealFunction *)context, x);
    return (LogValue){log - log_offset, 1, accuracy + DBL_EPSILON * fabs(log)};
}

Density *density_create_from_function(RealFunction log_kernel, Interval support, double guess) {
    LogIntegrand function = {evaluate_log_kernel, COPY(&log_kernel), .is_expensive = true};
    BoundIntegrand bound = {memoize_log_integrand(COPY(&function)), .lo = support.lo,
                            .hi = support.hi};
    if (isfinite(guess))
        points_add(&bound.critical.seeds, guess);
    return density_create_from_integrand(bound, NESTED_TOLERANCE);
}

static void add_cells(Density *density, Panels panels) {
    density->panels = panels;
    int count = density->cell_count = panels.count;
    DensityCell *cells = density->cells = NEW_ARRAY(DensityCell, count + 1);
    for (int k = 0; k < count; k++) {
        const Panel *panel = cells[k].panel = &panels.items[k];
        const VariableTransform *transform = &panel->region->transform;
        double from = fmin(panel->inner, panel->outer), to = fmax(panel->inner, panel->outer);
        cells[k].lo = isinf(from) ? transform->lo : transform_to_x(transform, from);
        cells[k].hi = isinf(to) ? transform->hi : transform_to_x(transform, to);
        cells[k].mass = panel->mass * exp(panel->log_scale - density->mass.log);
    }
    for (TailSide side = LOWER; side <= UPPER; side++) {
        double mass = 0, error = 0;
        for (int k = 0; k < count; k++) {
            DensityCell *cell = &cells[side == LOWER ? k : count - 1 - k];
            const Panel *panel = cell->panel;
            double scale = exp(panel->log_scale - density->mass.log);
            error += panel->error * scale + exp(panel->log_neglected - density->mass.log);
            cell->tail_mass[side] = mass;
            cell->error[side] = error + 4 * DBL_EPSILON * cell->mass;
            mass += cell->mass;
        }
    }
}

bool density_normalize(Density *density) {
    if (density->is_normalised)
        return density->mass.converged;
    Panels panels = {0};
    const double max_negative_mass = 1e-8; // relative; more is not rounding error
    LogSum *mass = &density->mass;
    ModePartition searched = density->partition;
    density->partition = complete_partition(searched, &density->integrand, density->tolerance);
    if (density->integrand.integer)
        *mass = log_sum_scale(sum_series_numeric(&density->integrand, density->tolerance),
                              -density->partition.log_offset);
    else
        *mass = panels_integrate(&density->partition, NULL, density->tolerance, &panels);
    mass->converged &=
        isfinite(mass->log) && mass->sign > 0 && mass->log_absolute - mass->log < max_negative_mass;
    if (mass->converged)
        add_cells(density, panels);
    density->is_normalised = budget_consume(0); // if interrupted, a later statement retries
    if (!density->is_normalised)
        density->partition = searched;
    mass->converged &= density->is_normalised;
    return mass->converged;
}

// Returns an estimate that is not converged, with the error of the normalisation of `density`.
static Estimate describe_failure(const Density *density) {
    return (Estimate){NAN, false, density->mass.relative_error, density->mass.tolerance};
}

Estimate density_get_log_mass(Density *density) {
    bool converged = density_normalize(density);
    return (Estimate){density->mass.log + density->partition.log_offset, converged,
                      density->mass.relative_error, density->mass.tolerance};
}

double density_compute_log_pdf(Density *density, double x) {
    const BoundIntegrand *bound = &density->integrand;
    if (!density_normalize(density))
        return NAN;
    if (x < bound->lo || x > bound->hi || isinf(x) || (bound->integer && x != floor(x)))
        return -INFINITY;
    const ModePartition *partition = &density->partition;
    double accuracy = density->tolerance / 4;
    for (int k = 0; k < partition->count; k++) {
        const ModeRegion *region = &partition->regions[k];
        if (region->fit && region->lo < x && x < region->hi) {
            double w = transform_to_w(&region->transform, x);
            return evaluate_in_region(partition, region, w, x, accuracy).log - density->mass.log;
        }
    }
    LogValue value = evaluate_log_integrand(bound->function, x, partition->log_offset, accuracy);
    return value.log - density->mass.log;
}

static const DensityCell *find_cell(const Density *density, double x) {
    const DensityCell *cell = density->cells, *last = cell + density->cell_count - 1;
    while (cell < last && cell->hi < x)
        cell++;
    return cell;
}

// Returns the log density from the polynomial of the panel that contains `x`, or NaN if its
// relative error there exceeds `accuracy` or the integrand is inexpensive.
static double interpolate_log_pdf(Density *density, double x, double accuracy) {
    if (!density_normalize(density) || !density->cell_count ||
        !density->integrand.function->is_expensive)
        return NAN;
    const DensityCell *cell = find_cell(density, x);
    const Panel *panel = cell->panel;
    if (!(cell->lo < x && x < cell->hi) || isinf(panel->outer))
        return NAN;
    const VariableTransform *transform = &panel->region->transform;
    double half_width = (panel->outer - panel->inner) / 2;
    double t = (transform_to_w(transform, x) - panel->inner) / half_width - 1;
    double value = chebyshev_evaluate(panel->degree, panel->coefficients, t);
    if (!(panel->error < accuracy * value * fabs(half_width)))
        return NAN;
    return log(value / transform_get_jacobian(transform, x)) + panel->log_scale - density->mass.log;
}

double density_interpolate_log_pdf(Density *density, double x) {
    double fitted = interpolate_log_pdf(density, x, 30 * density->tolerance);
    return isnan(fitted) ? density_compute_log_pdf(density, x) : fitted;
}

double density_estimate_pdf(Density *density, double x) {
    const double plot_accuracy = 1e-2; // about the width of a line
    double fitted = interpolate_log_pdf(density, x, plot_accuracy);
    return exp(isnan(fitted) ? density_compute_log_pdf(density, x) : fitted);
}

Estimate density_compute_pdf(Density *density, double x) {
    double pdf = exp(density_compute_log_pdf(density, x));
    return (Estimate){pdf, .converged = !isnan(pdf)};
}

// Returns the probability in `cell` on `side` of `w`.
static double compute_partial_mass(const Density *density, const DensityCell *cell, double w,
                                   TailSide side) {
    const Panel *panel = cell->panel;
    double scale = exp(panel->log_scale - density->mass.log);
    bool outward = (panel->outer > panel->inner) == (side == UPPER);
    if (isinf(panel->outer) && outward)
        return cell->mass * panel_get_tail_fraction(panel, w);
    double inner = scale * panel_integrate_to(panel, w);
    return fmin(fmax(outward ? cell->mass - inner : inner, 0), cell->mass);
}

// Returns the probability on `side` of `x` from the cells, and stores an error bound in `error`.
static double lookup_tail(const Density *density, double x, TailSide side, double *error) {
    const DensityCell *cell = find_cell(density, x);
    *error = cell->error[side];
    if (x <= cell->lo || x >= cell->hi)
        return cell->tail_mass[side] + ((x <= cell->lo) == (side == UPPER) ? cell->mass : 0);
    double mass = compute_partial_mass(density, cell,
                                       transform_to_w(&cell->panel->region->transform, x), side);
    if (isinf(cell->panel->outer) && cell->tail_mass[side] == 0)
        *error *= mass / cell->mass;
    return cell->tail_mass[side] + mass;
}

static bool is_accurate(const Density *density, double value, double error) {
    return value >= BULK_PROBABILITY || error <= 100 * density->tolerance * value;
}

// Returns whether the mass of `part` is negligible relative to e^log_unit. Such logs may have no
// significant digits and appear constant.
static bool is_negligible(const BoundIntegrand *part, double tolerance, double log_unit) {
    ModePartition partition = partition_integrand(part, tolerance);
    return !partition.is_undefined && !partition.is_unbounded &&
           fmax(partition.log_offset + partition.log_mass_estimate,
                partition.certificate.log_offset + partition.certificate.log_omitted_mass) -
                   log_unit <
               UNDERFLOW_LOG;
}

static Estimate integrate_interval(const Density *density, double lo, double hi) {
    BoundIntegrand part = density->integrand;
    part.lo = fmax(part.lo, part.integer ? floor(lo) + 1 : lo);
    part.hi = fmin(part.hi, hi);
    LogSum sum = integrate_bound_integrand(&part, density->tolerance);
    double log_unit = density->mass.log + density->partition.log_offset;
    Estimate mass = log_sum_to_estimate(sum, log_unit);
    // A probability that underflows is exactly 0, whether or not the quadrature converged.
    if (!mass.converged && ((mass.value == 0 && isfinite(sum.log)) ||
                            is_negligible(&part, density->tolerance, log_unit)))
        return (Estimate){0, .converged = true};
    mass.value = fmin(mass.value, 1);
    return mass;
}

Estimate density_compute_interval_mass(Density *density, double lo, double hi) {
    const BoundIntegrand *bound = &density->integrand;
    if (!density_normalize(density) || isnan(lo) || isnan(hi))
        return describe_failure(density);
    if (lo < bound->lo && hi >= bound->hi)
        return (Estimate){1, .converged = true};
    if (lo >= hi || lo >= bound->hi || hi < bound->lo)
        return (Estimate){0, .converged = true};
    if (bound->integer)
        return integrate_interval(density, lo, hi);
    double error = 0, end_error = 0;
    TailSide side =
        lookup_tail(density, lo, LOWER, &error) > 0.5 || hi >= bound->hi ? UPPER : LOWER;
    double value = lookup_tail(density, side == LOWER ? hi : lo, side, &error) -
                   lookup_tail(density, side == LOWER ? lo : hi, side, &end_error);
    return is_accurate(density, value, error) ? (Estimate){fmin(value, 1), .converged = true}
                                              : integrate_interval(density, lo, hi);
}

Estimate density_estimate_interval_mass(Density *density, double lo, double hi) {
    if (density->integrand.integer || !density_normalize(density) || !(lo < hi))
        return density_compute_interval_mass(density, lo, hi);
    double error = 0, below = lookup_tail(density, lo, LOWER, &error);
    return (Estimate){lookup_tail(density, hi, LOWER, &error) - below, .converged = true};
}

Estimate density_compute_cdf(Density *density, double x) {
    return density_compute_interval_mass(density, -INFINITY, x);
}

Estimate density_compute_sf(Density *density, double x) {
    return density_compute_interval_mass(density, x, INFINITY);
}

typedef struct {
    Density *density;
    const DensityCell *cell;
    TailSide side;
    bool converged;
} TailSearch;

static double evaluate_signed_mass(double w, void *context) {
    const TailSearch *search = context;
    double mass = compute_partial_mass(search->density, search->cell, w, search->side);
    return search->side == LOWER ? mass : -mass;
}

static double evaluate_signed_log_tail(double x, void *context) {
    TailSearch *search = context;
    Estimate tail =
        (search->side == LOWER ? density_compute_cdf : density_compute_sf)(search->density, x);
    search->converged &= tail.converged;
    return search->side == LOWER ? log(tail.value) : -log(tail.value);
}

static double lookup_quantile(TailSearch *search, double p, double tolerance) {
    const Density *density = search->density;
    TailSide side = search->side;
    for (int k = 0; k < density->cell_count; k++) {
        search->cell = &density->cells[side == LOWER ? k : density->cell_count - 1 - k];
        if (search->cell->tail_mass[side] + search->cell->mass >= p)
            break;
    }
    if (!search->cell)
        return NAN;
    const Panel *panel = search->cell->panel;
    double mass = p - search->cell->tail_mass[side];
    RootSearch bracket = {fmin(panel->inner, panel->outer), fmax(panel->inner, panel->outer),
                          .guess = NAN, .tolerance = tolerance * panel->region->width};
    double w = invert_increasing((RealFunction){evaluate_signed_mass, search},
                                 side == LOWER ? mass : -mass, bracket);
    return panel_to_x(panel, w);
}

// Returns whether the quantile at `p` is within the integration error of 0.
static bool is_zero_quantile(const Density *density, double p, TailSide side) {
    double error = 0;
    return density->integrand.lo < 0 && 0 < density->integrand.hi &&
           fabs(lookup_tail(density, 0, side, &error) - p) < p * density->tolerance / 4 &&
           is_accurate(density, p, error);
}

static Estimate find_quantile(Density *density, double p, TailSide side) {
    const BoundIntegrand *bound = &density->integrand;
    if (!density_normalize(density) || !(p >= 0 && p <= 1))
        return describe_failure(density);
    if (p > 0.5)
        return find_quantile(density, 1 - p, side == LOWER ? UPPER : LOWER);
    if (p == 0)
        return (Estimate){side == LOWER ? bound->lo : bound->hi, .converged = true};
    TailSearch tail = {density, .side = side, .converged = true};
    RootSearch search = {bound->lo, bound->hi, bound->integer, .guess = NAN};
    if (bound->integer) {
        // Adjust `p` so that a tail equal to it up to rounding error satisfies the search.
        p *= side == LOWER ? 1 - LEVEL_TOLERANCE : 1 + LEVEL_TOLERANCE;
        search.guess =
            density->partition.count ? density->partition.regions[0].transform.centre : NAN;
        search.step = 1;
    } else {
        search.guess = lookup_quantile(&tail, p, 0);
        double error = tail.cell->error[side];
        if (isinf(tail.cell->panel->outer))
            error *= p / tail.cell->mass;
        if (is_zero_quantile(density, p, side))
            return (Estimate){0, .converged = true};
        if (is_accurate(density, p, error))
            return (Estimate){search.guess, .converged = isfinite(search.guess)};
        const ModeRegion *region = tail.cell->panel->region;
        search.step = region->width * transform_get_jacobian(&region->transform, search.guess);
        // If the guess is accurate (`error` < `p`), `search.step` is also the scale of the root.
        search.tolerance = error < p ? density->tolerance * search.step / 100 : 0;
    }
    double x = invert_increasing((RealFunction){evaluate_signed_log_tail, &tail},
                                 side == LOWER ? log(p) : -log(p), search);
    return (Estimate){x, .converged = tail.converged && !isnan(x)};
}

Estimate density_find_quantile(Density *density, double p) {
    return find_quantile(density, p, LOWER);
}

Estimate density_find_upper_quantile(Density *density, double p) {
    return find_quantile(density, p, UPPER);
}

double density_estimate_quantile(Density *density, double p) {
    if (!density_normalize(density) || density->integrand.integer) {
        Estimate exact = density_find_quantile(density, p);
        return exact.converged ? exact.value : NAN;
    }
    TailSearch tail = {density, .side = p > 0.5 ? UPPER : LOWER};
    return lookup_quantile(&tail, fmin(p, 1 - p), density->tolerance);
}

Interval density_find_plot_range(Density *density) {
    // The interval covers all but `outer_tail` on each side, unless that is far beyond
    // `inner_tail`.
    const double outer_tail = 1e-3, inner_tail = 0.02, max_iqr_multiple = 3;
    double lo = density_estimate_quantile(density, inner_tail);
    double hi = density_estimate_quantile(density, 1 - inner_tail);
    double iqr =
        density_estimate_quantile(density, 0.75) - density_estimate_quantile(density, 0.25);
    lo = fmax(density_estimate_quantile(density, outer_tail), lo - max_iqr_multiple * iqr);
    hi = fmin(density_estimate_quantile(density, 1 - outer_tail), hi + max_iqr_multiple * iqr);
    // Extend the interval to a bound of the support that is within `margin`.
    double margin = (hi - lo) / 4;
    double min = density->integrand.lo, max = density->integrand.hi;
    return (Interval){lo - margin < min ? min : lo, hi + margin > max ? max : hi};
}
