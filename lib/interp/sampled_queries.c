#include "interp/sampled_queries.h"

#include "expr/evaluate.h"
#include "expr/lists.h"
#include "query/query.h"
#include "query/sampled_marginal.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <limits.h>
#include <math.h>

enum { NO_ESTIMATE = -1 };
// An estimate is moved by this many standard errors, so that a step in the value is noticed too.
static const double SHIFT_ERRORS = 3;

// The estimates of one evaluation. To find their effect on its value, the evaluation is replayed
// with each of them shifted in turn.
typedef struct {
    const AstNode *statement;
    int count, replayed_count;
    SampledEstimate *estimates;
    int shifted; // NO_ESTIMATE in the first evaluation
    double shift;
    int query_count, replayed_query_count;
    bool **sampled_flags; // see get_sampled_flag
} EstimateLog;

// A root, since a statement that runs out of memory leaves it set.
static EstimateLog *current_log;

bool is_sampling_enabled(const Context *context) {
    return current_log && current_log->statement == context->statement;
}

bool *get_sampled_flag(void) {
    EstimateLog *log = current_log;
    if (log->replayed_query_count == log->query_count)
        APPEND(log->sampled_flags, log->query_count, NEW(bool));
    return log->sampled_flags[log->replayed_query_count++];
}

// Returns the largest change from `value` to `shifted` so far, with the shape of `value`, or NULL
// if they differ in more than their numbers.
static Expr update_changes(Expr changes, Expr value, Expr shifted) {
    if (!ex_is_call(value, FN_LIST)) {
        double change = value == shifted ? 0
                        : !shifted || ex_is_condition(value)
                            ? NAN
                            : fabs(ex_evaluate(shifted) - ex_evaluate(value));
        return isfinite(change) ? ex_real(fmax(change, changes ? ex_to_double(changes) : 0)) : NULL;
    }
    ExprList items = {0};
    for (int k = 0;
         ex_is_call(shifted, FN_LIST) && shifted->count == value->count && k < value->count; k++)
        exprs_add(&items, update_changes(changes ? changes->args[k] : NULL, value->args[k],
                                         shifted->args[k]));
    return items.count == value->count && !exprs_has(items, NULL) ? exprs_to_expr(items) : NULL;
}

// Returns `operation` applied to corresponding numbers of `a` and `b`, which have the same shape.
static Expr combine_numbers(Expr a, Expr b, double (*operation)(double, double)) {
    if (!ex_is_call(a, FN_LIST))
        return ex_is_zero(b) || ex_evaluate(b) == 0
                   ? a
                   : ex_real(operation(ex_evaluate(a), ex_evaluate(b)));
    ExprList items = {0};
    for (int k = 0; k < a->count; k++)
        exprs_add(&items, combine_numbers(a->args[k], b->args[k], operation));
    return exprs_to_expr(items);
}

static double add_shift_error(double error, double change) {
    return error + change / SHIFT_ERRORS;
}

// The errors of several estimates add, since they come from the same draws.
static Expr propagate_errors(Context *context, const AstNode *node, NodeEvaluator evaluate,
                             Expr value) {
    Expr total = update_changes(NULL, value, value);
    for (int index = 0; index < current_log->count; index++) {
        Expr changes = NULL;
        for (int sign = -1; sign <= 1; sign += 2) {
            current_log->shifted = index;
            current_log->shift = sign * SHIFT_ERRORS;
            current_log->replayed_count = current_log->replayed_query_count = 0;
            changes = update_changes(changes, value, evaluate(context, node));
            if (!error_recover_from(ERRORS_REJECTED) || !changes)
                return set_unable_error(
                    "`%s` has no numerical value that is stable within the Monte "
                    "Carlo error of its sampled parts.",
                    ast_get_source(node));
        }
        total = combine_numbers(total, changes, add_shift_error);
    }
    return total;
}

UncertainValue evaluate_with_sampling(Context *context, const AstNode *node,
                                      NodeEvaluator evaluate) {
    static bool is_registered;
    if (!is_registered)
        heap_add_root(&current_log, sizeof current_log);
    is_registered = true;
    EstimateLog *outer = current_log, *log = NEW(EstimateLog);
    *log = (EstimateLog){context->statement, .shifted = NO_ESTIMATE};
    current_log = log;
    UncertainValue result = {.value = evaluate(context, node)};
    result.rounded = result.value;
    if (result.value && log->count > 0) {
        result.mcse = propagate_errors(context, node, evaluate, result.value);
        result.rounded =
            result.mcse ? combine_numbers(result.value, result.mcse, round_to_error) : NULL;
        result.value = result.mcse ? result.value : NULL;
    }
    for (int k = 0; k < log->count; k++)
        result.worst = select_worst_diagnostics(result.worst, log->estimates[k]);
    current_log = outer;
    return result;
}

