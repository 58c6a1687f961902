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
	$(MD_LIBS) $(ZYDIS_LIBS) $(OPTIONAL_LIBS) -lm
RECORDER_LIBS = libdaemon.a libglue.a $(PROFILE_LIBS) $(PFM_LIBS) $(TRACEEVENT_LIBS)

operf_SOURCES = daemon/operf.c
operf_LDADD = $(RECORDER_LIBS)
optime_SOURCES = daemon/optime.c
optime_LDADD = $(RECORDER_LIBS)
ocount_SOURCES = daemon/ocount.c
ocount_LDADD = $(RECORDER_LIBS)
opimport_SOURCES = daemon/opimport.c
opimport_LDADD = libdaemon.a libglue.a $(PROFILE_LIBS) $(TRACEEVENT_LIBS)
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
	report/top/terminal.c report/top/terminal.h \
	report/top/waits_page.c

libbase_a_SOURCES = \
	lib/base/build_id.c lib/base/build_id.h \
	lib/base/bus_guard.c lib/base/bus_guard.h \
	lib/base/cleanup.h \
	lib/base/clock.h \
	lib/base/confined.c lib/base/confined.h \
	lib/base/cursor.h \
	lib/base/error.c lib/base/error.h \
	lib/base/escape.c lib/base/escape.h \
	lib/base/file.c lib/base/file.h \
	lib/base/huge_pages.c lib/base/huge_pages.h \
	lib/base/machine.c lib/base/machine.h \
	lib/base/md5.c lib/base/md5.h \
	lib/base/message.c lib/base/message.h \
	lib/base/metric.c lib/base/metric.h \
	lib/base/parse.c lib/base/parse.h \
	lib/base/pool.c lib/base/pool.h \
	lib/base/radix.c lib/base/radix.h \
	lib/base/subprocess.c lib/base/subprocess.h \
	lib/base/table.c lib/base/table.h \
	lib/base/text.c lib/base/text.h \
	lib/base/user_cache.c lib/base/user_cache.h \
	lib/base/vector.c lib/base/vector.h \
	lib/base/work_queue.c lib/base/work_queue.h \
	lib/cli/cli.c lib/cli/cli.h \
	lib/cli/group_keys.c lib/cli/group_keys.h \
	lib/cli/moment.c lib/cli/moment.h \
	lib/cli/row_writer.c lib/cli/row_writer.h \
	lib/cli/status_line.c lib/cli/status_line.h \
	lib/cli/suggest.c lib/cli/suggest.h

liboprofile_a_SOURCES = \
	lib/oprofile/sample_file.c lib/oprofile/sample_file.h \
	lib/oprofile/sample_path.c \
	lib/oprofile/session.c lib/oprofile/session.h \
	lib/oprofile/session_boot.c lib/oprofile/session_boot.h \
	lib/oprofile/session_names.c \
	lib/oprofile/session_rows.c lib/oprofile/session_rows.h

