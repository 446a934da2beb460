// Covers the mass of a bivariate kernel with boxes, by branch and bound. The mass outside the boxes
// is proved negligible, and no box can hide a peak, so their points can guide a quadrature.
#pragma once

#include "eval/estimate.h"
#include "expr/assumptions.h"

typedef struct {
    Interval sides[2];
    double point[2], log_value; // the highest sample in the cell
    double variation;           // a bound on the change of the log kernel across the cell
    bool is_peak;               // no adjacent cell has a higher sample
} CoverCell;

typedef struct {
    int count;
    CoverCell *cells;
    double min_log_mass, max_log_mass; // bounds on the total mass
    double max_log_value;              // of the cells
    bool is_complete;                  // false if the search ran out of budget
} MassCover;

// A mode that a local search found.
typedef struct {
    double point[2]; // NaN if unknown
    double log_mass; // at most that of the kernel; −inf if unknown
} KnownMode;

// Returns the cover of `kernel` times `weight` over two `variables`, to ten orders of magnitude
// beyond `mode`. `weight` is 1, or the indicator of an event as a call of FN_IF. Returns NULL if
// box_search_create rejects the product.
const MassCover *cover_create(Expr kernel, Expr weight, const Variable *variables, KnownMode mode);
// Returns the values of variable `index` at the peaks of `cover` between `lo` and `hi`, sorted.
Points cover_get_peaks(const MassCover *cover, int index, double lo, double hi);
// Appends to `points` values of the other variable that sample each cell which the line at `x` of
// variable `index` crosses. Returns whether one of those cells is in the bulk of the mass.
bool cover_sample_line(const MassCover *cover, int index, double x, Points *points);
