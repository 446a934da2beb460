// Fits a Chebyshev polynomial to the integrand on a panel, and bisects the panel until one fits.
#include "numeric/chebyshev.h"
#include "numeric/quadrature/panels_internal.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <assert.h>
#include <float.h>

enum { NODE_COUNT = CHEBYSHEV_MAX_DEGREE + 1, MAX_DEPTH = 48 };
static const double INWARD_SHIFT = 1e-13; // of an endpoint or undefined node, in half-widths

typedef struct {
    double x[NODE_COUNT], w[NODE_COUNT];
    double w_error[NODE_COUNT]; // due to the rounding of x
    LogValue logs[NODE_COUNT];
    double values[NODE_COUNT], coefficients[NODE_COUNT];
    double noise, undefined_error;
    double log_max_undefined; // the largest log integrand at which the weight is undefined
} PanelSamples;

// Returns `value`, the unweighted integrand at `x`, times the weight.
static LogValue apply_weight_at(const QuadratureState *state, LogValue value, double x) {
    // The weight may be large, so allow for it in the test for underflow.
    if (state->weight && value.log > 10 * UNDERFLOW_LOG)
        value = multiply_log_values(
            value, evaluate_log_integrand(state->weight->function, x, 0, state->tolerance / 4));
    else if (state->weight && value.log < 0)
        value.log = -INFINITY;
    return value;
}

LogValue evaluate_weighted(const QuadratureState *state, double w, double x, double jacobian) {
    LogValue value =
        evaluate_in_region(state->partition, state->region, w, x, state->tolerance / 4);
    value.log += log(jacobian);
    return apply_weight_at(state, value, x);
}

static bool is_defined(LogValue value) {
    return value.log == -INFINITY || (value.log < INFINITY && !isnan(value.sign));
}

double panel_get_node(const Panel *panel, int k) {
    double half_width = (panel->outer - panel->inner) / 2;
    return k == CHEBYSHEV_MAX_DEGREE ? panel->outer
                                     : panel->inner + half_width * (1 + chebyshev_get_node(k));
}

static void store_sample(PanelSamples *samples, int k, double w, CheckPoint node, double jacobian) {
    samples->x[k] = node.x;
    samples->w[k] = w;
    samples->w_error[k] = 2 * DBL_EPSILON * (fabs(node.x) / jacobian + fabs(w));
    samples->logs[k] = node.value;
}

// Evaluates node `k` of the unweighted panel `base` into `samples`, from its stored value. Returns
// false if it has none, or if sample_node would move the node.
static bool reuse_node(const QuadratureState *state, const Panel *base, PanelSamples *samples,
                       int k) {
    int stride = CHEBYSHEV_MAX_DEGREE / base->degree;
    if (k % stride || (k % CHEBYSHEV_MAX_DEGREE == 0 && state->breakpoints.count))
        return false;
    CheckPoint node = base->nodes[k / stride];
    node.value = apply_weight_at(state, node.value, node.x);
    store_sample(samples, k, panel_get_node(base, k), node,
                 transform_get_jacobian(&state->region->transform, node.x));
    return is_defined(node.value);
}

// Evaluates node `k` of `panel` into `samples`. An endpoint is moved slightly inward to stay on one
// side of a discontinuity, as is a node where the integrand is undefined.
static void sample_node(const QuadratureState *state, const Panel *panel, PanelSamples *samples,
                        int k) {
    const VariableTransform *transform = &state->region->transform;
    double half_width = (panel->outer - panel->inner) / 2;
    double w = panel_get_node(panel, k);
    double x = transform_to_x(transform, w), jacobian = transform_get_jacobian(transform, x);
    double inward = (2 * k < CHEBYSHEV_MAX_DEGREE) == (half_width > 0) ? 1 : -1;
    double offset = inward * (4 * DBL_EPSILON * (fabs(x) + jacobian * fabs(w)) +
                              INWARD_SHIFT * jacobian * fabs(half_width));
    if (k % CHEBYSHEV_MAX_DEGREE == 0 && state->breakpoints.count) {
        x += offset;
        jacobian = transform_get_jacobian(transform, x);
    }
    LogValue value = evaluate_weighted(state, w, x, jacobian);
    if (!(value.log < INFINITY) && !state->partition->integrand->is_expensive)
        value = evaluate_weighted(state, w, x + offset, jacobian);
    if (state->weight && !is_defined(value)) {
        LogValue base = evaluate_in_region(state->partition, state->region, w, x, SEARCH_ACCURACY);
        samples->log_max_undefined = fmax(samples->log_max_undefined, base.log + log(jacobian));
    }
    store_sample(samples, k, w, (CheckPoint){x, value}, jacobian);
}

