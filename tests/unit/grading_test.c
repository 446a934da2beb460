// Seeded properties of `check`: mutated keys are incorrect, equivalent forms are correct, and a
// mistake injected into a derivation is found at its step.
#include "harness.h"
#include "playback.h"

#include "commands/commands.h"
#include "numeric/random.h"
#include "render/math.h"
#include "runtime/heap.h"
#include "runtime/split.h"
#include "runtime/string_buffer.h"

#include <stdlib.h>
#include <string.h>

enum { MUTATION_SEED_COUNT = 240, DERIVATION_SEED_COUNT = 120, BATCH_COUNT = 20 };

// Replaces each of the letters A, B and C after a `$` in `template` by its element of `values`.
static const char *fill_template(const char *template, const char *const *values) {
    StringBuffer text = {0};
    for (; *template; template ++)
        if (*template == '$')
            buffer_append(&text, values[*++template - 'A']);
        else
            buffer_append_char(&text, *template);
    return buffer_get_string(&text);
}

static const Report *run_statements(Session *session, const char *statements) {
    ReportList reports = session_collect_reports(session, (Script){.text = statements});
    const Report *last = reports.items[reports.count - 1];
    ck_assert_msg(last->error.kind == ERROR_NONE, "%s: %s", last->source,
                  render_message(last->error.message, NOTATION_PLAIN));
    return last;
}

static const char *get_verdict(const Report *report) {
    return render_message(report_find_field(report, "verdict")->message, NOTATION_PLAIN);
}

// Each key is derived by hand, and is positive. $A is a location and $B a scale of any magnitude,
// $C is a small integer, and `point` is a value of `symbol` at which the key matters.
static const struct {
    const char *model, *question, *key, *symbol, *point;
} known_keys[] = {
    {"likelihood y | t ~ Normal(t, $B^2); prior t ~ Normal($A, $B^2); observe $A",
     "posterior propto", "exp(-(t - $A)^2/$B^2)", "t", "($A + $B/3)"},
    {"prior t ~ 0.5*Normal($A, $B^2) + 0.5*Normal($A + 5*$B, $B^2)", "prior propto",
     "exp(-((t - $A)/$B)^2/2) + exp(-((t - $A)/$B - 5)^2/2)", "t", "($A + 4*$B)"},
    {"likelihood y[i] | t ~ Poisson(t); prior t ~ Gamma($C, 1/$B)", "posterior propto",
     "t^(sum(y) + $C - 1)*exp(-t*(n + 1/$B))", "t", "$A"},
    {"likelihood y[i] | t ~ Poisson(t); prior t ~ Gamma($C, 1/$B)",
     "mean(t | y) =", "(sum(y) + $C)/(n + 1/$B)", "sum(y)", "floor($A + 1)"},
    {"likelihood y | t ~ Uniform(0, t); prior t ~ Pareto($C, $A)",
     "mean(t | y) =", "($C + 1)/$C*max(y, $A)", "y", "(2*$A)"},
    {"likelihood y[i] | t ~ Uniform(0, t); prior t ~ Pareto($C, $A)",
     "mean(t | y) =", "($C + n)/($C + n - 1)*max(max(y), $A)", "min(y)", "($A/2)"},
    {"likelihood x | p ~ Binomial(n, p); prior p ~ Beta($C, b)",
     "mean(p | x) =", "(x + $C)/(n + $C + b)", "x", "(20*$C)"},
    {"likelihood x | t ~ Exponential(t)", "fisher =", "1/t^2", "t", "$B"},
};

// In these, $A is the key, $B the symbol and $C the point.
static const char *const mutations[] = {
    "($A)*if($B > $C, 1001/1000, 1)",         "($A)*if($B < $C, 1, 2)",
    "($A)*if(abs($B - $C) <= $C/10^9, 2, 1)", "($A)*(1 + exp(-10^6*($B - $C)^2/$C^2))",
    "($A)*max(1, 1 + ($B - $C)/$C)",
};
static const char *const equivalent_forms[] = {
    "($A)*(sin($B)^2 + cos($B)^2)",
    "if($B > $C, $A, exp(log($A)))",
    "($A)*(max($B, $C) + min($B, $C))/($B + $C)",
    "abs(-($A))",
};

