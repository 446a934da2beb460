// The `catalogue` command: derives the Fisher information, Jeffreys' prior and the conjugate prior
// of each family, and tabulates them.
#include "commands/commands.h"
#include "inference/exact/conjugate.h"
#include "interp/declare.h"
#include "model/prior_rules.h"
#include "render/render.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

static void add_formula_cell(Table *table, Expr e) {
    table_add_cell(table, !e ? "none" : e->flags & CONTAINS_INTEGRAL ? "numerical" : "$%m$", e);
}

static const Message *format_propriety(Convergence propriety) {
    if (propriety.finite == UNKNOWN)
        return format_message(propriety.condition ? "if $%m$" : "undecided", propriety.condition);
    return format_message(propriety.finite == YES ? "yes" : "no");
}

static bool add_parameter_row(Table *table, const Model *model, const Message *title,
                              ExprList parameter) {
    table_add_message(table, title);
    table_add_cell(table, "$%m$", parameter.items[0]);
    FisherInformation information;
    bool is_regular = compute_unit_information(model, parameter, &information, NULL);
    const Distribution *jeffreys =
        is_regular ? derive_jeffreys_prior(model, parameter, information) : NULL;
    if (!error_recover_from(ERRORS_REJECTED))
        return false;
    if (is_regular)
        add_formula_cell(table, unwrap_scalar_matrix(information.matrix));
    else
        table_add_cell(table, "not defined");
    add_formula_cell(table, jeffreys ? jeffreys->kernel : NULL);
    table_add_message(table, jeffreys ? format_propriety(jeffreys->propriety) : NULL);
    const ConjugatePrior *conjugate =
        derive_conjugate_prior(model, model->likelihoods, parameter, NULL);
    const Distribution *prior = conjugate ? conjugate->prior : NULL;
    if (!prior)
        table_add_cell(table, "none found");
    else if (prior->kind == DIST_FAMILY)
        table_add_cell(table, "%s", prior->family->name);
    else if (prior->kind == DIST_REPARAMETERIZED)
        table_add_cell(table, "%s for $%m$", prior->reparameterized->family->name,
                       prior->reparameterized->variables[0].symbol);
    else
        table_add_message(table, dist_format(prior));
    return error_recover_from(ERRORS_REJECTED);
}

// Adds a row to `table` for each selected or default parameter of the shorthand `entry`.
static bool add_family_rows(const Context *context, const AstNode *entry, Table *table) {
    Context scratch = *context;
    scratch.state.model = model_create_empty();
    scratch.statement = entry;
    scratch.report = NEW(Report);
    ExprList selected = {0};
    if (!apply_shorthand(&scratch, &selected, false))
        return false;
    const Model *model = scratch.state.model;

    if (!selected.count)
        selected = get_likelihood_parameters(model);
    else if (!(model = model_reparameterize(model, selected)))
        return false;
    const Distribution *dist = model->likelihoods[0].dist;
    const Family *family = dist_get_family(dist);
    const Message *title = NULL;
    for (int k = 0; family && k < family->parameter_count; k++)
        title = message_join(title, ", ", format_message("$%m$", dist->arguments[k]));
    title = family ? format_message("%s(%p)", family->name, title) : dist_format(dist);
    for (int k = 0; k < selected.count; k++)
        if (!add_parameter_row(table, model, k ? NULL : title, (ExprList){1, selected.items + k}))
            return false;
    return true;
}

static bool add_families(const Context *context, Table *table) {
    const AstNode *entries = ast_find_clause(context->statement, "entries");
    for (int k = 0; entries && k < entries->count; k++)
        if (!add_family_rows(context, entries->children[k], table))
            return false;
    for (int k = 0, count = family_get_count(); !entries && k < count; k++) {
        AstNode *entry = ast_build(AST_CLAUSE, "entry", 0, NULL);
        ast_add_clause(entry, "family", ast_build(AST_WORD, family_get_name(k), 0, NULL));
        if (!budget_poll_interrupt("Deriving the catalogue", (double)k / count) ||
            !add_family_rows(context, entry, table))
            return false;
    }
    return true;
}

static bool run_catalogue(Context *context) {
    bool in_latex = ast_find_clause(context->statement, "latex");
    Report *report = in_latex ? NEW(Report) : context->report;
    Table *table = report_add_headed_table(
        report, "Family|For|Information|Jeffreys' prior|Proper?|Conjugate prior");
    if (!add_families(context, table))
        return false;
    if (in_latex)
        report_add_code(context->report, render_latex(report));
    else
        report_add_note(report,
                        "Each row treats the other parameters as known. For the working, try "
                        "`prior jeffreys FAMILY` or `conjugate FAMILY`.");
    return true;
}

const Command catalogue_command = {
    .name = "catalogue",
    .group = "Derive",
    .usage = "catalogue [latex] [FAMILY, ...]",
    .summary = "Derive a table of information, Jeffreys priors and conjugate priors",
    .details =
        "For each parameter of each family, with the others known: the Fisher information "
        "in one observation, Jeffreys' prior, whether it is proper, and the conjugate prior. "
        "Nothing is looked up. With no names, the table covers the whole catalogue.\n"
        "`catalogue latex` gives the table as LaTeX. The model is not changed.",
    .example = "catalogue binomial, poisson, normal\ncatalogue latex exponential",
    .words = "latex",
    .run = run_catalogue,
};
