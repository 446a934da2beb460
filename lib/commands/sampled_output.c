#include "commands/sampled_output.h"

#include "distribution/vector_families.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "interp/evaluate.h"
#include "query/current_distribution.h"
#include "render/math.h"
#include "report/result_format.h"
#include "runtime/heap.h"
#include "runtime/integers.h"
#include "runtime/string_buffer.h"

#include <gsl/gsl_sort_double.h>
#include <math.h>

enum { MAX_SUMMARY_ROWS = 50, DENSITY_BIN_COUNT = 400 };
// A plot shows the quantiles from this probability to its complement.
static const double PLOTTED_TAIL = 0.001;

static const struct {
    const char *field, *title;
    Statistic statistic;
    double probability;
} columns[] = {{"mean", "Mean", STATISTIC_MEAN, 0},
               {"sd", "SD", STATISTIC_SD, 0},
               {"lower", "2.5%", STATISTIC_QUANTILE, 0.025},
               {"median", "Median", STATISTIC_QUANTILE, 0.5},
               {"upper", "97.5%", STATISTIC_QUANTILE, 0.975}};

typedef struct {
    Context *context;
    Table *table;
    int row_count;
    SampledEstimate worst;
    Error first_error;
} SummaryTable;

Query *create_posterior_query(Expr quantity) {
    Query query = {quantity, format_message("$%m$", quantity), .event = ex_bool(true)};
    return quantity ? COPY(&query) : NULL;
}

// A value that is missing may still exist, unlike the "none" of an exact table.
static void add_estimate_cell(Table *table, Expr value) {
    table_add_message(table, value ? format_decimal_or_expr(value) : format_message("unknown"));
}

const char *format_symbol_key(Expr symbol) {
    return symbol->definition ? render_expr(symbol, NOTATION_PLAIN) : symbol->name;
}

const char *format_quantity_key(Expr quantity, int row_number) {
    return quantity->kind == EX_SYMBOL ? format_symbol_key(quantity)
                                       : string_format("row%d", row_number);
}

static bool add_summary_row(SummaryTable *summary, PosteriorSample *sample,
                            SampledQuestion question) {
    Report *report = summary->context->report;
    if (++summary->row_count > MAX_SUMMARY_ROWS)
        return set_error("A summary has at most %d rows. List the quantities to summarise.",
                         MAX_SUMMARY_ROWS);
    const char *key = format_quantity_key(question.quantity, summary->row_count);
    table_add_cell(summary->table, "$%m$", question.quantity);
    Expr mean_error = NULL;
    question.is_for_table = true;
    for (int k = 0; k < LENGTH(columns); k++) {
        question.statistic = columns[k].statistic;
        question.probability = columns[k].probability;
        SampledEstimate estimate = {0};
        bool is_known = estimate_by_sampling(sample, &question, &estimate);
        summary->first_error =
            summary->first_error.kind ? summary->first_error : *error_get_current();
        if (!error_recover_from(ERRORS_NO_RESULT))
            return false;
        add_estimate_cell(summary->table,
                          is_known ? ex_real(round_to_error(estimate.value, estimate.mcse)) : NULL);
        report_set_number(report, string_format("summary.%s.%s", key, columns[k].field),
                          is_known ? ex_real(estimate.value) : NULL);
        if (is_known && k == 0)
            mean_error = ex_real(round_to_error(estimate.mcse, estimate.mcse / 10));
        if (is_known)
            summary->worst = select_worst_diagnostics(summary->worst, estimate);
    }
    add_estimate_cell(summary->table, mean_error);
    report_set_number(report, string_format("summary.%s.mcse", key), mean_error);
    return true;
}

static void append_scalars(ExprList *scalars, Expr e) {
    for (int k = 0; ex_is_call(e, FN_LIST) && k < e->count; k++)
        append_scalars(scalars, e->args[k]);
    if (!ex_is_call(e, FN_LIST))
        exprs_add(scalars, e);
}

static bool add_summary_items(SummaryTable *summary, PosteriorSample *sample,
                              SampledQuestion question) {
    ExprList scalars = {0};
    append_scalars(&scalars, question.quantity);
    for (int k = 0; k < scalars.count; k++) {
        question.quantity = scalars.items[k];
        if (!add_summary_row(summary, sample, question))
            return false;
    }
    return true;
}

