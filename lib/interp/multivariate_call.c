#include "interp/multivariate_call.h"

#include "algebra/matrix.h"
#include "algebra/simplify.h"
#include "distribution/multivariate.h"
#include "distribution/transformed_parameter.h"
#include "interp/evaluate.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <assert.h>

enum { PROVISIONAL_SIZE = 2 };

static bool is_unbound_name(const DistributionReader *reader, const AstNode *node,
                            const char *names) {
    return node->kind == AST_NAME && string_is_one_of(node->text, names) &&
           !binding_find(reader->variables, node->text) &&
           !binding_find(reader->context->state.bindings, node->text);
}

static bool is_identity_name(const DistributionReader *reader, const AstNode *node) {
    return is_unbound_name(reader, node, "I I_n I_p I_k I_d") ||
           (ast_matches(node, AST_INDEX, "I") && !has_observation_index(node));
}

static bool has_matrix_factor(const DistributionReader *reader, const AstNode *node) {
    if (get_argument_name(node))
        return has_matrix_factor(reader, node->children[1]);
    if (node->kind != AST_OPERATOR || node->count != 2)
        return is_identity_name(reader, node);
    if (string_equals(node->text, "^") && is_unbound_name(reader, node->children[1], "T"))
        return is_unbound_name(reader, node->children[0], "X Z");
    if (string_equals(node->text, "*") && is_unbound_name(reader, node->children[0], "X") &&
        ast_matches(node->children[1], AST_NAME, "beta"))
        return true;
    // A bare I in a divisor or a power is usually a Fisher information.
    if (string_equals(node->text, "^"))
        return node->children[0]->kind == AST_OPERATOR &&
               has_matrix_factor(reader, node->children[0]);
    return has_matrix_factor(reader, node->children[0]) ||
           (!string_equals(node->text, "/") && has_matrix_factor(reader, node->children[1]));
}

static void *report_matrix_symbols(const AstNode *node) {
    set_error_of_kind(
        ERROR_UNABLE, node->start,
        "`%s` is written in matrix symbols, which must be declared first, as in `assume X matrix`.",
        ast_get_source(node));
    return set_error_hint(
        "Or write a regression by rows, as in `y[i] ~ Normal(a + b*x[i], sigma^2)`, "
        "and a matrix by its entries, as in `[[4, 1], [1, 9]]`.");
}

bool check_no_matrix_symbols(const DistributionReader *reader, const AstNode *call) {
    for (int k = 0; k < call->count; k++)
        if (has_matrix_factor(reader, call->children[k]))
            return report_matrix_symbols(call->children[k]);
    return true;
}

static bool is_list(Expr e) {
    return ex_is_call(e, FN_LIST);
}

static bool is_vector(Expr e) {
    for (int k = 0; is_list(e) && k < e->count; k++)
        if (is_list(e->args[k]) || ex_is_condition(e->args[k]))
            return false;
    return is_list(e) && e->count > 0;
}

bool is_square_matrix(Expr e) {
    for (int k = 0; is_list(e) && k < e->count; k++)
        if (!is_vector(e->args[k]) || e->args[k]->count != e->count)
            return false;
    return is_list(e) && e->count > 0;
}

static Expr combine_entries(Expr (*combine)(Expr, Expr), Expr a, Expr b) {
    if (!is_list(a) && !is_list(b))
        return combine(a, b);
    ExprList entries = {0};
    for (int k = 0; k < (is_list(a) ? a : b)->count; k++)
        exprs_add(&entries, combine_entries(combine, is_list(a) ? a->args[k] : a,
                                            is_list(b) ? b->args[k] : b));
    return exprs_to_expr(entries);
}

// Applies the binary operator `node` in the sense of matrix algebra, not element by element.
static Expr apply_matrix_operator(const AstNode *node, Expr a, Expr b) {
    char operator_symbol = *node->text;
    bool has_equal_size = is_list(a) && is_list(b) && a->count == b->count;
    bool has_equal_shape = has_equal_size && ((is_vector(a) && is_vector(b)) ||
                                              (is_square_matrix(a) && is_square_matrix(b)));
    Expr result = NULL;
    if (operator_symbol == '^' && is_square_matrix(a) && ex_is_int(b, -1) &&
        a->count <= (ex_is_closed(a) ? MAX_VECTOR_LENGTH : MAX_SYMBOLIC_MATRIX_SIZE))
        result = matrix_invert(a, NULL);
    else if (operator_symbol == '*' && has_equal_size && is_square_matrix(a) && is_vector(b))
        result = matrix_multiply_vector(a, b, NULL);
    else if (operator_symbol == '*' && !(is_list(a) && is_list(b)))
        result = combine_entries(ex_mul, a, b);
    else if (operator_symbol == '/' && !is_list(b))
        result = combine_entries(ex_div, a, b);
    else if ((operator_symbol == '+' || operator_symbol == '-') && has_equal_shape)
        result = combine_entries(operator_symbol == '+' ? ex_add : ex_sub, a, b);
    if (ex_is_valid(result))
        return result;
    set_error_at(node->start, "`%s` cannot be evaluated as a vector or a matrix.",
                 ast_get_source(node));
    return set_error_hint("An argument may use sums, multiples, a square matrix times a vector, "
                          "and `^-1` of an invertible matrix.");
}

