#include "render/math.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/split.h"
#include "runtime/string_buffer.h"
#include "syntax/lower.h"
#include "syntax/script.h"
#include "syntax/statement.h"

#include "harness.h"
#include "support.h"

#include <string.h>

// Each row has an abbreviated form and its explicit equivalent.
static const char *const equivalent_forms[][2] = {
    {"-y^2", "-(y^2)"},
    {"a^b^c", "a^(b^c)"},
    {"a**-b", "a^(-b)"},
    {"a - b - c", "(a - b) - c"},
    {"a/b/c", "a/(b*c)"},
    {"a/b*c", "(a*c)/b"},
    {"2theta", "2*theta"},
    {"n theta", "n*theta"},
    {"nθ", "n*theta"},
    {"θy", "theta*y"},
    {"2e-3", "1/500"},
    {"2e", "2*exp(1)"},
    {".5 + 5.", "11/2"},
    {"95%", "19/20"},
    {"n!", "factorial(n)"},
    {"-n!^2", "-(factorial(n)^2)"},
    {"theta(1-theta)", "theta*(1-theta)"},
    {"side(1-side)", "side*(1-side)"},
    {"p(1-p)^2", "p*((1-p)^2)"},
    {"(p(1-p))^2", "(p*(1-p))^2"},
    {"-p(1-p)^2", "-(p*((1-p)^2))"},
    {"p^x(1-p)^(n-x)", "(p^x)*((1-p)^(n-x))"},
    {"p^-x(1-p)", "(p^(-x))*(1-p)"},
    {"n(n-1)!", "n*factorial(n-1)"},
    {"n/(p(1-p))", "n/(p*(1-p))"},
    {"p(1-p)/n", "(p*(1-p))/n"},
    {"log(x)^2", "(log(x))^2"},
    {"1/log(1-x)", "1/(log(1-x))"},
    {"beta(1-x)", "beta*(1-x)"},
    {"θ²(1−θ)", "theta^2*(1-theta)"},
    {"θ⁻¹", "1/theta"},
    {"θⁿ⁻¹", "theta^(n-1)"},
    {"a × b · c ÷ d", "a*b*c/d"},
    {"√2π", "sqrt(2)*pi"},
    {"√n(x−μ)", "sqrt(n)*(x-mu)"},
    {"1/√(2π)", "1/sqrt(2*pi)"},
    {"½σ²", "sigma^2/2"},
    {"θ₁ + theta_1 + θ1", "3*theta1"},
    {"xᵢβ + y_i", "x[i]*beta + y[i]"},
    {"Σy + 1/2", "sum(y) + 1/2"},
    {"Σxy/Σx²", "sum(x*y)/sum(x^2)"},
    {"θ^Σy e^(−nθ)", "theta^sum(y)*exp(-n*theta)"},
    {"y log θ − θ − log y!", "y*log(theta) - theta - log(factorial(y))"},
    {"Γ(a+1)", "gamma(a+1)"},
    {"e^{-|x|}", "exp(-abs(x))"},
    {"0 < x ≤ n", "0 < x and x <= n"},
    {"not a == b or c > 1 and d > 1", "(not (a = b)) or ((c > 1) and (d > 1))"},
    {"(x in [0, 1))", "0 <= x and x < 1"},
    {"1..2+1", "[1, 2, 3]"},
    {"c(1, 2..3)*[2, 2, 2] - 1", "[1, 3, 5]"},
    {"[[1, 2], [3, 4]][2, 1]", "3"},
    {"if(1 > 0, 2, 1/0)", "2"},
    {"1 + \\\n 2 # three", "3"},
};

TEST_EACH(abbreviated_notation_equals_explicit_form, LENGTH(equivalent_forms)) {
    Expr actual = build_expr(equivalent_forms[row][0]);
    ck_assert_msg(actual == build_expr(equivalent_forms[row][1]), "%s was parsed as %s",
                  equivalent_forms[row][0], render_expr(actual, NOTATION_PLAIN));
}

