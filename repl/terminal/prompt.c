#include "prompt.h"

#include "console.h"
#include "editor.h"
#include "history.h"
#include "line_buffer.h"

#include <stdlib.h>
#include <string.h>

static Input read_prompt_line(const char *prompt) {
    if (console_reset_output_flag())
        console_write_text("\n");
    Input input = editor_read_line(prompt);
    if (input.kind == INPUT_TEXT)
        history_add_lines(input.text);
    return input;
}

// Reads lines into `text` until it is complete or a line is empty. Ctrl-D on a continuation line
// cancels the statement instead of exiting.
static InputKind read_statements(LineBuffer *text) {
    Input input = read_prompt_line("priori> ");
    if (input.kind != INPUT_TEXT)
        return input.kind;
    line_buffer_append(text, input.text, strlen(input.text));
    while (*input.text && priori_is_incomplete(text->bytes)) {
        input = read_prompt_line("   ...> ");
        if (input.kind != INPUT_TEXT)
            return INPUT_CANCELLED;
        line_buffer_append(text, "\n", 1);
        line_buffer_append(text, input.text, strlen(input.text));
    }
    return INPUT_TEXT;
}

const char *prompt_read_line(void *data, const char *prompt) {
    (void)data;
    return read_prompt_line(prompt).text;
}

void prompt_run_loop(PrioriSession *session) {
    priori_show_welcome(session, "Tab completes, Ctrl-C cancels and Ctrl-D leaves.");
    for (InputKind kind = INPUT_TEXT; kind != INPUT_EOF && !priori_has_quit(session);) {
        LineBuffer text = {0};
        kind = read_statements(&text);
        if (kind == INPUT_TEXT)
            priori_run(session, (PrioriScript){.text = text.bytes});
        free(text.bytes);
    }
}
