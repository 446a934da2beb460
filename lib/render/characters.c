#include "render/characters.h"

#include "runtime/heap.h"
#include "syntax/glyphs.h"

#include <ctype.h>
#include <string.h>
#include <wchar.h>

enum { REPLACEMENT_CHARACTER = 0xFFFD, GREEK_LETTER_COUNT = 31 };

// The first GREEK_LETTER_COUNT entries are the Greek letters that can be typed by name.
// clang-format off
static const SymbolSpelling spellings[] = {
    {"α", "alpha", "\\alpha"}, {"β", "beta", "\\beta"}, {"γ", "gamma", "\\gamma"},
    {"δ", "delta", "\\delta"}, {"ε", "epsilon", "\\varepsilon"}, {"ζ", "zeta", "\\zeta"},
    {"η", "eta", "\\eta"}, {"θ", "theta", "\\theta"}, {"ι", "iota", "\\iota"},
    {"κ", "kappa", "\\kappa"}, {"λ", "lambda", "\\lambda"}, {"μ", "mu", "\\mu"},
    {"ν", "nu", "\\nu"}, {"ξ", "xi", "\\xi"}, {"π", "pi", "\\pi"}, {"ρ", "rho", "\\rho"},
    {"σ", "sigma", "\\sigma"}, {"τ", "tau", "\\tau"}, {"υ", "upsilon", "\\upsilon"},
    {"φ", "phi", "\\phi"}, {"χ", "chi", "\\chi"}, {"ψ", "psi", "\\psi"},
    {"ω", "omega", "\\omega"}, {"Γ", "Gamma", "\\Gamma"}, {"Δ", "Delta", "\\Delta"},
    {"Θ", "Theta", "\\Theta"}, {"Λ", "Lambda", "\\Lambda"}, {"Ξ", "Xi", "\\Xi"},
    {"Φ", "Phi", "\\Phi"}, {"Ψ", "Psi", "\\Psi"}, {"Ω", "Omega", "\\Omega"},

    {"−", "-", "-"}, {"×", "*", "\\times"}, {"·", "*", "\\cdot"}, {"÷", "/", "\\div"},
    {"±", "+/-", "\\pm"}, {"∝", "propto", "\\propto"}, {"∼", "~", "\\sim"},
    {"≈", "~=", "\\approx"}, {"≠", "!=", "\\neq"}, {"≤", "<=", "\\leq"}, {"≥", ">=", "\\geq"},
    {"≡", "=", "\\equiv"}, {"→", "->", "\\to"}, {"←", "<-", "\\leftarrow"},
    {"↦", "->", "\\mapsto"}, {"⇒", "=>", "\\Rightarrow"}, {"⇔", "<=>", "\\Leftrightarrow"},
    {"∞", "inf", "\\infty"}, {"Σ", "sum", "\\sum"}, {"∑", "sum", "\\sum"},
    {"Π", "prod", "\\prod"}, {"∏", "prod", "\\prod"}, {"∫", "integral", "\\int"},
    {"∬", "integral", "\\iint"}, {"√", "sqrt", "\\surd"}, {"∂", "d", "\\partial"},
    {"∇", "grad", "\\nabla"}, {"ℓ", "l", "\\ell"}, {"′", "'", "'"}, {"″", "''", "''"},
    {"‴", "'''", "'''"}, {"∈", "in", "\\in"}, {"∉", "not in", "\\notin"},
    {"∪", "U", "\\cup"}, {"∩", "and", "\\cap"}, {"∣", "|", "\\mid"}, {"…", "...", "\\ldots"},
    {"⋯", "...", "\\cdots"}, {"ȳ", "ybar", "\\bar{y}"}, {"ŷ", "yhat", "\\hat{y}"},
    {"ỹ", "ytilde", "\\tilde{y}"}, {"â", "ahat", "\\hat{a}"}, {"ℝ", "R", "\\mathbb{R}"},
    {"½", "(1/2)", "\\tfrac{1}{2}"}, {"⌊", "floor(", "\\lfloor"}, {"⌋", ")", "\\rfloor"},
    {"✓", "ok", "\\checkmark"}, {"✗", "x", "\\times"}, {"•", "*", "\\bullet"},
    {"–", "-", "\\text{--}"}, {"—", "--", "\\text{---}"}, {"‘", "'", "\\text{`}"},
    {"’", "'", "\\text{'}"}, {"“", "\"", "\\text{``}"}, {"”", "\"", "\\text{''}"},
    {"é", "e", "\\text{\\'e}"}, {"\u00A0", " ", "~"}, {"ϕ", "phi", "\\phi"},
    {"µ", "mu", "\\mu"}, {"\u0302", "hat", "\\hat{}"}, {"\u0304", "bar", "\\bar{}"},
    {"\u0303", "tilde", "\\tilde{}"},
};

