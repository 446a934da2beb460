// Bounds on the elementary and special functions and on their first two derivatives.
#include "eval/tabulated_sum.h"
#include "expr/special_functions.h"

#include <limits.h>
#include <string.h>

static const Interval ZERO = {0, 0};
static const UnaryBounds UNDEFINED_BOUNDS = {{NAN, NAN}, .flags = MAY_BE_UNDEFINED};

static UnaryBounds bound_discontinuous(Interval value, unsigned flags) {
    return (UnaryBounds){value, WHOLE_LINE, WHOLE_LINE, MAY_JUMP | flags};
}

// Returns the interval between `a` and `b`, in either order, widened by `slack`.
static Interval span_values(double a, double b, double slack) {
    if (isnan(a) || isnan(b))
        return WHOLE_LINE;
    return interval_widen(select_min(a, b), select_max(a, b), slack);
}

static Interval map_monotone(double (*function)(double), Interval x) {
    double at_lo = function(x.lo);
    return span_values(at_lo, x.hi == x.lo ? at_lo : function(x.hi), 4 * ROUNDING_SLACK);
}

static Interval subtract_from_one(Interval x) {
    return interval_shift(interval_negate(x), 1);
}

UnaryBounds bound_log(Interval x) {
    Interval inverse = interval_invert(x);
    if (x.lo < 0 && x.hi > 0)
        return bound_discontinuous(interval_log(x), 0);
    return (UnaryBounds){interval_log(x), inverse, interval_negate(interval_square(inverse)),
                         interval_contains(x, 0) ? MAY_JUMP : 0};
}

static UnaryBounds bound_step(Interval value) {
    return value.lo == value.hi ? (UnaryBounds){.value = value} : bound_discontinuous(value, 0);
}

static UnaryBounds bound_abs(Interval x) {
    if (x.lo < 0 && x.hi > 0)
        return (UnaryBounds){interval_abs(x), {-1, 1}, {0, INFINITY}, MAY_KINK};
    return (UnaryBounds){interval_abs(x), .first = interval_from_point(x.hi > 0 ? 1 : -1)};
}

// Returns x^power, for an `x` that is nonnegative unless `power` is an integer.
static Interval raise_interval(Interval x, double power) {
    Interval size = interval_abs(x);
    double at_lo = pow(size.lo, power);
    Interval even =
        span_values(at_lo, size.hi == size.lo ? at_lo : pow(size.hi, power), ROUNDING_SLACK);
    if (x.lo >= 0 || fmod(power, 2) == 0)
        return even;
    if (x.hi <= 0)
        return interval_negate(even);
    return power < 0 ? WHOLE_LINE : span_values(pow(x.lo, power), pow(x.hi, power), ROUNDING_SLACK);
}

static UnaryBounds bound_power(Interval x, double power, bool has_derivatives) {
    UnaryBounds f = {0};
    bool is_integer = power == floor(power);
    if (!is_integer && x.lo < 0) {
        if (x.hi < 0)
            return UNDEFINED_BOUNDS;
        x.lo = 0;
        f.flags = MAY_BE_UNDEFINED;
    }
    if (interval_contains(x, 0) && (power < 0 || (!is_integer && power < 2)))
        f.flags |= power < 0 ? MAY_JUMP : MAY_KINK;
    if (power == 0.5 && x.lo > 0) {
        f.value = map_monotone(sqrt, x);
        f.first = interval_scale(interval_invert(f.value), 0.5);
        f.second = interval_multiply(f.first, interval_scale(interval_invert(x), -0.5));
        return f;
    }
    f.value = raise_interval(x, power);
    if (has_derivatives) {
        // The rounding of an exponent is amplified by log x.
        Interval first = interval_scale(raise_interval(x, power - 1), power);
        Interval second = interval_scale(raise_interval(x, power - 2), power * (power - 1));
        f.first = interval_widen(first.lo, first.hi, SPECIAL_FUNCTION_SLACK);
        f.second = interval_widen(second.lo, second.hi, SPECIAL_FUNCTION_SLACK);
    }
    return power < 0 && x.lo < 0 && x.hi > 0 ? bound_discontinuous(f.value, 0) : f;
}

