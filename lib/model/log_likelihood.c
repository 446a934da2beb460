// Computes the log-likelihood of all the data and the condition that they impose on the parameters.

#include "algebra/collect.h"
#include "algebra/sample.h"
#include "algebra/sign.h"
#include "algebra/simplify.h"
#include "distribution/censoring.h"
#include "expr/evaluate.h"
#include "model/plates.h"
#include "model/summaries.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"

enum { MAX_EXACT_CONSTANT_SIZE = 80, MAX_ROWWISE_ROWS = 5000 };
// From this many censored rows, their terms are one sum over columns. With several parameters
// the bound is lower, because the proof of propriety is slow on separate terms.
enum { MIN_JOINT_STACKED_ROWS = 4, MIN_STACKED_ROWS = 8 };
// A censored sample's log-likelihood with more nodes than this has terms that do not combine.
enum { MAX_EXTENDED_SIZE = 20 };

// Returns the parameters of `likelihood` that have priors, or all of them if none has one.
static ExprList get_unknown_parameters(const Model *model, const Likelihood *likelihood) {
    ExprList unknowns = {0};
    for (int k = 0; k < likelihood->parameters.count; k++)
        if (model_find_prior(model, likelihood->parameters.items[k]))
            exprs_add(&unknowns, likelihood->parameters.items[k]);
    return unknowns.count ? unknowns : likelihood->parameters;
}

static Expr build_sample_extremum(Function function, Expr e) {
    return e->flags & CONTAINS_INDEXED ? ex_call1(function, e) : e;
}

// Returns the condition that `low` is below `high` in every row, such as max(y) ≤ θ.
static Expr build_all_rows_condition(Expr low, Expr high, bool or_equal,
                                     const Likelihood *likelihood) {
    ExprList parameters = likelihood->parameters;
    const Assumptions *assumptions = likelihood->dist->assumptions;
    if (ex_is_infinite(low) || ex_is_infinite(high) ||
        (!ex_contains_any(low, parameters) && !ex_contains_any(high, parameters)))
        return ex_bool(true);
    Function order = or_equal ? FN_LESS_EQUAL : FN_LESS;
    Expr parametric_side = ex_contains_any(low, parameters) ? low : high;
    if (!(parametric_side->flags & CONTAINS_INDEXED))
        return ex_call2(order, build_sample_extremum(FN_SAMPLE_MAX, low),
                        build_sample_extremum(FN_SAMPLE_MIN, high));
    Expr difference = ex_sub(high, low), slope = NULL, intercept = NULL;
    for (int k = 0; k < parameters.count; k++) {
        Expr parameter = parameters.items[k];
        if (ex_is_indexed(parameter) ||
            !match_linear(difference, parameter, assumptions, &slope, &intercept) ||
            ex_contains_any(slope, parameters) || ex_contains_any(intercept, parameters))
            continue;
        Expr bound = ex_div(ex_neg(intercept), slope);
        if (is_positive(slope, assumptions))
            return ex_call2(order, build_sample_extremum(FN_SAMPLE_MAX, bound), parameter);
        if (is_negative(slope, assumptions))
            return ex_call2(order, parameter, build_sample_extremum(FN_SAMPLE_MIN, bound));
    }
    return ex_call2(order, ex_int(0), build_sample_extremum(FN_SAMPLE_MIN, difference));
}

static Expr build_range_condition(Expr value, Range range, const Likelihood *likelihood,
                                  const Batch *batch) {
    value = batch_substitute(batch, value);
    range = batch_substitute_range(batch, range);
    return ex_and(build_all_rows_condition(range.lo, value, range.includes_lo, likelihood),
                  build_all_rows_condition(value, range.hi, range.includes_hi, likelihood));
}