libreport_a_SOURCES = \
	report/aggregate/branch_rows.c report/aggregate/branch_rows.h \
	report/aggregate/call_blocks.c report/aggregate/call_blocks.h \
	report/aggregate/call_tree.c report/aggregate/call_tree.h \
	report/aggregate/flat_rows.c report/aggregate/flat_rows.h \
	report/aggregate/named_paths.c report/aggregate/named_paths.h \
	report/aggregate/phases.c report/aggregate/phases.h \
	report/aggregate/shared_lines.c report/aggregate/shared_lines.h \
	report/aggregate/symbol_rows.c report/aggregate/symbol_rows.h \
	report/aggregate/tracks.c report/aggregate/tracks.h \
	report/aggregate/wait_rows.c report/aggregate/wait_rows.h \
	report/aggregate/wait_site.c report/aggregate/wait_site.h \
	report/annotate/annotation.c report/annotate/annotation.h \
	report/annotate/branch_notes.c report/annotate/branch_notes.h \
	report/annotate/disassembly.c report/annotate/disassembly.h \
	report/annotate/image_code.c report/annotate/image_code.h \
	report/annotate/list_assembly.c \
	report/annotate/list_sources.c \
	report/annotate/listing.c report/annotate/listing.h \
	report/annotate/objdump.c report/annotate/objdump.h \
	report/annotate/output_tree.c report/annotate/output_tree.h \
	report/annotate/relocation.c report/annotate/relocation.h \
	report/annotate/source_fit.c report/annotate/source_fit.h \
	report/annotate/source_proof.c report/annotate/source_proof.h \
	report/annotate/source_text.c report/annotate/source_text.h \
	report/archive/archive_folder.c report/archive/archive_folder.h \
	report/archive/gather.c report/archive/gather.h \
	report/common/by_keys.c report/common/by_keys.h \
	report/common/columns.c report/common/columns.h \
	report/common/labels.c report/common/labels.h \
	report/common/latency.c report/common/latency.h \
	report/common/metrics.c report/common/metrics.h \
	report/common/quality_warnings.c report/common/quality_warnings.h \
	report/common/query.c report/common/query.h \
	report/common/query_options.c \
	report/common/query_times.c \
	report/common/ratio_cores.c report/common/ratio_cores.h \
	report/common/report.c report/common/report.h \
	report/common/runtime_warnings.c report/common/runtime_warnings.h \
	report/common/scope.c report/common/scope.h \
	report/compare/comparison.c report/compare/comparison.h \
	report/compare/diff_rows.c report/compare/diff_rows.h \
	report/compare/diff_tree.c report/compare/diff_tree.h \
	report/compare/file_match.c report/compare/file_match.h \
	report/compare/gate.c report/compare/gate.h \
	report/compare/noise.c report/compare/noise.h \
	report/compare/operands.c \
	report/compare/stable_names.c report/compare/stable_names.h \
	report/compare/timing_gate.c report/compare/timing_gate.h \
	report/compare/timing_match.c report/compare/timing_match.h \
	report/compare/timing_noise.c report/compare/timing_noise.h \
	report/compare/view_diff.c report/compare/view_diff.h \
	report/compare/view_differential.c \
	report/compare/view_timing_diff.c \
	report/export/call_graph.c report/export/call_graph.h \
	report/export/export_callgrind.c \
	report/export/export_clickhouse.c \
	report/export/export_folded.c \
	report/export/export_formats.c report/export/export_formats.h \
	report/export/export_html.c \
	report/export/export_perf_script.c \
	report/export/export_pprof.c \
	report/export/export_speedscope.c \
	report/export/export_svg.c \
	report/export/export_trace.c \
	report/export/exporters.h \
	report/export/flame.c report/export/flame.h \
	report/export/flame_diff.c report/export/flame_diff.h \
	report/export/gmon.c report/export/gmon.h \
	report/export/page_calls.c \
	report/export/page_data.c report/export/page_data.h \
	report/export/page_json.c \
	report/export/page_times.c \
	report/export/protobuf.h \
	report/load/function_key.h \
	report/load/function_names.c report/load/function_names.h \
	report/load/hide_kernel.c report/load/hide_kernel.h \
	report/load/hide_runtime.c report/load/hide_runtime.h \
	report/load/improve.c report/load/improve.h \
	report/load/inlines.c report/load/inlines.h \
	report/load/label_sets.c report/load/label_sets.h \
	report/load/name_index.c report/load/name_index.h \
	report/load/pointer_callees.c report/load/pointer_callees.h \
	report/load/source.c report/load/source.h \
	report/load/spec.c report/load/spec.h \
	report/load/targets.c report/load/targets.h \
	report/load/timed_stacks.c report/load/timed_stacks.h \
	report/load/unify.c report/load/unify.h \
	report/load/window.c report/load/window.h \
	report/options/opreport_options.c report/options/opreport_options.h \
	report/options/opreport_validate.c \
	report/print/grid.c report/print/grid.h \
	report/print/header.c report/print/header.h \
	report/print/layout.c report/print/layout.h \
	report/print/metric_columns.c report/print/metric_columns.h \
	report/print/report_rows.c report/print/report_rows.h \
	report/print/symbol_columns.c report/print/symbol_columns.h \
	report/select/branches.c report/select/branches.h \
	report/select/cell_matrix.c report/select/cell_matrix.h \
	report/select/columns.c \
	report/select/grouping.c report/select/grouping.h \
	report/select/recordings.c report/select/recordings.h \
	report/select/selection.c report/select/selection.h \
	report/select/selector.c report/select/selector.h \
	report/select/wait_cuts.c report/select/wait_cuts.h \
	report/select/wait_ends.c report/select/wait_ends.h \
	report/timings/calls.c report/timings/calls.h \
	report/timings/calls_histogram.c \
	report/timings/calls_labels.c \
	report/timings/calls_rows.c \
	report/timings/calls_slowest.c \
	report/timings/calls_table.c \
	report/timings/calls_trace.c report/timings/calls_trace.h \
	report/timings/calls_tree.c \
	report/timings/calls_warnings.c \
	report/timings/deepest_stack.c \
	report/timings/timing_rows.c report/timings/timing_rows.h \
	report/views/info_rows.c report/views/info_rows.h \
	report/views/sessions.c report/views/sessions.h \
	report/views/view_branches.c \
	report/views/view_by.c \
	report/views/view_callgraph.c \
	report/views/view_inclusive.c \
	report/views/view_info.c \
	report/views/view_modules.c \
	report/views/view_sharing.c \
	report/views/view_summary.c \
	report/views/view_symbols.c \
	report/views/view_timeline.c \
	report/views/view_tree.c \
	report/views/view_waits.c \
	report/views/views.h \
	report/xml/view_xml.c report/xml/view_xml.h \
	report/xml/xml_header.c report/xml/xml_header.h \
	report/xml/xml_scope.c report/xml/xml_scope.h \
	report/xml/xml_tables.c report/xml/xml_tables.h

libglue_a_SOURCES = \
	lib/tracefs/field_printer.c lib/tracefs/field_printer.h \
	lib/tracefs/format.c lib/tracefs/format.h \
	lib/tracefs/print_fmt.c lib/tracefs/print_fmt.h \
	lib/tracefs/tracepoint.c lib/tracefs/tracepoint.h \
	libpfm-glue/aliases.c \
	libpfm-glue/branch_kinds.c libpfm-glue/branch_kinds.h \
	libpfm-glue/breakpoint.c \
	libpfm-glue/catalog.c libpfm-glue/catalog.h \
	libpfm-glue/event.c libpfm-glue/event.h \
	libpfm-glue/generic.c \
	libpfm-glue/memory_events.c libpfm-glue/memory_events.h \
	libpfm-glue/metric_events.c libpfm-glue/metric_events.h \
	libpfm-glue/names.h \
	libpfm-glue/open/branches.c libpfm-glue/open/branches.h \
	libpfm-glue/open/explain.c \
	libpfm-glue/open/features.c libpfm-glue/open/features.h \
	libpfm-glue/open/host.c libpfm-glue/open/host.h \
	libpfm-glue/open/memory_checks.c libpfm-glue/open/memory_checks.h \
	libpfm-glue/open/negotiate.c libpfm-glue/open/negotiate.h \
	libpfm-glue/open/precision.c \
	libpfm-glue/open/trial.c libpfm-glue/open/trial.h \
	libpfm-glue/pfm.c \
	libpfm-glue/pmu.c libpfm-glue/pmu.h \
	libpfm-glue/pmu_files.c libpfm-glue/pmu_files.h \
	libpfm-glue/read_groups.c libpfm-glue/read_groups.h \
	libpfm-glue/resolve.c \
	libpfm-glue/spec.c \
	libpfm-glue/sysfs_event.c \
	libpfm-glue/sysfs_names.c \
	libpfm-glue/topdown.c libpfm-glue/topdown.h \
	libpfm-glue/topdown_methods.c libpfm-glue/topdown_methods.h

