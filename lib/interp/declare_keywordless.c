// Decides whether a declaration with no keyword is a prior or a likelihood. One that is read as a
// prior becomes the likelihood if a later statement shows that it describes data.
#include "interp/declare.h"

#include "distribution/transformed_parameter.h"
#include "inference/exact/posterior.h"
#include "interp/evaluate.h"
#include "model/model_resolve.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

// A declaration whose reading a later statement may change.
typedef struct ProvisionalPrior {
    const AstNode *statement;
    bool is_likelihood;
    const struct ProvisionalPrior *next;
} ProvisionalPrior;

static const AstNode *get_declared_name(const AstNode *statement) {
    return find_first_name_node(ast_find_item(statement, "targets"));
}

static bool is_parameter_name(const Model *model, const AstNode *name) {
    Expr value = name ? model_resolve_name(model, name->text) : NULL;
    ExprList symbols = value ? ex_find_symbols(value) : (ExprList){0};
    return symbols.count && model_find_parameter(model, symbols.items[0]);
}

static bool is_prior_declaration(const Model *model, const AstNode *statement) {
    bool has_given = ast_find_item(statement, "given");
    const AstNode *name = get_declared_name(statement);
    if (!name)
        return !has_given;
    if (find_likelihood_by_variable(model, name->text))
        return false;
    const AstNode *targets = ast_find_clause(statement, "targets");
    if (is_parameter_name(model, name) ||
        is_parameter_name(model, find_first_name_node(targets->children[targets->count - 1])))
        return true;
    Expr value = model_resolve_name(model, name->text);
    char letter = (char)tolower((unsigned char)name->text[0]);
    bool is_greek = is_greek_name(name->text), is_sample = ast_find_clause(statement, "sample");
    bool is_data = (letter == 'x' || letter == 'y') && !is_greek &&
                   (!name->text[1] || is_sample || ast_find_clause(statement, "..."));
    bool is_formula = ast_find_clause(ast_find_clause(statement, "distribution"), "formula");
    return !is_data && !(is_sample && !is_greek && !value) &&
           (ast_find_clause(statement, "propto") || !has_given || (is_formula && is_greek));
}

static void record_declaration(Context *context, bool is_likelihood) {
    ProvisionalPrior entry = {context->statement, is_likelihood, context->state.provisional_priors};
    context->state.provisional_priors = COPY(&entry);
}

// Returns the latest declaration of a likelihood, unless it had a keyword or there are data.
static const AstNode *find_current_likelihood(const Context *context) {
    const ProvisionalPrior *entry = context->state.provisional_priors;
    const Model *model = context->state.model;
    return entry && entry->is_likelihood && model->likelihood_count && !model_has_data(model)
               ? entry->statement
               : NULL;
}

// Evaluates the earlier statement `declaration` again, as a prior or as a further likelihood.
static bool repeat_declaration(Context *context, const AstNode *declaration, bool is_prior) {
    const AstNode *statement = context->statement;
    context->statement = declaration;
    bool is_declared =
        is_prior ? declare_prior_for(context, NULL)
                 : declare_explicit_likelihood(context, context->state.model->likelihood_count > 0);
    context->statement = statement;
    // A position in the earlier declaration would point into the wrong text.
    Error error = *error_get_current();
    error.position = NO_POSITION;
    error_restore(error);
    return is_declared;
}

// In a hierarchy that is written from the top down, each likelihood's variable is an argument of
// the next one, which makes it a parameter.
static bool declare_next_level(Context *context) {
    const ProvisionalPrior *levels = context->state.provisional_priors;
    const AstNode *previous = find_current_likelihood(context);
    const char *name = previous ? get_declared_name(previous)->text : NULL;
    const AstNode *right = ast_find_clause(context->statement, "distribution");
    bool is_parameter = name && right && ast_contains_name(right, name) &&
                        !string_equals(name, get_declared_name(context->statement)->text);
    if (!is_parameter)
        return declare_likelihood(context);
    const Model *old = context->state.model;
    if (!declare_explicit_likelihood(context, false))
        return false;
    // An indexed Latin name is a covariate.
    if (!is_parameter_name(context->state.model, get_declared_name(previous)))
        return true;
    report_add_note(context->report,
                    "`%s` is a parameter, so its declaration is now read as a prior.", name);
    context->state.provisional_priors = levels->next;
    if (!repeat_declaration(context, previous, true))
        return false;
    // The new likelihood has set aside the priors of what are now hyperparameters.
    for (int k = 0; k < old->prior_count; k++) {
        const Model *model = context->state.model;
        if (old->priors[k].rule != RULE_NONE ||
            model_find_prior(model, old->priors[k].dist->variables[0].symbol))
            continue;
        model = model_set_prior(model, old->priors[k]);
        if (!model)
            return false;
        context->state.model = model;
        describe_new_prior(context, model, old->priors[k].dist);
    }
    return true;
}

