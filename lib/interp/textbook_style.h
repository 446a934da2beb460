// Rewrites the displayed parts of a report as a textbook would write them. Its JSON fields and the
// claims of its steps do not change.
#pragma once

#include "model/model.h"
#include "report/report.h"

// Writes the sums over a symbolic sample of `model` in terms of ȳ and s², unless the statement
// itself has a sum, and removes each step that only repeats the value before it.
void apply_textbook_style(Report *report, const Model *model);
// Displays the symbol `from` as `to` throughout `report`.
void report_rename_symbol(Report *report, Expr from, Expr to);
