// File access, which the host program implements. No other part of the library touches files.
// A function that returns int returns 0 or an errno value, and sets no error.
#pragma once

#include "priori.h"
#include "runtime/string_buffer.h"

typedef struct {
    void *handle;
    const char *path;
    size_t size;
} InputFile;

// Opens `path` into `file`, to be read in chunks. Sets an error and returns false unless it is a
// readable regular file of at most `max_megabytes`.
bool file_open(const char *path, int max_megabytes, InputFile *file);
// Reads at most `length` bytes at `offset` into `bytes`, and returns their number. Sets an error
// and returns 0 on failure.
size_t file_read_chunk(const InputFile *file, size_t offset, char *bytes, size_t length);
// Releases the handle of `file`.
void file_close(const InputFile *file);

// Reads at most `max_bytes` from the start of `path` into `*contents`. Fails with ENOENT if `path`
// does not exist, and with EISDIR if it is not a regular file.
int file_read(const char *path, size_t max_bytes, StringBuffer *contents);

typedef enum {
    WRITE_NEW = PRIORI_WRITE_NEW,
    WRITE_REPLACE = PRIORI_WRITE_REPLACE,
    WRITE_DURABLE = PRIORI_WRITE_DURABLE,
} WriteMode;

// Writes all of `contents` to `path`, or leaves `path` unchanged.
int file_write_atomically(const char *path, const StringBuffer *contents, WriteMode mode);
// Preserves the current contents of `path` as `backup_path`. Fails with EEXIST if that exists.
int file_back_up(const char *path, const char *backup_path);

// Waits for the exclusive lock named `path`. At most one
// lock is held at a time; file_unlock releases it, and does nothing if none is held.
int file_lock(const char *path);
void file_unlock(void);

// Returns true if `first` and `second` are paths of the same existing file.
bool file_is_same(const char *first, const char *second);
// Returns `path` resolved against the directory of `script_path` if that file exists, otherwise
// `path`. `script_path` may be NULL.
const char *file_resolve_path(const char *script_path, const char *path);
// Returns the path of the file `name` in the state directory, or NULL if the host has none.
const char *get_state_file_path(const char *name);

// Sets the I/O error "Cannot `action` "`path`": ..." for the errno value `code`, and returns NULL.
void *set_file_error(const char *action, const char *path, int code);
