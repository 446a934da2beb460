// Typesets input as it was parsed, without evaluating or simplifying it.
#pragma once

#include "syntax/outline.h"

// Returns `outline` for LaTeX's math mode.
const char *render_outline_latex(Outline outline);
// Returns `step`, one child of the clause `steps` of a student's working, for LaTeX's math mode.
// Returns NULL if it could not be parsed, or is more than a formula and its support.
const char *render_working_step_latex(const AstNode *step);
