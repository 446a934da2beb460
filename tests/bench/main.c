// usage: benchmark PRIORI SOURCE_TREE SEED [SECTION]...
#include "bench.h"

#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FIRST_SECTION_ARGUMENT = 4 };

static const struct {
    const char *name;
    void (*run)(const char *priori);
} sections[] = {
    {"footprint", measure_footprint},
    {"jobs", compare_whole_jobs},
    {"fisher", compare_fisher_information},
    {"samplers", compare_samplers},
    {"cases", compare_cases},
    {"commands", time_commands},
    {"coursework", time_coursework},
    {"large", time_large_inputs},
    {"browser", time_browser},
    {"interrupts", time_interrupts},
    {"limits", measure_limits},
    {"class", time_course},
};

static const char *source_tree;
static unsigned long seed;
static int failure_count;

unsigned long get_bench_seed(void) {
    return seed;
}

const char *get_source_path(const char *relative) {
    return string_format("%s/%s", source_tree, relative);
}

bool is_row_selected(const char *name) {
    const char *part = getenv("PRIORI_ONLY");
    return !part || strstr(name, part);
}

void report_failure(const char *message) {
    printf("   FAILED: %s", message);
    failure_count++;
}

static int print_usage(void) {
    fputs("usage: benchmark /PATH/TO/PRIORI /PATH/TO/SOURCE_TREE SEED [SECTION]...\nsections:",
          stderr);
    for (int k = 0; k < LENGTH(sections); k++)
        fprintf(stderr, " %s", sections[k].name);
    fputs("\n", stderr);
    return 2;
}

int main(int count, char **arguments) {
    if (count < FIRST_SECTION_ARGUMENT || *arguments[1] != '/' || *arguments[2] != '/')
        return print_usage();
    bool is_selected[LENGTH(sections)] = {false};
    for (int argument = FIRST_SECTION_ARGUMENT; argument < count; argument++) {
        int index = 0;
        while (index < LENGTH(sections) &&
               !string_equals(sections[index].name, arguments[argument]))
            index++;
        if (index == LENGTH(sections))
            return print_usage();
        is_selected[index] = true;
    }
    source_tree = arguments[2];
    seed = strtoul(arguments[3], NULL, 10);
    char directory[] = "/tmp/priori-bench-XXXXXX";
    if (!mkdtemp(directory) || chdir(directory)) {
        perror("benchmark");
        return EXIT_FAILURE;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    setenv("XDG_STATE_HOME", directory, 1);
    write_samples();
    write_homework_files(arguments[1]);
    for (int k = 0; k < LENGTH(sections); k++) {
        if (count > FIRST_SECTION_ARGUMENT && !is_selected[k])
            continue;
        double start = get_monotonic_seconds();
        sections[k].run(arguments[1]);
        printf("(section `%s`: %.0f s)\n", sections[k].name, get_monotonic_seconds() - start);
    }
    bool is_removed = run_program((const char *[]){"rm", "-r", directory, NULL}).succeeded;
    return is_removed && !failure_count ? EXIT_SUCCESS : EXIT_FAILURE;
}
