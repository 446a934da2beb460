// The `risk` command: computes the frequentist and integrated risk of decision rules.
#include "algebra/sign.h"
#include "commands/clauses.h"
#include "decision/risk_steps.h"
#include "interp/evaluate.h"
#include "query/query.h"
#include "query/sampling.h"
#include "report/result_format.h"
#include "report/risk_curves.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

// A risk, or the error message that explains why `value` is NULL.
typedef struct {
    Expr value;
    const Message *error_message;
} RiskResult;

static RiskResult try_compute_risk(Expr (*compute_risk)(const DecisionRule *rule),
                                   const DecisionRule *rule) {
    RiskResult result = {compute_risk(rule), NULL};
    if (!result.value && has_error())
        result.error_message = error_get_current()->message;
    error_recover_from(ERRORS_REJECTED);
    return result;
}

static void show_risk_result(Report *report, const char *field, const char *title,
                             const Message *label, RiskResult result) {
    if (is_short_formula(result.value))
        report_add_result(report, "%s risk: %p", title, format_labeled_value(label, result.value));
    else if (result.error_message)
        report_add_note(report, "%s risk: not found. %p", title, result.error_message);
    else if (result.value)
        report_add_note(report, "%s risk: its formula is long. Add `at` and a value for each name.",
                        title);
    report_set_value(report, field, result.value);
}

static RiskResult try_integrated_risk(const DecisionRule *rule) {
    return rule->model->prior_count > 0 ? try_compute_risk(compute_integrated_risk, rule)
                                        : (RiskResult){0};
}

static void show_maximum_risk(Report *report, const DecisionRule *rule, Expr risk,
                              Derivation *steps) {
    Expr maximum = is_short_formula(risk) ? compute_maximum_risk(rule, risk) : NULL;
    report_set_value(report, "maximum", maximum);
    show_maximum_risk_steps(rule, risk, maximum, steps);
    bool is_discrete =
        rule->model->prior_count > 0 && dist_is_discrete(rule->model->priors[0].dist);
    if (is_short_formula(maximum) && maximum != risk)
        report_add_result(report,
                          is_discrete ? "Maximum risk: %p, over the values in the prior"
                                      : "Maximum risk: %p",
                          format_labeled_value(format_message("sup $R$"), maximum));
    if (is_equalizer_bayes_rule(rule, risk))
        report_add_text(report, "This Bayes rule has constant risk, so it is minimax: no rule has "
                                "a smaller maximum risk.");
}

static bool show_rule_risk(Report *report, const ComparedRule *candidate) {
    const DecisionRule *rule = &candidate->rule;
    if (rule->formula)
        report_add_text(report, "Rule    $δ = %m$", rule->formula);
    else
        report_add_text(report, "Rule    $δ$ is %p", rule->description);
    Derivation *steps = report_add_steps(report);
    rule_append_steps(rule, steps);
    RiskResult frequentist = try_compute_risk(compute_frequentist_risk, rule);
    BiasAndVariance parts = show_frequentist_risk_steps(rule, frequentist.value, steps);
    if (parts.bias) {
        report_set_value(report, "bias", parts.bias);
        report_set_value(report, "variance", parts.variance);
    }
    RiskResult integrated = try_integrated_risk(rule);
    if (has_error())
        return false;
    if (!frequentist.value && !integrated.value) {
        set_unable_error("%p", frequentist.error_message);
        return set_error_hint("Give values with `at`, as in `at theta = 0.5, n = 10`.");
    }
    if (integrated.value)
        show_integrated_risk_steps(rule, frequentist.value, integrated.value, steps);
    show_risk_result(report, "frequentist", "Frequentist", format_message("$R$"), frequentist);
    show_maximum_risk(report, rule, frequentist.value, steps);
    show_risk_result(report, "integrated", "Integrated", format_message("$r = E[R]$"), integrated);
    return !has_error();
}

