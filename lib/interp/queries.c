#include "interp/queries.h"
#include "inference/exact/wishart_update.h"

#include "algebra/simplify.h"
#include "expr/evaluate.h"
#include "interp/distribution_reader.h"
#include "interp/evaluate.h"
#include "interp/expression_statement.h"
#include "interp/query_target.h"
#include "interp/sampled_queries.h"
#include "interp/statistics.h"
#include "query/answer_check.h"
#include "query/point_estimate.h"
#include "query/query.h"
#include "query/sampling.h"
#include "report/result_format.h"
#include "runtime/heap.h"
#include "runtime/metered_attempt.h"
#include "runtime/string_buffer.h"

#include <assert.h>

static Expr compute_query_median(const Distribution *dist, Expr quantity) {
    return dist_compute_quantile(dist, quantity, ex_fraction(1, 2));
}

static Expr compute_query_cdf(const Distribution *dist, Expr quantity, Expr x) {
    return dist_compute_probability(dist, ex_less_equal(quantity, x));
}

static Expr compute_query_survival(const Distribution *dist, Expr quantity, Expr x) {
    return dist_compute_probability(dist, ex_less(x, quantity));
}

typedef enum { ARGUMENT_NONE, ARGUMENT_NUMBER, ARGUMENT_LEVEL, ARGUMENT_QUANTITY } ArgumentKind;

typedef struct {
    const char *name;
    ArgumentKind argument;
    AnswerKind answer;
    Expr (*unary)(const Distribution *dist, Expr quantity);
    Expr (*binary)(const Distribution *dist, Expr quantity, Expr argument);
    const char *example;
} QueryKind;

static const QueryKind query_kinds[] = {
    {"mean", ARGUMENT_NONE, ANSWER_LOCATION, dist_compute_mean, NULL, "mean(theta)"},
    {"E", ARGUMENT_NONE, ANSWER_LOCATION, dist_compute_mean, NULL, "E[theta]"},
    {"var", ARGUMENT_NONE, ANSWER_NONNEGATIVE, dist_compute_variance, NULL, "var(theta)"},
    {"Var", ARGUMENT_NONE, ANSWER_NONNEGATIVE, dist_compute_variance, NULL, "Var(theta)"},
    {"sd", ARGUMENT_NONE, ANSWER_NONNEGATIVE, dist_compute_sd, NULL, "sd(theta)"},
    {"mode", ARGUMENT_NONE, ANSWER_LOCATION, dist_compute_mode, NULL, "mode(theta)"},
    {"median", ARGUMENT_NONE, ANSWER_LOCATION, compute_query_median, NULL, "median(theta)"},
    {"P", ARGUMENT_NONE, ANSWER_PROBABILITY, dist_compute_probability, NULL, "P(theta < 1/2)"},
    {"Pr", ARGUMENT_NONE, ANSWER_PROBABILITY, dist_compute_probability, NULL, "Pr(theta < 1/2)"},
    {"quantile", ARGUMENT_NUMBER, ANSWER_LOCATION, NULL, dist_compute_quantile,
     "quantile(theta, 0.9)"},
    {"interval", ARGUMENT_LEVEL, ANSWER_INTERVAL, NULL, dist_compute_interval,
     "interval(theta, 0.95)"},
    {"hpd", ARGUMENT_LEVEL, ANSWER_INTERVAL, NULL, dist_compute_hpd, "hpd(theta, 0.95)"},
    {"pdf", ARGUMENT_NUMBER, ANSWER_NONNEGATIVE, NULL, dist_compute_pdf, "pdf(theta, 0.5)"},
    {"pmf", ARGUMENT_NUMBER, ANSWER_NONNEGATIVE, NULL, dist_compute_pdf, "pmf(new(y), 3)"},
    {"cdf", ARGUMENT_NUMBER, ANSWER_PROBABILITY, NULL, compute_query_cdf, "cdf(theta, 0.5)"},
    {"sf", ARGUMENT_NUMBER, ANSWER_PROBABILITY, NULL, compute_query_survival, "sf(theta, 0.5)"},
    {"cov", ARGUMENT_QUANTITY, ANSWER_REAL, NULL, dist_compute_covariance, "cov(a, b)"},
    {"cor", ARGUMENT_QUANTITY, ANSWER_CORRELATION, NULL, dist_compute_correlation, "cor(a, b)"},
    {"new", ARGUMENT_NONE, ANSWER_REAL, NULL, NULL, "new(y)"},
    {"replicate", ARGUMENT_NONE, ANSWER_REAL, NULL, NULL, "replicate(y)"},
    {"marginal", ARGUMENT_NONE, ANSWER_NONNEGATIVE, NULL, NULL, "marginal(y)"},
    {"bayes_factor", ARGUMENT_NONE, ANSWER_NONNEGATIVE, NULL, NULL, "bayes_factor(theta < 1/2)"},
};

