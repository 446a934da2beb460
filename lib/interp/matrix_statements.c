#include "interp/matrix_statements.h"

#include "algebra/simplify.h"
#include "distribution/multivariate.h"
#include "distribution/transformed_parameter.h"
#include "interp/declare.h"
#include "interp/distribution_reader.h"
#include "interp/evaluate.h"
#include "interp/matrix_posterior.h"
#include "model/model_resolve.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

typedef struct {
    Context *context;
    MatrixModel *model;
    bool is_likelihood;
} MatrixReader;

bool assume_matrix(Context *context, const char *name) {
    if (resolve_name(context, name) || string_equals(name, "I"))
        return set_error("`%s` already has a meaning, so it cannot become a matrix.", name);
    MatrixModel *model =
        context->state.matrix_model ? COPY(context->state.matrix_model) : NEW(MatrixModel);
    model->matrices = exprs_copy_and_add(model->matrices, ex_symbol(name));
    context->state.matrix_model = model;
    return true;
}

static bool contains_symbol(const AstNode *node, const char *name) {
    return name && (ast_contains_name(node, name) || ast_contains(node, AST_CALL, name));
}

static bool contains_matrix(const MatrixModel *model, const AstNode *node) {
    for (int k = 0; k < model->matrices.count; k++)
        if (contains_symbol(node, model->matrices.items[k]->name))
            return true;
    return false;
}

// A scalar likelihood supersedes one in matrix symbols.
static bool has_matrix_likelihood(const Context *context) {
    return context->state.matrix_model->data && !context->state.model->likelihood_count;
}

// Returns the scalar symbols in the covariance matrices of `model`.
static ExprList find_variance_symbols(const MatrixModel *model) {
    ExprList symbols = ex_find_symbols(exprs_to_expr(model->likelihood.covariance.coefficients));
    exprs_add_missing(&symbols,
                      ex_find_symbols(exprs_to_expr(model->prior.covariance.coefficients)));
    return symbols;
}

static bool is_variance_clause(const MatrixModel *model, const AstNode *targets) {
    ExprList symbols = find_variance_symbols(model);
    for (int k = 0; k < symbols.count; k++)
        if (contains_symbol(targets, symbols.items[k]->name))
            return true;
    return false;
}

// Assumes that each scalar in the covariance matrices is positive, unless it has a range.
static void assume_variances_positive(Context *context) {
    ExprList symbols = find_variance_symbols(context->state.matrix_model);
    Model *draft = model_create_draft(context->state.model);
    for (int k = 0; k < symbols.count; k++)
        if (!assumptions_has_symbol(draft->assumptions, symbols.items[k]) &&
            !model_find_base_parameter(draft, symbols.items[k])) {
            draft->assumed =
                assumptions_set_range(draft->assumed, symbols.items[k], make_positive_range());
            draft->assumptions =
                assumptions_set_range(draft->assumptions, symbols.items[k], make_positive_range());
        }
    context->state.model = draft;
}

bool is_matrix_statement(const Context *context) {
    const MatrixModel *model = context->state.matrix_model;
    const AstNode *statement = context->statement;
    bool is_command = statement->kind == AST_COMMAND;
    if (!model || (is_command && string_is_one_of(statement->text, "help reset")) ||
        (is_command && ast_find_clause(statement, "matrix")))
        return false;
    if (contains_matrix(model, statement))
        return true;
    if (!has_matrix_likelihood(context) || ast_find_clause(statement, "family") ||
        ast_matches(statement, AST_COMMAND, "likelihood"))
        return false;
    const AstNode *targets = ast_find_clause(statement, "targets");
    if (targets && (!is_command || string_equals(statement->text, "prior")) &&
        !contains_symbol(statement, model->unknown) && !contains_symbol(statement, model->data) &&
        !ast_find_clause(statement, "rule") && is_variance_clause(model, targets))
        return false;
    return contains_symbol(statement, model->unknown) ||
           (context->state.model->prior_count && contains_symbol(statement, model->data)) ||
           (is_command &&
            string_is_one_of(statement->text,
                             "prior posterior conditionals model observe mle fisher "
                             "summary predict predictive approximate gibbs metropolis"));
}