static const struct {
    char plain;
    const char *subscript, *superscript;
} scripts[] = {
    {'0', "₀", "⁰"}, {'1', "₁", "¹"}, {'2', "₂", "²"}, {'3', "₃", "³"}, {'4', "₄", "⁴"},
    {'5', "₅", "⁵"}, {'6', "₆", "⁶"}, {'7', "₇", "⁷"}, {'8', "₈", "⁸"}, {'9', "₉", "⁹"},
    {'-', "₋", "⁻"}, {'+', "₊", "⁺"}, {'(', "₍", "⁽"}, {')', "₎", "⁾"}, {'i', "ᵢ", "ⁱ"},
    {'j', "ⱼ", NULL}, {'k', "ₖ", "ᵏ"}, {'n', "ₙ", "ⁿ"}, {'T', NULL, "ᵀ"},
};
// clang-format on

uint32_t read_code_point(const char **cursor) {
    uint32_t code_point = 0;
    int length = utf8_decode(*cursor, &code_point);
    *cursor += length ? length : 1;
    return length ? code_point : REPLACEMENT_CHARACTER;
}

// Returns the column width of `code_point`, independent of the locale for the characters that
// priori prints.
static int get_character_width(uint32_t code_point) {
    if (code_point >= 0x300 && code_point <= 0x36F)
        return 0;
    return code_point >= 0x1100 && wcwidth((wchar_t)code_point) == 2 ? 2 : 1;
}

int measure_text_width(const char *text) {
    int width = 0;
    while (*text)
        width += get_character_width(read_code_point(&text));
    return width;
}

size_t measure_fitting_prefix(const char *text, int width) {
    const char *end = text;
    for (const char *next = text; *next; end = next) {
        width -= get_character_width(read_code_point(&next));
        if (width < 0)
            break;
    }
    return (size_t)(end - text);
}

const SymbolSpelling *find_spelling(const char *text) {
    if ((unsigned char)*text < 0x80)
        return NULL;
    for (int i = 0; i < LENGTH(spellings); i++)
        if (string_starts_with(text, spellings[i].unicode))
            return &spellings[i];
    return NULL;
}

const SymbolSpelling *find_greek_letter(const char *name, size_t length) {
    for (int i = 0; length > 1 && i < GREEK_LETTER_COUNT; i++)
        if (strncmp(spellings[i].ascii, name, length) == 0 && !spellings[i].ascii[length])
            return &spellings[i];
    return NULL;
}

const SymbolSpelling *find_latex_spelling(const char *command) {
    for (int i = 0; i < LENGTH(spellings); i++)
        if (string_equals(spellings[i].latex, command))
            return &spellings[i];
    return NULL;
}

static const char *get_script_character(int row, ScriptKind script) {
    return script == SCRIPT_SUB ? scripts[row].subscript : scripts[row].superscript;
}

const char *convert_to_script(const char *text, ScriptKind script) {
    StringBuffer result = {0};
    for (; *text; text++) {
        int row = 0;
        while (row < LENGTH(scripts) && scripts[row].plain != *text)
            row++;
        if (row == LENGTH(scripts) || !get_script_character(row, script))
            return NULL;
        buffer_append(&result, get_script_character(row, script));
    }
    return buffer_get_string(&result);
}

static bool read_script_character(const char **cursor, ScriptKind script, StringBuffer *run) {
    for (int row = 0; (unsigned char)**cursor >= 0x80 && row < LENGTH(scripts); row++) {
        const char *character = get_script_character(row, script);
        if (character && string_starts_with(*cursor, character)) {
            buffer_append_char(run, scripts[row].plain);
            *cursor += strlen(character);
            return true;
        }
    }
    return false;
}

ScriptKind read_script(const char **cursor, const char **run) {
    if ((unsigned char)**cursor < 0x80)
        return SCRIPT_NONE;
    for (ScriptKind script = SCRIPT_SUB; script <= SCRIPT_SUPER; script++) {
        StringBuffer text = {0};
        while (read_script_character(cursor, script, &text))
            continue;
        *run = text.bytes;
        if (*run)
            return script;
    }
    return SCRIPT_NONE;
}

// Includes the Unicode bidirectional controls and line separators.
static bool is_control_character(uint32_t code_point) {
    return (code_point < ' ' && code_point != '\n') || (code_point >= 0x7F && code_point <= 0x9F) ||
           (code_point >= 0x2028 && code_point <= 0x202E) ||
           (code_point >= 0x2066 && code_point <= 0x2069);
}

