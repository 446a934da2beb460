// Checks that printed mathematics reads back as an equal expression, in each notation.
#include "harness.h"
#include "random_formula.h"
#include "support.h"

#include "algebra/sample.h"
#include "commands/commands.h"
#include "eval/program.h"
#include "expr/evaluate.h"
#include "expr/traversal.h"
#include "interp/evaluate.h"
#include "render/math.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "session/session.h"

#include <math.h>
#include <stdio.h>

enum { SEED_COUNT = 60, FORMULAS_PER_SEED = 5 };

// Both values are correctly rounded doubles of equal real numbers.
static const double exact_tolerance = 1e-12;
// A truncated number has 8 digits, and an integral is read back as its value by quadrature.
static const double display_tolerance = 1e-7;

static const char declarations[] = "likelihood y[i] | a ~ Exponential(a)\n"
                                   "assume p in (0, 1), x in (-inf, inf)";

static void ignore_report(const Report *report, void *data) {
    (void)report;
    (void)data;
}

// A script may collect garbage, so a test runs its scripts before it builds any expression.
static Session *run_script(Session *session, const char *script) {
    if (!session)
        session = session_create(get_all_commands(), (SessionHost){.show = ignore_report});
    ck_assert_msg(session_run_script(session, (Script){.text = script}), "Cannot run %s", script);
    return session;
}

static const Model *sample;

// Returns a context with the `declarations`, and sets `sample` to their model with data.
static Context create_context(void) {
    Session *session = run_script(NULL, declarations);
    Context context = {session, session_get_state(session), .report = NULL};
    sample = session_get_state(run_script(session, "observe 1/2 3 5/4")).model;
    context.report = NEW(Report);
    return context;
}

static Expr evaluate_text(Context *context, const char *text) {
    context->statement = parse_statement(text, create_parse_scope(context));
    Expr e = context->statement ? evaluate_node(context, context->statement) : NULL;
    ck_assert_msg(e, "%s: %s", text, render_message(error_get_current()->message, NOTATION_PLAIN));
    return e;
}

// Returns the value of `e` at a fixed point, with the data of `sample` for y.
static double evaluate_at_point(Expr e) {
    static const char *const point[][2] = {
        {"a", "17/10"}, {"p", "3/11"}, {"x", "-5/7"}, {"n", "3"}};
    for (int k = 0; k < LENGTH(point); k++)
        e = ex_substitute(e, ex_symbol(point[k][0]), build_expr(point[k][1]));
    e = unroll_reductions(model_bind_data(sample, e), 3);
    return e->flags & CONTAINS_INTEGRAL ? evaluate_numeric(e) : ex_evaluate(e);
}

static const char *wrap_notation(const char *text, Notation notation) {
    return notation == NOTATION_LATEX ? string_format("$%s$", text) : text;
}

static void assert_reads_back(Context *context, Expr e, double tolerance) {
    double expected = evaluate_at_point(e);
    for (Notation notation = NOTATION_PLAIN; notation <= NOTATION_LATEX; notation++) {
        const char *text = wrap_notation(render_expr(e, notation), notation);
        Expr parsed = evaluate_text(context, text);
        double actual = evaluate_at_point(parsed);
        // Where `e` has no value, the same expression must be read as from its plain form.
        ck_assert_msg(isfinite(expected)
                          ? fabs(actual - expected) <= tolerance * fabs(expected)
                          : parsed == e ||
                                parsed == evaluate_text(context, render_expr(e, NOTATION_PLAIN)),
                      "%s was read as %s", text, render_expr(parsed, NOTATION_PLAIN));
    }
}

// Checks `e` alone, and in each position that affects how it is delimited.
static void assert_reads_back_as_operand(Context *context, Expr e, double tolerance) {
    static const char *const templates[] = {"u",   "1 - 2*u", "a*u*log(a)", "u/a",    "p/u",
                                            "u^2", "a^u",     "exp(-u)",    "log(u)", "abs(u - a)"};
    for (int k = 0; k < LENGTH(templates); k++)
        assert_reads_back(context, ex_substitute(build_expr(templates[k]), ex_symbol("u"), e),
                          tolerance);
}

TEST_EACH(random_formula_reads_back, SEED_COUNT) {
    Context context = create_context();
    for (int k = 0; k < FORMULAS_PER_SEED; k++)
        assert_reads_back(&context,
                          generate_random_formula((unsigned)(row * FORMULAS_PER_SEED + k)),
                          exact_tolerance);
}

TEST_EACH(function_reads_back, FUNCTION_COUNT) {
    const FunctionInfo *info = get_function_info((Function)row);
    Context context = create_context();
    const char *first = row == FN_POLYGAMMA ? "3" : row == FN_ZETA ? "a" : "p";
    Expr simple[] = {build_expr(first), build_expr("a"), build_expr("n")};
    Expr compound[] = {row == FN_POLYGAMMA ? ex_int(1) : ex_div(simple[0], ex_int(2)),
                       build_expr("a + p"), build_expr("2*n")};
    int count = info->arity == ANY_ARITY ? 3 : info->arity;
    for (int k = 0; k < 2 && info->traits & TRAITS_REAL_FUNCTION; k++)
        assert_reads_back_as_operand(&context, ex_call((Function)row, count, k ? compound : simple),
                                     exact_tolerance);
}

