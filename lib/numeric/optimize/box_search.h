// The parts of a branch-and-bound search over the log of a kernel: coordinates, upper bounds on
// boxes, and bisection.
#pragma once

#include "eval/enclosure.h"
#include "eval/program.h"
#include "expr/assumptions.h"
#include "runtime/priority_queue.h"

enum { MAX_SEARCH_VARIABLES = 24 };
// Beyond this factor, differences between log-likelihoods along a ridge are rounding error.
#define FULL_SEARCH_FACTOR 1e10

// A continuous variable x with a finite bound has a log or logit coordinate w; otherwise w = x.
typedef struct {
    Interval range;  // of x; a bound that depends on another variable is infinite
    Interval domain; // the finite interval of w that is searched
    double centre;   // the w about which a wide side is bisected geometrically
    bool is_integer, is_transformed;
} BoxAxis;

typedef struct {
    Interval *sides;
    double upper;     // a bound on the log kernel over the box
    double *point;    // the best point sampled in the box; NULL if `upper` is below the threshold
    double value;     // a lower bound on the log kernel at `point`
    double variation; // a bound on the change of the log kernel across the box
    double priority;
    int split_axis;   // −1 if the box is a point
    double convexity; // the log kernel is within this of a concave function; 0 if strictly concave
    bool is_monotone, may_jump; // `is_monotone` along every axis
    bool is_coarse;             // `value` comes from blocks of rows, and may be far too low
    // If the Taylor form is far too wide for the halves of a box, they get no derivatives and no
    // sample, and are bisected by its `gradient`. Otherwise these are NULL.
    const Interval *gradient, *parent_gradient;
} Box;

typedef enum {
    SEARCH_VALUE, // for the maximum of the kernel
    SEARCH_MASS,  // for its mass, so the kernel is multiplied by the Jacobian dx/dw
} SearchGoal;

typedef struct {
    int count;
    BoxAxis axes[MAX_SEARCH_VARIABLES];
    SearchGoal goal;
    ExprList coordinates;
    Expr kernel; // as a function of `coordinates`
    IntervalProgram *program;
    Program *exact;      // for a sample that `program` bounds in blocks of rows; otherwise NULL
    PriorityQueue queue; // of Box, by `priority`
    long box_count;      // the number of boxes bounded so far
    double exact_work;   // of `exact`, in interval operations
    double initial_work, max_work; // in interval operations, at the last restart and since
    double recorded_work;          // already passed to budget_record_work
} BoxSearch;

// Returns a search over the `count` `variables` of `kernel`, whose ranges may depend on each other.
// Returns NULL if `kernel` has another symbol, or if an integral or the shape of a tail area
// depends on a variable.
BoxSearch *box_search_create(Expr kernel, int count, const Variable *variables, SearchGoal goal);
// Convert between a variable and its coordinate.
double axis_to_x(const BoxAxis *axis, double w);
double axis_to_w(const BoxAxis *axis, double x);
// Empties the queue, and returns the box that extends `factor` times as far from the origin as the
// coordinates `centre`, within the ranges.
Box *box_search_restart(BoxSearch *search, const double *centre, double factor);

// Returns a box with a copy of `sides`, not yet bounded.
Box *box_create(const BoxSearch *search, const Interval *sides);
// Fills in `box` from its sides, and returns whether its upper bound exceeds `threshold`. For
// SEARCH_VALUE, also returns false if the kernel increases toward a neighbouring box.
bool box_compute_bounds(BoxSearch *search, Box *box, double threshold);
// Makes the value of `box` accurate, if it is coarse.
void box_refine_sample(BoxSearch *search, Box *box);
// Returns whether the log kernel is proved strictly concave on `box`.
bool box_is_concave(BoxSearch *search, const Box *box);
// Returns whether a side of `box` is so wide in log scale that it is bisected first.
bool box_spans_magnitudes(const BoxSearch *search, const Box *box);
// Stores the two halves of `box`. A side that is too narrow to bisect is replaced by its two ends.
void box_bisect(const BoxSearch *search, const Box *box, Box **halves);

// Returns whether `search` is within its `max_work` and is not interrupted.
bool box_search_has_budget(BoxSearch *search);