static bool report_unsupported_formula(const AstNode *node) {
    set_error_of_kind(ERROR_UNABLE, node->start, "`%s` cannot be evaluated in matrix symbols.",
                      ast_get_source(node));
    return set_error_hint("A formula may use sums, products, `^T`, and `^-1` of a symmetric "
                          "matrix. Declare each matrix, as in `assume V matrix`.");
}

static bool is_scalar_node(const MatrixModel *model, const AstNode *node) {
    return !contains_matrix(model, node) && !contains_symbol(node, "I") &&
           !contains_symbol(node, model->data) && !contains_symbol(node, model->unknown);
}

static bool evaluate_matrix(MatrixReader *reader, const AstNode *node, MatrixSum *result);

// Evaluates a factor of a product, which may be a scalar.
static bool evaluate_factor(MatrixReader *reader, const AstNode *node, MatrixSum *result) {
    if (!is_scalar_node(reader->model, node))
        return evaluate_matrix(reader, node, result);
    Expr value = evaluate_scalar(reader->context, node, NULL);
    // A prior may have made sigma^2 a symbol of its own.
    ExprList symbols = value ? ex_find_symbols(value) : (ExprList){0};
    for (int k = 0; k < symbols.count; k++)
        value = ex_simplify(
            ex_substitute(value, symbols.items[k], parameter_get_definition(symbols.items[k])),
            reader->context->state.model->assumed);
    *result = value ? matrix_sum_create_scalar(value) : (MatrixSum){0};
    return value != NULL;
}

static bool evaluate_power(MatrixReader *reader, const AstNode *node, MatrixSum *result) {
    if (!evaluate_matrix(reader, node->children[0], result))
        return false;
    if (ast_matches(node->children[1], AST_NAME, "T")) {
        *result = matrix_sum_transpose(*result);
        return true;
    }
    if (!matrix_sum_is_symmetric(*result) ||
        !ex_is_int(evaluate_scalar(reader->context, node->children[1], NULL), -1))
        return report_unsupported_formula(node);
    *result = matrix_sum_invert(*result);
    return true;
}

typedef bool OperandEvaluator(MatrixReader *reader, const AstNode *node, MatrixSum *result);

// Evaluates a sum, a product or a quotient, whose main operands `evaluate` takes. `evaluate_right`
// takes the right side of a product.
static bool evaluate_operator(MatrixReader *reader, const AstNode *node, OperandEvaluator *evaluate,
                              OperandEvaluator *evaluate_right, MatrixSum *result) {
    if (node->kind != AST_OPERATOR || node->count != 2 || !string_is_one_of(node->text, "+ - * /"))
        return report_unsupported_formula(node);
    const AstNode *left = node->children[0], *right = node->children[1];
    char symbol = *node->text;
    MatrixSum a = {0}, b = {0};
    if (symbol == '/' && !is_scalar_node(reader->model, right))
        return report_unsupported_formula(node);
    if (!(symbol == '*' ? evaluate_factor : evaluate)(reader, left, &a) ||
        !(symbol == '*'   ? evaluate_right
          : symbol == '/' ? evaluate_factor
                          : evaluate)(reader, right, &b))
        return false;
    if (symbol == '/' && !b.products.count)
        return set_error_at(right->start, "The divisor `%s` is 0.", ast_get_source(right));
    *result = symbol == '+'   ? matrix_sum_add(a, b)
              : symbol == '-' ? matrix_sum_subtract(a, b)
                              : matrix_sum_multiply(a, symbol == '/' ? matrix_sum_invert(b) : b);
    return true;
}

static bool evaluate_matrix(MatrixReader *reader, const AstNode *node, MatrixSum *result) {
    if (is_scalar_node(reader->model, node))
        return report_unsupported_formula(node);
    if (ast_matches(node, AST_NAME, "I"))
        *result = matrix_sum_create_scalar(ex_int(1));
    else if (node->kind == AST_NAME && contains_matrix(reader->model, node))
        *result = matrix_sum_create_symbol(
            node->text, reader->model->design && string_equals(node->text, reader->model->design)
                            ? MATRIX_DESIGN
                            : MATRIX_SYMMETRIC);
    else if (ast_matches(node, AST_OPERATOR, "^"))
        return evaluate_power(reader, node, result);
    else
        return evaluate_operator(reader, node, evaluate_matrix, evaluate_factor, result);
    return true;
}

