#include "interp/evaluate.h"

#include "algebra/matrix.h"
#include "distribution/multivariate.h"
#include "distribution/transformed_parameter.h"
#include "interp/calculus.h"
#include "interp/declare.h"
#include "interp/distribution_reader.h"
#include "interp/extremum.h"
#include "interp/indexed_sum.h"
#include "interp/multivariate_call.h"
#include "interp/queries.h"
#include "interp/statistics.h"
#include "query/observation.h"
#include "runtime/string_buffer.h"
#include "syntax/builtins.h"
#include "syntax/lower.h"

typedef struct {
    Context *context;
    const NameBinding *variables;
} EvaluationEnvironment;

Expr resolve_name(const Context *context, const char *name) {
    const Model *model = context->state.model;
    Expr model_value = model_resolve_name(model, name);
    // A parameter or observed variable shadows an earlier `let`; a constant such as n does not.
    bool declared = model_value &&
                    (model_value != ex_symbol(name) || model_find_parameter(model, model_value) ||
                     model_find_likelihood(model, name));
    Expr bound = declared ? NULL : binding_find(context->state.bindings, name);
    if (bound || model_value)
        return bound ? bound : model_value;
    return assumptions_has_symbol(model->assumed, ex_symbol(name)) ? ex_symbol(name) : NULL;
}

static bool has_name(const void *data, NameKind kind, const char *name) {
    const Context *context = data;
    const Model *model = context->state.model;
    switch (kind) {
    case NAME_DEFINED:
        return resolve_name(context, name);
    case NAME_OBSERVED:
        return model_find_likelihood(context->state.model, name);
    case NAME_INDEXED:
        return resolve_name(context, name) == ex_indexed_symbol(name);
    case NAME_PARAMETER:
        return model_find_base_parameter(model, ex_symbol(name));
    case NAME_REPARAMETERIZED:
        return model_find_base_parameter(model, ex_symbol(name)) &&
               !model_find_parameter(model, ex_symbol(name));
    case NAME_ASSIGNABLE:
        if (!model->likelihood_count)
            return find_provisional_data(context, string_equals(name, "n") ? NULL : name);
        return model_find_likelihood(model, name) || find_replaced_likelihood(context, name) ||
               (!model_find_base_parameter(model, ex_symbol(name)) &&
                (string_equals(name, "n") || model_resolve_name(model, name) == ex_symbol(name)));
    case NAME_FAMILY:
        return lookup_family(context, name);
    default:
        return is_family_name(name);
    }
}

ParseScope create_parse_scope(const Context *context) {
    const Model *model = context->state.model;
    ParseScope scope = {has_name, context, .macros = context->state.macros,
                        .has_data = model_has_data(model)};
    Expr parameter = model->parameter_count == 1 ? model->parameters[0].symbol : NULL;
    if (parameter && parameter == ex_symbol(parameter->name))
        scope.sole_parameter = parameter->name;
    const Likelihood *likelihood = model->likelihood_count == 1 ? model->likelihoods : NULL;
    if (likelihood && !likelihood->covariates.count &&
        !likelihood->dist->variables[0].range.is_integer)
        scope.censorable_variable = likelihood->variable->name;
    // The statement is parsed again once that declaration has become the likelihood.
    const AstNode *provisional = find_provisional_data(context, NULL);
    if (provisional)
        scope.censorable_variable =
            find_first_name_node(ast_find_item(provisional, "targets"))->text;
    return scope;
}

const char *const *get_function_names(void) {
    static const char *const names[] = {
        "sum",       "prod",         "count",    "mean",     "var",    "sd",
        "mode",      "median",       "quantile", "interval", "hpd",    "pdf",
        "cdf",       "sf",           "new",      "marginal", "diff",   "limit",
        "integrate", "bayes_factor", "solve",    "simplify", "expand", "factor",
        "replicate", "maximize",     "minimize", "det",      NULL};
    return names;
}

bool is_function_name(const char *name) {
    for (const char *const *entry = get_function_names(); *entry; entry++)
        if (string_equals(*entry, name))
            return true;
    return false;
}