static const QueryKind *find_query_kind(const AstNode *node) {
    bool is_call_or_index = node->kind == AST_CALL || node->kind == AST_INDEX;
    for (int i = 0; is_call_or_index && i < LENGTH(query_kinds); i++)
        if (string_equals(query_kinds[i].name, node->text))
            return &query_kinds[i];
    return NULL;
}

bool has_query_name(const AstNode *node) {
    return find_query_kind(node) != NULL;
}

// A query call with its target evaluated, and its second `argument` if it has one.
typedef struct {
    const QueryKind *kind;
    Query *query;
    Expr argument;
} ParsedQuery;

// Returns whether `name` may label the second argument of `kind`.
static bool is_argument_name(const QueryKind *kind, const char *name) {
    bool is_probability = kind->argument == ARGUMENT_LEVEL || kind->binary == dist_compute_quantile;
    return string_is_one_of(name,
                            is_probability ? "p prob probs probability level" : "x q at value");
}

static Expr evaluate_query_argument(Context *context, const QueryKind *kind, const AstNode *node) {
    const char *name = get_argument_name(node);
    if (name && !is_argument_name(kind, name)) {
        set_error_at(node->start, "`%s` has no argument called `%s`.", kind->name, name);
        return set_error_hint("Write it as in `%s`.", kind->example);
    }
    Expr value = evaluate_node(context, name ? node->children[1] : node);
    if (ex_is_condition(value))
        return set_error_at(node->start, "A number is needed here, not a condition.");
    bool is_point = is_argument_name(kind, "x");
    if (value && !is_point && has_random_parameter(context->state.model, value))
        return set_error_at(node->start, "The probability in `%s` cannot depend on a parameter.",
                            kind->name);
    return value;
}

// Returns whether `node`, the last argument of interval(θ | y, ...), is a condition, not a level.
static bool is_condition_argument(const Context *context, const QueryKind *kind,
                                  const AstNode *node) {
    const Model *model = context->state.model;
    const char *name = get_argument_name(node);
    if (name)
        return model_resolve_name(model, name) || !is_argument_name(kind, name);
    const AstNode *first = find_first_name_node(node);
    return (node->kind == AST_OPERATOR &&
            string_is_one_of(node->text, "= != < <= > >= and or not")) ||
           ast_matches(node, AST_NAME, "prior") ||
           (first && (model_find_likelihood(model, first->text) ||
                      model_find_base_parameter(model, ex_symbol(first->text))));
}

// Builds the node [a, b] | y for cov(a, b | y).
static const AstNode *build_pair_node(const AstNode *first, const AstNode *second) {
    if (second->kind != AST_GIVEN)
        return ast_join(AST_LIST, "[", first, second);
    const AstNode *list = ast_join(AST_LIST, "[", first, second->children[0]);
    return ast_join(AST_GIVEN, "|", list, second->children[1]);
}

static bool build_parsed_query(Context *context, const AstNode *call, ParsedQuery *parsed) {
    const QueryKind *kind = parsed->kind;
    assert(kind);
    const AstNode *const *args = call->children;
    int count = call->count;
    bool is_pair = kind->argument == ARGUMENT_QUANTITY;
    // In interval(θ, 0.9 | prior) the condition applies to θ.
    const AstNode *last = count > 1 ? args[count - 1] : call;
    bool has_trailing_condition = !is_pair && last->kind == AST_GIVEN;
    bool has_default_level = kind->argument == ARGUMENT_LEVEL &&
                             (count == 1 || (count > 1 && args[0]->kind == AST_GIVEN &&
                                             is_condition_argument(context, kind, last)));
    int required_count = kind->argument == ARGUMENT_NONE || has_default_level ? 1 : 2;
    bool has_condition = count >= required_count && args[is_pair]->kind == AST_GIVEN;
    if (count < required_count || (count > required_count && !has_condition) ||
        (has_trailing_condition && required_count == 1)) {
        set_error_at(call->start, "`%s` cannot be used with these arguments.", kind->name);
        set_error_hint("Write it as in `%s`.", kind->example);
        return false;
    }
    const AstNode *target = is_pair ? build_pair_node(args[0], args[1]) : args[0];
    if (has_trailing_condition) {
        target = ast_join(AST_GIVEN, "|", target, last->children[1]);
        last = last->children[0];
    }
    if (target)
        parsed->query = build_query(context, target, count - required_count, args + 1 + is_pair,
                                    string_equals(kind->name, "E"));
    if (parsed->query && kind->argument != ARGUMENT_NONE && !is_pair)
        parsed->argument = required_count == 1 ? ex_fraction(19, 20)
                                               : evaluate_query_argument(context, kind, last);
    return parsed->query && !has_error();
}

