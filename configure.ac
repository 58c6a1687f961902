AC_PREREQ([2.69])
AC_INIT([oplite], [1.1])
AC_CONFIG_SRCDIR([daemon/operf.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CPP
AC_PROG_SED
AM_PROG_AR
AC_PROG_RANLIB
AC_SYS_LARGEFILE
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config is needed; ./bootstrap installs it])])
PKG_PROG_PKG_CONFIG

AC_CHECK_DECL([PERF_RECORD_MISC_MMAP_BUILD_ID], [],
	[AC_MSG_ERROR([the headers of Linux 5.12 or later are needed (Debian: linux-libc-dev)])],
	[[#include <linux/perf_event.h>]])

PKG_CHECK_MODULES([ELFUTILS], [libelf >= 0.176 libdw >= 0.176 zlib], [],
	[AC_MSG_ERROR([libelf, libdw and zlib are needed (Debian: libelf-dev libdw-dev)])])
PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.31], [],
	[AC_MSG_ERROR([SQLite 3.31 or later is needed (Debian: libsqlite3-dev)])])
PKG_CHECK_MODULES([MD], [libmd], [], [AC_MSG_ERROR([libmd is needed (Debian: libmd-dev)])])
AC_CHECK_LIB([pfm], [pfm_initialize], [AC_SUBST([PFM_LIBS], [-lpfm])],
	[AC_MSG_ERROR([libpfm4 is needed (Debian: libpfm4-dev)])])
PKG_CHECK_MODULES([TRACEEVENT], [libtraceevent], [],
	[AC_MSG_ERROR([libtraceevent is needed (Debian: libtraceevent-dev)])])
dnl Only an x86-64 machine decodes x86 code. ZydisDecoderDecodeOperands came with version 4.
AC_CHECK_DECL([__x86_64__], [
	AC_CHECK_HEADER([Zydis/Zydis.h],
		[AC_CHECK_LIB([Zydis], [ZydisDecoderDecodeOperands], [ZYDIS_LIBS=-lZydis])])
	AS_IF([test -z "$ZYDIS_LIBS"],
		[AC_MSG_ERROR([Zydis 4 or later is needed (Debian: libzydis-dev)])])])
AC_SUBST([ZYDIS_LIBS])

AC_SEARCH_LIBS([dlopen], [dl])

dnl OPTIONAL_LIBRARY(option, DEFINE, purpose, check that sets have_it, linker flags)
AC_DEFUN([OPTIONAL_LIBRARY], [
	AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [do without $3])], [], [with_$1=check])
	have_it=no
	AS_IF([test "x$with_$1" != xno], [$4])
	AS_IF([test $have_it = yes],
		[AC_DEFINE([$2], [1], [Define for $3.])
		 OPTIONAL_LIBS="$OPTIONAL_LIBS $5"],
		[test "x$with_$1" = xyes], [AC_MSG_ERROR([--with-$1 was given, but it is missing])],
		[test "x$with_$1" != xno], [AC_MSG_WARN([$1 is missing, so there will be no $3])])
])
OPTIONAL_LIBRARY([lzma], [HAVE_LZMA], [.ko.xz and MiniDebugInfo],
	[PKG_CHECK_EXISTS([liblzma], [have_it=yes])], [$($PKG_CONFIG --libs liblzma)])
OPTIONAL_LIBRARY([zstd], [HAVE_ZSTD], [.ko.zst],
	[PKG_CHECK_EXISTS([libzstd], [have_it=yes])], [$($PKG_CONFIG --libs libzstd)])
OPTIONAL_LIBRARY([libdeflate], [HAVE_LIBDEFLATE], [fast unpacking of compressed debug sections],
	[AC_CHECK_HEADER([libdeflate.h],
		[AC_CHECK_LIB([deflate], [libdeflate_zlib_decompress], [have_it=yes])])],
	[-ldeflate])
OPTIONAL_LIBRARY([libbpf], [HAVE_LIBBPF], [kernel types from BTF],
	[PKG_CHECK_EXISTS([libbpf >= 1.0], [have_it=yes])], [$($PKG_CONFIG --libs libbpf)])
OPTIONAL_LIBRARY([libiberty], [HAVE_LIBIBERTY], [C++ and Rust demangling],
	[AC_CHECK_HEADERS([libiberty/demangle.h demangle.h],
		[AC_CHECK_LIB([iberty], [rust_demangle_callback], [have_it=yes])
		 break])],
	[-liberty])