// Returns whether `x` may contain `phase` plus a multiple of `period`.
static bool contains_phase(Interval x, double phase, double period) {
    double slack = 2 * ROUNDING_SLACK * (interval_get_magnitude(x) + period);
    return !((x.lo - slack - phase) / period > floor((x.hi + slack - phase) / period));
}

// Returns sin or cos of `x`; `peak` is a point at which `function` is 1.
static Interval map_sinusoid(double (*function)(double), Interval x, double peak) {
    if (interval_get_width(x) > 2 * M_PI)
        return (Interval){-1, 1};
    bool has_max = x.lo < x.hi && contains_phase(x, peak, 2 * M_PI),
         has_min = x.lo < x.hi && contains_phase(x, peak + M_PI, 2 * M_PI);
    Interval ends = has_max && has_min ? ZERO : map_monotone(function, x);
    return (Interval){has_min ? -1 : select_max(ends.lo, -1), has_max ? 1 : select_min(ends.hi, 1)};
}

// Returns the range of a sinusoid over less than half a period, from its `values` and its slopes at
// the two ends.
static Interval span_arc(const double *values, double first_slope, double last_slope) {
    Interval ends = span_values(values[0], values[1], 4 * ROUNDING_SLACK);
    return (Interval){first_slope <= 0 && last_slope >= 0 ? -1 : select_max(ends.lo, -1),
                      first_slope >= 0 && last_slope <= 0 ? 1 : select_min(ends.hi, 1)};
}

static UnaryBounds bound_sinusoid(Interval x, bool is_sine, bool has_derivatives) {
    const double max_arc = 3; // less than π
    Interval sine, cosine;
    if (has_derivatives && interval_get_width(x) < max_arc) {
        double sines[] = {sin(x.lo), 0}, cosines[] = {cos(x.lo), 0};
        sines[1] = x.hi == x.lo ? sines[0] : sin(x.hi);
        cosines[1] = x.hi == x.lo ? cosines[0] : cos(x.hi);
        sine = span_arc(sines, cosines[0], cosines[1]);
        cosine = span_arc(cosines, -sines[0], -sines[1]);
    } else {
        sine = is_sine || has_derivatives ? map_sinusoid(sin, x, M_PI_2) : ZERO;
        cosine = !is_sine || has_derivatives ? map_sinusoid(cos, x, 0) : ZERO;
    }
    return is_sine ? (UnaryBounds){sine, cosine, interval_negate(sine), 0}
                   : (UnaryBounds){cosine, interval_negate(sine), interval_negate(cosine), 0};
}

// Returns the bounds of a function whose second derivative is `ratio` times its first.
static UnaryBounds bound_by_ratio(Interval value, Interval first, Interval ratio) {
    return (UnaryBounds){value, first, interval_multiply(first, ratio), 0};
}

// Returns the bounds of asin, acos or logit, whose domain is `domain`.
static UnaryBounds bound_on_domain(Function function, Interval x, Interval domain) {
    if (x.hi < domain.lo || x.lo > domain.hi)
        return UNDEFINED_BOUNDS;
    unsigned flags = x.lo < domain.lo || x.hi > domain.hi ? MAY_BE_UNDEFINED : 0;
    x = interval_intersect(x, domain);
    Interval value = map_monotone(get_function_info(function)->real1, x);
    Interval inverse = interval_invert(interval_abs(
        interval_multiply(interval_shift(x, -domain.lo), interval_shift(x, -domain.hi))));
    UnaryBounds f =
        function == FN_LOGIT
            ? bound_by_ratio(interval_add(value, (Interval){-ROUNDING_SLACK, ROUNDING_SLACK}),
                             inverse,
                             interval_multiply(interval_shift(interval_scale(x, 2), -1), inverse))
            : bound_by_ratio(
                  value, interval_scale(raise_interval(inverse, 0.5), function == FN_ASIN ? 1 : -1),
                  interval_multiply(x, inverse));
    f.flags = flags | (isinf(inverse.hi) ? MAY_JUMP : 0);
    return f;
}

