// Reads numeric columns from a table file, detecting its decimal mark.
#include "data/table.h"

#include "data/layout.h"
#include "data/row_filter.h"
#include "data/summary_rows.h"
#include "expr/expr.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/memory.h"

#include <string.h>

enum { MAX_VALUES = 40000000, NO_REQUEST = -1, GENERAL_REQUEST = -2 };

// While a table is read, label k is stored as this number plus k, which no index reaches.
static const double FIRST_LABEL_CODE = 0x1p52;

// The location and text of a cell, for an error message; `row` is 0 if it is unset.
typedef struct {
    size_t row;
    int request;
    const char *text;
} CellLocation;

typedef struct {
    int filled_count;
    bool has_text;          // some cell is not empty, even if it gave no value
    bool has_summary_label; // some cell is a label such as Total
    LabelKind label;
} RowState;

typedef struct {
    size_t read, dropped, excluded, comments;
} RowCounts;

// Reads the columns of one sample.
typedef struct {
    const InputFile *file;
    const TableQuery *query;
    const TableLayout *layout;
    int *columns; // for each request, its column, or NO_COLUMN if this sample does not read it
    // For each column: the index of its only request, NO_REQUEST, or GENERAL_REQUEST if it has
    // several or is compared.
    int *sole_request;
    double **values; // for each request that gives a Column, otherwise NULL
    int value_count; // of the non-NULL `values`
    size_t capacity;
    RowCounts counts;
    RowLabels labels;
    int text_count;
    const char **texts; // the cells of text in index columns; see FIRST_LABEL_CODE

    RowState row;
    Truth *comparisons;        // for each request, in the current row
    CellLocation invalid_cell; // in the current row; an error unless the filter excludes the row

    char decimal_mark;        // 0 until a cell determines it
    CellLocation mark_source; // the cell that determined `decimal_mark`
    // The first cells like 1.234 and like 1,234 that were read while the mark was unknown.
    CellLocation ambiguous[2];
} TableReader;

static bool report_cell_error(const TableReader *reader, CellLocation location, const char *cause,
                              const char *hint) {
    const char *header = reader->layout->headers[location.request];
    const Message *column =
        header ? format_message(", column \"%s\"", header)
               : format_message(", column %d", reader->columns[location.request] + 1);
    set_error("In \"%s\", row %z%p: \"%s\" %s.", reader->file->path, location.row,
              reader->query->reads_all_cells ? NULL : column, location.text, cause);
    return set_error_hint("%s", hint);
}

static const char list_hint[] =
    "To read several values from a line, add `all` after the file's name.";

static bool report_invalid_value(const TableReader *reader, CellLocation location) {
    TableCell cell = {location.text, strlen(location.text)};
    CellLocation source = reader->mark_source;
    if (cell_is_number(cell) && source.row)
        return report_cell_error(
            reader, location,
            string_format("has a different decimal mark from \"%s\" in row %zu", source.text,
                          source.row),
            "Use one decimal mark throughout.");
    const char *hint = "Write a plain number, or leave the cell empty if it is missing.";
    if (reader->query->requests[location.request].comparison)
        hint = "To compare text, put it in quotation marks, as in `where group = \"A\"`.";
    else if (!isnan(cell_parse_binary(cell)))
        hint =
            "Yes and No are read as 1 and 0 only for a variable that is 0 or 1, as a Bernoulli is.";
    else if (reader->layout->delimiter == NO_DELIMITER && strpbrk(cell.bytes, " \t,;") &&
             !cell.bytes[strspn(cell.bytes, "0123456789+-. \t,;")])
        hint = list_hint;
    return report_cell_error(reader, location, "is not a number", hint);
}

