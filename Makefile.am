AM_CPPFLAGS = -include config.h -I$(srcdir)/lib -I$(srcdir)/repl/terminal -I$(srcdir)/tests/unit \
	$(GSL_CFLAGS) $(JANSSON_CFLAGS) $(CMARK_CFLAGS) $(CAIRO_CFLAGS) $(CHECK_CFLAGS)
# GCC notes a change of ABI in version 4.6 for SIMD vectors, even if they are only passed inline.
AM_CFLAGS = -std=c11 -Wno-psabi -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wvla $(WERROR)
LDADD = libpriori.a $(PROGRAM_LIBS)
ARFLAGS = cr

# Each directory's sources.am adds its files to these lists. build-aux/update-sources writes them.
library_sources =
embedded_files =
terminal_sources =
test_sources =
test_suites =
bench_sources =
generative_sources =
test_data =
manual_pages =
web_files =
include $(srcdir)/sources.am

noinst_LIBRARIES = libpriori.a
libpriori_a_SOURCES = $(library_sources)
nodist_libpriori_a_SOURCES = embedded.c

bin_PROGRAMS = priori
priori_SOURCES = $(terminal_sources)

embedded.c: $(embedded_files) $(srcdir)/build-aux/embed Makefile
	$(AM_V_GEN)$(srcdir)/build-aux/embed $(srcdir) $(embedded_files) >$@.tmp && mv $@.tmp $@

TEST_EXTENSIONS = .c
if HAVE_CHECK
check_PROGRAMS = unit-tests
unit_tests_SOURCES = $(test_sources) $(test_suites) repl/terminal/posix_files.c
unit_tests_LDADD = $(LDADD) $(CHECK_LIBS)

# Each NAME_test.c is one Check suite, which tests/run-suite runs in a process of its own.
TESTS = $(test_suites)
C_LOG_COMPILER = $(srcdir)/tests/run-suite ./unit-tests$(EXEEXT)
AM_TESTS_ENVIRONMENT = export PRIORI_SOURCE=$(abs_srcdir) \
	PRIORI_PROGRAM=$(abs_builddir)/priori$(EXEEXT) PRIORI_COMPILE='$(COMPILE)';
else
check-local:
	@echo "The tests need the Check library: install it and run configure again." >&2; exit 1
endif

# The installed program runs each lesson in an empty directory, where it can find no source file.
installcheck-local:
	directory=$$(mktemp -d) && trap 'rm -rf "$$directory"' EXIT && cd "$$directory" && \
	for file in $(abs_srcdir)/lessons/*.md; do \
		XDG_STATE_HOME=$$directory PRIORI_LESSONS= $(DESTDIR)$(bindir)/priori$(EXEEXT) \
			-e "load $$(basename "$$file" .md)" </dev/null >/dev/null || exit; done

# Built only on request. SEED=N selects other data, and SECTIONS="NAME..." parts of the benchmark.
EXTRA_PROGRAMS = benchmark generative-test
benchmark_SOURCES = $(bench_sources) tests/unit/limit_inputs.c
benchmark_LDADD = $(LDADD) -lutil

bench: priori$(EXEEXT) benchmark$(EXEEXT)
	./benchmark$(EXEEXT) $(abs_builddir)/priori$(EXEEXT) $(abs_srcdir) "$(SEED)" $(SECTIONS)

# The generative differential test. The default is about a minute's worth of questions.
SEED = 1
QUESTIONS = 5000
generative_test_SOURCES = $(generative_sources)

check-generative: generative-test$(EXEEXT)
	./generative-test$(EXEEXT) "$(SEED)" $(QUESTIONS)

# libFuzzer harnesses, as fuzz-NAME. They need clang, so the library is compiled again.
FUZZ_CC = clang -std=c11 -O1 -g -I. $(AM_CPPFLAGS) -fsanitize=address,undefined \
	-fno-sanitize-recover=all

fuzz: embedded.c
	mkdir -p fuzz-objects
	for file in $(library_sources); do case $$file in *.c) \
		$(FUZZ_CC) -fsanitize=fuzzer-no-link -c $(srcdir)/$$file \
			-o fuzz-objects/$$(echo $$file | tr / -).o || exit;; esac; done
	for name in statements latex table lesson course; do \
		$(FUZZ_CC) -fsanitize=fuzzer $(srcdir)/tests/fuzz/$$name.c $(srcdir)/tests/fuzz/common.c \
			embedded.c fuzz-objects/*.o $(PROGRAM_LIBS) -o fuzz-$$name || exit; done

clean-local:
	rm -rf fuzz-*

# The analyser's budget for each function. Clang's own, 225000, takes about four times as long.
ANALYZER_NODES = 40000

tidy:
	find $(srcdir)/lib $(srcdir)/repl $(srcdir)/tests -name node_modules -prune -o \
		-name '*.c' -print0 | \
		xargs -0 -I{} -P "$$(nproc)" clang-tidy --quiet {} -- -std=c11 -I. $(AM_CPPFLAGS) \
		-Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES)

dist_doc_DATA = README NEWS COPYING $(manual_pages)
dist_man_MANS = docs/priori.1
EXTRA_DIST = bootstrap build-aux/embed build-aux/install-packages build-aux/run-tests \
	build-aux/update-sources build-aux/web $(embedded_files) $(test_data) $(web_files)
CLEANFILES = embedded.c $(EXTRA_PROGRAMS)

.PHONY: bench check-generative fuzz tidy