// Returns whether `statement` adds a family to a likelihood that its own line has declared, and is
// not that likelihood restated.
static bool extends_likelihood(const Context *context, const AstNode *statement) {
    const AstNode *previous = find_current_likelihood(context);
    if (!previous || previous->source != statement->source)
        return false;
    const AstNode *right = ast_find_clause(statement, "distribution");
    return ast_find_clause(right, "mixture") &&
           strcasecmp(get_declared_name(previous)->text, get_declared_name(statement)->text) != 0;
}

bool declare_without_keyword(Context *context) {
    const AstNode *statement = context->statement, *name = get_declared_name(statement);
    const Model *model = context->state.model;
    bool is_prior = is_prior_declaration(model, statement);
    bool is_added = !is_prior && ast_find_clause(statement, "continued") && model->likelihood_count;
    if (is_added && !(name && extends_likelihood(context, statement))) {
        set_error_at(statement->start,
                     "This likelihood would replace the model's, so it needs a line of its own.");
        return set_error_hint("To keep both, start that line with `also`.");
    }
    report_add_note(context->report, is_prior ? "Read as a prior." : "Read as a likelihood.");
    if (is_prior && !model->likelihood_count && name && !is_greek_name(name->text) &&
        ast_find_clause(statement, "distribution"))
        record_declaration(context, false);
    if (is_prior)
        return declare_prior_for(context, NULL);
    if (!name)
        return declare_likelihood(context);
    const AstNode *previous = find_current_likelihood(context);
    is_added = is_added && !ast_contains_name(statement, get_declared_name(previous)->text);
    if (!(is_added ? declare_added_likelihood : declare_next_level)(context))
        return false;
    if (model_has_data(model))
        context->state.provisional_priors = NULL;
    record_declaration(context, true);
    return true;
}

const AstNode *find_replaced_likelihood(const Context *context, const char *name) {
    const ProvisionalPrior *latest = context->state.provisional_priors;
    if (!latest || !latest->is_likelihood || resolve_name(context, name))
        return NULL;
    const ProvisionalPrior *entry = latest->next;
    return entry && entry->is_likelihood &&
                   string_equals(name, get_declared_name(entry->statement)->text)
               ? entry->statement
               : NULL;
}

// Restores a likelihood that the latest one replaced, if `node` refers to its variable.
static bool restore_replaced_likelihood(Context *context, const AstNode *node) {
    const AstNode *declaration =
        node->kind == AST_NAME ? find_replaced_likelihood(context, node->text) : NULL;
    if (declaration) {
        report_add_note(context->report, "`%s` is data too, so its likelihood is kept.",
                        node->text);
        return repeat_declaration(context, declaration, false);
    }
    for (int k = 0; k < node->count; k++)
        if (!restore_replaced_likelihood(context, node->children[k]))
            return false;
    return true;
}

// Returns the prior that `statement` declared, unless another prior depends on its variable or it
// has no unknown argument.
static const Prior *find_leaf_prior(const Model *model, const AstNode *statement) {
    Expr symbol = model_resolve_name(model, get_declared_name(statement)->text);
    const Prior *prior = ex_is_kind(symbol, EX_SYMBOL) ? model_find_prior(model, symbol) : NULL;
    for (int k = 0; prior && k < model->prior_count; k++)
        if (exprs_has(dist_find_free_symbols(model->priors[k].dist), symbol))
            return NULL;
    ExprList arguments = prior ? dist_find_free_symbols(prior->dist) : (ExprList){0};
    for (int k = 0; k < arguments.count; k++)
        if (ast_contains_name(statement, parameter_get_base(arguments.items[k])->name))
            return prior;
    return NULL;
}