libstore_a_SOURCES = \
	lib/store/block_views.h \
	lib/store/branch_model.h \
	lib/store/branch_views.h \
	lib/store/call_model.h \
	lib/store/combine/additions.c lib/store/combine/additions.h \
	lib/store/combine/combine.c lib/store/combine/combine.h \
	lib/store/combine/folder.c \
	lib/store/combine/join.c lib/store/combine/join.h \
	lib/store/combine/merge.c lib/store/combine/merge.h \
	lib/store/combine/parts.c lib/store/combine/parts.h \
	lib/store/connection.c lib/store/connection.h \
	lib/store/count_list.c lib/store/count_list.h \
	lib/store/dbfile.c lib/store/dbfile.h \
	lib/store/memory_labels.h \
	lib/store/model.h \
	lib/store/read/copy.c \
	lib/store/read/coverage.c lib/store/read/coverage.h \
	lib/store/read/leaves.c lib/store/read/leaves.h \
	lib/store/read/profile.c lib/store/read/profile.h \
	lib/store/read/reading.h \
	lib/store/read/row_lists.c lib/store/read/row_lists.h \
	lib/store/read/row_reader.c \
	lib/store/read/scan.c \
	lib/store/row_block.c lib/store/row_block.h \
	lib/store/schema.c lib/store/schema.h \
	lib/store/shm_guard.c lib/store/shm_guard.h \
	lib/store/time_list.c lib/store/time_list.h \
	lib/store/views.c \
	lib/store/write/block_writer.c lib/store/write/block_writer.h \
	lib/store/write/count_writer.c lib/store/write/count_writer.h \
	lib/store/write/row_inserter.c lib/store/write/row_inserter.h \
	lib/store/write/seal.c lib/store/write/seal.h \
	lib/store/write/wal.c lib/store/write/wal.h \
	lib/store/write/writer.c lib/store/write/writer.h

libsymbols_a_SOURCES = \
	lib/symbolize/profile_names.c lib/symbolize/profile_names.h \
	lib/symbolize/runtimes.c lib/symbolize/runtimes.h \
	lib/symbolize/symbol_versions.c lib/symbolize/symbol_versions.h \
	lib/symbolize/symbolize.c lib/symbolize/symbolize.h \
	lib/symbols/calls/btf_types.c lib/symbols/calls/btf_types.h \
	lib/symbols/calls/call_arch.c lib/symbols/calls/call_arch.h \
	lib/symbols/calls/call_arch_arm64.c \
	lib/symbols/calls/call_arch_x86.c \
	lib/symbols/calls/data_type.h \
	lib/symbols/calls/decoder.h \
	lib/symbols/calls/decoder_arm64.c \
	lib/symbols/calls/decoder_x86.c \
	lib/symbols/calls/dwarf_types.c \
	lib/symbols/calls/function_info.c lib/symbols/calls/function_info.h \
	lib/symbols/calls/signature.c lib/symbols/calls/signature.h \
	lib/symbols/calls/traits.c lib/symbols/calls/traits.h \
	lib/symbols/dwarf/debug_sections.c lib/symbols/dwarf/debug_sections.h \
	lib/symbols/dwarf/debug_units.c lib/symbols/dwarf/debug_units.h \
	lib/symbols/dwarf/go_lines.c lib/symbols/dwarf/go_lines.h \
	lib/symbols/dwarf/inlines.c lib/symbols/dwarf/inlines.h \
	lib/symbols/dwarf/line_program.c lib/symbols/dwarf/line_program.h \
	lib/symbols/dwarf/lines.c lib/symbols/dwarf/lines.h \
	lib/symbols/elf/arch.h \
	lib/symbols/elf/arch_arm64.c \
	lib/symbols/elf/arch_x86.c \
	lib/symbols/elf/cfi_index.c lib/symbols/elf/cfi_index.h \
	lib/symbols/elf/code_identity.c lib/symbols/elf/code_identity.h \
	lib/symbols/elf/decompress.c lib/symbols/elf/decompress.h \
	lib/symbols/elf/demangle.c lib/symbols/elf/demangle.h \
	lib/symbols/elf/eh_frame.c \
	lib/symbols/elf/elf_file.c lib/symbols/elf/elf_file.h \
	lib/symbols/elf/elf_symbols.c lib/symbols/elf/elf_symbols.h \
	lib/symbols/elf/foreign.c lib/symbols/elf/foreign.h \
	lib/symbols/elf/segment_reader.c lib/symbols/elf/segment_reader.h \
	lib/symbols/elf/stubs.c \
	lib/symbols/elf/symtab.c lib/symbols/elf/symtab.h \
	lib/symbols/elf/unwind_rule.c lib/symbols/elf/unwind_rule.h \
	lib/symbols/find/binary.c lib/symbols/find/binary.h \
	lib/symbols/find/binary_files.c lib/symbols/find/binary_files.h \
	lib/symbols/find/debuginfod.c lib/symbols/find/debuginfod.h \
	lib/symbols/find/finder.c lib/symbols/find/finder.h \
	lib/symbols/find/guess.c lib/symbols/find/guess.h \
	lib/symbols/find/search.c lib/symbols/find/search.h \
	lib/symbols/find/source_identity.c lib/symbols/find/source_identity.h \
	lib/symbols/find/source_seal.c lib/symbols/find/source_seal.h \
	lib/symbols/find/unlinked_jumps.c lib/symbols/find/unlinked_jumps.h \
	lib/symbols/find/variables.c lib/symbols/find/variables.h \
	lib/symbols/go/go_calls.c lib/symbols/go/go_calls.h \
	lib/symbols/go/go_module.c lib/symbols/go/go_module.h \
	lib/symbols/go/go_names.c lib/symbols/go/go_names.h \
	lib/symbols/go/go_rules.c lib/symbols/go/go_rules.h \
	lib/symbols/go/go_table.c lib/symbols/go/go_table.h \
	lib/symbols/jit/jit_files.c lib/symbols/jit/jit_files.h \
	lib/symbols/jit/jit_lines.c lib/symbols/jit/jit_lines.h \
	lib/symbols/jit/jit_unwind.c lib/symbols/jit/jit_unwind.h \
	lib/symbols/jit/jitdump_format.h \
	lib/symbols/kernel/kallsyms.c lib/symbols/kernel/kallsyms.h \
	lib/symbols/kernel/kallsyms_cache.c lib/symbols/kernel/kallsyms_cache.h \
	lib/symbols/kernel/kcore.c lib/symbols/kernel/kcore.h \
	lib/symbols/kernel/kernel_variables.c lib/symbols/kernel/kernel_variables.h \
	lib/symbols/kernel/modules.c lib/symbols/kernel/modules.h \
	lib/symbols/unwind/cfi_row.c lib/symbols/unwind/cfi_row.h \
	lib/symbols/unwind/thread_start.c lib/symbols/unwind/thread_start.h \
	lib/symbols/unwind/unwind_expression.c lib/symbols/unwind/unwind_expression.h \
	lib/symbols/unwind/unwind_scan.c lib/symbols/unwind/unwind_scan.h \
	lib/symbols/unwind/unwind_scan_arm64.c \
	lib/symbols/unwind/unwind_scan_x86.c \
	lib/symbols/unwind/unwind_table.c lib/symbols/unwind/unwind_table.h

