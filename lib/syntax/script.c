#include "syntax/script.h"

#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "syntax/glyphs.h"
#include "syntax/latex.h"

#include <string.h>

// At this bracket depth, an open bracket no longer continues a statement onto the next line.
enum { MAX_OPEN_BRACKETS = 250 };

typedef struct {
    const char *end;        // one past the last character that is not whitespace or comment
    const char *terminator; // the semicolon, newline or NUL that ends the statement
    bool incomplete;
} StatementExtent;

// Returns whether `current` points at the last byte of a line terminator (LF, CRLF or CR).
static bool is_line_end(const char *current) {
    return *current == '\n' || (*current == '\r' && current[1] != '\n');
}

// Returns the change in bracket depth at `current`. A cases environment counts as a bracket, and so
// does LaTeX's empty delimiter.
static int get_depth_change(const char *current) {
    static const char *const brackets[][2] = {{"\\begin{cases", "\\end{cases"},
                                              {"\\begin{dcases", "\\end{dcases"},
                                              {"\\left.", "\\right."}};
    for (int k = 0; *current == '\\' && k < LENGTH(brackets); k++)
        for (int side = 0; side < 2; side++)
            if (string_starts_with(current, brackets[k][side]))
                return side ? -1 : 1;
    return strchr("([{", *current) ? 1 : -(strchr(")]}", *current) != NULL);
}

// Returns the number of bytes at `current` that are read as a unit: a string, \; or \\.
static int measure_unit(const char *start, const char *current) {
    int string_length = scan_string_literal(start, current, &(bool){false});
    if (string_length)
        return string_length;
    return 1 + (current[1] && ((*current == '\\' && strchr(";\\", current[1])) ||
                               (*current == '$' && current[1] == '$')));
}

// Returns the tokens from `start` to the next semicolon or line end, or none if there are many.
static TokenList tokenize_clause(const char *start) {
    enum { MAX_CLAUSE_BYTES = 1000 };
    const char *end = start;
    for (int depth = 0; *end && !strchr("\r\n", *end) && (*end != ';' || depth > 0) &&
                        end - start <= MAX_CLAUSE_BYTES;
         end += measure_unit(start, end))
        depth += get_depth_change(end);
    return tokenize_statement(
        end - start > MAX_CLAUSE_BYTES ? "" : string_copy(start, (size_t)(end - start)));
}

static bool has_outer_token(TokenList tokens, const char *candidates) {
    for (int k = 0, depth = 0; k < tokens.count;
         depth += token_get_depth_change(&tokens.items[k++]))
        if (depth == 0 && token_matches_any(&tokens.items[k], candidates))
            return true;
    return false;
}

// Returns whether `condition` has a letter for a name, and `head` has none of its letters.
static bool is_unrelated_condition(TokenList head, TokenList condition) {
    bool has_name = false;
    for (int k = 0; k < condition.count; k++) {
        const Token *token = &condition.items[k];
        if (token->kind != TOKEN_NAME || !is_letter_name(token->text))
            continue;
        has_name = true;
        const char *letters = extract_lowercase_letters(token->text);
        for (int j = 0; j < head.count; j++) {
            const char *name = extract_lowercase_letters(head.items[j].text);
            // A name such as bx may be a product.
            if (string_equals(name, letters) || (strlen(name) == 2 && strstr(name, letters)))
                return false;
        }
    }
    return has_name;
}

// Returns whether the statement at `start` is a declaration with no keyword, and a side condition
// follows `semicolon`, as in `f(x | θ) = 1/θ, 0 < x < θ; θ > 1`.
static bool is_before_side_condition(const char *start, const char *semicolon) {
    TokenList next = tokenize_clause(semicolon + 1);
    const Token *first = next.items;
    if (!has_outer_token(next, "< > <= >= in ... otherwise elsewhere") ||
        has_outer_token(next, "~ propto iid") ||
        (first->kind == TOKEN_NAME &&
         (!is_letter_name(first->text) || token_matches_any(first + 1, "( ["))))
        return false;
    TokenList head = tokenize_clause(start);
    return head.items->kind == TOKEN_NAME && is_letter_name(head.items->text) &&
           (has_outer_token(next, "...") || !is_unrelated_condition(head, next)) &&
           (has_outer_token(head, "~ propto iid") ||
            (token_matches(head.items + 1, "(") && has_outer_token(head, "=")));
}

