AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) $(ELFUTILS_CFLAGS) $(SQLITE_CFLAGS) $(MD_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral \
	-Wmissing-prototypes $(CHECK_CFLAGS)
AM_LDFLAGS = -Wl,--as-needed
ARFLAGS = cr

bin_PROGRAMS = operf optime ocount opimport opreport opannotate opexport opgprof oparchive ophelp
bin_SCRIPTS = opship
if HAVE_NCURSES
bin_PROGRAMS += optop
endif
noinst_LIBRARIES = libbase.a libstore.a libsymbols.a liboprofile.a libglue.a libdaemon.a \
	libreport.a

PROFILE_LIBS = liboprofile.a libsymbols.a libstore.a libbase.a $(ELFUTILS_LIBS) $(SQLITE_LIBS) \
	$(MD_LIBS) $(OPTIONAL_LIBS) -lm
RECORDER_LIBS = libdaemon.a libglue.a $(PROFILE_LIBS) $(PFM_LIBS)

operf_SOURCES = daemon/operf.c daemon/perf_habits.c daemon/perf_habits.h
operf_LDADD = $(RECORDER_LIBS)
optime_SOURCES = daemon/optime.c
optime_LDADD = $(RECORDER_LIBS)
ocount_SOURCES = daemon/ocount.c
ocount_LDADD = $(RECORDER_LIBS)
opimport_SOURCES = daemon/opimport.c
opimport_LDADD = libdaemon.a $(PROFILE_LIBS)
ophelp_SOURCES = daemon/ophelp.c
ophelp_LDADD = $(RECORDER_LIBS)
opreport_SOURCES = report/opreport.c
opreport_LDADD = libreport.a $(PROFILE_LIBS)
opexport_SOURCES = report/opexport.c
opexport_LDADD = libreport.a $(PROFILE_LIBS)
opannotate_SOURCES = report/opannotate.c
opannotate_LDADD = libreport.a $(PROFILE_LIBS)
opgprof_SOURCES = report/opgprof.c
opgprof_LDADD = libreport.a $(PROFILE_LIBS)
oparchive_SOURCES = report/oparchive.c
oparchive_LDADD = libreport.a $(PROFILE_LIBS)
optop_CPPFLAGS = $(AM_CPPFLAGS) $(NCURSES_CFLAGS)
optop_LDADD = libreport.a $(PROFILE_LIBS) $(NCURSES_LIBS)

optop_SOURCES = \
	report/optop.c \
	report/top/browser.c report/top/browser.h \
	report/top/code_page.c report/top/code_page.h \
	report/top/draw.c \
	report/top/feed.c report/top/feed.h \
	report/top/functions.c report/top/functions.h \
	report/top/keys.c \
	report/top/own_recorder.c report/top/own_recorder.h \
	report/top/page.c report/top/page.h \
	report/top/terminal.c report/top/terminal.h

libbase_a_SOURCES = \
	lib/base/build_id.c lib/base/build_id.h \
	lib/base/call_keys.c lib/base/call_keys.h \
	lib/base/channel.c lib/base/channel.h \
	lib/base/cleanup.h \
	lib/base/cli.c lib/base/cli.h \
	lib/base/clock.h \
	lib/base/command_names.c lib/base/command_names.h \
	lib/base/confined.c lib/base/confined.h \
	lib/base/cursor.h \
	lib/base/error.c lib/base/error.h \
	lib/base/escape.c lib/base/escape.h \
	lib/base/file.c lib/base/file.h \
	lib/base/machine.c lib/base/machine.h \
	lib/base/md5.c lib/base/md5.h \
	lib/base/moment.c lib/base/moment.h \
	lib/base/parse.c lib/base/parse.h \
	lib/base/pool.c lib/base/pool.h \
	lib/base/radix.c lib/base/radix.h \
	lib/base/sheet.c lib/base/sheet.h \
	lib/base/status_line.c lib/base/status_line.h \
	lib/base/subprocess.c lib/base/subprocess.h \
	lib/base/suggest.c lib/base/suggest.h \
	lib/base/table.c lib/base/table.h \
	lib/base/text.c lib/base/text.h \
	lib/base/vector.c lib/base/vector.h

liboprofile_a_SOURCES = \
	lib/oprofile/sample_file.c lib/oprofile/sample_file.h \
	lib/oprofile/sample_path.c \
	lib/oprofile/session.c lib/oprofile/session.h \
	lib/oprofile/session_boot.c lib/oprofile/session_boot.h \
	lib/oprofile/session_names.c \
	lib/oprofile/session_rows.c lib/oprofile/session_rows.h

libreport_a_SOURCES = \
	report/aggregate/call_blocks.c report/aggregate/call_blocks.h \
	report/aggregate/call_tree.c report/aggregate/call_tree.h \
	report/aggregate/flat_rows.c report/aggregate/flat_rows.h \
	report/aggregate/grouping.c report/aggregate/grouping.h \
	report/aggregate/symbol_rows.c report/aggregate/symbol_rows.h \
	report/annotate/annotation.c report/annotate/annotation.h \
	report/annotate/disassembly.c report/annotate/disassembly.h \
	report/annotate/image_code.c report/annotate/image_code.h \
	report/annotate/list_assembly.c \
	report/annotate/list_sources.c \
	report/annotate/listing.c report/annotate/listing.h \
	report/annotate/objdump.c report/annotate/objdump.h \
	report/annotate/output_tree.c report/annotate/output_tree.h \
	report/annotate/relocation.c report/annotate/relocation.h \
	report/annotate/source_proof.c report/annotate/source_proof.h \
	report/annotate/source_text.c report/annotate/source_text.h \
	report/archive/archive_folder.c report/archive/archive_folder.h \
	report/archive/gather.c report/archive/gather.h \
	report/columns.c report/columns.h \
	report/compare/comparison.c report/compare/comparison.h \
	report/compare/diff_rows.c report/compare/diff_rows.h \
	report/compare/diff_tree.c report/compare/diff_tree.h \
	report/compare/file_match.c report/compare/file_match.h \
	report/compare/gate.c report/compare/gate.h \
	report/compare/lasting_names.c report/compare/lasting_names.h \
	report/compare/noise.c report/compare/noise.h \
	report/compare/view_diff.c report/compare/view_diff.h \
	report/compare/view_differential.c \
	report/export/call_graph.c report/export/call_graph.h \
	report/export/export_callgrind.c \
	report/export/export_clickhouse.c \
	report/export/export_folded.c \
	report/export/export_formats.c report/export/export_formats.h \
	report/export/export_html.c \
	report/export/export_pprof.c \
	report/export/export_speedscope.c \
	report/export/export_svg.c \
	report/export/exporters.h \
	report/export/flame.c report/export/flame.h \
	report/export/flame_diff.c report/export/flame_diff.h \
	report/export/gmon.c report/export/gmon.h \
	report/export/page_calls.c \
	report/export/page_data.c report/export/page_data.h \
	report/export/page_json.c \
	report/export/protobuf.h \
	report/labels.c report/labels.h \
	report/opreport_options.c report/opreport_options.h \
	report/opreport_settle.c \
	report/ratio_cores.c report/ratio_cores.h \
	report/report.c report/report.h \
	report/select/function_names.c report/select/function_names.h \
	report/select/improve.c report/select/improve.h \
	report/select/inlines.c report/select/inlines.h \
	report/select/query.c report/select/query.h \
	report/select/query_options.c \
	report/select/scope.c report/select/scope.h \
	report/select/selection.c report/select/selection.h \
	report/select/source.c report/select/source.h \
	report/select/spec.c report/select/spec.h \
	report/select/targets.c report/select/targets.h \
	report/select/trust.c report/select/trust.h \
	report/select/unify.c report/select/unify.h \
	report/select/window.c report/select/window.h \
	report/timings/calls.c report/timings/calls.h \
	report/timings/calls_histogram.c \
	report/timings/calls_labels.c \
	report/timings/calls_sheet.c \
	report/timings/calls_table.c \
	report/timings/calls_trace.c \
	report/timings/calls_trust.c \
	report/timings/timing_rows.c report/timings/timing_rows.h \
	report/views/by_keys.c report/views/by_keys.h \
	report/views/grid.c report/views/grid.h \
	report/views/header.c report/views/header.h \
	report/views/sessions.c report/views/sessions.h \
	report/views/info_sheets.c report/views/info_sheets.h \
	report/views/layout.c report/views/layout.h \
	report/views/report_sheet.c report/views/report_sheet.h \
	report/views/symbol_columns.c report/views/symbol_columns.h \
	report/views/view_by.c \
	report/views/view_callgraph.c \
	report/views/view_inclusive.c \
	report/views/view_info.c \
	report/views/view_modules.c \
	report/views/view_summary.c \
	report/views/view_symbols.c \
	report/views/view_tree.c \
	report/views/view_xml.c report/views/view_xml.h \
	report/views/views.h \
	report/views/xml_header.c report/views/xml_header.h \
	report/views/xml_tables.c report/views/xml_tables.h

libglue_a_SOURCES = \
	libpfm-glue/aliases.c \
	libpfm-glue/breakpoint.c \
	libpfm-glue/catalog.c libpfm-glue/catalog.h \
	libpfm-glue/doctor.c libpfm-glue/doctor.h \
	libpfm-glue/event.c libpfm-glue/event.h \
	libpfm-glue/explain.c \
	libpfm-glue/features.c libpfm-glue/features.h \
	libpfm-glue/generic.c \
	libpfm-glue/host.c libpfm-glue/host.h \
	libpfm-glue/listing.c libpfm-glue/listing.h \
	libpfm-glue/names.h \
	libpfm-glue/negotiate.c libpfm-glue/negotiate.h \
	libpfm-glue/pfm.c \
	libpfm-glue/pmu.c libpfm-glue/pmu.h \
	libpfm-glue/pmu_files.c libpfm-glue/pmu_files.h \
	libpfm-glue/precision.c \
	libpfm-glue/resolve.c \
	libpfm-glue/spec.c \
	libpfm-glue/sysfs_event.c \
	libpfm-glue/sysfs_names.c \
	libpfm-glue/tracepoint.c libpfm-glue/tracepoint.h \
	libpfm-glue/trial.c libpfm-glue/trial.h

libstore_a_SOURCES = \
	lib/store/call_model.h \
	lib/store/additions.c lib/store/additions.h \
	lib/store/combine.c lib/store/combine.h \
	lib/store/connection.c lib/store/connection.h \
	lib/store/copy.c \
	lib/store/count_list.c lib/store/count_list.h \
	lib/store/coverage.c lib/store/coverage.h \
	lib/store/count_writer.c lib/store/count_writer.h \
	lib/store/dbfile.c lib/store/dbfile.h \
	lib/store/join.c lib/store/join.h \
	lib/store/log_keeper.c lib/store/log_keeper.h \
	lib/store/merge.c lib/store/merge.h \
	lib/store/model.h \
	lib/store/parts.c lib/store/parts.h \
	lib/store/profile.c lib/store/profile.h \
	lib/store/reading.h \
	lib/store/row_reader.c \
	lib/store/row_writer.c lib/store/row_writer.h \
	lib/store/scan.c \
	lib/store/schema.c lib/store/schema.h \
	lib/store/seal.c lib/store/seal.h \
	lib/store/writer.c lib/store/writer.h

libsymbols_a_SOURCES = \
	lib/symbols/arch.h \
	lib/symbols/arch_arm64.c \
	lib/symbols/arch_x86.c \
	lib/symbols/binary.c lib/symbols/binary.h \
	lib/symbols/binary_files.c lib/symbols/binary_files.h \
	lib/symbols/bus_guard.c lib/symbols/bus_guard.h \
	lib/symbols/code_identity.c lib/symbols/code_identity.h \
	lib/symbols/call_arch.c lib/symbols/call_arch.h \
	lib/symbols/call_arch_arm64.c \
	lib/symbols/call_arch_x86.c \
	lib/symbols/debug_sections.c lib/symbols/debug_sections.h \
	lib/symbols/debug_units.c lib/symbols/debug_units.h \
	lib/symbols/debuginfod.c lib/symbols/debuginfod.h \
	lib/symbols/decompress.c lib/symbols/decompress.h \
	lib/symbols/demangle.c lib/symbols/demangle.h \
	lib/symbols/cfi_index.c lib/symbols/cfi_index.h \
	lib/symbols/cfi_row.c lib/symbols/cfi_row.h \
	lib/symbols/eh_frame.c \
	lib/symbols/elf_file.c lib/symbols/elf_file.h \
	lib/symbols/elf_symbols.c lib/symbols/elf_symbols.h \
	lib/symbols/finder.c lib/symbols/finder.h \
	lib/symbols/foreign.c lib/symbols/foreign.h \
	lib/symbols/function_info.c lib/symbols/function_info.h \
	lib/symbols/guess.c lib/symbols/guess.h \
	lib/symbols/inlines.c lib/symbols/inlines.h \
	lib/symbols/jit_files.c lib/symbols/jit_files.h \
	lib/symbols/kallsyms.c lib/symbols/kallsyms.h \
	lib/symbols/kallsyms_cache.c lib/symbols/kallsyms_cache.h \
	lib/symbols/lines.c lib/symbols/lines.h \
	lib/symbols/live_rows.c lib/symbols/live_rows.h \
	lib/symbols/modules.c lib/symbols/modules.h \
	lib/symbols/naming.c lib/symbols/naming.h \
	lib/symbols/profile_names.c lib/symbols/profile_names.h \
	lib/symbols/search.c lib/symbols/search.h \
	lib/symbols/signature.c lib/symbols/signature.h \
	lib/symbols/source_identity.c lib/symbols/source_identity.h \
	lib/symbols/symbol_versions.c lib/symbols/symbol_versions.h \
	lib/symbols/stubs.c \
	lib/symbols/symtab.c lib/symbols/symtab.h \
	lib/symbols/traits.c lib/symbols/traits.h \
	lib/symbols/segment_reader.c lib/symbols/segment_reader.h \
	lib/symbols/thread_start.c lib/symbols/thread_start.h \
	lib/symbols/unlinked_jumps.c lib/symbols/unlinked_jumps.h \
	lib/symbols/unwind_expression.c lib/symbols/unwind_expression.h \
	lib/symbols/unwind_rule.c lib/symbols/unwind_rule.h \
	lib/symbols/unwind_scan.c lib/symbols/unwind_scan.h \
	lib/symbols/unwind_scan_arm64.c lib/symbols/unwind_scan_x86.c \
	lib/symbols/unwind_table.c lib/symbols/unwind_table.h

libdaemon_a_SOURCES = \
	daemon/address_space.c daemon/address_space.h \
	daemon/batch.c daemon/batch.h \
	daemon/batch_writer.c daemon/batch_writer.h \
	daemon/cgroups.c daemon/cgroups.h \
	daemon/command.c daemon/command.h \
	daemon/control.c daemon/control.h \
	daemon/count_output.c daemon/count_output.h \
	daemon/counters.c daemon/counters.h \
	daemon/counting.c daemon/counting.h \
	daemon/decode.c daemon/decode.h \
	daemon/decode_sample.c \
	daemon/detach.c daemon/detach.h \
	daemon/event_set.c daemon/event_set.h \
	daemon/event_watch.c daemon/event_watch.h \
	daemon/hotplug.c daemon/hotplug.h \
	daemon/housekeeper.c daemon/housekeeper.h \
	daemon/images.c daemon/images.h \
	daemon/jit.c daemon/jit.h \
	daemon/jit_names.c \
	daemon/jit_process.c daemon/jit_process.h \
	daemon/kernel_space.c daemon/kernel_space.h \
	daemon/live.c daemon/live.h \
	daemon/mapped_open.c daemon/mapped_open.h \
	daemon/merge_import.c daemon/merge_import.h \
	daemon/module_watch.c daemon/module_watch.h \
	daemon/namer.c daemon/namer.h \
	daemon/ocount.c \
	daemon/offline.c daemon/offline.h \
	daemon/oprofile_import.c daemon/oprofile_import.h \
	daemon/order.c daemon/order.h \
	daemon/output.c daemon/output.h \
	daemon/perf_events.c daemon/perf_events.h \
	daemon/perf_group.c daemon/perf_group.h \
	daemon/perf_file.c daemon/perf_file.h \
	daemon/perf_header.c daemon/perf_header.h \
	daemon/perf_import.c daemon/perf_import.h \
	daemon/perf_kernel.c daemon/perf_kernel.h \
	daemon/perf_rows.c daemon/perf_rows.h \
	daemon/perf_source.c daemon/perf_source.h \
	daemon/perf_unpack.c daemon/perf_unpack.h \
	daemon/periods.c daemon/periods.h \
	daemon/pipeline.c daemon/pipeline.h \
	daemon/placer.c daemon/placer.h \
	daemon/probes/advice.c daemon/probes/advice.h \
	daemon/probes/anchors.c daemon/probes/anchors.h \
	daemon/probes/attach.c daemon/probes/attach.h \
	daemon/probes/call_site.c daemon/probes/call_site.h \
	daemon/probes/call_stack.c daemon/probes/call_stack.h \
	daemon/probes/call_tally.c daemon/probes/call_tally.h \
	daemon/probes/call_text.c daemon/probes/call_text.h \
	daemon/probes/call_trace.c daemon/probes/call_trace.h \
	daemon/probes/call_writer.c daemon/probes/call_writer.h \
	daemon/probes/calls.c daemon/probes/calls.h \
	daemon/probes/cost.c daemon/probes/cost.h \
	daemon/probes/counter_meter.c \
	daemon/probes/decode_hit.c \
	daemon/probes/define.c daemon/probes/define.h \
	daemon/probes/exits.c daemon/probes/exits.h \
	daemon/probes/locate.c daemon/probes/locate.h \
	daemon/probes/match.c daemon/probes/match.h \
	daemon/probes/meters.h \
	daemon/probes/owner.c daemon/probes/owner.h \
	daemon/probes/pairing.c daemon/probes/pairing.h \
	daemon/probes/pattern.c daemon/probes/pattern.h \
	daemon/probes/placement.c daemon/probes/placement.h \
	daemon/probes/plan.c daemon/probes/plan.h \
	daemon/probes/planner.c daemon/probes/planner.h \
	daemon/probes/request.h \
	daemon/probes/refusals.c daemon/probes/refusals.h \
	daemon/probes/safety.c daemon/probes/safety.h \
	daemon/probes/scope.c daemon/probes/scope.h \
	daemon/probes/session.c daemon/probes/session.h \
	daemon/probes/syscall_signatures.c \
	daemon/probes/syscalls.c daemon/probes/syscalls.h \
	daemon/probes/time_meter.c \
	daemon/probes/watch.c daemon/probes/watch.h \
	daemon/proc.c daemon/proc.h \
	daemon/processes.c daemon/processes.h \
	daemon/record.c daemon/record.h \
	daemon/recorder.c daemon/recorder.h \
	daemon/recorder_options.c daemon/recorder_options.h \
	daemon/remote.c daemon/remote.h \
	daemon/renewal.c daemon/renewal.h \
	daemon/retire.c daemon/retire.h \
	daemon/ring.c daemon/ring.h \
	daemon/ring_losses.c daemon/ring_losses.h \
	daemon/rings.c daemon/rings.h \
	daemon/history.c daemon/history.h \
	daemon/rotated.c daemon/rotated.h \
	daemon/run_rows.c daemon/run_rows.h \
	daemon/lost_exits.c daemon/lost_exits.h \
	daemon/pacer.c daemon/pacer.h \
	daemon/sampler.c daemon/sampler.h \
	daemon/sampler_open.c \
	daemon/scan.h \
	daemon/scan_bpf.c \
	daemon/scan_process.c \
	daemon/seam.c daemon/seam.h \
	daemon/self_test/checks.c daemon/self_test/checks.h \
	daemon/self_test/own_counts.c daemon/self_test/own_counts.h \
	daemon/self_test/own_samples.c daemon/self_test/own_samples.h \
	daemon/self_test/self_test.c daemon/self_test/self_test.h \
	daemon/self_test/workloads.c daemon/self_test/workloads.h \
	daemon/service.c daemon/service.h \
	daemon/shipper.c daemon/shipper.h \
	daemon/stack_arena.c daemon/stack_arena.h \
	daemon/stack_holes.c daemon/stack_holes.h \
	daemon/stack_options.c daemon/stack_options.h \
	daemon/tally.c daemon/tally.h \
	daemon/target.c daemon/target.h \
	daemon/unwind_chain.c daemon/unwind_guess.c daemon/unwind_precise.c \
	daemon/unwind_step.c daemon/unwind_step.h daemon/unwind_walk.h \
	daemon/unwinder.c daemon/unwinder.h \
	daemon/wait_state.h \
	daemon/waits.c daemon/waits.h

nodist_libreport_a_SOURCES = page-shell.c

# They are joined in this order, and main.js must be last.
PAGE_FILES = \
	report/page/index.html \
	report/page/style.css \
	report/page/amounts.js \
	report/page/boxes.js \
	report/page/calls_view.js \
	report/page/change.js \
	report/page/columns.js \
	report/page/data.js \
	report/page/describe.js \
	report/page/details.js \
	report/page/dom.js \
	report/page/flame_paint.js \
	report/page/flame_view.js \
	report/page/format.js \
	report/page/header.js \
	report/page/histogram.js \
	report/page/info.js \
	report/page/model.js \
	report/page/palette.js \
	report/page/search.js \
	report/page/table.js \
	report/page/table_views.js \
	report/page/tabs.js \
	report/page/tally.js \
	report/page/timeline.js \
	report/page/tree.js \
	report/page/main.js

page-shell.c: report/page/bundle $(PAGE_FILES)
	$(AM_V_GEN)(cd $(srcdir) && $(SHELL) report/page/bundle $(PAGE_FILES)) >$@.tmp && mv $@.tmp $@

opship: report/opship.sh Makefile
	$(AM_V_GEN)$(SED) 's|[@]PACKAGE_STRING@|$(PACKAGE_STRING)|' $(srcdir)/report/opship.sh >$@.tmp && \
		chmod +x $@.tmp && mv $@.tmp $@

CLEANFILES = bench-replay opship page-shell.c syscall-names.h syscall-names-32.h

# The names of the system calls, from the kernel's headers.
LIST_SYSCALLS = $(CPP) $(CPPFLAGS) -dM - 2>/dev/null | \
	$(SED) -n -e '/__NR_syscalls /d; /__NR_arch_specific_syscall /d' \
		-e 's/^\#define __NR_\([a-z0-9_]*\) \(.*\)/SYSCALL(\1, \2)/p' | sort
syscall-names.h:
	$(AM_V_GEN)echo '#include <asm/unistd.h>' | $(LIST_SYSCALLS) >$@
syscall-names-32.h:
	$(AM_V_GEN)echo '#include <asm/unistd_32.h>' | $(LIST_SYSCALLS) >$@
daemon/probes/syscalls.$(OBJEXT): syscall-names.h syscall-names-32.h

# The fuzz targets are linked here with a main that replays their corpus.
check_PROGRAMS = fuzz-database fuzz-elf fuzz-event_spec fuzz-jit_files fuzz-kallsyms \
	fuzz-perf_data fuzz-probe_pattern fuzz-profile_spec fuzz-sample_file fuzz-unwind
FUZZ_COMMON = tests/fuzz/fuzz.h tests/fuzz/replay.c
fuzz_database_SOURCES = tests/fuzz/database.c tests/fuzz/database_seed.h \
	tests/fuzz/database_opexport.c tests/fuzz/database_opgprof.c \
	tests/fuzz/database_opreport.c $(FUZZ_COMMON)
fuzz_database_LDADD = libreport.a $(PROFILE_LIBS)
fuzz_elf_SOURCES = tests/fuzz/elf.c $(FUZZ_COMMON)
fuzz_elf_LDADD = $(PROFILE_LIBS)
fuzz_jit_files_SOURCES = tests/fuzz/jit_files.c $(FUZZ_COMMON)
fuzz_jit_files_LDADD = libdaemon.a $(PROFILE_LIBS)
fuzz_kallsyms_SOURCES = tests/fuzz/kallsyms.c $(FUZZ_COMMON)
fuzz_kallsyms_LDADD = $(PROFILE_LIBS)
fuzz_probe_pattern_SOURCES = tests/fuzz/probe_pattern.c $(FUZZ_COMMON)
fuzz_probe_pattern_LDADD = libdaemon.a $(PROFILE_LIBS)
fuzz_profile_spec_SOURCES = tests/fuzz/profile_spec.c $(FUZZ_COMMON)
fuzz_profile_spec_LDADD = libreport.a $(PROFILE_LIBS)
fuzz_sample_file_SOURCES = tests/fuzz/sample_file.c $(FUZZ_COMMON)
fuzz_sample_file_LDADD = $(PROFILE_LIBS)
fuzz_unwind_SOURCES = tests/fuzz/unwind.c $(FUZZ_COMMON)
fuzz_unwind_LDADD = libdaemon.a $(PROFILE_LIBS)
fuzz_event_spec_SOURCES = tests/fuzz/event_spec.c $(FUZZ_COMMON)
fuzz_event_spec_LDADD = $(RECORDER_LIBS)
fuzz_perf_data_SOURCES = tests/fuzz/perf_data.c $(FUZZ_COMMON)
fuzz_perf_data_LDADD = libdaemon.a $(PROFILE_LIBS)

if HAVE_CMOCKA
check_PROGRAMS += unit-tests
endif
unit_tests_CPPFLAGS = $(AM_CPPFLAGS) $(CMOCKA_CFLAGS)
unit_tests_LDADD = $(RECORDER_LIBS) $(CMOCKA_LIBS)
unit_tests_SOURCES = \
	tests/unit/main.c \
	tests/unit/test_containers.c \
	tests/unit/test_counts.c \
	tests/unit/test_event_spec.c \
	tests/unit/test_negotiate.c \
	tests/unit/test_pipeline.c \
	tests/unit/test_pmu.c \
	tests/unit/test_ring.c \
	tests/unit/test_spaces.c \
	tests/unit/test_symbols.c \
	tests/unit/test_text.c \
	tests/unit/unit.h

EXTRA_PROGRAMS = bench-replay
bench_replay_SOURCES = tests/bench/replay.c
bench_replay_LDADD = libdaemon.a $(PROFILE_LIBS)

# What names the commands is installed by hand, to give it the names of --program-prefix.
systemdunitdir = $(prefix)/lib/systemd/system
completionsdir = $(datadir)/bash-completion/completions
MANUAL = $(srcdir)/doc/*.md $(srcdir)/doc/*.png $(srcdir)/doc/*.c
COMMANDS = $(bin_PROGRAMS) $(bin_SCRIPTS)
RENAME = $(SHELL) $(srcdir)/packaging/rename-commands '$(transform)' $(COMMANDS)
NAME_OF_COMMAND = name=`echo $$command | $(SED) '$(transform)'`
OPERF = `echo operf | $(SED) '$(transform)'`

install-data-local:
	$(MKDIR_P) "$(DESTDIR)$(docdir)/doc" "$(DESTDIR)$(mandir)/man1" \
		"$(DESTDIR)$(systemdunitdir)" "$(DESTDIR)$(completionsdir)"
	$(INSTALL_DATA) $(srcdir)/README.md "$(DESTDIR)$(docdir)"
	$(INSTALL_DATA) $(MANUAL) "$(DESTDIR)$(docdir)/doc"
	set -e; umask 022; operf=$(OPERF); \
	$(RENAME) <$(srcdir)/daemon/operf.service.in | $(SED) 's|[@]bindir@|$(bindir)|' \
		>"$(DESTDIR)$(systemdunitdir)/$$operf.service"; \
	$(RENAME) <$(srcdir)/packaging/completion.bash >"$(DESTDIR)$(completionsdir)/$$operf"; \
	for command in $(COMMANDS); do \
		$(NAME_OF_COMMAND); \
		$(RENAME) <$(srcdir)/doc/$$command.1 >"$(DESTDIR)$(mandir)/man1/$$name.1"; \
		test $$command = operf || ln -sf "$$operf" "$(DESTDIR)$(completionsdir)/$$name"; \
	done

uninstall-local:
	rm -f "$(DESTDIR)$(docdir)/README.md" "$(DESTDIR)$(systemdunitdir)/$(OPERF).service"
	for page in $(MANUAL); do \
		rm -f "$(DESTDIR)$(docdir)/doc/$${page##*/}"; \
	done
	for command in $(COMMANDS); do \
		$(NAME_OF_COMMAND); \
		rm -f "$(DESTDIR)$(mandir)/man1/$$name.1" "$(DESTDIR)$(completionsdir)/$$name"; \
	done

EXTRA_DIST = README.md CHANGELOG.md bootstrap .clang-format .clang-tidy daemon/operf.service.in \
	doc packaging \
	debian/changelog debian/control debian/copyright debian/prerm debian/rules debian/source/format \
	report/opship.sh report/page/bundle $(PAGE_FILES) tests

# What a build in the source tree leaves in the folders that are taken whole.
dist-hook:
	find $(distdir)/tests \( -name '*.o' -o -name .deps -o -name .dirstamp -o -name __pycache__ \
		-o -name node_modules \) -prune -exec rm -rf {} +

.PHONY: check-programs bench
check-programs: $(COMMANDS) $(check_PROGRAMS)

CHECK_SUITES = unit cli
check-local: check-programs
	$(srcdir)/tests/run . $(CHECK_SUITES)

bench: $(bin_PROGRAMS) bench-replay
	$(srcdir)/tests/bench/run .
	$(srcdir)/tests/bench/daemon .
	$(srcdir)/tests/bench/faults .
