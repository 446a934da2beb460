// The benchmark: compares priori with other programs, and times each feature. It runs in a
// temporary directory.
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

typedef struct {
    bool succeeded;
    double seconds, cpu_seconds, megabytes; // of the whole process; its peak resident size
    const char *output;                     // its first 256 kB
} Run;

double get_monotonic_seconds(void);
// Returns the median of `values`, which it sorts in place.
double compute_median(double *values, int count);
// `arguments` end with NULL. A program that is not installed does not succeed.
Run run_program(const char *const *arguments);

// Returns the seed from which every input is drawn.
unsigned long get_bench_seed(void);
// Returns the absolute path of `relative` in the source tree.
const char *get_source_path(const char *relative);
// Each prints a message and exits if the file at `path` cannot be written.
FILE *create_file(const char *path);
void write_text_file(const char *path, const char *text);
// Writes the data files that the scripts read.
void write_samples(void);
// Writes short-homework.txt and long-homework.txt, which are variants of 2 and of 50 problems.
void write_homework_files(const char *priori);
// Writes a progress file of 20,000 answers at PROGRESS_PATH, where priori reads it.
#define PROGRESS_PATH "priori/progress"
void write_long_progress_file(void);
// Returns false if the environment variable PRIORI_ONLY is set and is not part of `name`.
bool is_row_selected(const char *name);
// Prints `message` after the current row, and makes the benchmark exit with a failure.
void report_failure(const char *message);

typedef struct {
    const char *name, *text; // `text` has one statement on each line
} NamedScript;

typedef struct {
    NamedScript *items;
    int count;
} ScriptList;

// Returns the scripts of the file at `path`, in which `## NAME` opens a script and other lines that
// start with # are skipped. Exits if the file cannot be read.
ScriptList read_scripts(const char *path);

typedef enum { AT_PROMPT, THROUGH_JSON, INTERFACE_COUNT } Interface;

// A running priori.
typedef struct {
    pid_t process;
    int descriptor;
    Interface interface;
    bool has_failed; // it stopped responding or, through --json, reported an error
} Connection;

// Starts `priori` and waits until it is ready for a statement.
Connection connection_open(const char *priori, Interface interface);
void connection_send(Connection *connection, const char *text);
// Reads output until priori waits for input, and returns true; or returns false after `timeout`
// seconds with no prompt.
bool connection_wait(Connection *connection, double timeout);
// Sends the statement `line`, and returns the seconds until its answer is complete.
double connection_run(Connection *connection, const char *line);
void connection_close(Connection *connection);

// The sections, each of which can run alone.
void measure_footprint(const char *priori);
void compare_whole_jobs(const char *priori);
void compare_fisher_information(const char *priori);
void compare_samplers(const char *priori);
void compare_cases(const char *priori);
void time_commands(const char *priori);
void time_coursework(const char *priori);
void time_large_inputs(const char *priori);
void time_browser(const char *priori);
void time_interrupts(const char *priori);
void measure_limits(const char *priori);
void time_course(const char *priori);
