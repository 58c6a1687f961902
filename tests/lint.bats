#!/usr/bin/env bats
# The linters, and the boundaries between the folders.

load lib/common

setup() {
	cd "$TESTS/.." || return
	SOURCE=(lib daemon report libpfm-glue agent)
}

c_files() {
	find "${SOURCE[@]}" tests -name '*.[ch]' -o -name '*.cc' -o -name '*.cpp'
}

# Other versions format and warn a little differently.
need_version_14() {
	need_tools "$1"
	"$1" --version | grep -q 'version 14\.' || cannot_run_here "the code is kept to $1 14"
}

@test "clang-format" {
	need_version_14 clang-format
	c_files | xargs clang-format --dry-run --Werror
}

@test "clang-tidy" {
	need_version_14 clang-tidy
	# The test modules compile only against a kernel's headers. At its own limit of 225000 steps for
	# each function, the path analysis alone would take a quarter of an hour.
	local jni
	read -ra jni < <(sed -n 's/^JNI_CPPFLAGS =//p' "$OPLITE_BUILD/Makefile")
	c_files | grep '\.c$' | grep -v '^tests/guest/modules' | grep -v "^agent/${jni:+$}" |
		xargs -P "$(nproc)" -I '{}' clang-tidy --quiet '{}' -- \
			-std=gnu11 -D_GNU_SOURCE= -Wall -Wextra -Wreserved-identifier -I. -I"$OPLITE_BUILD" "${jni[@]}" \
			-Xclang -analyzer-config -Xclang "max-nodes=${ANALYZER_NODES:-20000}"
}

@test "shellcheck" {
	need_tools shellcheck
	# Following what each test file sources would check the same helpers dozens of times.
	find tests -name '*.bats' -exec shellcheck --exclude=SC1091 '{}' +
	{
		find packaging report tests -name '*.bash' -o -name '*.sh'
		grep -rlE '^#!.*(/| )(ba)?sh$' bootstrap .ci debian packaging tests report/page
	} | sort -u | xargs shellcheck --external-sources --source-path=SCRIPTDIR
}

@test "flake8" {
	need_tools flake8
	flake8 --max-line-length 100 tests
}

@test "the manual pages have no groff warnings" {
	need_tools groff
	run groff -man -ww -z doc/*.1
	assert_equal "$output" ""
}

@test "each manual page has every option of its --help" {
	local page option
	for page in doc/*.1; do
		for option in $("$(basename "$page" .1)" --help | sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p'); do
			grep -qF -- "${option//-/\\-}" "$page" || fail "$page lacks $option"
		done
	done
}

@test "help and messages name the commands by configure's macros, which follow --program-prefix" {
	local names='ocount|opannotate|oparchive|operf|opexport|opgprof|ophelp|opimport|opreport|opship|optime|optop'
	# SQL, and notes that are stored in a profile, keep the plain names.
	local stored='/(schema|frame_resolver|unwind_chain|offline|event_watch)\.c$' file
	assert_equal "$(find "${SOURCE[@]}" -name '*.[ch]' | grep -vE "$stored" | while read -r file; do
		grep -vE '^\s*/?\*' "$file" | grep -oE '"([^"\\]|\\.)*"' | grep ' ' |
			grep -E "[^[:alnum:]_./-]($names)[^[:alnum:]_./-]" | sed "s|^|$file: |"
	done)" ""
}

@test "each library and folder is included only where it belongs" {
	local pattern home
	while read -r home pattern; do
		run grep -rlE "^#include $pattern" "${SOURCE[@]}"
		[[ -n $output ]] || fail "nothing includes $pattern"
		assert_equal "$(grep -v "^$home/" <<<"$output")" ""
	done <<-'EOF'
		lib/store <sqlite3
		lib/symbols <(gelf|libelf|elfutils/)
		libpfm-glue <perfmon/
		daemon "daemon/
		report "report/
	EOF
}

# Lowest first. A folder may include only those above it here, so there are no cycles.
FOLDERS=(
	lib/base lib/cli
	lib/store lib/store/read lib/store/write lib/store/combine
	lib/symbols/elf lib/symbols/kernel lib/symbols/go lib/symbols/unwind lib/symbols/find
	lib/symbols/dwarf lib/symbols/calls lib/symbols/jit lib/symbolize lib/oprofile agent

	report/load report/select report/common report/aggregate report/print report/annotate
	report/timings report/compare report/views report/xml report/archive report/export report/top
	report/options report

	lib/tracefs libpfm-glue libpfm-glue/open

	daemon/records daemon/target daemon/perf daemon/sampling daemon/probes/plan daemon/ftrace
	daemon/probes/attach daemon/live daemon/maps daemon/stacks daemon/sinks daemon/calls daemon/between
	daemon/writer daemon/pipeline
	daemon/runtimes
	daemon/files daemon/control daemon/recorder daemon/count daemon/import daemon/self_test daemon/help
	daemon
)

@test "each folder includes only those that are listed before it" {
	local files
	mapfile -t files < <(find "${SOURCE[@]}" -name '*.[ch]')
	# shellcheck disable=SC2016 # an awk program
	run -0 awk -v folders="${FOLDERS[*]}" '
		function folder(path) { sub("/[^/]*$", "", path); return path }
		BEGIN { for (i = split(folders, list); i; i--) rank[list[i]] = i }
		FNR == 1 && !(folder(FILENAME) in rank) { print folder(FILENAME), "is not listed" }
		/^#include ".*\// {
			split($0, part, "\"")
			if (!(folder(part[2]) in rank) || rank[folder(part[2])] > rank[folder(FILENAME)])
				print FILENAME, "includes", part[2]
		}' "${files[@]}"
	assert_equal "$output" ""
}

@test "the pipeline includes no source or sink, and those include neither it nor one another" {
	run -1 grep -rE '^#include "daemon/(sampling|probes|live|import|calls|sinks/(counts|off_cpu))' \
		daemon/{maps,stacks,writer,pipeline,files}
	run -1 grep -rE '^#include "daemon/(sampling|probes)' daemon/{perf,live,control,sinks}
	run -1 grep -rE '^#include "daemon/(sampling|sinks/(counts|off_cpu))' daemon/{probes,calls}
}

@test "only the main programs lie directly in daemon/ and report/" {
	assert_equal "$(grep -L '^int main(' daemon/*.[ch] report/*.[ch])" ""
}
