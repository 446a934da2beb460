#include "report/describe_model.h"

#include "distribution/multivariate.h"
#include "distribution/vector_families.h"
#include "model/prior_rules.h"
#include "model/validate.h"
#include "report/describe.h"
#include "runtime/heap.h"

enum { MAX_VALUES_SHOWN = 12 };

const Message *format_symbol_ranges(const Model *model, ExprList symbols) {
    const Message *list = NULL;
    ExprList shown = abbreviate_matrix_entries(symbols);
    for (int k = 0; k < shown.count; k++) {
        Range range = assumptions_get_range(model->assumptions, shown.items[k]);
        const Message *condition = range_format_condition(range, shown.items[k]);
        if (!exprs_has(symbols, shown.items[k]))
            list =
                message_join(list, ",  ", format_message("$%m$ positive definite", shown.items[k]));
        else if (range.is_integer || !range_is_whole_line(range))
            list = message_join(list, ",  ", format_message("$%p$", condition));
    }
    return list;
}

// Appends `title` and the `symbols`, each with its range, to `note`, unless there are none.
static const Message *append_symbol_list(const Message *note, const char *title, const Model *model,
                                         ExprList symbols) {
    const Message *list = NULL;
    ExprList shown = abbreviate_matrix_entries(symbols);
    for (int k = 0; k < shown.count; k++) {
        const Message *range = format_symbol_ranges(model, exprs_create_single(shown.items[k]));
        list = message_join(list, " and ", range ? range : format_message("$%m$", shown.items[k]));
    }
    return list ? format_message("%p;  %s: %p", note, title, list) : note;
}

static const Message *format_likelihood(const Likelihood *likelihood) {
    const Message *given =
        likelihood->parameters.count ? dist_format_label(likelihood->parameters, NULL) : NULL;
    const Message *label = dist_format_label(exprs_create_single(likelihood->variable), given);
    const Distribution *dist = likelihood->dist;
    if (dist_is_kind(dist, DIST_FAMILY | DIST_MIXTURE))
        return dist_format_statement(label, dist);
    return format_message("$p(%p) = %m$", label, dist->density);
}

static const Message *format_sample_support(const Likelihood *likelihood) {
    const Distribution *dist = likelihood->dist;
    if (dist_get_family(dist) == get_multinomial_family())
        return format_message("A list of %d counts that add up to $%m$", dist->dimension + 1,
                              dist->arguments[0]);
    if (is_multivariate_family(dist_get_family(dist)))
        return format_message("Each observation is a list of %d numbers; until there are data, "
                              "results are for one observation",
                              dist->dimension);
    const Message *support = range_format_condition(dist->variables[0].range, likelihood->variable);
    if (ex_is_indexed(likelihood->variable))
        return format_message("A sample of $%m$, with $%p$", likelihood->size, support);
    return format_message("One observation, with $%p$", support);
}

void describe_likelihood(Report *report, const Model *model, const Likelihood *likelihood) {
    const Message *ranges = format_symbol_ranges(model, likelihood->parameters);
    report_add_result(report, "Model   %p%p", format_likelihood(likelihood),
                      ranges ? format_message(",  %p", ranges) : NULL);
    const Message *note = format_sample_support(likelihood);
    note = append_symbol_list(note, "known", model, likelihood->constants);
    const char *title = likelihood->covariates.count > 1 ? "covariates" : "covariate";
    report_add_note(report, "%p", append_symbol_list(note, title, model, likelihood->covariates));
    if (likelihood->unsized_vector)
        report_add_note(report,
                        "A prior or data of another length will change the number of categories.");
}

const Message *format_prior_label(const Model *model, const Distribution *dist) {
    ExprList others = dist_find_free_symbols(dist), given = {0};
    for (int k = 0; k < others.count; k++) {
        const Variable *parameter = model_find_base_parameter(model, others.items[k]);
        if (parameter)
            exprs_add_unique(&given, parameter->symbol);
    }
    return dist_format_variables(dist, given.count ? dist_format_label(given, NULL) : NULL);
}

void describe_model_changes(Report *report, const Model *old, const Model *model) {
    size_t dropped_count = model_count_observations(old) - model_count_observations(model);
    if (dropped_count)
        report_add_note(report,
                        "This is a new model, so the old data are dropped: %z observation%s.",
                        dropped_count, dropped_count == 1 ? "" : "s");
    ExprList dropped_symbols = {0};
    for (int k = 0; k < old->prior_count; k++)
        for (int j = 0; j < old->priors[k].dist->dimension; j++) {
            Expr symbol = old->priors[k].dist->variables[j].symbol;
            const Variable *parameter = model_find_base_parameter(model, symbol);
            if (!parameter || !model_find_prior(model, parameter->symbol))
                exprs_add(&dropped_symbols, symbol);
        }
    if (dropped_symbols.count)
        report_add_note(report,
                        old->likelihood_count
                            ? "The earlier prior on $%p$ does not carry over, and is dropped."
                            : "The prior on $%p$ is set aside until the model has a use for it.",
                        dist_format_label(dropped_symbols, NULL));
}

void describe_priors(Report *report, const Model *model) {
    for (int k = 0; k < model->prior_count; k++) {
        const Prior *prior = &model->priors[k];
        const Message *label = format_prior_label(model, prior->dist);
        const char *rule = prior->rule == RULE_NONE ? NULL : get_prior_rule_name(prior->rule);
        report_add_text(report, rule ? "Prior   $%p$  (%s)" : "Prior   $%p$",
                        dist_format_statement(label, prior->dist), rule);
    }
}

