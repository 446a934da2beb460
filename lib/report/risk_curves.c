#include "report/risk_curves.h"

#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "calculus/solve.h"
#include "eval/program.h"
#include "expr/evaluate.h"
#include "inference/exact/posterior.h"
#include "query/numeric_marginal.h"
#include "runtime/heap.h"
#include "runtime/symbolic_attempt.h"

#include <math.h>

enum { RISK_POINT_COUNT = 60, CHECKED_POINT_COUNT = 4, MAX_COMPARED_NODES = 150 };
// The width of the window for an unbounded parameter that has no proper prior.
static const double DEFAULT_RISK_WINDOW = 10;
// Risks that differ by less than this relative amount are equal, within the quadrature error.
static const double RISK_TOLERANCE = 1e-9;
// The fraction of a step by which the end points are moved inwards, since a bound may be a pole.
static const double END_POINT_INSET = 0.01;

// Returns the only parameter that has no value, or NULL if there is not exactly one.
static const Variable *find_free_parameter(const DecisionRule *rule) {
    const Variable *found = NULL;
    for (int i = 0; i < rule->model->parameter_count; i++) {
        const Variable *parameter = &rule->model->parameters[i];
        if (rule_bind(rule, parameter->symbol) != parameter->symbol)
            continue;
        if (found)
            return NULL;
        found = parameter;
    }
    return found;
}

// Returns the range of `parameter` if it is finite, otherwise the central interval of its prior.
static Interval choose_risk_window(const DecisionRule *rule, Variable parameter) {
    Interval range = {ex_evaluate(rule_bind(rule, parameter.range.lo)),
                      ex_evaluate(rule_bind(rule, parameter.range.hi))};
    if (isfinite(range.hi - range.lo))
        return range;
    const Distribution *prior =
        model_find_prior(rule->model, parameter.symbol) ? model_compute_prior(rule->model) : NULL;
    NumericMarginal *marginal = prior ? marginal_create(prior, parameter.symbol) : NULL;
    Interval central = marginal ? marginal_find_plot_range(marginal) : (Interval){NAN, NAN};
    error_recover_from(ERRORS_REJECTED);
    if (central.hi > central.lo)
        return central;
    double lo = isfinite(range.lo) ? range.lo
                                   : fmin(range.hi, DEFAULT_RISK_WINDOW / 2) - DEFAULT_RISK_WINDOW;
    return (Interval){lo, lo + DEFAULT_RISK_WINDOW};
}

// Returns the certified risk that `compute_risk` gives for `rule` with `parameter` at `x`, or NaN.
static double compute_risk_at(Expr (*compute_risk)(const DecisionRule *), const DecisionRule *rule,
                              Expr parameter, double x) {
    DecisionRule bound_rule = rule_fix_symbol(*rule, parameter, ex_shortest_decimal(x));
    Expr risk = compute_risk(&bound_rule);
    return risk && ex_is_closed(risk) ? ex_evaluate(risk) : NAN;
}

// Stores the risks in `y` from one compiled integral, which has no certificate. Returns false
// unless they are all finite, and equal the certified risk at CHECKED_POINT_COUNT of the points.
static bool integrate_risks(const DecisionRule *rule, Expr parameter, int count, const double *x,
                            double *y) {
    Expr integral = count == RISK_POINT_COUNT ? build_risk_integral(rule) : NULL;
    Program *program = integral ? program_compile_log(integral, 1, &parameter) : NULL;
    bool is_valid = program != NULL;
    for (int i = 0; is_valid && i < count; i++) {
        LogValue risk = program_run_signed_log(program, &x[i], 0, RISK_TOLERANCE);
        is_valid = isfinite(y[i] = risk.sign * exp(risk.log));
    }
    for (int k = 0; is_valid && k < CHECKED_POINT_COUNT; k++) {
        int i = k * (count - 1) / (CHECKED_POINT_COUNT - 1);
        double certified = compute_risk_at(integrate_frequentist_risk, rule, parameter, x[i]);
        is_valid = fabs(certified - y[i]) <= RISK_TOLERANCE * fabs(y[i]);
    }
    return is_valid;
}

static const double *sample_risk(const ComparedRule *compared, Expr parameter, int count,
                                 const double *x) {
    Program *program = compared->risk ? program_compile(compared->risk, 1, &parameter) : NULL;
    double *y = NEW_DOUBLES(count);
    if (!program && integrate_risks(&compared->rule, parameter, count, x, y))
        return y;
    if (compared->rule.bayes)
        compared->rule.bayes->is_interpolated = true;
    for (int i = 0; i < count; i++) {
        y[i] = program
                   ? program_run(program, &x[i])
                   : compute_risk_at(compute_frequentist_risk, &compared->rule, parameter, x[i]);
        if (!program && isnan(y[i]))
            return NULL;
    }
    return y;
}

// Stores the regions of `parameter` where `difference` is positive and negative. Returns false if
// they are not found within a budget of about 5 ms, since the curves show them anyway.
static bool find_sign_regions(Expr difference, Variable parameter, const Assumptions *assumptions,
                              Region *positive, Region *negative) {
    enum { CROSSING_BUDGET = 50000 };
    SymbolicAttempt attempt = budget_begin_symbolic_attempt(CROSSING_BUDGET);
    bool is_found =
        solve_condition(ex_less(ex_int(0), difference), parameter, assumptions, positive);
    return budget_end_symbolic_attempt(attempt) && is_found &&
           solve_condition(ex_less(difference, ex_int(0)), parameter, assumptions, negative);
}

