#include "numeric/optimize/smooth_integral.h"

#include "algebra/simplify.h"
#include "eval/program.h"
#include "expr/lists.h"
#include "numeric/optimize/bounded_factors.h"
#include "numeric/surrogate.h"
#include "runtime/error.h"
#include "runtime/heap.h"

enum { MAX_RECORDED = 4 };
// The tolerance of each value that is fitted, and the absolute one of the fit to their logs. That
// is the error that bytecode assumes for an integral.
static const double VALUE_TOLERANCE = FULL_TOLERANCE, FIT_TOLERANCE = FULL_TOLERANCE / 16;
// Gamma functions of the parameter have their poles at a distance π in its log, so one polynomial
// spans this width. Quadrature evaluates a segment that has mass far more often than a scan does.
static const double SEGMENT_WIDTH = 2;
enum { CALLS_BEFORE_FIT = 4, CHECKS_PER_SEGMENT = 16 };

struct SmoothIntegral {
    Expr binder, parameter;
    Expr basic_body; // as the tests of convergence write it
    Interval bounds;
    VariableTransform transform;
    Integrand *integrand;
    const BoundedFactor *arguments; // the subexpressions through which it varies
    PointTable checked_segments;    // of a bool: no argument has a narrow feature there
    PointTable values;              // of KnownValue, where there is no fit
    Surrogate *surrogate;
    long abort_count;
    bool is_computing;
};

static SmoothIntegral *recorded[MAX_RECORDED];

typedef struct {
    double log, tolerance;
} KnownValue;

static double compute_log(SmoothIntegral *integral, double x, double tolerance) {
    integral->is_computing = true;
    LogSum sum = integrand_integrate(integral->integrand, &x, integral->bounds.lo,
                                     integral->bounds.hi, tolerance);
    integral->is_computing = false;
    return sum.converged && sum.sign > 0 ? sum.log : NAN;
}

static double compute_log_value(double x, void *integral) {
    return compute_log(integral, x, VALUE_TOLERANCE);
}

void register_smooth_integrals(Expr kernel, Variable parameter) {
    static int count;
    if (!(kernel->flags & CONTAINS_INTEGRAL) || parameter.range.is_integer)
        return;
    ExprList binders = ex_find_nodes(kernel, ex_is_binder),
             outer = exprs_create_single(parameter.symbol);
    Interval range = range_to_interval(parameter.range);
    for (int k = 0; k < binders.count; k++) {
        Expr e = binders.items[k];
        if (!ex_is_closed(e->args[2]) || !ex_is_closed(e->args[3]) ||
            exprs_subtract(ex_find_symbols(e), outer).count || (e->flags & CONTAINS_INDEXED))
            continue;
        if (count == 0)
            heap_add_root((void *)recorded, sizeof recorded);
        recorded[count++ % MAX_RECORDED] =
            COPY(&(SmoothIntegral){e,
                                   parameter.symbol,
                                   rewrite_in_basic_functions(e)->args[0],
                                   {evaluate_numeric(e->args[2]), evaluate_numeric(e->args[3])},
                                   .transform = transform_create(range.lo, range.hi)});
    }
}

SmoothIntegral *find_smooth_integral(Expr body, Expr variable, ExprList outer) {
    for (int k = 0; k < MAX_RECORDED && outer.count == 1; k++)
        if (recorded[k] &&
            (recorded[k]->binder->args[0] == body || recorded[k]->basic_body == body) &&
            recorded[k]->binder->args[1] == variable && recorded[k]->parameter == *outer.items)
            return recorded[k];
    return NULL;
}

bool has_only_smooth_integrals(Expr e) {
    ExprList binders = ex_find_nodes(e, ex_is_binder);
    for (int k = 0; k < binders.count; k++) {
        Expr binder = binders.items[k];
        if (!find_smooth_integral(binder->args[0], binder->args[1], ex_find_symbols(binder)))
            return false;
    }
    return true;
}

// Discards the fits of `integral`, which an interrupt may have left incomplete, and compiles it.
static void reset_fits(SmoothIntegral *integral) {
    Expr e = integral->binder;
    ExprList outer = exprs_create_single(integral->parameter);
    integral->is_computing = false;
    integral->checked_segments = integral->values = (PointTable){0};
    integral->integrand =
        integrand_compile(e->args[0], e->args[1], e->function == FN_SERIES, outer);
    integral->arguments = factors_compile(e, outer, false);
    integral->surrogate = surrogate_create(
        (RealFunction){compute_log_value, integral}, integral->transform,
        (SurrogateOptions){SEGMENT_WIDTH, CALLS_BEFORE_FIT, .absolute_tolerance = FIT_TOLERANCE});
    integral->abort_count = error_get_abort_count();
}

// Returns whether the arguments of `integral` have no feature between the nodes of the segment of
// `x`, which a fit would hide from the certificate.
static bool has_resolved_arguments(SmoothIntegral *integral, double x) {
    static bool verdicts[] = {false, true};
    const VariableTransform *transform = &integral->transform;
    double lo = SEGMENT_WIDTH * floor(transform_to_w(transform, x) / SEGMENT_WIDTH) + 0.0;
    if (!isfinite(lo))
        return false;
    void **slot = point_table_get_slot(&integral->checked_segments, lo);
    bool is_resolved = true;
    for (int k = 0; !*slot && is_resolved && k < CHECKS_PER_SEGMENT; k++) {
        double step = SEGMENT_WIDTH / CHECKS_PER_SEGMENT;
        Interval range = {transform_to_x(transform, lo + k * step),
                          transform_to_x(transform, lo + (k + 1) * step)};
        is_resolved = !factors_enclose(integral->arguments, range).has_unresolved_argument;
    }
    *slot = *slot ? *slot : &verdicts[is_resolved];
    return *(bool *)*slot;
}

double interpolate_log_integral(SmoothIntegral *integral, double x, Interval bounds,
                                double tolerance) {
    if (!integral || tolerance < VALUE_TOLERANCE || bounds.lo != integral->bounds.lo ||
        bounds.hi != integral->bounds.hi || has_error())
        return NAN;
    if (!integral->surrogate || integral->abort_count != error_get_abort_count())
        reset_fits(integral);
    if (integral->is_computing || !integral->integrand || !integral->arguments)
        return NAN;
    // A tail test samples the same remote points for each posterior.
    const KnownValue *known = *point_table_get_slot(&integral->values, x);
    if (known && known->tolerance <= tolerance)
        return known->log;
    double log = has_resolved_arguments(integral, x)
                     ? surrogate_look_up(integral->surrogate, x, tolerance < SEARCH_ACCURACY)
                     : NAN;
    if (isnan(log) && !isnan(log = compute_log(integral, x, tolerance)))
        *point_table_get_slot(&integral->values, x) = COPY(&(KnownValue){log, tolerance});
    return log;
}
