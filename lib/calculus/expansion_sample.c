// Expansions of sums over a sample. The summand is expanded once for a symbolic row, and its
// coefficients are summed. Rows are partitioned only where their asymptotic behaviour differs.
#include "calculus/expansion.h"

#include "algebra/sample.h"
#include "eval/program.h"
#include "expr/lists.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <math.h>

enum { MAX_SPLITS = 4, MAX_UNROLLED = 40 };
// Below this magnitude, rounding error can change the sign of a value, so it is found exactly.
static const double SIGN_TOLERANCE = 1e-9;

// A subset of the data rows. `symbols[k]` represents one row's value in `columns[k]`.
typedef struct {
    ExprList symbols, columns;
    size_t count;
} RowGroup;

static Expr substitute_row(Expr e, RowGroup rows, size_t row) {
    return sample_substitute_row(ex_substitute_list(e, rows.symbols, rows.columns), row);
}

// Returns the value of `e` at each row, or NULL if `e` has other symbols or is undefined at a row.
static double *evaluate_rows(Expr e, RowGroup rows) {
    Program *program = program_compile(e, rows.symbols.count, rows.symbols.items);
    double *values = NEW_DOUBLES(rows.count), *arguments = NEW_DOUBLES(rows.symbols.count);
    for (size_t row = 0; program && row < rows.count; row++) {
        for (int k = 0; k < rows.symbols.count; k++)
            arguments[k] = rows.columns.items[k]->column->values[row];
        values[row] = program_run(program, arguments);
        if (isnan(values[row]))
            return NULL;
    }
    return program ? values : NULL;
}

static RowGroup filter_rows(RowGroup rows, const double *keys, double key) {
    RowGroup selected = {.symbols = rows.symbols};
    for (size_t row = 0; row < rows.count; row++)
        selected.count += keys[row] == key;
    for (int k = 0; k < rows.columns.count && selected.count > 0; k++) {
        const Column *column = rows.columns.items[k]->column;
        double *values = NEW_DOUBLES(selected.count);
        Expr *exact = column->exact ? NEW_ARRAY(Expr, selected.count) : NULL;
        for (size_t row = 0, next = 0; row < rows.count; row++)
            if (keys[row] == key && exact)
                exact[next++] = column->exact[row];
            else if (keys[row] == key)
                values[next++] = column->values[row];
        exprs_add(&selected.columns,
                  ex_column(exact ? column_from_exprs(column->name, selected.count, exact)
                                  : column_from_doubles(column->name, selected.count, values)));
    }
    return selected;
}

// Sums `coefficient` over `rows`. For large samples the cost is added to `state->budget_limit`.
static Expr sum_coefficient(ExpansionState *state, Expr coefficient, RowGroup rows) {
    long consumed = budget_get_consumed();
    Expr body = ex_substitute_list(coefficient, rows.symbols, rows.columns);
    Expr sum =
        evaluate_reductions(build_sample_sum(body, ex_int((long)rows.count), state->assumptions));
    state->budget_limit += rows.count > MAX_UNROLLED ? budget_get_consumed() - consumed : 0;
    return sum;
}

// Appends to `rates` a pointer to each power or exponent coefficient of `scale` that depends on the
// row; `scale` is increasing in each. Returns false if a nested scale depends on the row.
static bool find_rates(GrowthScale *scale, ExprList symbols, Expr ***rates, int *count) {
    int size = scale->exponent.count;
    ExpansionTerm *exponent = scale->exponent.terms = COPY_ARRAY(scale->exponent.terms, size, 1);
    for (int k = 0; k < SCALE_LEVEL_COUNT + size; k++) {
        Expr *rate = k < SCALE_LEVEL_COUNT ? &scale->powers[k]
                                           : &exponent[k - SCALE_LEVEL_COUNT].coefficient;
        if (ex_contains_any(*rate, symbols) || ((*rate)->flags & CONTAINS_INDEXED))
            APPEND(*rates, *count, rate);
    }
    int outer_count = *count;
    for (int k = 0; k < size; k++)
        find_rates(COPY(exponent[k].scale), symbols, rates, count);
    return *count == outer_count;
}

