#include "questions.h"

#include "client.h"
#include "reference.h"
#include "text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Relative to the value or its natural scale: a hundred times the documented accuracy.
static const double TOLERANCE = 1e-6;
// A mode, estimate or action is judged by its objective, which is flat near the optimum.
static const double OBJECTIVE_TOLERANCE = 1e-5;

typedef enum {
    ASK_MEAN,
    ASK_VARIANCE,
    ASK_QUANTILE,
    ASK_MODE,
    ASK_HPD,
    ASK_MLE,
    ASK_ACTION
} QuestionKind;
static const char *const KIND_NAMES[] = {"mean", "variance", "quantile", "mode",
                                         "hpd",  "mle",      "decide"};

typedef struct {
    QuestionKind kind;
    const char *text;  // the script; # stands for `c`, and @ for the condition on the data
    Quantity quantity; // the integrand, or the loss at the action c
    double c;          // a threshold, or a probability level
    double min_action, max_action;
} Question;

#define DEFINE_QUANTITY(name, value)                                                               \
    static double name(double t, double c) {                                                       \
        (void)c;                                                                                   \
        return value;                                                                              \
    }
DEFINE_QUANTITY(get_parameter, t)
DEFINE_QUANTITY(compute_square, (t * t))
DEFINE_QUANTITY(compute_decay, exp(-t *t))
DEFINE_QUANTITY(compute_log_size, log(1 + t * t))
DEFINE_QUANTITY(compute_distance, fabs(t - c))
DEFINE_QUANTITY(compute_excess, fmax(t - c, 0))
DEFINE_QUANTITY(indicate_below, t < c)
DEFINE_QUANTITY(indicate_above, t > c)
DEFINE_QUANTITY(indicate_at_least, t >= c)
DEFINE_QUANTITY(indicate_equal, t == c)
DEFINE_QUANTITY(compute_squared_loss, (t - c) * (t - c))
DEFINE_QUANTITY(compute_weighted_loss, (t - c) * (t - c) / (1 + t * t))
DEFINE_QUANTITY(compute_pinball_loss, t > c ? 3 * (t - c) : c - t)
DEFINE_QUANTITY(compute_bounded_loss, 1 - exp(-(t - c) * (t - c)))
DEFINE_QUANTITY(compute_fixed_cost_loss, (c > 1 ? 0.5 : 0) + fabs(t - c))

static const Question MEANS[] = {
    {ASK_MEAN, "mean(t@)", .quantity = get_parameter},
    {ASK_MEAN, "mean(t^2@)", .quantity = compute_square},
    {ASK_MEAN, "mean(exp(-t^2)@)", .quantity = compute_decay},
    {ASK_MEAN, "mean(log(1 + t^2)@)", .quantity = compute_log_size},
    {ASK_MEAN, "mean(abs(t - #)@)", .quantity = compute_distance},
    {ASK_MEAN, "mean(max(t - #, 0)@)", .quantity = compute_excess},
    {ASK_VARIANCE, "var(t@)", .quantity = compute_squared_loss},
};
static const Question PROBABILITIES[] = {
    {ASK_MEAN, "P(t < #@)", .quantity = indicate_below},
    {ASK_MEAN, "P(t > #@)", .quantity = indicate_above},
    {ASK_MEAN, "P(t >= #@)", .quantity = indicate_at_least},
    {ASK_MEAN, "P(t = #@)", .quantity = indicate_equal},
};
static const Question LOSSES[] = {
    {ASK_ACTION, "(t - d)^2", .quantity = compute_squared_loss},
    {ASK_ACTION, "abs(t - d)", .quantity = compute_distance},
    {ASK_ACTION, "(t - d)^2/(1 + t^2)", .quantity = compute_weighted_loss},
    {ASK_ACTION, "if(t > d, 3*(t - d), d - t)", .quantity = compute_pinball_loss},
    {ASK_ACTION, "1 - exp(-(t - d)^2)", .quantity = compute_bounded_loss},
    {ASK_ACTION, "if(d > 1, 1/2, 0) + abs(t - d)", .quantity = compute_fixed_cost_loss},
};

