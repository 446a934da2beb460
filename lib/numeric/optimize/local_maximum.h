// The local searches that give find_global_maximum its candidates.
#pragma once

#include "numeric/optimize/box_search.h"
#include "numeric/optimize/maximum.h"

typedef struct {
    Maximum maximum; // its `value` is that at `x`, even if the search did not converge
    const double *x; // the last point reached, which is finite and inside the ranges
    bool is_stationary;
} LocalMaximum;

// Returns the largest change of an objective near `value` that may be only rounding error.
double estimate_objective_noise(double value);

typedef struct Optimizer Optimizer;

// Compiles `log_function` for coordinate ascent. Returns NULL if it or a range has another symbol.
Optimizer *optimizer_create(Expr log_function, int count, const Variable *variables);
// Returns a point near the centre of the ranges.
double *optimizer_choose_start(const Optimizer *optimizer);
// Searches from `start`. It handles kinks, jumps, bounds and integer variables.
LocalMaximum run_coordinate_ascent(Optimizer *optimizer, const double *start, int max_iterations);
// Searches the range of the only variable, `symbol`, with the certificate of quadrature, which
// shows every peak. The kind is MAXIMUM_UNCERTIFIED if that fails.
LocalMaximum run_certified_scan(Optimizer *optimizer, Expr symbol, const double *start);
// Returns true, and makes `local` MAXIMUM_UNBOUNDED, if the function has a pole where one variable
// of `local->x` is moved to a finite bound. If `varies_others`, a second variable is also moved, to
// where the model fits an observation exactly, as when a mixture component collapses.
bool optimizer_find_pole(Optimizer *optimizer, bool varies_others, LocalMaximum *local);

// Runs Newton's method from `start` in the coordinates of `search`, with integer variables treated
// as continuous. The kind is MAXIMUM_INTERIOR at a strict local maximum, MAXIMUM_AT_BOUNDARY if the
// function increases to a finite limit at infinity, and otherwise MAXIMUM_NOT_FOUND.
LocalMaximum run_newton_search(BoxSearch *search, const double *start);
