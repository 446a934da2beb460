// The forward pass over a tape, for a type `Value` that has one lane or several.
//
// The including file defines that type; ARRAYS(node), the struct with the arrays of that type;
// NEW_VALUES(count); SELECT(condition, then, otherwise); IS_ALL(condition); ABS, EXP, LOG, SQRT and
// TRUNCATE; and GATHER(pieces, position), which reads `pieces` at four times the integer part of
// `position`.
#pragma once
#ifdef ARRAYS

#include "eval/spline_table.h"
#include "eval/tape.h"
#include "expr/special_functions.h"
#include "runtime/heap.h"

#include <math.h>

// From here on, three terms of the asymptotic series of the digamma function give 1e-9.
static const double MIN_ASYMPTOTIC_DIGAMMA = 8;

// A running sum is recomputed once an earlier value exceeds it by this factor, which leaves ten
// digits.
static const double MAX_CANCELLATION = 1e6;

// A term this far below the largest, on the log scale, does not change a sum of doubles.
static const double MIN_LOG_WEIGHT = -45;

enum { WIDTH = sizeof(Value) / sizeof(double) };

// The scalar `x` in every lane, and one lane of the variable `value`.
#define UNIFORM(x) ((x) - (Value){0})
#define LANE(value, lane) (((double *)&(value))[lane])

// Runs `statement` for each `row`. Unrolling a short body saves a third of its time.
#define FOR_EACH_ROW(length, statement)                                                            \
    _Pragma("GCC unroll 4") for (int row = 0, row_count = (length); row < row_count; row++)        \
        statement

LANE_FUNCTION void fill_values(int length, Value *out, Value value) {
    FOR_EACH_ROW(length, out[row] = value);
}

// Stores `base` + a·b in the `length` rows of `out`. `base` has that many rows if `is_base_long`,
// and otherwise one. It may be `out`.
static void store_product(int length, Value *out, const Value *base, bool is_base_long,
                          const TapeNode *a, const TapeNode *b) {
    const Value *x = ARRAYS(a->length > 1 ? a : b).values,
                *y = ARRAYS(a->length > 1 ? b : a).values;
    Value offset = base[0], factor = y[0];
    if (a->length > 1 && b->length > 1)
        FOR_EACH_ROW(length, out[row] = (is_base_long ? base[row] : offset) + x[row] * y[row]);
    else if (is_base_long)
        FOR_EACH_ROW(length, out[row] = base[row] + factor * x[row]);
    else
        FOR_EACH_ROW(length, out[row] = offset + factor * x[row]);
}

// Multiplies the rows and takes few logs: one whenever the product nears the limits of a double.
static void evaluate_sum_of_logs(TapeNode *node) {
    static const double MAX_PRODUCT = 1e150;
    const TapeNode *a = node->args[0];
    Value product = UNIFORM(1.0), total = {0};
    for (int row = 0; row < a->length; row++) {
        Value next = product * ARRAYS(a).values[row];
        if (!IS_ALL((next < MAX_PRODUCT) & (next > 1 / MAX_PRODUCT))) {
            total += LOG(product) + LOG(ARRAYS(a).values[row]);
            next = UNIFORM(1.0);
        }
        product = next;
    }
    ARRAYS(node).values[0] = total + LOG(product);
}

static void evaluate_linear(TapeNode *node) {
    const TapeNode *offsets = node->args[0];
    bool has_scalar = false;
    Value scalar = offsets->length == 1 ? ARRAYS(offsets).values[0] : UNIFORM(0.0);
    for (int k = 0; k < node->term_count; k++) {
        TapeTerm term = node->terms[k];
        if (term.coefficients->length == 1 && term.node->length == 1) {
            scalar += ARRAYS(term.coefficients).values[0] * ARRAYS(term.node).values[0];
            has_scalar = true;
        }
    }
    Value *out = ARRAYS(node).values;
    bool is_base_long = offsets->length > 1;
    const Value *base = is_base_long ? ARRAYS(offsets).values : &scalar;
    if (is_base_long && has_scalar) {
        FOR_EACH_ROW(node->length, out[row] = base[row] + scalar);
        base = out;
    }
    for (int k = 0; node->length > 1 && k < node->term_count; k++) {
        TapeTerm term = node->terms[k];
        if (term.coefficients->length == 1 && term.node->length == 1)
            continue;
        store_product(node->length, out, base, is_base_long, term.coefficients, term.node);
        base = out;
        is_base_long = true;
    }
    if (!is_base_long)
        fill_values(node->length, out, scalar);
}

