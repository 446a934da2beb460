// Data files embedded in the executable, identified by their paths in the source tree.
#pragma once

#include "runtime/string_buffer.h"

typedef struct {
    const char *path;
    const char *text;
} EmbeddedFile;

// Sorted by path; the last entry's path is NULL.
extern const EmbeddedFile embedded_files[];

// Returns the text of the embedded file `path`, or "" if there is none.
static inline const char *get_embedded_text(const char *path) {
    const EmbeddedFile *file = embedded_files;
    while (file->path && !string_equals(file->path, path))
        file++;
    return file->path ? file->text : "";
}