static double find_largest_number(Expr e) {
    double largest = ex_is_call(e, FN_LIST) ? 0 : ex_evaluate(e);
    for (int k = 0; ex_is_call(e, FN_LIST) && k < e->count; k++)
        largest = fmax(largest, find_largest_number(e->args[k]));
    return largest;
}

void report_sampler(Report *report, SampledEstimate worst, const Message *error) {
    report_add_note(report, "Sampled with %s. %p; effective sample size %g; R-hat %s.",
                    get_sampler_name(worst.sampler), error, round_to_error(worst.ess, 100),
                    string_format("%.3f", fmax(worst.rhat, 1)));
    report_set_message(report, "method", format_message("sampling"));
    report_set_number(report, "ess", ex_real(worst.ess));
    report_set_number(report, "rhat", ex_real(worst.rhat));
}

void report_uncertain_value(Report *report, UncertainValue result, Expr shown) {
    report_set_value(report, NULL, shown);
    if (!result.mcse)
        return;
    double mcse = find_largest_number(result.mcse);
    report_sampler(report, result.worst,
                   format_message("Monte Carlo standard error %s%g",
                                  ex_is_call(result.mcse, FN_LIST) ? "at most " : "",
                                  round_to_error(mcse, mcse / 10)));
    report_set_number(report, "number", result.value);
    report_set_number(report, "mcse", result.mcse);
}

bool can_sample_query(const Context *context, const Query *query) {
    const Model *model = context->state.model;
    if (!model_allows_sampling(model) || query->distribution || query->sampling ||
        query->given_prior ||
        query->fixed.count + query->symbols.count + query->observed.count + query->summaries.count >
            0 ||
        query->replicate_count > 1)
        return false;
    for (int k = 0; k < model->likelihood_count; k++)
        if (!model->likelihoods[k].observations !=
            !query_uses_sample(model, query, &model->likelihoods[k]))
            return false;
    ExprList symbols = ex_find_all_symbols(query->quantity);
    return query->predictive_count + query->replicate_count > 0 ||
           has_random_parameter(model, exprs_to_expr(symbols));
}

SampledQuestion build_sampled_question(const Context *context, const Query *query, Expr quantity,
                                       PosteriorSample **sample) {
    const Model *model = context->state.model;
    SampledQuestion question = {
        .predictives = {query->predictive_count, .items = query->predictives}};
    if (query->replicate_count > 0)
        question.predictives.replicate =
            (Replicate){query->replicates->variable, query->replicated.items[0],
                        (int)fmin(fmax(ex_evaluate(query->replicates->size), 0), INT_MAX)};
    if (query->replicate_count > 0 && question.predictives.replicate.row_count == 0) {
        set_error("This posterior is sampled, so the size of a replicate must be a number.");
        return question;
    }
    if (!(*sample = get_posterior_sample(model, context->state.seed)))
        return question;
    question.quantity = bind_observations(model, expand_vectors((*sample)->graph, quantity));
    if (query->event != ex_bool(true))
        question.event = bind_observations(model, expand_vectors((*sample)->graph, query->event));
    return question;
}

static Expr replay_estimate(EstimateLog *log) {
    int index = log->replayed_count++;
    if (index >= log->count)
        return set_unable_error("A sampled estimate decides which others are needed.");
    return ex_real(log->estimates[index].value +
                   (index == log->shifted ? log->shift * log->estimates[index].mcse : 0));
}

static Expr record_estimate(EstimateLog *log, SampledEstimate estimate) {
    APPEND(log->estimates, log->count, estimate);
    return ex_real(estimate.value);
}

static Expr compute_logged_estimate(PosteriorSample *sample, SampledQuestion question,
                                    Statistic statistic, double probability) {
    question.statistic = statistic;
    question.probability = probability;
    if (current_log->shifted != NO_ESTIMATE)
        return replay_estimate(current_log);
    SampledEstimate estimate;
    return estimate_by_sampling(sample, &question, &estimate)
               ? record_estimate(current_log, estimate)
               : NULL;
}

// Importance weights do not show whether the values that a sum omits are probable.
static bool require_probable_states(const ModelGraph *graph) {
    for (int k = 0; k < graph->variable_count; k++)
        if (graph_omits_probable_states(graph, &graph->variables[k]))
            return set_unable_error("The marginal likelihood needs a finite range for $%m$.",
                                    graph->variables[k].symbol);
    return true;
}

