#include "inference/mcmc/conjugate_model.h"

#include "algebra/matrix.h"
#include "algebra/simplify.h"
#include "distribution/multivariate.h"
#include "expr/evaluate.h"
#include "expr/lists.h"
#include "runtime/error.h"
#include "runtime/heap.h"

#include <assert.h>
#include <math.h>

typedef struct {
    ConjugateModel model;
    const GraphFactor *factor; // the one being added
    ProductList products;
} ModelBuilder;

// The product of `coefficients` and the states of up to two unknowns, over the rows of a factor.
typedef struct {
    const TapeNode *coefficients;
    int count;
    const SymbolBinding *bindings[2];
} Monomial;

static bool has_unknowns(const ModelBuilder *builder, Expr e) {
    return factor_find_unknowns(builder->factor, e).count > 0;
}

// Returns the values of `e` over the rows of the factor, or NULL unless all are known and finite.
static const TapeNode *evaluate_rows(const ModelBuilder *builder, Expr e) {
    const TapeNode *node = factor_emit_expr(&(Tape){0}, builder->factor, e, (ExprList){0}, NULL);
    for (int row = 0; node && row < node->length; row++)
        if (!isfinite(node->values[row]))
            return NULL;
    return node;
}

static bool is_positive_range(Range range) {
    return ex_is_zero(range.lo) && range.hi == ex_inf();
}

// Returns the binding of `e` if it is a continuous variable on (0, inf), and otherwise NULL.
static const SymbolBinding *find_positive_unknown(const ModelBuilder *builder, Expr e) {
    const SymbolBinding *binding = factor_find_binding(builder->factor, e);
    if (!binding || binding->values || e == builder->model.shape.symbol)
        return NULL;
    const GraphVariable *variable = &builder->model.graph->variables[binding->variable];
    return is_positive_range(variable->range) && !builder->model.slots[variable->offset].matrix
               ? binding
               : NULL;
}

// Records `power` for the variable of `binding`. Returns false if it has another.
static bool assign_power(ConjugateModel *model, const SymbolBinding *binding, double power) {
    const GraphVariable *variable = &model->graph->variables[binding->variable];
    ConjugateSlot *slots = model->slots + variable->offset;
    if (slots->power != 0)
        return slots->power == power;
    for (int k = 0; k < variable->size; k++)
        slots[k].power = power;
    return isfinite(power);
}

static bool match_monomial(ModelBuilder *builder, Expr e, Monomial *monomial) {
    ExprList factors = ex_get_factors(e);
    Expr coefficient = ex_int(1);
    *monomial = (Monomial){0};
    for (int k = 0; k < factors.count; k++) {
        if (!has_unknowns(builder, factors.items[k])) {
            coefficient = ex_mul(coefficient, factors.items[k]);
            continue;
        }
        const SymbolBinding *binding =
            find_positive_unknown(builder, ex_get_base(factors.items[k]));
        Expr exponent = ex_get_exponent(factors.items[k]);
        if (!binding || !ex_is_closed(exponent) || monomial->count == LENGTH(monomial->bindings) ||
            (monomial->count > 0 && monomial->bindings[0]->variable == binding->variable) ||
            !assign_power(&builder->model, binding, ex_evaluate(exponent)))
            return false;
        monomial->bindings[monomial->count++] = binding;
    }
    return (monomial->coefficients = evaluate_rows(builder, coefficient)) != NULL;
}

// Returns the index of the term of the slots `a` and `b`, which it adds if there is none.
static int intern_term(ConjugateModel *model, int a, int b) {
    ConjugateTerm term = {a < b ? a : b, a < b ? b : a, 0};
    ConjugateSlot *first = &model->slots[term.first], *second = &model->slots[term.second];
    const ConjugateSlot *searched = first->term_count < second->term_count ? first : second;
    for (int k = 0; k < searched->term_count; k++) {
        const ConjugateTerm *other = &model->terms[searched->terms[k]];
        if (other->first == term.first && other->second == term.second)
            return searched->terms[k];
    }
    APPEND(first->terms, first->term_count, model->term_count);
    if (second != first)
        APPEND(second->terms, second->term_count, model->term_count);
    APPEND(model->terms, model->term_count, term);
    return model->term_count - 1;
}

