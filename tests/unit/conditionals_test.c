// The conditionals that `conditionals` shows in symbols are those from which `gibbs` draws, and are
// proportional to the joint density.
#include "calibration.h"
#include "harness.h"

#include "distribution/family.h"
#include "expr/evaluate.h"
#include "inference/exact/conditionals.h"
#include "query/sweep.h"
#include "runtime/heap.h"

#include <string.h>

#define RESPONSES "y = [1, 3, 2, 0, 4]"
#define COVARIATE "x = [-1, 0.5, 2, 1, 3], "
#define GROUPS "g = [1, 2, 1, 2, 1], "

// Every slot but the one that varies is 1/2. `statistics` are the values, worked by hand, of the
// sums over selected rows in the conditional of the element j = 1 of a vector.
static const struct {
    const char *statements;
    struct {
        const char *name;
        double value;
    } statistics[4];
} models[] = {
    {.statements =
         "likelihood y[i] | m, v ~ Normal(m, v); prior m ~ Normal(1, 4); prior v ~ InvGamma(2, 3); "
         "observe " RESPONSES},
    {.statements = "likelihood y[i] | s, m ~ Normal(m, s^2); prior s ~ Uniform(0, 10); prior m ~ "
                   "Uniform(-1, 5); "
                   "observe " RESPONSES},
    {.statements =
         "likelihood y[i] | b, a, s ~ Normal(a + b*x[i], s^2); prior b ~ HalfNormal(2); prior a ~ "
         "Normal(0, 9); prior s ~ HalfCauchy(1); observe " COVARIATE RESPONSES},
    {.statements =
         "likelihood y[i] | a, b ~ Poisson(a*b); prior a ~ Uniform(0.1, 3); prior b ~ Gamma(2, 1); "
         "observe " RESPONSES},
    {.statements = "likelihood y[i] | p ~ Binomial(5, p); prior p | k ~ Beta(k, 2); prior k ~ "
                   "Gamma(2, 1); "
                   "observe " RESPONSES},
    {.statements =
         "likelihood y[i] | t ~ Poisson(t[g[i]]); prior t[j] ~ Gamma(2, 3); observe " GROUPS
             RESPONSES,
     {{"n[j]", 3}, {"ybar[j]", 7.0 / 3}}},
    {.statements =
         "likelihood y[i] | p ~ Binomial(5, p[g[i]]); prior p[j] ~ Beta(2, 3); observe " GROUPS
             RESPONSES,
     {{"n[j]", 3}, {"ybar[j]", 7.0 / 3}, {"S[j]", 8}}},
    // The first row has the same element twice.
    {.statements = "likelihood y[i] | a ~ Normal(a[g[i]] - a[h[i]], 2); prior a[j] ~ Normal(0, 3); "
                   "observe h = "
                   "[1, 1, 2, 3, 3], " GROUPS RESPONSES,
     {{"n[j1]", 2}, {"S[j1]", 7}, {"n[j2]", 1}, {"S[j2]", 2.5}}},
};

static const Distribution *get_named(Conditional conditional) {
    return conditional.untruncated ? conditional.untruncated : conditional.dist;
}

static bool have_same_name(Expr a, Expr b) {
    size_t length = strcspn(a->name, "[");
    return length == strcspn(b->name, "[") && !strncmp(a->name, b->name, length);
}

static Conditional find_conditional(ConditionalList list, Expr symbol) {
    for (int k = 0; k < list.count; k++)
        if (have_same_name(list.items[k].dist->variables[0].symbol, symbol))
            return list.items[k];
    ck_abort_msg("no conditional for %s", symbol->name);
}

TEST_EACH(families_are_those_of_the_gibbs_sampler, LENGTH(models) - 1) {
    const Model *model = build_model(models[row].statements);
    ConditionalList shown = derive_full_conditionals(model, NULL);
    CompiledConditionals compiled = compile_conditionals(build_model_graph(model), true);
    ck_assert_int_eq(shown.count, compiled.count);
    for (int k = 0; k < compiled.count; k++) {
        const CompiledConditional *drawn = &compiled.items[k];
        Conditional conditional = find_conditional(shown, drawn->variable->symbol);
        ck_assert_ptr_eq(dist_get_family(dist_unwrap(get_named(conditional))),
                         dist_get_family(dist_unwrap(drawn->dist)));
        ck_assert_int_eq(conditional.untruncated != NULL, drawn->dist && drawn->is_truncated);
    }
}

// Returns the log density of `dist` at `x`, with the other symbols as the table gives them.
static double evaluate_log_density(const Distribution *dist, int row, double x) {
    ExprList symbols = ex_find_symbols(dist->density);
    double *values = NEW_DOUBLES(symbols.count);
    for (int k = 0; k < symbols.count; k++) {
        values[k] = symbols.items[k] == dist->variables[0].symbol ? x : 0.5;
        for (int j = 0; j < LENGTH(models[row].statistics) && models[row].statistics[j].name; j++)
            if (!strcmp(symbols.items[k]->name, models[row].statistics[j].name))
                values[k] = models[row].statistics[j].value;
    }
    return ex_evaluate_log_at(dist->density, symbols.count, symbols.items, values);
}

TEST_EACH(density_is_proportional_to_the_joint_density, LENGTH(models)) {
    const Model *model = build_model(models[row].statements);
    ConditionalList shown = derive_full_conditionals(model, NULL);
    SweepState *state = sweep_state_create(build_model_graph(model), false, NULL);
    for (int slot = 0; slot < state->graph->slot_count; slot++)
        state->slots[slot] = 0.5;
    int compared_count = 0;
    for (int k = 0; k < state->graph->variable_count; k++) {
        const GraphVariable *variable = &state->graph->variables[k];
        const Distribution *dist = get_named(find_conditional(shown, variable->symbol));
        if (!dist_get_family(dist_unwrap(dist)))
            continue;
        double offset = sweep_evaluate_density(state) - evaluate_log_density(dist, row, 0.5);
        for (int tenths = 2; tenths < 10; tenths += 7) {
            double x = state->slots[variable->offset] = tenths / 10.0;
            assert_close(evaluate_log_density(dist, row, x) + offset, sweep_evaluate_density(state),
                         1e-10);
        }
        state->slots[variable->offset] = 0.5;
        compared_count++;
    }
    ck_assert_int_gt(compared_count, 0);
}
