// In the README and the manual, each `priori` block runs, and each `transcript` block is current.
// A block marked `csv NAME` is a file that later examples may read.
#include "harness.h"
#include "playback.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <string.h>

static const char **list_documents(void) {
    const char **paths = NULL;
    int count = 0;
    for (const char **path = select_source_files("README"); *path; path++)
        APPEND(paths, count, *path);
    for (const char **path = select_source_files("docs/*.md"); *path; path++)
        APPEND(paths, count, *path);
    APPEND(paths, count, NULL);
    return paths;
}

// Returns the lines of a fenced block, and advances `*text` past its closing fence.
static const char *take_block(const char **text) {
    StringBuffer block = {0};
    for (const char *line; (line = take_line(text)) && !string_starts_with(line, "```");)
        buffer_printf(&block, "%s\n", line);
    return playback_retain(buffer_get_string(&block));
}

static const char *run_example_script(const char *path, const char *script) {
    playback_start();
    const char *output = playback_run(script);
    ck_assert_msg(!playback_has_failed(), "%s: this example fails:\n%.500s\n%.1000s", path, script,
                  output);
    return script;
}

static const char *save_example_table(const char *name, const char *table) {
    write_whole_file(name, table);
    return table;
}

TEST_EACH(examples_run, count_files(list_documents())) {
    const char *path = playback_retain(list_documents()[row]);
    _mark_point(path, 1);
    const char *document = playback_retain(read_whole_file(path));
    StringBuffer *current = playback_retain(NEW(StringBuffer));
    const char *rest = document;
    enter_temporary_directory();
    for (const char *line; (line = take_line(&rest));) {
        buffer_printf(current, "%s\n", line);
        if (string_equals(line, "```priori"))
            buffer_printf(current, "%s```\n", run_example_script(path, take_block(&rest)));
        else if (string_equals(line, "```transcript"))
            buffer_printf(current, "%s```\n", replay_transcript(take_block(&rest)));
        else if (string_starts_with(line, "```csv "))
            buffer_printf(current, "%s```\n",
                          save_example_table(line + strlen("```csv "), take_block(&rest)));
    }
    assert_file_current(path, document, buffer_get_string(current));
}
