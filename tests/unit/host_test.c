// Runs sessions through priori.h alone, with a host that keeps its files and output in memory.
#include "priori.h"

#include "harness.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { MAX_FILES = 8, MAX_PATH_BYTES = 64, MAX_FILE_BYTES = 1 << 17 };

typedef struct {
    char path[MAX_PATH_BYTES], bytes[MAX_FILE_BYTES];
    size_t length;
} MemoryFile;

typedef struct {
    MemoryFile files[MAX_FILES];
    int file_count, open_count, prompt_count, read_error;
    size_t max_read_length;
    char output[MAX_FILE_BYTES];
    PrioriOutputKind last_kind;
    PrioriStyle style;
    bool interrupts_on_write;
} MemoryHost;

static MemoryHost memory;

static MemoryFile *find_file(MemoryHost *host, const char *path) {
    for (int k = 0; k < host->file_count; k++)
        if (strcmp(host->files[k].path, path) == 0)
            return &host->files[k];
    return NULL;
}

static int open_file(void *data, const char *path, void **file, size_t *size) {
    MemoryHost *host = data;
    MemoryFile *found = *file = find_file(host, path);
    if (!found)
        return ENOENT;
    *size = found->length;
    host->open_count++;
    return 0;
}

static int read_file(void *data, void *handle, size_t offset, char *bytes, size_t *length) {
    MemoryHost *host = data;
    const MemoryFile *file = handle;
    if (*length > file->length - offset)
        *length = file->length - offset;
    if (*length > host->max_read_length)
        host->max_read_length = *length;
    memcpy(bytes, file->bytes + offset, *length);
    return host->read_error;
}

static void close_file(void *data, void *file) {
    (void)file;
    ((MemoryHost *)data)->open_count--;
}

static int write_file(void *data, const char *path, const char *bytes, size_t length,
                      PrioriWriteMode mode) {
    MemoryHost *host = data;
    MemoryFile *file = find_file(host, path);
    if (file && mode == PRIORI_WRITE_NEW)
        return EEXIST;
    if (length >= MAX_FILE_BYTES || host->file_count == MAX_FILES)
        return ENOSPC;
    file = file ? file : &host->files[host->file_count++];
    *file = (MemoryFile){.length = length};
    snprintf(file->path, sizeof file->path, "%s", path);
    memcpy(file->bytes, bytes, length);
    return 0;
}

static bool is_same_file(void *data, const char *first, const char *second) {
    return strcmp(first, second) == 0 && find_file(data, first);
}

static const char *get_state_directory(void *data) {
    (void)data;
    return "state";
}

static const PrioriFileSystem memory_file_system = {.open = open_file,
                                                    .read = read_file,
                                                    .close = close_file,
                                                    .write = write_file,
                                                    .is_same_file = is_same_file,
                                                    .get_state_directory = get_state_directory};

static void write_output(void *data, PrioriOutputKind kind, const char *text) {
    MemoryHost *host = data;
    size_t length = strlen(host->output);
    snprintf(host->output + length, sizeof host->output - length, "%s", text);
    host->last_kind = kind;
    if (host->interrupts_on_write)
        priori_interrupt();
}

static PrioriStyle get_style(void *data, PrioriOutputKind kind) {
    (void)kind;
    return ((MemoryHost *)data)->style;
}

static PrioriSession *create_session(const PrioriFileSystem *files) {
    return priori_create_session(&(PrioriHost){&memory, write_output, get_style, .files = files});
}

static void add_file(const char *path, const char *text) {
    ck_assert_int_eq(write_file(&memory, path, text, strlen(text), PRIORI_WRITE_NEW), 0);
}

static bool run_text(PrioriSession *session, const char *text) {
    memory.output[0] = '\0';
    return priori_run(session, (PrioriScript){.text = text});
}

static void assert_output_contains(const char *expected) {
    ck_assert_msg(strstr(memory.output, expected), "no \"%s\" in %.900s", expected, memory.output);
}

TEST(table_is_read_from_host_in_chunks) {
    enum { ROW_COUNT = 50000 };
    static char table[2 * ROW_COUNT + 1];
    for (int k = 0; k < 2 * ROW_COUNT; k++)
        table[k] = "3\n"[k % 2];
    add_file("counts.csv", table);
    PrioriSession *session = create_session(&memory_file_system);
    ck_assert(run_text(session, "likelihood poisson; prior theta ~ Gamma(1, 1)"));
    ck_assert(run_text(session, "observe y from \"counts.csv\"; mean(theta)"));
    assert_output_contains("150001/50001");
    ck_assert_uint_lt(memory.max_read_length, sizeof table / 4);
    ck_assert_int_eq(memory.open_count, 0);
}