dnl Only its header: the library is loaded when it is needed.
OPTIONAL_LIBRARY([debuginfod], [HAVE_DEBUGINFOD], [downloads of debug files],
	[AC_CHECK_HEADER([elfutils/debuginfod.h], [have_it=yes])], [])
dnl Only optop links to it.
OPTIONAL_LIBRARY([ncurses], [HAVE_NCURSES], [optop],
	[PKG_CHECK_MODULES([NCURSES], [ncursesw], [have_it=yes], [have_it=no])], [])
AM_CONDITIONAL([HAVE_NCURSES], [test $have_it = yes])
AC_SUBST([OPTIONAL_LIBS])

dnl The JVM agent needs only a JDK's headers, and works in JVMs of any version.
AC_ARG_WITH([jdk], [AS_HELP_STRING([--with-jdk@<:@=DIR@:>@],
	[build the JVM agent with this JDK's headers (default: if one is found)])], [], [with_jdk=check])
have_jdk=no
AS_IF([test "x$with_jdk" != xno], [
	AC_MSG_CHECKING([for a JDK])
	javac_path=`command -v javac` && javac_path=`readlink -f "$javac_path"`
	AS_CASE([$with_jdk],
		[yes | check], [set x "$JAVA_HOME" "${javac_path%/bin/javac}" /usr/lib/jvm/*],
		[set x "$with_jdk"])
	shift
	for jdk
	do
		AS_IF([test -f "$jdk/include/jvmticmlr.h" && test -f "$jdk/include/linux/jni_md.h"],
			[have_jdk=$jdk
			 break])
	done
	AC_MSG_RESULT([$have_jdk])
	AS_IF([test "$have_jdk" != no],
		[AC_SUBST([JNI_CPPFLAGS], ["-isystem $have_jdk/include -isystem $have_jdk/include/linux"])],
		[test "x$with_jdk" != xcheck],
		[AC_MSG_ERROR([--with-jdk was given, but jvmti.h is missing (Debian: default-jdk-headless)])],
		[AC_MSG_WARN([no JDK was found, so there will be no agent for Java])])])
AM_CONDITIONAL([HAVE_JDK], [test "$have_jdk" != no])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test $have_cmocka = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers@<:@=thread@:>@],
	[build with ASan and UBSan, or with ThreadSanitizer])])
AS_IF([test "x$enable_werror" = xyes], [CHECK_CFLAGS=-Werror])
AS_IF([test "x$enable_sanitizers" = xyes],
	[CHECK_CFLAGS="$CHECK_CFLAGS -fsanitize=address,undefined -fno-sanitize-recover=all"],
	[test "x$enable_sanitizers" = xthread], [CHECK_CFLAGS="$CHECK_CFLAGS -fsanitize=thread"],
	[test "x${enable_sanitizers-no}" != xno],
	[AC_MSG_ERROR([--enable-sanitizers takes no value, or the value thread])])
dnl The tests start thousands of commands, and each starts sooner with the runtimes linked in.
dnl clang does that by default, and refuses these options.
AS_IF([test "x$enable_sanitizers" = xyes], [
	plain_LDFLAGS=$LDFLAGS
	LDFLAGS="$LDFLAGS -static-libasan -static-libubsan -fsanitize=address,undefined"
	AC_LINK_IFELSE([AC_LANG_PROGRAM()], [], [LDFLAGS=$plain_LDFLAGS])])
AC_SUBST([CHECK_CFLAGS])

dnl Advice to run plain "opreport" would start OProfile's, where ours has a prefix. So messages name
dnl commands by macros. program_transform_name has each $ doubled, for make.
name_transform=`printf '%s\n' "$program_transform_name" | $SED 's/\$\$/$/g'`
m4_foreach_w([COMMAND], [ocount opannotate oparchive operf opexport opgprof ophelp opimport opreport
			 opship optime optop], [
	installed_name=`echo COMMAND | $SED "$name_transform"`
	AS_CASE([$installed_name], ['' | *[[!A-Za-z0-9._+-]]*],
		[AC_MSG_ERROR(["$installed_name" cannot name a command; use letters, digits and ._+-])])
	AC_DEFINE_UNQUOTED(m4_toupper(COMMAND), ["$installed_name"], [The command's installed name.])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