// Returns the condition that `value` is an integer in every row, as N/2 is only for even N.
static Expr build_integer_condition(Expr value, const Likelihood *likelihood, const Batch *batch) {
    if (is_integer_valued(value, likelihood->dist->assumptions) ||
        !ex_contains_any(value, likelihood->parameters))
        return ex_bool(true);
    value = batch_substitute(batch, value);
    Expr fraction = ex_sub(value, ex_call1(FN_FLOOR, value));
    return ex_equal(build_sample_extremum(FN_SAMPLE_MAX, fraction), ex_int(0));
}

// Returns the constraints on the family's arguments that the parameter ranges do not already imply.
static Expr build_argument_condition(const Likelihood *likelihood, const Batch *batch) {
    Expr condition = ex_bool(true);
    for (int k = 0; k < likelihood->constraints.count; k++) {
        Expr value = likelihood->constraints.items[k].value;
        Range range = likelihood->constraints.items[k].range;
        if (range.is_integer)
            condition = ex_and(condition, build_integer_condition(value, likelihood, batch));
        range = make_closed_range(range.lo, range.hi);
        if (!is_proved(range_to_condition(range, value), likelihood->dist->assumptions))
            condition = ex_and(condition, build_range_condition(value, range, likelihood, batch));
    }
    return condition;
}

static LogLikelihood sum_loglik_over_rows(const Likelihood *likelihood, const Batch *batch,
                                          Expr size, ExprList unknowns) {
    const Distribution *dist = likelihood->dist;
    Expr body = batch_substitute(batch, build_expanded_log(dist->density, dist->assumptions));
    LogLikelihood loglik = {body, build_argument_condition(likelihood, batch), .is_complete = true};
    if (ex_is_valid(body) && (!ex_is_one(size) || body->flags & CONTAINS_INDEXED))
        loglik.log_likelihood = build_sample_sum_for(body, size, unknowns, dist->assumptions);
    for (int k = 0; k < dist->dimension; k++) {
        Variable y = dist->variables[k];
        loglik.support =
            ex_and(loglik.support, build_range_condition(y.symbol, y.range, likelihood, batch));
    }
    return loglik;
}

static LogLikelihood report_insufficient_summary(Expr residual, ExprList unknowns) {
    ExprList missing = find_sample_statistics(residual);
    const Message *list = NULL;
    bool reduces = true;
    for (int k = 0; k < missing.count; k++) {
        list = message_join(list, " and ", format_message("$%m$", missing.items[k]));
        reduces &= !ex_contains_any(missing.items[k], unknowns);
    }
    if (reduces) {
        set_error("These summaries are not sufficient: the likelihood also depends on %p.", list);
        set_error_hint("Give that too, or the values themselves.");
    } else {
        set_error(
            "Summaries are not sufficient for this model: its likelihood depends on every value.");
        set_error_hint("Give the values themselves, as in `observe 3 1 4`.");
    }
    return (LogLikelihood){0};
}

static LogLikelihood compute_summary_loglik(const Model *model, const Likelihood *likelihood,
                                            const Batch *batch) {
    Batch symbolic = *batch;
    symbolic.constants = exprs_copy_and_add(batch->constants, likelihood->variable);
    symbolic.values =
        exprs_copy_and_add(batch->values, ex_indexed_symbol(likelihood->variable->name));
    LogLikelihood loglik = sum_loglik_over_rows(likelihood, &symbolic, ex_int((long)batch->rows),
                                                likelihood->parameters);
    ExprList unknowns = get_unknown_parameters(model, likelihood);
    loglik.support = summary_substitute(batch, loglik.support);
    Expr total = loglik.log_likelihood = summary_substitute(batch, loglik.log_likelihood);
    if (!ex_is_valid(total) || !((total->flags | loglik.support->flags) & CONTAINS_REDUCTION))
        return loglik;
    LinearCombination sum = collect_coefficients(total, unknowns, likelihood->dist->assumptions);
    if (sum.constant->flags & CONTAINS_REDUCTION) {
        sum.constant = ex_int(0);
        loglik.is_complete = false;
    }
    loglik.log_likelihood = combination_to_expr(sum);
    Expr both = ex_list(2, (Expr[]){loglik.log_likelihood, loglik.support});
    return both->flags & CONTAINS_REDUCTION ? report_insufficient_summary(both, unknowns) : loglik;
}

