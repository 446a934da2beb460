// Evaluates the condition of `where` on one row.
#pragma once

#include "data/cell.h"
#include "data/table.h"
#include "runtime/truth.h"

// Return the result of the FILTER_COMPARE `comparison` for a number and for a non-empty text cell.
// A missing-value marker gives UNKNOWN, unless it equals `comparison->text`.
Truth filter_compare_number(const RowFilter *comparison, double value);
Truth filter_compare_text(const RowFilter *comparison, TableCell cell);
// Returns the three-valued result of `filter`, given the `results` of its comparisons by request
// index.
Truth filter_evaluate(const RowFilter *filter, const Truth *results);
