// Detects trailing rows that hold a total or another statistic of the rows above them.
#pragma once

#include "data/cell.h"

enum { MAX_SUMMARY_ROWS = 8 };

typedef struct {
    size_t number;
    LabelKind label; // of the first cell; if that is empty or read as a value, NONE or AVERAGE
} RowLabel;

// The labels of the rows that were read as observations; initialise with {0}.
typedef struct {
    size_t row_count, counts[LABEL_KIND_COUNT];
    RowLabel recent[MAX_SUMMARY_ROWS]; // a ring buffer of the last rows
} RowLabels;

// Appends `row` to `labels`. Inline, because it runs for every row.
static inline void labels_add_row(RowLabels *labels, RowLabel row) {
    labels->recent[labels->row_count++ % MAX_SUMMARY_ROWS] = row;
    labels->counts[row.label]++;
}

// Returns the number of a trailing row whose label or whose element of `values` suggests that it is
// a summary, or 0 if there is none. `values` has one element for each row of `labels`.
// `has_every_row` is false if a filter made the gaps between rows meaningless.
size_t find_summary_row(const RowLabels *labels, const double *values, bool has_every_row);
