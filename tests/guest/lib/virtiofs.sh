# shellcheck shell=bash disable=SC2154
# Folder sharing for the x86-64 guest, whose kernel has no 9p.

find_virtiofsd() {
	PATH=/usr/libexec:/usr/lib/qemu:$PATH command -v virtiofsd
}

check_virtiofs() {
	find_virtiofsd >/dev/null || skip "no guest here: virtiofsd is not installed"
	# A user namespace cannot stand in: the guest would see /usr as nobody's, so sudo would
	# not run, and the overlay on it cannot copy such files up.
	((EUID == 0)) || skip "no guest here: virtiofsd needs root"
	unshare --mount true 2>/dev/null || skip "no guest here: mount namespaces are not allowed"
}

# start_virtiofsd TAG FOLDER ro|rw: serves FOLDER at $scratch/TAG.socket.
start_virtiofsd() {
	local base=$scratch/$1 caching=always
	[[ $3 == ro ]] || caching=auto
	mkdir "$base.mount"
	# virtiofsd has no read-only option, hence the bind mount. The private /run takes its pid
	# file. With the chroot sandbox it stays one process, which dies with this one.
	# shellcheck disable=SC2016
	unshare --mount setpriv --pdeathsig KILL sh -ec '
		mount --rbind "$1" "$2"
		[ "$3" = rw ] || mount -o remount,bind,ro "$2"
		mount -t tmpfs tmpfs /run
		shift 3
		exec "$@"' sh "$2" "$base.mount" "$3" \
		"$(find_virtiofsd)" --socket-path="$base.socket" -o source="$base.mount" \
		-o cache="$caching" -o sandbox=chroot </dev/null >"$base.log" 2>&1 &
	local pid=$! deadline=$((SECONDS + 30))
	# The file appears at bind, and the flag at listen.
	until grep -q " 00010000 .* $base.socket\$" /proc/net/unix; do
		if ! kill -0 "$pid" 2>/dev/null || ((SECONDS > deadline)); then
			cat "$base.log" >&2
			die "virtiofsd did not start for $2"
		fi
		sleep 0.01
	done
}
