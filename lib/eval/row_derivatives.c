#include "eval/row_derivatives.h"

#include "algebra/derivative.h"
#include "eval/program.h"
#include "expr/lists.h"
#include "runtime/budget.h"
#include "runtime/heap.h"

#include <math.h>

// A unit of the budget is worth about this many multiplications.
enum { MAX_PREDICTORS = 4, PRODUCTS_PER_UNIT = 300 };

// A formula's value in each row; it has one value if it is the same in all.
typedef struct {
    size_t count;
    const double *values;
} RowValues;

// A linear function of some of the symbols.
typedef struct {
    int count, *indices;
    RowValues *slopes;
} LinearPredictor;

// The sum over `row_count` rows of a function of a few predictors.
typedef struct {
    size_t row_count;
    int predictor_count;
    LinearPredictor predictors[MAX_PREDICTORS];
    Program *value, *first[MAX_PREDICTORS], *second[MAX_PREDICTORS][MAX_PREDICTORS];
} RowTerm;

struct RowFunctionSum {
    ExprList symbols;
    int count;
    RowTerm *terms;
};

static RowValues run_rows(Program *program, const double *point) {
    RowValues rows = {0};
    rows.values = program_run_rows(program, point, &rows.count);
    return rows;
}

static double get_row_value(RowValues rows, size_t row) {
    return rows.values[rows.count > 1 ? row : 0];
}

static bool is_affine(Expr e, ExprList symbols) {
    int varying_count = 0;
    for (int k = 0; k < e->count; k++) {
        if (!ex_contains_any(e->args[k], symbols))
            continue;
        if ((e->kind != EX_ADD && e->kind != EX_MUL) || !is_affine(e->args[k], symbols))
            return false;
        varying_count++;
    }
    return e->kind == EX_ADD || varying_count <= 1;
}

static void collect_predictors(Expr e, ExprList symbols, ExprList *predictors) {
    if (!ex_contains_any(e, symbols))
        return;
    if (is_affine(e, symbols))
        exprs_add_unique(predictors, e);
    else
        for (int k = 0; k < e->count; k++)
            collect_predictors(e->args[k], symbols, predictors);
}

static bool compile_predictor(Expr e, ExprList symbols, LinearPredictor *predictor) {
    for (int k = 0, index_count = 0; k < symbols.count; k++) {
        if (!ex_contains(e, symbols.items[k]))
            continue;
        Program *slope = program_compile_rows(ex_differentiate(e, symbols.items[k]), 0, NULL);
        if (!slope)
            return false;
        APPEND(predictor->indices, index_count, k);
        APPEND(predictor->slopes, predictor->count, run_rows(slope, NULL));
    }
    return true;
}

static bool add_row_term(RowFunctionSum *sum, Expr row_function, size_t row_count) {
    ExprList symbols = sum->symbols, predictors = {0};
    collect_predictors(row_function, symbols, &predictors);
    RowTerm term = {row_count, predictors.count,
                    .value = program_compile_rows(row_function, symbols.count, symbols.items)};
    if (row_count == 0 || !term.value || predictors.count > MAX_PREDICTORS)
        return false;
    ExprList names = exprs_create_dummies(predictors.count, "eta");
    Expr function = ex_substitute_list(row_function, predictors, names);
    for (int a = 0; a < predictors.count; a++) {
        Expr first = ex_differentiate(function, names.items[a]);
        term.first[a] = program_compile_rows(ex_substitute_list(first, names, predictors),
                                             symbols.count, symbols.items);
        if (!term.first[a] || !compile_predictor(predictors.items[a], symbols, &term.predictors[a]))
            return false;
        for (int b = 0; b < predictors.count; b++) {
            Expr second =
                ex_substitute_list(ex_differentiate(first, names.items[b]), names, predictors);
            term.second[a][b] = program_compile_rows(second, symbols.count, symbols.items);
            if (!term.second[a][b])
                return false;
        }
    }
    APPEND(sum->terms, sum->count, term);
    return true;
}

