#include "interp/indexed_sum.h"

#include "expr/traversal.h"
#include "interp/evaluate.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

enum { MAX_UNROLLED_TERMS = 10000 };

// The uses of the variable of a sum in its body.
typedef struct {
    const char *name;
    bool in_index;        // as in x[i] or x[i + 1]
    bool has_other_use;   // anywhere but as a whole index
    bool has_other_index; // the body has y[i] for a different variable, or another indexed sum
} IndexUsage;

// Returns the spelling of the name `node`. The lexer reads the j of y[j] as i.
static const char *get_spelling(const AstNode *node) {
    const char *source = ast_get_source(node);
    return string_equals(node->text, "i") && string_equals(source, "j") ? source : node->text;
}

static bool is_variable(const AstNode *node, const char *name) {
    return node->kind == AST_NAME && string_equals(get_spelling(node), name);
}

static void collect_usage(const AstNode *node, bool in_index, IndexUsage *usage) {
    if (node->kind == AST_INDEX && node->count == 1 &&
        is_variable(node->children[0], usage->name)) {
        usage->in_index = true;
        return;
    }
    usage->in_index |= in_index && is_variable(node, usage->name);
    usage->has_other_use |= is_variable(node, usage->name);
    usage->has_other_index |=
        has_observation_index(node) || (node->kind == AST_CALL && node->count == 4);
    // E[...] is a call, not an index.
    bool has_index = (node->kind == AST_INDEX && !string_is_one_of(node->text, "E P Pr Var")) ||
                     ast_matches(node, AST_OPERATOR, "[");
    for (int k = 0; k < node->count; k++)
        collect_usage(node->children[k],
                      in_index || (has_index && (k > 0 || node->kind == AST_INDEX)), usage);
}

static IndexUsage find_usage(const AstNode *call) {
    IndexUsage usage = {.name = call->children[1]->text};
    collect_usage(call->children[0], false, &usage);
    return usage;
}

bool is_indexed_sum(const AstNode *node) {
    return node->kind == AST_CALL && string_is_one_of(node->text, "sum prod") && node->count == 4 &&
           node->children[1]->kind == AST_NAME && find_usage(node).in_index;
}

Expr check_no_row_index(const AstNode *call, Expr value) {
    if (!value || !(value->flags & CONTAINS_INDEXED) || !string_equals(call->text, "sum") ||
        !ast_matches(call->children[1], AST_NAME, "i"))
        return value;
    Expr sample = ex_find_first_indexed(value);
    return set_error("In a sum over `i`, write each sample with its index, as in `%s[i]`.",
                     sample->kind == EX_SYMBOL ? sample->name : "y");
}

// Returns a copy of `node` in which the variable `name` is a leaf of this `kind` and `text`.
static const AstNode *replace_variable(const AstNode *node, const char *name, AstKind kind,
                                       const char *text) {
    AstNode *copy = COPY(node);
    if (is_variable(node, name)) {
        copy->kind = kind;
        copy->text = text;
    }
    // An inner sum over the same name has its own variable.
    bool is_shadowed =
        node->kind == AST_CALL && node->count == 4 && is_variable(node->children[1], name);
    copy->children = COPY_ARRAY(node->children, node->count, 1);
    for (int k = is_shadowed ? 2 : 0; k < node->count; k++)
        copy->children[k] = replace_variable(node->children[k], name, kind, text);
    return copy;
}

static Expr evaluate_statistic_of(Context *context, const AstNode *call, const char *name,
                                  const AstNode *body, const NameBinding *variables) {
    return evaluate_with_bindings(context, ast_create(AST_CALL, name, 1, &body, call, call),
                                  variables);
}

// Returns the statistic of `call` if it is over all rows of a sample or a list, otherwise NULL.
static Expr evaluate_whole_sample(Context *context, const AstNode *call, Expr hi,
                                  const NameBinding *variables) {
    const Model *model = context->state.model;
    const AstNode *body =
        replace_variable(call->children[0], call->children[1]->text, AST_NAME, "i");
    Expr row = evaluate_with_bindings(context, body, variables);
    if (!row || !(row->flags & CONTAINS_INDEXED) || ex_is_call(row, FN_LIST) ||
        ex_is_condition(row))
        return NULL;
    Expr size = evaluate_statistic_of(context, call, "count", body, variables);
    // A sample that is not in a model has the size n.
    bool is_undeclared = model->likelihood_count == 0 && hi == ex_symbol("n");
    if (!size || !(is_undeclared || model_bind_data(model, size) == model_bind_data(model, hi)))
        return NULL;
    Expr value = evaluate_statistic_of(context, call, call->text, body, variables);
    return is_undeclared ? ex_substitute(value, size, hi) : value;
}

static Expr unroll_terms(Context *context, const AstNode *call, long first, long last,
                         const NameBinding *variables) {
    if (last - first >= MAX_UNROLLED_TERMS)
        return set_limit_error("A sum over part of a sample may have at most %d terms.",
                               MAX_UNROLLED_TERMS);
    ExprList terms = {0};
    for (long k = first; k <= last && !has_error(); k++) {
        const AstNode *term = replace_variable(call->children[0], call->children[1]->text,
                                               AST_NUMBER, string_format("%ld", k));
        exprs_add(&terms, evaluate_scalar(context, term, variables));
    }
    return has_error()                        ? NULL
           : string_equals(call->text, "sum") ? ex_add_list(terms)
                                              : ex_mul_list(terms);
}

Expr evaluate_indexed_sum(Context *context, const AstNode *call, const NameBinding *variables) {
    const Model *model = context->state.model;
    IndexUsage usage = find_usage(call);
    Expr lo = evaluate_scalar(context, call->children[2], variables);
    Expr hi = lo ? evaluate_scalar(context, call->children[3], variables) : NULL;
    long first = 0, last = 0;
    if (!hi)
        return NULL;
    bool has_numeric_limits = ex_to_long(model_bind_data(model, lo), &first) &&
                              ex_to_long(model_bind_data(model, hi), &last);
    Expr value = ex_is_one(lo) && !usage.has_other_use && !usage.has_other_index
                     ? evaluate_whole_sample(context, call, hi, variables)
                     : NULL;
    if (value || !error_recover_from(has_numeric_limits ? ERRORS_REJECTED : ERROR_NONE))
        return value;
    if (has_numeric_limits)
        return unroll_terms(context, call, first, last, variables);
    set_unable_error("With symbolic limits, `%s` must run from 1 to the sample size and be used "
                     "only as an index.",
                     usage.name);
    return set_error_hint("Give the limits as numbers, or observe the data first.");
}