static bool is_printable_ascii(const char *text) {
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

const char *convert_to_printable(const char *text) {
    if (is_printable_ascii(text))
        return text;
    StringBuffer result = {0};
    while (*text) {
        const char *start = text;
        uint32_t code_point = read_code_point(&text);
        if (code_point == '\t' || code_point == '\r')
            buffer_append_char(&result, ' ');
        else if (code_point == REPLACEMENT_CHARACTER || is_control_character(code_point))
            buffer_append(&result, "\uFFFD");
        else
            buffer_append_bytes(&result, start, (size_t)(text - start));
    }
    return buffer_get_string(&result);
}

static bool ends_with_alphanumeric(const StringBuffer *text) {
    return text->length > 0 && isalnum((unsigned char)text->bytes[text->length - 1]);
}

// Appends the ASCII form of `spelling`, separated from adjacent letters by a space: nθ becomes "n
// theta".
static void add_spelling(StringBuffer *result, const SymbolSpelling *spelling, const char *rest) {
    bool is_word = strlen(spelling->ascii) > 1 && isalpha((unsigned char)spelling->ascii[0]);
    if (is_word && measure_text_width(spelling->unicode) > 0 && ends_with_alphanumeric(result))
        buffer_append_char(result, ' ');
    buffer_append(result, spelling->ascii);
    if (is_word && ends_with_alphanumeric(result) && isalpha((unsigned char)*rest))
        buffer_append_char(result, ' ');
}

static void add_ascii_script(StringBuffer *result, ScriptKind script, const char *run) {
    bool is_number = run[strspn(run, "0123456789")] == '\0';
    if (script == SCRIPT_SUB)
        buffer_printf(result, is_number ? "%s" : "[%s]", run);
    else
        buffer_printf(result, is_number || !run[1] ? "^%s" : "^(%s)", run);
}

const char *convert_to_ascii(const char *text) {
    if (is_printable_ascii(text))
        return text;
    StringBuffer result = {0};
    for (text = convert_to_printable(text); *text;) {
        const char *run = NULL;
        ScriptKind script = read_script(&text, &run);
        if (script != SCRIPT_NONE) {
            add_ascii_script(&result, script, run);
            continue;
        }
        const SymbolSpelling *spelling = find_spelling(text);
        uint32_t code_point = read_code_point(&text);
        if (spelling)
            add_spelling(&result, spelling, text);
        else
            buffer_append_char(&result, (char)(code_point < 0x80 ? code_point : '?'));
    }
    return buffer_get_string(&result);
}

static void add_latex_character(StringBuffer *result, uint32_t code_point) {
    static const char *const escapes[0x80] = {
        ['\\'] = "\\textbackslash{}",
        ['^'] = "\\textasciicircum{}",
        ['~'] = "\\textasciitilde{}",
        ['<'] = "\\textless{}",
        ['>'] = "\\textgreater{}",
        ['|'] = "\\textbar{}",
        ['"'] = "''",
        ['\n'] = " ",
    };
    int character = code_point < 0x80 ? (int)code_point : '?';
    if (escapes[character])
        buffer_append(result, escapes[character]);
    else
        buffer_printf(result, strchr("#$%&_{}", character) ? "\\%c" : "%c", character);
}

// Whether `code_point` is an accented Latin letter that LaTeX's default fonts contain.
static bool is_latex_letter(uint32_t code_point, const char *bytes, size_t length) {
    return code_point >= 0xC0 && code_point <= 0x17E &&
           !strstr("×÷ÐðÞþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų", string_copy(bytes, length));
}

static bool is_opening_quote(const StringBuffer *before, const char *after) {
    return before->length ? strchr(" (", before->bytes[before->length - 1]) != NULL
                          : isalnum((unsigned char)*after);
}

const char *escape_latex_text(const char *text) {
    StringBuffer result = {0};
    for (text = convert_to_printable(text); *text;) {
        const char *run = NULL;
        ScriptKind script = read_script(&text, &run);
        if (script != SCRIPT_NONE) {
            buffer_printf(&result, "\\ensuremath{{}%c{%s}}", script == SCRIPT_SUB ? '_' : '^', run);
            continue;
        }
        const SymbolSpelling *spelling = find_spelling(text);
        const char *start = text;
        uint32_t code_point = read_code_point(&text);
        if (spelling)
            buffer_printf(&result, "\\ensuremath{%s}", spelling->latex);
        else if (is_latex_letter(code_point, start, (size_t)(text - start)))
            buffer_append_bytes(&result, start, (size_t)(text - start));
        else if (code_point == '"' && is_opening_quote(&result, text))
            buffer_append(&result, "``");
        else
            add_latex_character(&result, code_point);
    }
    return buffer_get_string(&result);
}