Expr sample_marginal_likelihood(const Context *context) {
    if (current_log->shifted != NO_ESTIMATE)
        return replay_estimate(current_log);
    PosteriorSample *sample = get_posterior_sample(context->state.model, context->state.seed);
    SampledEstimate estimate;
    return sample && require_probable_states(sample->graph) &&
                   estimate_marginal_likelihood(sample, &estimate)
               ? record_estimate(current_log, estimate)
               : NULL;
}

static Expr answer_quantiles(PosteriorSample *sample, SampledQuestion question, const char *name,
                             Expr argument) {
    double level = argument ? ex_evaluate(argument) : 0.5;
    if (!(level > 0 && level < 1))
        return set_error("The probability in `%s` must be a number strictly between 0 and 1.",
                         name);
    if (string_is_one_of(name, "median quantile"))
        return compute_logged_estimate(sample, question, STATISTIC_QUANTILE, level);
    Expr ends[2] = {0};
    for (int end = 0; end < 2 && !has_error(); end++) {
        select_interval_end(&question, string_equals(name, "hpd"), level, end);
        ends[end] =
            compute_logged_estimate(sample, question, question.statistic, question.probability);
    }
    return has_error() ? NULL : ex_list(2, ends);
}

static bool is_discrete_symbol(const PosteriorSample *sample, SampledQuestion question) {
    int slot = ex_is_kind(question.quantity, EX_SYMBOL)
                   ? graph_find_slot(sample->graph, question.quantity)
                   : -1;
    for (int k = 0; k < question.predictives.count; k++)
        if (question.predictives.items[k]->variables[0].symbol == question.quantity)
            return question.predictives.items[k]->variables[0].range.is_integer;
    return slot >= 0 && graph_get_slot_variable(sample->graph, slot)->states;
}

static Expr answer_scalar(PosteriorSample *sample, SampledQuestion question, const char *name,
                          Expr argument) {
    static const char *const moment_names[] = {[STATISTIC_MEAN] = "mean E P Pr cdf sf pdf pmf",
                                               [STATISTIC_VARIANCE] = "var Var",
                                               [STATISTIC_SD] = "sd",
                                               [STATISTIC_COVARIANCE] = "cov",
                                               [STATISTIC_CORRELATION] = "cor"};
    if (string_is_one_of(name, "median quantile interval hpd"))
        return answer_quantiles(sample, question, name, argument);
    bool is_density = string_is_one_of(name, "pdf pmf");
    if (string_equals(name, "mode") || (is_density && !is_discrete_symbol(sample, question))) {
        set_unable_error("This posterior is sampled, and draws give no `%s` with a known error.",
                         name);
        return set_error_hint("Ask for `mean`, `median`, `hpd` or a probability, or use `plot`. "
                              "`approximate` finds the joint mode.");
    }
    if (string_is_one_of(name, "cov cor"))
        question.second = argument;
    else if (argument)
        question.quantity = is_density ? ex_equal(question.quantity, argument)
                            : string_equals(name, "cdf")
                                ? ex_less_equal(question.quantity, argument)
                                : ex_less(argument, question.quantity);
    Statistic statistic = STATISTIC_MEAN;
    while (!string_is_one_of(name, moment_names[statistic]))
        statistic++;
    return compute_logged_estimate(sample, question, statistic, 0);
}

static Expr answer_items(PosteriorSample *sample, SampledQuestion question, const char *name,
                         Expr argument) {
    Expr list = ex_is_call(question.quantity, FN_LIST) ? question.quantity : argument;
    if (!ex_is_call(list, FN_LIST))
        return answer_scalar(sample, question, name, argument);
    ExprList results = {0};
    for (int k = 0; k < list->count && !has_error(); k++) {
        SampledQuestion item = question;
        item.quantity = list == question.quantity ? list->args[k] : question.quantity;
        exprs_add(&results, answer_items(sample, item, name,
                                         list == question.quantity ? argument : list->args[k]));
    }
    return has_error() ? NULL : exprs_to_expr(results);
}

Expr answer_by_sampling(const Context *context, const Query *query, const char *name, Expr quantity,
                        Expr argument) {
    PosteriorSample *sample = NULL;
    bool is_pair = string_is_one_of(name, "cov cor");
    SampledQuestion question =
        build_sampled_question(context, query, is_pair ? quantity->args[0] : quantity, &sample);
    if (question.quantity && is_pair)
        argument = build_sampled_question(context, query, quantity->args[1], &sample).quantity;
    return question.quantity ? answer_items(sample, question, name, argument) : NULL;
}
