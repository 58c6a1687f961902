# shellcheck shell=bash
# What every entry point of the guest harness shares.

readonly SKIP_STATUS=77

# depmod and modprobe are not on an ordinary user's path.
PATH=$PATH:/usr/sbin:/sbin

say() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
	say "$@"
	exit 1
}

# Automake reads this status as "skipped".
skip() {
	say "$@"
	exit "$SKIP_STATUS"
}

need_programs() {
	local program
	for program; do
		command -v "$program" >/dev/null || skip "no guest here: $program is not installed"
	done
}

# Shows a command's output only if it fails.
quietly() {
	local output
	output=$("$@" 2>&1) && return
	printf '%s\n' "$output" >&2
	die "failed: $*"
}

# Writes an initramfs archive of the given paths, relative to a folder. Missing paths are left out.
archive() (
	cd "$1" || exit
	shift
	for path; do
		[[ ! -e $path ]] || find "$path" -print0
	done | cpio --quiet --null --create --format=newc --owner=0:0
)

# select_guest KIND: sets everything that differs between the kinds of guest. A kind is an
# architecture, with Debian's usual kernel unless a series follows.
# shellcheck disable=SC2034
select_guest() {
	kind=$1
	arch=${kind%%-*}
	case $kind in
	x86_64 | x86_64-6.12)
		debian_arch=amd64
		# The cloud flavour's debug package is a third the size of the generic one.
		flavour=cloud-amd64
		qemu="qemu-system-x86_64"
		cross_prefix=
		boot_modules=(virtio_pci virtio_console virtiofs overlay)
		;;
	arm64)
		debian_arch=arm64
		flavour=arm64
		qemu="qemu-system-aarch64"
		cross_prefix=aarch64-linux-gnu-
		boot_modules=(virtio_mmio virtio_console 9pnet_virtio 9p overlay)
		;;
	*) die "unknown guest '$kind': use x86_64, x86_64-6.12 or arm64" ;;
	esac
	metapackage=linux-image${kind#"$arch"}-$flavour
}
