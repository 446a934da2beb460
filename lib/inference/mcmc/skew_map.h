// The Yeo–Johnson (2000) transformation of one coordinate. It gives a normal shape to a skewed one,
// such as the log of a scale whose posterior reaches 0.
#pragma once

#include "eval/lanes.h"

#include <stddef.h>

// Lengthens the upper tail by the power `power` and the lower by 2 − `power`, in units of `scale`
// from `centre`. It is the identity if `scale` is 0.
typedef struct {
    double centre, scale, power;
} SkewMap;

// Returns the map that makes the `count` weighted `values`, which are `stride` apart, most normal.
SkewMap fit_skew_map(int count, const double *values, size_t stride, const double *weights);
// Returns the image of `x`.
double apply_skew_map(SkewMap map, double x);
// Replaces each lane of `z` by the point whose image it is, and adds the log of the derivative of
// `map` there to `log_density`.
void invert_skew_map(SkewMap map, Lanes *z, Lanes *log_density);
