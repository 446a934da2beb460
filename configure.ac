AC_PREREQ([2.69])
AC_INIT([priori], [0.1.0])
AC_CONFIG_SRCDIR([lib/priori.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects -Wall -Werror])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_CANONICAL_HOST
AM_PROG_AR
AC_PROG_RANLIB
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config is missing: install the package pkg-config])])
PKG_PROG_PKG_CONFIG

dnl Missing libraries are collected, so that one run of configure reports all of them.
missing=
dnl PRIORI_REQUIRE_LIBRARY(HEADER, LIBRARY, FUNCTION, DEBIAN-PACKAGE)
dnl Upstream's readline.h needs <stdio.h> before it, and Rmath.h needs MATHLIB_STANDALONE.
AC_DEFUN([PRIORI_REQUIRE_LIBRARY],
  [AC_CHECK_HEADER([$1], [AC_SEARCH_LIBS([$3], [$2], [], [missing="$missing $4"])],
                   [missing="$missing $4"], [
#define MATHLIB_STANDALONE
#include <stdio.h>
])])
dnl PRIORI_REQUIRE_MODULE(PREFIX, PKG-CONFIG-MODULE, DEBIAN-PACKAGE)
AC_DEFUN([PRIORI_REQUIRE_MODULE], [PKG_CHECK_MODULES([$1], [$2], [], [missing="$missing $3"])])

AC_SEARCH_LIBS([cos], [m])
AC_SEARCH_LIBS([dlopen], [dl])
PRIORI_REQUIRE_LIBRARY([gmp.h], [gmp], [__gmpz_init], [libgmp-dev])
PRIORI_REQUIRE_LIBRARY([mpfr.h], [mpfr], [mpfr_init2], [libmpfr-dev])
PRIORI_REQUIRE_LIBRARY([flint/fmpq_mpoly_factor.h], [flint], [fmpq_mpoly_factor], [libflint-dev])
dnl Arb is part of FLINT from version 3, and a separate library before it.
ARB_LIBS=
AC_CHECK_HEADER([flint/arb.h], [],
  [PRIORI_REQUIRE_LIBRARY([arb.h], [flint-arb arb], [arb_hypgeom_erfcinv], [libflint-arb-dev])
   AS_CASE([$ac_cv_search_arb_hypgeom_erfcinv], [-l*], [ARB_LIBS=$ac_cv_search_arb_hypgeom_erfcinv])])
PRIORI_REQUIRE_LIBRARY([Rmath.h], [Rmath], [pbeta], [r-mathlib])
PRIORI_REQUIRE_LIBRARY([csv.h], [csv], [csv_parse], [libcsv-dev])
PRIORI_REQUIRE_LIBRARY([readline/readline.h], [readline], [rl_replace_line], [libreadline-dev])
PRIORI_REQUIRE_MODULE([GSL], [gsl], [libgsl-dev])
PRIORI_REQUIRE_MODULE([JANSSON], [jansson], [libjansson-dev])
PRIORI_REQUIRE_MODULE([CMARK], [libcmark], [libcmark-dev])
PRIORI_REQUIRE_MODULE([CAIRO], [cairo], [libcairo2-dev])
AS_IF([test -n "$missing"],
  [AC_MSG_ERROR([libraries are missing. On Debian or Ubuntu, install:$missing
For other systems, see docs/building.md.])])

PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

dnl Cairo is loaded with dlopen when the first image is drawn, which keeps start-up short.
AS_CASE([$host_os],
  [darwin*], [cairo_library="$($PKG_CONFIG --variable=libdir cairo)/libcairo.2.dylib"],
  [cairo_library=libcairo.so.2])
AC_DEFINE_UNQUOTED([CAIRO_LIBRARY], ["$cairo_library"], [The name under which dlopen finds Cairo.])

dnl Dynamic linking dominates a short run. FLINT has the most symbols to resolve, so it comes first,
dnl and the libraries that it does not depend on are linked statically where they have archives.
AC_ARG_ENABLE([archives],
  [AS_HELP_STRING([--disable-archives], [link every library dynamically, and start more slowly])])
PROGRAM_LIBS="-lflint $GSL_LIBS $JANSSON_LIBS $CMARK_LIBS $LIBS"
AS_IF([test "$enable_archives" != no],
  [AC_MSG_CHECKING([whether libraries can be linked from archives])
   shared_libs=$LIBS
   LIBS="-lflint $ARB_LIBS -lmpfr -lgmp -Wl,-Bstatic -lgsl -lgslcblas -lRmath -lcsv -ljansson -lcmark"
   LIBS="$LIBS -lreadline -ltinfo -Wl,-Bdynamic -ldl -lm"
   AC_LINK_IFELSE(
     [AC_LANG_PROGRAM(
        [[char gsl_linalg_QR_decomp(void), pbeta(void), csv_parse(void), json_dumps(void),
               cmark_parse_document(void), readline(void);]],
        [[return gsl_linalg_QR_decomp() + pbeta() + csv_parse() + json_dumps() +
                 cmark_parse_document() + readline();]])],
     [AC_MSG_RESULT([yes]); PROGRAM_LIBS=$LIBS], [AC_MSG_RESULT([no])])
   LIBS=$shared_libs])
AC_SUBST([PROGRAM_LIBS])
LIBS=

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
