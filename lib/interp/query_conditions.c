// Evaluates the conditions after the bar of a query. Each one is recorded in the Query or refused.
#include "interp/query_target.h"

#include "algebra/sign.h"
#include "expr/lists.h"
#include "interp/evaluate.h"
#include "query/sampling.h"
#include "runtime/string_buffer.h"

#include <string.h>

enum { MAX_HYPOTHETICAL_VALUES = 1000 };

// A condition LEFT = RIGHT, with its sides evaluated.
typedef struct {
    const AstNode *node; // of the left side
    Expr left, right;
} Equation;

static bool has_point_masses(const Distribution *dist) {
    for (int i = 0; i < dist_count_components(dist); i++)
        if (has_point_masses(dist->components[i].dist))
            return true;
    return dist->kind == DIST_POINT || dist->variables[dist->dimension - 1].range.is_integer;
}

static bool has_predictive(const Query *query, Expr e) {
    ExprList symbols = ex_find_all_symbols(e);
    for (int i = 0; i < symbols.count; i++)
        if (query_find_predictive(query, symbols.items[i]) ||
            query_find_replicate(query, symbols.items[i]))
            return true;
    return false;
}

const Likelihood *find_summary_likelihood(const Model *model, Expr e) {
    ExprList symbols = ex_find_all_symbols(e);
    const Likelihood *likelihood = find_sampled_likelihood(model, e);
    for (int i = 0; !likelihood && ex_contains_call(e, FN_SUM) && i < symbols.count; i++)
        likelihood = find_likelihood_by_variable(model, symbols.items[i]->name);
    return likelihood;
}

static bool has_data(const Model *model, Expr e) {
    return find_summary_likelihood(model, e) || find_sample_elements(model, e).count > 0;
}

static bool is_parameter(const Model *model, Expr e) {
    return ex_is_kind(e, EX_SYMBOL) &&
           (model_find_parameter(model, e) || has_random_parameter(model, e));
}

// Returns the parameter that `e` is, or is a one-to-one power of, as sigma^2 is of sigma; or NULL.
static Expr match_parameter(const Model *model, Expr e) {
    Expr base = ex_get_base(e);
    bool is_one_to_one = base == e || (ex_is_kind(ex_get_exponent(e), EX_NUMBER) &&
                                       is_positive(base, model->assumptions));
    return is_one_to_one && is_parameter(model, base) ? base : NULL;
}

static bool add_observed_value(Query *query, const AstNode *node, Expr symbol, Expr value) {
    if (exprs_has(query->observed, symbol))
        return set_error_at(node->start, "$%m$ is conditioned on twice.", symbol);
    exprs_add(&query->observed, symbol);
    exprs_add(&query->observed_values, value);
    return true;
}

// Records that the sample size `size` is `value`.
static bool assign_size(Query *query, const AstNode *node, Expr size, Expr value) {
    Expr earlier = ex_substitute_list(size, query->symbols, query->values);
    if (earlier != size)
        return earlier == value ||
               set_error_at(node->start, "The sample size $%m$ cannot be both $%m$ and $%m$.", size,
                            earlier, value);
    exprs_add(&query->symbols, size);
    exprs_add(&query->values, value);
    return true;
}

static Expr create_element(Expr y, int index) {
    return ex_symbol(string_format("%s[%d]", y->name, index));
}

// Records y = 3 or y = [3, 1, 4] as the first observations of the sample y.
static bool add_hypothetical_sample(Query *query, const Likelihood *likelihood, Equation equation) {
    bool is_list = ex_is_call(equation.right, FN_LIST);
    int count = is_list ? equation.right->count : 1;
    if (count == 0)
        return set_error_at(equation.node->start, "The list is empty.");
    if (count > MAX_HYPOTHETICAL_VALUES)
        return set_limit_error("A condition may list at most %d values.", MAX_HYPOTHETICAL_VALUES);
    for (int i = 0; i < count; i++)
        if (!add_observed_value(query, equation.node, create_element(equation.left, i + 1),
                                is_list ? equation.right->args[i] : equation.right))
            return false;
    return likelihood->observations ||
           assign_size(query, equation.node, likelihood->size, ex_int(count));
}

