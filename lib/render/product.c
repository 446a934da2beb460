// Renders powers, products and quotients.
#include "render/characters.h"
#include "render/display_order.h"
#include "render/expr_writer.h"
#include "runtime/heap.h"

#include <stdlib.h>
#include <string.h>

// An exponential with a wider exponent than these is written exp(...).
enum { MAX_EXPONENT_WIDTH = 12, MAX_LATEX_EXPONENT_WIDTH = 28 };

typedef struct {
    int count;
    RenderedExpr *items;
} RenderedList;

// The numerator or the denominator of a fraction.
typedef struct {
    RenderedExpr number;
    RenderedList roots; // radicands, combined under one radical
    int root_index;
    RenderedList factors;
} FractionSide;

static const char *select_separator(Writer writer, RenderedExpr left, RenderedExpr right) {
    if (writer.notation == NOTATION_PLAIN)
        return "*";
    if (left.trailing == SPACING_DOT || right.leading == SPACING_DOT)
        return select_notation(writer, "", " · ", " \\cdot ");
    if (right.leading == SPACING_DIGIT)
        return select_notation(writer, "", left.trailing == SPACING_DIGIT ? "·" : " · ",
                               " \\cdot ");
    bool spaced = left.trailing >= SPACING_LOOSE || right.leading == SPACING_WORD ||
                  (right.leading == SPACING_LOOSE && left.trailing != SPACING_DIGIT);
    return select_notation(writer, "", spaced ? " " : "",
                           left.trailing == SPACING_WORD ? " \\, " : " ");
}

static RenderedExpr write_implicit_product(Writer writer, RenderedList list) {
    if (list.count < 2)
        return list.count ? list.items[0] : write_integer(1);
    StringBuffer text = {0};
    RenderedExpr result = {.precedence = PREC_PRODUCT}, previous = {0};
    for (int i = 0; i < list.count; i++) {
        RenderedExpr rendered = ensure_precedence(writer, list.items[i], PREC_PRODUCT);
        if (i + 1 < list.count &&
            (rendered.precedence == PREC_OPERATOR || rendered.trailing == SPACING_OPEN))
            rendered = add_parentheses(writer, rendered);
        if (i == 0)
            result.leading = rendered.leading;
        else
            buffer_append(&text, select_separator(writer, previous, rendered));
        buffer_append(&text, rendered.text);
        previous = rendered;
    }
    result.text = buffer_get_string(&text);
    result.trailing = previous.trailing;
    return result;
}

static RenderedExpr write_quotient(Writer writer, RenderedExpr numerator,
                                   RenderedExpr denominator) {
    if (writer.notation == NOTATION_LATEX && !writer.in_exponent) {
        const char *text = string_format("\\frac{%s}{%s}", strip_parentheses(numerator),
                                         strip_parentheses(denominator));
        return (RenderedExpr){text, PREC_PRODUCT, SPACING_DIGIT, SPACING_TIGHT, NULL};
    }
    numerator = numerator.trailing == SPACING_OPEN
                    ? add_parentheses(writer, numerator)
                    : ensure_precedence(writer, numerator, PREC_PRODUCT);
    denominator = ensure_precedence(writer, denominator, PREC_OPERATOR);
    return (RenderedExpr){string_format("%s/%s", numerator.text, denominator.text), PREC_QUOTIENT,
                          numerator.leading, denominator.trailing, NULL};
}

static RenderedExpr write_root(Writer writer, RenderedExpr radicand) {
    const char *format = select_notation(writer, "sqrt(%s)", NULL, "\\sqrt{%s}");
    if (format)
        return create_atom(string_format(format, strip_parentheses(radicand)));
    const char *text = string_format("√%s", ensure_precedence(writer, radicand, PREC_ATOM).text);
    return (RenderedExpr){text, PREC_POWER, SPACING_TIGHT, SPACING_LOOSE, NULL};
}

static RenderedExpr write_exponent(Writer writer, DisplayFactor factor) {
    writer.in_exponent = true;
    if (factor.exponent)
        return write_expr(writer, factor.exponent);
    RenderedExpr rendered = write_integer(labs(factor.numerator));
    if (factor.denominator != 1)
        rendered = write_quotient(writer, rendered, write_integer(factor.denominator));
    return factor.numerator < 0 ? prepend_minus(writer, rendered) : rendered;
}