static const Problem *problem;

static bool has_atoms(void) {
    return !problem->components[problem->component_count - 1].family;
}

// Returns a short decimal in the bulk or a tail of the posterior, or the location of a point mass.
static double draw_threshold(void) {
    if (has_atoms() && draw_index(2))
        return problem->components[problem->component_count - 1].a;
    return round_significant(estimate_quantile(DRAW_FROM(1e-4, 0.05, 0.3, 0.5, 0.8, 0.999)), 4);
}

static Question draw_decision(void) {
    Question question = LOSSES[draw_index(COUNT_OF(LOSSES))];
    double threshold = draw_threshold();
    int limits = draw_index(4);
    question.min_action = limits == 0 ? threshold : -INFINITY;
    question.max_action = limits == 1 ? threshold : INFINITY;
    const char *range =
        limits > 1 ? "" : format_text(limits ? " on (-inf, %.10g]" : " on [%.10g, inf)", threshold);
    question.text = format_text("loss L(t, d) = %s%s\ndecide", question.text, range);
    return question;
}

static Question draw_question(int index) {
    Question question = {0};
    switch (index) {
    case 0:
        return MEANS[0];
    case 1:
    case 2:
        question = MEANS[1 + draw_index(COUNT_OF(MEANS) - 1)];
        break;
    case 3:
    case 4:
        question = PROBABILITIES[draw_index(COUNT_OF(PROBABILITIES) - !has_atoms())];
        break;
    case 5:
        return (Question){ASK_QUANTILE, "quantile(t@, #)",
                          .c = DRAW_FROM(0.001, 0.025, 0.5, 0.5, 0.9)};
    case 6:
        return has_atoms() || draw_index(2) ? (Question){.kind = ASK_MLE, .text = "mle"}
                                            : (Question){.kind = ASK_MODE, .text = "mode(t@)"};
    case 7:
        if (!has_atoms() && draw_index(2))
            return (Question){ASK_HPD, "hpd(t@, #)", .c = DRAW_FROM(0.5, 0.95)};
        return draw_decision();
    default:
        return draw_question(1 + draw_index(5));
    }
    question.c = draw_threshold();
    return question;
}

static const char *format_question(const Question *question, bool is_symbolic) {
    const char *text = "";
    for (const char *at = question->text; *at; at++)
        text = *at == '#'   ? format_text("%s(%.10g)", text, question->c)
               : *at == '@' ? format_text("%s%s", text, is_symbolic ? " | y" : "")
                            : format_text("%s%c", text, *at);
    return text;
}

static double estimate_spread(void) {
    double spread = fabs(estimate_quantile(0.9) - estimate_quantile(0.1));
    return has_atoms() ? fmax(spread, 0.1) : spread;
}

static double compute_expected_value(const Question *question) {
    double c = question->kind == ASK_VARIANCE ? compute_mean(get_parameter, 0) : question->c;
    return compute_mean(question->quantity, c);
}

static Verdict judge_value(const Question *question, double actual, double *expected) {
    // A probability or other positive mean is judged relative to its own size down to this.
    const double min_scale = 1e-9;
    *expected = compute_expected_value(question);
    double scale = question->quantity == get_parameter ? estimate_spread() : min_scale;
    if (isnan(*expected))
        return VERDICT_NO_REFERENCE;
    return fabs(actual - *expected) <= TOLERANCE * (fabs(*expected) + scale) ? VERDICT_RIGHT
                                                                             : VERDICT_WRONG;
}

