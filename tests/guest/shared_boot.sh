# The guest's side of shared_boot.bash. The arm64 guest has no bash.
# shellcheck shell=dash

# run_member NAME: runs that file's script with its own mounts, /work, /tmp and /boot, and then
# undoes what scenarios commonly change. A file that leaves more behind must come late in its group.
run_member() {
	local kernel=/proc/sys/kernel shell=sh module paranoid restrict
	[ ! -e /bin/bash ] || shell=bash
	paranoid=$(cat $kernel/perf_event_paranoid) restrict=$(cat $kernel/kptr_restrict)
	mkdir /run/member
	cp -a /boot "/work/$1/script" /run/member
	echo "running $1"
	# shellcheck disable=SC2016 # for the inner shell
	unshare -m sh -ec '
		mount --bind /run/member/boot /boot
		mount -t tmpfs -o mode=1777 tmpfs /tmp
		mount --bind "/work/$1/results" /work
		cd /work
		exec "$2" -e /run/member/script' sh "$1" "$shell"
	rm -rf /run/member /run/workloads /run/kallsyms
	for module in hot_spots shapes twin_a twin_b; do
		[ ! -d /sys/module/$module ] || rmmod $module
	done
	echo "$paranoid" >$kernel/perf_event_paranoid
	echo "$restrict" >$kernel/kptr_restrict
}
