// Detects the delimiter, header row and requested columns of a table.
#include "data/layout.h"

#include "data/table_sample.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/integers.h"

#include <string.h>

enum { MAX_LISTED_HEADERS = 12 };

// Delimiters in order of preference. A comma may be a decimal mark and a space may be part of a
// cell, so they are tried late.
enum { BY_TAB, BY_SEMICOLON, BY_BAR, BY_COMMA, BY_SPACE, BY_LINE, DELIMITER_COUNT };
static const char delimiters[DELIMITER_COUNT] = {'\t', ';', '|', ',', ' ', NO_DELIMITER};

typedef struct {
    const InputFile *file;
    int count;
    const ColumnRequest *requests;
    int max_position;    // of the requests; 0 if all are by name
    bool requires_names; // some required request is by name
    TableLayout *layout; // receives the result
} LayoutQuery;

// Returns `cell` in lower case, with each run of whitespace, underscores, points and # replaced by
// one space.
static const char *normalize_header(TableCell cell) {
    StringBuffer text = {0};
    bool pending_space = false;
    for (size_t k = 0; k < cell.length; k++) {
        char c = cell.bytes[k];
        bool no_break = c == '\xC2' && k + 1 < cell.length && cell.bytes[k + 1] == '\xA0';
        k += no_break;
        if (no_break || strchr(" \t\r\n_.#", c)) {
            pending_space = text.length > 0;
            continue;
        }
        if (pending_space)
            buffer_append_char(&text, ' ');
        buffer_append_char(&text, (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c));
        pending_space = false;
    }
    return buffer_get_string(&text);
}

static const char *get_requested_header(const ColumnRequest *request) {
    return request->header ? request->header : request->name;
}

// Returns the number of cells in `row` equal to the header of `request`, or if there is none, equal
// after normalisation. Stores the index of the first in `column`.
static int count_matches(const SampleRow *row, const ColumnRequest *request, int *column) {
    const char *name = get_requested_header(request);
    TableCell header = cell_trim(name, strlen(name));
    const char *normalised = normalize_header(header);
    int match_count = 0;
    for (int exact = 1; exact >= 0 && !match_count; exact--) {
        for (int k = row->cell_count - 1; k >= 0; k--) {
            TableCell cell = row->cells[k];
            if (exact ? cell_equals(cell, header)
                      : *normalised && string_equals(normalize_header(cell), normalised)) {
                *column = k;
                match_count++;
            }
        }
    }
    return match_count;
}

// Returns the first request that requires a name that `row` lacks, or NULL. Stores in `column` the
// index of the last column found.
static const ColumnRequest *find_absent(const SampleRow *row, const LayoutQuery *query,
                                        int *column) {
    for (const ColumnRequest *request = query->requests; request < query->requests + query->count;
         request++)
        if (!request->optional && !request->position && !count_matches(row, request, column))
            return request;
    return NULL;
}

static bool has_number(const SampleRow *row) {
    for (int k = 0; k < row->cell_count; k++)
        if (cell_is_number(row->cells[k]))
            return true;
    return false;
}

// Returns the index of the row that names every required column, or -1. A title row may contain the
// names too, so the last such row before the data is chosen.
static int find_named_header_row(const TableSample *sample, const LayoutQuery *query) {
    int header = -1, column = NO_COLUMN;
    for (int k = 0; k < sample->row_count; k++) {
        const SampleRow *row = &sample->rows[k];
        TableCell cell = sample_get_cell(row, column);
        if (header >= 0 &&
            (cell_is_number(cell) ||
             (has_number(row) && row->cell_count >= sample->rows[header].cell_count)))
            break;
        int found = NO_COLUMN;
        bool is_header = !find_absent(row, query, &found);
        // The Y in a column of Y and N is not the header y.
        if (header >= 0 && !isnan(cell_parse_binary(cell)) &&
            (!is_header || (found == column && row->cell_count == sample->rows[header].cell_count)))
            break;
        if (is_header && header < 0 && !isnan(cell_parse_binary(row->cells[found])) &&
            (sample_find_data_row(sample) < k ||
             (has_number(row) && sample_starts_letter_column(sample, k, found))))
            continue;
        if (is_header) {
            header = k;
            column = found;
        }
    }
    if (header < 0 || sample->delimiter == NO_DELIMITER)
        return header;
    bool is_table = sample->rows[header].cell_count > 1 || sample_has_row_names(sample, header);
    return is_table && sample_is_delimited(sample, header + 1) ? header : -1;
}