static Verdict judge_quantile(double level, double actual, double *expected) {
    double slack = TOLERANCE * (estimate_spread() + fabs(actual));
    double below = compute_cdf(actual - slack), above = compute_cdf(actual + slack);
    *expected = estimate_quantile(level);
    if (isnan(below + above))
        return VERDICT_NO_REFERENCE;
    return below <= level + TOLERANCE && above >= level - TOLERANCE ? VERDICT_RIGHT : VERDICT_WRONG;
}

static double compute_log_objective(double t, bool with_prior) {
    if (with_prior && (t < problem->lo || t > problem->hi))
        return -INFINITY;
    return compute_log_likelihood(problem, t) +
           (with_prior ? log(compute_prior_density(problem, t)) : 0);
}

// No node may have a higher posterior density, or likelihood, than `actual`.
static Verdict judge_maximum(bool with_prior, double actual, double *expected) {
    // The objective may jump or have a pole at `actual`, so it is also evaluated on both sides.
    // At 0 there are two steps, since a factor of the density may overflow at the smaller one.
    const double steps[] = {1e-9 * fabs(actual), actual == 0 ? 1e-300 : 0, actual == 0 ? 1e-18 : 0};
    double best = compute_log_objective(actual, with_prior);
    for (int k = 0; k < 2 * COUNT_OF(steps); k++)
        best =
            fmax(best, compute_log_objective(actual + (k % 2 ? 1 : -1) * steps[k / 2], with_prior));
    best = fmax(best, -INFINITY);
    if (problem->likelihood->domain == DOMAIN_WINDOW &&
        (actual < problem->lo || actual > problem->hi))
        return VERDICT_WRONG;
    int count = 0;
    const Node *nodes = list_nodes(&count);
    double highest = -INFINITY;
    for (int k = 0; k < count; k++) {
        double value = with_prior ? nodes[k].log_density : nodes[k].log_likelihood;
        if (value > highest) {
            highest = value;
            *expected = nodes[k].t;
        }
    }
    return best >= highest - OBJECTIVE_TOLERANCE ? VERDICT_RIGHT : VERDICT_WRONG;
}

// Beside a pole the density exceeds any height, on a set that can be too small to print.
static const double MAX_OMITTED_MASS = 1e-6;

// The region must have probability `level`, and the nodes outside it that have a higher density
// than one inside may hold at most MAX_OMITTED_MASS.
static Verdict judge_hpd(double level, const json_t *region) {
    bool is_union = json_is_array(json_array_get(region, 0));
    int count = 0;
    const Node *nodes = list_nodes(&count);
    double mass = 0, min_inside = INFINITY, slack = TOLERANCE * estimate_spread();
    bool *is_outside = calloc((size_t)count, sizeof *is_outside);
    if (!is_outside)
        abort();
    double previous_hi = -INFINITY;
    size_t interval_count = is_union ? json_array_size(region) : 1;
    for (size_t index = 0; index <= interval_count; index++) {
        const json_t *interval = is_union ? json_array_get(region, index) : region;
        bool is_last = index == interval_count;
        double lo = is_last ? INFINITY : read_number(json_array_get(interval, 0));
        double hi = is_last ? INFINITY : read_number(json_array_get(interval, 1));
        mass += is_last ? 0 : compute_cdf(hi) - compute_cdf(lo);
        for (int k = 0; k < count; k++)
            if (previous_hi + slack < nodes[k].t && nodes[k].t < lo - slack)
                is_outside[k] = true;
            else if (lo + slack < nodes[k].t && nodes[k].t < hi - slack)
                min_inside = fmin(min_inside, nodes[k].log_density);
        previous_hi = hi;
    }
    double omitted_mass = 0;
    for (int k = 0; k < count; k++)
        if (is_outside[k] && nodes[k].log_density > min_inside + 100 * OBJECTIVE_TOLERANCE)
            omitted_mass += nodes[k].probability;
    free(is_outside);
    if (isnan(mass))
        return VERDICT_NO_REFERENCE;
    return fabs(mass - level) <= OBJECTIVE_TOLERANCE && omitted_mass <= MAX_OMITTED_MASS
               ? VERDICT_RIGHT
               : VERDICT_WRONG;
}