static const struct {
    const char *text, *message;
    int position;
} invalid_inputs[] = {
    {"1/2theta", "`1/(2*theta)` or `(1/2)*theta`", 3},
    {"n/p(1-p)", "`n/(p*(1-p))` or `(n/p)*(1-p)`", 3},
    {"n/p(1-p)^2", "`n/(p*(1-p)^2)` or `(n/p)*(1-p)^2`", 3},
    {"e^-2x", "exponent", 4},
    {"e^-t(x+1)", "exponent", 4},
    {"log 2x", "is ambiguous", 0},
    {"2 3", "end of the statement", 2},
    {"1.2.3", "decimal point", 0},
    {"(1 + 2", "no matching closing", 0},
    {"1 + 2)", "no matching opening", 5},
    {"1 +", "ends here", 3},
    {"a $ b", "Unexpected character", 2},
    {"a \xff", "UTF-8", 2},
    {"a \xed\xa0\x80", "UTF-8", 2},
    {"a \x1b[2J", "control", 2},
    {"\"abc", "quotation", 0},
    {"f(x)", "no function", 0},
    {"psi(a + b)", "no function", 0},
    {"sqrt(1, 2)", "1 argument", 0},
    {"2*log", "is a function", 2},
    {"1 + 1/0", "no value", 4},
    {"[1, 2] + [1, 2, 3]", "lengths", 0},
    {"[1, 2][3]", "from 1 to 2", 0},
    {"2*(x > 0)", "condition", 2},
    {"if(x, 1, 2)", "condition", 3},
    {"1..10^9", "at most", 0},
};

TEST_EACH(invalid_input_reports_message_and_position, LENGTH(invalid_inputs)) {
    ck_assert(!lower_expr(parse_formula(invalid_inputs[row].text), NULL));
    const char *message = render_message(error_get_current()->message, NOTATION_PLAIN);
    ck_assert_msg(strstr(message, invalid_inputs[row].message), "%s: %s", invalid_inputs[row].text,
                  message);
    ck_assert_int_eq(error_get_current()->position, invalid_inputs[row].position);
}

static const char *const nesting_prefixes[] = {"(",  "[", "-", "2^", "not ",
                                               "1+", "√", "Σ", "| ", "f("};

TEST_EACH(excessive_nesting_sets_limit_error, LENGTH(nesting_prefixes)) {
    StringBuffer text = {0};
    for (int k = 0; k < 50000; k++)
        buffer_append(&text, nesting_prefixes[row]);
    buffer_append(&text, "1");
    ck_assert(!lower_expr(parse_formula(buffer_get_string(&text)), NULL));
    ck_assert_int_eq(error_get_current()->kind, ERROR_LIMIT);
}

TEST(range_records_bounds_and_inclusion) {
    Range half_open = build_range("[0, 2*b)");
    ck_assert(half_open.includes_lo && !half_open.includes_hi && !half_open.is_integer);
    ck_assert(half_open.hi == build_expr("2*b"));
    Range counts = build_range("(n-1)..inf");
    ck_assert(counts.is_integer && counts.includes_lo && !counts.includes_hi &&
              counts.lo == build_expr("n-1"));
}

static bool has_name(const void *data, NameKind kind, const char *name) {
    (void)data;
    return kind == NAME_FAMILY && string_is_one_of(name, "normal negativebinomial");
}

// Formats the clauses of `node` as nested lists, and its expressions as their source text.
static const char *format_tree(const AstNode *node) {
    if (node->kind == AST_WORD)
        return node->text;
    if (node->kind != AST_CLAUSE && node->kind != AST_COMMAND && node->kind != AST_DECLARATION)
        return string_trim(ast_get_source(node));
    StringBuffer buffer = {0};
    for (int k = 0; k < node->count; k++)
        buffer_printf(&buffer, " %s", format_tree(node->children[k]));
    return string_format("{%s%s}", node->text, buffer_get_string(&buffer));
}

// Each row has a statement and its expected tree.
static const char *const statement_trees[][2] = {
    {"likelihood negative binomial for p", "{likelihood {family negativebinomial} {for p}}"},
    {"also z | a, b ~ mass a^z on 0..b, iid",
     "{also {targets z} {given a b} {distribution {mass a^z} {on 0..b}} {sample}}"},
    {"p(a | b) propto 1/a on (0, b]", "{ {targets a} {given b} {on (0, b]} {propto 1/a}}"},
    {"prior Jeffrey's normal independent", "{prior {rule jeffreys independent} {family normal}}"},
    {"prior zellner with g = 10", "{prior {rule g-prior} {g 10}}"},
    {"observe y = 1 -2 3/4, y > 5", "{observe {= y 1 -2 3/4} {condition y > 5}}"},
    {"observe x, y from \"f\"",
     "{observe {file {target x} {from \"f\"}} {file {target y} {from \"f\"}}}"},
    {"assume a, b in (0, 1)", "{assume {in a (0, 1)} {in b (0, 1)}}"},
    {"LET a = 1 + b", "{let {name a} {= 1 + b}}"},
    {"prior*2", "prior*2"},
};

