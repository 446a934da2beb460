// Persists the input history between runs. Without a writable home directory it is kept only in
// memory.
#pragma once

// Loads the history file, if there is one, and truncates it when it is too long.
void history_load_file(void);
// Adds each non-blank line of `text` that differs from the previous entry. Each is written
// immediately, so that none is lost to a crash or a concurrent process.
void history_add_lines(const char *text);
