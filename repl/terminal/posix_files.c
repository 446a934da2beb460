#include "posix_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static int lock_descriptor = -1;

static int open_file(void *data, const char *path, void **file, size_t *size) {
    (void)data;
    // Check the type first, because opening a FIFO would block.
    struct stat status;
    if (stat(path, &status) != 0)
        return errno;
    if (!S_ISREG(status.st_mode))
        return EISDIR;
    *size = (size_t)status.st_size;
    *file = fopen(path, "rb");
    return *file ? 0 : errno;
}

static int read_file(void *data, void *file, size_t offset, char *bytes, size_t *length) {
    (void)data;
    size_t total = 0;
    for (ssize_t count = 1; count > 0 && total < *length; total += (size_t)count) {
        count = pread(fileno(file), bytes + total, *length - total, (off_t)(offset + total));
        if (count < 0)
            return errno;
    }
    *length = total;
    return 0;
}

static void close_file(void *data, void *file) {
    (void)data;
    fclose(file);
}

// Creates `path`, which must not exist. Removes it again if it cannot be written completely.
static int create_file(const char *path, const char *bytes, size_t length, bool is_durable) {
    FILE *file = fopen(path, "wbx");
    if (!file)
        return errno;
    bool written = fwrite(bytes, 1, length, file) == length && fflush(file) == 0 &&
                   (!is_durable || fsync(fileno(file)) == 0);
    int code = written ? 0 : errno;
    if (fclose(file) != 0 && written)
        code = errno;
    if (code)
        remove(path);
    return code;
}

// Replaces an existing file by renaming a complete temporary file over it.
static int write_file(void *data, const char *path, const char *bytes, size_t length,
                      PrioriWriteMode mode) {
    (void)data;
    bool is_durable = mode == PRIORI_WRITE_DURABLE;
    struct stat status;
    if (!is_durable &&
        (mode == PRIORI_WRITE_NEW || lstat(path, &status) != 0 || !S_ISREG(status.st_mode)))
        return create_file(path, bytes, length, false);
    // A durable write holds the lock, so it can reuse one name and remove what a crash left there.
    char temporary[PATH_MAX];
    if ((is_durable ? snprintf(temporary, PATH_MAX, "%s.draft", path)
                    : snprintf(temporary, PATH_MAX, "%s.%ld", path, (long)getpid())) >= PATH_MAX)
        return ENAMETOOLONG;
    if (is_durable)
        remove(temporary);
    int code = create_file(temporary, bytes, length, is_durable);
    if (!code && rename(temporary, path) != 0) {
        code = errno;
        remove(temporary);
    }
    return code;
}

// A hard link suffices, since write_file never modifies an existing file in place.
static int back_up_file(void *data, const char *path, const char *backup_path) {
    (void)data;
    return link(path, backup_path) == 0 ? 0 : errno;
}

static int acquire_lock(void *data, const char *path) {
    (void)data;
    lock_descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return lock_descriptor >= 0 && flock(lock_descriptor, LOCK_EX) == 0 ? 0 : errno;
}

static void release_lock(void *data) {
    (void)data;
    if (lock_descriptor >= 0)
        close(lock_descriptor);
    lock_descriptor = -1;
}

static bool is_same_file(void *data, const char *first, const char *second) {
    (void)data;
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static void list_directory(void *data, const char *directory,
                           void (*add_name)(void *list, const char *name), void *list) {
    (void)data;
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, NULL, alphasort);
    for (int k = 0; k < count; k++) {
        add_name(list, entries[k]->d_name);
        free(entries[k]);
    }
    free((void *)entries);
}

static int create_directory(void *data, const char *path) {
    (void)data;
    return mkdir(path, 0777) == 0 ? 0 : errno;
}

static const char *get_full_path(void *data, const char *path) {
    (void)data;
    static char full_path[PATH_MAX];
    return realpath(path, full_path);
}

static const char *get_state_directory(void *data) {
    (void)data;
    static char path[PATH_MAX];
    const char *state = getenv("XDG_STATE_HOME");
    bool has_state = state && state[0] == '/';
    const char *base = has_state ? state : getenv("HOME");
    if (!base || !*base ||
        snprintf(path, PATH_MAX, "%s%s/priori", base, has_state ? "" : "/.local/state") >= PATH_MAX)
        return NULL;
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    mkdir(path, 0700);
    return path;
}

static const char *get_lesson_path(void *data) {
    (void)data;
    return getenv("PRIORI_LESSONS");
}

const PrioriFileSystem posix_file_system = {
    .open = open_file,
    .read = read_file,
    .close = close_file,
    .write = write_file,
    .back_up = back_up_file,
    .lock = acquire_lock,
    .unlock = release_lock,
    .is_same_file = is_same_file,
    .list_directory = list_directory,
    .create_directory = create_directory,
    .get_full_path = get_full_path,
    .get_state_directory = get_state_directory,
    .get_lesson_path = get_lesson_path,
};
