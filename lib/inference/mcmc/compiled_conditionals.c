// A kernel is recognised once, with a symbol for each statistic. A sweep then only computes the
// statistics.
#include "inference/mcmc/compiled_conditionals.h"

#include "algebra/matrix.h"
#include "algebra/simplify.h"
#include "distribution/multivariate.h"
#include "distribution/recognition.h"
#include "distribution/truncation.h"
#include "distribution/vector_families.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "runtime/error.h"
#include "runtime/heap.h"

enum { MAX_STATE_ROWS = 4000000 };

// Returns the variables that `tape` reads, other than `own`.
static ExprList list_given_variables(const GraphTape *tape, const GraphVariable *own) {
    ExprList given = {0};
    for (int k = 0; k < tape->graph->variable_count; k++)
        if (tape->inputs[k] && &tape->graph->variables[k] != own)
            exprs_add(&given, tape->graph->variables[k].symbol);
    return given;
}

// Returns the factor of `occurrence` with each row repeated for every state of `variable`, which
// becomes data.
static GraphFactor repeat_rows_by_state(Occurrence occurrence, const GraphVariable *variable) {
    GraphFactor factor = *occurrence.factor;
    int state_count = variable->state_count;
    factor.row_count *= state_count;
    factor.bindings = COPY_ARRAY(factor.bindings, factor.binding_count, 0);
    for (int k = 0; k < factor.binding_count; k++) {
        SymbolBinding *binding = &factor.bindings[k], source = *binding;
        bool is_occurrence = source.symbol == occurrence.symbols.items[0];
        double *values = source.values || is_occurrence ? NEW_DOUBLES(factor.row_count) : NULL;
        int *elements = values ? NULL : NEW_INTS(factor.row_count);
        for (int row = 0; row < factor.row_count; row++)
            if (values)
                values[row] = is_occurrence ? variable->states[row % state_count]
                                            : source.values[row / state_count];
            else
                elements[row] = source.elements[row / state_count];
        *binding = (SymbolBinding){source.symbol, values, values ? NO_VARIABLE : source.variable,
                                   elements};
    }
    return factor;
}

// Returns a tape for the log density of each element of the variable of `conditional`, at each of
// its states if it is discrete.
static GraphTape *compile_log_density(const ModelGraph *graph, OccurrenceList occurrences,
                                      CompiledConditional *conditional) {
    const GraphVariable *variable = conditional->variable;
    int state_count = variable->states ? variable->state_count : 1;
    GraphTape *tape = graph_tape_create(graph);
    TapeNode *total = NULL;
    for (int k = 0; k < occurrences.count; k++) {
        Occurrence occurrence = occurrences.items[k];
        if ((double)occurrence.factor->row_count * state_count > MAX_STATE_ROWS ||
            (variable->states && occurrence.weights))
            return set_unable_error("The full conditional of $%m$ has more than %d terms, or has "
                                    "one element twice in a term.",
                                    variable->symbol, MAX_STATE_ROWS);
        GraphFactor factor =
            variable->states ? repeat_rows_by_state(occurrence, variable) : *occurrence.factor;
        int *segments = NEW_INTS(factor.row_count);
        for (int row = 0; row < factor.row_count; row++)
            segments[row] =
                occurrence.elements[row / state_count] * state_count + row % state_count;
        ExprList conjuncts = ex_get_conjuncts(factor_build_support(graph, occurrence.factor));
        Expr support = ex_bool(true);
        for (int j = 0; j < conjuncts.count; j++)
            if (ex_contains_any(conjuncts.items[j], occurrence.symbols))
                support = ex_and(support, conjuncts.items[j]);
        conditional->has_finite_weights &= support == ex_bool(true);
        SumLayout layout = {factor.row_count, variable->size * state_count,
                            variable->size * state_count > 1 ? segments : NULL, occurrence.weights,
                            !variable->states || variable->size > 1 || support != ex_bool(true)};
        graph_tape_add_sum(tape, &factor, factor.log_density, layout, &total);
        graph_tape_add_sum(tape, &factor, ex_if(support, ex_int(0), ex_minus_inf()), layout,
                           &total);
    }
    graph_tape_add_output(tape, total);
    graph_tape_finish(tape);
    return tape;
}