static RenderedExpr write_power(Writer writer, RenderedExpr base, DisplayFactor factor,
                                RenderedExpr exponent) {
    base = ensure_precedence(writer, base, PREC_ATOM);
    RenderedExpr power = {.precedence = PREC_POWER, .leading = base.leading};
    if (writer.notation == NOTATION_LATEX) {
        power.text = string_format("%s^{%s}", base.text, strip_parentheses(exponent));
    } else if (writer.notation == NOTATION_UNICODE && !factor.exponent && factor.denominator == 1) {
        const char *digits = string_format("%ld", factor.numerator);
        power.text = string_format("%s%s", base.text, convert_to_script(digits, SCRIPT_SUPER));
    } else {
        exponent = ensure_precedence(writer, exponent, PREC_ATOM);
        power.text = string_format("%s^%s", base.text, exponent.text);
        power.leading = base.leading == SPACING_TIGHT ? SPACING_LOOSE : base.leading;
        power.trailing = SPACING_LOOSE;
    }
    return power;
}

static RenderedExpr write_exponential(Writer writer, DisplayFactor factor) {
    bool is_latex = writer.notation == NOTATION_LATEX;
    bool as_power = writer.notation != NOTATION_PLAIN && !writer.has_symbol_e;

    if (as_power && has_exponent(factor, 1, 1))
        return create_atom("e");
    // The size test prevents nested exponentials from each being rendered twice.
    if (as_power && (!factor.exponent || factor.exponent->size <= MAX_EXPONENT_WIDTH)) {
        RenderedExpr exponent = write_exponent(writer, factor);
        int width = measure_text_width(exponent.text);
        if (is_latex ? width <= MAX_LATEX_EXPONENT_WIDTH
                     : width <= MAX_EXPONENT_WIDTH && !strchr(exponent.text, '^'))
            return write_power(writer, create_atom("e"), factor, exponent);
    }
    RenderedExpr argument =
        factor.exponent ? write_expr(writer, factor.exponent) : write_exponent(writer, factor);
    const char *text =
        string_format("%s%s", is_latex ? "\\exp" : "exp", add_parentheses(writer, argument).text);
    return (RenderedExpr){text, PREC_ATOM, SPACING_WORD, SPACING_LOOSE, NULL};
}

static RenderedExpr write_factor(Writer writer, DisplayFactor factor) {
    if (ex_is_kind(factor.base, EX_CONSTANT) && ex_is_exp(factor.base))
        return write_exponential(writer, factor);
    RenderedExpr base = write_expr(writer, factor.base);
    if (has_exponent(factor, 1, 1))
        return base;
    return write_power(writer, base, factor, write_exponent(writer, factor));
}

static bool is_half_power(DisplayFactor factor) {
    return (has_exponent(factor, 1, 2) || has_exponent(factor, -1, 2)) && !ex_is_exp(factor.base);
}

static bool has_symbols(Expr e) {
    return e->flags & (CONTAINS_SYMBOL | CONTAINS_COLUMN);
}

// Whether `factors` are written with exponents, as in the kernel θ^(−1/2) e^(−nθ), instead of with
// radicals, as in σ/√n.
static bool has_kernel_form(const DisplayFactor *factors, int count, bool has_coefficient) {
    bool only_inverse_roots = !has_coefficient;
    for (int i = 0; i < count; i++) {
        DisplayFactor factor = factors[i];
        if (factor.exponent || (factor.denominator > 1 && !is_half_power(factor)))
            return true;
        only_inverse_roots &= has_exponent(factor, -1, 2) && has_symbols(factor.base);
    }
    return only_inverse_roots;
}

static bool is_root(DisplayFactor factor, bool in_kernel) {
    return is_half_power(factor) && !(in_kernel && has_symbols(factor.base));
}