static LogLikelihood compute_censored_loglik(const Likelihood *likelihood, const Batch *batch) {
    Expr feasibility = NULL;
    Expr probability = compute_interval_probability(likelihood->dist, batch->region, &feasibility);
    const Assumptions *assumptions = assumptions_add(likelihood->dist->assumptions, feasibility);
    Expr log_probability = batch_substitute(batch, build_expanded_log(probability, assumptions));
    Expr support = build_argument_condition(likelihood, batch);
    if (ex_contains_any(feasibility, likelihood->parameters))
        support = ex_and(batch_substitute(batch, feasibility), support);
    return (LogLikelihood){ex_mul(ex_int((long)batch->rows), log_probability), support,
                           .is_complete = true};
}

// Returns the log-likelihood of the `stacked` censored rows as a sum over their columns. It is NULL
// if a row constrains the parameters, or has a probability with no closed form.
static LogLikelihood compute_stacked_loglik(const Likelihood *likelihood, const Batch *stacked) {
    Expr feasibility = NULL;
    const Distribution *dist = likelihood->dist;
    Expr probability = compute_interval_probability(dist, stacked->region, &feasibility);
    if (!ex_is_valid(probability) || probability->flags & CONTAINS_INTEGRAL ||
        ex_contains_any(feasibility, likelihood->parameters))
        return (LogLikelihood){0};
    Expr body = batch_substitute(stacked, build_expanded_log(probability, dist->assumptions));
    Expr total = build_sample_sum_for(body, ex_int((long)stacked->rows), likelihood->parameters,
                                      dist->assumptions);
    return (LogLikelihood){ex_is_valid(total) ? evaluate_reductions(total) : NULL,
                           evaluate_reductions(build_argument_condition(likelihood, stacked)),
                           .is_complete = true};
}

static bool is_defined_loglik(Expr log_likelihood) {
    unsigned flags = CONTAINS_INFINITY | CONTAINS_INTEGRAL;
    return log_likelihood && ex_is_valid(log_likelihood) &&
           (log_likelihood->flags & flags) != CONTAINS_INFINITY;
}

// Takes the log after substituting each row's values, so that 0^0 is 1, as for zero events in zero
// exposure.
static Expr compute_rowwise_loglik(const Likelihood *likelihood, const Batch *batch) {
    Expr density = batch_substitute(batch, likelihood->dist->density);
    ExprList terms = {0};
    for (size_t row = 0; row < batch->rows && ex_is_valid(density) && budget_consume(1); row++) {
        Expr term =
            build_expanded_log(sample_substitute_row(density, row), likelihood->dist->assumptions);
        if (!is_defined_loglik(term))
            return term;
        exprs_add(&terms, term);
    }
    return ex_is_valid(density) ? ex_add_list(terms) : density;
}

static LogLikelihood compute_batch_loglik(const Model *model, const Likelihood *likelihood,
                                          const Batch *batch) {
    if (batch->kind == BATCH_SUMMARY)
        return compute_summary_loglik(model, likelihood, batch);
    if (batch->kind == BATCH_CENSORED)
        return compute_censored_loglik(likelihood, batch);
    LogLikelihood loglik =
        sum_loglik_over_rows(likelihood, batch, ex_int((long)batch->rows), likelihood->parameters);
    if (ex_is_valid(loglik.log_likelihood))
        loglik.log_likelihood = evaluate_reductions(loglik.log_likelihood);
    if (!is_defined_loglik(loglik.log_likelihood) && !has_error() &&
        batch->rows <= MAX_ROWWISE_ROWS)
        loglik.log_likelihood = compute_rowwise_loglik(likelihood, batch);
    loglik.support = evaluate_reductions(loglik.support);
    return loglik;
}