static bool require_event(const QueryKind *kind, const AstNode *call, const Query *query) {
    if (query->has_nested_query && ex_is_closed(query->quantity))
        return set_error_at(
            call->start,
            "The answer to the inner query is a constant, so nothing in this event is random.");
    if (ex_is_condition(query->quantity))
        return true;
    set_error_at(call->start, "`%s` needs an event, which is true or false.", call->text);
    return set_error_hint("Write it as in `%s`.", kind->example);
}

// Returns the maximiser of the joint density of the parameters in `list`.
static Expr compute_joint_mode(const Distribution *dist, Expr list) {
    ExprList all = dist_get_symbols(dist), items = {list->count, (Expr *)list->args};
    ExprList others = exprs_subtract(all, items), symbols = exprs_subtract(all, others);
    bool complete = symbols.count > 0 && !exprs_select_used(others, list).count;
    if (complete && symbols.count < all.count && !(dist = dist_marginalize(dist, symbols, NULL)))
        return NULL;
    if (!complete || !dist->kernel)
        return set_error(
            "The mode of a list is a joint mode, so the list must be of parameters that "
            "have a density.");
    symbols = dist_get_symbols(dist);
    PointEstimate optimum;
    if (!find_point_estimate(build_expanded_log(dist->kernel, dist->assumptions), dist->dimension,
                             dist->variables, dist->assumptions, "density", NULL, &optimum) ||
        !require_global_maximum(&optimum, "density"))
        return NULL;
    return optimum.is_tied
               ? set_undefined_error("The density has more than one global maximum.")
               : ex_substitute_all(list, symbols.count, symbols.items, optimum.maximiser->args);
}

// Returns whether the answer to `kind` is a function of expectations.
static bool is_expectation(const QueryKind *kind) {
    return kind->answer == ANSWER_PROBABILITY || kind->unary == dist_compute_mean ||
           kind->unary == dist_compute_variance || kind->unary == dist_compute_sd;
}

// Evaluates a query conditional on an `event` that is not a truncation to one interval.
static Expr query_by_expectations(const QueryKind *kind, const Distribution *dist, Expr quantity,
                                  Expr argument, Expr event) {
    if (kind->unary == dist_compute_probability || kind->unary == dist_compute_mean)
        return compute_conditional_mean(dist, quantity, event);
    quantity = ex_is_condition(quantity) ? create_indicator(quantity) : quantity;
    if (kind->binary == compute_query_cdf)
        return compute_conditional_mean(dist, ex_less_equal(quantity, argument), event);
    if (kind->binary == compute_query_survival)
        return compute_conditional_mean(dist, ex_less(argument, quantity), event);

    Expr variance = compute_conditional_variance(dist, quantity, event);
    return variance && kind->unary == dist_compute_sd ? ex_sqrt(variance) : variance;
}

// Evaluates a query about a quantity that is not a list, or the joint mode of one that is.
static Expr compute_answer(const QueryKind *kind, const Distribution *dist, Expr quantity,
                           Expr argument, Expr event) {
    if (event != ex_bool(true)) {
        Expr target = kind->argument == ARGUMENT_QUANTITY ? ex_list(2, (Expr[]){quantity, argument})
                                                          : quantity;
        const Distribution *conditional =
            kind->unary == dist_compute_probability ? NULL : truncate_to_event(dist, event, target);
        if (!conditional && is_expectation(kind))
            return query_by_expectations(kind, dist, quantity, argument, event);
        if (!conditional && compute_conditional_mean(dist, ex_int(1), event))
            conditional = update_by_event(dist, event, target);
        if (!conditional)
            return set_unable_error("Conditional on such an event, priori can compute only means, "
                                    "variances and probabilities.");
        dist = conditional;
    }
    if (ex_is_call(quantity, FN_LIST))
        return compute_joint_mode(dist, quantity);
    if (!require_defined(dist, quantity) || (argument && !require_defined(dist, argument)))
        return NULL;
    if (ex_is_condition(quantity) && kind->unary != dist_compute_probability &&
        kind->unary != dist_compute_mean)
        quantity = create_indicator(quantity);
    return kind->unary ? kind->unary(dist, quantity) : kind->binary(dist, quantity, argument);
}