static void assert_verdict(Session *session, const char *model, const char *check,
                           const char *expected) {
    const char *verdict = get_verdict(run_statements(session, check));
    ck_assert_msg(string_equals(verdict, expected), "%s; %s is %s", model, check, verdict);
}

TEST_EACH(mutated_keys_are_incorrect_and_equivalent_forms_correct, BATCH_COUNT) {
    for (int seed = row; seed < MUTATION_SEED_COUNT; seed += BATCH_COUNT) {
        RandomGenerator *random = random_create((unsigned long)seed);
        int exponent = random_draw_index(random, 13) - 6,
            index = random_draw_index(random, LENGTH(known_keys));
        const char *values[] = {
            string_format("(%d*10^%d)", 1 + random_draw_index(random, 999), exponent),
            string_format("(%d*10^%d)", 1 + random_draw_index(random, 9), exponent),
            string_format("%d", 2 + random_draw_index(random, 8))};
        const char *model = fill_template(known_keys[index].model, values);
        const char *parts[] = {fill_template(known_keys[index].key, values),
                               known_keys[index].symbol,
                               fill_template(known_keys[index].point, values)};
        const char *prefix = string_format("check %s ", known_keys[index].question);
        const char *mutation = mutations[random_draw_index(random, LENGTH(mutations))];
        const char *form = equivalent_forms[random_draw_index(random, LENGTH(equivalent_forms))];
        Session *session = session_create(get_all_commands(), (SessionHost){0});
        run_statements(session, model);
        assert_verdict(session, model,
                       string_format("%s%s", prefix, fill_template(mutation, parts)), "incorrect");
        assert_verdict(session, model, string_format("%s%s", prefix, fill_template(form, parts)),
                       "correct");
        session_close(session);
        heap_collect_if_due();
    }
}

#define POISSON "likelihood y[i] | t ~ Poisson(t); prior t ~ Gamma($A, $B)"
#define BINOMIAL "likelihood x | t ~ Binomial(n, t); prior t ~ Beta($A, $B)"
#define NORMAL "likelihood y[i] | t ~ Normal(t, $A); prior t ~ Normal($B, $C)"
#define UNIFORM "likelihood y[i] | t ~ Uniform(0, t); prior t ~ Pareto(2 + $A, $B); observe $C 3"