// Returns whether `row` has an empty cell between two others, as when tabs align the columns.
static bool has_interior_gap(const SampleRow *row) {
    for (int k = 1; k + 1 < row->cell_count; k++)
        if (row->cells[k - 1].length && !row->cells[k].length &&
            row->cells[row->cell_count - 1].length)
            return true;
    return false;
}

// Initialises and returns `query->layout`, with no column assigned. `header` may be -1.
static TableLayout *init_layout(const TableSample *sample, int header, int first,
                                const LayoutQuery *query) {
    const SampleRow *top_row = &sample->rows[header >= 0 ? header : first];
    TableLayout *layout = query->layout;
    layout->delimiter = sample->delimiter;
    layout->first_row = top_row->number + (header >= 0);
    layout->has_row_names = header >= 0 && sample_has_row_names(sample, header);
    layout->column_count = top_row->cell_count + layout->has_row_names;
    layout->min_width = sample_find_min_width(sample, first, layout->column_count);
    layout->is_aligned =
        sample->delimiter == ' ' || (sample->delimiter == '\t' && has_interior_gap(top_row));
    layout->columns = NEW_ARRAY(int, query->count);
    layout->headers = NEW_ARRAY(const char *, query->count);
    for (int k = 0; k < query->count; k++)
        layout->columns[k] = NO_COLUMN;
    return layout;
}

// Assigns each request its column by position or by name. `header` is -1 if there is none.
static bool assign_columns(const TableSample *sample, int header, int first,
                           const LayoutQuery *query) {
    const SampleRow *row = &sample->rows[header >= 0 ? header : first];
    const char *path = query->file->path;
    TableLayout *layout = init_layout(sample, header, first, query);
    if (query->max_position > row->cell_count)
        return set_error("Row %z of \"%s\" has %d column%s, so there is no column %d.", row->number,
                         path, row->cell_count, row->cell_count == 1 ? "" : "s",
                         query->max_position);
    for (int k = 0; k < query->count; k++) {
        const ColumnRequest *request = &query->requests[k];
        int column = request->position - 1;
        int match_count = request->position ? 1
                          : header >= 0     ? count_matches(row, request, &column)
                                            : 0;
        if (match_count > 1)
            return set_error("Row %z of \"%s\" has %d columns called \"%s\". Rename all but one.",
                             row->number, path, match_count, get_requested_header(request));
        if (match_count && header >= 0 && layout->column_count == 1 &&
            sample_starts_letter_column(sample, header, column)) {
            set_error(
                "Row %z of \"%s\" is ambiguous: \"%s\" could be the header or the first value.",
                row->number, path, cell_format_excerpt(row->cells[column]));
            return set_error_hint("Give the column a longer header, such as `answer`.");
        }
        if (match_count) {
            layout->columns[k] = column + layout->has_row_names;
            layout->headers[k] = header >= 0 ? cell_format_excerpt(row->cells[column]) : NULL;
        }
    }
    return true;
}

// Returns the index of the header row when no column name matches: the row before `first`, or -1 if
// there is none. Consecutive one-word rows are treated as a header and invalid values, not as a
// title and a header.
static int guess_header_row(const TableSample *sample, int first) {
    int header = first - 1;
    while (header > 0 && sample->delimiter == NO_DELIMITER) {
        const SampleRow *above = &sample->rows[header - 1];
        if (above->number + 1 != above[1].number || strpbrk(above->cells[0].bytes, " =#"))
            break;
        header--;
    }
    return header;
}

// Returns whether the first cell of `header` is that of the index column that R and pandas add.
static bool has_index_header(const SampleRow *header) {
    return header->cell_count > 1 &&
           (!header->cells[0].length ||
            string_equals(normalize_header(header->cells[0]), "unnamed: 0"));
}

// Returns the number of non-empty columns, excluding row names and an index column, and stores the
// index of the last in `last`.
static int count_used_columns(const TableSample *sample, int header, int first,
                              const TableLayout *layout, int *last) {
    int count = 0;
    bool has_index =
        layout->has_row_names || (header >= 0 && has_index_header(&sample->rows[header]));
    for (int column = has_index; column < layout->column_count; column++) {
        bool used = false;
        for (int k = header >= 0 ? header : first; k < sample->row_count; k++)
            used |= sample_get_cell(&sample->rows[k], column).length > 0;
        count += used;
        *last = used ? column : *last;
    }
    return count;
}

