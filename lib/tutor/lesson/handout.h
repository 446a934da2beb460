// Renders lessons, with their derivations and figures, as a Markdown or LaTeX handout.
#pragma once

#include "runtime/files.h"
#include "tutor/lesson/dry_run.h"

typedef struct {
    const Lesson *lesson;
    const PartResult *results; // one per part, none of which failed
    // For a problem on a paper, the points of each question; these are labelled (a), (b), ... and
    // have answer space. NULL for a lesson.
    const int *points;
} HandoutSection;

typedef struct {
    int section_count;
    HandoutSection *sections;
    bool has_name_lines; // after the first section, unless there are solutions
} Handout;

typedef struct {
    bool latex, solutions;
} HandoutStyle;

// Runs `lesson` in a new session and returns it as a handout. Sets an error and returns NULL if any
// part fails.
const Handout *handout_create(const Command *const *commands, const Lesson *lesson);
// Returns the text of `handout`, with its plots drawn as text. Sets an error and returns NULL if
// `handout` is NULL or a LaTeX handout cannot include one of its images.
const char *handout_render(const Handout *handout, HandoutStyle style);
// Writes `handout` to `path`, and its figures and images to the same directory. `path` determines
// `style.latex`. WRITE_REPLACE replaces only an unedited handout and its figures. Sets an error and
// returns false if `path` does not end in .md or .tex, an image cannot be included, another file
// would be replaced or a file cannot be written.
bool handout_save(const Handout *handout, const char *path, HandoutStyle style, WriteMode mode);
