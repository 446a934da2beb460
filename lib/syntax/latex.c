#include "syntax/latex_reader.h"

#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "syntax/glyphs.h"

#include <string.h>

enum { MAX_TOKENS = 20000, MAX_EXPANSIONS = 500, MAX_NESTING = 100, SEPARATOR_WIDTH = 2 };

static const Token *get_last_output(const LatexReader *reader) {
    return latex_peek(&(LatexInput){reader->output, reader->output.count}, -1);
}

static bool is_operand_boundary(const Token *token, const char *operators) {
    return token->kind == TOKEN_NUMBER ||
           (token->kind == TOKEN_NAME && !token_is_keyword(token) && !token_is_prose(token) &&
            !token_matches(token, "iid")) ||
           token_matches_any(token, operators);
}

Token *latex_emit(LatexReader *reader, TokenKind kind, const char *text) {
    const Token *last = get_last_output(reader);
    // Spans never decrease, although a subscript is read before an earlier superscript.
    int start = reader->current.start > last->start ? reader->current.start : last->start;
    Token token = {kind, start, reader->current.end > start ? reader->current.end : start,
                   .text = text};
    if (reader->has_failed)
        return COPY(&token);
    if (reader->space_count >= SEPARATOR_WIDTH && reader->bracket_depth == 0 &&
        start < reader->last_predicate && is_operand_boundary(last, ") ] ! ...") &&
        is_operand_boundary(&token, "( - |") && !token_matches_any(&token, "e exp"))
        APPEND(reader->output.items, reader->output.count,
               (Token){TOKEN_OPERATOR, start, start, .text = ","});
    reader->space_count = 0;
    reader->bracket_depth += token_get_depth_change(&token);
    reader->has_relation |= reader->bracket_depth == 0 && token_matches_any(&token, "~ propto =");
    APPEND(reader->output.items, reader->output.count, token);
    return &reader->output.items[reader->output.count - 1];
}

void latex_emit_operators(LatexReader *reader, const char *operators) {
    while (*operators) {
        size_t length = strcspn(operators, " ");
        latex_emit(reader, TOKEN_OPERATOR, string_copy(operators, length))->is_implicit = true;
        operators += length + (operators[length] == ' ');
    }
}

void latex_fail(LatexReader *reader, const char *message) {
    latex_emit(reader, TOKEN_ERROR, message);
    reader->has_failed = true;
}

// Appends the space-separated `operators`, with a span that ends at the last consumed token.
static void emit_closing(LatexReader *reader, const LatexInput *input, const char *operators) {
    reader->current = *latex_peek(input, -1);
    latex_emit_operators(reader, operators);
}

void latex_read_operand(LatexReader *reader, TokenList tokens) {
    Token whole = reader->current;
    latex_emit_operators(reader, "(");
    latex_read_tokens(reader, tokens, (LatexMode){.in_group = true});
    reader->current.end = whole.end > reader->current.end ? whole.end : reader->current.end;
    latex_emit_operators(reader, ")");
}

// Consumes `count` arguments of the current command. Fails and returns false if one is missing.
static bool take_arguments(LatexReader *reader, LatexInput *input, int count,
                           TokenList *arguments) {
    input->index += token_matches(latex_peek(input, 0), "*");
    for (int k = 0; k < count && !reader->has_failed; k++)
        if (!latex_take_argument(input, &arguments[k]))
            latex_fail(reader, string_format("`\\%s` needs %d argument%s in braces.",
                                             reader->current.text, count, count == 1 ? "" : "s"));
    return !reader->has_failed;
}

static bool is_integer_literal(TokenList tokens) {
    return tokens.count == 1 && tokens.items[0].kind == TOKEN_NUMBER;
}

static void read_fraction(LatexReader *reader, LatexInput *input, bool is_binomial) {
    TokenList parts[2];
    if (!take_arguments(reader, input, 2, parts))
        return;
    const Token *last = get_last_output(reader);
    if (!is_binomial && last->kind == TOKEN_NUMBER && reader->space_count < SEPARATOR_WIDTH &&
        is_integer_literal(parts[0]) && is_integer_literal(parts[1])) {
        const char *fraction = string_format("%s/%s", parts[0].items->text, parts[1].items->text);
        latex_fail(reader, string_format("This could mean `%s + %s` or `%s*%s`. Write one of them.",
                                         last->text, fraction, last->text, fraction));
    }
    const char *divisor = latex_join_tokens(parts[1]);
    if (!is_binomial && *latex_join_tokens(parts[0]) == 'd' && *divisor == 'd' &&
        is_letter_name(string_copy(divisor + 1, strcspn(divisor + 1, "^"))) &&
        strspn(divisor + 1, ASCII_LETTERS))
        latex_fail(reader, "This could be a derivative or a quotient. Write `diff(F, x)` for the "
                           "first, or use `/` for the second.");
    latex_emit_operators(reader, "(");
    latex_read_operand(reader, parts[0]);
    latex_emit_operators(reader, is_binomial ? "choose" : "/");
    latex_read_operand(reader, parts[1]);
    emit_closing(reader, input, ")");
}

