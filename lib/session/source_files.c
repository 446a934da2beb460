#include "session/source_files.h"

#include "runtime/embedded.h"
#include "runtime/error.h"
#include "runtime/files.h"
#include "runtime/heap.h"
#include "runtime/host.h"
#include "runtime/split.h"
#include "syntax/glyphs.h"

#include <string.h>
#include <strings.h>

enum { MAX_LESSON_MB = 1, MAX_SCRIPT_MB = 16 };

typedef struct {
    StringList names, paths; // parallel; the path of an embedded lesson is NULL
    const char *directory;   // the one being listed
} LessonIndex;

static void add_lesson_entry(LessonIndex *lessons, const char *name, const char *path) {
    if (string_list_add_unique(&lessons->names, name))
        APPEND(lessons->paths.items, lessons->paths.count, path);
}

static bool path_has_suffix(const char *path, const char *suffix) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, suffix) == 0;
}

static void add_lesson_file(void *data, const char *file) {
    LessonIndex *lessons = data;
    if (path_has_suffix(file, ".md") && file[0] != '.' && strcasecmp(file, "README.md") != 0)
        add_lesson_entry(lessons, string_copy(file, strlen(file) - strlen(".md")),
                         string_format("%s/%s", lessons->directory, file));
}

static LessonIndex build_lesson_index(void) {
    LessonIndex lessons = {0};
    const PrioriHost *host = host_get_current();
    const PrioriFileSystem *files = host->files;
    const char *path = files->get_lesson_path ? files->get_lesson_path(host->data) : NULL;
    StringList directories = path ? string_split(string_duplicate(path), ":") : (StringList){0};
    for (int k = 0; k < directories.count && files->list_directory; k++) {
        lessons.directory = directories.items[k];
        files->list_directory(host->data, lessons.directory, add_lesson_file, &lessons);
    }
    StringList names = string_split(string_trim(get_embedded_text("lessons/contents.txt")), "\n");
    for (int k = 0; k < names.count; k++)
        add_lesson_entry(&lessons, names.items[k], NULL);
    return lessons;
}

const char *const *list_lesson_names(void) {
    StringList names = build_lesson_index().names;
    APPEND(names.items, names.count, NULL);
    return names.items;
}

bool check_source_encoding(const SourceFile *source) {
    int line = 1;
    for (const char *cursor = source->text; *cursor; cursor += utf8_get_length(cursor)) {
        if (!utf8_get_length(cursor))
            return set_error("%s:%d: This line is not valid UTF-8. Save the file as UTF-8.",
                             source->file, line);
        line += *cursor == '\n' || (*cursor == '\r' && cursor[1] != '\n');
    }
    return true;
}

// Returns the contents of `path` as a SourceFile called `name`.
static const SourceFile *read_source(const char *name, const char *path, bool is_lesson) {
    InputFile file;
    if (!file_open(path, is_lesson ? MAX_LESSON_MB : MAX_SCRIPT_MB, &file))
        return NULL;
    char *text = heap_alloc_bytes(file.size + 1);
    size_t length = file_read_chunk(&file, 0, text, file.size);
    file_close(&file);
    if (memchr(text, '\0', length))
        return set_error("\"%s\" is not a text file in UTF-8.", path);
    SourceFile source = {name, path, text, is_lesson};
    return has_error() || (is_lesson && !check_source_encoding(&source)) ? NULL : COPY(&source);
}

const SourceFile *load_source_file(const char *path) {
    const PrioriHost *host = host_get_current();
    const PrioriFileSystem *files = host->files;
    const char *name = files->get_full_path ? files->get_full_path(host->data, path) : NULL;
    bool is_lesson = path_has_suffix(path, ".md") || path_has_suffix(path, ".markdown");
    return read_source(string_duplicate(name ? name : path), path, is_lesson);
}

const SourceFile *load_lesson_source(const char *name) {
    LessonIndex lessons = build_lesson_index();
    StringList names = lessons.names;
    for (int k = 0; k < names.count; k++) {
        if (strcasecmp(names.items[k], name) != 0)
            continue;
        if (lessons.paths.items[k])
            return read_source(names.items[k], lessons.paths.items[k], true);
        const char *path = string_format("lessons/%s.md", names.items[k]);
        SourceFile source = {names.items[k], path, get_embedded_text(path), true};
        return COPY(&source);
    }
    set_error("There is no lesson called `%s`.", name);
    const char *nearest = string_find_nearest(name, names.items, names.count);
    if (strpbrk(name, "./"))
        return set_error_hint("A file's name goes in quotation marks: `load \"%s\"`.", name);
    return nearest ? set_error_hint("Did you mean `load %s`?", nearest)
                   : set_error_hint("`lessons` lists them.");
}
