// Makes canonical the spellings that depend on the model or on neighbouring tokens.
#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "syntax/latex.h"

#include "syntax/glyphs.h"
#include "syntax/sentences.h"

#include <string.h>

// Bounds the quadratic cost of searching the statement for each of its names.
enum { MAX_SEARCHED_TOKENS = 1000, MAX_VERB_TOKENS = 8 };

typedef struct {
    LatexInput input;
    TokenList output;
    const ParseScope *scope;
    bool is_question;
    const char *index_name; // the t of `y_t ~ ..., t = 1, ..., T`, or NULL
} Normalizer;

static const Token *peek_token(const Normalizer *normalizer, int offset) {
    return latex_peek(&normalizer->input, offset);
}

// Appends a token that spans the next `count` input tokens.
static void emit_token(Normalizer *normalizer, int count, TokenKind kind, const char *text) {
    APPEND(normalizer->output.items, normalizer->output.count,
           (Token){kind, peek_token(normalizer, 0)->start, peek_token(normalizer, count - 1)->end,
                   .text = text});
}

// Returns whether the token at `offset` is `stem` followed by one of the `subscripts`.
static bool has_subscript(const Normalizer *normalizer, int offset, const char *stem,
                          const char *subscripts) {
    const Token *token = peek_token(normalizer, offset);
    return token->kind == TOKEN_NAME && string_starts_with(token->text, stem) &&
           string_is_one_of(token->text + strlen(stem), subscripts);
}

// Returns `name` with the case of its initial changed if it is x, x1, xbar or the like, and only
// the other case names observed data. Otherwise returns NULL.
static const char *find_observed_spelling(const ParseScope *scope, const char *name) {
    const char *suffix = name + 1;
    char other[] = {(char)(*name ^ ('a' ^ 'A')), '\0'};
    bool is_derived = !suffix[strspn(suffix, "0123456789")] ||
                      string_is_one_of(suffix, "bar tilde _(n) _(1) _n+1");
    bool is_observed = scope_has_name(scope, NAME_OBSERVED, other) ||
                       scope_has_name(scope, NAME_OBSERVED, string_format("%s%s", other, suffix));
    if (!is_derived || *name == 'e' || !is_observed ||
        scope_has_name(scope, NAME_DEFINED, string_copy(name, 1)) ||
        scope_has_name(scope, NAME_DEFINED, name))
        return NULL;
    return string_format("%s%s", other, suffix);
}

// Replaces the next `count` input tokens with name[index].
static bool emit_indexed_name(Normalizer *normalizer, int count, const char *name,
                              const char *index) {
    const char *observed =
        normalizer->is_question ? find_observed_spelling(normalizer->scope, name) : NULL;
    emit_token(normalizer, count, TOKEN_NAME, observed ? observed : name);
    emit_token(normalizer, count, TOKEN_OPERATOR, "[");
    emit_token(normalizer, count, *index == 'i' ? TOKEN_NAME : TOKEN_NUMBER, index);
    emit_token(normalizer, count, TOKEN_OPERATOR, "]");
    normalizer->input.index += count;
    return true;
}

// Replaces the next `count` input tokens with one.
static bool replace_tokens(Normalizer *normalizer, int count, TokenKind kind, const char *text) {
    emit_token(normalizer, count, kind, text);
    normalizer->input.index += count;
    return true;
}

// x1, [x2,] ..., xn becomes x[i].
static bool accept_sample(Normalizer *normalizer) {
    const char *first = peek_token(normalizer, 0)->text;
    size_t length = strlen(first);
    if (length < 2 || first[length - 1] != '1' || !token_matches(peek_token(normalizer, 1), ","))
        return false;
    const char *stem = string_copy(first, length - 1);
    int count = has_subscript(normalizer, 2, stem, "2") ? 3 : 1;
    count += token_matches(peek_token(normalizer, count), ",");
    if (!token_matches_any(peek_token(normalizer, count++), "... .."))
        return false;
    count += token_matches(peek_token(normalizer, count), ",");
    return has_subscript(normalizer, count, stem, "n _n m _m N _N") &&
           emit_indexed_name(normalizer, count + 1, stem, "i");
}