// Evaluates a vector, which is the last factor of each product.
static bool evaluate_vector(MatrixReader *reader, const AstNode *node, MatrixSum *result) {
    const MatrixModel *model = reader->model;
    *result = (MatrixSum){0};
    if (ast_matches(node, AST_NUMBER, "0"))
        return true;
    if (node->kind != AST_NAME || contains_matrix(model, node) || string_equals(node->text, "I") ||
        binding_find(reader->context->state.bindings, node->text))
        return evaluate_operator(reader, node, evaluate_vector, evaluate_vector, result);
    bool is_unknown = string_equals(node->text, model->unknown);
    bool is_data = string_equals(node->text, model->data);
    if (reader->is_likelihood ? is_data : is_unknown)
        return set_error_at(node->start, "The mean of `%s` cannot contain `%s` itself.", node->text,
                            node->text);
    *result = matrix_sum_create_symbol(node->text, is_unknown ? MATRIX_UNKNOWN_VECTOR
                                                   : is_data || reader->is_likelihood
                                                       ? MATRIX_DATA_VECTOR
                                                       : MATRIX_COEFFICIENT_VECTOR);
    return true;
}

// Returns the call MultivariateNormal(MEAN, COV) that is the whole right side of the statement.
static const AstNode *find_normal_call(const Context *context) {
    const AstNode *right = ast_find_clause(context->statement, "distribution");
    const AstNode *call = ast_find_item(right, "mixture");
    const Family *family =
        ast_matches(call, AST_CALL, NULL) ? lookup_family(context, call->text) : NULL;
    for (int k = 0; k < context->statement->count; k++)
        if (!string_is_one_of(context->statement->children[k]->text, "targets given distribution"))
            family = NULL;
    if (family && right->count == 1 && call->count == 2 &&
        (family == get_multivariate_normal_family() || family == family_find("Normal")))
        return call;
    return set_unable_error("In matrix symbols, a distribution must be "
                            "`MultivariateNormal(MEAN, COV)`.");
}

static bool evaluate_normal(MatrixReader *reader, const AstNode *call, MatrixNormal *dist) {
    const AstNode *nodes[2] = {0};
    if (!match_arguments(call, (const char *[]){"mean", "cov", NULL}, nodes) ||
        !evaluate_vector(reader, nodes[0], &dist->mean) ||
        !evaluate_matrix(reader, nodes[1], &dist->covariance))
        return false;
    int size = reader->is_likelihood ? INSTANCE_ROWS : INSTANCE_COLUMNS;
    if (!matrix_sum_instantiate(matrix_sum_subtract(dist->value, dist->mean), 1))
        return set_error_at(nodes[0]->start, "The sizes in the mean `%s` do not conform.",
                            ast_get_source(nodes[0]));
    bool is_valid = matrix_sum_is_symmetric(dist->covariance) &&
                    matrix_sum_instantiate(matrix_sum_invert(dist->covariance), size);
    for (int k = 0; k < dist->covariance.coefficients.count; k++)
        is_valid &= !ex_has_minus_sign(dist->covariance.coefficients.items[k]);
    return is_valid ||
           set_error_at(nodes[1]->start,
                        "`%s` is not known to be a positive definite matrix of the size of %p.",
                        ast_get_source(nodes[1]), matrix_sum_format(dist->value));
}

static void describe_matrix_likelihood(Report *report, const MatrixModel *model) {
    report_add_result(report, "Model   $%m | %m ∼$ %p", ex_symbol(model->data),
                      ex_symbol(model->unknown), format_matrix_normal(model->likelihood));
    report_add_note(
        report,
        "$%m$ is a known matrix with one row for each observation. Any other matrix "
        "is known and positive definite. A scalar is positive, and known unless it has a prior.",
        ex_symbol(model->design));
}

