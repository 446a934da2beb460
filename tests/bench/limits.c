// Runs each input of limit_inputs.h as a whole process with 1 GiB of address space: at a tenth of
// its limit, at the limit and past it.
#include "bench.h"

#include "limit_inputs.h"
#include "runtime/string_buffer.h"

#include <math.h>
#include <string.h>

// Ratios of smaller amounts measure scheduling noise and the collector's minimum heap.
static const double MIN_COMPARED_SECONDS = 0.02, MIN_COMPARED_MEGABYTES = 16;

// The output of the result has only the errors.
static Run run_limit_input(const char *priori, const LimitInput *input, long size) {
    if (!write_limit_input(input, size, get_bench_seed()))
        return (Run){.output = "the input could not be written"};
    const char *setup = "rm -rf output; priori() { \"$0\" \"$@\"; }; . ./" LIMIT_SETUP_PATH;
    if (!run_program((const char *[]){"sh", "-c", setup, priori, NULL}).succeeded)
        return (Run){.output = "the setup failed"};
    const char *command =
        string_format("ulimit -v 1048576; \"$0\" %s >output.txt 2>&1 && exit; "
                      "grep '\"ok\": false' output.txt || tail -n 3 output.txt; exit 1",
                      input->arguments ? input->arguments : "--json " LIMIT_SCRIPT_PATH);
    return run_program((const char *[]){"sh", "-c", command, priori, NULL});
}

static void measure_limit(const char *priori, const LimitInput *input) {
    Run tenth = run_limit_input(priori, input, get_compared_size(input));
    Run full = run_limit_input(priori, input, input->size);
    double time_ratio = full.cpu_seconds / fmax(tenth.cpu_seconds, MIN_COMPARED_SECONDS);
    double memory_ratio = full.megabytes / fmax(tenth.megabytes, MIN_COMPARED_MEGABYTES);
    printf("%-34s%10ld%8.0f ms%6.0f MB%7.1f%7.1f", input->name, input->size, 1e3 * full.cpu_seconds,
           full.megabytes, time_ratio, memory_ratio);
    if (input->message) {
        Run past = run_limit_input(priori, input, get_refused_size(input));
        printf("%8.0f ms", 1e3 * past.cpu_seconds);
        if (past.succeeded || !strstr(past.output, input->message))
            report_failure(string_format("no refusal with `%s`", input->message));
    }
    const Run *failed = full.succeeded ? &tenth : &full;
    if (!failed->succeeded)
        report_failure(string_format("%.*s", (int)strcspn(failed->output, "\n"), failed->output));
    else if (fmax(time_ratio, memory_ratio) > get_max_cost_ratio(input))
        report_failure(string_format("a ratio exceeds %.0f", get_max_cost_ratio(input)));
    puts("");
}

void measure_limits(const char *priori) {
    puts("\nEach limit, in CPU time and peak memory, and their ratios to a tenth of the size");
    printf("%34s%10s%11s%9s%7s%7s%11s\n", "", "size", "time", "memory", "time", "memory",
           "refusal");
    for (int k = 0; k < limit_input_count; k++)
        if (is_row_selected(limit_inputs[k].name))
            measure_limit(priori, &limit_inputs[k]);
}