static void read_root(LatexReader *reader, LatexInput *input) {
    TokenList degree = {0}, radicand;
    if (token_matches(latex_peek(input, 0), "[") && token_matches(latex_peek(input, 2), "]")) {
        degree = (TokenList){1, COPY(latex_peek(input, 1))};
        input->index += 3;
    }
    latex_emit_operators(reader, degree.count ? "(" : "( √");
    if (token_matches(latex_peek(input, 0), "(") && !latex_peek(input, 0)->is_brace)
        latex_fail(reader, "The argument of `\\sqrt` goes in braces, as in `\\sqrt{2\\pi}`.");
    if (!take_arguments(reader, input, 1, &radicand))
        return;
    latex_read_operand(reader, radicand);
    if (degree.count) {
        latex_emit_operators(reader, "^ (");
        latex_emit(reader, TOKEN_NUMBER, "1");
        latex_emit_operators(reader, "/");
        latex_read_operand(reader, degree);
    }
    emit_closing(reader, input, degree.count ? ") )" : ")");
}

// \bar{y} is the name ybar. A bar over a longer formula is its sample mean.
static void read_accent(LatexReader *reader, LatexInput *input, const char *suffix) {
    TokenList argument;
    if (!take_arguments(reader, input, 1, &argument))
        return;
    const char *name = latex_join_tokens(argument);
    if (name[0] && string_equals(name + 1, "_n"))
        name = string_copy(name, 1);
    reader->current.end = latex_peek(input, -1)->end;
    if (is_letter_name(name) && !name[strspn(name, ASCII_LETTERS)]) {
        latex_emit(reader, TOKEN_NAME, string_format("%s%s", name, suffix));
    } else if (string_equals(suffix, "bar")) {
        latex_emit(reader, TOKEN_NAME, "mean");
        latex_read_operand(reader, argument);
    } else {
        latex_fail(reader, "This accent goes on a single letter.");
    }
}

static void read_stack(LatexReader *reader, LatexInput *input, LatexMode mode) {
    TokenList parts[2];
    if (!take_arguments(reader, input, 2, parts))
        return;
    if (is_independence_annotation(parts[0]))
        latex_emit(reader, TOKEN_NAME, "iid");
    else if (!string_equals(latex_join_tokens(parts[1]), "="))
        latex_fail(reader, "Only iid or ind can be written above a relation.");
    latex_read_tokens(reader, parts[1], mode);
}

static bool is_family_name_in_scope(const LatexReader *reader, const char *name) {
    return scope_has_name(&reader->scope, NAME_FAMILY, expand_family_abbreviation(name));
}

static void read_styled(LatexReader *reader, LatexInput *input, LatexMode mode) {
    TokenList argument;
    if (!take_arguments(reader, input, 1, &argument))
        return;
    const Token *next = latex_peek(input, 0);
    const char *text = latex_join_tokens(argument),
               *joined = string_format("%s%s", text, next->text);
    // A name may continue after its initial, as in \mathcal{B}e(a, b).
    bool is_initial = strlen(text) <= 2 && next->kind == TOKEN_NAME &&
                      next->start == latex_peek(input, -1)->end &&
                      token_matches(latex_peek(input, 1), "(") &&
                      is_family_name_in_scope(reader, joined);
    input->index += is_initial;
    reader->current.end = latex_peek(input, -1)->end;
    if (is_initial || (is_control_word(&reader->current, "mathbb") && string_equals(text, "V")))
        latex_emit(reader, TOKEN_NAME, is_initial ? joined : "Var");
    else if (argument.count == 1 && argument.items->kind == TOKEN_NAME && mode.in_text)
        latex_emit(reader, TOKEN_NAME, text);
    else
        latex_read_tokens(reader, argument, mode);
}