static void evaluate_product(TapeNode *node) {
    if (node->length == 1)
        ARRAYS(node).values[0] = ARRAYS(node->args[0]).values[0] * ARRAYS(node->args[1]).values[0];
    else
        store_product(node->length, ARRAYS(node).values, &(Value){0}, false, node->args[0],
                      node->args[1]);
}

static void evaluate_power(TapeNode *node, bool has_partials) {
    const Value *a = ARRAYS(node->args[0]).values;
    Value *out = ARRAYS(node).values, *partials = ARRAYS(node).partials;
    double exponent = node->exponent;
    int length = node->length;
    if (exponent == 2)
        FOR_EACH_ROW(length, out[row] = a[row] * a[row]);
    else if (exponent == -1 || exponent == -2)
        for (int row = 0; row < length; row++)
            out[row] = 1 / (exponent == -1 ? a[row] : a[row] * a[row]);
    else if (fabs(exponent) == 0.5)
        for (int row = 0; row < length; row++)
            out[row] = exponent > 0 ? SQRT(a[row]) : 1 / SQRT(a[row]);
    else
        for (int k = 0; k < length * WIDTH; k++)
            LANE(*out, k) = pow(LANE(*a, k), exponent);
    if (has_partials && exponent == -0.5)
        for (int row = 0; row < length; row++)
            partials[row] = -0.5 * out[row] * out[row] * out[row];
    else if (has_partials && exponent != 2)
        for (int row = 0; row < length; row++)
            partials[row] = SELECT(a[row] == 0, UNIFORM(0.0), exponent * out[row] / a[row]);
}

static double compute_digamma(double x) {
    double shift = 0;
    if (!(x > 0))
        return evaluate_polygamma(0, x);
    while (x < MIN_ASYMPTOTIC_DIGAMMA)
        shift += 1 / x++;
    double r = 1 / (x * x);
    return log(x) - 0.5 / x - r * (1.0 / 12 - r * (1.0 / 120 - r / 252)) - shift;
}

// Evaluates exp, log, abs or expit.
static void evaluate_elementary(TapeNode *node, bool has_partials) {
    const Value *a = ARRAYS(node->args[0]).values;
    Value *restrict out = ARRAYS(node).values, *restrict partials = ARRAYS(node).partials;
    TapeOp op = node->op;
    int length = node->length;
    if (op == TAPE_ABS)
        FOR_EACH_ROW(length, out[row] = ABS(a[row]));
    for (int row = 0; op != TAPE_ABS && row < length; row++)
        out[row] = op == TAPE_LOG   ? LOG(a[row])
                   : op == TAPE_EXP ? EXP(a[row])
                                    : 1 / (1 + EXP(-a[row]));
    if (has_partials && op == TAPE_ABS)
        FOR_EACH_ROW(length, partials[row] = SELECT(a[row] < 0, UNIFORM(-1.0), UNIFORM(1.0)));
    else if (has_partials && op != TAPE_EXP)
        for (int row = 0; row < length; row++)
            partials[row] = op == TAPE_LOG ? 1 / a[row] : out[row] * (1 - out[row]);
}

// Evaluates lgamma, or log(1 − e^a).
static void evaluate_special(TapeNode *node, bool has_partials) {
    for (int k = 0; k < node->length * WIDTH; k++) {
        double x = LANE(*ARRAYS(node->args[0]).values, k),
               y = node->op == TAPE_LGAMMA ? lgamma(x) : log(-expm1(x));
        LANE(*ARRAYS(node).values, k) = y;
        if (has_partials)
            LANE(*ARRAYS(node).partials, k) =
                node->op == TAPE_LGAMMA ? compute_digamma(x) : -exp(x - y);
    }
}

// Returns the value of `table` at `x`, which is not below `lo`, and stores its derivative. NaN
// counts as beyond `hi`.
LANE_FUNCTION Value evaluate_spline(SplineTable table, Value x, Value *slope) {
    Value position =
        (SELECT(x < table.hi, x, UNIFORM(table.hi)) - table.lo) * (double)SPLINE_STEPS_PER_UNIT;
    Value t = position - TRUNCATE(position);
    Value c1 = GATHER(table.coefficients + 1, position),
          c2 = GATHER(table.coefficients + 2, position),
          c3 = GATHER(table.coefficients + 3, position);
    *slope = (c1 + t * (2 * c2 + t * 3 * c3)) * (double)SPLINE_STEPS_PER_UNIT;
    return GATHER(table.coefficients, position) + t * (c1 + t * (c2 + t * c3));
}