static void describe_matrix_prior(Report *report, const MatrixModel *model) {
    if (model->prior.covariance.products.count)
        report_add_result(report, "$%m ∼$ %p", ex_symbol(model->unknown),
                          format_matrix_normal(model->prior));
    else
        report_add_result(report, "$p(%m) ∝ 1$", ex_symbol(model->unknown));
}

// Finds the product of a matrix and a name in `node`, and stores both names in `model`.
static void find_design_product(MatrixModel *model, const AstNode *node) {
    if (ast_matches(node, AST_OPERATOR, "*") && node->children[0]->kind == AST_NAME &&
        node->children[1]->kind == AST_NAME && contains_matrix(model, node->children[0]) &&
        !contains_matrix(model, node->children[1])) {
        model->design = node->children[0]->text;
        model->unknown = node->children[1]->text;
    }
    for (int k = 0; !model->design && k < node->count; k++)
        find_design_product(model, node->children[k]);
}

static bool declare_matrix_likelihood(Context *context, const AstNode *target) {
    const AstNode *call = find_normal_call(context);
    if (!call)
        return false;
    MatrixModel *model = NEW(MatrixModel);
    model->matrices = context->state.matrix_model->matrices;
    model->data = target->text;
    find_design_product(model, call);
    if (!model->design)
        return set_unable_error("In matrix symbols, the mean must contain a matrix times a vector "
                                "of coefficients, as in `X*beta`.");
    model->likelihood.value = matrix_sum_create_symbol(model->data, MATRIX_DATA_VECTOR);
    model->prior.value = matrix_sum_create_symbol(model->unknown, MATRIX_UNKNOWN_VECTOR);
    if (model_has_data(context->state.model) || context->state.model->prior_count)
        report_add_note(context->report, "This is a new model, so the old priors and data are "
                                         "dropped.");
    Model *scalar_model = model_create_draft(model_create_empty());
    scalar_model->assumptions = scalar_model->assumed = context->state.model->assumed;
    context->state.model = scalar_model;
    context->state.matrix_model = model;
    if (!evaluate_normal(&(MatrixReader){context, model, true}, call, &model->likelihood))
        return false;
    assume_variances_positive(context);
    describe_matrix_likelihood(context->report, model);
    return true;
}

// The unit information prior and the g-prior inflate the covariance of the estimate by n and by g.
static bool apply_matrix_rule(Context *context, const char *rule, MatrixModel *model) {
    if (string_is_one_of(rule, "flat jeffreys reference"))
        return true;
    bool is_g_prior = string_equals(rule, "g-prior");
    if (!is_g_prior && !string_equals(rule, "unit-information"))
        return set_unable_error("`prior %s` is not available in matrix symbols.", rule);
    const AstNode *g = ast_find_item(context->statement, "g");
    Expr factor = g ? evaluate_scalar(context, g, NULL) : ex_symbol(is_g_prior ? "g" : "n");
    if (!factor ||
        !check_constraint((Constraint){factor, make_positive_range(), format_message("$g$")}, NULL))
        return false;
    model->prior = derive_linear_posterior(model->likelihood, model->prior, NULL);
    model->prior.covariance = matrix_sum_scale(model->prior.covariance, factor);
    model->prior.mean = is_g_prior ? (MatrixSum){0} : model->prior.mean;
    return !has_error();
}

static bool declare_matrix_prior(Context *context) {
    MatrixModel *model = COPY(context->state.matrix_model);
    const AstNode *statement = context->statement, *kernel = ast_find_item(statement, "propto");
    const char *rule = ast_find_text(statement, "rule");
    model->prior = (MatrixNormal){.value = model->prior.value};
    model->has_prior = true;
    if (rule && !apply_matrix_rule(context, rule, model))
        return false;
    if (!rule && !ast_matches(kernel, AST_NUMBER, "1")) {
        const AstNode *call = find_normal_call(context);
        if (!call || !evaluate_normal(&(MatrixReader){context, model, false}, call, &model->prior))
            return false;
    }
    context->state.matrix_model = model;
    assume_variances_positive(context);
    describe_matrix_prior(context->report, model);
    return true;
}

