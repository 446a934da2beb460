#include "inference/mcmc/predictor.h"

#include "algebra/derivative.h"
#include "algebra/simplify.h"
#include "calculus/solve.h"
#include "distribution/family.h"
#include "expr/lists.h"
#include "runtime/heap.h"

bool is_location_variable(const GraphVariable *variable) {
    return !variable->state_count && range_is_whole_line(variable->range);
}

typedef struct {
    const GraphFactor *factor;
    ExprList inputs;
    TapeNode *const *nodes;
} RowScope;

static TapeNode *resolve_row_symbol(Expr symbol, void *context) {
    const RowScope *scope = context;
    int index = exprs_find_index(scope->inputs, symbol);
    if (index >= 0)
        return scope->nodes[index];
    const SymbolBinding *binding = factor_find_binding(scope->factor, symbol);
    return binding && binding->values
               ? tape_emit_constant(scope->factor->row_count, binding->values)
               : NULL;
}

TapeNode *factor_emit_expr(Tape *tape, const GraphFactor *factor, Expr e, ExprList inputs,
                           TapeNode *const *nodes) {
    return tape_emit_expr(tape, e, factor->dist->assumptions, resolve_row_symbol,
                          &(RowScope){factor, inputs, nodes});
}

Expr build_family_log_density(const Distribution *dist, const Expr *arguments, Expr x) {
    const Family *family = dist->family;
    ExprList from = exprs_create_single(family->variable.symbol), to = exprs_create_single(x);
    for (int k = 0; k < family->parameter_count; k++) {
        from = exprs_copy_and_add(from, family->parameters[k].symbol);
        to = exprs_copy_and_add(to, arguments[k]);
    }
    return build_expanded_log(ex_substitute_list(family->density, from, to), dist->assumptions);
}

Expr build_residual_log_density(const Distribution *dist, Expr residual, Expr *location) {
    const Family *family = dist->dimension == 1 ? dist_get_family(dist) : NULL;
    if (!family || !family->density || !range_is_whole_line(family->variable.range))
        return NULL;
    for (int k = 0; k < family->parameter_count; k++) {
        Expr symbol = family->parameters[k].symbol, x = family->variable.symbol;
        if (ex_contains(ex_substitute(family->density, x, ex_add(x, symbol)), symbol))
            continue;
        Expr *arguments = COPY_ARRAY(dist->arguments, family->parameter_count, 0);
        *location = arguments[k];
        arguments[k] = ex_int(0);
        return build_family_log_density(dist, arguments, residual);
    }
    return NULL;
}

// Returns whether `e` is linear in its unknowns, which are all locations.
static bool is_linear_in_locations(const ModelGraph *graph, const GraphFactor *factor, Expr e) {
    ExprList unknowns = factor_find_unknowns(factor, e);
    for (int k = 0; k < unknowns.count; k++)
        if (!is_location_variable(
                &graph->variables[factor_find_binding(factor, unknowns.items[k])->variable]))
            return false;
    ExprList kinks = ex_find_nonsmooth(e);
    for (int k = 0; k < kinks.count; k++)
        if (ex_contains_any(kinks.items[k], unknowns))
            return false;
    for (int k = 0; k < unknowns.count; k++) {
        Expr slope = ex_differentiate(e, unknowns.items[k]);
        if (!ex_is_valid(slope) || ex_contains_any(slope, unknowns))
            return false;
    }
    return !ex_is_call(e, FN_LIST);
}

static void collect_linear_parts(const ModelGraph *graph, const GraphFactor *factor, Expr e,
                                 ExprList *parts) {
    if (factor_find_unknowns(factor, e).count == 0)
        return;
    if (is_linear_in_locations(graph, factor, e))
        exprs_add_unique(parts, e);
    else
        for (int k = 0; k < e->count; k++)
            collect_linear_parts(graph, factor, e->args[k], parts);
}