static void add_to_fraction(Writer writer, FractionSide *sides, DisplayFactor factor,
                            bool in_kernel) {
    bool root = is_root(factor, in_kernel);
    bool in_denominator = !factor.exponent && factor.numerator < 0 && !ex_is_exp(factor.base) &&
                          (factor.denominator == 1 || root || !in_kernel);
    FractionSide *side = &sides[in_denominator];
    if (in_denominator)
        factor.numerator = -factor.numerator;
    if (root && writer.notation != NOTATION_PLAIN) {
        APPEND(side->roots.items, side->roots.count, write_expr(writer, factor.base));
        side->root_index = side->factors.count;
        return;
    }
    RenderedExpr rendered =
        root ? write_root(writer, write_expr(writer, factor.base)) : write_factor(writer, factor);
    APPEND(side->factors.items, side->factors.count, rendered);
}

static RenderedList list_side_factors(Writer writer, const FractionSide *side) {
    RenderedList list = {0};
    if (side->number.text)
        APPEND(list.items, list.count, side->number);
    for (int i = 0; i <= side->factors.count; i++) {
        if (side->roots.count > 0 && i == side->root_index)
            APPEND(list.items, list.count,
                   write_root(writer, write_implicit_product(writer, side->roots)));
        if (i < side->factors.count)
            APPEND(list.items, list.count, side->factors.items[i]);
    }
    return list;
}

// √2/(2√π) is written 1/√(2π).
static void move_root_to_denominator(FractionSide *sides, DisplayFactor *factors, int count,
                                     bool in_kernel) {
    long radicand = 0;
    if (count < 2 || !sides[1].number.text || strlen(sides[1].number.text) > 9 ||
        !has_exponent(factors[0], 1, 2) || !ex_to_long(factors[0].base, &radicand) || radicand < 2)
        return;
    long denominator = strtol(sides[1].number.text, NULL, 10);
    for (int i = 1; i < count && denominator % radicand == 0; i++) {
        if (factors[i].numerator < 0 && is_root(factors[i], in_kernel)) {
            factors[0].numerator = -1;
            sides[1].number =
                denominator == radicand ? (RenderedExpr){0} : write_integer(denominator / radicand);
            return;
        }
    }
}

// Whether `total` is a sample sum and `size` divides it by its number of terms. A plain n may be a
// number of trials, so it qualifies only inside another sum, as in Σ(y − ȳ)².
static bool is_sample_mean(Writer writer, DisplayFactor total, DisplayFactor size) {
    if (!size.base || !ex_is_call(total.base, FN_SUM) || !ex_is_indexed(total.base->args[0]) ||
        total.exponent || total.denominator != 1 || total.numerator < 0 ||
        !has_exponent(size, -total.numerator, 1))
        return false;
    if (ex_is_call(size.base, FN_COUNT))
        return size.base->args[0] == total.base->args[0];
    return writer.in_reduction && ex_is_kind(size.base, EX_SYMBOL) &&
           string_equals(size.base->name, "n");
}

// Moves Σy/n from `factors` to `numerator`, as ȳ.
static void extract_sample_mean(Writer writer, DisplayFactor *factors, int count,
                                FractionSide *numerator) {
    for (int i = 0; i < count; i++) {
        for (int j = 0; j < count && ex_is_call(factors[i].base, FN_SUM); j++) {
            Expr summand = factors[i].base->args[0];
            if (!is_sample_mean(writer, factors[i], factors[j]) || summand->name[1])
                continue;
            RenderedExpr mean = write_name(writer, string_format("%sbar", summand->name), false);
            if (factors[i].numerator != 1)
                mean = write_power(writer, mean, factors[i], write_integer(factors[i].numerator));
            APPEND(numerator->factors.items, numerator->factors.count, mean);
            factors[i].base = factors[j].base = NULL;
        }
    }
}

// Returns f if `e` is Σ log f, and otherwise NULL.
static Expr match_log_sum(Expr e) {
    Expr body = ex_is_call(e, FN_SUM) ? e->args[0] : NULL;
    if (!ex_is_call(body, FN_LGAMMA))
        return ex_is_call(body, FN_LOG) ? body->args[0] : NULL;
    Expr count = ex_add_int(body->args[0], -1);
    return count->size < body->args[0]->size ? ex_call1(FN_FACTORIAL, count)
                                             : ex_gamma(body->args[0]);
}

