// The entry point of the WebAssembly module, which serves both the page and Node's command line.
#include "bridge.h"
#include "page_server.h"

#include <stdlib.h>

// Plain wasm32 compiles and links, but gives wrong numbers.
_Static_assert(sizeof(long) == 8, "priori needs a 64-bit long: compile with -sMEMORY64=2");

// The terminal's main, which the build renames.
int run_command_line(int argc, char **argv);

int main(int argc, char **argv) {
    if (bridge_has_host())
        serve_page();
    // Emscripten discards the value that main returns after it has been suspended.
    exit(run_command_line(argc, argv));
}
