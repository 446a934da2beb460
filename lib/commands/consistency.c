// The `consistency` command: shows the behaviour of the posterior as the sample size increases.
#include "query/consistency.h"

#include "algebra/sign.h"
#include "commands/clauses.h"
#include "interp/evaluate.h"
#include "query/query.h"
#include "report/result_format.h"

enum { STAGE_COUNT = 3, REPLICATE_COUNT = 100, CREDIBLE_PERCENT = 95 };

static void show_asymptotics(Report *report, const ConsistencyProblem *problem) {
    PosteriorLimits limits = derive_posterior_limits(problem, report_add_steps(report));
    if (!limits.mean)
        report_add_text(report, "The posterior mean has no short formula here.");
    if (limits.weight)
        report_add_text(report,
                        "The estimate has the weight $%m$, and the prior mean has the rest.",
                        limits.weight);
    bool consistent = limits.mean_limit == limits.true_value && ex_is_zero(limits.variance_limit);
    if (consistent)
        report_add_result(report,
                          "The posterior concentrates at the true value $%m$: it is consistent.",
                          limits.true_value);
    report_set_formula(report, "weight", limits.weight);
    report_set_formula(report, "limit", limits.mean_limit);
    report_set_truth(report, "consistent", consistent ? YES : UNKNOWN);
}

static void show_coverage_table(Report *report, Expr theta, const CoverageResult *stages) {
    Table *table = report_add_headed_table(report, "$n$|mean|sd|95%% interval|coverage");
    ExprList coverages = {0};
    for (const CoverageResult *stage = stages; stage < stages + STAGE_COUNT; stage++) {
        const Distribution *dist = stage->posterior;
        table_add_cell(table, "%d", stage->size);
        table_add_result(table, dist ? dist_compute_mean(dist, theta) : NULL);
        table_add_result(table, dist ? dist_compute_sd(dist, theta) : NULL);
        Expr bounds =
            dist ? dist_compute_interval(dist, theta, ex_fraction(CREDIBLE_PERCENT, 100)) : NULL;
        if (bounds)
            table_add_cell(table, "%p to %p", format_decimal_or_expr(bounds->args[0]),
                           format_decimal_or_expr(bounds->args[1]));
        else
            table_add_result(table, NULL);
        table_add_cell(table, "%d of %d", stage->covered_count, stage->proper_count);
        exprs_add(&coverages, ex_fraction(stage->covered_count, stage->proper_count));
    }
    report_add_note(report,
                    "Each row shows one simulated sample. Its coverage counts the samples, of "
                    "that size and with a proper posterior, whose interval holds the truth.");
    report_set_number(report, "coverage", exprs_to_expr(coverages));
}

static bool show_posteriors(Context *context, Expr theta, const CoverageResult *stages) {
    PlotSeries *series[STAGE_COUNT];
    int count = 0;
    for (const CoverageResult *stage = stages; stage < stages + STAGE_COUNT; stage++) {
        const Message *label = format_message("$n = %d$", stage->size);
        if (stage->posterior &&
            !(series[count++] = create_dist_series(stage->posterior, theta, label)))
            return false;
    }
    return !count || output_series(context, series, count, NULL);
}

static Expr evaluate_true_value(Context *context, const AstNode *clause, Variable theta) {
    ExprList names = {0}, values = {0};
    if (!evaluate_assignments(context, clause, &names, &values))
        return NULL;
    if (names.count != 1 || names.items[0] != theta.symbol || !ex_is_closed(values.items[0]))
        return set_error("After `at`, give $%m$ its true value, as a number.", theta.symbol);
    if (!is_proved(range_to_condition(theta.range, values.items[0]), NULL))
        return set_error("That value is outside the support of the prior, which is %p.",
                         range_format_condition(theta.range, theta.symbol));
    return values.items[0];
}

static bool run_consistency(Context *context) {
    ConsistencyProblem problem;
    if (!init_consistency_problem(context->state.model, &problem))
        return false;
    const AstNode *clause = ast_find_clause(context->statement, "at");
    Expr theta = problem.parameter.symbol;
    Expr true_value = clause ? evaluate_true_value(context, clause, problem.parameter) : NULL;
    if (clause && (!true_value || !check_plot_paths(context->statement)))
        return false;
    show_asymptotics(context->report, &problem);
    if (!true_value) {
        report_add_note(context->report, "To see it in simulated data, add `at %s = VALUE`.",
                        theta->name);
        return !has_error();
    }
    CoverageResult stages[STAGE_COUNT] = {{.size = 4}, {.size = 20}, {.size = 100}};
    if (!simulate_coverage(&problem, true_value, CREDIBLE_PERCENT / 100.0, REPLICATE_COUNT,
                           create_random_stream(context), STAGE_COUNT, stages))
        return false;
    report_add_text(context->report, "Simulated at $%m = %m$:", theta, true_value);
    show_coverage_table(context->report, theta, stages);
    return show_posteriors(context, theta, stages);
}

const Command consistency_command = {
    .name = "consistency",
    .group = "Derive",
    .usage = "consistency [at PARAM = VALUE [to \"FILE\"]]",
    .summary = "Show the posterior concentrating as the sample grows",
    .details =
        "Writes the posterior mean as a weighted average of the estimate and the prior mean, "
        "and takes its limit, with the variance's, as the sample grows.\n"
        "With `at`, it also draws samples of growing size at that true value, plots their "
        "posteriors, and counts how often the 95% interval holds the truth. Observed data "
        "are set aside.",
    .example = "likelihood y[i] | theta ~ Poisson(theta)\nprior theta ~ Gamma(2, 1)\nconsistency "
               "at theta = 3",
    .words = "at to",
    .run = run_consistency,
};
