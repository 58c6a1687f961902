#!/usr/bin/env bats
# Finding the kernel's and modules' files, and following kernel code as it comes and goes.
# shellcheck source-path=SCRIPTDIR

source "$BATS_TEST_DIRNAME/helpers.bash"

guest_prepare() {
	rm /boot/vmlinux-*
	set_kernel perf_event_paranoid 2
	init_code="section = '.init.text'"
}

# guest_record_spin NAME [OPTION]...
guest_record_spin() {
	capture "$1" operf --db "$1.db" "${@:2}" sh -c 'echo 100000000 >/proc/hot_spots'
}

scenario_files() {
	insmod /opt/test-modules/hot-spots.ko
	guest_record_spin no_file
	guest_record_spin image_path --image-path /opt/test-modules
	guest_record_spin other_build --image-path /opt/test-modules/other-build
	rmmod hot_spots
	capture vmlinuz operf -s --vmlinux "/boot/vmlinuz-$(uname -r)" touch ran
	capture other_vmlinux operf -s --vmlinux /opt/test-modules/twin_a.ko touch ran
}

scenario_packed() {
	local extra packer
	extra=/usr/lib/modules/$(uname -r)/extra
	insmod /opt/test-modules/hot-spots.ko
	mkdir "$extra"
	for packer in xz:xz zstd:zst gzip:gz; do
		"${packer%:*}" </opt/test-modules/hot-spots.ko >"$extra/hot-spots.ko.${packer#*:}"
		guest_record_spin "${packer#*:}"
		capture "annotated_${packer#*:}" opannotate -sa --db "${packer#*:}.db" hot-spots.ko
		rm "$extra"/*
	done
	rmmod hot_spots
}

# Init code is in kallsyms only while it runs, so it is kept running until its samples are stored.
guest_load_slowly() {
	cp /usr/bin/kmod "/tmp/load_$1"
	(exec -a insmod "/tmp/load_$1" "/opt/test-modules/$1.ko" init_spins=1000000000000) &
	gather 50 "comm = 'load_$1' AND $init_code" sleep 0.5
	kill -KILL $!
	wait $! || true
}

# guest_swap_twins COMMAND...: records one module, and then another at its address.
guest_swap_twins() {
	local twin
	start_recording twins "$@" -s --db twins.db
	for twin in twin_a twin_b; do
		guest_load_slowly "$twin"
		awk -v name="$twin" '$1 == name { print $6 }' /proc/modules >"$twin.base"
		guest_spin_as "use_$twin" "$twin" '*_spin'
		rmmod "$twin"
	done
	stop_recording
}

# guest_spin_as NAME TRIGGER SYMBOL: the name tells what a sample should have been called.
guest_spin_as() (
	echo -n "$1" >/proc/self/comm
	gather 100 "comm = '$1' AND module IS NOT NULL AND symbol GLOB '$3'" spin "$2"
)

scenario_tracepoints() {
	guest_swap_twins operf --image-path /opt/test-modules
}

scenario_no_files() {
	guest_swap_twins operf
}

# Without CAP_SYS_ADMIN, root cannot mount tracefs but still sees where sections lie.
scenario_no_tracepoints() {
	guest_swap_twins setpriv --bounding-set -sys_admin operf --image-path /opt/test-modules
}

scenario_no_sections() {
	local init_code="image = '[unknown kernel code]'"
	guest_swap_twins as_tester_with +perfmon,+syslog operf --image-path /opt/test-modules
}

# The recorder is stopped across the swap, so that the list of modules never looks different to it.
scenario_rebuilt() {
	insmod /opt/test-modules/hot-spots.ko
	start_recording rebuilt setpriv --bounding-set -sys_admin \
		operf -s --db rebuilt.db --image-path /opt/test-modules
	grep hot_spots /proc/modules >before
	guest_spin_as use_old hot_spots '*_three'
	kill -STOP "$(recorder_pid)"
	rmmod hot_spots
	insmod /opt/test-modules/other-build/hot-spots.ko
	kill -CONT "$(recorder_pid)"
	grep hot_spots /proc/modules >after
	guest_spin_as use_new hot_spots '*_three'
	stop_recording
	rmmod hot_spots
}

scenario_bpf() {
	local name early
	mkfifo start
	for name in early first second; do
		cp /work/bin/packet_filter "/tmp/$name"
	done
	/tmp/early early 15000 <>start >loaded &
	early=$!
	wait_until test -s loaded
	start_recording bpf operf -s -F 4001 --db bpf.db
	echo >start
	wait "$early"
	/tmp/first first 15000
	/tmp/second second 15000
	stop_recording
}

setup_file() {
	build_workload "$GUEST/workloads/packet_filter.c"
	on_one_kernel packed
	run_scenarios "$X86_GUEST"
}

# assert_spin_named IMAGE
assert_spin_named() {
	assert_samples 20 "image = '$1' AND symbol = 'hot_three'"
	assert_samples 3 "image = '$1' AND symbol = 'hot_cold'"
	assert_no_samples "module = 'hot_spots' AND (symbol IS NULL OR symbol GLOB 'other_*')"
}

# Whatever else is unknown, no twin may be given the other's samples.
assert_twins_apart() {
	local twin
	recall_success twins
	assert_equal "$(<twin_b.base)" "$(<twin_a.base)"
	for twin in twin_a twin_b; do
		assert_samples 100 "comm = 'use_$twin' AND module = '$twin' AND symbol = '${twin}_spin'"
		assert_no_samples "module = '$twin' AND comm NOT IN ('use_$twin', 'load_$twin', 'rmmod')"
	done
	# Init code is the only loop that the loaders run; it must not take some other name.
	local loading="module GLOB 'twin_*' AND comm GLOB 'load_*' AND symbol NOT GLOB '*_init_spin'"
	assert_no_samples "$loading AND symbol NOT IN ('init_module', 'twin_load', 'run_in_rounds')"
	assert_between "$(percent_where "$loading" "comm GLOB 'load_*'")" 0 2
}

assert_init_named() {
	local twin
	for twin in twin_a twin_b; do
		assert_samples 50 "comm = 'load_$twin' AND symbol = '${twin}_init_spin'
			AND section = '.init.text'"
	done
}

@test "with no files, the kernel and a module are named from kallsyms" {
	use_scenario files
	recall_success no_file
	assert_spin_named hot_spots
	assert_samples 1 "image = 'kallsyms'"
	assert_no_samples "mode = 'kernel' AND symbol IS NULL"
}

@test "--image-path finds a module that is out of tree, past another build of it" {
	use_scenario files
	recall_success image_path
	assert_spin_named hot-spots.ko
	assert_no_samples "symbol = 'hot_three' AND file IS NULL"
}

# bats test_tags=one_kernel
@test "packed modules are found with no flag, by their dashed names" {
	use_scenario packed
	for suffix in xz zst gz; do
		recall_success "$suffix"
		assert_spin_named hot-spots.ko
		assert_samples 20 "image_path GLOB '*/extra/hot-spots.ko.$suffix' AND file GLOB '*/hot-spots.c'"
	done
}

