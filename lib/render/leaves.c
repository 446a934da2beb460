// Renders the leaves of an expression: names and numbers.

#include "expr/rational.h"
#include "render/characters.h"
#include "render/expr_writer.h"
#include "runtime/heap.h"
#include "runtime/integers.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <mpfr.h>
#include <stdlib.h>
#include <string.h>

enum { DISPLAY_DIGITS = 8, MAX_INTEGER_DIGITS = 40, MAX_FRACTION_DIGITS = 26, MAX_DECIMALS = 15 };

typedef struct {
    const char *suffix, *unicode, *latex;
} Accent;

static const Accent accents[] = {
    {"hat", "\u0302", "\\hat"}, {"bar", "\u0304", "\\bar"}, {"tilde", "\u0303", "\\tilde"}};

// Renders the first `length` bytes of `name` as one Latin or Greek letter, or returns NULL.
static const char *write_letter(Writer writer, const char *name, size_t length) {
    const SymbolSpelling *spelling = find_greek_letter(name, length);
    if (spelling)
        return select_notation(writer, spelling->ascii, spelling->unicode, spelling->latex);
    // In Unicode, Σ is read as a sum; LaTeX has a command for each.
    if (writer.notation == NOTATION_LATEX && string_equals(string_copy(name, length), "Sigma"))
        return "\\Sigma";
    return length == 1 && isalpha((unsigned char)*name) ? string_copy(name, 1) : NULL;
}

static const char *apply_accent(Writer writer, const char *letter, const Accent *accent) {
    if (writer.notation == NOTATION_LATEX)
        return string_format("%s{%s}", accent->latex, letter);
    const char *text = string_format("%s%s", letter, accent->unicode);
    return string_equals(text, "y\u0304") ? "ȳ" : text;
}

// Renders a leading letter with its optional accent, as in thetahat and y_bar, and advances `*name`
// past it. Returns NULL if there is none.
static const char *parse_name_stem(Writer writer, const char **name) {
    const char *start = *name;
    size_t length = strcspn(start, "0123456789_[");
    const char *letter = write_letter(writer, start, length);
    *name += length;
    for (int i = 0; i < LENGTH(accents); i++) {
        size_t suffix = strlen(accents[i].suffix);
        if (letter && **name == '_' && string_equals(*name + 1, accents[i].suffix)) {
            *name += suffix + 1;
            return apply_accent(writer, letter, &accents[i]);
        }
        if (length > suffix && strncmp(*name - suffix, accents[i].suffix, suffix) == 0 &&
            (letter = write_letter(writer, start, length - suffix)))
            return apply_accent(writer, letter, &accents[i]);
    }
    return letter;
}

// Returns the subscript in `rest`, the text after the stem: "1", "_1" and "[1]" all give "1".
static const char *extract_subscript(const char *rest) {
    size_t length = strlen(rest);
    if (rest[0] == '[' && rest[length - 1] == ']')
        return string_copy(rest + 1, length - 2);
    return rest + (rest[0] == '_' && rest[1]);
}

static RenderedExpr write_latex_name(const char *name, const char *stem, const char *rest,
                                     const char *index) {
    const char *script = stem ? extract_subscript(rest) : "";
    if (script[strspn(script, "0123456789")] && (script[1] || !isalpha((unsigned char)*script)))
        script = string_format("\\text{%s}", escape_latex_text(script));
    const char *text = stem ? stem : string_format("\\textit{%s}", escape_latex_text(name));
    if (*script || *index)
        text = string_format("%s_{%s%s}", text, script, index);
    return stem ? create_atom(text) : create_word(text);
}

RenderedExpr write_name(Writer writer, const char *name, bool is_indexed) {
    const char *index =
        is_indexed && !writer.in_reduction ? select_notation(writer, "[i]", "ᵢ", "") : "";
    if (writer.notation == NOTATION_PLAIN)
        return create_atom(string_format("%s%s", convert_to_ascii(name), index));
    const char *rest = name;
    const char *stem = parse_name_stem(writer, &rest);
    if (writer.notation == NOTATION_LATEX)
        return write_latex_name(name, stem, rest, is_indexed ? "i" : "");

    const char *script = stem ? convert_to_script(extract_subscript(rest), SCRIPT_SUB) : NULL;
    if (script)
        return create_atom(string_format("%s%s%s", stem, script, index));
    const char *text = string_format("%s%s", stem ? stem : "", stem ? rest : name);
    return create_word(string_format("%s%s", convert_to_printable(text), index));
}

static RenderedExpr write_digits(const char *digits) {
    return (RenderedExpr){digits, PREC_ATOM, SPACING_DIGIT, SPACING_DIGIT, NULL};
}

RenderedExpr write_integer(long value) {
    return write_digits(string_format("%ld", value));
}

// Renders `printed`, a number in %g format, with `suffix` after the mantissa.
static RenderedExpr write_decimal(Writer writer, const char *printed, const char *suffix) {
    size_t length = strcspn(printed, "e");
    const char *digits = string_format("%.*s%s", (int)length, printed, suffix);
    if (!printed[length])
        return write_digits(digits);
    const char *power = string_format("%ld", strtol(printed + length + 1, NULL, 10));
    if (writer.notation == NOTATION_PLAIN)
        return write_digits(string_format("%se%s", digits, power));
    const char *text = string_format("%s \\times 10^{%s}", digits, power);
    if (writer.notation == NOTATION_UNICODE)
        text = string_format("%s×10%s", digits, convert_to_script(power, SCRIPT_SUPER));
    return (RenderedExpr){text, PREC_PRODUCT, SPACING_DIGIT, SPACING_WORD, NULL};
}