// `factor` changes any step of `command`. `key` follows `check`; if NULL, it is the command without
// any `derive`.
static const struct {
    const char *model, *command, *factor, *key;
} derivations[] = {
    {POISSON, "posterior", "t", NULL},
    {"likelihood y[i] | t ~ Exponential(t); prior t ~ Gamma($A, b); observe $B $C", "posterior",
     "exp(-t)", NULL},
    {BINOMIAL, "posterior", "(1 - t)", NULL},
    {"likelihood y[i] | t ~ Geometric(t); prior t ~ Beta($A, $B); observe $C $A", "posterior",
     "(1 + t)", NULL},
    {"likelihood x | t ~ Normal(t, $A); prior t ~ Normal($B, $C)", "posterior", "exp(t)", NULL},
    {"likelihood y[i] | t ~ Normal($A, t); prior t ~ InvGamma($B, $C)", "posterior", "t", NULL},
    {"likelihood y[i] | t ~ Poisson(x[i]*t); prior t ~ Gamma($A, $B)", "posterior", "t", NULL},
    {UNIFORM, "posterior", "t", NULL},
    {POISSON "; observe $C", "predict", "2^(-y_new)", NULL},
    {"likelihood y[i] | t ~ Exponential(t); prior t ~ Gamma($A, $B)", "predict", "exp(-y_new)",
     NULL},
    {"prior t ~ Gamma($A, $B)", "transform phi = log(t)", "exp(-phi)", NULL},
    {"prior t ~ Gamma($A, $B)", "transform phi = 1/t", "phi", NULL},
    {"prior t ~ Beta($A, $B)", "transform phi = t/(1 - t)", "(1 + phi)", NULL},
    {"likelihood x | t ~ Binomial($A, t)", "fisher", "(-1)", NULL},
    {"likelihood x | t ~ Gamma($A, t)", "fisher", "t", NULL},
    {"likelihood x | t ~ NegBinomial($A, t)", "fisher", "(1 - t)", NULL},
    {"likelihood x | t ~ Binomial($A, t)", "prior jeffreys", "t", "jeffreys"},
    {"likelihood x | t ~ Normal($A, t)", "prior jeffreys", "sqrt(t)", "jeffreys"},
    {"likelihood y[i] | t ~ Gamma($A, t)", "mle", "2", NULL},
    {"likelihood y[i] | t ~ Poisson(t); loss squared", "risk (sum(y) + $A)/(n + $B)", "n", NULL},
    {"likelihood x | t ~ Binomial(n, t); loss squared", "risk (x + $C)/(n + 1)", "n", NULL},
    {POISSON "; loss squared", "risk mean(y)", "2", "integrated risk mean(y)"},
    {BINOMIAL "; loss squared", "decide", "2", NULL},
    {POISSON, "derive mean(t | y)", "2", NULL},
    {POISSON, "derive E[exp(-t) | y]", "2", NULL},
    {POISSON, "derive sd(t | y)", "n", NULL},
    {BINOMIAL, "derive var(t | x)", "n", NULL},
    {BINOMIAL, "derive E[t/(1 - t) | x]", "2", NULL},
    {NORMAL, "derive mean(t | y)", "2", NULL},
    {NORMAL "; observe $B $B", "derive P(t > $B + 1)", "2", NULL},
    {UNIFORM, "derive var(t)", "2", NULL},
    {UNIFORM, "derive quantile(t, 0.9)", "2", NULL},
    {POISSON "; observe $C 2", "derive mode(t)", "2", NULL},
    {POISSON "; observe $C 2", "derive marginal(y)", "2", NULL},
    {POISSON "; observe 1 2", "derive P(new(y) = 1)", "2", NULL},
    {POISSON "; observe $C 2", "derive var(new(y))", "2", NULL},
    {"likelihood x | t ~ Binomial(6, t); prior t ~ Discrete([1/2, 1/3], [$A, $B]); observe 2",
     "derive bayes_factor(t = 1/2)", "2", NULL},
};

static bool is_at_relation(const char *text) {
    return string_starts_with(text, " = ") || string_starts_with(text, " ~= ") ||
           string_starts_with(text, " ~ ") || string_starts_with(text, " propto ");
}

// Appends each right-hand side in the displayed `math`, with its relation, to `sides`.
static void add_right_sides(StringList *sides, const char *math) {
    const char *text = string_format(" %s", math), *start = NULL;
    for (int depth = 0;; text++) {
        depth += (*text == '(' || *text == '[') - (*text == ')' || *text == ']');
        if (*text && (depth || !is_at_relation(text)))
            continue;
        if (start)
            APPEND(sides->items, sides->count, string_copy(start, (size_t)(text - start)));
        if (!*text)
            return;
        start = text;
    }
}

static const char *render_step(const Step *step) {
    return step->math ? render_message(step->math, NOTATION_PLAIN) : "";
}

// Returns the right-hand sides of the chain of equations with which the steps of `report` end.
static StringList list_final_chain(const Report *report) {
    Derivation steps = {0};
    for (int k = 0; k < report->block_count; k++)
        derivation_append(&steps, report->blocks[k].steps);
    ck_assert_ptr_nonnull(steps.steps);
    // The two steps of the maximum risk follow those of the risk.
    if (string_equals(steps.steps[steps.count - 1]->rule, "maximum"))
        steps.count -= 2;
    // A last step may restate the result: as an average with a weight w, or for another variable.
    const Step *end = steps.steps[steps.count - 1];
    int last = steps.count - 1 -
               (strstr(render_step(end), " w = ") || string_equals(end->rule, "name-recast"));
    int first = last;
    while (first > 0 && (is_at_relation(string_format(" %s", render_step(steps.steps[first]))) ||
                         (string_equals(steps.steps[first]->rule, "name-family") &&
                          strstr(render_step(steps.steps[first - 1]), "propto"))))
        first--;
    StringList sides = {0};
    for (int k = first; k <= last; k++) {
        const char *math = render_step(steps.steps[k]);
        // The = after these words belongs to a range or a point.
        if (!strstr(math, " over ") && !strstr(math, " at "))
            add_right_sides(&sides, math);
    }
    return sides;
}

