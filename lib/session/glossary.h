// The statistical terms that `help` and `what is` define.
#pragma once

#include "runtime/message.h"
#include "runtime/split.h"

typedef struct {
    StringList names; // the term, followed by its synonyms
    const Message *definition;
    const char *lesson;  // the lesson that teaches it
    const char *example; // statements, one per line, that run in a new session
} GlossaryEntry;

typedef struct {
    int count;
    GlossaryEntry *entries;
} Glossary;

// Returns the entries, in alphabetical order of their terms.
Glossary load_glossary(void);
// Returns the entry that `phrase` names, ignoring case, punctuation and plurals, or NULL.
const GlossaryEntry *find_glossary_entry(const char *phrase);
// Returns the entry with the longest name that occurs in `text`, or NULL if there is none.
const GlossaryEntry *find_mentioned_entry(const char *text);
