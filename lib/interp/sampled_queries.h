// Answers queries by sampling, and carries their Monte Carlo error to the value that is shown.
#pragma once

#include "interp/query_target.h"
#include "query/sampled_estimate.h"

// A value that may depend on sampled estimates.
typedef struct {
    Expr value;
    Expr mcse;             // with the shape of `value`; NULL if nothing was sampled
    Expr rounded;          // `value` with no digit beyond `mcse`
    SampledEstimate worst; // see select_worst_diagnostics
} UncertainValue;

typedef Expr (*NodeEvaluator)(Context *context, const AstNode *node);

// Returns `evaluate`(`context`, `node`), whose queries may be sampled: elsewhere they are declined,
// since their error would be lost. `value` is NULL if an error is set.
UncertainValue evaluate_with_sampling(Context *context, const AstNode *node,
                                      NodeEvaluator evaluate);
// Adds the note and the JSON members that give the sampler and the diagnostics of `worst`. `error`
// is a clause about the Monte Carlo error.
void report_sampler(Report *report, SampledEstimate worst, const Message *error);
// Sets the JSON members `exact`, which is `shown`, and `number`, which is not rounded, and reports
// how `result` was sampled, if it was.
void report_uncertain_value(Report *report, UncertainValue result, Expr shown);

// Returns whether `query` is about the posterior given all the data, in a model that allows
// sampling.
bool can_sample_query(const Context *context, const Query *query);
// Returns the question about `quantity` that `query` asks, without a statistic, and stores the
// sample. `quantity` of the result is a list for a vector, and NULL if an error is set.
SampledQuestion build_sampled_question(const Context *context, const Query *query, Expr quantity,
                                       PosteriorSample **sample);
// Adds to `query` a new observation `symbol` of `likelihood`, with each of `names` at that element
// of `values`, and returns it. Sets an error and returns NULL if those are invalid.
Expr query_add_new_observation(const Context *context, Query *query, const Likelihood *likelihood,
                               Expr symbol, ExprList names, ExprList values);
// Returns whether evaluate_with_sampling is running for the statement of `context`.
bool is_sampling_enabled(const Context *context);
// Returns a flag for the next query, while sampling is enabled. The evaluation is replayed to find
// its error, and a query that sets the flag finds it set in each replay.
bool *get_sampled_flag(void);
// Returns the marginal likelihood of all the data, while sampling is enabled. Sets an error and
// returns NULL on failure.
Expr sample_marginal_likelihood(const Context *context);
// Returns the answer to the query called `name`, such as mean, about `quantity` with the `argument`
// that it may have. Sets an error and returns NULL on failure.
Expr answer_by_sampling(const Context *context, const Query *query, const char *name, Expr quantity,
                        Expr argument);
