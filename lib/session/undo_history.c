#include "session/undo_history.h"

#include "runtime/heap.h"
#include "runtime/string_buffer.h"

// These limits bound the memory use of a long session.
enum { RETAINED_SNAPSHOTS = 50, MAX_ENTRIES = 10000 };

typedef struct JournalEntry {
    const char *statement;
    bool is_change;
    int count; // the list length, including this entry
    const struct JournalEntry *next;
} JournalEntry;

static const JournalEntry overflow_sentinel;

static const JournalEntry *create_entry(const JournalEntry *next, const char *text,
                                        bool is_change) {
    JournalEntry entry = {text, is_change, next ? next->count + 1 : 1, next};
    return COPY(&entry);
}

static const JournalEntry **list_entries_in_order(const JournalEntry *journal) {
    const JournalEntry **entries = NEW_ARRAY(const JournalEntry *, journal->count);
    for (; journal; journal = journal->next)
        entries[journal->count - 1] = journal;
    return entries;
}

static const JournalEntry *compact_journal(const JournalEntry *journal) {
    const JournalEntry **entries = list_entries_in_order(journal);
    const JournalEntry *kept = NULL;
    for (int k = 0; k < journal->count; k++)
        if (entries[k]->is_change)
            kept = create_entry(kept, entries[k]->statement, true);
    return kept && kept->count > MAX_ENTRIES / 2 ? &overflow_sentinel : kept;
}

static const JournalEntry *append_entry(const JournalEntry *journal, const char *text,
                                        bool is_change) {
    if (journal && journal->count == MAX_ENTRIES)
        journal = compact_journal(journal);
    return journal == &overflow_sentinel ? journal : create_entry(journal, text, is_change);
}

static const Snapshot *truncate_history(const Snapshot *snapshot, int count) {
    if (!count)
        return NULL;
    Snapshot *copy = COPY(snapshot);
    copy->previous = truncate_history(snapshot->previous, count - 1);
    copy->depth = count - 1;
    return copy;
}

static const Snapshot *create_successor(const Snapshot *current, SessionState state,
                                        const JournalEntry *journal, const char *cause) {
    if (current->depth == 2 * RETAINED_SNAPSHOTS)
        current = truncate_history(current, RETAINED_SNAPSHOTS);
    return COPY(&(Snapshot){state, journal, cause, current, current->depth + 1});
}

const Snapshot *snapshot_create_initial(void) {
    Snapshot *first = NEW(Snapshot);
    first->state.model = model_create_empty();
    return first;
}

const Snapshot *snapshot_record_change(const Snapshot *current, SessionState state,
                                       const char *statement) {
    const JournalEntry *journal = append_entry(current->journal, statement, true);
    return create_successor(current, state, journal, statement);
}

const Snapshot *snapshot_record_output(const Snapshot *current, const char *statement) {
    Snapshot *next = COPY(current);
    next->journal = append_entry(current->journal, statement, false);
    return next;
}

const Snapshot *snapshot_reset(const Snapshot *current) {
    return create_successor(current, snapshot_create_initial()->state, NULL, "reset");
}

const Snapshot *snapshot_squash(const Snapshot *current, const Snapshot *since, const char *cause) {
    return create_successor(since, current->state, current->journal, cause);
}

const char *snapshot_format_journal(const Snapshot *current, bool includes_output) {
    if (!current->journal || current->journal == &overflow_sentinel)
        return current->journal ? NULL : "";
    const JournalEntry **entries = list_entries_in_order(current->journal);
    StringBuffer buffer = {0};
    for (int k = 0; k < current->journal->count; k++)
        if (includes_output || entries[k]->is_change)
            buffer_printf(&buffer, "%s\n", entries[k]->statement);
    return buffer_get_string(&buffer);
}
