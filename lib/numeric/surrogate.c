// Lazy piecewise Chebyshev interpolation of an expensive function.
#include "numeric/surrogate.h"

#include "eval/log_integrand.h"
#include "numeric/chebyshev.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <math.h>

enum { FIRST_DEGREE = 16 };
static const double MIN_SEGMENT_WIDTH = 1.0 / 64;

// A subinterval of w: evaluated directly, fitted (`degree` > 0), or split into `halves`.
typedef struct FitSegment {
    double lo, hi;
    int call_count, degree;
    double coefficients[CHEBYSHEV_MAX_DEGREE + 1];
    struct FitSegment *halves;
} FitSegment;

struct Surrogate {
    RealFunction f;
    VariableTransform transform;
    SurrogateOptions options;
    PointTable segments; // of the initial width, keyed by lower bound
};

Surrogate *surrogate_create(RealFunction f, VariableTransform transform, SurrogateOptions options) {
    return COPY(&(Surrogate){f, transform, .options = options});
}

static bool fit_segment(const Surrogate *surrogate, FitSegment *segment) {
    double values[CHEBYSHEV_MAX_DEGREE + 1], half_width = (segment->hi - segment->lo) / 2;
    for (int degree = FIRST_DEGREE; degree <= CHEBYSHEV_MAX_DEGREE; degree *= 2) {
        int stride = CHEBYSHEV_MAX_DEGREE / degree;
        for (int k = 0; k <= CHEBYSHEV_MAX_DEGREE; k += stride) {
            if (degree > FIRST_DEGREE && k % (2 * stride) == 0)
                continue;
            double w = segment->lo + half_width * (1 + chebyshev_get_node(k));
            values[k] = evaluate_real(surrogate->f, transform_to_x(&surrogate->transform, w));
            if (!isfinite(values[k])) {
                error_recover_from(ERRORS_REJECTED); // the caller did not request this point
                return false;
            }
        }
        chebyshev_fit(degree, values, segment->coefficients);
        if (chebyshev_estimate_error(degree, segment->coefficients) <=
            surrogate->options.absolute_tolerance +
                surrogate->options.relative_tolerance *
                    fabs(values[CHEBYSHEV_MAX_DEGREE] - values[0])) {
            segment->degree = degree;
            return true;
        }
    }
    return false;
}

static FitSegment *find_segment(Surrogate *surrogate, double w) {
    double width = surrogate->options.segment_width, lo = width * floor(w / width);
    void **slot = point_table_get_slot(&surrogate->segments, lo);
    if (!*slot) {
        FitSegment unit = {lo, .hi = lo + width};
        *slot = COPY(&unit);
    }
    FitSegment *segment = *slot;
    while (segment->halves)
        segment = &segment->halves[w >= segment->halves[1].lo];
    return segment;
}

double surrogate_look_up(Surrogate *surrogate, double x, bool is_counted) {
    double w = transform_to_w(&surrogate->transform, x) + 0.0; // −0 would be a second key for 0
    if (!isfinite(w) || has_error())
        return NAN;
    FitSegment *segment = find_segment(surrogate, w);
    double width = segment->hi - segment->lo;
    if (is_counted && segment->call_count++ == surrogate->options.calls_before_fit &&
        !fit_segment(surrogate, segment) && width > MIN_SEGMENT_WIDTH) {
        segment->halves = NEW_ARRAY(FitSegment, 2);
        segment->halves[0] = (FitSegment){segment->lo, .hi = segment->lo + width / 2};
        segment->halves[1] = (FitSegment){segment->lo + width / 2, .hi = segment->hi};
    }
    if (!segment->degree)
        return NAN;
    return chebyshev_evaluate(segment->degree, segment->coefficients,
                              2 * (w - segment->lo) / width - 1);
}

double surrogate_evaluate(Surrogate *surrogate, double x) {
    double fitted = surrogate_look_up(surrogate, x, true);
    return isnan(fitted) ? evaluate_real(surrogate->f, x) : fitted;
}
