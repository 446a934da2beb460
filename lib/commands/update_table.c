#include "commands/update_table.h"

#include "distribution/multivariate.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "inference/exact/posterior.h"
#include "query/current_distribution.h"
#include "query/sampled_estimate.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <gsl/gsl_sort_double.h>
#include <math.h>
#include <string.h>

enum { MAX_SHOWN_VALUES = 6, MAX_SHOWN_STATES = 4 };

// Rounds `value` to 4 significant digits, or to 2 decimals if that keeps more.
static double round_for_table(double value) {
    return round_to_error(value, fmin(fabs(value) / 1000, 0.01));
}

static const Message *format_numbers(Expr e) {
    const Message *items = NULL;
    for (int k = 0; ex_is_call(e, FN_LIST) && k < e->count; k++)
        items = message_join(items, ", ", format_numbers(e->args[k]));
    return items ? format_message("$[%p]$", items)
                 : format_message("$%g$", round_for_table(ex_evaluate(e)));
}

static const Message *format_slot(const ModelGraph *graph, int slot, const double *values) {
    return format_message("$%m = %g$", graph_get_slot_symbol(graph, slot),
                          round_for_table(values[slot]));
}

// Returns the first `values` of the slots with their names or, unless `has_names`, a tuple of the
// continuous ones. If `values` is NULL, the tuple has their names.
static const Message *list_slot_values(const ModelGraph *graph, const double *values,
                                       bool has_names) {
    const Message *list = NULL;
    int count = 0;
    bool is_complete = true;
    for (int slot = 0; slot < graph->slot_count; slot++) {
        const GraphVariable *variable = graph_get_slot_variable(graph, slot);
        if (variable->states && !has_names)
            continue;
        bool is_shown = slot - variable->offset < MAX_RECORDED_ELEMENTS && count < MAX_SHOWN_VALUES;
        if (is_shown || is_complete)
            list =
                message_join(list, ", ",
                             !is_shown   ? format_message("…")
                             : has_names ? format_slot(graph, slot, values)
                             : values    ? format_message("$%g$", round_for_table(values[slot]))
                                      : format_message("$%m$", graph_get_slot_symbol(graph, slot)));
        count += is_shown;
        is_complete = is_shown;
    }
    return has_names || count == 1 ? list : format_message("(%p)", list);
}

const Message *format_continuous_values(const ModelGraph *graph, const double *values) {
    return list_slot_values(graph, values, false);
}

// Returns the name of the vector or matrix of which `symbol` is an entry, or else `symbol`.
static Expr get_array_symbol(Expr symbol) {
    size_t length = strcspn(symbol->name, "[");
    return symbol->name[length] || ex_is_indexed(symbol)
               ? ex_symbol(string_copy(symbol->name, length))
               : symbol;
}

const Message *format_conditional_name(const CompiledConditional *conditional) {
    ExprList names = {0};
    if (conditional->kind < CONDITIONAL_NORMAL)
        return format_message("$%m$", conditional->variable->symbol);
    for (int k = 0; k < conditional->slot_count; k++)
        exprs_add_unique(&names, get_array_symbol(conditional->variable[k].symbol));
    return dist_format_label(names, NULL);
}

// Returns the variables on which the update `record` is conditional, with the values of scalars.
static const Message *format_given(const ModelGraph *graph, const UpdateRecord *record) {
    ExprList given = record->conditional->given, arrays = {0};
    const Message *list = NULL;
    for (int k = 0; k < given.count; k++) {
        Expr array = get_array_symbol(given.items[k]);
        if (array == given.items[k])
            list = message_join(list, ", ",
                                format_slot(graph, graph_find_slot(graph, array), record->before));
        else if (!exprs_has(arrays, array))
            list = message_join(list, ", ", format_message("$%m$", array));
        exprs_add(&arrays, array);
    }
    if (record->conditional->is_sequential)
        list = message_join(
            list, ", ", format_message("the other $%m$", record->conditional->variable->symbol));
    return message_join(list, ", ", model_format_data_names(graph->model));
}

