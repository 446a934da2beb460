// Declares a likelihood given by a family name alone, as in `likelihood poisson`.
#include "interp/declare.h"

#include "distribution/multivariate.h"
#include "distribution/transformed_parameter.h"
#include "interp/evaluate.h"
#include "runtime/heap.h"

static bool select_parameters(const AstNode *clause, const Family *family, ExprList names,
                              ExprList *selected) {
    for (int index = 0; clause && index < clause->count; index++) {
        const AstNode *node = clause->children[index];
        Expr symbol = evaluate_declared_symbol(node);
        if (!symbol)
            return false;
        if (!exprs_has(names, parameter_get_base(symbol)) || !parameter_is_power(symbol)) {
            set_error_at(node->start, "`%s` is not a parameter of %s.", ast_get_source(node),
                         family->name);
            return set_error_hint("It is written with $%p$.", dist_format_label(names, NULL));
        }
        for (int k = 0; k < selected->count; k++)
            if (parameter_get_base(selected->items[k]) == parameter_get_base(symbol))
                return set_error_at(node->start, "`%s` is named twice.", ast_get_source(node));
        exprs_add(selected, symbol);
    }
    return true;
}

// Declares y | p ~ FAMILY(n, p).
static bool declare_vector_likelihood(Context *context, const Family *family) {
    const AstNode *arguments[] = {ast_build(AST_NAME, "n", 0, NULL),
                                  ast_build(AST_NAME, "p", 0, NULL)};
    AstNode *statement = ast_build(AST_COMMAND, "likelihood", 0, NULL);
    ast_add_clause(statement, "targets", ast_build(AST_NAME, "y", 0, NULL));
    ast_add_clause(statement, "given", arguments[1]);
    ast_add_clause(ast_add_clause(statement, "distribution", NULL), "mixture",
                   ast_build(AST_CALL, family->name, LENGTH(arguments), arguments));
    Context inner = *context;
    inner.statement = statement;
    inner.state.bindings = NULL;
    bool is_declared = declare_explicit_likelihood(&inner, false);
    context->state.model = inner.state.model;
    return is_declared;
}

static bool declare_default_likelihood(Context *context, const Family *family, ExprList *selected,
                                       bool replaces_prior) {
    const AstNode *selection = ast_find_clause(context->statement, "for");
    if (is_multivariate_family(family)) {
        set_error("%s has no default model.", family->name);
        return set_error_hint(
            "Write `likelihood y[i] | theta, Sigma ~ MultivariateNormal(theta, Sigma)`.");
    }
    if (!family->density && selection)
        return set_error_at(selection->start,
                            "Expected the end of the statement, but found `for`.");
    if (!family->density)
        return declare_vector_likelihood(context, family);
    const Expr *arguments = family->likelihood_arguments.items;
    ExprList names = ex_find_symbols(ex_list(family->parameter_count, arguments));
    if (!select_parameters(selection, family, names, selected))
        return false;
    // An integer family with a trial count n has one observation; any other has a sample.
    bool is_count = exprs_has(names, ex_symbol("n")) && family->variable.range.is_integer;
    const char *name = !exprs_has(names, ex_symbol("y")) ? "y" : "x";
    Likelihood likelihood = {.variable = is_count ? ex_symbol(name) : ex_indexed_symbol(name),
                             .parameters =
                                 selected->count ? *selected : family->likelihood_parameters,
                             .constraints = family_get_constraints(family, arguments)};
    likelihood.dist = family_create_dist(family, arguments, likelihood.variable, NULL);
    if (replaces_prior)
        context->state.model = model_remove_priors(context->state.model, likelihood.parameters);
    return likelihood.dist && install_likelihood(context, likelihood, NULL, false);
}

bool apply_shorthand(Context *context, ExprList *selected, bool replaces_prior) {
    const AstNode *word = ast_find_item(context->statement, "family");
    if (!word)
        return evaluate_parameter_list(context, ast_find_clause(context->statement, "for"),
                                       selected);
    *selected = (ExprList){0};
    const Family *family = lookup_family(context, word->text);
    if (family)
        return declare_default_likelihood(context, family, selected, replaces_prior);
    if (!model_find_base_parameter(context->state.model, ex_symbol(word->text)))
        return report_unknown_family(context, word->start, word->text);
    set_error_at(word->start, "`%s` is a parameter, but a family name is expected here.",
                 word->text);
    return set_error_hint("To choose a parameter, write `for %s`.", word->text);
}