// Returns `dist` if it is a family that can be drawn by a formula, and otherwise NULL.
static const Distribution *require_drawable_family(const Distribution *dist) {
    const Family *family = dist_get_family(dist_unwrap(dist));
    error_recover_from(ERRORS_REJECTED);
    return family && (family->cdf || family->quantile) && dist->propriety.finite != NO ? dist
                                                                                       : NULL;
}

// Finds the family of `conditional` on its own support, or else on a standard range that contains
// the support.
static void recognize_family(CompiledConditional *conditional, ConditionalTerms terms, Expr x,
                             Range range) {
    conditional->inputs = exprs_create_dummies(terms.parts.count + 2, "c");
    const Expr *bounds = conditional->inputs.items + terms.parts.count;
    Expr log_kernel = ex_int(0);
    for (int k = 0; k < terms.parts.count; k++)
        log_kernel = ex_add(log_kernel, ex_mul(conditional->inputs.items[k], terms.parts.items[k]));
    Range support = range;
    const Assumptions *assumptions = NULL;
    for (int k = 0; k < terms.bound_count; k++) {
        Expr bound = bounds[terms.bounds[k].is_upper];
        *(terms.bounds[k].is_upper ? &support.hi : &support.lo) = bound;
        assumptions = assumptions_set_range(assumptions, bound, range_to_open(range));
    }
    if (support.lo == bounds[0] && support.hi == bounds[1])
        assumptions = assumptions_add(assumptions, ex_less(support.lo, support.hi));
    Variable variable = {x, support};
    conditional->dist =
        require_drawable_family(recognize_kernel(log_kernel, variable, assumptions).dist);
    conditional->is_truncated = !conditional->dist;
    if (conditional->is_truncated)
        conditional->dist =
            require_drawable_family(recognize_truncated_kernel(log_kernel, variable, assumptions));
}

static void compile_family(const ModelGraph *graph, OccurrenceList occurrences,
                           CompiledConditional *conditional) {
    const GraphVariable *variable = conditional->variable;
    Range range = variable->range;
    range.lo = ex_is_closed(range.lo) ? range.lo : ex_minus_inf();
    range.hi = ex_is_closed(range.hi) ? range.hi : ex_inf();
    conditional->lo = ex_evaluate(range.lo);
    conditional->hi = ex_evaluate(range.hi);
    Expr x = ex_is_indexed(variable->symbol) ? ex_symbol(variable->symbol->name) : variable->symbol;
    ConditionalTerms terms =
        collect_conditional_terms(graph, occurrences, exprs_create_single(x), variable->size,
                                  assumptions_set_range(NULL, x, range));
    if (terms.tape)
        recognize_family(conditional, terms, x, range);
    if (!terms.tape || !conditional->dist)
        return;
    for (int k = 0; k < terms.parts.count; k++)
        graph_tape_add_output(terms.tape, terms.statistics[k]);
    for (int k = 0; k < terms.bound_count; k++) {
        graph_tape_add_output(terms.tape, terms.bounds[k].condition);
        graph_tape_add_output(terms.tape, terms.bounds[k].value);
    }
    graph_tape_finish(terms.tape);
    conditional->kind = CONDITIONAL_FAMILY;
    conditional->tape = terms.tape;
    conditional->is_sequential = terms.tape->inputs[variable - graph->variables];
    conditional->bound_count = terms.bound_count;
    conditional->bounds = terms.bounds;
}

