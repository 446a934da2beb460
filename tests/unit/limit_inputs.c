#include "limit_inputs.h"

#include "runtime/heap.h"

#include <stdint.h>
#include <string.h>

#define QUICK .is_heavy = false
#define HEAVY .is_heavy = true
#define TEN_TIMES(text) text text text text text text text text text text
#define QUESTION "~~~question\nask: Add 1 and 1.\nkey: 2\n~~~\n"
#define ASSIGN .arguments = "--assign " LIMIT_SCRIPT_PATH " --roster input --to output", HEAVY
#define CHECK_LESSON .arguments = "--check-lesson " LIMIT_SCRIPT_PATH, HEAVY
#define PRINT_TEMPLATE "quiz \"input\" seed 1 print\n"
#define HOMEWORK "# Title\n@problem\n# Sum\n\n" QUESTION
// Grades a file of answers that has a valid header and then "input". A refusal is in the results.
#define GRADE                                                                                      \
    .setup = "printf 'id\\nstudent-001\\n' >roster; "                                              \
             "priori --assign " LIMIT_SCRIPT_PATH                                                  \
             " --roster roster --to output; mkdir output/answers; "                                \
             "sed '1s/key/answers/; 4q' output/keys/* | cat - input >output/answers/1.txt",        \
    .arguments = "--grade output/answers --keys output/keys --to output/results >summary.txt && "  \
                 "! grep -r bytes output/results",                                                 \
    HEAVY
#define BINOMIAL "likelihood y | t ~ Binomial(20, t)\nprior t ~ Beta(1, 1)\n"
#define POISSON_GROUPS "likelihood y[i] | r[i] ~ Poisson(r[i])\nprior r[i] | t ~ Gamma(2, t)\n"
#define OBSERVE_FORTY "observe " TEN_TIMES("? ? ? ? ") "\n"
#define READ_COUNTS "prior jeffreys poisson\nobserve y from \"input\"\n"
#define ASK "posterior\nmean(t)\ninterval(t, 0.9)\n"
#define READ_AND_ASK "observe y from \"input\"\n" ASK