// Finds the extent of the statement at `start`. If `brackets_continue` is false, only a backslash
// continues it onto the next line.
static StatementExtent scan_statement(const char *start, bool brackets_continue) {
    const char *current = start;
    const char *end = start;
    int depth = 0;
    bool backslash = false, in_dollars = false, has_parameters = is_macro_definition(start);
    while (*current) {
        bool in_brackets = brackets_continue && depth > 0 && depth < MAX_OPEN_BRACKETS;
        if ((*current == ';' && depth == 0 && !in_dollars &&
             !is_before_side_condition(start, current)) ||
            (is_line_end(current) && !backslash && !in_brackets))
            break;
        if (*current == '#' && !(has_parameters && current[1] >= '1' && current[1] <= '9')) {
            current += strcspn(current, "\r\n");
        } else if (strchr(" \t\r\n", *current)) {
            backslash &= !is_line_end(current) || !current[1];
            current++;
        } else {
            int length = measure_unit(start, current), change = get_depth_change(current);
            depth += depth + change >= 0 ? change : 0;
            in_dollars ^= *current == '$';
            backslash = *current == '\\' && length == 1;
            end = current += length;
        }
    }
    return (StatementExtent){end, current, backslash || depth > 0};
}

static void advance_cursor(ScriptCursor *cursor, const char *target) {
    for (; cursor->remaining < target; cursor->remaining++) {
        if (is_line_end(cursor->remaining)) {
            cursor->line++;
            cursor->column = 1;
        } else if ((*cursor->remaining & 0xC0) != 0x80) {
            cursor->column++;
        }
    }
}

static void skip_to_statement(ScriptCursor *cursor) {
    for (;;) {
        advance_cursor(cursor, cursor->remaining + strspn(cursor->remaining, " \t\r\n;"));
        if (*cursor->remaining != '#' && *cursor->remaining != '%')
            return;
        advance_cursor(cursor, cursor->remaining + strcspn(cursor->remaining, "\r\n"));
    }
}

ScriptCursor script_create_cursor(const char *text, int line) {
    return (ScriptCursor){skip_byte_order_mark(text), line, 1};
}

bool script_read_statement(ScriptCursor *cursor, Statement *statement) {
    skip_to_statement(cursor);
    if (!*cursor->remaining)
        return false;
    StatementExtent extent = scan_statement(cursor->remaining, true);
    if (extent.incomplete)
        extent = scan_statement(cursor->remaining, false);
    StringBuffer text = {0};
    for (const char *current = cursor->remaining; current < extent.end; current++)
        if (*current != '\r' || is_line_end(current))
            buffer_append_char(&text, (char)(is_line_end(current) ? '\n' : *current));
    *statement = (Statement){buffer_get_string(&text), cursor->line, cursor->column};
    advance_cursor(cursor, extent.terminator);
    return true;
}

bool script_is_incomplete(const char *text) {
    ScriptCursor cursor = script_create_cursor(text, 1);
    for (skip_to_statement(&cursor); *cursor.remaining; skip_to_statement(&cursor)) {
        StatementExtent extent = scan_statement(cursor.remaining, true);
        if (!*extent.terminator)
            return extent.incomplete;
        cursor.remaining = extent.terminator;
    }
    return false;
}

StatementPrefix script_scan_prefix(const char *line, int end) {
    // A `?` placeholder for the current word distinguishes `a; ` from `a `.
    ScriptCursor cursor = script_create_cursor(string_format("%.*s ?", end, line), 1);
    Statement statement = {.text = "?"};
    while (script_read_statement(&cursor, &statement))
        continue;
    TokenList tokens = tokenize_statement(string_copy(statement.text, strlen(statement.text) - 1));
    int count = tokens.count - 1;
    return count ? (StatementPrefix){count, tokens.items[0].text, tokens.items[count - 1].text}
                 : (StatementPrefix){0};
}