// Returns the polygamma function of `order` at the positive `x`, or log Γ for an `order` of −1.
// Recent values are cached, because adjacent boxes share their ends.
static double get_gamma_derivative(double order, double x) {
    enum { HASH_BITS = 10 };
    static struct { double order, x, value; } cache[1U << HASH_BITS];
    uint64_t bits = 0;
    memcpy(&bits, &x, sizeof bits);
    const uint64_t multiplier = 0x9E3779B97F4A7C15; // 2⁶⁴ over the golden ratio
    size_t index = (size_t)(((bits + (uint64_t)(order + 1)) * multiplier) >> (64U - HASH_BITS));
    if (cache[index].x != x || cache[index].order != order) {
        cache[index].order = order;
        cache[index].x = x;
        cache[index].value = order < 0 ? lgamma(x) : evaluate_polygamma(order, x);
    }
    return cache[index].value;
}

static double get_lgamma(double x) {
    return get_gamma_derivative(-1, x);
}

// Returns the polygamma function of `order` over the positive `x`, on which it is monotone.
static Interval map_polygamma(double order, Interval x) {
    double at_zero = fmod(order, 2) == 0 ? -INFINITY : INFINITY;
    double at_lo = x.lo > 0 ? get_gamma_derivative(order, x.lo) : at_zero;
    Interval value = span_values(at_lo, x.hi > 0 ? get_gamma_derivative(order, x.hi) : at_zero,
                                 SPECIAL_FUNCTION_SLACK);
    // Near its root, digamma has only absolute accuracy.
    return order == 0 ? interval_add(value, (Interval){-4 * ROUNDING_SLACK, 4 * ROUNDING_SLACK})
                      : value;
}

static UnaryBounds bound_polygamma(Interval x, Interval order, bool has_derivatives) {
    if (x.lo < 0 || x.hi == 0 || order.lo != order.hi || !(order.lo >= 0 && order.lo < INT_MAX))
        return bound_discontinuous(WHOLE_LINE, MAY_BE_UNDEFINED);
    return (UnaryBounds){
        map_polygamma(order.lo, x), has_derivatives ? map_polygamma(order.lo + 1, x) : ZERO,
        has_derivatives ? map_polygamma(order.lo + 2, x) : ZERO, x.lo == 0 ? MAY_JUMP : 0};
}

UnaryBounds bound_lgamma(Interval x, bool has_derivatives) {
    const double minimiser = 1.4616321449683623, minimum = -0.1214862905358497; // rounded down
    if (x.lo < 0)
        return bound_discontinuous(WHOLE_LINE, MAY_BE_UNDEFINED);
    UnaryBounds f = {map_monotone(get_lgamma, x), .flags = x.lo == 0 ? MAY_JUMP : 0};
    f.value.lo = interval_contains(x, minimiser) ? minimum : f.value.lo;
    if (has_derivatives) {
        f.first = map_polygamma(0, x);
        f.second = map_polygamma(1, x);
    }
    return f;
}

// Returns log Γ(x + shift) − log Γ(x), or its limit if `x` is infinite.
static double compute_lgamma_difference(double x, double shift) {
    if (isinf(x))
        return shift == 0 ? 0 : shift * x;
    return evaluate_elementary(&(Instruction){.op = OP_LGAMMA_REMAINDER}, x, shift, 0);
}

