#include "syntax/glyphs.h"

#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <ctype.h>
#include <string.h>

static const Glyph glyphs[] = {
    {"α", "alpha", GLYPH_LETTER},      {"β", "beta", GLYPH_LETTER},
    {"γ", "gamma", GLYPH_LETTER},      {"δ", "delta", GLYPH_LETTER},
    {"ε", "epsilon", GLYPH_LETTER},    {"ϵ", "epsilon", GLYPH_LETTER},
    {"ζ", "zeta", GLYPH_LETTER},       {"η", "eta", GLYPH_LETTER},
    {"θ", "theta", GLYPH_LETTER},      {"ϑ", "theta", GLYPH_LETTER},
    {"ι", "iota", GLYPH_LETTER},       {"κ", "kappa", GLYPH_LETTER},
    {"λ", "lambda", GLYPH_LETTER},     {"μ", "mu", GLYPH_LETTER},
    {"\u00b5", "mu", GLYPH_LETTER},    {"ν", "nu", GLYPH_LETTER},
    {"ξ", "xi", GLYPH_LETTER},         {"π", "pi", GLYPH_LETTER},
    {"ρ", "rho", GLYPH_LETTER},        {"σ", "sigma", GLYPH_LETTER},
    {"τ", "tau", GLYPH_LETTER},        {"υ", "upsilon", GLYPH_LETTER},
    {"φ", "phi", GLYPH_LETTER},        {"ϕ", "phi", GLYPH_LETTER},
    {"χ", "chi", GLYPH_LETTER},        {"ψ", "psi", GLYPH_LETTER},
    {"ω", "omega", GLYPH_LETTER},      {"Γ", "Gamma", GLYPH_LETTER},
    {"Δ", "Delta", GLYPH_LETTER},      {"Θ", "Theta", GLYPH_LETTER},
    {"Λ", "Lambda", GLYPH_LETTER},     {"Φ", "Phi", GLYPH_LETTER},
    {"Ψ", "Psi", GLYPH_LETTER},        {"Ω", "Omega", GLYPH_LETTER},
    {"ℓ", "l", GLYPH_LETTER},          {"𝒩", "N", GLYPH_LETTER},
    {"𝜃", "theta", GLYPH_LETTER},      {"𝜇", "mu", GLYPH_LETTER},
    {"𝜎", "sigma", GLYPH_LETTER},      {"𝜆", "lambda", GLYPH_LETTER},
    {"𝜋", "pi", GLYPH_LETTER},         {"𝛼", "alpha", GLYPH_LETTER},
    {"𝛽", "beta", GLYPH_LETTER},       {"ȳ", "ybar", GLYPH_WORD},
    {"Ȳ", "Ybar", GLYPH_WORD},         {"∞", "inf", GLYPH_WORD},
    {"∝", "propto", GLYPH_WORD},       {"∈", "in", GLYPH_WORD},
    {"∧", "and", GLYPH_WORD},          {"∨", "or", GLYPH_WORD},
    {"¬", "not", GLYPH_WORD},          {"−", "-", GLYPH_OPERATOR},
    {"–", "-", GLYPH_OPERATOR},        {"‐", "-", GLYPH_OPERATOR},
    {"‑", "-", GLYPH_OPERATOR},        {"×", "*", GLYPH_OPERATOR},
    {"·", "*", GLYPH_OPERATOR},        {"⋅", "*", GLYPH_OPERATOR},
    {"∗", "*", GLYPH_OPERATOR},        {"∙", "*", GLYPH_OPERATOR},
    {"÷", "/", GLYPH_OPERATOR},        {"⁄", "/", GLYPH_OPERATOR},
    {"∕", "/", GLYPH_OPERATOR},        {"≤", "<=", GLYPH_OPERATOR},
    {"⩽", "<=", GLYPH_OPERATOR},       {"≥", ">=", GLYPH_OPERATOR},
    {"⩾", ">=", GLYPH_OPERATOR},       {"≠", "!=", GLYPH_OPERATOR},
    {"∼", "~", GLYPH_OPERATOR},        {"˜", "~", GLYPH_OPERATOR},
    {"～", "~", GLYPH_OPERATOR},       {"∣", "|", GLYPH_OPERATOR},
    {"≈", "≈", GLYPH_OPERATOR},        {"±", "±", GLYPH_OPERATOR},
    {"√", "√", GLYPH_OPERATOR},        {"Σ", "Σ", GLYPH_OPERATOR},
    {"∑", "Σ", GLYPH_OPERATOR},        {"’", "'", GLYPH_OPERATOR},
    {"′", "'", GLYPH_OPERATOR},        {"…", "...", GLYPH_OPERATOR},
    {"⋯", "...", GLYPH_OPERATOR},      {"\u0304", "bar", GLYPH_ACCENT},
    {"\u0305", "bar", GLYPH_ACCENT},   {"\u0302", "hat", GLYPH_ACCENT},
    {"⁰", "0", GLYPH_SUPERSCRIPT},     {"¹", "1", GLYPH_SUPERSCRIPT},
    {"²", "2", GLYPH_SUPERSCRIPT},     {"³", "3", GLYPH_SUPERSCRIPT},
    {"⁴", "4", GLYPH_SUPERSCRIPT},     {"⁵", "5", GLYPH_SUPERSCRIPT},
    {"⁶", "6", GLYPH_SUPERSCRIPT},     {"⁷", "7", GLYPH_SUPERSCRIPT},
    {"⁸", "8", GLYPH_SUPERSCRIPT},     {"⁹", "9", GLYPH_SUPERSCRIPT},
    {"⁺", "+", GLYPH_SUPERSCRIPT},     {"⁻", "-", GLYPH_SUPERSCRIPT},
    {"⁽", "(", GLYPH_SUPERSCRIPT},     {"⁾", ")", GLYPH_SUPERSCRIPT},
    {"ⁿ", "n", GLYPH_SUPERSCRIPT},     {"ˣ", "x", GLYPH_SUPERSCRIPT},
    {"ʸ", "y", GLYPH_SUPERSCRIPT},     {"ᵏ", "k", GLYPH_SUPERSCRIPT},
    {"ᵃ", "a", GLYPH_SUPERSCRIPT},     {"ᵇ", "b", GLYPH_SUPERSCRIPT},
    {"₀", "0", GLYPH_SUBSCRIPT},       {"₁", "1", GLYPH_SUBSCRIPT},
    {"₂", "2", GLYPH_SUBSCRIPT},       {"₃", "3", GLYPH_SUBSCRIPT},
    {"₄", "4", GLYPH_SUBSCRIPT},       {"₅", "5", GLYPH_SUBSCRIPT},
    {"₆", "6", GLYPH_SUBSCRIPT},       {"₇", "7", GLYPH_SUBSCRIPT},
    {"₈", "8", GLYPH_SUBSCRIPT},       {"₉", "9", GLYPH_SUBSCRIPT},
    {"ᵢ", "i", GLYPH_SUBSCRIPT},       {"ⱼ", "i", GLYPH_SUBSCRIPT},
    {"½", "1/2", GLYPH_FRACTION},      {"⅓", "1/3", GLYPH_FRACTION},
    {"⅔", "2/3", GLYPH_FRACTION},      {"¼", "1/4", GLYPH_FRACTION},
    {"¾", "3/4", GLYPH_FRACTION},      {"\u00a0", " ", GLYPH_SPACE},
    {"\u2002", " ", GLYPH_SPACE},      {"\u2003", " ", GLYPH_SPACE},
    {"\u2009", " ", GLYPH_SPACE},      {"\u200a", " ", GLYPH_SPACE},
    {"\u200b", " ", GLYPH_SPACE},      {"\u202f", " ", GLYPH_SPACE},
    {"\ufeff", " ", GLYPH_SPACE},      {"Ξ", "Xi", GLYPH_LETTER},
    {"𝕀", "I", GLYPH_LETTER},          {"𝟙", "I", GLYPH_LETTER},
    {"𝟏", "I", GLYPH_LETTER},          {"𝔼", "E", GLYPH_LETTER},
    {"ℙ", "P", GLYPH_LETTER},          {"ℝ", "R", GLYPH_LETTER},
    {"ℕ", "N", GLYPH_LETTER},          {"ℤ", "Z", GLYPH_LETTER},
    {"𝒰", "U", GLYPH_LETTER},          {"ℒ", "L", GLYPH_LETTER},
    {"ℎ", "h", GLYPH_LETTER},          {"𝜙", "phi", GLYPH_LETTER},
    {"𝜖", "epsilon", GLYPH_LETTER},    {"𝕍", "Var", GLYPH_WORD},
    {"∀", "for", GLYPH_WORD},          {"ŷ", "yhat", GLYPH_WORD},
    {"ỹ", "ytilde", GLYPH_WORD},       {"Ỹ", "Ytilde", GLYPH_WORD},
    {"∪", "or", GLYPH_WORD},           {"∏", "∏", GLYPH_OPERATOR},
    {"Π", "∏", GLYPH_OPERATOR},        {"∫", "∫", GLYPH_OPERATOR},
    {"⌊", "⌊", GLYPH_OPERATOR},        {"⌋", "⌋", GLYPH_OPERATOR},
    {"″", "″", GLYPH_OPERATOR},        {"≦", "<=", GLYPH_OPERATOR},
    {"≧", ">=", GLYPH_OPERATOR},       {"≡", "=", GLYPH_OPERATOR},
    {"│", "|", GLYPH_OPERATOR},        {"\u0303", "tilde", GLYPH_ACCENT},
    {"ⁱ", "i", GLYPH_SUPERSCRIPT},     {"ᵐ", "m", GLYPH_SUPERSCRIPT},
    {"ʳ", "r", GLYPH_SUPERSCRIPT},     {"ᵗ", "t", GLYPH_SUPERSCRIPT},
    {"ᶿ", "theta", GLYPH_SUPERSCRIPT}, {"ᵅ", "alpha", GLYPH_SUPERSCRIPT},
    {"ᵝ", "beta", GLYPH_SUPERSCRIPT},  {"ₙ", "_n", GLYPH_SUBSCRIPT},
    {"ₖ", "_k", GLYPH_SUBSCRIPT},      {"ₘ", "_m", GLYPH_SUBSCRIPT},
    {"₍ₙ₎", "_(n)", GLYPH_SUBSCRIPT},  {"₍₁₎", "_(1)", GLYPH_SUBSCRIPT},
    {"₊₁", "+1", GLYPH_SUBSCRIPT},     {"₋", "-", GLYPH_SUBSCRIPT},
};