libdaemon_a_SOURCES = \
	daemon/between/endpoints.c daemon/between/endpoints.h \
	daemon/between/intervals.c daemon/between/intervals.h \
	daemon/between/request.c daemon/between/request.h \
	daemon/between/source.c daemon/between/source.h \
	daemon/calls/call_aggregator.c daemon/calls/call_aggregator.h \
	daemon/calls/call_choice.c daemon/calls/call_choice.h \
	daemon/calls/call_site.c daemon/calls/call_site.h \
	daemon/calls/call_stack.c daemon/calls/call_stack.h \
	daemon/calls/call_text.c daemon/calls/call_text.h \
	daemon/calls/call_trace.c daemon/calls/call_trace.h \
	daemon/calls/callee_pairing.c daemon/calls/callee_pairing.h \
	daemon/calls/calls.c daemon/calls/calls.h \
	daemon/calls/counter_metrics.c \
	daemon/calls/held_calls.c daemon/calls/held_calls.h \
	daemon/calls/metric_sources.h \
	daemon/calls/outliers.c daemon/calls/outliers.h \
	daemon/calls/page_faults.c daemon/calls/page_faults.h \
	daemon/calls/pairing.c daemon/calls/pairing.h \
	daemon/calls/slowest.c daemon/calls/slowest.h \
	daemon/calls/time_metrics.c \
	daemon/control/control.c daemon/control/control.h \
	daemon/control/detach.c daemon/control/detach.h \
	daemon/control/remote.c daemon/control/remote.h \
	daemon/control/service.c daemon/control/service.h \
	daemon/count/count_output.c daemon/count/count_output.h \
	daemon/count/count_plan.c daemon/count/count_plan.h \
	daemon/count/counters.c daemon/count/counters.h \
	daemon/count/counting.c daemon/count/counting.h \
	daemon/count/figure_output.c daemon/count/figure_output.h \
	daemon/count/figures.c daemon/count/figures.h \
	daemon/files/finalize.c daemon/files/finalize.h \
	daemon/files/history.c daemon/files/history.h \
	daemon/files/housekeeper.c daemon/files/housekeeper.h \
	daemon/files/output.c daemon/files/output.h \
	daemon/files/rotated.c daemon/files/rotated.h \
	daemon/files/rotation.c daemon/files/rotation.h \
	daemon/files/run_rows.c daemon/files/run_rows.h \
	daemon/files/shipper.c daemon/files/shipper.h \
	daemon/ftrace/buffers.c daemon/ftrace/buffers.h \
	daemon/ftrace/function_hits.c daemon/ftrace/function_hits.h \
	daemon/ftrace/instance.c daemon/ftrace/instance.h \
	daemon/ftrace/stack_tracer.c daemon/ftrace/stack_tracer.h \
	daemon/ftrace/sweeper.c daemon/ftrace/sweeper.h \
	daemon/ftrace/tail_calls.c daemon/ftrace/tail_calls.h \
	daemon/help/doctor.c daemon/help/doctor.h \
	daemon/help/listing.c daemon/help/listing.h \
	daemon/import/merge_import.c daemon/import/merge_import.h \
	daemon/import/oprofile_import.c daemon/import/oprofile_import.h \
	daemon/import/perf_events.c daemon/import/perf_events.h \
	daemon/import/perf_file.c daemon/import/perf_file.h \
	daemon/import/perf_header.c daemon/import/perf_header.h \
	daemon/import/perf_import.c daemon/import/perf_import.h \
	daemon/import/perf_kernel.c daemon/import/perf_kernel.h \
	daemon/import/perf_memory.c daemon/import/perf_memory.h \
	daemon/import/perf_rows.c \
	daemon/import/perf_source.c daemon/import/perf_source.h \
	daemon/import/perf_traces.c daemon/import/perf_traces.h \
	daemon/import/perf_tracing.c daemon/import/perf_tracing.h \
	daemon/import/perf_unpack.c daemon/import/perf_unpack.h \
	daemon/live/hotplug.c daemon/live/hotplug.h \
	daemon/live/live.c daemon/live/live.h \
	daemon/live/live_run.c \
	daemon/live/lost_exits.c daemon/live/lost_exits.h \
	daemon/live/module_watch.c daemon/live/module_watch.h \
	daemon/maps/address_space.c daemon/maps/address_space.h \
	daemon/maps/data_names.c daemon/maps/data_names.h \
	daemon/maps/data_remaps.c daemon/maps/data_remaps.h \
	daemon/maps/data_space.c daemon/maps/data_space.h \
	daemon/maps/images.c daemon/maps/images.h \
	daemon/maps/jit.c daemon/maps/jit.h \
	daemon/maps/jit_claims.h \
	daemon/maps/jit_loads.c \
	daemon/maps/jit_names.c \
	daemon/maps/jit_process.c daemon/maps/jit_process.h \
	daemon/maps/jit_remedy.c daemon/maps/jit_remedy.h \
	daemon/maps/jit_rename.c \
	daemon/maps/jit_sources.c daemon/maps/jit_sources.h \
	daemon/maps/kernel_space.c daemon/maps/kernel_space.h \
	daemon/maps/offline.c daemon/maps/offline.h \
	daemon/maps/processes.c daemon/maps/processes.h \
	daemon/maps/tasks.c daemon/maps/tasks.h \
	daemon/perf/drainer.c daemon/perf/drainer.h \
	daemon/perf/event_set.c daemon/perf/event_set.h \
	daemon/perf/event_source.h \
	daemon/perf/evlist.c daemon/perf/evlist.h \
	daemon/perf/evlist_open.c \
	daemon/perf/group_read.c daemon/perf/group_read.h \
	daemon/perf/ring.c daemon/perf/ring.h \
	daemon/perf/ring_losses.c daemon/perf/ring_losses.h \
	daemon/perf/rings.c daemon/perf/rings.h \
	daemon/perf/stack_options.c daemon/perf/stack_options.h \
	daemon/pipeline/order.c daemon/pipeline/order.h \
	daemon/pipeline/pipeline.c daemon/pipeline/pipeline.h \
	daemon/probes/attach/attach.c daemon/probes/attach/attach.h \
	daemon/probes/attach/cost.c daemon/probes/attach/cost.h \
	daemon/probes/attach/define.c daemon/probes/attach/define.h \
	daemon/probes/attach/owner.c daemon/probes/attach/owner.h \
	daemon/probes/attach/refusals.c daemon/probes/attach/refusals.h \
	daemon/probes/attach/session.c daemon/probes/attach/session.h \
	daemon/probes/attach/uprobe_pins.c daemon/probes/attach/uprobe_pins.h \
	daemon/probes/attach/watch.c daemon/probes/attach/watch.h \
	daemon/probes/plan/advice.c daemon/probes/plan/advice.h \
	daemon/probes/plan/call_targets.c daemon/probes/plan/call_targets.h \
	daemon/probes/plan/callees.c daemon/probes/plan/callees.h \
	daemon/probes/plan/exits.c daemon/probes/plan/exits.h \
	daemon/probes/plan/expression.c daemon/probes/plan/expression.h \
	daemon/probes/plan/fetch.c daemon/probes/plan/fetch.h \
	daemon/probes/plan/locate.c daemon/probes/plan/locate.h \
	daemon/probes/plan/match.c daemon/probes/plan/match.h \
	daemon/probes/plan/pattern.c daemon/probes/plan/pattern.h \
	daemon/probes/plan/placement.c daemon/probes/plan/placement.h \
	daemon/probes/plan/plan.c daemon/probes/plan/plan.h \
	daemon/probes/plan/planner.c daemon/probes/plan/planner.h \
	daemon/probes/plan/request.h \
	daemon/probes/plan/resolve.c daemon/probes/plan/resolve.h \
	daemon/probes/plan/safety.c daemon/probes/plan/safety.h \
	daemon/probes/plan/scope.c daemon/probes/plan/scope.h \
	daemon/probes/plan/syscall_signatures.c \
	daemon/probes/plan/syscalls.c daemon/probes/plan/syscalls.h \
	daemon/recorder/branch_options.c daemon/recorder/branch_options.h \
	daemon/recorder/mode.h \
	daemon/recorder/perf_habits.c daemon/recorder/perf_habits.h \
	daemon/recorder/record_calls.c \
	daemon/recorder/record_deepest_stack.c \
	daemon/recorder/record_intervals.c \
	daemon/recorder/record_samples.c \
	daemon/recorder/recorder.c daemon/recorder/recorder.h \
	daemon/recorder/recorder_options.c daemon/recorder/recorder_options.h \
	daemon/records/branch_stack.c daemon/records/branch_stack.h \
	daemon/records/data_access.c daemon/records/data_access.h \
	daemon/records/decode.c daemon/records/decode.h \
	daemon/records/decode_hit.c \
	daemon/records/decode_sample.c \
	daemon/records/decode_sched.c \
	daemon/records/event_fields.c daemon/records/event_fields.h \
	daemon/records/group_reads.c daemon/records/group_reads.h \
	daemon/records/hit.h \
	daemon/records/interrupt_context.c daemon/records/interrupt_context.h \
	daemon/records/record.c daemon/records/record.h \
	daemon/records/row_batch.c daemon/records/row_batch.h \
	daemon/records/run_description.c daemon/records/run_description.h \
	daemon/records/stack_arena.c daemon/records/stack_arena.h \
	daemon/records/trace_flags.h \
	daemon/runtimes/jvm_attach.c daemon/runtimes/jvm_attach.h \
	daemon/runtimes/jvm_state.c daemon/runtimes/jvm_state.h \
	daemon/runtimes/leftovers.c daemon/runtimes/leftovers.h \
	daemon/runtimes/node_env_file.c daemon/runtimes/node_env_file.h \
	daemon/runtimes/node_switch.c daemon/runtimes/node_switch.h \
	daemon/runtimes/python_sources.c daemon/runtimes/python_sources.h \
	daemon/runtimes/runtime_files.c daemon/runtimes/runtime_files.h \
	daemon/runtimes/runtimes.c daemon/runtimes/runtimes.h \
	daemon/runtimes/switches.c daemon/runtimes/switches.h \
	daemon/sampling/blocked_threads.c daemon/sampling/blocked_threads.h \
	daemon/sampling/event_watch.c daemon/sampling/event_watch.h \
	daemon/sampling/label_options.c daemon/sampling/label_options.h \
	daemon/sampling/memory_options.c daemon/sampling/memory_options.h \
	daemon/sampling/metric_options.c daemon/sampling/metric_options.h \
	daemon/sampling/pacer.c daemon/sampling/pacer.h \
	daemon/sampling/sampler.c daemon/sampling/sampler.h \
	daemon/sampling/sampler_open.c \
	daemon/sampling/sched_events.c daemon/sampling/sched_events.h \
	daemon/sampling/task_alarm.c daemon/sampling/task_alarm.h \
	daemon/sampling/usage.c \
	daemon/self_test/access_checks.c daemon/self_test/access_checks.h \
	daemon/self_test/branch_checks.c daemon/self_test/branch_checks.h \
	daemon/self_test/checks.c daemon/self_test/checks.h \
	daemon/self_test/own_accesses.c daemon/self_test/own_accesses.h \
	daemon/self_test/own_counts.c daemon/self_test/own_counts.h \
	daemon/self_test/own_samples.c daemon/self_test/own_samples.h \
	daemon/self_test/self_test.c daemon/self_test/self_test.h \
	daemon/self_test/slot_checks.c daemon/self_test/slot_checks.h \
	daemon/self_test/workloads.c daemon/self_test/workloads.h \
	daemon/sinks/branch_places.c daemon/sinks/branch_places.h \
	daemon/sinks/branches.c daemon/sinks/branches.h \
	daemon/sinks/counts.c daemon/sinks/counts.h \
	daemon/sinks/exit_wakers.c daemon/sinks/exit_wakers.h \
	daemon/sinks/field_labels.c daemon/sinks/field_labels.h \
	daemon/sinks/line_budget.c daemon/sinks/line_budget.h \
	daemon/sinks/memory.c daemon/sinks/memory.h \
	daemon/sinks/off_cpu.c daemon/sinks/off_cpu.h \
	daemon/sinks/sink.c daemon/sinks/sink.h \
	daemon/sinks/wait_calls.c daemon/sinks/wait_calls.h \
	daemon/sinks/wakers.c daemon/sinks/wakers.h \
	daemon/stacks/aggregator.c daemon/stacks/aggregator.h \
	daemon/stacks/compaction.c daemon/stacks/compaction.h \
	daemon/stacks/frame_resolver.c daemon/stacks/frame_resolver.h \
	daemon/stacks/unwind_chain.c \
	daemon/stacks/unwind_go.c \
	daemon/stacks/unwind_guess.c \
	daemon/stacks/unwind_lbr.c \
	daemon/stacks/unwind_osr.c \
	daemon/stacks/unwind_plain.c \
	daemon/stacks/unwind_precise.c \
	daemon/stacks/unwind_step.c daemon/stacks/unwind_step.h \
	daemon/stacks/unwind_walk.h \
	daemon/stacks/unwinder.c daemon/stacks/unwinder.h \
	daemon/target/cgroups.c daemon/target/cgroups.h \
	daemon/target/command.c daemon/target/command.h \
	daemon/target/mapped_open.c daemon/target/mapped_open.h \
	daemon/target/proc.c daemon/target/proc.h \
	daemon/target/proc_stack.c daemon/target/proc_stack.h \
	daemon/target/scan.h \
	daemon/target/scan_bpf.c \
	daemon/target/scan_process.c \
	daemon/target/stack_holes.c daemon/target/stack_holes.h \
	daemon/target/target.c daemon/target/target.h \
	daemon/writer/batch_writer.c daemon/writer/batch_writer.h \
	daemon/writer/branch_writer.c daemon/writer/branch_writer.h \
	daemon/writer/call_writer.c daemon/writer/call_writer.h \
	daemon/writer/line_writer.c daemon/writer/line_writer.h \
	daemon/writer/named_image.h \
	daemon/writer/symbolizer.c daemon/writer/symbolizer.h

