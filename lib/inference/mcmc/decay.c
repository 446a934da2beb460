#include "inference/mcmc/decay.h"

#include "expr/evaluate.h"
#include "expr/lists.h"
#include "runtime/heap.h"

#include <math.h>

enum { POINT_COUNT = 3 };
// Two slopes agree if they differ by less than this, and a slope is rounded to a multiple of it.
static const double SLOPE_TOLERANCE = 1e-3;
// A rate that changes by less than this fraction as the variable doubles is constant.
static const double RATE_TOLERANCE = 0.1;
// The values of log t at which rows are evaluated, t doubling twice from each. The first is beyond
// usual scales, yet keeps differences of log Γ accurate; the second is beyond all scales; the third
// is for functions such as exp(exp(x)), which overflow at the others.
static const double log_distances[] = {19, 80, 4.6};
// The distance to a bound other than 0 cannot be smaller than about e^−16, which keeps nine digits.
static const double MAX_LOG_DISTANCE_TO_BOUND = 16;

static double evaluate_bound(Expr bound) {
    return ex_is_infinite(bound) ? (bound == ex_inf() ? INFINITY : -INFINITY)
           : ex_is_closed(bound) ? ex_evaluate(bound)
                                 : NAN;
}

double get_interior_point(Range range, double coordinate) {
    double lo = evaluate_bound(range.lo), hi = evaluate_bound(range.hi);
    if (isinf(lo))
        return isinf(hi) ? coordinate : hi - exp(coordinate);
    return isinf(hi) ? lo + exp(coordinate) : lo + (hi - lo) / (1 + exp(-coordinate));
}

// Classifies a row from its log densities `f` at t, 2t and 4t. `power` is NaN if they are not yet
// in the tail.
static Decay classify_decay(const double *f, double t, bool is_infinite_end) {
    double first = (f[0] - f[1]) / M_LN2, second = (f[1] - f[2]) / M_LN2;
    if (!isfinite(first) || !isfinite(second))
        return (Decay){0, NAN};
    if (fabs(first - second) < SLOPE_TOLERANCE)
        return (Decay){0, round(second / SLOPE_TOLERANCE) * SLOPE_TOLERANCE};
    if (first <= 0 || second < first)
        return (Decay){0, NAN};
    double rate_ratio = second / (2 * first), rate = (f[1] - f[2]) / (2 * t);
    if (!is_infinite_end || rate_ratio < 1 - RATE_TOLERANCE)
        return (Decay){0, INFINITY};
    return (Decay){rate_ratio > 1 + RATE_TOLERANCE ? INFINITY : rate, INFINITY};
}

const Decay *measure_decay(RowFunction function, Range range, RangeEnd end) {
    int row_count = function.factor->row_count;
    Decay *decays = heap_alloc_bytes(sizeof(Decay) * (size_t)row_count);
    for (int row = 0; row < row_count; row++)
        decays[row].power = NAN;
    Tape tape = {0};
    ExprList inputs = exprs_copy_and_add(function.fixed, function.symbol);
    TapeNode **nodes = NEW_ARRAY(TapeNode *, inputs.count);
    for (int k = 0; k < function.fixed.count; k++)
        nodes[k] = tape_emit_scalar(function.fixed_values[k]);
    TapeNode *x = nodes[function.fixed.count] = tape_emit_input(&tape, 1);
    TapeNode *rows = factor_emit_expr(&tape, function.factor, function.log_density, inputs, nodes);
    double bound = evaluate_bound(end == LOWER_END ? range.lo : range.hi);
    if (!rows || isnan(bound))
        return decays;
    tape_finish(&tape, 1, &rows);
    int distinct_count = rows->length, unknown_count = distinct_count; // 1 if all rows are equal
    double *values = NEW_DOUBLES(POINT_COUNT * distinct_count), sign = end == LOWER_END ? -1 : 1;
    for (int k = 0; k < LENGTH(log_distances) && unknown_count > 0; k++) {
        double t =
            exp(bound == 0 || isinf(bound) ? log_distances[k]
                                           : fmin(log_distances[k], MAX_LOG_DISTANCE_TO_BOUND));
        for (int point = 0; point < POINT_COUNT; point++) {
            x->values[0] = isinf(bound) ? sign * ldexp(t, point) : bound - sign / ldexp(t, point);
            tape_run(&tape, NULL);
            for (int row = 0; row < distinct_count; row++)
                values[POINT_COUNT * row + point] = rows->values[row];
        }
        for (int row = 0; row < distinct_count; row++) {
            const double *f = values + (size_t)POINT_COUNT * (size_t)row;
            if (!isnan(decays[row].power))
                continue;
            decays[row] = classify_decay(f, t, isinf(bound));
            if (k + 1 == LENGTH(log_distances) && f[POINT_COUNT - 1] == -INFINITY)
                decays[row] = (Decay){isinf(bound) ? INFINITY : 0, INFINITY};
            unknown_count -= !isnan(decays[row].power);
        }
    }
    for (int row = distinct_count; row < row_count; row++)
        decays[row] = decays[0];
    return decays;
}
