// Finds quantiles by bisection. Rmath's own quantile functions print warnings, and are inaccurate
// at small shapes.
#include "expr/quantile_functions.h"

#include "expr/ball.h"
#include "expr/special_functions.h"
#include "runtime/error.h"

#include <float.h>
#include <math.h>

// Each step of a refinement gains about one bit; more than MAX_REFINEMENT_STEPS are too slow.
enum { DOUBLE_BISECTION_STEPS = 80, MAX_REFINEMENT_STEPS = 200 };
// The relative half-width of the bracket around a double-precision quantile.
static const double BRACKET_WIDTH = 1e-9;

// Returns the x in (0, `limit`) at which cdf(sign·x, a, b) crosses `p`.
static double bisect_magnitude(Function cdf, double sign, double limit, double p, double a,
                               double b) {
    double lo = DBL_MIN, hi = limit;
    for (int k = 0; k < DOUBLE_BISECTION_STEPS; k++) {
        double x = hi < 2 * lo ? lo + (hi - lo) / 2 : sqrt(lo) * sqrt(hi);
        double value = function_evaluate(cdf, (double[]){sign * x, a, b});
        if (isnan(value))
            return NAN;
        *(sign * value < sign * p ? &lo : &hi) = x;
    }
    return lo == DBL_MIN ? 0 : hi == DBL_MAX ? INFINITY : hi;
}

double evaluate_qt(double p, double df) {
    if (!(p >= 0 && p <= 1 && df > 0))
        return NAN;
    if (p == 0 || p == 1 || p == 0.5)
        return evaluate_qnorm(p);
    return copysign(bisect_magnitude(FN_PT, -1, DBL_MAX, fmin(p, 1 - p), df, 0), p - 0.5);
}

double evaluate_qgamma(double p, double shape) {
    if (!(p >= 0 && p <= 1 && shape > 0))
        return NAN;
    return p == 1 ? INFINITY : bisect_magnitude(FN_PGAMMA, 1, DBL_MAX, p, shape, 0);
}

double evaluate_qbeta(double p, double a, double b) {
    if (!(p >= 0 && p <= 1 && a > 0 && b > 0))
        return NAN;
    return p == 1 ? 1 : bisect_magnitude(FN_PBETA, 1, 1, p, a, b);
}

// The bits that a secant step gains, and those of the working precision that a quantile may lack.
enum { SECANT_BITS = 24, GUARD_BITS = 10 };

// An interval that contains a quantile, with the values of cdf − p at its ends.
typedef struct {
    arb_t ends[2], residuals[2];
} QuantileBracket;

// Returns the sign of cdf(x) − p, where `args` are p and the shapes; 0 if it is unresolved.
// Otherwise `x` replaces the end of `bracket` on its side.
static int try_point(QuantileBracket *bracket, Function cdf, const arb_t x, arb_srcptr args,
                     BallContext *context) {
    arb_struct cdf_args[] = {*x, args[1], args[2]};
    arb_t value;
    arb_init(value);
    ball_enclose_tail_area(value, cdf, cdf_args, context);
    int sign = arb_gt(value, args) - arb_gt(args, value);
    if (sign) {
        arb_set(bracket->ends[sign > 0], x);
        arb_sub(bracket->residuals[sign > 0], value, args, context->precision);
    }
    arb_clear(value);
    return sign;
}

// Narrows `bracket` by points on both sides of its secant's root, which gain SECANT_BITS at a time,
// until it has nearly the working precision or a sign is unresolved.
static void refine_by_secant(QuantileBracket *bracket, Function cdf, arb_srcptr args,
                             BallContext *context) {
    slong precision = context->precision;
    arb_t root, radius, x;
    arb_init(root), arb_init(radius), arb_init(x);
    bool continues = true;
    for (int bits = 0; continues && bits < MAX_REFINEMENT_STEPS; bits += SECANT_BITS) {
        arb_sub(radius, bracket->ends[1], bracket->ends[0], precision);
        arb_sub(x, bracket->residuals[0], bracket->residuals[1], precision);
        arb_div(x, bracket->residuals[0], x, precision);
        arb_set(root, bracket->ends[0]);
        arb_addmul(root, x, radius, precision);
        arb_mul_2exp_si(radius, radius, -SECANT_BITS);
        arb_abs(x, root);
        arb_mul_2exp_si(x, x, GUARD_BITS - precision);
        continues = arf_cmp(arb_midref(radius), arb_midref(x)) > 0;
        if (!continues)
            arb_set(radius, x);
        for (int side = -1; side <= 1; side += 2) {
            (side < 0 ? arb_sub : arb_add)(x, root, radius, precision);
            mag_zero(arb_radref(x));
            continues &= arb_lt(bracket->ends[0], x) && arb_lt(x, bracket->ends[1]) &&
                         try_point(bracket, cdf, x, args, context) == side;
        }
    }
    arb_clear(root), arb_clear(radius), arb_clear(x);
}