// No allowed action on a grid of quantiles, nor one beside `actual`, may have a lower risk.
static Verdict judge_action(const Question *question, double actual, double *expected) {
    enum { QUANTILE_COUNT = 12 };
    if (actual < question->min_action || actual > question->max_action)
        return VERDICT_WRONG;
    double risk = compute_mean(question->quantity, actual), step = estimate_spread() / 50;
    const double nearby[] = {actual - step, actual + step, 1};
    for (int k = 0; k < QUANTILE_COUNT + COUNT_OF(nearby) && !isnan(risk); k++) {
        double candidate = k < QUANTILE_COUNT ? estimate_quantile((k + 0.5) / QUANTILE_COUNT)
                                              : nearby[k - QUANTILE_COUNT];
        *expected = fmin(fmax(candidate, question->min_action), question->max_action);
        if (compute_mean(question->quantity, *expected) < risk * (1 - OBJECTIVE_TOLERANCE) - 1e-12)
            return VERDICT_WRONG;
    }
    return isnan(risk) ? VERDICT_NO_REFERENCE : VERDICT_RIGHT;
}

static Verdict judge_number(const Question *question, const json_t *number, double *expected) {
    double actual = read_number(number);
    if (question->kind == ASK_HPD && json_is_array(number))
        return judge_hpd(question->c, number);
    if (question->kind == ASK_MODE && json_array_size(number)) // tied modes: any one is judged
        actual =
            read_number(json_array_get(number, (size_t)draw_index((int)json_array_size(number))));
    if (isnan(actual))
        return VERDICT_DECLINED;
    switch (question->kind) {
    case ASK_QUANTILE:
        return judge_quantile(question->c, actual, expected);
    case ASK_MODE:
    case ASK_MLE:
        return judge_maximum(question->kind == ASK_MODE, actual, expected);
    case ASK_ACTION:
        return judge_action(question, actual, expected);
    default:
        return judge_value(question, actual, expected);
    }
}

static const json_t *get_answer_field(const json_t *result, const char *name) {
    const json_t *action = json_object_get(result, "action");
    return json_object_get(action ? action : result, name);
}

static const char *describe_result(const json_t *result) {
    const char *message =
        json_string_value(json_object_get(json_object_get(result, "error"), "message"));
    const json_t *number = get_answer_field(result, "number");
    char text[400] = "";
    json_dumpb(number ? number : json_null(), text, sizeof text - 1, JSON_ENCODE_ANY);
    return format_text("%s", message ? message : text);
}

// Judges `result`. A claim that a mean is undefined is wrong if the reference finds it finite.
static Verdict judge_result(const Question *question, const json_t *result, const char **detail) {
    double expected = NAN;
    Verdict verdict = judge_number(question, get_answer_field(result, "number"), &expected);
    const char *error_kind =
        json_string_value(json_object_get(json_object_get(result, "error"), "kind"));
    if (error_kind && question->kind <= ASK_VARIANCE) {
        expected = compute_expected_value(question);
        verdict = isnan(expected)                        ? VERDICT_NO_REFERENCE
                  : strcmp(error_kind, "undefined") == 0 ? VERDICT_WRONG
                                                         : verdict;
    } else if (error_kind && strcmp(error_kind, "undefined") == 0) {
        verdict = VERDICT_NO_REFERENCE; // a grid cannot tell whether an optimum is unique
    }
    const json_t *risk = json_object_get(json_object_get(result, "risk"), "number");
    if (verdict == VERDICT_RIGHT && json_is_number(risk)) {
        Question mean_loss = {ASK_MEAN, .quantity = question->quantity,
                              .c = read_number(get_answer_field(result, "number"))};
        verdict = judge_value(&mean_loss, read_number(risk), &expected);
    }
    *detail = format_text("%s\n# gave %s; the reference has %.10g", get_reproducer(),
                          describe_result(result), expected);
    return verdict;
}

