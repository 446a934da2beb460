# Compiles lib/ and repl/ to WebAssembly. build-module runs it in build/wasm, with `libraries` set.
root = ../..
version := $(shell sed -n 's/^AC_INIT(\[priori\], \[\(.*\)\])/\1/p' $(root)/configure.ac)

# MEMORY64=2 gives 64-bit longs and pointers in a module that needs only 32-bit WebAssembly. Clang
# is run directly, since emcc's own start-up takes longer than most files.
export WASM_CC := clang $(shell emcc -sMEMORY64=2 --cflags)
CFLAGS = -O2
compile = $(shell command -v ccache) $(WASM_CC) -std=c11 -D_GNU_SOURCE -I$(root)/lib \
	-I$(root)/repl/terminal -DPACKAGE_VERSION='"$(version)"' $(CFLAGS)
build_libraries = node $(root)/repl/web/node/build-libraries.mjs

readline_sources = repl/terminal/editor.c repl/terminal/history.c
sources := $(filter-out $(readline_sources), \
	$(sort $(shell cd $(root) && find lib -name '*.c' && ls repl/terminal/*.c repl/web/*.c)))
objects = $(sources:.c=.o) embedded.o
embedded_files := $(shell cd $(root) && find lib lessons -type f ! -name '*.[ch]' \
	! -name sources.am ! -name '.*' ! -name '*~')

# Asyncify lets a lesson wait for the student's answer, but doubles the size of the code that it
# rewrites. It is confined to the objects that can be on the stack of a call to the host: the layers
# from session up, and the parts of runtime that call back into them.
suspendable_objects = $(filter repl/% lib/session/% lib/commands/% lib/tutor/%, $(objects)) \
	$(patsubst $(root)/%.c,%.o,$(wildcard $(root)/lib/*.c)) lib/runtime/memory.o lib/runtime/host.o

# A browser compiles each function when it is first called, so Binaryen must not inline a large one
# that seldom runs into its only caller. The data start above Unicode's range, since
# defer-tables.mjs takes any constant within a table for its address.
link_flags = -O2 -sMEMORY64=2 -sSTACK_SIZE=8MB -sINITIAL_MEMORY=32MB -sALLOW_MEMORY_GROWTH \
	-sGLOBAL_BASE=2200000 -sDEFAULT_TO_CXX=0 -sAUTO_NATIVE_LIBRARIES=0 -Wno-version-check \
	-Wl,--Map=priori.map -sBINARYEN_EXTRA_PASSES=--one-caller-inline-max-function-size=40 \
	-sMODULARIZE -sEXPORT_ES6 -sENVIRONMENT=web,worker,node -sDYNAMIC_EXECUTION=0 -sEXIT_RUNTIME \
	-sEXPORTED_RUNTIME_METHODS=FS,ENV -lnodefs.js --js-library $(root)/repl/web/bridge.js \
	-sASYNCIFY -sASYNCIFY_STACK_SIZE=262144 -sASYNCIFY_ONLY=@suspendable-functions

all: start.wasm ../priori-wasm

start.wasm: priori.js $(addprefix $(root)/repl/web/node/,split-module.mjs defer-tables.mjs) \
		| ../priori-wasm
	node $(root)/repl/web/node/split-module.mjs .

# Binaryen appends _N to the name of a static function that is not unique, and warns of each name
# that is absent because it was inlined.
priori.js: $(objects) $(root)/repl/web/bridge.js $(root)/build-aux/web/module.mk
	llvm-nm --defined-only $(suspendable_objects) | awk '$$2 == "T" { print $$3 } \
		$$2 == "t" { print $$3; print $$3 "_*" } END { print "main" }' | sort -u >suspendable-functions
	flock $(libraries)/lock $(build_libraries) archives $(libraries) --export=__main_argc_argv $(objects) >archives
	emcc $(link_flags) $(LDFLAGS) $(objects) @archives -o $@ 2>link.log; status=$$?; \
		grep -v 'Asyncify onlylist contained a non-' link.log >&2; exit $$status

../priori-wasm:
	echo '{"type": "module"}' >package.json
	printf '%s\n' '#!/bin/sh' 'build=$$(dirname "$$0")' \
		'exec "$$build/../build-aux/web/run-node" command-line "$$build/wasm" "$$@"' >$@
	chmod +x $@

include-flags: $(root)/repl/web/node/recipes.mjs
	$(build_libraries) flags $(libraries) >$@.tmp
	cmp -s $@.tmp $@ || mv $@.tmp $@

embedded.c: $(addprefix $(root)/,$(embedded_files))
	$(root)/build-aux/embed $(root) $(embedded_files) >$@.tmp && mv $@.tmp $@

embedded.o: embedded.c
	$(compile) -c $< -o $@

# These layers have no inner loops, and Asyncify doubles their size.
lib/session/%.o lib/commands/%.o lib/tutor/%.o: CFLAGS += -Os
repl/terminal/main.o: compile += -Dmain=run_command_line
$(sources:.c=.o): %.o: $(root)/%.c include-flags
	mkdir -p $(@D)
	$(compile) $$(cat include-flags) -MMD -MP -c $< -o $@

-include $(objects:.o=.d)
.DELETE_ON_ERROR:
.PHONY: all