static int intern_row_term(ConjugateModel *model, const Monomial *monomial, int row) {
    int slots[LENGTH(monomial->bindings)];
    for (int k = 0; k < LENGTH(slots); k++)
        slots[k] = k < monomial->count ? binding_get_slot(model->graph, monomial->bindings[k], row)
                                       : model->graph->slot_count;
    return intern_term(model, slots[0], slots[1]);
}

// Adds `effect`, whose function is −1 for the constant 1.
static void add_effect(ConjugateModel *model, ShapeEffect effect) {
    ShapeVariable *shape = &model->shape;
    ShapeEffect *last = shape->effect_count ? &shape->effects[shape->effect_count - 1] : NULL;
    if (effect.function < 0)
        *(effect.is_rate ? &model->terms[effect.index].rate : &model->slots[effect.index].shape) +=
            effect.multiple;
    else if (last && last->function == effect.function && last->index == effect.index &&
             last->is_rate == effect.is_rate)
        last->multiple += effect.multiple;
    else
        APPEND(shape->effects, shape->effect_count, effect);
}

// Removes from `*term` the factors that depend on the shape variable, and returns the index of
// their product, or −1 if there are none.
static int extract_shape_function(ShapeVariable *shape, Expr *term) {
    if (!shape->symbol || !ex_contains(*term, shape->symbol))
        return -1;
    Expr function = NULL;
    *term = ex_split_factors(*term, exprs_create_single(shape->symbol), &function);
    exprs_add_unique(&shape->functions, function);
    return exprs_find_index(shape->functions, function);
}

// Adds `term` times `function` if `term` is a known multiple of the log of a positive variable.
static bool add_log_term(ModelBuilder *builder, Expr term, int function) {
    Expr logarithm = NULL,
         multiple = ex_split_factors(term, factor_find_unknowns(builder->factor, term), &logarithm);
    const SymbolBinding *binding =
        ex_is_call(logarithm, FN_LOG) ? find_positive_unknown(builder, logarithm->args[0]) : NULL;
    const TapeNode *multiples = binding ? evaluate_rows(builder, multiple) : NULL;
    for (int row = 0; multiples && row < builder->factor->row_count; row++)
        add_effect(&builder->model,
                   (ShapeEffect){function, binding_get_slot(builder->model.graph, binding, row),
                                 false, tape_get_value(multiples, row)});
    return multiples != NULL;
}

// Adds `log_density`, which has no location variable. Until finish_shapes, each `shape` is the
// power of its variable in the density.
static bool add_scale_terms(ModelBuilder *builder, Expr log_density) {
    ExprList terms =
        ex_get_terms(ex_expand(expand_logs(log_density, builder->factor->dist->assumptions)));
    for (int k = 0; k < terms.count; k++) {
        Expr term = terms.items[k];
        int function = extract_shape_function(&builder->model.shape, &term);
        if (!has_unknowns(builder, terms.items[k]) || add_log_term(builder, term, function))
            continue;
        Monomial monomial;
        if (!match_monomial(builder, term, &monomial))
            return false;
        for (int row = 0; row < builder->factor->row_count; row++) {
            int index = intern_row_term(&builder->model, &monomial, row);
            add_effect(&builder->model, (ShapeEffect){function, index, true,
                                                      -tape_get_value(monomial.coefficients, row)});
        }
    }
    return true;
}