const AstNode *find_provisional_data(const Context *context, const char *name) {
    const Model *model = context->state.model;
    for (const ProvisionalPrior *entry = context->state.provisional_priors;
         entry && !model->likelihood_count; entry = entry->next)
        if (!entry->is_likelihood &&
            (!name || strcasecmp(name, get_declared_name(entry->statement)->text) == 0) &&
            find_leaf_prior(model, entry->statement))
            return entry->statement;
    return NULL;
}

static bool has_random_argument(const Model *model, const Prior *prior) {
    ExprList arguments = dist_find_free_symbols(prior->dist);
    for (int k = 0; k < arguments.count; k++)
        if (model_find_prior(model, arguments.items[k]))
            return true;
    return false;
}

// Returns whether `node` conditions on the variable `name`, in either case.
static bool is_conditional_on(const AstNode *node, const char *name) {
    const AstNode *given = node->kind == AST_GIVEN ? find_first_name_node(node->children[1]) : NULL;
    if (given && strcasecmp(given->text, name) == 0)
        return true;
    for (int k = 0; k < node->count; k++)
        if (is_conditional_on(node->children[k], name))
            return true;
    return false;
}

// Returns whether `statement` treats the variable of `prior`, called `name`, as data.
static bool needs_data(const Model *model, const AstNode *statement, const Prior *prior,
                       const char *name) {
    if (statement->kind == AST_DECLARATION)
        return false;
    const char *command = statement->kind == AST_COMMAND ? statement->text : NULL;
    const char *rule = ast_find_text(statement, "rule");
    if (string_is_one_of(command, "observe fisher mle conjugate predict risk also") ||
        (rule && !string_equals(rule, "flat")))
        return true;
    // A lower-case letter with a random argument may as well be a parameter with a hyperprior.
    return has_random_argument(model, prior) &&
           (is_conditional_on(statement, name) ||
            (string_is_one_of(command, "posterior decide check approximate") &&
             !string_is_one_of(name, "p q")));
}

// Gives summaries with no count the size of the declared sample: 10 after `X1, ..., X10 ~ ...`.
static void add_declared_sample_size(const Context *context, AstNode *statement) {
    const AstNode *declaration = find_current_likelihood(context);
    const AstNode *size = declaration ? ast_find_item(declaration, "size") : NULL;
    bool has_summary = false;
    for (int k = 0; size && k < statement->count; k++) {
        const AstNode *item = statement->children[k];
        const AstNode *left = ast_matches(item, AST_CLAUSE, "=") ? item->children[0] : NULL;
        if (!left || string_is_one_of(left->text, "n count"))
            return;
        has_summary |= left->kind == AST_CALL;
    }
    if (!has_summary || context->state.model->likelihood_count != 1)
        return;
    const char *variable = context->state.model->likelihoods[0].variable->name;
    const AstNode *name = ast_build(AST_NAME, variable, 0, NULL);
    ast_append(ast_add_clause(statement, "=", ast_build(AST_CALL, "count", 1, &name)),
               ast_build(AST_NUMBER, size->text, 0, NULL));
}

bool promote_provisional_data(Context *context) {
    const AstNode *statement = context->statement,
                  *declaration = find_provisional_data(context, NULL);
    if (ast_matches(statement, AST_COMMAND, "likelihood") || ast_find_clause(statement, "family")) {
        context->state.provisional_priors = NULL;
        return true;
    }
    if (!declaration && ast_matches(statement, AST_COMMAND, "observe")) {
        add_declared_sample_size(context, (AstNode *)statement);
        return restore_replaced_likelihood(context, statement);
    }
    if (!declaration)
        return true;
    const Model *model = context->state.model;
    const Prior *prior = find_leaf_prior(model, declaration);
    const char *name = get_declared_name(declaration)->text;
    if (!needs_data(model, statement, prior, name))
        return true;
    report_add_note(context->report,
                    "`%s` is data, so its declaration is now read as the likelihood.", name);
    context->state.model =
        model_remove_priors(model, exprs_create_single(prior->dist->variables[0].symbol));
    context->state.provisional_priors = NULL;
    return repeat_declaration(context, declaration, false);
}