// Scales `samples` by their maximum, and estimates their rounding noise and the error due to
// undefined values.
static void scale_samples(Panel *panel, PanelSamples *samples, int stride) {
    panel->log_scale = -INFINITY;
    for (int k = 0; k < NODE_COUNT; k += stride)
        if (is_defined(samples->logs[k]) && samples->logs[k].log > panel->log_scale)
            panel->log_scale = samples->logs[k].log;
    samples->noise = samples->undefined_error = 0;
    for (int k = 0; k < NODE_COUNT; k += stride) {
        LogValue value = samples->logs[k];
        double size =
            is_defined(value) && value.log > -INFINITY ? exp(value.log - panel->log_scale) : 0;
        samples->values[k] = size > 0 ? copysign(size, value.sign) : 0;
        double noise = size > 0 ? size * (value.error + DBL_EPSILON * (4 + fabs(value.log))) : 0;
        if (k) {
            double previous = samples->values[k - stride],
                   step = samples->w[k] - samples->w[k - stride];
            noise += fabs((samples->values[k] - previous) / step) * samples->w_error[k];
            if (is_defined(value) != is_defined(samples->logs[k - stride]))
                samples->undefined_error += size + fabs(previous);
        }
        samples->noise = noise > samples->noise ? noise : samples->noise;
    }
}

// Returns whether the polynomial of `panel` matches the check points inside it, so that no feature
// lies between its nodes.
static bool matches_check_points(const QuadratureState *state, const Panel *panel,
                                 const PanelSamples *samples) {
    // Values that are all rounding error have infinite noise, but are still about as large as it.
    const double max_noise = 10;
    const Certificate *certificate = state->certificate;
    if (!certificate->count)
        return true;
    double inner = panel_to_x(panel, panel->inner), outer = panel_to_x(panel, panel->outer);
    double half_width = (panel->outer - panel->inner) / 2;
    double margin =
        4 * (samples->w_error[0] + samples->w_error[CHEBYSHEV_MAX_DEGREE]) / fabs(half_width) +
        4 * INWARD_SHIFT;
    double log_allowed =
        add_logs(get_log_lower_bound(state) + log(state->tolerance / fabs(half_width)),
                 panel->log_scale + log(panel->error / fabs(half_width) +
                                        fmin(samples->noise, max_noise) + state->tolerance)) +
        log(ERROR_SAFETY);
    for (int k = certificate_find_point(certificate, fmin(inner, outer));
         k < certificate->count && certificate->points[k].x < fmax(inner, outer); k++) {
        const CheckPoint *point = &certificate->points[k];
        double t =
            (transform_to_w(&state->region->transform, point->x) - panel->inner) / half_width - 1;
        LogValue value = point->value;
        if (state->weight && certificate->omits_weight)
            value =
                multiply_log_values(value, evaluate_log_integrand(state->weight->function, point->x,
                                                                  0, SEARCH_ACCURACY));
        double log_value = value.log + state->certificate_shift +
                           log(transform_get_jacobian(&state->region->transform, point->x));
        double unit = fmax(log_value, panel->log_scale);
        if (fabs(t) > 1 - margin || unit < log_allowed)
            continue;
        double actual = log_value > -INFINITY ? copysign(exp(log_value - unit), value.sign) : 0;
        double fitted = chebyshev_evaluate(panel->degree, samples->coefficients, t) *
                        exp(panel->log_scale - unit);
        double error = value.error + DBL_EPSILON * fabs(state->certificate_shift);
        if (fabs(actual - fitted) > exp(log_allowed - unit) + ERROR_SAFETY * fabs(actual) * error)
            return false;
    }
    return true;
}

