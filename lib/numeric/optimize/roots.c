// Root finding by Chandrupatla's method.
#include "numeric/optimize/roots.h"

#include "runtime/budget.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    RealFunction f;
    double target;
    RootSearch search;
} RootEquation;

static FunctionSample sample_equation(const RootEquation *equation, double x) {
    double value = budget_consume(1) ? evaluate_real(equation->f, x) : NAN;
    return (FunctionSample){x, value - equation->target};
}

// Returns the index of `x` in the ordered sequence of all doubles, with 0 at 0.
static int64_t get_double_rank(double x) {
    int64_t bits = 0;
    double magnitude = fabs(x);
    memcpy(&bits, &magnitude, sizeof bits);
    return x < 0 ? -bits : bits;
}

// Returns the median of the doubles between `a` and `b`, so that bisection reaches any magnitude in
// 64 steps.
static double bisect_by_rank(double a, double b) {
    int64_t rank = get_double_rank(a) / 2 + get_double_rank(b) / 2;
    int64_t bits = rank < 0 ? -rank : rank;
    double magnitude = 0;
    memcpy(&magnitude, &bits, sizeof magnitude);
    return rank < 0 ? -magnitude : magnitude;
}

static bool is_between(double x, double a, double b) {
    return fmin(a, b) < x && x < fmax(a, b);
}

// Chandrupatla's rule: returns the fraction of the distance from `a` to `b` given by inverse
// quadratic interpolation, or NaN if the three points make it unsafe.
static double interpolate_fraction(FunctionSample a, FunctionSample b, FunctionSample c) {
    double xi = (a.x - b.x) / (c.x - b.x), phi = (a.value - b.value) / (c.value - b.value);
    if (!(phi * phi < xi && (1 - phi) * (1 - phi) < 1 - xi))
        return NAN;
    return a.value / (b.value - a.value) * c.value / (b.value - c.value) +
           (c.x - a.x) / (b.x - a.x) * a.value / (c.value - a.value) * b.value /
               (c.value - b.value);
}

static double compute_tolerance(const RootEquation *equation, double x) {
    return equation->search.tolerance + equation->search.relative_tolerance * fabs(x);
}

static double choose_trial_point(const RootEquation *equation, FunctionSample a, FunctionSample b,
                                 FunctionSample c, int step) {
    enum { STEPS_BEFORE_RANKS = 6 };
    double fraction = interpolate_fraction(a, b, c), middle = a.x / 2 + b.x / 2, x = middle;
    if (!isnan(fraction)) {
        double min_fraction =
            fmax(compute_tolerance(equation, a.x) / 2, DBL_EPSILON * fabs(a.x)) / fabs(b.x - a.x);
        x = a.x + fmin(fmax(fraction, min_fraction), 1 - min_fraction) * (b.x - a.x);
    } else if (step >= STEPS_BEFORE_RANKS && step % 2) {
        x = bisect_by_rank(a.x, b.x);
    }
    x = equation->search.integer ? floor(x) : x;
    return is_between(x, a.x, b.x) ? x : equation->search.integer ? floor(middle) : middle;
}

// Shrinks the bracket from `a` to `b` around the sign change and returns its nonnegative end, or
// NaN. GSL's solvers are not used because they reject infinite values and bisect only by length.
static double refine_bracket(const RootEquation *equation, FunctionSample a, FunctionSample b) {
    enum { MAX_STEPS = 400 };
    FunctionSample c = a;
    for (int k = 0; k < MAX_STEPS && fabs(a.x - b.x) > compute_tolerance(equation, a.x); k++) {
        double x = choose_trial_point(equation, a, b, c, k);
        if (!is_between(x, a.x, b.x))
            break;
        FunctionSample trial = sample_equation(equation, x);
        if (!(fabs(trial.value) >= equation->search.residual_tolerance))
            return isnan(trial.value) ? NAN : x;
        bool replaces_a = (trial.value < 0) == (a.value < 0);
        c = replaces_a ? a : b;
        b = replaces_a ? b : a;
        a = trial;
    }
    return a.value < 0 ? b.x : a.x;
}

double find_root(RealFunction f, double lo, double hi) {
    RootEquation equation = {.f = f};
    FunctionSample a = sample_equation(&equation, lo), b = sample_equation(&equation, hi);
    if (a.value == 0 || b.value == 0)
        return a.value == 0 ? lo : hi;
    if (isnan(a.value) || isnan(b.value) || (a.value < 0) == (b.value < 0))
        return NAN;
    return refine_bracket(&equation, a, b);
}

static double choose_initial_guess(RootSearch search) {
    double guess = search.guess;
    if (!isfinite(guess))
        guess = isfinite(search.lo + search.hi) ? search.lo / 2 + search.hi / 2
                                                : fmin(fmax(0, search.lo + 1), search.hi - 1);
    return fmin(fmax(search.integer ? floor(guess) : guess, search.lo), search.hi);
}

double invert_increasing(RealFunction f, double target, RootSearch search) {
    RootEquation equation = {f, target, search};
    FunctionSample current = sample_equation(&equation, choose_initial_guess(search));
    double direction = current.value < 0 ? 1 : -1;
    double bound = current.value < 0 ? search.hi : search.lo;
    double last = fmin(fmax(bound, -DBL_MAX), DBL_MAX);
    double step =
        search.step > 0 && isfinite(search.step) ? search.step : fmax(1, fabs(current.x) / 8);
    for (int iteration = 1; !isnan(current.value) && current.x != last; iteration++) {
        double x = current.x + direction * (search.integer ? ceil(step) : step);
        FunctionSample next =
            sample_equation(&equation, direction * x < direction * last ? x : last);
        if (!isnan(next.value) && (next.value < 0) != (current.value < 0))
            return refine_bracket(&equation, next, current);
        current = next;
        step = ldexp(step, iteration);
    }
    return isnan(current.value) ? NAN : bound;
}
