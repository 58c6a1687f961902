# For bats files that use the x86 guest with the model PMU; see doc/model-pmu.md.
# shellcheck shell=bash source-path=SCRIPTDIR

source "$(dirname "${BASH_SOURCE[0]}")/helpers.bash"

# model_cpu MODEL: the QEMU CPU by which libpfm4 chooses the model's table of events. Only the
# vendor and the model number matter, and the plain CPU's instruction set is the quickest to emulate.
model_cpu() {
	case $1 in
	skylake) echo qemu64,vendor=GenuineIntel,family=6,model=85,stepping=4 ;;
	spr) echo qemu64,vendor=GenuineIntel,family=6,model=143,stepping=8 ;;
	hybrid) echo qemu64,vendor=GenuineIntel,family=6,model=151,stepping=2 ;;
	zen) echo qemu64,vendor=AuthenticAMD,family=23,model=49,stepping=0 ;;
	apple) echo qemu64,vendor=AppleSilicon ;;
	*) fail "there is no model called $1" ;;
	esac
}

# run_on_model x86_64|x86_64-6.12 MODEL [OPTION OF run]...
#
# run_scenarios on that model's CPU, with instructions counted. Scenarios load the module themselves,
# with guest_load_model. Later options win, so `--icount off` gives host time.
run_on_model() {
	local cpu smp=1
	cpu=$(model_cpu "$2") || return
	[[ $2 != hybrid ]] || smp=2
	# Page table isolation would flush the emulator's TLB at each entry into the kernel.
	run_scenarios "$1" --cpu "$cpu" --smp "$smp" --icount 0 \
		--append "mitigations=off model_pmu_default=$2" "${@:3}"
}

# guest_load_model [MODEL] [PARAMETER=VALUE]...: replaces the model that is loaded. The default is
# the one that run_on_model was given.
guest_load_model() {
	local model
	model=$(sed -n 's/.*model_pmu_default=\([a-z]*\).*/\1/p' /proc/cmdline)
	if [[ $# -gt 0 && $1 != *=* ]]; then
		model=$1
		shift
	fi
	guest_unload_model
	insmod /opt/test-modules/model_pmu.ko "model=$model" "$@"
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
