#include "commands/formula_sheet.h"

#include "distribution/family_definition.h"
#include "inference/exact/conjugate.h"
#include "inference/exact/posterior.h"
#include "interp/declare.h"
#include "model/information.h"
#include "model/prior_rules.h"
#include "runtime/heap.h"
#include "runtime/split.h"

static const char sheet_families[] =
    "Bernoulli Binomial Geometric NegBinomial Poisson Uniform Beta "
    "Exponential Gamma InvGamma Pareto Normal";
static const char sheet_likelihoods[] =
    "Bernoulli Binomial Geometric Poisson Exponential Uniform Normal";

// Returns the arguments of `dist`, which must have a family, by position.
static const Message *format_family_call(const Distribution *dist) {
    const Message *arguments = NULL;
    for (int k = 0; k < dist->family->parameter_count; k++)
        arguments = message_join(arguments, ", ", format_message("$%m$", dist->arguments[k]));
    return format_message("%s(%p)", dist->family->name, arguments);
}

static const Message *format_brief_dist(const Distribution *dist) {
    dist = dist_unwrap(dist);
    return dist_get_family(dist) ? format_family_call(dist)
                                 : format_message("$∝ %m$", dist->kernel);
}

static const Message *format_moment(Expr moment) {
    return ex_is_call(moment, FN_IF)
               ? format_message("$%m$ if $%m$", moment->args[1], moment->args[0])
               : format_message("$%m$", moment);
}

// Returns the member of `family` whose arguments are one-letter symbols, so that its formulas are
// short.
static const Distribution *create_generic_member(const Family *family) {
    static const char *const letters[] = {"a", "b"};
    Expr *arguments = NEW_ARRAY(Expr, family->parameter_count);
    const Assumptions *assumptions = NULL;
    for (int k = 0; k < family->parameter_count; k++) {
        Expr symbol = family->parameters[k].symbol;
        arguments[k] = symbol->name[1] && k < LENGTH(letters) ? ex_symbol(letters[k]) : symbol;
        assumptions = assumptions_set_range(
            assumptions, arguments[k],
            k ? family_substitute_range(family, arguments, family->parameters[k].range)
              : family->parameters[k].range);
    }
    return family_create_dist(family, arguments, ex_symbol("x"), assumptions);
}

static bool add_family_tables(Report *report) {
    StringList names = string_split(sheet_families, " ");
    report_add_heading(report, "Distributions");
    Table *densities = report_add_headed_table(report, "Family|Density or mass|Support");
    Table *moments = report_add_headed_table(report, "Family|Mean|Variance");
    for (int k = 0; k < names.count; k++) {
        const Family *family = family_find(names.items[k]);
        const Distribution *dist = create_generic_member(family);
        if (!dist)
            return false;
        table_add_message(densities, dist_format(dist));
        table_add_cell(densities, "$%m$", dist->density);
        table_add_cell(densities, "$%p$",
                       range_format_condition(dist->variables[0].range, dist->variables[0].symbol));
        table_add_message(moments, format_family_call(dist));
        table_add_message(moments, format_moment(family_instantiate(dist, family->mean)));
        table_add_message(moments, format_moment(family_instantiate(dist, family->variance)));
    }
    return true;
}

// Returns the model of `likelihood NAME`, or NULL on error.
static const Model *create_shorthand_model(Context context, const char *name) {
    AstNode *entry = ast_build(AST_CLAUSE, "entry", 0, NULL);
    ast_add_clause(entry, "family", ast_build(AST_WORD, name, 0, NULL));
    context.state = (SessionState){.model = model_create_empty()};
    context.statement = entry;
    context.report = NEW(Report);
    ExprList selected = {0};
    return apply_shorthand(&context, &selected, false) ? context.state.model : NULL;
}

static bool add_parameter_rows(Table *updates, Table *priors, const Model *model, Expr symbol) {
    ExprList parameter = exprs_create_single(symbol);
    const Message *title = format_family_call(model->likelihoods[0].dist);
    const ConjugatePrior *conjugate =
        derive_conjugate_prior(model, model->likelihoods, parameter, NULL);
    const Model *updated =
        conjugate ? model_replace_prior(model, (Prior){.dist = conjugate->prior}) : NULL;
    const Distribution *posterior = updated ? model_compute_posterior(updated, NULL) : NULL;
    if (posterior) {
        table_add_message(updates, title);
        table_add_cell(updates, "$%m$ $∼$ %p", dist_unwrap(posterior)->variables[0].symbol,
                       format_brief_dist(conjugate->prior));
        table_add_message(updates, format_brief_dist(posterior));
    }
    FisherInformation information;
    const Distribution *jeffreys =
        error_recover_from(ERRORS_REJECTED) &&
                compute_unit_information(model, parameter, &information, NULL)
            ? derive_jeffreys_prior(model, parameter, information)
            : NULL;
    if (jeffreys) {
        table_add_message(priors, title);
        table_add_cell(priors, "$I(%m) = %m$", symbol, unwrap_scalar_matrix(information.matrix));
        table_add_message(priors, format_brief_dist(jeffreys));
    }
    return error_recover_from(ERRORS_REJECTED);
}

bool report_formula_sheet(const Context *context, Report *report) {
    if (!add_family_tables(report))
        return false;
    report_add_heading(report, "Conjugate updates");
    Table *updates = report_add_headed_table(report, "Likelihood|Prior|Posterior");
    report_add_heading(report, "Information in one observation, and Jeffreys' prior");
    Table *priors = report_add_headed_table(report, "Likelihood|Information|Jeffreys' prior");
    StringList names = string_split(sheet_likelihoods, " ");
    for (int k = 0; k < names.count; k++) {
        const Model *model = create_shorthand_model(*context, names.items[k]);
        if (!model)
            return false;
        ExprList parameters = get_likelihood_parameters(model);
        for (int j = 0; j < parameters.count; j++)
            if (!add_parameter_rows(updates, priors, model, parameters.items[j]))
                return false;
    }
    return true;
}
