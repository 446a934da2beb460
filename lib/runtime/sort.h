// Sorting of arrays as long as a column of data.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Returns a copy of `values`, to be reordered. Returns NULL, with an error set, if Ctrl-C is
// pressed.
double *copy_doubles(const double *values, size_t count);
// Sorts `values` in increasing order. Returns false, with an error set and the order unspecified,
// if Ctrl-C is pressed.
bool sort_doubles(double *values, size_t count);
// Returns the indices of `values` in increasing order of value, in linear time. `count` must be
// below 2³².
const uint32_t *sort_indices(const double *values, size_t count);
