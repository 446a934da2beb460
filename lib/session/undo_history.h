// The immutable undo history of a session: its states, and the statements that produced them.
#pragma once

#include "interp/context.h"

typedef struct Snapshot {
    SessionState state;
    const struct JournalEntry *journal;
    const char *cause;               // the statement that produced this state, or NULL
    const struct Snapshot *previous; // restored by `undo`; the oldest snapshots are discarded
    int depth;
} Snapshot;

// Returns a snapshot with an empty model and no history.
const Snapshot *snapshot_create_initial(void);
// Returns the successor of `current` after `statement` changed the state to `state`.
const Snapshot *snapshot_record_change(const Snapshot *current, SessionState state,
                                       const char *statement);
// Returns `current` with the read-only `statement` journaled; such entries are dropped when the
// journal is full.
const Snapshot *snapshot_record_output(const Snapshot *current, const char *statement);
// Returns a successor of `current` with the initial state and an empty journal.
const Snapshot *snapshot_reset(const Snapshot *current);
// Returns a snapshot with the state and journal of `current`, one undo step after `since`.
const Snapshot *snapshot_squash(const Snapshot *current, const Snapshot *since, const char *cause);

// Returns the journal, one statement per line, or NULL if it has overflowed. Read-only statements
// are omitted unless `includes_output`.
const char *snapshot_format_journal(const Snapshot *current, bool includes_output);
