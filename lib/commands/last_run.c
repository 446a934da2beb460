#include "commands/last_run.h"

#include "commands/clauses.h"
#include "commands/sampled_output.h"
#include "eval/program.h"
#include "expr/lists.h"
#include "interp/evaluate.h"
#include "model/plates.h"
#include "plot/chain_plots.h"
#include "query/query.h"
#include "query/stepped_run.h"
#include "render/characters.h"
#include "runtime/heap.h"
#include "runtime/integers.h"
#include "runtime/metered_attempt.h"
#include "runtime/string_buffer.h"

#include <csv.h>
#include <math.h>
#include <string.h>

enum {
    MAX_DEFAULT_QUANTITIES = 12,
    MAX_QUANTITIES = 40,
    UNCONVERGED_LENGTH = 1000, // of an automatic run that gives no answer
    // The exact means of a table share one budget. With more than two unknowns, for which
    // quadrature seldom ends soon, it is smaller and counts interval arithmetic too.
    EXACT_MOMENT_BUDGET = 5000000,
    LARGER_MODEL_MEAN_BUDGET = 1000000,
    MAX_QUADRATURE_UNKNOWNS = 2,
    MAX_SAVED_VALUES = 4000000,
};
// A small ESS alone can explain an R-hat up to this.
static const double MAX_SHORT_RUN_RHAT = 1.1;
// A larger error, in Monte Carlo standard errors, has a probability below 10^−5 if the chains mix.
static const double MAX_STANDARD_ERRORS = 4.5;

// Returns the scalar parameters and then the elements of continuous vectors, as many as fit.
static ExprList list_default_quantities(const ModelGraph *graph) {
    ExprList quantities = {0};
    for (int pass = 0; pass < 3 && (pass < 2 || quantities.count == 0); pass++)
        for (int slot = 0; slot < graph->slot_count; slot++) {
            const GraphVariable *variable = graph_get_slot_variable(graph, slot);
            int own_pass = !ex_is_indexed(variable->symbol) ? 0 : variable->states ? 2 : 1;
            if (own_pass == pass && quantities.count < MAX_DEFAULT_QUANTITIES)
                exprs_add(&quantities, graph_get_slot_symbol(graph, slot));
        }
    return quantities;
}

static void add_scalars(ExprList *quantities, Expr e) {
    for (int k = 0; ex_is_call(e, FN_LIST) && k < e->count; k++)
        add_scalars(quantities, e->args[k]);
    if (!ex_is_call(e, FN_LIST))
        exprs_add_unique(quantities, e);
}

static bool evaluate_quantities(Context *context, const AstNode *clause, const ModelGraph *graph,
                                ExprList *quantities) {
    *quantities = clause && clause->count ? (ExprList){0} : list_default_quantities(graph);
    for (int k = 0; clause && k < clause->count; k++) {
        Expr e = evaluate_node(context, clause->children[k]);
        e = e ? bind_observations(context->state.model, expand_vectors(graph, e)) : NULL;
        if (!e)
            return false;
        if (ex_is_closed(e)) {
            set_error_at(clause->children[k]->start,
                         "`%s` has no parameter with a prior, so it has no draws.",
                         ast_get_source(clause->children[k]));
            return false;
        }

        add_scalars(quantities, e);
    }
    if (quantities->items && quantities->count <= MAX_QUANTITIES)
        return true;
    set_error("From 1 to %d quantities can be shown, not %d.", MAX_QUANTITIES, quantities->count);
    return false;
}

