// The grammar of what follows a declaration on a problem sheet: ranges, known constants and words
// such as "independently".
#include "syntax/expression_grammar.h"
#include "syntax/grammar.h"

#include <string.h>

typedef struct {
    Parser *parser;
    AstNode *statement;
    AstNode pending;                        // names that await a predicate, as a does in `a, b > 0`
    AstNode subjects;                       // the names of the last condition
    const AstNode *previous;                // the last condition
    bool is_known, is_positive, is_integer; // adjectives that precede their name
    bool accepts_set; // the declared variable may have any finite set of values
    int bracket_count;
} SideConditions;

void add_clause_item(AstNode *statement, const char *label, const AstNode *item) {
    AstNode *clause = (AstNode *)ast_find_clause(statement, label);
    if (!clause)
        clause = ast_add_clause(statement, label, NULL);
    ast_append(clause, item);
}

static void add_membership(AstNode *statement, const AstNode *name, const AstNode *range) {
    add_clause_item(statement, "where", ast_join(AST_CLAUSE, "in", name, range));
}

// Returns the inverse of the link function `name`, or NULL if it is none.
static const char *find_inverse_link(const char *name) {
    static const char *const links[][2] = {
        {"log ln", "exp"}, {"logit", "expit"}, {"qnorm probit", "pnorm"}};
    for (int k = 0; k < LENGTH(links); k++)
        if (string_is_one_of(name, links[k][0]))
            return links[k][1];
    return NULL;
}

// Makes the pending names the subjects, if there are any.
static void resolve_pending(SideConditions *state) {
    if (state->pending.count)
        state->subjects = state->pending;
    state->pending = (AstNode){0};
}

// Applies the adjectives that have been read to the subjects.
static void apply_adjectives(SideConditions *state) {
    resolve_pending(state);
    for (int k = 0; k < state->subjects.count; k++) {
        const AstNode *name = state->subjects.children[k];
        const AstNode *infinity = create_leaf(AST_NAME, "inf", name);
        const AstNode *lo =
            create_leaf(AST_NUMBER, state->is_integer && state->is_positive ? "1" : "0", name);
        if (!state->is_positive)
            lo = ast_create(AST_OPERATOR, "-", 1, &infinity, name, name);
        if (state->is_known)
            add_clause_item(state->statement, "known", name);
        if (state->is_positive || state->is_integer)
            add_membership(state->statement, name,
                           ast_join(AST_RANGE, state->is_integer ? ".." : "()", lo, infinity));
    }
    state->is_known = state->is_positive = state->is_integer = false;
}

static const char filler_words[] =
    "is are be assumed both all each every the constant constants parameter parameters variance "
    "mean shape rate scale precision value values real number numbers random variable variables an "
    "some "
    "covariates covariate distribution distributions";
static const char adjectives[] = "known fixed given positive integer integers unknown";

// Consumes a run of adjectives and nouns. They apply to the name that follows, as in `known
// variance σ²`, or else to the preceding names.
static bool accept_description(SideConditions *state) {
    Parser *parser = state->parser;
    int start = parser->next_index;
    bool has_adjective = false, has_verb = parser_is_at_any(parser, "is are");
    for (;; parser_consume(parser)) {
        bool is_article = parser_is_at(parser, "a") && parser_has_any_at(parser, 1, adjectives) &&
                          parser_has_any_at(parser, -1, "is be");
        if (parser_has_any_at(parser, 1, RELATIONS) ||
            !(is_article || parser_is_at_any(parser, filler_words) ||
              parser_is_at_any(parser, adjectives)))
            break;
        has_adjective |= parser_is_at_any(parser, adjectives);
        state->is_known |= parser_is_at_any(parser, "known fixed given");
        state->is_positive |= parser_is_at(parser, "positive");
        state->is_integer |= parser_is_at_any(parser, "integer integers");
    }
    const Token *next = parser_peek(parser, 0);
    if (has_adjective &&
        (has_verb || next->kind != TOKEN_NAME || token_is_keyword(next) || token_is_prose(next)))
        apply_adjectives(state);
    else if (has_adjective)
        state->subjects.count = -1;
    return parser->next_index > start;
}

// values = "=" (arithmetic | enumeration). Those of the index mark a sample, and a single one is
// data.
static bool parse_values(SideConditions *state, const AstNode *name) {
    Parser *parser = state->parser;
    const AstNode *range = parser_has_any_at(parser, 1, "..") || is_at_set(parser)
                               ? parse_range_node(parser)
                               : parse_consecutive_values(parser);
    if (!range)
        return false;
    if (range->children[0] != range->children[1]) {
        add_membership(state->statement, name, range);
        return true;
    }
    add_clause_item(state->statement, "observed",
                    ast_join(AST_CLAUSE, "=", name, range->children[0]));
    return !has_error();
}

