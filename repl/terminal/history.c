#include "history.h"

#include "line_buffer.h"
#include "posix_files.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <readline/history.h>

enum { MAX_HISTORY_LINES = 1000 };

// Returns NULL if there is no state directory.
static const char *get_history_path(void) {
    static char path[PATH_MAX];
    const char *directory = posix_file_system.get_state_directory(NULL);
    return directory && snprintf(path, PATH_MAX, "%s/history", directory) < PATH_MAX ? path : NULL;
}

void history_load_file(void) {
    using_history();
    const char *path = get_history_path();
    if (path && read_history(path) == 0 && history_length > 2 * MAX_HISTORY_LINES)
        history_truncate_file(path, MAX_HISTORY_LINES);
}

static void save_last_line(void) {
    const char *path = get_history_path();
    // append_history does not create the file.
    int descriptor = path ? open(path, O_WRONLY | O_CREAT, 0600) : -1;
    if (descriptor >= 0) {
        close(descriptor);
        append_history(1, path);
    }
}

void history_add_lines(const char *text) {
    while (*text) {
        size_t length = strcspn(text, "\n");
        char *line = check_allocation(strndup(text, length));
        text += length + (text[length] == '\n');
        const HIST_ENTRY *last = history_get(history_base + history_length - 1);
        if (line[strspn(line, " \t")] && !(last && strcmp(last->line, line) == 0)) {
            add_history(line);
            save_last_line();
        }
        free(line);
    }
}