static const Message *compare_risks_symbolically(const ComparedRule *a, const ComparedRule *b,
                                                 const Variable *parameter) {
    if (!a->risk || !b->risk || a->risk->size + b->risk->size > MAX_COMPARED_NODES)
        return NULL;
    const Assumptions *assumptions = a->rule.model->assumptions;
    Expr difference = ex_simplify(ex_sub(b->risk, a->risk), assumptions);
    if (ex_is_zero(difference))
        return format_message("%p and %p have the same risk.", a->name, b->name);
    bool a_dominates = ex_is_valid(difference) && is_nonnegative(difference, assumptions);
    if (a_dominates || (ex_is_valid(difference) && is_nonpositive(difference, assumptions)))
        return format_message("%p dominates %p, which is therefore inadmissible.",
                              (a_dominates ? a : b)->name, (a_dominates ? b : a)->name);
    Region lower, higher;
    if (!parameter || !ex_is_valid(difference) || ex_find_symbols(difference).count > 1 ||
        !find_sign_regions(difference, *parameter, assumptions, &lower, &higher) ||
        lower.count == 0 || higher.count == 0)
        return NULL;
    const Message *where = NULL;
    for (int i = 0; i < lower.count; i++)
        where =
            message_join(where, " or ", range_format_condition(lower.ranges[i], parameter->symbol));
    return format_message("Neither dominates: %p has less risk than %p only where %p.", a->name,
                          b->name, where);
}

// `is_exhaustive` means that `a` and `b` cover every possible value of the parameter.
static const Message *compare_risks_numerically(const PlotCurve *a, const PlotCurve *b,
                                                bool is_exhaustive) {
    bool lower = false, higher = false;
    for (int i = 0; i < a->count; i++) {
        lower = lower || a->y[i] < b->y[i] - RISK_TOLERANCE * fabs(b->y[i]);
        higher = higher || b->y[i] < a->y[i] - RISK_TOLERANCE * fabs(a->y[i]);
    }
    if (lower == higher)
        return format_message(lower ? "Neither dominates: the curves of %p and %p cross."
                                    : "%p and %p have the same risk at every point drawn.",
                              a->label, b->label);
    return format_message(
        is_exhaustive
            ? "%p dominates %p."
            : "%p does at least as well as %p at every point drawn; there is no proof beyond them.",
        (lower ? a : b)->label, (lower ? b : a)->label);
}

// Writes the support points of the discrete prior of `parameter` to `x` and returns their count, or
// 0 if the prior is not discrete or has too many points.
static int get_discrete_prior_points(const Model *model, Expr parameter, double *x) {
    const Prior *prior = model_find_prior(model, parameter);
    NumericMarginal *marginal =
        prior && dist_is_discrete(prior->dist) ? marginal_create(prior->dist, parameter) : NULL;
    const Atom *atoms;
    int count = marginal ? marginal_get_atoms(marginal, &atoms) : 0;
    for (int i = 0; i < count && count < RISK_POINT_COUNT; i++)
        x[i] = atoms[i].x;
    return count < RISK_POINT_COUNT ? count : 0;
}

static Plot *sample_risk_curves(int count, const ComparedRule *rules, Variable parameter) {
    Interval window = choose_risk_window(&rules[0].rule, parameter);
    double *x = NEW_DOUBLES(RISK_POINT_COUNT);
    int discrete_count = get_discrete_prior_points(rules[0].rule.model, parameter.symbol, x);
    int point_count = discrete_count ? discrete_count : RISK_POINT_COUNT;
    if (discrete_count)
        window = (Interval){x[0], x[discrete_count - 1]};
    if (!(window.hi > window.lo) || (parameter.range.is_integer && !discrete_count))
        return NULL;
    for (int i = 0; !discrete_count && i < RISK_POINT_COUNT; i++) {
        double step_count = fmin(fmax(i, END_POINT_INSET), RISK_POINT_COUNT - 1 - END_POINT_INSET);
        x[i] = window.lo + (window.hi - window.lo) * step_count / (RISK_POINT_COUNT - 1);
    }
    Plot *plot = NEW(Plot);
    plot->title = format_message("Frequentist risk");
    plot->x = (Axis){format_message("$%m$", parameter.symbol), window.lo, window.hi, false};
    for (int i = 0; i < count; i++) {
        const double *y = sample_risk(&rules[i], parameter.symbol, point_count, x);
        if (!y)
            return NULL;
        plot_add_curve(plot, (PlotCurve){CURVE_LINE, rules[i].name, point_count, x, .y = y});
    }
    return plot;
}

Plot *build_risk_plot(int count, const ComparedRule *rules) {
    const Variable *parameter = find_free_parameter(&rules[0].rule);
    Plot *plot = parameter ? sample_risk_curves(count, rules, *parameter) : NULL;
    return error_recover_from(ERRORS_REJECTED) ? plot : NULL;
}

void describe_dominance(Report *report, int count, const ComparedRule *rules, const Plot *plot) {
    const Variable *parameter = find_free_parameter(&rules[0].rule);
    bool is_exhaustive = plot && plot->curves[0].count < RISK_POINT_COUNT;
    for (int i = 0; i < count; i++)
        for (int j = i + 1; j < count; j++) {
            const Message *verdict =
                is_exhaustive ? NULL : compare_risks_symbolically(&rules[i], &rules[j], parameter);
            if (!verdict && plot)
                verdict =
                    compare_risks_numerically(plot->curves + i, plot->curves + j, is_exhaustive);
            if (verdict)
                report_add_text(report, "%p", verdict);
        }
}