// Records `equation`, whose left side is about the data only and whose right side is constant.
// Returns false if it is an ordinary event, or on error.
static bool add_data_equation(const Model *model, Query *query, Equation equation) {
    const Likelihood *likelihood = find_sampled_likelihood(model, equation.left);
    Observation observation;
    bool is_variable = likelihood && equation.left == likelihood->variable;
    if (is_variable && likelihood->observations && !ex_is_call(equation.right, FN_LIST) &&
        model_bind_data(model, equation.left) != equation.right) {
        set_error("$%m = %m$ is not what has been observed.", equation.left, equation.right);
        return set_error_hint("Give data with `observe`; `undo` removes them.");
    }
    if (is_variable && ex_is_indexed(equation.left))
        return add_hypothetical_sample(query, likelihood, equation);
    if (ex_is_call(equation.right, FN_LIST))
        return false;
    if (match_observation(model, equation.left, &observation))
        return add_observed_value(query, equation.node, equation.left, equation.right);
    if (!(equation.left->flags & CONTAINS_REDUCTION) || has_data(model, query->quantity) ||
        find_sample_elements(model, equation.left).count > 0)
        return false;
    exprs_add(&query->summaries, equation.left);
    exprs_add(&query->totals, equation.right);
    return true;
}

// Records `equation` if it gives a value to a parameter, a constant or an observation. Returns
// false if it is an ordinary event, or on error.
static bool add_equation(const Model *model, Query *query, Equation equation) {
    Expr left = equation.left, parameter = match_parameter(model, left);
    bool is_data = has_data(model, left);
    if (!is_data)
        equation.right = bind_observations(model, equation.right);
    Expr right = equation.right;
    if ((has_random_parameter(model, right) && !(query->sampling && parameter)) ||
        has_predictive(query, right) || find_sample_elements(model, right).count > 0 ||
        (is_data && has_data(model, right)) || (left != right && ex_contains(right, left)))
        return false;
    if (is_data && !has_random_parameter(model, left) && !has_predictive(query, left))
        return add_data_equation(model, query, equation);
    if (!ex_is_call(right, FN_LIST) &&
        (ex_is_call(left, FN_COUNT) || model_is_sample_size(model, left)))
        return assign_size(query, equation.node, left, right);
    if (ex_is_call(right, FN_LIST) || !(parameter || ex_is_kind(left, EX_SYMBOL)))
        return false;
    const Distribution *predictive = query_find_predictive(query, left);
    if (predictive || has_predictive(query, left))
        return predictive && predictive->variables[0].symbol == left &&
               predictive->dimension == 1 && add_observed_value(query, equation.node, left, right);
    const Prior *prior = parameter ? model_find_prior(model, parameter) : NULL;
    if (prior && !query->sampling && has_point_masses(prior->dist))
        return false;
    if (parameter)
        exprs_add_unique(&query->fixed, parameter);
    else if (!strchr(left->name, '[') && !require_model_name(model, left, query->quantity))
        return set_error_position(equation.node->start);
    return assign_value(equation.node, left, right, &query->symbols, &query->values);
}

static bool report_invalid_condition(const AstNode *node) {
    set_error_at(node->start, "`%s` is not a valid condition.", ast_get_source(node));
    return set_error_hint(
        "After the bar, write `prior`, the name of the data, a parameter or an event.");
}

// Records that the query is conditional on the value of `e`, whatever it is.
static bool add_named_variable(const Model *model, Query *query, const AstNode *node, Expr e) {
    Expr parameter = match_parameter(model, e);
    Observation observation;
    if (parameter) {
        exprs_add_unique(&query->fixed, parameter);
        return true;
    }
    if (query_find_predictive(query, e) && query_find_predictive(query, e)->dimension == 1)
        return add_observed_value(query, node, e, e);
    // An observed statistic, such as mean(y), is a summary with its observed value.
    Expr value = model_bind_data(model, e);
    if (e->flags & CONTAINS_REDUCTION && ex_is_closed(value) && has_data(model, e) &&
        add_data_equation(model, query, (Equation){node, e, value}))
        return true;
    if (!match_observation(model, e, &observation))
        return report_invalid_condition(node);
    if (observation.value || !observation.batch)
        return add_observed_value(query, node, e, observation.value ? observation.value : e);
    if (observation.batch->kind != BATCH_CENSORED)
        return set_error_at(node->start, "The value of $%m$ is not known: it is part of a summary.",
                            e);
    Range region = batch_substitute_range(observation.batch, observation.batch->region);
    query->event = ex_and(query->event, range_to_condition(region, e));
    return true;
}

