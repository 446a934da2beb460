// Compares the CPU time that priori and JAGS take to reach an effective sample size of 10,000 for
// the least well mixed of a model's quantities. JAGS runs one chain, and its time is scaled.
#include "bench.h"

#include "inference/mcmc/diagnostics.h"
#include "query/sampled_estimate.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROW_COUNT = 120, GROUP_COUNT = 24, QUANTITY_COUNT = 3, JAGS_ITERATIONS = 20000 };
enum { COLUMN_G, COLUMN_X, COLUMN_Z, COLUMN_BINARY, COLUMN_COUNTS, COLUMN_REALS, COLUMN_COUNT };
static const char *const column_names[] = {"g", "x", "z", "b", "k", "y"};

// Each script ends with the means of the quantities q of the JAGS model.
static const struct {
    const char *name, *script, *jags_model;
    bool uses_glm_module;
} jobs[] = {
    {"probit regression",
     "likelihood b[i] | b0, b1, b2 ~ Bernoulli(pnorm(b0 + b1*x[i] + b2*z[i])); prior b0, b1, b2 ~ "
     "Normal(0, 4); "
     "observe x, z, b from \"sampled.csv\"; mean([b0, b1, b2])",
     "for (i in 1:length(b)) { b[i] ~ dbern(phi(q[1] + q[2]*x[i] + q[3]*z[i])) } for (j in 1:3) { "
     "q[j] ~ dnorm(0, 1/4) }",
     true},
    {"logistic with group effects",
     "likelihood k[i] | u, b1 ~ Binomial(6, expit(u[g[i]] + b1*x[i])); prior u[j] | b0, tau ~ "
     "Normal(b0, tau^2); prior b0, b1 ~ Normal(0, 100); "
     "prior tau ~ HalfNormal(1); observe g, x, k from \"sampled.csv\"; mean([b0, b1, tau])",
     "for (i in 1:length(k)) { k[i] ~ dbin(ilogit(q[1] + q[3]*u[g[i]] + q[2]*x[i]), 6) } for (j in "
     "1:max(g)) { u[j] ~ dnorm(0, 1) } "
     "q[1] ~ dnorm(0, 1/100) q[2] ~ dnorm(0, 1/100) q[3] ~ dnorm(0, 1) T(0,)",
     true},
    {"random intercepts and slopes",
     "likelihood y[i] | a, c, v ~ Normal(a[g[i]] + c[g[i]]*x[i], v); prior a[j] | m1, v1 ~ "
     "Normal(m1, v1); prior c[j] | m2, v2 ~ Normal(m2, v2); "
     "prior m1, m2 ~ Normal(0, 100); prior v, v1, v2 ~ InvGamma(1, 1); observe g, x, y from "
     "\"sampled.csv\"; mean([m1, m2, v2])",
     "for (i in 1:length(y)) { y[i] ~ dnorm(a[g[i]] + c[g[i]]*x[i], p[1]) } for (j in 1:max(g)) { "
     "a[j] ~ dnorm(q[1], p[2]) c[j] ~ dnorm(q[2], p[3]) } "
     "for (j in 1:3) { p[j] ~ dgamma(1, 1) } q[1] ~ dnorm(0, 1/100) q[2] ~ dnorm(0, 1/100) q[3] <- "
     "1/p[3]",
     false},
    {"one-way normal hierarchy",
     "likelihood y[i] | a, v ~ Normal(a[g[i]], v); prior a[j] | m, w ~ Normal(m, w); prior m ~ "
     "Normal(0, 100); "
     "prior v, w ~ InvGamma(1, 1); observe g, y from \"sampled.csv\"; mean([m, v, w])",
     "for (i in 1:length(y)) { y[i] ~ dnorm(a[g[i]], p[1]) } for (j in 1:max(g)) { a[j] ~ "
     "dnorm(q[1], p[2]) } "
     "q[1] ~ dnorm(0, 1/100) for (j in 1:2) { p[j] ~ dgamma(1, 1) q[j + 1] <- 1/p[j] }",
     false},
    {"group means and variances",
     "likelihood y[i] | a, v ~ Normal(a[g[i]], v[g[i]]); prior a[j] | m, w ~ Normal(m, w); prior m "
     "~ Normal(0, 100); "
     "prior w ~ InvGamma(1, 1); prior v[j] | d, s ~ InvGamma(d, d*s); prior d ~ Gamma(4, 1); prior "
     "s ~ Gamma(1, 1); "
     "observe g, y from \"sampled.csv\"; mean([m, d, s])",
     "for (i in 1:length(y)) { y[i] ~ dnorm(a[g[i]], p[g[i]]) } for (j in 1:max(g)) { a[j] ~ "
     "dnorm(q[1], w) "
     "p[j] ~ dgamma(q[2], q[2]*q[3]) } w ~ dgamma(1, 1) q[1] ~ dnorm(0, 1/100) q[2] ~ dgamma(4, 1) "
     "q[3] ~ dgamma(1, 1)",
     false},
    {"semi-conjugate regression",
     "likelihood y[i] | b0, b1, b2, v ~ Normal(b0 + b1*x[i] + b2*z[i], v); prior b0, b1, b2 ~ "
     "Normal(0, 100); "
     "prior v ~ InvGamma(1, 1); observe x, z, y from \"sampled.csv\"; mean([b0, b1, v])",
     "for (i in 1:length(y)) { y[i] ~ dnorm(q[1] + q[2]*x[i] + b2*z[i], p) } for (j in 1:2) { q[j] "
     "~ dnorm(0, 1/100) } "
     "b2 ~ dnorm(0, 1/100) p ~ dgamma(1, 1) q[3] <- 1/p",
     false},
    {"multivariate normal",
     "likelihood u[i] | m, S ~ MultivariateNormal(m, S); prior m ~ MultivariateNormal([0, 0], "
     "[[25, 0], [0, 25]]); "
     "prior S ~ InvWishart(4, [[1, 0], [0, 1]]); observe u from \"sampled.csv\" columns \"x\", "
     "\"y\"; mean([m[1], m[2], S[1, 2]])",
     "for (i in 1:length(y)) { u2[i, 1:2] ~ dmnorm(m, W) } m ~ dmnorm(c(0, 0), I/25) W ~ dwish(I, "
     "4) "
     "for (j in 1:2) { for (l in 1:2) { I[j, l] <- equals(j, l) } } S <- inverse(W) q <- c(m, S[1, "
     "2])",
     false},
};

