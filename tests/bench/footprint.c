// Start-up time, and memory over a long run.
#include "bench.h"

enum { STARTS = 101, STATEMENTS_IN_ROUND = 10 };

static void write_rounds(const char *path, int rounds) {
    FILE *file = create_file(path);
    for (int k = 1; k <= rounds; k++)
        fprintf(
            file,
            "likelihood y[i] | t ~ Poisson(t)\nprior t ~ Gamma(%d/7, 2)\nobserve %d 3\nmean(t)\n"
            "P(t > %d)\nlet k = %d^3\ndiff(x^%d*log(x), x)\nfisher\nundo\nmodel\n",
            k, k % 50, 1 + k % 9, k, k);
    fclose(file);
}

void measure_footprint(const char *priori) {
    double times[STARTS];
    for (int k = 0; k < STARTS; k++)
        times[k] = run_program((const char *[]){priori, "-e", "1 + 1", NULL}).seconds;
    printf("%-32s%7.1f ms\n", "start-up, for 1 + 1", 1e3 * compute_median(times, STARTS));
    for (int rounds = 100; rounds <= 10000; rounds *= 10) {
        write_rounds("statements.priori", rounds);
        Run run = run_program((const char *[]){
            "sh", "-c", "exec \"$0\" --json <statements.priori >/dev/null", priori, NULL});
        printf("%6d statements%22.1f MB%s\n", rounds * STATEMENTS_IN_ROUND, run.megabytes,
               run.succeeded ? "" : "   PRIORI FAILED");
    }
}