// Returns the letter that runs from 1 in `tokens` and is also a subscript there, or NULL.
static const char *find_index_name(TokenList tokens) {
    // In `y_t = ..., e_t iid ~ ...`, the subscript of the data runs over the sample.
    const char *first = tokens.items->text, *name = NULL;
    bool is_series = string_is_one_of(first, "x_t X_t y_t Y_t x_k X_k y_k Y_k");
    for (int k = 0; k + 4 < tokens.count && tokens.count <= MAX_SEARCHED_TOKENS; k++) {
        const Token *token = &tokens.items[k];
        if (token_matches(token, "i"))
            return NULL;
        if (token->kind == TOKEN_NAME && !token->text[1] && token_matches(token + 1, "=") &&
            string_equals(token[2].text, "1") && token_matches_any(token + 3, ", .. ..."))
            name = token->text;
        if (is_series && token_matches(token, "iid"))
            name = first + 2;
    }
    for (int k = 0; name && k < tokens.count; k++) {
        const char *subscript = strchr(tokens.items[k].text, '_');
        if (tokens.items[k].kind == TOKEN_NAME && subscript && string_equals(subscript + 1, name) &&
            (k < 2 || !token_matches(&tokens.items[k - 2], "...")) &&
            (k < 1 || !token_matches(&tokens.items[k - 1], "...")))
            return name;
    }
    return NULL;
}

// Reads the statement's own index as i.
static bool accept_index_name(Normalizer *normalizer) {
    const char *name = peek_token(normalizer, 0)->text, *subscript = strchr(name, '_');
    if (string_equals(name, normalizer->index_name))
        return replace_tokens(normalizer, 1, TOKEN_NAME, "i");
    return subscript && string_equals(subscript + 1, normalizer->index_name) &&
           emit_indexed_name(normalizer, 1, string_copy(name, (size_t)(subscript - name)), "i");
}

static bool is_indexed_name(const ParseScope *scope, const char *name) {
    return scope_has_name(scope, NAME_INDEXED, name) ||
           scope_has_name(scope, NAME_INDEXED, find_observed_spelling(scope, name));
}

// Reads X₂ as X[2] in the brackets of a question, unless it is a symbolic value, as in `| x = x1`.
static bool accept_numbered_element(Normalizer *normalizer, int depth) {
    const char *name = peek_token(normalizer, 0)->text, *number = name + strcspn(name, "123456789");
    const char *stem = string_copy(name, (size_t)(number - name));
    TokenList tokens = normalizer->input.tokens;
    if (!*number || number[strspn(number, "0123456789")] || depth == 0 ||
        tokens.count > MAX_SEARCHED_TOKENS || token_matches(tokens.items, "observe") ||
        scope_has_name(normalizer->scope, NAME_DEFINED, name) ||
        !is_indexed_name(normalizer->scope, stem))
        return false;
    for (int k = 1; k < tokens.count; k++)
        if (token_matches_any(&tokens.items[k - 1], "= ...") &&
            tokens.items[k].kind == TOKEN_NAME && string_starts_with(tokens.items[k].text, stem))
            return false;
    return emit_indexed_name(normalizer, 1, stem, number);
}

// (x1, x2, x3) before = or ~ becomes x, if x is observed or the family is the Multinomial.
static bool accept_numbered_tuple(Normalizer *normalizer) {
    const char *first = peek_token(normalizer, 1)->text;
    const char *stem = string_copy(first, strcspn(first, "1"));
    int count = 1;
    while (
        token_matches(peek_token(normalizer, count), string_format("%s%d", stem, count / 2 + 1)) &&
        token_matches_any(peek_token(normalizer, count + 1), ", )"))
        count += 2;
    if (count < 5 || !token_matches(peek_token(normalizer, count - 1), ")") ||
        (normalizer->input.index > 0 && !token_matches(peek_token(normalizer, -1), "observe")))
        return false;
    const char *observed = find_observed_spelling(normalizer->scope, stem);
    stem = observed ? observed : stem;
    bool is_vector = token_matches(peek_token(normalizer, count), "=") &&
                     scope_has_name(normalizer->scope, NAME_ASSIGNABLE, stem);
    for (int k = count; peek_token(normalizer, k)->kind != TOKEN_END && !is_vector; k++)
        is_vector = token_matches(peek_token(normalizer, k), "~") &&
                    is_multinomial_name(peek_token(normalizer, k + 1)->text);
    return is_vector && replace_tokens(normalizer, count, TOKEN_NAME, stem);
}