// Evaluates log(e^a + e^b), where `b` is NULL for 0. The partial is that with respect to `a`.
static void evaluate_log_add_exp(TapeNode *node, const TapeNode *b, bool has_partials) {
    static const Value zero;
    SplineTable table = get_softplus_table();
    const Value *x = ARRAYS(node->args[0]).values, *y = b ? ARRAYS(b).values : &zero;
    int x_stride = node->args[0]->length > 1, y_stride = b && b->length > 1, length = node->length;
    Value *restrict out = ARRAYS(node).values, *restrict partials = ARRAYS(node).partials, slope;
    for (int row = 0; row < length; row++, x += x_stride, y += y_stride) {
        out[row] = SELECT(*x < *y, *y, *x) + evaluate_spline(table, ABS(*x - *y), &slope);
        if (has_partials)
            partials[row] = SELECT(*x < *y, -slope, 1 + slope);
    }
}

static void evaluate_log_pnorm_node(TapeNode *node, bool has_partials) {
    SplineTable table = get_log_pnorm_table();
    const Value *a = ARRAYS(node->args[0]).values;
    for (int row = 0, length = node->length; row < length; row++) {
        Value slope, value = evaluate_spline(
                         table, SELECT(a[row] >= table.lo, a[row], UNIFORM(table.lo)), &slope);
        ARRAYS(node).values[row] = value;
        if (has_partials)
            ARRAYS(node).partials[row] = slope;
        for (int lane = 0; !IS_ALL(a[row] >= table.lo) && lane < WIDTH; lane++) {
            double x = LANE(a[row], lane);
            if (x >= table.lo)
                continue;
            double y = LANE(ARRAYS(node).values[row], lane) = evaluate_log_pnorm(x);
            if (has_partials)
                LANE(ARRAYS(node).partials[row], lane) = compute_log_pnorm_slope(x, y);
        }
    }
}

static double call_function(Function function, const double *x) {
    if (function_has_trait(function, TRAIT_COMPARISON))
        return isnan(x[0]) || isnan(x[1])
                   ? NAN
                   : (double)is_comparison_true(function, (x[0] > x[1]) - (x[0] < x[1]));
    return function_evaluate(function, x);
}

static void load_arguments(const TapeNode *node, int row, int lane, double *x) {
    for (int k = 0; k < node->arg_count; k++)
        x[k] = LANE(ARRAYS(node->args[k]).values[node->args[k]->length > 1 ? row : 0], lane);
}

static void evaluate_call(TapeNode *node) {
    double x[LENGTH(node->args)] = {0};
    for (int k = 0; k < node->length * WIDTH; k++) {
        load_arguments(node, k / WIDTH, k % WIDTH, x);
        LANE(*ARRAYS(node).values, k) = call_function(node->function, x);
    }
}

static void evaluate_selection(TapeNode *node) {
    const Value *conditions = ARRAYS(node->args[0]).values, *then = ARRAYS(node->args[1]).values,
                *otherwise = ARRAYS(node->args[2]).values;
    int condition_stride = node->args[0]->length > 1, then_stride = node->args[1]->length > 1,
        otherwise_stride = node->args[2]->length > 1;
    Value *restrict out = ARRAYS(node).values;
    for (int row = 0, length = node->length; row < length;
         row++, conditions += condition_stride, then += then_stride, otherwise += otherwise_stride)
        out[row] =
            SELECT(ABS(*conditions) > 0, *then, SELECT(*conditions == 0, *otherwise, *conditions));
}

// Computes `row` of the cumulative sparse `node` from its net weights, in which a large operand
// that an earlier row added and a later one removed does not occur. `ARRAYS(node).partials` has
// those of the entries before `*entry`, which is advanced.
static void sum_net_weights(TapeNode *node, int row, int *entry) {
    const TapeNode *a = node->args[0];
    ARRAYS(node).partials = ARRAYS(node).partials ? ARRAYS(node).partials : NEW_VALUES(a->length);
    if (*entry == 0)
        fill_values(a->length, ARRAYS(node).partials, UNIFORM(0.0));
    for (; *entry < node->starts[row + 1]; ++*entry)
        ARRAYS(node).partials[node->indices[*entry]] += node->weights[*entry];
    Value total = {0};
    for (int k = 0; k < a->length; k++)
        total += SELECT(ARRAYS(node).partials[k] != 0,
                        ARRAYS(node).partials[k] * ARRAYS(a).values[k], UNIFORM(0.0));
    ARRAYS(node).values[row] = total;
}

