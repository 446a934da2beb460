#include "interp/statistics.h"

#include "algebra/sample.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "expr/evaluate.h"
#include "expr/rational.h"
#include "interp/evaluate.h"
#include "interp/query_target.h"
#include "model/plates.h"
#include "query/query.h"
#include "runtime/budget.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <string.h>

typedef enum {
    STAT_SUM,
    STAT_PRODUCT,
    STAT_COUNT,
    STAT_MEAN,
    STAT_VARIANCE,
    STAT_SD,
    STAT_MIN,
    STAT_MAX,
    STAT_NONE
} SampleStatistic;

static SampleStatistic find_statistic(const char *name) {
    static const char *const names[] = {"sum", "prod", "count", "mean", "var", "sd", "min", "max"};
    SampleStatistic statistic = STAT_SUM;
    while (statistic < STAT_NONE && !string_equals(names[statistic], name))
        statistic++;
    return statistic;
}

bool is_statistic_call(const AstNode *node) {
    return node->kind == AST_CALL && node->count == 1 && find_statistic(node->text) != STAT_NONE;
}

// Converts a condition to its indicator, so that mean(y > 0) is a proportion.
static Expr convert_condition_to_number(Expr e) {
    return ex_is_condition(e) ? create_indicator(e) : e;
}

// Adds `term` to `total`; neither need be in lowest terms. Decimals soon share a denominator, and
// then need no gcd.
static void add_unreduced(mpq_t total, const mpq_t term, mpz_t scratch) {
    if (!mpz_divisible_p(mpq_denref(total), mpq_denref(term))) {
        mpz_gcd(scratch, mpq_denref(total), mpq_denref(term));
        mpz_divexact(scratch, mpq_denref(term), scratch);
        mpz_mul(mpq_numref(total), mpq_numref(total), scratch);
        mpz_mul(mpq_denref(total), mpq_denref(total), scratch);
    }
    mpz_divexact(scratch, mpq_denref(total), mpq_denref(term));
    mpz_addmul(mpq_numref(total), mpq_numref(term), scratch);
}

// Returns Σ `first`·`second`, or Σ `first` if `second` is NULL, without building a node for each
// term. Returns NULL unless all are fractions and the sum stays short, as one of decimals does.
static Expr sum_short_fractions(int count, const Expr *first, const Expr *second) {
    enum { MAX_SUM_LIMBS = 4096 / GMP_NUMB_BITS };
    mpq_t total, product;
    mpz_t scratch;
    mpq_inits(total, product, NULL);
    mpz_init(scratch);
    int k = 0;
    for (; k < count && first[k]->kind == EX_NUMBER && (!second || second[k]->kind == EX_NUMBER) &&
           mpz_size(mpq_numref(total)) <= MAX_SUM_LIMBS &&
           mpz_size(mpq_denref(total)) <= MAX_SUM_LIMBS && budget_consume(0);
         k++) {
        mpq_srcptr term = EX_GET_RATIONAL(first[k]);
        if (second) {
            mpq_srcptr factor = EX_GET_RATIONAL(second[k]);
            mpz_mul(mpq_numref(product), mpq_numref(term), mpq_numref(factor));
            mpz_mul(mpq_denref(product), mpq_denref(term), mpq_denref(factor));
        }
        add_unreduced(total, second ? product : term, scratch);
    }
    mpq_clear(product);
    mpz_clear(scratch);
    if (k < count) {
        mpq_clear(total);
        return NULL;
    }
    mpq_canonicalize(total);
    return ex_consume_rational(total);
}

// Returns `combine` of `items`. It is applied to each half first, since an exact result may grow by
// a few digits with every item, which would make one pass quadratic.
static Expr combine_by_halves(Expr (*combine)(int count, const Expr *items), int count,
                              const Expr *items) {
    enum { MAX_SEQUENTIAL_ITEMS = 256 };
    if (count <= MAX_SEQUENTIAL_ITEMS || items[0]->kind != EX_NUMBER)
        return combine(count, items);
    int half = count / 2;
    Expr first = combine_by_halves(combine, half, items);
    return combine(2, (Expr[]){first, combine_by_halves(combine, count - half, items + half)});
}

static Expr compute_array_sum(int count, const Expr *items) {
    Expr total = sum_short_fractions(count, items, NULL);
    return total ? total : combine_by_halves(ex_add_all, count, items);
}

static Expr compute_array_mean(int count, const Expr *items) {
    return ex_div(compute_array_sum(count, items), ex_int(count));
}

