// Runs statements in a test session, for the cases, transcripts and documentation tests.
#pragma once

#include "session/session.h"

// Creates a new session, in which the claim of every derivation step is checked numerically.
void playback_start(void);
Session *playback_get_session(void);
// Runs statements, and returns their output, 100 columns wide. Garbage is collected first, so a
// block that the test still needs must be passed to playback_retain.
const char *playback_run(const char *statements);
const Report *playback_get_last_report(void);
// Whether a statement of the last run failed.
bool playback_has_failed(void);
void *playback_retain(const void *block);
// Changes to a temporary directory, which is also the state directory and is removed at exit.
void enter_temporary_directory(void);
void write_whole_file(const char *path, const char *text);

// Runs the statements after each `priori> `, and returns the transcript that they give now. Lines
// before the first prompt stay as they are.
const char *replay_transcript(const char *transcript);
// Fails the test at the first line that differs; with PRIORI_UPDATE set, rewrites the file instead.
void assert_file_current(const char *path, const char *expected, const char *actual);

// The files that a pattern such as "docs/*.md" matches in the source tree, ending with NULL. If
// PRIORI_ONLY is set, only those whose paths contain it.
const char **select_source_files(const char *pattern);
int count_files(const char *const *paths);
const char *read_whole_file(const char *path);
// Returns the first line of `*text`, without its newline, and advances `*text`; NULL at the end.
const char *take_line(const char **text);
