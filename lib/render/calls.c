// Renders function calls, conditions, lists, sums and integrals.
#include "render/characters.h"
#include "render/expr_writer.h"
#include "runtime/heap.h"

#include <string.h>

enum { MAX_LIST_LENGTH = 400, LIST_PREFIX_LENGTH = 20 };

static const char *join_arguments(Writer writer, const Expr *args, int count,
                                  const char *separator) {
    StringBuffer text = {0};
    for (int i = 0; i < count; i++) {
        buffer_append(&text, i ? separator : "");
        buffer_append(&text, strip_parentheses(write_expr(writer, args[i])));
    }
    return buffer_get_string(&text);
}

static RenderedExpr write_application(Writer writer, const char *name, const Expr *args,
                                      int count) {
    RenderedExpr arguments = {.text = join_arguments(writer, args, count, ", ")};
    const char *text = string_format("%s%s", name, add_parentheses(writer, arguments).text);
    return find_spelling(name) ? create_atom(text)
                               : (RenderedExpr){text, PREC_ATOM, SPACING_WORD, SPACING_LOOSE, NULL};
}

static RenderedExpr write_named_call(Writer writer, const char *name, const Expr *args, int count) {
    if (writer.notation == NOTATION_LATEX)
        name = string_format("\\operatorname{%s}", escape_latex_text(name));
    return write_application(writer, name, args, count);
}

// log θ, log y!, but log(1 − θ).
static RenderedExpr write_operator(Writer writer, const char *name, RenderedExpr argument) {
    bool is_simple = argument.precedence >= PREC_OPERATOR && argument.text[0] != '(' &&
                     !string_starts_with(argument.text, "\\left(");
    const char *text = is_simple
                           ? string_format("%s %s", name, argument.text)
                           : string_format("%s%s", name, add_parentheses(writer, argument).text);
    Spacing trailing = is_simple ? SPACING_OPEN : SPACING_LOOSE;
    return (RenderedExpr){text, PREC_OPERATOR, SPACING_WORD, trailing, NULL};
}

static RenderedExpr write_function(Writer writer, Function function, const Expr *args, int count) {
    const FunctionInfo *info = get_function_info(function);
    const char *name = select_notation(writer, NULL, info->unicode, info->latex);
    if (!name)
        return write_named_call(writer, info->name, args, count);
    if (info->traits & TRAIT_PREFIX_NOTATION)
        return write_operator(writer, name, write_expr(writer, args[0]));
    return write_application(writer, name, args, count);
}

static RenderedExpr write_polygamma(Writer writer, Expr e) {
    long order = -1;
    bool is_known = ex_to_long(e->args[0], &order) && order >= 0;
    if (!is_known || (writer.notation == NOTATION_PLAIN && order > 1))
        return write_named_call(writer, "polygamma", e->args, 2);
    static const char *const names[][3] = {
        {"digamma", "ψ", "\\psi"}, {"trigamma", "ψ′", "\\psi'"}, {NULL, "ψ″", "\\psi''"}};
    if (order <= 2)
        return write_application(writer, names[order][writer.notation], e->args + 1, 1);
    const char *superscript = string_format("(%ld)", order);
    const char *name = writer.notation == NOTATION_LATEX
                           ? string_format("\\psi^{%s}", superscript)
                           : string_format("ψ%s", convert_to_script(superscript, SCRIPT_SUPER));
    return write_application(writer, name, e->args + 1, 1);
}

// Returns the atom `format`, which has one %s, with `contents` inserted.
static RenderedExpr format_atom(const char *format, const char *contents) {
    return create_atom(string_format(format, contents));
}

static const char *get_relation_symbol(Writer writer, Function function, bool reversed) {
    if (reversed && (function == FN_LESS || function == FN_LESS_EQUAL))
        return function == FN_LESS ? ">" : select_notation(writer, ">=", "≥", "\\geq");
    const FunctionInfo *info = get_function_info(function);
    return info->unicode ? select_notation(writer, info->name, info->unicode, info->latex)
                         : info->name;
}

