// Reads a delimited file as a stream of cells.
#pragma once

#include "runtime/files.h"

// A delimiter that does not occur in text, so that each line is one cell.
enum { NO_DELIMITER = 0x1F };

// Opens `path` into `file`. Sets an error and returns false unless it is a readable regular text
// file within the size limit.
bool table_file_open(const char *path, InputFile *file);
// Returns an upper bound on the number of rows in `file`.
size_t table_file_count_lines(const InputFile *file);

// Callbacks for visit_rows. Rows are numbered from 1, as in a spreadsheet, and columns from 0.
// Empty lines and comments, which start with #, are skipped. Either callback stops the reading by
// returning false.
typedef struct {
    bool (*on_cell)(void *data, size_t row, int column, const char *text, size_t length);
    bool (*on_row_end)(void *data, size_t row, int width);
    void *context;
    char delimiter; // a space matches any run of spaces and tabs
    bool is_strict; // whether an unmatched quotation mark at the start of a cell is an error
    bool ignores_quotes;
    bool keeps_leading_comments; // comments before the first other row are rows, without their #
    void (*on_comment)(void *data, size_t row); // may be NULL
} RowVisitor;

// Reads `file` from the start and calls `visitor`. Returns false if a callback set an error; sets
// one and returns false on a read error, invalid quoting or an oversized row.
bool visit_rows(const InputFile *file, const RowVisitor *visitor);