static FitStatus fit_panel(const QuadratureState *state, Panel *panel, PanelSamples *samples,
                           int degree) {
    int stride = CHEBYSHEV_MAX_DEGREE / degree;
    double half_width = fabs(panel->outer - panel->inner) / 2;
    scale_samples(panel, samples, stride);
    chebyshev_fit(degree, samples->values, samples->coefficients);
    double fit_error = chebyshev_estimate_error(degree, samples->coefficients);
    panel->degree = degree;
    panel->mass = half_width * chebyshev_integrate(degree, samples->coefficients, 1);
    panel->error =
        half_width * fit_error + samples->undefined_error * fmax(half_width, state->region->width);
    if (panel->log_scale == -INFINITY)
        return FIT_CONVERGED;
    double total = exp(get_log_lower_bound(state) - panel->log_scale) + fabs(panel->mass);
    // The integral of a converging fit is far more accurate than the fit, and only the integral of
    // a slice is used.
    const double converging_error = 1e-4, converging_decay = 0.2;
    bool is_converging = chebyshev_estimate_decay(degree, samples->coefficients) < converging_decay;
    bool needs_only_total = state->partition->integrand->is_nested && !state->output &&
                            degree >= 16 && samples->undefined_error == 0 &&
                            fit_error < converging_error && is_converging &&
                            state->tolerance > 10 * NESTED_TOLERANCE;
    if (panel->error <= state->tolerance * total * (needs_only_total ? ERROR_SAFETY : 1))
        return FIT_CONVERGED;
    bool is_noise = fit_error <= 2 * samples->noise && samples->undefined_error == 0;
    return is_noise ? FIT_NOISE_LIMITED : FIT_FAILED;
}

void accept_panel(QuadratureState *state, Panel panel, double absolute, FitStatus status) {
    LogSum part = log_sum_create(panel.log_scale + log(fabs(panel.mass)), panel.mass < 0 ? -1 : 1);
    part.log_absolute = panel.log_scale + log(fmax(absolute, fabs(panel.mass)));
    state->total = log_sum_add(state->total, part);
    double *log_error = status == FIT_FAILED ? &state->log_error : &state->log_noise;
    if (status != FIT_CONVERGED)
        *log_error = add_logs(*log_error, panel.log_scale + log(panel.error));
    if (!state->output)
        return;
    double *coefficients = NEW_DOUBLES(panel.degree + 1);
    for (int k = 0; panel.coefficients && k <= panel.degree; k++)
        coefficients[k] = panel.coefficients[k];
    panel.coefficients = coefficients;
    panel.log_neglected = -INFINITY;
    APPEND(state->output->items, state->output->count, panel);
}

static void record_outer_decay(QuadratureState *state, const PanelSamples *samples) {
    enum { INNER_NODE = CHEBYSHEV_MAX_DEGREE - CHEBYSHEV_MAX_DEGREE / 8 };
    LogValue last = samples->logs[CHEBYSHEV_MAX_DEGREE];
    state->last_log = is_defined(last) ? last.log : -INFINITY;
    state->inner_log = samples->logs[INNER_NODE].log;
    state->last_rate = (state->inner_log - last.log) /
                       fabs(samples->w[CHEBYSHEV_MAX_DEGREE] - samples->w[INNER_NODE]);
}

static double compute_absolute_mass(const Panel *panel, const PanelSamples *samples) {
    int stride = CHEBYSHEV_MAX_DEGREE / panel->degree;
    double positive = 0, negative = 0;
    for (int k = stride; k < CHEBYSHEV_MAX_DEGREE; k += stride)
        *(samples->values[k] < 0 ? &negative : &positive) +=
            fabs(samples->values[k] * (samples->w[k + stride] - samples->w[k - stride])) / 2;
    return positive > 0 && negative > 0 ? positive + negative : 0;
}

