// The generative differential test: usage: generative-test FIRST_SEED QUESTION_COUNT [-v]
//
// Draws one problem from each seed in turn until QUESTION_COUNT questions have been judged. Prints
// each wrong answer, and with -v each declined one, as a script that reproduces it. The exit status
// is 1 if an answer is wrong.
#include "questions.h"
#include "reference.h"
#include "text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_KINDS = 32, MAX_CPU_SECONDS = 120 };

// Shared with the process that runs each problem.
static struct {
    char name[32];
    long counts[VERDICT_COUNT];
} * kinds;
static long *totals;
static unsigned long seed;
static bool is_verbose;

static void record_verdict(const char *kind, Verdict verdict, const char *detail) {
    int index = 0;
    while (kinds[index].name[0] && strcmp(kinds[index].name, kind) != 0)
        index++;
    snprintf(kinds[index].name, sizeof kinds[index].name, "%s", kind);
    kinds[index].counts[verdict]++;
    totals[verdict]++;
    if (verdict == VERDICT_WRONG || (is_verbose && verdict == VERDICT_DECLINED))
        printf("## %s: %s, seed %lu\n%s\n\n", verdict == VERDICT_WRONG ? "wrong" : "declined", kind,
               seed, detail);
    fflush(stdout);
}

static void print_counts(const char *name, const long *counts) {
    printf("%-22s %8ld %8ld %8ld %8ld\n", name, counts[VERDICT_RIGHT], counts[VERDICT_DECLINED],
           counts[VERDICT_WRONG], counts[VERDICT_NO_REFERENCE]);
}

static void *allocate_shared(size_t size) {
    void *block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        abort();
    return block;
}

// Runs the problem of `seed` in a child process, so that a crash or a hang counts as wrong.
static void run_problem(void) {
    seed_random(seed);
    Problem problem = draw_random_problem();
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CPU, &(struct rlimit){MAX_CPU_SECONDS, MAX_CPU_SECONDS});
        if (tabulate_posterior(&problem))
            ask_questions(&problem, record_verdict);
        _exit(0);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0)
        record_verdict("process", VERDICT_WRONG,
                       format_text("%s\n%s\n# ended with wait status %d",
                                   format_model(&problem, false), format_observations(&problem),
                                   status));
    release_texts();
}

int main(int argc, char **argv) {
    is_verbose = argc == 4 && strcmp(argv[3], "-v") == 0;
    if (argc != 3 + is_verbose) {
        fputs("usage: generative-test FIRST_SEED QUESTION_COUNT [-v]\n", stderr);
        return 2;
    }
    kinds = allocate_shared(MAX_KINDS * sizeof *kinds);
    totals = allocate_shared(VERDICT_COUNT * sizeof *totals);
    unsigned long first_seed = strtoul(argv[1], NULL, 10);
    long question_count = strtol(argv[2], NULL, 10);
    for (seed = first_seed;
         totals[VERDICT_RIGHT] + totals[VERDICT_DECLINED] + totals[VERDICT_WRONG] < question_count;
         seed++)
        run_problem();
    printf("Seeds %lu to %lu\n%-22s %8s %8s %8s %8s\n", first_seed, seed - 1, "question", "right",
           "declined", "wrong", "unjudged");
    for (int k = 0; kinds[k].name[0]; k++)
        print_counts(kinds[k].name, kinds[k].counts);
    print_counts("all", totals);
    return totals[VERDICT_WRONG] > 0;
}
