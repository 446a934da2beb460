#include "editor.h"

#include "console.h"
#include "history.h"
#include "line_buffer.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <termios.h>
#include <unistd.h>

#include <readline/readline.h>

static PrioriSession *completion_session;
static PrioriCompletion completion; // valid only while a line is being read
static volatile sig_atomic_t interrupted;
static int newlines_sent;

static void handle_interrupt(int signal_number) {
    (void)signal_number;
    interrupted = true;
    priori_interrupt();
}

// Reads one byte of `stream`. Unlike the default Readline function, ends the line after Ctrl-C; the
// caller then discards it.
static int read_key_or_cancel(FILE *stream) {
    unsigned char key = 0;
    while (!interrupted) {
        fd_set input;
        FD_ZERO(&input);
        FD_SET(fileno(stream), &input);
        sigset_t blocked, saved_mask;
        sigemptyset(&blocked);
        sigaddset(&blocked, SIGINT);
        // Block SIGINT from the check of `interrupted` until pselect, so that no signal is lost
        // between them.
        sigprocmask(SIG_BLOCK, &blocked, &saved_mask);
        int ready = interrupted || rl_pending_signal()
                        ? -1
                        : pselect(fileno(stream) + 1, &input, NULL, NULL, NULL, &saved_mask);
        sigprocmask(SIG_SETMASK, &saved_mask, NULL);
        if (ready > 0)
            return read(fileno(stream), &key, 1) == 1 ? key : EOF;
        rl_check_signals();
    }
    // The first newline may only end an incremental search, and an interrupted paste ends only at
    // EOF.
    return newlines_sent++ < 2 ? '\n' : EOF;
}

static char *get_next_candidate(const char *word, int index) {
    static int next;
    (void)word;
    next = index == 0 ? 0 : next;
    return next < completion.count ? strdup(completion.candidates[next++]) : NULL;
}

// Returns the delimiter that Readline searches backwards for to find the start of the word.
static char *choose_word_breaks(void) {
    static char breaks[2];
    char *line = check_allocation(strndup(rl_line_buffer, (size_t)rl_point));
    completion = priori_complete(completion_session, line);
    free(line);
    breaks[0] = (char)(completion.start > 0 ? rl_line_buffer[completion.start - 1] : ' ');
    return breaks;
}

static char **complete_word(const char *word, int start, int end) {
    (void)end;
    rl_attempted_completion_over = true;
    if (start != completion.start)
        return NULL;
    // Append a space after a command word, but not after a name inside a formula.
    bool outside_formula = strcspn(rl_line_buffer, "([=~+*/^<>") >= (size_t)start;
    rl_completion_append_character = completion.expects_file ? '"' : outside_formula ? ' ' : '\0';
    return rl_completion_matches(word, completion.expects_file ? rl_filename_completion_function
                                                               : get_next_candidate);
}

void editor_init(PrioriSession *session) {
    completion_session = session;
    struct sigaction action = {.sa_handler = handle_interrupt, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    rl_readline_name = "priori";
    rl_getc_function = read_key_or_cancel;
    rl_completion_word_break_hook = choose_word_breaks;
    rl_attempted_completion_function = complete_word;
    rl_variable_bind("completion-ignore-case", "on");
    history_load_file();
}

Input editor_read_line(const char *prompt) {
    console_flush_output();
    interrupted = false;
    newlines_sent = 0;
    static const char bold[] = "\001\x1b[1m\002", plain[] = "\001\x1b[0m\002";
    LineBuffer styled = {0};
    if (console_has_colour()) {
        line_buffer_append(&styled, bold, strlen(bold));
        line_buffer_append(&styled, prompt, strlen(prompt));
        line_buffer_append(&styled, plain, strlen(plain));
    }
    static char *line;
    free(line);
    line = readline(styled.bytes ? styled.bytes : prompt);
    free(styled.bytes);
    if (interrupted)
        return (Input){INPUT_CANCELLED, NULL};
    return (Input){line ? INPUT_TEXT : INPUT_EOF, line};
}

int editor_read_key(void) {
    struct termios saved, raw;
    if (tcgetattr(STDIN_FILENO, &saved) != 0)
        return EOF;
    raw = saved;
    raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO | ISIG);
    raw.c_cc[VMIN] = 1;
    raw.c_cc[VTIME] = 0;
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    console_flush_output();
    unsigned char key = 0;
    bool has_key = read(STDIN_FILENO, &key, 1) == 1;
    tcsetattr(STDIN_FILENO, TCSANOW, &saved);
    return has_key && key != saved.c_cc[VINTR] && key != saved.c_cc[VEOF] ? key : EOF;
}