// Adds −`precision`·`left`·`right`/2 for each row.
static void add_products(ModelBuilder *builder, const Monomial *precision, const Residual *left,
                         const Residual *right) {
    for (int row = 0; row < builder->factor->row_count; row++) {
        ResidualProduct product = {&left[row], &right[row],
                                   tape_get_value(precision->coefficients, row),
                                   intern_row_term(&builder->model, precision, row)};
        if (product.multiple != 0)
            APPEND(builder->products.items, builder->products.count, product);
    }
}

static bool add_normal_factor(ModelBuilder *builder, const Predictor *predictor) {
    GaussianForm form;
    if (!find_gaussian_form(builder->model.graph, builder->factor, predictor, &form))
        return false;
    for (const GaussianTerm *term = form.terms; term < form.terms + form.term_count; term++) {
        Monomial precision;
        if (!match_monomial(builder, term->precision, &precision))
            return false;
        add_products(builder, &precision, term->left, term->right);
    }
    return add_scale_terms(builder, form.height);
}

// Adds normal rows whose covariance is `multiple` times that of `matrix`.
static bool add_wishart_rows(ModelBuilder *builder, ConjugateMatrix *matrix, Expr multiple) {
    const Residual *const *residuals =
        build_component_residuals(builder->model.graph, builder->factor);
    if (!residuals)
        return false;
    matrix->df += builder->factor->row_count;
    for (int i = 0; i < matrix->size; i++)
        for (int j = i; j < matrix->size; j++) {
            Expr entry = matrix_get_entry(multivariate_get_value(matrix->prior), i, j);
            Monomial precision = {evaluate_rows(builder, ex_div(ex_int(i == j ? 1 : 2), multiple)),
                                  1,
                                  {factor_find_binding(builder->factor, entry)}};
            if (!precision.coefficients || !precision.bindings[0])
                return false;
            add_products(builder, &precision, residuals[i], residuals[j]);
        }
    return true;
}

static bool add_matrix_prior(ConjugateModel *model, const GraphFactor *factor) {
    const Distribution *prior = factor->dist;
    if (factor->kind != FACTOR_PRIOR || factor->row_count != 1 ||
        !ex_is_closed(ex_list(2, prior->arguments)))
        return false;
    Expr scale = prior->arguments[1], value = multivariate_get_value(prior);
    Expr scatter = prior->family == get_wishart_family() ? matrix_invert(scale, NULL) : scale;
    int size = scale->count;
    ConjugateMatrix matrix = {prior, size, NEW_INTS(size * size), ex_evaluate(prior->arguments[0])};
    for (int k = 0; scatter && k < size * size; k++) {
        int i = k / size, j = k % size;
        int slot = matrix.slots[k] = graph_find_slot(model->graph, matrix_get_entry(value, i, j));
        if (slot < 0)
            return false;
        model->slots[slot].matrix = model->matrix_count + 1;
        model->slots[slot].initial_state = i == j;
        int index = intern_term(model, slot, model->graph->slot_count);
        assert(model->terms);
        model->terms[index].rate += ex_evaluate(matrix_get_entry(scatter, i, j)) / 2;
    }
    APPEND(model->matrices, model->matrix_count, matrix);
    return scatter != NULL;
}

static bool add_factor(ModelBuilder *builder, const Predictor *predictor) {
    const GraphFactor *factor = builder->factor;
    if (has_unknowns(builder, list_factor_bounds(factor)))
        return false;
    for (int k = 0; k < builder->model.matrix_count && factor->kind != FACTOR_CENSORED; k++) {
        Expr multiple = find_covariance_multiple(factor->dist, builder->model.matrices[k].prior);
        if (multiple)
            return add_wishart_rows(builder, &builder->model.matrices[k], multiple);
    }
    return dist_get_family(factor->dist) == get_multivariate_normal_family() ||
                   has_location_variable(builder->model.graph, factor, factor->log_density)
               ? add_normal_factor(builder, predictor)
               : add_scale_terms(builder, factor->log_density);
}