static bool show_risk_comparison(Context *context, int count, ComparedRule *candidates) {
    Report *report = context->report;
    bool has_prior = candidates[0].rule.model->prior_count > 0;
    Table *table = report_add_headed_table(
        report, has_prior ? "Rule|Frequentist risk|Integrated risk" : "Rule|Frequentist risk");
    ExprList frequentist = {0};
    for (int i = 0; i < count; i++) {
        Expr risk = candidates[i].risk =
            try_compute_risk(compute_frequentist_risk, &candidates[i].rule).value;
        Expr integrated = try_integrated_risk(&candidates[i].rule).value;
        table_add_message(table, candidates[i].name);
        table_add_message(table, is_short_formula(risk) ? format_value(risk)
                                                        : format_message("no short formula"));
        if (has_prior)
            table_add_message(table, is_short_formula(integrated) ? format_value(integrated)
                                                                  : format_message("not found"));
        exprs_add(&frequentist, risk);
    }
    Expr risk_list = exprs_to_expr(frequentist);
    report_set_value(report, "frequentist", ex_is_valid(risk_list) ? risk_list : NULL);
    Plot *plot = has_error() ? NULL : build_risk_plot(count, candidates);
    if (has_error() || (plot && !output_plot(context, plot)))
        return false;
    describe_dominance(report, count, candidates, plot);
    const char *advice = "To draw the curves, give values to the constants and to all but one "
                         "parameter, as in `at n = 10`.";
    if (!plot && ast_find_clause(context->statement, "to"))
        return set_error(advice);
    if (!plot)
        report_add_note(report, advice);
    return !has_error();
}

static bool evaluate_fixed_values(Context *context, DecisionRule *rule) {
    const Model *model = rule->model;
    const AstNode *clause = ast_find_clause(context->statement, "at");
    if (!evaluate_assignments(context, clause, &rule->symbols, &rule->values))
        return false;
    for (int i = 0; i < rule->symbols.count; i++) {
        Expr symbol = rule->symbols.items[i], value = rule->values.items[i];
        Range declared = assumptions_get_range(model->assumptions, symbol), range = declared;
        range.includes_lo = range.includes_hi = true;
        if (find_sampled_likelihood(model, symbol))
            return set_error("A risk averages over the data, so $%m$ cannot be given a value.",
                             symbol);
        if (ex_is_call(value, FN_LIST) || ex_is_condition(value) ||
            decide_condition(range_to_condition(range, value), model->assumptions) == NO ||
            (range.is_integer && ex_is_closed(value) && !ex_is_integer(value)))
            return set_error("$%m = %m$ is out of range: the model requires %p.", symbol, value,
                             range_format_condition(declared, symbol));
    }
    return true;
}

// If `rule` refers to individual observations, such as y[1] and y[2], replaces its model with one
// that contains only those observations.
static bool restrict_to_used_rows(DecisionRule *rule) {
    const Model *model = rule->model;
    ExprList symbols = ex_find_symbols(rule->formula);
    Likelihood *rows = NULL;
    int count = 0;
    for (int k = 0; k < model->likelihood_count; k++) {
        Likelihood row = model->likelihoods[k];
        Expr y = row.variable;
        if (!ex_is_indexed(y) &&
            exprs_has(ex_find_all_symbols(rule->formula), ex_indexed_symbol(y->name))) {
            set_error("This rule is a function of a sample, but the likelihood is of one "
                      "observation $%m$.",
                      y);
            return set_error_hint("For a sample, write the likelihood with `%s[i]`.", y->name);
        }
        for (int i = 0; i < symbols.count; i++) {
            if (!is_sample_element(symbols.items[i], y))
                continue;
            if (find_sampled_likelihood(model, rule->formula) || row.covariates.count > 0)
                return set_unable_error(
                    "Cannot compute the risk of a rule that uses $%m$ together with other data.",
                    symbols.items[i]);
            row.variable = symbols.items[i];
            row.dist = dist_substitute(model->likelihoods[k].dist, 1, &y, &row.variable);
            row.size = ex_int(1);
            row.observations = NULL;
            APPEND(rows, count, row);
        }
    }
    if (count > 0) {
        Model *reduced_model = COPY(model);
        reduced_model->likelihoods = rows;
        reduced_model->likelihood_count = count;
        reduced_model->cache = NEW(ModelCache);
        rule->model = reduced_model;
    }
    return !has_error();
}

