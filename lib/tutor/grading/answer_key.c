#include "tutor/grading/answer_key.h"

#include "algebra/derivative.h"
#include "algebra/sample.h"
#include "algebra/simplify.h"
#include "decision/loss.h"
#include "expr/lists.h"
#include "inference/exact/posterior.h"
#include "interp/evaluate.h"
#include "interp/queries.h"
#include "interp/sampled_queries.h"
#include "model/information.h"
#include "runtime/budget.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "session/dispatch.h"
#include "syntax/grammar_tutor.h"

Expr key_bind_data(const AnswerKey *key, Expr e) {
    e = ex_substitute_list(e, key->fixed, key->fixed_values);
    // These keys refer to one symbolic observation, regardless of the data.
    if (key->kind == KEY_INFORMATION || key->kind == KEY_LOG_LIKELIHOOD ||
        key->kind == KEY_LOGLIK_DERIVATIVE)
        return ex_substitute_list(e, key->model->known, key->model->known_values);
    return e ? evaluate_reductions(model_bind_data(key->model, e)) : NULL;
}

// Returns the list of partial derivatives of `e`, or the derivative if there is one parameter.
static Expr build_gradient(Expr e, ExprList parameters) {
    ExprList partials = {0};
    for (int k = 0; k < parameters.count; k++)
        exprs_add(&partials, ex_differentiate(e, parameters.items[k]));
    return partials.count == 1 ? partials.items[0] : exprs_to_expr(partials);
}

Expr key_normalize_formula(const AnswerKey *key, Expr e) {
    bool has_free_constant = key->kind == KEY_LOG_LIKELIHOOD && key->parameters.count;
    return has_free_constant && !ex_is_call(e, FN_LIST) ? build_gradient(e, key->parameters) : e;
}

bool key_is_query(const AnswerKey *key, const char *names) {
    return ast_matches(key->query, AST_CALL, NULL) && string_is_one_of(key->query->text, names);
}

bool key_is_command(const AnswerKey *key, const char *keywords) {
    return key->report && string_is_one_of(key->node->text, keywords);
}

bool key_is_probability(const AnswerKey *key) {
    return key_is_query(key, "P Pr cdf sf");
}

static bool is_known_to_key(const AnswerKey *key, Expr symbol) {
    Expr expected = key->dist ? key->dist->kernel : key->formula;
    if (key->kind != KEY_FORMULA && expected && exprs_has(ex_find_all_symbols(expected), symbol))
        return true;
    for (const NameBinding *variable = key->variables; variable; variable = variable->next)
        if (variable->value == symbol)
            return true;
    return symbol->definition || model_resolve_name(key->model, symbol->name) ||
           assumptions_has_symbol(key->model->assumptions, symbol);
}

const AstNode *find_name_node(const AstNode *node, const char *name) {
    const AstNode *found = string_equals(node->text, name) ? node : NULL;
    for (int k = 0; k < node->count && !found; k++)
        found = find_name_node(node->children[k], name);
    return found;
}

bool check_known_names(const AnswerKey *key, const AstNode *node, Expr e) {
    ExprList symbols = ex_find_all_symbols(e);
    for (int k = 0; k < symbols.count; k++) {
        const AstNode *name_node = find_name_node(node, symbols.items[k]->name);
        if (!name_node || is_known_to_key(key, symbols.items[k]))
            continue;
        set_error_at(name_node->start, "The model has no name $%m$, so this cannot be graded.",
                     symbols.items[k]);
        return set_error_hint("`model` shows the names in use. Write a product of names with `*`.");
    }
    return true;
}

bool select_key_parameters(Context *context, const AstNode *node, AnswerKey *key) {
    if (!key->model->likelihood_count) {
        set_error("There is no likelihood yet.");
        return set_error_hint("Declare one first, as in `likelihood poisson`.");
    }
    key->parameters = get_likelihood_parameters(key->model);
    const AstNode *clause = ast_find_clause(node, "for");
    if (!clause)
        return true;
    const Model *model = evaluate_parameter_list(context, clause, &key->parameters)
                             ? model_reparameterize(key->model, key->parameters)
                             : NULL;
    if (!model)
        return false;
    key->assumptions = model->assumptions;
    context->state.model = key->model = model;
    return true;
}