// Writes the same seeded table as CSV and in R's dump format.
static void write_table(void) {
    gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
    gsl_rng_set(random, get_bench_seed());
    StringBuffer csv = {0}, columns[COLUMN_COUNT] = {0}, dump = {0};
    double intercept = 0, slope = 0;
    buffer_append(&csv, "g,x,z,b,k,y");
    for (int row = 0; row < ROW_COUNT; row++) {
        int group = row * GROUP_COUNT / ROW_COUNT + 1;
        if (row % (ROW_COUNT / GROUP_COUNT) == 0) {
            intercept = gsl_ran_gaussian(random, 1);
            slope = 1 + gsl_ran_gaussian(random, 0.7);
        }
        double values[COLUMN_COUNT] = {group}, x = values[COLUMN_X] = gsl_ran_gaussian(random, 1);
        values[COLUMN_Z] = gsl_ran_gaussian(random, 1);
        values[COLUMN_BINARY] =
            gsl_ran_gaussian(random, 1) < 0.3 + 0.7 * x - 0.4 * values[COLUMN_Z];
        values[COLUMN_COUNTS] = gsl_ran_binomial(random, 1 / (1 + exp(-intercept / 2 - x)), 6);
        values[COLUMN_REALS] = intercept + slope * x + gsl_ran_gaussian(random, 1);
        for (int k = 0; k < COLUMN_COUNT; k++) {
            buffer_printf(&csv, "%s%.4g", k ? "," : "\n", values[k]);
            buffer_printf(&columns[k], "%s%.4g", row ? ", " : "", values[k]);
        }
    }
    gsl_rng_free(random);
    for (int k = 0; k < COLUMN_COUNT; k++)
        buffer_printf(&dump, "\"%s\" <- c(%s)\n", column_names[k], buffer_get_string(&columns[k]));
    buffer_printf(&dump, "\"u2\" <- structure(c(%s, %s), .Dim = c(%d, 2))\n",
                  buffer_get_string(&columns[COLUMN_X]), buffer_get_string(&columns[COLUMN_REALS]),
                  ROW_COUNT);
    write_text_file("sampled.csv", buffer_get_string(&csv));
    write_text_file("sampled.R", buffer_get_string(&dump));
}