// Halves `bracket` until it has nearly the working precision or no sign is resolved. Two points are
// tried, since one may be the quantile itself.
static void refine_by_bisection(QuantileBracket *bracket, Function cdf, arb_srcptr args,
                                BallContext *context) {
    slong min_bits = FLINT_MIN(context->precision - GUARD_BITS - 3, MAX_REFINEMENT_STEPS);
    arb_t x;
    arb_init(x);
    for (int k = 0, failures = 0; k < MAX_REFINEMENT_STEPS && failures < 2; k++) {
        arb_union(x, bracket->ends[0], bracket->ends[1], context->precision);
        if (arb_rel_accuracy_bits(x) >= min_bits)
            break;
        arb_sub(x, bracket->ends[1], bracket->ends[0], context->precision);
        arb_mul_2exp_si(x, x, -1 - failures);
        arb_add(x, x, bracket->ends[0], context->precision);
        mag_zero(arb_radref(x));
        failures = try_point(bracket, cdf, x, args, context) ? 0 : failures + 1;
    }
    arb_clear(x);
}

static void search_quantile(arb_t result, Function function, arb_srcptr args,
                            BallContext *context) {
    Function cdf = function == FN_QT ? FN_PT : function == FN_QGAMMA ? FN_PGAMMA : FN_PBETA;
    double values[] = {ball_to_double(&args[0]), ball_to_double(&args[1]),
                       ball_to_double(&args[2])};
    double estimate = function_evaluate(function, values);
    bool is_special = arb_is_exact(args) &&
                      (values[0] == 0 || values[0] == 1 || (cdf == FN_PT && values[0] == 0.5));
    arb_set_d(result, estimate);
    if (is_special || isnan(estimate))
        return;
    QuantileBracket bracket;
    arb_t lo, hi;
    arb_init(lo), arb_init(hi);
    for (int side = 0; side < 2; side++)
        arb_init(bracket.ends[side]), arb_init(bracket.residuals[side]);
    arb_set_d(lo, estimate - BRACKET_WIDTH * fabs(estimate));
    arb_set_d(hi, fmin(estimate + BRACKET_WIDTH * fabs(estimate), cdf == FN_PBETA ? 1 : INFINITY));
    context->is_slow = true;
    if (isfinite(estimate) && try_point(&bracket, cdf, lo, args, context) < 0 &&
        try_point(&bracket, cdf, hi, args, context) > 0) {
        refine_by_secant(&bracket, cdf, args, context);
        refine_by_bisection(&bracket, cdf, args, context);
        arb_union(result, bracket.ends[0], bracket.ends[1], context->precision);
    } else {
        arb_zero_pm_inf(result);
    }
    arb_clear(lo), arb_clear(hi);
    for (int side = 0; side < 2; side++)
        arb_clear(bracket.ends[side]), arb_clear(bracket.residuals[side]);
}

typedef struct {
    long precision; // 0 if the entry is unused
    arb_struct args[3], result;
    Function function;
    bool is_slow, has_estimate;
} CachedQuantile;

// The sign of each coefficient of a formula may need the same quantile, so the last few are kept.
void ball_enclose_quantile(arb_t result, Function function, arb_srcptr args, BallContext *context) {
    enum { CACHE_SIZE = 4 };
    static CachedQuantile cache[CACHE_SIZE]; // a zeroed arb_struct is initialised
    static unsigned next_index;
    CachedQuantile *entry = cache;
    while (entry < cache + CACHE_SIZE &&
           !(entry->precision == context->precision && entry->function == function &&
             arb_equal(&entry->args[0], &args[0]) && arb_equal(&entry->args[1], &args[1]) &&
             arb_equal(&entry->args[2], &args[2])))
        entry++;
    if (entry == cache + CACHE_SIZE) {
        BallContext own = *context;
        own.is_slow = own.has_estimate = false;
        entry = &cache[next_index++ % CACHE_SIZE];
        entry->precision = 0;
        search_quantile(&entry->result, function, args, &own);
        _arb_vec_set(entry->args, args, 3);
        entry->function = function;
        entry->is_slow = own.is_slow;
        entry->has_estimate = own.has_estimate;
        entry->precision = has_error() || !arb_is_finite(&entry->result) ? 0 : context->precision;
    }
    arb_set(result, &entry->result);
    context->is_slow |= entry->is_slow;
    context->has_estimate |= entry->has_estimate;
}