// Stores the chains with which a question about `quantity` is answered or, if none converge, those
// of the last sampler that applies.
static bool select_automatic_run(PosteriorSample *sample, Expr quantity, ChainRun *run) {
    SampledQuestion question = {ex_is_condition(quantity) ? STATISTIC_MEAN : STATISTIC_QUANTILE,
                                quantity, .probability = 0.5};
    SampledEstimate estimate;
    if (!estimate_by_sampling(sample, &question, &estimate))
        estimate = (SampledEstimate){.sampler = SAMPLER_NUTS, .length = UNCONVERGED_LENGTH};
    Chains *chains = error_recover() ? sample_get_chains(sample, estimate.sampler) : NULL;
    int length = chains ? min_int(estimate.length, chains_get_max_length(chains)) : 0;
    *run =
        (ChainRun){sample->graph, get_sampler_name(estimate.sampler), length, 1, .chains = chains};
    return chains && chains_extend(chains, length);
}

bool select_last_run(Context *context, const AstNode *clause, ChainRun *run, ExprList *quantities) {
    const Model *model = context->state.model;
    const RunRequest *request = context->state.last_run;
    if (request && request->model == model) {
        const SteppedRun *stepped = get_stepped_run(request);
        if (stepped)
            *run = stepped->run;
        return stepped && evaluate_quantities(context, clause, run->graph, quantities);
    }
    if (!model_is_sampled(model)) {
        set_error(request ? "The model or its data have changed since the last run of a sampler."
                          : "No sampler has been run on this model.");
        set_error_hint("Run one, as in `gibbs 1000` or `metropolis 1000`.");
        return false;
    }
    PosteriorSample *sample = get_posterior_sample(model, context->state.seed);
    return sample && evaluate_quantities(context, clause, sample->graph, quantities) &&
           select_automatic_run(sample, quantities->items[0], run);
}

// Returns a posterior moment of `quantity` in closed form or by quadrature. It is inf if it does
// not exist, and NaN if it is unknown.
static double compute_exact_moment(const Context *context, Expr quantity,
                                   Expr (*compute)(const Distribution *dist, Expr quantity)) {
    long outer_limit = budget_begin_attempt(EXACT_MOMENT_BUDGET);
    Query *query = create_posterior_query(quantity);
    const Distribution *dist = query_build_distribution(context, query);
    Expr moment = dist ? compute(dist, query->quantity) : NULL;
    double value = ex_is_closed(moment)                           ? evaluate_numeric(moment)
                   : error_get_current()->kind == ERROR_UNDEFINED ? INFINITY
                                                                  : NAN;
    bool is_complete = budget_end_attempt(outer_limit);
    error_recover_from(ERRORS_REJECTED);
    return is_complete ? value : NAN;
}

static double compute_exact_mean(const Context *context, Expr quantity) {
    return compute_exact_moment(context,
                                ex_is_condition(quantity) ? create_indicator(quantity) : quantity,
                                dist_compute_mean);
}

// Returns whether the posterior variance of `quantity` is proved finite, as a Monte Carlo standard
// error needs.
static bool has_finite_variance(const Context *context, Expr quantity) {
    const PosteriorSample *sample = get_posterior_sample(context->state.model, context->state.seed);
    error_recover_from(ERRORS_REJECTED);
    return ex_is_condition(quantity) ||
           (sample && bound_moment_order(sample->tails, quantity) > 2) ||
           isfinite(compute_exact_moment(context, quantity, dist_compute_variance));
}

typedef struct {
    Expr quantity;
    DrawDiagnostics diagnostics;
    double exact_mean;
    bool has_error_bar;
} SummaryRow;

// Sets the exact mean of each of `rows` until the budget is used, and that of the others to NaN.
static void add_exact_means(const Context *context, const ModelGraph *graph, SummaryRow *rows,
                            int count) {
    bool is_beyond_quadrature = graph->slot_count > MAX_QUADRATURE_UNKNOWNS;
    long outer_limit = budget_begin_metered_attempt(is_beyond_quadrature ? LARGER_MODEL_MEAN_BUDGET
                                                                         : EXACT_MOMENT_BUDGET,
                                                    is_beyond_quadrature);
    for (int k = 0; k < count; k++)
        rows[k].exact_mean = has_error() ? NAN : compute_exact_mean(context, rows[k].quantity);
    budget_end_metered_attempt(outer_limit);
}

