#include "tutor/course/course_file.h"

#include "runtime/checksum.h"
#include "runtime/error.h"
#include "runtime/files.h"
#include "runtime/heap.h"
#include "runtime/host.h"
#include "syntax/glyphs.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_NAME_BYTES = 48 };

static const struct {
    const char *signature, *description;
} file_kinds[] = {
    [FILE_VARIANT] = {"priori variant ", "a student's variant of an assignment"},
    [FILE_KEY] = {"priori key ", "an instructor's key"},
    [FILE_ANSWERS] = {"priori answers ", "a file of answers saved by `homework`"},
};

void append_course_header(StringBuffer *text, CourseFileKind kind, CourseHeader header) {
    buffer_printf(text, "%s%d\nassignment: %s\nstudent: %s\n", file_kinds[kind].signature,
                  COURSE_FORMAT_VERSION, header.assignment, header.student);
    if (*header.name)
        buffer_printf(text, "name: %s\n", header.name);
    buffer_printf(text, "variant: %s\n", header.variant);
}

// Returns the text after `name:` if `line` starts with that, ignoring case, and otherwise NULL.
static const char *match_field(const char *line, const char *name) {
    size_t length = strlen(name);
    return strncasecmp(line, name, length) == 0 && line[length] == ':'
               ? string_trim(line + length + 1)
               : NULL;
}

static bool check_signature(const char *line, CourseFileKind kind) {
    int found = 0;
    while (found < LENGTH(file_kinds) && !string_starts_with(line, file_kinds[found].signature))
        found++;
    if (found == LENGTH(file_kinds))
        return set_error("It is not %s: it does not start with `%s%d`.",
                         file_kinds[kind].description, file_kinds[kind].signature,
                         COURSE_FORMAT_VERSION);
    if (found != (int)kind)
        return set_error("It is %s, not %s.", file_kinds[found].description,
                         file_kinds[kind].description);
    char *end;
    long version = strtol(line + strlen(file_kinds[kind].signature), &end, 10);
    if (*end || version < 1 || version > INT_MAX)
        return set_error("The format version in its first line is damaged.");
    return version == COURSE_FORMAT_VERSION ||
           set_error("It has format %d, and this version of priori reads format %d.", (int)version,
                     COURSE_FORMAT_VERSION);
}

int parse_course_header(StringList lines, CourseFileKind kind, CourseHeader *header) {
    static const char *const names[] = {"assignment", "student", "name", "variant"};
    const char **values[] = {&header->assignment, &header->student, &header->name,
                             &header->variant};
    *header = (CourseHeader){.name = ""};
    int index = 0;
    while (index + 1 < lines.count && !*string_trim(lines.items[index]))
        index++;
    check_signature(string_trim(lines.items[index++]), kind);
    for (bool is_header = true; is_header && !header->variant && index < lines.count; index++) {
        const char *line = string_trim(lines.items[index]);
        is_header = !*line;
        for (int k = 0; k < LENGTH(names); k++)
            if (match_field(line, names[k]))
                is_header = (*values[k] = match_field(line, names[k]));
    }
    for (int k = 0; k < LENGTH(names); k++)
        if (!*values[k])
            set_error("Its header has no `%s:` line.", names[k]);
    return has_error() ? 0 : index;
}

const char *make_safe_name(const char *text) {
    StringBuffer name = {0};
    for (const char *cursor = text; *cursor && name.length < MAX_NAME_BYTES; cursor++) {
        bool is_safe =
            strchr(ASCII_LETTERS "0123456789_", *cursor) || (*cursor == '-' && cursor > text);
        buffer_append_char(&name, (char)(is_safe ? *cursor : '_'));
    }
    if (!string_equals(buffer_get_string(&name), text))
        buffer_printf(&name, "-%08x", (unsigned)(compute_checksum(text, strlen(text)) >> 32U));
    return buffer_get_string(&name);
}

const char *get_file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *get_file_stem(const char *path) {
    const char *name = get_file_name(path);
    const char *dot = strrchr(name, '.');
    return dot && dot > name ? string_copy(name, (size_t)(dot - name)) : name;
}

static void add_visible_name(void *data, const char *name) {
    StringList *names = data;
    if (*name != '.')
        APPEND(names->items, names->count, string_duplicate(name));
}

StringList list_visible_files(const char *directory) {
    const PrioriHost *host = host_get_current();
    StringList names = {0};
    if (host->files->list_directory)
        host->files->list_directory(host->data, directory, add_visible_name, &names);
    return names;
}

bool ensure_directory(const char *directory) {
    const PrioriHost *host = host_get_current();
    int code = host->files->create_directory ? host->files->create_directory(host->data, directory)
                                             : ENOSYS;
    return !code || code == EEXIST || set_file_error("create", directory, code);
}

bool write_new_file(const char *path, const char *text) {
    StringBuffer contents = {0};
    buffer_append(&contents, text);
    int code = file_write_atomically(path, &contents, WRITE_NEW);
    return !code || set_file_error("write", path, code);
}

void run_course_tasks(PrioriTasks tasks) {
    const PrioriHost *host = host_get_current();
    if (host->run_tasks)
        host->run_tasks(host->data, &tasks);
    for (int k = 0; !host->run_tasks && k < tasks.count && !has_error(); k++)
        tasks.store_result(k, tasks.run(k));
}

const PrioriFileSystem *disable_file_access(void) {
    const PrioriFileSystem *files = host_get_current()->files;
    restore_file_access(NULL);
    return files;
}

void restore_file_access(const PrioriFileSystem *files) {
    PrioriHost host = *host_get_current();
    host.files = files;
    host_set_current(&host);
}
