#!/usr/bin/env bats
# A disk that fills, fails or stalls, a machine that changes under the recorder, and a power cut.
# shellcheck source-path=SCRIPTDIR

source "$BATS_TEST_DIRNAME/helpers.bash"

# Each page fault in user code is a sample.
guest_operf() {
	operf --events page-faults:1:0:0:1 "$@"
}

guest_has_committed() {
	[ "$(sqlite3 -readonly "$1" "SELECT total(count) > 0 FROM samples
		WHERE symbol = 'touch_pages'" 2>/dev/null)" = 1 ]
}

# guest_start_ticker FOLDER
guest_start_ticker() {
	start_recording record guest_operf --db "$1/record.db" ticker ticks stop
	wait_until guest_has_committed "$1/record.db"
}

guest_make_disk() {
	truncate -s 32M disk.image
	mkfs.ext4 -q disk.image
	mkdir disk
	losetup --find --show disk.image
	rm disk.image
}

guest_prepare() {
	modprobe -a loop dm-mod virtio_blk
}

scenario_full() {
	mkdir disk
	mount -t tmpfs -o size=2M tmpfs disk
	guest_start_ticker disk
	cat /dev/zero >disk/filling || true
	wait
	cp disk/record.db* .
	umount disk
}

scenario_io_error() {
	local loop
	loop=$(guest_make_disk)
	dmsetup --noudevsync create failing --table "0 65536 linear $loop 0"
	mount /dev/dm-0 disk
	guest_start_ticker disk
	sync -f disk
	dmsetup --noudevsync wipe_table --force --nolockfs failing
	sync -f disk || true
	wait
	umount disk
	dmsetup --noudevsync remove failing
	mount "$loop" disk
	cp disk/record.db* .
	umount disk
}

scenario_stalled() {
	local loop
	loop=$(guest_make_disk)
	mount "$loop" disk
	start_recording record guest_operf --ring-pages 8 --db disk/record.db \
		steps faults 1 await go faults 20000 announce made await stop
	wait_until guest_has_committed disk/record.db
	fsfreeze --freeze disk
	touch go
	wait_until test -e made
	sleep 1
	fsfreeze --unfreeze disk
	touch stop
	wait
	cp disk/record.db* .
	umount disk
}

scenario_churn() {
	local online=/sys/devices/system/cpu/cpu1/online round step
	cp /work/bin/steps one
	cp /work/bin/anonymous two
	start_recording record guest_operf --system-wide --db record.db
	for round in 1 2 3; do
		echo 0 >$online
		wait_until has_said "$round" 'went offline'
		count_events "$(recorder_pid)" >>descriptors
		echo 1 >$online
		wait_until has_said "$round" 'came online'
	done
	for step in '-1 day' '+2 days'; do
		date --set "$step"
		for round in one:100 two:10; do
			with_pid 30000 "./${round%:*}" cpu 0 faults "${round#*:}" first 50
		done
	done
	date --set '-1 day'
	stop_recording
}

# The last, by its name. What is left in the page cache never reaches the image.
scenario_zz_power_cut() {
	mkdir disk
	mount /dev/vda disk
	guest_start_ticker disk
	until [ "$(cut -d ' ' -f 1 ticks)" -ge 900 ]; do
		sleep 0.1
	done
	sync -f /work
	echo b >/proc/sysrq-trigger
	sleep 60
}

setup_file() {
	local image=$BATS_FILE_TMPDIR/disk.image status=0
	PATH=$PATH:/usr/sbin:/sbin
	need_tools mkfs.ext4 dmsetup
	build_workload "$WORKLOADS/steps.c"
	build_workload "$WORKLOADS/ticker.c"
	build_workload "$GUEST/workloads/with_pid.c"
	cc -O2 -pthread -Wl,--build-id=none -o "$RESULTS/bin/anonymous" "$WORKLOADS/steps.c"
	truncate -s 32M "$image"
	mkfs.ext4 -q "$image"
	run_scenarios "$X86_GUEST" --disk "$image" || status=$?
	[[ -z ${NO_GUEST_REASON-} ]] || return 0
	assert_equal "$status" 125
	# Replays the journal, as the next mount would.
	e2fsck -p -E journal_only "$image"
	mkdir "$RESULTS/power_cut"
	debugfs -R "rdump / $RESULTS/power_cut" "$image"
	echo 0 >"$RESULTS/power_cut/scenario.status"
}

assert_survived() {
	# shellcheck disable=SC2034 # for the helpers
	DB=record.db
	assert_equal "$(sql "PRAGMA integrity_check")" ok
	assert_contains "$(opreport -l record.db 2>&1)" touch_pages "the recording is unfinished"
}

@test "a full disk is named as the cause, and what was committed stays" {
	use_scenario full
	recall record
	assert_equal "$status" 4
	assert_contains "$output" disk/record.db "No space left on device"
	assert_survived
}

@test "a failing disk is named as the cause, and what was committed stays" {
	use_scenario io_error
	recall record
	assert_equal "$status" 4
	assert_matches "$output" "disk/record.db.*(Input/output error|Read-only file system)"
	assert_survived
}

@test "while the disk stalls, each sample is stored or counted as lost" {
	use_scenario stalled
	recall_success record
	local stored lost
	stored=$(count_where "symbol = 'touch_pages'")
	lost=$(sql "SELECT coalesce(sum(count), 0) FROM losses WHERE cause = 'lost'")
	assert_between "$stored" 1 20001
	# A count of losses has the program's other faults too.
	assert_between "$((stored + lost))" 20001 20020
}

@test "a CPU that comes and goes leaves no descriptors behind" {
	use_scenario churn
	assert_between "$(tail -n 1 descriptors)" 1 "$(head -n 1 descriptors)"
}

@test "programs that share a pid keep their own samples and names, as the clock jumps" {
	use_scenario churn
	recall_success record
	assert_equal "$(sql "SELECT pid, app, image, sum(count) FROM samples
		WHERE symbol = 'touch_pages' GROUP BY 1, 2, 3" | xargs)" "30000|one|one|200 30000|two|two|20"
	assert_between "$(sql "SELECT seconds FROM runs")" 0.1 900
	assert_between "$(sql "SELECT max(second) FROM samples")" 0 900
}

@test "after a power cut the profile is sound, has its early samples, and can be continued" {
	use_scenario power_cut
	assert_survived
	local kept
	kept=$(count_where "symbol = 'touch_pages'")
	# Linux by itself would have written nothing for 30 seconds.
	assert_between "$kept" 50 100000
	operf --append --db record.db --events page-faults:1:0:0:1 ../bin/steps faults 7
	assert_equal "$(count_where "symbol = 'touch_pages'")" "$((kept + 7))"
}