TEST(read_failure_is_io_error_and_closes_file) {
    add_file("counts.csv", "3\n4\n");
    memory.read_error = EIO;
    memory.style.json = true;
    ck_assert(!run_text(create_session(&memory_file_system),
                        "likelihood poisson; observe y from \"counts.csv\""));
    assert_output_contains(strerror(EIO));
    assert_output_contains("\"kind\": \"io\"");
    ck_assert_int_eq(memory.open_count, 0);
}

TEST(saved_script_loads_in_another_session) {
    PrioriSession *session = create_session(&memory_file_system);
    ck_assert(run_text(session, "let a = 5; save \"work\"; let a = 6; save \"work\""));
    priori_destroy_session(session);
    ck_assert(run_text(create_session(&memory_file_system), "load \"work\"; 7a"));
    assert_output_contains("42\n");
}

TEST(data_path_resolves_against_script_path) {
    add_file("course/counts.csv", "3\n4\n");
    PrioriScript script = {"likelihood poisson; observe y from \"counts.csv\"", .path = "course/a"};
    ck_assert(priori_run(create_session(&memory_file_system), script));
    assert_output_contains("Read 2 rows");
}

TEST(sessions_have_separate_models_and_hosts) {
    add_file("script", "6*7\n");
    PrioriSession *first = create_session(&memory_file_system), *second = create_session(NULL);
    ck_assert(run_text(first, "let a = 2; load \"script\""));
    ck_assert(!run_text(second, "load \"script\""));
    ck_assert_int_eq(memory.last_kind, PRIORI_OUTPUT_ERROR);
    assert_output_contains("Cannot read \"script\"");
    ck_assert(run_text(second, "a; quit"));
    ck_assert_str_eq(memory.output, "a\n");
    ck_assert(priori_has_quit(second) && !priori_has_quit(first));
}

TEST(style_is_requested_for_each_statement) {
    PrioriSession *session = create_session(NULL);
    ck_assert(run_text(session, "2theta"));
    ck_assert_str_eq(memory.output, "2θ\n");
    memory.style.ascii = true;
    ck_assert(run_text(session, "2theta"));
    ck_assert_str_eq(memory.output, "2*theta\n");
    ck_assert(run_text(session, "steps pause; fisher poisson"));
    ck_assert_ptr_null(strchr(memory.output, PRIORI_PAUSE_MARK));
    memory.style.can_pause = true;
    ck_assert(run_text(session, "fisher poisson"));
    ck_assert_ptr_nonnull(strchr(memory.output, PRIORI_PAUSE_MARK));
}

TEST(interrupt_stops_script) {
    memory.interrupts_on_write = true;
    ck_assert(!run_text(create_session(NULL), "1; 2"));
    ck_assert_str_eq(memory.output, "1\n");
}

TEST(line_editing_queries_need_no_callbacks) {
    ck_assert(priori_is_incomplete("(1 +") && !priori_is_incomplete("(1 + 2)"));
    PrioriCompletion completion =
        priori_complete(priori_create_session(&(PrioriHost){0}), "1; poste");
    ck_assert_int_eq(completion.start, 3);
    ck_assert_int_eq(completion.count, 1);
    ck_assert_str_eq(completion.candidates[0], "posterior");
}

TEST(lesson_is_checked_and_exported_through_host) {
    add_file("lesson.md", "# Title\n\n```priori\n6*7\n```\n");
    PrioriSession *session = create_session(&memory_file_system);
    ck_assert(!priori_check_lesson(session, "missing.md", 0));
    assert_output_contains("Cannot read \"missing.md\"");
    ck_assert(priori_check_lesson(session, "lesson.md", 0));
    assert_output_contains("no faults");
    ck_assert(priori_export_handout(session, "lesson.md", "handout.md", false));
    ck_assert_ptr_nonnull(strstr(find_file(&memory, "handout.md")->bytes, "42"));
}

// Enters `skip` at the first prompt, and cancels at the second.
static const char *read_scripted_line(void *data, const char *prompt) {
    write_output(data, PRIORI_OUTPUT_VERBATIM, prompt);
    return ((MemoryHost *)data)->prompt_count++ == 0 ? "skip" : NULL;
}

TEST(lesson_prompts_and_records_progress_through_host) {
    PrioriHost host = {&memory, write_output, .read_line = read_scripted_line,
                       .files = &memory_file_system};
    run_text(priori_create_session(&host), "load billiards");
    ck_assert_int_eq(memory.prompt_count, 2);
    const MemoryFile *progress = find_file(&memory, "state/progress");
    ck_assert(progress && strstr(progress->bytes, "billiards"));
}
