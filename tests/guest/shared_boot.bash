# Runs the scenarios of several bats files in one boot; helpers.bash sources this.
#
# SHARED_BOOTS lists groups of files, such as "x86_import,x86_stacks pmu,arm64_pmu". The first file of
# a group to be reached calls each member's setup_file to collect its workloads and its script, and
# boots once. The other members then only take their results. tests/run sets it, and without it
# each file boots by itself.
# shellcheck shell=bash

# Prints the group that the current file is in, or fails.
shared_boot_group() {
	local group
	for group in ${SHARED_BOOTS-}; do
		if [[ ,$group, == *",$(basename "$BATS_TEST_FILENAME" .bats),"* ]]; then
			echo "$group"
			return
		fi
	done
	return 1
}

# collect_member FOLDER FILE: its run_scenarios sees IS_COLLECTING, and leaves the script there.
# It replaces the caller's functions, so call it in a subshell.
collect_member() {
	# shellcheck disable=SC2034
	local IS_COLLECTING=1 BATS_FILE_TMPDIR=$1 BATS_TEST_FILENAME=$2
	mkdir -p "$1"
	# shellcheck disable=SC2046
	unset -f $(compgen -A function guest_) $(compgen -A function scenario_)
	# shellcheck source=/dev/null
	source <(sed 's/^@test .* {$/unused_test() {/' "$2")
	setup_file
}

# boot_group FOLDER GROUP OPTION OF run...
boot_group() {
	local folder=$1 member members=() status=0
	for member in ${2//,/ }; do
		(collect_member "$folder/$member" "$GUEST/$member.bats")
		# A member that skips itself leaves no script.
		[[ -e $folder/$member/script ]] || continue
		assert_equal "$member boots $(<"$folder/$member/options")" "$member boots ${*:3}"
		members+=("$member")
	done
	{
		cat "$GUEST/shared_boot.sh"
		printf 'run_member %s\n' "${members[@]}"
	} | boot_guest "$folder" "${@:3}" --timeout $((900 * ${#members[@]})) >"$folder.log" 2>&1 ||
		status=$?
	echo "$status" >"$folder/status"
}

# take_shared_results GROUP OPTION OF run...
take_shared_results() {
	local folder=$BATS_SUITE_TMPDIR/boot-${1%%,*}
	[[ -d $folder ]] || boot_group "$folder" "$@"
	[[ -e $folder/status && $(<"$folder/status") == 0 ]] ||
		fail "the boot that $1 share failed:" "$(grep '^run: ' "$folder.log")" "$(cat "$folder.log")" || return
	rm -rf "$RESULTS"
	mv "$folder/$(basename "$BATS_TEST_FILENAME" .bats)/results" "$RESULTS"
}
