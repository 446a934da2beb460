// Removes the answers to a lesson's questions from the rest of it, for a handout without solutions.
#pragma once

#include "tutor/lesson/dry_run.h"

// Returns a copy of `results`, those of `lesson`, in which output or an inline value that repeats
// the answer to an earlier question is replaced by a notice. A part under a heading such as
// "Solution" gets an empty result with `is_omitted` set.
const PartResult *remove_answers(const Lesson *lesson, const PartResult *results);
