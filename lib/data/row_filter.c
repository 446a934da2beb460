#include "data/row_filter.h"

#include <string.h>

Truth filter_compare_number(const RowFilter *comparison, double value) {
    unsigned order = value < comparison->number   ? ORDER_LESS
                     : value > comparison->number ? ORDER_GREATER
                                                  : ORDER_EQUAL;
    return comparison->orders & order ? YES : NO;
}

Truth filter_compare_text(const RowFilter *comparison, TableCell cell) {
    bool is_equal = cell_equals(cell, cell_trim(comparison->text, strlen(comparison->text)));
    if (!is_equal && cell_is_missing(cell))
        return UNKNOWN;
    return comparison->orders & (is_equal ? ORDER_EQUAL : ORDER_LESS) ? YES : NO;
}

Truth filter_evaluate(const RowFilter *filter, const Truth *results) {
    if (filter->kind == FILTER_COMPARE)
        return results[filter->request];
    Truth left = filter_evaluate(filter->left, results);
    if (filter->kind == FILTER_NOT)
        return left == UNKNOWN ? UNKNOWN : left == YES ? NO : YES;
    Truth right = filter_evaluate(filter->right, results);
    Truth decisive = filter->kind == FILTER_AND ? NO : YES;
    return left == decisive || right == decisive ? decisive : left == right ? left : UNKNOWN;
}