// Returns the number of items between the bracket at `offset` and its match, or up to the end.
static int count_items(const Normalizer *normalizer, int offset) {
    int count = 1, depth = token_get_depth_change(peek_token(normalizer, offset)),
        outer_depth = depth;
    while (depth >= outer_depth && peek_token(normalizer, ++offset)->kind != TOKEN_END) {
        count += depth == outer_depth && token_matches(peek_token(normalizer, offset), ",");
        depth += token_get_depth_change(peek_token(normalizer, offset));
    }
    return count;
}

// (x1, ..., x5) before = and five values becomes x. The brackets are optional.
static bool accept_numbered_range(Normalizer *normalizer) {
    if (normalizer->input.index > 0 && !token_matches(peek_token(normalizer, -1), "observe"))
        return false;
    int offset = token_matches(peek_token(normalizer, 0), "("), bracket_count = offset;
    const char *first = peek_token(normalizer, offset)->text,
               *stem = string_copy(first, strcspn(first, "1"));
    if (!*stem || !has_subscript(normalizer, offset++, stem, "1"))
        return false;
    while (token_matches_any(peek_token(normalizer, offset), ", ...") ||
           has_subscript(normalizer, offset, stem, "2"))
        offset++;
    int count = offset + 1 + bracket_count;
    const char *observed = find_observed_spelling(normalizer->scope, stem);
    return token_matches(peek_token(normalizer, count), "=") &&
           (token_matches(peek_token(normalizer, offset - 1), "...") ||
            token_matches(peek_token(normalizer, offset - 2), "...")) &&
           has_subscript(normalizer, offset, stem,
                         string_format("%d", count_items(normalizer, count + 1))) &&
           replace_tokens(normalizer, count, TOKEN_NAME, observed ? observed : stem);
}

// Reads y-bar as ȳ, and θ̂_MAP as mode(θ).
static bool accept_statistic_name(Normalizer *normalizer) {
    const char *name = peek_token(normalizer, 0)->text, *suffix = strstr(name, "hat_MAP");
    if (token_matches(peek_token(normalizer, 1), "-") &&
        token_matches(peek_token(normalizer, 2), "bar") && !name[1] &&
        !scope_has_name(normalizer->scope, NAME_DEFINED, "bar")) {
        const char *observed = find_observed_spelling(normalizer->scope, name);
        return replace_tokens(normalizer, 3, TOKEN_NAME,
                              string_format("%sbar", observed ? observed : name));
    }
    const char *stem = suffix ? string_copy(name, (size_t)(suffix - name)) : NULL;
    if (!string_equals(suffix, "hat_MAP") ||
        !scope_has_name(normalizer->scope, NAME_PARAMETER, stem) ||
        scope_has_name(normalizer->scope, NAME_DEFINED, name))
        return false;
    emit_token(normalizer, 1, TOKEN_NAME, "mode");
    emit_token(normalizer, 1, TOKEN_OPERATOR, "(");
    emit_token(normalizer, 1, TOKEN_NAME, stem);
    return replace_tokens(normalizer, 1, TOKEN_OPERATOR, ")");
}

// Drops the π of E^π[θ | x]. With no bar it could denote the prior, so it stays and is refused.
static bool accept_prior_superscript(Normalizer *normalizer) {
    const Token *token = peek_token(normalizer, 0);
    bool has_brackets = token_matches(peek_token(normalizer, 2), "(");
    int count = has_brackets ? 5 : 3;
    if (!token_matches_any(token, "E P Var var") ||
        !token_matches(peek_token(normalizer, 1), "^") ||
        !token_matches(peek_token(normalizer, 2 + has_brackets), "pi") ||
        !token_matches_any(peek_token(normalizer, count), "( ["))
        return false;
    for (int k = count + 1, depth = 1; depth > 0 && k < MAX_SEARCHED_TOKENS;
         depth += token_get_depth_change(peek_token(normalizer, k++)))
        if (depth == 1 && token_matches(peek_token(normalizer, k), "|"))
            return replace_tokens(normalizer, count, TOKEN_NAME, token->text);
    return false;
}

// Reads p(ỹ = 0 | y) in a question as P(ỹ = 0 | y), if the event is an inequality or about new
// data.
static bool accept_lowercase_probability(Normalizer *normalizer) {
    const char *name = peek_token(normalizer, 2)->text;
    return normalizer->is_question && token_matches(peek_token(normalizer, 0), "p") &&
           token_matches(peek_token(normalizer, 1), "(") &&
           (token_matches_any(peek_token(normalizer, 3), "< > <= >=") ||
            (token_matches(peek_token(normalizer, 3), "=") && is_new_observation_name(name))) &&
           replace_tokens(normalizer, 1, TOKEN_NAME, "P");
}

