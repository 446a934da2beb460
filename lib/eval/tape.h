// A tape: a straight-line program over vectors, with reverse-mode gradients. It serves samplers,
// which evaluate one function many thousand times, so unlike a Program it tracks no rounding error.
// A node of length 1 is broadcast. The emitters fold constants and reuse equal nodes.
#pragma once

#include "eval/lanes.h"
#include "expr/assumptions.h"

typedef enum {
    TAPE_CONSTANT,
    TAPE_INPUT,
    // Elementwise operations.
    TAPE_LINEAR, // offsets + Σ coefficients·node, over `terms`
    TAPE_MULTIPLY,
    TAPE_SELECT, // (condition, then, otherwise)
    TAPE_LOG_ADD_EXP,
    TAPE_CALL,  // `function`; differentiated numerically, unless it is a condition
    TAPE_POWER, // with the constant `exponent`
    TAPE_EXP,
    TAPE_LOG,
    TAPE_ABS,
    TAPE_EXPIT,
    TAPE_SOFTPLUS,  // log(1 + e^a)
    TAPE_LOG1M_EXP, // log(1 − e^a)
    TAPE_LOG_PNORM,
    TAPE_LGAMMA,
    // Operations that change the length.
    TAPE_GATHER, // a[indices]
    TAPE_SPARSE, // a sparse matrix times a
    TAPE_SUM_OF_LOGS,
    TAPE_LOG_SUM_EXP, // over consecutive segments of equal length
} TapeOp;

typedef struct TapeNode TapeNode;

typedef struct {
    const TapeNode *coefficients; // a constant
    TapeNode *node;
} TapeTerm;

struct TapeNode {
    TapeOp op;
    int length, arg_count, term_count;
    TapeNode *args[3]; // for TAPE_LINEAR, the constant offsets
    TapeTerm *terms;
    double exponent;
    Function function;
    // TAPE_SPARSE: row r has the entries from starts[r] to starts[r + 1] of `indices` and
    // `weights`. If `is_cumulative`, they are its difference from the previous row.
    const int *indices, *starts;
    const int *entry_rows; // the row of each entry, if tape_finish finds that rows are short
    const double *weights;
    bool is_cumulative, is_used;
    double *values, *adjoints, *partials;
    struct {
        Lanes *values, *adjoints, *partials;
    } lanes; // see tape_prepare_lanes
};

typedef struct {
    int count, leaf_count;
    TapeNode **nodes;  // operands come first; tape_finish removes the inputs
    TapeNode **leaves; // the inputs and the constants that are used; set by tape_finish
    double *adjoints;  // of all nodes
    struct {
        Lanes *adjoints;
    } lanes;
    size_t adjoint_count;
    double cost; // of a run, in about nanoseconds; set by tape_finish
} Tape;

// Return a constant node. `values` is not copied.
TapeNode *tape_emit_scalar(double value);
TapeNode *tape_emit_constant(int length, const double *values);
// Returns a node whose `values` the caller sets before each run.
TapeNode *tape_emit_input(Tape *tape, int length);
// Each returns the node of the named operation.
TapeNode *tape_emit_add(Tape *tape, TapeNode *a, TapeNode *b);
TapeNode *tape_emit_subtract(Tape *tape, TapeNode *a, TapeNode *b);
TapeNode *tape_emit_multiply(Tape *tape, TapeNode *a, TapeNode *b);
TapeNode *tape_emit_power(Tape *tape, TapeNode *a, double exponent);
TapeNode *tape_emit_log(Tape *tape, TapeNode *a);
TapeNode *tape_emit_unary(Tape *tape, TapeOp op, TapeNode *a);
TapeNode *tape_emit_select(Tape *tape, TapeNode *condition, TapeNode *then, TapeNode *otherwise);
TapeNode *tape_emit_gather(Tape *tape, TapeNode *a, int count, const int *indices);
// Returns the node that `head` describes, with no rewriting. Its `length` is derived if it is 0.
TapeNode *tape_emit_node(Tape *tape, TapeNode head);

// Returns the node of `symbol`, or NULL if it has none.
typedef TapeNode *(*SymbolResolver)(Expr symbol, void *context);
// Returns the node of `e`; a condition is 1 or 0. Returns NULL if `resolve` does, or if `e` has an
// integral, a reduction or a list. `assumptions` allow logs of sums to avoid underflow.
TapeNode *tape_emit_expr(Tape *tape, Expr e, const Assumptions *assumptions, SymbolResolver resolve,
                         void *context);

// The rows of a sum. Row r is added to element segments[r] of the result.
typedef struct {
    int row_count, segment_count;
    const int *segments;   // NULL if there is one segment
    const double *weights; // NULL if they are all 1. A row of weight 0 is not evaluated.
    bool may_be_infinite;  // a value of −inf must affect only its own segment
} SumLayout;

// Returns the weighted sums of the rows of `a`. Sums of data are taken now, so that only sufficient
// statistics remain, and equal rows are evaluated once.
TapeNode *tape_emit_sum(Tape *tape, TapeNode *a, SumLayout layout);
// Stores in `classes` a number for each of `row_count` rows of `a`, equal for rows whose values are
// equal at all inputs, and −1 where `weights`, which may be NULL, is 0. Returns the node with one
// row for each class.
TapeNode *tape_emit_distinct_rows(Tape *tape, TapeNode *a, int row_count, const double *weights,
                                  int *classes);

// Removes the nodes that the `count` `outputs` do not use, and allocates the others.
void tape_finish(Tape *tape, int count, TapeNode *const *outputs);
// Computes the `values` of every node. If `differentiated` is not NULL, also computes the
// `adjoints` of every node: the derivatives of that node of length 1.
void tape_run(Tape *tape, TapeNode *differentiated);
// Allocates the `lanes` of every node of the finished `tape`, and copies its `values` to each lane.
void tape_prepare_lanes(Tape *tape);
// Like tape_run, for the `lanes` of the nodes. It takes about a third of the time for each point.
void tape_run_lanes(Tape *tape, TapeNode *differentiated);
// Computes the `values` of `node` from its operands.
void tape_evaluate_node(TapeNode *node);

// Returns whether `node` stores the derivative of each row in its first operand.
static inline bool has_elementwise_partials(const TapeNode *node) {
    return node->op >= TAPE_LOG_ADD_EXP && node->op < TAPE_GATHER;
}

// Returns element `row` of `node`.
static inline double tape_get_value(const TapeNode *node, int row) {
    return node->values[node->length > 1 ? row : 0];
}