// If `term`, of an exponent of e, is c·Σ log f, adds (Π f)^c to `sides` and returns true.
static bool add_sample_product(Writer writer, Expr term, FractionSide *sides) {
    ExprList parts = ex_get_factors(term);
    int index = 0;
    while (index < parts.count && !match_log_sum(parts.items[index]))
        index++;
    if (index == parts.count)
        return false;
    Writer inner = writer;
    inner.in_reduction = true;
    RenderedExpr body = write_expr(inner, match_log_sum(parts.items[index]));
    RenderedExpr product = {string_format("%s %s", select_notation(writer, "", "Π", "\\prod"),
                                          ensure_precedence(writer, body, PREC_POWER).text),
                            PREC_OPERATOR, SPACING_WORD, SPACING_OPEN, NULL};
    Expr power = ex_div(term, parts.items[index]);
    bool is_divisor = ex_is_int(power, -1);
    if (!is_divisor && !ex_is_one(power)) {
        DisplayFactor factor = {.exponent = power};
        product = write_power(writer, product, factor, write_exponent(writer, factor));
    }
    APPEND(sides[is_divisor].factors.items, sides[is_divisor].factors.count, product);
    return true;
}

// Moves each product over a sample from the exponential `factor` to `sides`.
static void extract_sample_products(Writer writer, DisplayFactor *factor, FractionSide *sides) {
    if (factor->base != ex_e() || !factor->exponent ||
        !(factor->exponent->flags & CONTAINS_REDUCTION))
        return;
    ExprList terms = ex_get_terms(factor->exponent), rest = {0};
    for (int i = 0; i < terms.count; i++)
        if (!add_sample_product(writer, terms.items[i], sides))
            exprs_add(&rest, terms.items[i]);
    factor->exponent = ex_add_list(rest);
    factor->base = rest.count > 0 ? factor->base : NULL;
}

static RenderedExpr write_fraction(Writer writer, RenderedList numerator, RenderedList denominator,
                                   bool over_number) {
    if (denominator.count == 0)
        return write_implicit_product(writer, numerator);
    // Keep a trailing operator outside the fraction: (n/2) log θ.
    bool keeps_last = over_number && numerator.count > 0 &&
                      numerator.items[numerator.count - 1].trailing == SPACING_OPEN;
    numerator.count -= keeps_last;
    RenderedExpr quotient = write_quotient(writer, write_implicit_product(writer, numerator),
                                           write_implicit_product(writer, denominator));
    if (!keeps_last)
        return quotient;
    return write_implicit_product(
        writer, (RenderedList){2, (RenderedExpr[]){quotient, numerator.items[numerator.count]}});
}

RenderedExpr write_product(Writer writer, Expr e) {
    // A number outside the range of a double is stored as ±exp of an EX_REAL.
    Expr size = ex_is_int(ex_get_coefficient(e), -1) ? ex_strip_coefficient(e) : e;
    if (ex_is_exp(size) && ex_is_kind(ex_get_exponent(size), EX_REAL)) {
        RenderedExpr decimal = write_real_from_log(writer, ex_get_exponent(size)->real);
        if (decimal.text)
            return decimal;
    }
    int count = 0;
    DisplayFactor *factors = sort_display_factors(e, &count);
    FractionSide sides[2] = {0};
    Expr coefficient = e->kind == EX_MUL ? e->args[0] : e;
    if (ex_is_numeric(coefficient))
        write_number_parts(writer, coefficient, count > 0, &sides[0].number, &sides[1].number);
    bool in_kernel = has_kernel_form(factors, count, sides[0].number.text || sides[1].number.text);
    if (writer.notation != NOTATION_PLAIN) {
        move_root_to_denominator(sides, factors, count, in_kernel);
        extract_sample_mean(writer, factors, count, &sides[0]);
    }
    FractionSide products[2] = {0};
    for (int i = 0; i < count; i++) {
        if (writer.notation != NOTATION_PLAIN)
            extract_sample_products(writer, &factors[i], products);
        if (factors[i].base)
            add_to_fraction(writer, sides, factors[i], in_kernel);
    }
    // Π applies to all that follows it, so it comes last.
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < products[side].factors.count; i++)
            APPEND(sides[side].factors.items, sides[side].factors.count,
                   products[side].factors.items[i]);
    RenderedList denominator = list_side_factors(writer, &sides[1]);
    return write_fraction(writer, list_side_factors(writer, &sides[0]), denominator,
                          denominator.count == 1 && sides[1].number.text);
}