static void add_number_cell(Table *table, double value, double precision) {
    table_add_cell(table,
                   isnan(value)   ? "none"
                   : isinf(value) ? "$∞$"
                                  : "$%g$",
                   round_to_error(value, precision));
}

static void set_row_fields(Report *report, const char *key, SummaryRow row) {
    DrawDiagnostics diagnostics = row.diagnostics;
    const struct {
        const char *name;
        double value;
    } fields[] = {{"mean", row.has_error_bar ? diagnostics.mean : NAN},
                  {"sd", row.has_error_bar ? diagnostics.sd : NAN},
                  {"mcse", row.has_error_bar ? diagnostics.mcse : NAN},
                  {"exact_mean", row.exact_mean},
                  {"bulk_ess", diagnostics.bulk_ess},
                  {"tail_ess", diagnostics.tail_ess},
                  {"rhat", diagnostics.rhat}};
    for (int k = 0; k < LENGTH(fields); k++)
        report_set_number(report, string_format("summary.%s.%s", key, fields[k].name),
                          isfinite(fields[k].value) ? ex_real(fields[k].value) : NULL);
}

static void tabulate_rows(Report *report, const SummaryRow *rows, int count, bool is_detailed) {
    bool has_exact = false;
    for (int k = 0; k < count; k++)
        has_exact |= !isnan(rows[k].exact_mean);
    Table *table =
        report_add_headed_table(report, string_format("Quantity|Mean of draws|MCSE|%s%s|R-hat",
                                                      has_exact ? "Exact mean|" : "",
                                                      is_detailed ? "Bulk ESS|Tail ESS" : "ESS"));
    for (int k = 0; k < count; k++) {
        SummaryRow row = rows[k];
        double mcse = row.has_error_bar ? row.diagnostics.mcse : NAN;
        table_add_cell(table, "$%m$", row.quantity);
        add_number_cell(table, isnan(mcse) ? NAN : row.diagnostics.mean, mcse);
        add_number_cell(table, mcse, mcse / 10);
        if (has_exact && isnan(row.exact_mean))
            table_add_cell(table, "unknown");
        else if (has_exact)
            add_number_cell(table, isinf(row.exact_mean) ? NAN : row.exact_mean,
                            fmin(mcse / 10, fabs(row.exact_mean) / 1000));
        add_number_cell(table, row.diagnostics.bulk_ess, fmax(1, row.diagnostics.bulk_ess / 10));
        if (is_detailed)
            add_number_cell(table, row.diagnostics.tail_ess,
                            fmax(1, row.diagnostics.tail_ess / 10));
        if (isfinite(row.diagnostics.rhat))
            table_add_cell(table, "%s", string_format("%.3f", fmax(row.diagnostics.rhat, 1)));
        else
            add_number_cell(table, row.diagnostics.rhat, 0);
        set_row_fields(report, format_quantity_key(row.quantity, k + 1), row);
    }
}

// Returns why the draws of `row` cannot be trusted, or NULL if there is no sign of that.
static const Message *find_row_problem(SummaryRow row) {
    DrawDiagnostics diagnostics = row.diagnostics;
    if (isnan(diagnostics.rhat))
        return format_message("every draw of $%m$ is %g", row.quantity, diagnostics.mean);
    bool is_short = fmin(diagnostics.bulk_ess, diagnostics.tail_ess) < MIN_CONVERGED_ESS;
    if (diagnostics.rhat > (is_short ? MAX_SHORT_RUN_RHAT : MAX_CONVERGED_RHAT))
        return format_message("the chains disagree about $%m$ (R-hat is above %g)", row.quantity,
                              MAX_CONVERGED_RHAT);
    if (is_short)
        return format_message("it is too short (the %s of $%m$ is below %d)",
                              diagnostics.bulk_ess < MIN_CONVERGED_ESS ? "ESS" : "tail ESS",
                              row.quantity, MIN_CONVERGED_ESS);
    if (row.has_error_bar &&
        fabs(diagnostics.mean - row.exact_mean) > MAX_STANDARD_ERRORS * diagnostics.mcse)
        return format_message("the mean of $%m$ is more than %g standard errors from the exact one",
                              row.quantity, MAX_STANDARD_ERRORS);
    return NULL;
}