static bool compute_information_key(Context *context, const AstNode *node, AnswerKey *key) {
    FisherInformation information;

    key->kind = KEY_INFORMATION;
    if (!compute_unit_information(key->model, key->parameters, &information, key->steps) ||
        !evaluate_assignments(context, ast_find_clause(node, "at"), &key->fixed,
                              &key->fixed_values))
        return false;
    key->formula = unwrap_scalar_matrix(information.matrix);
    return true;
}

static bool compute_loglik_key(const AstNode *node, AnswerKey *key) {
    int order = string_equals(node->text, "curvature") ? 2 : string_equals(node->text, "score");
    key->kind = order ? KEY_LOGLIK_DERIVATIVE : KEY_LOG_LIKELIHOOD;
    const Distribution *dist = prepare_likelihood_dist(key->model, &key->model->likelihoods[0]);
    if (!dist->density)
        return set_error("This likelihood has no single density to take the log of.");
    Expr variable = dist->variables[0].symbol, declared = key->model->likelihoods[0].variable;
    if (dist->dimension == 1)
        dist = dist_substitute(dist, 1, &variable, &declared);
    key->assumptions = dist->assumptions;
    key->density = dist->density;
    step_mark_definition(step_write(key->steps, "density", "Start from one observation",
                                    "$p(%m | %p) = %m$", declared,
                                    dist_format_label(key->parameters, NULL), dist->density));
    key->formula = build_expanded_log(dist->density, dist->assumptions);
    for (int k = 0; k <= order; k++) {
        static const char *const labels[] = {"$ℓ = %m$", "$ℓ′ = %m$", "$ℓ″ = %m$"};
        static const char *const texts[] = {"Take the log", "Differentiate", "Differentiate again"};
        Expr before = k && key->parameters.count == 1
                          ? ex_call2(FN_DERIVATIVE, key->formula, key->parameters.items[0])
                          : ex_log(dist->density);
        key->formula = k ? build_gradient(key->formula, key->parameters) : key->formula;
        Step *step =
            step_write(key->steps, k ? "differentiate" : "log", texts[k], labels[k], key->formula);
        if (!k || key->parameters.count == 1)
            step_claim_equal(step, before, key->formula, dist->assumptions);
        else
            step_mark_definition(step);
    }
    return true;
}

// Lets the answer use the symbols of `e`.
static void allow_symbols(AnswerKey *key, Expr e) {
    ExprList symbols = ex_find_all_symbols(e);
    for (int k = 0; k < symbols.count; k++)
        key->variables = binding_create("", symbols.items[k], key->variables);
}

// Returns a copy of `command` with an empty clause `label` appended.
static const AstNode *copy_with_clause(const AstNode *command, const char *label) {
    AstNode *copy = COPY(command);
    copy->children = COPY_ARRAY(command->children, command->count, 1);
    copy->children[copy->count++] = ast_build(AST_CLAUSE, label, 0, NULL);
    return copy;
}

// Runs the embedded command on a copy of the state, and takes the key from its report.
static bool compute_command_key(const Context *context, const AstNode *node, AnswerKey *key) {
    // For each keyword, the path of the report field; `mle` takes the first field.
    static const char *const paths[][2] = {{"posterior", "risk."},
                                           {"integrated", "integrated."},
                                           {"risk", "frequentist."},
                                           {"decide", "action."},
                                           {"mle", ""}};
    Context nested = *context;
    const Report *report = key->report = nested.report = NEW(Report);
    nested.statement = ast_find_item(node, "command");
    if (!key->steps && string_equals(node->text, "decide"))
        nested.statement = copy_with_clause(nested.statement, "action-only");
    if (!find_command(context->session, nested.statement->text)->run(&nested) || has_error())
        return false;
    for (int k = 0; k < report->block_count; k++)
        derivation_append(key->steps, report->blocks[k].steps);
    for (int j = 0; j < LENGTH(paths); j++)
        for (int k = 0; k < report->field_count && !key->formula; k++)
            if (string_equals(node->text, paths[j][0]) &&
                string_starts_with(report->fields[k].path, paths[j][1]))
                key->formula = report->fields[k].expr;
    if (!key->formula)
        return set_error("There is no single formula or number to compare that with.");
    allow_symbols(key, key->formula);
    const Loss *loss = context->state.loss;
    if (loss && !key_is_command(key, "mle"))
        allow_symbols(
            key, exprs_to_expr(exprs_subtract(ex_find_symbols(loss->formula),
                                              exprs_copy_and_add(loss->targets, loss->action))));
    return evaluate_assignments(&nested, ast_find_clause(nested.statement, "at"), &key->fixed,
                                &key->fixed_values);
}

