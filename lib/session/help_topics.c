// The `help` pages that do not describe a command. They are written in help_topics.txt, where `---`
// separates pages, and a blank line their name, summary, aliases, usage, details and example.
#include "session/completion.h"

#include "runtime/embedded.h"
#include "runtime/heap.h"
#include "runtime/split.h"

#include <assert.h>

const Command *list_help_topics(void) {
    const char *text = string_trim(get_embedded_text("lib/session/help_topics.txt"));
    StringList pages = string_split(text, "\n---\n");
    Command *topics = NEW_ARRAY(Command, pages.count + 1);
    for (int k = 0; k < pages.count; k++) {
        StringList fields = string_split(pages.items[k], "\n\n");
        assert(fields.count == 6);
        const char **field = fields.items;
        topics[k] =
            (Command){field[0], NULL, field[3], field[1], field[4], field[5], field[2], NULL};
    }
    return topics;
}