static CompiledConditional compile_variable(const ModelGraph *graph, int index,
                                            bool recognizes_families) {
    const GraphVariable *variable = &graph->variables[index];
    OccurrenceList occurrences = find_occurrences(graph, index, 1);
    CompiledConditional conditional = {variable->states ? CONDITIONAL_DISCRETE
                                                        : CONDITIONAL_UNNAMED,
                                       variable->size, variable, .has_finite_weights = true};
    for (int k = 1; k < occurrences.count; k++)
        conditional.is_sequential |= occurrences.items[k].factor == occurrences.items[k - 1].factor;
    *(variable->states ? &conditional.tape : &conditional.log_density) =
        compile_log_density(graph, occurrences, &conditional);
    if (recognizes_families && !variable->states && !has_error())
        compile_family(graph, occurrences, &conditional);
    return conditional;
}

// Adds the output `offset` + `multiple`·(the statistic of `part`), and marks that part as used.
static void add_statistic_output(ConditionalTerms terms, Expr part, double multiple, double offset,
                                 ExprList *used_parts) {
    TapeNode *total = tape_emit_scalar(offset);
    Tape *tape = &terms.tape->tape;
    for (int k = 0; k < terms.parts.count; k++) {
        Expr own = terms.parts.items[k];
        if (own != part && !(ex_is_call(own, FN_LOG) && ex_is_call(part, FN_LOG) &&
                             is_identically_zero(ex_sub(own->args[0], part->args[0]), NULL)))
            continue;
        exprs_add_unique(used_parts, own);
        total = tape_emit_add(
            tape, total, tape_emit_multiply(tape, tape_emit_scalar(multiple), terms.statistics[k]));
    }
    graph_tape_add_output(terms.tape, total);
}

// Returns the tape of a normal or a Dirichlet block, or NULL if the conditional has another form.
static GraphTape *compile_vector_block(const ModelGraph *graph, OccurrenceList occurrences,
                                       const Distribution *prior) {
    ExprList x = dist_get_symbols(prior), used_parts = {0};
    ConditionalTerms terms =
        collect_conditional_terms(graph, occurrences, x, 1, prior->assumptions);
    if (!terms.tape || terms.bound_count > 0)
        return NULL;
    if (prior->family == get_dirichlet_family()) {
        Expr weights = vector_append_remainder(x, ex_int(1));
        for (int k = 0; k < weights->count; k++)
            add_statistic_output(terms, ex_log(weights->args[k]), 1, 1, &used_parts);
    } else {
        for (int i = 0; i < x.count; i++)
            add_statistic_output(terms, x.items[i], 1, 0, &used_parts);
        for (int i = 0; i < x.count; i++)
            for (int j = 0; j < x.count; j++)
                add_statistic_output(terms, ex_mul(x.items[i], x.items[j]), i == j ? -2 : -1, 0,
                                     &used_parts);
    }
    return used_parts.count == terms.parts.count ? terms.tape : NULL;
}

// Returns the tape of a Wishart block, or NULL unless each factor but `prior` is a normal density
// whose covariance is a multiple of the matrix, or of its inverse.
static GraphTape *compile_wishart_block(const ModelGraph *graph, OccurrenceList occurrences,
                                        const Distribution *prior) {
    GraphTape *tape = graph_tape_create(graph);
    Expr scale = prior->arguments[1];
    Expr scatter = prior->family == get_wishart_family() ? matrix_invert(scale, NULL) : scale;
    int size = scale->count;
    TapeNode **totals = NEW_ARRAY(TapeNode *, 1 + size * size);
    for (int k = 0; k < occurrences.count; k++) {
        const GraphFactor *factor = occurrences.items[k].factor;
        const Distribution *dist = factor->dist;
        Expr multiple = dist == prior ? NULL : find_covariance_multiple(dist, prior);
        if (dist != prior &&
            (!multiple || ex_contains_any(dist->arguments[0], dist_get_symbols(prior))))
            return NULL;
        SumLayout layout = {factor->row_count, .segment_count = 1};
        graph_tape_add_sum(tape, factor, multiple ? ex_int(1) : prior->arguments[0], layout,
                           totals);
        for (int entry = 0; entry < size * size; entry++) {
            int i = entry / size, j = entry % size;
            Expr term = matrix_get_entry(scatter, i, j);
            if (multiple)
                term =
                    ex_div(ex_mul(ex_sub(dist->variables[i].symbol, dist->arguments[0]->args[i]),
                                  ex_sub(dist->variables[j].symbol, dist->arguments[0]->args[j])),
                           multiple);
            graph_tape_add_sum(tape, factor, term, layout, &totals[1 + entry]);
        }
    }
    for (int k = 0; k <= size * size; k++)
        graph_tape_add_output(tape, totals[k]);
    return tape;
}

