// Proves that the boundary of an event in two variables is a single, nearly straight curve in a
// box.
#pragma once

#include "numeric/optimize/box_search.h"

typedef struct EventBoundary EventBoundary;

typedef struct {
    // One comparison may change in the box. Its boundary is nearly straight, and meets each line
    // that is parallel to an axis at most twice, so the box contains no island or hole.
    bool is_simple;
    int steepest_axis; // along which that comparison varies most; −1 if unknown
} BoundaryShape;

// Returns the boundary of `event` in the coordinates of a BoxSearch over two `variables`. Returns
// NULL unless they are continuous and `event` is a logical combination of comparisons with bounds.
const EventBoundary *boundary_create(Expr event, const Variable *variables);
// Returns the shape of `boundary` in the box with two `sides`.
BoundaryShape boundary_classify(const EventBoundary *boundary, const Interval *sides);