// Returns the most probable states with their probabilities.
static const Message *format_probabilities(const UpdateRecord *record) {
    const GraphVariable *variable = record->conditional->variable;
    int count = variable->state_count < MAX_SHOWN_STATES ? variable->state_count : MAX_SHOWN_STATES;
    double largest[MAX_SHOWN_STATES];
    gsl_sort_largest(largest, (size_t)count, record->probabilities, 1,
                     (size_t)variable->state_count);
    const Message *states = NULL, *probabilities = NULL;
    for (int k = 0, shown_count = 0; k < variable->state_count && shown_count < count; k++) {
        double probability = record->probabilities[k];
        if (probability < largest[count - 1] || (probability == 0 && count < variable->state_count))
            continue;
        shown_count++;
        states = message_join(states, ", ", format_message("$%g$", variable->states[k]));
        probabilities = message_join(
            probabilities, ", ",
            format_message("$%g$", round_to_error(probability, fmin(probability, 0.001))));
    }
    return format_message(count < variable->state_count
                              ? "Discrete(values $= [%p, …]$, weights $= [%p, …]$)"
                              : "Discrete(values $= [%p]$, weights $= [%p]$)",
                          states, probabilities);
}

static const Message *format_family(const UpdateRecord *record) {
    const Message *arguments = NULL;
    for (int k = 0; k < record->arguments->count; k++)
        arguments =
            message_join(arguments, ", ",
                         format_message("%s $=$ %p", record->family->parameters[k].symbol->name,
                                        format_numbers(record->arguments->args[k])));
    const Message *family = format_message("%s(%p)", record->family->name, arguments);
    if (!record->conditional->is_truncated)
        return family;
    Range range =
        make_open_range(ex_real(round_for_table(record->lo)), ex_real(round_for_table(record->hi)));
    return format_message("%p, truncated to %p", family,
                          range_format_condition(range, record->conditional->variable->symbol));
}

static const Message *format_ratio(double ratio) {
    return format_message(isinf(ratio) ? "$∞$" : "$%g$", round_to_error(ratio, ratio / 100));
}

static const Message *format_decision(const UpdateRecord *record) {
    return format_message(record->uniform < record->ratio ? "accept" : "reject");
}

static const Message *format_block_draw(const ModelGraph *graph, const UpdateRecord *record) {
    const Distribution *prior = record->conditional->dist;
    ExprList symbols = dist_get_symbols(prior), values = {0};
    for (int k = 0; k < symbols.count; k++)
        exprs_add(&values, ex_real(record->after[graph_find_slot(graph, symbols.items[k])]));
    Expr shape = is_wishart_family(prior->family) ? multivariate_get_value(prior)
                                                  : dist_build_variable_expr(prior);
    return format_message("%p $=$ %p", format_conditional_name(record->conditional),
                          format_numbers(ex_substitute_list(shape, symbols, values)));
}

// Adds the cells for the conditional and the draw of `record`.
static void add_update_cells(Table *table, const ModelGraph *graph, const UpdateRecord *record) {
    const CompiledConditional *conditional = record->conditional;
    Expr symbol = graph_get_slot_symbol(graph, record->slot);
    const Message *given = format_given(graph, record), *name = format_message("$%m$", symbol);
    const Message *draw = format_slot(graph, record->slot, record->after);
    if (conditional->kind >= CONDITIONAL_NORMAL) {
        name = format_conditional_name(conditional);
        draw = format_block_draw(graph, record);
    } else if (record->family && conditional->dist->kind == DIST_REPARAMETERIZED) {
        Expr named = conditional->dist->reparameterized->variables[0].symbol;
        name = format_message(
            "$%m$",
            named->definition
                ? ex_substitute(named->definition, conditional->dist->variables[0].symbol, symbol)
                : named);
        draw = format_message("%p $= %g$, so %p", name, round_for_table(record->named_value), draw);
    }
    const Message *label = message_join(name, " $|$ ", given);
    if (record->proposal)
        table_add_cell(table, "%p: propose $%g$; $r =$ %p, $u = %g$, so %p", label,
                       round_for_table(record->proposal[record->slot]), format_ratio(record->ratio),
                       round_to_error(record->uniform, 0.001), format_decision(record));
    else
        table_add_cell(table, "%p $∼$ %p", label,
                       record->family ? format_family(record) : format_probabilities(record));
    table_add_message(table, draw);
}

