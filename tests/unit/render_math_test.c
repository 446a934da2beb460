#include "harness.h"
#include "support.h"

#include "expr/traversal.h"
#include "render/math.h"
#include "report/report.h"
#include "runtime/heap.h"

static const struct {
    const char *source, *unicode, *plain, *latex;
} formulas[] = {
    {"y*log(theta) - theta - log(y!)", "y log θ − θ − log y!",
     "y*log(theta) - theta - log(factorial(y))", "y \\log \\theta - \\theta - \\log y!"},
    {"n/(theta*(1-theta))", "n/(θ(1 − θ))", "n/(theta*(1 - theta))",
     "\\frac{n}{\\theta (1 - \\theta)}"},
    {"theta^(-1/2)", "θ^(−1/2)", "theta^(-1/2)", "\\theta^{-1/2}"},
    {"exp(-n*theta)", "e^(−nθ)", "exp(-n*theta)", "e^{-n \\theta}"},
    {"1/2 + sum(y)", "Σy + 1/2", "sum(y) + 1/2", "\\sum y_{i} + \\frac{1}{2}"},
    {"1 - x + n", "n − x + 1", "n - x + 1", "n - x + 1"},
    {"sigma^2*n/sum(x^2)", "nσ²/Σx²", "n*sigma^2/sum(x^2)", NULL},
    {"sqrt(2*pi)", "√(2π)", NULL, "\\sqrt{2 \\pi}"},
    {"1/sqrt(2*pi)", "1/√(2π)", NULL, NULL},
    {"alpha*trigamma(alpha) - 1", "αψ′(α) − 1", "alpha*trigamma(alpha) - 1", NULL},
    {"gamma(a)*gamma(b)/gamma(a+b)", "Γ(a)Γ(b)/Γ(a + b)", NULL, NULL},
    {"sum(y)/count(y)", "ȳ", "sum(y)/count(y)", "\\bar{y}"},
    {"sum(y)/n", "Σy/n", NULL, NULL},
    {"y[i] - theta1", "yᵢ − θ₁", "y[i] - theta1", "y_{i} - \\theta_{1}"},
    {"Sigma1", "Sigma1", "Sigma1", "\\Sigma_{1}"},
    {"0 < x and x < n", "0 < x < n", "0 < x and x < n", "0 < x < n"},
    {"0 < x", "x > 0", "x > 0", NULL},
    {"1 + theta^2 - 2*theta", "θ² − 2θ + 1", NULL, NULL},
    {"b^2 + a^2 - 2*a*b", "a² − 2ab + b²", NULL, NULL},
    {"exp(theta)/(exp(theta)+1)^2", "e^θ/(1 + e^θ)²", NULL, NULL},
    {"theta^x*(1-theta)^(n-x)*choose(n,x)", "C(n, x) θ^x (1 − θ)^(n − x)", NULL, NULL},
    {"-n*log(v)/2", "−(n/2) log v", "-n*log(v)/2", NULL},
    {"log(theta)/n", "(log θ)/n", NULL, NULL},
    {"sum(y)*log(theta)", "(Σy) log θ", NULL, NULL},
    {"log(x)^2", "(log x)²", "log(x)^2", NULL},
    {"exp(-(y-mu)^2/(2*v))", "exp(−(y − μ)²/(2v))", NULL, NULL},
    {"sigma/sqrt(n)", "σ/√n", "sigma/sqrt(n)", NULL},
    {"2*3^x", "2·3^x", "2*3^x", "2 \\cdot 3^{x}"},
    {"(-2)^x", "(−2)^x", "(-2)^x", NULL},
    {"(1/2)^x", NULL, NULL, NULL},
    {"x^(y^z)", "x^(y^z)", NULL, "x^{y^{z}}"},
    {"(x^y)^z", "(x^y)^z", NULL, "(x^{y})^{z}"},
    {"(n-x)!", "(n − x)!", "factorial(n - x)", NULL},
    {"2*rate*x", "2 rate x", NULL, NULL},
    {"-(a+b)/c", NULL, NULL, NULL},
    {"2*(a+b)*c/3", NULL, NULL, NULL},
    {"c/(2*(a+b))", NULL, NULL, NULL},
    {"c/(2*(a+b)*(a+c))", NULL, NULL, NULL},
    {"-2*(a+b)*(a+c)", NULL, NULL, NULL},
    {"if(x < 1, a, b)", "{a if x < 1; b otherwise}", "if(x < 1, a, b)", NULL},
    {"0.95", "0.95", "19/20", NULL},
    {"10^50 + 1", "1.0000000…×10⁵⁰", "100000000000000000000000000000000000000000000000001", NULL},
    {"[[1, 0], [0, a]]", "[[1, 0], [0, a]]", NULL,
     "\\begin{pmatrix} 1 & 0 \\\\ {}0 & a \\end{pmatrix}"},
};