static Expr compute_array_covariance(int count, const Expr *first, const Expr *second) {
    if (count < 2)
        return set_error("A sample variance or covariance needs at least two values.");
    Expr first_mean = compute_array_mean(count, first);
    Expr second_mean = compute_array_mean(count, second);
    Expr total = sum_short_fractions(count, first, second);
    if (total)
        return ex_div(ex_sub(total, ex_mul(ex_int(count), ex_mul(first_mean, second_mean))),
                      ex_int(count - 1));
    ExprList products = {0};
    for (int k = 0; k < count && !has_error(); k++)
        exprs_add(&products, ex_mul(ex_sub(first[k], first_mean), ex_sub(second[k], second_mean)));
    return ex_div(ex_add_list(products), ex_int(count - 1));
}

static Expr compute_list_covariance(Expr first, Expr second) {
    if (!ex_is_call(first, FN_LIST) || !ex_is_call(second, FN_LIST) ||
        first->count != second->count)
        return set_error("This needs two lists of the same length.");
    for (int k = 0; k < first->count; k++)
        if (isnan(ex_evaluate(first->args[k]) + ex_evaluate(second->args[k])) ||
            ex_is_condition(first->args[k]) || ex_is_condition(second->args[k]))
            return set_error("This needs two lists of numbers.");
    return compute_array_covariance(first->count, first->args, second->args);
}

Expr compute_list_association(Expr first, Expr second, bool is_correlation) {
    Expr covariance = compute_list_covariance(first, second);
    if (!covariance || !is_correlation)
        return covariance;
    Expr product =
        ex_mul(compute_list_covariance(first, first), compute_list_covariance(second, second));
    if (ex_is_zero(product))
        return set_undefined_error(
            "One of the lists has zero variance, so the correlation is undefined.");
    return product ? ex_div(covariance, ex_sqrt(product)) : NULL;
}

static Expr compute_list_statistic(SampleStatistic statistic, Expr list) {
    ExprList items = {0};
    for (int k = 0; k < list->count; k++) {
        if (ex_is_call(list->args[k], FN_LIST))
            return set_error("This needs a list of numbers, not a list of lists.");
        exprs_add(&items, convert_condition_to_number(list->args[k]));
    }
    if (statistic == STAT_COUNT && !(items.count && ex_is_condition(list->args[0])))
        return ex_int(items.count);
    if (!items.count && statistic > STAT_COUNT)
        return set_error("The list is empty.");
    switch (statistic) {
    case STAT_PRODUCT:
        return combine_by_halves(ex_mul_all, items.count, items.items);
    case STAT_MEAN:
        return compute_array_mean(items.count, items.items);
    case STAT_VARIANCE:
        return compute_array_covariance(items.count, items.items, items.items);
    case STAT_SD:
        return ex_sqrt(compute_list_statistic(STAT_VARIANCE, list));
    case STAT_MIN:
    case STAT_MAX:
        return items.count == 1
                   ? items.items[0]
                   : ex_call(statistic == STAT_MIN ? FN_MIN : FN_MAX, items.count, items.items);
    default:
        return compute_array_sum(items.count, items.items);
    }
}

// For a `body` with no explicit index, converts data symbols and undefined non-Greek symbols to
// indexed symbols.
static Expr index_sample_symbols(const Context *context, Expr body, const NameBinding *variables) {
    ExprList symbols = ex_find_symbols(body);
    for (int k = 0; k < symbols.count; k++) {
        Expr symbol = symbols.items[k];
        const char *name = symbol->name;
        if (ex_is_indexed(symbol) || symbol != ex_symbol(name) || binding_find(variables, name))
            continue;
        const Likelihood *likelihood = model_find_likelihood(context->state.model, name);
        if (strpbrk(name, "[("))
            continue; // one observation, such as y[1] or new(y)
        if (likelihood ||
            (!resolve_name(context, name) && (!is_greek_name(name) || symbols.count == 1)))
            body = ex_substitute(body, symbol, ex_indexed_symbol(name));
    }
    return body;
}

// Returns the number of rows. Sets an error and returns NULL if `body` mixes two samples.
static Expr infer_sample_size(const Context *context, Expr body) {
    const Model *model = context->state.model;
    ExprList symbols = ex_find_symbols(body);
    const Likelihood *owner = NULL;
    Expr first = NULL;
    for (int k = 0; k < symbols.count; k++) {
        if (!ex_is_indexed(symbols.items[k]))
            continue;
        const Likelihood *likelihood = query_find_replicate(context->query, symbols.items[k]);
        likelihood = likelihood ? likelihood : model_find_likelihood(model, symbols.items[k]->name);
        if (likelihood && owner && likelihood != owner)
            return set_error(
                "$%m$ and $%m$ belong to different samples, so their rows cannot be paired.", first,
                symbols.items[k]);
        if (!first || (likelihood && !owner))
            first = symbols.items[k];
        owner = likelihood ? likelihood : owner;
    }
    return owner && ex_is_indexed(owner->variable) ? owner->size
                                                   : ex_call1(FN_COUNT, first ? first : body);
}

