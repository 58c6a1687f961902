#!/usr/bin/env bats
# The README's session, typed as it stands by a user with sudo, on a kernel with KASLR.
# shellcheck source-path=SCRIPTDIR disable=SC2153

source "$BATS_TEST_DIRNAME/helpers.bash"

guest_fill_zram() {
	dd if=/tmp/filling of=/dev/zram0 bs=1M oflag=direct status=none
}

scenario_session() {
	local release
	release=$(uname -r)
	insmod /opt/test-modules/hot-spots.ko
	cp /opt/test-modules/hot-spots.ko .
	modprobe -a zram lz4
	echo lz4 >/sys/block/zram0/comp_algorithm
	echo 16M >/sys/block/zram0/disksize
	cp /usr/bin/bash /tmp/filling
	od -An -tu1 -j $((0x211)) -N 1 /sys/kernel/boot_params/data >loadflags

	start_recording record as_tester sudo operf --system-wide \
		--vmlinux="/boot/vmlinux-$release" --events CPU_CLK_UNHALTED:900000:0:1:0
	DB=oprofile_data/current.db
	gather 3500 "module = 'hot_spots' AND app = 'bash'" spin hot_spots
	gather 3500 "module = 'hot_spots' AND app != 'bash'" spin hot_spots_worker
	gather 100 "module = 'lz4_compress'" guest_fill_zram
	stop_recording

	capture report as_tester opreport --image-path="/usr/lib/modules/$release" -l
	stat -c '%U %a %n' oprofile_data/* >files
}

guest_spin_until_sampled() {
	spin hot_spots
	[ "$(sqlite3 -readonly oprofile_data/current.db \
		"SELECT total(count) >= 30 FROM samples WHERE symbol = 'hot_three'")" = 1 ]
}

# With the capabilities of the systemd unit.
scenario_daemon() {
	insmod /opt/test-modules/hot-spots.ko
	setpriv --bounding-set -all,+perfmon,+syslog,+sys_ptrace,+dac_read_search,+sys_admin,+ipc_lock \
		operf --daemon --system-wide --callgraph=fp --frequency 99 --no-lines --rotate 1h --paused
	operf --resume
	wait_until guest_spin_until_sampled
	operf --save first
	wait_until guest_spin_until_sampled
	operf --save second
	operf --stop
	rmmod hot_spots
}

setup_file() {
	run_scenarios "$X86_GUEST"
}

setup() {
	use_scenario session
}

# assert_lines IMAGE FILE: the hottest addresses of an image have the line that addr2line gives
# them, or one that it was inlined at.
assert_lines() {
	local image=$1 file=$2 section address line checked=0
	while IFS='|' read -r section address line; do
		assert_matches "$(addr2line -i -e "$file" ${section:+-j "$section"} "$address")" \
			"(^|/)${line##*/}( |\$)"
		checked=$((checked + 1))
	done < <(sql "SELECT section, address, file || ':' || line FROM samples
		WHERE image = '$image' AND line IS NOT NULL
		GROUP BY 1, 2 ORDER BY sum(count) DESC LIMIT 4")
	((checked >= 3)) || fail "only $checked addresses of $image have a line"
}

@test "SIGINT ends the recording cleanly, and the timer is announced" {
	recall_success record
	assert_contains "$output" "cpu-clock timer stands in for CPU_CLK_UNHALTED" " 0 lost"
	assert_no_warning
}

@test "the profile is one private file that belongs to sudo's caller" {
	assert_equal "$(<files)" "tester 600 oprofile_data/current.db"
}

@test "the caller's report names image, application and symbol" {
	recall_success report
	assert_no_warning
	assert_matches "$output" '^samples +% +image name +app name +symbol name$'
	assert_matches "$output" '^[0-9]+ +[0-9.]+ +hot-spots\.ko +bash +hot_three$'
	assert_matches "$output" '^[0-9]+ +[0-9.]+ +hot-spots\.ko +kworker/[0-9]+:[0-9]+ +hot_three$'
	assert_matches "$output" "^[0-9]+ +[0-9.]+ +vmlinux-$RELEASE +swapper +native_safe_halt\$"
}

@test "another machine gives the same report from the database alone" {
	assert_equal "$(opreport -l 2>&1)" "$(<report.out)"
}