// Evaluates `node`, in which I is the identity matrix if `size` is positive.
static Expr evaluate_array(DistributionReader *reader, const AstNode *node, int size) {
    if (size > 0 && is_identity_name(reader, node)) {
        Expr *entries = NEW_ARRAY(Expr, size * size);
        for (int k = 0; k < size * size; k++)
            entries[k] = ex_int(k / size == k % size);
        return matrix_create(size, size, entries);
    }
    if (node->kind == AST_OPERATOR && node->count == 2 &&
        string_is_one_of(node->text, "+ - * / ^")) {
        Expr a = evaluate_array(reader, node->children[0], size);
        Expr b = a ? evaluate_array(reader, node->children[1], size) : NULL;
        if (!b || is_list(a) || is_list(b))
            return b ? apply_matrix_operator(node, a, b) : NULL;
    }
    return evaluate_with_bindings(reader->context, node, reader->variables);
}

// Returns the name in the argument NAME or NAME^-1, unless it has a value or is a scalar of the
// model in which a prior is declared; otherwise NULL.
static const char *find_array_name(const DistributionReader *reader, const AstNode *node) {
    node = ast_matches(node, AST_OPERATOR, "^") ? node->children[0] : node;
    if (node->kind != AST_NAME || is_identity_name(reader, node) ||
        binding_find(reader->context->state.bindings, node->text) ||
        string_equals(node->text, reader->symbol->name))
        return NULL;
    return reader->is_likelihood || !model_resolve_name(reader->outer_model, node->text)
               ? node->text
               : NULL;
}

static void define_array(DistributionReader *reader, const char *name, Expr value) {
    reader->definitions = COPY((&(Definition){name, value, reader->definitions}));
    reader->variables = binding_create(name, value, reader->variables);
}

// Returns the size that a literal argument or an earlier declaration determines, or 0.
static int find_array_size(DistributionReader *reader, const AstNode *const *nodes) {
    int size = 0;
    for (int k = 0; k < 2 && !has_error(); k++) {
        const char *name = find_array_name(reader, nodes[k]);
        Expr value = name ? model_resolve_name(reader->outer_model, name)
                     : has_matrix_factor(reader, nodes[k]) ? NULL
                                                           : evaluate_array(reader, nodes[k], 0);
        if (is_list(value) && !name)
            return value->count;
        size = is_list(value) ? value->count : size;
    }
    return size;
}

static bool check_size(const Family *family, int size, bool is_symbolic) {
    int limit = is_symbolic ? MAX_SYMBOLIC_MATRIX_SIZE : MAX_VECTOR_LENGTH;
    if (size > limit)
        return set_limit_error("%s has at most %d dimensions%s, and this has %d.", family->name,
                               limit, is_symbolic ? " if its matrix is unknown" : "", size);
    return size > 1 || set_error("%s needs at least 2 dimensions.", family->name);
}

static bool check_matrix(const Family *family, Expr matrix, const AstNode *node) {
    const char *name = family->parameters[1].symbol->name;
    if (!is_square_matrix(matrix)) {
        set_error_at(node->start, "%s's `%s` must be a square matrix, and `%s` is not one.",
                     family->name, name, ast_get_source(node));
        return set_error_hint("Write it by rows, as in `[[4, 1], [1, 9]]`.");
    }
    bool is_symbolic =
        is_wishart_family(family) || ex_find_symbols(matrix).count > MAX_SYMBOLIC_MATRIX_SIZE;
    if (!check_size(family, matrix->count, is_symbolic))
        return false;
    for (int i = 0; i < matrix->count; i++)
        for (int j = i + 1; j < matrix->count; j++) {
            Expr upper = matrix_get_entry(matrix, i, j), lower = matrix_get_entry(matrix, j, i);
            if (!ex_is_zero(ex_simplify(ex_sub(upper, lower), NULL)))
                return set_error_at(node->start,
                                    "%s's `%s` must be symmetric, but entry [%d, %d] is $%m$ and "
                                    "entry [%d, %d] is $%m$.",
                                    family->name, name, i + 1, j + 1, upper, j + 1, i + 1, lower);
        }
    return true;
}