static void evaluate_sparse(TapeNode *node) {
    const Value *a = ARRAYS(node->args[0]).values;
    const double *weights = node->weights;
    const int *indices = node->indices;
    if (node->entry_rows) {
        fill_values(node->length, ARRAYS(node).values, UNIFORM(0.0));
        for (int k = 0, end = node->starts[node->length]; k < end; k++)
            ARRAYS(node).values[node->entry_rows[k]] += weights[k] * a[indices[k]];
        return;
    }
    Value previous = {0}, largest = {0};
    int summed_count = 0;
    for (int row = 0; row < node->length; row++) {
        Value even = previous, odd = {0}; // two sums, so that consecutive additions overlap
        int k = node->starts[row], end = node->starts[row + 1];
        for (; k + 1 < end; k += 2) {
            even += weights[k] * a[indices[k]];
            odd += weights[k + 1] * a[indices[k + 1]];
        }
        ARRAYS(node).values[row] =
            even + odd + (k < end ? weights[k] * a[indices[k]] : UNIFORM(0.0));
        if (!node->is_cumulative)
            continue;
        if (!IS_ALL(largest <= MAX_CANCELLATION * (1 + ABS(ARRAYS(node).values[row])))) {
            sum_net_weights(node, row, &summed_count);
            largest = UNIFORM(0.0);
        }
        previous = ARRAYS(node).values[row];
        largest = SELECT(ABS(previous) > largest, ABS(previous), largest);
    }
}

// The partials, which are always stored, are the normalised weights. A NaN has weight 0.
static void evaluate_log_sum_exp(TapeNode *node) {
    int width = node->args[0]->length / node->length;
    ARRAYS(node).partials =
        ARRAYS(node).partials ? ARRAYS(node).partials : NEW_VALUES(node->args[0]->length);
    for (int row = 0; row < node->length; row++) {
        const Value *a = ARRAYS(node->args[0]).values + (size_t)row * (size_t)width;
        Value *weights = ARRAYS(node).partials + (size_t)row * (size_t)width,
              max = UNIFORM(-HUGE_VAL), total = {0};
        for (int k = 0; k < width; k++)
            max = SELECT(a[k] > max, a[k], max);
        for (int k = 0; k < width; k++) {
            weights[k] = SELECT(a[k] == max, UNIFORM(1.0), UNIFORM(0.0));
            if (!IS_ALL((a[k] == max) | (a[k] < max + MIN_LOG_WEIGHT)))
                weights[k] = SELECT(a[k] < max, EXP(a[k] - max), weights[k]);
            total += weights[k];
        }
        Value scale = 1 / total;
        for (int k = 0; k < width; k++)
            weights[k] *= scale;
        ARRAYS(node).values[row] = max + LOG(total);
    }
}

static void evaluate_gather(TapeNode *node) {
    const Value *a = ARRAYS(node->args[0]).values;
    Value *restrict out = ARRAYS(node).values;
    const int *indices = node->indices;
    FOR_EACH_ROW(node->length, out[row] = a[indices[row]]);
}

// Computes the values of `node` from its operands, and its partials if `has_partials`.
static void evaluate_node(TapeNode *node, bool has_partials) {
    switch (node->op) {
    case TAPE_CONSTANT:
    case TAPE_INPUT:
        break;
    case TAPE_LINEAR:
        evaluate_linear(node);
        break;
    case TAPE_MULTIPLY:
        evaluate_product(node);
        break;
    case TAPE_SELECT:
        evaluate_selection(node);
        break;
    case TAPE_SOFTPLUS:
    case TAPE_LOG_ADD_EXP:
        evaluate_log_add_exp(node, node->args[1], has_partials);
        break;
    case TAPE_LOG_PNORM:
        evaluate_log_pnorm_node(node, has_partials);
        break;
    case TAPE_CALL:
        evaluate_call(node);
        break;
    case TAPE_POWER:
        evaluate_power(node, has_partials);
        break;
    case TAPE_GATHER:
        evaluate_gather(node);
        break;
    case TAPE_SPARSE:
        evaluate_sparse(node);
        break;
    case TAPE_SUM_OF_LOGS:
        evaluate_sum_of_logs(node);
        break;
    case TAPE_LOG_SUM_EXP:
        evaluate_log_sum_exp(node);
        break;
    case TAPE_LOG1M_EXP:
    case TAPE_LGAMMA:
        evaluate_special(node, has_partials);
        break;
    default:
        evaluate_elementary(node, has_partials);
    }
}

#endif
