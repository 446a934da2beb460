#include "inference/mcmc/target.h"

#include "algebra/derivative.h"
#include "algebra/simplify.h"
#include "calculus/solve.h"
#include "distribution/multivariate.h"
#include "expr/lists.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <math.h>

// The most rows, times the states that are summed out, that one factor may have.
enum { MAX_EXPANDED_ROWS = 1000000 };

// Resolves the symbols of `factor`, each of whose rows is repeated for each state of `block`.
typedef struct {
    Target *target;
    const GraphFactor *factor;
    DiscreteBlock *block;   // may be NULL
    const int *elements;    // of `block` in each row of `factor`
    int state_count, count; // `count` is the number of rows after the repetition
} FactorScope;

static TapeNode *resolve_factor_symbol(Expr symbol, void *context) {
    const FactorScope *scope = context;
    const ModelGraph *graph = scope->target->graph;
    const SymbolBinding *binding = factor_find_binding(scope->factor, symbol);
    bool is_discrete = binding && !binding->values && graph->variables[binding->variable].states;
    if (!binding || (is_discrete && !scope->block))
        return NULL;
    if (binding->values || is_discrete) {
        double *values = NEW_DOUBLES(scope->count);
        for (int row = 0; row < scope->count; row++)
            values[row] = binding->values ? binding->values[row / scope->state_count]
                                          : get_state_value(graph, scope->block, binding->variable,
                                                            row % scope->state_count);
        return tape_emit_constant(scope->count, values);
    }
    TapeNode *value = scope->target->variables[binding->variable].value;
    if (!value || value->length == 1)
        return value;
    int *elements = NEW_INTS(scope->count);
    for (int row = 0; row < scope->count; row++)
        elements[row] = binding->elements[row / scope->state_count];
    return tape_emit_gather(&scope->target->tape, value, scope->count, elements);
}

static FactorScope create_scope(Target *target, const GraphFactor *factor) {
    return (FactorScope){target, factor, .state_count = 1, .count = factor->row_count};
}

static TapeNode *emit_formula(FactorScope *scope, Expr e) {
    return tape_emit_expr(&scope->target->tape, e, scope->factor->dist->assumptions,
                          resolve_factor_symbol, scope);
}

static void add_to_output(Target *target, TapeNode *rows, int count) {
    TapeNode *sum = tape_emit_sum(&target->tape, rows, (SumLayout){count, .segment_count = 1});
    target->output = tape_emit_add(&target->tape, target->output, sum);
}

TapeNode *emit_constrained_value(Tape *tape, TapeNode *input, TapeNode *lo, TapeNode *hi,
                                 TapeNode **log_jacobian) {
    *log_jacobian = lo || hi ? input : tape_emit_scalar(0);
    if (!lo && !hi)
        return input;
    if (!lo || !hi)
        return (lo ? tape_emit_add : tape_emit_subtract)(tape, lo ? lo : hi,
                                                         tape_emit_unary(tape, TAPE_EXP, input));
    TapeNode *width = tape_emit_subtract(tape, hi, lo);
    TapeNode *fraction = tape_emit_unary(tape, TAPE_EXPIT, input);
    TapeNode *log_slope =
        tape_emit_add(tape, tape_emit_log(tape, fraction),
                      tape_emit_log(tape, tape_emit_subtract(tape, tape_emit_scalar(1), fraction)));
    *log_jacobian = tape_emit_add(tape, tape_emit_log(tape, width), log_slope);
    return tape_emit_add(tape, lo, tape_emit_multiply(tape, width, fraction));
}

// Stores the mode of the prior in `scope` on the unconstrained scale of `variable`, and the log of
// the precision there. Returns false unless `variable` is a vector on (0, inf) or (0, 1) for which
// they have formulas.
static bool approximate_constrained_prior(const FactorScope *scope, const GraphVariable *variable,
                                          Expr *mean, Expr *log_precision) {
    const Distribution *dist = scope->factor->dist;
    Range range = variable->range;
    bool is_unit = range.hi == ex_int(1);
    if (variable->size == 1 || dist->dimension > 1 || !dist_get_family(dist) ||
        !ex_is_zero(range.lo) || !(is_unit || range.hi == ex_inf()) ||
        factor_find_unknowns(scope->factor, scope->factor->log_density).count == 1)
        return false;
    Expr x = dist->variables[0].symbol, jacobian = is_unit ? ex_mul(x, ex_one_minus(x)) : x;
    Expr slope =
        ex_simplify(ex_add(ex_mul(ex_differentiate(scope->factor->log_density, x), jacobian),
                           ex_differentiate(jacobian, x)),
                    dist->assumptions);
    Expr mode = find_unique_root(slope, dist->variables[0], dist->assumptions);
    if (!mode)
        return false;
    Expr precision = ex_substitute(ex_neg(ex_mul(ex_differentiate(slope, x), jacobian)), x, mode);
    *mean =
        ex_log(ex_simplify(is_unit ? ex_div(mode, ex_one_minus(mode)) : mode, dist->assumptions));
    *log_precision = ex_log(ex_simplify(precision, dist->assumptions));
    return ex_is_valid(*mean) && ex_is_valid(*log_precision);
}