// Returns the constraints that the matrix of symbols `matrix` is positive definite.
static Constraints constrain_symbol_matrix(Expr matrix) {
    Constraints constraints = {0};
    int count = 0;
    const Variable *entries = list_matrix_variables(matrix, &count);
    for (int k = 0; k < matrix->count; k++)
        constraints_add(&constraints, entries[k].symbol, entries[k].range,
                        format_message("$%m$", entries[k].symbol));
    return constraints;
}

static void define_matrix(DistributionReader *reader, const char *name, int size) {
    Expr matrix = create_symbol_matrix(name, size);
    define_array(reader, name, matrix);
    reader->constraints = constraints_concat(reader->constraints, constrain_symbol_matrix(matrix));
}

// Returns the size of the vector or the matrix that the model has for the left side, or 0.
static int find_declared_size(const DistributionReader *reader) {
    Expr declared = model_resolve_name(reader->outer_model, reader->symbol->name);
    return !reader->is_likelihood && is_list(declared) ? declared->count : reader->symbols.count;
}

static bool evaluate_normal_arguments(DistributionReader *reader, const AstNode *const *nodes,
                                      Expr *arguments) {
    const Family *family = get_multivariate_normal_family();
    int size = find_array_size(reader, nodes);
    size = size ? size : find_declared_size(reader);
    size = size ? size : PROVISIONAL_SIZE;
    const char *mean_name = find_array_name(reader, nodes[0]),
               *matrix_name = find_array_name(reader, nodes[1]);
    if (has_error() || !check_size(family, size, matrix_name != NULL))
        return false;
    if (mean_name)
        define_array(reader, mean_name, create_symbol_vector(mean_name, size));
    if (matrix_name)
        define_matrix(reader, matrix_name, size);
    for (int k = 0; k < 2; k++)
        if (!(arguments[k] = evaluate_array(reader, nodes[k], size)))
            return false;
    if (ex_is_zero(arguments[0]) && is_list(arguments[1]))
        arguments[0] = combine_entries(ex_mul, create_symbol_vector("mean", size), ex_int(0));
    if (!is_list(arguments[0]) && has_matrix_factor(reader, nodes[0]))
        return report_matrix_symbols(nodes[0]);
    if (!is_vector(arguments[0]))
        return set_error_at(nodes[0]->start,
                            "%s's `mean` must be a list such as `[0, 10]`, and `%s` is not one.",
                            family->name, ast_get_source(nodes[0]));
    return check_matrix(family, arguments[1], nodes[1]) &&
           (arguments[0]->count == arguments[1]->count ||
            set_error("The mean has %d elements, and the covariance matrix has %d rows.",
                      arguments[0]->count, arguments[1]->count));
}

static bool evaluate_wishart_arguments(DistributionReader *reader, const Family *family,
                                       const AstNode *const *nodes, Expr *arguments) {
    if (reader->is_likelihood || reader->symbols.count)
        return set_error("%s is a prior for one matrix, as in `prior Sigma ~ %s(4, [[1, 0], [0, "
                         "1]])`.",
                         family->name, family->name);
    int size = find_declared_size(reader);
    const char *scale_name = find_array_name(reader, nodes[1]);
    if (scale_name && !check_size(family, size ? size : PROVISIONAL_SIZE, true))
        return false;
    if (scale_name)
        define_matrix(reader, scale_name, size ? size : PROVISIONAL_SIZE);
    arguments[0] = evaluate_scalar(reader->context, nodes[0], reader->variables);
    arguments[1] = arguments[0] ? evaluate_array(reader, nodes[1], size) : NULL;
    return arguments[1] && check_matrix(family, arguments[1], nodes[1]);
}

// Returns the symbols on the left side of the declaration, as a vector or a matrix of `size` rows.
static Expr create_declared_value(DistributionReader *reader, const Family *family, int size) {
    if (reader->symbols.count && reader->symbols.count != size)
        return set_error("There are %d names on the left, and this %s has %d dimensions.",
                         reader->symbols.count, family->name, size);
    for (int k = 0; !reader->is_likelihood && k <= reader->symbols.count; k++) {
        Expr symbol = k ? reader->symbols.items[k - 1] : reader->symbol;
        if (symbol->definition)
            return set_error("A %s prior is for plain names, and $%m$ is not one.", family->name,
                             symbol);
        if (ex_is_indexed(symbol) != (reader->symbols.count && ex_is_indexed(reader->symbol))) {
            set_error("A %s prior with an index names each element, and each has that index.",
                      family->name);
            return set_error_hint("Write `prior a[j], b[j] | mu, Sigma ~ MultivariateNormal(mu, "
                                  "Sigma)`.");
        }
    }
    if (reader->symbols.count)
        return exprs_to_expr(reader->symbols);
    const char *name = reader->symbol->name;
    Expr value =
        (is_wishart_family(family) ? create_symbol_matrix : create_symbol_vector)(name, size);
    if (!reader->is_likelihood)
        define_array(reader, name, value);
    return value;
}