// Returns the conditional of all variables of the prior whose first variable is at `index`. Its
// `tape` is NULL unless it is in the family of that prior.
static CompiledConditional compile_block(const ModelGraph *graph, int index) {
    const GraphVariable *variable = &graph->variables[index];
    const Distribution *prior = graph->factors[variable->prior].dist;
    const Family *family = dist_get_family(prior);
    CompiledConditional block = {
        .variable = variable, .slot_count = prior->dimension, .dist = prior};
    if (prior->variables[0].symbol != variable->symbol || ex_is_indexed(variable->symbol) ||
        !(is_multivariate_family(family) || family == get_dirichlet_family()))
        return block;
    // With no likelihood, one draw of a normal vector would leave nothing to show.
    if (family == get_multivariate_normal_family() && graph->model->likelihood_count == 0)
        return block;
    OccurrenceList occurrences = find_occurrences(graph, index, prior->dimension);
    block.kind = is_wishart_family(family)          ? CONDITIONAL_WISHART
                 : family == get_dirichlet_family() ? CONDITIONAL_DIRICHLET
                                                    : CONDITIONAL_NORMAL;
    block.tape = block.kind == CONDITIONAL_WISHART
                     ? compile_wishart_block(graph, occurrences, prior)
                     : compile_vector_block(graph, occurrences, prior);
    if (block.tape)
        graph_tape_finish(block.tape);
    return block;
}

// The conditional of each unknown of a factor has its own copies of the factor's rows.
static bool check_tape_memory(const ModelGraph *graph) {
    enum { ROW_BYTES = 500, BINDING_BYTES = 12, MAX_MEGABYTES = 540 }; // the first two are measured
    double megabytes = 0;
    for (int k = 0; k < graph->factor_count; k++) {
        const GraphFactor *factor = &graph->factors[k];
        megabytes += 1e-6 * factor->row_count *
                     factor_find_unknowns(factor, factor->log_density).count *
                     (ROW_BYTES + BINDING_BYTES * factor->binding_count);
    }
    if (megabytes <= MAX_MEGABYTES)
        return true;
    set_limit_error("The full conditionals for this many observations need about %d MB, above the "
                    "limit of %d MB.",
                    (int)megabytes, MAX_MEGABYTES);
    return set_error_hint("Use fewer observations, or ask a question such as `summary`, which "
                          "chooses its own sampler.");
}

CompiledConditionals compile_conditionals(const ModelGraph *graph, bool recognizes_families) {
    CompiledConditionals list = {0};
    if (!check_tape_memory(graph))
        return list;
    for (int index = 0; index < graph->variable_count && !has_error();) {
        CompiledConditional block =
            recognizes_families ? compile_block(graph, index) : (CompiledConditional){0};
        CompiledConditional conditional =
            block.tape ? block : compile_variable(graph, index, recognizes_families);
        if (!has_error())
            conditional.given =
                list_given_variables(conditional.tape ? conditional.tape : conditional.log_density,
                                     conditional.variable);
        APPEND(list.items, list.count, conditional);
        index += block.tape ? block.slot_count : 1;
    }
    return list;
}