// Standardises `nodes` if the prior in `scope` has other unknowns and a normal approximation.
static void standardize_variable(FactorScope *scope, const GraphVariable *variable,
                                 const Predictor *prior, TargetVariable *nodes) {
    Tape *tape = &scope->target->tape;
    Expr centre = prior->location, log_precision = NULL;
    const Distribution *dist = scope->factor->dist;
    if (variable->size > 1 && dist_get_family(dist) == get_multivariate_normal_family()) {
        if (!(dist = normal_condition_on_earlier(dist, variable->symbol)))
            return;
        centre = dist->arguments[0];
        log_precision = ex_neg(ex_log(dist->arguments[1]));
    } else if (is_location_variable(variable)) {
        if (!centre ||
            prior->dispersions.count + factor_find_unknowns(scope->factor, centre).count == 0)
            return;
        // That of the normal distribution that has the same density at its mode.
        log_precision =
            ex_add(ex_mul(ex_int(2), ex_substitute(prior->log_density, prior->symbol, ex_int(0))),
                   ex_real(log(2 * M_PI)));
    } else if (!approximate_constrained_prior(scope, variable, &centre, &log_precision)) {
        return;
    }
    TapeNode *log_precisions = emit_formula(scope, log_precision),
             *mean = emit_formula(scope, centre);
    if (!log_precisions || !mean)
        return;
    nodes->prior_mean = mean;
    nodes->prior_precision = tape_emit_unary(tape, TAPE_EXP, log_precisions);
    nodes->data_precision = tape_emit_input(tape, scope->count);
    nodes->data_shift = tape_emit_input(tape, scope->count);
    TapeNode *precision = tape_emit_add(tape, nodes->prior_precision, nodes->data_precision);
    nodes->sd = tape_emit_power(tape, precision, -0.5);
    TapeNode *shift = tape_emit_add(tape, tape_emit_multiply(tape, nodes->prior_precision, mean),
                                    nodes->data_shift);
    nodes->unconstrained = tape_emit_multiply(
        tape, nodes->sd,
        tape_emit_add(tape, tape_emit_multiply(tape, shift, nodes->sd), nodes->input));
    add_to_output(scope->target, tape_emit_log(tape, nodes->sd), scope->count);
}

static bool add_continuous_variable(Target *target, int index, const Predictor *prior) {
    const GraphVariable *variable = &target->graph->variables[index];
    TargetVariable *nodes = &target->variables[index];
    FactorScope scope = create_scope(target, &target->graph->factors[variable->prior]);
    nodes->offset = target->dimension;
    nodes->input = tape_emit_input(&target->tape, variable->size);
    target->dimension += variable->size;
    nodes->unconstrained = nodes->input;
    standardize_variable(&scope, variable, prior, nodes);
    Expr bounds[] = {variable->range.lo, variable->range.hi};
    TapeNode *bound_nodes[2] = {0}, *log_jacobian = NULL;
    for (int end = 0; end < 2; end++)
        if (!ex_is_infinite(bounds[end]) && !(bound_nodes[end] = emit_formula(&scope, bounds[end])))
            return set_unable_error("priori cannot sample $%m$, whose range depends on a discrete "
                                    "parameter.",
                                    variable->symbol);
    nodes->value = emit_constrained_value(&target->tape, nodes->unconstrained, bound_nodes[0],
                                          bound_nodes[1], &log_jacobian);
    add_to_output(target, log_jacobian, variable->size);
    return true;
}

