// Reads columns of numbers from a table, as spreadsheets, R and pandas save them.
#pragma once

#include "expr/column.h"
#include "runtime/message.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum { FILTER_COMPARE, FILTER_NOT, FILTER_AND, FILTER_OR } FilterKind;

enum { ORDER_LESS = 1, ORDER_EQUAL = 2, ORDER_GREATER = 4 };

// A condition on the cells of one row.
typedef struct RowFilter {
    FilterKind kind;
    const struct RowFilter *left, *right; // the operands; FILTER_NOT has only `left`
    // FILTER_COMPARE is true if the order of a cell relative to `text`, or to `number` if `text` is
    // NULL, is among `orders`. `request` is the index of the cell's ColumnRequest.
    int request;
    unsigned orders;
    const char *text;
    double number;
} RowFilter;

typedef struct {
    const char *name;   // the variable's name in the model, which the Column is given
    const char *header; // the header requested with `column`; if NULL, `name` is used
    int position;       // the 1-based position requested with `column`, or 0
    bool optional;      // the column may be absent from the file
    bool is_binary;     // Yes and No are read as 1 and 0
    bool is_index;      // cells of text are labels, which the Column numbers
    // A bit for each independent sample that uses the column; 0 means every sample. Samples that
    // share no column of the file are read separately, so their lengths may differ.
    uint64_t sample_mask;
    const RowFilter *comparison; // if not NULL, the column is only compared, and gives no Column
} ColumnRequest;

typedef struct {
    int count;
    const ColumnRequest *requests;
    const RowFilter *filter; // selects the rows; may be NULL
    bool reads_all_cells;    // the only request receives every cell, in reading order
} TableQuery;

typedef struct {
    // For each request, a non-empty column; NULL for a comparison or an absent optional column.
    const Column **columns;
    size_t dropped_count;   // of rows with a missing cell, summed over the samples
    const Message *summary; // the columns, and the numbers of rows read, dropped and skipped
} DataTable;

// Reads the columns of `query` from `path`, which the summary calls `label`, into `table`. A single
// required request with no `header` also matches a file's only column. Sets an error and returns
// false if the file cannot be read, a column is missing, or a row or cell is ambiguous.
bool table_read(const char *path, const char *label, const TableQuery *query, DataTable *table);
