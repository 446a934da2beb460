// Compares posteriors in matrix symbols, at numeric matrices, with those of the scalar engine.
#include "harness.h"

#include "expr/evaluate.h"
#include "interp/matrix_statements.h"
#include "playback.h"
#include "runtime/string_buffer.h"
#include "session/session.h"

static const struct {
    const char *matrix_prior, *scalar_prior;
} priors[] = {
    {"prior flat", "prior flat"},
    {"prior beta ~ MVN(0, 5*I)", "prior a, b ~ Normal(0, 5)"},
    {"prior g-prior g = 7", "prior g-prior g = 7"},
    {"prior unit-information", "prior unit-information"},
};

// Returns the entry of the instance of `a` with `columns` columns, where n is the number of rows.
static double evaluate_entry(MatrixSum a, int columns, int row, int column) {
    Expr entry = matrix_sum_instantiate(a, columns)->args[column]->args[row];
    return ex_evaluate(ex_substitute(entry, ex_symbol("n"), ex_int(INSTANCE_ROWS)));
}

static const char *format_column(MatrixSum a, int columns, int column) {
    return string_format("[%g, %g, %g]", evaluate_entry(a, columns, 0, column),
                         evaluate_entry(a, columns, 1, column),
                         evaluate_entry(a, columns, 2, column));
}

TEST_EACH(matrix_posterior_equals_scalar_posterior, 4) {
    playback_start();
    playback_run("assume X matrix; likelihood y | beta ~ MVN(X*beta, 4*I)");
    playback_run(priors[row].matrix_prior);
    const MatrixModel *model = session_get_state(playback_get_session()).matrix_model;
    ck_assert(model->has_prior);
    MatrixNormal posterior = derive_linear_posterior(model->likelihood, model->prior, NULL);
    const double actual[] = {evaluate_entry(posterior.mean, 1, 0, 0),
                             evaluate_entry(posterior.mean, 1, 1, 0),
                             evaluate_entry(posterior.covariance, INSTANCE_COLUMNS, 0, 0),
                             evaluate_entry(posterior.covariance, INSTANCE_COLUMNS, 0, 1)};
    // The first column of the instance of X is constant, so it is the intercept.
    playback_run(string_format(
        "likelihood y[i] | a, b ~ Normal(a + b*x[i], 4)\nobserve x = %s, y = %s\n%s\n"
        "let expected = [mean(a), mean(b), var(a), cov(a, b)]",
        format_column(matrix_sum_create_symbol("X", MATRIX_DESIGN), INSTANCE_COLUMNS, 1),
        format_column(model->likelihood.value, 1, 0), priors[row].scalar_prior));
    Expr expected = binding_find(session_get_state(playback_get_session()).bindings, "expected");
    ck_assert_ptr_nonnull(expected);
    for (int k = 0; k < expected->count; k++)
        assert_close(actual[k], ex_evaluate(expected->args[k]), 1e-12);
}