// Returns `condition` with only the tightest of the bounds on each side of the same quantity.
static Expr remove_implied_bounds(Expr condition) {
    ExprList conjuncts = ex_get_conjuncts(condition);
    Expr kept = ex_bool(true);
    for (int k = 0; k < conjuncts.count; k++) {
        Expr bound = conjuncts.items[k];
        bool implied = false;
        for (int j = 0; j < conjuncts.count && bound->count == 2; j++) {
            Expr other = conjuncts.items[j];
            if (other->count != 2)
                continue;
            Expr slack = other->args[1] == bound->args[1]   ? ex_sub(other->args[0], bound->args[0])
                         : other->args[0] == bound->args[0] ? ex_sub(bound->args[1], other->args[1])
                                                            : NULL;
            implied |= ex_is_numeric(slack) && ex_get_number_sign(slack) > 0;
        }
        kept = implied ? kept : ex_and(kept, bound);
    }
    return kept;
}

static LogLikelihood combine_likelihoods(LogLikelihood a, LogLikelihood b) {
    return (LogLikelihood){ex_add(a.log_likelihood, b.log_likelihood),
                           remove_implied_bounds(ex_and(a.support, b.support)),
                           .is_complete = a.is_complete && b.is_complete};
}

static bool check_nonzero_likelihood(Expr log_likelihood) {
    if (!is_defined_loglik(log_likelihood))
        set_error(
            "These data are impossible under the model: its density there is zero or undefined.");
    return !has_error();
}

// Collects like terms so that the size of `total` does not grow with the number of batches. A
// constant term (logs of factorials) larger than MAX_EXACT_CONSTANT_SIZE becomes a floating-point
// number.
static Expr compact_loglik(Expr total, const Likelihood *likelihood) {
    if (total->flags & CONTAINS_REDUCTION)
        return total;
    Expr varying = NULL, constant = ex_split_terms(total, ex_find_symbols(total), &varying);
    if (constant->size > MAX_EXACT_CONSTANT_SIZE)
        constant = ex_real(ex_evaluate(constant));
    return ex_add(constant, combination_to_expr(collect_coefficients(
                                varying, likelihood->parameters, likelihood->dist->assumptions)));
}

// Returns the log-likelihood of `pending[first]`. If `*may_stack`, it includes the later batches
// that can be stacked with it, which it replaces by NULL; if stacking fails, it clears
// `*may_stack`.
static LogLikelihood consume_batches(const Model *model, const Likelihood *likelihood,
                                     const Observations **pending, int first, bool *may_stack) {
    const Batch *batch = &pending[first]->batch, **similar = NULL;
    int count = 0;
    for (int k = first; k >= 0 && *may_stack && can_stack_batches(batch, batch); k--)
        if (pending[k] && can_stack_batches(batch, &pending[k]->batch))
            APPEND(similar, count, &pending[k]->batch);
    int min_rows = likelihood->parameters.count > 1 ? MIN_JOINT_STACKED_ROWS : MIN_STACKED_ROWS;
    if (count < (batch->kind == BATCH_CENSORED ? min_rows : 2))
        return compute_batch_loglik(model, likelihood, batch);
    Batch stacked = stack_batches(count, similar);
    LogLikelihood loglik = batch->kind == BATCH_CENSORED
                               ? compute_stacked_loglik(likelihood, &stacked)
                               : compute_batch_loglik(model, likelihood, &stacked);
    *may_stack = is_defined_loglik(loglik.log_likelihood);
    if (!*may_stack)
        return compute_batch_loglik(model, likelihood, batch);
    for (int k = first - 1; k >= 0; k--)
        pending[k] = pending[k] && can_stack_batches(batch, &pending[k]->batch) ? NULL : pending[k];
    return loglik;
}

