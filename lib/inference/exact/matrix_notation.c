#include "inference/exact/matrix_notation.h"

#include "distribution/multivariate.h"
#include "runtime/string_buffer.h"

#include <string.h>

// The parts of a multivariate normal factor, as they are written.
typedef struct {
    const Message *value, *mean, *precision; // `precision` includes any scalar multiple
    const Message *weight;                   // that multiple and a space; may be NULL
    const Distribution *matrix_prior;        // NULL if the covariance is not a multiple of one
    const char *sum;                         // the sign of a sum over rows, if it has several
} NormalNotation;

const Distribution *find_matrix_prior(const Model *model, const Distribution *dist) {
    for (int k = 0; k < model->prior_count; k++) {
        const Distribution *prior = model->priors[k].dist;
        if (is_wishart_family(dist_get_family(prior)) &&
            (!dist || dist_select_dependencies(dist, dist_get_symbols(prior)).count))
            return prior;
    }
    return NULL;
}

const Message *format_array_name(const Distribution *dist) {
    Expr name = multivariate_get_name(dist);
    return format_message("$%m$", name ? name : multivariate_get_value(dist));
}

const Message *format_precision_name(const Distribution *prior) {
    return format_message(prior->family == get_wishart_family() ? "$%p$" : "$%p⁻¹$",
                          format_array_name(prior));
}

const Message *format_covariance_name(const Distribution *prior) {
    return format_message(prior->family == get_wishart_family() ? "$%p⁻¹$" : "$%p$",
                          format_array_name(prior));
}

static bool is_normal_factor(const RowFactor *factor) {
    return dist_get_family(factor->dist) == get_multivariate_normal_family();
}

static NormalNotation get_normal_notation(const Model *model, const RowFactor *factor) {
    const Distribution *dist = factor->dist, *prior = find_matrix_prior(model, dist);
    bool is_prior = model_find_prior(model, dist->variables[0].symbol);
    Expr mean = dist->arguments[0];
    Expr covariance = abbreviate_array(dist->arguments[1]);
    bool is_named = covariance->kind == EX_SYMBOL && !strchr(covariance->name, '^');
    Expr multiple = prior ? find_covariance_multiple(dist, prior) : NULL;
    NormalNotation notation = {format_array_name(dist),
                               is_prior && ex_is_closed(mean)
                                   ? format_message("$μ₀$")
                                   : format_message("$%m$", abbreviate_array(mean)),
                               is_named ? format_message("$%m⁻¹$", covariance)
                                        : format_message(is_prior ? "$Λ₀⁻¹$" : "$C⁻¹$"),
                               .sum = ex_is_one(factor->size) ? "" : "Σ"};
    if (!multiple)
        return notation;
    Expr weight = ex_powi(multiple, -1);
    if (!ex_is_one(weight))
        notation.weight = format_message(
            ex_is_integer(weight) || weight->kind == EX_SYMBOL ? "$%m $" : "$(%m) $", weight);
    notation.precision = format_message("$%p%p$", notation.weight, format_precision_name(prior));
    notation.matrix_prior = prior;
    return notation;
}

static const Message *format_normal_factor(const Model *model, const RowFactor *factor,
                                           bool has_determinant) {
    NormalNotation notation = get_normal_notation(model, factor);
    const Message *residual = format_message("$(%p − %p)$", notation.value, notation.mean);
    const Message *exponential =
        format_message(*notation.sum ? "$exp(−Σ%pᵀ %p %p/2)$" : "$exp(−%pᵀ %p %p/2)$", residual,
                       notation.precision, residual);
    if (!has_determinant || !notation.matrix_prior)
        return exponential;
    int sign = notation.matrix_prior->family == get_wishart_family() ? 1 : -1;
    return format_message("$det(%p)^(%m) %p$", format_array_name(notation.matrix_prior),
                          ex_div(factor->size, ex_int(2L * sign)), exponential);
}

static const Message *format_wishart_factor(const Distribution *dist) {
    Expr df =
        dist->family == get_wishart_family() ? dist->arguments[0] : ex_neg(dist->arguments[0]);
    return format_message("$det(%p)^(%m) exp(−tr(S₀ %p)/2)$", format_array_name(dist),
                          ex_div(ex_add_int(df, -dist->arguments[1]->count - 1), ex_int(2)),
                          format_precision_name(dist));
}

const Message *format_matrix_factors(const Model *model, RowFactorList factors,
                                     bool has_determinants) {
    const Message *product = NULL;
    for (const RowFactor *factor = factors.items; factor < factors.items + factors.count; factor++)
        product = message_join(
            product, "$ · $",
            is_normal_factor(factor) ? format_normal_factor(model, factor, has_determinants)
            : is_wishart_family(dist_get_family(factor->dist))
                ? format_wishart_factor(factor->dist)
                : format_message(ex_is_one(factor->size) ? "$p(%m)$" : "$Π p(%m)$",
                                 factor->variable));
    return product;
}

const Message *format_scatter_sum(const Model *model, RowFactorList factors) {
    const Message *sum = format_message("$S₀$");
    for (const RowFactor *factor = factors.items; factor < factors.items + factors.count;
         factor++) {
        if (is_wishart_family(dist_get_family(factor->dist)) ||
            !find_matrix_prior(model, factor->dist))
            continue;
        NormalNotation notation =
            is_normal_factor(factor) ? get_normal_notation(model, factor) : (NormalNotation){0};
        if (!notation.matrix_prior)
            return NULL;
        const Message *residual = format_message("$(%p − %p)$", notation.value, notation.mean);
        sum = format_message(*notation.sum ? "$%p + %pΣ%p%pᵀ$" : "$%p + %p%p%pᵀ$", sum,
                             notation.weight, residual, residual);
    }
    return sum;
}

const Message *format_quadratic_sum(const Model *model, RowFactorList factors) {
    NormalNotation own = get_normal_notation(model, &factors.items[0]);
    const Message *quadratic = own.precision;
    const Message *linear = format_message("$%p %p$", own.precision, own.mean);
    for (const RowFactor *factor = factors.items + 1; factor < factors.items + factors.count;
         factor++) {
        if (!is_normal_factor(factor) ||
            factor->dist->arguments[0] != multivariate_get_value(factors.items[0].dist))
            return NULL;
        NormalNotation notation = get_normal_notation(model, factor);
        quadratic = *notation.sum ? format_message("$%p + %m %p$", quadratic, factor->size,
                                                   notation.precision)
                                  : format_message("$%p + %p$", quadratic, notation.precision);
        linear = format_message(*notation.sum ? "$%p + %p Σ%p$" : "$%p + %p %p$", linear,
                                notation.precision, notation.value);
    }
    return format_message("$A = %p$ and $b = %p$", quadratic, linear);
}