static bool build_candidate_rule(Context *context, const AstNode *node, ComparedRule *candidate) {
    DecisionRule *rule = &candidate->rule;
    if (node->kind == AST_NAME && string_is_one_of(node->text, "bayes Bayes")) {
        candidate->name = format_message("the Bayes rule");
        if (rule_derive_bayes(rule) && rule->condition)
            report_add_note(context->report, "This takes $%m$ to hold for all data.",
                            rule->condition);
        return !has_error();
    }
    // Evaluate the rule without the observed data, so that mean(θ | y) remains a function of y.
    Context general = *context;
    general.state.model =
        model_has_data(rule->model) ? model_truncate_data(rule->model, 0) : rule->model;
    if (!general.state.model || !(rule->formula = evaluate_node(&general, node)))
        return false;
    int action_count = loss_get_actions(rule->loss).count;
    if (action_count == 1 && ex_is_call(rule->formula, FN_LIST))
        return set_error_at(node->start, "A rule gives one action, not a list.");
    if (action_count > 1 &&
        (!ex_is_call(rule->formula, FN_LIST) || rule->formula->count != action_count))
        return set_error_at(node->start,
                            "This loss has %d actions, so a rule is a list of %d formulas.",
                            action_count, action_count);
    if (ex_is_condition(rule->formula))
        rule->formula = create_indicator(rule->formula);
    if (!restrict_to_used_rows(rule))
        return false;
    candidate->name = format_message("%s", ast_get_source(node));
    if (ex_contains_any(rule->formula, rule->loss->targets))
        return set_error_at(
            node->start,
            "A rule may depend on the data, but not on the quantity that it estimates.");
    return true;
}

// Formats the values assigned after `at`, followed by the sample sizes and constants that the data
// determine.
static const Message *format_fixed_values(const DecisionRule *rule) {
    const Model *model = rule->model;
    ExprList names = {0};
    exprs_add_missing(&names, rule->symbols);
    for (int k = 0; k < model->likelihood_count; k++)
        exprs_add_unique(&names, model->likelihoods[k].size);
    exprs_add_missing(&names, model->known);
    const Message *values = NULL;
    for (int i = 0; i < names.count; i++) {
        Expr value = rule_bind(rule, names.items[i]);
        if (value != names.items[i])
            values = format_message("%p,  $%m = %m$", values, names.items[i], value);
    }
    return values;
}

static bool run_risk(Context *context) {
    const Model *model = context->state.model;
    const AstNode *rules = ast_find_clause(context->statement, "rules");
    int count = rules->count;
    if (!require_loss(context))
        return false;

    if (count > CURVE_STYLE_COUNT)
        return set_error("At most %d rules can be compared at once.", CURVE_STYLE_COUNT);
    DecisionRule common = {.model = model};
    if (!evaluate_fixed_values(context, &common) || !check_plot_paths(context->statement))
        return false;
    rule_override_constants(&common);
    if (!(common.loss = loss_bind(context->state.loss, common.model, NULL)))
        return false;
    ExprList formulas = exprs_create_single(common.loss->formula);
    ComparedRule *candidates = NEW_ARRAY(ComparedRule, count);
    for (int i = 0; i < count; i++) {
        candidates[i].rule = common;
        if (!build_candidate_rule(context, rules->children[i], &candidates[i]))
            return false;
        if (candidates[i].rule.formula)
            exprs_add(&formulas, candidates[i].rule.formula);
    }
    for (int i = 0; i < common.symbols.count; i++)
        if (!require_model_name(model, common.symbols.items[i], exprs_to_expr(formulas)))
            return false;
    report_add_text(context->report, "Loss    %p $= %m$%p", loss_format_label(common.loss),
                    common.loss->formula, format_fixed_values(&common));
    return count == 1 && !ast_find_clause(context->statement, "to")
               ? show_rule_risk(context->report, candidates)
               : show_risk_comparison(context, count, candidates);
}

const Command risk_command = {
    .name = "risk",
    .group = "Derive",
    .usage = "risk RULE [at NAME = VALUE, ...]\n"
             "risk RULE, RULE, ... [at NAME = VALUE, ...] [to \"FILE\"]",
    .summary = "Find the frequentist and integrated risk of a rule",
    .details =
        "A rule is a formula in the data, such as x/n, mean(y) or max(y), or `bayes` for the "
        "Bayes rule. The frequentist risk averages its loss over the data, and the "
        "integrated risk averages that over the prior. The maximum risk is its supremum over the "
        "parameter. Several rules are drawn as curves on one plot, with a note of which dominate.",
    .example = "likelihood x | theta ~ Binomial(n, theta)\n"
               "prior theta ~ Uniform(0, 1)\n"
               "loss squared\n"
               "risk x/n\n"
               "risk x/n, bayes at n = 10",
    .words = "bayes at to",
    .run = run_risk,
};
