// An input of any size for each documented limit. The unit tests and the benchmark share them.
#pragma once

#include <stdbool.h>
#include <stdio.h>

// Only a lesson needs a particular extension.
#define LIMIT_SCRIPT_PATH "script.md"
#define LIMIT_SETUP_PATH "setup.sh"

// `script`, and the optional `file` that it reads as "input", are templates. In a template, $ is
// the size, and <<TEXT&SEPARATOR>> is that many copies of TEXT, where &SEPARATOR is optional. In
// TEXT, # is the position of the copy, from 1, ` is one less, and ? is a random digit.
typedef struct {
    const char *name;
    long size;           // the largest size that must be accepted
    const char *message; // part of the error past the limit; NULL if there is no limit at `size`
    const char *script, *file;
    // Shell words, if priori is not to run `script` as statements. Only the benchmark runs these.
    const char *arguments;
    // A template of shell commands to run first, in which `priori` is the program. It is not timed.
    const char *setup;
    long refused_size; // the size that must be refused, if it is not size + 1
    long min_size;     // the smallest size that is valid, if it is above a tenth of `size`
    const char *quadratic_reason; // why the work grows as the square of `size`; NULL if it must not
    bool is_heavy;                // too slow for the unit tests
} LimitInput;

extern const LimitInput limit_inputs[];
extern const int limit_input_count;

// Writes `template` at `size` to `file`.
void expand_template(FILE *file, const char *template, long size, unsigned long seed);
// Writes LIMIT_SCRIPT_PATH, LIMIT_SETUP_PATH and "input" in the current directory. Returns false if
// that fails.
bool write_limit_input(const LimitInput *input, long size, unsigned long seed);
// Return the size whose cost is compared with that of `size`, and the size that must be refused.
long get_compared_size(const LimitInput *input);
long get_refused_size(const LimitInput *input);
// Returns the factor by which ten times the size may increase the cost.
double get_max_cost_ratio(const LimitInput *input);