nodist_libreport_a_SOURCES = page-shell.c

# They are joined in this order, and main.js must be last.
PAGE_FILES = \
	report/page/index.html \
	report/page/style.css \
	report/page/runtime_switch.js \
	report/page/address.js \
	report/page/amounts.js \
	report/page/boxes.js \
	report/page/calls_view.js \
	report/page/change.js \
	report/page/columns.js \
	report/page/data.js \
	report/page/describe.js \
	report/page/details.js \
	report/page/dom.js \
	report/page/filters.js \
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
	report/page/aggregate.js \
	report/page/time_axis.js \
	report/page/timeline.js \
	report/page/tracks.js \
	report/page/waits_view.js \
	report/page/tree.js \
	report/page/main.js

page-shell.c: report/page/bundle $(PAGE_FILES)
	$(AM_V_GEN)(cd $(srcdir) && $(SHELL) report/page/bundle $(PAGE_FILES)) >$@.tmp && mv $@.tmp $@

opship: report/opship.sh Makefile
	$(AM_V_GEN)$(SED) 's|[@]PACKAGE_STRING@|$(PACKAGE_STRING)|' $(srcdir)/report/opship.sh >$@.tmp && \
		chmod +x $@.tmp && mv $@.tmp $@

# These are loaded into a runtime, so they get no sanitizer. operf finds them from its own folder.
agentdir = $(bindir)/../lib/$(PACKAGE)
agent_DATA = agent/liboplite-node.so agent/oplite-node.cjs
if HAVE_JDK
agent_DATA += agent/liboplite-jvmti.so agent/libjvm.so
endif
AGENT_CODE = agent/agent.c agent/dump.c agent/frames_x86.c agent/methods.c
AGENT_INCLUDES = agent/dump.h agent/frames.h agent/methods.h lib/base/cleanup.h lib/base/clock.h \
	lib/symbols/jit/jitdump_format.h
