// The `latex` command: prints the last derivation, or an expression, as LaTeX.
#include "commands/commands.h"

#include "interp/evaluate.h"
#include "interp/expression_statement.h"
#include "render/math.h"
#include "session/session.h"

static bool run_latex(Context *context) {
    const AstNode *node = ast_find_item(context->statement, "formula");
    if (node) {
        Expr value = compute_display_value(context, node, evaluate_node(context, node));
        if (value)
            report_add_code(context->report, render_expr(value, NOTATION_LATEX));
        return value != NULL;
    }
    const Report *derivation = session_get_last_derivation(context->session);
    if (!derivation) {
        set_error("No derivation has been shown yet.");
        return set_error_hint("Try `prior jeffreys poisson`, and then `latex`.");
    }
    report_add_code(context->report, render_latex(derivation));
    return true;
}

const Command latex_command = {
    .name = "latex",
    .group = "Session",
    .usage = "latex\n"
             "latex EXPR",
    .summary = "Print the last derivation, or a formula, as LaTeX",
    .details = "The document needs the packages amsmath and amssymb.",
    .example = "prior jeffreys poisson\n"
               "latex",
    .run = run_latex,
};