// Reads y_new and y* as ỹ in a query. In an answer they are dummy variables.
static bool accept_new_observation(Normalizer *normalizer) {
    const char *name = peek_token(normalizer, 0)->text, *stem = string_copy(name, 1);
    const char *observed = find_observed_spelling(normalizer->scope, stem);
    stem = observed ? observed : stem;
    return string_is_one_of(name + 1, "_new _star") &&
           token_matches_any(normalizer->input.tokens.items, "P Pr p E Var var sd mean interval") &&
           scope_has_name(normalizer->scope, NAME_OBSERVED, stem) &&
           !scope_has_name(normalizer->scope, NAME_DEFINED, name) &&
           replace_tokens(normalizer, 1, TOKEN_NAME, string_format("%stilde", stem));
}

// Reads the inverse of a function or a family, as in Φ⁻¹(p), and other spellings of a query's name.
static bool accept_function_spelling(Normalizer *normalizer) {
    static const char *const inverses[][2] = {
        {"Phi", "qnorm"}, {"logit", "expit"}, {"Gamma Ga", "InvGamma"}, {"tan", "atan"}};
    static const char *const queries[][2] = {
        {"V VAR", "Var"}, {"SD", "sd"}, {"Prob", "Pr"}, {"Corr Cor corr", "cor"}};
    const Token *token = peek_token(normalizer, 0);
    bool has_brackets = token_matches(peek_token(normalizer, 2), "(");
    int count = has_brackets ? 6 : 4;
    bool is_inverse = token_matches(peek_token(normalizer, 1), "^") &&
                      token_matches(peek_token(normalizer, 2 + has_brackets), "-") &&
                      string_equals(peek_token(normalizer, 3 + has_brackets)->text, "1") &&
                      (!has_brackets || token_matches(peek_token(normalizer, 5), ")")) &&
                      token_matches(peek_token(normalizer, count), "(") &&
                      (*token->text != 'G' || token_matches(peek_token(normalizer, -1), "~"));
    for (int k = 0; is_inverse && k < LENGTH(inverses); k++)
        if (token_matches_any(token, inverses[k][0]) &&
            !scope_has_name(normalizer->scope, NAME_DEFINED, token->text))
            return replace_tokens(normalizer, count, TOKEN_NAME, inverses[k][1]);
    for (int k = 0; token_matches_any(peek_token(normalizer, 1), "( [") && k < LENGTH(queries); k++)
        if (token_matches_any(token, queries[k][0]) &&
            (token->text[1] || normalizer->is_question) &&
            !token_matches(peek_token(normalizer, 2), "i") &&
            !scope_has_name(normalizer->scope, NAME_DEFINED, token->text))
            return replace_tokens(normalizer, 1, TOKEN_NAME, queries[k][1]);
    return false;
}

// In a loss, a rule δ(x) is the action δ.
static bool accept_rule_as_action(Normalizer *normalizer) {
    const Token *token = peek_token(normalizer, 0), *first = normalizer->input.tokens.items;
    return token_matches_any(first, "L l loss") && token_matches_any(token, "delta d") &&
           token_matches(peek_token(normalizer, 1), "(") &&
           token_matches_any(peek_token(normalizer, 2), "x X y Y") &&
           token_matches(peek_token(normalizer, 3), ")") &&
           replace_tokens(normalizer, 4, TOKEN_NAME, token->text);
}

// Reads `has a`, `follows an` and the like as ~, and `are independent` as iid, if the name of a
// family follows.
static bool accept_distribution_verb(Normalizer *normalizer) {
    int count = 1;
    bool is_sample = false;
    while (count < MAX_VERB_TOKENS &&
           token_matches_any(peek_token(normalizer, count),
                             "a an the independent independently conditionally and identically "
                             "distributed as with each"))
        is_sample |= string_starts_with(peek_token(normalizer, count++)->text, "independent");
    return token_matches_any(peek_token(normalizer, 0), "has have follows follow is are be") &&
           !token_matches_any(peek_token(normalizer, -1), "~ what What") &&
           (peek_token(normalizer, count)->text[0] && peek_token(normalizer, count)->text[1]
                ? peek_token(normalizer, count)->kind == TOKEN_NAME
                : token_matches_any(peek_token(normalizer, count + 1), "( [")) &&
           scope_has_name(normalizer->scope, NAME_FAMILY, peek_token(normalizer, count)->text) &&
           replace_tokens(normalizer, count, is_sample ? TOKEN_NAME : TOKEN_OPERATOR,
                          is_sample ? "iid" : "~");
}