static bool report_missing_header(const LayoutQuery *query) {
    const char *path = query->file->path;
    StringBuffer names = {0}, positions = {0};
    int count = 0;
    for (int k = 0; k < query->count; k++) {
        if (query->requests[k].optional || query->requests[k].comparison)
            continue;
        buffer_printf(&names, "%s%s", count ? ", " : "", query->requests[k].name);
        buffer_printf(&positions, "%s%d", count ? ", " : "", count + 1);
        count++;
    }
    set_error(
        "\"%s\" has no header row, so a column must be chosen by its position, as in `column 2`%s.",
        path, count > 1 ? "" : ", or every value read with `all`");
    if (count > 1)
        return set_error_hint("Write it like `observe %s from \"%s\" columns %s`.", names.bytes,
                              path, positions.bytes);
    return set_error_hint(
        "Write `observe %s from \"%s\" column 2`, or `observe %s from \"%s\" all`.", names.bytes,
        path, names.bytes, path);
}

static bool report_missing_column(const SampleRow *header, const LayoutQuery *query) {
    const char *path = query->file->path;
    if (!header)
        return report_missing_header(query);
    int column = NO_COLUMN;
    const ColumnRequest *absent = find_absent(header, query, &column);
    absent = absent ? absent : &query->requests[query->count - 1];
    const Message *names = NULL;
    for (int k = 0; k < header->cell_count && k < MAX_LISTED_HEADERS; k++)
        if (header->cells[k].length)
            names = message_join(names, ", ",
                                 format_message("\"%s\"", cell_format_excerpt(header->cells[k])));
    set_error("\"%s\" has no column called \"%s\". It has %p%s.", path,
              get_requested_header(absent), names,
              header->cell_count > MAX_LISTED_HEADERS ? " and more" : "");
    if (absent->comparison)
        return set_error_hint("Name one in the condition, as in `where \"NAME\" = 1`.");
    return set_error_hint("Choose one, as in `observe %s from \"%s\" column \"NAME\"`.",
                          absent->name, path);
}

// Returns the index of the request that the file's only column can satisfy, or -1.
static int find_sole_request(const LayoutQuery *query, const SampleRow *header) {
    int sole_index = -1;
    for (int k = 0; k < query->count; k++) {
        const ColumnRequest *request = &query->requests[k];
        int column = NO_COLUMN;
        if (request->optional ? header && count_matches(header, request, &column)
                              : sole_index >= 0 || request->header || request->position)
            return -1;
        sole_index = request->optional ? sole_index : k;
    }
    return sole_index;
}

static bool assign_only_column(const TableSample *sample, int header, int first,
                               const LayoutQuery *query) {
    const SampleRow *top_row = header >= 0 ? &sample->rows[header] : NULL;
    TableLayout *layout = init_layout(sample, header, first, query);
    int column = NO_COLUMN;
    int request = find_sole_request(query, top_row);
    if (request < 0 || count_used_columns(sample, header, first, layout, &column) != 1)
        return report_missing_column(top_row, query);
    layout->columns[request] = column;
    if (top_row)
        layout->headers[request] =
            cell_format_excerpt(sample_get_cell(top_row, column - layout->has_row_names));
    return true;
}

// Returns whether the first data row of `sample`, which is split at spaces, has several cells that
// are all numbers, as 1,5 2,5 has. Its commas are then not delimiters.
static bool starts_with_spaced_numbers(const TableSample *sample) {
    int first = sample_find_data_row(sample);
    const SampleRow *row = first < sample->row_count ? &sample->rows[first] : NULL;
    for (int k = 0; row && k < row->cell_count; k++) {
        TableCell cell = row->cells[k];
        if (!cell_is_number(cell) || cell.bytes[0] == ',' || cell.bytes[cell.length - 1] == ',')
            return false;
    }
    return row && row->cell_count > 1;
}

static bool report_no_numbers(const LayoutQuery *query) {
    return set_error("There are no numbers in \"%s\".", query->file->path);
}