// Returns whether `left` = ... defines an argument of the declared family, as logit(θᵢ) = βxᵢ does.
static bool is_at_definition(const SideConditions *state, const AstNode *left) {
    const AstNode *distribution = ast_find_clause(state->statement, "distribution");
    bool is_link = left->kind == AST_CALL && left->count == 1 && find_inverse_link(left->text);
    const AstNode *name = is_link ? left->children[0] : left;
    return distribution && (name->kind == AST_INDEX || (is_link && name->kind == AST_NAME)) &&
           ast_contains_name(distribution, name->text) &&
           (is_link || parser_has_token_ahead(state->parser, "[")) && !is_at_set(state->parser) &&
           !parser_is_at(state->parser, "[");
}

static bool parse_definition(SideConditions *state, const AstNode *left) {
    state->parser->open_bracket_count++;
    const AstNode *value = parse_arithmetic(state->parser);
    state->parser->open_bracket_count--;
    if (value && left->kind == AST_CALL) {
        value = ast_create(AST_CALL, find_inverse_link(left->text), 1, &value, value, value);
        left = left->children[0];
    }
    if (value)
        add_clause_item(state->statement, "defined", ast_join(AST_CLAUSE, "=", left, value));
    return !has_error();
}

// Returns whether `a < x, y < b` is being read, which may or may not bound both names on both
// sides.
static bool is_split_chain(const AstNode *previous, const AstNode *left, const char *relation) {
    return ast_matches(previous, AST_OPERATOR, NULL) && *previous->text == '<' &&
           *relation == '<' && previous->children[0]->kind != AST_NAME &&
           previous->children[1]->kind == AST_NAME && left->kind == AST_NAME;
}

// chain = relation arithmetic {relation arithmetic}
static bool parse_chain(SideConditions *state, const AstNode *left) {
    Parser *parser = state->parser;
    if (is_split_chain(state->previous, left, parser_peek(parser, 0)->text))
        return set_error_at(left->start,
                            "This could bound both names on both sides, or each on one "
                            "side. Write `0 < a < 1, 0 < b < 1` or `a > 0, b < 1`.");
    int link_count = 0;
    for (; parser_is_at_any(parser, "< > <= >= !="); link_count++) {
        const char *relation = parser_consume(parser)->text;
        const AstNode *right = parse_arithmetic(parser);
        state->previous = create_binary(relation, left, right);
        if (!state->previous)
            return false;
        for (int k = 0; link_count == 0 && k < state->pending.count - 1; k++)
            add_clause_item(state->statement, "where",
                            create_binary(relation, state->pending.children[k], right));
        add_clause_item(state->statement, "where", state->previous);
        if (link_count == 0 && parser_is_at_any(parser, "< > <= >="))
            state->pending.children[state->pending.count - 1] = right;
        left = right;
    }
    state->previous = link_count == 1 ? state->previous : NULL;
    return true;
}

// condition = arithmetic [values | "in" range | chain]
static bool parse_side_condition(SideConditions *state) {
    Parser *parser = state->parser;
    // The names in a condition are followed by relations, which must not end it.
    parser->open_bracket_count++;
    const AstNode *left = parse_arithmetic(parser);
    parser->open_bracket_count--;
    bool has_adjective = state->subjects.count < 0;
    const AstNode *earlier =
        state->pending.count ? state->pending.children[state->pending.count - 1] : NULL;
    if (earlier && !is_declared_symbol(earlier))
        return set_error_at(earlier->start,
                            "`%s` could be a factor of the formula or the start of a condition. "
                            "Write `*` before a factor.",
                            ast_get_source(earlier));
    if (!ast_append(&state->pending, left))
        return false;
    if (parser_accept(parser, "=")) {
        if (state->pending.count > 1)
            return set_error_at(left->start, "Give each name its own values.");
        if (!(is_at_definition(state, left) ? parse_definition : parse_values)(state, left))
            return false;
    } else if (parser_accept(parser, "in")) {
        // The parameter space may be named first, as in θ ∈ Θ = (0, ∞).
        parser->next_index += parser_has_any_at(parser, 1, "=") ? 2 : 0;
        const AstNode *target = ast_find_item(state->statement, "targets");
        const AstNode *set = state->accepts_set && target && ast_equals(target, left)
                                 ? accept_scattered_set(parser)
                                 : NULL;
        const AstNode *range = set ? NULL : parse_range_node(parser);
        if (set)
            ast_add_clause(state->statement, "values", set);
        for (int k = 0; range && k < state->pending.count; k++)
            add_membership(state->statement, state->pending.children[k], range);
    } else if (parser_is_at_any(parser, RELATIONS)) {
        parse_chain(state, left);
    } else if (!has_adjective || (parser_is_at_any(parser, ", and") &&
                                  parser_has_any_at(parser, -2, "parameters constants"))) {
        return true;
    }
    apply_adjectives(state);
    return !has_error();
}