// Returns the glyph for a mathematical italic letter, as copied from a PDF file, or NULL.
static const Glyph *find_italic_letter(const char *text) {
    enum { ITALIC_LATIN = 0x1D434, ITALIC_ALPHA = 0x1D6FC, ALPHA = 0x3B1, GREEK_COUNT = 25 };
    static const char latin[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    uint32_t code = 0;
    const char *utf8 = string_copy(text, (size_t)utf8_decode(text, &code));
    if (code >= ITALIC_LATIN && code < ITALIC_LATIN + strlen(latin))
        return COPY((&(Glyph){utf8, string_copy(latin + (code - ITALIC_LATIN), 1), GLYPH_LETTER}));
    for (int k = 0; code >= ITALIC_ALPHA && code < ITALIC_ALPHA + GREEK_COUNT && k < LENGTH(glyphs);
         k++) {
        uint32_t upright = 0;
        if (utf8_decode(glyphs[k].utf8, &upright) && upright == code - ITALIC_ALPHA + ALPHA)
            return COPY((&(Glyph){utf8, glyphs[k].canonical, GLYPH_LETTER}));
    }
    return NULL;
}

const Glyph *find_glyph(const char *text) {
    if ((unsigned char)*text < 0x80)
        return NULL;
    for (int k = 0; k < LENGTH(glyphs); k++)
        if (string_starts_with(text, glyphs[k].utf8))
            return &glyphs[k];
    return find_italic_letter(text);
}

bool is_letter_name(const char *name) {
    size_t stem_length = strcspn(name, "0123456789_");
    if (stem_length == 1)
        return true;
    for (const Glyph *entry = glyphs; entry < glyphs + LENGTH(glyphs); entry++)
        if (entry->kind == GLYPH_LETTER && strlen(entry->canonical) == stem_length &&
            strncmp(entry->canonical, name, stem_length) == 0)
            return true;
    return false;
}

const char *skip_byte_order_mark(const char *text) {
    static const char bom[] = "\ufeff";
    return text + (string_starts_with(text, bom) ? strlen(bom) : 0);
}

int utf8_decode(const char *text, uint32_t *code_point) {
    static const unsigned min_code_point[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *code_point = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4)
        return 0;
    int length = 2 + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
    unsigned code = bytes[0] & (0x7FU >> length);
    for (int k = 1; k < length; k++) {
        if ((bytes[k] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes[k] & 0x3FU);
    }
    *code_point = code;
    bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code >= min_code_point[length] && code <= 0x10FFFF && !surrogate ? length : 0;
}

int utf8_get_length(const char *text) {
    return utf8_decode(text, &(uint32_t){0});
}

const char *extract_lowercase_letters(const char *word) {
    StringBuffer buffer = {0};
    for (; *word; word++)
        if (isalpha((unsigned char)*word))
            buffer_append_char(&buffer, (char)tolower((unsigned char)*word));
    return buffer_get_string(&buffer);
}
