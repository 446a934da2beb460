#include "runtime/files.h"

#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/host.h"

#include <errno.h>
#include <string.h>

static const PrioriFileSystem *get_files(void) {
    return host_get_current()->files;
}

static void *get_data(void) {
    return host_get_current()->data;
}

static int open_file(const char *path, InputFile *file) {
    *file = (InputFile){.path = path};
    return get_files()->open ? get_files()->open(get_data(), path, &file->handle, &file->size)
                             : ENOSYS;
}

bool file_open(const char *path, int max_megabytes, InputFile *file) {
    int code = open_file(path, file);
    if (code == EISDIR)
        return set_io_error("\"%s\" is not a regular file.", path);
    if (code)
        return set_file_error("read", path, code);
    if (file->size <= (size_t)max_megabytes * 1000000)
        return true;
    file_close(file);
    return set_limit_error("\"%s\" is too large to load: the limit is %d MB.", path, max_megabytes);
}

size_t file_read_chunk(const InputFile *file, size_t offset, char *bytes, size_t length) {
    int code = get_files()->read(get_data(), file->handle, offset, bytes, &length);
    if (code)
        set_file_error("read", file->path, code);
    return code ? 0 : length;
}

void file_close(const InputFile *file) {
    get_files()->close(get_data(), file->handle);
}

int file_read(const char *path, size_t max_bytes, StringBuffer *contents) {
    InputFile file;
    int code = open_file(path, &file);
    if (code)
        return code;
    size_t size = file.size < max_bytes ? file.size : max_bytes;
    *contents = (StringBuffer){heap_alloc_bytes(size + 1), size, size + 1};
    code = get_files()->read(get_data(), file.handle, 0, contents->bytes, &contents->length);
    file_close(&file);
    return code;
}

int file_write_atomically(const char *path, const StringBuffer *contents, WriteMode mode) {
    if (!get_files()->write)
        return ENOSYS;
    return get_files()->write(get_data(), path, buffer_get_string(contents), contents->length,
                              (PrioriWriteMode)mode);
}

int file_back_up(const char *path, const char *backup_path) {
    return get_files()->back_up ? get_files()->back_up(get_data(), path, backup_path) : ENOSYS;
}

int file_lock(const char *path) {
    return get_files()->lock ? get_files()->lock(get_data(), path) : 0;
}

void file_unlock(void) {
    if (get_files()->unlock)
        get_files()->unlock(get_data());
}

bool file_is_same(const char *first, const char *second) {
    return get_files()->is_same_file ? get_files()->is_same_file(get_data(), first, second)
                                     : string_equals(first, second);
}

const char *file_resolve_path(const char *script_path, const char *path) {
    const char *slash = script_path && path[0] != '/' ? strrchr(script_path, '/') : NULL;
    if (!slash)
        return path;
    const char *resolved = string_format("%.*s/%s", (int)(slash - script_path), script_path, path);
    return file_is_same(resolved, resolved) ? resolved : path;
}

const char *get_state_file_path(const char *name) {
    const PrioriFileSystem *files = get_files();
    const char *path = files->get_state_directory ? files->get_state_directory(get_data()) : NULL;
    return path ? string_format("%s/%s", path, name) : NULL;
}

void *set_file_error(const char *action, const char *path, int code) {
    return set_io_error("Cannot %s \"%s\": %s.", action, path, strerror(code));
}