// Sums `term` over `rows`, or only its order if its coefficient is NULL. If its growth rate depends
// on the row, as in y^T, the largest rate gives the leading term and the second largest the error.
static Expansion sum_term(ExpansionState *state, ExpansionTerm term, RowGroup rows) {
    GrowthScale *scale = COPY(term.scale);
    Expr **rates = NULL;
    int rate_count = 0;
    if (!find_rates(scale, rows.symbols, &rates, &rate_count) || rate_count > 1)
        return abort_expansion(state, EXPANSION_FAILED);
    if (rate_count == 0 && !term.coefficient)
        return expansion_create_error(term.scale);
    if (rate_count == 0)
        return expansion_create_term(sum_coefficient(state, term.coefficient, rows), term.scale);
    Expr rate = *rates[0];
    const double *values = evaluate_rows(rate, rows);
    if (!values)
        return abort_expansion(state, EXPANSION_FAILED);
    size_t first = 0, second = rows.count;
    for (size_t row = 0; row < rows.count; row++)
        first = values[row] > values[first] ? row : first;
    for (size_t row = 0; row < rows.count; row++)
        if (values[row] < values[first] && (second == rows.count || values[row] > values[second]))
            second = row;
    Expansion remainder = {0};
    if (second < rows.count) {
        GrowthScale *slower = COPY(term.scale);
        find_rates(slower, rows.symbols, &rates, &rate_count);
        *rates[1] = substitute_row(rate, rows, second);
        remainder.error = slower;
    }
    *rates[0] = substitute_row(rate, rows, first);
    if (!term.coefficient)
        return expansion_create_error(scale);
    Expr sum = sum_coefficient(state, term.coefficient, filter_rows(rows, values, values[first]));
    return expansion_add(state, expansion_create_term(sum, scale), remainder);
}

static ExpansionState create_child_state(const ExpansionState *state,
                                         const Assumptions *assumptions) {
    return (ExpansionState){state->x, state->x_expansion, assumptions, state->order,
                            .budget_limit = state->budget_limit};
}

// Expands `body`, moving oscillating terms into the error. At order 1 bounded terms move too, since
// each costs a pass over the data and is rarely needed.
static Expansion expand_summand(ExpansionState *inner, Expr body) {
    Expansion u = expand_expr(inner, body);
    for (int i = 0; i < u.count; i++)
        if (has_oscillation(inner, u.terms[i].coefficient) ||
            (inner->order == 1 && scale_get_growth(inner, u.terms[i].scale) <= 0))
            return (Expansion){i, u.terms, u.terms[i].scale};
    return u;
}

static void propagate_status(ExpansionState *state, const ExpansionState *inner) {
    state->undecided = state->status ? state->undecided : inner->undecided;
    state->inexact |= inner->inexact;
    state->budget_limit = inner->budget_limit;
    abort_expansion(state, inner->status);
}

static Expansion sum_rows(ExpansionState *state, Expr body, RowGroup rows,
                          const Assumptions *assumptions, int split_count);

static Expansion sum_by_sign(ExpansionState *state, Expr body, RowGroup rows,
                             const Assumptions *assumptions, Expr undecided, int split_count) {
    double *signs = split_count < MAX_SPLITS ? evaluate_rows(undecided, rows) : NULL;
    if (!signs)
        return abort_expansion(state, EXPANSION_FAILED);
    for (size_t row = 0; row < rows.count; row++)
        signs[row] = fabs(signs[row]) < SIGN_TOLERANCE && rows.count <= MAX_UNROLLED
                         ? decide_sign(state, substitute_row(undecided, rows, row))
                         : (signs[row] > 0) - (signs[row] < 0);
    Expansion sum = {0};
    for (int sign = -1; sign <= 1; sign++) {
        RowGroup group = filter_rows(rows, signs, sign);
        Expr assumption = sign == 0 ? ex_equal(undecided, ex_int(0))
                                    : ex_less(ex_int(0), ex_mul(ex_int(sign), undecided));
        if (group.count == 0)
            continue;
        const Assumptions *given = assumptions_add(assumptions, assumption);
        sum = expansion_add(state, sum, sum_rows(state, body, group, given, split_count + 1));
    }
    return sum;
}