RenderedExpr write_real(Writer writer, double value) {
    if (value < 0)
        return prepend_minus(writer, write_real(writer, -value));
    if (isnan(value))
        return create_atom(select_notation(writer, "undefined", "undefined", "\\text{undefined}"));
    if (isinf(value))
        return create_atom(select_notation(writer, "inf", "∞", "\\infty"));
    int digits = writer.full_precision ? 15 : DISPLAY_DIGITS;
    const char *printed = string_format("%.*g", digits, fabs(value));
    while (writer.full_precision && strtod(printed, NULL) != value)
        printed = string_format("%.*g", ++digits, value);
    return write_decimal(writer, printed, "");
}

RenderedExpr write_real_from_log(Writer writer, double log_value) {
    // The integer part of the logarithm uses some of the digits of a double.
    int digits = DBL_DIG - (int)ceil(log10(fabs(log_value) + 1));
    digits = writer.full_precision ? digits : min_int(digits, DISPLAY_DIGITS);
    if (digits < 1)
        return (RenderedExpr){0};
    double log10_value = log_value / M_LN10, exponent = floor(log10_value);
    const char *mantissa = string_format("%.*g", digits, pow(10, log10_value - exponent));
    bool has_carry = strtod(mantissa, NULL) >= 10;
    return write_decimal(
        writer, string_format("%se%.0f", has_carry ? "1" : mantissa, exponent + has_carry), "");
}

static RenderedExpr write_magnitude(const mpz_t value) {
    if (mpz_cmpabs_ui(value, 1) == 0)
        return (RenderedExpr){0};
    char *digits = mpz_get_str(heap_alloc_bytes(mpz_sizeinbase(value, 10) + 2), 10, value);
    return write_digits(digits + (digits[0] == '-'));
}

// Renders the first DISPLAY_DIGITS digits of |value|, followed by an ellipsis.
static RenderedExpr write_truncated_number(Writer writer, mpq_srcptr value) {
    mpfr_t real;
    mpfr_init2(real, 64);
    mpfr_set_q(real, value, MPFR_RNDA);
    mpfr_abs(real, real, MPFR_RNDZ);
    char printed[64];
    mpfr_snprintf(printed, sizeof printed, "%#.*RZg", DISPLAY_DIGITS, real);
    mpfr_clear(real);
    RenderedExpr rendered =
        write_decimal(writer, printed, select_notation(writer, "...", "…", "{\\ldots}"));
    rendered.trailing = SPACING_WORD;
    return rendered;
}

// Returns |number| as a terminating decimal if that is about as short as the fraction (0.95 for
// 19/20). Returns NULL otherwise, as for 3/5 and 1/64.
static const char *format_short_decimal(Expr number, size_t fraction_digits) {
    long numerator, denominator;
    if (!ex_match_small_fraction(number, &numerator, &denominator) || denominator < 20 ||
        ex_count_height_bits(number) > 50)
        return NULL;
    numerator = labs(numerator);
    long scale = 1;
    for (int decimals = 1; denominator % 5 == 0 && decimals <= MAX_DECIMALS; decimals++) {
        scale *= 10;
        if (scale % denominator != 0)
            continue;
        const char *text = string_format("%ld.%0*ld", numerator / denominator, decimals,
                                         numerator % denominator * (scale / denominator));
        return strlen(text) <= fraction_digits + 1 ? text : NULL;
    }
    return NULL;
}

bool is_long_rational(Expr number) {
    mpq_srcptr value = EX_GET_RATIONAL(number);
    size_t digits = mpz_sizeinbase(mpq_numref(value), 10);
    if (ex_is_integer(number))
        return digits > MAX_INTEGER_DIGITS;
    return digits + mpz_sizeinbase(mpq_denref(value), 10) > MAX_FRACTION_DIGITS;
}

void write_number_parts(Writer writer, Expr number, bool is_coefficient, RenderedExpr *numerator,
                        RenderedExpr *denominator) {
    *denominator = (RenderedExpr){0};
    if (number->kind == EX_REAL) {
        bool is_implicit = is_coefficient && fabs(number->real) == 1;
        *numerator = is_implicit ? (RenderedExpr){0} : write_real(writer, fabs(number->real));
        return;
    }
    mpq_srcptr value = EX_GET_RATIONAL(number);
    bool is_display = writer.notation != NOTATION_PLAIN;
    if (is_display && is_long_rational(number)) {
        *numerator = write_truncated_number(writer, value);
        return;
    }
    *numerator = write_magnitude(mpq_numref(value));
    *denominator = write_magnitude(mpq_denref(value));
    if (!is_display || !denominator->text || (is_coefficient && !numerator->text))
        return;
    const char *decimal = format_short_decimal(
        number, (numerator->text ? strlen(numerator->text) : 1) + strlen(denominator->text));
    if (decimal) {
        *numerator = write_digits(decimal);
        *denominator = (RenderedExpr){0};
    }
}