// Joins the words of a family's name before its arguments, as in `~ Inverse Gamma(a, b)`.
static bool accept_family_words(Normalizer *normalizer) {
    enum { MAX_TOKENS = 7 };
    bool is_density = token_matches_any(peek_token(normalizer, -1), "= propto") &&
                      token_matches(peek_token(normalizer, 3), "|");
    if (!is_density && !token_matches_any(peek_token(normalizer, -1), "~ iid"))
        return false;
    const char *name = "";
    int count = 0, word_count = 0;
    for (; count < MAX_TOKENS && peek_token(normalizer, count)->kind == TOKEN_NAME; word_count++) {
        const char *word = peek_token(normalizer, count++)->text;
        if (!word[1] && !word_count)
            return false;
        name = string_format("%s%s", name, word);
        count += token_matches(peek_token(normalizer, count), "-");
    }
    bool is_family = scope_has_name(normalizer->scope, NAME_FAMILY, name);
    name = is_family ? name : expand_family_abbreviation(name);
    if ((is_family && count == 1) || !token_matches(peek_token(normalizer, count), "(") ||
        peek_token(normalizer, count - 1)->kind != TOKEN_NAME ||
        scope_has_name(normalizer->scope, NAME_DEFINED, peek_token(normalizer, 0)->text) ||
        !scope_has_name(normalizer->scope, NAME_FAMILY, name))
        return false;
    return replace_tokens(normalizer, count, TOKEN_NAME, name);
}

// Reads t₃ or t_ν after a ~ as StudentT(3) or StudentT(ν).
static bool accept_student_subscript(Normalizer *normalizer) {
    const char *name = peek_token(normalizer, 0)->text;
    if (*name != 't' || !token_matches_any(peek_token(normalizer, -1), "~ iid") ||
        scope_has_name(normalizer->scope, NAME_DEFINED, name))
        return false;
    const char *subscript = name + 1 + (name[1] == '_');
    bool is_number = *subscript && !subscript[strspn(subscript, "0123456789")];
    if (!is_number && !(name[1] == '_' && is_letter_name(subscript)))
        return false;
    emit_token(normalizer, 1, TOKEN_NAME, "StudentT");
    emit_token(normalizer, 1, TOKEN_OPERATOR, "(");
    emit_token(normalizer, 1, is_number ? TOKEN_NUMBER : TOKEN_NAME, subscript);
    return replace_tokens(normalizer, 1, TOKEN_OPERATOR, ")");
}

// Splits an undefined name such as np, each of whose letters is defined, as priori prints n·p.
// In a statement with no glyphs, a longer word is never split.
static bool accept_letter_product(Normalizer *normalizer, bool has_glyphs) {
    const Token *token = peek_token(normalizer, 0);
    if (is_latex_word(token->text, has_glyphs) || token_is_keyword(token) ||
        token_is_prose(token) || token_matches(token, "if") ||
        token_matches(peek_token(normalizer, 1), "=") ||
        scope_has_name(normalizer->scope, NAME_DEFINED, token->text))
        return false;
    for (const char *letter = token->text; *letter; letter++)
        if (strchr(letter + 1, *letter) ||
            !scope_has_name(normalizer->scope, NAME_DEFINED, string_copy(letter, 1)))
            return false;
    for (const char *letter = token->text; *letter; letter++)
        emit_token(normalizer, 1, TOKEN_NAME, string_copy(letter, 1));
    normalizer->input.index++;
    return true;
}

static bool has_name_token(const Normalizer *normalizer, const char *name) {
    for (int k = 0; k < normalizer->input.tokens.count; k++)
        if (token_matches(&normalizer->input.tokens.items[k], name))
            return true;
    return false;
}

