// The emitters of a tape, with their rewrites.
#include "eval/tape.h"

#include "runtime/heap.h"
#include "runtime/integers.h"

#include <assert.h>
#include <math.h>
#include <string.h>

TapeNode *tape_emit_constant(int length, const double *values) {
    int equal_count = 1;
    while (equal_count < length && values[equal_count] == values[0])
        equal_count++;
    TapeNode *node = NEW(TapeNode);
    node->length = equal_count == length ? 1 : length;
    node->values = (double *)values;
    return node;
}

TapeNode *tape_emit_scalar(double value) {
    double *values = NEW_DOUBLES(1);
    values[0] = value;
    return tape_emit_constant(1, values);
}

TapeNode *tape_emit_input(Tape *tape, int length) {
    TapeNode *node = NEW(TapeNode);
    *node = (TapeNode){TAPE_INPUT, length, .values = NEW_DOUBLES(length)};
    APPEND(tape->nodes, tape->count, node);
    return node;
}

static bool is_constant(const TapeNode *node) {
    assert(node);
    return node->op == TAPE_CONSTANT;
}

static bool is_scalar(const TapeNode *node, double value) {
    return is_constant(node) && node->length == 1 && node->values[0] == value;
}

static bool is_same_operand(const TapeNode *a, const TapeNode *b) {
    if (a == b || !is_constant(a) || !is_constant(b) || a->length != b->length)
        return a == b;
    for (int k = 0; k < a->length; k++)
        if (a->values[k] != b->values[k])
            return false;
    return true;
}

static bool is_same_node(const TapeNode *a, const TapeNode *b) {
    if (a->op != b->op || a->op == TAPE_SPARSE || a->length != b->length ||
        a->term_count != b->term_count || a->exponent != b->exponent || a->function != b->function)
        return false;
    for (int k = 0; k < a->term_count; k++)
        if (a->terms[k].node != b->terms[k].node ||
            !is_same_operand(a->terms[k].coefficients, b->terms[k].coefficients))
            return false;
    for (int k = 0; k < a->arg_count; k++)
        if (!is_same_operand(a->args[k], b->args[k]))
            return false;
    return !a->indices || !b->indices ||
           !memcmp(a->indices, b->indices, sizeof(int) * (size_t)a->length);
}

TapeNode *tape_emit_node(Tape *tape, TapeNode head) {
    int length = 1;
    bool is_foldable = head.term_count == 0;
    for (int k = 0; k < head.arg_count; k++) {
        length = max_int(length, head.args[k]->length);
        is_foldable &= is_constant(head.args[k]);
    }
    for (int k = 0; k < head.term_count; k++)
        length = max_int(length,
                         max_int(head.terms[k].node->length, head.terms[k].coefficients->length));
    head.length = head.length ? head.length : length;
    if (is_foldable) {
        head.values = NEW_DOUBLES(head.length);
        tape_evaluate_node(&head);
        return tape_emit_constant(head.length, head.values);
    }
    for (int k = tape->count - 1; k >= 0; k--)
        if (is_same_node(tape->nodes[k], &head))
            return tape->nodes[k];
    TapeNode *node = COPY(&head);
    APPEND(tape->nodes, tape->count, node);
    return node;
}

// Returns a + b, or a·b with 0·inf = 0, for constants.
static TapeNode *combine_constants(const TapeNode *a, const TapeNode *b, bool is_product) {
    double identity = is_product ? 1 : 0;
    if (is_scalar(a, identity) || is_scalar(b, identity))
        return (TapeNode *)(is_scalar(a, identity) ? b : a);
    int length = max_int(a->length, b->length);
    double *values = NEW_DOUBLES(length);
    const double *x = a->values, *y = b->values;
    int x_stride = a->length > 1, y_stride = b->length > 1;
    for (int row = 0; row < length; row++, x += x_stride, y += y_stride)
        values[row] = !is_product ? *x + *y : *x == 0 || *y == 0 ? 0 : *x * *y;
    return tape_emit_constant(length, values);
}

static void add_term(TapeNode *sum, const TapeNode *coefficients, TapeNode *node) {
    for (int k = 0; k < sum->term_count; k++)
        if (sum->terms[k].node == node) {
            sum->terms[k].coefficients =
                combine_constants(sum->terms[k].coefficients, coefficients, false);
            return;
        }
    APPEND(sum->terms, sum->term_count, (TapeTerm){coefficients, node});
}

