// Parses the body of a `question` block. The format is in docs/lessons.md.
#pragma once

#include "tutor/lesson/exercise.h"

// Points are stored as integer hundredths, so that totals are exact.
enum { ONE_POINT = 100 };

// Parses `text`, the body of a `question` block that starts at `line`. Sets an error and returns
// NULL if it is malformed.
const Exercise *exercise_parse(const char *text, int line);
// Returns `text`, the body of a valid `question` block, without its hints, explanation and
// feedback, the keys of its choices, and a key that is only a number.
const char *remove_question_answers(const char *text);

// Returns the decimal `text` in hundredths. Sets an error and returns 0 unless it is from 0.01 to
// 1000, with at most two decimals.
int parse_points(const char *text);
// Return `points`, in hundredths, as "2.5" and as "2.5 points".
const char *format_points(int points);
const char *format_points_with_unit(int points);
