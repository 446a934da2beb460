// Grades the files of one student.
#pragma once

#include "tutor/course/gradebook.h"
#include "tutor/course/variant.h"

// Appends `note` to the notes of `row`.
void add_note(GradebookRow *row, const Message *note);
// Moves the current error into the notes of `row`, as the reason why `file` was not graded.
void refuse_file(GradebookRow *row, const char *file);
// Grades `files`, which are in `directory`, against `key`, and stores the outcome in `row`. Sets an
// error only at an interrupt.
void grade_student(const Command *const *commands, const Variant *key, const char *directory,
                   StringList files, GradebookRow *row);
