#include "syntax/builtins.h"

#include "expr/formula.h"
#include "runtime/budget.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"

// Aliases and derived functions, which get_function_info() does not list.
static const Builtin extra_builtins[] = {
    {"exp", 1, .formula = "exp(x)"},
    {"sqrt", 1, .formula = "sqrt(x)"},
    {"digamma", 1, .formula = "polygamma(0, x)"},
    {"trigamma", 1, .formula = "polygamma(1, x)"},
    {"log10", 1, .formula = "log(x)/log(10)"},
    {"ceiling", 1, .formula = "-floor(-x)"},
    {"ln", 1, FN_LOG, NULL},
    {"arctan", 1, FN_ATAN, NULL},
    {"arcsin", 1, FN_ASIN, NULL},
    {"arccos", 1, FN_ACOS, NULL},
    {"gammafn", 1, FN_GAMMA, NULL},
    {"if", 3, FN_IF, NULL},
};

enum { BUILTIN_COUNT = FUNCTION_COUNT + LENGTH(extra_builtins) };

// Returns the function or extra built-in at `index`. Its name is NULL if it is not called by name.
static Builtin get_builtin(int index) {
    if (index >= FUNCTION_COUNT)
        return extra_builtins[index - FUNCTION_COUNT];
    const FunctionInfo *info = get_function_info((Function)index);
    return (Builtin){info->traits & TRAITS_REAL_FUNCTION ? info->name : NULL, info->arity,
                     (Function)index, NULL};
}

bool builtin_find(const char *name, Builtin *builtin) {
    for (int k = 0; k < BUILTIN_COUNT; k++) {
        *builtin = get_builtin(k);
        if (builtin->name && string_equals(builtin->name, name))
            return true;
    }
    return false;
}

const char *const *builtin_get_names(void) {
    const char **names = NEW_ARRAY(const char *, BUILTIN_COUNT + 1);
    for (int k = 0, count = 0; k < BUILTIN_COUNT; k++)
        if (get_builtin(k).name)
            names[count++] = get_builtin(k).name;
    return names;
}

Expr builtin_apply(const Builtin *builtin, int count, const Expr *args) {
    int length = -1;
    for (int k = 0; k < count; k++) {
        if (!ex_is_call(args[k], FN_LIST))
            continue;
        if (length >= 0 && args[k]->count != length)
            return set_error("These lists have different lengths: %d and %d.", length,
                             args[k]->count);
        length = args[k]->count;
    }
    if (length < 0)
        return builtin->formula ? ex_formula(builtin->formula, args)
                                : ex_call(builtin->function, count, args);
    ExprList results = {0};
    Expr *row = NEW_ARRAY(Expr, count);
    for (int index = 0; index < length; index++) {
        for (int k = 0; k < count; k++)
            row[k] = ex_is_call(args[k], FN_LIST) ? args[k]->args[index] : args[k];
        Expr result = budget_consume(1) ? builtin_apply(builtin, count, row) : NULL;
        if (!ex_is_valid(result))
            return result;
        exprs_add(&results, result);
    }
    return ex_list(results.count, results.items);
}

Expr builtin_find_constant(const char *name) {
    if (string_equals(name, "pi"))
        return ex_pi();
    if (string_equals(name, "e"))
        return ex_e();
    if (string_is_one_of(name, "inf Inf infinity"))
        return ex_inf();
    if (string_is_one_of(name, "eulergamma gamma_E"))
        return ex_eulergamma();
    return string_is_one_of(name, "true false") ? ex_bool(*name == 't') : NULL;
}