static bool add_query_condition(Context *context, Query *query, const AstNode *node) {
    const Model *model = context->state.model;
    bool is_equation = ast_matches(node, AST_OPERATOR, "=");
    Expr sides[2] = {0};
    for (int i = 0; is_equation && i < 2; i++)
        if (!(sides[i] = evaluate_node(context, node->children[i])))
            return false;
    Expr e = evaluate_node(context, node);
    if (!e)
        return false;
    bool has_list = is_equation && ex_is_call(e, FN_LIST);
    query->condition_label = message_join(query->condition_label, ", ",
                                          has_list ? format_message("$%m = %m$", sides[0], sides[1])
                                                   : format_message("$%m$", e));
    int left = is_equation && ex_is_closed(sides[0]);
    if (is_equation &&
        (add_equation(model, query, (Equation){node->children[left], sides[left], sides[!left]}) ||
         has_error()))
        return !has_error();
    // The last element of a probability vector is determined by the others.
    bool is_list = ex_is_call(e, FN_LIST);
    int count = is_list ? e->count - (node->kind == AST_NAME && e->count &&
                                      ex_get_last_argument(e)->kind == EX_ADD)
                        : 1;
    for (int i = 0; i < count; i++) {
        Expr item = is_list ? e->args[i] : e;
        if (ex_is_condition(item))
            query->event = ex_and(query->event, item);
        else if (!add_named_variable(model, query, node, item))
            return false;
    }
    return count > 0 || report_invalid_condition(node);
}

bool query_add_condition(Context *context, Query *query, const AstNode *node) {
    const Model *model = context->state.model;
    if (ast_matches(node, AST_OPERATOR, "and"))
        return query_add_condition(context, query, node->children[0]) &&
               query_add_condition(context, query, node->children[1]);
    bool is_name = node->kind == AST_NAME || has_observation_index(node);
    const Likelihood *likelihood = is_name ? find_likelihood_by_variable(model, node->text) : NULL;
    if (ast_matches(node, AST_NAME, "prior"))
        query->given_prior = true;
    else if (likelihood)
        exprs_add_unique(&query->samples, likelihood->variable);
    else if (is_name && string_is_one_of(node->text, "data posterior"))
        query->given_data = true;
    else if (is_name && model_find_likelihood(model, node->text))
        query->given_covariates = true;
    else
        return add_query_condition(context, query, node);
    if (query->given_prior && (query->given_data || query->samples.count > 0))
        return set_error_at(node->start, "A query uses the prior or the posterior, not both.");
    return true;
}

ExprList query_find_named_data(const Model *model, const Query *query) {
    ExprList named = {0}, conjuncts = ex_get_conjuncts(query->event);
    exprs_add_missing(&named, query->samples);
    exprs_add_missing(&named, query->summaries);
    for (int i = 0; i < query->observed.count; i++)
        if (has_data(model, query->observed.items[i]))
            exprs_add(&named, query->observed.items[i]);
    for (int i = 0; i < conjuncts.count; i++) {
        Expr event = conjuncts.items[i];
        if (has_data(model, event) && !has_random_parameter(model, event) &&
            !has_predictive(query, event))
            exprs_add(&named, event);
    }
    return named;
}

bool query_uses_sample(const Model *model, const Query *query, const Likelihood *likelihood) {
    if (query->sampling || query->given_prior)
        return false;
    if (exprs_has(query->samples, likelihood->variable))
        return true;
    if (query->given_data)
        return is_likelihood_active(model, likelihood);
    return likelihood->observations && !query->names_data;
}
