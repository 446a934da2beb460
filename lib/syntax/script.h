// Splits a script into statements at semicolons and at line ends without a continuation.
#pragma once

#include <stdbool.h>

// A position in a script. `line` and `column` are 1-based; `column` counts characters.
typedef struct {
    const char *remaining;
    int line, column;
} ScriptCursor;

typedef struct {
    const char *text; // a copy, without carriage returns or a trailing comment
    int line, column;
} Statement;

// Returns a cursor at the start of `text`, whose first line has the number `line`.
ScriptCursor script_create_cursor(const char *text, int line);
// Reads the next statement into `statement`; returns false at the end of the text. A statement with
// an unclosed bracket ends at the end of its line.
bool script_read_statement(ScriptCursor *cursor, Statement *statement);
// Returns whether `text` ends inside a bracket or after a backslash, and so needs another line.
bool script_is_incomplete(const char *text);
typedef struct {
    int count;                // the number of tokens
    const char *first, *last; // their canonical spellings; NULL if there are none
} StatementPrefix;

// Summarises the tokens of the last statement in `line` that precede the byte offset `end`.
StatementPrefix script_scan_prefix(const char *line, int end);
// Returns the byte length of the string literal at `cursor`, or 0 if none starts there. `start` is
// the beginning of the text. An unterminated literal extends to the end of its line and sets
// `closed` to false.
int scan_string_literal(const char *start, const char *cursor, bool *closed);
