#include "batch.h"

#include "console.h"
#include "line_buffer.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_STATEMENT_BYTES = 16 << 20 };

// Appends one line of `stream`, including its newline, to `text`. Returns false at end of input.
// NUL would terminate the string, so it is replaced by DEL, which the parser rejects.
static bool read_line(FILE *stream, LineBuffer *text) {
    size_t start = text->length;
    for (int byte = 0; byte != '\n' && text->length <= MAX_STATEMENT_BYTES;) {
        byte = getc_unlocked(stream);
        if (byte == EOF)
            break;
        line_buffer_append(text, &(char){(char)(byte ? byte : '\x7f')}, 1);
    }
    return text->length > start;
}

// Appends lines of `stream` to `text` until it contains only complete statements. Returns the
// number of lines read.
static int read_statements(FILE *stream, LineBuffer *text) {
    enum { EAGER_SCAN_LINES = 100, MAX_PASSES = 100 };
    int count = 0;
    size_t scanned_bytes = 0;
    while (read_line(stream, text)) {
        count++;
        // In a long multi-line list, only a line with a closing bracket can end the statement.
        const char *line = text->bytes + text->length - 1;
        while (line > text->bytes && line[-1] != '\n')
            line--;
        bool may_end = count < EAGER_SCAN_LINES || strpbrk(line, ")]}");
        // Scanning after every line would take quadratic time, and reading extra lines is harmless.
        if (!may_end || scanned_bytes > MAX_PASSES * text->length)
            continue;
        if (!priori_is_incomplete(text->bytes))
            break;
        scanned_bytes += text->length;
    }
    return count;
}

static int run_stream(PrioriSession *session, FILE *stream, const char *name, bool keep_going) {
    int status = EXIT_SUCCESS;
    LineBuffer text = {0};
    for (int line = 1; !priori_has_quit(session) && (keep_going || status == EXIT_SUCCESS);) {
        text.length = 0;
        int count = read_statements(stream, &text);
        if (ferror(stream)) {
            console_print_error(name, strerror(errno));
            status = EXIT_USAGE;
            break;
        }
        if (text.length > MAX_STATEMENT_BYTES) {
            char location[PATH_MAX];
            snprintf(location, sizeof location, "%s:%d", name, line);
            console_print_error(
                location, "a statement may be 16 MiB at most; read data with observe ... from");
            status = EXIT_FAILURE;
            break;
        }
        if (count == 0)
            break;
        if (!priori_run(session,
                        (PrioriScript){text.bytes, name, line, .continue_on_error = keep_going}))
            status = EXIT_FAILURE;
        line += count;
    }
    free(text.bytes);
    return status;
}

int batch_run_source(PrioriSession *session, InputSource source, bool keep_going) {
    if (source.text) {
        PrioriScript script = {.text = source.text, .continue_on_error = keep_going};
        return priori_run(session, script) ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    if (strcmp(source.file, "-") == 0)
        return run_stream(session, stdin, "<stdin>", keep_going);
    FILE *stream = fopen(source.file, "r");
    if (!stream) {
        console_print_error(source.file, strerror(errno));
        return EXIT_USAGE;
    }
    int status = run_stream(session, stream, source.file, keep_going);
    fclose(stream);
    return status;
}
