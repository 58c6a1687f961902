# shellcheck shell=bash disable=SC2154
# The emulated machines. Each function adds to $qemu_arguments.

# share_virtiofs TAG FOLDER ro|rw
share_virtiofs() {
	start_virtiofsd "$@"
	qemu_arguments+=(
		-chardev "socket,id=$1,path=$scratch/$1.socket"
		-device "vhost-user-fs-pci,chardev=$1,tag=$1"
	)
}

# share_9p TAG FOLDER ro|rw
share_9p() {
	local options=security_model=none,multidevs=remap
	[[ $3 == rw ]] || options+=,readonly=on
	qemu_arguments+=(
		-fsdev "local,id=$1,path=${2//,/,,},$options"
		-device "virtio-9p-device,fsdev=$1,mount_tag=$1"
	)
}

# add_shares SHARE_FUNCTION USR_FOLDER
add_shares() {
	"$1" usr "$2" ro
	"$1" cache "$(realpath "$cache/downloads")" ro
	"$1" build "$build" ro
	"$1" work "$work" rw
}

# add_port NUMBER FILE: a channel out of the guest that, unlike the console, carries no kernel
# messages and is no terminal.
add_port() {
	qemu_arguments+=(
		-chardev "file,id=port$1,path=$2"
		-device "virtserialport,chardev=port$1,nr=$1"
	)
}

# add_disk DEVICE
add_disk() {
	[[ -z $disk ]] || qemu_arguments+=(
		-drive "if=none,id=disk,format=raw,file=${disk//,/,,}" -device "$1,drive=disk"
	)
}

# add_basics CONSOLE_DEVICE [KERNEL_ARGUMENTS]
add_basics() {
	local quicker="cryptomgr.notests init_on_alloc=0"
	qemu_arguments+=(
		-accel tcg -nodefaults -nic none -display none -no-reboot
		-kernel "$cache/vmlinuz" -initrd "$scratch/initrd"
		-append "console=$1 loglevel=5 oops=panic panic=-1 $quicker ${2-} $append"
		-serial "file:$scratch/console"
	)
	[[ $icount == off ]] || qemu_arguments+=(-icount "shift=$icount,sleep=off")
}

add_machine_x86_64() {
	: "${icount:=off}"
	# On a busy host the kernel's checks of its timers can fail. It would then panic, or read the
	# time from the HPET, which is slow to emulate.
	add_basics ttyS0 "no_timer_check tsc=reliable"
	# The default machine's ACPI tables take a third of the boot. virtiofsd works on the guest's
	# memory directly, so that must be shared.
	qemu_arguments+=(
		-machine "q35,sata=off,smbus=off" -cpu "${cpu:-qemu64}" -smp "${smp:-2}" -m 2G
		-object "memory-backend-memfd,id=memory,size=2G,share=on" -numa "node,memdev=memory"
		-device virtio-serial-pci
	)
	add_disk virtio-blk-pci
	add_shares share_virtiofs /usr
}

add_machine_arm64() {
	# The emulated PMU counts instructions only with -icount.
	: "${icount:=0}"
	add_basics ttyAMA0
	qemu_arguments+=(
		-machine virt -cpu "${cpu:-cortex-a57},pmu=on" -smp "${smp:-1}" -m 1G
		-device virtio-serial-device
	)
	add_disk virtio-blk-device
	add_shares share_9p "$cache/sysroot/usr"
}