// Changes variables to the logs of the states. Returns false unless every slot has a conditional.
static bool finish_shapes(ConjugateModel *model) {
    for (int k = 0; k < model->graph->slot_count; k++) {
        ConjugateSlot *slot = &model->slots[k];
        if (slot->matrix || is_location_variable(graph_get_slot_variable(model->graph, k)))
            continue;
        if (model->shape.symbol && k == model->shape.slot)
            slot->power = 1;
        if (slot->power == 0)
            return false;
        slot->shape = (slot->shape + 1) / slot->power;
    }
    for (int k = 0; k < model->shape.effect_count; k++) {
        ShapeEffect *effect = &model->shape.effects[k];
        effect->multiple /= effect->is_rate ? 1 : model->slots[effect->index].power;
    }
    return true;
}

// Returns the first positive scalar that occurs in a gamma function.
static ShapeVariable find_shape_variable(const ModelGraph *graph) {
    for (int k = 0; k < graph->variable_count; k++) {
        const GraphVariable *variable = &graph->variables[k];
        if (ex_is_indexed(variable->symbol) || !is_positive_range(variable->range))
            continue;
        for (int f = 0; f < graph->factor_count; f++)
            if (ex_contains(exprs_to_expr(ex_find_calls(graph->factors[f].log_density, FN_LGAMMA)),
                            variable->symbol))
                return (ShapeVariable){variable->symbol, .slot = variable->offset};
    }
    return (ShapeVariable){0};
}

static TapeNode *resolve_shape_symbol(Expr symbol, void *context) {
    const ShapeVariable *shape = context;
    return symbol == shape->symbol ? shape->input : NULL;
}

// Returns false if a function of `shape` has another symbol.
static bool compile_shape_functions(ShapeVariable *shape) {
    shape->input = tape_emit_input(&shape->tape, 1);
    shape->outputs = NEW_ARRAY(TapeNode *, shape->functions.count + 1);
    for (int k = 0; k < shape->functions.count; k++)
        if (!(shape->outputs[k] = tape_emit_expr(&shape->tape, shape->functions.items[k], NULL,
                                                 resolve_shape_symbol, shape)))
            return false;
    tape_finish(&shape->tape, shape->functions.count, shape->outputs);
    tape_prepare_lanes(&shape->tape);
    return true;
}

ConjugateModel *match_conjugate_model(const ModelGraph *graph, const Predictor *predictors) {
    ModelBuilder builder = {.model = {graph,
                                      .slots = NEW_ARRAY(ConjugateSlot, graph->slot_count + 1),
                                      .shape = find_shape_variable(graph)}};
    ConjugateModel *model = &builder.model;
    for (int k = 0; k <= graph->slot_count; k++)
        model->slots[k].initial_state = 1;
    bool is_conjugate = true;
    for (int k = 0; k < graph->variable_count; k++)
        is_conjugate &= graph->variables[k].state_count == 0;
    // The matrices come first, since the other factors refer to them.
    for (int k = 0; k < graph->factor_count && is_conjugate; k++)
        if (is_wishart_family(dist_get_family(graph->factors[k].dist)))
            is_conjugate = add_matrix_prior(model, &graph->factors[k]);
    for (int k = 0; k < graph->factor_count && is_conjugate; k++) {
        builder.factor = &graph->factors[k];
        if (!is_wishart_family(dist_get_family(builder.factor->dist)))
            is_conjugate = add_factor(&builder, &predictors[k]);
    }
    if (has_error() || !is_conjugate || !finish_shapes(model) ||
        !compile_shape_functions(&model->shape)) {
        error_recover();
        return NULL;
    }
    double *weights = NEW_DOUBLES(model->term_count + 1);
    for (int k = 0; k < model->term_count; k++)
        weights[k] = model->slots[model->terms[k].first].initial_state;
    model->block = gaussian_block_create(graph, builder.products, model->term_count, weights);
    return model->block ? COPY(model) : NULL;
}
