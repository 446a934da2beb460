// Runs a lesson: with pauses, questions and saved progress on a terminal, and without interaction
// otherwise.
#pragma once

#include "tutor/lesson/dry_run.h"

typedef struct {
    const char *name;    // the key under which progress is stored
    const char *command; // the statement that loads the lesson
    bool restart;        // start from the beginning instead of resuming
} LessonOptions;

// Runs `lesson` and, if interactive, appends the final summary to `context->report`. Sets an error
// and returns false at the first part that fails.
bool run_lesson(Context *context, const Lesson *lesson, LessonOptions options);
// Appends `part`, a heading, paragraph or listing, to `report`, which must contain only parts of
// the same lesson.
void report_lesson_part(Report *report, const LessonPart *part, const PartResult *part_result);