// Returns the only linear part of the arguments or the density of `factor`, and stores the log
// density with `symbol` for it. Returns NULL if there is none, or if its argument has another
// unknown, which could offset it, unless that also determines another argument, as the shape does
// in Gamma(k, k/exp(η)).
static Expr extract_linear_part(const ModelGraph *graph, const GraphFactor *factor,
                                Predictor *predictor) {
    const Distribution *dist = factor->dist;
    const Family *family = dist->dimension == 1 ? dist_get_family(dist) : NULL;
    bool has_arguments = family && family->density && factor->kind == FACTOR_OBSERVED;
    Expr formulas = has_arguments ? ex_list(family->parameter_count, dist->arguments)
                                  : ex_list(1, &factor->log_density);
    ExprList parts = {0};
    collect_linear_parts(graph, factor, formulas, &parts);
    if (parts.count != 1)
        return NULL;
    formulas = ex_substitute(formulas, parts.items[0], predictor->symbol);
    ExprList shapes = {0};
    for (int k = 0; k < formulas->count; k++)
        if (!ex_contains(formulas->args[k], predictor->symbol))
            exprs_add_missing(&shapes, factor_find_unknowns(factor, formulas->args[k]));
    for (int k = 0; k < formulas->count; k++)
        if (ex_contains(formulas->args[k], predictor->symbol) &&
            exprs_subtract(factor_find_unknowns(factor, formulas->args[k]), shapes).count > 0)
            return NULL;
    predictor->log_density =
        has_arguments ? build_family_log_density(dist, formulas->args, dist->variables[0].symbol)
                      : formulas->args[0];
    return parts.items[0];
}

bool match_linear_predictor(const ModelGraph *graph, const GraphFactor *factor, Expr eta,
                            Predictor *predictor) {
    predictor->formula = eta;
    predictor->is_linear = is_linear_in_locations(graph, factor, eta);
    ExprList unknowns = predictor->is_linear ? factor_find_unknowns(factor, eta) : (ExprList){0};
    Tape tape = {0};
    Expr offset = eta;
    for (int k = 0; k < unknowns.count; k++) {
        PredictorTerm term = {factor_find_binding(factor, unknowns.items[k]),
                              factor_emit_expr(&tape, factor,
                                               ex_differentiate(eta, unknowns.items[k]),
                                               (ExprList){0}, NULL)};
        APPEND(predictor->terms, predictor->term_count, term);
        predictor->is_linear &= term.coefficients != NULL;
        offset = ex_substitute(offset, unknowns.items[k], ex_int(0));
    }
    predictor->offsets = factor_emit_expr(&tape, factor, offset, (ExprList){0}, NULL);
    predictor->is_linear &= predictor->offsets != NULL;
    return predictor->is_linear;
}

static Predictor find_predictor(const ModelGraph *graph, const GraphFactor *factor) {
    Predictor predictor = {.symbol = ex_dummy_symbol("eta")};
    if (factor->kind == FACTOR_CENSORED || factor->dist->dimension > 1)
        return predictor;
    predictor.log_density =
        build_residual_log_density(factor->dist, predictor.symbol, &predictor.location);
    Expr eta = predictor.log_density ? ex_sub(factor->dist->variables[0].symbol, predictor.location)
                                     : extract_linear_part(graph, factor, &predictor);
    if (!eta)
        return predictor;
    predictor.dispersions = factor_find_unknowns(factor, predictor.log_density);
    match_linear_predictor(graph, factor, eta, &predictor);
    return predictor;
}

const TapeNode *find_row_maximizers(const GraphFactor *factor, const Predictor *predictor,
                                    Expr log_density) {
    Expr root = find_unique_root(ex_differentiate(log_density, predictor->symbol),
                                 (Variable){predictor->symbol, make_real_range()},
                                 factor->dist->assumptions);
    return root ? factor_emit_expr(&(Tape){0}, factor, root, (ExprList){0}, NULL) : NULL;
}

const Predictor *find_predictors(const ModelGraph *graph) {
    Predictor *predictors = NEW_ARRAY(Predictor, graph->factor_count);
    for (int k = 0; k < graph->factor_count; k++)
        predictors[k] = find_predictor(graph, &graph->factors[k]);
    return predictors;
}

bool has_polynomial_tails(const Predictor *predictor) {
    ExprList logs = ex_find_calls(predictor->log_density, FN_LOG);
    for (int k = 0; k < logs.count; k++)
        if (ex_contains(logs.items[k], predictor->symbol) &&
            !ex_contains_node(logs.items[k], ex_is_exp) &&
            !ex_contains_trait(logs.items[k], TRAIT_BOUNDED))
            return true;
    return false;
}

bool has_heavy_tailed_vector(const ModelGraph *graph, const Predictor *predictors) {
    for (int k = 0; k < graph->variable_count; k++) {
        const Predictor *prior = &predictors[graph->variables[k].prior];
        if (graph->variables[k].size > 1 && prior->location && has_polynomial_tails(prior))
            return true;
    }
    return false;
}