// Parses `cell` while the decimal mark is unknown, and sets the mark if `cell` determines it. An
// ambiguous cell is read as a decimal.
static double parse_with_unknown_mark(TableReader *reader, CellLocation location, TableCell cell) {
    bool has_comma = memchr(cell.bytes, ',', cell.length) != NULL;
    if (!has_comma && !memchr(cell.bytes, '.', cell.length))
        return cell_parse_number(cell, '.');
    double with_point = cell_parse_number(cell, '.');
    double with_comma = cell_parse_number(cell, ',');
    if (isnan(with_point) && isnan(with_comma))
        return NAN;
    bool is_ambiguous = !isnan(with_point) && !isnan(with_comma);
    CellLocation *first = is_ambiguous ? &reader->ambiguous[has_comma] : &reader->mark_source;
    if (!first->row)
        *first = (CellLocation){location.row, location.request, cell_format_excerpt(cell)};
    if (!is_ambiguous)
        reader->decimal_mark = isnan(with_point) ? ',' : '.';
    return isnan(with_point) || (is_ambiguous && has_comma) ? with_comma : with_point;
}

static bool store_value(TableReader *reader, int request, double value) {
    reader->values[request][reader->counts.read] = value;
    reader->row.filled_count++;
    return true;
}

static double encode_label(TableReader *reader, TableCell cell) {
    reader->row.has_summary_label |= cell_classify_label(cell) == LABEL_SUMMARY;
    APPEND(reader->texts, reader->text_count, string_copy(cell.bytes, cell.length));
    return FIRST_LABEL_CODE + reader->text_count - 1;
}

static bool read_value(TableReader *reader, CellLocation location, TableCell cell) {
    const ColumnRequest *request = &reader->query->requests[location.request];
    const RowFilter *comparison = request->comparison;
    if (comparison && comparison->text) {
        reader->comparisons[location.request] = filter_compare_text(comparison, cell);
        return true;
    }
    double value = reader->decimal_mark ? cell_parse_number(cell, reader->decimal_mark)
                                        : parse_with_unknown_mark(reader, location, cell);
    if (isnan(value) && request->is_binary)
        value = cell_parse_binary(cell);
    if (isnan(value) && request->is_index && !comparison && !cell_is_missing(cell))
        value = encode_label(reader, cell);
    if (isnan(value)) {
        if (!cell_is_missing(cell) && !reader->invalid_cell.row)
            reader->invalid_cell =
                (CellLocation){location.row, location.request, cell_format_excerpt(cell)};
        return true;
    }
    if (reader->layout->delimiter == NO_DELIMITER &&
        cell_may_be_list(cell, reader->layout->has_bare_commas)) {
        location.text = cell_format_excerpt(cell);
        return report_cell_error(
            reader, location,
            "is ambiguous: it could be several values, or one with thousands separators",
            list_hint);
    }
    if (comparison) {
        reader->comparisons[location.request] = filter_compare_number(comparison, value);
        return true;
    }
    if (reader->counts.read == reader->capacity)
        return set_limit_error("At most %d million values can be read.", MAX_VALUES / 1000000);
    return store_value(reader, location.request, value);
}

// Not inlined, so that the fast path in handle_cell does not need this stack frame.
__attribute__((noinline)) static bool read_general_cell(TableReader *reader, size_t row, int column,
                                                        const char *text, size_t length) {
    const TableLayout *layout = reader->layout;
    if (row < layout->first_row)
        return true;
    TableCell cell = cell_trim(text, length);
    if (!cell.length)
        return true;
    reader->row.has_text = true;
    if (column >= layout->column_count) {
        set_error("Row %z of \"%s\" has more cells than the table has columns.", row,
                  reader->file->path);
        return set_error_hint(
            "A cell that contains the delimiter must be enclosed in quotation marks.");
    }
    bool is_requested = false;
    for (int k = 0; k < reader->query->count; k++) {
        if (reader->columns[k] != column)
            continue;
        is_requested = true;
        if (!read_value(reader, (CellLocation){row, k, NULL}, cell))
            return false;
    }
    if (is_requested)
        return true;
    LabelKind label = cell_classify_label(cell);
    if (column == 0 || (label == LABEL_AVERAGE && reader->row.label == LABEL_NONE))
        reader->row.label = label;
    if (column == 0 && *cell.bytes < '0' && cell_resembles_comment(cell))
        return set_error("Row %z of \"%s\" looks like a comment, but does not start with #.", row,
                         reader->file->path);
    reader->row.has_summary_label |= label == LABEL_SUMMARY;
    // Ditto marks on consecutive rows parse as one quoted cell that contains the first row.
    if (*cell.bytes == layout->delimiter && memchr(cell.bytes, '\n', cell.length))
        return set_error("Row %z of \"%s\" has a lone quotation mark as a cell.", row,
                         reader->file->path);
    return true;
}

