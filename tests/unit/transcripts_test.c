// Each file in tests/transcripts is what a student sees, from a fresh start.
#include "harness.h"
#include "playback.h"
#include "runtime/error.h"

static const char **list_transcripts(void) {
    return select_source_files("tests/transcripts/*.txt");
}

TEST_EACH(transcript_is_current, count_files(list_transcripts())) {
    const char *path = playback_retain(list_transcripts()[row]);
    _mark_point(path, 1);
    const char *expected = playback_retain(read_whole_file(path));
    enter_temporary_directory();
    assert_file_current(path, expected, replay_transcript(expected));
}