// Returns whether `model` has a mixture whose components could exchange their labels.
static bool has_mixture(const Model *model) {
    for (int k = 0; k < model->likelihood_count; k++) {
        const Distribution *dist = model->likelihoods[k].dist;
        if (dist->kind == DIST_MIXTURE &&
            dist_get_family(dist->components[0].dist) == dist_get_family(dist->components[1].dist))
            return true;
    }
    for (int k = 0; k < model->prior_count; k++)
        if (model_is_index(model, model->priors[k].dist->variables[0].symbol))
            return true;
    return false;
}

bool report_run_summary(Context *context, const ChainRun *run, ExprList quantities,
                        bool is_detailed) {
    Report *report = context->report;
    int length = run->length - run->discarded_count;
    report_set_message(report, "method", format_message("sampling"));
    report_set_message(report, "sampler", format_message("%s", run->sampler_name));
    report_set_number(report, "draws", ex_int((long)CHAIN_COUNT * length));
    if (length < MIN_DIAGNOSED_LENGTH) {
        report_set_truth(report, "converged", NO);
        report_add_text(report,
                        "An estimate needs at least %d draws in each chain, and this run "
                        "has %d.",
                        MIN_DIAGNOSED_LENGTH, length);
        return true;
    }
    SummaryRow *rows = NEW_ARRAY(SummaryRow, quantities.count);
    const Message *problem = NULL, *heavy_tailed = NULL;
    double worst_rhat = 0;
    for (int k = 0; k < quantities.count; k++) {
        Expr quantity = quantities.items[k];
        ChainValues draws;
        if (!budget_poll_interrupt("Summarising", (double)k / quantities.count) ||
            !run_evaluate_quantity(run, quantity, &draws))
            return false;
        rows[k] = (SummaryRow){quantity, diagnose_draws(discard_draws(draws, run->discarded_count)),
                               .has_error_bar = has_finite_variance(context, quantity)};
    }
    add_exact_means(context, run->graph, rows, quantities.count);
    for (int k = 0; k < quantities.count; k++) {
        const Message *own_problem = find_row_problem(rows[k]);
        if (own_problem && (!problem || rows[k].diagnostics.rhat > worst_rhat)) {
            problem = own_problem;
            worst_rhat = rows[k].diagnostics.rhat;
        }
        if (!rows[k].has_error_bar)
            heavy_tailed =
                message_join(heavy_tailed, ", ", format_message("$%m$", rows[k].quantity));
    }
    tabulate_rows(report, rows, quantities.count, is_detailed);
    if (quantities.count == MAX_DEFAULT_QUANTITIES && run->graph->slot_count > quantities.count)
        report_add_note(report, "The model has %d unknowns. Name any others after `diagnostics`.",
                        run->graph->slot_count);
    if (heavy_tailed)
        report_add_text(report,
                        "No mean of the draws is given for %p: a Monte Carlo error needs a "
                        "posterior variance that is known to be finite.",
                        heavy_tailed);
    if (problem)
        report_add_text(report,
                        "Do not rely on this run: %p. Its errors may be larger than MCSE "
                        "says. `plot trace` shows how the chains move.",
                        problem);
    if (has_mixture(context->state.model))
        report_add_note(
            report,
            "The labels of a mixture can switch, and a chain seldom visits every labelling. Prefer "
            "a quantity that does not depend on them, as in `diagnostics min(m[1], m[2])`.");
    report_set_truth(report, "converged", problem ? NO : YES);
    return !has_error();
}

