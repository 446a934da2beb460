// The results of a class, and their form as CSV files for a spreadsheet.
#pragma once

#include "tutor/course/course_file.h"

typedef enum {
    STATUS_GRADED,
    STATUS_REVIEW, // graded, with parts that priori could not decide
    STATUS_MISSING,
    STATUS_DUPLICATE, // several files with different answers
    STATUS_REFUSED,   // no file could be graded
    STATUS_COUNT
} StudentStatus;

typedef struct {
    const char *name;
    const char *example; // the student, the part and the diagnosis
    int problem_number;
} StudentMistake;

typedef struct {
    CourseHeader header;
    StudentStatus status;
    int *points;          // one per problem; NULL unless the student has a total
    int available_points; // 0 if the key was not evaluated
    const char *file, *notes;
    const char *feedback; // the text of the student's feedback file, or NULL
    int mistake_count;
    StudentMistake *mistakes;
} GradebookRow;

// The answers that made one mistake.
typedef struct {
    const char *name;
    const char *example; // that of the first student
    int student_count, answer_count;
    int last_row; // the row that last added to `student_count`
    StringList problem_numbers;
} MistakeTally;

typedef struct {
    int problem_count;
    int *available_points; // one per problem
    int row_count;
    GradebookRow *rows;
    int mistake_count;
    MistakeTally *mistakes;
} Gradebook;

// Returns the word for `status` in the gradebook.
const char *get_status_name(StudentStatus status);
// Returns all of `row` but its header as one string, which can pass between processes.
const char *encode_row(const GradebookRow *row, int problem_count);
// Stores the result `text` of encode_row in `row`. Returns false if `text` is incomplete.
bool decode_row(const char *text, int problem_count, GradebookRow *row);
// Sets the mistakes of `gradebook` from its rows, the commonest first.
void tally_mistakes(Gradebook *gradebook);
// Return the rows, or the mistakes, as CSV in UTF-8 with a byte order mark.
const char *format_gradebook(const Gradebook *gradebook);
const char *format_mistakes(const Gradebook *gradebook);
// Returns `text` as a CSV field that a spreadsheet keeps as it is. Text that it would evaluate or
// convert, such as =A1, 007 or 1-2, is preceded by an apostrophe.
const char *format_text_field(const char *text);
