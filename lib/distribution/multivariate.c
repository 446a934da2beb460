#include "distribution/multivariate.h"

#include "algebra/matrix.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "distribution/vector_families.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <string.h>

enum { NORMAL, WISHART, INVERSE_WISHART, FAMILY_COUNT };

static const Family *get_family(int index) {
    static const struct {
        const char *name, *aliases[3], *description, *parameters[2];
    } definitions[FAMILY_COUNT] = {
        {"MultivariateNormal",
         {"MVN", "MVNormal", "BivariateNormal"},
         "Several correlated measurements",
         {"mean", "cov"}},
        {"Wishart", {"Wish"}, "A precision matrix", {"df", "scale"}},
        {"InvWishart", {"InverseWishart", "IW"}, "A covariance matrix", {"df", "scale"}},
    };
    static const Family *families[FAMILY_COUNT];
    if (families[index])
        return families[index];
    Variable parameters[2];
    for (int k = 0; k < 2; k++)
        parameters[k] = (Variable){ex_symbol(definitions[index].parameters[k]), make_real_range()};
    Family *family = create_vector_family(definitions[index].name, definitions[index].aliases[0],
                                          definitions[index].description, 2, parameters);
    for (int k = 1; k < 3 && definitions[index].aliases[k]; k++)
        APPEND(family->aliases, family->alias_count, definitions[index].aliases[k]);
    heap_add_root(&families[index], sizeof families[index]);
    families[index] = family;
    return family;
}

const Family *get_multivariate_normal_family(void) {
    return get_family(NORMAL);
}

const Family *get_wishart_family(void) {
    return get_family(WISHART);
}

const Family *get_inverse_wishart_family(void) {
    return get_family(INVERSE_WISHART);
}

const Family *find_multivariate_family(const char *name) {
    for (int k = 0; k < FAMILY_COUNT; k++)
        if (family_has_name(get_family(k), name))
            return get_family(k);
    return NULL;
}

bool is_wishart_family(const Family *family) {
    return family == get_family(WISHART) || family == get_family(INVERSE_WISHART);
}

bool is_multivariate_family(const Family *family) {
    return family == get_family(NORMAL) || is_wishart_family(family);
}

Expr create_symbol_vector(const char *name, int size) {
    return exprs_to_expr(vector_create_symbols(name, size + 1));
}

Expr create_symbol_matrix(const char *name, int size) {
    Expr *entries = NEW_ARRAY(Expr, size * size);
    for (int i = 0; i < size; i++)
        for (int j = i; j < size; j++)
            entries[i * size + j] = entries[j * size + i] =
                ex_symbol(string_format("%s[%d,%d]", name, i + 1, j + 1));
    return matrix_create(size, size, entries);
}

// Returns the name of the vector or the matrix of which `symbol` is an element, or its own name.
static const char *get_array_name(Expr symbol) {
    return string_copy(symbol->name, strcspn(symbol->name, "["));
}

// Returns whether `e` is an entry such as Sigma[1,2], whose range its matrix determines.
static bool is_matrix_entry(Expr e) {
    return e->kind == EX_SYMBOL && strchr(e->name, ',');
}

Expr scale_array(Expr array, Expr factor) {
    if (!ex_is_call(array, FN_LIST))
        return ex_mul(factor, array);
    ExprList items = {0};
    for (int k = 0; k < array->count; k++)
        exprs_add(&items, scale_array(array->args[k], factor));
    return exprs_to_expr(items);
}

Expr abbreviate_array(Expr array) {
    if (!ex_is_call(array, FN_LIST) || array->count < 2)
        return array;
    if (array->args[0]->kind == EX_SYMBOL) {
        const char *name = get_array_name(array->args[0]);
        return create_symbol_vector(name, array->count) == array ? ex_symbol(name) : array;
    }
    ExprList entries = ex_find_nodes(array, is_matrix_entry);
    if (entries.count == 0 || !ex_is_call(array->args[0], FN_LIST) ||
        array->count > MAX_SYMBOLIC_MATRIX_SIZE)
        return array;
    const char *name = get_array_name(entries.items[0]);
    Expr matrix = create_symbol_matrix(name, array->count);
    Expr multiple = ex_div(matrix_get_entry(array, 0, 0), matrix_get_entry(matrix, 0, 0));
    if (ex_contains_any(multiple, entries))
        return matrix_invert(matrix, NULL) == array ? ex_symbol(string_format("%s^-1", name))
                                                    : array;
    return scale_array(matrix, multiple) == array ? ex_mul(multiple, ex_symbol(name)) : array;
}