// Adds the constant `factor` times `node` to the TAPE_LINEAR `sum`.
static void add_multiple(TapeNode *sum, const TapeNode *factor, TapeNode *node) {
    assert(node);
    if (!is_constant(node) && node->op != TAPE_LINEAR) {
        add_term(sum, factor, node);
        return;
    }
    const TapeNode *offsets = is_constant(node) ? node : node->args[0];
    sum->args[0] = combine_constants(sum->args[0], combine_constants(factor, offsets, true), false);
    for (int k = 0; k < node->term_count; k++)
        add_term(sum, combine_constants(factor, node->terms[k].coefficients, true),
                 node->terms[k].node);
}

static TapeNode create_sum(void) {
    return (TapeNode){TAPE_LINEAR, .arg_count = 1, .args = {tape_emit_scalar(0)}};
}

static TapeNode *finish_sum(Tape *tape, TapeNode sum) {
    int count = 0;
    for (int k = 0; k < sum.term_count; k++)
        if (!is_scalar(sum.terms[k].coefficients, 0))
            sum.terms[count++] = sum.terms[k];
    sum.term_count = count;
    if (count == 1 && is_scalar(sum.args[0], 0) && is_scalar(sum.terms[0].coefficients, 1))
        return sum.terms[0].node;
    return count ? tape_emit_node(tape, sum) : sum.args[0];
}

static TapeNode *emit_combination(Tape *tape, TapeNode *a, double factor, TapeNode *b) {
    TapeNode sum = create_sum();
    add_multiple(&sum, tape_emit_scalar(1), a);
    add_multiple(&sum, tape_emit_scalar(factor), b);
    return finish_sum(tape, sum);
}

TapeNode *tape_emit_add(Tape *tape, TapeNode *a, TapeNode *b) {
    return emit_combination(tape, a, 1, b);
}

TapeNode *tape_emit_subtract(Tape *tape, TapeNode *a, TapeNode *b) {
    return emit_combination(tape, a, -1, b);
}

static TapeNode *emit_negation(Tape *tape, TapeNode *a) {
    return tape_emit_subtract(tape, tape_emit_scalar(0), a);
}

TapeNode *tape_emit_multiply(Tape *tape, TapeNode *a, TapeNode *b) {
    if (!is_constant(a) && !is_constant(b))
        return tape_emit_node(tape, (TapeNode){TAPE_MULTIPLY, .arg_count = 2, .args = {a, b}});
    TapeNode sum = create_sum();
    add_multiple(&sum, is_constant(a) ? a : b, is_constant(a) ? b : a);
    return finish_sum(tape, sum);
}

// Returns whether `a` repeats the elements of a shorter node, on which a function is cheaper.
static bool is_expansion(const TapeNode *a) {
    return a->op == TAPE_GATHER && a->args[0]->length <= a->length;
}

TapeNode *tape_emit_unary(Tape *tape, TapeOp op, TapeNode *a) {
    if (is_expansion(a))
        return tape_emit_gather(tape, tape_emit_unary(tape, op, a->args[0]), a->length, a->indices);
    // One of softplus(a) and softplus(−a) is enough for both outcomes of a logistic model.
    if (op == TAPE_SOFTPLUS && a->term_count && a->terms[0].coefficients->length == 1 &&
        a->terms[0].coefficients->values[0] < 0)
        return tape_emit_add(tape, a, tape_emit_unary(tape, op, emit_negation(tape, a)));
    return tape_emit_node(tape, (TapeNode){op, .arg_count = 1, .args = {a}});
}

TapeNode *tape_emit_power(Tape *tape, TapeNode *a, double exponent) {
    if (is_expansion(a))
        return tape_emit_gather(tape, tape_emit_power(tape, a->args[0], exponent), a->length,
                                a->indices);
    return exponent == 1 ? a
                         : tape_emit_node(tape, (TapeNode){TAPE_POWER, .arg_count = 1, .args = {a},
                                                           .exponent = exponent});
}

TapeNode *tape_emit_select(Tape *tape, TapeNode *condition, TapeNode *then, TapeNode *otherwise) {
    if (is_scalar(condition, 0) || is_scalar(condition, 1))
        return is_scalar(condition, 0) ? otherwise : then;
    return tape_emit_node(
        tape, (TapeNode){TAPE_SELECT, .arg_count = 3, .args = {condition, then, otherwise}});
}

