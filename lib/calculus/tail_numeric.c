// Estimates the log-log slope of factors that cannot be expanded, such as a Fisher information
// given as an integral. The result must be the same for every exponent in the estimated interval.
#include "calculus/tail.h"

#include "eval/program.h"
#include "expr/evaluate.h"
#include "expr/traversal.h"
#include "numeric/tail_slopes.h"
#include "runtime/budget.h"

#include <math.h>

// T starts at FIRST_T times the constants of the formula, and grows by STEP_RATIO.
static const double STEP_RATIO = 4, FIRST_T = 8;
static const double LOG_ACCURACY = 1e-8; // far below the slope increments that count as noise

static bool is_number(Expr e) {
    return ex_is_numeric(e) || e->kind == EX_COLUMN;
}

// Returns a value of T well above the magnitude of every number in `e` and of its reciprocal.
static double estimate_tail_start(Expr e) {
    ExprList numbers = ex_find_nodes(e, is_number);
    double max_magnitude = 1;
    for (int i = 0; i < numbers.count; i++) {
        Expr number = numbers.items[i];
        double magnitude = number->kind == EX_COLUMN
                               ? fmax(fabs(number->column->min), fabs(number->column->max))
                               : fabs(ex_evaluate(number));
        if (magnitude > 0)
            max_magnitude = fmax(max_magnitude, fmax(magnitude, 1 / magnitude));
    }
    // Integrals are cached by their arguments, so all tests of one use the same sequence of points.
    if (e->flags & CONTAINS_INTEGRAL)
        max_magnitude = pow(STEP_RATIO, ceil(log2(max_magnitude) / log2(STEP_RATIO)));
    return FIRST_T * max_magnitude;
}

static SlopeInterval estimate_slopes(Expr e, LimitPoint target) {
    Program *program = program_compile_log(ex_call1(FN_ABS, e), 1, &target.x);
    double point = ex_evaluate(target.point), t = estimate_tail_start(e) / STEP_RATIO;
    TailSamples tail = {.step = log(STEP_RATIO)};
    while (program && tail.count < MAX_TAIL_SAMPLES && budget_consume(1)) {
        double next = t * STEP_RATIO, offset = (target.side == FROM_ABOVE ? 1 : -1) / next;
        double x = isinf(point) ? copysign(next, point) : point + offset;
        double value = program_run_log(program, &x, 0, LOG_ACCURACY);
        if (!isfinite(value))
            break;
        tail.logs[tail.count++] = value;
        t = next;
    }
    return tail_estimate_exponents(&tail, log(t)).power;
}

static TailBehavior analyze_tail_with_slope(Expr symbolic, double slope, LimitPoint target,
                                            bool integer, const Assumptions *assumptions) {
    if (isinf(slope))
        return (TailBehavior){0};
    Expr power = ex_div(ex_shortest_decimal(round(slope * 12000)), ex_int(12000));
    Expr factor = exponentiate_terms(target, expansion_create_term(power, scale_get_level(1)));
    return analyze_tail(ex_mul(symbolic, factor), target, integer, assumptions);
}

static bool is_oscillating_call(Expr e, void *x) {
    return (ex_has_trait(e, TRAIT_SINUSOID) || ex_is_call(e, FN_FLOOR)) && ex_contains(e, x);
}

static bool has_oscillating_call(Expr e, Expr x) {
    return ex_find_all(e, is_oscillating_call, (void *)x).count > 0;
}

static TailBehavior estimate_product_tail(Expr numeric, Expr symbolic, LimitPoint target,
                                          bool integer, const Assumptions *assumptions) {
    SlopeInterval slopes = estimate_slopes(numeric, target);
    TailBehavior lower =
        analyze_tail_with_slope(symbolic, slopes.min, target, integer, assumptions);
    TailBehavior upper =
        analyze_tail_with_slope(symbolic, slopes.max, target, integer, assumptions);
    TailBehavior tail = {.numerical = true,
                         .bounded = upper.bounded,
                         .superpolynomial = lower.superpolynomial && upper.superpolynomial,
                         .order = slopes.min == slopes.max ? lower.order : NULL};
    if (upper.finite == ex_bool(true))
        tail.finite = upper.finite;
    else if (lower.finite == ex_bool(false) || lower.finite == upper.finite)
        tail.finite = lower.finite;
    return tail;
}

TailBehavior estimate_tail(Expr f, LimitPoint target, bool integer,
                           const Assumptions *assumptions) {
    ExprList factors = ex_get_factors(f);
    Expr numeric = ex_int(1), symbolic = ex_int(1);
    for (int i = 0; i < factors.count; i++) {
        Expr factor = factors.items[i];
        if (ex_contains(factor, target.x) && ex_find_symbols(factor).count == 1 &&
            !analyze_tail(factor, target, integer, assumptions).finite)
            numeric = ex_mul(numeric, factor);
        else
            symbolic = ex_mul(symbolic, factor);
    }
    // A few sample points cannot determine the slope of an oscillating function.
    if (ex_is_one(numeric) || has_oscillating_call(numeric, target.x))
        return (TailBehavior){0};
    TailBehavior tail = estimate_product_tail(numeric, symbolic, target, integer, assumptions);
    // The growth of the two parts may cancel, so if undecided, estimate the slope of `f` itself.
    if (tail.finite || !ex_contains(symbolic, target.x) || has_oscillating_call(symbolic, target.x))
        return tail;
    return estimate_product_tail(f, ex_int(1), target, integer, assumptions);
}