TEST_EACH(renders_formula_in_each_notation, LENGTH(formulas)) {
    Expr e = build_expr(formulas[row].source);
    const char *expected[] = {formulas[row].plain, formulas[row].unicode, formulas[row].latex};
    for (Notation notation = NOTATION_PLAIN; notation <= NOTATION_LATEX; notation++)
        if (expected[notation])
            ck_assert_str_eq(render_expr(e, notation), expected[notation]);
    const char *plain = render_expr(e, NOTATION_PLAIN);
    ck_assert_msg(build_expr(plain) == e, "%s parses to a different expression", plain);
}

TEST(transformed_symbol_renders_as_its_definition) {
    Expr variance = ex_transformed_symbol(build_expr("sigma^2"));
    ck_assert_str_eq(render_expr(ex_powi(variance, -2), NOTATION_UNICODE), "1/σ⁴");
    ck_assert_str_eq(render_expr(ex_sqrt(variance), NOTATION_UNICODE), "σ");
    ck_assert_str_eq(render_expr(ex_pow(variance, build_expr("-n/2")), NOTATION_UNICODE),
                     "(σ²)^(−n/2)");
}

TEST(held_expression_renders_as_one_operand) {
    Expr theta = build_expr("theta");
    Expr exponent = ex_sub(ex_hold(build_expr("sum(y) + 1/2")), ex_int(1));
    ck_assert_str_eq(render_expr(ex_pow(theta, exponent), NOTATION_UNICODE), "θ^((Σy + 1/2) − 1)");
    ck_assert_str_eq(render_expr(ex_div(ex_hold(theta), ex_powi(theta, 2)), NOTATION_UNICODE),
                     "θ/θ²");
}

TEST(plain_notation_has_round_trip_precision) {
    ck_assert_str_eq(render_expr(ex_real(1.0 / 3), NOTATION_PLAIN), "0.3333333333333333");
    ck_assert_str_eq(render_expr(ex_real(-1.25e-9), NOTATION_UNICODE), "−1.25×10⁻⁹");
}

TEST(message_notation_is_transliterated) {
    const Message *text = format_message("So $ℓ″(θ) ∝ %m^(−1/2)$ as $yᵢ → ∞$", build_expr("a + b"));
    ck_assert_str_eq(render_message(text, NOTATION_UNICODE), "So ℓ″(θ) ∝ (a + b)^(−1/2) as yᵢ → ∞");
    ck_assert_str_eq(render_message(text, NOTATION_PLAIN),
                     "So l''(theta) propto (a + b)^(-1/2) as y[i] -> inf");
    ck_assert_str_eq(render_message(text, NOTATION_LATEX),
                     "So $\\ell''(\\theta) \\propto (a + b)^{-1/2}$ as $y_{i} \\to \\infty$");
}

TEST(verbatim_text_is_escaped) {
    const Message *text = format_message("%s", "\x1b[2J\xff \\input{x} 5% $");
    ck_assert_str_eq(render_message(text, NOTATION_UNICODE), "\uFFFD[2J\uFFFD \\input{x} 5% $");
    ck_assert_str_eq(render_message(text, NOTATION_PLAIN), "?[2J? \\input{x} 5% $");
    ck_assert_str_eq(render_message(text, NOTATION_LATEX),
                     "?[2J? \\textbackslash{}input\\{x\\} 5\\% \\$");
}

static const char *const values[][2] = {
    {"29/10", "29/10 = 2.9"},
    {"13/20", "13/20 = 0.65"},
    {"-1/3", "−1/3 ≈ −0.33333333"},
    {"sqrt(pi)", "√π ≈ 1.7724539"},
    {"12", "12"},
    {"(2/3)^100", "2.4596544×10⁻¹⁸"},
    {"(1/3)^1000", "7.5638913…×10⁻⁴⁷⁸"},
    {"[1/3, 1]", "[1/3, 1] ≈ [0.33333333, 1]"},
    {"x/2", "x/2"},
    {"inf", "∞"},
};

TEST_EACH(formats_value_exactly_and_as_decimal, LENGTH(values)) {
    const Message *text = format_value(build_expr(values[row][0]));
    ck_assert_str_eq(render_message(text, NOTATION_UNICODE), values[row][1]);
}
