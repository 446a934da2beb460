#include "expr/derivation.h"

#include "runtime/heap.h"

Step *step_add(Derivation *derivation, const char *rule, const Message *text, const Message *math) {
    if (!derivation)
        return NULL;
    Step *step = NEW(Step);
    *step = (Step){.rule = rule, .text = text, .math = math};
    APPEND(derivation->steps, derivation->count, step);
    return step;
}

void step_set_reason(Step *step, const Message *reason) {
    if (step)
        step->reason = reason;
}

Step *step_write(Derivation *derivation, const char *rule, const char *text, const char *math,
                 ...) {
    if (!derivation)
        return NULL;
    va_list arguments;
    va_start(arguments, math);
    Step *step = step_add(derivation, rule, format_message(text), vformat_message(math, arguments));
    va_end(arguments);
    return step;
}

void step_explain(Step *step, const char *format, ...) {
    if (!step)
        return;
    va_list arguments;
    va_start(arguments, format);
    step->reason = vformat_message(format, arguments);
    va_end(arguments);
}

void step_claim_equal(Step *step, Expr before, Expr after, const Assumptions *assumptions) {
    step_claim_proportional(step, before, after, (ExprList){0}, assumptions);
}

void step_claim_proportional(Step *step, Expr before, Expr after, ExprList varying,
                             const Assumptions *assumptions) {
    if (step && before && after)
        APPEND(step->claims, step->claim_count, (Claim){before, after, varying, assumptions});
}

Step *step_mark_definition(Step *step) {
    if (step)
        step->kind = STEP_DEFINITION;
    return step;
}

Derivation *step_get_details(Step *step) {
    return step ? &step->details : NULL;
}

void derivation_append(Derivation *derivation, const Derivation *source) {
    for (int k = 0; derivation && source && k < source->count; k++)
        APPEND(derivation->steps, derivation->count, source->steps[k]);
}