const LimitInput limit_inputs[] = {
    // Statements and formulas.
    {"bytes in a statement", 3999990, "4 MB", "1 + << >>1\n", .refused_size = 4200000, HEAVY},
    {"bytes in an unfinished statement", 3999990, "16 MiB", "1 + << >>1\n",
     .refused_size = 17000000, HEAVY},
    {"characters in a name", 100, "100", "let <<a>> = 2\n<<a>> + 1\n", QUICK},
    {"names in a statement", 500, "500 different names", "<<x#& + >>\n<<1/x#& + >>\n", QUICK},
    {"nested brackets", 200, "200 deep", "<<(>>1<<)>>\n<<sin(>>1<<)>>\n<<tanh(>>x<<)>>\n", QUICK},
    {"nested functions of sums", 199, NULL,
     "<<log(2 + >>x<<)>>\n<<abs(1 - >>x<<)>>\n<<sqrt(1 + >>2<<)>>\n<<(1 + x*>>x<<)>>\n", QUICK},
    {"nested powers", 200, "200 deep", "<<x^>>x\n", QUICK},
    {"chained operations", 2000, "2000 operations", "x<< + x>>\n", QUICK},
    {"chained unlike terms", 2000, NULL, "<<log(1#)& + >>\n<<x^#& - >>\n<<(x + #)&*>>\n", QUICK},
    {"parts of a formula", 16, "2000000 subexpressions",
     "let a0 = x\n<<let a# = sin(a`)*cos(a`)\n>>", .refused_size = 21, HEAVY},
    {"tokens of LaTeX", 6600, "20000 tokens", "\\max(<<10&, >>)\n", .refused_size = 10000},
    {"nested groups of LaTeX", 98, "100 deep", "\\pi<<{>>+1<<}>>\n", .refused_size = 100},
    {"depth of a formula", 299, "600 levels", "let a0 = x\n<<let a# = sin(a`) + x\n>>",
     .refused_size = 300},
    {"questions on a deep formula", 280, NULL,
     "let a0 = x\n<<let a# = atan(a`)/2\n>>a$\nintegrate(a$, x, 0, 1)\n"
     "prior x propto exp(-x^2 - a$)\nmean(x)\n",
     HEAVY},
    {"parts of an answer", 49999, "150000 expression nodes", "x^(2..1 + $)\n", HEAVY},
    {"items in a list", 100000, "100000 items",
     "let v = 1..$\nmean(v)\nvar(v)\nmedian(v)\nmax(v)\n", HEAVY},
    {"items in a typed list", 100000, "100000 items", "mean([<<0.????&, >>])\n", HEAVY},
    {"digits of a typed number", 30000, "30000 digits", "<<7>>\nlog(<<7>>)\n", QUICK},
    {"exponent of a typed number", 30000, "30000 digits", "1e$\n", QUICK},
    {"digits of a computed number", 20, "digits", "let b = 1e29999 + 7\n<<b&*>>\n",
     .refused_size = 22, .quadratic_reason = "the kth product copies k factors' digits", HEAVY},
    {"digits of a power", 39000, "too many digits", "10^$\n", .refused_size = 40000},
    {"factorial", 4999, "too many digits", "$!\n", QUICK},
    {"order of a derivative", 50, "0 to 50", "diff(sin(x)*exp(x), x, $)\n", QUICK},
    {"power in expand", 200, "power of 200", "expand((1 + x)^$)\n", QUICK},
    {"terms in expand", 141, "20000 terms", "expand((<<a^#& + >>)*(<<b^#& + >>))\n",
     .quadratic_reason = "n terms times n terms are n² terms", HEAVY},
    {"terms of a sum", 2000, NULL, "sum(1/k, k, 1, $)\nsum(x^k/k, k, 1, $)\n", QUICK},
    {"steps of working", 50, "50", "prior jeffreys poisson\ncheck fisher<< = #*n/(#*theta)>>\n",
     QUICK},

    // Models.
    {"values of a Discrete", 2000, "2000",
     "likelihood y | t ~ Binomial(20, t)\nprior t ~ Discrete((1..$)/($ + 1))\nobserve y = 7\n" ASK
     "summary\nplot\npredict\n",
     HEAVY},
    {"combinations of values, by 100", 200, "20000",
     "likelihood y[i] | t, s ~ Normal(t, s^2)\nprior t ~ Discrete((1..$)/$)\n"
     "prior s ~ Discrete((1..100)/50)\nobserve 0.3 1.2 0.5\n" ASK,
     HEAVY},
    {"categories", 50, "50",
     "likelihood y | p ~ Multinomial(n, p)\nprior p ~ Dirichlet([<<1&, >>])\n"
     "observe y = [<<?&, >>]\nposterior\nmean(p[2])\nsummary\nmle\nmean(new(y))\n"
     "P(new(y)[$] > 3)\n",
     HEAVY},
    {"normal groups", 2000, NULL,
     "likelihood y[i] | r[i] ~ Normal(r[i], s[i]^2)\nprior r[i] | m, t ~ Normal(m, t^2)\n"
     "prior m, t propto 1\nobserve s, y from \"input\"\n" ASK "mean(r[2])\n",
     "s,y\n<<1.??,?.??\n>>", HEAVY},
    {"binomial groups", 2000, NULL,
     "likelihood y[i] | r[i] ~ Binomial(m[i], r[i])\nprior r[i] | t, b ~ Beta(t, b)\n"
     "prior t, b ~ Exponential(1/10)\nobserve m, y from \"input\"\n" ASK "mean(r[2])\n",
     "m,y\n<<1?,?\n>>", HEAVY},
    {"censored values", 2000, "2000 censored",
     "likelihood y[i] | t, b ~ Weibull(t, b)\nprior t, b ~ Gamma(2, 1)\n"
     "observe <<?.??1& >>\nobserve <<?.??1+&, >>\n" ASK,
     HEAVY},
    {"censored values, line by line", 200, NULL,
     "likelihood y[i] | t, b ~ Weibull(t, b)\nprior t, b ~ Gamma(2, 1)\n"
     "<<observe ?.??1\nobserve y > ?.??1\n>>mean(t)\n",
     HEAVY},
    {"groups in a joint draw", 2000, "2000 groups",
     POISSON_GROUPS "prior t ~ Gamma(1, 1)\nobserve <<?& >>\nsimulate 20 from posterior\n", HEAVY},
    {"groups with no hyperprior", 2000, "2000 groups",
     "likelihood y[i] | r[i] ~ Poisson(r[i])\nprior r[i] ~ Gamma(2, 1)\nobserve <<?& "
     ">>\nmean(r[2])\nsimulate 20 from posterior\n",
     HEAVY},
    {"names on a left side", 200, "200 names",
     "prior <<b#&, >> ~ Normal(0, 1)\nmean(b1)\nP(<<b#& + >> > 1)\n", QUICK},
    {"rows of an unknown matrix", 4, "4 dimensions",
     "likelihood y[i] | S ~ MultivariateNormal([<<0&, >>], S)\nprior S ~ InvWishart(9, I)\nobserve "
     "[[<<?&, >>]]\nmean(S[1, 1])\n",
     .min_size = 2},
    {"values of a transformed integer", 200, "at most 200",
     "prior t ~ DiscreteUniform(0, $ - 1)\ntransform u = t^2\n", QUICK},
    {"parameters of approximate", 50, "50 parameters",
     "prior <<b#&, >> ~ Gamma(3, 1)\napproximate\n", QUICK},
    {"rows of a summary", 50, "50 rows", BINOMIAL "summary <<t^#&, >>\n", QUICK},
    {"priors in a comparison", 6, "6 priors", BINOMIAL "observe 7\ncompare <<Beta(#, 2)&, >>\n",
     QUICK},
    {"rules in a comparison", 6, "6 rules", BINOMIAL "loss squared\nrisk <<(y + #)/30&, >>\n",
     QUICK},
    {"curves in a plot", 6, "6 curves", "plot <<x^#&, >> on (0, 1)\n", QUICK},
    {"elements of a vector", 12, "12",
     "prior m ~ MultivariateNormal([<<0&, >>], 10*I)\n"
     "likelihood y[i] | m ~ MultivariateNormal(m, I)\nobserve [[<<?&, >>]]\nmean(m[1])\n",
     QUICK},
    {"regression coefficients", 100, NULL,
     "likelihood y[i] | <<b#, >>t ~ Normal(<<b#*x#[i]& + >>, t)\nprior <<b#&, >> ~ Normal(0, 4)\n"
     "prior t ~ InvGamma(2, 1)\nobserve y from \"input\"\nmean(b1)\nsd(b2)\n",
     "<<x#,>>y\n" TEN_TIMES(TEN_TIMES("<<0.??,>>?\n")) TEN_TIMES("<<0.??,>>?\n"),
     .quadratic_reason = "the matrix of cross-products has n² entries", HEAVY},
    {"iterations of metropolis", 100000, "100",
     "likelihood y[i] | t ~ Poisson(t)\nprior t ~ Gamma(2, 3)\nobserve 3 1 4\n"
     "metropolis $\ndiagnostics\nplot trace\n",
     HEAVY},
    {"groups in 16e6 stored values", 39, "limits on time and memory",
     POISSON_GROUPS "prior t ~ Gamma(1, 1)\nobserve <<?& >>\ngibbs 100000\n", HEAVY},
    {"iterations in save draws", 24000, "4000000 values",
     POISSON_GROUPS "prior t ~ Gamma(1, 1)\n" OBSERVE_FORTY "gibbs $\nsave draws \"output\"\n",
     .refused_size = 28000, HEAVY},
    {"unknowns of a sampled model", 4999, "5000",
     POISSON_GROUPS "prior t ~ Gamma(1, 1)\nobserve <<?& >>\ngibbs 100\n", HEAVY},
    {"values of a sampled integer", 20000, "20000 values",
     "likelihood y[i] | k, t, s ~ Normal(t + k/$, s^2)\nprior k ~ DiscreteUniform(1, $)\n"
     "prior t ~ Normal(0, 1)\nprior s ~ Exponential(1)\nobserve 1 2 3\ngibbs 100\n",
     HEAVY},
    {"rows of a sampled model", 250000, "250000 observations",
     "likelihood y[i] | t, v ~ Normal(t, v)\nprior t ~ Normal(0, 9)\nprior v ~ InvGamma(2, "
     "2)\nobserve y from \"input\"\ngibbs\n",
     "<<?.??\n>>", HEAVY},
    {"rows of a replicate", 3000, NULL,
     "likelihood y[i] | t, b, v ~ Normal(t + b*x[i], v)\nprior t, b ~ StudentT(4, 0, 9)\nprior v ~ "
     "InvGamma(2, 2)\nobserve x, y from \"input\"\nP(sd(replicate(y)) > sd(y))\n",
     "x,y\n<<?.?,?.??\n>>", HEAVY},
    {"actions", 200, "200",
     "prior t ~ Beta(9, 15)\nloss L(t, d) = abs(t - d) with actions (1..$)/201\ndecide\n", HEAVY},
    {"draws", 100000, "100", "simulate $ from Gamma(2, 3)\n", HEAVY},
    {"rows shown as a list", 10000, "too many to list",
     "likelihood y[i] | t ~ Normal(t, 1)\nobserve y from \"input\"\ny\nlog(y)\ny - mean(y)\n",
     "<<1.?????\n>>", HEAVY},
    {"rows, box likelihood", 10000, NULL,
     "likelihood y[i] | t ~ Uniform(t - 1, t + 1)\nprior t ~ Cauchy(0, 1)\n" READ_AND_ASK,
     "<<0.??????\n>>", QUICK},
    {"rows, triangular likelihood", 10000, NULL,
     "likelihood y[i] | t ~ density 1 - abs(y - t) on (t - 1, t + 1)\nprior flat\n" READ_AND_ASK,
     "<<0.??????\n>>", HEAVY},
    {"rows, box on a background", 10000, NULL,
     "likelihood y[i] | t ~ 0.9*Uniform(0, 10) + 0.1*Uniform(t - 1/2, t + 1/2)\nprior t ~ "
     "Uniform(1, 9)\n" READ_AND_ASK,
     "<<?.?????\n>>", HEAVY},

    // Files.
    {"hundreds of bytes in a table", 9999999, "1000 MB", READ_COUNTS,
     "y,note\n<<?," TEN_TIMES("123456789") "1234567\n>>", .refused_size = 10500000, HEAVY},
    {"bytes in a row", 3980000, "4 MB", READ_COUNTS, "y,note\n1,<<a>>\n2,b\n",
     .refused_size = 4100000},
    {"values in a table", 40000000, "40 million", READ_COUNTS "mean(theta)\n", "y\n<<?\n>>", HEAVY},
    {"rows above a header", 198, "", READ_COUNTS, "<<A title\n>>x,y\n1,2\n3,4\n5,6\n",
     .refused_size = 200},
    {"thousands of bytes in a script", 15999, "16 MB", "load \"input\"\n",
     "<<1 + 1" TEN_TIMES(TEN_TIMES("         ")) TEN_TIMES("         ") "    \n>>",
     .refused_size = 17000, HEAVY},
    {"blank lines in a stream", 3000000, NULL, "<<\n>>1\n", HEAVY},
    {"loads in a statement", 199, "200", "let k = 1\nsave \"inner$.priori\"\nload \"input\"\n",
     "<<load \"inner$.priori\"\n>>", .refused_size = 201},
    {"depth of load", 8, "depth of 8", "load \"file$\"\n",
     .setup = "<<echo 'load \"file`\"' >file#; >>echo 1 >file1", HEAVY},
    {"tens of MB in a lesson", 45, "500 MB",
     "# Title\n\n~~~priori hidden\n<<count(#00000 + (1..40000))\n>>~~~\n",
     .arguments = "-e 'load \"" LIMIT_SCRIPT_PATH "\"'", .refused_size = 60, HEAVY},
    {"hints in a question of 100 lines", 98, "100 lines",
     "# Title\n\n~~~question\nask: Add 1 and 1.\nkey: 2\n<<hint: Count to #.\n>>~~~\n",
     CHECK_LESSON},
    {"questions in a lesson", 2000, NULL,
     "# Title\n\n~~~priori\nprior jeffreys poisson\n~~~\n<<\n~~~question\nask: Find the "
     "mean.\ngiven: observe #\nkey: mean(theta)\n~~~\n>>",
     CHECK_LESSON},
    {"questions in a template", 26, "26 questions", PRINT_TEMPLATE, "# Title\n<<\n" QUESTION ">>",
     QUICK},
    {"lines of a template", 1994, "2,000 lines", PRINT_TEMPLATE, "# Title\n<<Text.\n>>" QUESTION,
     .refused_size = 1996},
    {"hundreds of bytes in a template", 999, "100,000 bytes", PRINT_TEMPLATE,
     "# Title\n<<" TEN_TIMES("Some text") " at end. \n>>" QUESTION, QUICK},
    {"bytes of comments among answers", 99850, "100000 bytes", HOMEWORK, "1(a): 2\n# <<a>>\nend\n",
     .refused_size = 100000, GRADE},
    {"pairs of bytes in an answer", 999, "2000 bytes", HOMEWORK, "1(a): 2<<*1>>\nend\n", GRADE},
    {"hundreds of bytes in a lesson", 9990, "1 MB",
     "# Title\n\n<<" TEN_TIMES("Some text") " at end.\n\n>>",
     .arguments = "--handout " LIMIT_SCRIPT_PATH, .refused_size = 11000, HEAVY},
    {"problems in an assignment", 50, "50", "# Title\n<<@problem jeffreys\n>>", "id\nstudent-001\n",
     ASSIGN},
    {"students", 5000, "5000", HOMEWORK, "id\n<<student-#\n>>", ASSIGN},

    // The session.
    {"names from let", 10000, "10000 values", "<<let v# = #\n>>v1 + v$\n", HEAVY},
    {"names from assume", 2000, NULL, "<<assume a# > 0\n>>sqrt(a1^2)\nmodel\n", HEAVY},
    {"changes that undo reaches", 50, NULL, "<<let v = #\n>><<undo\n>>", QUICK},
    {"changes that save replays", 5000, NULL,
     "<<let v = #\n>>save \"saved$.priori\"\nload \"saved$.priori\"\n", HEAVY},
    {"separate observations", 2000, NULL, "prior jeffreys poisson\n<<observe ?\n>>mean(theta)\n",
     HEAVY},
};

