#include "console.h"

#include "editor.h"

#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { FALLBACK_WIDTH = 100, MAX_PAGE_WIDTH = 120 };

static struct {
    bool json, ascii;
    bool is_terminal[3];
    bool has_shown, last_was_long, shows_progress;
} console;

static bool can_move_cursor(int descriptor) {
    const char *terminal_type = getenv("TERM");
    return console.is_terminal[descriptor] &&
           !(terminal_type && strcmp(terminal_type, "dumb") == 0);
}

static bool is_colour_enabled(int descriptor) {
    const char *no_color = getenv("NO_COLOR");
    return can_move_cursor(descriptor) && !(no_color && *no_color);
}

// Returns the page width for `descriptor`. It is not cached, since the terminal can be resized.
static int get_page_width(int descriptor) {
    struct winsize size = {0};
    if (!console.is_terminal[descriptor] || ioctl(descriptor, TIOCGWINSZ, &size) != 0 ||
        size.ws_col == 0)
        return FALLBACK_WIDTH;
    return size.ws_col < MAX_PAGE_WIDTH ? size.ws_col : MAX_PAGE_WIDTH;
}

static void show_progress(void *data, const char *activity, double fraction) {
    (void)data;
    char percentage[sizeof " 100%"] = "", line[MAX_PAGE_WIDTH];
    if (fraction >= 0)
        snprintf(percentage, sizeof percentage, " %.0f%%", 100 * fraction);
    snprintf(line, sizeof line, "%s...%s  (Ctrl-C stops it)",
             activity ? priori_sanitize_text(activity, true) : "Working", percentage);
    fprintf(stderr, "\r%.*s\x1b[K", get_page_width(STDERR_FILENO) - 1, line);
    console.shows_progress = true;
}

static void clear_progress(void) {
    if (console.shows_progress)
        fputs("\r\x1b[K", stderr);
    console.shows_progress = false;
}

// Sets LC_CTYPE and returns whether to write UTF-8. The C locale is treated as UTF-8, since it is
// usually the default of a container or remote shell on a UTF-8 terminal. Any other encoding gets
// ASCII.
static bool init_utf8_locale(void) {
    const char *name = setlocale(LC_CTYPE, "");
    if (name && strcmp(name, "C") != 0 && strcmp(name, "POSIX") != 0)
        return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    // Readline sets the locale again, from the environment.
    const char *lc_all = getenv("LC_ALL");
    if (setlocale(LC_CTYPE, "C.UTF-8"))
        setenv(lc_all && *lc_all ? "LC_ALL" : "LC_CTYPE", "C.UTF-8", 1);
    return true;
}

bool console_is_interactive(void) {
    return console.is_terminal[STDIN_FILENO] && console.is_terminal[STDOUT_FILENO] && !console.json;
}

bool console_has_colour(void) {
    return is_colour_enabled(STDOUT_FILENO);
}

void console_print_error(const char *subject, const char *detail) {
    fprintf(stderr, "priori: %s: %s\n", priori_sanitize_text(subject, console.ascii),
            priori_sanitize_text(detail, console.ascii));
}

static void exit_on_write_error(bool written) {
    if (written)
        return;
    if (errno != EPIPE)
        console_print_error("cannot write the output", strerror(errno));
    exit(EXIT_FAILURE);
}

static void write_bytes(const char *bytes, size_t length) {
    exit_on_write_error(fwrite(bytes, 1, length, stdout) == length);
}

void console_write_text(const char *text) {
    write_bytes(text, strlen(text));
}

void console_flush_output(void) {
    clear_progress();
    exit_on_write_error(fflush(stdout) == 0);
}

bool console_reset_output_flag(void) {
    bool has_shown = console.has_shown;
    console.has_shown = false;
    return has_shown;
}

// Waits for a key, and clears `*pausing` if it is `a`. Returns false if the user stops the output.
static bool pause_between_steps(bool *pausing) {
    static const char prompt[] = "     [Enter: next step, a: all, q: stop]";
    exit_on_write_error(printf(console_has_colour() ? "\x1b[2m%s\x1b[0m" : "%s", prompt) >= 0);
    int key = editor_read_key();
    exit_on_write_error(printf("\r%*s\r", (int)strlen(prompt), "") >= 0);
    *pausing = key != 'a';
    return key != 'q' && key != EOF;
}

// Writes `text` in chunks that end at a newline, so that Ctrl-C can interrupt long output on a slow
// terminal.
static void write_interruptibly(const char *text) {
    enum { CHUNK_BYTES = 8192 };
    while (strnlen(text, CHUNK_BYTES) == CHUNK_BYTES) {
        const char *end = strchr(text + CHUNK_BYTES, '\n');
        if (!end)
            break;
        write_bytes(text, (size_t)(end - text) + 1);
        text = end + 1;
        if (priori_is_interrupted())
            return;
    }
    console_write_text(text);
}

static void write_with_pauses(const char *text) {
    bool pausing = true;
    for (const char *marker; (marker = strchr(text, PRIORI_PAUSE_MARK)); text = marker + 1) {
        write_bytes(text, (size_t)(marker - text));
        if (pausing && !pause_between_steps(&pausing))
            return;
    }
    write_interruptibly(text);
}

static PrioriStyle get_style(void *data, PrioriOutputKind kind) {
    (void)data;
    bool is_error = kind == PRIORI_OUTPUT_ERROR || kind == PRIORI_OUTPUT_INTERRUPT;
    int descriptor = is_error ? STDERR_FILENO : STDOUT_FILENO;
    return (PrioriStyle){console.json,
                         get_page_width(descriptor),
                         console.ascii,
                         is_colour_enabled(descriptor),
                         console_is_interactive(),
                         .document = false};
}

// Writes `text`, preceded by a blank line unless both it and the previous output are single lines.
static void show_text(const char *text) {
    bool is_long = text[strcspn(text, "\n") + 1] != '\0';
    if (console.has_shown && (is_long || console.last_was_long))
        console_write_text("\n");
    write_with_pauses(text);
    console.has_shown = true;
    console.last_was_long = is_long;
}

static void write_output(void *data, PrioriOutputKind kind, const char *text) {
    (void)data;
    clear_progress();
    if (kind == PRIORI_OUTPUT_VERBATIM) {
        console_write_text(text);
    } else if (kind != PRIORI_OUTPUT_RESULT) {
        // Overwrite the ^C that the terminal echoed.
        bool follows_echo = kind == PRIORI_OUTPUT_INTERRUPT && console_is_interactive();
        fprintf(stderr, "%s%s", follows_echo ? "\r" : "", text);
        console.has_shown = true;
    } else if (*text) {
        show_text(text);
    }
    console_flush_output();
}

PrioriHost console_init(const Options *options) {
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        console.is_terminal[descriptor] = isatty(descriptor);
    // Exceeding the file size limit then causes a write error instead of termination, so the
    // temporary file is removed.
    signal(SIGXFSZ, SIG_IGN);
    console.json = options->json;
    console.ascii = !init_utf8_locale() || options->ascii;
    return (PrioriHost){.write = write_output,
                        .get_style = get_style,
                        .show_progress = can_move_cursor(STDERR_FILENO) ? show_progress : NULL};
}
