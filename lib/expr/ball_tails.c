// Tail areas in ball arithmetic. The smaller tail is computed directly, so it keeps its relative
// accuracy however small it is.
//
// Arb's incomplete beta and gamma functions integrate numerically at large shapes, which is slow at
// high precision and cannot be interrupted. These series consume the budget term by term, and have
// no cancellation on the side where they are used.
#include "expr/ball.h"

#include "expr/special_functions.h"
#include "runtime/budget.h"

#include <float.h>
#include <math.h>

// Near the centre of a distribution, a series has about √(precision·shape) terms. The limit is
// lower at INITIAL_PRECISION, where the double-precision value is usually sufficient.
enum { MAX_INITIAL_TERMS = 1000, MAX_TERMS = 100000, TERM_COST = 2 };
// Rmath's beta and gamma distribution functions are accurate to at least this many bits.
enum { ESTIMATE_BITS = 40 };

// The series 1 + r₀ + r₀r₁ + ..., with rₙ = z·(p + p_step·n)/(q + q_step·n). Once |rₙ| < 1, the
// remainder from a term t on is at most |t|/(1 − max(|rₙ|, limit)).
typedef struct {
    arb_t z, p, q;
    int p_step, q_step;
    double limit;
} Series;

// Multiplies `result` by the sum of `series`, which is cleared. Returns false if the sum does not
// converge within `max_terms` terms, or is asymptotic and diverges first.
static bool multiply_by_series(arb_t result, Series *series, long max_terms, long precision) {
    arb_t term, ratio, sum;
    arb_init(term), arb_init(ratio), arb_init(sum);
    arb_one(term);
    bool converged = false;
    long error_exponent = -precision;
    for (long n = 1; n <= max_terms && budget_consume(TERM_COST * precision / INITIAL_PRECISION);
         n++) {
        arb_mul(ratio, series->z, series->p, precision);
        arb_div(ratio, ratio, series->q, precision);
        double bound = fabs(ball_to_double(ratio)) + mag_get_d(arb_radref(ratio));
        double margin = 1 - fmax(bound, series->limit) - 4 * DBL_EPSILON; // for rounding
        error_exponent = n == MAX_TERMS ? -ESTIMATE_BITS : error_exponent;
        converged = margin > 0 && ball_is_below(term, ilogb(margin) + error_exponent);
        if (converged || (series->p_step < 0 && margin <= 0))
            break;
        arb_add(sum, sum, term, precision);
        arb_mul(term, term, ratio, precision);
        arb_add_si(series->p, series->p, series->p_step, precision);
        arb_add_si(series->q, series->q, series->q_step, precision);
    }
    arb_add_error_2exp_si(sum, error_exponent);
    arb_mul(result, result, sum, precision);
    arb_clear(term), arb_clear(ratio), arb_clear(sum);
    arb_clear(series->z), arb_clear(series->p), arb_clear(series->q);
    return converged;
}

// A point `x` of the standard Gamma(a) distribution if `b` is NULL, otherwise of Beta(a, b), with
// y = 1 − x and x ≤ 1/2 approximately.
typedef struct {
    arb_srcptr x, y, a, b;
} TailPoint;

// Stores x^a·e^(−x)/Γ(a), or x^a·y^b/B(a, b).
static void enclose_prefactor(arb_t result, TailPoint point, long precision) {
    arb_t term;
    arb_init(term);
    arb_log(result, point.x, precision);
    arb_mul(result, result, point.a, precision);
    arb_lgamma(term, point.a, precision);
    arb_sub(result, result, term, precision);
    if (point.b) {
        arb_lgamma(term, point.b, precision);
        arb_sub(result, result, term, precision);
        arb_add(term, point.a, point.b, precision);
        arb_lgamma(term, term, precision);
        arb_add(result, result, term, precision);
        arb_log(term, point.y, precision);
        arb_mul(term, term, point.b, precision);
    } else {
        arb_neg(term, point.x);
    }
    arb_add(result, result, term, precision);
    arb_exp(result, result, precision);
    arb_clear(term);
}

// Sums the lower tail by a convergent series (DLMF 8.7.1, 8.17.8), or the upper tail by repeated
// integration by parts, which is asymptotic. Returns false if the sum does not converge.
static bool sum_tail(arb_t result, TailPoint point, bool upper, long max_terms, long precision) {
    Series series = {.p_step = upper ? -1 : point.b != NULL, .q_step = !upper || point.b};
    arb_init(series.z), arb_init(series.p), arb_init(series.q);
    enclose_prefactor(result, point, precision);
    arb_div(result, result, upper ? point.x : point.a, precision);
    if (upper) {
        arb_div(series.z, point.b ? point.y : point.x, point.x, precision);
        arb_add_si(series.p, point.a, -1, precision);
        arb_add_si(series.q, point.b ? point.b : point.x, point.b != NULL, precision);
        if (point.b)
            arb_div(result, result, point.b, precision);
    } else {
        arb_set(series.z, point.x);
        arb_one(series.p);
        arb_add_si(series.q, point.a, 1, precision);
        if (point.b) {
            arb_add(series.p, point.a, point.b, precision);
            series.limit = ball_to_double(point.x) + mag_get_d(arb_radref(point.x));
        }
    }
    return multiply_by_series(result, &series, max_terms, precision);
}

static void complement_ball(arb_t result, const arb_t x, long precision) {
    arb_add_si(result, x, -1, precision);
    arb_neg(result, result);
}