// Sets the JSON members of the record at `index`.
static void set_update_fields(Report *report, const ModelGraph *graph, int index,
                              const UpdateRecord *record) {
    const char *prefix = string_format("updates.%d.", index + 1);
    const CompiledConditional *conditional = record->conditional;
    int first = conditional ? record->slot : 0;
    int count = !conditional                              ? graph->slot_count
                : conditional->kind >= CONDITIONAL_NORMAL ? conditional->slot_count
                                                          : 1;
    ExprList symbols = {0}, values = {0}, proposals = {0};
    for (int slot = first; slot < first + count; slot++) {
        exprs_add(&symbols, graph_get_slot_symbol(graph, slot));
        exprs_add(&values, ex_real(record->after[slot]));
        exprs_add(&proposals, ex_real(record->proposal ? record->proposal[slot] : 0));
    }
    report_set_number(report, string_format("%siteration", prefix), ex_int(record->iteration));
    report_set_formula(report, string_format("%svariables", prefix), exprs_to_expr(symbols));
    report_set_number(report, string_format("%svalues", prefix), exprs_to_expr(values));
    if (record->family) {
        report_set_message(report, string_format("%sfamily", prefix),
                           format_message("%s", record->family->name));
        report_set_number(report, string_format("%sarguments", prefix), record->arguments);
    } else if (record->proposal) {
        report_set_number(report, string_format("%sproposal", prefix), exprs_to_expr(proposals));
        report_set_number(report, string_format("%sratio", prefix), ex_real(record->ratio));
        report_set_truth(report, string_format("%saccepted", prefix),
                         record->uniform < record->ratio ? YES : NO);
    }
}

static void report_start(Report *report, const SteppedRun *stepped) {
    const ChainRun *run = &stepped->run;
    double *start = NEW_DOUBLES(run->graph->slot_count);
    for (int slot = 0; slot < run->graph->slot_count; slot++)
        start[slot] = run->draws[(size_t)slot * CHAIN_COUNT * (size_t)run->length];
    report_add_text(report, "Chain 1 starts at %p", list_slot_values(run->graph, start, true));
    for (int k = 0; k < stepped->log.count; k++)
        set_update_fields(report, run->graph, k, &stepped->log.items[k]);
}

void report_gibbs_updates(Report *report, const SteppedRun *run) {
    report_start(report, run);
    Table *table = report_add_headed_table(report, "Sweep|Full conditional|Draw");
    for (int k = 0; k < run->log.count; k++) {
        const UpdateRecord *record = &run->log.items[k];
        const GraphVariable *variable = record->conditional->variable;
        table_add_cell(table, k == 0 || record[-1].iteration < record->iteration ? "%d" : "",
                       record->iteration);
        add_update_cells(table, run->run.graph, record);
        int rest = variable->size - MAX_RECORDED_ELEMENTS;
        if (rest > 0 && record->slot + 1 == variable->offset + MAX_RECORDED_ELEMENTS) {
            table_add_message(table, NULL);
            table_add_cell(table, "and so on for %d more $%m$", rest, variable->symbol);
            table_add_message(table, NULL);
        }
    }
}

void report_metropolis_updates(Report *report, const SteppedRun *run) {
    const ModelGraph *graph = run->run.graph;
    report_start(report, run);
    Table *table = report_add_table(report, 6);
    table_add_cell(table, "Step");
    table_add_cell(table, "Current %p", list_slot_values(graph, NULL, false));
    table_add_cell(table, "Proposal");
    table_add_cell(table, "Ratio $r$");
    table_add_cell(table, "$u$");
    table_add_cell(table, "Decision");
    for (int k = 0; k < run->log.count; k++) {
        const UpdateRecord *record = &run->log.items[k];
        if (record->conditional)
            continue;
        table_add_cell(table, "%d", record->iteration);
        table_add_message(table, list_slot_values(graph, record->before, false));
        table_add_message(table, list_slot_values(graph, record->proposal, false));
        table_add_message(table, format_ratio(record->ratio));
        table_add_cell(table, "$%g$", round_to_error(record->uniform, 0.001));
        table_add_message(table, format_decision(record));
    }
}