// Reads x as the model's X. After a bar, `X = x` is X; elsewhere a statement may use both names.
static bool accept_other_case(Normalizer *normalizer) {
    const Token *token = peek_token(normalizer, 0);
    const char *name = find_observed_spelling(normalizer->scope, token->text);
    if (!name ||
        (token_matches_any(peek_token(normalizer, 1), "( [") &&
         strchr("EPNBCIUTtc", *token->text) && !token_matches(peek_token(normalizer, 2), "i")))
        return false;
    if (token_matches(peek_token(normalizer, -1), "=") &&
        token_matches(peek_token(normalizer, -2), name) &&
        token_matches(peek_token(normalizer, -3), "|") &&
        token_matches_any(peek_token(normalizer, 1), ") ] ,"))
        normalizer->output.count--;
    else if (normalizer->input.tokens.count <= MAX_SEARCHED_TOKENS &&
             !has_name_token(normalizer, name))
        emit_token(normalizer, 1, TOKEN_NAME, name);
    else
        return false;
    normalizer->input.index++;
    return true;
}

// Reads Θ as the model's θ. The converse needs Θ = θ in the statement, or a question.
static bool accept_parameter_case(Normalizer *normalizer, bool is_question) {
    const Token *token = peek_token(normalizer, 0);
    if (!token_matches_any(token, "Theta theta Lambda lambda") ||
        scope_has_name(normalizer->scope, NAME_DEFINED, token->text))
        return false;
    const char *other = string_format("%c%s", *token->text ^ ('a' ^ 'A'), token->text + 1);
    if (!scope_has_name(normalizer->scope, NAME_PARAMETER, other) ||
        normalizer->input.tokens.count > MAX_SEARCHED_TOKENS ||
        (has_name_token(normalizer, other) ? is_question : *other < 'a' && !is_question))
        return false;
    return replace_tokens(normalizer, 1, TOKEN_NAME, other);
}

// Returns whether the statement can only refer to names, and does not introduce any.
static bool is_question(TokenList tokens) {
    const Token *first = tokens.items;
    if (token_matches_any(first, "check = ~ propto ≈ observe"))
        return true;
    if (token_matches_any(first,
                          "likelihood also prior let assume family loss help ? L l transform "
                          "invariance simulate lesson quiz exam"))
        return false;
    bool starts_with_call = tokens.count > 2 && token_matches(first + 1, "(") &&
                            (is_letter_name(first->text) || token_matches(first, "Pr"));
    for (int k = 0, depth = 0; k < tokens.count;
         depth += token_get_depth_change(&tokens.items[k++]))
        if (depth == 0 && (token_matches_any(&tokens.items[k],
                                             "~ propto iid has have follows follow is are be") ||
                           (starts_with_call && token_matches(&tokens.items[k], "="))))
            return false;
    return true;
}

static bool accept_spelling(Normalizer *normalizer, int depth, bool has_glyphs) {
    const Token *token = peek_token(normalizer, 0);
    if (accept_numbered_range(normalizer))
        return true;
    if (token->kind != TOKEN_NAME)
        return token_matches(token, "(") && normalizer->input.index <= 1 &&
               accept_numbered_tuple(normalizer);
    if (accept_sample(normalizer) || (normalizer->index_name && accept_index_name(normalizer)) ||
        accept_statistic_name(normalizer) || accept_prior_superscript(normalizer) ||
        accept_lowercase_probability(normalizer) || accept_function_spelling(normalizer) ||
        accept_family_words(normalizer) || accept_student_subscript(normalizer) ||
        accept_distribution_verb(normalizer) || accept_rule_as_action(normalizer) ||
        accept_parameter_case(normalizer, normalizer->is_question))
        return true;
    return normalizer->is_question &&
           (accept_new_observation(normalizer) || accept_numbered_element(normalizer, depth) ||
            accept_other_case(normalizer) || accept_letter_product(normalizer, has_glyphs));
}

TokenList normalize_tokens(TokenList tokens, const ParseScope *scope, bool has_glyphs) {
    tokens = rewrite_sentence(tokens, scope);
    Normalizer normalizer = {{tokens, 0},
                             .scope = scope,
                             .is_question = scope->has_name && is_question(tokens),
                             .index_name = find_index_name(tokens)};
    for (int depth = 0; normalizer.input.index < tokens.count;) {
        const Token *token = peek_token(&normalizer, 0);
        if (accept_spelling(&normalizer, depth, has_glyphs))
            continue;
        depth += token_get_depth_change(token);
        APPEND(normalizer.output.items, normalizer.output.count, *token);
        normalizer.input.index++;
    }
    return normalizer.output;
}
