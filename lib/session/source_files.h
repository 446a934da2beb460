// Loads lessons and scripts: embedded, from the host's lesson path, or by path.
#pragma once

#include <stdbool.h>

typedef struct {
    const char *name; // a lesson's name, or a file's full path
    const char *file; // for messages
    const char *text;
    bool is_lesson;
} SourceFile;

// Returns the NULL-terminated lesson names in course order: those on the lesson path, then the
// embedded ones.
const char *const *list_lesson_names(void);
// Return the lesson called `name` and the file at `path` respectively. Each sets an error and
// returns NULL if it does not exist, cannot be read, or is a lesson that is not UTF-8.
const SourceFile *load_lesson_source(const char *name);
const SourceFile *load_source_file(const char *path);
// Sets an error that names the line and returns false unless the text of `source` is valid UTF-8.
bool check_source_encoding(const SourceFile *source);
