// Tests whether adding parentheses to an incorrect answer makes it correct.
#include "tutor/grading/mistake_search.h"

#include "runtime/budget.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "tutor/grading/equivalence.h"

enum { MAX_OPERANDS = 16, MAX_CANDIDATES = 200, SEARCH_BUDGET = 30000 };

// A maximal sequence of operands and binary operators with no parentheses around any part.
typedef struct {
    const AstNode *root;
    int count;
    const AstNode *operands[MAX_OPERANDS];
    const char *operators[MAX_OPERANDS]; // operators[k] precedes operands[k]
} OperatorChain;

// A pair of parentheses around the operands with indices from `first` to `last`.
typedef struct {
    int first, last;
} Group;

static int get_precedence(const char *symbol) {
    return string_is_one_of(symbol, "+ -")   ? 1
           : string_is_one_of(symbol, "* /") ? 2
           : string_equals(symbol, "^")      ? 3
                                             : 0;
}

static bool is_arithmetic_node(const AstNode *node) {
    return node->kind == AST_OPERATOR && get_precedence(node->text);
}

// Appends the operands of `node` to `chain`. Returns false if there are too many.
static bool flatten_chain(OperatorChain *chain, const AstNode *node, const char *preceding) {
    bool is_open = is_arithmetic_node(node) && (node == chain->root || !node->parenthesized);
    if (is_open && node->count == 2)
        return flatten_chain(chain, node->children[0], preceding) &&
               flatten_chain(chain, node->children[1], node->text);
    // A leading −a is read as 0 − a, so that a group can start after the sign.
    if (is_open && !chain->count)
        return flatten_chain(chain, ast_create(AST_NUMBER, "0", 0, NULL, node, node), NULL) &&
               flatten_chain(chain, node->children[0], "-");
    if (chain->count == MAX_OPERANDS)
        return false;
    chain->operators[chain->count] = preceding;
    chain->operands[chain->count++] = node;
    return true;
}

static bool is_inside_group(Group group, Group span, int operator_index) {
    bool is_whole_span = group.first <= span.first && group.last >= span.last;
    return !is_whole_span && operator_index > group.first && operator_index <= group.last;
}

// Returns the tree of the operands in `span`, with parentheses around each of the two `groups`.
static const AstNode *build_chain(const OperatorChain *chain, Group span, const Group *groups) {
    int split = 0;
    for (int k = span.first + 1; k <= span.last; k++) {
        int precedence = get_precedence(chain->operators[k]);
        // Only ^ associates to the right.
        if (!is_inside_group(groups[0], span, k) && !is_inside_group(groups[1], span, k) &&
            (!split || precedence + string_equals(chain->operators[k], "^") <=
                           get_precedence(chain->operators[split])))
            split = k;
    }
    if (!split)
        return chain->operands[span.first];
    return ast_join(AST_OPERATOR, chain->operators[split],
                    build_chain(chain, (Group){span.first, split - 1}, groups),
                    build_chain(chain, (Group){split, span.last}, groups));
}

const AstNode *replace_subtrees(const AstNode *node, const AstNode *from, const AstNode *to) {
    if (ast_equals(node, from))
        return to;
    for (int k = 0; k < node->count; k++)
        node = ast_replace_child(node, k, replace_subtrees(node->children[k], from, to));
    return node;
}

// Returns true if parentheses around `group` change the value: an operator beside it binds at least
// as tightly as one inside it, and is not associative with it.
static bool is_significant(const OperatorChain *chain, Group group) {
    const char *before = group.first ? chain->operators[group.first] : "+";
    const char *after = group.last + 1 < chain->count ? chain->operators[group.last + 1] : "+";
    // Moving a power into an exponent is implausible, and gives numbers too large to compare.
    for (int k = group.first + 1; string_equals(before, "^") && k <= group.last; k++)
        if (string_equals(chain->operators[k], "^"))
            return false;
    for (int k = group.first + 1; k <= group.last; k++) {
        int precedence = get_precedence(chain->operators[k]);
        if (get_precedence(before) + string_is_one_of(before, "- /") > precedence ||
            get_precedence(after) + string_equals(after, "^") > precedence)
            return true;
    }
    return false;
}

typedef struct {
    MistakeSearch *search;
    int pair_count; // the number of pairs of parentheses to add: 1 or 2
    int candidate_count;
} Regrouping;

static void try_groups(Regrouping *regrouping, const OperatorChain *chain, const Group *groups) {
    MistakeSearch *search = regrouping->search;
    if (search->found[MISTAKE_PARENTHESES] || regrouping->candidate_count++ >= MAX_CANDIDATES ||
        !discard_optional_error())
        return;
    const AstNode *regrouped = build_chain(chain, (Group){0, chain->count - 1}, groups);
    Answer answer = *search->answer;
    answer.node = regrouped ? replace_subtrees(answer.node, chain->root, regrouped) : NULL;
    if (!answer.node || !answer_evaluate(&answer) ||
        match_answer(&answer, NO_ROUNDING).truth != YES)
        return;
    bool is_exponent = groups[0].first && string_equals(chain->operators[groups[0].first], "^");
    search->found[MISTAKE_PARENTHESES] = format_message(
        is_exponent
            ? "An exponent needs brackets: `x^1/2` is half of `x`, and `x^(1/2)` is its root."
            : "Brackets are missing: `a/b+c` divides by `b` alone, and `a/(b+c)` by the sum.");
}

static void regroup_chain(Regrouping *regrouping, const OperatorChain *chain) {
    Group *groups = NULL;
    int count = 0;
    for (int first = 0; first < chain->count; first++)
        for (int last = first + 1; last < chain->count; last++)
            if (is_significant(chain, (Group){first, last}))
                APPEND(groups, count, (Group){first, last});
    for (int k = 0; k < count; k++)
        for (int j = k; j < (regrouping->pair_count == 1 ? k + 1 : count); j++)
            if (regrouping->pair_count == 1 || groups[j].first > groups[k].last)
                try_groups(regrouping, chain, (Group[]){groups[k], groups[j]});
}

static void regroup_node(Regrouping *regrouping, const AstNode *node) {
    OperatorChain chain = {.root = node};
    bool is_chain = is_arithmetic_node(node) && flatten_chain(&chain, node, NULL);
    if (is_chain)
        regroup_chain(regrouping, &chain);
    for (int k = 0; k < (is_chain ? chain.count : node->count); k++)
        regroup_node(regrouping, is_chain ? chain.operands[k] : node->children[k]);
}

void try_parentheses(MistakeSearch *search) {
    Regrouping regrouping = {.search = search};
    const Answer *answer = search->answer;
    // Parentheses around an indicator would remove the support that it states.
    if (answer->dist && answer->form != ANSWER_DISTRIBUTION &&
        are_supports_equivalent(search->key->dist, answer->dist) == NO)
        return;
    long outer_limit = budget_begin_attempt(SEARCH_BUDGET);
    // Each candidate would evaluate any query again.
    while (!answer->query && search->min_digits != NO_ROUNDING && regrouping.pair_count++ < 2)
        regroup_node(&regrouping, answer->node);
    budget_end_attempt(outer_limit);
}