// Answers a query item by item. Every answer about a distribution is checked here.
static Expr query_distribution(const Model *model, const QueryKind *kind, const Distribution *dist,
                               Expr quantity, Expr argument, Expr event) {
    if (kind->unary == dist_compute_mode && quantity && ex_is_call(quantity, FN_LIST)) {
        Expr mode = compute_answer(kind, dist, quantity, argument, event);
        for (int i = 0; mode && i < mode->count; i++)
            if (!check_answer(mode->args[i], kind->answer, dist, quantity->args[i],
                              model->assumptions))
                return NULL;
        return mode;
    }
    Expr list = ex_is_call(quantity, FN_LIST) ? quantity : argument;
    if (list && ex_is_call(list, FN_LIST)) {
        ExprList results = {0};
        for (int i = 0; i < list->count && !has_error(); i++)
            exprs_add(&results, query_distribution(
                                    model, kind, dist, list == quantity ? list->args[i] : quantity,
                                    list == quantity ? argument : list->args[i], event));
        return has_error() ? NULL : exprs_to_expr(results);
    }
    // In cdf(θ, θ) the second θ is the argument of the function, not the random variable.
    if (kind->argument == ARGUMENT_NUMBER &&
        ex_contains_any(argument, exprs_select_used(dist_get_symbols(dist), quantity))) {
        Expr x = ex_dummy_symbol("x");
        Expr value = query_distribution(model, kind, dist, quantity, x, event);
        return canonicalize_result(ex_substitute(value, x, argument), NULL);
    }
    const Assumptions *assumptions = model->assumptions;
    if (kind->argument == ARGUMENT_LEVEL || kind->binary == dist_compute_quantile)
        assumptions = assumptions_add(assumptions, range_to_condition(make_unit_range(), argument));
    return check_answer(compute_answer(kind, dist, quantity, argument, event), kind->answer, dist,
                        quantity, assumptions);
}

// Returns the observed values if `call` is the median or a quantile of a sample or list, otherwise
// NULL.
static Expr match_observed_list(Context *context, const AstNode *call, const ParsedQuery *parsed) {
    Expr e = bind_elements(context->state.model, parsed->query->quantity);
    if (parsed->query->replicate_count > 0 ||
        (parsed->kind->unary != compute_query_median &&
         parsed->kind->binary != dist_compute_quantile) ||
        call->children[0]->kind == AST_GIVEN ||
        !(ex_is_call(e, FN_LIST) || e->flags & CONTAINS_INDEXED))
        return NULL;
    Expr column = model_bind_data(context->state.model, e);
    if (ex_is_kind(column, EX_COLUMN) && !column->column->exact)
        return column;
    Expr list = compute_display_value(context, call, e);
    if (list && list->flags & CONTAINS_INDEXED && parsed->query->sampling)
        return set_error_at(call->start,
                            "`%s` is found from observed values, and has no formula in the data.",
                            ast_get_source(call));
    return ex_is_call(list, FN_LIST) && ex_is_closed(list) ? list : NULL;
}

// Returns the two lists of values if `call` is cov or cor of observed data, otherwise NULL.
static Expr match_observed_pair(Context *context, const AstNode *call, const ParsedQuery *parsed) {
    const Model *model = context->state.model;
    Expr pair = bind_elements(model, parsed->query->quantity);
    if (parsed->kind->argument != ARGUMENT_QUANTITY || call->children[1]->kind == AST_GIVEN ||
        !ex_is_call(pair, FN_LIST))
        return NULL;
    Expr lists[2];
    for (int i = 0; i < 2; i++) {
        Expr bound = model_bind_data(model, pair->args[i]);
        if (ex_find_symbols(bound).count > 0 ||
            !(ex_is_call(bound, FN_LIST) || bound->flags & CONTAINS_INDEXED))
            return NULL;
        lists[i] = compute_display_value(context, call, pair->args[i]);
    }
    return lists[0] && lists[1] ? ex_list(2, lists) : NULL;
}