ExprList abbreviate_matrix_entries(ExprList symbols) {
    ExprList shown = {0};
    for (int k = 0; k < symbols.count; k++) {
        Expr symbol = symbols.items[k];
        for (int size = MAX_SYMBOLIC_MATRIX_SIZE; size > 1 && is_matrix_entry(symbol); size--) {
            ExprList entries = ex_find_symbols(create_symbol_matrix(get_array_name(symbol), size));
            if (exprs_has(entries, symbol) && exprs_subtract(entries, symbols).count == 0)
                symbol = ex_symbol(get_array_name(symbol));
        }
        if (symbol == symbols.items[k] || !exprs_has(shown, symbol))
            exprs_add(&shown, symbol);
    }
    return shown;
}

Expr multivariate_get_name(const Distribution *dist) {
    Expr name = is_wishart_family(dist->family)
                    ? ex_symbol(get_array_name(dist->variables[0].symbol))
                    : abbreviate_array(exprs_to_expr(dist_get_symbols(dist)));
    return name->kind == EX_SYMBOL ? name : NULL;
}

Expr multivariate_get_value(const Distribution *dist) {
    return is_wishart_family(dist->family)
               ? create_symbol_matrix(multivariate_get_name(dist)->name, dist->arguments[1]->count)
               : exprs_to_expr(dist_get_symbols(dist));
}

// The entry (i, j) given the first i rows has a partial correlation between −1 and 1. `explained`
// is the part of each entry that those rows account for.
Variable *list_matrix_variables(Expr matrix, int *count) {
    int size = matrix->count;
    Variable *variables = NULL;
    Expr *explained = NEW_ARRAY(Expr, size * size), *residuals = NEW_ARRAY(Expr, size);
    *count = 0;
    for (int k = 0; k < size * size; k++)
        explained[k] = ex_int(0);
    for (int i = 0; i < size; i++)
        APPEND(variables, *count,
               (Variable){matrix_get_entry(matrix, i, i), make_positive_range()});
    for (int i = 0; i < size; i++) {
        for (int j = i; j < size; j++)
            residuals[j] = ex_sub(matrix_get_entry(matrix, i, j), explained[i * size + j]);
        for (int j = i + 1; j < size; j++) {
            Expr center = explained[i * size + j];
            Expr radius = ex_sqrt(ex_mul(
                residuals[i], ex_sub(matrix_get_entry(matrix, j, j), explained[j * size + j])));
            APPEND(variables, *count,
                   (Variable){matrix_get_entry(matrix, i, j),
                              make_open_range(ex_sub(center, radius), ex_add(center, radius))});
            for (int k = j; k < size; k++)
                explained[j * size + k] =
                    ex_add(explained[j * size + k],
                           ex_div(ex_mul(residuals[j], residuals[k]), residuals[i]));
        }
    }
    return variables;
}

static Expr compute_leading_minor(Expr matrix, int size) {
    Expr *entries = NEW_ARRAY(Expr, size * size);
    for (int k = 0; k < size * size; k++)
        entries[k] = matrix_get_entry(matrix, k / size, k % size);
    return matrix_compute_determinant(matrix_create(size, size, entries), NULL);
}