// Returns the text of `e`, in parentheses if its precedence is lower than `precedence`.
static const char *write_operand(Writer writer, Expr e, Precedence precedence) {
    return ensure_precedence(writer, write_expr(writer, e), precedence).text;
}

static RenderedExpr write_comparison(Writer writer, Expr e, bool reversed) {
    const char *text = string_format("%s %s %s", write_operand(writer, e->args[reversed], PREC_SUM),
                                     get_relation_symbol(writer, e->function, reversed),
                                     write_operand(writer, e->args[!reversed], PREC_SUM));
    return (RenderedExpr){.text = text, .precedence = PREC_RELATION};
}

static bool can_chain_inequalities(Expr first, Expr second) {
    return first && second && ex_is_inequality(first) && ex_is_inequality(second) &&
           first->args[1] == second->args[0] && (first->args[1]->flags & CONTAINS_SYMBOL);
}

// Renders two inequalities that share an operand: 0 < x < n.
static const char *write_chained_inequality(Writer writer, Expr first, Expr second) {
    const char *start = write_comparison(writer, first, false).text;
    if (writer.notation == NOTATION_PLAIN)
        return string_format("%s and %s", start, write_comparison(writer, second, false).text);
    return string_format("%s %s %s", start, get_relation_symbol(writer, second->function, false),
                         write_operand(writer, second->args[1], PREC_SUM));
}

// Renders conjuncts[index]. If a later conjunct chains with it, includes that one and sets its
// entry to NULL.
static const char *write_conjunct(Writer writer, Expr *conjuncts, int count, int index) {
    Expr current = conjuncts[index];
    for (int i = index + 1; i < count; i++) {
        Expr pair[] = {current, conjuncts[i]};
        bool is_first = can_chain_inequalities(pair[0], pair[1]);
        if (is_first || can_chain_inequalities(pair[1], pair[0])) {
            conjuncts[i] = NULL;
            return write_chained_inequality(writer, pair[!is_first], pair[is_first]);
        }
    }
    return write_operand(writer, current, PREC_RELATION);
}

static RenderedExpr write_connective(Writer writer, Expr e) {
    bool is_and = e->function == FN_AND;
    const char *format = select_notation(writer, " %s ", " %s ", " \\text{ %s } ");
    Expr *parts = COPY_ARRAY(e->args, e->count, 0);
    StringBuffer text = {0};
    for (int i = 0; i < e->count; i++) {
        if (!parts[i])
            continue;
        buffer_append(&text, i ? string_format(format, is_and ? "and" : "or") : "");
        buffer_append(&text, is_and ? write_conjunct(writer, parts, e->count, i)
                                    : write_operand(writer, parts[i], PREC_RELATION));
    }
    return (RenderedExpr){buffer_get_string(&text), .precedence = is_and ? PREC_AND : PREC_OR};
}

static RenderedExpr write_not(Writer writer, Expr e) {
    const char *format = select_notation(writer, "not %s", "not %s", "\\text{not }%s");
    const char *operand = add_parentheses(writer, write_expr(writer, e->args[0])).text;
    return (RenderedExpr){.text = string_format(format, operand), .precedence = PREC_RELATION};
}

static RenderedExpr write_cases(Writer writer, Expr e) {
    bool is_latex = writer.notation == NOTATION_LATEX;
    if (ex_is_one(e->args[1]) && ex_is_zero(e->args[2])) {
        const char *text = string_format(is_latex ? "\\mathbf{1}\\{%s\\}" : "1{%s}",
                                         write_expr(writer, e->args[0]).text);
        return (RenderedExpr){text, PREC_ATOM, SPACING_DIGIT, SPACING_TIGHT, NULL};
    }
    StringBuffer text = {0};
    for (; ex_is_call(e, FN_IF); e = e->args[2])
        buffer_printf(&text, is_latex ? "%s & \\text{if } %s \\\\ {}" : "%s if %s; ",
                      write_expr(writer, e->args[1]).text, write_expr(writer, e->args[0]).text);
    buffer_printf(&text, is_latex ? "%s & \\text{otherwise}" : "%s otherwise",
                  write_expr(writer, e).text);
    return format_atom(is_latex ? "\\begin{cases} %s \\end{cases}" : "{%s}", text.bytes);
}