UnaryBounds bound_lgamma_difference(Interval x, Interval shift, bool has_derivatives) {
    Interval sum = interval_add(x, shift);
    if (sum.lo < MIN_STIRLING_ARGUMENT / 2) {
        UnaryBounds f = bound_lgamma(sum, has_derivatives),
                    leading = bound_lgamma(x, has_derivatives);
        return (UnaryBounds){interval_subtract(f.value, leading.value),
                             interval_subtract(f.first, leading.first),
                             interval_subtract(f.second, leading.second), f.flags};
    }
    // The difference increases with `shift`, and is monotone in x.
    double lo = compute_lgamma_difference(shift.lo < 0 ? x.hi : x.lo, shift.lo);
    double hi = compute_lgamma_difference(shift.hi < 0 ? x.lo : x.hi, shift.hi);
    Interval value = span_values(lo, hi, SPECIAL_FUNCTION_SLACK);
    if (!has_derivatives)
        return (UnaryBounds){.value = value};
    // ψ(x) = log x − 1/(2x) − r, where 0 < r < 1/(12x²) and −1/(6x³) < r′ < 0.
    Interval inverse = interval_invert(x), smallest = interval_invert(interval_join(x, sum));
    Interval ratio = interval_multiply(shift, inverse);
    Interval difference = interval_multiply(ratio, interval_invert(sum)); // 1/x − 1/(x + shift)
    double cube = smallest.hi * smallest.hi * smallest.hi;
    Interval first_rest = {0, cube / 6}, second_rest = {-cube * smallest.hi / 2, 0};
    Interval first = interval_add(map_monotone(log1p, ratio), interval_scale(difference, 0.5));
    Interval factor = interval_scale(interval_add(inverse, interval_invert(sum)), 0.5);
    Interval second = interval_negate(interval_multiply(difference, interval_shift(factor, 1)));
    return (UnaryBounds){value, interval_add(first, interval_multiply(shift, first_rest)),
                         interval_add(second, interval_multiply(shift, second_rest)), 0};
}

// Returns φ(x)/Φ(x), which decreases, and stores its derivative, which increases, in `derivative`.
static Interval compute_mills_ratio(double x, Interval *derivative) {
    const double asymptotic_start = -30, slack = 1e-12; // the error grows as x²
    if (x < asymptotic_start) {
        *derivative = (Interval){-1, -1 + 1 / (x * x) + DBL_EPSILON};
        return interval_widen(-x, -x - 1 / x, ROUNDING_SLACK);
    }
    double ratio = exp(-x * x / 2) / (sqrt(2 * M_PI) * evaluate_pnorm(x));
    Interval result = interval_widen(ratio, select_max(ratio, DBL_MIN), slack);
    *derivative =
        isinf(x) ? ZERO : interval_negate(interval_multiply(result, interval_shift(result, x)));
    return result;
}

static UnaryBounds bound_log_pnorm(const Instruction *instruction, Interval x) {
    Interval left, right;
    Interval first =
        interval_join(compute_mills_ratio(x.lo, &left), compute_mills_ratio(x.hi, &right));
    Interval value =
        span_values(evaluate_elementary(instruction, x.lo, 0, 0),
                    evaluate_elementary(instruction, x.hi, 0, 0), SPECIAL_FUNCTION_SLACK);
    return (UnaryBounds){value, first, interval_join(left, right), 0};
}

// Returns the log of the density of the CDF `function`, with its first derivative. `x` contains the
// argument, which is inside the support, and the shapes.
static UnaryBounds bound_log_density(Function function, const Interval *x) {
    Interval power = interval_shift(x[1], -1), log_gamma = bound_lgamma(x[1], false).value;
    if (function == FN_PT) {
        Interval half = interval_scale(x[1], 0.5), exponent = interval_shift(half, 0.5);
        Interval base = interval_add(x[1], interval_square(x[0]));
        Interval log_constant = interval_add(
            interval_subtract(bound_lgamma(exponent, false).value, bound_lgamma(half, false).value),
            interval_shift(interval_multiply(half, interval_log(x[1])), -log(M_PI) / 2));
        return (UnaryBounds){
            interval_subtract(log_constant, interval_multiply(exponent, interval_log(base))),
            .first = interval_multiply(interval_multiply(exponent, interval_scale(x[0], -2)),
                                       interval_invert(base))};
    }
    Interval value = interval_subtract(interval_multiply(power, interval_log(x[0])), log_gamma);
    Interval first = interval_multiply(power, interval_invert(x[0]));
    if (function != FN_PBETA)
        return (UnaryBounds){interval_subtract(value, x[0]), .first = interval_shift(first, -1)};
    Interval rest = interval_abs(subtract_from_one(x[0])), rest_power = interval_shift(x[2], -1);
    Interval log_constant = interval_subtract(bound_lgamma(interval_add(x[1], x[2]), false).value,
                                              bound_lgamma(x[2], false).value);
    value = interval_add(
        value, interval_add(log_constant, interval_multiply(rest_power, interval_log(rest))));
    return (UnaryBounds){value, .first = interval_subtract(
                                    first, interval_multiply(rest_power, interval_invert(rest)))};
}