static const char *const formulas[] = {
    "n*p",
    "exp(a*x)",
    "sqrt(2*pi)*exp(-n*x)*3^x",
    "1 + eulergamma",
    "eulergamma*(a + 1)",
    "digamma(a)*trigamma(p)*polygamma(2, a)*polygamma(3, p)",
    "choose(n, 2*p)*gamma(a)*beta(a, p)*a^(1/3)",
    "a*abs(x)*abs(x - 1)",
    "abs(abs(x) - 1)",
    "abs(a*abs(x - 1) - abs(p - x))",
    "if(x < 0, 1, 0)",
    "if(x < 0 and p < 1/2, 1, 0)",
    "if(-1 < x and x <= p, 1, 0)",
    "if(not (x = 1 or a != 2), 2, a)",
    "if(abs(x) < 1, abs(x), 2)",
    "if(x > 0, a, floor(a*n))",
    "if(x > 0, 1, if(p < 1/2 or a > 3, 2, 3))",
    "sum(y)",
    "sum(y)/n",
    "sum(y)^2",
    "sum(y^2)",
    "sum(log(y))",
    "sum(1/y)",
    "sum(y*log(y))",
    "sum(abs(y - a))",
    "sum(log(a + y))",
    "sum(y)*sum(y^2)",
    "prod(y)",
    "prod(y)^a",
    "prod(a + y)",
    "max(y)",
    "max(a, min(y))",
};

TEST_EACH(special_form_reads_back, LENGTH(formulas)) {
    Context context = create_context();
    assert_reads_back_as_operand(&context, evaluate_text(&context, formulas[row]), exact_tolerance);
}

// The body, the variable and the limits of an integral, or of a series if the variable is k.
static const char *const binders[][4] = {
    {"t^t", "t", "0", "1"},
    {"exp(-t^4 + t)", "t", "-inf", "inf"},
    {"a*exp(-t^3)/(1 + t)", "t", "0", "inf"},
    {"1 + t^t", "t", "p", "a + 1"},
    {"exp(sin(theta))", "theta", "-1", "a"},
    {"exp(sin(t))", "t", "a - 1", "12"},
    {"exp(sin(t))", "t", "-1/2", "sqrt(a)"},
    {"p^k/(k^2 + a)", "k", "0", "inf"},
    {"log(k + a) + 1", "k", "1", "n"},
};

TEST_EACH(integral_or_series_reads_back, LENGTH(binders)) {
    Context context = create_context();
    Expr parts[4];
    for (int k = 0; k < LENGTH(parts); k++)
        parts[k] = build_expr(binders[row][k]);
    Expr e =
        (*binders[row][1] == 'k' ? ex_series : ex_integral)(parts[0], parts[1], parts[2], parts[3]);
    assert_reads_back_as_operand(&context, e, display_tolerance);
}

TEST(truncated_number_reads_back) {
    static const char *const numbers[] = {"3^200", "a*(2/3)^90", "(101/100)^70 + x", "-7^-80"};
    Context context = create_context();
    for (int k = 0; k < LENGTH(numbers); k++)
        assert_reads_back(&context, build_expr(numbers[k]), display_tolerance);
}

enum { MAX_ECHO_BYTES = 300 };

typedef struct {
    char texts[NOTATION_LATEX + 1][MAX_ECHO_BYTES];
} Echo;

static Echo render_declared_prior(const char *declaration) {
    Session *session = run_script(NULL, declaration);
    const Message *message =
        dist_format_named(session_get_state(session).model->priors[0].dist, NULL);
    Echo echo;
    for (Notation notation = NOTATION_PLAIN; notation <= NOTATION_LATEX; notation++)
        snprintf(echo.texts[notation], MAX_ECHO_BYTES, "%s", render_message(message, notation));
    session_close(session);
    return echo;
}

static void assert_prior_reads_back(const char *prior) {
    char declaration[MAX_ECHO_BYTES];
    snprintf(declaration, sizeof declaration, "prior %s", prior);
    Echo expected = render_declared_prior(declaration);
    for (Notation notation = NOTATION_PLAIN; notation <= NOTATION_LATEX; notation++) {
        Echo actual = render_declared_prior(expected.texts[notation]);
        ck_assert_str_eq(actual.texts[NOTATION_PLAIN], expected.texts[NOTATION_PLAIN]);
    }
}

TEST(echo_of_each_family_reads_back) {
    for (int k = 0; k < family_get_count(); k++) {
        const Family *family = family_get(k);
        StringBuffer arguments = {0};
        for (int j = 0; j < family->parameter_count; j++)
            buffer_printf(&arguments, j ? ", b%d" : "b%d", j);
        assert_prior_reads_back(
            string_format("theta ~ %s(%s)", family->name, buffer_get_string(&arguments)));
    }
}

static const char *const priors[] = {
    "theta ~ Gamma(29/2, 0.05)",
    "sigma^2 ~ InvGamma(nu0/2, nu0*s0^2/2)",
    "theta ~ 0.3*Beta(2, 8) + 0.7*Beta(8, 2)",
    "theta ~ Point(0)/3 + 2/3*Normal(0, tau^2)",
    "theta ~ Discrete([1/4, 1/2], [1, 2])",
    "theta1, theta2 ~ Dirichlet([1, 2, 3])",
    "theta propto exp(-theta^4)*(1 + theta^2)",
    "mu, tau propto exp(-mu^4 - tau^4 + mu*tau)",
};

TEST_EACH(echo_of_prior_reads_back, LENGTH(priors)) {
    assert_prior_reads_back(priors[row]);
}
