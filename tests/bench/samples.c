// Seeded data for the jobs.
#include "bench.h"

#include <gsl/gsl_randist.h>

static void write_count(FILE *file, gsl_rng *random) {
    fprintf(file, "%u\n", gsl_ran_poisson(random, 5.7));
}

static void write_cauchy(FILE *file, gsl_rng *random) {
    fprintf(file, "%.6f\n", gsl_ran_cauchy(random, 1) - 2);
}

static void write_line(FILE *file, gsl_rng *random) {
    double x = gsl_ran_flat(random, -2, 2);
    fprintf(file, "%.3f,%.4f\n", x, 1 + 0.5 * x + gsl_ran_gaussian(random, 0.7));
}

static void write_time(FILE *file, gsl_rng *random) {
    fprintf(file, "%.2f\n", 0.01 + gsl_ran_gamma(random, 2.5, 0.8));
}

static void write_dose(FILE *file, gsl_rng *random) {
    double x = gsl_ran_flat(random, -2, 2);
    fprintf(file, "%.1f,%d\n", x, gsl_ran_logistic(random, 1) < 0.5 + x);
}

static void write_group(FILE *file, gsl_rng *random) {
    unsigned size = 15 + gsl_ran_poisson(random, 10);
    fprintf(file, "%u,%u\n", size, gsl_ran_binomial(random, gsl_ran_beta(random, 3, 12), size));
}

// A measurement in one of 12 groups, whose means are 1 to 12.
static void write_grouped_value(FILE *file, gsl_rng *random) {
    unsigned long group = 1 + gsl_rng_uniform_int(random, 12);
    fprintf(file, "g%lu,%.2f\n", group, (double)group + gsl_ran_gaussian(random, 2));
}

static void write_pair(FILE *file, gsl_rng *random) {
    double x, y;
    gsl_ran_bivariate_gaussian(random, 1, 2, 0.6, &x, &y);
    fprintf(file, "%.2f,%.2f\n", x, y);
}

// A uniform background, with half a percent of the values in a narrow line at 4.
static void write_spectrum(FILE *file, gsl_rng *random) {
    bool is_line = gsl_ran_bernoulli(random, 0.005);
    fprintf(file, "%.5f\n",
            is_line ? 4 + gsl_ran_gaussian(random, 0.01) : gsl_ran_flat(random, 0, 10));
}

static void write_listed_count(FILE *file, gsl_rng *random) {
    fprintf(file, " %u", gsl_ran_poisson(random, 5.7));
}

static const struct {
    const char *name, *header;
    int rows;
    void (*write_row)(FILE *file, gsl_rng *random);
} samples[] = {
    {"counts.csv", "y\n", 1000000, write_count},
    {"few.txt", "", 20, write_cauchy},
    {"many.txt", "", 100000, write_cauchy},
    {"line.csv", "x,y\n", 100000, write_line},
    {"times.txt", "", 20, write_time},
    {"doses.csv", "x,y\n", 20, write_dose},
    {"groups.csv", "m,y\n", 20, write_group},
    {"grouped.csv", "g,y\n", 120, write_grouped_value},
    {"pairs.csv", "u,v\n", 20, write_pair},
    {"spectrum.txt", "", 10000, write_spectrum},
    {"long.priori", "observe", 100000, write_listed_count},
};

void write_samples(void) {
    gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
    gsl_rng_set(random, get_bench_seed());
    for (size_t k = 0; k < sizeof samples / sizeof *samples; k++) {
        FILE *file = create_file(samples[k].name);
        fputs(samples[k].header, file);
        for (int row = 0; row < samples[k].rows; row++)
            samples[k].write_row(file, random);
        fclose(file);
    }
    gsl_rng_free(random);
}
