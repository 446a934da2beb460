// The reverse pass over a tape. The including file makes the definitions that
// eval/tape_forward_pass.h lists.
#pragma once
#ifdef ARRAYS

#include "eval/tape_forward_pass.h"

#include <string.h>

// The relative step of a central difference: about the cube root of the precision of a double.
static const double DIFFERENCE_STEP = 1e-5;

LANE_FUNCTION Value get_value(const TapeNode *node, int row) {
    return ARRAYS(node).values[node->length > 1 ? row : 0];
}

LANE_FUNCTION void add_adjoint(TapeNode *node, int row, Value value) {
    if (ARRAYS(node).adjoints)
        ARRAYS(node).adjoints[node->length > 1 ? row : 0] += value;
}

// Adds the adjoints of `node` times `factor` to those of `operand`.
static void propagate_product(const TapeNode *node, const TapeNode *factor, TapeNode *operand) {
    const Value *adjoints = ARRAYS(node).adjoints, *values = ARRAYS(factor).values;
    int length = node->length;
    if (length == 1) {
        ARRAYS(operand).adjoints[0] += adjoints[0] * values[0];
    } else if (operand->length > 1) {
        Value *out = ARRAYS(operand).adjoints, scale = values[0];
        if (factor->length == 1)
            FOR_EACH_ROW(length, out[row] += scale * adjoints[row]);
        else
            FOR_EACH_ROW(length, out[row] += values[row] * adjoints[row]);
    } else {
        Value even = {0}, odd = {0};
        int row = 0, stride = factor->length > 1;
        for (; row + 1 < length; row += 2, values += stride + stride) {
            even += adjoints[row] * values[0];
            odd += adjoints[row + 1] * values[stride];
        }
        ARRAYS(operand).adjoints[0] +=
            even + odd + (row < length ? adjoints[row] * values[0] : UNIFORM(0.0));
    }
}

LANE_FUNCTION Value sum_values(int length, const Value *values) {
    Value even = {0}, odd = {0}; // two sums, so that consecutive additions overlap
    for (int row = 0; row + 1 < length; row += 2) {
        even += values[row];
        odd += values[row + 1];
    }
    return even + odd + (length % 2 ? values[length - 1] : UNIFORM(0.0));
}

// The scalar terms share one sum of the adjoints.
static void propagate_linear(const TapeNode *node) {
    Value total = ARRAYS(node).adjoints[0];
    bool has_total = node->length == 1;
    for (const TapeTerm *term = node->terms; term < node->terms + node->term_count; term++) {
        if (term->coefficients->length > 1 || term->node->length > 1) {
            propagate_product(node, term->coefficients, term->node);
            continue;
        }
        if (!has_total)
            total = sum_values(node->length, ARRAYS(node).adjoints);
        has_total = true;
        ARRAYS(term->node).adjoints[0] += total * ARRAYS(term->coefficients).values[0];
    }
}

// Returns the derivative of `function` in the argument `index` of `x`, by a central difference.
static double differentiate_call(Function function, double *x, int index) {
    double centre = x[index], step = DIFFERENCE_STEP * fmax(fabs(centre), DIFFERENCE_STEP);
    x[index] = centre + step;
    double above = function_evaluate(function, x);
    x[index] = centre - step;
    double below = function_evaluate(function, x);
    x[index] = centre;
    return (above - below) / (2 * step);
}

static void propagate_call(const TapeNode *node) {
    double x[LENGTH(node->args)] = {0};
    if (function_has_trait(node->function, TRAIT_COMPARISON | TRAIT_STEP))
        return;
    for (int k = 0; k < node->length * WIDTH; k++) {
        double adjoint = LANE(*ARRAYS(node).adjoints, k);
        load_arguments(node, k / WIDTH, k % WIDTH, x);
        for (int index = 0; index < node->arg_count && adjoint != 0; index++) {
            const TapeNode *operand = node->args[index];
            if (ARRAYS(operand).adjoints)
                LANE(*ARRAYS(operand).adjoints, operand->length > 1 ? k : k % WIDTH) +=
                    adjoint * differentiate_call(node->function, x, index);
        }
    }
}

