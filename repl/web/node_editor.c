// The terminal's line editor and history under Node, whose readline module does both jobs.
#include "bridge.h"
#include "editor.h"
#include "history.h"

#include <stdio.h>
#include <stdlib.h>

void editor_init(PrioriSession *session) {
    (void)session;
}

Input editor_read_line(const char *prompt) {
    static char *line;
    fflush(stdout);
    char *next_line = bridge_read_terminal_line(prompt);
    free(line);
    line = next_line;
    return (Input){line ? INPUT_TEXT : INPUT_EOF, line};
}

// Node reads whole lines, so the key is followed by Enter.
int editor_read_key(void) {
    const char *line = editor_read_line("").text;
    return line ? (unsigned char)line[0] : EOF;
}

void history_add_lines(const char *text) {
    (void)text;
}