static bool is_positive_node(const TapeNode *a) {
    for (int row = 0; is_constant(a) && row < a->length; row++)
        if (!(a->values[row] > 0))
            return false;
    if (a->op == TAPE_POWER || a->op == TAPE_GATHER || a->op == TAPE_MULTIPLY)
        return is_positive_node(a->args[0]) && is_positive_node(a->args[a->arg_count - 1]);
    return is_constant(a) || a->op == TAPE_EXP || a->op == TAPE_EXPIT;
}

static bool is_pnorm(const TapeNode *a) {
    return a->op == TAPE_CALL && a->function == FN_PNORM;
}

// Returns the log of `a`, an offset plus one term, or NULL if no rewrite applies.
static TapeNode *emit_log_of_affine(Tape *tape, TapeNode *a) {
    TapeNode *offsets = a->args[0], *factor = (TapeNode *)a->terms[0].coefficients;
    TapeNode *b = a->terms[0].node, *x = b->args[0];
    if (is_scalar(offsets, 0) && is_positive_node(factor))
        return tape_emit_add(tape, tape_emit_log(tape, factor), tape_emit_log(tape, b));
    if (b->op == TAPE_EXP && is_positive_node(offsets) && is_positive_node(factor)) {
        TapeNode *log_offsets = tape_emit_log(tape, offsets);
        x = tape_emit_add(tape, x,
                          tape_emit_subtract(tape, tape_emit_log(tape, factor), log_offsets));
        return tape_emit_add(tape, log_offsets, tape_emit_unary(tape, TAPE_SOFTPLUS, x));
    }
    if (!is_scalar(offsets, 1) || !is_scalar(factor, -1))
        return NULL;
    if (is_expansion(b))
        return tape_emit_gather(tape, tape_emit_log(tape, tape_emit_subtract(tape, offsets, x)),
                                b->length, b->indices);
    if (b->op == TAPE_EXPIT)
        return emit_negation(tape, tape_emit_unary(tape, TAPE_SOFTPLUS, x));
    if (is_pnorm(b))
        return tape_emit_unary(tape, TAPE_LOG_PNORM, emit_negation(tape, x));
    return b->op == TAPE_EXP ? tape_emit_unary(tape, TAPE_LOG1M_EXP, x) : NULL;
}

TapeNode *tape_emit_log(Tape *tape, TapeNode *a) {
    TapeNode *x = a->args[0], *y = a->args[1];
    if (a->op == TAPE_EXP)
        return x;
    if (a->op == TAPE_EXPIT)
        return tape_emit_subtract(tape, x, tape_emit_unary(tape, TAPE_SOFTPLUS, x));
    if (is_pnorm(a))
        return tape_emit_unary(tape, TAPE_LOG_PNORM, x);
    if (is_expansion(a))
        return tape_emit_gather(tape, tape_emit_log(tape, x), a->length, a->indices);
    if (a->op == TAPE_POWER && is_positive_node(x))
        return tape_emit_multiply(tape, tape_emit_scalar(a->exponent), tape_emit_log(tape, x));
    if (a->op == TAPE_MULTIPLY && (is_positive_node(x) || is_positive_node(y)))
        return tape_emit_add(tape, tape_emit_log(tape, x), tape_emit_log(tape, y));
    if (a->op == TAPE_SELECT)
        return tape_emit_select(tape, x, tape_emit_log(tape, y), tape_emit_log(tape, a->args[2]));
    TapeNode *rewritten = a->term_count == 1 ? emit_log_of_affine(tape, a) : NULL;
    return rewritten ? rewritten : tape_emit_unary(tape, TAPE_LOG, a);
}

// Returns the elementwise operation of `a` on only the rows `indices` of its operands.
static TapeNode *restrict_rows(Tape *tape, const TapeNode *a, int count, const int *indices) {
    TapeNode head = {a->op, .arg_count = a->arg_count, .exponent = a->exponent,
                     .function = a->function};
    for (int k = 0; k < a->arg_count; k++)
        head.args[k] = tape_emit_gather(tape, a->args[k], count, indices);
    for (int k = 0; k < a->term_count; k++)
        add_multiple(&head,
                     tape_emit_gather(tape, (TapeNode *)a->terms[k].coefficients, count, indices),
                     tape_emit_gather(tape, a->terms[k].node, count, indices));
    if (a->op == TAPE_MULTIPLY)
        return tape_emit_multiply(tape, head.args[0], head.args[1]);
    return a->op == TAPE_LINEAR ? finish_sum(tape, head) : tape_emit_node(tape, head);
}