static bool report_queries(Context *context, int count, const Query *const *queries) {
    SummaryTable summary = {context,
                            .table = report_add_table(context->report, 2 + LENGTH(columns))};
    table_add_cell(summary.table, "Given %p",
                   format_conditioning_data(context->state.model, false));
    for (int k = 0; k < LENGTH(columns); k++)
        table_add_cell(summary.table, "%s", columns[k].title);
    table_add_cell(summary.table, "MCSE");
    for (int k = 0; k < count; k++) {
        PosteriorSample *sample = NULL;
        SampledQuestion question =
            build_sampled_question(context, queries[k], queries[k]->quantity, &sample);
        if (!question.quantity || !add_summary_items(&summary, sample, question))
            return false;
    }
    if (summary.worst.length == 0) {
        error_restore(summary.first_error);
        return false;
    }
    report_sampler(context->report, summary.worst,
                   format_message("MCSE is the Monte Carlo standard error of the mean"));
    if (summary.first_error.kind)
        report_add_note(context->report, "%p", summary.first_error.message);
    return true;
}

Expr estimate_table_entry(const Context *context, Expr quantity, Statistic statistic,
                          double probability, SampledEstimate *worst) {
    PosteriorSample *sample = get_posterior_sample(context->state.model, context->state.seed);
    SampledQuestion question = {statistic, quantity, .probability = probability,
                                .is_for_table = true};
    SampledEstimate estimate;
    if (!sample || !estimate_by_sampling(sample, &question, &estimate))
        return NULL;
    *worst = select_worst_diagnostics(*worst, estimate);
    return ex_real(round_to_error(estimate.value, estimate.mcse));
}

bool report_sampled_query(Context *context, const Query *query) {
    return query && report_queries(context, 1, &query);
}

Expr list_scalar_parameters(const Model *model) {
    ExprList lists[2] = {0};
    for (int k = 0; k < model->parameter_count; k++) {
        Expr symbol = model->parameters[k].symbol;
        const Prior *prior = model_find_prior(model, symbol);
        if (prior)
            exprs_add(&lists[ex_is_indexed(symbol)], symbol);
        if (prior && dist_get_family(prior->dist) == get_dirichlet_family() &&
            dist_find_variable(prior->dist, symbol) == prior->dist->dimension - 1)
            exprs_add(&lists[0], ex_get_last_argument(dist_build_variable_expr(prior->dist)));
    }
    return exprs_to_expr(lists[lists[0].count == 0]);
}

bool report_sampled_summary(Context *context, const AstNode *clause) {
    Expr parameters = list_scalar_parameters(context->state.model);
    int count = clause ? clause->count : parameters->count;
    const Query **queries = NEW_ARRAY(const Query *, count);
    for (int k = 0; k < count; k++) {
        queries[k] = clause ? build_query(context, clause->children[k], 0, NULL, false)
                            : create_posterior_query(parameters->args[k]);
        if (!queries[k])
            return false;
        if (clause &&
            (!can_sample_query(context, queries[k]) || queries[k]->event != ex_bool(true)))
            return set_error_at(
                clause->children[k]->start,
                "A summary is of a quantity that has a posterior, given the data only.");
    }
    return report_queries(context, count, queries);
}

bool report_sampled_posterior(Context *context, const AstNode *clause) {
    bool is_proper = get_posterior_sample(context->state.model, context->state.seed);
    Error error = *error_get_current();
    if (!error_recover_from(ERROR_UNDEFINED))
        return false;
    report_set_truth(context->report, "proper", is_proper ? YES : NO);
    report_add_text(context->report, "%p",
                    is_proper ? format_message("The posterior is proper, and has no closed form. "
                                               "`conditionals` derives its full conditionals.")
                              : error.message);
    return !is_proper || report_sampled_summary(context, clause);
}