// Returns the weight's base panel from `inner` to `outer`, or NULL if there is none with nodes.
static const Panel *find_base_panel(const QuadratureState *state, double inner, double outer) {
    const Panels *base = state->weight ? state->weight->base_panels : NULL;
    for (int k = state->first_base_panel;
         base && k < base->count && base->items[k].region == state->region; k++)
        if (base->items[k].inner == inner && base->items[k].outer == outer && base->items[k].nodes)
            return &base->items[k];
    return NULL;
}

static const CheckPoint *copy_nodes(const PanelSamples *samples, int degree) {
    CheckPoint *nodes = heap_alloc_bytes(sizeof *nodes * (size_t)(degree + 1));
    for (int j = 0, k = 0; j <= degree; j++, k += CHEBYSHEV_MAX_DEGREE / degree)
        nodes[j] = (CheckPoint){samples->x[k], samples->logs[k]};
    return nodes;
}

static void bisect_panel(QuadratureState *state, double inner, double outer, int depth) {
    Panel panel = {state->region, inner, .outer = outer};
    PanelSamples samples = {.log_max_undefined = -INFINITY};
    FitStatus status = FIT_FAILED;
    bool hides_feature = false;
    const Panel *base = depth == 0 ? find_base_panel(state, inner, outer) : NULL;
    int first = base ? base->degree : fabs(outer - inner) < state->region->width ? 8 : 16;
    assert(first > 0 && first <= CHEBYSHEV_MAX_DEGREE);
    for (int degree = first; degree <= CHEBYSHEV_MAX_DEGREE && status == FIT_FAILED; degree *= 2) {
        int stride = CHEBYSHEV_MAX_DEGREE / degree;
        if (!budget_consume((degree == first ? degree : degree / 2) * (state->weight ? 3L : 2L))) {
            state->total.converged = false;
            state->last_log = -INFINITY;
            return;
        }
        for (int k = 0; k < NODE_COUNT; k += stride)
            if ((degree == first || k % (2 * stride)) &&
                !(base && reuse_node(state, base, &samples, k)))
                sample_node(state, &panel, &samples, k);
        status = fit_panel(state, &panel, &samples, degree);
        hides_feature = status != FIT_FAILED && !matches_check_points(state, &panel, &samples);
        status = hides_feature ? FIT_FAILED : status;
    }
    int max_depth = samples.undefined_error > 0 ? MAX_DEPTH / 8 : MAX_DEPTH;
    if (status == FIT_FAILED && depth < max_depth && state->bisections_left > 0) {
        state->bisections_left--;
        // Without this bound, a singular end would be resolved relative to its own tiny mass.
        double min_mass = fabs(panel.mass) - ERROR_SAFETY * panel.error;
        if (min_mass > 0 && !hides_feature)
            state->log_lower_bound =
                fmax(state->log_lower_bound, panel.log_scale + log(min_mass / ERROR_SAFETY));
        bisect_panel(state, inner, (inner + outer) / 2, depth + 1);
        bisect_panel(state, (inner + outer) / 2, outer, depth + 1);
        return;
    }
    state->log_error = hides_feature ? INFINITY : state->log_error;
    state->log_undefined_mass =
        add_logs(state->log_undefined_mass, samples.log_max_undefined + log(fabs(outer - inner)));
    panel.coefficients = samples.coefficients;
    panel.nodes = state->output ? copy_nodes(&samples, panel.degree) : NULL;
    accept_panel(state, panel, compute_absolute_mass(&panel, &samples), status);
    record_outer_decay(state, &samples);
}

void integrate_subinterval(QuadratureState *state, double inner, double outer) {
    bisect_panel(state, inner, outer, 0);
}

double panel_integrate_to(const Panel *panel, double w) {
    if (isinf(panel->outer))
        return (1 - panel_get_tail_fraction(panel, w)) * panel->mass;
    double half_width = (panel->outer - panel->inner) / 2;
    return fabs(half_width) * chebyshev_integrate(panel->degree, panel->coefficients,
                                                  (w - panel->inner) / half_width - 1);
}
