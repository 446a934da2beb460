#include "tutor/course/gradebook.h"

#include "render/characters.h"
#include "runtime/heap.h"
#include "syntax/glyphs.h"
#include "tutor/lesson/question.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>

// A spreadsheet shows a longer integer in scientific notation, and saves it so.
enum { MAX_INTEGER_DIGITS = 11 };

const char *get_status_name(StudentStatus status) {
    static const char *const names[] = {[STATUS_GRADED] = "graded",
                                        [STATUS_REVIEW] = "review",
                                        [STATUS_MISSING] = "missing",
                                        [STATUS_DUPLICATE] = "duplicate",
                                        [STATUS_REFUSED] = "refused"};
    return names[status];
}

// The ASCII unit separator, which printable text does not contain.
#define FIELD_SEPARATOR "\x1F"

enum { FIXED_FIELD_COUNT = 6, FIELDS_PER_MISTAKE = 3 };

static void append_field(StringBuffer *out, const char *text) {
    buffer_printf(out, "%s" FIELD_SEPARATOR, convert_to_printable(text));
}

const char *encode_row(const GradebookRow *row, int problem_count) {
    StringBuffer out = {0};
    const int numbers[] = {(int)row->status, row->available_points, row->mistake_count};
    for (int k = 0; k < LENGTH(numbers); k++)
        append_field(&out, string_format("%d", numbers[k]));
    append_field(&out, row->file);
    append_field(&out, row->notes);
    append_field(&out, row->feedback ? row->feedback : "");
    for (int k = 0; k < problem_count; k++)
        append_field(&out, row->points ? string_format("%d", row->points[k]) : "");
    for (int k = 0; k < row->mistake_count; k++) {
        append_field(&out, row->mistakes[k].name);
        append_field(&out, row->mistakes[k].example);
        append_field(&out, string_format("%d", row->mistakes[k].problem_number));
    }
    return buffer_get_string(&out);
}

static int decode_integer(const char *text) {
    return (int)strtol(text, NULL, 10);
}

bool decode_row(const char *text, int problem_count, GradebookRow *row) {
    StringList list = string_split(string_duplicate(text), FIELD_SEPARATOR);
    const char **fields = list.items;
    int mistake_count = list.count > FIXED_FIELD_COUNT ? decode_integer(fields[2]) : 0;
    if (list.count != FIXED_FIELD_COUNT + problem_count + FIELDS_PER_MISTAKE * mistake_count + 1)
        return false;
    *row = (GradebookRow){row->header,
                          (StudentStatus)decode_integer(fields[0]),
                          .available_points = decode_integer(fields[1]),
                          .file = fields[3],
                          .notes = fields[4],
                          .feedback = *fields[5] ? fields[5] : NULL};
    fields += FIXED_FIELD_COUNT;
    row->points = **fields ? NEW_ARRAY(int, problem_count) : NULL;
    for (int k = 0; row->points && k < problem_count; k++)
        row->points[k] = decode_integer(fields[k]);
    for (fields += problem_count; row->mistake_count < mistake_count; fields += FIELDS_PER_MISTAKE)
        APPEND(row->mistakes, row->mistake_count,
               (StudentMistake){fields[0], fields[1], decode_integer(fields[2])});
    return true;
}

static void tally_mistake(Gradebook *gradebook, int row, StudentMistake mistake) {
    int index = 0;
    while (index < gradebook->mistake_count &&
           !string_equals(gradebook->mistakes[index].name, mistake.name))
        index++;
    if (index == gradebook->mistake_count)
        APPEND(gradebook->mistakes, gradebook->mistake_count,
               (MistakeTally){mistake.name, mistake.example, .last_row = -1});
    MistakeTally *tally = &gradebook->mistakes[index];
    tally->answer_count++;
    tally->student_count += tally->last_row != row;
    tally->last_row = row;
    string_list_add_unique(&tally->problem_numbers, string_format("%d", mistake.problem_number));
}