TapeNode *tape_emit_gather(Tape *tape, TapeNode *a, int count, const int *indices) {
    bool is_identity = count == a->length, is_uniform = true;
    for (int row = 0; row < count; row++) {
        is_identity &= indices[row] == row;
        is_uniform &= indices[row] == indices[0];
    }
    if (a->length == 1 || is_identity)
        return a;
    count = is_uniform ? 1 : count;
    if (a->op == TAPE_GATHER) {
        int *composed = NEW_INTS(count);
        for (int row = 0; row < count; row++)
            composed[row] = a->indices[indices[row]];
        return tape_emit_gather(tape, a->args[0], count, composed);
    }
    if (a->op >= TAPE_LINEAR && a->op < TAPE_GATHER && count < a->length)
        return restrict_rows(tape, a, count, indices);
    return tape_emit_node(
        tape, (TapeNode){TAPE_GATHER, count, .arg_count = 1, .args = {a}, .indices = indices});
}

static double estimate_cost(const TapeNode *node) {
    enum { NODE_COST = 5, SPECIAL_COST = 30, ELEMENTARY_COST = 8 };
    if (node->op == TAPE_SPARSE)
        return NODE_COST + node->starts[node->length];
    if (node->op == TAPE_LOG_SUM_EXP || node->op == TAPE_SUM_OF_LOGS)
        return NODE_COST +
               (node->op == TAPE_LOG_SUM_EXP ? ELEMENTARY_COST : 2) * node->args[0]->length;
    bool is_special = node->op == TAPE_CALL || node->op == TAPE_LGAMMA;
    bool is_elementary = has_elementwise_partials(node) && node->op != TAPE_POWER;
    return NODE_COST + (double)node->length * (is_special      ? SPECIAL_COST
                                               : is_elementary ? ELEMENTARY_COST
                                                               : 1 + node->term_count / 2);
}

// Returns the row of each entry of a sparse `node` that has about one in a row, for which one loop
// over the entries is faster than a loop for each row. Otherwise returns NULL.
static const int *list_entry_rows(const TapeNode *node) {
    if (node->op != TAPE_SPARSE || node->is_cumulative || node->starts[node->length] > node->length)
        return NULL;
    int *rows = NEW_INTS(node->length);
    for (int row = 0; row < node->length; row++)
        for (int k = node->starts[row]; k < node->starts[row + 1]; k++)
            rows[k] = row;
    return rows;
}

static void mark_used(Tape *tape, const TapeNode *operand) {
    TapeNode *node = (TapeNode *)operand;
    node->is_used = true;
    if (is_constant(node))
        APPEND(tape->leaves, tape->leaf_count, node);
}

void tape_finish(Tape *tape, int count, TapeNode *const *outputs) {
    for (int k = 0; k < count; k++)
        if (outputs[k])
            mark_used(tape, outputs[k]);
    for (int k = tape->count - 1; k >= 0; k--) {
        TapeNode *node = tape->nodes[k];
        node->is_used |= node->op == TAPE_INPUT;
        for (int j = 0; node->is_used && j < node->arg_count; j++)
            mark_used(tape, node->args[j]);
        for (int j = 0; node->is_used && j < node->term_count; j++) {
            mark_used(tape, node->terms[j].node);
            mark_used(tape, node->terms[j].coefficients);
        }
        tape->adjoint_count += node->is_used ? (size_t)node->length : 0;
    }
    double *adjoints = tape->adjoints = NEW_DOUBLES(tape->adjoint_count + 1);
    int used_count = 0;
    for (int k = 0; k < tape->count; k++) {
        TapeNode *node = tape->nodes[k];
        if (!node->is_used)
            continue;
        if (node->op != TAPE_INPUT)
            tape->nodes[used_count++] = node;
        else
            APPEND(tape->leaves, tape->leaf_count, node);
        tape->cost += estimate_cost(node);
        node->values = node->values ? node->values : NEW_DOUBLES(node->length);
        if (has_elementwise_partials(node))
            node->partials = NEW_DOUBLES(node->length);
        node->entry_rows = list_entry_rows(node);
        node->adjoints = adjoints;
        adjoints += node->length;
    }
    tape->count = used_count;
}