static Expansion sum_rows(ExpansionState *state, Expr body, RowGroup rows,
                          const Assumptions *assumptions, int split_count) {
    for (int k = 0; k < rows.symbols.count; k++) {
        const Column *column = rows.columns.items[k]->column;
        Range range =
            make_closed_range(ex_shortest_decimal(column->min), ex_shortest_decimal(column->max));
        if (column->min == column->max)
            body = ex_substitute(body, rows.symbols.items[k], column_get_value(column, 0));
        assumptions = assumptions_set_range(assumptions, rows.symbols.items[k], range);
    }
    ExpansionState inner = create_child_state(state, assumptions);
    Expansion u = expand_summand(&inner, body), sum = {0};
    if (inner.status == EXPANSION_SIGN_UNDECIDED && ex_contains_any(inner.undecided, rows.symbols))
        return sum_by_sign(state, body, rows, assumptions, inner.undecided, split_count);
    propagate_status(state, &inner);
    if (u.error && !state->status)
        sum = sum_term(state, (ExpansionTerm){NULL, u.error}, rows);
    for (int i = 0; i < u.count && !state->status; i++)
        sum = expansion_add(state, sum, sum_term(state, u.terms[i], rows));
    return sum;
}

// Returns the expression, such as n, that `assumptions` equate with the sample size of `body`;
// otherwise a count() call, or NULL if `body` has no indexed symbol.
static Expr find_sample_size(Expr body, const Assumptions *assumptions) {
    ExprList symbols = ex_find_symbols(body);
    Expr size = NULL;
    for (int i = 0; i < symbols.count && (!size || ex_is_call(size, FN_COUNT)); i++)
        if (ex_is_indexed(symbols.items[i]))
            size = get_sample_size(assumptions, symbols.items[i]);
    return size;
}

static Expansion expand_symbolic_sum(ExpansionState *state, Expr body) {
    ExpansionState inner = create_child_state(state, state->assumptions);
    Expansion u = expand_summand(&inner, body), sum = {0};
    Expr size = find_sample_size(body, state->assumptions);
    if (!size ||
        (inner.status == EXPANSION_SIGN_UNDECIDED && (inner.undecided->flags & CONTAINS_INDEXED)))
        return abort_expansion(state, EXPANSION_FAILED);
    propagate_status(state, &inner);
    for (int i = 0; i < u.count + (u.error != NULL) && !state->status; i++) {
        const GrowthScale *scale = i < u.count ? u.terms[i].scale : u.error;
        Expr **rates = NULL;
        int rate_count = 0;
        find_rates(COPY(scale), (ExprList){0}, &rates, &rate_count);
        if (rate_count > 0)
            return abort_expansion(state, EXPANSION_FAILED);
        Expr c =
            i < u.count ? build_sample_sum(u.terms[i].coefficient, size, state->assumptions) : NULL;
        sum = expansion_add(state, sum,
                            c ? expansion_create_term(c, scale) : expansion_create_error(scale));
    }
    return sum;
}

Expansion expand_sample_sum(ExpansionState *state, Expr sum) {
    Expr body = evaluate_reductions(sum->args[0]);
    RowGroup rows = {.columns = ex_find_columns(body)};
    if (rows.columns.count == 0)
        return expand_symbolic_sum(state, body);
    rows.count = rows.columns.items[0]->column->count;
    for (int k = 0; k < rows.columns.count; k++)
        if (rows.columns.items[k]->column->count != rows.count)
            return abort_expansion(state, EXPANSION_FAILED);
    rows.symbols = exprs_create_dummies(rows.columns.count, "cell");
    body = ex_substitute_list(body, rows.columns, rows.symbols);
    ExpansionState attempt = create_child_state(state, state->assumptions);
    Expansion result = sum_rows(&attempt, body, rows, state->assumptions, 0);
    if (attempt.status == EXPANSION_FAILED && rows.count <= MAX_UNROLLED)
        return expand_expr(state, unroll_reductions(sum, MAX_UNROLLED));
    propagate_status(state, &attempt);
    return result;
}