// Consumes `0 otherwise`, which a density implies.
static bool accept_zero_elsewhere(Parser *parser) {
    int length = string_is_one_of(parser_peek(parser, 0)->text, "0 zero");
    length += length && parser_has_any_at(parser, 1, ",");
    if (!length || !parser_has_any_at(parser, length, "otherwise elsewhere else"))
        return false;
    parser->next_index += length + 1;
    return true;
}

// Moves the range of the observation index out of the conditions, as the clause `sample`.
static void extract_index_range(AstNode *statement) {
    AstNode *clause = (AstNode *)ast_find_clause(statement, "where");
    int count = 0;
    for (int k = 0; clause && k < clause->count; k++) {
        const AstNode *item = clause->children[k];
        bool is_index =
            item->count == 2 && (ast_contains_name(item, "i") && item->kind != AST_CLAUSE
                                     ? ast_matches(item->children[0], AST_NAME, "i") ||
                                           ast_matches(item->children[1], AST_NAME, "i")
                                     : ast_matches(item->children[0], AST_NAME, "i") ||
                                           ast_matches(item->children[0], AST_NAME, "j"));
        if (is_index && item->kind == AST_CLAUSE &&
            ast_matches(item->children[1]->children[0], AST_NUMBER, "1") &&
            item->children[1]->children[1]->kind == AST_NUMBER)
            ast_add_clause(statement, "size", item->children[1]->children[1]);
        if (is_index)
            ast_append(statement, create_leaf(AST_CLAUSE, "sample", item));
        else
            clause->children[count++] = item;
    }
    if (clause)
        clause->count = count;
}

bool accept_independence(Parser *parser) {
    if (!parser_accept_any(parser, "iid IID ind indep independent independently"))
        return false;
    if (parser_has_any_at(parser, -1, "ind indep"))
        parser_accept(parser, ".");
    return true;
}

bool parse_side_conditions(Parser *parser, AstNode *statement, const AstNode *dummy) {
    SideConditions state = {parser, .statement = statement, .accepts_set = parser->in_density};
    parser->in_density = false;
    parser->in_formula = true;
    for (bool is_separated = true; !parser_is_at_end(parser) && !has_error();) {
        int start = parser_get_position(parser);
        if (parser_is_at(parser, "(") &&
            parser_has_in_brackets(parser, 0, RELATIONS " known independent iid")) {
            state.bracket_count += parser_accept(parser, "(");
        } else if (state.bracket_count && parser_accept(parser, ")")) {
            state.bracket_count--;
        } else if (accept_independence(parser)) {
            ast_append(statement, parser_create_node(parser, start, AST_CLAUSE, "sample"));
        } else if (!parser_accept_any(parser, ", ; : . for where with and if when whenever") &&
                   !accept_zero_elsewhere(parser) && !accept_description(&state)) {
            if (!is_separated || parser_is_at_any(parser, ") ] ~") ||
                token_is_keyword(parser_peek(parser, 0)))
                break;
            if (!state.pending.count && parser_has_any_at(parser, -1, ", ; and where with") &&
                is_at_left_side(*parser))
                parse_clause(parser, statement, "next", parse_keywordless_declaration);
            else
                is_separated = !parse_side_condition(&state);
            continue;
        }
        is_separated = true;
    }
    parser->in_formula = false;
    if (state.pending.count && !has_error() && parser_is_at_end(parser))
        return set_error_at(state.pending.children[0]->start,
                            "Expected the end of the statement, or a condition such as `x > 0` or "
                            "`k known`, but found `%s`.",
                            ast_get_source(state.pending.children[0]));
    if (!ast_matches(dummy, AST_NAME, "i") && !ast_matches(dummy, AST_NAME, "j"))
        extract_index_range(statement);
    return !has_error();
}