static int compare_tallies(const void *first, const void *second) {
    const MistakeTally *a = first, *b = second;
    return a->student_count != b->student_count ? b->student_count - a->student_count
                                                : strcmp(a->name, b->name);
}

void tally_mistakes(Gradebook *gradebook) {
    for (int row = 0; row < gradebook->row_count; row++)
        for (int k = 0; k < gradebook->rows[row].mistake_count; k++)
            tally_mistake(gradebook, row, gradebook->rows[row].mistakes[k]);
    if (gradebook->mistake_count)
        qsort(gradebook->mistakes, (size_t)gradebook->mistake_count, sizeof(MistakeTally),
              compare_tallies);
}

// Returns whether a spreadsheet may read `text` as a formula, a number, a date or a truth value
// that it displays differently.
static bool is_converted_by_spreadsheet(const char *text) {
    size_t digit_count = strspn(text, "0123456789");
    if (digit_count && !text[digit_count])
        return (*text == '0' && digit_count > 1) || digit_count > MAX_INTEGER_DIGITS;
    const char *letters = extract_lowercase_letters(text);
    bool has_digit = strpbrk(text, "0123456789");
    return (*text && strchr("=+-@' ", *text)) || string_is_one_of(letters, "true false") ||
           (has_digit &&
            (!*letters ||
             string_is_one_of(letters,
                              "e am pm jan feb mar apr may jun jul aug sep sept oct nov dec "
                              "january february march april june july august september "
                              "october november december")));
}

const char *format_text_field(const char *text) {
    text = convert_to_printable(text);
    if (is_converted_by_spreadsheet(text))
        text = string_format("'%s", text);
    size_t size = csv_write(NULL, 0, text, strlen(text));
    char *field = heap_alloc_bytes(size + 1);
    csv_write(field, size, text, strlen(text));
    return field;
}

static void append_row(StringBuffer *csv, const Gradebook *gradebook, const GradebookRow *row) {
    int total = 0, available = 0;
    StringBuffer problems = {0};
    for (int k = 0; k < gradebook->problem_count; k++) {
        total += row->points ? row->points[k] : 0;
        available += gradebook->available_points[k];
        buffer_printf(&problems, "%s,", row->points ? format_points(row->points[k]) : "");
    }
    buffer_printf(csv, "%s,%s,%s,%s,%s,%s%s,%s\r\n", format_text_field(row->header.student),
                  format_text_field(row->header.name), get_status_name(row->status),
                  row->points ? format_points(total) : "",
                  format_points(row->available_points ? row->available_points : available),
                  buffer_get_string(&problems), format_text_field(row->file),
                  format_text_field(row->notes));
}

const char *format_gradebook(const Gradebook *gradebook) {
    StringBuffer csv = {0};
    buffer_append(&csv, "\ufeffstudent,name,status,total,out of,");
    for (int k = 0; k < gradebook->problem_count; k++)
        buffer_printf(&csv, "problem %d,", k + 1);
    buffer_append(&csv, "file,notes\r\n");
    for (int k = 0; k < gradebook->row_count; k++)
        append_row(&csv, gradebook, &gradebook->rows[k]);
    return buffer_get_string(&csv);
}

const char *format_mistakes(const Gradebook *gradebook) {
    StringBuffer csv = {0};
    buffer_append(&csv, "\ufeffmistake,students,answers,problems,example\r\n");
    for (int k = 0; k < gradebook->mistake_count; k++) {
        const MistakeTally *tally = &gradebook->mistakes[k];
        StringBuffer problems = {0};
        for (int j = 0; j < tally->problem_numbers.count; j++)
            buffer_printf(&problems, "%s%s", j ? " and " : "", tally->problem_numbers.items[j]);
        buffer_printf(&csv, "%s,%d,%d,%s,%s\r\n", format_text_field(tally->name),
                      tally->student_count, tally->answer_count,
                      format_text_field(buffer_get_string(&problems)),
                      format_text_field(tally->example));
    }
    return buffer_get_string(&csv);
}
