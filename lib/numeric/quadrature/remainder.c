// Bounds the mass beyond the last panel by upper Riemann sums. Between two check points the
// certified function has no interior peak, so its larger end value bounds it.
#include "numeric/quadrature/panels_internal.h"

enum { MAX_SAMPLES = 200 }; // with more, further panels cost less than the bound

typedef struct {
    double w, x;       // `w` is measured in the direction of the search
    double log_value;  // of the certified function
    double log_factor; // of the polynomial weight that the certificate omits, or 0
} RemainderSample;

typedef struct {
    const QuadratureState *state;
    int direction;
    int samples_left;
} RemainderSearch;

// A `log_value` that is undefined or has overflowed counts as no mass, as in the mode search.
static RemainderSample create_sample(const QuadratureState *state, double w, double x,
                                     double log_value) {
    RemainderSample sample = {w, x, log_value < INFINITY ? log_value : -INFINITY, 0};
    if (state->weight && state->certificate->omits_weight)
        sample.log_factor =
            evaluate_log_integrand(state->weight->function, x, 0, SEARCH_ACCURACY).log;
    return sample;
}

static RemainderSample evaluate_sample(RemainderSearch *search, double w) {
    const QuadratureState *state = search->state;
    double x = transform_to_x(&state->region->transform, search->direction * w);
    LogValue value = evaluate_in_region(state->partition, state->region, search->direction * w, x,
                                        SEARCH_ACCURACY);
    if (state->weight && !state->certificate->omits_weight && value.log > -INFINITY)
        value.log += evaluate_log_integrand(state->weight->function, x, 0, SEARCH_ACCURACY).log;
    search->samples_left--;
    return create_sample(state, w, x, value.log);
}

// Returns the w of the outermost subinterval from `inner` to `outer` whose mass may be significant,
// or 0 if there is none.
static double search_gap(RemainderSearch *search, RemainderSample inner, RemainderSample outer) {
    double log_max_value = get_log_negligible_mass(search->state) - log(fabs(outer.x - inner.x)) -
                           fmax(inner.log_factor, outer.log_factor);
    if (!(fmax(inner.log_value, outer.log_value) > log_max_value))
        return 0;
    double w = fmin((inner.w + outer.w) / 2, 2 * inner.w + search->state->region->width);
    // Bisection helps only if the bound is far above the mass.
    bool is_tight = fmin(inner.log_value, outer.log_value) > log_max_value && outer.w - inner.w < 1;
    if (is_tight || search->samples_left <= 0 || !(inner.w < w && w < outer.w))
        return outer.w;
    RemainderSample middle = evaluate_sample(search, w);
    double end = search_gap(search, middle, outer);
    return end > 0 ? end : search_gap(search, inner, middle);
}

// Returns whether the mass beyond `start` is negligible if the log integrand is concave, and so
// lies below the extension of its chord from the mode.
static bool is_concave_tail_negligible(const QuadratureState *state, RemainderSample start) {
    const ModeRegion *region = state->region;
    double drop = region->log_peak - state->partition->log_offset - start.log_value;
    return drop > 1 && start.log_value + start.log_factor +
                               log(fabs(start.x - region->transform.centre) / drop) <
                           get_log_negligible_mass(state);
}

double find_mass_end(const QuadratureState *state, double start, double limit, int direction) {
    const Certificate *certificate = state->certificate;
    const VariableTransform *transform = &state->region->transform;
    if (!certificate->cover || start >= limit || (certificate->is_partial && !certificate->count))
        return start;
    RemainderSearch search = {state, direction, MAX_SAMPLES};
    RemainderSample first = evaluate_sample(&search, start);
    // Only a log-concave integrand has no check points.
    if (!certificate->count && is_concave_tail_negligible(state, first))
        return start;
    double x = transform_to_x(transform, direction * limit);
    // A sampled factor is not evaluated beyond the last check point.
    bool is_open = certificate->is_partial;
    RemainderSample outer = is_open || isinf(direction < 0 ? state->region->lo : state->region->hi)
                                ? create_sample(state, limit, x, -INFINITY)
                                : evaluate_sample(&search, limit);
    for (int k = certificate_find_point(certificate, x) - (direction > 0);
         0 <= k && k < certificate->count && direction * (certificate->points[k].x - first.x) > 0;
         k -= direction) {
        const CheckPoint *point = &certificate->points[k];
        RemainderSample inner =
            create_sample(state, direction * transform_to_w(transform, point->x), point->x,
                          point->value.log + state->certificate_shift);
        double end = is_open ? 0 : search_gap(&search, inner, outer);
        if (end > 0)
            return end;
        outer = inner;
        is_open = false;
    }
    return is_open ? start : fmax(search_gap(&search, first, outer), start);
}