static Expr build_sample_variance(Expr body, Expr size, const Assumptions *assumptions) {
    Expr total = build_sample_sum(body, size, assumptions);
    // Powers of the data are summed exactly; other expressions are centred first to avoid
    // cancellation.
    Expr squares = ex_is_indexed(body)
                       ? ex_sub(build_sample_sum(ex_powi(body, 2), size, assumptions),
                                ex_div(ex_powi(total, 2), size))
                       : ex_call1(FN_SUM, ex_powi(ex_sub(body, ex_div(total, size)), 2));
    return ex_div(squares, ex_sub(size, ex_int(1)));
}

static Expr build_sample_statistic(SampleStatistic statistic, Expr body, Expr size,
                                   const Assumptions *assumptions) {
    if (statistic == STAT_COUNT && !ex_is_condition(body))
        return size;
    body = convert_condition_to_number(body);
    switch (statistic) {
    case STAT_PRODUCT:
        if (!is_positive(body, assumptions))
            return set_unable_error(
                "`prod` of a sample needs terms that are known to be positive.");
        return ex_exp(build_sample_sum(build_expanded_log(body, assumptions), size, assumptions));
    case STAT_MEAN:
        return ex_div(build_sample_sum(body, size, assumptions), size);
    case STAT_VARIANCE:
        return build_sample_variance(body, size, assumptions);
    case STAT_SD:
        return ex_sqrt(build_sample_variance(body, size, assumptions));
    case STAT_MIN:
    case STAT_MAX:
        return ex_call1(statistic == STAT_MIN ? FN_SAMPLE_MIN : FN_SAMPLE_MAX, body);
    default:
        return build_sample_sum(body, size, assumptions);
    }
}

Expr evaluate_statistic(Context *context, const AstNode *call, const NameBinding *variables) {
    SampleStatistic statistic = find_statistic(call->text);
    const AstNode *argument = call->children[0];
    Expr body = evaluate_with_bindings(context, argument, variables);
    if (!body)
        return NULL;
    ExprList elements = string_is_one_of(call->text, "sum min max") && argument->kind == AST_NAME &&
                                body == ex_symbol(argument->text)
                            ? model_find_numbered_parameters(context->state.model, argument->text)
                            : (ExprList){0};
    body = elements.count > 0 ? exprs_to_expr(elements) : body;
    if (ex_is_call(body, FN_LIST))
        return compute_list_statistic(statistic, body);
    if (!ast_contains_node(argument, has_observation_index))
        body = index_sample_symbols(context, body, variables);
    if (!(body->flags & CONTAINS_INDEXED)) {
        set_error_at(argument->start, "`%s` needs a list or a sample, and `%s` is a single value.",
                     call->text, ast_get_source(argument));
        return set_error_hint("A list goes in square brackets, as in `%s([1, 2, 3])`.", call->text);
    }
    const Model *model = context->state.model;
    Expr size = infer_sample_size(context, body);
    return size ? build_sample_statistic(statistic, body, size, model->assumptions) : NULL;
}

// Returns the element of the list or column `numbers` at the zero-based `rank` in ascending order.
static Expr select_order_statistic(Expr numbers, size_t rank) {
    if (numbers->kind != EX_COLUMN)
        return sort_constants(numbers->count, numbers->args)[rank];
    const Column *column = numbers->column;
    double *values =
        memcpy(NEW_DOUBLES(column->count), column->values, column->count * sizeof *column->values);
    return ex_shortest_decimal(gsl_stats_select(values, 1, column->count, rank));
}

static Expr map_quantile(Expr p, void *numbers) {
    return compute_list_quantile(numbers, p);
}

Expr compute_list_quantile(Expr numbers, Expr p) {
    if (ex_is_call(p, FN_LIST))
        return ex_map_args(p, map_quantile, (void *)numbers);
    size_t count = numbers->kind == EX_COLUMN ? numbers->column->count : (size_t)numbers->count;
    if (count == 0 || !(ex_evaluate(p) >= 0 && ex_evaluate(p) <= 1))
        return set_error("This needs a list of numbers, and a probability between 0 and 1.");
    Expr index = ex_mul(p, ex_int((long)count - 1));
    size_t lower_index = (size_t)ex_evaluate(index);
    Expr low = select_order_statistic(numbers, lower_index),
         high = select_order_statistic(numbers, lower_index + (lower_index + 1 < count));
    return ex_add(low, ex_mul(ex_sub(index, ex_int((long)lower_index)), ex_sub(high, low)));
}