static bool add_discrete_variable(Target *target, int index) {
    const GraphVariable *variable = &target->graph->variables[index];
    DiscreteBlock *block = NULL;
    for (int k = 0; k < target->block_count && variable->size == 1; k++)
        block = target->blocks[k].size == 1 ? &target->blocks[k] : block;
    if (!block) {
        APPEND(target->blocks, target->block_count,
               (DiscreteBlock){variable->size, 1, .log_weights = tape_emit_scalar(0)});
        block = &target->blocks[target->block_count - 1];
    }
    if ((double)block->state_count * variable->state_count * block->size > MAX_EXPANDED_ROWS)
        return set_unable_error("Summing out $%m$ needs more than %d terms.", variable->symbol,
                                MAX_EXPANDED_ROWS);
    block->state_count *= variable->state_count;
    APPEND(block->variables, block->variable_count, index);
    return true;
}

// Extends `scope` over the states of the discrete variables of its factor.
static bool expand_scope(FactorScope *scope) {
    const GraphFactor *factor = scope->factor;
    for (int k = 0; k < factor->binding_count; k++) {
        const SymbolBinding *binding = &factor->bindings[k];
        for (int b = 0; b < scope->target->block_count; b++) {
            DiscreteBlock *block = &scope->target->blocks[b];
            int member = 0;
            while (member < block->variable_count && block->variables[member] != binding->variable)
                member++;
            if (member == block->variable_count)
                continue;
            if (scope->block && (scope->block != block || block->size > 1))
                return set_unable_error("priori cannot sum out $%m$ together with another discrete "
                                        "parameter of the same distribution.",
                                        binding->symbol);
            if ((double)factor->row_count * block->state_count > MAX_EXPANDED_ROWS)
                return set_unable_error("Summing out $%m$ needs more than %d terms.",
                                        binding->symbol, MAX_EXPANDED_ROWS);
            *scope = (FactorScope){scope->target,
                                   factor,
                                   block,
                                   binding->elements,
                                   block->state_count,
                                   factor->row_count * block->state_count};
        }
    }
    return true;
}

// Adds the factor of `scope`, with `log_density` for that of its rows.
static bool add_factor(FactorScope *scope, Expr log_density) {
    Tape *tape = &scope->target->tape;
    DiscreteBlock *block = scope->block;
    TapeNode *rows = emit_formula(scope, log_density);
    TapeNode *support = emit_formula(scope, scope->factor->support);
    if (!rows || !support)
        return set_unable_error("priori cannot evaluate the density of %p for sampling.",
                                dist_format_variables(scope->factor->dist, NULL));
    SumLayout layout = {scope->count, block ? block->size * block->state_count : 1,
                        .may_be_infinite = support->op != TAPE_CONSTANT};
    int *segments = block ? NEW_INTS(scope->count) : NULL;
    for (int row = 0; block && row < scope->count; row++)
        segments[row] = scope->elements[row / block->state_count] * block->state_count +
                        row % block->state_count;
    layout.segments = segments;
    TapeNode *zero = tape_emit_scalar(0),
             **total = block ? &block->log_weights : &scope->target->output;
    TapeNode *penalty = tape_emit_select(tape, support, zero, tape_emit_scalar(-INFINITY));
    if (support->op == TAPE_CONSTANT)
        rows = tape_emit_select(tape, support, rows, zero);
    *total = tape_emit_add(tape, *total, tape_emit_sum(tape, rows, layout));
    *total = tape_emit_add(tape, *total, tape_emit_sum(tape, penalty, layout));
    ExprList kinks = ex_find_nonsmooth(log_density);
    for (int k = 0; k < kinks.count; k++)
        scope->target->has_kinks |=
            !block && factor_find_unknowns(scope->factor, kinks.items[k]).count;
    return true;
}

static void sum_out_block(Target *target, DiscreteBlock *block) {
    int length = block->size * block->state_count;
    // An input of zeros gives the weights their full length, even if they are all equal.
    if (block->log_weights->length < length || block->log_weights->op == TAPE_CONSTANT)
        block->log_weights = tape_emit_add(&target->tape, block->log_weights,
                                           tape_emit_input(&target->tape, length));
    block->log_totals =
        tape_emit_node(&target->tape, (TapeNode){TAPE_LOG_SUM_EXP, block->size, .arg_count = 1,
                                                 .args = {block->log_weights}});
    add_to_output(target, block->log_totals, block->size);
}

