// The LaTeX macros that a session has defined.
#pragma once

typedef struct Macro {
    const char *name; // without the backslash
    int parameter_count;
    const char *body; // LaTeX source, with #1 to #9 for the parameters
    const struct Macro *next;
} Macro;