static Expr lookup_variable(const Scope *scope, const char *name) {
    const EvaluationEnvironment *environment = scope->data;
    Expr value = binding_find(environment->variables, name);
    return value ? value : resolve_name(environment->context, name);
}

static bool is_function_call(const Scope *scope, const AstNode *call) {
    const EvaluationEnvironment *environment = scope->data;
    return is_function_name(call->text) || (!binding_find(environment->variables, call->text) &&
                                            is_query(environment->context, call));
}

static Expr report_distribution_as_value(const AstNode *call) {
    set_error("`%s` is a distribution, and a value is needed here.", ast_get_source(call));
    if (string_equals(call->text, "Gamma") && call->count == 1)
        return set_error_hint("The gamma function is `gamma`, in lower case.");
    return set_error_hint("Use it in a query, as in `mean(%s)`, or declare `prior theta ~ %s`.",
                          ast_get_source(call), ast_get_source(call));
}

// Returns the value of a node such as y[2] if y is observed; otherwise NULL, with no error set. In
// a query, an observation remains a symbol, since the bar decides whether it is random.
static Expr evaluate_observed_row(const Scope *scope, const AstNode *node) {
    const EvaluationEnvironment *environment = scope->data;
    const Model *model = environment->context->state.model;
    const Likelihood *likelihood = model_find_likelihood(model, node->text);
    Expr name = lookup_variable(scope, node->text);
    long row = 0;
    if (node->count != 1 || has_observation_index(node) || !likelihood ||
        !likelihood->observations || binding_find(environment->variables, node->text) ||
        !ex_is_indexed(name) || (environment->context->query && name == likelihood->variable) ||
        !ex_to_long(model_bind_data(model, lower_expr(node->children[0], scope)), &row))
        return NULL;
    size_t count = likelihood->observations->rows;
    if (environment->context->query && row > (long)count)
        return NULL;
    if (row < 1 || (size_t)row > count)
        return set_error("The observations are numbered from 1 to %z.", count);
    Expr value = find_row_value(likelihood, name, (size_t)row - 1);
    if (value)
        return value;
    set_error("The value of `%s` has not been observed exactly.", ast_get_source(node));
    return set_error_hint("Use it in a query, as in `E[%s]`.", ast_get_source(node));
}

// Returns the element of `list` that the indexed symbol `index` selects.
static Expr select_list_element(Expr list, Expr index) {
    Expr chain = ex_get_last_argument(list);
    for (int k = list->count - 1; k > 0; k--)
        chain = ex_if(ex_equal(index, ex_int(k)), list->args[k - 1], chain);
    return chain;
}

// Returns the value of a node such as theta[g[i]], theta[k] or theta["A"]; otherwise NULL, with no
// error set unless the index is invalid.
static Expr evaluate_subscripted_node(const Scope *scope, const AstNode *node) {
    const EvaluationEnvironment *environment = scope->data;
    const AstNode *index_node = node->children[0];
    Expr value = lookup_variable(scope, node->text);
    if (index_node->kind == AST_STRING)
        return ex_is_kind(value, EX_SYMBOL)
                   ? ex_symbol(string_format("%s[\"%s\"]", node->text, index_node->text))
                   : NULL;
    if (index_node->kind == AST_NAME) {
        Expr bound = lookup_variable(scope, index_node->text);
        Expr declared = binding_find(environment->variables, GROUP_INDEX_BINDING);
        if (bound || !(ex_get_subscript(value) || declared == ex_symbol(index_node->text)))
            return NULL;
        return ex_is_indexed(value) ? value : ex_indexed_symbol(node->text);
    }
    Expr index = index_node->kind == AST_INDEX ? lower_expr(index_node, scope) : NULL;
    if (!ex_is_indexed(index))
        return NULL;
    if (ex_is_call(value, FN_LIST) && !ex_is_closed(value))
        return select_list_element(value, index);
    return !value || value->kind == EX_SYMBOL ? ex_subscripted_symbol(node->text, index) : NULL;
}

// Evaluates the query `node` with `variables`, such as the index of an enclosing sum, in scope.
static Expr evaluate_scoped_query(Context *context, const AstNode *node,
                                  const NameBinding *variables) {
    const NameBinding *outer = context->state.bindings;
    for (const NameBinding *entry = variables; entry; entry = entry->next)
        if (binding_find(outer, entry->name))
            context->state.bindings = binding_create(
                entry->name, binding_find(variables, entry->name), context->state.bindings);
    Expr value = evaluate_query(context, node);
    context->state.bindings = outer;
    return value;
}

