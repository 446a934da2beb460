// Numerical comparison of expressions at pseudorandom points. This can refute an identity but
// cannot prove one.
#pragma once

#include "expr/assumptions.h"
#include "runtime/truth.h"

// An assignment of exact values to symbols. An indexed symbol is assigned a short column.
typedef struct {
    ExprList symbols, values;
} TestPoint;

// Draws into `point` values that satisfy `assumptions` for the free symbols of `e` and of their
// ranges. A sample size symbol n needs the assumption n = count(y). Each `seed` gives a different
// point; some are in the tails. Returns false if no valid point is found.
bool draw_test_point(Expr e, const Assumptions *assumptions, unsigned seed, TestPoint *point);
// Like draw_test_point, but keeps the values in `kept`. A column that is drawn has `row_count`
// rows, unless that is 0.
bool complete_test_point(Expr e, const Assumptions *assumptions, unsigned seed, TestPoint kept,
                         size_t row_count, TestPoint *point);
// Returns the length of the columns in `point`, or 0 if it has none.
size_t test_point_count_rows(const TestPoint *point);
// Returns `e` with the values of `point` substituted and FN_DERIVATIVE replaced by a finite
// difference.
Expr substitute_test_point(const TestPoint *point, Expr e);
// Returns NO if `a` and `b` differ at some point, UNKNOWN if too few points give values, otherwise
// YES.
Truth check_equal_at_points(Expr a, Expr b, const Assumptions *assumptions);
// Like check_equal_at_points, but tests that a/b is positive and independent of `varying`.
Truth check_proportional_at_points(Expr a, Expr b, ExprList varying,
                                   const Assumptions *assumptions);
// Tests equality if `varying` is empty, otherwise proportionality, with the evaluator `evaluate`
// (which may support integrals) and the relative `tolerance`.
Truth compare_at_points(Expr a, Expr b, ExprList varying, const Assumptions *assumptions,
                        double (*evaluate)(Expr e), double tolerance);
