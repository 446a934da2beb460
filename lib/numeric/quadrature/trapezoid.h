// The trapezoidal rule, which converges geometrically for a smooth integrand that decays on both
// sides of one mode. It needs a third of the evaluations of panels, but gives only the total.
#pragma once

#include "numeric/optimize/mode_search.h"

// Returns the integral over `partition`, relative to its log offset. Not converged unless that has
// one smooth region and no certificate, and a few steps reach the relative `tolerance`.
LogSum integrate_by_trapezoids(const ModePartition *partition, double tolerance);