// Stores the double-precision value of a tail, with a radius for its error and for the rounding of
// the arguments. Returns false if it underflows.
static bool estimate_tail(arb_t result, TailPoint point, bool upper, BallContext *context) {
    double x = ball_to_double(point.x), a = ball_to_double(point.a), values[2];
    for (int side = 0; side < 2; side++) {
        double shifted = x * (1 + (side ? 4 : -4) * DBL_EPSILON);
        if (point.b)
            values[side] = (upper ? evaluate_pbeta_upper : evaluate_pbeta)(shifted, a,
                                                                           ball_to_double(point.b));
        else
            values[side] = (upper ? evaluate_pgamma_upper : evaluate_pgamma)(shifted, a);
    }
    if (!(fmin(values[0], values[1]) > DBL_MIN / DBL_EPSILON) ||
        arb_rel_accuracy_bits(point.x) < TARGET_BITS)
        return false;
    arb_set_d(result, (values[0] + values[1]) / 2);
    mag_set_d(arb_radref(result), fabs(values[0] - values[1]) + ldexp(values[0], -ESTIMATE_BITS));
    context->has_estimate = true;
    return true;
}

static void enclose_tail(arb_t result, TailPoint point, bool upper, BallContext *context) {
    long precision = context->precision;
    if (!arb_is_positive(point.a) || (point.b && !arb_is_positive(point.b))) {
        arb_indeterminate(result);
        return;
    }
    if (arb_is_nonpositive(point.x)) {
        arb_set_si(result, upper);
        return;
    }
    long max_terms =
        precision > INITIAL_PRECISION && !context->symbols.count ? MAX_TERMS : MAX_INITIAL_TERMS;
    // The upper tail is the smaller one, roughly, if x is above the mean.
    arb_t mean;
    arb_init(mean);
    arb_set(mean, point.a);
    if (point.b) {
        arb_add(mean, point.a, point.b, precision);
        arb_div(mean, point.a, mean, precision);
    }
    bool is_upper_smaller = arb_gt(point.x, mean), has_upper = is_upper_smaller;
    arb_clear(mean);
    // At given symbol values, as in a root search, a series for each point would be too slow.
    if (context->symbols.count && estimate_tail(result, point, has_upper, context)) {
        if (has_upper != upper)
            complement_ball(result, result, precision);
        return;
    }
    // Beyond its first a terms, the asymptotic series is useful only if it converges quickly.
    long max_upper_terms =
        (long)fmin((double)max_terms, ball_to_double(point.a) + 2.0 * (double)precision);
    if (!is_upper_smaller || !sum_tail(result, point, true, max_upper_terms, precision)) {
        bool is_too_long = is_upper_smaller && max_upper_terms == max_terms &&
                           ball_to_double(point.a) > (double)max_terms;
        // An upper tail whose series fails is above about 2^−precision, so its complement needs
        // twice the precision.
        has_upper = false;
        if (is_too_long || !sum_tail(result, point, false, max_terms,
                                     is_upper_smaller ? 2 * precision : precision)) {
            has_upper = is_upper_smaller;
            if (!estimate_tail(result, point, has_upper, context))
                arb_unit_interval(result);
        }
    }
    // A series that reached MAX_TERMS is no more accurate than a double-precision value.
    context->has_estimate |= max_terms == MAX_TERMS && ball_to_double(point.a) > MAX_TERMS &&
                             arb_rel_accuracy_bits(result) < precision / 2;
    if (has_upper != upper)
        complement_ball(result, result, precision);
}

// Stores a tail of Beta(a, b) at `point`, where x may be anywhere.
static void enclose_beta_tail(arb_t result, TailPoint point, BallContext *context) {
    if (arb_gt(point.x, point.y))
        enclose_tail(result, (TailPoint){point.y, point.x, point.b, point.a}, true, context);
    else
        enclose_tail(result, point, false, context);
}

// P(T < −|t|) is half the Beta(df/2, 1/2) distribution function at df/(df + t²).
static void enclose_pt(arb_t result, const arb_t t, const arb_t df, BallContext *context) {
    long precision = context->precision;
    arb_t x, y, a, b;
    arb_init(x), arb_init(y), arb_init(a), arb_init(b);
    arb_mul(y, t, t, precision);
    arb_add(a, df, y, precision);
    arb_div(x, df, a, precision);
    arb_div(y, y, a, precision);
    arb_mul_2exp_si(a, df, -1);
    arb_set_d(b, 0.5);
    enclose_beta_tail(result, (TailPoint){x, y, a, b}, context);
    arb_mul_2exp_si(result, result, -1);
    if (arb_is_positive(t))
        complement_ball(result, result, precision);
    else if (!arb_is_nonpositive(t))
        arb_unit_interval(result);
    arb_clear(x), arb_clear(y), arb_clear(a), arb_clear(b);
}

void ball_enclose_tail_area(arb_t result, Function function, arb_srcptr args,
                            BallContext *context) {
    long precision = context->precision;
    arb_t y;
    arb_init(y);
    if (!arb_is_finite(&args[0]) || !arb_is_finite(&args[1]) || !arb_is_finite(&args[2])) {
        arb_indeterminate(result);
    } else if (function == FN_PNORM) {
        arb_sqrt_ui(y, 2, precision);
        arb_neg(y, y);
        arb_div(y, args, y, precision);
        arb_hypgeom_erfc(result, y, precision);
        arb_mul_2exp_si(result, result, -1);
    } else if (function == FN_PT) {
        enclose_pt(result, &args[0], &args[1], context);
    } else if (function == FN_PBETA) {
        complement_ball(y, args, precision);
        enclose_beta_tail(result, (TailPoint){&args[0], y, &args[1], &args[2]}, context);
    } else {
        enclose_tail(result, (TailPoint){&args[0], NULL, &args[1], NULL},
                     function == FN_PGAMMA_UPPER, context);
    }
    arb_clear(y);
}
