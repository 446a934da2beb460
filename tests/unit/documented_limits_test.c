// The quick inputs of limit_inputs.h, at and past their limits. `make bench` runs the heavy ones.
#include "commands/commands.h"
#include "limit_inputs.h"
#include "playback.h"
#include "render/render.h"
#include "runtime/budget.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include "harness.h"

#include <stdio.h>
#include <string.h>

// Ratios of smaller amounts measure fixed costs, and the sizes at which simplification stops.
enum { MIN_COMPARED_UNITS = 50000 };

typedef struct {
    long units;       // of the budget, over all statements
    char error[1000]; // the JSON of the first statement that failed
} ScriptCost;

static void record_cost(const Report *report, void *data) {
    ScriptCost *cost = data;
    cost->units += budget_get_consumed();
    const char *json = render_json(report);
    if (report->error.kind != ERROR_NONE && !*cost->error)
        snprintf(cost->error, sizeof cost->error, "%s", json);
}

static ScriptCost run_limit_input(const LimitInput *input, long size) {
    ck_assert(write_limit_input(input, size, 1));
    ScriptCost cost = {0};
    Session *session =
        session_create(get_all_commands(), (SessionHost){.show = record_cost, .data = &cost});
    const char *text = playback_retain(read_whole_file(LIMIT_SCRIPT_PATH));
    session_run_script(session, (Script){.text = text});
    session_close(session);
    return cost;
}

TEST_EACH(input_is_accepted_up_to_its_limit, limit_input_count) {
    const LimitInput *input = &limit_inputs[row];
    if (input->is_heavy)
        return;
    enter_temporary_directory();
    playback_start();
    ScriptCost tenth = run_limit_input(input, get_compared_size(input));
    ScriptCost full = run_limit_input(input, input->size);
    ck_assert_msg(!*tenth.error && !*full.error, "%s: %s%s", input->name, tenth.error, full.error);
    ck_assert_msg(full.units <= get_max_cost_ratio(input) * (tenth.units + MIN_COMPARED_UNITS),
                  "%s: %ld units, against %ld at a tenth of the size", input->name, full.units,
                  tenth.units);
    if (!input->message)
        return;
    ScriptCost past = run_limit_input(input, get_refused_size(input));
    ck_assert_msg(strstr(past.error, input->message), "%s: %s", input->name, past.error);
}

// `quit` has nothing to time.
TEST_EACH(benchmark_runs_every_command, 2) {
    const char *path =
        row ? "tests/bench/workloads/large.txt" : "tests/bench/workloads/coursework.txt";
    const char *text = read_whole_file(get_source_path(path));
    for (const Command *const *command = get_all_commands(); *command; command++) {
        const char *name = (*command)->name;
        ck_assert_msg(string_equals(name, "quit") || strstr(text, string_format("\n%s ", name)) ||
                          strstr(text, string_format("\n%s\n", name)),
                      "%s has no statement `%s`", path, name);
    }
}
