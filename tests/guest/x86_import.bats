#!/usr/bin/env bats
# opimport, on perf's recording of a module.
# shellcheck source-path=SCRIPTDIR

source "$BATS_TEST_DIRNAME/helpers.bash"

scenario_module() {
	export HOME=$PWD
	insmod /opt/test-modules/hot-spots.ko
	perf record --quiet -e cpu-clock -F 2000 sh -c 'echo 40000000 >/proc/hot_spots'
	perf script -F ip,dso >perf.out
	grep hot_spots /proc/modules >recorded.place
	capture same opimport perf.data --db same.db
	rmmod hot_spots
	insmod /opt/test-modules/twin_a.ko
	insmod /opt/test-modules/hot-spots.ko
	grep hot_spots /proc/modules >moved.place
	capture moved opimport perf.data --db moved.db
	rmmod hot_spots
	insmod /opt/test-modules/other-build/hot-spots.ko
	capture other opimport perf.data --db other.db
}

setup_file() {
	need_tools perf
	run_scenarios "$X86_GUEST" --smp 1
}

@test "a module has perf's samples, and names wherever the same build of it is loaded" {
	local name
	use_scenario module
	[[ $(<recorded.place) != "$(<moved.place)" ]] || fail "the module did not move"
	for name in same moved; do
		recall_success "$name"
		assert_samples 20 "module = 'hot_spots' AND symbol = 'hot_three'"
		assert_equal "$(count_where "module = 'hot_spots'")" "$(grep -c 'hot.spots' perf.out)"
	done
	local query="SELECT symbol, sum(count) FROM samples WHERE module = 'hot_spots' GROUP BY 1"
	assert_equal "$(DB=moved.db sql "$query")" "$(DB=same.db sql "$query")"
}

@test "another build of a module gives no names" {
	use_scenario module
	recall_success other
	assert_samples 20 "module = 'hot_spots'"
	assert_no_samples "module = 'hot_spots' AND symbol IS NOT NULL"
}