@test "a module of another build is refused by name while recording" {
	use_scenario files
	recall_success other_build
	assert_contains "$output" "other-build/hot-spots.ko was not used" "another build"
	assert_spin_named hot_spots
}

@test "--image-path and --vmlinux add files and lines at report time" {
	use_scenario files
	run -0 opreport --db no_file.db -l -g --image-path "$GUEST_CACHE/test-modules" \
		--vmlinux "$GUEST_CACHE/vmlinux"
	assert_matches "$output" 'hot-spots\.c:[0-9]+ +hot-spots\.ko +hot_three$'
	assert_matches "$output" '\.[chS]:[0-9]+ +vmlinux '
	assert_lacks "$output" kallsyms
	assert_no_warning
}

@test "a module's compressed debug sections give the same lines" {
	use_scenario files
	local method expected
	expected=$(opreport --db no_file.db -dg --image-path "$GUEST_CACHE/test-modules" -i 'hot_*')
	assert_contains "$expected" hot-spots.c:
	for method in zlib zstd; do
		objcopy --compress-debug-sections=$method "$GUEST_CACHE/test-modules/hot-spots.ko" \
			"$BATS_TEST_TMPDIR/hot-spots.ko"
		assert_equal "$(opreport --db no_file.db -dg --image-path "$BATS_TEST_TMPDIR" -i 'hot_*')" \
			"$expected"
	done
}

@test "a module of another build is refused by name at report time" {
	use_scenario files
	run -0 opreport --db no_file.db -l --image-path "$GUEST_CACHE/test-modules/other-build"
	assert_contains "$output" "other-build/hot-spots.ko was not used" hot_three
	assert_lacks "$output" other_three
}

# assert_annotated LISTING CONDITION: each function's instructions hold all of its samples
assert_annotated() {
	local expected
	expected=$(sql "SELECT symbol || ' ' || sum(count) FROM samples WHERE $2 GROUP BY symbol" | sort)
	[[ -n $expected ]]
	assert_equal "$(awk '/^[0-9a-f]+ <.*>: / { name = $4 }
		$1 + 0 && $3 ~ /^:/ { sum[name] += $1 }
		END { for (name in sum) print name, sum[name] }' <<<"$1" | sort)" "$expected"
}

# bats test_tags=one_kernel
@test "a packed module is annotated, each section at its own addresses" {
	use_scenario packed
	for suffix in xz zst gz; do
		recall_success "annotated_$suffix"
		DB=$suffix.db
		assert_annotated "$output" "module = 'hot_spots'"
		assert_contains "$output" "hot-spots.ko.$suffix:     file format" \
			"Disassembly of section .text.unlikely:" __x86_return_thunk
	done
}