// Reads the body of a cases, array or matrix environment. Any other environment is only layout.
static void read_environment(LatexReader *reader, LatexInput *input) {
    TokenList argument;
    if (!take_arguments(reader, input, 1, &argument))
        return;
    const char *name = latex_join_tokens(argument);
    LatexMode mode = {.in_cases = string_is_one_of(name, "cases dcases cases* dcases* array"),
                      .in_matrix = string_is_one_of(name, "pmatrix bmatrix")};
    if ((!mode.in_cases && !mode.in_matrix) ||
        (string_equals(name, "array") && !take_arguments(reader, input, 1, &argument)))
        return;
    int count = 0;
    for (int depth = 1; latex_peek(input, count)->kind != TOKEN_END; count++) {
        const Token *token = latex_peek(input, count);
        depth += is_control_word(token, "begin") - is_control_word(token, "end");
        if (depth == 0)
            break;
    }
    TokenList body = {count, input->tokens.items + input->index};
    body.count -= count && is_control_word(latex_peek(input, count - 1), "\\");
    input->index += count;
    if (latex_peek(input, 0)->kind == TOKEN_END)
        latex_fail(reader, "This `\\begin` has no matching `\\end`.");
    mode.in_binomial = mode.in_cases && token_matches(get_last_output(reader), "(");
    for (int k = 0; k < body.count; k++)
        mode.in_binomial &= !token_matches(&body.items[k], "&");
    latex_emit_operators(reader, mode.in_cases ? "(" : "[ [");
    latex_read_tokens(reader, body, mode);
    emit_closing(reader, input, mode.in_cases ? ")" : "] ]");
}

// Skips the empty delimiter of `\right.`, and the brace of `\left\{` before an array.
static void read_delimiter(LatexInput *input) {
    bool opens_array = is_control_word(latex_peek(input, 0), "{ lbrace") &&
                       is_control_word(latex_peek(input, 1), "begin");
    input->index += opens_array || token_matches(latex_peek(input, 0), ".");
}

static void read_separator(LatexReader *reader, LatexInput *input, LatexMode mode) {
    TokenList width;
    bool is_line_break = is_control_word(&reader->current, "\\ cr");
    if (is_control_word(&reader->current, "hspace"))
        take_arguments(reader, input, 1, &width);
    // The optional height of a line break, as in \\[2ex].
    if (is_line_break && token_matches(latex_peek(input, 0), "[") &&
        token_matches_any(latex_peek(input, 2), "pt ex em mm cm"))
        input->index += 4;
    if (is_line_break && (mode.in_cases || mode.in_matrix))
        latex_emit_operators(reader, mode.in_binomial ? "choose" : mode.in_cases ? ";" : "] , [");
    else
        reader->space_count += SEPARATOR_WIDTH;
}

static void expand_macro(LatexReader *reader, LatexInput *input, const Macro *macro) {
    if (++reader->expansion_count > MAX_EXPANSIONS)
        latex_fail(reader,
                   string_format("A statement may expand at most %d macros.", MAX_EXPANSIONS));
    else if (!latex_expand_macro(input, macro))
        latex_fail(reader, string_format("`\\%s` lacks an argument, or its expansion is too long.",
                                         macro->name));
}

static void emit_symbol(LatexReader *reader, TokenKind kind, const char *text) {
    bool is_brace = string_is_one_of(text, "{ }");
    Token *token = latex_emit(reader, kind, !is_brace ? text : *text == '{' ? "(" : ")");
    token->is_symbol = true;
    token->is_brace = is_brace;
}