bool output_run_plot(Context *context, const AstNode *clause) {
    ChainRun run;
    ExprList quantities;
    ChainValues draws;
    if (!select_last_run(context, clause, &run, &quantities) ||
        !run_evaluate_quantity(&run, quantities.items[0], &draws))
        return false;
    Expr quantity = quantities.items[0];
    if (clause->count && quantities.count > 1)
        return set_error("`%s` has %d elements, and the plot shows one, such as $%m$.",
                         ast_get_source(clause->children[0]), quantities.count, quantity);
    bool is_trace = string_equals(clause->text, "trace");
    bool is_autocorrelation = string_equals(clause->text, "autocorrelation");
    int discarded_count = is_trace ? 0 : run.discarded_count;
    if (run.length - discarded_count < 2)
        return set_error("This plot needs at least two draws in each chain after the burn-in.");
    ChainPlotData data = {format_message("$%m$", quantity), discard_draws(draws, discarded_count),
                          run.first_iteration + discarded_count,
                          is_autocorrelation ? NAN : compute_exact_mean(context, quantity)};
    Plot *plot = is_trace             ? build_trace_plot(data)
                 : is_autocorrelation ? build_autocorrelation_plot(data)
                                      : build_running_mean_plot(data);
    if (isnan(plot->curves[0].y[0]))
        return set_undefined_error("Every draw of $%m$ is %g, so it has no autocorrelation.",
                                   quantity, data.draws.values[0]);
    int stride = is_trace ? get_plotted_stride(run.length) : 1;
    plot->title =
        format_message(stride > 1 ? "%s of %p with %s (1 draw in %d)" : "%s of %p with %s",
                       is_trace             ? "Trace"
                       : is_autocorrelation ? "Autocorrelation"
                                            : "Running mean",
                       data.label, run.sampler_name, stride);
    return output_plot(context, plot);
}

// A name starts with a letter, so a spreadsheet reads any label in it as text.
static void append_header_field(StringBuffer *csv, Expr symbol) {
    const char *name = convert_to_printable(format_symbol_key(symbol));
    size_t size = csv_write(NULL, 0, name, strlen(name));
    char *field = heap_alloc_bytes(size + 1);
    csv_write(field, size, name, strlen(name));
    buffer_append(csv, field);
}

bool format_run_draws(Context *context, const char **csv) {
    ChainRun run;
    if (!select_last_run(context, NULL, &run, &(ExprList){0}))
        return false;
    int slot_count = run.graph->slot_count, row_count = CHAIN_COUNT * run.length;
    if ((double)slot_count * CHAIN_COUNT * (run.length - run.discarded_count) > MAX_SAVED_VALUES)
        return set_limit_error("At most %d values can be saved, and this run has %d draws of %d "
                               "unknowns.",
                               MAX_SAVED_VALUES, row_count, slot_count);
    StringBuffer buffer = {0};
    ChainValues *columns = NEW_ARRAY(ChainValues, slot_count);
    for (int slot = 0; slot < slot_count; slot++) {
        Expr symbol = graph_get_slot_symbol(run.graph, slot);
        buffer_append(&buffer, slot ? "," : DRAWS_HEADER);
        append_header_field(&buffer, symbol);
        if (!run_evaluate_quantity(&run, symbol, &columns[slot]))
            return false;
    }
    for (int row = 0; row < row_count; row++) {
        if (row % run.length < run.discarded_count)
            continue;
        if (!budget_poll_interrupt("Saving", (double)row / row_count))
            return false;
        buffer_printf(&buffer, "\n%d,%d", row / run.length + 1,
                      row % run.length + run.first_iteration);
        for (int slot = 0; slot < slot_count; slot++)
            buffer_printf(&buffer, ",%.12g", columns[slot].values[row]);
    }
    buffer_append_char(&buffer, '\n');
    *csv = buffer_get_string(&buffer);
    return true;
}
