// Formats a value exactly, as a decimal, or both.
#include "eval/program.h"
#include "expr/evaluate.h"
#include "expr/traversal.h"
#include "render/math.h"
#include "report/report.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

#include <math.h>

// A closed form with more nodes is shown only as a decimal. A longer list is shown in one format
// only.
enum { MAX_CLOSED_FORM_NODES = 80, MAX_DUAL_FORMAT_LENGTH = 12 };
// A terminating decimal with a smaller denominator is also shown as a fraction.
enum { MAX_SHOWN_DENOMINATOR = 1000 };

static bool is_long_number(Expr e) {
    return e->kind == EX_NUMBER && is_long_rational(e);
}

static bool should_show_exact(Expr e) {
    return !(e->flags & (CONTAINS_REAL | CONTAINS_COLUMN)) && e->size <= MAX_CLOSED_FORM_NODES &&
           !ex_contains_node(e, is_long_number);
}

// Returns `e` with each value converted to a decimal. Clears `*exact` if 8
// digits would round one.
static Expr convert_to_decimals(Expr e, bool *exact) {
    if (ex_is_call(e, FN_LIST)) {
        Expr *items = NEW_ARRAY(Expr, e->count + 1);
        for (int i = 0; i < e->count; i++)
            items[i] = convert_to_decimals(e->args[i], exact);
        return ex_list(e->count, items);
    }
    if (e->kind == EX_REAL || ex_is_condition(e) || (ex_is_integer(e) && !is_long_rational(e)))
        return e;
    double value = evaluate_numeric(e);
    if (!isnormal(value)) {
        Expr approximation = e->kind == EX_NUMBER ? NULL : ex_approximate(e);
        *exact &= !approximation || ex_is_zero(approximation) || ex_is_infinite(approximation);
        return approximation && !ex_is_zero(approximation) ? approximation : e;
    }
    *exact &= e->kind == EX_NUMBER && ex_decimal(string_format("%.8g", value)) == e;
    return ex_real(value);
}

const Message *format_value(Expr e) {
    if (!ex_is_closed(e))
        return format_message("$%m$", e);
    bool exact = true;
    Expr decimals = convert_to_decimals(e, &exact);
    if (decimals == e || !ex_is_valid(decimals))
        return format_message("$%m$", e);
    if (ex_is_call(e, FN_LIST) && e->count > MAX_DUAL_FORMAT_LENGTH)
        return format_message("$%m$", !exact && should_show_exact(e) ? e : decimals);
    if (!should_show_exact(e))
        return format_message("$%m$", decimals);
    if (!string_equals(render_expr(e, NOTATION_UNICODE), render_expr(decimals, NOTATION_UNICODE)))
        return format_message(exact ? "$%m = %m$" : "$%m ≈ %m$", e, decimals);
    long denominator = 0;
    if (e->kind != EX_NUMBER || ex_has_minus_sign(e) ||
        !ex_to_long(ex_get_denominator(e), &denominator) || denominator >= MAX_SHOWN_DENOMINATOR)
        return format_message("$%m$", e);
    return format_message("$%m/%m = %m$", ex_get_numerator(e), ex_get_denominator(e), decimals);
}

bool is_displayed_rounded(Expr e) {
    if (!ex_is_valid(e) || (e->flags & CONTAINS_REAL))
        return ex_is_valid(e);
    bool exact = true;
    return ex_is_closed(e) && !should_show_exact(e) && convert_to_decimals(e, &exact) != e &&
           !exact;
}