static void read_standard_command(LatexReader *reader, LatexInput *input, LatexMode *mode,
                                  const LatexCommand *command) {
    const char *name = reader->current.text, *text = command->text ? command->text : name;
    TokenList ignored;
    switch (command->kind) {
    case LATEX_NAME:
    case LATEX_OPERATOR:
        emit_symbol(reader, command->kind == LATEX_NAME ? TOKEN_NAME : TOKEN_OPERATOR, text);
        break;
    case LATEX_MACRO:
        expand_macro(reader, input, &(Macro){name, strchr(text, '#') != NULL, text, NULL});
        break;
    case LATEX_IGNORED:
        reader->space_count += string_is_one_of(name, ") ]") ? SEPARATOR_WIDTH : 0;
        break;
    case LATEX_ANNOTATION:
        take_arguments(reader, input, 1, &ignored);
        break;
    case LATEX_SPACE:
        reader->space_count++;
        break;
    case LATEX_SEPARATOR:
        read_separator(reader, input, *mode);
        break;
    case LATEX_FONT:
    case LATEX_TEXT:
        read_styled(
            reader, input,
            (LatexMode){mode->in_text || command->kind == LATEX_TEXT, .in_group = mode->in_group});
        break;
    case LATEX_SWITCH:
        mode->in_text = true;
        break;
    case LATEX_ACCENT:
        read_accent(reader, input, text);
        break;
    case LATEX_FRACTION:
    case LATEX_BINOMIAL:
        read_fraction(reader, input, command->kind == LATEX_BINOMIAL);
        break;
    case LATEX_STACK:
        read_stack(reader, input, *mode);
        break;
    case LATEX_ROOT:
        read_root(reader, input);
        break;
    case LATEX_DELIMITER:
        read_delimiter(input);
        break;
    case LATEX_ENVIRONMENT:
        read_environment(reader, input);
        break;
    }
}

static void read_control_word(LatexReader *reader, LatexInput *input, LatexMode *mode) {
    const char *name = reader->current.text;
    const Macro *macro = reader->scope.macros;
    while (macro && !string_equals(macro->name, name))
        macro = macro->next;
    const LatexCommand *command = find_latex_command(name);
    if (macro) {
        expand_macro(reader, input, macro);
    } else if (command) {
        read_standard_command(reader, input, mode, command);
    } else if (string_equals(name, "not") && token_matches(latex_peek(input, 0), "=")) {
        input->index++;
        latex_emit_operators(reader, "!=");
    } else if (is_family_name_in_scope(reader, name) ||
               (strlen(name) == 4 && string_equals(name + 1, "bar"))) {
        latex_emit(reader, TOKEN_NAME, name);
    } else {
        latex_fail(reader,
                   string_format("`\\%s` is not a LaTeX command that priori knows. Define it "
                                 "first, as in `\\newcommand{\\%s}{...}`.",
                                 name, name));
    }
}

static bool is_enclosed(const Token *tokens, int count) {
    int depth = 0;
    for (int k = 0; k < count - 1 && (depth > 0 || k == 0); k++)
        depth += token_get_depth_change(&tokens[k]);
    return count >= 2 && depth > 0;
}

void latex_remove_brackets(LatexReader *reader, int first) {
    Token *tokens = reader->output.items + first;
    int count = reader->output.count - first;
    if (reader->has_failed || !is_enclosed(tokens, count))
        return;
    memmove(tokens, tokens + 1, (size_t)(count - 2) * sizeof *tokens);
    reader->output.count -= 2;
}

// A group is in parentheses, unless it is empty or only a word, a symbol or a list of arguments.
static void read_group(LatexReader *reader, LatexInput *input) {
    TokenList group;
    input->index--;
    if (!latex_take_argument(input, &group)) {
        latex_fail(reader, "This opening brace has no matching closing brace.");
        return;
    }
    if (group.count == 1 && token_matches(group.items, ","))
        latex_fail(
            reader,
            "`{,}` could be a decimal point or a thousands separator. Write `1.5` or `1500`.");
    int first = reader->output.count;
    latex_read_operand(reader, group);
    first += first < reader->output.count && token_matches(&reader->output.items[first], ",");
    int count = reader->output.count - first - 2;
    if (reader->has_failed)
        return;
    Token *inner = reader->output.items + first + 1;
    inner[-1].is_brace = true;
    if (count <= 1 || is_enclosed(inner, count) ||
        is_control_word(group.items, "rm it sf tt cal sc em"))
        latex_remove_brackets(reader, first);
}

// Returns whether the name just consumed is a product of one-letter names, as np is.
static bool is_letter_product(const LatexReader *reader, const LatexInput *input, LatexMode mode) {
    const char *name = reader->current.text;
    const Token *next = latex_peek(input, 0);
    bool is_prose = reader->has_dollars && !reader->in_dollars;
    bool is_before_arguments = token_matches_any(next, "( [ -") || next->kind == TOKEN_CONTROL;
    bool is_family = is_family_name_in_scope(reader, name) || string_is_one_of(name, "Inv Neg Log");
    bool is_argument_name =
        token_matches(next, "=") &&
        (reader->bracket_depth > 0 || token_matches(get_last_output(reader), "let"));
    return !mode.in_text && !is_prose && !is_latex_word(name, mode.in_group) && !is_argument_name &&
           !(is_family && is_before_arguments && (!mode.in_group || *name < 'a')) &&
           !scope_has_name(&reader->scope, NAME_DEFINED, name);
}