bool is_matrix(Expr e) {
    if (!ex_is_call(e, FN_LIST) || e->count < 2 || e->count > 10)
        return false;
    for (int i = 0; i < e->count; i++)
        if (!ex_is_call(e->args[i], FN_LIST) || e->args[i]->count != e->count)
            return false;
    return true;
}

static RenderedExpr write_list(Writer writer, Expr e) {
    if (writer.notation == NOTATION_LATEX && is_matrix(e)) {
        StringBuffer text = {0};
        for (int i = 0; i < e->count; i++)
            buffer_printf(&text, "%s%s", i ? " \\\\ {}" : "",
                          join_arguments(writer, e->args[i]->args, e->count, " & "));
        return format_atom("\\begin{pmatrix} %s \\end{pmatrix}", buffer_get_string(&text));
    }
    if (writer.notation == NOTATION_PLAIN || e->count <= MAX_LIST_LENGTH)
        return format_atom("[%s]", join_arguments(writer, e->args, e->count, ", "));
    return create_atom(
        string_format(writer.notation == NOTATION_LATEX ? "[%s, \\ldots, %s]" : "[%s, …, %s]",
                      join_arguments(writer, e->args, LIST_PREFIX_LENGTH, ", "),
                      write_expr(writer, ex_get_last_argument(e)).text));
}

static RenderedExpr write_reduction(Writer writer, Expr e) {
    writer.in_reduction = true;
    if (e->function != FN_SUM || writer.notation == NOTATION_PLAIN)
        return write_function(writer, e->function, e->args, 1);
    RenderedExpr body = ensure_precedence(writer, write_expr(writer, e->args[0]), PREC_PRODUCT);
    const char *prefix =
        select_notation(writer, "", body.leading >= SPACING_LOOSE ? "Σ " : "Σ", "\\sum ");
    return (RenderedExpr){string_format("%s%s", prefix, body.text), PREC_OPERATOR, SPACING_TIGHT,
                          body.trailing == SPACING_OPEN ? SPACING_OPEN : SPACING_LOOSE, NULL};
}

static const char *write_integral_bound(Writer writer, Expr e, ScriptKind script) {
    RenderedExpr rendered = write_expr(writer, e);
    const char *scripted = ex_is_integer(e) ? convert_to_script(rendered.text, script) : NULL;
    if (scripted)
        return scripted;
    bool is_bare = rendered.precedence == PREC_ATOM || ex_is_infinite(e);
    return string_format("%c%s", script == SCRIPT_SUB ? '_' : '^',
                         is_bare ? rendered.text : add_parentheses(writer, rendered).text);
}

static RenderedExpr write_integral(Writer writer, Expr e) {
    bool is_series = e->function == FN_SERIES;

    const char *body = write_operand(writer, e->args[0], PREC_QUOTIENT);
    const char *variable = write_expr(writer, e->args[1]).text;
    writer.in_exponent = true;
    const char *lo = write_expr(writer, e->args[2]).text, *hi = write_expr(writer, e->args[3]).text;
    const char *text = NULL;
    if (writer.notation == NOTATION_LATEX)
        text = is_series ? string_format("\\sum_{%s = %s}^{%s} %s", variable, lo, hi, body)
                         : string_format("\\int_{%s}^{%s} %s \\, d%s", lo, hi, body, variable);
    else if (is_series)
        text = string_format("Σ[%s = %s..%s] %s", variable, lo, hi, body);
    else
        text =
            string_format("∫%s%s %s d%s", write_integral_bound(writer, e->args[2], SCRIPT_SUB),
                          write_integral_bound(writer, e->args[3], SCRIPT_SUPER), body, variable);
    return (RenderedExpr){text, PREC_PRODUCT, SPACING_WORD, SPACING_OPEN, NULL};
}

