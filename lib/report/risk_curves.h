// Compares decision rules: plots their risk curves and reports which dominate.
#pragma once

#include "decision/risk.h"
#include "plot/plot.h"
#include "report/report.h"

typedef struct {
    DecisionRule rule;
    const Message *name;
    Expr risk; // the frequentist risk as a formula, or NULL
} ComparedRule;

// Returns the risk curves of `count` `rules`, or NULL if they are not functions of exactly one
// parameter. Only a limit or an interrupt leaves an error set.
Plot *build_risk_plot(int count, const ComparedRule *rules);
// Reports which rule of each pair dominates, from their formulas or else from their `plot`, which
// may be NULL.
void describe_dominance(Report *report, int count, const ComparedRule *rules, const Plot *plot);