// Returns whether the ~ just consumed is TeX's non-breaking space and not "is distributed as".
static bool is_tie(const LatexReader *reader, const LatexInput *input) {
    const Token *first = latex_peek(&(LatexInput){reader->output, 0}, 0);
    return reader->current.end - reader->current.start == 1 &&
           (is_control_word(latex_peek(input, 0), "sim propto mid") ||
            token_matches_any(get_last_output(reader), ", |") ||
            (reader->has_relation && !token_matches_any(first, "check = ~ propto")));
}

static void read_alignment(LatexReader *reader, LatexMode mode) {
    if (mode.in_cases || mode.in_matrix)
        latex_emit_operators(reader, mode.in_cases ? "if" : ",");
    else if (reader->bracket_depth > 0)
        latex_emit(reader, TOKEN_NAME, "and");
    else
        reader->space_count += SEPARATOR_WIDTH;
}

static void read_token(LatexReader *reader, LatexInput *input, LatexMode *mode) {
    const Token *token = &reader->current;
    if (token->kind == TOKEN_CONTROL) {
        read_control_word(reader, input, mode);
    } else if (token->kind == TOKEN_ERROR) {
        latex_fail(reader, token->text);
    } else if (token_matches_any(token, "^ _")) {
        input->index--;
        latex_read_scripts(reader, input);
    } else if (token->is_brace && token_matches(token, "(")) {
        read_group(reader, input);
    } else if (token_matches(token, "$")) {
        reader->in_dollars = !reader->in_dollars;
        // Only two formulas in succession are separate; a command's argument follows its name.
        reader->space_count += token_matches(latex_peek(input, -2), "$") ? SEPARATOR_WIDTH : 0;
    } else if (token_matches(token, "&")) {
        read_alignment(reader, *mode);
    } else if (token_matches(token, "~") && is_tie(reader, input)) {
        reader->space_count++;
    } else if (token->kind == TOKEN_NAME && is_letter_product(reader, input, *mode)) {
        for (const char *letter = token->text; *letter; letter++)
            latex_emit(reader, TOKEN_NAME, string_copy(letter, 1));
    } else if (!token_matches(token, ".") ||
               !token_matches_any(get_last_output(reader), "ind indep")) {
        latex_emit(reader, token->kind, token->text)->is_symbol = token->is_symbol;
    }
}

void latex_read_tokens(LatexReader *reader, TokenList tokens, LatexMode mode) {
    LatexInput input = {tokens, 0};
    if (++reader->recursion_depth > MAX_NESTING)
        latex_fail(reader,
                   string_format("LaTeX groups may be nested at most %d deep.", MAX_NESTING));
    while (!reader->has_failed && input.index < input.tokens.count) {
        reader->current = input.tokens.items[input.index++];
        read_token(reader, &input, &mode);
        if (reader->output.count > MAX_TOKENS)
            latex_fail(reader,
                       string_format("LaTeX input may have at most %d tokens.", MAX_TOKENS));
    }
    reader->recursion_depth--;
}

TokenList read_latex(TokenList raw, ParseScope scope) {
    LatexReader reader = {.scope = scope};
    Token end = raw.items[--raw.count];
    int dollar_count = 0;
    for (int k = 0; k < raw.count; k++) {
        const Token *token = &raw.items[k];
        dollar_count += token_matches(token, "$");
        if (token->kind == TOKEN_CONTROL
                ? is_control_word(
                      token, "in sim propto le leq leqslant ge geq geqslant lt gt text mbox textrm")
                : token_is_prose(token) || token_matches_any(token, "= < > <= >= in ~"))
            reader.last_predicate = token->start;
    }
    // An odd count comes from one line of a displayed formula.
    reader.has_dollars = dollar_count > 0 && dollar_count % 2 == 0;
    if (raw.count > MAX_TOKENS)
        latex_fail(&reader, string_format("LaTeX input may have at most %d tokens.", MAX_TOKENS));
    latex_read_tokens(&reader, raw, (LatexMode){0});
    // The punctuation of the sentence that the formula was part of.
    while (token_matches_any(get_last_output(&reader), ". , ;"))
        reader.output.count--;
    APPEND(reader.output.items, reader.output.count, end);
    return reader.output;
}