static Expr evaluate_determinant(const Scope *scope, const AstNode *node) {
    Expr matrix = lower_expr(node, scope);
    if (!matrix)
        return NULL;
    if (!is_square_matrix(matrix) ||
        matrix->count > (ex_is_closed(matrix) ? MAX_VECTOR_LENGTH : MAX_SYMBOLIC_MATRIX_SIZE))
        return set_error_at(node->start,
                            "`det` needs a square matrix of at most %d rows of numbers, or %d of "
                            "symbols, and `%s` is not one.",
                            MAX_VECTOR_LENGTH, MAX_SYMBOLIC_MATRIX_SIZE, ast_get_source(node));
    return matrix_compute_determinant(matrix, NULL);
}

static Expr evaluate_special_form(const Scope *scope, const AstNode *node) {
    const EvaluationEnvironment *environment = scope->data;
    Context *context = environment->context;
    Expr element = node->kind == AST_INDEX && node->count == 1 && !has_query_name(node)
                       ? evaluate_subscripted_node(scope, node)
                       : NULL;
    if (element || has_error())
        return element;
    if (node->kind == AST_INDEX && lookup_variable(scope, node->text))
        return evaluate_observed_row(scope, node);
    // `xbar` parses as mean(x), but may be the name of a variable.
    bool is_bar = string_equals(node->text, "mean") && node->count == 1 && !node->bracket_offset;
    Expr value =
        is_bar ? lookup_variable(scope, string_format("%sbar", node->children[0]->text)) : NULL;
    if (value)
        return value;
    if (is_query(context, node))
        return evaluate_scoped_query(context, node, environment->variables);
    if (is_indexed_sum(node))
        return evaluate_indexed_sum(context, node, environment->variables);
    if (is_extremum_call(node))
        return evaluate_extremum(context, node, environment->variables);
    if (is_statistic_call(node))
        return evaluate_statistic(context, node, environment->variables);
    if (ast_matches(node, AST_CALL, "det") && node->count == 1)
        return evaluate_determinant(scope, node->children[0]);
    if (is_calculus_call(node))
        return check_no_row_index(node, evaluate_calculus(context, node, environment->variables));
    Builtin builtin;
    if (node->kind != AST_CALL || builtin_find(node->text, &builtin) ||
        string_equals(node->text, "c"))
        return NULL;
    if (is_function_name(node->text)) {
        set_error("`%s` cannot be used with these arguments.", node->text);
        return set_error_hint("`help %s` shows how it is used.", node->text);
    }
    return is_distribution_node(context, node) ? report_distribution_as_value(node) : NULL;
}

static Scope create_scope(EvaluationEnvironment *environment) {
    return (Scope){lookup_variable, evaluate_special_form, environment, is_function_call,
                   get_function_names};
}

Expr evaluate_with_bindings(Context *context, const AstNode *node, const NameBinding *variables) {
    Scope scope = create_scope(&(EvaluationEnvironment){context, variables});
    return lower_expr(node, &scope);
}

Expr evaluate_scalar(Context *context, const AstNode *node, const NameBinding *variables) {
    Scope scope = create_scope(&(EvaluationEnvironment){context, variables});
    return lower_scalar(node, &scope);
}

Expr evaluate_node(Context *context, const AstNode *node) {
    return evaluate_with_bindings(context, node, NULL);
}

bool evaluate_range(Context *context, const AstNode *node, const NameBinding *variables,
                    Range *range) {
    Scope scope = create_scope(&(EvaluationEnvironment){context, variables});
    return lower_range(node, &scope, range);
}

// Returns the symbol of which `e` is a numeric power, as in sigma or sigma^2, or NULL.
static Expr get_power_base_symbol(Expr e) {
    Expr base = ex_get_base(e);
    return ex_is_kind(base, EX_SYMBOL) && ex_is_kind(ex_get_exponent(e), EX_NUMBER) ? base : NULL;
}