static bool has_censored_batch(const Observations *observations) {
    while (observations && observations->batch.kind != BATCH_CENSORED)
        observations = observations->next;
    return observations != NULL;
}

// Returns the newest of the batches of `likelihood` whose cached log-likelihood is to be extended,
// or NULL. A long one is derived again if `may_stack`, since it has a term for each censored row.
static const Observations *find_cached_batch(const Likelihood *likelihood, bool may_stack) {
    const Observations *cached = likelihood->observations;
    while (cached && cached->cache->dist != likelihood->dist)
        cached = cached->next;
    bool is_long = cached && cached != likelihood->observations &&
                   cached->cache->loglik.log_likelihood->size > MAX_EXTENDED_SIZE;
    return is_long && may_stack ? NULL : cached;
}

static LogLikelihood compute_observed_loglik(const Model *model, const Likelihood *likelihood) {
    // The tail of a discrete distribution is better as a finite sum for each row.
    bool may_stack = !likelihood->dist->variables[0].range.is_integer &&
                     has_censored_batch(likelihood->observations);
    const Observations **pending = NULL, *cached = find_cached_batch(likelihood, may_stack);
    int count = 0;
    for (const Observations *node = likelihood->observations; node != cached; node = node->next)
        APPEND(pending, count, node); // newest first
    LogLikelihood total = cached ? cached->cache->loglik : (LogLikelihood){0};
    for (int k = count - 1; k >= 0; k--) {
        if (!pending[k])
            continue;
        LogLikelihood loglik = consume_batches(model, likelihood, pending, k, &may_stack);
        if (check_nonzero_likelihood(loglik.log_likelihood) && total.log_likelihood) {
            loglik = combine_likelihoods(total, loglik);
            loglik.log_likelihood = compact_loglik(loglik.log_likelihood, likelihood);
        }
        if (has_error())
            return (LogLikelihood){0};
        total = loglik;
    }
    *likelihood->observations->cache = (LogLikelihoodCache){likelihood->dist, total};
    return total;
}

LogLikelihood model_compute_loglik(const Model *model) {
    if (model->cache->loglik)
        return *model->cache->loglik;
    if (model_has_plates(model)) {
        set_unable_error("The likelihood has no formula in a fixed number of parameters, because "
                         "$%m$ has one value for each group.",
                         get_vector_symbol(model->subscripted.items[0]));
        return (LogLikelihood){0};
    }
    LogLikelihood total = {ex_int(0), ex_bool(true), .is_complete = true};
    Batch known = {.constants = model->known, .values = model->known_values};
    for (int k = 0; k < model->likelihood_count; k++) {
        const Likelihood *likelihood = &model->likelihoods[k];
        if (!is_likelihood_active(model, likelihood))
            continue;
        if (!likelihood->observations && likelihood->dist->dimension > 1 &&
            likelihood->covariates.count > 0) {
            set_unable_error("A sample of vectors with covariates needs its data; use `observe`.");
            return (LogLikelihood){0};
        }
        ExprList unknowns = get_unknown_parameters(model, likelihood);
        LogLikelihood loglik =
            likelihood->observations
                ? compute_observed_loglik(model, likelihood)
                : sum_loglik_over_rows(likelihood, &known, likelihood->size, unknowns);
        if (!check_nonzero_likelihood(loglik.log_likelihood))
            return (LogLikelihood){0};
        total = combine_likelihoods(total, loglik);
    }
    total.is_symbolic = !model_has_data(model);
    if (total.is_symbolic)
        total.log_likelihood = substitute_sample_sizes(model, total.log_likelihood);
    // A statistic of a covariate, such as the mean(x) that centres it, is computed over all
    // batches.
    if (!total.is_symbolic && ex_contains_node(total.log_likelihood, ex_is_indexed))
        total.log_likelihood = model_bind_data(model, total.log_likelihood);
    model->cache->loglik = COPY(&total);
    return total;
}
