// The first rows of a file under one delimiter, and tests of their structure.
#pragma once

#include "data/cell.h"
#include "data/rows.h"

typedef struct {
    size_t number;
    bool starts_with_quote;
    int cell_count;
    TableCell *cells; // each is followed by a NUL byte, possibly after whitespace
} SampleRow;

typedef struct {
    char delimiter;
    int row_count;
    SampleRow *rows; // excluding blank rows
} TableSample;

// Returns the first rows of `file`, split by `delimiter`. With `keeps_leading_comments`, comments
// before the first other row are included. Sets an error if `file` cannot be read.
TableSample sample_read(const InputFile *file, char delimiter, bool keeps_leading_comments);
// Returns the cell of `row` at `column`, or an empty cell if there is none.
TableCell sample_get_cell(const SampleRow *row, int column);
// Returns whether at least half of the rows from index `first` on have several cells.
bool sample_is_delimited(const TableSample *sample, int first);
// Returns whether each row after index `header` starts with a row name that has no header, as R's
// write.table writes.
bool sample_has_row_names(const TableSample *sample, int header);
// Returns whether the cell at row index `index` and `column` and the cell below it are both Y or N,
// or both T or F, in the same case.
bool sample_starts_letter_column(const TableSample *sample, int index, int column);
// Returns the index of the first row that holds values, or `sample->row_count` if there is none.
int sample_find_data_row(const TableSample *sample);
// Returns the number of cells that a row must have, from the rows from index `first` on, so that
// only trailing columns of text may be omitted.
int sample_find_min_width(const TableSample *sample, int first, int column_count);