bool assign_value(const AstNode *name, Expr left, Expr value, ExprList *symbols, ExprList *values) {
    if (ex_is_call(left, FN_LIST) && ex_is_call(value, FN_LIST) && left->count == value->count) {
        for (int k = 0; k < left->count; k++)
            if (!ex_is_kind(left->args[k], EX_ADD) &&
                !assign_value(name, left->args[k], value->args[k], symbols, values))
                return false;
        return true;
    }
    Expr symbol = get_power_base_symbol(left);
    if (!symbol)
        return set_error_at(name->start, "`%s` is not a name that can be given this value.",
                            ast_get_source(name));
    if (exprs_has(*symbols, symbol))
        return set_error_at(name->start, "`%s` is given a value twice.", ast_get_source(name));
    if (symbol != left && ex_has_minus_sign(value))
        return set_error_at(name->start, "`%s` cannot be negative.", ast_get_source(name));
    exprs_add(symbols, symbol);
    exprs_add(values, symbol == left ? value : ex_pow(value, ex_powi(ex_get_exponent(left), -1)));
    return true;
}

bool evaluate_assignments(Context *context, const AstNode *clause, ExprList *symbols,
                          ExprList *values) {
    *symbols = *values = (ExprList){0};
    for (int k = 0; clause && k < clause->count; k++) {
        const AstNode *const *sides = clause->children[k]->children;
        Expr left = evaluate_node(context, sides[0]);
        Expr value = left ? evaluate_node(context, sides[1]) : NULL;
        if (!value || !assign_value(sides[0], left, value, symbols, values))
            return false;
    }
    return true;
}

static bool report_unknown_parameter(const Model *model, const AstNode *node) {
    set_error_at(node->start, "`%s` is not a parameter of the model.", ast_get_source(node));
    const Message *names = NULL;
    for (int k = 0; k < model->parameter_count; k++)
        names = message_join(names, ", ", format_message("$%m$", model->parameters[k].symbol));
    if (!names)
        return set_error_hint("Declare a model first, as in `likelihood poisson`.");
    return set_error_hint(
        model->parameter_count == 1 ? "Its parameter is %p." : "Its parameters are %p.", names);
}

// Maps sigma^2 to a transformed parameter, and the square root of that parameter back to sigma.
static Expr convert_power_to_parameter(Expr power) {
    Expr symbol = ex_get_base(power);
    if (symbol == power)
        return symbol;
    Expr exponent =
        ex_mul(ex_get_exponent(power), ex_get_exponent(parameter_get_definition(symbol)));
    return parameter_create_symbol(ex_pow(parameter_get_base(symbol), exponent));
}

bool evaluate_parameter_list(Context *context, const AstNode *clause, ExprList *symbols) {
    const Model *model = context->state.model;
    *symbols = (ExprList){0};
    for (int index = 0; clause && index < clause->count; index++) {
        const AstNode *node = clause->children[index];
        Expr e = evaluate_node(context, node);
        if (!e)
            return false;
        bool is_vector = ex_is_call(e, FN_LIST);
        int previous_count = symbols->count;
        for (int k = 0; k < (is_vector ? e->count : 1); k++) {
            Expr item = is_vector ? e->args[k] : e;
            Expr base = get_power_base_symbol(item);
            if (base && model_find_parameter(model, base))
                exprs_add(symbols, convert_power_to_parameter(item));
        }
        if (symbols->count == previous_count)
            return report_unknown_parameter(model, node);
        if (exprs_find_index(*symbols, symbols->items[previous_count]) < previous_count)
            return set_error_at(node->start, "`%s` is named twice.", ast_get_source(node));
    }
    return true;
}

const Likelihood *find_likelihood_by_variable(const Model *model, const char *name) {
    const Likelihood *likelihood = model_find_likelihood(model, name);
    return likelihood && string_equals(likelihood->variable->name, name) ? likelihood : NULL;
}

bool require_model_name(const Model *model, Expr symbol, Expr extra_scope) {
    return model_find_parameter(model, symbol) || model_resolve_name(model, symbol->name) ||
           (extra_scope && ex_contains(extra_scope, symbol)) ||
           set_error("$%m$ is not a name in the model.", symbol);
}
