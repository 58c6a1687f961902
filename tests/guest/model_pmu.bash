# For bats files that use the x86 guest with the model PMU; see doc/model-pmu.md.
# shellcheck shell=bash source-path=SCRIPTDIR

source "$(dirname "${BASH_SOURCE[0]}")/helpers.bash"

# model_cpu MODEL: the QEMU CPU by which libpfm4 chooses the model's table of events. Only the
# vendor and the model number matter, and the plain CPU is the quickest to emulate.
# Without RDRAND, the first reader of random bytes would spin for seconds to gather entropy.
model_cpu() {
	case $1 in
	skylake) echo qemu64,+rdrand,vendor=GenuineIntel,family=6,model=85,stepping=4 ;;
	spr) echo qemu64,+rdrand,vendor=GenuineIntel,family=6,model=143,stepping=8 ;;
	hybrid) echo qemu64,+rdrand,vendor=GenuineIntel,family=6,model=151,stepping=2 ;;
	zen) echo qemu64,+rdrand,vendor=AuthenticAMD,family=23,model=49,stepping=0 ;;
	# glibc needs a vendor that it knows, and libpfm4 has no table for this one.
	apple) echo qemu64,+rdrand,vendor=CentaurHauls,family=6,model=15 ;;
	*) fail "there is no model called $1" ;;
	esac
}

# run_on_model x86_64|x86_64-6.12 MODEL [OPTION OF run]...
#
# run_scenarios on that model's CPU, where an instruction and a cycle both take 4 ns. Scenarios load
# the module with guest_load_model. Later options win, so `--icount off` gives host time.
run_on_model() {
	local cpu smp=1
	cpu=$(model_cpu "$2") || return
	[[ $2 != hybrid ]] || smp=2
	# Page table isolation would flush the emulator's TLB at each entry into the kernel. With
	# -icount, QEMU 7.2 hangs if a second CPU starts during boot, so guest_load_model starts it.
	run_scenarios "$1" --cpu "$cpu" --smp "$smp" --icount 2 \
		--append "mitigations=off maxcpus=1 model_pmu_default=$2" "${@:3}"
}

# guest_load_model [MODEL] [PARAMETER=VALUE]...: replaces the model that is loaded. The default is
# the one that run_on_model was given.
guest_load_model() {
	local model online
	model=$(sed -n 's/.*model_pmu_default=\([a-z]*\).*/\1/p' /proc/cmdline)
	if [[ $# -gt 0 && $1 != *=* ]]; then
		model=$1
		shift
	fi
	guest_unload_model
	for online in /sys/devices/system/cpu/cpu[1-9]*/online; do
		[[ ! -e $online ]] || echo 1 >"$online"
	done
	insmod /opt/test-modules/model_pmu.ko "model=$model" "$@"
	# libpfm4 falls back to Intel's architectural events by CPUID leaf 0xa, which QEMU leaves empty.
	unset LIBPFM_FORCE_PMU
	[[ $model != hybrid ]] || export LIBPFM_FORCE_PMU=ix86arch
	# The kernel's own watchdog found no PMU at boot, and its sysctl cannot be set.
	if [[ $(</sys/module/model_pmu/parameters/watchdog) == Y ]]; then
		echo 1 >/run/nmi_watchdog
		mount --bind /run/nmi_watchdog /proc/sys/kernel/nmi_watchdog
	fi
}

# On Linux 6.1 this fails while any task lives that has had one of the model's events.
guest_unload_model() {
	[[ -d /sys/module/model_pmu ]] || return 0
	[[ $(</sys/module/model_pmu/parameters/watchdog) == N ]] ||
		umount /proc/sys/kernel/nmi_watchdog
	rmmod model_pmu
}

# For a guest that needs no kernel symbols: perf would read them all and walk the modules' folder at
# each start. Addresses are fixed too, because QEMU can then reuse its translations of a program.
guest_quicken_perf() {
	set_kernel randomize_va_space 0
	grep -E -m 2 ' _s?text$' /proc/kallsyms >/run/short_kallsyms
	mount --bind /run/short_kallsyms /proc/kallsyms
	mount -t tmpfs tmpfs /usr/lib/modules
}

# guest_perf_stat NAME ARGUMENT...: for perf_count
guest_perf_stat() {
	perf stat -x ';' -o "$1.stat" "${@:2}"
}

# guest_perf_record NAME ARGUMENT...: for perf_script
guest_perf_record() {
	perf record --quiet --no-buildid --no-bpf-event --synth=no -m 64 -o "$1.data" "${@:2}"
}

# perf_count NAME EVENT: perf splits a generic event on a hybrid CPU, and this takes the P-cores'.
perf_count() {
	awk -F ';' -v event="$2" '$3 == event || $3 == "cpu_core/" event "/" { print $1 }' \
		"$1.stat"
}

# perf_script NAME OPTION...: this machine's perf, on a recording of workloads in the guest's /work.
perf_script() {
	mkdir -p "$RESULTS/symfs"
	ln -sfn .. "$RESULTS/symfs/work"
	perf script --force --symfs "$RESULTS/symfs" -i "$1.data" "${@:2}" 2>/dev/null
}

# perf_three_to_one NAME EVENT: the ratio in a recording of the proportions workload
perf_three_to_one() {
	perf_script "$1" -F event,period,ip,sym | awk -v event="$2:" '
		$2 == event { weight[$4] += $1 }
		END { print weight["spin_three"] / weight["spin_one"] }'
}
