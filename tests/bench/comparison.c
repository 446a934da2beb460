// Times each job in priori and in the fastest other program, alternating the two processes.
#include "bench.h"

#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { RUNS = 7 };

#define RSCRIPT "R", "Rscript", "-e"
#define MAXIMA "Maxima", "maxima", "--very-quiet", "--batch-string"
#define NUMPY "NumPy", "/usr/bin/python3", "-c"
#define LOCATION(file)                                                                             \
    "likelihood y[i] | m ~ Cauchy(m, 1); prior flat; observe y from \"" file "\"; mean(m); "       \
    "interval(m, 0.95)"

// Each peer ends its output with the two ends of the interval that priori's last statement gives.
static const struct {
    const char *name, *script;
    const char *peer[6]; // its name, and its command line
    int target;
    double tolerance; // 0 if the job ends in no interval
} jobs[] = {
    {"three Jeffreys priors",
     "prior jeffreys poisson; prior jeffreys binomial; prior jeffreys normal for mu, sigma",
     {MAXIMA,
      "load(simplify_sum)$ logexpand: all$ assume(t > 0, q > 0, q < 1, n > 0, m > 0, s > 0)$ "
      "f: t^k*exp(-t)/k!$ sqrt(factor(simplify_sum(sum(-diff(log(f), t, 2)*f, k, 0, inf)))); "
      "sqrt(factor(subst(k = n*q, -diff(log(q^k*(1 - q)^(n - k)), q, 2)))); "
      "f: exp(-(x - m)^2/(2*s^2))/sqrt(2*%pi*s^2)$ "
      "sqrt(determinant(matrixmap(lambda([h], integrate(-h*f, x, minf, inf)), "
      "hessian(log(f), [m, s]))));"},
     50,
     0},
    {"beta-binomial with HPD",
     "prior jeffreys binomial; observe y = 9, n = 31; mean(theta); interval(theta, 0.95); "
     "hpd(theta, 0.95)",
     {RSCRIPT, "q <- function(p) qbeta(p, 9.5, 22.5); width <- function(p) q(p + 0.95) - q(p); "
               "p <- optimize(width, c(0, 0.05), tol = 1e-10)$minimum; options(digits = 10); "
               "cat(9.5/32, q(c(0.025, 0.975, p, p + 0.95)))"},
     20,
     1e-6},
    {"Cauchy location, n = 20",
     LOCATION("few.txt"),
     {RSCRIPT, "y <- scan('few.txt', quiet = TRUE); m <- median(y); "
               "l <- function(t) sapply(t, function(u) sum(dcauchy(y, u, log = TRUE))); "
               "top <- l(m); f <- function(t) exp(l(t) - top); "
               "area <- function(g, to) integrate(g, m - 8, to, rel.tol = 1e-6)$value; "
               "z <- area(f, m + 8); q <- function(p) "
               "uniroot(function(t) area(f, t)/z - p, m + c(-4, 4), tol = 1e-7)$root; "
               "cat(area(function(t) t*f(t), m + 8)/z, q(0.025), q(0.975))"},
     20,
     1e-4},
    {"Cauchy location, n = 100,000",
     LOCATION("many.txt"),
     {NUMPY, "import numpy as np; y = np.loadtxt('many.txt'); "
             "grid = np.linspace(-0.045, 0.045, 401) + np.median(y); "
             "logs = np.array([np.log1p((y - t)**2).sum() for t in grid]); "
             "p = np.exp(logs.min() - logs); p /= p.sum(); "
             "print(p @ grid, *np.interp([0.025, 0.975], np.cumsum(p) - p/2, grid))"},
     10,
     2e-5},
    {"two-parameter bioassay",
     "likelihood y[i] | a, b ~ Binomial(5, expit(a + b*x[i])); prior flat; "
     "observe x = [-0.86, -0.3, -0.05, 0.73], y = [0, 1, 3, 5]; "
     "mean(a); interval(a, 0.95); mean(b); interval(b, 0.95)",
     {RSCRIPT,
      "x <- c(-0.86, -0.3, -0.05, 0.73); y <- c(0, 1, 3, 5); "
      "a <- seq(-5, 10, by = 0.05); b <- seq(-10, 60, length.out = 301); l <- 0; "
      "for (i in 1:4) l <- l + dbinom(y[i], 5, plogis(outer(a, b*x[i], '+')), log = TRUE); "
      "p <- prop.table(exp(l)); show <- function(t, w) cat(sum(t*w), "
      "approx(cumsum(w) - w/2, t, c(0.025, 0.975), ties = mean)$y, ''); "
      "show(a, rowSums(p)); show(b, colSums(p))"},
     10,
     2e-2},
    {"a million counts from CSV",
     "prior jeffreys poisson; observe y from \"counts.csv\"; mean(theta); interval(theta, 0.95)",
     {RSCRIPT, "y <- read.csv('counts.csv', colClasses = 'integer')[[1]]; s <- sum(y) + 0.5; "
               "options(digits = 10); cat(s/length(y), qgamma(c(0.025, 0.975), s, length(y)))"},
     5,
     1e-7},
};

static const char *find_last_line(const char *output) {
    const char *start = output + strlen(output) - (*output != '\0');
    while (start > output && start[-1] != '\n')
        start--;
    return start;
}