// Returns `sides` without those that `check` rejects: notation that is only displayed, such as an
// integral "over" a range. The result must not be among them.
static StringList select_readable_sides(Session *session, const char *check, StringList sides) {
    StringList readable = {0};
    for (int k = 0; k < sides.count; k++) {
        const char *statement = string_format("%s%s", check, sides.items[k]);
        const Report *report =
            session_collect_reports(session, (Script){.text = statement}).items[0];
        ck_assert_msg(report->error.kind == ERROR_NONE || k < sides.count - 1, "%s: %s", statement,
                      render_message(report->error.message, NOTATION_PLAIN));
        if (report->error.kind == ERROR_NONE)
            APPEND(readable.items, readable.count, sides.items[k]);
    }
    ck_assert_msg(readable.count > 0, "%s has no steps", check);
    return readable;
}

// Multiplies a formula by `factor`, or adds 1 to the first argument of a family.
static const char *inject_mistake(const char *side, const char *factor) {
    if (!string_starts_with(side, " ~ ")) {
        int length = (int)(strchr(side + 1, ' ') - side);
        return string_format("%.*s %s*(%s)", length, side, factor, side + length);
    }
    const char *argument = strchr(side, '(') + 1;
    const char *equals = argument + strcspn(argument, "=,");
    argument = *equals == '=' ? equals + 1 : argument;
    return string_format("%.*s 1 +%s", (int)(argument - side), side, argument);
}

static void check_derivation(int seed) {
    RandomGenerator *random = random_create((unsigned long)seed);
    const char *values[3];
    for (int k = 0; k < LENGTH(values); k++)
        values[k] = string_format("%d", 2 + random_draw_index(random, 30));
    int index = seed % LENGTH(derivations);
    const char *model = fill_template(derivations[index].model, values),
               *command = fill_template(derivations[index].command, values);
    const char *key = string_starts_with(command, "derive ") ? strchr(command, ' ') : command;
    const char *correct =
        string_format("check %s", derivations[index].key ? derivations[index].key : key);
    const char *incorrect = correct;
    Session *session = session_create(get_all_commands(), (SessionHost){0});
    const Report *report = run_statements(session, string_format("%s; %s", model, command));
    StringList sides = select_readable_sides(session, correct, list_final_chain(report));
    int wrong_index = random_draw_index(random, sides.count);
    for (int k = 0; k < sides.count; k++) {
        correct = string_format("%s%s", correct, sides.items[k]);
        incorrect = string_format("%s%s", incorrect,
                                  k == wrong_index
                                      ? inject_mistake(sides.items[k], derivations[index].factor)
                                      : sides.items[k]);
    }
    assert_verdict(session, model, correct, "correct");
    const Field *first_error = report_find_field(run_statements(session, incorrect), "first_error");
    ck_assert_msg(ex_is_int(first_error->expr, wrong_index + 1), "%s; %s", model, incorrect);
    session_close(session);
}

// PRIORI_SEEDS sets the number of seeds.
TEST_EACH(derivation_is_correct_and_injected_mistake_is_located, LENGTH(derivations)) {
    const char *requested = getenv("PRIORI_SEEDS");
    long seed_count = requested ? strtol(requested, NULL, 10) : DERIVATION_SEED_COUNT;
    for (int seed = row; seed < seed_count; seed += LENGTH(derivations)) {
        check_derivation(seed);
        heap_collect_if_due();
    }
}
