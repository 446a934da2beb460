// The time from sending each statement to its answer: at the prompt, through --json and in the
// browser. The scripts are the commands' help examples and the files in workloads/.
#include "bench.h"

#include "commands/commands.h"
#include "limit_inputs.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_RUNS = 3, TEMPLATE_SIZE = 200 };
// A script that takes longer is run once, since scheduling noise is then a small part of its time.
static const double MAX_REPEATED_SECONDS = 0.2;

typedef struct {
    double slowest_seconds, total_seconds;
    const char *slowest_statement, *failed_statement;
} ScriptTiming;

static ScriptTiming time_statements(const char *priori, Interface interface, const char *script) {
    Connection connection = connection_open(priori, interface);
    ScriptTiming timing = {.slowest_statement = ""};
    for (size_t length; *script && !timing.failed_statement;
         script += length + (script[length] != '\0')) {
        length = strcspn(script, "\n");
        const char *line = string_copy(script, length);
        double seconds = connection_run(&connection, line);
        timing.total_seconds += seconds;
        timing.failed_statement = connection.has_failed ? line : NULL;
        if (seconds > timing.slowest_seconds) {
            timing.slowest_seconds = seconds;
            timing.slowest_statement = line;
        }
    }
    connection_close(&connection);
    return timing;
}

static void time_script(const char *priori, NamedScript script, bool must_succeed) {
    ScriptTiming timing = {0};
    printf("%-28s", script.name);
    for (Interface interface = 0; interface < INTERFACE_COUNT; interface++) {
        double times[MAX_RUNS];
        int run_count = 0;
        do {
            timing = time_statements(priori, interface, script.text);
            times[run_count++] = timing.slowest_seconds;
        } while (run_count < MAX_RUNS && timing.total_seconds < MAX_REPEATED_SECONDS);
        printf("%9.1f ms", 1e3 * compute_median(times, run_count));
    }
    printf("   %.40s", timing.slowest_statement);
    if (must_succeed && timing.failed_statement)
        report_failure(timing.failed_statement);
    puts("");
}

static void time_scripts(const char *priori, const char *title, ScriptList scripts,
                         bool must_succeed) {
    printf("\n%s: the slowest statement of each script\n%28s%12s%12s\n", title, "", "prompt",
           "--json");
    for (int k = 0; k < scripts.count; k++)
        if (is_row_selected(scripts.items[k].name))
            time_script(priori, scripts.items[k], must_succeed);
}

static ScriptList collect_help_examples(void) {
    ScriptList scripts = {0};
    for (const Command *const *command = get_all_commands(); *command; command++)
        APPEND(scripts.items, scripts.count, (NamedScript){(*command)->name, (*command)->example});
    return scripts;
}

static ScriptList read_workloads(const char *group) {
    ScriptList scripts =
        read_scripts(get_source_path(string_format("tests/bench/workloads/%s.txt", group)));
    for (int k = 0; k < scripts.count; k++) {
        char *text = NULL;
        size_t length = 0;
        FILE *stream = open_memstream(&text, &length);
        if (!stream)
            abort();
        expand_template(stream, scripts.items[k].text, TEMPLATE_SIZE, get_bench_seed());
        fclose(stream);
        scripts.items[k].text = string_copy(text, length);
        free(text);
    }
    return scripts;
}

// Some examples, such as that of `quiz`, need a terminal and fail through --json.
void time_commands(const char *priori) {
    time_scripts(priori, "Help examples", collect_help_examples(), false);
}

void time_coursework(const char *priori) {
    time_scripts(priori, "Coursework", read_workloads("coursework"), true);
}

void time_large_inputs(const char *priori) {
    write_long_progress_file();
    time_scripts(priori, "Large inputs", read_workloads("large"), true);
    remove(PROGRESS_PATH);
}

static void append_workloads(json_t *workloads, const char *group, ScriptList scripts) {
    for (int k = 0; k < scripts.count; k++) {
        const char *text = scripts.items[k].text;
        size_t length = strlen(text);
        length -= length && text[length - 1] == '\n';
        json_array_append_new(workloads, json_pack("{s:s, s:s, s:s%}", "group", group, "name",
                                                   scripts.items[k].name, "script", text, length));
    }
}

void time_browser(const char *priori) {
    json_t *workloads = json_array();
    append_workloads(workloads, "Help examples", collect_help_examples());
    append_workloads(workloads, "Coursework", read_workloads("coursework"));
    append_workloads(workloads, "Large inputs", read_workloads("large"));
    json_dump_file(workloads, "workloads.json", 0);
    json_decref(workloads);
    char *directory = realpath(".", NULL);
    Run run = run_program(
        (const char *[]){get_source_path("build-aux/web/benchmark"), directory, priori, NULL});
    free(directory);
    printf("\n%s", run.output);
    if (!run.succeeded) {
        report_failure("build-aux/web/benchmark");
        puts("");
    }
}