TEST_EACH(statement_parses_to_labelled_clauses, LENGTH(statement_trees)) {
    const AstNode *actual =
        parse_statement(statement_trees[row][0], (ParseScope){.has_name = has_name});
    ck_assert_ptr_nonnull(actual);
    ck_assert_str_eq(format_tree(actual), statement_trees[row][1]);
}

static const char *format_statements(const char *script) {
    StringBuffer buffer = {0};
    Statement statement;
    for (ScriptCursor cursor = script_create_cursor(script, 1);
         script_read_statement(&cursor, &statement);)
        buffer_printf(&buffer, "<%d:%d %s>", statement.line, statement.column, statement.text);
    return buffer_get_string(&buffer);
}

TEST(script_splits_at_semicolons_and_line_ends) {
    ck_assert_str_eq(format_statements("\ufeffθ; b # c; d\r\n\r\n  e\r\n"),
                     "<1:1 θ><1:4 b><3:3 e>");
    ck_assert_str_eq(format_statements("f(1, # )\r\n 2)\ng"), "<1:1 f(1, # )\n 2)><3:1 g>");
    ck_assert_str_eq(format_statements("a \\\nb\nc"), "<1:1 a \\\nb><3:1 c>");
    ck_assert_str_eq(format_statements("a \"(;#\"; Jeffrey's; b"),
                     "<1:1 a \"(;#\"><1:10 Jeffrey's><1:21 b>");
    ck_assert_str_eq(format_statements("a \"(\nb"), "<1:1 a \"(><2:1 b>");
    ck_assert_str_eq(format_statements("f(1\nb\n"), "<1:1 f(1><2:1 b>");
}

TEST(open_bracket_or_backslash_makes_script_incomplete) {
    ck_assert(script_is_incomplete("a; f(1,"));
    ck_assert(script_is_incomplete("f(1,\n2\n"));
    ck_assert(script_is_incomplete("1 + \\\n"));
    ck_assert(!script_is_incomplete("x in (0, 1]"));
    ck_assert(!script_is_incomplete("1 + # ("));
    ck_assert(!script_is_incomplete("load \"("));
}

static unsigned draw_index(unsigned *seed, unsigned choice_count) {
    *seed = *seed * 1664525U + 1013904223U;
    return (*seed >> 16) % choice_count;
}

static Expr create_random_leaf(unsigned *seed) {
    static const char *const leaves[] = {
        "x",    "theta", "n", "lambda", "mu0", "p[2]", "2", "-1",     "1/2",   "3",
        "-2/3", "pi",    "e", "sum(y)", "c",   "beta", "7", "max(y)", "1e-20", "sum(x*y^2)"};
    return build_expr(leaves[draw_index(seed, LENGTH(leaves))]);
}

static Expr create_random_formula(unsigned *seed, int depth) {
    static Expr (*const operators[])(Expr, Expr) = {ex_add, ex_sub, ex_mul, ex_mul, ex_div, ex_pow};
    static const Function calls[] = {FN_LOG, FN_ABS, FN_GAMMA, FN_FACTORIAL, FN_ATAN, FN_EXPIT};
    if (depth == 0)
        return create_random_leaf(seed);
    Expr a = create_random_formula(seed, (int)draw_index(seed, (unsigned)depth));
    Expr b = create_random_formula(seed, depth - 1);
    unsigned choice = draw_index(seed, LENGTH(operators) + 4);
    if (choice < LENGTH(operators))
        return operators[choice](a, b);
    if (choice == LENGTH(operators))
        return ex_if(ex_less(a, b), b, create_random_leaf(seed));
    if (choice == LENGTH(operators) + 1)
        return ex_call2(draw_index(seed, 2) ? FN_BETA : FN_MAX, a, b);
    return ex_call1(calls[draw_index(seed, LENGTH(calls))], b);
}

TEST(parsing_rendered_expression_returns_same_expression) {
    int checked_count = 0;
    for (unsigned k = 0; k < 3000; k++) {
        unsigned seed = k;
        budget_reset();
        error_clear();
        Expr e = create_random_formula(&seed, 4);
        if (!ex_is_valid(e) || has_error())
            continue;
        const char *printed = render_expr(e, NOTATION_PLAIN);
        Expr parsed = build_expr(printed);
        if (parsed != e)
            ck_abort_msg("%s was parsed as %s", printed, render_expr(parsed, NOTATION_PLAIN));
        checked_count++;
    }
    ck_assert_int_gt(checked_count, 2000);
}