// Reads one cell, with a fast path for the short numbers that fill most large tables.
static bool handle_cell(void *context, size_t row, int column, const char *text, size_t length) {
    TableReader *reader = context;
    int request =
        column < reader->layout->column_count ? reader->sole_request[column] : GENERAL_REQUEST;
    if (request == NO_REQUEST && length && cell_is_digit(*text)) {
        reader->row.has_text = true;
        reader->row.label = column == 0 ? LABEL_NUMBER : reader->row.label;
        return true;
    }
    bool use_fast_path =
        request >= 0 && row >= reader->layout->first_row && reader->counts.read < reader->capacity;
    double value = use_fast_path
                       ? cell_parse_short_number((TableCell){text, length}, reader->decimal_mark)
                       : NAN;
    return isnan(value) ? read_general_cell(reader, row, column, text, length)
                        : store_value(reader, request, value);
}

// Reads one cell as a row of its own, for `all`.
static bool handle_list_cell(void *context, size_t row, int column, const char *text,
                             size_t length) {
    TableReader *reader = context;
    if (column == 0 && reader->layout->has_row_names)
        return true;
    if (!handle_cell(context, row, 0, text, length))
        return false;
    reader->counts.read += (size_t)reader->row.filled_count;
    reader->counts.dropped += reader->row.has_text && !reader->row.filled_count;
    reader->row = (RowState){0};
    return !reader->invalid_cell.row || report_invalid_value(reader, reader->invalid_cell);
}

static bool handle_list_row_end(void *context, size_t row, int width) {
    (void)context, (void)row, (void)width;
    return true;
}

static bool report_summary_row(const TableReader *reader, size_t row) {
    set_error("Row %z of \"%s\" looks like a total or another summary, not an observation.", row,
              reader->file->path);
    return set_error_hint("Delete that row, or give it a label like those of the other rows.");
}

// Sets an error and returns false if the values of a row of `width` cells may have been read from
// the wrong columns. A row that gave no value is dropped instead, unless padding positions its
// cells.
static bool check_row_width(const TableReader *reader, size_t row, int width) {
    const TableLayout *layout = reader->layout;
    bool has_values = reader->row.filled_count > 0;
    if (width >= layout->min_width ||
        !(layout->is_aligned ? has_values || reader->row.has_text : has_values && width > 1))
        return true;
    set_error("Row %z of \"%s\" has %d cell%s, but the table has %d columns, so its cells cannot "
              "be matched to them.",
              row, reader->file->path, width, width == 1 ? "" : "s", layout->column_count);
    return set_error_hint(
        "Write NA for a missing value, and put a header of several words in quotation marks. If "
        "the file is one list of values, add `all` after its name.");
}

static bool accept_row(TableReader *reader, size_t row) {
    if (reader->row.has_summary_label)
        return report_summary_row(reader, row);
    labels_add_row(&reader->labels, (RowLabel){row, reader->row.label});
    reader->counts.read++;
    return true;
}

// Not inlined, for the same reason as read_general_cell.
__attribute__((noinline)) static bool end_general_row(TableReader *reader, size_t row, int width) {
    const TableQuery *query = reader->query;
    if (row < reader->layout->first_row)
        return true;
    if (!check_row_width(reader, row, width))
        return false;
    Truth is_selected = query->filter ? filter_evaluate(query->filter, reader->comparisons) : YES;
    CellLocation invalid_cell = reader->invalid_cell;
    reader->invalid_cell.row = 0;
    for (int k = 0; k < query->count; k++)
        reader->comparisons[k] = UNKNOWN;
    if (is_selected == NO) {
        reader->counts.excluded++;
        return true;
    }
    if (invalid_cell.row)
        return report_invalid_value(reader, invalid_cell);
    if (is_selected == YES && reader->row.filled_count == reader->value_count)
        return accept_row(reader, row);
    // In a table of one column, pandas writes a missing value as "".
    reader->counts.dropped += reader->row.filled_count || reader->row.has_text ||
                              (width == 1 && reader->layout->column_count == 1);
    return true;
}