Query *build_prediction_query(Context *context, const AstNode *node) {
    const Model *model = context->state.model;
    const AstNode *variable = ast_find_item(node, "variable");
    const Likelihood *likelihood =
        variable ? find_likelihood_by_variable(model, variable->text) : model->likelihoods;
    if (!likelihood)
        return set_error_at(node->start, "`%s` is not the variable of a likelihood.",
                            ast_find_text(node, "variable"));
    ExprList names, values;
    Query *query =
        create_posterior_query(ex_symbol(string_format("%s_new", likelihood->variable->name)));
    if (!evaluate_assignments(context, ast_find_clause(node, "at"), &names, &values))
        return NULL;
    query->quantity =
        query_add_new_observation(context, query, likelihood, query->quantity, names, values);
    return query->quantity ? query : NULL;
}

// A Gaussian kernel estimate of a density from binned draws, or the frequencies of integers.
typedef struct {
    int count;
    const double *sorted;
    double bandwidth; // 0 for integers
    double first, bin_width, masses[DENSITY_BIN_COUNT];
    SampledQuestion question; // whose quantity was drawn
} DensityEstimate;

static int count_draws_below(const DensityEstimate *estimate, double x) {
    int low = 0;
    for (int high = estimate->count; low < high;) {
        int middle = (low + high) / 2;
        *(estimate->sorted[middle] < x ? &low : &high) = middle + (estimate->sorted[middle] < x);
    }
    return low;
}

static double evaluate_density_estimate(double x, void *context) {
    const DensityEstimate *estimate = context;
    double min = estimate->sorted[0], max = estimate->sorted[estimate->count - 1], total = 0;
    if (estimate->bandwidth == 0)
        return (double)(count_draws_below(estimate, x + 0.5) -
                        count_draws_below(estimate, x - 0.5)) /
               estimate->count;
    // Reflection at the extreme draws keeps the mass inside a bounded range.
    const double points[] = {x, 2 * min - x, 2 * max - x};
    for (int bin = 0; bin < DENSITY_BIN_COUNT && x >= min && x <= max; bin++)
        for (int k = 0; k < LENGTH(points); k++) {
            double z = (points[k] - estimate->first - (bin + 0.5) * estimate->bin_width) /
                       estimate->bandwidth;
            total += fabs(z) < 5 ? estimate->masses[bin] * exp(-z * z / 2) : 0;
        }
    return total / (estimate->bandwidth * sqrt(2 * M_PI));
}

static PlotSeries *create_sampled_series(ChainValues draws, SampledQuestion question, Expr quantity,
                                         const char *role) {
    int count = CHAIN_COUNT * draws.length, tail_count = (int)(PLOTTED_TAIL * count);
    double *sorted = COPY_ARRAY(draws.values, count, 0);
    gsl_sort(sorted, 1, (size_t)count);
    bool is_integer = true;
    for (int k = 0; k < count; k++)
        is_integer &= sorted[k] == floor(sorted[k]);
    Interval window = {sorted[tail_count], sorted[count - 1 - tail_count]},
             binned = pad_interval(window, 0.25);
    // Silverman's rule, 0.9·(IQR/1.34)·n^(−1/5), but at least a bin.
    double bin_width = (binned.hi - binned.lo) / DENSITY_BIN_COUNT;
    double bandwidth =
        fmax(0.67 * (sorted[3 * count / 4] - sorted[count / 4]) * pow(TARGET_ESS, -0.2), bin_width);
    if (!is_integer && !(bin_width > 0))
        return set_error("$%m$ is constant, so it has no density to draw.", quantity);
    DensityEstimate *estimate = NEW(DensityEstimate);
    *estimate = (DensityEstimate){count,
                                  sorted,
                                  is_integer ? 0 : bandwidth,
                                  binned.lo,
                                  .bin_width = bin_width,
                                  .question = question};
    for (int k = 0; k < count && !is_integer; k++) {
        double bin = floor((sorted[k] - binned.lo) / bin_width);
        if (bin >= 0 && bin < DENSITY_BIN_COUNT)
            estimate->masses[(int)bin] += 1.0 / count;
    }
    PlotSeries series = {
        format_message("%s (sampled)", role),
        quantity,
        SCALE_DENSITY,
        {sorted[0], sorted[count - 1]},
        .graph = {{evaluate_density_estimate, estimate}, is_integer, .central_interval = window},
        .is_sampled = true};
    return COPY(&series);
}