static Expr compute_sampling_moment(Context *context, const ParsedQuery *parsed) {
    const Query *query = parsed->query;
    const Model *model = context->state.model;
    bool is_mean = parsed->kind->unary == dist_compute_mean;
    if (!query->sampling || query->event != ex_bool(true) ||
        find_sample_elements(model, query->quantity).count > 0 ||
        !(is_mean || parsed->kind->unary == dist_compute_variance))
        return NULL;
    Expr mean = compute_polynomial_mean(model, query->quantity);
    Expr square = is_mean ? mean : compute_polynomial_mean(model, ex_powi(query->quantity, 2));
    if (!mean || !square || (!is_mean && mean->flags & CONTAINS_INFINITY))
        return NULL;
    Expr value = is_mean ? mean : ex_sub(square, ex_powi(mean, 2));
    value = canonicalize_result(query_bind_values(context, query, value), model->assumptions);
    return check_answer(value, parsed->kind->answer, NULL, query->quantity, model->assumptions);
}

Query *parse_query_call(Context *context, const AstNode *node, Expr *argument) {
    ParsedQuery parsed = {.kind = find_query_kind(node)};
    if (!build_parsed_query(context, node, &parsed))
        return NULL;
    *argument = parsed.argument ? query_bind_values(context, parsed.query, parsed.argument) : NULL;
    return parsed.query;
}

// Records in the enclosing query that `parsed` is nested in its quantity.
static void record_nested_query(const Context *context, const ParsedQuery *parsed) {
    Query *outer = context->query;
    if (!outer || outer->quantity)
        return;
    outer->has_nested_query = true;
    ExprList symbols = ex_find_symbols(parsed->query->quantity);
    Observation observation;
    for (int i = 0;
         i < symbols.count && string_is_one_of(parsed->kind->name, "mean var sd median quantile");
         i++)
        if (query_find_predictive(parsed->query, symbols.items[i]) ||
            (parsed->query->sampling &&
             match_observation(context->state.model, symbols.items[i], &observation)))
            exprs_add(&outer->nested_targets, symbols.items[i]);
}

static Expr answer_without_sampling(Context *context, const ParsedQuery *parsed, Expr argument) {
    const Model *model = context->state.model;
    const Query *query = parsed->query;
    const Distribution *dist = query_build_distribution(context, parsed->query);
    if (!dist)
        return NULL;
    if (parsed->kind->argument == ARGUMENT_QUANTITY)
        return query_distribution(model, parsed->kind, dist, query->quantity->args[0],
                                  query->quantity->args[1], query->event);
    return query_distribution(model, parsed->kind, dist, query->quantity, argument, query->event);
}

// Samples what closed forms and quadrature do not answer within a part of the budget. If sampling
// fails too, they get the remainder, and their error stands.
static Expr answer_by_any_method(Context *context, const ParsedQuery *parsed, Expr argument) {
    enum { ATTEMPT_BUDGET = 3000000 }; // about a second
    const Model *model = context->state.model;
    Query query = *parsed->query;
    const char *name = parsed->kind->name;
    if (!is_sampling_enabled(context) || !can_sample_query(context, &query))
        return answer_without_sampling(context, parsed, argument);
    bool *is_sampled = get_sampled_flag();
    if (*is_sampled || (model_is_sampled(model) && !derive_wishart_posterior(model, NULL).matrix))
        return answer_by_sampling(context, &query, name, query.quantity, argument);
    if (has_error())
        return NULL;
    long outer_limit = budget_begin_metered_attempt(ATTEMPT_BUDGET, true);
    Expr value = answer_without_sampling(context, parsed, argument);
    bool is_complete = budget_end_metered_attempt(outer_limit);
    Error error = *error_get_current();
    if ((value && is_complete) || !error_recover())
        return has_error() ? NULL : value;
    value = answer_by_sampling(context, &query, name, query.quantity, argument);
    *is_sampled = value != NULL;
    if (value || (is_complete && !error.kind) || !error_recover_from(ERRORS_REJECTED))
        return value;
    error_restore(error);
    *parsed->query = query;
    return is_complete ? NULL : answer_without_sampling(context, parsed, argument);
}