@test "a module's 3:1:1 comes out, across two text sections" {
	assert_hot_spots "app = 'bash'"
	assert_equal "$(sql "SELECT DISTINCT section FROM samples WHERE symbol = 'hot_cold'")" \
		.text.unlikely
}

@test "a module's 3:1:1 comes out on a kernel worker" {
	assert_hot_spots "app GLOB 'kworker/[0-9]*:[0-9]*'"
}

@test "a stock module's work is named: zram with lz4" {
	assert_samples 100 "image = 'lz4_compress.ko' AND app = 'dd'"
	assert_between "$(percent_where "symbol = 'LZ4_compress_fast_extState'" \
		"module = 'lz4_compress'")" 90 100
}

@test "only kernel mode is sampled, and every address has an owner and a name" {
	assert_no_samples "mode = 'user' OR symbol IS NULL"
}

@test "kernel addresses are stored as linked, without the KASLR shift" {
	local address size
	# KASLR_FLAG. The address would not tell, as one of its few hundred places is the linked one.
	(($(<loadflags) & 2)) || fail "the kernel was booted without KASLR"
	read -r address size _ < <(nm -S "$GUEST_CACHE/vmlinux" | grep -w native_safe_halt)
	assert_samples 100 "symbol = 'native_safe_halt'"
	assert_no_samples "(symbol = 'native_safe_halt') != (module IS NULL AND address >= '0x$address'
		AND address < '$(printf 0x%x $((0x$address + 0x$size)))')"
}

@test "the kernel's source lines agree with addr2line" {
	assert_lines "vmlinux-$RELEASE" "$GUEST_CACHE/vmlinux"
}

@test "a module's source lines agree with addr2line, in each section" {
	assert_lines hot-spots.ko hot-spots.ko
	assert_no_samples "symbol GLOB 'hot_*' AND line IS NULL"
}

@test "a stock module's lines come from its debug file at report time" {
	run -0 opreport -l -g -i LZ4_compress_fast_extState
	assert_lacks "$output" lz4_compress.c
	run -0 opreport -l -g -i LZ4_compress_fast_extState --image-path "$GUEST_CACHE/debug-modules"
	assert_matches "$output" 'lz4_compress\.c:[0-9]+ .*LZ4_compress_fast_extState'
}

@test "--modules gives each module its functions and processes" {
	run -0 opreport --modules
	assert_matches "$output" "^ +$(count_where "module = 'hot_spots'") .* hot_spots \(hot-spots\.ko\)\$"
	grep -E '^ +[0-9]+ ' <<<"$output" | grep -Ev '\[(idle|recorder)\]$' | sort --check --stable -rn
	assert_contains "$output" "[kernel] (vmlinux-$RELEASE)" "lz4_compress (lz4_compress.ko)"
	run -0 opreport --modules --format=csv
	assert_contains "$output" function,hot_spots,hot_three app,hot_spots,bash \
		app,hot_spots,kworker/ app,lz4_compress,dd
}

@test "--modules keeps idle time and the recorder out of the shares" {
	# An interrupt that lands on the recorder is the kernel's work.
	local in_task="labels IN (SELECT labels FROM sample_labels WHERE key = 'context' AND value = 'task')"
	assert_samples 1000 "mode = 'idle'"
	run -0 opreport --modules
	assert_lacks "$output" native_safe_halt
	assert_near "$(awk '$3 == "hot_spots" { print $2 }' <<<"$output")" \
		"$(percent_where "module = 'hot_spots'" "NOT (mode IN ('idle', 'recorder') AND $in_task)")" 0.01
	assert_equal "$(awk '$3 == "[recorder]" { print $1 }' <<<"$output")" \
		"$(count_where "mode = 'recorder' AND $in_task")"
	assert_equal "$(awk '$3 == "[idle]" { print $1 }' <<<"$output")" \
		"$(count_where "mode = 'idle' AND $in_task")"
}

@test "a daemon still names the kernel, a module and an older process after a rotation" {
	use_scenario daemon
	DB=oprofile_data/second.db
	assert_samples 30 "module = 'hot_spots' AND symbol = 'hot_three' AND app = 'bash'"
	assert_contains "$(opexport --format=folded --db "$DB")" "vfs_write"
}
