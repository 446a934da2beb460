// Bounds on an expression and on its first two derivatives over a box of inputs, by interval
// arithmetic on bytecode.
#pragma once

#include "eval/interval.h"
#include "expr/expr.h"

// What could not be excluded on a box. A function with none of the first three is smooth there.
enum {
    MAY_JUMP = 1 << 0,          // or have a pole
    MAY_KINK = 1 << 1,          // the second derivatives are then unbounded on one side or both
    MAY_BE_UNDEFINED = 1 << 2,  // the bounds are over the points at which it is defined
    LACKS_DERIVATIVES = 1 << 3, // some operation has no bounds on its derivatives
};

typedef struct {
    Interval value; // both bounds are NaN if the function is undefined on the whole box
    // Valid up to the requested order, and until the next run of the program.
    const Interval *gradient, *hessian;
    unsigned flags;
} Enclosure;

// Returns the index in Enclosure.hessian of the derivative with respect to variables `i` and `j`.
static inline int get_hessian_index(int i, int j) {
    return i < j ? j * (j + 1) / 2 + i : i * (i + 1) / 2 + j;
}

typedef struct IntervalProgram IntervalProgram;

// Compile `e` and log |e| respectively as functions of `inputs`, the last `dimension` of which are
// the variables of differentiation. A change in the sign of `e` is a jump of log |e|. An integral
// that varies over the box is enclosed by the whole line. Return NULL if `e` has another symbol.
IntervalProgram *interval_program_compile(Expr e, ExprList inputs, int dimension);
IntervalProgram *interval_program_compile_log(Expr e, ExprList inputs, int dimension);

// Returns bounds on `program` and its derivatives up to `order` (0, 1 or 2) over `box`, which has
// one interval per input. The intervals may be unbounded.
Enclosure compute_enclosure(IntervalProgram *program, const Interval *box, int order);
// Returns that enclosure of order 2, with its value narrowed by the Taylor form about the centre of
// `box`. The excess width of a long sum then shrinks with the cube of the box's size.
Enclosure enclose_by_taylor(IntervalProgram *program, const Interval *box);

// Returns the enclosure of order 2, with each intermediate sum narrowed by its mean-value form, as
// an expanded polynomial needs. Stores the enclosure of order 1 at the centre of `box` in `centre`.
Enclosure enclose_about_centre(IntervalProgram *program, const Interval *box, Enclosure *centre);

// A large sample is bounded in blocks of similar rows. Returns whether they, and not the size of
// `box`, cause the width of the enclosure of `order` there.
bool interval_program_has_coarse_blocks(IntervalProgram *program, const Interval *box, int order);
// Splits the widest blocks and returns true, if they are coarse in that sense.
bool interval_program_refine(IntervalProgram *program, const Interval *box, int order);
// Returns the enclosure of order 2 of a `program` of one variable, with blocks divided only for
// this `box`, where that narrows it. Rows that do not vary over `box` are summed in plain
// arithmetic.
Enclosure enclose_locally(IntervalProgram *program, const Interval *box);
// Returns the number of operations that `program` has run, each of about 20 ns.
double interval_program_get_work(const IntervalProgram *program);
// Returns whether the enclosures of `prior` are too wide to use. It then has a polygamma function,
// as in the determinant of a Jeffreys prior, whose terms cancel.
bool has_loose_enclosure(Expr prior);