@test "a module that was recorded without its file is annotated with its source" {
	use_scenario files
	DB=no_file.db
	local sources=(--base-dirs "$(dirname "$(DB=image_path.db sql "SELECT file FROM samples
		WHERE symbol = 'hot_three' LIMIT 1")")" --search-dirs "$GUEST/modules")
	run -0 opannotate -sa --db "$DB" -p "$GUEST_CACHE/test-modules" "${sources[@]}" hot-spots.ko
	assert_annotated "$output" "module = 'hot_spots'"
	assert_contains "$(sed -n '/<hot_cold>:/,/^0/p' <<<"$output")" "hot_cold(unsigned long" "SPIN(iterations)"
	run -0 opannotate -s --db "$DB" -p "$GUEST_CACHE/test-modules" "${sources[@]}" hot-spots.ko
	assert_matches "$output" '^ +[0-9]+ +[0-9.]+ :.SPIN\(3 \* iterations\);'
	run -1 opannotate -a --db "$DB" -p "$GUEST_CACHE/test-modules/other-build" hot_spots
	assert_contains "$output" "other-build/hot-spots.ko was not used"
	assert_lacks "$output" other_three
}

# samples_by_instruction LISTING DETAILS: the samples of opreport -d, summed by the file's instruction
# that holds them. The kernel patches itself at boot, as when a paravirt call of 6 bytes becomes a
# call of 5 and a nop, so a sampled address need not start an instruction in the file.
samples_by_instruction() {
	{
		sed -nE 's/^[ 0-9.e+-]*:(ffff[0-9a-f]{12}):\t.*/0x\1 0/p' "$1"
		jq -r '.rows[] | "\(.address) \(.samples)"' "$2"
	} | LC_ALL=C sort | awk '!$2 { holder = $1 } $2 { sum[holder] += $2 }
		END { for (holder in sum) print holder ":" sum[holder] }' | sort
}

@test "the vmlinux is annotated, and given to gprof, whatever KASLR did" {
	use_scenario files
	DB=no_file.db
	local kernel=(--db "$DB" --vmlinux "$GUEST_CACHE/vmlinux" lib-image:vmlinux)
	opannotate -sa "${kernel[@]}" >listing
	opreport -d --format=json "${kernel[@]}" >details.json
	assert_equal "$(awk '$1 + 0 && sub(/^:ffff/, "0xffff", $3) { print $3 $1 }' listing | sort)" \
		"$(samples_by_instruction listing details.json)"
	assert_matches "$(<listing)" '^ +:[a-z0-9_-]+\.[chS]:[0-9]+$'
	opgprof --clones "${kernel[@]}"
	nm -n "$GUEST_CACHE/vmlinux" >symbols
	assert_equal "$(timeout 120 gprof -bp -S symbols "$GUEST_CACHE/vmlinux" |
		awk '$1 ~ /^[0-9]/ { sum += $3 } END { print sum }')" "$(count_where "image = 'kallsyms'")"
}

@test "a vmlinux of another build is refused by name" {
	use_scenario files
	recall other_vmlinux
	assert_equal "$status" 1
	assert_contains "$output" "twin_a.ko is not kernel $RELEASE"
	[[ ! -e ran ]]
	run -1 opreport --db no_file.db --vmlinux "$GUEST_CACHE/test-modules/twin_a.ko"
	assert_contains "$output" "twin_a.ko is not kernel $RELEASE"
}

@test "a vmlinuz gets a message that says what is needed" {
	use_scenario files
	recall vmlinuz
	assert_equal "$status" 1
	assert_contains "$output" "compressed boot image" "linux-image-$RELEASE-dbg"
}

@test "modules that reuse an address keep their own samples, init code included" {
	use_scenario tracepoints
	assert_twins_apart
	assert_init_named
	assert_no_samples "mode = 'kernel' AND symbol IS NULL"
}

@test "modules that come and go are named from kallsyms while they last" {
	use_scenario no_files
	assert_twins_apart
	assert_init_named
}

@test "modules are followed without the tracepoints" {
	use_scenario no_tracepoints
	assert_twins_apart
	assert_init_named
}

@test "modules are followed with only CAP_PERFMON and CAP_SYSLOG" {
	use_scenario no_sections
	assert_twins_apart
	assert_samples 50 "comm GLOB 'load_*' AND image = '[unknown kernel code]'"
	run -0 opreport --db twins.db --info
	assert_contains "$output" "only root can see modules' init code"
}

@test "a module that is rebuilt and reloaded unseen does not keep its old names" {
	use_scenario rebuilt
	recall_success rebuilt
	assert_equal "$(<after)" "$(<before)"
	assert_samples 100 "comm = 'use_old' AND symbol = 'hot_three'"
	assert_samples 100 "comm = 'use_new' AND symbol = 'other_three'"
	assert_no_samples "comm = 'use_new' AND symbol GLOB 'hot_*'"
}

@test "BPF programs are named, whether loaded before or during the recording" {
	use_scenario bpf
	recall_success bpf
	for name in early first second; do
		assert_samples 20 "app = '$name' AND image = '[bpf]' AND symbol GLOB 'bpf_prog_*_$name'"
		assert_no_samples "app = '$name' AND image = '[bpf]' AND symbol NOT GLOB '*_$name'"
	done
	assert_no_samples "mode = 'kernel' AND symbol IS NULL"
}
