#include "tutor/course/roster.h"

#include "data/cell.h"
#include "data/rows.h"
#include "render/characters.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/split.h"
#include "syntax/glyphs.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { MAX_CELL_BYTES = 200, MAX_COLUMNS = 1000, MAX_TITLE_ROWS = 20 };

// Headers, reduced to their letters, in order of preference.
static const char id_headers[] = "id studentid studentnumber studentno idnumber sisuserid userid "
                                 "identifier username login email emailaddress student";
static const char name_headers[] = "name fullname studentname student";

typedef struct {
    const char *path;
    StringList row;                             // the cells of the current row
    int width;                                  // of the header; 0 until it is found
    int id_column, name_column, surname_column; // −1 if absent
    int title_row_count;
    Roster roster;
    size_t *row_numbers; // one per student
    int row_number_count;
} RosterReader;

static bool add_cell(void *data, size_t row, int column, const char *text, size_t length) {
    RosterReader *reader = data;
    (void)row;
    TableCell cell = cell_trim(text, length);
    if (column < MAX_COLUMNS)
        APPEND(reader->row.items, reader->row.count, string_copy(cell.bytes, cell.length));
    return true;
}

// Returns the column of `row`, other than `excluded`, that has the earliest of `headers`, or −1.
static int find_column(StringList row, const char *headers, int excluded) {
    StringList names = string_split(headers, " ");
    for (int k = 0; k < names.count; k++)
        for (int column = 0; column < row.count; column++)
            if (column != excluded && !strpbrk(row.items[column], "0123456789") &&
                string_equals(extract_lowercase_letters(row.items[column]), names.items[k]))
                return column;
    return -1;
}

static bool read_header(RosterReader *reader, StringList row) {
    reader->id_column = find_column(row, id_headers, -1);
    reader->name_column = find_column(row, name_headers, reader->id_column);
    reader->surname_column = -1;
    if (reader->name_column < 0) {
        reader->name_column = find_column(row, "firstname givenname forename", -1);
        reader->surname_column = find_column(row, "lastname surname familyname", -1);
    }
    reader->width = reader->id_column < 0 ? 0 : row.count;
    return reader->width || ++reader->title_row_count < MAX_TITLE_ROWS;
}

// Returns the cell at `column` on one line; "" if there is none. Sets an error if it is too long or
// is not UTF-8 text.
static const char *get_text(const RosterReader *reader, StringList row, size_t number, int column) {
    const char *cell = column >= 0 && column < row.count ? row.items[column] : "";
    StringBuffer text = {0};
    for (; *cell && text.length <= MAX_CELL_BYTES; cell++)
        buffer_append_char(&text, (char)(strchr("\t\r\n", *cell) ? ' ' : *cell));
    const char *line = buffer_get_string(&text);
    if (text.length > MAX_CELL_BYTES)
        set_error("Row %z of \"%s\" has a cell of over %d bytes.", number, reader->path,
                  MAX_CELL_BYTES);
    else if (!string_equals(convert_to_printable(line), line))
        set_error("Row %z of \"%s\" has a control character or is not UTF-8. In a spreadsheet, "
                  "save it as CSV UTF-8.",
                  number, reader->path);
    return line;
}

static bool add_student(RosterReader *reader, StringList row, size_t number) {
    Roster *roster = &reader->roster;
    Student student = {
        get_text(reader, row, number, reader->id_column),
        string_trim(string_format("%s %s", get_text(reader, row, number, reader->name_column),
                                  get_text(reader, row, number, reader->surname_column)))};
    if (row.count > reader->width)
        return set_error(
            "Row %z of \"%s\" has %d cells, and the header has %d. Put a name that has "
            "a comma in quotation marks.",
            number, reader->path, row.count, reader->width);
    if (!*student.id)
        return set_error("Row %z of \"%s\" has no identifier in column %d.", number, reader->path,
                         reader->id_column + 1);
    bool has_alphanumeric = false;
    for (const char *cursor = student.id; *cursor; cursor++)
        has_alphanumeric |= (unsigned char)*cursor >= 0x80 || isalnum(*cursor);
    if (!has_alphanumeric ||
        cell_classify_label((TableCell){student.id, strlen(student.id)}) == LABEL_SUMMARY)
        return set_error(
            "Row %z of \"%s\" has `%s` as its identifier. Delete rows that are not students.",
            number, reader->path, student.id);
    for (int k = 0; k < roster->count; k++)
        if (strcasecmp(roster->students[k].id, student.id) == 0)
            return set_error("Rows %z and %z of \"%s\" have the same identifier, `%s`.",
                             reader->row_numbers[k], number, reader->path, student.id);
    if (roster->count == MAX_STUDENTS)
        return set_limit_error("A roster may have %d students at most.", MAX_STUDENTS);
    APPEND(roster->students, roster->count, student);
    APPEND(reader->row_numbers, reader->row_number_count, number);
    return !has_error();
}

static bool end_row(void *data, size_t number, int width) {
    RosterReader *reader = data;
    (void)width;
    StringList row = reader->row;
    reader->row = (StringList){0};
    int full_count = row.count;
    while (row.count && !*row.items[row.count - 1])
        row.count--;
    if (!row.count)
        return true;
    if (reader->width)
        return add_student(reader, row, number);
    row.count = full_count;
    return read_header(reader, row);
}

static bool stop_after_header(void *data, size_t number, int width) {
    return end_row(data, number, width) && !((const RosterReader *)data)->width;
}

// A row that starts with # would otherwise be skipped, and its student with it.
static void reject_comment(void *data, size_t number) {
    const RosterReader *reader = data;
    if (reader->width)
        set_error("Row %z of \"%s\" starts with #. Delete it, or put its first cell in quotation "
                  "marks.",
                  number, reader->path);
}

// Returns the delimiter under which `file` has the widest header, or 0 if it has none.
static char detect_delimiter(const InputFile *file) {
    char best = 0;
    int best_width = 0;
    for (const char *delimiter = ",;\t"; *delimiter; delimiter++) {
        RosterReader reader = {.path = file->path};
        visit_rows(file, &(RowVisitor){add_cell, stop_after_header, &reader, *delimiter,
                                       .keeps_leading_comments = true});
        if (reader.width > best_width) {
            best = *delimiter;
            best_width = reader.width;
        }
    }
    return best;
}

bool read_roster(const char *path, Roster *roster) {
    InputFile file;
    if (!table_file_open(path, &file))
        return false;
    RosterReader reader = {.path = path};
    char delimiter = detect_delimiter(&file);
    if (delimiter)
        visit_rows(&file,
                   &(RowVisitor){add_cell, end_row, &reader, delimiter, .is_strict = true,
                                 .keeps_leading_comments = true, .on_comment = reject_comment});
    file_close(&file);
    *roster = reader.roster;
    if (!delimiter)
        return set_error("\"%s\" has no column of identifiers. Head one of its columns `id`, "
                         "`student`, `username` or `email`.",
                         path);
    return !has_error() && (roster->count || set_error("\"%s\" lists no students.", path));
}