BUILD_AGENT = $(MKDIR_P) agent && $(CC) -D_GNU_SOURCE -I$(srcdir) $(JNI_CPPFLAGS) $(CPPFLAGS) \
	$(AM_CFLAGS) $(CFLAGS) $(AM_LDFLAGS) $(LDFLAGS) -fno-sanitize=all -fPIC -fvisibility=hidden -shared
agent/liboplite-jvmti.so: $(AGENT_CODE) $(AGENT_INCLUDES)
	$(AM_V_GEN)$(BUILD_AGENT) -o $@ $(AGENT_CODE:agent/%=$(srcdir)/agent/%)
agent/libjvm.so: agent/alternate_vm.c $(AGENT_INCLUDES)
	$(AM_V_GEN)$(BUILD_AGENT) -o $@ $(srcdir)/agent/alternate_vm.c $(LIBS)
# Node.js unloads a worker's addons, while V8 may still call this one.
agent/liboplite-node.so: agent/node.c agent/dump.c $(AGENT_INCLUDES)
	$(AM_V_GEN)$(BUILD_AGENT) -Wl,-z,nodelete -o $@ $(srcdir)/agent/node.c $(srcdir)/agent/dump.c $(LIBS)
agent/oplite-node.cjs: agent/preload.cjs
	$(AM_V_GEN)$(MKDIR_P) agent && cat $(srcdir)/agent/preload.cjs >$@