static bool handle_row_end(void *context, size_t row, int width) {
    TableReader *reader = context;
    bool is_complete = reader->row.filled_count == reader->value_count &&
                       width >= reader->layout->min_width && !reader->query->filter;
    bool succeeded = is_complete ? accept_row(reader, row) : end_general_row(reader, row, width);
    reader->row = (RowState){0};
    return succeeded;
}

static void count_comment(void *context, size_t row) {
    TableReader *reader = context;
    reader->counts.comments += row >= reader->layout->first_row;
}

static bool read_rows(TableReader *reader) {
    reader->counts = (RowCounts){0};
    reader->labels = (RowLabels){0};
    bool is_list = reader->query->reads_all_cells;
    RowVisitor visitor = {is_list ? handle_list_cell : handle_cell,
                          is_list ? handle_list_row_end : handle_row_end,
                          reader,
                          reader->layout->delimiter,
                          true,
                          .on_comment = count_comment};
    return visit_rows(reader->file, &visitor);
}

// Resolves cells like 1.234 and 1,234 by the detected decimal mark, rereading `file` if needed. If
// none was detected, sets an error unless they use the default mark for the delimiter.
static bool resolve_ambiguous_cells(TableReader *reader) {
    char default_mark = reader->layout->delimiter == ';' ? ',' : '.';
    char decimal_mark = (char)(reader->decimal_mark ? reader->decimal_mark : default_mark);
    CellLocation misread = reader->ambiguous[decimal_mark == '.'];
    if (!misread.row)
        return true;
    if (reader->decimal_mark)
        return read_rows(reader);
    return report_cell_error(
        reader, misread,
        "is ambiguous: its separator could be a decimal mark or a thousands separator",
        "Save the file without thousands separators, or with four decimal places.");
}

// Sets an error and returns false if no row was read, or the last rows are summaries.
static bool check_rows(const TableReader *reader) {
    RowCounts counts = reader->counts;
    if (!counts.read && counts.excluded) {
        set_error("No %srow of \"%s\" meets the condition.", counts.dropped ? "complete " : "",
                  reader->file->path);
        return set_error_hint("Text must match exactly, including its case.");
    }
    if (!counts.read && counts.dropped)
        return set_error("Every row of \"%s\" has a missing cell.", reader->file->path);
    if (!counts.read)
        return set_error("There are no numbers in \"%s\"%s.", reader->file->path,
                         counts.comments ? ", except in comment rows, which start with #" : "");
    for (int k = 0; k < reader->query->count && reader->labels.row_count; k++) {
        size_t row = reader->values[k] ? find_summary_row(&reader->labels, reader->values[k],
                                                          !reader->query->filter)
                                       : 0;
        if (row)
            return report_summary_row(reader, row);
    }
    return true;
}

static const Message *format_count(const char *format, size_t count) {
    return count ? format_message(format, count, count == 1 ? "" : "s") : NULL;
}

static const Message *format_summary(const TableReader *reader, const char *label) {
    const TableQuery *query = reader->query;
    RowCounts counts = reader->counts;
    const Message *sources = NULL;
    for (int k = 0; k < query->count; k++) {
        const char *header = reader->layout->headers[k];
        const Message *column =
            header ? format_message("the column \"%s\"", header)
            : query->requests[k].position
                ? format_message("column %d", query->requests[k].position)
                : format_message(query->reads_all_cells ? "every cell" : "the only column");
        if (reader->values[k])
            sources = message_join(
                sources, ", ",
                format_message("$%m$ from %p", ex_symbol(query->requests[k].name), column));
    }
    const char *dropped = query->reads_all_cells ? " Dropped %z missing value%s."
                          : counts.dropped == 1  ? " Dropped %z row with a missing cell."
                                                 : " Dropped %z rows with missing cells.";
    return format_message(
        "Read %p of \"%s\": %p.%p%p%p",
        format_count(query->reads_all_cells ? "%z value%s" : "%z row%s", counts.read), label,
        sources, format_count(" The condition excluded %z row%s.", counts.excluded),
        format_count(dropped, counts.dropped),
        format_count(" Skipped %z comment row%s.", counts.comments));
}