static RenderedExpr write_derivative(Writer writer, Expr e) {
    const char *text = string_format(
        writer.notation == NOTATION_LATEX ? "\\frac{d}{d%s} %s" : "d/d%s %s",
        write_expr(writer, e->args[1]).text, write_operand(writer, e->args[0], PREC_OPERATOR));
    return (RenderedExpr){text, PREC_PRODUCT, SPACING_WORD, SPACING_OPEN, NULL};
}

static RenderedExpr write_held_expr(Writer writer, Expr held) {
    RenderedExpr rendered = write_expr(writer, held);
    if (held->kind == EX_ADD)
        return add_parentheses(writer, rendered);
    if (rendered.precedence == PREC_PRODUCT && rendered.trailing != SPACING_OPEN)
        rendered.leading = rendered.trailing = SPACING_DOT;
    return rendered;
}

// Bars inside bars have more than one reading, so an outer pair is written as a call.
static RenderedExpr write_absolute_value(Writer writer, Expr e) {
    const char *argument = join_arguments(writer, e->args, 1, "");
    bool is_nested = strchr(argument, '|');
    if (writer.notation == NOTATION_LATEX)
        return format_atom(is_nested ? "\\left\\lvert %s\\right\\rvert " : "\\left|%s\\right|",
                           argument);
    RenderedExpr call = {string_format("abs(%s)", argument), PREC_ATOM, SPACING_WORD, SPACING_LOOSE,
                         NULL};
    return is_nested ? call : format_atom("|%s|", argument);
}

// Renders the call `e` in Unicode or LaTeX, which have notation such as |x| and n!.
static RenderedExpr write_display_call(Writer writer, Expr e) {
    bool is_latex = writer.notation == NOTATION_LATEX;
    switch (e->function) {
    case FN_ABS:
        return write_absolute_value(writer, e);
    case FN_FLOOR:
        return format_atom(is_latex ? "\\lfloor %s \\rfloor" : "⌊%s⌋",
                           join_arguments(writer, e->args, 1, ""));
    case FN_FACTORIAL: {
        RenderedExpr argument =
            ensure_precedence(writer, write_expr(writer, e->args[0]), PREC_ATOM);
        return (RenderedExpr){string_format("%s!", argument.text), PREC_POWER, argument.leading,
                              SPACING_LOOSE, NULL};
    }
    case FN_LGAMMA:
        return write_operator(writer, is_latex ? "\\log" : "log",
                              write_function(writer, FN_GAMMA, e->args, 1));
    case FN_PGAMMA_UPPER: {
        const char *text = string_format(is_latex ? "1 - %s" : "1 − %s",
                                         write_function(writer, FN_PGAMMA, e->args, e->count).text);
        return add_parentheses(writer, (RenderedExpr){.text = text, .precedence = PREC_SUM});
    }
    case FN_CHOOSE:
        return is_latex ? format_atom("\\binom{%s}", join_arguments(writer, e->args, 2, "}{"))
                        : write_function(writer, FN_CHOOSE, e->args, 2);
    case FN_IF:
        return write_cases(writer, e);
    case FN_INTEGRAL:
    case FN_SERIES:
        return write_integral(writer, e);
    case FN_DERIVATIVE:
        return write_derivative(writer, e);
    default:
        return write_function(writer, e->function, e->args, e->count);
    }
}

RenderedExpr write_call(Writer writer, Expr e) {
    if (ex_is_comparison(e))
        return write_comparison(writer, e,
                                e->args[1]->flags & ~e->args[0]->flags & CONTAINS_SYMBOL);
    if (ex_is_reduction(e))
        return write_reduction(writer, e);
    switch (e->function) {
    case FN_AND:
    case FN_OR:
        return write_connective(writer, e);
    case FN_NOT:
        return write_not(writer, e);
    case FN_LIST:
        return write_list(writer, e);
    case FN_POLYGAMMA:
        return write_polygamma(writer, e);
    case FN_HOLD:
        return write_held_expr(writer, e->args[0]);
    default:
        return writer.notation == NOTATION_PLAIN
                   ? write_function(writer, e->function, e->args, e->count)
                   : write_display_call(writer, e);
    }
}
