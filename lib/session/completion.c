#include "session/completion.h"

#include "interp/evaluate.h"
#include "runtime/split.h"
#include "session/dispatch.h"
#include "session/glossary.h"
#include "session/session.h"
#include "session/source_files.h"
#include "syntax/builtins.h"
#include "syntax/glyphs.h"
#include "syntax/script.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const Session *session;
    const char *prefix;
    StringList candidates;
} CompletionSearch;

static void add_if_matching(CompletionSearch *search, const char *candidate) {
    if (candidate && *candidate && string_starts_with(candidate, search->prefix))
        string_list_add_unique(&search->candidates, candidate);
}

static void add_matching_words(CompletionSearch *search, const char *const *candidates) {
    for (; *candidates; candidates++)
        add_if_matching(search, *candidates);
}

// `keywords` are separated by spaces, and may be NULL.
static void add_matching_keywords(CompletionSearch *search, const char *keywords) {
    StringList words = string_split(keywords ? keywords : "", " ");
    for (int k = 0; k < words.count; k++)
        add_if_matching(search, words.items[k]);
}

static void add_matching_families(CompletionSearch *search) {
    for (int k = 0; k < family_get_count(); k++)
        if (strncasecmp(family_get_name(k), search->prefix, strlen(search->prefix)) == 0)
            string_list_add_unique(&search->candidates, family_get_name(k));
}

static void add_matching_commands(CompletionSearch *search) {
    for (const Command *const *command = session_get_commands(search->session); *command; command++)
        add_if_matching(search, (*command)->name);
}

static void add_matching_symbols(CompletionSearch *search, ExprList symbols) {
    for (int k = 0; k < symbols.count; k++)
        add_if_matching(search, symbols.items[k]->name);
}

static void add_matching_names(CompletionSearch *search) {
    SessionState state = session_get_state(search->session);
    const Model *model = state.model;
    for (int k = 0; k < model->parameter_count; k++)
        add_if_matching(search, model->parameters[k].symbol->name);
    for (int k = 0; k < model->likelihood_count; k++) {
        add_if_matching(search, model->likelihoods[k].variable->name);
        add_matching_symbols(search, model->likelihoods[k].covariates);
        add_matching_symbols(search, model->likelihoods[k].constants);
    }
    for (const NameBinding *binding = state.bindings; binding; binding = binding->next)
        add_if_matching(search, binding->name);
}

// `before` describes the statement up to the word being typed.
static void add_matching_arguments(CompletionSearch *search, StatementPrefix before) {
    const Command *command = find_command(search->session, before.first);
    const char *name = command ? command->name : "", *words = command ? command->words : NULL;
    const char *last = before.last;
    if (string_equals(name, "help")) {
        add_matching_commands(search);
        for (const Command *topic = list_help_topics(); topic->name; topic++)
            add_if_matching(search, topic->name);
        Glossary glossary = load_glossary();
        for (int k = 0; k < glossary.count; k++)
            if (!strchr(glossary.entries[k].names.items[0], ' '))
                add_if_matching(search, glossary.entries[k].names.items[0]);
        add_matching_families(search);
    } else if (string_equals(name, "load") && before.count == 1) {
        add_matching_words(search, list_lesson_names());
    } else if (string_equals(last, "~") && !string_equals(name, "load")) {
        add_matching_families(search);
        add_matching_keywords(search, "density mass");
    } else if (words && (string_equals(name, "load") || string_equals(command->group, "Session"))) {
        add_matching_keywords(search, words);
    } else {
        add_matching_keywords(search, words);
        add_matching_names(search);
        bool expects_family = string_is_one_of(last, "likelihood fisher jeffreys conjugate");
        if (expects_family || (*search->prefix >= 'A' && *search->prefix <= 'Z'))
            add_matching_families(search);
        // With an empty prefix, the function names would outnumber the other candidates.
        if (*search->prefix && !string_is_one_of(last, "prior likelihood jeffreys for")) {
            add_matching_words(search, get_function_names());
            add_matching_words(search, builtin_get_names());
        }
    }
}

// Returns the offset of the contents of an unterminated string in `line`, or 0 if there is none.
static int find_unclosed_string(const char *line) {
    for (const char *cursor = line; *cursor;) {
        bool closed = true;
        int length = scan_string_literal(line, cursor, &closed);
        if (!closed && !cursor[length])
            return (int)(cursor - line) + utf8_get_length(cursor);
        cursor += length ? length : 1;
    }
    return 0;
}

// Returns the offset of the word that ends `line`; the word may contain the bytes in `punctuation`.
static int find_word_start(const char *line, const char *punctuation) {
    int start = (int)strlen(line);
    while (start > 0 && isascii(line[start - 1]) &&
           (isalnum((unsigned char)line[start - 1]) || strchr(punctuation, line[start - 1])))
        start--;
    return start;
}

static PrioriCompletion find_completions_at(const Session *session, const char *line, int start) {
    CompletionSearch search = {session, .prefix = line + start};
    StatementPrefix before = script_scan_prefix(line, start);
    if (before.count > 0) {
        add_matching_arguments(&search, before);
    } else {
        add_matching_commands(&search);
        if (*search.prefix) {
            add_matching_words(&search, get_function_names());
            add_matching_names(&search);
        }
        if (!search.candidates.count)
            add_matching_words(&search, builtin_get_names());
    }
    return (PrioriCompletion){start, false, search.candidates.count, search.candidates.items};
}

PrioriCompletion find_completions(const Session *session, const char *line) {
    int file_start = find_unclosed_string(line);
    if (file_start)
        return (PrioriCompletion){.start = file_start, .expects_file = true};
    // A hyphen may be part of the word, as in unit-information.
    PrioriCompletion completion = find_completions_at(session, line, find_word_start(line, "_-"));
    int start = find_word_start(line, "_");
    return completion.count || completion.start == start
               ? completion
               : find_completions_at(session, line, start);
}
