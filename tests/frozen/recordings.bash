# What `record` runs in the guest. Each command appends one run to frozen.db.
# shellcheck shell=bash source-path=SCRIPTDIR

# shellcheck source=../guest/scenario.sh
source /work/scenario.sh
# In memory. A recorder keeps a source's checksum only if the source is older than its program.
cp -r /work/src /src
cp -r /work/bin /opt/workloads
export PATH=/opt/workloads:$PATH HOME=/root
cd /tmp || exit
DB=(--db frozen.db --append)
MODULES=(--image-path /opt/test-modules)
TIMER=(--events cpu-clock:10000000)
[[ -e /sys/kernel/tracing/events ]] || mount -t tracefs nodev /sys/kernel/tracing
insmod /opt/test-modules/hot-spots.ko
insmod /work/shapes/shapes.ko
copy_kallsyms
# Emulated interrupts are slow enough for the kernel to lower the sampling rate.
set_kernel perf_cpu_time_max_percent 0

# in_cgroup NAME COMMAND...
in_cgroup() (
	mkdir -p "/sys/fs/cgroup/$1"
	echo "$BASHPID" >"/sys/fs/cgroup/$1/cgroup.procs"
	exec "${@:2}"
)

record_timer() {
	# Waiting time, with the kernel named from its vmlinux. The later runs name it from kallsyms.
	operf "${DB[@]}" "${TIMER[@]}" --callgraph --off-cpu --no-lines waits
	rm /boot/vmlinux-*
	# Wakers.
	operf "${DB[@]}" "${TIMER[@]}" --callgraph --off-cpu wait_kinds mutex
	# Softirqs, the recorder itself, and the idle task. Only the frames in the middle of a run are
	# packed, so the CPU is kept busy at first, and has new work after it has idled.
	steps until may_idle &
	operf "${DB[@]}" --events cpu-clock:2000000 --system-wide --no-lines bash -c '
		for i in {1..600}; do echo >/dev/udp/127.0.0.1/9; done
		touch may_idle; sleep 0.3; ls -lR /sys/devices/system /sys/module >/dev/null'
	# Stacks through user, kernel and module code, and inlined functions, likewise in the middle.
	in_cgroup batch operf "${DB[@]}" "${TIMER[@]}" "${MODULES[@]}" --callgraph \
		sh -c 'ls -lR /sys/module /sys/bus >/dev/null; echo 10000000 >/proc/hot_spots; inlined
			ls -lR /proc/sys /proc/self/ >/dev/null 2>&1; cp -r /src copy; rm -r copy'
	# The default event with no PMU, and JIT code named by a perf map, a jitdump or nothing.
	operf "${DB[@]}" --frequency 200 unshare --pid --fork toy_jit map from_map run a \
		slot 1 dump monotonic load from_dump run b slot 2 run c slot 3 lined with_line run d
	# Go with no symbols, and its changes of stack.
	operf "${DB[@]}" "${TIMER[@]}" --callgraph scenes plain=200 inlined=100 grow=5
	# A command that fails, and one that outlasts its recording.
	operf "${DB[@]}" "${TIMER[@]}" sh -c 'steps second 50; exit 3'
	operf "${DB[@]}" "${TIMER[@]}" --resolution 1ms --duration 300ms steps first 500
	sleep 1
}

record_fields() {
	operf "${DB[@]}" --events syscalls:sys_enter_write --keys fd --weight count \
		dd if=/dev/zero of=/dev/null bs=1000 count=25 status=none
	operf "${DB[@]}" --events kmem:kmalloc --keys call_site,gfp_flags --no-lines true
}

# Stacks that are cut short, and a ring that fills while the recorder is stopped.
record_losses() {
	start_recording losses operf "${DB[@]}" --events page-faults:10:0:0:1 --ring-pages 4 --callgraph \
		--stack-size 256 steps announce ready await go faults 5000 announce made await stop faults 100 ||
		{ cat losses.out && exit 1; }
	wait_until test -e ready
	local recorder
	recorder=$(pidof operf)
	kill -STOP "$recorder"
	touch go
	wait_until test -e made
	kill -CONT "$recorder"
	sleep 1
	touch stop
	wait "$recording_job"
}