MOSTLYCLEANFILES = $(agent_DATA)

CLEANFILES = bench-replay opship page-shell.c syscall-names.h syscall-names-32.h

# The names of the system calls, from the kernel's headers.
LIST_SYSCALLS = $(CPP) $(CPPFLAGS) -dM - 2>/dev/null | \
	$(SED) -n -e '/__NR_syscalls /d; /__NR_arch_specific_syscall /d' \
		-e 's/^\#define __NR_\([a-z0-9_]*\) \(.*\)/SYSCALL(\1, \2)/p' | sort
syscall-names.h:
	$(AM_V_GEN)echo '#include <asm/unistd.h>' | $(LIST_SYSCALLS) >$@
syscall-names-32.h:
	$(AM_V_GEN)echo '#include <asm/unistd_32.h>' | $(LIST_SYSCALLS) >$@
daemon/probes/plan/syscalls.$(OBJEXT): syscall-names.h syscall-names-32.h

# The fuzz targets are linked here with a main that replays their corpus.
check_PROGRAMS = fuzz-database fuzz-elf fuzz-event_spec fuzz-jit_files fuzz-kallsyms \
	fuzz-metric fuzz-go_table fuzz-perf_data fuzz-probe_pattern fuzz-profile_spec fuzz-sample_file fuzz-unwind
FUZZ_COMMON = tests/fuzz/fuzz.h tests/fuzz/replay.c
fuzz_database_SOURCES = tests/fuzz/database.c tests/fuzz/database_seed.h \
	tests/fuzz/database_opexport.c tests/fuzz/database_opgprof.c \
	tests/fuzz/database_opreport.c $(FUZZ_COMMON)
