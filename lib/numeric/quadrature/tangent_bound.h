// Bounds a bivariate kernel by tangent planes of the log of its log-concave factors. One plane can
// exclude a whole ridge along which gamma functions cancel, where interval bounds need small boxes.
#pragma once

#include "numeric/optimize/box_search.h"

typedef struct TangentBound TangentBound;

// Returns a bound for a SEARCH_MASS over the two `variables` of `kernel`. Returns NULL unless its
// gamma functions depend on both variables and their product is proved log-concave.
TangentBound *tangent_bound_create(Expr kernel, const Variable *variables);
// Returns whether the log kernel is proved to be below `threshold` on the box with two `sides`: by
// the plane at its centre if `adds_plane`, and otherwise by the planes that were kept.
bool tangent_bound_excludes(TangentBound *bound, const Interval *sides, double threshold,
                            bool adds_plane);