static bool has_varying_reduction(Expr e, ExprList symbols) {
    return ex_contains_any(exprs_to_expr(ex_find_reductions(e)), symbols);
}

// Adds `weight` times `e`, distributing products over sums.
static bool add_weighted_terms(RowFunctionSum *sum, Expr weight, Expr e) {
    ExprList symbols = sum->symbols;
    if (!ex_contains_any(weight, symbols) && !ex_contains_any(e, symbols))
        return true;
    for (int k = 0; e->kind == EX_ADD && k < e->count; k++)
        if (!add_weighted_terms(sum, weight, e->args[k]))
            return false;
    if (e->kind == EX_ADD)
        return true;
    for (int k = 0; e->kind == EX_MUL && k < e->count; k++)
        if (ex_contains_any(e->args[k], symbols) &&
            (e->args[k]->kind == EX_ADD || ex_is_call(e->args[k], FN_SUM)))
            return add_weighted_terms(sum, ex_mul(weight, ex_div(e, e->args[k])), e->args[k]);
    bool has_rows = ex_is_call(e, FN_SUM) && ex_contains_any(e, symbols);
    Expr row_function = ex_mul(weight, has_rows ? e->args[0] : e);
    return !has_varying_reduction(row_function, symbols) &&
           add_row_term(sum, row_function, has_rows ? get_max_row_count(e) : 1);
}

RowFunctionSum *row_sum_compile(Expr e, ExprList symbols) {
    RowFunctionSum sum = {.symbols = symbols};
    return ex_is_valid(e) && !(e->flags & (CONTAINS_INTEGRAL | CONTAINS_INDEXED)) &&
                   add_weighted_terms(&sum, ex_int(1), e)
               ? COPY(&sum)
               : NULL;
}

double row_sum_evaluate(const RowFunctionSum *sum, const double *point, double *magnitude) {
    double total = 0;
    for (int k = 0; k < sum->count; k++) {
        RowValues rows = run_rows(sum->terms[k].value, point);
        for (size_t row = 0; row < sum->terms[k].row_count; row++)
            total += get_row_value(rows, row);
        for (size_t row = 0; magnitude && row < sum->terms[k].row_count; row++)
            *magnitude += fabs(get_row_value(rows, row));
    }
    return budget_consume(1) ? total : NAN;
}

// Adds Σ `weights`·(slopes of `a`)·(slopes of `b`)ᵀ over `row_count` rows to `hessian`.
static void add_outer_products(const LinearPredictor *a, const LinearPredictor *b,
                               RowValues weights, size_t row_count, int size, double *hessian) {
    budget_consume((long)row_count * a->count * b->count / PRODUCTS_PER_UNIT);
    for (size_t row = 0; row < row_count; row++)
        for (int i = 0; i < a->count; i++) {
            double product = get_row_value(weights, row) * get_row_value(a->slopes[i], row);
            for (int j = 0; j < b->count; j++)
                hessian[a->indices[i] * size + b->indices[j]] +=
                    product * get_row_value(b->slopes[j], row);
        }
}

void row_sum_add_derivatives(const RowFunctionSum *sum, const double *point, double *gradient,
                             double *hessian) {
    for (int k = 0; k < sum->count; k++)
        for (int a = 0; a < sum->terms[k].predictor_count; a++) {
            const RowTerm *term = &sum->terms[k];
            const LinearPredictor *predictor = &term->predictors[a];
            RowValues first = run_rows(term->first[a], point);
            for (int i = 0; i < predictor->count; i++)
                for (size_t row = 0; row < term->row_count; row++)
                    gradient[predictor->indices[i]] +=
                        get_row_value(first, row) * get_row_value(predictor->slopes[i], row);
            for (int b = 0; b < term->predictor_count; b++)
                add_outer_products(predictor, &term->predictors[b],
                                   run_rows(term->second[a][b], point), term->row_count,
                                   sum->symbols.count, hessian);
        }
}
