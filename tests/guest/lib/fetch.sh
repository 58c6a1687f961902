# shellcheck shell=bash disable=SC2154
# The downloaded part of a cache. Each function fills the cache folder given as its argument.

readonly DEBUG_MODULES=(zram zsmalloc lz4 lz4_compress)
readonly SYSROOT_PACKAGES=(
	libc6-dev libpfm4-dev libelf-dev libdw-dev libsqlite3-dev libmd-dev libiberty-dev zlib1g-dev
	liblzma-dev libzstd-dev libtracefs-dev libtraceevent-dev libncurses-dev sqlite3
)

# A cache made to another recipe is fetched again. Raise the number when the layout changes.
fetch_recipe() {
	case $arch in
	x86_64) echo 1 "${DEBUG_MODULES[@]}" ;;
	arm64) echo 1 "${SYSROOT_PACKAGES[@]}" ;;
	esac
}

fetch_kernel() {
	local tree=$scratch/kernel image=linux-image-$release parts
	# Newer releases split the image package.
	mapfile -t parts < <(apt_dependencies "$debian_arch" "$image" '^linux-(binary|modules)-')
	apt_unpack "$debian_arch" "$tree" "$image=$version" "${parts[@]}" busybox-static
	quietly depmod --basedir "$tree" "$release"
	cp "$(find "$tree" -type f -name 'vmlinuz*' -print -quit)" "$1/vmlinuz"
	mv "$tree/usr/bin/busybox" "$1/busybox"
	mv "$tree/usr/lib/modules/$release" "$1/modules"
	rm -f "$1/modules/build" "$1/modules/source"
	echo "$release" >"$1/release"
}

fetch_headers() {
	local headers=linux-headers-$release common kbuild
	common=$(apt_dependencies "$debian_arch" "$headers" '^linux-headers-.*-common$')
	kbuild=$(apt_dependencies "$debian_arch" "$headers" '^linux-kbuild-')
	apt_unpack "$debian_arch" "$1/headers" "$headers=$version" "$common=$version"
	# These are programs that run on the host, whatever the guest is.
	apt_unpack amd64 "$1/headers" "$kbuild"
	ln -s "usr/src/$common" "$1/headers/source"
	ln -s "usr/src/$headers" "$1/headers/build"
}

fetch_debug_files() {
	local members=("*/boot/vmlinux-$release") module
	for module in "${DEBUG_MODULES[@]}"; do
		# One that is built in has no file.
		if grep -q "/$module\.ko" "$1/modules/modules.order"; then
			members+=("*/$module.ko")
		fi
	done
	apt_download "$debian_arch" "linux-image-$release-dbg=$version"
	mkdir "$1/debug-modules"
	unpack_debs "$scratch/debs" "$1/debug-modules" --transform='s,.*/,,' --wildcards "${members[@]}"
	mv "$1/debug-modules/vmlinux-$release" "$1/vmlinux"
}

fetch_sysroot() {
	local sysroot=$1/sysroot link
	apt_unpack_closure "$debian_arch" "$sysroot" "${SYSROOT_PACKAGES[@]}"
	# The cross linker would follow an absolute link out to the host's libraries.
	find "$sysroot" -type l -lname '/*' -print0 | while IFS= read -r -d '' link; do
		ln -sfnr "$sysroot$(readlink "$link")" "$link"
	done
}

fetch_all() {
	local image release version
	apt_open "$debian_arch" "$metapackage"
	[[ $debian_arch == amd64 ]] || apt_open amd64 linux-image-cloud-amd64

	# The ABI name moves with each kernel update; the metapackage knows the current one.
	image=$(apt_dependencies "$debian_arch" "$metapackage" '^linux-image-[0-9]')
	[[ -n $image ]] || die "$metapackage names no kernel"
	release=${image#linux-image-}
	version=$(apt_version "$debian_arch" "$image")
	say "fetching Linux $release"

	fetch_kernel "$1"
	fetch_headers "$1"
	case $arch in
	x86_64) fetch_debug_files "$1" ;;
	arm64) fetch_sysroot "$1" ;;
	esac
}