static bool check_intervals_agree(const char *priori_output, const char *peer_output,
                                  double tolerance) {
    double ends[2] = {NAN, NAN};
    for (char *rest;; peer_output = rest) {
        double number = strtod(peer_output, &rest);
        if (rest == peer_output)
            break;
        ends[0] = ends[1];
        ends[1] = number;
    }
    json_t *answer = json_loads(find_last_line(priori_output), 0, NULL);
    bool agree = true;
    for (size_t k = 0; k < 2; k++) {
        double end = json_number_value(json_array_get(json_object_get(answer, "number"), k));
        agree &= fabs(end - ends[k]) <= tolerance;
    }
    json_decref(answer);
    return agree;
}

static void compare_job(const char *priori, int job) {
    double priori_times[RUNS], peer_times[RUNS];
    Run own = {0}, peer = {.succeeded = true};
    for (int k = 0; k < RUNS; k++) {
        own = run_program((const char *[]){priori, "--json", "-e", jobs[job].script, NULL});
        peer = peer.succeeded ? run_program(jobs[job].peer + 1) : peer;
        priori_times[k] = own.seconds;
        peer_times[k] = peer.seconds;
    }
    double time = compute_median(priori_times, RUNS), peer_time = compute_median(peer_times, RUNS);
    printf("%-32s%7.1f ms   %-7s", jobs[job].name, 1e3 * time, jobs[job].peer[0]);
    if (!own.succeeded || !peer.succeeded) {
        puts(own.succeeded ? "skipped: not installed" : "PRIORI FAILED");
        return;
    }
    bool agree =
        !jobs[job].tolerance || check_intervals_agree(own.output, peer.output, jobs[job].tolerance);
    printf("%6.0f ms %6.1fx   target %dx%s\n", 1e3 * peer_time, peer_time / time, jobs[job].target,
           agree ? "" : "   ANSWERS DIFFER");
}

void compare_whole_jobs(const char *priori) {
    printf("\nWhole jobs, median of %d runs\n", RUNS);
    for (int job = 0; job < LENGTH(jobs); job++)
        compare_job(priori, job);
}

// In syntax that both programs read, for t > 0.
static const struct {
    const char *density, *lo, *hi;
} models[] = {
    {"t*exp(-t*y)", "0", "inf"},
    {"t*y^(t - 1)", "0", "1"},
    {"t*(t + 1)*y^(t - 1)*(1 - y)", "0", "1"},
    {"y*exp(-y^2/(2*t^2))/t^2", "0", "inf"},
    {"y^2*exp(-y/t)/(2*t^3)", "0", "inf"},
    {"3*t*y^2*exp(-t*y^3)", "0", "inf"},
    {"t/(1 + y)^(t + 1)", "0", "inf"},
    {"t/(t + y)^2", "0", "inf"},
    {"t^2*(1 + y)*exp(-t*y)/(1 + t)", "0", "inf"},
    {"y^(t - 1)*exp(-y)/gamma(t)", "0", "inf"},
    {"t*exp(-t/y)/y^2", "0", "inf"},
    {"exp(-(y - t)^2/(2*t))/sqrt(2*pi*t)", "-inf", "inf"},
    {"t/(pi*(t^2 + y^2))", "-inf", "inf"},
    {"1/(pi*(1 + (y - t)^2))", "-inf", "inf"},
    {"sqrt(2/pi)*y^2*exp(-y^2/(2*t^2))/t^3", "0", "inf"},
    {"t*exp(-t*y)/(1 - exp(-t))", "0", "1"},
};

// Returns the median time of `command` minus that with argument `script` replaced by `idle`.
static double time_excluding_startup(const char **command, int script, const char *idle) {
    double busy[RUNS], empty[RUNS];
    const char *statements = command[script];
    for (int k = 0; k < RUNS; k++) {
        command[script] = statements;
        Run run = run_program(command);
        if (!run.succeeded)
            return NAN;
        command[script] = idle;
        busy[k] = run.seconds;
        empty[k] = run_program(command).seconds;
    }
    return compute_median(busy, RUNS) - compute_median(empty, RUNS);
}

void compare_fisher_information(const char *priori) {
    StringBuffer priori_script = {0}, peer_script = {0};
    buffer_append(&priori_script, "assume t > 0\n");
    buffer_append(&peer_script, "logexpand: all$ pi: %pi$ assume(t > 0)$ declare(t, noninteger)$ ");
    for (int k = 0; k < LENGTH(models); k++) {
        buffer_printf(&priori_script, "likelihood y | t ~ density %s on (%s, %s)\nfisher\n",
                      models[k].density, models[k].lo, models[k].hi);
        buffer_printf(
            &peer_script, "f: %s$ factor(integrate(factor(-diff(log(f), t, 2))*f, y, %s, %s)); ",
            models[k].density, *models[k].lo == '-' ? "minf" : models[k].lo, models[k].hi);
    }
    double time = time_excluding_startup(
        (const char *[]){priori, "--json", "-e", priori_script.bytes, NULL}, 3, "1");
    double peer_time = time_excluding_startup(
        (const char *[]){"maxima", "--very-quiet", "--batch-string", peer_script.bytes, NULL}, 3,
        "1;");
    printf("%-32s%7.1f ms   Maxima ", string_format("%d informations, no start-up", LENGTH(models)),
           1e3 * time);
    if (isnan(peer_time))
        puts("skipped: not installed");
    else
        printf("%6.0f ms %6.1fx\n", 1e3 * peer_time, peer_time / time);
}
