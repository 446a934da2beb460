// Emscripten's file systems have no hard links, so link() copies. That suffices for its one use,
// the backup of a damaged progress file.
#include "line_buffer.h"
#include "posix_files.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

int link(const char *from, const char *to) {
    void *file = NULL;
    size_t length = 0;
    int code = posix_file_system.open(NULL, from, &file, &length);
    if (!code) {
        char *bytes = check_allocation(malloc(length + 1));
        code = posix_file_system.read(NULL, file, 0, bytes, &length);
        posix_file_system.close(NULL, file);
        if (!code)
            code = posix_file_system.write(NULL, to, bytes, length, PRIORI_WRITE_NEW);
        free(bytes);
    }
    errno = code;
    return code ? -1 : 0;
}