// Stores at least `count` draws of each of `quantities`, from chains on which all their medians
// have converged, and the worst diagnostics of those medians.
static bool draw_converged(PosteriorSample *sample, SampledQuestion question, ExprList quantities,
                           int count, ChainValues *draws, SampledEstimate *worst) {
    int length = (count + CHAIN_COUNT - 1) / CHAIN_COUNT;
    question.probability = 0.5;
    for (int k = 0; k < quantities.count; k++) {
        question.quantity = quantities.items[k];
        question.statistic =
            ex_is_condition(question.quantity) ? STATISTIC_MEAN : STATISTIC_QUANTILE;
        SampledEstimate median;
        if (k == 0
                ? !estimate_by_sampling(sample, &question, &median)
                : !estimate_from_chains(sample, sample->chains[worst->sampler], &question, &median))
            return false;
        *worst = select_worst_diagnostics(*worst, median);
        length = max_int(length, median.length);
    }
    Chains *chains = sample->chains[worst->sampler];
    if (length > chains_get_max_length(chains))
        return set_unable_error("%d draws of this model would exceed the limit on time or memory.",
                                count);
    return draw_quantities(sample, chains, question.predictives, quantities, false, length, draws);
}

double **simulate_sampled_query(Context *context, const Query *query, int count,
                                ExprList *quantities, SampledEstimate *worst) {
    PosteriorSample *sample = NULL;
    SampledQuestion question = build_sampled_question(context, query, query->quantity, &sample);
    if (!question.quantity)
        return NULL;
    if (question.event)
        return set_unable_error("priori cannot draw from a sampled posterior given $%m$.",
                                question.event);
    append_scalars(quantities, question.quantity);
    ChainValues *draws = NEW_ARRAY(ChainValues, quantities->count);
    if (!draw_converged(sample, question, *quantities, count, draws, worst))
        return NULL;
    // A partial shuffle selects distinct draws, so that successive ones are not autocorrelated.
    int total = CHAIN_COUNT * draws->length;
    double **selected = NEW_ARRAY(double *, quantities->count);
    for (int k = 0; k < quantities->count; k++)
        selected[k] = COPY_ARRAY(draws[k].values, total, 0);
    RandomGenerator *random = create_random_stream(context);
    for (int row = 0; row < count; row++) {
        int other = row + random_draw_index(random, total - row);
        for (int k = 0; k < quantities->count; k++) {
            double value = selected[k][other];
            selected[k][other] = selected[k][row];
            selected[k][row] = value;
        }
    }
    return selected;
}

bool add_sampled_series(const Context *context, const Query *query, const char *role,
                        Scene *scene) {
    PosteriorSample *sample = NULL;
    if (!query)
        return false;
    SampledQuestion question = build_sampled_question(context, query, query->quantity, &sample);
    if (ex_is_call(question.quantity, FN_LIST) || ex_is_condition(question.quantity) ||
        question.event)
        return set_error("%p is not a scalar, so it cannot be drawn as a curve.",
                         query->quantity_label);
    ChainValues draws = {0};
    return question.quantity &&
           draw_converged(sample, question, exprs_create_single(question.quantity), 0, &draws,
                          &(SampledEstimate){0}) &&
           add_series(scene, create_sampled_series(draws, question, query->quantity, role));
}

bool shade_posterior_region(const Context *context, PlotSeries *series, bool is_hpd, Expr level) {
    if (!level || !series || !series->is_sampled)
        return shade_credible_region(series, is_hpd, level);
    const DensityEstimate *density = series->graph.function.context;
    SampledQuestion question = density->question;
    double probability = ex_evaluate(level);
    if (!(probability > 0 && probability < 1))
        return set_error("The level of an interval must be a number strictly between 0 and 1.");
    PosteriorSample *sample = get_posterior_sample(context->state.model, context->state.seed);
    Expr ends[2] = {0};
    for (int end = 0; end < 2; end++) {
        SampledEstimate estimate;
        if (!sample ||
            !estimate_by_sampling(sample, select_interval_end(&question, is_hpd, probability, end),
                                  &estimate))
            return false;
        ends[end] = ex_real(round_to_error(estimate.value, estimate.mcse));
    }
    return shade_intervals(
        series, ex_list(2, ends),
        format_message("%g%% %s: ", 100 * probability,
                       is_hpd ? "highest-density region" : "equal-tailed interval"));
}