static void propagate_sparse(const TapeNode *node) {
    Value *out = ARRAYS(node->args[0]).adjoints, adjoint = {0};
    const int *indices = node->indices, *entry_rows = node->entry_rows;
    const double *weights = node->weights;
    for (int k = 0, end = node->starts[node->length]; entry_rows && k < end; k++)
        out[indices[k]] += ARRAYS(node).adjoints[entry_rows[k]] * weights[k];
    for (int row = node->length - 1; !entry_rows && row >= 0; row--) {
        adjoint =
            node->is_cumulative ? adjoint + ARRAYS(node).adjoints[row] : ARRAYS(node).adjoints[row];
        for (int k = node->starts[row], end = node->starts[row + 1]; k < end; k++)
            out[indices[k]] += adjoint * weights[k];
    }
}

// The derivative of a square is twice its operand, and that of exp is its value: neither is stored.
static void propagate_elementwise(const TapeNode *node) {
    bool is_square = node->op == TAPE_POWER && node->exponent == 2;
    const Value *adjoints = ARRAYS(node).adjoints,
                *partials = is_square              ? ARRAYS(node->args[0]).values
                            : node->op == TAPE_EXP ? ARRAYS(node).values
                                                   : ARRAYS(node).partials;
    Value *out = ARRAYS(node->args[0]).adjoints;
    double scale = is_square ? 2 : 1;
    // A row that is not selected may have an undefined derivative.
    FOR_EACH_ROW(node->length,
                 out[row] +=
                 SELECT(adjoints[row] != 0, scale * adjoints[row] * partials[row], UNIFORM(0.0)));
}

static void propagate_node(const TapeNode *node) {
    TapeNode *a = node->args[0], *b = node->args[1];
    const Value *adjoints = ARRAYS(node).adjoints, *partials = ARRAYS(node).partials;
    switch (node->op) {
    case TAPE_CONSTANT:
    case TAPE_INPUT:
        break;
    case TAPE_LINEAR:
        propagate_linear(node);
        break;
    case TAPE_MULTIPLY:
        propagate_product(node, a, b);
        propagate_product(node, b, a);
        break;
    case TAPE_SELECT:
        for (int row = 0; row < node->length; row++) {
            add_adjoint(b, row, SELECT(get_value(a, row) != 0, adjoints[row], UNIFORM(0.0)));
            add_adjoint(node->args[2], row,
                        SELECT(get_value(a, row) != 0, UNIFORM(0.0), adjoints[row]));
        }
        break;
    case TAPE_LOG_ADD_EXP:
        for (int row = 0; row < node->length; row++) {
            add_adjoint(a, row, adjoints[row] * partials[row]);
            add_adjoint(b, row, adjoints[row] * (1 - partials[row]));
        }
        break;
    case TAPE_CALL:
        propagate_call(node);
        break;
    case TAPE_GATHER:
        for (int row = 0; row < node->length; row++)
            ARRAYS(a).adjoints[node->indices[row]] += adjoints[row];
        break;
    case TAPE_SPARSE:
        propagate_sparse(node);
        break;
    case TAPE_SUM_OF_LOGS:
        for (int row = 0; row < a->length; row++)
            ARRAYS(a).adjoints[row] += adjoints[0] / ARRAYS(a).values[row];
        break;
    case TAPE_LOG_SUM_EXP:
        for (int row = 0, k = 0; row < node->length; row++)
            for (int end = k + a->length / node->length; k < end; k++)
                ARRAYS(a).adjoints[k] += adjoints[row] * partials[k];
        break;
    default:
        propagate_elementwise(node);
    }
}

static void run_passes(Tape *tape, TapeNode *differentiated) {
    for (int k = 0; k < tape->count; k++)
        evaluate_node(tape->nodes[k], differentiated);
    if (!differentiated)
        return;
    memset(ARRAYS(tape).adjoints, 0, sizeof(Value) * tape->adjoint_count);
    add_adjoint(differentiated, 0, UNIFORM(1.0));
    for (int k = tape->count - 1; k >= 0; k--)
        propagate_node(tape->nodes[k]);
}

#endif
