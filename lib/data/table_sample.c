#include "data/table_sample.h"

#include "runtime/heap.h"

#include <string.h>

enum { SAMPLE_ROWS = 200, SAMPLE_CELLS = 200000 };
// A cell such as "3 days" is a malformed value; one with more letters, such as "2nd visit", is a
// header.
enum { MAX_UNIT_LETTERS = 4 };

typedef struct {
    TableSample sample;
    int cell_count;
    SampleRow current_row;
    bool current_has_text;
} SampleReader;

static bool add_cell(void *data, size_t row, int column, const char *text, size_t length) {
    SampleReader *reader = data;
    (void)column;
    reader->current_row.number = row;
    TableCell cell = cell_trim(string_copy(text, length), length);
    APPEND(reader->current_row.cells, reader->current_row.cell_count, cell);
    reader->current_has_text |= cell.length > 0;
    return ++reader->cell_count < SAMPLE_CELLS;
}

static bool end_row(void *data, size_t row, int column_count) {
    SampleReader *reader = data;
    (void)row, (void)column_count;
    if (reader->current_has_text)
        APPEND(reader->sample.rows, reader->sample.row_count, reader->current_row);
    reader->current_row = (SampleRow){0};
    reader->current_has_text = false;
    return reader->sample.row_count < SAMPLE_ROWS && reader->cell_count < SAMPLE_CELLS;
}

// libcsv does not report whether a cell was quoted, so the lines are also read verbatim.
static void mark_quoted_rows(const InputFile *file, TableSample *sample) {
    SampleReader reader = {0};
    RowVisitor visitor = {add_cell, end_row, &reader, NO_DELIMITER, .ignores_quotes = true};
    visit_rows(file, &visitor);
    const SampleRow *line = reader.sample.rows, *end = line ? line + reader.sample.row_count : NULL;
    for (int k = 0; k < sample->row_count; k++) {
        while (line != end && line->number < sample->rows[k].number)
            line++;
        sample->rows[k].starts_with_quote = line != end && *line->cells[0].bytes == '"';
    }
}

TableSample sample_read(const InputFile *file, char delimiter, bool keeps_leading_comments) {
    SampleReader reader = {.sample.delimiter = delimiter};
    RowVisitor visitor = {add_cell, end_row, &reader, delimiter,
                          .keeps_leading_comments = keeps_leading_comments};
    if (visit_rows(file, &visitor) && reader.current_row.cell_count)
        end_row(&reader, 0, 0);
    if (reader.cell_count > reader.sample.row_count)
        mark_quoted_rows(file, &reader.sample);
    return reader.sample;
}

TableCell sample_get_cell(const SampleRow *row, int column) {
    return column >= 0 && column < row->cell_count ? row->cells[column] : (TableCell){"", 0};
}

bool sample_is_delimited(const TableSample *sample, int first) {
    int delimited_count = 0;
    for (int k = first; k < sample->row_count; k++)
        delimited_count += sample->rows[k].cell_count > 1;
    return 2 * delimited_count >= sample->row_count - first;
}

// Names that are not quoted must be labels, the row numbers, or a subset of the row numbers before
// several numbers. Otherwise the extra cell may come from 1,5 or 12 500 or 3 cm.
bool sample_has_row_names(const TableSample *sample, int header) {
    int column_count = sample->rows[header].cell_count + 1,
        row_count = sample->row_count - header - 1;
    bool is_quoted = true, is_labelled = true, is_numbered = true, is_subset = column_count > 2;
    bool has_last_cell = false;
    double previous = -1;
    for (int k = 0; k < row_count; k++) {
        const SampleRow *row = &sample->rows[header + 1 + k];
        if (row->cell_count != column_count)
            return false;
        TableCell last = row->cells[column_count - 1];
        double number = cell_parse_number(row->cells[0], '.');
        has_last_cell |= last.length > 0;
        is_quoted &= row->starts_with_quote;
        is_labelled &= !cell_is_number(row->cells[0]) && last.length;
        is_numbered &= (k ? number == previous + 1 : number == 0 || number == 1) && last.length;
        is_subset &= number > previous && number == floor(number) && last.length &&
                     (cell_is_number(last) || cell_is_missing(last)) &&
                     !(last.length > 1 && last.bytes[0] == '0' && cell_is_digit(last.bytes[1]));
        previous = number;
    }
    return has_last_cell && (is_quoted || (sample->delimiter != ',' && row_count > 1 &&
                                           (is_numbered || is_labelled || is_subset)));
}