fuzz_database_LDADD = libreport.a $(PROFILE_LIBS)
fuzz_elf_SOURCES = tests/fuzz/elf.c $(FUZZ_COMMON)
fuzz_elf_LDADD = $(PROFILE_LIBS)
fuzz_go_table_SOURCES = tests/fuzz/go_table.c $(FUZZ_COMMON)
fuzz_go_table_LDADD = libdaemon.a $(PROFILE_LIBS)
fuzz_jit_files_SOURCES = tests/fuzz/jit_files.c $(FUZZ_COMMON)
fuzz_jit_files_LDADD = libdaemon.a $(PROFILE_LIBS)
fuzz_kallsyms_SOURCES = tests/fuzz/kallsyms.c $(FUZZ_COMMON)
fuzz_kallsyms_LDADD = $(PROFILE_LIBS)
fuzz_metric_SOURCES = tests/fuzz/metric.c $(FUZZ_COMMON)
fuzz_metric_LDADD = $(PROFILE_LIBS)
fuzz_probe_pattern_SOURCES = tests/fuzz/probe_pattern.c $(FUZZ_COMMON)
fuzz_probe_pattern_LDADD = libdaemon.a $(PROFILE_LIBS)
fuzz_profile_spec_SOURCES = tests/fuzz/profile_spec.c $(FUZZ_COMMON)
fuzz_profile_spec_LDADD = libreport.a $(PROFILE_LIBS)
fuzz_sample_file_SOURCES = tests/fuzz/sample_file.c $(FUZZ_COMMON)
fuzz_sample_file_LDADD = $(PROFILE_LIBS)
fuzz_unwind_SOURCES = tests/fuzz/unwind.c $(FUZZ_COMMON)
fuzz_unwind_LDADD = libdaemon.a $(PROFILE_LIBS)
fuzz_event_spec_SOURCES = tests/fuzz/event_spec.c $(FUZZ_COMMON)
fuzz_event_spec_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=pfm_list
fuzz_event_spec_LDADD = $(RECORDER_LIBS)
fuzz_perf_data_SOURCES = tests/fuzz/perf_data.c $(FUZZ_COMMON)
fuzz_perf_data_LDADD = $(opimport_LDADD)

if HAVE_CMOCKA
check_PROGRAMS += unit-tests
endif
unit_tests_CPPFLAGS = $(AM_CPPFLAGS) $(CMOCKA_CFLAGS)
unit_tests_LDADD = libreport.a $(RECORDER_LIBS) $(CMOCKA_LIBS)
unit_tests_SOURCES = \
	tests/unit/main.c \
	tests/unit/test_blocks.c \
	tests/unit/test_calls.c \
	tests/unit/test_containers.c \
	tests/unit/test_counts.c \
	tests/unit/test_decoders.c \
	tests/unit/test_event_spec.c \
	tests/unit/test_fields.c \
	tests/unit/test_group_reads.c \
	tests/unit/test_metrics.c \
	tests/unit/test_negotiate.c \
	tests/unit/test_noise.c \
	tests/unit/test_pipeline.c \
	tests/unit/test_pmu.c \
	tests/unit/test_ring.c \
	tests/unit/test_selection.c \
	tests/unit/test_shortcuts.c \
	tests/unit/test_spaces.c \
	tests/unit/test_symbols.c \
	tests/unit/test_text.c \
	tests/unit/unit.h

EXTRA_PROGRAMS = bench-replay
bench_replay_SOURCES = tests/bench/replay.c
bench_replay_LDADD = $(opimport_LDADD)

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
	$(INSTALL_DATA) $(srcdir)/README.md $(srcdir)/CHANGELOG.md "$(DESTDIR)$(docdir)"
	$(INSTALL_DATA) $(MANUAL) "$(DESTDIR)$(docdir)/doc"
	set -e; umask 022; operf=$(OPERF); \
	$(RENAME) <$(srcdir)/packaging/operf.service.in | $(SED) 's|[@]bindir@|$(bindir)|' \
		>"$(DESTDIR)$(systemdunitdir)/$$operf.service"; \
	$(RENAME) <$(srcdir)/packaging/completion.bash >"$(DESTDIR)$(completionsdir)/$$operf"; \
	for command in $(COMMANDS); do \
		$(NAME_OF_COMMAND); \
		$(RENAME) <$(srcdir)/doc/$$command.1 >"$(DESTDIR)$(mandir)/man1/$$name.1"; \
		test $$command = operf || ln -sf "$$operf" "$(DESTDIR)$(completionsdir)/$$name"; \
	done

uninstall-local:
	rm -f "$(DESTDIR)$(docdir)/README.md" "$(DESTDIR)$(docdir)/CHANGELOG.md" \
		"$(DESTDIR)$(systemdunitdir)/$(OPERF).service"
	for page in $(MANUAL); do \
		rm -f "$(DESTDIR)$(docdir)/doc/$${page##*/}"; \
	done
	for command in $(COMMANDS); do \
		$(NAME_OF_COMMAND); \
		rm -f "$(DESTDIR)$(mandir)/man1/$$name.1" "$(DESTDIR)$(completionsdir)/$$name"; \
	done

EXTRA_DIST = README.md CHANGELOG.md bootstrap .clang-format .clang-tidy packaging/operf.service.in \
	doc packaging $(AGENT_CODE) $(AGENT_INCLUDES) agent/alternate_vm.c agent/node.c agent/preload.cjs \
	debian/changelog debian/control debian/copyright debian/prerm debian/rules debian/source/format \
	report/opship.sh report/page/bundle $(PAGE_FILES) tests

# What a build in the source tree leaves in the folders that are taken whole.
dist-hook:
	find $(distdir)/tests \( -name '*.o' -o -name .deps -o -name .dirstamp -o -name __pycache__ \
		-o -name node_modules \) -prune -exec rm -rf {} +

.PHONY: check-programs bench
check-programs: $(COMMANDS) $(agent_DATA) $(check_PROGRAMS)

CHECK_SUITES = unit cli
check-local: check-programs
	$(srcdir)/tests/run . $(CHECK_SUITES)

bench: $(bin_PROGRAMS) bench-replay
	$(srcdir)/tests/bench/run .
