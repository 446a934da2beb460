// R's d, p and q functions, as the queries pdf, cdf, sf and quantile on a family.
#include "syntax/expression_grammar.h"

#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "syntax/builtins.h"

#include <string.h>

enum { MAX_PARAMETERS = 3 };

// Each parameter has R's name, which is also one of the family's, and R's default or NULL.
typedef struct {
    const char *suffix, *family;
    struct {
        const char *name, *fallback;
    } parameters[MAX_PARAMETERS];
} RDistribution;

static const RDistribution distributions[] = {
    {"norm", "Normal", {{"mean", "0"}, {"sd", "1"}}},
    {"lnorm", "LogNormal", {{"meanlog", "0"}, {"sdlog", "1"}}},
    {"beta", "Beta", {{"shape1", NULL}, {"shape2", NULL}}},
    {"gamma", "Gamma", {{"shape", NULL}, {"rate", "1"}}},
    {"exp", "Exponential", {{"rate", "1"}}},
    {"chisq", "ChiSquare", {{"df", NULL}}},
    {"t", "StudentT", {{"df", NULL}}},
    {"f", "FisherF", {{"df1", NULL}, {"df2", NULL}}},
    {"unif", "Uniform", {{"min", "0"}, {"max", "1"}}},
    {"cauchy", "Cauchy", {{"location", "0"}, {"scale", "1"}}},
    {"logis", "Logistic", {{"location", "0"}, {"scale", "1"}}},
    {"weibull", "Weibull", {{"shape", NULL}, {"scale", "1"}}},
    {"binom", "Binomial", {{"size", NULL}, {"prob", NULL}}},
    {"pois", "Poisson", {{"lambda", NULL}}},
    {"geom", "Geometric", {{"prob", NULL}}},
    {"nbinom", "NegBinomial", {{"size", NULL}, {"prob", NULL}}},
    {"hyper", "Hypergeometric", {{"m", NULL}, {"n", NULL}, {"k", NULL}}},
};

typedef struct {
    const RDistribution *distribution;
    const char *names[1 + MAX_PARAMETERS]; // of the point or probability, and of the parameters
    const AstNode *values[1 + MAX_PARAMETERS];
    bool is_upper_tail, is_log;
} RCall;

static bool is_named_argument(const AstNode *argument) {
    return ast_matches(argument, AST_OPERATOR, "=") && argument->children[0]->kind == AST_NAME;
}

static bool assign_named_argument(RCall *r_call, const AstNode *call, const AstNode *argument) {
    const char *name = argument->children[0]->text;
    const AstNode *value = argument->children[1];
    if (string_is_one_of(name, *call->text == 'd' ? "log" : "log.p lower.tail")) {
        bool is_true = string_is_one_of(value->text, "TRUE T true");
        if (string_equals(name, "lower.tail"))
            r_call->is_upper_tail = !is_true;
        else
            r_call->is_log = is_true;
        return is_true || string_is_one_of(value->text, "FALSE F false") ||
               set_error_at(value->start, "`%s` must be TRUE or FALSE.", name);
    }
    if (string_equals(name, "scale") && string_equals(r_call->names[2], "rate") &&
        !r_call->values[2])
        r_call->names[2] = name;
    for (int k = 0; k <= MAX_PARAMETERS; k++) {
        if (string_equals(name, r_call->names[k]) && !r_call->values[k]) {
            r_call->values[k] = value;
            return true;
        }
    }
    return set_error_at(argument->start, "`%s` has no argument `%s`, or it is already determined.",
                        call->text, name);
}