bool sample_starts_letter_column(const TableSample *sample, int index, int column) {
    static const char *const pairs[] = {"YN", "yn", "TF", "tf"};
    TableCell cell = sample_get_cell(&sample->rows[index], column), below = {"", 0};
    for (int k = index + 1; k < sample->row_count && cell_is_missing(below); k++)
        below = sample_get_cell(&sample->rows[k], column);
    for (int k = 0; k < LENGTH(pairs) && cell.length == 1 && below.length == 1; k++)
        if (strchr(pairs[k], *cell.bytes) && strchr(pairs[k], *below.bytes))
            return true;
    return false;
}

// Returns whether `cell` may be intended as a value, so that a malformed first value is not
// mistaken for a header.
static bool is_value_like(TableCell cell) {
    if (!cell.length)
        return false;
    size_t digit = strspn(cell.bytes, "+-.,<>~$(");
    bool starts_as_number = digit < cell.length && cell_is_digit(cell.bytes[digit]);
    size_t letter_count = 0;
    for (size_t k = 0; k < cell.length; k++)
        letter_count += (cell.bytes[k] | ' ') >= 'a' && (cell.bytes[k] | ' ') <= 'z';
    return cell_is_number(cell) || cell_is_missing(cell) ||
           (starts_as_number && letter_count <= MAX_UNIT_LETTERS);
}

// Returns whether row `index` starts a column of Yes and No. A header such as "No" or "Y" does not,
// if one of the other headers is above a number.
static bool starts_binary_column(const TableSample *sample, int index) {
    const SampleRow *row = &sample->rows[index];
    bool has_binary_cell = false;
    for (int k = 0; k < row->cell_count; k++) {
        if (index + 1 < sample->row_count && cell_is_number(sample_get_cell(row + 1, k)))
            return false;
        has_binary_cell |= row->cells[k].length > 1 ? !isnan(cell_parse_binary(row->cells[k]))
                                                    : sample_starts_letter_column(sample, index, k);
    }
    return has_binary_cell;
}

static bool is_data_row(const TableSample *sample, int index) {
    const SampleRow *row = &sample->rows[index];
    // pandas writes the header ",0" for an unnamed series, above rows that start with their index.
    if (!row->cells[0].length && index + 1 < sample->row_count && row[1].cells[0].length)
        return false;
    int typical_width = sample->rows[(index + sample->row_count) / 2].cell_count;
    for (int k = 0; k < row->cell_count && (k == 0 || row->cell_count == typical_width); k++)
        if (is_value_like(row->cells[k]))
            return true;
    return (row->cell_count == typical_width || !isnan(cell_parse_binary(row->cells[0]))) &&
           starts_binary_column(sample, index);
}

int sample_find_data_row(const TableSample *sample) {
    int first = 0;
    while (first < sample->row_count && !is_data_row(sample, first))
        first++;
    return first;
}

int sample_find_min_width(const TableSample *sample, int first, int column_count) {
    for (int width = column_count; width > 1; width--) {
        bool has_text = false, has_number = false;
        for (int k = first; k < sample->row_count; k++) {
            TableCell cell = sample_get_cell(&sample->rows[k], width - 1);
            has_number |= cell_is_number(cell);
            has_text |= !cell_is_missing(cell);
        }
        // Between spaces, a header with no cells below it is the second word of another header.
        if (has_number || (!has_text && sample->delimiter == ' '))
            return width;
    }
    return 1;
}
