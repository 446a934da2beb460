// The `invariance` command: tests whether the rule that produced the prior is invariant under
// reparameterisation.

#include "inference/exact/invariance.h"
#include "commands/clauses.h"
#include "distribution/transform.h"
#include "model/prior_rules.h"

static void report_invariance(Report *report, const InvarianceResult *result, const Message *maps) {
    const Message *rule = result->rule == RULE_NONE
                              ? format_message("this shape of prior")
                              : format_message("the rule `%s`", get_prior_rule_name(result->rule));
    if (result->invariant == YES)
        report_add_result(report, "Invariant: the two agree, so %p says the same under %p.", rule,
                          maps);
    else if (result->invariant == UNKNOWN)
        report_add_result(report, "Whether the two agree could not be determined.");
    else if (result->ratio)
        report_add_result(
            report, "Not invariant: the two differ by the factor $%m$, so %p depends on the scale.",
            result->ratio, rule);
    else
        report_add_result(report,
                          "Not invariant: the same shape is not even a density on the new range.");
    if (!result->proved && result->invariant != UNKNOWN)
        report_add_note(report, "They were compared numerically, at test points.");
}

static bool run_invariance(Context *context) {
    Report *report = context->report;
    ExprList images, maps;
    if (!evaluate_transformations(context, &images, &maps))
        return false;
    const InvarianceResult *result = test_prior_invariance(context->state.model, maps, images);
    if (!result)
        return false;
    const Message *label = dist_format_label(result->symbols, NULL);
    const Message *equations = format_equations(images, maps);
    report_add_heading(report, "Carry the prior to %p", equations);
    derivation_append(report_add_steps(report), &result->transform_steps);
    report_add_heading(report, "Apply its rule to $%p$ directly", dist_format_label(images, NULL));
    derivation_append(report_add_steps(report), &result->direct_steps);
    Table *table = report_add_headed_table(report, "Carried|Direct");
    table_add_cell(table, "$p(%p) ∝ %m$", label, result->transformed);
    table_add_cell(table, "$p(%p) ∝ %m$", label, result->direct);
    report_invariance(report, result, equations);
    report_set_truth(report, "invariant", result->invariant);
    report_set_formula(report, "carried", result->transformed);
    report_set_formula(report, "direct", result->direct);
    return true;
}

const Command invariance_command = {
    .name = "invariance",
    .group = "Derive",
    .usage = "invariance NAME = EXPR\n"
             "invariance NAME = EXPR, NAME = EXPR",
    .summary = "Test whether the prior's rule gives the same beliefs on another scale",
    .details = "The prior is carried to the new parameter by the Jacobian. Then the model is "
               "rewritten in that parameter, and the rule is applied to it afresh. The rule is "
               "invariant if the two results agree.\n"
               "For a prior given as a formula or a distribution, the rule is to use that same "
               "shape. The map must be one-to-one.",
    .example = "prior jeffreys poisson\n"
               "invariance phi = log(theta)",
    .run = run_invariance,
};