// Returns the family of a matrix whose inverse has the Wishart or inverse Wishart `family`, and
// replaces the scale in `arguments` by its inverse. Sets an error and returns NULL if it has none.
static const Family *invert_wishart_family(DistributionReader *reader, const Family *family,
                                           Expr *arguments) {
    const Assumptions *assumptions = reader->assumptions;
    if (!dist_reader_constrain(reader, multivariate_get_constraints(family, arguments),
                               &assumptions))
        return NULL;
    if (!(arguments[1] = matrix_invert(arguments[1], assumptions)))
        return set_error("%s's `scale` is singular.", family->name);
    const Family *inverse =
        family == get_wishart_family() ? get_inverse_wishart_family() : get_wishart_family();
    report_add_text(reader->context->report, "If $%m⁻¹ ∼$ %s(df, $S$), then $%m ∼$ %s(df, $S⁻¹$).",
                    reader->symbol, family->name, reader->symbol, inverse->name);
    return inverse;
}

const Distribution *evaluate_multivariate_call(DistributionReader *reader, const Family *family,
                                               const AstNode *call) {
    const char *slots[] = {family->parameters[0].symbol->name, family->parameters[1].symbol->name,
                           NULL};
    const AstNode *nodes[2] = {0};
    Expr arguments[2] = {0};
    if (!match_arguments(call, slots, nodes))
        return NULL;
    if (!nodes[0] || !nodes[1])
        return set_error("%s needs its arguments `%s` and `%s`.", family->name, slots[0], slots[1]);
    Expr base = parameter_get_base(reader->symbol);
    bool is_inverted = is_wishart_family(family) && reader->symbol->definition == ex_powi(base, -1);
    reader->symbol = is_inverted ? base : reader->symbol;
    if (!(is_wishart_family(family) ? evaluate_wishart_arguments(reader, family, nodes, arguments)
                                    : evaluate_normal_arguments(reader, nodes, arguments)) ||
        (is_inverted && !(family = invert_wishart_family(reader, family, arguments))))
        return NULL;
    assert(arguments[1]);
    Expr value = create_declared_value(reader, family, arguments[1]->count);
    if (value && ex_contains_any(ex_list(2, arguments), ex_find_symbols(value)))
        return set_error("The arguments of the distribution of $%m$ cannot contain $%m$ itself.",
                         reader->symbol, reader->symbol);
    const Assumptions *assumptions = reader->assumptions;
    return value && dist_reader_constrain(reader, multivariate_get_constraints(family, arguments),
                                          &assumptions)
               ? dist_create_multivariate(family, arguments, value, assumptions)
               : NULL;
}

const Model *resize_multivariate_likelihood(const Model *model, int size) {
    const Family *family = get_multivariate_normal_family();
    if (model->likelihood_count != 1 || model->prior_count || model_has_data(model) ||
        dist_get_family(model->likelihoods[0].dist) != family ||
        model->likelihoods[0].dist->dimension == size)
        return model;
    Likelihood likelihood = {.variable = model->likelihoods[0].variable};
    const Expr *old = model->likelihoods[0].dist->arguments;
    const char *mean_name = NULL, *matrix_name = NULL;
    bool is_precision = false;
    for (const Definition *entry = model->definitions; entry; entry = entry->next) {
        bool is_inverse =
            is_square_matrix(entry->value) && matrix_invert(entry->value, NULL) == old[1];
        mean_name = entry->value == old[0] ? entry->name : mean_name;
        matrix_name = entry->value == old[1] || is_inverse ? entry->name : matrix_name;
        is_precision |= is_inverse;
    }
    if (!mean_name || !matrix_name)
        return model;
    if (!check_size(family, size, true))
        return NULL;
    Expr mean = create_symbol_vector(mean_name, size),
         matrix = create_symbol_matrix(matrix_name, size);
    likelihood.dist = dist_create_multivariate(
        family, (Expr[]){mean, is_precision ? matrix_invert(matrix, NULL) : matrix},
        create_symbol_vector(likelihood.variable->name, size), model->assumed);
    likelihood.parameters = ex_find_symbols(ex_list(2, (Expr[]){mean, matrix}));
    likelihood.constraints = constrain_symbol_matrix(matrix);
    model = likelihood.dist ? model_set_likelihood(model, likelihood) : NULL;
    return model ? model_define_name(model_define_name(model, mean_name, mean), matrix_name, matrix)
                 : NULL;
}
