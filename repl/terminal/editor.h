// Reads interactive input through Readline, with editing, history, completion and Ctrl-C handling.
#pragma once

#include "priori.h"

typedef enum { INPUT_TEXT, INPUT_CANCELLED, INPUT_EOF } InputKind;

typedef struct {
    InputKind kind;
    const char *text; // valid until the next line is read; a paste may contain several lines
} Input;

// Configures Readline for `session`, and installs a SIGINT handler that interrupts the running
// statement instead of terminating the program.
void editor_init(PrioriSession *session);
// Shows `prompt` and returns one line, INPUT_CANCELLED after Ctrl-C, or INPUT_EOF at end of input.
Input editor_read_line(const char *prompt);
// Returns one key without waiting for Enter, or EOF for Ctrl-C, Ctrl-D or a read error.
int editor_read_key(void);