const int limit_input_count = LENGTH(limit_inputs);

// Returns a digit from the high bits of a linear congruential generator.
static int draw_digit(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (int)((*state >> 33) % 10);
}

// Writes the text from `start` to `end`, which contains no <<, as the copy at `position`.
static void write_copy(FILE *file, const char *start, const char *end, long size, long position,
                       uint64_t *state) {
    for (const char *cursor = start; cursor < end; cursor++) {
        if (*cursor == '?')
            putc_unlocked('0' + draw_digit(state), file);
        else if (*cursor == '$' || (position && (*cursor == '#' || *cursor == '`')))
            fprintf(file, "%ld", *cursor == '$' ? size : position - (*cursor == '`'));
        else
            putc_unlocked(*cursor, file);
    }
}

void expand_template(FILE *file, const char *template, long size, unsigned long seed) {
    uint64_t state = seed;
    for (const char *start; (start = strstr(template, "<<"));) {
        write_copy(file, template, start, size, 0, &state);
        start += strlen("<<");
        const char *end = strstr(start, ">>"),
                   *separator = memchr(start, '&', (size_t)(end - start));
        for (long position = 1; position <= size; position++) {
            write_copy(file, start, separator ? separator : end, size, position, &state);
            if (separator && position < size)
                write_copy(file, separator + 1, end, size, position, &state);
        }
        template = end + strlen(">>");
    }
    write_copy(file, template, template + strlen(template), size, 0, &state);
}

static bool write_template(const char *path, const char *template, long size, unsigned long seed) {
    FILE *file = fopen(path, "w");
    if (!file)
        return false;
    expand_template(file, template, size, seed);
    return !fclose(file);
}

bool write_limit_input(const LimitInput *input, long size, unsigned long seed) {
    return write_template(LIMIT_SCRIPT_PATH, input->script, size, seed) &&
           write_template(LIMIT_SETUP_PATH, input->setup ? input->setup : "", size, seed) &&
           write_template("input", input->file ? input->file : "", size, seed);
}

long get_compared_size(const LimitInput *input) {
    long tenth = (input->size + 9) / 10;
    return tenth < input->min_size ? input->min_size : tenth;
}

long get_refused_size(const LimitInput *input) {
    return input->refused_size ? input->refused_size : input->size + 1;
}

double get_max_cost_ratio(const LimitInput *input) {
    return input->quadratic_reason ? 150 : 15;
}
