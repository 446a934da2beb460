#include "distribution/vector_families.h"

#include "algebra/simplify.h"
#include "distribution/aggregation.h"
#include "distribution/factorization.h"
#include "distribution/multivariate.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

Family *create_vector_family(const char *name, const char *alias, const char *description,
                             int count, const Variable *parameters) {
    Family *family = NEW(Family);
    family->name = name;
    family->description = description;
    APPEND(family->aliases, family->alias_count, alias);
    family->parameter_count = count;
    family->parameters = COPY_ARRAY(parameters, count, 0);
    family->defaults = NEW_ARRAY(Expr, count);
    family->variable = (Variable){ex_symbol("x"), make_real_range()};
    family->mean = ex_symbol("mean");
    return family;
}

const Family *get_dirichlet_family(void) {
    static const Family *family;
    if (!family) {
        heap_add_root(&family, sizeof family);
        family = create_vector_family("Dirichlet", "Dir", "The chances of several categories", 1,
                                      (Variable[]){{ex_symbol("alpha"), make_positive_range()}});
    }
    return family;
}

const Family *get_multinomial_family(void) {
    static const Family *family;
    if (!family) {
        heap_add_root(&family, sizeof family);
        family = create_vector_family(
            "Multinomial", "Mult", "The counts of n trials in categories", 2,
            (Variable[]){{ex_symbol("n"), make_integer_range(ex_int(0), ex_inf())},
                         {ex_symbol("p"), make_closed_range(ex_int(0), ex_int(1))}});
    }
    return family;
}

ExprList vector_create_symbols(const char *name, int length) {
    ExprList symbols = {0};
    for (int k = 1; k < length; k++)
        exprs_add(&symbols, ex_symbol(string_format("%s[%d]", name, k)));
    return symbols;
}

Expr vector_append_remainder(ExprList symbols, Expr total) {
    for (int k = 0; k < symbols.count; k++)
        total = ex_sub(total, symbols.items[k]);
    return exprs_to_expr(exprs_copy_and_add(symbols, total));
}

Constraints vector_get_constraints(const Family *family, const Expr *arguments) {
    if (is_multivariate_family(family))
        return multivariate_get_constraints(family, arguments);
    Constraints constraints = {0};
    int last = family->parameter_count - 1;
    if (last)
        constraints_add(&constraints, arguments[0], family->parameters[0].range,
                        format_message("Multinomial's `n`"));
    for (int k = 0; k < arguments[last]->count; k++)
        constraints_add(&constraints, arguments[last]->args[k], family->parameters[last].range,
                        format_message("Each element of %s's list", family->name));
    return constraints;
}

Expr vector_compute_mean(const Distribution *dist) {
    if (is_multivariate_family(dist->family))
        return multivariate_compute_mean(dist);
    bool is_multinomial = dist->family == get_multinomial_family();
    Expr list = dist->arguments[is_multinomial];
    Expr scale =
        is_multinomial ? dist->arguments[0] : ex_powi(ex_add_all(list->count, list->args), -1);
    ExprList means = {0};
    for (int k = 0; k < dist->dimension; k++)
        exprs_add(&means, ex_mul(scale, list->args[k]));
    return exprs_to_expr(means);
}

static Distribution *create_dist(const Family *family, const Expr *arguments, ExprList symbols,
                                 Expr total, const Assumptions *assumptions) {
    if (!check_constraints(vector_get_constraints(family, arguments), assumptions))
        return NULL;
    Variable *variables = NEW_ARRAY(Variable, symbols.count);
    for (int k = 0; k < symbols.count; k++) {
        Range range = (family == get_multinomial_family() ? make_integer_range
                                                          : make_open_range)(ex_int(0), total);
        variables[k] = (Variable){symbols.items[k], range};
        total = ex_sub(total, symbols.items[k]);
    }
    return dist_create_family(family, arguments, symbols.count, variables, assumptions);
}

const Distribution *dist_create_dirichlet(Expr alpha, ExprList symbols,
                                          const Assumptions *assumptions) {
    Distribution *dist =
        create_dist(get_dirichlet_family(), &alpha, symbols, ex_int(1), assumptions);
    if (!dist)
        return NULL;
    Expr probabilities = vector_append_remainder(symbols, ex_int(1));
    Expr constant = ex_gamma(ex_add_all(alpha->count, alpha->args));
    dist->kernel = ex_int(1);
    for (int k = 0; k < alpha->count; k++) {
        Expr power = ex_pow(probabilities->args[k], ex_add_int(alpha->args[k], -1));
        dist->kernel = ex_mul(dist->kernel, power);
        constant = ex_div(constant, ex_gamma(alpha->args[k]));
    }
    dist->density = ex_mul(constant, dist->kernel);
    return dist;
}