// Runs JAGS on `job`, and stores the summary of each quantity. Returns false if that fails.
static bool run_jags(int job, double *seconds, ChainSummary *summaries) {
    write_text_file("model.jags", string_format("model { %s }\n", jobs[job].jags_model));
    write_text_file("seed.R", "\".RNG.name\" <- \"base::Mersenne-Twister\"\n\".RNG.seed\" <- 1\n");
    write_text_file("script.jags",
                    string_format("%smodel in \"model.jags\"\ndata in \"sampled.R\"\ncompile, "
                                  "nchains(1)\nparameters in \"seed.R\"\n"
                                  "initialize\nupdate 500\nmonitor q\nupdate %d\ncoda *\nexit\n",
                                  jobs[job].uses_glm_module ? "load glm\n" : "", JAGS_ITERATIONS));
    remove("CODAchain1.txt");
    double *values = NEW_DOUBLES(JAGS_ITERATIONS);
    *seconds = run_program((const char *[]){"jags", "script.jags", NULL}).cpu_seconds;
    FILE *file = fopen("CODAchain1.txt", "r");
    int count = 0;
    for (char line[128];
         file && count < QUANTITY_COUNT * JAGS_ITERATIONS && fgets(line, sizeof line, file);) {
        values[count++ % JAGS_ITERATIONS] = strtod(line + strcspn(line, " "), NULL);
        if (count % JAGS_ITERATIONS == 0)
            summaries[count / JAGS_ITERATIONS - 1] =
                summarize_chains((ChainValues){JAGS_ITERATIONS / CHAIN_COUNT, values});
    }
    if (file)
        fclose(file);
    return count == QUANTITY_COUNT * JAGS_ITERATIONS;
}

static void compare_job(const char *priori, int job) {
    double jags_seconds = 0, least_ess = INFINITY;
    Run run = run_program((const char *[]){priori, "--json", "-e", jobs[job].script, NULL});
    double seconds = run.cpu_seconds;
    char *means = run.succeeded ? strstr(run.output, "\"number\": [") : NULL;
    ChainSummary summaries[QUANTITY_COUNT] = {0};
    printf("%-32s%7.1f ms   JAGS   ", jobs[job].name, 1e3 * seconds);
    if (!means || !run_jags(job, &jags_seconds, summaries)) {
        puts(means ? "skipped: not installed" : "not run");
        if (!means)
            report_failure("priori gave no means");
        return;
    }
    bool agree = true;
    means = strchr(means, '[');
    for (int k = 0; k < QUANTITY_COUNT; k++) {
        double error = sqrt(summaries[k].variance * (1 / summaries[k].ess + 1.0 / TARGET_ESS));
        agree &= fabs(strtod(means + 1, &means) - summaries[k].mean) < 5 * error;
        least_ess = fmin(least_ess, summaries[k].ess);
    }
    jags_seconds *= TARGET_ESS / least_ess;
    printf("%6.0f ms %6.1fx   target 5x\n", 1e3 * jags_seconds, jags_seconds / seconds);
    if (!agree)
        report_failure("the means of priori and JAGS differ by more than 5 standard errors");
}

void compare_samplers(const char *priori) {
    printf("\nSampling to an effective sample size of %d, in CPU time\n", TARGET_ESS);
    write_table();
    for (int job = 0; job < LENGTH(jobs); job++)
        if (is_row_selected(jobs[job].name))
            compare_job(priori, job);
}