Constraints multivariate_get_constraints(const Family *family, const Expr *arguments) {
    Constraints constraints = {0};
    Expr matrix = arguments[1];
    const char *name = family->parameters[1].symbol->name;
    if (is_wishart_family(family))
        constraints_add(&constraints, arguments[0],
                        make_open_range(ex_int(matrix->count - 1), ex_inf()),
                        format_message("%s's `df`", family->name));
    for (int k = 0; k < matrix->count; k++) {
        Expr minor = compute_leading_minor(matrix, k + 1);
        if (!ex_find_nodes(minor, is_matrix_entry).count)
            constraints_add(&constraints, minor, make_positive_range(),
                            format_message("%s's `%s` must be positive definite, so the "
                                           "determinant of its leading %d by %d block",
                                           family->name, name, k + 1, k + 1));
    }
    return constraints;
}

Expr compute_product_trace(Expr a, Expr b) {
    ExprList terms = {0};
    for (int i = 0; i < a->count; i++)
        for (int j = 0; j < a->count; j++)
            exprs_add(&terms, ex_mul(matrix_get_entry(a, i, j), matrix_get_entry(b, i, j)));
    return ex_add_list(terms);
}

static void set_normal_density(Distribution *dist, Expr precision, Expr determinant) {
    int size = dist->dimension;
    Expr *squares = NEW_ARRAY(Expr, size * size), mean = dist->arguments[0];
    for (int i = 0; i < size; i++)
        for (int j = 0; j < size; j++)
            squares[i * size + j] = ex_mul(ex_sub(dist->variables[i].symbol, mean->args[i]),
                                           ex_sub(dist->variables[j].symbol, mean->args[j]));
    dist->kernel = ex_exp(ex_mul(
        ex_fraction(-1, 2), compute_product_trace(precision, matrix_create(size, size, squares))));
    Expr constant = ex_mul(ex_pow(ex_mul(ex_int(2), ex_pi()), ex_fraction(-size, 2)),
                           ex_pow(determinant, ex_fraction(-1, 2)));
    dist->density = ex_mul(constant, dist->kernel);
}

static void set_wishart_density(Distribution *dist, Expr value, Expr inverse_scale,
                                Expr determinant) {
    int size = value->count;
    bool is_inverse = dist->family == get_inverse_wishart_family();
    Expr half_df = ex_div(dist->arguments[0], ex_int(2));
    Expr power = is_inverse ? ex_neg(half_df) : half_df;
    Expr trace = is_inverse ? compute_product_trace(dist->arguments[1], matrix_invert(value, NULL))
                            : compute_product_trace(inverse_scale, value);
    dist->kernel = ex_mul(
        ex_pow(matrix_compute_determinant(value, NULL), ex_sub(power, ex_fraction(size + 1, 2))),
        ex_exp(ex_mul(ex_fraction(-1, 2), trace)));
    Expr integral =
        ex_mul(ex_mul(ex_pow(determinant, power), ex_pow(ex_int(2), ex_mul(ex_int(size), half_df))),
               ex_pow(ex_pi(), ex_fraction((long)size * (size - 1), 4)));
    for (int k = 0; k < size; k++)
        integral = ex_mul(integral, ex_gamma(ex_sub(half_df, ex_fraction(k, 2))));
    dist->density = ex_div(dist->kernel, integral);
}

const Distribution *dist_create_multivariate(const Family *family, const Expr *arguments,
                                             Expr value, const Assumptions *assumptions) {
    if (!check_constraints(multivariate_get_constraints(family, arguments), assumptions))
        return NULL;
    Expr inverse = matrix_invert(arguments[1], assumptions);
    if (!inverse)
        return set_error("%s's `%s` is singular.", family->name,
                         family->parameters[1].symbol->name);
    int count = 0;
    Variable *variables = is_wishart_family(family) ? list_matrix_variables(value, &count) : NULL;
    for (int k = 0; !is_wishart_family(family) && k < value->count; k++)
        APPEND(variables, count, (Variable){value->args[k], make_real_range()});
    Distribution *dist = dist_create_family(family, arguments, count, variables, assumptions);
    Expr determinant = matrix_compute_determinant(arguments[1], assumptions);
    if (is_wishart_family(family))
        set_wishart_density(dist, value, inverse, determinant);
    else
        set_normal_density(dist, inverse, determinant);
    return has_error() ? NULL : dist;
}

