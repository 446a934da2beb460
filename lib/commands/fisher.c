// The `fisher` command: derives the Fisher information in one observation.
#include "algebra/matrix.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "commands/clauses.h"
#include "eval/program.h"
#include "interp/evaluate.h"
#include "model/information.h"
#include "runtime/heap.h"

typedef struct {
    const Model *model;
    ExprList parameters;
    ExprList names, values; // the assignments after `at`
} FisherRequest;

// Substitutes into `e` the values in `request`, then the values of the model's known constants.
static Expr substitute_point(const FisherRequest *request, Expr e) {
    const Model *model = request->model;
    e = ex_substitute_list(e, request->names, request->values);
    return ex_substitute_list(e, model->known, model->known_values);
}

static bool evaluate_point(const Context *context, FisherRequest *request) {
    const Model *model = request->model;
    Context rewritten = *context;
    rewritten.state.model = model;
    const AstNode *clause = ast_find_clause(context->statement, "at");
    if (!evaluate_assignments(&rewritten, clause, &request->names, &request->values))
        return false;
    for (int k = 0; k < request->names.count; k++) {
        Expr name = request->names.items[k], value = request->values.items[k];
        Range range = assumptions_get_range(model->assumptions, name);
        bool is_used = false;
        for (int j = 0; j < model->likelihood_count; j++)
            is_used |= dist_depends_on(model->likelihoods[j].dist, name);
        if (!is_used)
            return set_error("The information does not depend on $%m$.", name);
        if (ex_is_call(value, FN_LIST) || ex_is_condition(value) || ex_is_infinite(value))
            return set_error("$%m$ must be a finite scalar.", name);
        Expr condition = substitute_point(request, range_to_condition(range, name));
        if (decide_condition(condition, model->assumptions) == NO ||
            (range.is_integer && ex_is_numeric(value) && !ex_is_integer(value)))
            return set_error("$%m = %m$ is outside its range, %p.", name, value,
                             range_format_condition(range, name));
    }
    return true;
}

static Expr evaluate_integrals(Expr entry) {
    if (!ex_is_valid(entry) || !(entry->flags & CONTAINS_INTEGRAL) || !ex_is_closed(entry))
        return entry;
    return ex_real(evaluate_numeric(entry));
}

// Computes entry (`row`, `column`) of the information from its defining integral, for a point where
// the closed form is indeterminate.
static Expr integrate_entry(const FisherRequest *request, int row, int column) {
    const Model *model = request->model;
    Expr total = ex_int(0);
    for (int k = 0; k < model->likelihood_count; k++) {
        const Distribution *dist = prepare_likelihood_dist(model, &model->likelihoods[k]);
        Expr integrals = build_information_integrals(dist, request->parameters);
        if (!integrals)
            return NULL;
        total = ex_add(total, substitute_point(request, matrix_get_entry(integrals, row, column)));
    }
    return evaluate_integrals(total);
}

static Expr evaluate_matrix_at_point(const FisherRequest *request, Expr matrix) {
    int size = matrix->count;
    Expr *entries = NEW_ARRAY(Expr, size * size);
    for (int row = 0; row < size; row++)
        for (int column = row; column < size; column++) {
            Expr entry = substitute_point(request, matrix_get_entry(matrix, row, column));
            entry = ex_is_valid(entry) && !(entry->flags & CONTAINS_INFINITY)
                        ? ex_simplify(evaluate_integrals(entry), request->model->assumptions)
                        : integrate_entry(request, row, column);
            if (!ex_is_valid(entry))
                return set_unable_error(
                    "Cannot compute the information at that point. It may be infinite.");
            entries[row * size + column] = entries[column * size + row] = entry;
        }
    return matrix_create(size, size, entries);
}

static bool show_information_at_point(Report *report, const FisherRequest *request,
                                      FisherInformation information) {
    if (decide_condition(substitute_point(request, information.condition),
                         request->model->assumptions) == NO)
        return set_undefined_error("The information is not finite at that point: it requires $%m$.",
                                   information.condition);
    Expr matrix = evaluate_matrix_at_point(request, information.matrix);
    if (!matrix)
        return false;
    ExprList names = request->names, values = request->values;
    const Message *point = NULL;
    for (int k = 0; k < names.count; k++)
        point =
            message_join(point, ", ", format_message("$%m = %m$", names.items[k], values.items[k]));
    report_add_result(report, "At %p:  $I = %p$", point,
                      format_value(unwrap_scalar_matrix(matrix)));
    if (matrix->flags & CONTAINS_REAL)
        report_add_note(report, "The decimals were computed numerically.");
    report_set_number(report, "number", matrix);
    return true;
}

static bool show_information(Report *report, const FisherRequest *request) {
    FisherInformation information;
    if (!compute_unit_information(request->model, request->parameters, &information,
                                  report_add_steps(report)))
        return false;
    bool is_closed_form = !(information.matrix->flags & CONTAINS_INTEGRAL);
    report_set_formula(report, "information", is_closed_form ? information.matrix : NULL);
    if (information.condition != ex_bool(true))
        report_add_text(report, "This is finite provided that $%m$.", information.condition);
    if (request->names.count)
        return show_information_at_point(report, request, information);
    if (!is_closed_form)
        report_add_note(
            report, "No closed form was found. `fisher at NAME = VALUE` computes it numerically.");
    if (information.matrix->flags & CONTAINS_INDEXED)
        report_add_note(report,
                        "This is for one observation. The sample's information is its sum.");
    return true;
}

static bool run_fisher(Context *context) {
    FisherRequest request = {0};
    if (!evaluate_selection(context, &request.parameters))
        return false;
    request.model = context->state.model;
    if (request.parameters.count)
        request.model = model_reparameterize(request.model, request.parameters);
    else
        request.parameters = get_likelihood_parameters(request.model);
    return request.model && evaluate_point(context, &request) &&
           show_information(context->report, &request);
}

const Command fisher_command = {
    .name = "fisher",
    .group = "Derive",
    .usage = "fisher [FAMILY] [for PARAMS] [at NAME = VALUE, ...]",
    .summary = "Derive the Fisher information in one observation",
    .details =
        "Differentiates the log-likelihood twice and takes minus its expectation. With "
        "several parameters the result is a matrix; `for` picks some, and treats the rest as "
        "known.\n"
        "Where no closed form is found, `at` computes the value numerically. A likelihood "
        "whose support moves with the parameter has no Fisher information.",
    .example = "fisher binomial\n"
               "likelihood y | theta ~ density theta*y^(theta-1) on (0, 1)\n"
               "fisher at theta = 2",
    .words = "for at",
    .run = run_fisher,
};