// Returns the bounds of the log of a CDF or survival function, which is monotone in each argument.
static UnaryBounds bound_log_tail_area(const Instruction *instruction, const Interval *x,
                                       bool has_derivatives) {
    const double slack = 1e-11; // of Rmath's incomplete beta and gamma functions at large shapes
    Function function = get_called_function(instruction);
    const double max_direct_width = 0.01; // of a log density that is worth no narrower form
    bool is_upper = function == FN_PGAMMA_UPPER;
    double logs[2];
    for (int side = 0; side < 2; side++) {
        double argument = side ? x[0].hi : x[0].lo;
        bool increases_with_shape = function == FN_PT && argument > 0;
        logs[side] = evaluate_elementary(instruction, argument,
                                         side == increases_with_shape ? x[1].hi : x[1].lo,
                                         side ? x[2].hi : x[2].lo);
    }
    Interval value =
        interval_intersect(span_values(logs[0], logs[1], slack), (Interval){-INFINITY, 0});
    unsigned flags = x[1].lo < 0 || x[2].lo < 0 ? MAY_BE_UNDEFINED : 0;
    Interval support = {function == FN_PT ? -INFINITY : 0, function == FN_PBETA ? 1 : INFINITY};
    if (x[0].hi < support.lo || x[0].lo > support.hi)
        return (UnaryBounds){value, .flags = flags};
    if (x[0].lo < support.lo || x[0].hi > support.hi)
        return bound_discontinuous(value, flags);
    if (!has_derivatives)
        return (UnaryBounds){value, .flags = flags};
    UnaryBounds density = bound_log_density(function, x);
    // The terms of the log density cancel at large shapes, so use its mean-value form too.
    if (interval_get_width(density.value) > max_direct_width &&
        isfinite(interval_get_width(x[0]))) {
        Interval centre = interval_from_point(x[0].lo / 2 + x[0].hi / 2);
        Interval at_centre = bound_log_density(function, (Interval[]){centre, x[1], x[2]}).value;
        density.value = interval_intersect(
            interval_add(at_centre,
                         interval_multiply(density.first, interval_subtract(x[0], centre))),
            density.value);
    }
    Interval first =
        interval_scale(interval_exp(interval_subtract(density.value, value)), is_upper ? -1 : 1);
    return (UnaryBounds){value, first,
                         interval_multiply(first, interval_subtract(density.first, first)), flags};
}

// The derivative of z = Φ⁻¹(p) is 1/φ(z).
static UnaryBounds bound_qnorm(Interval p) {
    if (p.hi < 0 || p.lo > 1)
        return UNDEFINED_BOUNDS;
    double (*qnorm)(double) = get_function_info(FN_QNORM)->real1;
    Interval z = span_values(p.lo > 0 ? qnorm(p.lo) : -INFINITY, p.hi < 1 ? qnorm(p.hi) : INFINITY,
                             SPECIAL_FUNCTION_SLACK);
    if (isinf(interval_get_width(z)))
        return bound_discontinuous(z, MAY_BE_UNDEFINED);
    Interval first =
        interval_scale(interval_exp(interval_scale(interval_square(z), 0.5)), sqrt(2 * M_PI));
    return bound_by_ratio(z, first, interval_multiply(z, first));
}