static bool is_regular_model(const Target *target, const Predictor *predictors) {
    for (int k = 0; k < target->graph->factor_count; k++) {
        const GraphFactor *factor = &target->graph->factors[k];
        bool is_simple = factor->kind == FACTOR_CENSORED ||
                         (factor->kind == FACTOR_PRIOR && factor->dist->kind != DIST_MIXTURE &&
                          !predictors[k].location);
        if (!is_simple && (!predictors[k].is_linear || has_polynomial_tails(&predictors[k]) ||
                           factor->dist->kind == DIST_MIXTURE ||
                           ex_contains_trait(factor->log_density, TRAIT_PERIODIC)))
            return false;
    }
    return target->block_count == 0;
}

// Adds the rows of `term` of `factor` to `products`. Those with the same precision form a class.
static bool add_gaussian_term(Target *target, const GraphFactor *factor, GaussianTerm term,
                              ProductList *products, int *class_count, double **typical_weights) {
    FactorScope scope = create_scope(target, factor);
    TapeNode *node = emit_formula(&scope, term.precision);
    if (!node)
        return false;
    int *classes = NEW_INTS(factor->row_count), first = *class_count;
    node = tape_emit_distinct_rows(&target->tape, node, factor->row_count, NULL, classes);
    for (int row = 0; row < factor->row_count; row++) {
        int weight_count = *class_count;
        if (first + classes[row] == *class_count) {
            APPEND(target->precisions, *class_count, (ClassPrecision){node, classes[row]});
            APPEND(*typical_weights, weight_count,
                   node->op == TAPE_CONSTANT ? tape_get_value(node, classes[row])
                                             : term.left == term.right);
        }
        APPEND(products->items, products->count,
               (ResidualProduct){&term.left[row], &term.right[row], 1, first + classes[row]});
    }
    return true;
}

static bool add_gaussian_block(Target *target, const GaussianForm *forms) {
    ProductList products = {0};
    double *weights = NULL;
    int class_count = 0;
    for (int k = 0; k < target->graph->factor_count; k++)
        for (int t = 0; t < forms[k].term_count; t++)
            if (!add_gaussian_term(target, &target->graph->factors[k], forms[k].terms[t], &products,
                                   &class_count, &weights))
                return false;
    target->gaussian = gaussian_block_create(target->graph, products, class_count, weights);
    return target->gaussian != NULL;
}

static void finish_tape(Target *target) {
    TapeNode **outputs = NULL;
    int count = 0;
    APPEND(outputs, count, target->output);
    for (int c = 0; target->precisions && c < target->gaussian->class_count; c++)
        APPEND(outputs, count, (TapeNode *)target->precisions[c].node);
    for (int k = 0; k < target->graph->variable_count; k++) {
        APPEND(outputs, count, target->variables[k].value);
        APPEND(outputs, count, target->variables[k].unconstrained);
        APPEND(outputs, count, target->variables[k].prior_mean);
    }
    tape_finish(&target->tape, count, outputs);
    target->cost =
        target->tape.cost + (target->gaussian ? gaussian_block_get_cost(target->gaussian) : 0);
    target->scratch = NEW_LANES(3 * target->dimension);
}

Target *target_create(const ModelGraph *graph, const Predictor *predictors,
                      const GaussianForm *forms) {
    Target *target = NEW(Target);
    *target = (Target){graph, .output = tape_emit_scalar(0),
                       .variables = NEW_ARRAY(TargetVariable, graph->variable_count)};
    // A variable with a multiplier is added in a second pass, since its prior needs that scalar.
    for (int step = 0; step < 2 * graph->variable_count; step++) {
        int k = step % graph->variable_count;
        const GraphVariable *variable = &graph->variables[k];
        if ((forms && is_location_variable(variable)) || !variable->multiplier != (step == k))
            continue;
        if (variable->states ? !add_discrete_variable(target, k)
                             : !add_continuous_variable(target, k, &predictors[variable->prior]))
            return NULL;
    }
    for (int k = 0; k < graph->factor_count; k++) {
        FactorScope scope = create_scope(target, &graph->factors[k]);
        bool is_gaussian = forms && forms[k].term_count > 0;
        if (!expand_scope(&scope) ||
            !add_factor(&scope, is_gaussian ? forms[k].height : graph->factors[k].log_density))
            return NULL;
    }
    for (int k = 0; k < target->block_count; k++)
        sum_out_block(target, &target->blocks[k]);
    if (forms && !add_gaussian_block(target, forms))
        return NULL;
    target->is_regular = is_regular_model(target, predictors);
    finish_tape(target);
    return target;
}