// Returns the `sample_mask` of request `index`, or 0 if the request gives no Column.
static uint64_t get_sample_mask(const TableReader *reader, int index) {
    const ColumnRequest *request = &reader->query->requests[index];
    if (request->comparison || reader->layout->columns[index] == NO_COLUMN)
        return 0;
    return request->sample_mask ? request->sample_mask : UINT64_MAX;
}

// Prepares `reader` for request `first`, and for those linked to it through their samples.
static void allocate_columns(TableReader *reader, int first) {
    const TableQuery *query = reader->query;
    uint64_t samples = get_sample_mask(reader, first);
    for (int k = 0; k < query->count * query->count; k++)
        if (samples & get_sample_mask(reader, k % query->count))
            samples |= get_sample_mask(reader, k % query->count);
    size_t row_count =
        query->reads_all_cells ? reader->file->size / 2 + 1 : table_file_count_lines(reader->file);
    size_t max_rows = MAX_VALUES / (size_t)query->count;
    reader->capacity = row_count < max_rows ? row_count : max_rows;
    reader->values = NEW_ARRAY(double *, query->count);
    reader->columns = NEW_ARRAY(int, query->count);
    reader->comparisons = NEW_ARRAY(Truth, query->count);
    for (int k = 0; k < query->count; k++) {
        reader->values[k] =
            samples & get_sample_mask(reader, k) ? NEW_DOUBLES(reader->capacity) : NULL;
        reader->value_count += reader->values[k] != NULL;
        reader->columns[k] = reader->values[k] || query->requests[k].comparison
                                 ? reader->layout->columns[k]
                                 : NO_COLUMN;
    }
    reader->sole_request = NEW_ARRAY(int, reader->layout->column_count);
    for (int column = 0; column < reader->layout->column_count; column++) {
        int match_count = 0;
        reader->sole_request[column] = NO_REQUEST;
        for (int k = 0; k < query->count; k++)
            if (reader->columns[k] == column)
                reader->sole_request[column] =
                    match_count++ || !reader->values[k] ? GENERAL_REQUEST : k;
    }
}

static const Column *create_column(const TableReader *reader, int index) {
    const ColumnRequest *request = &reader->query->requests[index];
    const Column *column =
        column_from_doubles(request->name, reader->counts.read, reader->values[index]);
    if (!request->is_index || column->max < FIRST_LABEL_CODE)
        return column;
    const char **texts = NEW_ARRAY(const char *, column->count);
    for (size_t row = 0; row < column->count; row++) {
        double code = column->values[row] - FIRST_LABEL_CODE;
        texts[row] = code >= 0 && code < reader->text_count ? reader->texts[(size_t)code]
                                                            : column_format_label(column, row);
    }
    return column_from_labels(request->name, column->count, texts);
}

typedef struct {
    InputFile file;
    const char *label;
    const TableQuery *query;
    DataTable *table;
} TableTask;

static void read_samples(void *data) {
    TableTask *task = data;
    const TableQuery *query = task->query;
    DataTable *table = task->table;
    TableLayout layout;
    *table = (DataTable){.columns = NEW_ARRAY(const Column *, query->count)};
    if (!detect_layout(&task->file, query, &layout))
        return;
    for (int first = 0; first < query->count; first++) {
        TableReader reader = {&task->file, query, .layout = &layout};
        if (table->columns[first] || !get_sample_mask(&reader, first))
            continue;
        allocate_columns(&reader, first);
        if (!read_rows(&reader) || !resolve_ambiguous_cells(&reader) || !check_rows(&reader))
            return;
        for (int k = 0; k < query->count; k++)
            if (reader.values[k])
                table->columns[k] = create_column(&reader, k);
        table->dropped_count += reader.counts.dropped;
        table->summary = message_join(table->summary, " ", format_summary(&reader, task->label));
    }
}

bool table_read(const char *path, const char *label, const TableQuery *query, DataTable *table) {
    TableTask task = {.label = label, .query = query, .table = table};
    if (!table_file_open(path, &task.file))
        return false;
    bool had_memory = memory_try(read_samples, &task);
    file_close(&task.file);
    if (!had_memory)
        memory_report_exhaustion();
    return !has_error();
}