// Runs the `check` statement `script`, whose answer is right if and only if `is_correct`.
static void ask_check(const char *script, bool is_correct, VerdictSink sink) {
    const json_t *result = run_script(script);
    const char *verdict = json_string_value(json_object_get(result, "verdict"));
    const char *detail =
        format_text("%s\n# gave %s", get_reproducer(), verdict ? verdict : describe_result(result));
    if (!verdict || strcmp(verdict, "undecided") == 0)
        sink("check", VERDICT_DECLINED, detail);
    else
        sink("check",
             (strcmp(verdict, "correct") == 0) == is_correct ? VERDICT_RIGHT : VERDICT_WRONG,
             detail);
}

// Submits the reference mean and priori's own kernel, each intact or mutated.
static void ask_checks(VerdictSink sink) {
    double mean = compute_mean(get_parameter, 0);
    bool is_correct = draw_index(2);
    if (fabs(mean) > estimate_spread() / 100)
        ask_check(format_text("check mean(t) = %#.4g",
                              is_correct ? mean : mean * DRAW_FROM(-1, 0.9, 1.02, 2)),
                  is_correct, sink);
    const char *kernel = json_string_value(json_object_get(run_script("posterior"), "kernel"));
    double threshold = round_significant(estimate_quantile(draw_between(0.1, 0.9)), 6);
    if (!kernel || has_atoms() || strstr(kernel, "sum(") ||
        !(compute_cdf(threshold) > 0.05 && compute_cdf(threshold) < 0.95))
        return;
    const char *factors[] = {"7", "(1 + t^2)", format_text("if(t > %.10g, 2, 1)", threshold)};
    int choice = draw_index(COUNT_OF(factors));
    ask_check(format_text("check posterior propto (%s)*%s", kernel, factors[choice]), choice == 0,
              sink);
}

// Derives each answer in symbols, and evaluates its formula in a session that has no model.
static void ask_in_symbols(const Question *questions, int count, VerdictSink sink) {
    const char *model = format_model(problem, true);
    for (int k = 0; k < count; k++) {
        if (questions[k].kind == ASK_HPD || (k && draw_index(2)) || !start_session(model))
            continue;
        const char *script = format_question(&questions[k], true), *detail = NULL;
        const char *formula = json_string_value(get_answer_field(run_script(script), "exact"));
        bool has_formula = formula && !strstr(formula, "[i]") && !strstr(formula, "integrate(");
        if (!has_formula && k == 0)
            return; // the mean has no closed form, which is not counted as a refusal
        if (!has_formula)
            continue;
        formula = format_text("%s", formula);
        start_session(format_bindings(problem));
        Verdict verdict = judge_result(&questions[k], run_script(formula), &detail);
        sink(format_text("%s in symbols", KIND_NAMES[questions[k].kind]), verdict,
             format_text("%s\n%s\nreset\n%s", model, script, detail));
    }
}

void ask_questions(const Problem *new_problem, VerdictSink sink) {
    enum { QUESTION_COUNT = 16 };
    problem = new_problem;
    Question questions[QUESTION_COUNT];
    for (int k = 0; k < QUESTION_COUNT; k++)
        questions[k] = draw_question(k);
    if (!start_session(
            format_text("%s\n%s", format_model(problem, false), format_observations(problem)))) {
        sink("model", VERDICT_DECLINED, get_reproducer());
        return;
    }
    for (int k = 0; k < QUESTION_COUNT; k++) {
        const char *detail = NULL;
        Verdict verdict =
            judge_result(&questions[k], run_script(format_question(&questions[k], false)), &detail);
        sink(KIND_NAMES[questions[k].kind], verdict, detail);
    }
    ask_checks(sink);
    if (problem->likelihood->domain != DOMAIN_WINDOW)
        ask_in_symbols(questions, QUESTION_COUNT, sink);
}