static bool detect_unnamed_layout(const TableSample *samples, const LayoutQuery *query) {
    for (int k = 0; k < DELIMITER_COUNT; k++) {
        const TableSample *sample = &samples[k];
        int first = sample_find_data_row(sample), header = guess_header_row(sample, first);
        if (first == sample->row_count ||
            (k == BY_COMMA && starts_with_spaced_numbers(&samples[BY_SPACE])))
            continue;
        int header_width = header < 0 ? 0 : sample->rows[header].cell_count;
        bool has_row_names = header >= 0 && sample_has_row_names(sample, header);
        // A row that does not span the columns is a title, or a malformed data row if it has a
        // number.
        if (query->max_position > 1 && header >= 0 && !has_row_names &&
            header_width != sample->rows[first].cell_count &&
            (header_width == 1 || k == BY_SPACE)) {
            first -= has_number(&sample->rows[header]);
            header = -1;
        }
        bool has_columns = header < 0 || header_width > 1 || has_row_names;
        if (k != BY_LINE && !(sample_is_delimited(sample, first) && has_columns))
            continue;
        return (query->requires_names ? assign_only_column : assign_columns)(sample, header, first,
                                                                             query);
    }
    return report_no_numbers(query);
}

// Returns whether some row from index `first` on is split, and no cell has a space in it.
static bool separates_values(const TableSample *sample, int first) {
    int max_width = 0;
    for (const SampleRow *row = sample->rows + first; first < sample->row_count; first++, row++) {
        max_width = max_int(max_width, row->cell_count);
        for (int k = 0; k < row->cell_count; k++)
            if (strcspn(row->cells[k].bytes, " \t") < row->cells[k].length)
                return false;
    }
    return max_width > 1;
}

// Detects the delimiter and the first data row, for reading every cell.
static bool detect_list_layout(const TableSample *samples, const LayoutQuery *query) {
    const TableSample *sample = &samples[BY_SEMICOLON];
    while (sample != &samples[BY_SPACE] &&
           !(sample->row_count && separates_values(sample, sample_find_data_row(sample))))
        sample++;
    int first = sample_find_data_row(sample);
    if (first == sample->row_count)
        return report_no_numbers(query);
    // Only the last row before the values can be a header; a word in an earlier value is an error.
    TableLayout *layout = init_layout(sample, first - 1, first, query);
    const SampleRow *header = first ? &sample->rows[first - 1] : NULL;
    if (header && layout->has_row_names && !sample->rows[first].starts_with_quote)
        layout->has_row_names = !cell_is_number(sample->rows[first].cells[0]);
    layout->has_row_names |= header && has_index_header(header);
    layout->columns[0] = 0;
    return true;
}

bool detect_layout(const InputFile *file, const TableQuery *table_query, TableLayout *layout) {
    LayoutQuery query = {file, table_query->count, table_query->requests, .layout = layout};
    for (int k = 0; k < query.count; k++) {
        query.max_position = max_int(query.max_position, query.requests[k].position);
        query.requires_names |= !query.requests[k].position && !query.requests[k].optional;
    }
    *layout = (TableLayout){0};
    bool seeks_header = query.requires_names && !table_query->reads_all_cells;
    TableSample samples[DELIMITER_COUNT];
    // The second pass finds a header that is a comment, as NumPy writes it.
    for (int k = 0; k < (seeks_header ? 2 : 1) * DELIMITER_COUNT; k++) {
        TableSample sample =
            sample_read(file, delimiters[k % DELIMITER_COUNT], k >= DELIMITER_COUNT);
        if (has_error())
            return false;
        if (k < DELIMITER_COUNT)
            samples[k] = sample;
        for (int row = 0; k == BY_COMMA && row < sample.row_count; row++)
            layout->has_bare_commas |=
                sample.rows[row].cell_count > 2 && has_number(&sample.rows[row]);
        int header = seeks_header ? find_named_header_row(&sample, &query) : -1;
        if (header >= 0 && (k < DELIMITER_COUNT ||
                            (header + 1 < sample.row_count &&
                             sample.rows[header + 1].cell_count == sample.rows[header].cell_count &&
                             has_number(&sample.rows[header + 1]))))
            return assign_columns(&sample, header, header + 1, &query);
    }
    return (table_query->reads_all_cells ? detect_list_layout : detect_unnamed_layout)(samples,
                                                                                       &query);
}
