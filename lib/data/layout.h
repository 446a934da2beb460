// Detects the delimiter of a file and the indices of the requested columns from its first rows.
#pragma once

#include "data/rows.h"
#include "data/table.h"

enum { NO_COLUMN = -1 };

typedef struct {
    char delimiter;
    size_t first_row; // the first data row
    int column_count; // the maximum number of cells in a row
    int min_width;    // a row with fewer cells may have omitted one from any column
    // Whether the cells are positioned by padding, so that not even a row's first cell is certain.
    bool is_aligned;
    bool has_row_names;   // the first cell of each row is a name or number that R or pandas added
    bool has_bare_commas; // some row has a comma outside quotation marks
    int *columns;         // for each request, a zero-based index or NO_COLUMN
    const char **headers; // for each request, or NULL
} TableLayout;

// Stores in `layout` the layout of `file` for `query`. Sets an error and returns false if the file
// cannot be read, has no numbers, or a required column is missing or ambiguous.
bool detect_layout(const InputFile *file, const TableQuery *query, TableLayout *layout);
