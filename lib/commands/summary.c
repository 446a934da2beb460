// The `summary` command: tabulates the mean, sd, mode and quantiles of each quantity.
#include "commands/commands.h"
#include "commands/sampled_output.h"
#include "inference/exact/posterior.h"
#include "interp/query_target.h"
#include "query/answer_check.h"
#include "query/current_distribution.h"
#include "query/query.h"
#include "report/result_format.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

enum { MAX_ROWS = 50 };

typedef struct {
    const Distribution *dist;
    Expr quantity;
    const Message *name;
} SummaryRow;

static const struct {
    const char *field, *title;
    Expr (*compute)(const Distribution *dist, Expr quantity);
    long quantile_numerator; // the quantile's probability times 40; used if `compute` is NULL
} columns[] = {
    {"mean", "Mean", dist_compute_mean, 0}, {"sd", "SD", dist_compute_sd, 0},
    {"mode", "Mode", dist_compute_mode, 0}, {"lower", "2.5%", NULL, 1},
    {"median", "Median", NULL, 20},         {"upper", "97.5%", NULL, 39},
};

static bool fill_summary_row(Report *report, Table *table, SummaryRow row, const char *key,
                             const Message **notes) {
    table_add_message(table, row.name);
    int computed_count = 0;
    Error error = {0};
    for (int i = 0; i < LENGTH(columns); i++) {
        Expr value = columns[i].compute
                         ? columns[i].compute(row.dist, row.quantity)
                         : dist_compute_quantile(row.dist, row.quantity,
                                                 ex_fraction(columns[i].quantile_numerator, 40));
        value = check_answer(
            value, columns[i].compute == dist_compute_sd ? ANSWER_NONNEGATIVE : ANSWER_LOCATION,
            row.dist, row.quantity, NULL);
        if (!value && !error.kind)
            error = *error_get_current();
        table_add_result(table, value);
        if (has_error())
            return false;
        computed_count += value != NULL;
        report_set_number(report, string_format("summary.%s.%s", key, columns[i].field), value);
    }
    if (computed_count == 0)
        return set_error_of_kind(error.kind ? error.kind : ERROR_UNABLE, NO_POSITION, "%p",
                                 error.message);
    if (error.message)
        *notes = message_join(*notes, " ", error.message);
    return true;
}

static bool add_summary_rows(SummaryRow **rows, int *count, const Distribution *dist, Expr quantity,
                             const Message *name) {
    quantity = ex_is_condition(quantity) ? create_indicator(quantity) : quantity;
    if (!ex_is_call(quantity, FN_LIST))
        APPEND(*rows, *count, (SummaryRow){dist, quantity, name});
    for (int i = 0; ex_is_call(quantity, FN_LIST) && i < quantity->count; i++)
        add_summary_rows(rows, count, dist, quantity->args[i],
                         format_message("$%m$", quantity->args[i]));
    return *count <= MAX_ROWS ||
           set_error("A summary has at most %d rows. List the quantities to summarise.", MAX_ROWS);
}

static bool add_quantity_rows(Context *context, const AstNode *clause, SummaryRow **rows,
                              int *count) {
    for (int k = 0; k < clause->count; k++) {
        const AstNode *node = clause->children[k];
        Query *query = build_query(context, node, 0, NULL, false);
        if (query &&
            (query->event != ex_bool(true) || query->given_prior || query->fixed.count > 0))
            return set_error_at(node->start, "A summary can be conditional on the data only.");
        const Distribution *dist = query ? query_build_distribution(context, query) : NULL;
        if (!dist || !require_defined(dist, query->quantity) ||
            !add_summary_rows(rows, count, dist, query->quantity, query->quantity_label))
            return false;
    }
    return true;
}

static bool add_parameter_rows(const Model *model, bool is_prior, SummaryRow **rows, int *count) {
    Expr used = list_default_parameters(model);
    if (!is_prior && model_is_large_regression(model)) {
        for (int k = 0; k < used->count && !has_error(); k++)
            add_summary_rows(rows, count, get_current_dist_of(model, false, used->args[k]),
                             used->args[k], format_message("$%m$", used->args[k]));
        return !has_error();
    }
    const Distribution *dist =
        is_prior ? model_compute_prior_of(model, used) : get_current_dist_of(model, false, used);
    const Distribution *marginal = marginalize_group_params(model, dist);
    Expr quantity = marginal ? dist_build_variable_expr(marginal) : NULL;
    if (quantity && marginal != dist && ex_is_call(quantity, FN_LIST)) {
        // The factorization of a marginal may reorder the variables, so restore their order in
        // `dist`.
        ExprList ordered = exprs_select_used(dist_get_symbols(dist), quantity);
        quantity = ordered.count == quantity->count ? exprs_to_expr(ordered) : quantity;
    }
    return quantity &&
           add_summary_rows(rows, count, marginal, quantity, format_message("$%m$", quantity));
}

static bool run_summary(Context *context) {
    const Model *model = context->state.model;
    Report *report = context->report;
    SummaryRow *rows = NULL;
    int count = 0;
    bool is_prior = ast_find_clause(context->statement, "prior");
    const AstNode *clause = ast_find_clause(context->statement, "quantities");
    if (!is_prior && model_is_sampled(model))
        return report_sampled_summary(context, clause);
    if (clause ? !add_quantity_rows(context, clause, &rows, &count)
               : !add_parameter_rows(model, is_prior, &rows, &count))
        return false;
    const Message *given = is_prior ? NULL : format_conditioning_data(model, false), *notes = NULL;
    Table *table = report_add_table(report, 1 + LENGTH(columns));
    table_add_message(table, given ? format_message("Given %p", given) : format_message("No data"));
    for (int i = 0; i < LENGTH(columns); i++)
        table_add_cell(table, "%s", columns[i].title);
    for (int i = 0; i < count; i++) {
        const char *key = format_quantity_key(rows[i].quantity, i + 1);
        if (!fill_summary_row(report, table, rows[i], key, &notes))
            return false;
    }
    if (notes)
        report_add_note(report, "%p", notes);
    return true;
}

const Command summary_command = {
    .name = "summary",
    .group = "Ask",
    .usage = "summary [QUANTITY, ...]\nsummary prior",
    .summary = "Tabulate the mean, sd, mode and quantiles of each parameter",
    .details = "The figures are given all the data, or from the prior if there are none. Name any "
               "expressions in the parameters, or `new(y)`, to summarise those instead. To ask one "
               "thing, type mean(Q), var(Q), sd(Q), mode(Q), median(Q), quantile(Q, p), "
               "interval(Q, 0.95), hpd(Q, 0.95), pdf(Q, x), cdf(Q, x), sf(Q, x), P(EVENT), "
               "cov(Q, R), cor(Q, R), marginal(y) or bayes_factor(EVENT).",
    .example = "prior jeffreys binomial\n"
               "observe y = 7, n = 20\n"
               "summary theta, theta/(1 - theta), new(y)",
    .run = run_summary,
};