// Matches named arguments first and positional ones to what remains, as R does.
static bool assign_arguments(RCall *r_call, const AstNode *call) {
    for (int k = 0; k < call->count; k++)
        if (is_named_argument(call->children[k]) &&
            !assign_named_argument(r_call, call, call->children[k]))
            return false;
    for (int k = 0, next = 0; k < call->count; k++) {
        if (is_named_argument(call->children[k]))
            continue;
        while (next <= MAX_PARAMETERS && r_call->values[next])
            next++;
        if (next > MAX_PARAMETERS || !r_call->names[next])
            return set_error_at(call->children[k]->start, "`%s` has too many arguments.",
                                call->text);
        r_call->values[next] = call->children[k];
    }
    for (int k = 0; k <= MAX_PARAMETERS && r_call->names[k]; k++) {
        const char *fallback = k ? r_call->distribution->parameters[k - 1].fallback : NULL;
        if (!r_call->values[k] && !fallback)
            return set_error_at(call->start, "`%s` needs its argument `%s`.", call->text,
                                r_call->names[k]);
        if (!r_call->values[k])
            r_call->values[k] = create_leaf(AST_NUMBER, fallback, call);
    }
    return true;
}

static const AstNode *create_call(const AstNode *origin, const char *name,
                                  const AstNode *argument) {
    return argument ? ast_create(AST_CALL, name, 1, &argument, origin, origin) : NULL;
}

static const AstNode *create_family_call(RCall *r_call, const AstNode *call) {
    // R counts the white and the black balls, where the family has the total and the marked ones.
    if (string_equals(r_call->distribution->suffix, "hyper")) {
        const AstNode *marked = r_call->values[1];
        r_call->values[1] = create_binary("+", marked, r_call->values[2]);
        r_call->values[2] = marked;
        memcpy(r_call->names + 1, (const char *[]){"total", "marked", "n"},
               3 * sizeof *r_call->names);
    }
    AstNode arguments = {0};
    for (int k = 1; k <= MAX_PARAMETERS && r_call->names[k]; k++)
        if (!ast_append(&arguments,
                        create_binary("=", create_leaf(AST_NAME, r_call->names[k], call),
                                      r_call->values[k])))
            return NULL;
    return ast_create(AST_CALL, r_call->distribution->family, arguments.count, arguments.children,
                      call, call);
}

// Returns whether `call` is a built-in function with its positional arguments, as pnorm(x) is.
static bool is_builtin_call(const AstNode *call) {
    Builtin builtin;
    for (int k = 0; k < call->count; k++)
        if (is_named_argument(call->children[k]))
            return false;
    return builtin_find(call->text, &builtin) && builtin.arity == call->count;
}

const AstNode *translate_r_call(const Parser *parser, const AstNode *call) {
    char prefix = *call->text;
    RCall r_call = {.names = {prefix == 'd' ? "x" : prefix == 'p' ? "q" : "p"}};
    for (int k = 0; strchr("dpq", prefix) && k < LENGTH(distributions); k++)
        if (string_equals(call->text + 1, distributions[k].suffix))
            r_call.distribution = &distributions[k];
    // With one argument, df(1 − x) is a product.
    if (!r_call.distribution || (call->count == 1 && !call->text[2]) || is_builtin_call(call) ||
        (call->count == 1 && parser_has_name(parser, NAME_DEFINED, call->text)))
        return call;
    for (int k = 0; k < MAX_PARAMETERS; k++)
        r_call.names[k + 1] = r_call.distribution->parameters[k].name;
    const AstNode *family =
        assign_arguments(&r_call, call) ? create_family_call(&r_call, call) : NULL;
    const AstNode *point = r_call.values[0];
    if (family && prefix == 'q' && r_call.is_log)
        point = create_call(call, "exp", point);
    if (family && prefix == 'q' && r_call.is_upper_tail)
        point = create_binary("-", create_leaf(AST_NUMBER, "1", call), point);
    if (!family || !point)
        return NULL;
    const char *query = prefix == 'd'          ? "pdf"
                        : prefix == 'q'        ? "quantile"
                        : r_call.is_upper_tail ? "sf"
                                               : "cdf";
    const AstNode *result =
        ast_create(AST_CALL, query, 2, (const AstNode *[]){family, point}, call, call);
    return r_call.is_log && prefix != 'q' ? create_call(call, "log", result) : result;
}