static bool compute_query_key(Context *context, const AstNode *node, AnswerKey *key) {
    const Model *model = key->model;
    key->query = node->children[0];
    // A key that is recomputed for a variant of the model must be quick, so it is not sampled.
    UncertainValue result = key->steps
                                ? evaluate_with_sampling(context, key->query, evaluate_node)
                                : (UncertainValue){.rounded = evaluate_node(context, key->query)};
    key->formula = result.rounded;
    key->mcse = result.mcse;
    if (!key->formula)
        return false;
    if (key->steps && model->likelihood_count && model->prior_count &&
        is_query(context, key->query) && !model_compute_posterior(model, key->steps) &&
        !error_recover_from(ERRORS_REJECTED))
        return false;
    // The answer may use the names of the left side if that is a query, which has validated them,
    // or is plain algebra without a model.
    bool allows_all =
        is_query(context, key->query) ||
        (!model->likelihood_count && !model->prior_count && key->query->kind != AST_NAME);
    ExprList symbols = ex_find_all_symbols(key->formula);
    for (int k = 0; k < symbols.count; k++)
        if (allows_all || !find_name_node(key->query, symbols.items[k]->name))
            allow_symbols(key, symbols.items[k]);
    return check_known_names(key, key->query, key->formula);
}

static bool compute_formula_key(Context *context, const AstNode *node, AnswerKey *key) {
    if (ast_find_clause(node, "command"))
        return compute_command_key(context, node, key);
    if (string_equals(node->text, "query"))
        return compute_query_key(context, node, key);
    bool is_information = string_is_one_of(node->text, "fisher information");
    return select_key_parameters(context, node, key) &&
           (is_information ? compute_information_key(context, node, key)
                           : compute_loglik_key(node, key));
}

static bool derive_answer_key(Context *context, const AstNode *node, Derivation *steps,
                              AnswerKey *key) {
    const Model *model = context->state.model;
    *key = (AnswerKey){
        .model = model, .assumptions = model_bind_assumptions(model), .node = node, .steps = steps};
    if (!(is_distribution_key(node) ? compute_dist_key : compute_formula_key)(context, node, key))
        return false;
    if (key->dist) {
        key->assumptions = key->dist->assumptions;
        return true;
    }
    key->formula = key_bind_data(key, key->formula);
    return ex_is_valid(key->formula) ||
           set_undefined_error("That has no value, so there is nothing to check.");
}

bool compute_answer_key(Context *context, const AstNode *node, AnswerKey *key) {
    return derive_answer_key(context, node, NEW(Derivation), key);
}

bool discard_optional_error(void) {
    if (error_get_current()->kind != ERROR_INTERRUPT)
        error_clear();
    return !has_error();
}

const AnswerKey *recompute_answer_key(const Context *context, const AstNode *node,
                                      const Model *model) {
    // Enough for a closed form or a one-dimensional quadrature.
    enum { KEY_BUDGET = 150000 };
    Context scratch = *context;
    scratch.state.model = model;
    scratch.report = NEW(Report);
    AnswerKey *key = NEW(AnswerKey);
    long outer_limit = budget_begin_attempt(KEY_BUDGET);
    bool is_valid = model && node && derive_answer_key(&scratch, node, NULL, key) && !has_error();
    budget_end_attempt(outer_limit);
    return discard_optional_error() && is_valid ? key : NULL;
}
