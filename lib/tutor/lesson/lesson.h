// Parses a lesson from Markdown without running it. The format is in docs/lessons.md.
#pragma once

#include "tutor/lesson/question.h"

typedef enum {
    PART_HEADING,
    PART_PARAGRAPH,
    PART_LISTING, // code that is shown and not run
    PART_SCRIPT,
    PART_HIDDEN,         // a script whose output is not shown
    PART_EXPECTED_ERROR, // a script whose last statement is expected to fail
    PART_QUESTION,
    PART_INVALID, // a part that could not be parsed
} LessonPartKind;

typedef struct {
    LessonPartKind kind;
    int line;
    Prose prose;
    int level;          // heading level, from 1, or a paragraph's nesting depth in lists and quotes
    const char *marker; // the list marker, "-" or "2.", if the paragraph starts a list item
    const char *text;   // the source of a block, or the error message of an invalid part
    const Exercise *exercise;
    int question_index; // the number of questions before this part
} LessonPart;

typedef struct {
    const char *file;  // used in error messages
    const char *title; // the first heading, or ""
    int part_count, question_count;
    LessonPart *parts;
} Lesson;

// Parses `markdown`. Never returns NULL: a block that cannot be parsed becomes a PART_INVALID part.
const Lesson *lesson_parse(const char *markdown, const char *file);

typedef struct {
    int count;
    Prose *items;
} ProseList;

// Returns all the prose of `part`: for a question, its hints, choices and so on too.
ProseList list_part_prose(const LessonPart *part);