Expr multivariate_compute_mean(const Distribution *dist) {
    if (!is_wishart_family(dist->family))
        return dist->arguments[0];
    Expr scale = dist->arguments[1], factor = dist->arguments[0];
    if (dist->family == get_inverse_wishart_family()) {
        Expr divisor = ex_add_int(factor, -scale->count - 1);
        if (!is_positive(divisor, dist->assumptions))
            return NULL;
        factor = ex_powi(divisor, -1);
    }
    int count = 0;
    const Variable *entries = list_matrix_variables(scale, &count);
    ExprList means = {0};
    for (int k = 0; k < count; k++)
        exprs_add(&means, ex_mul(factor, entries[k].symbol));
    return exprs_to_expr(means);
}

const Distribution *normal_condition_on_earlier(const Distribution *dist, Expr symbol) {
    if (dist_get_family(dist) != get_multivariate_normal_family())
        return dist;
    int size = dist_find_variable(dist, symbol) + 1;
    Expr *means = COPY_ARRAY(dist->arguments[0]->args, size, 0);
    Expr *covariance = NEW_ARRAY(Expr, size * size);
    for (int k = 0; k < size * size; k++)
        covariance[k] = matrix_get_entry(dist->arguments[1], k / size, k % size);
    for (int i = 0; i < size; i++)
        for (int j = i + 1; j < size; j++) {
            Expr slope = ex_div(covariance[i * size + j], covariance[i * size + i]);
            means[j] = ex_add(means[j], ex_mul(slope, ex_sub(dist->variables[i].symbol, means[i])));
            for (int k = j; k < size; k++)
                covariance[j * size + k] =
                    ex_sub(covariance[j * size + k], ex_mul(slope, covariance[i * size + k]));
        }
    return family_create_dist(family_find("Normal"),
                              (Expr[]){means[size - 1], covariance[size * size - 1]}, symbol,
                              dist->assumptions);
}

const Distribution *factorize_normal(const Distribution *dist) {
    if (dist_get_family(dist) != get_multivariate_normal_family() || dist->dimension <= 2)
        return NULL;
    const Distribution **factors = NEW_ARRAY(const Distribution *, dist->dimension);
    for (int k = 0; k < dist->dimension; k++)
        if (!(factors[k] = normal_condition_on_earlier(dist, dist->variables[k].symbol)))
            return NULL;
    return dist_create_product(dist->dimension, factors, dist->assumptions);
}

const Distribution *dist_create_improper_wishart(Expr df, Expr matrix,
                                                 const Assumptions *assumptions) {
    int count = 0;
    const Variable *variables = list_matrix_variables(matrix, &count);
    Distribution *dist = dist_create_family(get_inverse_wishart_family(),
                                            (Expr[]){df, scale_array(matrix, ex_int(0))}, count,
                                            variables, assumptions);
    dist->kernel = ex_pow(matrix_compute_determinant(matrix, NULL),
                          ex_div(ex_add_int(df, matrix->count + 1), ex_int(-2)));
    dist->propriety = (Convergence){
        NO, .reason = format_message("no power of a determinant has a finite integral")};
    return dist;
}

Expr find_covariance_multiple(const Distribution *normal, const Distribution *prior) {
    if (dist_get_family(normal) != get_multivariate_normal_family())
        return NULL;
    Expr covariance = normal->arguments[1], matrix = multivariate_get_value(prior);
    if (prior->family == get_wishart_family())
        matrix = matrix_invert(matrix, NULL);
    if (!matrix || matrix->count != covariance->count)
        return NULL;
    Expr multiple = ex_simplify(
        ex_div(matrix_get_entry(covariance, 0, 0), matrix_get_entry(matrix, 0, 0)), NULL);
    bool is_multiple = !ex_contains_any(multiple, dist_get_symbols(prior));
    for (int i = 0; i < matrix->count; i++)
        for (int j = i; is_multiple && j < matrix->count; j++)
            is_multiple =
                ex_is_zero(ex_simplify(ex_sub(matrix_get_entry(covariance, i, j),
                                              ex_mul(multiple, matrix_get_entry(matrix, i, j))),
                                       NULL));
    return is_multiple ? multiple : NULL;
}