const Distribution *dist_create_multinomial(Expr trials, Expr probabilities, ExprList symbols,
                                            const Assumptions *assumptions) {
    Expr total = ex_simplify(ex_add_all(probabilities->count, probabilities->args), assumptions);
    if (!ex_is_one(total))
        return set_error("The probabilities of a Multinomial must sum to 1, and these sum to $%m$.",
                         total);
    Distribution *dist = create_dist(get_multinomial_family(), (Expr[]){trials, probabilities},
                                     symbols, trials, assumptions);
    if (!dist)
        return NULL;
    Expr counts = vector_append_remainder(symbols, trials);
    dist->kernel = ex_int(1);
    for (int k = 0; k < probabilities->count; k++)
        dist->kernel = ex_mul(dist->kernel, ex_div(ex_pow(probabilities->args[k], counts->args[k]),
                                                   ex_call1(FN_FACTORIAL, counts->args[k])));
    dist->density = ex_mul(ex_call1(FN_FACTORIAL, trials), dist->kernel);
    return dist;
}

const Distribution *dist_create_allocation(Expr probabilities, Expr symbol,
                                           const Assumptions *assumptions) {
    MixtureComponent *points = NEW_ARRAY(MixtureComponent, probabilities->count);
    for (int k = 0; k < probabilities->count; k++)
        points[k] = (MixtureComponent){probabilities->args[k],
                                       dist_create_point(symbol, ex_int(k + 1), assumptions)};
    return dist_create_mixture(probabilities->count, points, assumptions);
}

const Distribution *dist_create_categorical(Expr probabilities, Expr symbol,
                                            const Assumptions *assumptions) {
    const Distribution *mixture = dist_create_allocation(probabilities, symbol, assumptions);
    return mixture ? dist_ensure_density(mixture) : NULL;
}

// The sum of the proportions that `*e` uses is independent of their relative sizes.
const Distribution *factorize_dirichlet(const Distribution *dist, Expr *e) {
    if (dist->dimension < 2 || dist_get_family(dist) != get_dirichlet_family())
        return NULL;
    ExprList proportions = dist_get_symbols(dist), used = {0}, weights = {0}, values = {0};
    exprs_add(&proportions, ex_dummy_symbol("last"));
    Expr shortest = minimize_used_parts(*e, proportions, ex_int(1)), unused_weight = ex_int(0);
    for (int i = 0; i < proportions.count; i++) {
        Expr weight = dist->arguments[0]->args[i];
        if (!ex_contains(shortest, proportions.items[i])) {
            unused_weight = ex_add(unused_weight, weight);
            continue;
        }
        exprs_add(&used, proportions.items[i]);
        exprs_add(&weights, weight);
    }
    if (used.count == 0)
        return NULL;
    Factorization factors = {.assumptions = dist->assumptions};
    Expr remaining_weight = ex_add_list(weights);
    Expr remainder = factorization_append_family(&factors, "Beta", remaining_weight, unused_weight,
                                                 ex_dummy_symbol("total"));
    for (int i = 0; i + 1 < used.count; i++) {
        remaining_weight = ex_sub(remaining_weight, weights.items[i]);
        Expr fraction = factorization_append_family(&factors, "Beta", weights.items[i],
                                                    remaining_weight, ex_dummy_symbol("part"));
        exprs_add(&values, ex_mul(remainder, fraction));
        remainder = ex_mul(remainder, ex_one_minus(fraction));
    }
    exprs_add(&values, remainder);
    if (has_error())
        return NULL;
    *e = ex_simplify(ex_substitute_list(shortest, used, values), factors.assumptions);
    return factorization_to_dist(factors);
}

const Distribution *factorize_multinomial(const Distribution *dist) {
    if (dist->dimension < 2 || dist_get_family(dist) != get_multinomial_family())
        return NULL;
    Factorization factors = {.assumptions = dist->assumptions};
    Expr trials = dist->arguments[0], rest = ex_int(1);
    for (int i = 0; i < dist->dimension; i++) {
        Expr probability = dist->arguments[1]->args[i];
        Expr count = dist->variables[i].symbol;
        factorization_append_family(&factors, "Binomial", trials, ex_div(probability, rest), count);
        trials = ex_sub(trials, count);
        rest = ex_sub(rest, probability);
    }
    if (factors.count < dist->dimension) {
        error_recover_from(ERRORS_REJECTED);
        return NULL;
    }
    return factorization_to_dist(factors);
}
