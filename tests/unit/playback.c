#include "playback.h"

#include "claims.h"
#include "commands/commands.h"
#include "harness.h"
#include "posix_files.h"
#include "render/math.h"
#include "runtime/budget.h"
#include "runtime/heap.h"
#include "runtime/host.h"
#include "runtime/string_buffer.h"
#include "syntax/script.h"

#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char prompt[] = "priori> ";

static struct {
    Session *session;
    const Report *last;
    StringBuffer output;
    bool failed;
    int root_count;
    const void **roots;
} playback;

// Gives every test the real file system, unless it creates a PrioriSession with another.
__attribute__((constructor)) static void init_playback(void) {
    heap_add_root(&playback, sizeof playback);
    host_set_current(&(PrioriHost){.files = &posix_file_system});
}

void *playback_retain(const void *block) {
    APPEND(playback.roots, playback.root_count, block);
    return (void *)block;
}

static void record_report(const Report *report, void *unused) {
    (void)unused;
    StepMode mode = session_get_steps_mode(playback.session) == STEPS_OFF ? STEPS_OFF : STEPS_ALL;
    playback.last = report;
    buffer_append(&playback.output,
                  render_report(report, &(Style){.width = DEFAULT_WIDTH, .steps = mode}));
    for (int k = 0; k < report->block_count && report->error.kind == ERROR_NONE; k++)
        if (report->blocks[k].kind == BLOCK_STEPS)
            assert_claims_hold(report->blocks[k].steps, report->source);
}

void playback_start(void) {
    if (playback.session)
        session_close(playback.session);
    playback.session = session_create(get_all_commands(), (SessionHost){.show = record_report});
}

Session *playback_get_session(void) {
    return playback.session;
}

const char *playback_run(const char *statements) {
    playback.output = (StringBuffer){0};
    playback.last = NULL;
    playback_retain(statements);
    heap_collect();
    playback.failed = !session_run_script(playback.session,
                                          (Script){.text = statements, .continue_on_error = true});
    playback.roots[--playback.root_count] = NULL;
    return buffer_get_string(&playback.output);
}

const Report *playback_get_last_report(void) {
    return playback.last;
}

bool playback_has_failed(void) {
    return playback.failed;
}

static char temp_directory[] = "/tmp/priori-test-XXXXXX";

static int remove_entry(const char *path, const struct stat *status, int kind,
                        struct FTW *position) {
    (void)status, (void)kind, (void)position;
    return remove(path);
}

static void remove_temp_directory(void) {
    enum { MAX_OPEN_DIRECTORIES = 8 };
    nftw(temp_directory, remove_entry, MAX_OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
}

void enter_temporary_directory(void) {
    if (strstr(temp_directory, "XXXXXX"))
        ck_assert(mkdtemp(temp_directory) && atexit(remove_temp_directory) == 0);
    ck_assert(chdir(temp_directory) == 0 && setenv("XDG_STATE_HOME", temp_directory, 1) == 0);
}

void write_whole_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    ck_assert_msg(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
}

const char *take_line(const char **text) {
    if (!**text)
        return NULL;
    size_t length = strcspn(*text, "\n");
    const char *line = string_copy(*text, length);
    *text += length + ((*text)[length] == '\n');
    return line;
}

const char *replay_transcript(const char *transcript) {
    StringBuffer *result = playback_retain(NEW(StringBuffer));
    playback_retain(transcript);
    playback_start();
    bool started = false;
    for (const char *line; (line = take_line(&transcript));) {
        if (!string_starts_with(line, prompt)) {
            if (!started)
                buffer_printf(result, "%s\n", line);
            continue;
        }
        while (*transcript && script_is_incomplete(line + strlen(prompt)) &&
               !string_starts_with(transcript, prompt))
            line = string_format("%s\n%s", line, take_line(&transcript));
        buffer_printf(result, "%s%s\n", started ? "\n" : "", line);
        buffer_append(result, playback_run(string_format("%s", line + strlen(prompt))));
        started = true;
    }
    return buffer_get_string(result);
}

void assert_file_current(const char *path, const char *expected, const char *actual) {
    if (string_equals(expected, actual))
        return;
    if (getenv("PRIORI_UPDATE")) {
        write_whole_file(path, actual);
        return;
    }
    for (int number = 1;; number++) {
        const char *old_line = take_line(&expected);
        const char *new_line = take_line(&actual);
        if (!old_line || !new_line || !string_equals(old_line, new_line))
            ck_abort_msg("%s:%d differs\nexpected: %.500s\n  actual: %.500s", path, number,
                         old_line ? old_line : "(the end)", new_line ? new_line : "(the end)");
    }
}

const char **select_source_files(const char *pattern) {
    const char *only = getenv("PRIORI_ONLY");
    char source[PATH_MAX];
    size_t root = realpath(get_source_path(""), source) ? strlen(source) : 0;
    const char **paths = NULL;
    int count = 0;
    glob_t found = {0};
    if (root)
        glob(string_format("%s/%s", source, pattern), 0, NULL, &found);
    for (size_t k = 0; k < found.gl_pathc; k++)
        if (!only || strstr(found.gl_pathv[k] + root, only))
            APPEND(paths, count, string_format("%s", found.gl_pathv[k]));
    globfree(&found);
    APPEND(paths, count, NULL);
    return paths;
}

int count_files(const char *const *paths) {
    int count = 0;
    while (paths[count])
        count++;
    return count;
}

const char *read_whole_file(const char *path) {
    FILE *file = fopen(path, "r");
    if (!file) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    StringBuffer text = {0};
    char buffer[BUFSIZ];
    for (size_t length; (length = fread(buffer, 1, sizeof buffer, file));)
        buffer_append_bytes(&text, buffer, length);
    fclose(file);
    return buffer_get_string(&text);
}
