#include "numeric/quadrature/row_term.h"

#include "expr/lists.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

const RowTerm *row_term_create(Expr density, ExprList row_values, int dimension,
                               const Variable *variables) {
    if (!ex_is_valid(density) || (density->flags & (CONTAINS_REDUCTION | CONTAINS_INTEGRAL)))
        return NULL;
    ExprList symbols = exprs_create_dummies(row_values.count, "y");
    int count = symbols.count + dimension;
    Variable *inputs = NEW_ARRAY(Variable, count);
    for (int k = 0; k < symbols.count; k++)
        inputs[k] = (Variable){symbols.items[k], make_real_range()};
    for (int k = 0; k < dimension; k++) {
        Range range = variables[k].range;
        if (range.is_integer || !ex_is_closed(range.lo) || !ex_is_closed(range.hi) ||
            ex_find_by_trait(density, TRAIT_NONSMOOTH, variables[k].symbol).count)
            return NULL;
        inputs[symbols.count + k] = variables[k];
    }
    const BoxSearch *search = box_search_create(ex_substitute_list(density, row_values, symbols),
                                                count, inputs, SEARCH_VALUE);
    if (!search)
        return NULL;
    RowTerm term = {.inputs = {count, COPY_ARRAY(search->coordinates.items, count, 0)}};
    for (int k = 0; k < symbols.count; k++)
        term.inputs.items[k] = ex_indexed_symbol(string_format("y%d", k));
    term.density = ex_substitute_list(search->kernel, search->coordinates, term.inputs);
    term.bounds = interval_program_compile_log(term.density, term.inputs, dimension);
    return term.bounds ? COPY(&term) : NULL;
}

double compute_log_length(const BoxAxis *axis, Interval side, bool *is_outermost) {
    if (side.lo > axis->domain.lo && side.hi < axis->domain.hi)
        return log(interval_get_width(side));
    *is_outermost = true;
    return log(
        fmax(interval_get_width(side), axis->is_transformed ? 1 : interval_get_magnitude(side)));
}