record_calls() {
	in_cgroup web optime "${DB[@]}" -f add_up,leaf,recurse,jump_to_sleep,spin_and_sleep --args \
		timed arguments 2 leaf 3 recurse 3 tail 1
	optime "${DB[@]}" -f by_lines --lines timed lines 10
	optime "${DB[@]}" -f fault_pages --events page-faults --stacks timed faults 10
	optime "${DB[@]}" --syscalls timed failures 3
	optime "${DB[@]}" "${MODULES[@]}" -f hot_one@hot_spots sh -c 'echo 1000 >/proc/hot_spots'
	optime "${DB[@]}" -f handle --callees callees
	optime "${DB[@]}" -f run_job --if 'job->kind == 9' --arg 'job->owner->name' --sum 'job->size' \
		arguments
	optime "${DB[@]}" -f serve,parse,wait_for --slowest 2 outliers serve 25 >/dev/null
	# With so many outliers allowed, only 20 calls are kept beneath each.
	optime "${DB[@]}" -f fan,parse,wait_for --slowest 10000 outliers fan 30
	optime "${DB[@]}" --between begin_job,finish_job --key id=job intervals overlap
	# So many functions that ftrace counts them.
	optime "${DB[@]}" --count-only --no-lines -f '*@shapes,vfs_*@kernel' \
		sh -c 'echo 100 >/sys/module/shapes/parameters/calls'
	optime "${DB[@]}" --deepest-stack sh -c 'echo 1 >/sys/module/shapes/parameters/stack'
}

record_counters() {
	insmod /opt/test-modules/model_pmu.ko model=skylake skid=100
	operf "${DB[@]}" --events '{cycles:1000003,instructions,cache-misses}:Su' \
		--metric mpki=1000*cache-misses/instructions proportions 5000000
	operf "${DB[@]}" --topdown --frequency 2500 slot_mixes 20 2000000
	echo 0 >/sys/module/model_pmu/parameters/slot_mix
	operf "${DB[@]}" --events cycles:1000003 --branches=any,u,save_type branching
	operf "${DB[@]}" --events cycles:4000037 --callgraph=lbr deep_calls
	operf "${DB[@]}" --events cycles:200003:pp --callgraph skidding_calls 50000
	operf "${DB[@]}" --memory=period=3001 accesses levels 100

	# Only the model's package events have a unit, and they take no samples. So the CPU gets one.
	local events=/sys/bus/event_source/devices/cpu/events
	cp -r $events events
	echo event=0x2e,umask=0x41 >events/missed-bytes
	echo 64 >events/missed-bytes.scale
	echo Bytes >events/missed-bytes.unit
	mount --bind events $events
	operf "${DB[@]}" --events missed-bytes:50021 proportions 5000000
	umount $events
}

# OProfile's samples and pairs of caller and callee, made up for two functions of a workload.
import_oprofile() {
	local app=/opt/workloads/proportions caller callee
	caller=$((0x$(nm $app | awk '$3 == "main" { print $1 }') + 16))
	callee=0x$(nm $app | awk '$3 == "spin_three" { print $1 }')
	samples() {
		python3 /work/made_up_oprofile.py \
			"oprofile/samples/current/{root}$app/{dep}/{root}$app/$1CPU_CLK_UNHALTED.100000.0.all.all.all" \
			mtime="$(stat -c %Y $app)" "${@:2}"
	}
	samples '' "$callee:30" "$caller:2"
	samples "{cg}/{root}$app/" "$caller>$callee:30"
	opimport "${DB[@]}" oprofile
}

import_others() {
	# The program is gone by the time of the import, so only its mapping is known.
	cp /opt/workloads/branching gone
	perf record --quiet --no-buildid-cache --no-bpf-event -o perf.data -e cycles:u -c 2000003 ./gone
	rm gone
	opimport "${DB[@]}" perf.data
	cp /work/{mixed.data,flood.db} .
	opimport "${DB[@]}" mixed.data
	opimport "${DB[@]}" flood.db

	# An always-on recorder's files, by a user who may not sample the kernel.
	set_kernel perf_event_paranoid 2
	as_tester operf "${TIMER[@]}" --session-dir /tmp/rotated --rotate 1s \
		sh -c 'steps first 1200 faults 5000'
	opimport "${DB[@]}" rotated
}

record_two_cpus() {
	rmmod model_pmu
	echo 1 >/sys/devices/system/cpu/cpu1/online
	# Flat samples of two events, with C++ names, threads and both CPUs, over several seconds.
	in_cgroup web operf "${DB[@]}" --events cpu-clock:10000000,page-faults:50 \
		sh -c 'proportions 5000000; mangled; sleep 1; steps threads 2 first 50 cpu 1 second 50 faults 200'
	# An event that one kind of core lacks, and a cache line that both write to.
	insmod /opt/test-modules/model_pmu.ko model=hybrid
	export LIBPFM_FORCE_PMU=ix86arch
	operf "${DB[@]}" --events L1-dcache-load-misses:50021 taskset 1 proportions 5000000
	operf "${DB[@]}" --memory --frequency 1000 accesses sharing 50
}

hostname alpha
record_timer
record_fields
hostname beta
record_losses
record_calls
record_counters
import_oprofile
import_others
record_two_cpus
cp frozen.db /work