static UnaryBounds bound_call(const Instruction *instruction, const Interval *operands,
                              bool has_derivatives) {
    Interval x = operands[0];
    Function function = get_called_function(instruction);
    if (function == FN_POLYGAMMA)
        return bound_polygamma(x, operands[1], has_derivatives);
    if (function == FN_QNORM)
        return bound_qnorm(x);
    if (function == FN_SIN || function == FN_COS)
        return bound_sinusoid(x, function == FN_SIN, has_derivatives);
    if (function == FN_ASIN || function == FN_ACOS || function == FN_LOGIT)
        return bound_on_domain(function, x, (Interval){function == FN_LOGIT ? 0 : -1, 1});
    double (*evaluate)(double) = instruction->function->real1;
    if (!evaluate || (function == FN_TAN && contains_phase(x, M_PI_2, M_PI)) ||
        (function == FN_ZETA && x.lo <= 1))
        return bound_discontinuous(WHOLE_LINE, 0);
    if (function_has_trait(function, TRAIT_STEP))
        return bound_step((Interval){evaluate(x.lo), evaluate(x.hi)});
    Interval value = map_monotone(evaluate, x), square = interval_square(x);
    switch (function) {
    case FN_TAN:
        return bound_by_ratio(value, interval_shift(interval_square(value), 1),
                              interval_scale(value, 2));
    case FN_ATAN: {
        Interval first = interval_invert(interval_shift(square, 1));
        return bound_by_ratio(value, first, interval_multiply(interval_scale(x, -2), first));
    }
    case FN_SINH:
        return (UnaryBounds){value, map_monotone(cosh, interval_abs(x)), value, 0};
    case FN_TANH:
        return bound_by_ratio(value,
                              interval_invert(interval_square(map_monotone(cosh, interval_abs(x)))),
                              interval_scale(value, -2));
    case FN_ERF:
        return bound_by_ratio(value,
                              interval_scale(interval_exp(interval_negate(square)), M_2_SQRTPI),
                              interval_scale(x, -2));
    case FN_ZETA:
        return (UnaryBounds){interval_widen(value.lo, value.hi, SPECIAL_FUNCTION_SLACK),
                             {-INFINITY, 0},
                             {0, INFINITY},
                             LACKS_DERIVATIVES};
    default:
        return bound_discontinuous(WHOLE_LINE, LACKS_DERIVATIVES);
    }
}

UnaryBounds bound_unary(const Instruction *instruction, const Interval *x, bool has_derivatives) {
    switch (instruction->op) {
    case OP_ABS:
        return bound_abs(*x);
    case OP_SIGN:
        return bound_step((Interval){x->lo < 0 ? -1 : 1, x->hi < 0 ? -1 : 1});
    case OP_CHECK_NONNEGATIVE:
        return x->hi < 0 ? UNDEFINED_BOUNDS
                         : (UnaryBounds){.flags = x->lo < 0 ? MAY_BE_UNDEFINED : 0};
    case OP_SQRT:
    case OP_POWER:
        return bound_power(*x, instruction->op == OP_SQRT ? 0.5 : x[1].lo, has_derivatives);
    case OP_EXP:
    case OP_EXPM1: {
        Interval value = interval_exp(*x);
        return (UnaryBounds){instruction->op == OP_EXP ? value : map_monotone(expm1, *x), value,
                             value, 0};
    }
    case OP_LOG:
        return bound_log(*x);
    case OP_LOG1P: {
        UnaryBounds f = bound_log(interval_shift(*x, 1));
        f.value = x->lo >= -1 ? map_monotone(log1p, *x) : f.value;
        return f;
    }
    case OP_LOG_PNORM:
        return bound_log_pnorm(instruction, *x);
    case OP_LOG_TAIL_AREA:
        return bound_log_tail_area(instruction, x, has_derivatives);
    case OP_TABULATED_SUM:
        return instruction->sum->bound(instruction->sum, *x);
    case OP_CALL:
        return bound_call(instruction, x, has_derivatives);
    default: // the other operations are not emitted for intervals
        return bound_discontinuous(WHOLE_LINE, LACKS_DERIVATIVES);
    }
}