void describe_missing_priors(Report *report, const Model *model) {
    ExprList missing = {0};
    for (int k = 0; k < model->parameter_count; k++) {
        Expr symbol = model->parameters[k].symbol;
        if (!model_find_prior(model, symbol) && !exprs_has(model->known, symbol))
            exprs_add(&missing, symbol);
    }
    if (missing.count && model->prior_count)
        report_add_note(report,
                        abbreviate_matrix_entries(missing).count == 1
                            ? "$%p$ has no prior, so it is treated as known."
                            : "$%p$ have no priors, so they are treated as known.",
                        dist_format_label(missing, NULL));
}

static const Message *format_column_values(const Column *column) {
    const Message *list = NULL;
    for (size_t row = 0; row < column->count && row < MAX_VALUES_SHOWN; row++)
        list = message_join(list, ", ", format_observed_value(column, row));
    return column->count > MAX_VALUES_SHOWN ? format_message("%p, …", list) : list;
}

static const Message *append_name_value_pairs(const Message *list, ExprList names,
                                              ExprList values) {
    for (int k = 0; k < names.count; k++) {
        Expr name = names.items[k], value = values.items[k];
        const Message *pair = ex_is_kind(value, EX_COLUMN)
                                  ? format_message("$%m = %p$", ex_symbol(name->name),
                                                   format_column_values(value->column))
                                  : format_message("$%m = %m$", name, value);
        list = message_join(list, ";  ", pair);
    }
    return list;
}

const Message *format_batch(const Likelihood *likelihood, const Batch *batch) {
    Expr y = ex_symbol(likelihood->variable->name);
    const Message *list = NULL;
    if (batch->kind == BATCH_CENSORED)
        list = format_message("$%p$ (censored)", range_format_condition(batch->region, y));
    if (batch->kind == BATCH_SUMMARY)
        list = format_message("%z values with %p", batch->rows,
                              append_name_value_pairs(NULL, batch->statistics, batch->totals));
    const Distribution *dist = likelihood->dist;
    if (dist_get_family(dist) == get_multinomial_family() && batch->rows == 1)
        list =
            format_message("$%m = %m$", y,
                           batch_substitute(batch, vector_append_remainder(dist_get_symbols(dist),
                                                                           dist->arguments[0])));
    else
        list = append_name_value_pairs(list, batch->names, batch->columns);
    if (batch->kind == BATCH_VALUES && batch->rows > MAX_VALUES_SHOWN)
        list = format_message("%p (%z rows)", list, batch->rows);
    return append_name_value_pairs(list, batch->constants, batch->values);
}

const Message *format_observation(const Model *model, size_t index) {
    const Likelihood *likelihood = model->likelihoods;
    for (; !likelihood->observations || index >= likelihood->observations->rows; likelihood++)
        index -= likelihood->observations ? likelihood->observations->rows : 0;
    const Observations *entry = likelihood->observations;
    while (entry->next && index < entry->next->rows)
        entry = entry->next;
    Batch batch = entry->batch;
    if (batch.kind == BATCH_VALUES)
        batch = batch_slice_rows(&batch, index - (entry->rows - batch.rows), 1);
    return format_batch(likelihood, &batch);
}

static void describe_data(Report *report, const Likelihood *likelihood) {
    const Observations **batches = NULL;
    int count = list_batches(likelihood->observations, &batches);
    for (int k = 0; k < count && k < MAX_VALUES_SHOWN; k++)
        report_add_text(report, "Data    %p", format_batch(likelihood, &batches[k]->batch));
    if (count > MAX_VALUES_SHOWN)
        report_add_text(report, "Data    and %z more",
                        batches[count - 1]->rows - batches[MAX_VALUES_SHOWN - 1]->rows);
}

// Joins the `count` `items` in reverse order, by halves, since each join copies both its operands.
static const Message *join_reversed(int count, const Message *const *items) {
    if (count <= 1)
        return count ? items[0] : NULL;
    int half = count / 2;
    return message_join(join_reversed(count - half, items + half), ",  ",
                        join_reversed(half, items));
}

static const Message *format_assumed_list(const Assumptions *assumed) {
    const Message **items = NULL;
    int count = 0;
    ExprList seen = {0};
    for (const Assumptions *assumption = assumed; assumption; assumption = assumption->next) {
        Variable x = assumption->variable;
        if (x.symbol && exprs_has(seen, x.symbol))
            continue;
        exprs_add(&seen, x.symbol);
        const Message *item =
            x.symbol ? format_message("$%p$", range_format_condition(x.range, x.symbol))
                     : format_message("$%m$", assumption->condition);
        APPEND(items, count, item);
    }
    return join_reversed(count, items);
}

void describe_model(Report *report, const Model *model) {
    for (int k = 0; k < model->likelihood_count; k++)
        describe_likelihood(report, model, &model->likelihoods[k]);
    describe_priors(report, model);
    for (int k = 0; k < model->likelihood_count; k++)
        describe_data(report, &model->likelihoods[k]);
    if (model->known.count)
        report_add_text(report, "Known   %p",
                        append_name_value_pairs(NULL, model->known, model->known_values));
    if (model->assumed)
        report_add_text(report, "Assumed %p", format_assumed_list(model->assumed));
    describe_missing_priors(report, model);
    if (!model->likelihood_count)
        report_add_note(report, "There is no likelihood yet. Try `likelihood poisson`.");
    else if (!model->prior_count)
        report_add_note(report, "There is no prior yet. Try `prior jeffreys`.");
}