// Declares `prior beta, sigma^2 propto 1/sigma^2`, which is flat in the coefficients.
static bool declare_joint_prior(Context *context) {
    MatrixModel *model = COPY(context->state.matrix_model);
    const AstNode *statement = context->statement;
    Context scalar = *context;
    for (int k = 0; k < statement->count; k++) {
        const AstNode *clause = statement->children[k], **kept = NULL;
        int count = 0;
        for (int j = 0; ast_matches(clause, AST_CLAUSE, "targets") && j < clause->count; j++)
            if (!ast_matches(clause->children[j], AST_NAME, model->unknown))
                APPEND(kept, count, clause->children[j]);
        if (count > 0)
            scalar.statement = ast_replace_child(
                statement, k, ast_create(AST_CLAUSE, "targets", count, kept, clause, clause));
    }
    if (contains_symbol(scalar.statement, model->unknown))
        return set_unable_error("In matrix symbols, a joint prior must be flat in `%s`.",
                                model->unknown);
    model->prior = (MatrixNormal){.value = model->prior.value};
    model->has_prior = true;
    describe_matrix_prior(context->report, model);
    bool is_declared = declare_prior_for(&scalar, NULL);
    context->state = scalar.state;
    context->state.matrix_model = model;
    return is_declared;
}

// Returns whether each item of `clause`, which may be NULL, is `name`.
static bool are_all_items_named(const AstNode *clause, const char *name) {
    for (int k = 0; clause && k < clause->count; k++)
        if (!ast_matches(clause->children[k], AST_NAME, name))
            return false;
    return true;
}

bool run_matrix_statement(Context *context) {
    const MatrixModel *model = context->state.matrix_model;
    const AstNode *statement = context->statement, *targets = ast_find_clause(statement, "targets");
    const AstNode *target = targets && targets->count == 1 ? targets->children[0] : NULL;
    bool is_active = has_matrix_likelihood(context);
    bool is_keywordless = statement->kind == AST_DECLARATION;
    if (is_active && (is_keywordless || ast_matches(statement, AST_COMMAND, "prior")) &&
        are_all_items_named(targets, model->unknown) &&
        are_all_items_named(ast_find_clause(statement, "for"), model->unknown))
        return declare_matrix_prior(context);
    if (is_active && targets && targets->count > 1 && ast_find_item(statement, "propto") &&
        !contains_matrix(model, statement) && is_variance_clause(model, targets))
        return declare_joint_prior(context);
    if ((is_keywordless || ast_matches(statement, AST_COMMAND, "likelihood")) && target &&
        target->kind == AST_NAME && !contains_matrix(model, target))
        return declare_matrix_likelihood(context, target);
    if (is_active && ast_matches(statement, AST_COMMAND, "posterior") &&
        !ast_find_clause(statement, "predictive") && !ast_find_clause(statement, "|"))
        return show_matrix_posterior(context);
    if (is_active && ast_matches(statement, AST_COMMAND, "conditionals"))
        return show_matrix_conditionals(context);
    if (is_active && ast_matches(statement, AST_COMMAND, "mle") && statement->count == 0)
        return show_matrix_estimate(context);
    if (is_active && ast_matches(statement, AST_COMMAND, "model")) {
        describe_matrix_likelihood(context->report, model);
        if (model->has_prior)
            describe_matrix_prior(context->report, model);
        for (int k = 0; k < context->state.model->prior_count; k++)
            report_add_result(context->report, "%p",
                              dist_format_named(context->state.model->priors[k].dist, NULL));
        return true;
    }
    set_unable_error(
        "In matrix symbols, priori takes a normal `likelihood`, then a `prior` for its "
        "coefficients and any for its variance, and derives the `mle`, `posterior` and "
        "`conditionals`. It "
        "cannot run this statement.");
    return set_error_hint("For data or other questions, `reset` and write the "
                          "regression by rows: `y[i] ~ Normal(a + b*x[i], sigma^2)`.");
}