Expr evaluate_query(Context *context, const AstNode *node) {
    if (string_equals(node->text, "replicate"))
        return evaluate_replicate_call(context, node);
    if (string_equals(node->text, "new"))
        return evaluate_new_call(context, node);
    if (string_equals(node->text, "marginal"))
        return evaluate_marginal_call(context, node);
    ParsedQuery parsed = {.kind = find_query_kind(node)};
    if (!build_parsed_query(context, node, &parsed))
        return NULL;
    const QueryKind *kind = parsed.kind;
    Query *query = parsed.query;
    const Model *model = context->state.model;
    query->is_mean = kind->unary == dist_compute_mean;
    record_nested_query(context, &parsed);
    bool is_factor = string_equals(kind->name, "bayes_factor");
    if ((is_factor || kind->unary == dist_compute_probability) && !require_event(kind, node, query))
        return NULL;
    if (is_factor)
        return check_answer(evaluate_bayes_factor(context, query), kind->answer, NULL, NULL,
                            model->assumptions);
    Expr argument = parsed.argument ? query_bind_values(context, query, parsed.argument) : NULL;
    Expr list = match_observed_list(context, node, &parsed);
    if (list)
        return compute_list_quantile(list, argument ? argument : ex_fraction(1, 2));
    Expr pair = match_observed_pair(context, node, &parsed);
    if (pair)
        return compute_list_association(pair->args[0], pair->args[1],
                                        kind->binary == dist_compute_correlation);
    if (ex_is_call(query->quantity, FN_LIST) && ex_is_closed(query->quantity))
        return set_error_at(node->start,
                            "`%s` requires a distribution, and this is a list of numbers.",
                            kind->name);
    Expr moment = has_error() ? NULL : compute_sampling_moment(context, &parsed);
    return moment || has_error() ? moment : answer_by_any_method(context, &parsed, argument);
}

static const Message *format_query_label(Context *context, const AstNode *call,
                                         const ParsedQuery *parsed) {
    const QueryKind *kind = parsed->kind;
    const Query *query = parsed->query;
    const Message *condition =
        query->condition_label ? format_message(" | %p", query->condition_label) : NULL;
    const Message *target = query->quantity_label;
    Expr x = parsed->argument;
    if (string_equals(kind->name, "bayes_factor"))
        return format_message("Bayes factor for %p against its complement%s", target,
                              is_density_ratio(context, query) ? " (Savage–Dickey density ratio)"
                                                               : "");
    if (match_observed_list(context, call, parsed) || match_observed_pair(context, call, parsed))
        return format_message("%s", ast_get_source(call));
    if (kind->unary == dist_compute_mean)
        return format_message("$E[$%p%p$]$", target, condition);
    if (kind->argument == ARGUMENT_QUANTITY)
        return format_message("%s($%m$, $%m$%p)", kind->name, query->quantity->args[0],
                              query->quantity->args[1], condition);
    if (kind->argument == ARGUMENT_LEVEL && ex_is_closed(x) && !ex_is_call(x, FN_LIST))
        return format_message(kind->binary == dist_compute_hpd
                                  ? "%g%% highest-density region of %p%p"
                                  : "%g%% equal-tailed interval of %p%p",
                              100 * ex_evaluate(x), target, condition);
    if (!x)
        return format_message("%s(%p%p)", kind->name, target, condition);
    const Message *point =
        ex_is_kind(x, EX_NUMBER) ? format_message("%g", ex_evaluate(x)) : format_message("$%m$", x);
    return format_message("%s(%p%p, %p)", kind->name, target, condition, point);
}

// Formats `intervals` as "[0, 0.4] and [0.6, 1]", since a list of lists would look like a matrix.
static const Message *format_interval_union(Expr intervals) {
    const Message *list = NULL;
    for (int i = 0; i < intervals->count; i++)
        list = message_join(list, " and ",
                            format_message("[%p, %p]",
                                           format_decimal_or_expr(intervals->args[i]->args[0]),
                                           format_decimal_or_expr(intervals->args[i]->args[1])));
    return list;
}

void report_query_result(Context *context, const AstNode *node, Expr value) {
    Report *report = context->report;
    ParsedQuery parsed = {.kind = find_query_kind(node)};
    if (string_equals(node->text, "marginal")) {
        report_add_result(report, "%p",
                          format_labeled_value(format_marginal_label(context, node), value));
        return;
    }
    if (!build_parsed_query(context, node, &parsed))
        return;
    const Message *label = format_query_label(context, node, &parsed);
    bool has_multiple = ex_is_call(value, FN_LIST) && value->count > 1 &&
                        !ex_is_call(parsed.query->quantity, FN_LIST) &&
                        !ex_is_call(parsed.argument, FN_LIST);
    if (has_multiple && parsed.kind->binary == dist_compute_hpd &&
        ex_is_call(value->args[0], FN_LIST))
        report_add_result(report, "%p: %p", label, format_interval_union(value));
    else
        report_add_result(report, "%p", format_labeled_value(label, value));
    if (has_multiple && parsed.kind->unary == dist_compute_mode)
        report_add_note(report, "These values tie: each is a mode.");
}
