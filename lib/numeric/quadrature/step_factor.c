// Splits a kernel into a step function, cached for each piece, and the remaining factors.
#include "numeric/quadrature/step_factor.h"

#include "eval/program.h"
#include "expr/traversal.h"
#include "runtime/heap.h"

#include <float.h>
#include <math.h>

enum { MIN_CACHED_ROWS = 100 }; // fewer are summed as quickly as a piece is found
// Relative; rounding may put a nearer point on either side of a jump.
static const double JUMP_MARGIN = 2 * DBL_EPSILON;
static const double STEP_ACCURACY = 1e-13; // relative, of the log of a step; that of a plain sum

typedef struct {
    const LogIntegrand *whole;
    Program *step, *rest;
    Points jumps;
    LogValue *values; // of `step` on each piece; `sign` is 0 until it is evaluated
} StepCache;

bool is_step_function(Expr e, Expr x) {
    if (e == x || ex_is_binder(e))
        return !ex_contains(e, x);
    bool is_step = true;
    for (int k = ex_is_call(e, FN_IF); is_step && k < e->count && ex_contains(e, x); k++)
        is_step = is_step_function(e->args[k], x);
    return is_step;
}

static LogValue evaluate_cached(void *context, double x, double log_offset, double accuracy) {
    StepCache *cache = context;
    Points jumps = cache->jumps;
    int piece = points_find_above(jumps, x);
    double lo = piece > 0 ? jumps.items[piece - 1] : -INFINITY;
    double hi = piece < jumps.count ? jumps.items[piece] : INFINITY;
    if (!isfinite(hi - lo) || fmin(x - lo, hi - x) <= JUMP_MARGIN * fabs(x))
        return evaluate_log_integrand(cache->whole, x, log_offset, accuracy);
    LogValue *step = &cache->values[piece];
    if (step->sign == 0)
        *step = program_run_signed_log(cache->step, &(double){lo / 2 + hi / 2}, 0, STEP_ACCURACY);
    if (!isfinite(step->log))
        return *step;
    LogValue value = program_run_signed_log(cache->rest, &x, log_offset - step->log, accuracy);
    return (LogValue){value.log, value.sign * step->sign, value.error + step->error};
}

const LogIntegrand *cache_step_factor(const LogIntegrand *whole, Expr kernel, Expr x,
                                      Points jumps) {
    if (jumps.count < MIN_CACHED_ROWS)
        return whole;
    ExprList factors = ex_get_split_factors(kernel), steps = {0}, others = {0};
    for (int k = 0; k < factors.count; k++)
        exprs_add(is_step_function(factors.items[k], x) ? &steps : &others, factors.items[k]);
    Expr step = ex_mul_list(steps);
    if (!ex_contains(step, x) || get_max_row_count(step) < MIN_CACHED_ROWS)
        return whole;
    StepCache cache = {whole, program_compile_log(step, 1, &x),
                       program_compile_log(ex_mul_list(others), 1, &x), jumps,
                       NEW_ARRAY(LogValue, jumps.count + 1)};
    if (!cache.step || !cache.rest)
        return whole;
    LogIntegrand *cached = COPY(whole);
    cached->evaluate = evaluate_cached;
    cached->context = COPY(&cache);
    cached->approximation = NULL;
    return cached;
}
